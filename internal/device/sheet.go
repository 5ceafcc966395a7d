package device

import (
	"sync"
	"time"
)

// Sheet takes the results of one pass over a device as they come. It may be
// read while a driver call blocks its writer, so a hang loses only the readings
// that were still to come.
type Sheet struct {
	mu     sync.Mutex
	result Result
}

// Result is what a pass over a device gave: readings, and why others are absent.
type Result struct {
	Readings
	Faults [NumReadings]Fault
	// Took is how long the driver calls for each reading took. Readings can share a call.
	Took [NumReadings]time.Duration
}

// Put records a reading.
func (s *Sheet) Put(r Reading, v float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.result.Put(r, v)
	s.result.Faults[r] = NoFault
}

// Fail records why those of the readings that have no value are absent. Where a
// reading has several sources, the last fault in the order of Fault stands.
func (s *Sheet) Fail(readings Set, fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for r := range readings.Without(s.result.present).All {
		s.result.Faults[r] = max(s.result.Faults[r], fault)
	}
}

// Time charges the time since began to each of the readings.
func (s *Sheet) Time(readings Set, began time.Time) {
	took := time.Since(began)
	s.mu.Lock()
	defer s.mu.Unlock()
	for r := range readings.All {
		s.result.Took[r] += took
	}
}

// Get returns the value of r and whether it is present.
func (s *Sheet) Get(r Reading) (float64, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.result.Get(r)
}

// Present returns the readings that have a value.
func (s *Sheet) Present() Set {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.result.present
}

// Result returns a copy of what has been recorded so far.
func (s *Sheet) Result() Result {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.result
}

// With returns the readings that are absent because of fault.
func (r *Result) With(fault Fault) Set {
	var s Set
	for reading, f := range r.Faults {
		if f == fault {
			s.Add(Reading(reading))
		}
	}
	return s
}
