package connection

import (
	"errors"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// A read that misses its deadline can mean three things, and this file tells them apart. If calls keep returning, the
// driver is slow. If none does for any GPU, the driver has stalled: some calls take a lock that all GPUs share, so one
// sick GPU can stop them all, and nothing shows which. Only if the others go on is the GPU itself unresponsive.

const (
	// A worker has stalled when no call has returned for half of the timeout, and for at least shortestStall.
	checksPerStall = checksPerTimeout / 2
	shortestStall  = 400 * time.Millisecond
	// callsAsProof is how many calls to another GPU must return during a stall to show that the driver works. A driver
	// that serves its GPUs slowly and in turn gives each of the others about one.
	callsAsProof = 10
)

// progress is what the collecting goroutine has seen of a worker's calls.
type progress struct {
	// calls is the driver's count of the calls that have returned, and moved when that was last seen to change.
	calls uint64
	moved time.Time
	// quietChecks counts the checks since then.
	quietChecks int
	stalled     bool
	// othersCalls has the other workers' counts from when the stall was first seen.
	othersCalls map[*worker]uint64
}

// checkProgress notes whether a call has returned since the last check.
func (w *worker) checkProgress() {
	if calls := w.driver.Progress(w.index); calls != w.progress.calls || blocking.Closed(w.current.done) {
		w.progress = progress{calls: calls, moved: time.Now()}
	} else {
		w.progress.quietChecks++
	}
}

// takeAnswers returns an answer for each worker, whether or not its read has finished.
func takeAnswers(workers []*worker, driverAnswers bool) []device.Answer {
	answers, finished := make([]device.Answer, len(workers)), make([]bool, len(workers))
	succeeded, moving := 0, 0
	for i, w := range workers {
		p := &w.progress
		finished[i] = blocking.Closed(w.current.done)
		p.stalled = !finished[i] && p.quietChecks > checksPerStall && time.Since(p.moved) >= shortestStall
		if finished[i] && w.current.succeeded() {
			succeeded++
		} else if !finished[i] && !p.stalled {
			moving++
		}
	}
	// A node's only GPU has no others to be compared with. There it is enough that the driver still counts its GPUs.
	aloneUnfinished := succeeded == len(workers)-1 && (len(workers) > 1 || driverAnswers)
	for i, w := range workers {
		var err error
		switch {
		case finished[i]:
		case !w.progress.stalled:
			err = device.ErrPending
		case w.othersWentOn(workers) || aloneUnfinished:
			err = device.ErrUnresponsive
		case moving > 0:
			err = device.ErrPending // it may only be waiting for its turn
		default:
			err = device.ErrDriverStalled
		}
		answers[i] = w.takeAnswer(err)
	}
	return answers
}

// othersWentOn reports whether the driver has served another GPU during this worker's stall.
func (w *worker) othersWentOn(workers []*worker) bool {
	if w.progress.othersCalls == nil {
		w.progress.othersCalls = map[*worker]uint64{}
		for _, other := range workers {
			w.progress.othersCalls[other] = w.driver.Progress(other.index)
		}
	}
	return slices.ContainsFunc(workers, func(other *worker) bool {
		before, known := w.progress.othersCalls[other]
		return known && w.driver.Progress(other.index)-before >= callsAsProof
	})
}

// takeAnswer returns the newest answer that has not been taken. unfinished says why the present read has none, or is nil.
func (w *worker) takeAnswer(unfinished error) device.Answer {
	r := w.current
	if unfinished != nil && w.late != nil {
		r = w.late
	}
	w.late = nil
	if r != w.current || unfinished == nil {
		answer := r.answer
		if r.taken = true; answer.Err != nil {
			answer = failure(w.index, answer.Err, r)
			answer.Watched, answer.Identified = r.answer.Watched, r.answer.Identified
		}
		answer.Missed = errors.Is(unfinished, device.ErrUnresponsive)
		return answer
	}
	if errors.Is(unfinished, device.ErrPending) {
		answer := failure(w.index, unfinished, nil)
		answer.Devices[0].Pending = true
		return answer
	}
	return failure(w.index, unfinished, r)
}

// failure returns the answer of a GPU that gave no whole one. It has the readings that r has got, the first time.
func failure(index int, err error, r *read) device.Answer {
	answer := device.Answer{Identity: device.Identity{Index: index}, Err: err, Devices: make([]device.Device, 1)}
	if r != nil && !r.partialTaken {
		r.partialTaken = true
		answer.Devices[0].Result, answer.Devices[0].Time = r.partial.Result(), r.request.Began
		// The list of processes comes only with a whole answer. With these, the empty one would count as complete.
		answer.Devices[0].Drop(device.ProcessCount)
		answer.Devices[0].Drop(device.ProcessUtilization)
	}
	return answer
}

// anyMoving reports whether the driver is at least making progress with some GPU.
func anyMoving(answers []device.Answer) bool {
	return slices.ContainsFunc(answers, func(a device.Answer) bool { return a.Err == nil || errors.Is(a.Err, device.ErrPending) })
}
