package monitor

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/connection"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const (
	firstRetry = time.Second
	lastRetry  = 15 * time.Second
	// releasePoll and device.LongestWait together keep a release within 2 s.
	releasePoll = time.Second
)

// link is the goroutine that connects to the driver, counts the GPUs and keeps a worker for each.
type link struct {
	access *Access
	plan   *plan
	// newListener is nil if XIDs are not wanted.
	newListener func() *listener
	// beforeRelease takes in the XIDs that came before a release, since only those can be cured in it.
	beforeRelease func()
	// requests asks for the state to be brought up to date, and each is closed when it is.
	requests chan chan struct{}
	// done is closed when the link has ended and every connection that it made is undone.
	done chan struct{}
	// pending is the last request. It belongs to the collecting goroutine.
	pending chan struct{}

	closing sync.WaitGroup
	// changed is when the release file last came or went.
	changed  time.Time
	released bool

	mu    sync.Mutex
	state linkState
}

type linkState struct {
	status  device.DriverStatus
	count   device.Opt[int]
	workers []*worker
	// ended is true from the end of a connection until there is a new state.
	ended bool
}

// session is what runs on one connection to the driver.
type session struct {
	ctx      context.Context
	running  sync.WaitGroup
	listener *listener
}

func startLink(ctx context.Context, access *Access, plan *plan, newListener func() *listener, beforeRelease func()) *link {
	l := &link{
		access: access, plan: plan, newListener: newListener, beforeRelease: beforeRelease,
		requests: make(chan chan struct{}, 1), done: make(chan struct{}),
	}
	go l.run(ctx)
	return l
}

// refresh returns a channel that is closed once the state is up to date, or nil
// if the link is still stuck on the last request.
func (l *link) refresh() <-chan struct{} {
	if l.pending != nil && !blocking.Closed(l.pending) {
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
	defer l.closing.Wait()
	for retry := firstRetry; ctx.Err() == nil; {
		if l.releaseChanged(); l.released {
			if l.access.idle() {
				l.beforeRelease()
				l.access.noteRelease()
			}
			l.attend(ctx, nil, l.releasedState)
			retry = firstRetry
			continue
		}
		switch ending, err := l.access.connect(ctx); {
		case errors.Is(err, errEnding):
			blocking.Sleep(ctx, 50*time.Millisecond)
		case err != nil:
			resting, cancel := context.WithTimeout(ctx, retry)
			l.attend(resting, nil, func() linkState { return linkState{status: statusOf(err)} })
			cancel()
			retry = min(2*retry, lastRetry)
		default:
			retry = firstRetry
			l.serve(ctx, ending)
		}
	}
}

// releaseChanged looks for the release file.
func (l *link) releaseChanged() bool {
	_, err := os.Lstat(l.plan.ReleaseFile)
	if exists := err == nil; exists != l.released {
		l.released, l.changed = exists, time.Now()
		return true
	}
	return false
}

func (l *link) releasedState() linkState {
	if !l.access.idle() {
		return linkState{status: device.DriverStatus{State: device.DriverUnresponsive, Cause: "the release file exists, but a stuck call or another receiver still holds the driver"}}
	}
	return linkState{status: device.DriverStatus{State: device.DriverReleased, Cause: l.plan.ReleaseFile + " exists"}}
}

// attend answers requests until ctx ends, until is closed, or the release file comes or goes.
func (l *link) attend(ctx context.Context, until <-chan struct{}, state func() linkState) {
	origin := time.Now()
	untilPoll := func() time.Duration {
		if soon := connection.PollPeriod(l.changed, releasePoll); soon < releasePoll {
			return soon
		}
		return time.Until(connection.NextTick(origin, releasePoll))
	}
	poll := time.NewTimer(untilPoll())
	defer poll.Stop()
	for {
		select {
		case request := <-l.requests:
			origin = time.Now()
			l.publish(state())
			close(request)
		case <-poll.C:
			if l.releaseChanged() {
				return
			}
			poll.Reset(untilPoll())
		case <-until:
			return
		case <-ctx.Done():
			return
		}
	}
}

// serve uses one connection. A call that is stuck when that ends keeps it open
// in the background, and does not keep the other GPUs from being read again.
func (l *link) serve(ctx context.Context, ending <-chan struct{}) {
	connected, cancel := context.WithCancel(ctx)
	c := &session{ctx: connected}
	var state linkState
	if l.newListener != nil {
		c.listener = l.newListener()
		c.listener.running, c.listener.renewed = &c.running, make(chan struct{})
		err := c.listener.renew(connected, l.access.library)
		c.running.Go(func() { c.listener.run(connected, err) })
		// NVML keeps no XID for later, so the GPUs are listened to before any collection asks for them.
		state = l.recount(c, nil)
	}
	l.attend(ctx, ending, func() linkState {
		state = l.recount(c, state.workers)
		return state
	})

	cancel()
	l.publish(linkState{ended: true})
	undone := make(chan struct{})
	l.closing.Go(func() {
		defer close(undone)
		c.running.Wait()
		l.access.disconnect()
	})
	patience, stop := context.WithTimeout(ctx, stopGrace)
	defer stop()
	blocking.Wait(patience, undone)
}

// recount leaves the workers as they are if the count fails, since they may still be answered.
func (l *link) recount(c *session, workers []*worker) linkState {
	count, err := l.access.count(c.ctx)
	if err != nil {
		return linkState{status: statusOf(err), workers: workers}
	}
	for len(workers) > count {
		workers[len(workers)-1].stop()
		workers = slices.Clip(workers[:len(workers)-1])
	}
	for len(workers) < count {
		workers = append(workers, startWorker(c, l.access, l.plan, len(workers)))
	}
	return linkState{count: device.Some(count), workers: workers}
}

func statusOf(err error) device.DriverStatus {
	if status, ok := errors.AsType[*device.DriverStatus](err); ok {
		return *status
	}
	return device.DriverStatus{State: device.DriverError, Cause: err.Error()}
}
