package monitor

import (
	"context"
	"errors"
	"sync"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
)

// Access is a process's one way to the driver. It outlives monitors, so that one
// started during a hang waits behind the stuck call and does not add another.
type Access struct {
	driver gpu.Driver
	// library admits one call about the driver as a whole, and guards users.
	library gate
	users   int

	mu    sync.Mutex
	slots map[int]*slot
	// ending is closed to make every monitor let go of the present connection.
	ending chan struct{}
}

// slot is the GPU at one index.
type slot struct {
	gate gate
	// identity is the last one read, so that a GPU which no longer answers keeps its name.
	identity gpu.Identity
}

// NewAccess returns the access to a driver. Make one for each process.
func NewAccess(driver gpu.Driver) *Access {
	return &Access{driver: driver, library: make(gate, 1), slots: map[int]*slot{}}
}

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
		if a.users == 0 {
			if err := a.driver.Init(); err != nil {
				return err
			}
		}
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.users == 0 {
			a.ending = make(chan struct{})
		} else if closed(a.ending) {
			return errEnding
		}
		a.users++
		ending = a.ending
		return nil
	})
	return ending, err
}

// reconnect ends the present connection for all its users, who then make a new one.
func (a *Access) reconnect() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.ending != nil && !closed(a.ending) {
		close(a.ending)
	}
}

func (a *Access) disconnect() {
	_ = a.library.do(context.Background(), func() error { // cannot fail
		if a.users--; a.users == 0 {
			a.driver.Shutdown()
		}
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

func (a *Access) slot(index int) *slot {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.slots[index] == nil {
		a.slots[index] = &slot{gate: make(gate, 1), identity: gpu.Identity{Index: index}}
	}
	return a.slots[index]
}

func (a *Access) identity(s *slot) gpu.Identity {
	a.mu.Lock()
	defer a.mu.Unlock()
	return s.identity
}

// remember keeps id, unless it is what little a sick GPU still says of itself.
func (a *Access) remember(s *slot, id gpu.Identity) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if id.Name != "" || id.UUID != s.identity.UUID {
		s.identity = id
	}
}
