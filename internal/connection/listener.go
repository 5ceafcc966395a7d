package connection

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const (
	// longestEventWait is long because each return from the driver to Go, and back, costs far more than the waiting.
	longestEventWait = time.Minute
	longestBackoff   = 5 * time.Second
)

// listener is the goroutine that waits for the XIDs of one session. Each worker adds its own GPU to the event set,
// since that call can hang.
type listener struct {
	shared *Shared
	cfg    *Config
	// goroutines is the session's.
	goroutines *sync.WaitGroup

	// mu guards all following fields. Once the listener runs, only it changes them, and so it reads them without.
	mu sync.Mutex
	// set is nil while the driver gives none.
	set *eventSet
	// replaced is closed when there is a new set to join.
	replaced chan struct{}
}

// eventSet is closed only when the workers that are joining it have returned from the driver.
type eventSet struct {
	device.Events
	joining sync.WaitGroup
}

// startListener makes the first event set before it returns, so that the first workers find one.
func startListener(s *session) *listener {
	l := &listener{shared: s.shared, cfg: s.cfg, goroutines: &s.goroutines, replaced: make(chan struct{})}
	err := l.renewSet(s.ctx, s.shared.driverLock)
	s.goroutines.Go(func() { l.run(s.ctx, err) })
	return l
}

// watch adds a GPU to the event set, and reports whether it is in it. It must be called again when replaced is closed.
// A nil listener watches nothing.
func (l *listener) watch(gpu device.Handle, key device.Key) (watched bool, replaced <-chan struct{}) {
	if l == nil {
		return false, nil
	}
	l.mu.Lock()
	set, replaced := l.set, l.replaced
	if set != nil {
		set.joining.Add(1)
		defer set.joining.Done()
	}
	l.mu.Unlock()
	return set != nil && set.Watch(gpu, key), replaced
}

// renewSet replaces the event set by an empty one, which the GPUs that still answer then join.
func (l *listener) renewSet(ctx context.Context, lock blocking.Lock) error {
	return lock.Do(ctx, func() error {
		events, err := l.shared.driver.Events()
		if err == nil {
			l.replaceSet(&eventSet{Events: events})
		}
		return err
	})
}

func (l *listener) replaceSet(set *eventSet) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if old := l.set; old != nil {
		l.goroutines.Go(func() {
			old.joining.Wait()
			old.Close()
		})
	}
	close(l.replaced)
	l.set, l.replaced = set, make(chan struct{})
}

// run waits for XIDs until ctx ends. It starts with the error of making the first event set, if there was one.
func (l *listener) run(ctx context.Context, err error) {
	defer l.replaceSet(nil)
	began, backoff := time.Now(), time.Duration(0)
	for ctx.Err() == nil && !errors.Is(err, errors.ErrUnsupported) {
		if err != nil {
			// While a lost GPU is in the set, every wait fails at once.
			if backoff == 0 {
				l.cfg.Log.Warn("Waiting for XIDs failed. It is tried again with the GPUs that still answer.", zap.Error(err))
			}
			backoff = min(max(2*backoff, 100*time.Millisecond), longestBackoff)
			blocking.Sleep(ctx, backoff)
			err = l.renewSet(ctx, l.shared.eventLock)
			continue
		}
		var xid device.Opt[device.GPUXID]
		timeout, asked := pollPeriod(began, longestEventWait), time.Now()
		err = l.shared.eventLock.Do(ctx, func() (err error) {
			ctx, cancel := l.shared.waitContext(ctx)
			defer cancel()
			if l.shared.users.Load() > 1 {
				timeout = min(timeout, device.LongestWait) // the listeners of several receivers take turns
			}
			xid, err = l.set.Wait(ctx, timeout)
			return err
		})
		switch waited := time.Since(asked); {
		case xid.OK:
			backoff = 0
			l.cfg.OnXID(xid.Value)
		case err != nil && waited < longestBackoff:
			// It is still failing, so the backoff goes on growing.
		case err == nil && waited < timeout/2:
			blocking.Sleep(ctx, min(timeout, device.LongestWait)) // an empty set returns at once
		default:
			backoff = 0
		}
	}
}
