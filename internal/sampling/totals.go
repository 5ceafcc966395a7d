package sampling

import (
	"cmp"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

var (
	counted      = device.OfKind(device.Total).Or(device.OfKind(device.TimeInState))
	rates        = device.OfKind(device.Rate)
	growWhenIdle = device.Where(func(s *device.Spec) bool { return s.GrowsWhenIdle })
)

// keepMIGTotals is how long the totals of a MIG device are kept after it has gone, in case it is made again.
const keepMIGTotals = time.Hour

// Totals turns raw counters, which start anywhere, wrap and are reset, into ones that start at 0 and never fall or
// jump. It belongs to the goroutine that collects.
type Totals struct {
	vendor  device.Vendor
	devices map[device.Key]*deviceTotals
}

// NewTotals returns totals that count from the first snapshot.
func NewTotals(vendor device.Vendor) *Totals {
	return &Totals{vendor: vendor, devices: map[device.Key]*deviceTotals{}}
}

type deviceTotals struct {
	kind device.Kind
	// since is when the totals were 0.
	since, seen time.Time
	counters    map[device.Reading]*counter
	// byIndex has the counters of the readings that have an index.
	byIndex map[device.Reading]map[int]*counter
	// powerLimit is the highest that the GPU has had, or 0.
	powerLimit float64
}

// Advance replaces each raw counter in the snapshot by its total, and adds the rates.
func (t *Totals) Advance(snapshot *device.Snapshot) {
	for i := range snapshot.Devices {
		dev := &snapshot.Devices[i]
		own := t.devices[dev.Key]
		if own == nil {
			own = &deviceTotals{kind: dev.Kind, since: snapshot.Time, counters: map[device.Reading]*counter{}}
			t.devices[dev.Key] = own
		}
		own.seen, own.powerLimit = snapshot.Time, max(own.powerLimit, dev.Opt(device.PowerLimit).Value)
		if !dev.Time.IsZero() && len(own.counters)+len(own.byIndex) == 0 {
			own.since = dev.Time
		}
		dev.TotalsSince = own.since
		for reading := range counted.And(dev.Present()).All {
			if reading.Spec().Index != device.NotIndexed {
				own.advanceEach(dev, reading, snapshot.TimeOf(dev, reading))
				continue
			}
			share := 1.0
			if growWhenIdle.Has(reading) {
				share = t.timeAtWork(dev, snapshot.Devices)
			}
			own.advance(dev, reading, snapshot.TimeOf(dev, reading), share)
		}
	}
	for key, own := range t.devices {
		if own.kind == device.MIG && snapshot.Time.Sub(own.seen) > keepMIGTotals {
			delete(t.devices, key)
		}
	}
}

// advance replaces one raw counter, which can have grown for only a share of the time.
func (d *deviceTotals) advance(dev *device.Device, reading device.Reading, now time.Time, share float64) {
	raw := dev.Opt(reading).Value
	c := d.counters[reading]
	if c == nil {
		c = &counter{raw: raw, at: now}
		d.counters[reading] = c
	}
	if now.Before(c.at) {
		dev.Drop(reading) // a late answer that a newer one has overtaken
		return
	}
	before, elapsed, ceiling := c.total, now.Sub(c.at).Seconds(), d.ceiling(dev, reading)
	// The driver counts energy with the sensor that gives the power, so an impossible power makes a leap impossible too.
	if reading == device.Energy && dev.Faults[device.Power] == device.Rejected && raw-c.raw > ceiling*elapsed {
		c.raw, c.at, dev.Faults[reading] = raw, now, device.Rejected
		dev.Drop(reading)
		return
	}
	known := c.advance(raw, now, dev.ResetSeen, ceiling, share)
	dev.Put(reading, c.total)
	for rate := range rates.All {
		if rate.Spec().From.Has(reading) && known && elapsed > 0 {
			dev.Put(rate, (c.total-before)/elapsed)
			dev.After[rate] = dev.After[reading]
		}
	}
}

// advanceEach replaces the raw counters of a reading that has an index.
func (d *deviceTotals) advanceEach(dev *device.Device, reading device.Reading, now time.Time) {
	raws := dev.Readings
	dev.Drop(reading)
	for index, raw := range raws.Each(reading) {
		c := d.byIndex[reading][index]
		if c == nil {
			c = &counter{raw: raw, at: now}
			d.setCounterAt(reading, index, c)
		}
		if !now.Before(c.at) {
			c.advance(raw, now, dev.ResetSeen, reading.Spec().MostPerSecond, 1)
			dev.PutAt(reading, index, c.total)
		}
	}
}

func (d *deviceTotals) setCounterAt(reading device.Reading, index int, c *counter) {
	if d.byIndex == nil {
		d.byIndex = map[device.Reading]map[int]*counter{}
	}
	if d.byIndex[reading] == nil {
		d.byIndex[reading] = map[int]*counter{}
	}
	d.byIndex[reading][index] = c
}

// ceiling returns the most that a total can grow in a second on this device.
func (d *deviceTotals) ceiling(dev *device.Device, reading device.Reading) float64 {
	switch {
	case reading == device.BusyTime && dev.Kind == device.MIG:
		return dev.Instance.InstanceShare
	case reading == device.Energy:
		return mostWatts(d.powerLimit)
	case reading.Spec().Kind == device.TimeInState:
		return 1
	}
	return reading.Spec().MostPerSecond
}

// timeAtWork returns the fraction of the time since the last collection in which a GPU may have had work that could be
// held back. Its MIG devices are among all.
func (t *Totals) timeAtWork(gpu *device.Device, all []device.Device) float64 {
	reasons, measured := t.vendor.Throttles(gpu.Opt(device.ClockReasons).Value), gpu.Present().Has(device.Utilization)
	idle, load := reasons.Has(device.Idle), gpu.Load()
	if gpu.ChildrenKnown() {
		measured = true
		for i := range all {
			if mig := &all[i]; mig.Parent == gpu.Key && mig.Opt(device.ProcessCount) != device.Some(0.0) && !idle {
				load += cmp.Or(mig.Opt(device.Utilization), device.Some(1.0)).Value
			}
		}
	}
	// Clocks that are capped stay low in the pauses between kernels too.
	if capped := reasons.Has(device.PowerCap) && load > 0; !idle && (capped || !measured) {
		return 1
	}
	return min(load, 1)
}
