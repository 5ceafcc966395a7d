package allocation

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
)

const (
	scontrolTimeout = 20 * time.Second
	// maxOutput holds the record of a job on tens of thousands of nodes. The rest of an array's records is not needed.
	maxOutput = 4 << 20
	// nodeLifetime is how long what is said of the node is used, so that jobs which start together share one question.
	nodeLifetime = 10 * time.Second
)

var (
	// errHidden is also what the controller says of a job that it has forgotten.
	errHidden = errors.New("the controller does not show the job")
	// errNoAnswer marks the failures that are worth another try.
	errNoAnswer = errors.New("no answer")
	errEnded    = errors.New("the job is not running")
)

// scontrolFunc runs scontrol, whose times are to begin with mark, and returns the start of its output.
type scontrolFunc func(ctx context.Context, mark string, args ...string) (string, error)

func runScontrol(ctx context.Context, mark string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, scontrolTimeout)
	defer cancel()
	stdout, stderr := &cappedText{limit: maxOutput, full: cancel}, &cappedText{limit: 4 << 10, full: func() {}}
	cmd := exec.CommandContext(ctx, "scontrol", args...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdout, stderr, blocking.FileTimeout
	// Seconds since 1970 are the same in every time zone. The rest of our environment may hold an exporter's secrets.
	cmd.Env = []string{"SLURM_TIME_FORMAT=" + mark + "%s"}
	for _, name := range []string{"PATH", "LD_LIBRARY_PATH", "TZ", "SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_SACK_SOCKET"} {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	err := cmd.Run()
	switch said := stderr.text.String(); {
	case err == nil || stdout.text.Len() == maxOutput:
		return stdout.text.String(), nil
	case strings.Contains(said, "Invalid job id") || strings.Contains(said, "Access/permission denied") ||
		strings.HasSuffix(strings.TrimSpace(stdout.text.String()), " not found"):
		return "", errHidden
	default:
		return "", fmt.Errorf("%w: %w %s", errNoAnswer, cmp.Or(ctx.Err(), err), device.Text(strings.TrimSpace(said), device.MaxName))
	}
}

// cappedText keeps the first bytes that are written to it, and calls full when there are more.
type cappedText struct {
	text  strings.Builder
	limit int
	full  func()
}

func (c *cappedText) Write(p []byte) (int, error) {
	room := c.limit - c.text.Len()
	if c.text.Write(p[:min(len(p), room)]); len(p) > room {
		c.full()
	}
	return len(p), nil
}

// jobGrant is what a job has been given on this node.
type jobGrant struct {
	user string
	device.JobDetails
	start time.Time
	gres  []gresGrant
	// layout is nil if gres is empty.
	layout *gresLayout
}

// controller finds out what jobs have been given. It is safe for concurrent use.
type controller struct {
	root     proc.Root
	scontrol scontrolFunc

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
	names := []string{cmp.Or(cgroup.node, job.onlyNode())}
	if names[0] == "" {
		if names, err = c.nodeNames(ctx); err != nil {
			return nil, err
		}
	}
	node, gres, found := job.on(names)
	if !found {
		return nil, fmt.Errorf("not one of the job's nodes is this one, %q", names)
	}
	grant := &jobGrant{user: job.user, JobDetails: job.JobDetails, start: job.start}
	if job.onlyNode() != "" {
		gres = cmp.Or(gres, job.totalGRES) // It has GPUs, then, if it is not said which.
	}
	if grant.gres, err = parseGrants(gres); err == nil && len(grant.gres) > 0 {
		grant.layout, err = c.layout(ctx, node)
	}
	return grant, err
}

// record asks for a job by its id or SLUID.
func (c *controller) record(ctx context.Context, id string) (jobRecord, error) {
	mark := rand.Text() // Slurm takes a time format of up to 31 characters, and this has 26.
	// --all shows the jobs of hidden partitions, and --local keeps a federation's other clusters out of it.
	args := []string{"--oneliner", "--all", "--local", "--details", "show", "job", id}
	text, err := c.scontrol(ctx, mark, args[1:]...)
	if err != nil {
		return jobRecord{}, err
	}
	job, err := parseJob(text, "", mark)
	if errors.Is(err, errAmbiguous) {
		var oneLine string
		if oneLine, err = c.scontrol(ctx, mark, args...); err == nil {
			job, err = parseJob(text, oneLine, mark)
		}
	}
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

// nodeNames returns what Slurm may call this host. scontrol finds that in slurm.conf, which has no dynamic nodes.
func (c *controller) nodeNames(ctx context.Context) ([]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.aliases.get(func() ([]string, error) {
		text, err := c.scontrol(ctx, "", "show", "aliases")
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
		text, err := c.scontrol(ctx, "", "--all", "--local", "show", "node", node)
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
