package monitor

import (
	"context"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/sampling"
)

// worker is the goroutine that makes every call to the GPU at one index.
type worker struct {
	access   *Access
	plan     *plan
	listener *listener
	index    int
	slot     *slot
	stopped  <-chan struct{}
	stop     context.CancelFunc
	surveys  chan *survey
	// pending is the last survey. It belongs to the collecting goroutine.
	pending *survey

	handle  device.Handle
	rejoin  <-chan struct{}
	sampler *sampling.Sampler
}

// survey is one collection's pass over one GPU.
type survey struct {
	request device.Request
	// sheet may be read at any time, the rest once done is closed.
	sheet   device.ResultWriter
	done    chan struct{}
	devices []device.Device // the GPU, then its MIG devices; none if it is not selected
	heard   bool            // NVML reports the GPU's XIDs
	err     error
}

func startWorker(c *session, access *Access, plan *plan, index int) *worker {
	ctx, stop := context.WithCancel(c.ctx)
	w := &worker{access: access, listener: c.listener, plan: plan, sampler: plan.NewSampler(), index: index, slot: access.slot(index), stop: stop, stopped: ctx.Done(), surveys: make(chan *survey, 1)}
	c.running.Go(func() { w.run(ctx) })
	return w
}

// ask starts a survey, or returns nil if the worker is still stuck on the last
// one. What that one finds in the end is never used.
func (w *worker) ask(r device.Request) *survey {
	if w.pending != nil && !blocking.Closed(w.pending.done) {
		return nil
	}
	w.pending = &survey{request: r, done: make(chan struct{})}
	w.surveys <- w.pending
	return w.pending
}

// attachRetry is how often a GPU that does not answer yet is tried before the first collection.
const attachRetry = time.Second

func (w *worker) run(ctx context.Context) {
	var (
		sampling bool
		alarm    = time.NewTimer(0)
		// early is nil once the GPU is listened to, or collections have taken that over.
		early <-chan time.Time
	)
	alarm.Stop()
	if w.listener != nil {
		early = time.After(0)
	}
	for {
		select {
		case <-early:
			if early = nil; len(w.surveys) == 0 && w.slot.gate.do(ctx, func() error { _, err := w.attach(); return err }) != nil {
				early = time.After(attachRetry)
			}
		case s := <-w.surveys:
			s.err = w.slot.gate.do(ctx, func() error { return w.survey(s) })
			early, sampling = nil, len(s.devices) > 0
			close(s.done)
		case now := <-alarm.C:
			_ = w.slot.gate.do(ctx, func() error { // fails only when ctx ends
				w.sampler.Sample(now)
				return nil
			})
		case <-w.rejoin:
			w.rejoin = nil
			_ = w.slot.gate.do(ctx, func() error { // fails only when ctx ends
				_, w.rejoin = w.listener.watch(w.handle)
				return nil
			})
		case <-ctx.Done():
			if w.handle != nil {
				w.handle.Close()
			}
			return
		}
		alarm.Stop()
		if wake, ok := w.sampler.NextSample().Get(); ok && sampling {
			alarm.Reset(time.Until(wake))
		}
	}
}

// attachment is a GPU as attach found it.
type attachment struct {
	id device.Identity
	// selected is false for a GPU that is not reported, and heard true if NVML reports its XIDs.
	selected, heard bool
}

// attach finds the GPU at the worker's index and, if it is selected, listens to it.
func (w *worker) attach() (attachment, error) {
	handle, err := w.access.driver.GPU(w.index, w.handle)
	if err != nil {
		return attachment{}, err
	}
	w.handle = handle
	w.access.remember(w.slot, handle.Identity())
	a := attachment{id: w.access.identity(w.slot)}
	if a.selected = w.plan.Devices.Takes(a.id); a.selected {
		a.heard, w.rejoin = w.listener.watch(handle)
	}
	return a, nil
}

func (w *worker) survey(s *survey) error {
	found, err := w.attach()
	if err != nil {
		return err
	}
	if !found.selected {
		w.sampler = w.plan.NewSampler()
		return nil
	}
	s.heard = found.heard
	s.devices, err = w.sampler.Read(w.handle, found.id, s.request, &s.sheet)
	for i := 1; i < len(s.devices); i++ {
		s.devices[i].Key, s.devices[i].Parent = device.Key(s.devices[i].UUID), found.id.Key
	}
	return err
}
