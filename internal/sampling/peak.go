package sampling

import (
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// peakSpan is the least that a peak covers, so that a scraper slower than the collections misses none.
const peakSpan = time.Minute

// peak finds the highest sample of a sliding window. It keeps only the samples that can still become the highest as
// older ones leave the window, so each is lower than the one before.
type peak struct {
	candidates []timedValue
}

type timedValue struct {
	at    time.Time
	value float64
}

func (p *peak) add(now time.Time, value float64) {
	keep := len(p.candidates)
	for keep > 0 && p.candidates[keep-1].value <= value {
		keep--
	}
	p.candidates = append(p.candidates[:keep], timedValue{now, value})
}

// over returns the highest sample of the last window or peakSpan, whichever is
// longer. It is absent if the window itself has none.
func (p *peak) over(now time.Time, window time.Duration) device.Opt[float64] {
	for len(p.candidates) > 0 && now.Sub(p.candidates[0].at) > max(window, peakSpan) {
		p.candidates = p.candidates[1:]
	}
	if len(p.candidates) == 0 {
		return device.Opt[float64]{}
	}
	age := now.Sub(p.candidates[len(p.candidates)-1].at)
	return device.Opt[float64]{Value: p.candidates[0].value, OK: age <= 0 || age < window}
}
