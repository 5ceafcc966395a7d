package connection

import (
	"context"
	"slices"
	"sync"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// session is the goroutines that run from one opening of the driver to its closing. It belongs to the supervisor.
type session struct {
	shared *Shared
	cfg    *Config
	ctx    context.Context
	cancel context.CancelFunc
	// goroutines has the workers, the listener and the closing of its old event sets.
	goroutines sync.WaitGroup
	// listener is nil if XIDs are not wanted.
	listener *listener
	workers  []*worker
}

func startSession(ctx context.Context, shared *Shared, cfg *Config) *session {
	s := &session{shared: shared, cfg: cfg}
	s.ctx, s.cancel = context.WithCancel(ctx)
	if cfg.OnXID != nil {
		s.listener = startListener(s)
		// The driver keeps no XID for later, so the workers start now, before any collection asks for them.
		s.recount()
	}
	return s
}

// recount starts and stops workers until there is one for each GPU. If the driver gives no count, the workers stay,
// since their GPUs may still answer.
func (s *session) recount() state {
	count, err := s.shared.count(s.ctx)
	if err != nil {
		return state{status: statusOf(err), workers: s.workers}
	}
	for len(s.workers) > count {
		last := len(s.workers) - 1
		s.workers[last].stop()
		s.workers = slices.Clip(s.workers[:last]) // a collection may be reading the old slice
	}
	for len(s.workers) < count {
		s.workers = append(s.workers, startWorker(s, len(s.workers)))
	}
	return state{count: device.Some(count), workers: s.workers}
}
