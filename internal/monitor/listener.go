package monitor

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/connection"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const (
	// longestWatch is long, because each return to Go and back costs far more than the wait.
	longestWatch = time.Minute
	longestPause = 5 * time.Second
)

// listener waits for the XIDs of one connection. Each worker adds its own GPU to
// the event set, since that call can hang.
type listener struct {
	access *Access
	report func(device.GPUXID)
	log    *zap.Logger

	running *sync.WaitGroup

	mu  sync.Mutex
	set *eventSet
	// renewed is closed when there is a new set to join.
	renewed chan struct{}
}

// eventSet is freed once the workers that are joining it are out of the driver.
type eventSet struct {
	device.Events
	joining sync.WaitGroup
}

// watch reports whether the GPU's XIDs are heard, and returns a channel that is
// closed when it must be called again. A nil listener hears none.
func (l *listener) watch(handle device.Handle) (bool, <-chan struct{}) {
	if l == nil {
		return false, nil
	}
	l.mu.Lock()
	set, renewed := l.set, l.renewed
	if set != nil {
		set.joining.Add(1)
		defer set.joining.Done()
	}
	l.mu.Unlock()
	return set != nil && set.Watch(handle, device.Key(handle.Identity().UUID)), renewed
}

// renew replaces the event set by an empty one, which the GPUs that still answer then join.
func (l *listener) renew(ctx context.Context, through gate) error {
	return through.do(ctx, func() error {
		events, err := l.access.driver.Events()
		if err == nil {
			l.replace(&eventSet{Events: events})
		}
		return err
	})
}

func (l *listener) replace(set *eventSet) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if old := l.set; old != nil {
		l.running.Go(func() {
			old.joining.Wait()
			old.Close()
		})
	}
	close(l.renewed)
	l.set, l.renewed = set, make(chan struct{})
}

// run goes on from the first renew, which gave err.
func (l *listener) run(ctx context.Context, err error) {
	defer l.replace(nil)
	began, backoff := time.Now(), time.Duration(0)
	for ctx.Err() == nil && !errors.Is(err, errors.ErrUnsupported) {
		if err != nil {
			// A wait fails at once, and goes on failing, while a lost GPU is in the set.
			if backoff == 0 {
				l.log.Warn("Waiting for XIDs failed. It is tried again with the GPUs that still answer.", zap.Error(err))
			}
			backoff = min(max(2*backoff, 100*time.Millisecond), longestPause)
			blocking.Sleep(ctx, backoff)
			err = l.renew(ctx, l.access.waiting)
			continue
		}
		var xid device.Opt[device.GPUXID]
		timeout, asked := connection.PollPeriod(began, longestWatch), time.Now()
		err = l.access.waiting.do(ctx, func() (err error) {
			turn, end := l.access.turn(ctx)
			defer end()
			if l.access.users.Load() > 1 {
				timeout = min(timeout, device.LongestWait) // receivers take turns
			}
			xid, err = l.set.Wait(turn, timeout)
			return err
		})
		switch waited := time.Since(asked); {
		case xid.OK:
			backoff = 0
			l.report(xid.Value)
		case err != nil && waited < longestPause:
		case err != nil:
			backoff = 0 // it had been working
		case waited < timeout/2:
			blocking.Sleep(ctx, min(timeout, device.LongestWait)) // the set is empty
		default:
			backoff = 0
		}
	}
}
