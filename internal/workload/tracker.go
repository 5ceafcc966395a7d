// Package workload says which process and workload is behind each PID that the
// driver lists, and keeps the ledger of what each workload has held and used.
package workload

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Config says what is reported about processes.
type Config struct {
	// ProcessLimit is how many processes are reported one by one.
	ProcessLimit int
	// CommandLine asks for command lines, which are not even read otherwise.
	CommandLine bool
	// Quotas asks for quotas. Environments are not read otherwise.
	Quotas bool
	// KubeletSocket is the pod-resources socket under the root directory, or empty for none.
	KubeletSocket string
}

// DefaultKubeletSocket is where a kubelet with default settings listens.
const DefaultKubeletSocket = "/var/lib/kubelet/pod-resources/kubelet.sock"

// Tracker follows processes from one collection to the next.
type Tracker struct {
	cfg         Config
	host        *host
	processes   map[int]*process
	attribution attribution
	kubelet     *kubelet
	ledger      ledger
	cgroups     map[device.Key][]string
}

// process is one life of a PID.
type process struct {
	// who is nil while the process cannot be identified.
	who *identity
	// reused is true if the PID belonged to another process when last seen.
	reused bool
	// cpuOrigin is the CPU time that it had when it was first reported.
	cpuOrigin device.Opt[float64]
	// cpu is the most that it has shown. The two sources of statAgain differ by up to a tick, and a counter must not fall.
	cpu float64

	// The rest is of the current collection.
	pid    int
	uses   []use
	memory float64
	stat   device.Opt[stat]
}

type use struct {
	*process
	device *device.Device
	device.Usage
}

// NewTracker returns a tracker for the host whose root directory is root. It works until ctx ends.
func NewTracker(ctx context.Context, root string, cfg Config, log *zap.Logger) *Tracker {
	t := &Tracker{cfg: cfg, host: newHost(root, cfg, log), ledger: newLedger()}
	t.attribution.host = t.host
	if cfg.KubeletSocket != "" {
		t.kubelet = startKubelet(ctx, filepath.Join(root, cfg.KubeletSocket), log)
	}
	return t
}

// Prepare begins a collection. It returns, by GPU, the cgroups whose memory limits Observe would use.
func (t *Tracker) Prepare() map[device.Key][]string {
	if t.kubelet != nil {
		t.kubelet.refresh()
	}
	return t.cgroups
}

// Observe adds the processes and workloads of the snapshot's devices to it.
func (t *Tracker) Observe(snapshot *device.Snapshot) {
	earlier := t.processes
	all := t.list(snapshot.Devices)
	t.attribution.begin()
	t.host.patience = fullPatience
	for _, p := range all {
		if t.host.refresh(p); p.who != nil {
			t.attribution.attribute(p.pid, p.who)
		}
	}
	slices.SortFunc(all, func(a, b *process) int { return cmp.Or(cmp.Compare(b.memory, a.memory), cmp.Compare(a.pid, b.pid)) })
	reported := all[:min(len(all), t.cfg.ProcessLimit)]
	snapshot.ProcessesOverLimit = len(all) - len(reported)
	for _, p := range reported {
		snapshot.Processes = append(snapshot.Processes, p.report())
	}

	claims := t.gather(snapshot.Devices, all, earlier)
	if t.cfg.Quotas {
		t.cgroups = map[device.Key][]string{}
		for dev, on := range claims {
			for _, c := range on {
				t.cgroups[dev.Key] = append(t.cgroups[dev.Key], c.addQuota(t.host.root)...)
			}
		}
	}
	t.ledger.post(snapshot, claims)
}

// Interrupt returns the figures of the workloads that still hold a GPU, so that none are lost when the monitor stops.
func (t *Tracker) Interrupt() (ended []device.WorkloadEnd) {
	for _, b := range t.ledger.books {
		ended = b.end(ended, true)
	}
	return ended
}

// list gathers each PID's uses, and forgets the PIDs that have none.
func (t *Tracker) list(devices []device.Device) []*process {
	var all []*process
	current := map[int]*process{}
	for i := range devices {
		dev := &devices[i]
		for _, usage := range dev.Clients.List {
			p := current[usage.PID]
			if p == nil {
				p = cmp.Or(t.processes[usage.PID], &process{pid: usage.PID})
				p.uses, p.memory = p.uses[:0], 0
				current[usage.PID] = p
				all = append(all, p)
			}
			// In a container some drivers list its PIDs but give utilization by the
			// host's (Project-HAMi/HAMi-core#112). No sample is then no sign of idleness.
			if dev.Clients.Strays && t.host.foreign && usage.Utilization.Value == (device.Tasks{}) {
				usage.Utilization.OK = false
			}
			p.uses = append(p.uses, use{p, dev, usage})
			p.memory += usage.Memory.Value
		}
	}
	t.processes = current
	return all
}

func (p *process) workload() *device.WorkloadIdentity {
	if p.who == nil {
		return &unknown
	}
	return &p.who.Workload
}

// servesMPS knows the server by its name, which anyone can take, so it must also
// act like one: have clients, or hold less memory than a CUDA context takes.
func (u use) servesMPS() bool {
	const idleServer = 256 << 20
	return u.who != nil && (u.who.Name == "nvidia-cuda-mps-server" || u.who.Name == "nvidia-cuda-mps") && !u.MPSClient &&
		(u.Memory.Value < idleServer || slices.ContainsFunc(u.device.Clients.List, func(c device.Usage) bool { return c.MPSClient }))
}

func (p *process) report() device.Process {
	out := device.Process{PID: p.pid, Workload: *p.workload(), MPSServer: slices.ContainsFunc(p.uses, use.servesMPS), Uses: make([]device.Use, len(p.uses))}
	for i, u := range p.uses {
		out.Uses[i] = device.Use{Device: u.device.Key, Usage: u.Usage}
	}
	if p.who != nil {
		out.ProcessIdentity = p.who.ProcessIdentity
	}
	if stat, ok := p.stat.Get(); ok {
		if !p.cpuOrigin.OK {
			p.cpuOrigin, p.cpu = device.Some(stat.cpu), stat.cpu
		}
		p.cpu = max(p.cpu, stat.cpu)
		out.CPUTime, out.Resident = device.Some(p.cpu-p.cpuOrigin.Value), device.Some(stat.resident)
	}
	return out
}
