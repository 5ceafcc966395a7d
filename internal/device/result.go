package device

import (
	"slices"
	"sync"
	"time"
)

// Fault says why a reading is absent.
type Fault uint8

// The faults, from the least to the most serious.
const (
	NoFault     Fault = iota // none
	Unsupported              // unsupported
	Missing                  // missing
	Forbidden                // forbidden
	Rejected                 // rejected
	Failed                   // failed
)

// Result is what reading a device gave: readings, and why others are absent.
type Result struct {
	Readings
	// Faults says why each reading is absent. A reading with an index can have both values and a fault.
	Faults [NumReadings]Fault
	// Took is how long the driver calls for each reading took. Readings can share a call.
	Took [NumReadings]time.Duration
	// After is how many seconds after the start of its collection each reading came.
	After [NumReadings]float32
}

// ResultWriter takes a device's readings as the driver gives them. It may be read while a driver call blocks the
// goroutine that writes to it, so a hang loses only the readings that were still to come.
type ResultWriter struct {
	// Began is the start of the collection. If it is zero, the times of the readings are not kept.
	Began time.Time

	mu     sync.Mutex // guards all following fields
	result Result
	// failedAt has the indexed readings for which one index has failed. A value at another does not undo that.
	failedAt Set
}

// Put records a reading.
func (w *ResultWriter) Put(r Reading, v float64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.result.Put(r, v)
	w.noteTime(r)
	w.result.Faults[r] = NoFault
}

// PutAt records a reading at one index.
func (w *ResultWriter) PutAt(r Reading, index int, v float64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.result.PutAt(r, index, v)
	w.noteTime(r)
	if !w.failedAt.Has(r) {
		w.result.Faults[r] = NoFault
	}
}

func (w *ResultWriter) noteTime(r Reading) {
	if !w.Began.IsZero() {
		w.result.After[r] = float32(time.Since(w.Began).Seconds())
	}
}

// FailAt records why one index of a reading has no value. An index that the device does not have is no fault of the
// reading, unless it has none at all.
func (w *ResultWriter) FailAt(r Reading, fault Fault) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if fault > Missing {
		w.failedAt.Add(r)
	}
	if fault > Missing || !w.result.present.Has(r) {
		w.result.Faults[r] = max(w.result.Faults[r], fault)
	}
}

// Fail records why those of the readings that have no value are absent. Where a
// reading has several sources, the most serious fault stands.
func (w *ResultWriter) Fail(readings Set, fault Fault) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for r := range readings.Without(w.result.present).All {
		w.result.Faults[r] = max(w.result.Faults[r], fault)
	}
}

// Time charges the time since began to each of the readings.
func (w *ResultWriter) Time(readings Set, began time.Time) {
	took := time.Since(began)
	w.mu.Lock()
	defer w.mu.Unlock()
	for r := range readings.All {
		w.result.Took[r] += took
	}
}

// Get returns the value of r and whether it is present.
func (w *ResultWriter) Get(r Reading) (float64, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.result.Get(r)
}

// Present returns the readings that have a value.
func (w *ResultWriter) Present() Set {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.result.present
}

// Result returns a copy of what has been recorded so far.
func (w *ResultWriter) Result() Result {
	w.mu.Lock()
	defer w.mu.Unlock()
	result := w.result
	result.indexed = slices.Clip(result.indexed)
	return result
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
