package report

import (
	"slices"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Flag marks a device or a workload that deserves attention.
type Flag string

// The flags.
const (
	Hot         Flag = "hot"
	NearlyFull  Flag = "nearly_full"
	PowerCapped Flag = "power_capped"
	HeldIdle    Flag = "held_idle"
	NearQuota   Flag = "near_quota"
)

const (
	powerCap        = "sw_power_cap"
	softwareThermal = "sw_thermal"
	hardwareThermal = "hw_thermal"

	// hotMargin is how many degrees below its slowdown temperature a GPU counts as hot.
	hotMargin = 5
)

// nearLimit reports whether both figures are known and 90% or more of the limit is used.
func nearLimit[N int64 | float64](used, limit *N) bool {
	return used != nil && limit != nil && float64(*used) >= 0.9*float64(*limit)
}

// Headroom returns the degrees left before the GPU slows down, or nil.
func (g *GPU) Headroom() *float64 {
	if g.TemperatureMargin == nil && g.Temperature != nil && g.TemperatureLimit != nil {
		return new(*g.TemperatureLimit - *g.Temperature)
	}
	return g.TemperatureMargin
}

func (g *GPU) flags() (flags []Flag) {
	throttled := func(reasons ...string) bool {
		return slices.ContainsFunc(g.Throttles, func(t Throttle) bool { return slices.Contains(reasons, t.Reason) })
	}
	left := g.Headroom()
	if nearSlowdown := left != nil && *left <= hotMargin; nearSlowdown || throttled(softwareThermal, hardwareThermal) {
		flags = append(flags, Hot)
	}
	if throttled(powerCap) {
		flags = append(flags, PowerCapped)
	}
	return flags
}

func (w *Workload) flags(usesVideo bool) []Flag {
	flags := []Flag{}
	// A holding's utilization is that of its busiest engine, so video work counts.
	mayBeBusy := func(h Holding) bool { return h.Utilization == nil || !device.IsIdle(device.Some(*h.Utilization)) }
	if len(w.Devices) > 0 && !slices.ContainsFunc(w.Devices, mayBeBusy) {
		flags = append(flags, HeldIdle)
	}
	if slices.ContainsFunc(w.Devices, func(h Holding) bool {
		compute := h.Utilization
		if usesVideo {
			compute = w.computeOn(h.Key) // Its utilization may be that of a video engine, which no quota bounds.
		}
		return nearLimit(h.MemoryUsed, h.MemoryLimit) || nearLimit(compute, h.ComputeLimit)
	}) {
		flags = append(flags, NearQuota)
	}
	return flags
}

// computeOn adds up the utilization of the workload's processes on a device.
func (w *Workload) computeOn(dev device.Key) *float64 {
	var sum float64
	for i := range w.Processes {
		for _, u := range w.Processes[i].Devices {
			if u.Key == dev && u.Utilization != nil {
				sum += *u.Utilization
			}
		}
	}
	return &sum
}
