// Package blocking makes calls that may never return, such as those to a hung driver or file system, without holding
// up their caller. Such a call cannot be interrupted, so it is left behind, and no second one is started beside it.
package blocking

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// FileTimeout is how long a collection waits for a file under the host's root directory.
const FileTimeout = 250 * time.Millisecond

// Lock is a mutex for which a caller can give up waiting. Make one with NewLock.
type Lock chan struct{}

// NewLock returns a lock that is not held.
func NewLock() Lock { return make(Lock, 1) }

// Do runs f with the lock held. If ctx ends first, it returns ctx's error and f does not run.
func (l Lock) Do(ctx context.Context, f func() error) error {
	select {
	case l <- struct{}{}:
		defer func() { <-l }()
		if err := ctx.Err(); err != nil {
			return err
		}
		return f()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Held reports whether a call of Do is running its function.
func (l Lock) Held() bool { return len(l) > 0 }

// Runner runs calls one at a time, each on a goroutine of its own. The zero Runner is ready for use.
type Runner struct {
	makeLock sync.Once
	lock     Lock
	// abandoned counts the calls that their callers have given up on and that have not returned.
	abandoned atomic.Int32
}

// Stuck reports whether a call that was given up on has still not returned.
func (r *Runner) Stuck() bool { return r.abandoned.Load() > 0 }

// Call returns the result of f, or false if ctx ends first. While the runner is stuck it returns false at once and does
// not run f, so a hang costs one goroutine and one wait however long it lasts. f may outlive Call, and must share
// nothing with the caller that is not safe for concurrent use.
func Call[T any](ctx context.Context, r *Runner, f func() T) (result T, ok bool) {
	if r.Stuck() {
		return result, false
	}
	r.makeLock.Do(func() { r.lock = NewLock() })
	var (
		value T
		ran   bool
		done  = make(chan struct{})
		// settled is set by whichever comes first: f returning, or the caller giving up.
		settled atomic.Bool
	)
	go func() {
		defer close(done)
		ran = r.lock.Do(ctx, func() error { value = f(); return nil }) == nil
		if settled.Swap(true) {
			r.abandoned.Add(-1)
		}
	}()
	if !Wait(ctx, done) && !settled.Swap(true) {
		r.abandoned.Add(1)
		return result, false
	}
	<-done
	return value, ran
}

// Wait reports whether done was closed before ctx ended.
func Wait(ctx context.Context, done <-chan struct{}) bool {
	select {
	case <-done:
	case <-ctx.Done():
	}
	return Closed(done)
}

// Closed reports whether done is closed, without waiting.
func Closed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// Sleep returns when d has passed or ctx has ended.
func Sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
