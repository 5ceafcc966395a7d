package connection

import (
	"context"
	"errors"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Result is what the driver gave in one collection.
type Result struct {
	// Connection is the state of the calls about the driver as a whole. See Status for what is reported.
	Connection device.DriverStatus
	GPUCount   device.Opt[int]
	// Answers has one for each GPU, in the order of their indexes.
	Answers []device.Answer
}

var unresponsive = device.DriverStatus{State: device.DriverUnresponsive, Cause: device.ErrUnresponsive.Error()}

// Gather asks all GPUs at once, and returns when they have answered, the timeout has passed or ctx has ended.
func (c *Connection) Gather(ctx context.Context, timeout time.Duration, request device.Request) Result {
	deadline := newDeadline(ctx, timeout)
	defer deadline.stop()
	for !deadline.passed() {
		// A session that ends in the middle, as for a release, says nothing about the GPUs. So they are asked again.
		if result, complete := c.gatherOnce(deadline, request); complete {
			return result
		}
	}
	return Result{Connection: unresponsive}
}

// gatherOnce asks the workers and the supervisor side by side, so that neither can hold up the other.
func (c *Connection) gatherOnce(deadline *deadline, request device.Request) (result Result, complete bool) {
	asked := map[*worker]bool{}
	ask := func(workers []*worker) {
		for _, w := range workers {
			if !asked[w] {
				asked[w] = true
				w.ask(request)
			}
		}
	}
	deadline.onCheck = func() {
		for w := range asked {
			w.checkProgress()
		}
	}
	ask(c.supervisor.current().workers)
	stillStuck := c.lastRefresh != nil && !blocking.Closed(c.lastRefresh)
	refreshed := !stillStuck && c.refresh(deadline)
	state := c.supervisor.current()
	if refreshed {
		if state.ended {
			return Result{}, false
		}
		ask(state.workers) // those of GPUs that are new
	}

	for _, w := range state.workers {
		// One that was stalled already is not waited for, unless it has moved since.
		if w.checkProgress(); !w.progress.stalled {
			deadline.wait(w.current.done, w.stopped)
		}
		if refreshed && blocking.Closed(w.stopped) && !w.current.succeeded() {
			return Result{}, false
		}
	}
	result.Answers = takeAnswers(state.workers, refreshed)
	result.Connection, result.GPUCount = state.status, state.count
	// A count that is only slow, like every other call, is no fault of the driver.
	if !refreshed && (stillStuck || !anyMoving(result.Answers)) {
		result.Connection, result.GPUCount = unresponsive, device.Opt[int]{}
	}
	if !refreshed && len(state.workers) == 0 {
		// After a reload, the calls that are stuck are those of the last connection's workers.
		for _, index := range c.shared.busyIndexes() {
			result.Answers = append(result.Answers, failure(index, device.ErrDriverStalled, nil))
		}
	}
	// This comes last, because only the others' answers show whether a failing index still has the GPU that it had.
	for i := range result.Answers {
		if a := &result.Answers[i]; a.Err != nil {
			a.Identity = c.shared.inventory.At(a.Index)
			a.Devices[0].Identity = a.Identity
			// Waking a node's only GPU can take the driver a long time, so that one is not blamed before it has answered once.
			if len(result.Answers) == 1 && a.UUID == "" && errors.Is(a.Err, device.ErrUnresponsive) {
				a.Err = device.ErrDriverStalled
			}
		}
	}
	return result, true
}

// refresh reports whether the supervisor has brought its state up to date in time.
func (c *Connection) refresh(deadline *deadline) bool {
	c.lastRefresh = make(chan struct{})
	c.supervisor.refreshes <- c.lastRefresh
	return deadline.wait(c.lastRefresh, nil)
}
