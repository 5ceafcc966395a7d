package monitor

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
)

const (
	firstRetry = time.Second
	lastRetry  = 15 * time.Second
)

// link is the goroutine that connects to the driver, counts the GPUs and keeps a worker for each.
type link struct {
	access *Access
	plan   *plan
	// requests asks for the state to be brought up to date, and each is closed when it is.
	requests chan chan struct{}
	done     chan struct{}
	// pending is the last request. It belongs to the collecting goroutine.
	pending chan struct{}

	mu    sync.Mutex
	state linkState
}

type linkState struct {
	status  gpu.DriverStatus
	count   gpu.Opt[int]
	workers []*worker
}

func startLink(ctx context.Context, access *Access, plan *plan) *link {
	l := &link{
		access: access, plan: plan,
		requests: make(chan chan struct{}, 1), done: make(chan struct{}),
	}
	go l.run(ctx)
	return l
}

// refresh returns a channel that is closed once the state is up to date, or nil
// if the link is still stuck on the last request.
func (l *link) refresh() <-chan struct{} {
	if l.pending != nil && !closed(l.pending) {
		return nil
	}
	l.pending = make(chan struct{})
	l.requests <- l.pending
	return l.pending
}

func (l *link) current() linkState {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state
}

func (l *link) publish(state linkState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state = state
}

func (l *link) run(ctx context.Context) {
	defer close(l.done)
	for retry := firstRetry; ctx.Err() == nil; {
		switch ending, err := l.access.connect(ctx); {
		case errors.Is(err, errEnding):
			pause(ctx, 50*time.Millisecond)
		case err != nil:
			l.publish(linkState{status: statusOf(err)})
			l.rest(ctx, retry)
			retry = min(2*retry, lastRetry)
		default:
			retry = firstRetry
			l.serve(ctx, ending)
			l.access.disconnect()
		}
	}
}

// rest answers requests with the state as it is.
func (l *link) rest(ctx context.Context, d time.Duration) {
	for over := time.After(d); ; {
		select {
		case request := <-l.requests:
			close(request)
		case <-over:
			return
		case <-ctx.Done():
			return
		}
	}
}

// serve returns when the connection is to end and no worker is in the driver.
func (l *link) serve(ctx context.Context, ending <-chan struct{}) {
	var (
		running sync.WaitGroup
		state   linkState
	)
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		cancel()
		l.publish(linkState{status: state.status})
		running.Wait()
	}()
	for {
		select {
		case request := <-l.requests:
			state = l.recount(ctx, state.workers, &running)
			l.publish(state)
			close(request)
		case <-ending:
			return
		case <-ctx.Done():
			return
		}
	}
}

// recount leaves the workers as they are if the count fails, since they may still be answered.
func (l *link) recount(ctx context.Context, workers []*worker, running *sync.WaitGroup) linkState {
	count, err := l.access.count(ctx)
	if err != nil {
		return linkState{status: statusOf(err), workers: workers}
	}
	for len(workers) > count {
		workers[len(workers)-1].stop()
		workers = slices.Clip(workers[:len(workers)-1])
	}
	for len(workers) < count {
		workers = append(workers, startWorker(ctx, l.access, l.plan, len(workers), running))
	}
	return linkState{count: gpu.Some(count), workers: workers}
}

func statusOf(err error) gpu.DriverStatus {
	if status, ok := errors.AsType[*gpu.DriverStatus](err); ok {
		return *status
	}
	return gpu.DriverStatus{State: gpu.DriverError, Cause: err.Error()}
}
