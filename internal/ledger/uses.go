package ledger

import (
	"context"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/allocation"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// workloadUse is what one workload has of one device in one collection.
type workloadUse struct {
	who       device.WorkloadIdentity
	device    *device.Device
	processes []processUse
	// departed has the last work of the processes that ended since the last collection.
	departed []device.Departure
	// allocated is true if a scheduler has given the device to the workload.
	allocated bool
	// continuing is true if the last collection saw one of its processes.
	continuing bool
	// holder is true if it gets a part of the device's time and idle energy.
	holder bool

	memory, utilization device.Opt[float64]
	quota               device.Quota

	// The splitter sets the rest, for the interval that begins at since and ends with this collection.
	since time.Time
	// presence is the fraction of the interval for which it counts as a holder.
	presence float64
	spent    device.Spent
	// busyEnergy is the part of the energy in spent that is for its own work.
	busyEnergy float64
}

// gone reports whether the workload has left the device since the last collection.
func (u *workloadUse) gone() bool {
	return len(u.departed) > 0 && len(u.processes) == 0 && !u.allocated
}

// leftAt returns the fraction of the interval after which the workload left the device, or 0 if it has not left.
func (u *workloadUse) leftAt() (fraction float64) {
	if !u.gone() {
		return 0
	}
	for _, d := range u.departed {
		fraction = max(fraction, d.Present)
	}
	return fraction
}

// presenceAfter returns the workload's presence, given the fraction of the interval after which the last of the others
// left. A new workload is taken to have come at that moment, or earlier if it has worked for longer than was left.
func (u *workloadUse) presenceAfter(othersLeftAt float64) float64 {
	switch {
	case !u.holder:
		return 0
	case u.gone():
		return u.leftAt()
	case u.continuing || u.allocated:
		return 1
	}
	return max(1-othersLeftAt, u.utilization.Value)
}

// span returns when the workload was on the device in the interval that ends now. One that was there for a part of it
// had the first part if it has gone, and else the last.
func (u *workloadUse) span(now time.Time) (from, until time.Time) {
	at := func(fraction float64) time.Time {
		return u.since.Add(time.Duration(fraction * float64(now.Sub(u.since))))
	}
	switch {
	case u.gone():
		return u.since, at(u.leftAt())
	case u.spent.GPUTime.OK:
		return at(1 - u.presence), now
	}
	return u.since, now
}

// workloadUses is the uses of one collection, in a fixed order.
type workloadUses struct {
	all      []*workloadUse
	byDevice map[device.Key][]*workloadUse
	index    map[useKey]*workloadUse
}

type useKey struct {
	device   device.Key
	workload device.WorkloadKey
}

// get returns a workload's use of a device, and adds it if it is new.
func (us *workloadUses) get(dev *device.Device, who *device.WorkloadIdentity) *workloadUse {
	key := useKey{dev.Key, who.Key()}
	use := us.index[key]
	if use == nil {
		use = &workloadUse{who: *who, device: dev, holder: true}
		us.index[key], us.all, us.byDevice[dev.Key] = use, append(us.all, use), append(us.byDevice[dev.Key], use)
	}
	return use
}

// groupByWorkload groups the processes and allocations of each device whose process list is complete.
func (t *Tracker) groupByWorkload(ctx context.Context, devices []device.Device, processes []*process) *workloadUses {
	uses := &workloadUses{byDevice: map[device.Key][]*workloadUse{}, index: map[useKey]*workloadUse{}}
	for _, p := range processes {
		for _, on := range p.uses {
			if on.counts() {
				use := uses.get(on.device, t.ledger.admit(&p.Workload))
				use.processes, use.continuing = append(use.processes, on), use.continuing || p.listedBefore
			}
		}
	}
	answers := make([]allocation.Answer, len(t.sources))
	for i, source := range t.sources {
		answers[i] = source.Latest()
	}
	for i := range devices {
		dev := &devices[i]
		if !dev.ProcessesKnown() {
			continue
		}
		t.addDeparted(uses, dev)
		for _, answer := range answers {
			t.addAllocated(ctx, uses, dev, answer.Of(dev))
		}
		for _, use := range uses.byDevice[dev.Key] {
			use.sum()
		}
		countPodsOnce(uses.byDevice[dev.Key])
	}
	return uses
}

func (t *Tracker) addDeparted(uses *workloadUses, dev *device.Device) {
	for _, d := range dev.Clients.Departed {
		// A process that no collection saw while it ran can no longer be named.
		if p := t.processes[d.PID]; p != nil && p.listedBefore && !(processUse{process: p, device: dev}).servesMPS() {
			use := uses.get(dev, t.ledger.admit(&p.Workload))
			use.departed, use.continuing = append(use.departed, d), true
		}
	}
}

func (t *Tracker) addAllocated(ctx context.Context, uses *workloadUses, dev *device.Device, given []allocation.Allocation) {
	for i := range given {
		use := uses.get(dev, t.ledger.admit(&given[i].Workload))
		use.allocated = use.who.Kind != device.WorkloadUnknown
		if use.who.Kind == device.WorkloadPod && use.who.PodUID == "" {
			use.who.PodUID = t.resolver.PodUID(ctx, use.who.PodNames)
		}
	}
}

// countPodsOnce handles a pod that was given the device and has no process on it, beside a workload whose processes
// may be that pod's. Only one of the two is a holder.
func countPodsOnce(uses []*workloadUse) {
	for _, pod := range uses {
		if len(pod.processes) > 0 || pod.gone() {
			continue
		}
		for _, other := range uses {
			if len(other.processes) == 0 || !other.mayRunIn(&pod.who) {
				continue
			}
			// The pod may be at work under the other's name, so it is not reported as idle.
			pod.memory, pod.utilization = device.Opt[float64]{}, device.Opt[float64]{}
			if other.who.Kind == device.WorkloadSlurmJob || other.who.Kind == device.WorkloadPod {
				pod.holder = false // The job, or the pod's other container, is billed.
			} else {
				other.holder = false
			}
		}
	}
}

// mayRunIn reports whether the workload's processes may be inside the pod.
func (u *workloadUse) mayRunIn(pod *device.WorkloadIdentity) bool {
	switch u.who.Kind {
	case device.WorkloadUnknown:
		return pod.Kind == device.WorkloadPod
	case device.WorkloadPod:
		return u.who.Namespace == pod.Namespace && u.who.Pod == pod.Pod
	}
	return u.who.PodUID != "" && (u.who.PodUID == pod.PodUID || pod.PodUID == "")
}

// sum adds up the processes. Memory is the sum of the figures that are known, and utilization is absent unless all are.
func (u *workloadUse) sum() {
	u.memory.OK = len(u.processes) == 0
	u.utilization.OK = !slices.ContainsFunc(u.processes, func(p processUse) bool { return !p.usage.Utilization.OK })
	for _, p := range u.processes {
		device.Add(&u.memory, p.usage.Memory)
		if u.utilization.OK {
			u.utilization.Value = min(u.utilization.Value+p.usage.Utilization.Value.General, 1)
		}
	}
	for _, d := range u.departed {
		if u.utilization.OK {
			u.utilization.Value = min(u.utilization.Value+d.Utilization, 1)
		}
	}
}
