package health

import (
	"math"
	"slices"
	"time"
)

// threshold is how many errors in how long make a fault.
type threshold struct {
	count  float64
	within time.Duration
}

// growth follows one of the hardware's error counters, to tell whether it grows as fast as a threshold. The first value
// is only a starting point, since nobody knows how old its errors are. The zero growth is ready for use.
type growth struct {
	last   float64
	lastAt time.Time
	// fallenFrom is the value before the last, if the last was lower. If the next is as high again, the last was a bad answer.
	fallenFrom float64
	// recent has the increases that are not older than the threshold's time.
	recent []increase
}

// increase is a growth of a counter between two readings.
type increase struct {
	by       float64
	from, to time.Time
}

// mostIncreases bounds recent. Further increases are added to the last.
const mostIncreases = 64

// observe takes the counter's value at a time, and says whether the threshold is reached. A value that is not newer than
// the last adds nothing. A counter that stands at its ceiling has stopped counting, and is no evidence that all is quiet.
// Give 0 for a counter with no ceiling.
func (g *growth) observe(at time.Time, value, ceiling float64, limit threshold) outcome {
	first := g.lastAt.IsZero()
	if at.After(g.lastAt) {
		if value >= g.fallenFrom {
			g.last = max(g.last, g.fallenFrom)
		}
		if g.fallenFrom = 0; value < g.last {
			g.fallenFrom = g.last
		} else if !first && value > g.last {
			g.add(increase{value - g.last, g.lastAt, at})
		}
		g.last, g.lastAt = value, at // a counter that has fallen was reset, and goes on from there
	}
	switch {
	case g.since(g.lastAt.Add(-limit.within)) >= limit.count:
		return present
	case first, ceiling > 0 && g.last >= ceiling:
		return noEvidence
	}
	return absent
}

func (g *growth) add(added increase) {
	if len(g.recent) < mostIncreases {
		g.recent = append(g.recent, added)
		return
	}
	last := &g.recent[len(g.recent)-1]
	last.by, last.to = last.by+added.by, added.to
}

// since returns the errors after a time, and forgets the earlier ones. An increase that began before that time counts
// in proportion, so that errors which gathered over a long gap do not look like a burst.
func (g *growth) since(from time.Time) (count float64) {
	g.recent = slices.DeleteFunc(g.recent, func(i increase) bool { return !i.to.After(from) })
	for _, i := range g.recent {
		count += i.by * min(i.to.Sub(from).Seconds()/i.to.Sub(i.from).Seconds(), 1)
	}
	// However long a gap was, some part of it that is as long as the threshold's time had at least this many errors.
	if len(g.recent) == 1 && g.recent[0].to.Equal(g.lastAt) {
		return math.Ceil(count)
	}
	return count
}
