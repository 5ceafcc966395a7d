package workload

import (
	"regexp"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// placement is what a process's cgroups say about it.
type placement struct {
	// kind is container, slurm_job, service or user.
	kind                device.WorkloadKind
	containerID, podUID string
	// job is a job id or a SLUID, and jobUID its user where the path has it.
	job, jobUID string
	unit        string
	// delegated is true below a user's own service manager, where that user picks the names.
	delegated bool
	delegate  string // that user's id
	// depth is how many segments lead to the container, job or service.
	depth int
	// leaf is the cgroup v2 path, and top its part up to the workload.
	leaf, top string
}

// The patterns each match one path segment, since a path may begin anywhere:
// from another cgroup namespace it begins with /../..
var (
	containerSegment = regexp.MustCompile(`(?:^|[-:])([0-9a-f]{64})(?:\.scope)?$`)
	podSegment       = regexp.MustCompile(`(?:^|-)pod([0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}|[0-9a-f]{32})(?:$|\.slice)`)
	slurmSegment     = regexp.MustCompile(`^slurm(?:_.+)?$|slurmstepd\.scope$`)
	slurmUserSegment = regexp.MustCompile(`^uid_([0-9]{1,10})$`)
	jobSegment       = regexp.MustCompile(`^(?:job_([0-9]{1,10})|(s[0-9A-HJKMNP-TV-Z]{13}))$`)
)

// parseCgroups reads /proc/<pid>/cgroup. Its hierarchies can disagree, and the most telling one counts.
func parseCgroups(content string) placement {
	best := placement{kind: device.WorkloadUser}
	var unified placement
	for line := range strings.Lines(content) {
		fields := strings.SplitN(strings.TrimRight(line, "\r\n"), ":", 3)
		if len(fields) < 3 {
			continue
		}
		p := parseCgroupPath(fields[2])
		if fields[0] == "0" {
			unified = p
		}
		if p.rank() > best.rank() || p.rank() == best.rank() && p.depth > best.depth {
			best = p
		}
	}
	best.leaf, best.top = "", ""
	if unified.kind == best.kind {
		best.leaf, best.top = unified.leaf, unified.top
	}
	return best
}

func (p placement) rank() int {
	switch p.kind {
	case device.WorkloadContainer, device.WorkloadSlurmJob:
		return 2
	case device.WorkloadService:
		return 1
	}
	return 0
}

func parseCgroupPath(path string) placement {
	p := placement{kind: device.WorkloadUser, leaf: path}
	var inSlurm, inUserSlice bool
	var uid string
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		found := func(kind device.WorkloadKind) { p.kind, p.depth = kind, i+1 }
		if m := podSegment.FindStringSubmatch(segment); m != nil && !p.delegated {
			p.podUID = strings.ReplaceAll(m[1], "_", "-")
		}
		if m := containerSegment.FindStringSubmatch(segment); m != nil && !strings.Contains(segment, "conmon") {
			p.containerID = m[1]
			found(device.WorkloadContainer)
		}
		if inSlurm {
			if m := slurmUserSegment.FindStringSubmatch(segment); m != nil {
				uid = m[1]
				continue
			}
			if m := jobSegment.FindStringSubmatch(segment); m != nil {
				p.job, p.jobUID = m[1]+m[2], uid
				found(device.WorkloadSlurmJob)
			}
		}
		inSlurm = !p.delegated && slurmSegment.MatchString(segment)
		switch {
		case strings.HasPrefix(segment, "user@"):
			if !p.delegated {
				p.delegated, p.delegate = true, strings.TrimSuffix(strings.TrimPrefix(segment, "user@"), ".service")
			}
		case segment == "user.slice":
			inUserSlice = true
		case strings.HasSuffix(segment, ".service") && p.kind == device.WorkloadUser && !inUserSlice && !p.delegated:
			p.unit = device.Text(segment, device.MaxName)
			found(device.WorkloadService)
		}
	}
	if p.kind != device.WorkloadService {
		p.unit = ""
	}
	p.top = strings.Join(segments[:p.depth], "/")
	return p
}
