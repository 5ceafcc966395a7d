package monitor

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// load is a utilization, which the driver buffers and the worker samples too: a
// buffer can turn out empty, and the time is gone by then.
type load struct {
	buffer buffer
	own    integral
}

// conclude replaces the driver's latest reading by the mean over the window. It
// returns the seconds with work, if the window was measured.
func (l *load) conclude(handle device.Handle, now time.Time, window time.Duration, readings *device.Readings) device.Opt[float64] {
	l.buffer.drain(handle, true)
	buffered, own := l.buffer.take(), l.own.take()
	// The buffer's samples do not begin and end with the window.
	slack := 1.5*l.buffer.period + 0.02*window.Seconds()
	var mean, seconds float64
	switch {
	case window > 0 && !l.buffer.patchy && buffered.covered > 0 && math.Abs(buffered.covered-window.Seconds()) <= slack:
		mean, seconds = buffered.sum/buffered.covered, window.Seconds()
	case own.covered > 0:
		mean, seconds = own.sum/own.covered, own.covered
	default:
		return device.Opt[float64]{OK: l.own.last.Equal(now) || window == 0 && l.buffer.works()}
	}
	mean = min(mean, 1)
	readings.Put(l.buffer.of, mean)
	l.buffer.peak.add(now, mean)
	return device.Some(mean * seconds)
}

// buffer follows one of the driver's ring buffers. Their stamps are on a clock
// of the driver's choosing, so only the differences between them are used.
type buffer struct {
	of device.Reading
	// cursor is the stamp of the newest sample seen.
	cursor  uint64
	drained time.Time
	// period and span are the seconds between samples and in the whole buffer.
	// span is 0 while the buffer is not being filled.
	period, span float64
	// patchy is true if the buffer has gaps. A driver may leave out idle time, and the mean of the rest is then too high.
	patchy bool
	peak   peak
	area
}

func (b *buffer) works() bool { return b.span > 0 }

// full returns when samples could begin to be lost.
func (b *buffer) full() time.Time {
	return b.drained.Add(max(time.Duration(0.9*b.span*float64(time.Second)), 100*time.Millisecond))
}

func (b *buffer) fullBefore(t time.Time) bool { return b.works() && b.full().Before(t) }

// drain takes in the samples that are new. With whole it reads the old ones too,
// at no extra call, to learn the buffer's size and to notice a clock set back.
func (b *buffer) drain(handle device.Handle, whole bool) {
	after := b.cursor
	if whole {
		after = 0
	}
	samples := handle.Samples(b.of, after)
	now, first := time.Now(), b.drained.IsZero()
	b.drained = now
	slices.SortFunc(samples, func(a, b device.Sample) int { return cmp.Compare(a.Stamp, b.Stamp) })
	if whole && len(samples) > 0 {
		b.learn(samples)
		if newest := samples[len(samples)-1].Stamp; first || newest < b.cursor {
			b.cursor = newest
			return
		}
	}
	top, fresh := 0.0, false
	for _, s := range samples {
		if s.Stamp <= b.cursor {
			continue
		}
		// After a gap, as when the buffer has run over or stood still, a sample is worth one period.
		seconds := float64(s.Stamp-b.cursor) / 1e6
		if seconds > 2*b.period {
			seconds = b.period
		}
		b.extend(s.Value, seconds)
		b.cursor, top, fresh = s.Stamp, max(top, s.Value), true
	}
	if fresh {
		b.peak.add(now, top)
	} else {
		b.span = 0
	}
}

// longestPeriod is a little over the 1 s that NVML documents.
const longestPeriod = 1.1

// learn uses the median step, which gaps do not move.
func (b *buffer) learn(samples []device.Sample) {
	if len(samples) < 3 {
		return
	}
	steps := make([]uint64, 0, 256) // on the stack
	for i, s := range samples[1:] {
		steps = append(steps, s.Stamp-samples[i].Stamp)
	}
	slices.Sort(steps)
	b.period = float64(steps[(len(steps)-1)/2]) / 1e6
	b.span = b.period * float64(len(samples))
	b.patchy = b.period > longestPeriod || float64(steps[len(steps)-1])/1e6 > 1.5*b.period
}
