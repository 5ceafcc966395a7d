package connection

import (
	"errors"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// ownOutcomes are the errors that say something about one GPU, and nothing against the driver.
var ownOutcomes = []error{device.ErrLost, device.ErrNeedsReset, device.ErrUnresponsive, device.ErrPending}

// Status returns the state of the driver. When no GPU can be read and none is known to be at fault, the driver is.
func (r *Result) Status() device.DriverStatus {
	showsDriverWorks := func(a device.Answer) bool {
		// A node's only GPU that gives its identity and then fails has been reached through a working driver.
		failsAlone := len(r.Answers) == 1 && a.Identified && !errors.Is(a.Err, device.ErrForbidden)
		return a.Err == nil || failsAlone || slices.ContainsFunc(ownOutcomes, func(own error) bool { return errors.Is(a.Err, own) })
	}
	if r.Connection.State != device.DriverOK || len(r.Answers) == 0 || slices.ContainsFunc(r.Answers, showsDriverWorks) {
		return r.Connection
	}
	err := r.Answers[0].Err
	if slices.ContainsFunc(r.Answers, func(a device.Answer) bool { return errors.Is(a.Err, device.ErrDriverStalled) }) {
		err = device.ErrDriverStalled
	}
	status := device.DriverStatus{State: device.DriverError, Cause: "no GPU can be read: " + err.Error()}
	switch {
	case errors.Is(err, device.ErrDriverStalled):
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
		return a.Err == nil || device.Unfinished(a.Err)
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
