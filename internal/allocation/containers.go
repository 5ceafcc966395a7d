package allocation

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
)

// containerNames finds the names of the containers that are in no pod, once for each container. A name is a label only:
// the bill goes by the container's id.
type containerNames struct {
	root proc.Root
	log  *zap.Logger
	// names has "" for a container that has none.
	names  map[containerKey]string
	reader proc.Reader[containerKey, foundName]
	warned bool
}

// containerKey has the user of a rootless container, who chose its id and could copy that of another's.
type containerKey struct {
	id    string
	owner device.Opt[uint64]
}

// foundName is the result of a lookup. unusable is the path of an engine's file that is too large or cannot be parsed.
type foundName struct{ name, unusable string }

var containerReads = &proc.ReadLimit{Max: 4}

func newContainerNames(root proc.Root, log *zap.Logger) containerNames {
	return containerNames{root: root, log: log, names: map[containerKey]string{}, reader: proc.Reader[containerKey, foundName]{
		Limit: containerReads, Log: log, Missing: "That container is shown by id until its name is known.",
		Path: func(key containerKey) string { return root.Path() + ", engine's files of container " + key.id },
	}}
}

// keyToName returns false for a process whose workload has its name already, or is to get it from the kubelet.
func keyToName(p *Process) (containerKey, bool) {
	if w := &p.Workload; w.Kind != device.WorkloadContainer || w.ContainerID == "" || w.PodUID != "" {
		return containerKey{}, false
	}
	return containerKey{p.Workload.ContainerID, p.Details.Cgroup.UID}, true
}

// name adds the name of its container to the workload of each process that has just been resolved.
func (c *containerNames) name(ctx context.Context, resolved, all []*Process) {
	var (
		keys    []containerKey
		members []*proc.Details
	)
	for _, p := range resolved {
		key, wanted := keyToName(p)
		if _, known := c.names[key]; wanted && !known && !slices.Contains(keys, key) {
			keys, members = append(keys, key), append(members, p.Details)
		}
	}
	if len(keys) > 0 {
		c.keepOnly(all)
	}
	root := c.root
	for i, result := range c.reader.Read(ctx, keys, func(i int) foundName { return findName(root, keys[i], members[i]) }) {
		if result.OK {
			c.names[keys[i]] = result.Value.name
			c.warnOnce(result.Value.unusable)
		}
	}
	for _, p := range resolved {
		if key, wanted := keyToName(p); wanted {
			name, known := c.names[key]
			if p.Workload.ContainerName = name; !known {
				p.Naming = Pending
			}
		}
	}
}

// keepOnly forgets the containers that have none of these processes.
func (c *containerNames) keepOnly(processes []*Process) {
	kept := map[containerKey]string{}
	for _, p := range processes {
		if key, wanted := keyToName(p); wanted {
			if name, known := c.names[key]; known {
				kept[key] = name
			}
		}
	}
	c.names = kept
}

func (c *containerNames) warnOnce(unusable string) {
	if unusable != "" && !c.warned {
		c.warned = true
		c.log.Warn("A container engine's file is too large or of an unknown form. Its containers are shown by service or id.",
			zap.String("path", unusable))
	}
}

func findName(root proc.Root, key containerKey, member *proc.Details) foundName {
	found := engineName(root, key)
	if found.name == "" {
		found.name = serviceOf(root, member)
	}
	return found
}

// engineUnits are the services that run containers for others, and so say nothing of one.
var engineUnits = []string{"containerd", "docker", "crio", "podman", "podman-restart", "snap.docker.dockerd"}

// serviceOf returns the service that runs a process's container, or "". Quadlet puts the container in the service's cgroup.
// A plain `podman run` takes it out, and leaves only its monitor there.
func serviceOf(root proc.Root, member *proc.Details) string {
	unit := cmp.Or(member.Cgroup.Unit, monitorOf(root, member).Unit)
	if slices.Contains(engineUnits, strings.TrimSuffix(unit, ".service")) {
		return ""
	}
	return unit
}

// monitorOf returns the cgroups of the conmon that started a process's container, and nothing if there is none.
func monitorOf(root proc.Root, member *proc.Details) proc.Cgroup {
	for _, pid := range ancestors(root, member.PID) {
		// A container can give its own process the monitor's name, but cannot put it outside the container.
		if s, ok := root.Stat(pid); ok && s.Comm == "conmon" {
			if cgroup := root.Cgroup(pid); cgroup.ContainerID == "" {
				return cgroup
			}
		}
	}
	return proc.Cgroup{}
}
