package proc

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Cgroup is what a process's cgroups say about it.
type Cgroup struct {
	// Kind is container, service, user or a kind of job. It is unknown if the cgroups could not be read.
	Kind device.WorkloadKind
	// ContainerID is set for a container in a job too. An LXC container has a Name and no id.
	ContainerID, PodUID string
	// Job is a Slurm job's id or SLUID.
	Job string
	// Name is that of an LXC container, a PBS or LSF job, or a Nomad task.
	Name string
	// Unit is the system service, or below a user's service manager that user's, in which the process or its container is.
	Unit string
	// Delegated is true below a user's own service manager, where that user chooses the names.
	Delegated bool
	// UID is the user of a job or of a delegated container, where the path has it.
	UID device.Opt[uint64]
	// Leaf is the cgroup v2 path, and Top the part of it that leads to the container, job or service.
	Leaf, Top string

	// depth is the number of path segments that lead to the container, job or service.
	depth int
	// outer is the id of the outermost container, if another container or a pod was found in it.
	outer string
	// podHasContainer is true once a container has been found in the pod.
	podHasContainer bool
}

// Each pattern matches one segment, because the start of a path cannot be relied on: seen from another cgroup
// namespace, it is "/../..".
var (
	containerSegment = regexp.MustCompile(`(?:^|[-:])([0-9a-f]{64})(?:\.scope)?$`)
	podSegment       = regexp.MustCompile(`(?:^|-)pod([0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}|[0-9a-f]{32})(?:$|\.slice)`)
)

// Cgroup reads the cgroups of a process.
func (r Root) Cgroup(pid int) Cgroup {
	cgroup, _ := readCgroups(r.processDir(pid))
	return cgroup
}

func readCgroups(processDir string) (cgroup Cgroup, content []byte) {
	const limit = 64 << 10
	if content = ReadStart(processDir+"/cgroup", limit); len(content) == 0 {
		return cgroup, nil
	}
	if cgroup = parseCgroups(string(content), innermost); cgroup.outer == "" {
		return cgroup, content
	}
	// A container may be able to name the cgroups below its own. They are believed where that container is the node
	// itself, as with kind and minikube.
	node := string(ReadStart(filepath.Join(filepath.Dir(processDir), "1/cgroup"), limit))
	if node != "" && !strings.Contains(node, cgroup.outer) {
		cgroup = parseCgroups(string(content), outermost)
	}
	return cgroup, content
}

// nesting says which counts of a container and the containers or pods in it.
type nesting bool

const innermost, outermost nesting = true, false

// parseCgroups parses /proc/<pid>/cgroup. Its hierarchies can disagree, and the one that says most is taken.
func parseCgroups(content string, nested nesting) Cgroup {
	best := Cgroup{Kind: device.WorkloadUser}
	var unified Cgroup
	for line := range strings.Lines(content) {
		fields := strings.SplitN(strings.TrimRight(line, "\r\n"), ":", 3)
		if len(fields) < 3 {
			continue
		}
		c := parseCgroupPath(fields[2], nested)
		if fields[0] == "0" {
			unified = c
		}
		if c.rank() > best.rank() || c.rank() == best.rank() && c.depth > best.depth {
			best = c
		}
	}
	best.Leaf, best.Top = "", ""
	if unified.Kind == best.Kind {
		best.Leaf, best.Top, best.Unit = unified.Leaf, unified.Top, cmp.Or(best.Unit, unified.Unit)
	}
	return best
}

// rank orders the kinds by how closely they identify a workload. A job comes first because rootless Podman takes its
// container out of the job in systemd's hierarchy alone.
func (c Cgroup) rank() int {
	switch {
	case c.Kind.IsJob():
		return 4
	case c.Kind == device.WorkloadContainer && !c.Delegated:
		return 3
	case c.Kind == device.WorkloadContainer:
		return 2
	case c.Kind == device.WorkloadService:
		return 1
	}
	return 0
}

