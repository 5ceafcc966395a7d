package findings

import (
	"math"
	"slices"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const (
	// slower is the fraction of its peers' speed from which a GPU holds them back.
	slower = 0.93
	// heldLow is the fraction of its highest clock from which a GPU with no peers is slow, given a cause, and stuck the one
	// from which it is so without.
	heldLow, stuck = 0.7, 0.45
	// A GPU is under load from these utilizations: its own, and the workload's.
	leastLoad, leastOwnLoad = 0.5, 0.3
	// alike is the least ratio between the memory and the activity of GPUs that do the same work.
	alike = 0.8
	// leastTraffic is the bytes a second from which a link is in use for more than control.
	leastTraffic = 1e9
)

// observeStragglers compares each whole GPU on which a workload is at work with its peers.
func observeStragglers(uses []use, n *node) (observed []observation) {
	var loaded, peers []*use
	for i := range uses {
		if u := &uses[i]; u.isUnderLoad() {
			loaded = append(loaded, u)
		}
	}
	for _, u := range loaded {
		o := observation{subject: subject{device.FindingStraggler, u.on.Key}, seconds: u.holding.Covered, device: u.on.Key}
		peers = peers[:0]
		for _, other := range loaded {
			if other != u && u.doesTheWorkOf(other) {
				peers = append(peers, other)
			}
		}
		if len(peers) > 0 {
			o.causes = u.causesBeside(peers)
		} else {
			o.causes = n.causesAlone(u.on)
		}
		if len(o.causes) > 0 {
			o.evidence = shown
		} else if u.on.clock().OK {
			o.evidence = refuted
		}
		observed = append(observed, o)
	}
	return observed
}

func (u *use) isUnderLoad() bool {
	return u.on.Kind == device.GPU && u.holding.Covered > 0 && u.state != spinning &&
		u.on.Opt(device.Utilization).Value >= leastLoad && u.utilization().Value >= leastOwnLoad
}

// doesTheWorkOf reports whether two GPUs are of one model, and hold and do about the same.
func (u *use) doesTheWorkOf(other *use) bool {
	if u.on.Model != other.on.Model || !within(u.holding.Memory, other.holding.Memory, alike, 0) {
		return false
	}
	if !u.alone || !other.alone {
		return true // The devices' activity is not the workload's.
	}
	// A slow GPU is active for longer than the peers that wait for it, or moves less than those that do not.
	least := alike
	if a, b := u.on.clock().Value, other.on.clock().Value; a > 0 && b > 0 {
		least *= min(a/b, b/a)
	}
	const noise = 0.02
	return within(u.on.Opt(device.TensorActivity), other.on.Opt(device.TensorActivity), least, noise) &&
		within(u.on.Opt(device.BandwidthUtilization), other.on.Opt(device.BandwidthUtilization), least, noise)
}

// within reports whether nothing is known to set two figures further apart than both a ratio and a difference.
func within(a, b device.Opt[float64], ratio, difference float64) bool {
	low, high := min(a.Value, b.Value), max(a.Value, b.Value)
	return !a.OK || !b.OK || low >= ratio*high || high-low <= difference
}

// causesBeside returns why a GPU is slower than its peers. One that is slower for no reason that can be read is not
// reported: under the same power cap, the clocks of healthy GPUs differ as much.
func (u *use) causesBeside(peers []*use) (causes []device.Cause) {
	// relative returns a figure as a fraction of the peers' median, or 1 if that is not known.
	relative := func(figure func(*unit) device.Opt[float64]) float64 {
		if own, usual := figure(u.on), median(peers, func(p *use) device.Opt[float64] { return figure(p.on) }); own.OK && usual > 0 {
			return own.Value / usual
		}
		return 1
	}
	reading := func(r device.Reading) float64 {
		return relative(func(on *unit) device.Opt[float64] { return on.Opt(r) })
	}
	if reading(device.SMClock) <= slower {
		causes = u.on.whyClocksAreLow(reading(device.PowerLimit) < 1)
	}
	speed := min(reading(device.FLOPUtilization), reading(device.SMClock))
	if u.on.throttles.Has(device.AnyThrottle | device.UserClocks) {
		speed = reading(device.TensorActivity) // The clock has another reason than a link.
	}
	doesLess := u.alone && speed <= slower
	if reading(device.NVLinksUp) < 1 && (doesLess || u.on.nvlinkTraffic() >= leastTraffic) ||
		relative((*unit).pcieCapacity) < 1 && (doesLess || u.on.pcieTraffic() >= leastTraffic) {
		causes = append(causes, device.CauseWeakLink)
	}
	if !u.alone && u.takenByOthers().Value-median(peers, (*use).takenByOthers) >= 1-slower {
		causes = append(causes, device.CauseShared)
	}
	return causes
}

// causesAlone returns why the clocks of a GPU with no peers are held low, if they are.
func (n *node) causesAlone(on *unit) []device.Cause {
	clock, known := on.clock().Get()
	if !known || clock > heldLow {
		return nil
	}
	causes := on.whyClocksAreLow(!n.allHaveTheLimitOf(on))
	// Some drivers give no reason for a locked clock.
	noReason := on.Present().Has(device.ClockReasons) && !on.throttles.Has(device.AnyThrottle)
	if len(causes) == 0 && noReason && clock <= stuck && on.Opt(device.PerformanceState) == device.Some(0.0) {
		return []device.Cause{device.CauseUnknown}
	}
	return causes
}

// allHaveTheLimitOf reports whether a GPU's power limit is that of the whole node, and so is the site's choice.
func (n *node) allHaveTheLimitOf(on *unit) (all bool) {
	for _, other := range n.devices {
		if limit, known := other.Get(device.PowerLimit); known && other != on && other.Model == on.Model {
			if all = limit <= on.Opt(device.PowerLimit).Value; !all {
				return false
			}
		}
	}
	return all
}

// whyClocksAreLow is told whether the GPU's power limit sets it apart from others.
func (u *unit) whyClocksAreLow(ownLimit bool) (causes []device.Cause) {
	if u.throttles.Has(device.SoftwareThermal | device.HardwareThermal) {
		causes = append(causes, device.CauseHeat)
	}
	if u.throttles.Has(device.HardwareSlowdown | device.PowerBrake) {
		causes = append(causes, device.CauseHardwareSlowdown)
	}
	limit, known := u.Get(device.PowerLimit)
	// The power is of the same moment as the clock. A mean is too high when the energy was read late.
	capped := u.throttles.Has(device.PowerCap) || known && u.Opt(device.Power).Value >= 0.95*limit
	if capped && ownLimit && known && limit < u.Opt(device.DefaultPowerLimit).Value {
		causes = append(causes, device.CausePowerLimit)
	}
	// The driver gives this reason for as long as a clock is set, also while the cap holds the GPU below it.
	if u.throttles.Has(device.UserClocks) && !capped {
		causes = append(causes, device.CauseUserClocks)
	}
	return causes
}

// pcieCapacity returns the link's lanes, weighted by their speed, which doubles with each generation.
func (u *unit) pcieCapacity() device.Opt[float64] {
	width, generation := u.Opt(device.PCIeWidth), u.Opt(device.PCIeGeneration)
	return device.Opt[float64]{Value: width.Value * math.Exp2(generation.Value), OK: width.OK && generation.OK}
}

// takenByOthers returns the compute utilization of the other workloads on the device.
func (u *use) takenByOthers() device.Opt[float64] {
	return device.Some(u.on.compute - u.holding.Compute)
}

// median returns the upper median of the figures that are known, or 0.
func median(peers []*use, figure func(*use) device.Opt[float64]) float64 {
	values := make([]float64, 0, 16)
	for _, p := range peers {
		if value, ok := figure(p).Get(); ok {
			values = append(values, value)
		}
	}
	if slices.Sort(values); len(values) == 0 {
		return 0
	}
	return values[len(values)/2]
}
