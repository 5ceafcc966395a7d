package allocation

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
)

// Quotas finds what a workload may use of a shared GPU, from HAMi, flex:ai and cgroups. It belongs to one goroutine.
type Quotas struct {
	root         proc.Root
	environments proc.Reader[*proc.Details, *hami]
	flexAIReader proc.Reader[podContainer, flexAI]
	// flexAI has what was declared for each container in this collection.
	flexAI map[podContainer]flexAI
}

const flexAIRoot = "etc/xpu"

type podContainer struct{ podUID, name string }

func (c podContainer) flexAIDir(root proc.Root) string {
	return root.Path(flexAIRoot, c.podUID, c.name)
}

var flexAIReads = &proc.ReadLimit{Max: 4}

// NewQuotas returns the Quotas of the host with this root directory.
func NewQuotas(root proc.Root, log *zap.Logger) *Quotas {
	return &Quotas{
		root: root,
		environments: proc.Reader[*proc.Details, *hami]{
			Limit: proc.MemoryReads, Log: log, Missing: "That process's HAMi quota is left out.",
			Path: func(d *proc.Details) string { return d.File("environ") },
		},
		flexAIReader: proc.Reader[podContainer, flexAI]{
			Limit: flexAIReads, Log: log, Missing: "That pod's flex:ai quota is left out.",
			Path: func(c podContainer) string { return c.flexAIDir(root) },
		},
		flexAI: map[podContainer]flexAI{},
	}
}

// Load reads the files that declare the quotas of a collection's processes and workloads. Call it before Of.
func (q *Quotas) Load(ctx context.Context, processes []*Process, workloads []*device.WorkloadIdentity) {
	q.loadHAMi(ctx, processes)
	q.loadFlexAI(ctx, workloads)
}

func (q *Quotas) loadHAMi(ctx context.Context, processes []*Process) {
	var (
		asking  []*Process
		details []*proc.Details
	)
	for _, p := range processes {
		if p.Details != nil && !p.Details.Refused && p.hamiFor != p.Details {
			asking, details = append(asking, p), append(details, p.Details)
		}
	}
	read := func(i int) *hami { return parseHAMi(details[i].ReadFile("environ", maxEnvironment)) }
	for i, result := range q.environments.Read(ctx, details, read) {
		if result.OK {
			asking[i].hami, asking[i].hamiFor = result.Value, details[i]
		}
	}
}

func (q *Quotas) loadFlexAI(ctx context.Context, workloads []*device.WorkloadIdentity) {
	if clear(q.flexAI); len(workloads) == 0 {
		return
	}
	var containers []podContainer
	for _, w := range workloads {
		container := podContainer{w.PodUID, w.Container}
		if _, listed := q.flexAI[container]; !listed && w.PodUID != "" && filepath.IsLocal(w.Container) {
			q.flexAI[container], containers = flexAI{}, append(containers, container)
		}
	}
	root := q.root
	// Most hosts have no flex:ai, and one look at its directory saves one for each pod.
	installed := sync.OnceValue(func() bool {
		_, err := os.Stat(root.Path(flexAIRoot))
		return err == nil
	})
	read := func(i int) flexAI {
		if !installed() {
			return flexAI{}
		}
		return readFlexAI(containers[i].flexAIDir(root))
	}
	for i, result := range q.flexAIReader.Read(ctx, containers, read) {
		q.flexAI[containers[i]] = result.Value
	}
}

// Of returns the quota of a workload that has these processes on dev. It also returns the cgroups whose limits it looked
// for in dev.CgroupLimits, so that the driver can be asked for them in the next collection.
func (q *Quotas) Of(w *device.WorkloadIdentity, dev *device.Device, processes []*Process) (device.Quota, []string) {
	if w.Kind == device.WorkloadUnknown {
		return device.Quota{}, nil
	}
	quota := q.flexAI[podContainer{w.PodUID, w.Container}].quota(dev)
	// The oldest process is the likeliest to have the environment that the workload was started with.
	var oldest *Process
	for _, p := range processes {
		if p.hami == nil || p.Details == nil || p.hamiFor.Started != p.Details.Started {
			continue // It declares no quota, or that was an earlier process with its PID.
		}
		if oldest == nil || p.Details.Started < oldest.Details.Started {
			oldest = p
		}
	}
	if oldest != nil {
		quota = quota.Lowest(oldest.hami.quota(dev))
	}
	if dev.Kind == device.MIG {
		return quota, nil // The driver has cgroup limits only for whole GPUs.
	}
	cgroups := q.commonCgroups(processes)
	for _, path := range cgroups {
		quota = quota.Lowest(declared(device.SourceCgroup, dev.CgroupLimits[path], 0))
	}
	return quota, cgroups
}

// commonCgroups returns the cgroups that contain all of the processes. The limit of any other covers only a part of
// the workload. A process can have its workload from before a restart while its cgroups are still to be read.
func (q *Quotas) commonCgroups(processes []*Process) (paths []string) {
	if len(processes) == 0 || slices.ContainsFunc(processes, func(p *Process) bool { return p.Details == nil }) {
		return nil
	}
	top, leaf := processes[0].Details.Cgroup.Top, processes[0].Details.Cgroup.Leaf
	for _, p := range processes[1:] {
		if p.Details.Cgroup.Top != top {
			top = ""
		}
		if p.Details.Cgroup.Leaf != leaf {
			leaf = ""
		}
	}
	for _, path := range slices.Compact([]string{top, leaf}) {
		// A path with ".." is in another cgroup namespace, and cannot be reached.
		if len(path) > 1 && path == filepath.Clean(path) {
			paths = append(paths, q.root.Path("sys/fs/cgroup", path))
		}
	}
	return paths
}

// Wait returns when no read is under way, or when ctx ends.
func (q *Quotas) Wait(ctx context.Context) {
	q.environments.Wait(ctx)
	q.flexAIReader.Wait(ctx)
}

// declared makes a quota from a number of bytes and a ratio. 0 means no limit.
func declared(source device.QuotaSource, memory, compute float64) device.Quota {
	limit := func(value float64) device.Opt[device.Limit] {
		if value == 0 {
			return device.Opt[device.Limit]{}
		}
		return device.Some(device.Limit{Value: value, Source: source})
	}
	return device.Quota{MemoryLimit: limit(memory), ComputeLimit: limit(compute)}
}
