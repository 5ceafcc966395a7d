package allocation

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
)

// nodeLifetime is how long what is said of the node is used, so that jobs which start together share one question.
const nodeLifetime = 10 * time.Second

var errEnded = errors.New("the job is not running")

// jobGrant is what a job has been given on this node. It is empty for a job that has no GPU here.
type jobGrant struct {
	user string
	device.JobDetails
	start  time.Time
	gres   []gresGrant
	layout *gresLayout
	// order is the devices behind the indexes when they were first known. It stays when the node's devices change.
	order atomic.Pointer[[]gresDevice]
}

// controller finds out what jobs have been given. It is safe for concurrent use.
type controller struct {
	root     proc.Root
	commands slurmCommands

	// mu guards all following fields.
	mu      sync.Mutex
	aliases recent[[]string]
	layouts map[string]*recent[*gresLayout]
}

// recent is a result that is used again for nodeLifetime, unless there was no answer.
type recent[T any] struct {
	value T
	err   error
	at    time.Time
}

func (r *recent[T]) get(find func() (T, error)) (T, error) {
	if time.Since(r.at) > nodeLifetime || errors.Is(r.err, errNoAnswer) {
		r.value, r.err = find()
		r.at = time.Now()
	}
	return r.value, r.err
}

// grantOf asks about the job of a cgroup.
func (c *controller) grantOf(ctx context.Context, cgroup *jobCgroup) (*jobGrant, error) {
	job, err := c.record(ctx, cgroup.job)
	if err != nil {
		return nil, err
	}
	node, gres, err := c.localGRES(ctx, &job, cgroup.node)
	if err != nil || len(gres) == 0 {
		return &jobGrant{}, err
	}
	owner, err := c.owner(ctx, job.id)
	if err != nil {
		return nil, err
	}
	layout, err := c.layout(ctx, node)
	return &jobGrant{
		user: owner.user, start: job.start, gres: gres, layout: layout,
		JobDetails: device.JobDetails{JobName: owner.jobName, Account: owner.account, Partition: job.partition, ArrayID: job.arrayID},
	}, err
}

// newMark is short because, before Slurm 23.02, a time may have only 31 characters.
func newMark() string { return rand.Text()[:16] }

// record asks for a job by its id or SLUID.
func (c *controller) record(ctx context.Context, id string) (jobRecord, error) {
	mark := newMark()
	// --all shows the jobs of hidden partitions, and --local keeps a federation's other clusters out of it.
	text, err := c.commands.run(ctx, mark, "scontrol", "--all", "--local", "--details", "show", "job", id)
	if err != nil {
		return jobRecord{}, err
	}
	job, err := parseJob(text, mark)
	switch {
	case err != nil:
		return job, err
	case job.id != id && !isSLUID(id):
		return job, errHidden // Only other tasks of its array are left.
	case !job.hasResources():
		return job, errEnded
	}
	return job, nil
}

func (c *controller) owner(ctx context.Context, id string) (jobOwner, error) {
	mark := newMark()
	text, err := c.commands.run(ctx, mark, "squeue",
		"--all", "--local", "--noheader", "--states=all", "--format="+ownerFormat(mark), "--jobs="+id)
	if err != nil {
		return jobOwner{}, err
	}
	return parseOwner(text, mark, id)
}

// localGRES returns Slurm's name for this node and what a job has on it. known is that name, if the job's cgroup gives it.
func (c *controller) localGRES(ctx context.Context, job *jobRecord, known string) (node string, gres []gresGrant, err error) {
	names := []string{cmp.Or(known, job.onlyNode())}
	if names[0] == "" {
		if names, err = c.nodeNames(ctx); err != nil {
			return "", nil, err
		}
	}
	node, list, found := job.on(names)
	if !found {
		return "", nil, fmt.Errorf("not one of the job's nodes is this one, %q", names)
	}
	if job.onlyNode() != "" {
		list = cmp.Or(list, job.totalGRES) // GPUs that have no index are an error, and not a job without GPUs.
	}
	gres, err = parseGrants(list)
	return node, gres, err
}

// nodeNames returns what Slurm may call this host. scontrol finds that in slurm.conf, which has no dynamic nodes.
func (c *controller) nodeNames(ctx context.Context) ([]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.aliases.get(func() ([]string, error) {
		text, err := c.commands.run(ctx, "", "scontrol", "show", "aliases")
		if names := strings.Fields(text); len(names) > 0 || err != nil {
			return names, err
		}
		host, err := os.Hostname()
		short, _, _ := strings.Cut(host, ".")
		return []string{short, host}, err
	})
}

var nodeGRESLine = regexp.MustCompile(`(?m)^ +Gres=(\S+)`)

// gresReads lets a blocked gres.conf cost one goroutine, across reloads too.
var gresReads blocking.Runner

func (c *controller) layout(ctx context.Context, node string) (*gresLayout, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.layouts[node] == nil {
		c.layouts[node] = &recent[*gresLayout]{}
	}
	return c.layouts[node].get(func() (*gresLayout, error) {
		text, err := c.commands.run(ctx, "", "scontrol", "--all", "--local", "show", "node", node)
		if err != nil && !errors.Is(err, errHidden) {
			return nil, err
		}
		var registered string
		if m := nodeGRESLine.FindStringSubmatch(text); m != nil {
			registered = m[1]
		}
		ctx, cancel := context.WithTimeout(ctx, proc.CheckTimeout)
		defer cancel()
		read, ok := blocking.Call(ctx, &gresReads, func() (r recent[*gresLayout]) {
			r.value, r.err = readLayout(c.root, node, registered)
			return r
		})
		if !ok {
			return nil, fmt.Errorf("%w: reading gres.conf blocks", errNoAnswer)
		}
		return read.value, read.err
	})
}
