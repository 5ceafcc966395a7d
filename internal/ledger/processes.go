package ledger

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/allocation"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
)

// process is a PID that the driver lists.
type process struct {
	allocation.Process
	// listed is true if this collection has it, and listedBefore if the last one had.
	listed, listedBefore bool
	// started is in ticks since boot. identified is true if this monitor has read it, and false if it was restored.
	started    device.Opt[uint64]
	identified bool
	// places has the devices that have listed it and not been seen without it since.
	places []place
	// billed is the workload under which it was last counted, or nil.
	billed *workload
	// restoredAs is its workload before a restart. That stands until the lookups have been made again.
	restoredAs *device.WorkloadIdentity
	// uses and memory are of the latest collection that had it.
	uses   []processUse
	memory float64
	// provisional is nil unless it has spent something under a name that is not final.
	provisional *provisional
}

// place is a device that a process is on. counted is true once a complete list has had it.
type place struct {
	device, gpu device.Key
	counted     bool
}

// wasOn reports whether the device's last complete list before this collection had the process.
func (p *process) wasOn(dev device.Key) bool {
	return slices.ContainsFunc(p.places, func(on place) bool { return on.device == dev && on.counted })
}

// billedAsItself reports whether the process's workload is known for good, and was not over the limit.
func (p *process) billedAsItself() bool {
	return p.billed != nil && p.Naming == allocation.Final && p.billed.who.Kind == p.Workload.Kind
}

// processUse is what one process uses of one device.
type processUse struct {
	*process
	device *device.Device
	// usage is the driver's.
	usage device.Usage
	// adopted is true if it has no name of its own, and is counted under that of the device's allocation.
	adopted bool
}

// isSettled reports whether what the process spends on the device can go to its workload for good.
func (u processUse) isSettled() bool { return u.adopted || u.Naming == allocation.Final }

// listProcesses returns the processes on the devices, each once with all of its uses.
func (t *Tracker) listProcesses(snapshot *device.Snapshot) []*process {
	for _, p := range t.processes {
		p.listed, p.listedBefore = false, p.listed
	}
	listed := make([]*process, 0, len(t.processes))
	for i := range snapshot.Devices {
		dev := &snapshot.Devices[i]
		for _, usage := range dev.Clients.List {
			p := t.processes[usage.PID]
			if p == nil {
				p = &process{}
				p.PID, t.processes[usage.PID] = usage.PID, p
			}
			if !p.listed {
				p.list()
				listed = append(listed, p)
			}
			if minor, known := dev.Minor.Get(); known {
				p.GPUs.Add(minor)
			}
			p.uses = append(p.uses, processUse{process: p, device: dev, usage: usage})
			p.memory += usage.Memory.Value
		}
	}
	return listed
}

// list begins the collection for a process that it has.
func (p *process) list() {
	if !p.listedBefore {
		p.RestartCPUTime()
	}
	clear(p.uses)
	p.listed, p.uses, p.memory, p.GPUs = true, p.uses[:0], 0, proc.Minors{}
}

// recognize checks that a PID that has just been looked up still belongs to the same process.
func (t *Tracker) recognize(p *process, now time.Time) {
	d := p.Details
	if d == nil && p.identified || d != nil && p.started.OK && p.started.Value != d.Started {
		t.ledger.settleAsLastNamed(p, now)
		p.started, p.places, p.billed, p.restoredAs = device.Opt[uint64]{}, nil, nil, nil
	}
	if p.identified = d != nil; p.identified {
		p.started = device.Some(d.Started)
	}
	if p.restoredAs == nil {
		return
	}
	moved := d != nil && d.Cgroup.PodUID != "" && d.Cgroup.PodUID != p.restoredAs.PodUID
	if p.Naming == allocation.Final || moved {
		p.restoredAs = nil
	} else {
		p.Workload, p.Naming = *p.restoredAs, allocation.Final
	}
}

// updatePlaces notes which devices the process may be on after this collection.
func (p *process) updatePlaces(complete completeness) {
	p.places = slices.DeleteFunc(p.places, func(on place) bool { return complete.provesAbsence(on.device, on.gpu) })
	if !p.listed {
		return
	}
	for _, u := range p.uses {
		if !slices.ContainsFunc(p.places, func(on place) bool { return on.device == u.device.Key }) {
			p.places = append(p.places, place{u.device.Key, u.device.GPUKey(), u.device.ProcessesKnown()})
		}
	}
}

// forgetProcesses drops the processes that have left their devices. One whose device cannot be read is kept for as long as
// it is in /proc, and its workload with it.
func (t *Tracker) forgetProcesses(ctx context.Context, e evidence) {
	heirs := heirsAmong(t.processes)
	forget := func(p *process) {
		t.ledger.settleEnded(p, heirs, e.now)
		delete(t.processes, p.PID)
	}
	var doubtful []proc.ID
	for _, p := range t.processes {
		if p.updatePlaces(e.complete); p.listed {
			continue
		}
		missedFor := time.Duration(math.MaxInt64)
		for _, on := range p.places {
			missedFor = min(missedFor, t.splitter.missedFor(on.device, e.now))
		}
		switch {
		case len(p.places) == 0 || !p.started.OK && missedFor > keepUnobserved:
			forget(p)
		case p.started.OK && missedFor > checkAfter:
			doubtful = append(doubtful, proc.ID{PID: p.PID, Started: p.started.Value})
		}
	}
	for _, id := range t.host.Ended(ctx, doubtful) {
		forget(t.processes[id.PID])
	}
	for _, p := range t.processes {
		for _, on := range p.places {
			if p.billed != nil && p.billed.accounts[on.device].open() {
				p.billed.accounts[on.device].awaited = true
			}
		}
	}
	if len(t.processes) == 0 {
		t.processes = map[int]*process{} // A map does not give its memory back.
	}
}

// dropDoubtfulIdleness is for a monitor in a container. There some drivers list processes by the container's PIDs but
// give utilization by the host's (Project-HAMi/HAMi-core#112), so a process with no sample may still be at work.
func (p *process) dropDoubtfulIdleness() {
	for i := range p.uses {
		if u := &p.uses[i]; u.device.Clients.Strays && u.usage.Utilization.Value == (device.Tasks{}) {
			u.usage.Utilization.OK = false
		}
	}
}

// counts reports whether the use makes the process's workload a user of the device.
func (u processUse) counts() bool { return u.device.ProcessesKnown() && !u.servesMPS() }

// servesMPS reports whether the process is the device's MPS server. Any process can take the server's name, so it must
// also act like one: hold no more memory than a server's own contexts take, and have clients or do no work.
func (u processUse) servesMPS() bool {
	const serverMemory = 2 << 30
	named := u.Details != nil && (u.Details.Name == "nvidia-cuda-mps-server" || u.Details.Name == "nvidia-cuda-mps")
	if !named || u.usage.MPSClient || u.usage.Memory.Value >= serverMemory {
		return false
	}
	isClient := func(other device.Usage) bool { return other.MPSClient }
	idle := u.usage.Utilization.Value == device.Tasks{}
	return idle || slices.ContainsFunc(u.device.Clients.List, isClient)
}

func (p *process) report() device.Process {
	out := p.Report()
	out.Workload, out.MPSServer = p.Workload, slices.ContainsFunc(p.uses, processUse.servesMPS)
	out.Uses = make([]device.Use, len(p.uses))
	for i, u := range p.uses {
		out.Uses[i] = device.Use{Device: u.device.Key, Usage: u.usage}
	}
	return out
}
