package findings

import (
	"cmp"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// use is a workload on one device in one collection.
type use struct {
	holding *device.Holding
	on      *unit
	// alone is true if the device's readings are those of this workload: it is the only one there, or the only one at work.
	alone bool
	state state
}

// state is what a workload has done on a device in an interval.
type state uint8

const (
	// unknown is where a reading is absent, or the workload's work cannot be told from that of others.
	unknown state = iota
	idle
	// spinning is a kernel that runs all the time and does nothing, as that of a collective does while it waits.
	spinning
	working
)

// The most that a spinning kernel shows, and the least utilization. docs/findings.md gives the sources.
const (
	// Real kernels, however small, leave gaps between them.
	leastSpinUtilization = 0.98
	// leastOwnSpin is a workload's own part of that, when others spin on the device too.
	leastOwnSpin = 0.25
	mostTensor   = 0.001 // and FP16 and FP64
	// Integer multiplications run on the FP32 pipe, and a loop that polls has a few.
	mostFP32      = 0.005
	mostInteger   = 0.1
	mostDRAM      = 0.02
	mostBandwidth = 0.01
	mostNVLink    = 10e6
	mostPCIe      = 300e6
	// These are fractions of the default power limit. Hung V100s have drawn just over a quarter of theirs.
	usualIdlePower, spinPower, highestIdlePower = 0.3, 0.08, 0.5
)

// usesOf returns the uses of the devices that a workload is on.
func (n *node) usesOf(w *device.Workload) (uses []use) {
	for i := range w.Holdings {
		h := &w.Holdings[i]
		if on := n.devices[h.Device]; on != nil && h.Current {
			u := use{holding: h, on: on, alone: on.workloads == 1 || on.atWork == 1 && !device.IsIdle(h.Utilization)}
			// The compute instances of one GPU instance have their readings in common.
			u.alone = u.alone && (on.Kind == device.GPU || on.Opt(device.Share).Value == on.Instance.InstanceShare)
			u.state = n.stateOf(&u)
			uses = append(uses, u)
		}
	}
	return uses
}

// utilization is the workload's own. Where the driver has none by process, the device's stands for one that is alone.
func (u *use) utilization() device.Opt[float64] {
	if !u.holding.Utilization.OK && u.alone && u.on.Present().Has(device.Utilization) {
		return device.Some(u.on.Load())
	}
	return u.holding.Utilization
}

func (n *node) stateOf(u *use) state {
	own := u.utilization()
	switch {
	case u.holding.Covered == 0 || !own.OK:
		return unknown
	case device.IsIdle(own) && u.on.worksForNobody():
		return unknown
	case device.IsIdle(own):
		return idle
	}
	switch whole := n.deviceState(u.on); {
	case whole == spinning && own.Value >= leastOwnSpin:
		return spinning
	case whole == unknown || !u.alone && whole == working:
		return unknown
	}
	return working
}

// worksForNobody reports work that the driver lays on no process, and that may be any workload's. It never says whose
// the JPEG and optical flow engines' is.
func (u *unit) worksForNobody() bool {
	const leastWork = 0.05
	return u.Opt(device.JPEGUtilization).Value+u.Opt(device.OFAUtilization).Value > 0 || u.atWork == 0 && u.Load() >= leastWork
}

// deviceState takes a device on which something runs.
func (n *node) deviceState(on *unit) state {
	over := func(r device.Reading, most float64) bool { return on.Opt(r).Value > most }
	utilization, known := on.Get(device.Utilization)
	profiled := on.Present().Has(device.TensorActivity) && on.Present().Has(device.FP32Activity) && on.Present().Has(device.DRAMActivity)
	quiet := n.drawsIdlePower(on)
	switch {
	case known && utilization < leastSpinUtilization, on.doesVideo(), quiet == device.Some(false),
		on.nvlinkTraffic() > mostNVLink, on.pcieTraffic() > mostPCIe,
		over(device.TensorActivity, mostTensor), over(device.FP16Activity, mostTensor), over(device.FP64Activity, mostTensor),
		over(device.FP32Activity, mostFP32), over(device.IntegerActivity, mostInteger), over(device.DRAMActivity, mostDRAM),
		!profiled && over(device.BandwidthUtilization, mostBandwidth):
		return working
	case !known:
		return unknown
	case on.Kind == device.MIG && profiled && on.Present().Has(device.IntegerActivity) && on.Present().Has(device.FP64Activity):
		return spinning // It has no power of its own, so every pipe must be known.
	case quiet.OK && (profiled || on.Present().Has(device.BandwidthUtilization) && on.clock().Value >= clocksUp):
		return spinning
	}
	return unknown
}

// drawsIdlePower is absent without a power or a limit, or if only the mean is high. The default limit is taken since
// a cap does not lower idle power.
func (n *node) drawsIdlePower(on *unit) device.Opt[bool] {
	limit, watts := cmp.Or(on.Opt(device.DefaultPowerLimit).Value, on.Opt(device.PowerLimit).Value), on.power()
	if limit == 0 || !watts.OK {
		return device.Opt[bool]{}
	}
	// Small GPUs and consumer cards idle at over a third of their limit.
	most := min(max(usualIdlePower*limit, n.idlePower[on.Model]+spinPower*limit), highestIdlePower*limit)
	// An energy that was read late makes one mean too high, which must not start a stall's time anew.
	// More than that can explain is work between two readings.
	const latest = 1 // second
	explained := most * (1 + latest/on.total(device.Energy).seconds)
	if now, ok := on.Get(device.Power); ok && now <= most && watts.Value > most && watts.Value <= explained {
		return device.Opt[bool]{}
	}
	return device.Some(watts.Value <= most)
}

// covered returns the longest time that the collection covers of any of the uses.
func covered(uses []use) (seconds float64) {
	for i := range uses {
		seconds = max(seconds, uses[i].holding.Covered)
	}
	return seconds
}

// inState returns the devices of the uses that are in a state.
func inState(uses []use, s state) (devices []device.Key) {
	for i := range uses {
		if uses[i].state == s {
			devices = append(devices, uses[i].on.Key)
		}
	}
	return devices
}
