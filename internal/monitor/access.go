package monitor

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/health"
)

// Access is a process's one way to the driver. It outlives monitors, so that one
// started during a hang waits behind the stuck call and does not add another.
type Access struct {
	driver device.Driver
	// library admits one call about the driver as a whole, and waiting one wait for events.
	library, waiting gate
	// users changes only within library.
	users atomic.Int32
	memory

	endingMu sync.Mutex
	// ending is closed to make every monitor let go of the present connection.
	ending chan struct{}
	// endTurn cuts the present wait for events short.
	endTurn context.CancelFunc
}

// NewAccess returns the access to a driver. Make one for each process.
func NewAccess(driver device.Driver) *Access {
	return &Access{
		driver: driver, library: make(gate, 1), waiting: make(gate, 1), endTurn: func() {},
		memory: memory{slots: map[int]*slot{}, seen: map[string]device.Identity{}, records: map[string]*health.Record{}, handovers: map[string]handover{}},
	}
}

// idle reports whether the driver has been let go.
func (a *Access) idle() bool { return a.users.Load() == 0 }

// gate is a lock that can be given up waiting for.
type gate chan struct{}

// do runs f alone, unless ctx ends first.
func (g gate) do(ctx context.Context, f func() error) error {
	select {
	case g <- struct{}{}:
		defer func() { <-g }()
		if err := ctx.Err(); err != nil {
			return err
		}
		return f()
	case <-ctx.Done():
		return ctx.Err()
	}
}

var errEnding = errors.New("the last connection has not ended yet")

// connect must be paired with disconnect if it succeeds, which is due when ending is closed.
func (a *Access) connect(ctx context.Context) (ending <-chan struct{}, err error) {
	err = a.library.do(ctx, func() error {
		if a.idle() {
			if err := a.driver.Init(); err != nil {
				return err
			}
		}
		a.endingMu.Lock()
		defer a.endingMu.Unlock()
		if a.idle() {
			a.ending = make(chan struct{})
		} else if blocking.Closed(a.ending) {
			return errEnding
		}
		a.users.Add(1)
		a.endTurn()
		ending = a.ending
		return nil
	})
	return ending, err
}

// turn returns the context of one wait for events. It ends when another monitor connects.
func (a *Access) turn(ctx context.Context) (context.Context, context.CancelFunc) {
	a.endingMu.Lock()
	defer a.endingMu.Unlock()
	ctx, a.endTurn = context.WithCancel(ctx)
	return ctx, a.endTurn
}

// reconnect ends the present connection for all its users, who then make a new one.
func (a *Access) reconnect() {
	a.endingMu.Lock()
	defer a.endingMu.Unlock()
	if a.ending != nil && !blocking.Closed(a.ending) {
		close(a.ending)
	}
}

func (a *Access) disconnect() {
	_ = a.library.do(context.Background(), func() error { // cannot fail
		if a.users.Load() == 1 {
			a.driver.Shutdown()
		}
		a.users.Add(-1)
		return nil
	})
}

func (a *Access) count(ctx context.Context) (count int, err error) {
	err = a.library.do(ctx, func() error {
		count, err = a.driver.Count()
		return err
	})
	return count, err
}
