package monitor

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
)

const (
	// longestWait bounds how long the driver is held after it is to be let go.
	longestWait  = time.Second
	longestPause = 5 * time.Second
)

// listener waits for the XIDs of one connection. Each worker adds its own GPU to
// the event set, since that call can hang.
type listener struct {
	access *Access
	report func(gpu.XID)
	log    *zap.Logger

	// mu is held for reading by workers, in the driver. It is only ever tried, never waited for.
	mu     sync.RWMutex
	events gpu.Events
}

// watch reports whether the GPU's XIDs are heard. A nil listener hears none.
func (l *listener) watch(handle gpu.Handle) bool {
	if l == nil || !l.mu.TryRLock() {
		return false
	}
	defer l.mu.RUnlock()
	return l.events != nil && l.events.Watch(handle)
}

// renew replaces the event set by an empty one, which the GPUs that still answer then join.
func (l *listener) renew(ctx context.Context, through gate) error {
	return through.do(ctx, func() (err error) {
		if !l.mu.TryLock() {
			return errors.New("a GPU is being added to the event set")
		}
		defer l.mu.Unlock()
		l.close()
		l.events, err = l.access.driver.Events()
		return err
	})
}

// close may be called only with mu held, or when the workers have ended.
func (l *listener) close() {
	if l.events != nil {
		l.events.Close()
		l.events = nil
	}
}

// run goes on from the first renew, which gave err.
func (l *listener) run(ctx context.Context, err error) {
	began, backoff := time.Now(), time.Duration(0)
	for ctx.Err() == nil && !errors.Is(err, errors.ErrUnsupported) {
		if err != nil {
			// A wait fails at once, and goes on failing, while a lost GPU is in the set.
			if backoff == 0 {
				l.log.Warn("Waiting for XIDs failed. It is tried again with the GPUs that still answer.", zap.Error(err))
			}
			backoff = min(max(2*backoff, 100*time.Millisecond), longestPause)
			pause(ctx, backoff)
			err = l.renew(ctx, l.access.waiting)
			continue
		}
		var xid gpu.Opt[gpu.XID]
		timeout, asked := ramp(began, longestWait), time.Now()
		err = l.access.waiting.do(ctx, func() (err error) {
			xid, err = l.events.Wait(timeout)
			return err
		})
		switch waited := time.Since(asked); {
		case xid.OK:
			backoff = 0
			l.report(xid.Value)
		case err != nil:
		case waited < timeout/2:
			pause(ctx, min(timeout, 100*time.Millisecond)) // the set is empty
		default:
			backoff = 0
		}
	}
}

// ramp is a polling period that is short just after a change, when another is likely, and grows to most.
func ramp(changed time.Time, most time.Duration) time.Duration {
	return min(max(time.Since(changed)/4, 10*time.Millisecond), most)
}
