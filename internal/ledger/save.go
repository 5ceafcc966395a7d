package ledger

import (
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Save returns all that a later Tracker needs to go on from the last Observe.
func (t *Tracker) Save() *Saved {
	s := saver{now: time.Now(), positions: make(map[device.Key]int, len(t.splitter.meters))}
	saved := &Saved{
		GPUs: make([]savedGPU, 0, len(t.splitter.energy)), Meters: make([]savedMeter, 0, len(t.splitter.meters)),
		Workloads: make([]savedWorkload, 0, len(t.ledger.workloads)), Processes: make([]savedProcess, 0, len(t.processes)),
	}
	for key, e := range t.splitter.energy {
		saved.GPUs = append(saved.GPUs, savedGPU{s.device(key, key), s.time(e.at), saveTotal(e.total), e.unattributed, nanosOf(e.since)})
	}
	for key, c := range t.splitter.capacities {
		saved.Capacities = append(saved.Capacities, savedCapacity{s.device(key, key), s.time(c.at), c.held, c.unallocated, nanosOf(c.since)})
	}
	for key, m := range t.splitter.meters {
		saved.Meters = append(saved.Meters,
			savedMeter{s.device(key, m.gpu), m.share, s.time(m.at), saveTotal(m.busyTime), m.energy, m.unmetered})
	}
	positions := make(map[*workload]int, len(t.ledger.workloads))
	for _, w := range t.ledger.workloads {
		saved.Workloads = append(saved.Workloads, s.workload(w))
		positions[w] = len(saved.Workloads)
	}
	for _, p := range t.processes {
		saved.Processes = append(saved.Processes, s.process(p, positions[p.billed]))
	}
	saved.Devices = s.devices
	return saved
}

// saver makes the stored forms that have a time or a device.
type saver struct {
	now       time.Time
	devices   []savedDevice
	positions map[device.Key]int
}

// time gives t by the present wall clock, which may have been set since t was taken.
func (s *saver) time(t time.Time) nanos {
	if t.IsZero() {
		return 0
	}
	return nanosOf(s.now.Add(t.Sub(s.now)))
}

func (s *saver) workload(w *workload) savedWorkload {
	saved := savedWorkload{saveIdentity(&w.who), s.run(&w.run), make([]savedAccount, 0, len(w.accounts))}
	for dev, a := range w.accounts {
		totals := device.Spent{GPUTime: a.gpuTime.total, BusyTime: a.busyTime.total, Energy: a.energy.total}
		reported := device.Spent{GPUTime: a.gpuTime.reported, BusyTime: a.busyTime.reported, Energy: a.energy.reported}
		account := savedAccount{
			Device: s.device(dev, a.gpu), Since: nanosOf(a.since), savedSpent: saveSpent(totals),
			Closed: s.time(a.closed.Value), JustClosed: a.justClosed, Uncharged: !a.charged, Allocated: a.allocated,
			Share: pointer(a.share), Unmetered: a.unmetered, Displaced: a.displaced, Unconfirmed: s.run(&a.unconfirmed),
			savedProgress: saveProgress(&a.progress),
		}
		if reported != totals {
			account.Reported = new(saveSpent(reported))
		}
		saved.Accounts = append(saved.Accounts, account)
	}
	return saved
}

func (s *saver) run(r *run) *savedRun {
	if !r.begun() {
		return nil
	}
	return &savedRun{r.id, s.time(r.from), s.time(r.until), saveSpent(r.spent), pointer(r.peakMemory), r.over, saveProgress(&r.progress)}
}

func (s *saver) process(p *process, workload int) savedProcess {
	saved := savedProcess{PID: p.PID, Started: pointer(p.started), Workload: workload, Interim: !p.billedAsItself()}
	for _, on := range p.places {
		if on.counted {
			saved.On = append(saved.On, s.device(on.device, on.gpu))
		}
	}
	if own := p.provisional; own != nil {
		saved.Provisional = &savedProvisional{Workload: saveIdentity(own.who), Since: s.time(own.since), Run: s.run(&own.run)}
		for _, kept := range own.withheld {
			saved.Provisional.Withheld = append(saved.Provisional.Withheld,
				savedWithheld{s.device(kept.device, kept.gpu), saveSpent(kept.spent)})
		}
	}
	return saved
}

func saveIdentity(w *device.WorkloadIdentity) savedIdentity {
	return savedIdentity{
		Kind: w.Kind, ID: w.ID, User: w.User, Namespace: w.Namespace, Pod: w.Pod, Container: w.Container,
		PodUID: w.PodUID, ContainerID: w.ContainerID, SlurmJob: w.SlurmJob, SLUID: w.SLUID, Unit: w.Unit,
		ContainerName: w.ContainerName, JobName: w.JobName, Account: w.Account, Partition: w.Partition, ArrayID: w.ArrayID,
	}
}

func (s *saver) device(dev, gpu device.Key) int {
	position, known := s.positions[dev]
	if !known {
		saved := savedDevice{Key: dev}
		if gpu != dev {
			saved.GPU = gpu
		}
		position = len(s.devices)
		s.positions[dev], s.devices = position, append(s.devices, saved)
	}
	return position
}

func saveTotal(t total) savedTotal { return savedTotal{pointer(t.value), nanosOf(t.since)} }

func saveSpent(s device.Spent) savedSpent {
	return savedSpent{pointer(s.GPUTime), pointer(s.BusyTime), pointer(s.Energy)}
}

func saveProgress(p *device.Progress) savedProgress {
	return savedProgress{pointer(p.Stalled), pointer(p.Activity), p.Bound}
}

func pointer[T any](o device.Opt[T]) *T {
	if !o.OK {
		return nil
	}
	return new(o.Value)
}
