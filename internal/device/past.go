package device

import "time"

// Past relates the time at which some state was saved to the present.
type Past struct {
	// SameBoot is true if the machine has not been rebooted since.
	SameBoot bool
	// Saved is what the wall clock said then, and Ago how long that really was before Now. They differ if the clock has
	// been set. Across a reboot only the wall clock can tell, and Ago is never negative.
	Saved time.Time
	Ago   time.Duration
	Now   time.Time
	// Booted is when the present boot began.
	Booted time.Time
}

// Rebase turns a saved time into one on the present clock, from which intervals can be measured.
func (p Past) Rebase(t time.Time) time.Time {
	if t.IsZero() {
		return t
	}
	return p.Now.Add(t.Sub(p.Saved) - p.Ago)
}