// parseCgroupPath goes down the path until it comes to a workload whose owner can name the cgroups below it.
func parseCgroupPath(path string, nested nesting) Cgroup {
	c, segments := Cgroup{Kind: device.WorkloadUser, Leaf: path}, strings.Split(path, "/")
	for i, segment := range segments {
		if c.ContainerID != "" && strings.HasPrefix(segment, "user@") {
			break // A user of the container names what follows.
		}
		above := segments[:i]
		if c.enterJob(above, segment) {
			c.depth, c.Unit, c.ContainerID = i+1, "", cmp.Or(firstContainerID(segments[i+1:]), c.ContainerID)
			break
		}
		if name := lxcName(above, segment); name != "" && c.ContainerID == "" {
			c.Kind, c.Name, c.depth = device.WorkloadContainer, device.Text(name, device.MaxName), i+1
			break
		}
		if c.enterContainer(segment, nested) || c.enterUnit(above, segment) {
			c.depth = i + 1
		}
	}
	if c.Kind == device.WorkloadUser || c.Kind == device.WorkloadService {
		c.UID = device.Opt[uint64]{}
	}
	c.Top = strings.Join(segments[:c.depth], "/")
	return c
}

// enterJob reports whether the segment is a job's. Of the schedulers, only Slurm is looked for in a container.
func (c *Cgroup) enterJob(above []string, segment string) bool {
	if c.Delegated {
		return false
	}
	if job, user := slurmJob(above, segment); job != "" {
		c.Kind, c.Job, c.UID = device.WorkloadSlurmJob, job, parseUID(user)
		return true
	}
	if kind, name := otherJob(above, segment); name != "" && c.ContainerID == "" {
		c.Kind, c.Name = kind, device.Text(name, device.MaxName)
		return true
	}
	return false
}

// enterContainer notes a pod's segment, and reports whether the segment is that of the container that counts. What runs in
// a pod's container is always that container's.
func (c *Cgroup) enterContainer(segment string, nested nesting) bool {
	inContainer := c.ContainerID != ""
	if inContainer && (nested == outermost || c.podHasContainer) {
		return false
	}
	if m := podSegment.FindStringSubmatch(segment); m != nil && !c.Delegated {
		c.PodUID, c.outer = strings.ReplaceAll(m[1], "_", "-"), cmp.Or(c.outer, c.ContainerID)
	}
	id := containerID(segment)
	if id == "" {
		return false
	}
	c.outer = cmp.Or(c.outer, c.ContainerID)
	c.Kind, c.ContainerID, c.podHasContainer = device.WorkloadContainer, id, c.PodUID != ""
	return true
}

// enterUnit notes a user's service manager or a service, and reports whether the segment is that of a system service.
func (c *Cgroup) enterUnit(above []string, segment string) bool {
	switch manager, isManager := strings.CutPrefix(segment, "user@"); {
	case c.ContainerID != "":
	case isManager && !c.Delegated:
		c.Delegated, c.UID = true, parseUID(strings.TrimSuffix(manager, ".service"))
	case strings.HasSuffix(segment, ".service") && c.Unit == "":
		c.Unit = device.Text(segment, device.MaxName)
		if !c.Delegated && !slices.Contains(above, "user.slice") {
			c.Kind = device.WorkloadService
			return true
		}
	}
	return false
}

func containerID(segment string) string {
	if m := containerSegment.FindStringSubmatch(segment); m != nil && !strings.Contains(segment, "conmon") {
		return m[1]
	}
	return ""
}

func firstContainerID(segments []string) string {
	for _, segment := range segments {
		if id := containerID(segment); id != "" {
			return id
		}
	}
	return ""
}

func parseUID(digits string) device.Opt[uint64] {
	uid, err := strconv.ParseUint(digits, 10, 32)
	if err != nil {
		return device.Opt[uint64]{}
	}
	return device.Some(uid)
}
