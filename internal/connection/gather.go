package connection

import (
	"context"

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

// Gather asks all GPUs at once, and returns when they have answered or the deadline has passed.
func (c *Connection) Gather(deadline context.Context, request device.Request) Result {
	for deadline.Err() == nil {
		// A session that ends in the middle, as for a release, says nothing about the GPUs. So they are asked again.
		if result, complete := c.gatherOnce(deadline, request); complete {
			return result
		}
	}
	return Result{Connection: unresponsive}
}

// gatherOnce asks the workers and the supervisor side by side, so that neither can hold up the other.
func (c *Connection) gatherOnce(deadline context.Context, request device.Request) (result Result, complete bool) {
	reads := map[*worker]*read{}
	ask := func(workers []*worker) {
		for _, w := range workers {
			if _, asked := reads[w]; !asked {
				reads[w] = w.ask(request)
			}
		}
	}
	ask(c.supervisor.current().workers)
	refreshed := c.refresh(deadline)
	state := c.supervisor.current()
	if refreshed {
		if state.ended {
			return Result{}, false
		}
		result.Connection, result.GPUCount = state.status, state.count
		ask(state.workers) // those of GPUs that are new
	} else if result.Connection = unresponsive; len(state.workers) == 0 {
		// After a reload, the calls that are stuck are those of the last connection's workers.
		for _, index := range c.shared.busyIndexes() {
			result.Answers = append(result.Answers, await(deadline, &worker{index: index}, nil))
		}
	}

	for _, w := range state.workers {
		answer := await(deadline, w, reads[w])
		if answer.Err != nil && blocking.Closed(w.stopped) && refreshed {
			return Result{}, false
		}
		result.Answers = append(result.Answers, answer)
	}
	// This comes last, because only the others' answers show whether a failing index still has the GPU that it had.
	for i := range result.Answers {
		if a := &result.Answers[i]; a.Err != nil {
			a.Identity = c.shared.inventory.At(a.Index)
			a.Devices[0].Identity = a.Identity
		}
	}
	return result, true
}

// refresh reports whether the supervisor has brought its state up to date in time. It does not wait for a supervisor
// that is still stuck on the last request.
func (c *Connection) refresh(deadline context.Context) bool {
	if c.lastRefresh != nil && !blocking.Closed(c.lastRefresh) {
		return false
	}
	c.lastRefresh = make(chan struct{})
	c.supervisor.refreshes <- c.lastRefresh
	return blocking.Wait(deadline, c.lastRefresh)
}

// await returns a worker's answer. The read is nil if the worker is still stuck in an earlier one.
func await(deadline context.Context, w *worker, r *read) device.Answer {
	answer := device.Answer{Err: device.ErrUnresponsive}
	if r != nil {
		select {
		case <-r.done:
		case <-w.stopped:
		case <-deadline.Done():
		}
		if blocking.Closed(r.done) {
			answer = r.answer
		}
	}
	if answer.Err != nil {
		answer.Index, answer.Devices = w.index, make([]device.Device, 1)
		if r != nil {
			answer.Devices[0].Result = r.partial.Result()
		}
	}
	return answer
}
