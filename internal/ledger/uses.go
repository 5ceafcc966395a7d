package ledger

import (
	"context"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// workloadUse is what one workload has of one device in one collection.
type workloadUse struct {
	workload *workload
	// who is the workload as this collection has found it.
	who       device.WorkloadIdentity
	in        *interval
	device    *device.Device
	processes []processUse
	// departed has the last work of the processes that ended in the interval.
	departed []device.Departure
	// allocated is true if a scheduler has given the device to the workload.
	allocated bool
	// share is the part of the device that the scheduler gave, and grantedAt when it did, if it says so.
	share     device.Opt[float64]
	grantedAt time.Time
	// unconfirmed is true if only an old answer of the scheduler says so, and confirms if one says so that was asked for
	// after the interval began.
	unconfirmed, confirms bool
	// continuing is true if it had one of its processes, or its allocation, when the interval began.
	continuing bool
	// holder is true if it gets a part of the device's time and idle energy.
	holder bool

	// utilization is the higher of compute and video.
	memory, utilization device.Opt[float64]
	compute, video      float64
	quota               device.Quota

	// The splitter sets the rest. from and until are the fractions of the interval between which it was on the device.
	from, until float64
	// turn is the same for the uses that count as one when the device is split evenly.
	turn int
	// portion is its fraction of the device over the whole interval.
	portion float64
	spent   device.Spent
	// busyEnergy is the part of the energy in spent that is for its own work.
	busyEnergy float64
	// unmetered is its part of the seconds on the device's meter that wait for their joules.
	unmetered float64
	// covered and billed are those of its Holding. They stay 0 while it is in doubt who is to be billed.
	covered, billed float64
}

// gone reports whether the workload has left the device in the interval.
func (u *workloadUse) gone() bool {
	return len(u.departed) > 0 && len(u.processes) == 0 && !u.allocated
}

// seen reports whether the driver has shown one of the workload's processes on the device in the interval.
func (u *workloadUse) seen() bool { return len(u.processes) > 0 || len(u.departed) > 0 }

// account returns the workload's account with the device, or nil.
func (u *workloadUse) account() *account { return u.workload.accounts[u.device.Key] }

// workloadUses is the uses of one collection, in a fixed order.
type workloadUses struct {
	all   []*workloadUse
	index map[useKey]*workloadUse
	// podUIDs has, by id, the pods that have a process on some device.
	podUIDs map[string]string
}

type useKey struct {
	in       *interval
	workload *workload
}

// get returns a workload's use of a device, and adds it if it is new.
func (us *workloadUses) get(in *interval, l *ledger, who *device.WorkloadIdentity) *workloadUse {
	w := l.admit(who)
	use := us.index[useKey{in, w}]
	if use == nil {
		if w.who.Kind == device.WorkloadUnknown {
			who = &w.who
		}
		use = &workloadUse{workload: w, who: *who, in: in, device: in.device, holder: true}
		us.index[useKey{in, w}], us.all, in.uses = use, append(us.all, use), append(in.uses, use)
	}
	return use
}

func (us *workloadUses) remove(use *workloadUse) {
	isIt := func(other *workloadUse) bool { return other == use }
	us.all, use.in.uses = slices.DeleteFunc(us.all, isIt), slices.DeleteFunc(use.in.uses, isIt)
	delete(us.index, useKey{use.in, use.workload})
}

// groupByWorkload groups the processes and allocations of each device whose process list is complete.
func (t *Tracker) groupByWorkload(
	ctx context.Context, snapshot *device.Snapshot, intervals []*interval, processes []*process, said *schedulers,
) *workloadUses {
	uses := &workloadUses{index: map[useKey]*workloadUse{}, podUIDs: map[string]string{}}
	intervalOf := make(map[*device.Device]*interval, len(intervals))
	for _, in := range intervals {
		intervalOf[in.device] = in
	}
	for _, p := range processes {
		for _, on := range p.uses {
			if on.counts() {
				use := uses.get(intervalOf[on.device], &t.ledger, &p.Workload)
				use.processes, use.continuing = append(use.processes, on), use.continuing || p.wasOn(on.device.Key)
				p.billed = use.workload
			}
		}
	}
	for _, use := range uses.all {
		if use.who.Kind == device.WorkloadPod {
			uses.podUIDs[use.who.ID] = use.who.PodUID
		}
	}
	for _, in := range intervals {
		t.addDeparted(uses, in)
		for _, w := range said.words {
			if w.answer != nil {
				t.addAllocated(ctx, uses, in, w.answer, snapshot.Devices)
			}
		}
	}
	t.keepAllocated(ctx, uses, intervals, said)
	for _, in := range intervals {
		t.adoptNameless(uses, in, snapshot.Time)
		for _, use := range in.uses {
			use.sum()
		}
		chooseHolders(in.uses, said)
	}
	return uses
}

func (t *Tracker) addDeparted(uses *workloadUses, in *interval) {
	if in.missed {
		return // The driver's figures are then fractions of another interval.
	}
	dev := in.device
	for _, d := range dev.Clients.Departed {
		// A process that no collection saw while it ran can no longer be named.
		if p := t.processes[d.PID]; p != nil && p.wasOn(dev.Key) && !(processUse{process: p, device: dev}).servesMPS() {
			use := uses.get(in, &t.ledger, &p.Workload)
			use.departed, use.continuing = append(use.departed, d), true
		}
	}
}

// sum adds up the processes. Memory is the sum of the figures that are known, and utilization is absent unless all are.
func (u *workloadUse) sum() {
	u.memory.OK = len(u.processes) == 0
	var tasks device.Tasks
	for _, p := range u.processes {
		device.Add(&u.memory, p.usage.Memory)
		own := p.usage.Utilization.Value
		tasks = device.Tasks{General: tasks.General + own.General, Encoder: tasks.Encoder + own.Encoder, Decoder: tasks.Decoder + own.Decoder}
	}
	for _, d := range u.departed {
		tasks.General += d.Utilization
	}
	if !slices.ContainsFunc(u.processes, func(p processUse) bool { return !p.usage.Utilization.OK }) {
		u.compute, u.video = min(tasks.General, 1), min(max(tasks.Encoder, tasks.Decoder), 1)
		u.utilization = device.Some(max(u.compute, u.video))
	}
}
