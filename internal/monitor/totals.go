package monitor

import (
	"cmp"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

var (
	counted        = device.OfKind(device.Total).Or(device.OfKind(device.TimeInState))
	rates          = device.OfKind(device.Rate)
	idleViolations = device.Where(func(s *device.Spec) bool { return s.GrowsWhenIdle })
)

// forgetInstance is how long the totals of a MIG device outlive it.
const forgetInstance = time.Hour

// totals turns counters that start anywhere, wrap and reset into ones that
// start at 0 and never fall or jump.
type totals struct {
	vendor  device.Vendor
	devices map[string]*deviceTotals
}

type deviceTotals struct {
	seen     time.Time
	instance bool
	counters map[device.Reading]*counter
	// powerLimit is the highest that the GPU has had, or 0.
	powerLimit float64
}

// ceiling returns the most that a total can have grown in each second since the last collection, on this device.
func (d *deviceTotals) ceiling(dev *device.Device, reading device.Reading) float64 {
	switch {
	case reading == device.BusyTime && dev.Kind == device.MIG:
		return dev.Instance.InstanceShare
	case reading == device.Energy && d.powerLimit > 0:
		return reading.Spec().Most(d.powerLimit)
	case reading.Spec().Kind == device.TimeInState:
		return 1
	}
	return reading.Spec().MostPerSecond
}

// atWork returns the part of the time since the last collection in which a GPU may have had work to hold back.
// Its MIG devices are among the others.
func (t *totals) atWork(dev *device.Device, others []device.Device) float64 {
	reasons, measured := t.vendor.Throttles(dev.Opt(device.ClockReasons).Value), dev.Present().Has(device.Utilization)
	idle, load := reasons&device.Idle != 0, dev.Load()
	if dev.ChildrenKnown() {
		measured = true
		for i := range others {
			if mig := &others[i]; mig.Parent == dev.Key && mig.Opt(device.ProcessCount) != device.Some(0.0) && !idle {
				load += cmp.Or(mig.Opt(device.Utilization), device.Some(1.0)).Value
			}
		}
	}
	// Clocks that are capped stay low in the pauses between kernels too.
	if capped := reasons&device.PowerCap != 0 && load > 0; !idle && (capped || !measured) {
		return 1
	}
	return min(load, 1)
}

// advance replaces the raw counters in the snapshot.
func (t *totals) advance(snapshot *device.Snapshot) {
	if t.devices == nil {
		t.devices = map[string]*deviceTotals{}
	}
	for i := range snapshot.Devices {
		dev := &snapshot.Devices[i]
		own := t.devices[dev.UUID]
		if own == nil {
			own = &deviceTotals{instance: dev.Kind == device.MIG, counters: map[device.Reading]*counter{}}
			t.devices[dev.UUID] = own
		}
		own.seen, own.powerLimit = snapshot.Time, max(own.powerLimit, dev.Opt(device.PowerLimit).Value)
		for reading := range counted.All {
			raw, ok := dev.Get(reading)
			if !ok {
				continue
			}
			c := own.counters[reading]
			if c == nil {
				c = &counter{raw: raw, at: snapshot.Time}
				own.counters[reading] = c
			}
			before, elapsed := c.total, snapshot.Time.Sub(c.at).Seconds()
			ceiling, share := own.ceiling(dev, reading), 1.0
			if idleViolations.Has(reading) {
				share = t.atWork(dev, snapshot.Devices)
			}
			// The driver makes the energy count from the same sensor as the power.
			if reading == device.Energy && dev.Faults[device.Power] == device.Rejected && raw-c.raw > ceiling*elapsed {
				c.raw, c.at, dev.Faults[reading] = raw, snapshot.Time, device.Rejected
				dev.Drop(reading)
				continue
			}
			known := c.advance(raw, snapshot.Time, ceiling, share)
			dev.Put(reading, c.total)
			for rate := range rates.All {
				if rate.Spec().From.Has(reading) && known && elapsed > 0 {
					dev.Put(rate, (c.total-before)/elapsed)
				}
			}
		}
	}
	for uuid, own := range t.devices {
		if own.instance && snapshot.Time.Sub(own.seen) > forgetInstance {
			delete(t.devices, uuid)
		}
	}
}

// counter follows one raw counter.
type counter struct {
	total float64
	raw   float64
	at    time.Time
	// owed is growth held back to stay under the ceiling. The source is not read
	// at the very instant of the snapshot, so it can run a little ahead.
	owed float64
	// fallenFrom is the raw value before a fall, until the counter grows again.
	fallenFrom device.Opt[float64]
}

// readSlack is how far the moment of a reading may be from the snapshot's, in seconds.
const readSlack = 5

// advance reports whether the raw counter simply grew, so that the growth is known in full.
// Growth beyond the ceiling is not believed, and only as much as share of the ceiling counts.
func (c *counter) advance(raw float64, now time.Time, ceiling, share float64) bool {
	elapsed := now.Sub(c.at).Seconds()
	growth, fell, known := raw-c.raw, raw < c.raw, false
	switch from, fallen := c.fallenFrom.Get(); {
	case fell && raw < c.raw/10:
		growth = raw // a reset or a wrap: it began again from 0
	case fell:
		growth = 0 // a part of it was reset, as one link of many
	case fallen && raw >= from:
		growth = 0 // the fall was a bad answer, and coming back is no growth
	default:
		known = true
	}
	if growth > ceiling*(elapsed+readSlack) {
		growth, known = 0, false // not a count of ours: follow it from here
	}
	growth += c.owed
	granted := min(growth, share*ceiling*elapsed)
	if raw != c.raw {
		// A time needs no such guard, since its ceiling is exact.
		c.fallenFrom = device.Opt[float64]{Value: c.raw, OK: fell && ceiling > 1}
	}
	c.total, c.raw, c.at = c.total+granted, raw, now
	c.owed = min(growth-granted, share*ceiling*readSlack)
	return known
}
