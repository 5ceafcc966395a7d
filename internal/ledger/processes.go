package ledger

import (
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
	// lastListed, uses and memory are of the latest collection that had it.
	lastListed time.Time
	uses       []processUse
	memory     float64
	// provisional is nil unless it has spent something under a name that is not final.
	provisional *provisional
}

// processUse is what one process uses of one device.
type processUse struct {
	*process
	device *device.Device
	// usage is the driver's.
	usage device.Usage
}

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
				p.list(snapshot.Time)
				listed = append(listed, p)
			}
			if minor, known := dev.Minor.Get(); known {
				p.GPUs.Add(minor)
			}
			p.uses = append(p.uses, processUse{p, dev, usage})
			p.memory += usage.Memory.Value
		}
	}
	return listed
}

// list begins the collection at now for a process that it has.
func (p *process) list(now time.Time) {
	if !p.listedBefore {
		p.RestartCPUTime()
	}
	clear(p.uses)
	p.listed, p.lastListed, p.uses, p.memory, p.GPUs = true, now, p.uses[:0], 0, proc.Minors{}
}

// forgetProcesses drops the processes that have left their devices. One whose device could not be read is kept as long
// as its workload is, because it could not be named again if its files were blocked by then.
func (t *Tracker) forgetProcesses(now time.Time, complete completeness) {
	mayRemain := func(u processUse) bool { return !complete.provesAbsence(u.device.Key, u.device.GPUKey()) }
	for pid, p := range t.processes {
		if p.listed {
			continue
		}
		if !slices.ContainsFunc(p.uses, mayRemain) || now.Sub(p.lastListed) > keepUnobserved {
			t.ledger.settleEnded(p, t.processes, now)
			delete(t.processes, pid)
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
// also act like one: have clients, or hold less memory than a CUDA context takes.
func (u processUse) servesMPS() bool {
	const idleServerMemory = 256 << 20
	named := u.Details != nil && (u.Details.Name == "nvidia-cuda-mps-server" || u.Details.Name == "nvidia-cuda-mps")
	if !named || u.usage.MPSClient {
		return false
	}
	isClient := func(other device.Usage) bool { return other.MPSClient }
	return u.usage.Memory.Value < idleServerMemory || slices.ContainsFunc(u.device.Clients.List, isClient)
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
