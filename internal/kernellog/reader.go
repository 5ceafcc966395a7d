package kernellog

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
)

// closeTimeout is longer than blocking.FileTimeout, because giving up loses the position in the log.
const closeTimeout = time.Second

// Reader is a Log that never holds up its caller for long, even if the root directory is on a file system that hangs.
// Work that takes too long goes on in the background, so its records come late and are not lost. A nil Reader reads
// nothing.
type Reader struct {
	// opened is closed when Open has returned, and log is set if that succeeded.
	opened chan struct{}
	log    atomic.Pointer[Log]
	reads  blocking.Runner
}

// NewReader is like Open. If the log cannot be opened it calls failed, which can be after it has returned.
func NewReader(root string, from Position, report func(Record), failed func(error)) *Reader {
	r := &Reader{opened: make(chan struct{})}
	go func() {
		defer close(r.opened)
		log, err := Open(root, from, report)
		if r.log.Store(log); err != nil {
			failed(err)
		}
	}()
	ctx, cancel := context.WithTimeout(context.Background(), blocking.FileTimeout)
	defer cancel()
	blocking.Wait(ctx, r.opened)
	return r
}

// IsOpen reports whether records can come.
func (r *Reader) IsOpen() bool { return r != nil && r.log.Load() != nil }

// Follows reports whether the log is open and gives records as they are logged. Reading such a log costs little.
func (r *Reader) Follows() bool { return r.IsOpen() && !r.log.Load().Polled() }

// Read reports the records that have been logged so far. It returns false if some may be still to come.
func (r *Reader) Read() (complete bool) {
	if !r.IsOpen() {
		return r == nil || blocking.Closed(r.opened)
	}
	ctx, cancel := context.WithTimeout(context.Background(), blocking.FileTimeout)
	defer cancel()
	_, complete = blocking.Call(ctx, &r.reads, func() struct{} {
		r.log.Load().Read()
		return struct{}{}
	})
	return complete
}

// Close reads the log a last time. It returns the position after that, or the zero Position if the log is stuck.
// Call it once.
func (r *Reader) Close() Position {
	if r == nil {
		return Position{}
	}
	closed := make(chan Position, 1)
	go func() {
		var position Position
		if <-r.opened; r.IsOpen() {
			log := r.log.Load()
			log.Read()
			position = log.Close()
		}
		closed <- position
	}()
	select {
	case position := <-closed:
		return position
	case <-time.After(closeTimeout):
		return Position{}
	}
}
