package connection

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const (
	firstRetry   = time.Second
	longestRetry = 15 * time.Second
	// ReleasePoll is how often the release file is looked for. With device.LongestWait, it keeps a release within 2 s.
	ReleasePoll = time.Second
)

// supervisor is the goroutine that opens the driver, counts the GPUs and keeps a worker for each.
type supervisor struct {
	shared *Shared
	cfg    *Config
	// refreshes asks for the state to be brought up to date. Each channel that it carries is closed when that is done.
	refreshes chan chan struct{}
	// done is closed when the supervisor has returned and all its sessions have let go of the driver.
	done chan struct{}

	// Only the supervisor's goroutine uses these.
	released       bool
	releaseChanged time.Time
	endingSessions sync.WaitGroup

	mu    sync.Mutex // guards state
	state state
}

// state is what the supervisor last found.
type state struct {
	status  device.DriverStatus
	count   device.Opt[int]
	workers []*worker
	// ended is true from the end of a session until the next refresh.
	ended bool
}

func startSupervisor(ctx context.Context, shared *Shared, cfg *Config) *supervisor {
	s := &supervisor{shared: shared, cfg: cfg, refreshes: make(chan chan struct{}, 1), done: make(chan struct{})}
	go s.run(ctx)
	return s
}

func (s *supervisor) current() state {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

func (s *supervisor) publish(state state) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state = state
}

func (s *supervisor) run(ctx context.Context) {
	defer close(s.done)
	defer s.endingSessions.Wait()
	for retry := firstRetry; ctx.Err() == nil; {
		if s.pollReleaseFile(); s.released {
			if s.shared.unused() {
				s.cfg.OnRelease()
			}
			s.answerRefreshes(ctx, nil, s.releasedState)
			retry = firstRetry
			continue
		}
		switch closing, err := s.shared.open(ctx); {
		case errors.Is(err, errClosing):
			blocking.Sleep(ctx, 50*time.Millisecond)
		case err != nil:
			untilRetry, cancel := context.WithTimeout(ctx, retry)
			s.answerRefreshes(untilRetry, nil, func() state { return state{status: statusOf(err)} })
			cancel()
			retry = min(2*retry, longestRetry)
		default:
			retry = firstRetry
			s.runSession(ctx, closing)
		}
	}
}

// runSession uses the open driver. A call that is stuck when the session ends keeps the driver open in the background,
// but does not keep the next session from reading the other GPUs.
func (s *supervisor) runSession(ctx context.Context, closing <-chan struct{}) {
	session := startSession(ctx, s.shared, s.cfg)
	s.answerRefreshes(ctx, closing, session.recount)

	session.cancel()
	s.publish(state{ended: true})
	closed := make(chan struct{})
	s.endingSessions.Go(func() {
		defer close(closed)
		session.goroutines.Wait()
		s.shared.close()
	})
	grace, cancel := context.WithTimeout(ctx, StopGrace)
	defer cancel()
	blocking.Wait(grace, closed)
}

// answerRefreshes returns when ctx ends, until is closed, or the release file comes or goes.
func (s *supervisor) answerRefreshes(ctx context.Context, until <-chan struct{}, refresh func() state) {
	collected := time.Now()
	untilPoll := func() time.Duration {
		if soon := pollPeriod(s.releaseChanged, ReleasePoll); soon < ReleasePoll {
			return soon
		}
		return time.Until(NextTick(collected, ReleasePoll))
	}
	poll := time.NewTimer(untilPoll())
	defer poll.Stop()
	for {
		select {
		case refreshed := <-s.refreshes:
			collected = time.Now()
			s.publish(refresh())
			close(refreshed)
		case <-poll.C:
			if s.pollReleaseFile() {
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

// pollReleaseFile reports whether the release file has come or gone.
func (s *supervisor) pollReleaseFile() (changed bool) {
	_, err := os.Lstat(s.cfg.ReleaseFile)
	if exists := err == nil; exists != s.released {
		s.released, s.releaseChanged = exists, time.Now()
		return true
	}
	return false
}

func (s *supervisor) releasedState() state {
	if !s.shared.unused() {
		const cause = "the release file exists, but a stuck call or another receiver still holds the driver"
		return state{status: device.DriverStatus{State: device.DriverUnresponsive, Cause: cause}}
	}
	return state{status: device.DriverStatus{State: device.DriverReleased, Cause: s.cfg.ReleaseFile + " exists"}}
}
