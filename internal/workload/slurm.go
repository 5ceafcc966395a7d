package workload

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

var stepTitle = regexp.MustCompile(`^slurmstepd: \[([0-9]{1,10})\.`)

// jobID returns the id of the job that has this SLUID, which cannot be decoded.
// It is in the title of the job's step daemon; failing that, the SLUID stands for it.
func (h *host) jobID(pid int, where placement) string {
	daemons := h.ancestors(pid)
	if step, _, ok := strings.Cut(where.leaf, "/user"); ok && where.leaf == filepath.Clean(where.leaf) {
		for field := range strings.FieldsSeq(string(readStart(filepath.Join(h.root, "sys/fs/cgroup", step, "slurm/cgroup.procs"), 256))) {
			if pid, err := strconv.Atoi(field); err == nil {
				daemons = append(daemons, pid)
			}
		}
	}
	for _, pid := range daemons {
		// A job can give its own process this name, but cannot put it in the daemon's cgroup.
		if s, ok := h.stat(pid); !ok || s.comm != "slurmstepd" {
			continue
		}
		if own := h.placement(pid); own.job != where.job || !strings.HasSuffix(own.leaf, "/slurm") || strings.Contains(own.leaf, "/user/") {
			continue
		}
		if m := stepTitle.FindSubmatch(readStart(h.path(pid, "cmdline"), 64)); m != nil {
			return string(m[1])
		}
	}
	return where.job
}

func (h *host) ancestors(pid int) (pids []int) {
	for range 32 {
		s, ok := h.stat(pid)
		if !ok || s.parent <= 1 {
			break
		}
		pid = s.parent
		pids = append(pids, pid)
	}
	return pids
}
