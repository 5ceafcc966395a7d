package report

import "slices"

// Flag is something that should stand out.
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

	// hotMargin is in degrees below the slowdown.
	hotMargin = 5
	// idleBelow is under the driver's smallest step.
	idleBelow = 0.005
)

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
	if left := g.Headroom(); left != nil && *left <= hotMargin || throttled(softwareThermal, hardwareThermal) {
		flags = append(flags, Hot)
	}
	if throttled(powerCap) {
		flags = append(flags, PowerCapped)
	}
	return flags
}

func (w *Workload) flags(transcoding bool) []Flag {
	flags := []Flag{}
	// Video work leaves the general utilization at 0, so a workload that does it is not idle.
	if len(w.Devices) > 0 && !transcoding && !slices.ContainsFunc(w.Devices, func(h Holding) bool { return h.Utilization == nil || *h.Utilization >= idleBelow }) {
		flags = append(flags, HeldIdle)
	}
	if slices.ContainsFunc(w.Devices, func(h Holding) bool {
		return nearLimit(h.MemoryUsed, h.MemoryLimit) || nearLimit(h.Utilization, h.ComputeLimit)
	}) {
		flags = append(flags, NearQuota)
	}
	return flags
}
