package monitor

import (
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
)

// ceilings holds, for each running total, the most that it can grow in a second.
var ceilings = map[gpu.Reading]float64{
	gpu.Energy: 10e3,
}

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
		own.seen = snapshot.Time
		for reading, ceiling := range ceilings {
			raw, ok := device.Get(reading)
			if !ok {
				continue
			}
			if own.counters[reading] == nil {
				own.counters[reading] = &counter{raw: raw, at: snapshot.Time}
			}
			device.Put(reading, own.counters[reading].advance(raw, snapshot.Time, ceiling))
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
}

// readSlack is how far the moment of a reading may be from the snapshot's, in seconds.
const readSlack = 5

func (c *counter) advance(raw float64, now time.Time, ceiling float64) float64 {
	elapsed := now.Sub(c.at).Seconds()
	growth := raw - c.raw
	if growth < 0 {
		growth = raw // it began again from 0
	}
	if growth > ceiling*(elapsed+readSlack) {
		growth = 0 // not a count of ours: follow it from here
	}
	growth += c.owed
	granted := min(growth, ceiling*elapsed)
	c.total, c.raw, c.at = c.total+granted, raw, now
	c.owed = min(growth-granted, ceiling*readSlack)
	return c.total
}
