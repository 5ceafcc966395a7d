package allocation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
)

// deviceCheckpointPath does not follow the kubelet's --root-dir.
const deviceCheckpointPath = "var/lib/kubelet/device-plugins/kubelet_internal_checkpoint"

// devicePlugins finds what device plugins have given to containers. It belongs to one goroutine.
type devicePlugins struct {
	root       proc.Root
	checkpoint checkpoint[deviceCheckpoint]
	// sharedOut is that of the last checkpoint that could be read.
	sharedOut map[string]bool
	// flexAI has what was read for each container. The files are written once, at the allocation.
	flexAI                       map[podContainer][]grant
	checkpointFault, flexAIFault lastingFault
}

func newDevicePlugins(root proc.Root, log *zap.Logger) *devicePlugins {
	return &devicePlugins{
		root:       root,
		checkpoint: checkpoint[deviceCheckpoint]{path: root.Path(deviceCheckpointPath), parse: parseDeviceCheckpoint},
		checkpointFault: lastingFault{log: log, message: "The device plugins' checkpoint cannot be read, " +
			"so new pods on shared GPUs are billed without their shares. " + checkpointRemedy},
		flexAIFault: lastingFault{log: log, message: "A pod's flex:ai files cannot be read, " +
			"so it is billed by its processes. The DaemonSet needs the component flexai."},
	}
}

// pluginDevices is the ids, sorted, that a container has of one resource.
type pluginDevices struct {
	holder   *container
	resource string
	ids      []string
}

// mayBeShared reports whether the ids are slots or replicas, and not plain devices.
func (d pluginDevices) mayBeShared() bool { return isSlot(d.ids[0]) || deviceID(d.ids[0]) != d.ids[0] }

// resolve gives the containers the GPUs behind their device ids.
func (p *devicePlugins) resolve(ctx context.Context, containers []*container) {
	var all []pluginDevices
	for _, c := range containers {
		all = appendPluginDevices(all, c)
	}
	if len(all) == 0 {
		return
	}
	recorded, err := p.checkpoint.load(ctx)
	if err == nil {
		p.sharedOut = recorded.sharedOut
	}
	if !errors.Is(err, fs.ErrNotExist) || slices.ContainsFunc(all, pluginDevices.mayBeShared) {
		p.checkpointFault.report(ctx, err)
	}

	var ofFlexAI []*container
	for _, d := range all {
		c := d.holder
		entry := recorded.entries[entryKey{c.names.Container, d.resource, d.ids[0]}]
		if entry != nil {
			c.podUID = entry.podUID
		}
		switch {
		case entry == nil && (isSlot(d.ids[0]) || p.sharedOut[d.resource]):
			c.doubt(Unresolved)
		case entry == nil:
			c.add(grantsOf(d.ids, portion{}))
		case entry.sharing == sharedByFlexAI:
			ofFlexAI = append(ofFlexAI, c)
		case entry.sharing == sharedInUnknownWay:
			c.doubt(NotListed)
		default:
			c.add(entry.grants)
		}
	}
	p.resolveFlexAI(ctx, ofFlexAI)
}

// appendPluginDevices joins a container's ids by resource, since the kubelet lists one for each device and NUMA node.
func appendPluginDevices(all []pluginDevices, c *container) []pluginDevices {
	first := len(all)
	for _, listed := range c.listed.GetDevices() {
		resource, ids := listed.GetResourceName(), listed.GetDeviceIds()
		if len(ids) == 0 || deviceID(ids[0]) == "" {
			if mayBeGPU(resource) {
				c.doubt(NotListed)
			}
			continue
		}
		if i := slices.IndexFunc(all[first:], func(d pluginDevices) bool { return d.resource == resource }); i >= 0 {
			all[first+i].ids = append(all[first+i].ids, ids...)
		} else {
			all = append(all, pluginDevices{c, resource, slices.Clone(ids)})
		}
	}
	for i := first; i < len(all); i++ {
		all[i].ids = sortedSet(all[i].ids)
	}
	return all
}

func sortedSet(ids []string) []string {
	slices.Sort(ids)
	return slices.Compact(ids)
}

var errNoFlexAIFiles = errors.New("it has no readable vgpu.config and vgpu-ids.config")

func (p *devicePlugins) resolveFlexAI(ctx context.Context, containers []*container) {
	known := p.flexAI
	p.flexAI = make(map[podContainer][]grant, len(containers))
	var fault error
	for _, c := range containers {
		key := podContainer{c.podUID, c.names.Container}
		grants := known[key]
		if grants == nil {
			dir := key.flexAIDir(p.root)
			var err error
			grants, err = onPath(ctx, p.root.Path(flexAIRoot), func() ([]grant, error) { return readFlexAI(dir).grants(), nil })
			if grants == nil {
				fault = cmp.Or(err, fmt.Errorf("%s: %w", dir, errNoFlexAIFiles))
			}
		}
		p.flexAI[key] = grants
		c.add(grants)
	}
	if len(containers) > 0 {
		p.flexAIFault.report(ctx, fault)
	}
}

// grantsOf returns the same portion of each device that the ids name.
func grantsOf(ids []string, p portion) (grants []grant) {
	for _, id := range ids {
		if id = deviceID(id); id != "" {
			grants = append(grants, grant{id, p})
		}
	}
	return grants
}

// deviceID returns "" for a device that is no GPU. It drops the replica from a shared GPU's id: "::2" from NVIDIA's
// plugin, "/vgpu2" from GKE's.
func deviceID(id string) string {
	if !strings.HasPrefix(id, "GPU-") && !strings.HasPrefix(id, "MIG-") && !strings.HasPrefix(id, "nvidia") {
		return ""
	}
	id, _, _ = strings.Cut(id, "::")
	id, _, _ = strings.Cut(id, "/vgpu")
	return id
}

var deviceUUID = regexp.MustCompile(`(?:GPU|MIG)-[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

func uuidsIn(text string) []string { return deviceUUID.FindAllString(text, maxDevices) }

// isSlot reports whether an id is like the GPU-<uuid>-2 of HAMi and flex:ai. Such ids only count slots, and the
// container may be on any GPU.
func isSlot(id string) bool {
	const end = len("GPU-00000000-0000-0000-0000-000000000000")
	return len(id) > end && id[end] == '-' && strings.HasPrefix(id, "GPU-")
}
