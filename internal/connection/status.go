package connection

import (
	"errors"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Status returns the state of the driver. When no GPU can be read and none is known to be at fault, the driver is.
func (r *Result) Status() device.DriverStatus {
	showsDriverWorks := func(a device.Answer) bool {
		return a.Err == nil || errors.Is(a.Err, device.ErrLost) || errors.Is(a.Err, device.ErrNeedsReset)
	}
	if r.Connection.State != device.DriverOK || len(r.Answers) == 0 || slices.ContainsFunc(r.Answers, showsDriverWorks) {
		return r.Connection
	}
	err := r.Answers[0].Err
	status := device.DriverStatus{State: device.DriverError, Cause: "no GPU can be read: " + err.Error()}
	switch {
	case errors.Is(err, device.ErrUnresponsive):
		status.State = device.DriverUnresponsive
	case errors.Is(err, device.ErrForbidden):
		status.State = device.DriverNoPermission
	}
	return status
}

// reopenAfter is how long every GPU must fail before the driver is closed and opened again. That is not done sooner,
// because after a driver upgrade an open connection still works, and a new one does not.
const reopenAfter = 20 * time.Second

// ReopenIfDead closes the driver and opens it again if it has long been of no use. Call it after each collection.
func (c *Connection) ReopenIfDead(now time.Time, r *Result) {
	// A driver that hangs cannot be closed.
	worthKeeping := r.Status().State == device.DriverUnresponsive || slices.ContainsFunc(r.Answers, func(a device.Answer) bool {
		return a.Err == nil || errors.Is(a.Err, device.ErrUnresponsive)
	})
	if worthKeeping {
		c.deadSince = device.Opt[time.Time]{}
		return
	}
	if !c.deadSince.OK {
		c.deadSince = device.Some(now)
	}
	// The driver may keep the list of GPUs that it made when it was opened, so an empty one may never fill.
	if r.GPUCount == device.Some(0) || now.Sub(c.deadSince.Value) >= reopenAfter {
		c.deadSince = device.Opt[time.Time]{}
		c.shared.reopen()
	}
}

func statusOf(err error) device.DriverStatus {
	if status, ok := errors.AsType[*device.DriverStatus](err); ok {
		return *status
	}
	return device.DriverStatus{State: device.DriverError, Cause: err.Error()}
}
