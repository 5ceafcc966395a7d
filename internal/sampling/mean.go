package sampling

import (
	"math"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// mean measures a utilization in two ways: by the driver's buffer, which is the finer, and by our own samples. Those
// are always taken, because a buffer shows that it is empty only when the time has gone by.
type mean struct {
	buffer  buffer
	sampled integral
}

// summarize replaces the driver's latest reading by the mean over the window. It returns the seconds with work, if the
// window was measured.
func (m *mean) summarize(handle device.Handle, now time.Time, window time.Duration, readings *device.Readings) device.Opt[float64] {
	m.buffer.drain(handle, true)
	buffered, sampled := m.buffer.take(), m.sampled.take()
	// The buffer's samples do not begin and end exactly with the window.
	slack := 1.5*m.buffer.period + 0.02*window.Seconds()
	coversWindow := buffered.seconds > 0 && math.Abs(buffered.seconds-window.Seconds()) <= slack
	var value, seconds float64
	switch {
	case window > 0 && coversWindow && !m.buffer.hasGaps:
		value, seconds = buffered.sum/buffered.seconds, window.Seconds()
	case sampled.seconds > 0:
		value, seconds = sampled.sum/sampled.seconds, sampled.seconds
	default:
		// There is no mean. If measuring has just begun, the time with work is known all the same: it is 0.
		beginning := m.sampled.last.Equal(now) || window == 0 && m.buffer.filling()
		return device.Opt[float64]{OK: beginning}
	}
	value = min(value, 1)
	readings.Put(m.buffer.of, value)
	m.buffer.peak.add(now, value)
	return device.Some(value * seconds)
}
