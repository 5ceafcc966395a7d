package connection

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Inventory is told what the driver says of each GPU's identity, and gives the GPU its key.
type Inventory interface {
	// Connected says that the driver has been opened anew, and so has listed its GPUs anew.
	Connected()
	// Note returns the identity with its key, and with what is known from earlier.
	Note(device.Identity) device.Identity
	// At returns the GPU that was last at an index, or a placeholder.
	At(index int) device.Identity
}

// Shared is the process's one way to the driver. Its locks outlast a config reload, so a connection that starts during
// a hang waits behind the stuck call, and a hang costs one thread however long it lasts.
type Shared struct {
	driver    device.Driver
	inventory Inventory
	// driverLock is held for each call about the driver as a whole, and eventLock for each wait for events.
	driverLock, eventLock blocking.Lock
	// users counts the sessions that hold the driver open. It changes only under driverLock.
	users atomic.Int32

	mu sync.Mutex // guards all following fields
	// gpuLocks has the lock that is held for the calls to the GPU at each index.
	gpuLocks map[int]blocking.Lock
	// closing is closed to make every session let go of the driver.
	closing chan struct{}
	// interruptWait cuts the present wait for events short.
	interruptWait context.CancelFunc
}

// NewShared makes no driver call. Make one for each process.
func NewShared(driver device.Driver, inventory Inventory) *Shared {
	return &Shared{
		driver: driver, inventory: inventory, driverLock: blocking.NewLock(), eventLock: blocking.NewLock(),
		gpuLocks: map[int]blocking.Lock{}, interruptWait: func() {},
	}
}

// unused reports whether the process has let go of the driver.
func (s *Shared) unused() bool { return s.users.Load() == 0 }

var errClosing = errors.New("the driver has not been closed yet")

// open opens the driver, unless another session has. If it succeeds, the caller must call close, at the latest when
// closing is closed.
func (s *Shared) open(ctx context.Context) (closing <-chan struct{}, err error) {
	err = s.driverLock.Do(ctx, func() error {
		if s.unused() {
			if err := s.driver.Init(); err != nil {
				return err
			}
			s.inventory.Connected()
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.unused() {
			s.closing = make(chan struct{})
		} else if blocking.Closed(s.closing) {
			return errClosing
		}
		s.users.Add(1)
		s.interruptWait() // so that the new session's listener gets its turn
		closing = s.closing
		return nil
	})
	return closing, err
}

// close shuts the driver down if the caller was its last user.
func (s *Shared) close() {
	_ = s.driverLock.Do(context.Background(), func() error { // cannot fail
		if s.users.Load() == 1 {
			s.driver.Shutdown()
		}
		s.users.Add(-1)
		return nil
	})
}

// reopen ends every session. Each connection then starts a new one.
func (s *Shared) reopen() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing != nil && !blocking.Closed(s.closing) {
		close(s.closing)
	}
}

// waitContext returns the context for one wait for events. It ends when another session opens the driver.
func (s *Shared) waitContext(ctx context.Context) (context.Context, context.CancelFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, s.interruptWait = context.WithCancel(ctx)
	return ctx, s.interruptWait
}

func (s *Shared) count(ctx context.Context) (count int, err error) {
	err = s.driverLock.Do(ctx, func() error {
		count, err = s.driver.Count()
		return err
	})
	return count, err
}

func (s *Shared) gpuLock(index int) blocking.Lock {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.gpuLocks[index] == nil {
		s.gpuLocks[index] = blocking.NewLock()
	}
	return s.gpuLocks[index]
}

// busyIndexes returns, in order, the indexes of the GPUs to which a call is under way.
func (s *Shared) busyIndexes() []int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.gpuLocks)), func(index int) bool { return !s.gpuLocks[index].Held() })
}
