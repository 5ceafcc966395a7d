package monitor

import (
	"cmp"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
)

// ceilings holds, for each running total, the most that it can grow in a second.
var ceilings = func() map[gpu.Reading]float64 {
	all := map[gpu.Reading]float64{
		gpu.Energy:          10e3,
		gpu.PCIeTransmitted: 1e12, gpu.PCIeReceived: 1e12,
		gpu.NVLinkTransmitted: 4e12, gpu.NVLinkReceived: 4e12,
		gpu.BusyTime: 1,
	}
	for seconds := range gpu.Span(gpu.PowerViolation, gpu.ReliabilityViolation).Or(gpu.Span(gpu.PressureTime, gpu.PowerBrakeTime)).All {
		all[seconds] = 1
	}
	return all
}()

// idleViolations also grow on an idle GPU, where nothing is held back: eight idle H100s each showed two hours of power capping.
var idleViolations = gpu.SetOf(gpu.PowerViolation, gpu.BoardLimitViolation, gpu.ReliabilityViolation)

// rates names the reading that is a total's growth in a second.
var rates = map[gpu.Reading]gpu.Reading{gpu.NVLinkTransmitted: gpu.NVLinkTransmitRate, gpu.NVLinkReceived: gpu.NVLinkReceiveRate}

// forgetInstance is how long the totals of a MIG device outlive it.
const forgetInstance = time.Hour

// totals turns counters that start anywhere, wrap and reset into ones that
// start at 0 and never fall or jump.
type totals struct {
	devices map[string]*deviceTotals
}

type deviceTotals struct {
	seen     time.Time
	instance bool
	counters map[gpu.Reading]*counter
	// powerLimit is the highest that the GPU has had, or 0.
	powerLimit float64
}

// ceiling returns the most that a total can have grown in each second since the last collection, on this device.
func (d *deviceTotals) ceiling(device *gpu.Device, reading gpu.Reading) float64 {
	switch {
	case reading == gpu.BusyTime && device.MIG.OK:
		return device.MIG.Value.InstanceShare
	case reading == gpu.Energy && d.powerLimit > 0:
		return gpu.MostPower(d.powerLimit)
	}
	return ceilings[reading]
}

// atWork returns the part of the time since the last collection in which a GPU may have had work to hold back.
// Its MIG devices are among the others.
func atWork(device *gpu.Device, others []gpu.Device) float64 {
	reasons, measured := gpu.Reasons(device.Opt(gpu.ClockReasons).Value), device.Present().Has(gpu.Utilization)
	idle, load := reasons&gpu.ReasonIdle != 0, device.Load()
	if device.Partitioned && device.Surveyed() {
		measured = true
		for i := range others {
			if mig := &others[i]; mig.MIG.Value.Parent == device.UUID && mig.Opt(gpu.ProcessCount) != gpu.Some(0.0) && !idle {
				load += cmp.Or(mig.Opt(gpu.Utilization), gpu.Some(1.0)).Value
			}
		}
	}
	// Clocks that are capped stay low in the pauses between kernels too.
	if capped := reasons&gpu.ReasonPowerCap != 0 && load > 0; !idle && (capped || !measured) {
		return 1
	}
	return min(load, 1)
}

// advance replaces the raw counters in the snapshot.
func (t *totals) advance(snapshot *gpu.Snapshot) {
	if t.devices == nil {
		t.devices = map[string]*deviceTotals{}
	}
	for i := range snapshot.Devices {
		device := &snapshot.Devices[i]
		own := t.devices[device.UUID]
		if own == nil {
			own = &deviceTotals{instance: device.MIG.OK, counters: map[gpu.Reading]*counter{}}
			t.devices[device.UUID] = own
		}
		own.seen, own.powerLimit = snapshot.Time, max(own.powerLimit, device.Opt(gpu.PowerLimit).Value)
		for reading := range ceilings {
			raw, ok := device.Get(reading)
			if !ok {
				continue
			}
			c := own.counters[reading]
			if c == nil {
				c = &counter{raw: raw, at: snapshot.Time}
				own.counters[reading] = c
			}
			before, elapsed := c.total, snapshot.Time.Sub(c.at).Seconds()
			ceiling, share := own.ceiling(device, reading), 1.0
			if idleViolations.Has(reading) {
				share = atWork(device, snapshot.Devices)
			}
			// The driver makes the energy count from the same sensor as the power.
			if reading == gpu.Energy && device.Faults[gpu.Power] == gpu.Rejected && raw-c.raw > ceiling*elapsed {
				c.raw, c.at, device.Faults[reading] = raw, snapshot.Time, gpu.Rejected
				device.Drop(gpu.SetOf(reading))
				continue
			}
			known := c.advance(raw, snapshot.Time, ceiling, share)
			device.Put(reading, c.total)
			if rate, ok := rates[reading]; ok && known && elapsed > 0 {
				device.Put(rate, (c.total-before)/elapsed)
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
	fallenFrom gpu.Opt[float64]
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
		c.fallenFrom = gpu.Opt[float64]{Value: c.raw, OK: fell && ceiling > 1}
	}
	c.total, c.raw, c.at = c.total+granted, raw, now
	c.owed = min(growth-granted, share*ceiling*readSlack)
	return known
}
