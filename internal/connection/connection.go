// Package connection keeps the driver open, and makes every call to it. A driver call cannot be interrupted and may
// never return, so each is made by a goroutine that nothing has to wait for: a supervisor for the driver as a whole,
// a worker for each GPU, and a listener for XIDs.
package connection

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Reader decides which calls are made to one GPU. Only that GPU's worker calls it.
type Reader interface {
	// Read returns the GPU, then its MIG devices. It also writes the GPU's readings to out as they come.
	Read(gpu device.Handle, id device.Identity, request device.Request, out *device.ResultWriter) ([]device.Device, error)
	// NextSample returns when Sample is next due. Both are called only while the last Read has succeeded.
	NextSample() device.Opt[time.Time]
	Sample(now time.Time)
}

// Config says what a connection reads.
type Config struct {
	// Devices selects the GPUs that are read. The others are only identified.
	Devices   device.Selection
	NewReader func() Reader
	// OnXID is given each XID that the driver sends. If it is nil, none is listened for.
	OnXID func(device.GPUXID)
	// ReleaseFile is a path. While it exists the driver is let go, so that an operator can reset a GPU.
	ReleaseFile string
	// OnRelease is called when the process has let go of the driver for that reason.
	OnRelease func()
	Log       *zap.Logger
}

// Connection is one monitor's use of the driver. Gather and ReopenIfDead belong to the goroutine that collects.
type Connection struct {
	shared     *Shared
	supervisor *supervisor
	// lastRefresh is closed when the supervisor has answered the last request for its state.
	lastRefresh chan struct{}
	// deadSince is the first of the collections in a row in which no GPU answered.
	deadSince device.Opt[time.Time]
}

// Start returns at once. It connects in the background, and again whenever it has to, until ctx ends.
func Start(ctx context.Context, shared *Shared, cfg Config) *Connection {
	return &Connection{shared: shared, supervisor: startSupervisor(ctx, shared, &cfg)}
}

// StopGrace is how long a driver call is waited for when its session ends. One that takes longer is left behind, and
// the driver is let go when it returns.
const StopGrace = device.LongestWait + time.Second

// Wait returns when all goroutines of a connection whose context has ended are gone, after StopGrace, or when ctx ends.
func (c *Connection) Wait(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, StopGrace)
	defer cancel()
	blocking.Wait(ctx, c.supervisor.done)
}
