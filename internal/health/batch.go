package health

import (
	"sync"
	"time"
)

// batchWindow is how long the repeats of an error are gathered into one event.
const batchWindow = 800 * time.Millisecond

// batches gathers the repeats of errors, so that a storm gives few events. K is what errors must have in common to
// share one.
type batches[K comparable] map[K]*batch

// batch counts the repeats of an error since its last event. send gives the event of the last of them.
type batch struct {
	repeats int
	send    func(count int)
	timer   *time.Timer
}

// sendOrGather sends an event at once, unless one like it has just been sent. The caller holds mu, which guards the
// batches and is held for each call of send.
func (all batches[K]) sendOrGather(mu *sync.Mutex, key K, send func(count int)) {
	if b := all[key]; b != nil {
		b.repeats, b.send = b.repeats+1, send
		return
	}
	send(1)
	all[key] = &batch{timer: time.AfterFunc(batchWindow, func() {
		mu.Lock()
		defer mu.Unlock()
		all.endWindow(key)
	})}
}

// endWindow sends the repeats of one window. If there were any, it starts another.
func (all batches[K]) endWindow(key K) {
	if b := all[key]; b != nil && b.repeats > 0 {
		b.send(b.repeats)
		b.repeats = 0
		b.timer.Reset(batchWindow)
	} else {
		delete(all, key)
	}
}

// flush sends the repeats that have been gathered, and stops the timers.
func (all batches[K]) flush() {
	for _, b := range all {
		if b.timer.Stop(); b.repeats > 0 {
			b.send(b.repeats)
		}
	}
	clear(all)
}
