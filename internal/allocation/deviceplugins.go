package allocation

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.uber.org/zap"
	podresources "k8s.io/kubelet/pkg/apis/podresources/v1"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
)

// deviceCheckpointPath does not follow the kubelet's --root-dir.
const deviceCheckpointPath = "var/lib/kubelet/device-plugins/kubelet_internal_checkpoint"

// devicePlugins finds what device plugins have given to containers. It belongs to one goroutine.
type devicePlugins struct {
	root       proc.Root
	checkpoint checkpoint[*deviceCheckpoint]
	// lastRead is the last checkpoint that could be read.
	lastRead *deviceCheckpoint
	// flexAI has what was read in the last round. The files are written once, at the allocation.
	flexAI                       map[podContainer][]grant
	checkpointFault, flexAIFault lastingFault
}

func newDevicePlugins(root proc.Root, log *zap.Logger) *devicePlugins {
	return &devicePlugins{
		root:       root,
		checkpoint: checkpoint[*deviceCheckpoint]{path: root.Path(deviceCheckpointPath), parse: parseDeviceCheckpoint},
		lastRead:   &deviceCheckpoint{},
		checkpointFault: lastingFault{log: log, message: "The device plugins' checkpoint cannot be read, " +
			"so new pods on shared GPUs are billed without their shares. " + checkpointRemedy},
		flexAIFault: lastingFault{log: log, message: "A pod's flex:ai files cannot be read, " +
			"so it is billed by its processes. The DaemonSet needs the component flexai."},
	}
}

// pluginRound is the work on one list of pods.
type pluginRound struct {
	*devicePlugins
	// load returns the checkpoint. If it is needed, a failure is logged.
	load       func(needed bool) *deviceCheckpoint
	readFlexAI func(podContainer) []grant
}

func (p *devicePlugins) begin(ctx context.Context) pluginRound {
	load := sync.OnceValues(func() (*deviceCheckpoint, error) { return p.checkpoint.load(ctx) })
	known := p.flexAI
	p.flexAI = map[podContainer][]grant{}
	return pluginRound{
		devicePlugins: p,
		load: func(needed bool) *deviceCheckpoint {
			latest, err := load()
			if err == nil {
				p.lastRead = latest
			}
			if needed || err == nil {
				p.checkpointFault.report(ctx, err)
			}
			return latest
		},
		readFlexAI: func(c podContainer) []grant {
			if p.flexAI[c] = known[c]; p.flexAI[c] == nil {
				p.flexAI[c] = p.loadFlexAI(ctx, c)
			}
			return p.flexAI[c]
		},
	}
}

var errNoFlexAIFiles = errors.New("it has no readable vgpu.config and vgpu-ids.config")

// loadFlexAI warns only once, since one pod's files may be there while another's are not.
func (p *devicePlugins) loadFlexAI(ctx context.Context, c podContainer) []grant {
	dir := c.flexAIDir(p.root)
	grants, err := onPath(ctx, p.root.Path(flexAIRoot), func() ([]grant, error) { return readFlexAI(dir).grants(), nil })
	if err == nil && grants == nil {
		err = fmt.Errorf("%s: %w", dir, errNoFlexAIFiles)
	}
	if err != nil {
		p.flexAIFault.report(ctx, err)
	}
	return grants
}

// resolve gives a container the GPUs behind its device ids.
func (r pluginRound) resolve(c *container, listed []*podresources.ContainerDevices) {
	// The kubelet lists a resource once for each device and NUMA node.
	var resources []string
	ids := map[string][]string{}
	for _, devices := range listed {
		resource := devices.GetResourceName()
		for _, id := range devices.GetDeviceIds() {
			if deviceID(id) == "" {
				if mayBeGPU.MatchString(resource) {
					c.doubt(NotListed)
				}
			} else if !slices.Contains(ids[resource], id) {
				if ids[resource] = append(ids[resource], id); len(ids[resource]) == 1 {
					resources = append(resources, resource)
				}
			}
		}
	}
	for _, resource := range resources {
		r.resolveResource(c, resource, ids[resource])
	}
}

func (r pluginRound) resolveResource(c *container, resource string, ids []string) {
	slots, replicas := isSlot(ids[0]), deviceID(ids[0]) != ids[0]
	checkpoint := r.load(slots || replicas)
	entry := checkpoint.find(c.names.Container, resource, ids[0])
	if entry == nil {
		if slots || r.lastRead.isSharedOut(resource) {
			c.doubt(Unresolved)
		} else {
			c.add(grantsOf(ids, portion{})...)
		}
		return
	}
	var grants []grant
	switch c.podUID = entry.podUID; entry.sharing {
	case sharedByFlexAI:
		grants = r.readFlexAI(podContainer{entry.podUID, c.names.Container})
	case sharedByMPSReplicas:
		grants = mpsReplicaGrants(ids, checkpoint.replicas[resource])
	case sharedInUnknownWay:
		c.doubt(NotListed)
		return
	case sharedAsRecorded, notShared:
		grants = entry.grants
	}
	if c.add(grants...); len(grants) == 0 {
		c.doubt(Unresolved)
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

// mpsReplicaGrants returns what NVIDIA's plugin gives with MPS. The limits are set in its daemon and are the same for
// every replica, with compute in whole percent.
func mpsReplicaGrants(ids []string, replicas int) (grants []grant) {
	if replicas == 0 {
		return nil
	}
	for _, g := range grantsOf(ids, portion{}) {
		held := len(slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return deviceID(id) != g.device }))
		fraction := min(float64(held)/float64(replicas), 1)
		grants = append(grants, grant{g.device, portion{
			source: device.SourceMPS, memoryFraction: fraction, computeLimit: min(float64(100/replicas*held)/100, 1),
		}})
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
