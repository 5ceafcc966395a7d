package allocation

import (
	"cmp"
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
)

// From Slurm 26.05 a job's cgroup is named by a SLUID, from which the job id cannot be worked out.
func isSLUID(job string) bool { return strings.HasPrefix(job, "s") }

// slurmJobs finds the job ids behind SLUIDs.
type slurmJobs struct {
	root proc.Root
	// ids is by SLUID. An id is kept while its job has a process, so that all of the job's processes agree on it.
	ids    map[string]string
	reader proc.Reader[string, string]
}

var slurmReads = &proc.ReadLimit{Max: 4}

func newSlurmJobs(root proc.Root, log *zap.Logger) slurmJobs {
	return slurmJobs{root: root, reader: proc.Reader[string, string]{
		Limit: slurmReads, Log: log, Missing: "That job is shown by its SLUID until its id is known.",
		Path: func(sluid string) string { return root.Path("proc") + ", step daemon of " + sluid },
	}}
}

// update looks up the jobs that are new, and forgets those that have no process any more.
func (s *slurmJobs) update(ctx context.Context, processes []*Process) {
	var (
		ids     = map[string]string{}
		sluids  []string
		members []*proc.Details
	)
	for _, p := range processes {
		if p.Details == nil || !isSLUID(p.Details.Cgroup.Job) {
			continue
		}
		sluid := p.Details.Cgroup.Job
		if id, known := s.ids[sluid]; known {
			ids[sluid] = id
		} else if !slices.Contains(sluids, sluid) {
			sluids, members = append(sluids, sluid), append(members, p.Details)
		}
	}
	root := s.root
	for i, result := range s.reader.Read(ctx, sluids, func(i int) string { return jobID(root, members[i]) }) {
		if result.OK {
			ids[sluids[i]] = result.Value
		}
	}
	s.ids = ids
}

// id returns a job's id. Until that is known, it returns the SLUID and false.
func (s *slurmJobs) id(sluid string) (string, bool) {
	id, known := s.ids[sluid]
	return cmp.Or(id, sluid), known
}

func (s *slurmJobs) wait(ctx context.Context) { s.reader.Wait(ctx) }

var stepTitle = regexp.MustCompile(`^slurmstepd: \[([0-9]{1,10})\.`)

// jobID reads the id of a process's job from the title of the job's step daemon. If there is none, it returns the SLUID.
func jobID(root proc.Root, member *proc.Details) string {
	job := member.Cgroup
	return titledID(root, job.Job, append(ancestors(root, member.PID), stepDaemons(root, job.Leaf)...))
}

// titledID returns the job id in the title of the first of these processes that is a step daemon of the job, or else the SLUID.
func titledID(root proc.Root, sluid string, pids []int) string {
	for _, pid := range pids {
		// A job can give its own process the daemon's name, but cannot put it in the daemon's cgroup.
		if s, ok := root.Stat(pid); !ok || s.Comm != "slurmstepd" {
			continue
		}
		own := root.Cgroup(pid)
		if own.Job != sluid || !strings.HasSuffix(own.Leaf, "/slurm") || strings.Contains(own.Leaf, "/user/") {
			continue
		}
		if m := stepTitle.FindSubmatch(proc.ReadStart(root.Path("proc", strconv.Itoa(pid), "cmdline"), 64)); m != nil {
			return string(m[1])
		}
	}
	return sluid
}

// stepDaemons returns the PIDs in the cgroup that Slurm keeps for the daemon of the step that this task's cgroup is in.
func stepDaemons(root proc.Root, task string) (pids []int) {
	step, _, ok := strings.Cut(task, "/user")
	if !ok || task != filepath.Clean(task) {
		return nil
	}
	return daemonsOf(root.Path("sys/fs/cgroup", step))
}

// daemonsOf is stepDaemons for the directory of a step's cgroup.
func daemonsOf(step string) (pids []int) {
	listed := proc.ReadStart(filepath.Join(step, "slurm/cgroup.procs"), 256)
	for field := range strings.FieldsSeq(string(listed)) {
		if pid, err := strconv.Atoi(field); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

func ancestors(root proc.Root, pid int) (pids []int) {
	const maxDepth = 32
	for range maxDepth {
		s, ok := root.Stat(pid)
		if !ok || s.Parent <= 1 {
			break
		}
		pid = s.Parent
		pids = append(pids, pid)
	}
	return pids
}
