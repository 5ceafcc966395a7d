package sampling

import (
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// integral adds up a value over time. Each sample stands for the time since the one before.
type integral struct {
	last time.Time
	area
}

// area is a sum of value × seconds, with the seconds that it covers.
type area struct {
	sum, seconds float64
}

func (a *area) extend(value, seconds float64) {
	a.sum += value * seconds
	a.seconds += seconds
}

// take returns the area, and begins a new one.
func (a *area) take() area {
	taken := *a
	*a = area{}
	return taken
}

func (i *integral) add(now time.Time, value float64, longestGap time.Duration) {
	if elapsed := now.Sub(i.last); elapsed <= longestGap {
		i.extend(value, elapsed.Seconds())
	}
	i.last = now
}

// asOf returns the sum, if there has been a sample at now.
func (i *integral) asOf(now time.Time) device.Opt[float64] {
	return device.Opt[float64]{Value: i.sum, OK: i.last.Equal(now)}
}
