//go:build linux && cgo

package nvml

import (
	"math"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
)

const powerLimitSymbol = "nvmlDeviceGetEnforcedPowerLimit"

// clockLimits names each clock's highest frequency.
var clockLimits = map[gpu.Reading]gpu.Reading{
	gpu.GraphicsClock: gpu.MaxGraphicsClock, gpu.SMClock: gpu.MaxSMClock,
	gpu.MemoryClock: gpu.MaxMemoryClock, gpu.VideoClock: gpu.MaxVideoClock,
}

// possible reports whether this device's own limits allow a value. A unit's bounds must fit every GPU,
// so they let through a laptop's 593 W under a limit of 160 (seerge/g-helper#5819).
func (d *device) possible(r gpu.Reading, value float64) bool {
	if r == gpu.Power {
		return value <= d.mostPower(value)
	}
	if r == gpu.PCIeWidth {
		most, known := d.static.Get(gpu.PCIeMaxWidth)
		return !known || value <= most
	}
	if limit, isClock := clockLimits[r]; isClock {
		// Overclocking passes the highest frequency, but does not double it.
		most, known := d.static.Get(limit)
		return !known || value <= 2*most
	}
	return true
}

// remember keeps the readings that are not read again, and those that bound others.
func (d *device) remember(r gpu.Reading, value float64) {
	if staticReadings.Has(r) {
		d.static.Put(r, value)
	} else if r == gpu.PowerLimit {
		d.powerLimit = value
	}
}

// mostPower returns the most that the GPU can draw. If watts is more, the limit is read again, since it may have been raised.
func (d *device) mostPower(watts float64) float64 {
	if d.powerLimit == 0 || watts > gpu.MostPower(d.powerLimit) {
		raw, answered := ask(d, powerLimitSymbol, d.nv.GetEnforcedPowerLimit)
		limit, ok := milliwatts.convert(number(raw))
		if !answered || !ok {
			return math.Inf(1)
		}
		d.powerLimit = limit
	}
	return gpu.MostPower(d.powerLimit)
}
