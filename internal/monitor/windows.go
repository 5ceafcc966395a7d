package monitor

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
	sum, covered float64
}

func (a *area) extend(value, seconds float64) {
	a.sum += value * seconds
	a.covered += seconds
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

// asOf returns the sum if it is up to date.
func (i *integral) asOf(now time.Time) device.Opt[float64] {
	return device.Opt[float64]{Value: i.sum, OK: i.last.Equal(now)}
}

// peakSpan is the least that a peak covers, so that a scraper slower than the collections misses none.
const peakSpan = time.Minute

// peak keeps the samples that may yet be the highest: each is lower than the one before.
type peak struct {
	candidates []moment
}

type moment struct {
	at    time.Time
	value float64
}

func (p *peak) add(now time.Time, value float64) {
	keep := len(p.candidates)
	for keep > 0 && p.candidates[keep-1].value <= value {
		keep--
	}
	p.candidates = append(p.candidates[:keep], moment{now, value})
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
