package history

import (
	"math"
	"time"
)

// figures is a holding's seconds held, busy and unmeasured, and its joules.
type figures [4]float64

const (
	heldFigure = iota
	busyFigure
	energyFigure
	unmeasuredFigure
)

// trend finds out when a straight line from a holding's last recorded figures no longer passes near all that came after
// them. This is the swinging door of process historians.
type trend struct {
	from  time.Time
	start figures
	// lowest and highest bound the slopes of the lines that do.
	lowest, highest figures
}

func trendFrom(at time.Time, start figures) trend {
	inf := math.Inf(1)
	return trend{at, start, figures{-inf, -inf, -inf, -inf}, figures{inf, inf, inf, inf}}
}

// leastWatts keeps the rounding errors in the energy of nobody, on a GPU that is all held, from being turns.
const leastWatts = 10

// extend reports whether the line to these figures passes near all earlier ones. Later lines must then pass within so
// many seconds' worth of these.
func (t *trend) extend(at time.Time, now figures, tolerance float64) (straight bool) {
	seconds := at.Sub(t.from).Seconds()
	if seconds <= 0 {
		return true
	}
	for i := range now {
		slope, margin := (now[i]-t.start[i])/seconds, tolerance/seconds
		if slope < t.lowest[i] || slope > t.highest[i] {
			return false
		}
		if i == energyFigure {
			margin *= max(slope, leastWatts)
		}
		t.lowest[i], t.highest[i] = max(t.lowest[i], slope-margin), min(t.highest[i], slope+margin)
	}
	return true
}
