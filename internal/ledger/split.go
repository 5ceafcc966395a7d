package ledger

import (
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// splitter works out how much each device's totals grew in an interval, and splits that between its workloads.
type splitter struct {
	meters map[device.Key]*meter
	// energy and capacities are by GPU.
	energy     map[device.Key]*gpuEnergy
	capacities map[device.Key]*capacity
}

// gpuEnergy is a GPU's energy as it was read at one time, and how much of it nobody has held since another.
type gpuEnergy struct {
	total        total
	at           time.Time
	unattributed float64
	since        time.Time
}

func newSplitter() splitter {
	return splitter{meters: map[device.Key]*meter{}, energy: map[device.Key]*gpuEnergy{}, capacities: map[device.Key]*capacity{}}
}

// split sets what each use has spent.
func (s *splitter) split(snapshot *device.Snapshot, all []*interval) {
	var intervals []*interval
	for i := range snapshot.Devices {
		gpu := &snapshot.Devices[i]
		if gpu.Parent != "" {
			continue
		}
		shares := 0.0
		intervals = intervals[:0]
		for _, in := range all {
			if in.meter.gpu == gpu.Key {
				in.place()
				intervals, shares = append(intervals, in), shares+in.share.Value
			}
		}
		splitBusyTime(intervals)
		s.readEnergy(snapshot, gpu)
		for _, in := range intervals {
			// Shares can add up to more than the GPU in a listing made while it was reconfigured.
			in.share.Value /= max(shares, 1)
			s.unattribute(gpu.Key, in.splitTimeAndEnergy(s.energy[gpu.Key], gpu.Present().Has(device.Energy)))
		}
		s.countUnallocated(snapshot, gpu, intervals)
	}
}

// readEnergy gives each of a GPU's meters its share of the joules since they were last read.
func (s *splitter) readEnergy(snapshot *device.Snapshot, gpu *device.Device) {
	if !gpu.Present().Has(device.Energy) {
		return
	}
	e, at := s.energy[gpu.Key], snapshot.TimeOf(gpu, device.Energy)
	if e == nil {
		e = &gpuEnergy{since: s.unheldSince(gpu.Key, startTime(at, snapshot.Time))}
		s.energy[gpu.Key] = e
	}
	growth, shares := e.total.advance(gpu, device.Energy, e.at).Value, 0.0
	e.at = at
	for _, m := range s.meters {
		if m.gpu == gpu.Key {
			shares += m.share
		}
	}
	for _, m := range s.meters {
		if m.gpu == gpu.Key {
			m.energy += growth * m.share / max(shares, 1)
		}
	}
	e.unattributed += growth * max(1-shares, 0)
}

// unattribute notes joules of a GPU that go to no workload.
func (s *splitter) unattribute(gpu device.Key, joules float64) {
	if e := s.energy[gpu]; e != nil {
		e.unattributed += joules
	}
}

// splitBusyTime takes the intervals of one GPU. Each workload gets the time of its busiest engine. That of compute is
// scaled down where all add up to more than the device worked.
func splitBusyTime(intervals []*interval) {
	for _, in := range intervals {
		if in.device.Kind == device.MIG {
			in.splitInstanceBusyTime(intervals)
			continue
		}
		sum := 0.0
		for _, use := range in.uses {
			sum += min(use.compute, use.mostBusy()) * in.seconds
		}
		scale := 1.0
		if worked := min(in.busyTime.Value, in.seconds); sum > worked {
			scale = worked / sum
		}
		for _, use := range in.uses {
			if use.utilization.OK && in.busyTime.OK {
				compute := min(use.compute, use.mostBusy()) * in.seconds * scale
				use.spent.BusyTime = device.Some(max(compute, min(use.video, use.mostBusy())*in.measuredSeconds()))
			}
		}
	}
}

// measuredSeconds returns for how much of the interval the processes' utilization is known to hold.
func (in *interval) measuredSeconds() float64 {
	if in.missed {
		return min(in.seconds, in.meter.lasted.Seconds())
	} else if in.gap {
		return min(in.seconds, device.ActivitySpan.Seconds())
	}
	return in.seconds
}

// splitInstanceBusyTime gives a GPU instance's activity to a workload that is alone on it. Under MIG the driver has no
// utilization by process, so workloads that share an instance get none.
func (in *interval) splitInstanceBusyTime(sameGPU []*interval) {
	for _, use := range in.uses {
		if len(use.processes) == 0 && use.utilization.OK {
			use.spent.BusyTime = device.Some(0.0)
		}
	}
	instance := in.device.Instance
	if !instance.First {
		return
	}
	var only *workloadUse
	held := 0.0
	for _, sibling := range sameGPU {
		for _, use := range sibling.uses {
			if sibling.device.Instance.GPUInstance != instance.GPUInstance || len(use.processes) == 0 {
				continue
			}
			if only == nil {
				only = use
			} else if use.workload != only.workload {
				return
			}
			held += use.mostBusy() * sibling.seconds * sibling.share.Value
		}
	}
	if only != nil {
		only.utilization = in.device.Opt(device.Utilization)
		// It cannot have worked for longer than it held its compute instances.
		only.spent.BusyTime = device.Opt[float64]{Value: min(in.busyTime.Value, held), OK: in.busyTime.OK}
	}
}

// takeEnergy takes from the meter the joules of the time up to the end of the interval. It returns them, the mean power,
// and the fraction of the meter's unbilled seconds that they cover. A slow driver or a pause can put much time between
// the reading of a GPU's energy and that of its processes, and what one has beyond the other waits for the next interval.
func (in *interval) takeEnergy(energy *gpuEnergy) (joules, watts, covered float64) {
	m := in.meter
	period := m.unmetered + in.seconds
	if energy == nil {
		m.unmetered = period
		return 0, 0, 0
	}
	behind := in.until.Sub(energy.at).Seconds()
	switch {
	case in.first:
		joules, m.energy, m.unmetered = m.energy, 0, max(behind, 0)
		return joules, 0, 0
	case period <= max(behind, 0):
		m.unmetered = period
		return 0, 0, 0
	}
	joules, watts = m.energy, m.energy/(period-behind)
	if behind < 0 {
		joules = watts * period
	}
	m.energy, m.unmetered = max(m.energy-joules, 0), max(behind, 0)
	return joules, watts, 1 - m.unmetered/period
}

// splitTimeAndEnergy divides the device's GPU-seconds and the joules on its meter, and returns the joules that went to no
// workload. energy is nil if the GPU has never given its own, and read says whether it has in this collection.
func (in *interval) splitTimeAndEnergy(energy *gpuEnergy, read bool) (unattributed float64) {
	if !in.share.OK {
		return 0
	}
	gpuTime := in.seconds * in.share.Value
	unattributed, watts, covered := in.takeEnergy(energy)
	busyTime, held := 0.0, 0.0
	for _, use := range in.uses {
		busyTime, held = busyTime+use.spent.BusyTime.Value, held+use.portion
	}
	for _, use := range in.uses {
		if use.holder {
			use.spent.GPUTime = device.Some(gpuTime * use.portion)
		}
		var working, idle float64 // fractions of the interval's energy
		if gpuTime > 0 {
			working = use.spent.BusyTime.Value / max(gpuTime, busyTime)
			idle = idleFraction(busyTime/gpuTime, held, in.gap) * use.portion
		}
		seconds := (working + idle) * in.seconds
		if a := use.account(); a.open() {
			seconds += a.unmetered
		}
		use.busyEnergy, use.unmetered = watts*working*in.seconds*covered, seconds*(1-covered)
		use.spent.Energy = device.Opt[float64]{Value: min(watts*seconds*covered, unattributed), OK: read || watts > 0}
		unattributed -= use.spent.Energy.Value
	}
	return unattributed
}

// idleFraction returns how much of a holder's portion is charged as idle time, given the fractions of the interval in
// which the workloads were busy and in which they held the device. Each gets the energy of its own busy time besides.
func idleFraction(busy, held float64, gap bool) float64 {
	// In a gap others may have worked unseen, so the holders get no more of the energy than of the time.
	if gap && held > 0 {
		return max(1-busy/held, 0)
	}
	return max(1-busy, 0)
}
