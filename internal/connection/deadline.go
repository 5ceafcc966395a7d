package connection

import (
	"context"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
)

// checksPerTimeout is how often a collection that is kept waiting looks at the workers' progress.
const checksPerTimeout = 10

// deadline measures a collection's timeout by counting checks, and not by the clock. So if this whole process is paused,
// the pause counts as one check, and the driver still gets its time to answer.
type deadline struct {
	ctx     context.Context
	ticker  *time.Ticker
	checks  int
	onCheck func()
}

func newDeadline(ctx context.Context, timeout time.Duration) *deadline {
	return &deadline{ctx: ctx, ticker: time.NewTicker(max(timeout/checksPerTimeout, 1))}
}

func (d *deadline) stop() { d.ticker.Stop() }

func (d *deadline) passed() bool { return d.checks >= checksPerTimeout || d.ctx.Err() != nil }

// wait reports whether done was closed before the deadline passed or abandon was closed.
func (d *deadline) wait(done, abandon <-chan struct{}) bool {
	for !d.passed() && !blocking.Closed(done) && !blocking.Closed(abandon) {
		select {
		case <-done:
		case <-abandon:
		case <-d.ctx.Done():
		case <-d.ticker.C:
			d.checks++
			d.onCheck()
		}
	}
	return blocking.Closed(done)
}
