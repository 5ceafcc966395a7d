package allocation

import (
	"context"
	"sync"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
)

// background is the part of a Source that stands between its callers and the goroutine that asks. That goroutine takes
// requests from wake, and closes done when it ends.
type background struct {
	wake, done chan struct{}

	// mu guards all following fields.
	mu     sync.Mutex
	latest Answer
	// tried is when the last question that has been answered or has failed was asked. next is closed when that changes.
	tried time.Time
	next  chan struct{}
}

// newBackground has none as its answer, and a first request waiting.
func newBackground(none Answer) *background {
	b := &background{wake: make(chan struct{}, 1), done: make(chan struct{}), latest: none, next: make(chan struct{})}
	b.Refresh()
	return b
}

func (b *background) Refresh() {
	select {
	case b.wake <- struct{}{}:
	default:
	}
}

func (b *background) Await(ctx context.Context, since time.Time) {
	for ctx.Err() == nil {
		b.mu.Lock()
		tried, next := b.tried, b.next
		b.mu.Unlock()
		if !tried.Before(since) {
			return
		}
		blocking.Wait(ctx, next)
	}
}

func (b *background) Latest() Answer {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.latest
}

func (b *background) Wait(ctx context.Context) { blocking.Wait(ctx, b.done) }

func (b *background) setLatest(answer Answer) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.latest = answer
}

// noteTried releases those who await what was asked at this time. Its answer must have been set by then.
func (b *background) noteTried(asked time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	close(b.next)
	b.tried, b.next = asked, make(chan struct{})
}
