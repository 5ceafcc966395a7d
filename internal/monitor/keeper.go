package monitor

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
)

// These are how long the start and the stop wait for the disk. They are longer than a collection's wait, because giving
// up means that the counters start again.
const (
	loadTimeout     = 3 * time.Second
	lastSaveTimeout = time.Second
)

// keeper is the goroutine that reads and writes the state directory, as the other goroutines see it. None of them
// touches the disk, so one that is blocked or full costs only the state.
type keeper struct {
	history *historyRecorder
	// loaded carries what the first attempt to open the directory has found, if the start is still waiting for it.
	loaded chan saved
	// started is closed when the monitor is complete, and has stopped waiting.
	started chan struct{}
	wake    chan struct{}
	done    chan struct{}

	mu sync.Mutex // guards all following fields
	// clock is nil until the boot id has been read.
	clock func() state.Clock
	// next is the work that the goroutine has not begun, and saving that of a collection which it has not finished.
	next, saving *save
	// abandoned is true once the stop has given up on the last save.
	abandoned bool
}

// save is a request to write the state after a collection, or at the stop.
type save struct {
	counters *savedCounters
	at       state.Clock
	// collected is the time of the collection, which is zero at the stop.
	collected time.Time
	driver    device.DriverState
	due       state.Due
	// done is closed when it has been tried, and written is true if the counters are then on the disk.
	done    chan struct{}
	written bool
}

func (s *save) isLast() bool { return s.collected.IsZero() }

// startKeeper returns what an earlier run has left. Call begin when m is complete.
func startKeeper(m *Monitor, log *zap.Logger) (*keeper, saved) {
	k := &keeper{loaded: make(chan saved), started: make(chan struct{}), wake: make(chan struct{}, 1), done: make(chan struct{})}
	k.history = newHistoryRecorder(k.changed, log)
	go newStateWriter(k, m, log).run()
	select {
	case from := <-k.loaded:
		return k, from
	case <-time.After(loadTimeout):
		m.log.noteDisk(true)
		return k, saved{}
	}
}

func (k *keeper) begin() { close(k.started) }

// changed asks for verdicts, latches and the history to be saved soon. It does not block.
func (k *keeper) changed() {
	select {
	case k.wake <- struct{}{}:
	default:
	}
}

// noteEvent may be called from any goroutine.
func (k *keeper) noteEvent(event device.Event) {
	k.history.event(event)
	// A workload's end is saved with its collection.
	if _, isEnd := event.(device.WorkloadEnd); !isEnd {
		k.changed()
	}
}

// request takes the place of one that has not been begun. It reports whether the goroutine has finished all earlier ones.
func (k *keeper) request(s *save) (prompt bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.clock != nil {
		s.at = k.clock()
	}
	s.done, prompt, k.next = make(chan struct{}), k.next == nil && k.saving == nil, s
	k.changed()
	return prompt
}

// saveCollection waits briefly for the save, unless the disk is still busy with the last. It reports whether that was so.
func (k *keeper) saveCollection(ctx context.Context, counters *savedCounters, snapshot *device.Snapshot) (stuck bool) {
	s := &save{counters: counters, collected: snapshot.Time, driver: snapshot.Driver.State, due: state.DueIn(snapshot)}
	if !k.request(s) {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, blocking.FileTimeout)
	defer cancel()
	blocking.Wait(ctx, s.done)
	return false
}

// saveLast reports whether the next run can go on from these counters. If not, it will find none.
func (k *keeper) saveLast(counters *savedCounters) bool {
	k.history.stopping()
	s := &save{counters: counters}
	k.request(s)
	ctx, cancel := context.WithTimeout(context.Background(), lastSaveTimeout)
	defer cancel()
	blocking.Wait(ctx, k.done)

	k.mu.Lock()
	defer k.mu.Unlock()
	k.abandoned = !s.written
	return s.written
}
