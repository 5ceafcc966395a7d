package proc

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Cgroup is what a process's cgroups say about it.
type Cgroup struct {
	// Kind is container, slurm_job, service or user. It is unknown if the cgroups could not be read.
	Kind                device.WorkloadKind
	ContainerID, PodUID string
	// Job is a Slurm job's id or SLUID.
	Job  string
	Unit string
	// Delegated is true below a user's own service manager, where that user chooses the names.
	Delegated bool
	// UID is the user of a job or of a delegated container, where the path has it.
	UID device.Opt[uint64]
	// Leaf is the cgroup v2 path, and Top the part of it that leads to the container, job or service.
	Leaf, Top string

	// depth is the number of path segments that lead to the container, job or service.
	depth int
}

// Each pattern matches one segment, because the start of a path cannot be relied on: seen from another cgroup
// namespace, it is "/../..".
var (
	containerSegment = regexp.MustCompile(`(?:^|[-:])([0-9a-f]{64})(?:\.scope)?$`)
	podSegment       = regexp.MustCompile(`(?:^|-)pod([0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}|[0-9a-f]{32})(?:$|\.slice)`)
	slurmSegment     = regexp.MustCompile(`^slurm(?:_.+)?$|slurmstepd\.scope$`)
	slurmUserSegment = regexp.MustCompile(`^uid_([0-9]{1,10})$`)
	jobSegment       = regexp.MustCompile(`^(?:job_([0-9]{1,10})|(s[0-9A-HJKMNP-TV-Z]{13}))$`)
)

// Cgroup reads the cgroups of a process.
func (r Root) Cgroup(pid int) Cgroup {
	cgroup, _ := readCgroups(r.processDir(pid))
	return cgroup
}

func readCgroups(processDir string) (cgroup Cgroup, content []byte) {
	if content = ReadStart(processDir+"/cgroup", 64<<10); len(content) > 0 {
		cgroup = parseCgroups(string(content))
	}
	return cgroup, content
}

// parseCgroups parses /proc/<pid>/cgroup. Its hierarchies can disagree, and the one that says most is taken.
func parseCgroups(content string) Cgroup {
	best := Cgroup{Kind: device.WorkloadUser}
	var unified Cgroup
	for line := range strings.Lines(content) {
		fields := strings.SplitN(strings.TrimRight(line, "\r\n"), ":", 3)
		if len(fields) < 3 {
			continue
		}
		c := parseCgroupPath(fields[2])
		if fields[0] == "0" {
			unified = c
		}
		if c.rank() > best.rank() || c.rank() == best.rank() && c.depth > best.depth {
			best = c
		}
	}
	best.Leaf, best.Top = "", ""
	if unified.Kind == best.Kind {
		best.Leaf, best.Top = unified.Leaf, unified.Top
	}
	return best
}

// rank orders the kinds by how closely they identify a workload.
func (c Cgroup) rank() int {
	switch c.Kind {
	case device.WorkloadContainer, device.WorkloadSlurmJob:
		return 2
	case device.WorkloadService:
		return 1
	}
	return 0
}

func parseCgroupPath(path string) Cgroup {
	c := Cgroup{Kind: device.WorkloadUser, Leaf: path}
	var inSlurm, inUserSlice bool
	var slurmUser, jobUser, manager string
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		found := func(kind device.WorkloadKind) { c.Kind, c.depth = kind, i+1 }
		if m := podSegment.FindStringSubmatch(segment); m != nil && !c.Delegated {
			c.PodUID = strings.ReplaceAll(m[1], "_", "-")
		}
		if m := containerSegment.FindStringSubmatch(segment); m != nil && !strings.Contains(segment, "conmon") {
			c.ContainerID = m[1]
			found(device.WorkloadContainer)
		}
		if inSlurm {
			if m := slurmUserSegment.FindStringSubmatch(segment); m != nil {
				slurmUser = m[1]
				continue
			}
			if m := jobSegment.FindStringSubmatch(segment); m != nil {
				c.Job, jobUser = m[1]+m[2], slurmUser
				found(device.WorkloadSlurmJob)
			}
		}
		inSlurm = !c.Delegated && slurmSegment.MatchString(segment)
		inSystem := !inUserSlice && !c.Delegated
		switch {
		case strings.HasPrefix(segment, "user@"):
			if !c.Delegated {
				c.Delegated, manager = true, strings.TrimSuffix(strings.TrimPrefix(segment, "user@"), ".service")
			}
		case segment == "user.slice":
			inUserSlice = true
		case strings.HasSuffix(segment, ".service") && c.Kind == device.WorkloadUser && inSystem:
			c.Unit = device.Text(segment, device.MaxName)
			found(device.WorkloadService)
		}
	}
	if c.Kind != device.WorkloadService {
		c.Unit = ""
	}
	switch c.Kind {
	case device.WorkloadSlurmJob:
		c.UID = parseUID(jobUser)
	case device.WorkloadContainer:
		c.UID = parseUID(manager)
	}
	c.Top = strings.Join(segments[:c.depth], "/")
	return c
}

func parseUID(digits string) device.Opt[uint64] {
	uid, err := strconv.ParseUint(digits, 10, 32)
	if err != nil {
		return device.Opt[uint64]{}
	}
	return device.Some(uid)
}
