package monitor

import (
	"context"
	"time"
)

// ramp is a polling period that is short just after a change, when another is likely, and grows to most.
func ramp(changed time.Time, most time.Duration) time.Duration {
	return min(max(time.Since(changed)/4, 10*time.Millisecond), most)
}

// tickLag puts ticks just after the multiples of their interval, so
// that a collection which falls on one takes its place.
const tickLag = 25 * time.Millisecond

// nextTick counts from the start of a collection, so that the process wakes once for all that tick.
func nextTick(origin time.Time, every time.Duration) time.Time {
	return origin.Add(time.Since(origin).Truncate(every) + every + tickLag)
}

// ticks is work that recurs between collections. The zero ticks is never due.
type ticks struct {
	on         bool
	origin, at time.Time
	every      time.Duration
}

func newTicks(origin time.Time, every time.Duration) ticks {
	return ticks{on: true, origin: origin, at: nextTick(origin, every), every: every}
}

// due reports whether the time has come, and then moves on to the next.
func (t *ticks) due(now time.Time) bool {
	if !t.on || now.Before(t.at) {
		return false
	}
	t.at = nextTick(t.origin, t.every)
	return true
}

// wait reports whether done was closed before ctx ended.
func wait(ctx context.Context, done <-chan struct{}) bool {
	select {
	case <-done:
	case <-ctx.Done():
	}
	return closed(done)
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

func closed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
