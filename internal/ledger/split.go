package ledger

import (
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// splitter works out how much each device's totals grew in an interval, and splits that between its workloads.
type splitter struct {
	// previous has the devices whose processes the last collection knew.
	previous map[device.Key]deviceTotals
	// spare is the map that becomes previous next, kept so that no collection has to make one.
	spare map[device.Key]deviceTotals
	// energy is by GPU.
	energy map[device.Key]energyTotals
}

type deviceTotals struct {
	at       time.Time
	busyTime device.Opt[float64]
}

type energyTotals struct {
	total, unattributed float64
}

// interval is the time since the last collection on a device that can be held: a whole GPU or a MIG device.
type interval struct {
	device *device.Device
	uses   []*workloadUse
	// share is the device's part of its GPU.
	share device.Opt[float64]
	// seconds is 0 unless the device's processes were known at both ends.
	seconds  float64
	busyTime device.Opt[float64]
}

func newSplitter() splitter {
	return splitter{
		previous: map[device.Key]deviceTotals{}, spare: map[device.Key]deviceTotals{}, energy: map[device.Key]energyTotals{},
	}
}

// split sets what each use has spent, and returns the energy of each GPU that nobody has held so far.
func (s *splitter) split(now time.Time, devices []device.Device, uses *workloadUses) (unheld []device.Holding) {
	byGPU := s.intervals(now, devices, uses)
	unheld = make([]device.Holding, 0, len(byGPU))
	for i := range devices {
		gpu := &devices[i]
		if gpu.Parent != "" {
			continue
		}
		intervals := byGPU[gpu.Key]
		splitBusyTime(intervals)
		energy := s.energyGrowth(gpu)
		left, shares := energy.Value, 0.0
		for _, in := range intervals {
			shares += in.share.Value
		}
		for _, in := range intervals {
			// Shares can add up to more than the GPU in a listing made while it was reconfigured.
			in.share.Value /= max(shares, 1)
			left -= in.splitTimeAndEnergy(energy)
		}
		if energy.OK {
			totals := s.energy[gpu.Key]
			totals.unattributed += max(left, 0)
			s.energy[gpu.Key] = totals
			spent := device.Spent{Energy: device.Some(totals.unattributed)}
			unheld = append(unheld, device.Holding{Device: gpu.Key, Spent: spent})
		}
	}
	return unheld
}

// intervals returns, by GPU, the interval of each device whose processes are known.
func (s *splitter) intervals(now time.Time, devices []device.Device, uses *workloadUses) map[device.Key][]*interval {
	byGPU, all, current := map[device.Key][]*interval{}, make([]interval, len(devices)), s.spare
	clear(current)
	for i := range devices {
		dev := &devices[i]
		if !dev.ProcessesKnown() {
			continue
		}
		in := &all[i]
		in.device, in.uses, in.share = dev, uses.byDevice[dev.Key], device.Some(1.0)
		if dev.Parent != "" {
			in.share = dev.Opt(device.Share)
		}
		busyTime, since := dev.Opt(device.BusyTime), now
		in.busyTime.OK = busyTime.OK
		if before, ok := s.previous[dev.Key]; ok {
			since, in.seconds = before.at, now.Sub(before.at).Seconds()
			if busyTime.OK && before.busyTime.OK {
				in.busyTime.Value = max(busyTime.Value-before.busyTime.Value, 0)
			}
		}
		for _, use := range in.uses {
			use.since = since
		}
		current[dev.Key] = deviceTotals{now, busyTime}
		byGPU[dev.GPUKey()] = append(byGPU[dev.GPUKey()], in)
	}
	s.previous, s.spare = current, s.previous
	return byGPU
}

// energyGrowth returns the joules that a GPU has used since its energy was last read.
func (s *splitter) energyGrowth(gpu *device.Device) device.Opt[float64] {
	total, ok := gpu.Get(device.Energy)
	if !ok {
		return device.Opt[float64]{}
	}
	before, known := s.energy[gpu.Key]
	s.energy[gpu.Key] = energyTotals{total, before.unattributed}
	if !known {
		return device.Some(0.0)
	}
	return device.Some(total - before.total)
}

// splitBusyTime takes the intervals of one GPU. Each workload gets its own utilization, scaled down where they add up
// to more than the device worked.
func splitBusyTime(intervals []*interval) {
	for _, in := range intervals {
		if in.device.Kind == device.MIG {
			in.splitInstanceBusyTime(intervals)
			continue
		}
		sum := 0.0
		for _, use := range in.uses {
			sum += use.utilization.Value * in.seconds
		}
		scale := 1.0
		if worked := min(in.busyTime.Value, in.seconds); sum > worked {
			scale = worked / sum
		}
		for _, use := range in.uses {
			if use.utilization.OK && in.busyTime.OK {
				use.spent.BusyTime = device.Some(use.utilization.Value * in.seconds * scale)
			}
		}
	}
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
			} else if use.who.Key() != only.who.Key() {
				return
			}
			held += sibling.seconds * sibling.share.Value
		}
	}
	if only != nil {
		only.utilization = in.device.Opt(device.Utilization)
		// It cannot have worked for longer than it held its compute instances.
		only.spent.BusyTime = device.Opt[float64]{Value: min(in.busyTime.Value, held), OK: in.busyTime.OK}
	}
}

// splitTimeAndEnergy divides the device's GPU-seconds and its share of the GPU's energy, and returns the energy that
// went to workloads. Each gets the energy of its own busy time, and the holders split that of the idle time.
func (in *interval) splitTimeAndEnergy(gpuEnergy device.Opt[float64]) (attributed float64) {
	if !in.share.OK {
		return 0
	}
	gpuTime, energy := in.seconds*in.share.Value, gpuEnergy.Value*in.share.Value
	holders, busyTime, lastLeftAt := 0.0, 0.0, 0.0
	for _, use := range in.uses {
		lastLeftAt = max(lastLeftAt, use.leftAt())
	}
	for _, use := range in.uses {
		busyTime += use.spent.BusyTime.Value
		use.presence = use.presenceAfter(lastLeftAt)
		holders += use.presence
	}
	holders = max(holders, 1) // The time after the only holder has left goes to nobody.
	for _, use := range in.uses {
		if use.holder {
			use.spent.GPUTime = device.Some(gpuTime * use.presence / holders)
		}
		var working, idle float64 // fractions of the energy
		if gpuTime > 0 {
			working = use.spent.BusyTime.Value / max(gpuTime, busyTime)
			idle = max(1-busyTime/gpuTime, 0) * use.presence / holders
		}
		use.busyEnergy = energy * working
		use.spent.Energy = device.Opt[float64]{Value: energy * (working + idle), OK: gpuEnergy.OK}
		attributed += use.spent.Energy.Value
	}
	return attributed
}
