package sampling

import (
	"cmp"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// buffer follows one of the driver's ring buffers of samples. Their stamps are on a clock of the driver's choosing,
// so only the differences between them are used.
type buffer struct {
	of device.Reading
	// off, if set, reports whether the buffer may not be read now.
	off func() bool
	// cursor is the stamp of the newest sample seen.
	cursor  uint64
	drained time.Time
	// period is the seconds between samples, and span the seconds that the whole buffer holds.
	// span is 0 while the driver is not filling the buffer.
	period, span float64
	// hasGaps is true if samples are missing. A driver may leave out idle time, which makes the mean too high.
	hasGaps bool
	peak    peak
	area
}

func (b *buffer) filling() bool { return b.span > 0 }

// fullAt returns when samples could begin to be lost.
func (b *buffer) fullAt() time.Time {
	return b.drained.Add(max(time.Duration(0.9*b.span*float64(time.Second)), 100*time.Millisecond))
}

func (b *buffer) fullBefore(t time.Time) bool { return b.filling() && b.fullAt().Before(t) }

// drain takes in the samples that are new. With whole it reads the old ones too, which costs no extra call,
// to learn the buffer's size and to notice a clock set back.
func (b *buffer) drain(handle device.Handle, whole bool) {
	if b.off != nil && b.off() {
		b.span = 0
		return
	}
	after := b.cursor
	if whole {
		after = 0
	}
	samples := handle.Samples(b.of, after)
	now, first := time.Now(), b.drained.IsZero()
	b.drained = now
	slices.SortFunc(samples, func(a, b device.Sample) int { return cmp.Compare(a.Stamp, b.Stamp) })
	if whole && len(samples) > 0 {
		b.measure(samples)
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
		// After a gap, as when the buffer has overflowed or was not being filled, a sample stands for one period.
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

// longestPeriod is a little over the longest time between samples that NVML documents, 1 s.
const longestPeriod = 1.1

// measure finds the buffer's period and span. It uses the median step between samples, which gaps do not move.
func (b *buffer) measure(samples []device.Sample) {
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
	b.hasGaps = b.period > longestPeriod || float64(steps[len(steps)-1])/1e6 > 1.5*b.period
}
