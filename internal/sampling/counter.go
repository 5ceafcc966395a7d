package sampling

import (
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// counter adds up the growth of one raw counter.
type counter struct {
	total float64
	// raw is the last value of the raw counter, which it had at the time at.
	raw float64
	at  time.Time
	// deferred is growth that is left for the next collection, to stay under the ceiling. The driver is not read at
	// the very instant of the snapshot, so its counter can run a little ahead.
	deferred float64
	// fallenFrom is the raw value before a fall, until the counter changes again.
	fallenFrom device.Opt[float64]
}

// readSlack is how far the moment of a reading may be from the snapshot's, in seconds.
const readSlack = 5

// advance adds the growth up to raw, and reports whether that is known in full. Growth that is faster than the ceiling
// is not believed, and no more than a share of the ceiling is counted.
func (c *counter) advance(raw float64, now, resetSeen time.Time, ceiling, share float64) (known bool) {
	elapsed := now.Sub(c.at).Seconds()
	growth, fell := raw-c.raw, raw < c.raw
	switch from, fallen := c.fallenFrom.Get(); {
	case fell && resetSeen.After(c.at), farBelow(raw, c.raw):
		growth = raw // it started again from 0, with its GPU or by wrapping round
	case fell:
		growth = 0 // a part of it was reset, such as one link of many
	case fallen && raw >= from:
		growth = 0 // the fall was a bad answer, and coming back is no growth
	default:
		known = true
	}
	if growth > ceiling*(elapsed+readSlack) {
		growth, known = 0, false // an impossible leap: count on from the new value
	}
	growth += c.deferred
	added := min(growth, share*ceiling*elapsed)
	if raw != c.raw {
		// A counter of time needs no guard against a bad answer, since its ceiling of 1 is exact.
		c.fallenFrom = device.Opt[float64]{Value: c.raw, OK: fell && ceiling > 1}
	}
	c.total, c.raw, c.at = c.total+added, raw, now
	c.deferred = min(growth-added, share*ceiling*readSlack)
	return known
}
