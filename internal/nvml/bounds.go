//go:build linux && cgo

package nvml

import (
	"math"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const powerLimitSymbol = "nvmlDeviceGetEnforcedPowerLimit"

// possible reports whether this device's own limits allow a value. A unit's bounds must fit every GPU, so they are not
// enough: one laptop reports 593 W under a limit of 160 W (seerge/g-helper#5819).
func (d *handle) possible(r device.Reading, value float64) bool {
	if r == device.Power {
		return value <= d.highestPower(value)
	}
	spec := r.Spec()
	if limit, bounded := spec.Limit.Get(); bounded && limit.Spec().Static {
		most, known := d.static.Get(limit)
		return !known || value <= spec.Most(most)
	}
	return true
}

// cacheReading keeps a reading if it is static, and so is not read again, or if it bounds another.
func (d *handle) cacheReading(r device.Reading, value float64) {
	if r.Spec().Static {
		d.static.Put(r, value)
	} else if r == device.PowerLimit {
		d.powerLimit = value
	}
}

// highestPower returns the most that the GPU can draw. If watts is more, the limit is read again first, since it may
// have been raised.
func (d *handle) highestPower(watts float64) float64 {
	if d.powerLimit == 0 || watts > device.Power.Spec().Most(d.powerLimit) {
		raw, answered := query(d, powerLimitSymbol, d.nv.GetEnforcedPowerLimit)
		limit, ok := milliwatts.convert(toFloat(raw))
		if !answered || !ok {
			return math.Inf(1)
		}
		d.powerLimit = limit
	}
	return device.Power.Spec().Most(d.powerLimit)
}
