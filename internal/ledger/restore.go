package ledger

import (
	"cmp"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/allocation"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Restore goes on from what an earlier Tracker has saved. It must come before the first Observe, which bills the time
// in between as a gap.
func (t *Tracker) Restore(saved *Saved, past device.Past) {
	if saved == nil {
		return
	}
	r := restorer{now: past.Now, rebase: past.Rebase, devices: saved.Devices}
	for _, g := range saved.GPUs {
		t.splitter.energy[r.key(g.Device)] = &gpuEnergy{g.Energy.total(), r.time(g.At), g.Unattributed, g.Since.time()}
	}
	for _, c := range saved.Capacities {
		t.splitter.capacities[r.key(c.Device)] = &capacity{r.time(c.At), c.Held, c.Unallocated, c.Since.time()}
	}
	for _, m := range saved.Meters {
		t.splitter.meters[r.key(m.Device)] = &meter{
			gpu: r.gpu(m.Device), share: m.Share, at: r.time(m.At), busyTime: m.BusyTime.total(), missedSince: past.Now,
			energy: m.Energy, unmetered: m.Unmetered,
		}
	}
	t.ledger, t.processes = r.ledger(saved)
	if !past.SameBoot {
		t.ledger.endAll(t.processes, past.Now, &t.splitter)
		clear(t.processes)
		// What the driver counts next is from the boot on, and none of it from the time in which the machine was down.
		for _, gpu := range t.splitter.energy {
			gpu.at = later(gpu.at, past.Booted)
		}
		for _, m := range t.splitter.meters {
			m.at = later(m.at, past.Booted)
		}
		for _, c := range t.splitter.capacities {
			c.at, c.held = later(c.at, past.Booted), 0
		}
	}
}

// Interrupted returns the figures of the workloads that held a GPU when this was saved, for when no Tracker will go on
// from it.
func (s *Saved) Interrupted() []device.WorkloadEnd {
	if s == nil {
		return nil
	}
	r := restorer{now: time.Now(), rebase: func(t time.Time) time.Time { return t }, devices: s.Devices}
	l, processes := r.ledger(s)
	return l.interrupt(processes, r.now)
}

// restorer reads the stored forms that have a time or a device.
type restorer struct {
	now     time.Time
	rebase  func(time.Time) time.Time
	devices []savedDevice
}

// key returns "" for a position at which there is no device.
func (r restorer) key(position int) device.Key {
	if position < 0 || position >= len(r.devices) {
		return ""
	}
	return r.devices[position].Key
}

func (r restorer) gpu(position int) device.Key {
	if r.key(position) == "" {
		return ""
	}
	return cmp.Or(r.devices[position].GPU, r.devices[position].Key)
}

func (r restorer) time(n nanos) time.Time { return r.rebase(n.time()) }

func (r restorer) ledger(saved *Saved) (ledger, map[int]*process) {
	l, workloads := newLedger(), make([]*workload, len(saved.Workloads))
	for i := range saved.Workloads {
		workloads[i] = r.workload(&saved.Workloads[i])
		l.insert(workloads[i])
	}
	processes := make(map[int]*process, len(saved.Processes))
	for i := range saved.Processes {
		processes[saved.Processes[i].PID] = r.process(&saved.Processes[i], workloads)
	}
	return l, processes
}

func (r restorer) workload(saved *savedWorkload) *workload {
	w := &workload{who: saved.identity(), run: r.run(saved.Run), accounts: map[device.Key]*account{}}
	for _, s := range saved.Accounts {
		totals, reported := s.spent(), cmp.Or(s.Reported, &s.savedSpent).spent()
		a := &account{
			gpu: r.gpu(s.Device), since: s.Since.time(), charged: !s.Uncharged, allocated: s.Allocated, displaced: s.Displaced,
			gpuTime: counter{totals.GPUTime, reported.GPUTime}, busyTime: counter{totals.BusyTime, reported.BusyTime},
			energy: counter{totals.Energy, reported.Energy}, unmetered: s.Unmetered, unconfirmed: r.run(s.Unconfirmed),
			share: optional(s.Share), progress: s.progress(),
		}
		switch {
		case s.JustClosed:
			a.closed = device.Some(r.now) // Its last points may not have been exported.
		case s.Closed != 0:
			a.closed = device.Some(r.time(s.Closed))
		default:
			w.live = true
		}
		w.accounts[r.key(s.Device)] = a
	}
	return w
}

func (r restorer) run(s *savedRun) run {
	if s == nil {
		return run{}
	}
	return run{
		id: s.ID, from: r.time(s.From), until: r.time(s.Until),
		spent: s.spent(), progress: s.progress(), peakMemory: optional(s.PeakMemory), over: s.Over,
	}
}

func (r restorer) process(s *savedProcess, workloads []*workload) *process {
	p := &process{started: optional(s.Started)}
	p.PID, p.Naming = s.PID, allocation.Provisional
	if s.Workload > 0 && s.Workload <= len(workloads) {
		p.billed = workloads[s.Workload-1]
		if p.Workload = p.billed.who; !s.Interim {
			p.Naming, p.restoredAs = allocation.Final, new(p.Workload)
		}
	}
	for _, on := range s.On {
		p.places = append(p.places, place{r.key(on), r.gpu(on), true})
	}
	if own := s.Provisional; own != nil {
		p.provisional = &provisional{who: new(own.Workload.identity()), since: r.time(own.Since), run: r.run(own.Run)}
		for _, kept := range own.Withheld {
			p.provisional.withhold(r.key(kept.Device), r.gpu(kept.Device), kept.spent())
		}
	}
	return p
}

func (s *savedIdentity) identity() device.WorkloadIdentity {
	return device.WorkloadIdentity{
		Kind: s.Kind, ID: s.ID, User: s.User,
		PodNames: device.PodNames{Namespace: s.Namespace, Pod: s.Pod, Container: s.Container},
		PodUID:   s.PodUID, ContainerID: s.ContainerID, SlurmJob: s.SlurmJob, SLUID: s.SLUID, Unit: s.Unit,
		ContainerName: s.ContainerName,
		JobDetails:    device.JobDetails{JobName: s.JobName, Account: s.Account, Partition: s.Partition, ArrayID: s.ArrayID},
	}
}

func (s savedTotal) total() total { return total{optional(s.Value), s.Since.time()} }

func (s savedSpent) spent() device.Spent {
	return device.Spent{GPUTime: optional(s.GPUTime), BusyTime: optional(s.BusyTime), Energy: optional(s.Energy)}
}

func (s *savedProgress) progress() device.Progress {
	return device.Progress{Stalled: optional(s.Stalled), Activity: optional(s.Activity), Bound: s.Bound}
}

func optional[T any](p *T) device.Opt[T] {
	if p == nil {
		return device.Opt[T]{}
	}
	return device.Some(*p)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
