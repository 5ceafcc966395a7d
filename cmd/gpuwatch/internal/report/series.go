package report

import (
	"math"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// series summarizes the values that one figure has had in a period. The zero series has none.
// Each summary is nil if the figure is absent.
type series struct {
	first, last, maximum float64
	firstAt, lastAt      time.Time
	// weightedSum is the sum of each value times its seconds, and seconds is the sum of those.
	weightedSum, seconds float64
	// present is false until there is a value within the period. One from the period's first snapshot describes the
	// time before it, so that value counts alone only until another snapshot is added.
	present bool
}

// step is the time between two snapshots. A value from the later one stands for all of it.
type step struct {
	// end is when the value was read. With a slow driver that is not the time of the snapshot.
	end     time.Time
	seconds float64
}

func (s *series) add(v device.Opt[float64], over step) {
	if v.OK {
		if s.firstAt.IsZero() {
			s.first, s.maximum, s.firstAt = v.Value, v.Value, over.end
		}
		s.last, s.maximum, s.lastAt = v.Value, max(s.maximum, v.Value), over.end
		s.weightedSum, s.seconds = s.weightedSum+v.Value*over.seconds, s.seconds+over.seconds
	}
	s.present = v.OK || s.seconds > 0
}

func (s *series) summary(v float64) *float64 {
	if !s.present {
		return nil
	}
	return rounded(v)
}

func (s *series) mean() *float64 {
	if s.seconds == 0 {
		return s.latest()
	}
	return s.summary(s.weightedSum / s.seconds)
}

func (s *series) latest() *float64 { return s.summary(s.last) }

func (s *series) highest() *float64 { return s.summary(s.maximum) }

// growth and rate are for a counter. The rate is its growth in a second.
func (s *series) growth() *float64 { return s.summary(s.last - s.first) }

func (s *series) rate() *float64 {
	return s.summary((s.last - s.first) / s.lastAt.Sub(s.firstAt).Seconds())
}

// rounded drops the floating-point error of a sum, so that the mean of a constant is that constant.
// It returns nil for the result of a division by zero.
func rounded(v float64) *float64 {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return nil
	}
	if v < 1e9 {
		return new(math.Round(v*1e4) / 1e4)
	}
	return new(math.Round(v))
}

func integer(v *float64) *int64 {
	if v == nil {
		return nil
	}
	return new(int64(math.Round(*v)))
}
