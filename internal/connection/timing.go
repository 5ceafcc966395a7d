package connection

import "time"

// pollPeriod is short just after a change, when another is likely, and then grows to longest.
func pollPeriod(changed time.Time, longest time.Duration) time.Duration {
	return min(max(time.Since(changed)/4, 10*time.Millisecond), longest)
}

// tickDelay puts a tick just after the multiple of its interval, so that a collection which falls on that multiple
// comes first and makes the tick needless.
const tickDelay = 25 * time.Millisecond

// NextTick returns the next time for work that recurs between collections. All such work counts from the start of the
// last collection, so that the process wakes once for all of it.
func NextTick(collected time.Time, every time.Duration) time.Time {
	return collected.Add(time.Since(collected).Truncate(every) + every + tickDelay)
}
