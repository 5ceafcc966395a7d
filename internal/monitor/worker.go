package monitor

import (
	"context"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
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

	handle gpu.Handle
	rejoin <-chan struct{}
	// histories has the devices of the last survey that succeeded, by UUID.
	histories map[string]*history
}

// request is what a collection tells every worker.
type request struct {
	began time.Time
	// cgroups lists, by GPU, the cgroups whose memory limits are wanted.
	cgroups map[string][]string
}

// survey is one collection's pass over one GPU.
type survey struct {
	request
	// sheet may be read at any time, the rest once done is closed.
	sheet   gpu.Sheet
	done    chan struct{}
	devices []gpu.Device // the GPU, then its MIG devices; none if it is not selected
	heard   bool         // NVML reports the GPU's XIDs
	err     error
}

func startWorker(c *connection, access *Access, plan *plan, index int) *worker {
	ctx, stop := context.WithCancel(c.ctx)
	w := &worker{access: access, listener: c.listener, plan: plan, index: index, slot: access.slot(index), stop: stop, stopped: ctx.Done(), surveys: make(chan *survey, 1)}
	c.running.Go(func() { w.run(ctx) })
	return w
}

// ask starts a survey, or returns nil if the worker is still stuck on the last
// one. What that one finds in the end is never used.
func (w *worker) ask(r request) *survey {
	if w.pending != nil && !closed(w.pending.done) {
		return nil
	}
	w.pending = &survey{request: r, done: make(chan struct{})}
	w.surveys <- w.pending
	return w.pending
}

func (w *worker) run(ctx context.Context) {
	var (
		origin, nextSample time.Time
		healthy            bool
	)
	alarm := time.NewTimer(0)
	alarm.Stop()
	for {
		select {
		case s := <-w.surveys:
			s.err = w.slot.gate.do(ctx, func() error { return w.survey(s) })
			if origin, healthy = s.began, s.err == nil && !w.plan.sampled.Empty(); healthy {
				nextSample = nextTick(origin, w.plan.SampleInterval)
			}
			close(s.done)
		case now := <-alarm.C:
			sampling := !now.Before(nextSample)
			if sampling {
				nextSample = nextTick(origin, w.plan.SampleInterval)
			}
			_ = w.slot.gate.do(ctx, func() error { // fails only when ctx ends
				for _, h := range w.histories {
					if sampling {
						h.sample()
					}
					h.drainBefore(nextSample)
				}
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
		if healthy && len(w.histories) > 0 {
			wake := nextSample
			for _, h := range w.histories {
				wake = h.fullBy(wake)
			}
			alarm.Reset(time.Until(wake))
		}
	}
}

func (w *worker) survey(s *survey) error {
	began, histories := time.Now(), map[string]*history{}
	read := func(handle gpu.Handle, sheet *gpu.Sheet) (gpu.Device, error) {
		device := gpu.Device{Identity: handle.Identity()}
		h := w.histories[device.UUID]
		if h == nil {
			h = newHistory(w.plan, device.MIG.OK)
		}
		h.handle, histories[device.UUID] = handle, h
		if err := handle.Read(w.plan.read, sheet); err != nil {
			return device, err
		}
		device.Clients = handle.Clients(w.plan.read, sheet)
		device.Result = sheet.Result()
		h.conclude(&device, s.began)
		return device, nil
	}

	handle, err := w.access.driver.GPU(w.index, w.handle)
	if err != nil {
		return err
	}
	w.handle = handle
	w.access.remember(w.slot, handle.Identity())
	id := w.access.identity(w.slot)
	if !w.plan.Devices.Takes(id) {
		w.histories = nil
		return nil
	}
	s.heard, w.rejoin = w.listener.watch(handle)
	whole, err := read(handle, &s.sheet)
	if err != nil {
		return err
	}
	whole.Identity = id
	if paths := s.cgroups[id.UUID]; len(paths) > 0 {
		whole.CgroupLimits = handle.CgroupLimits(paths)
	}
	instances, fault := handle.Instances()
	whole.Faults[gpu.Share] = fault
	devices := []gpu.Device{whole}
	for _, instance := range instances {
		// One that fails, as when it is destroyed just now, has no readings this time.
		part, _ := read(instance, &gpu.Sheet{})
		devices = append(devices, part)
	}
	devices[0].ReadTime = time.Since(began)
	s.devices, w.histories = devices, histories
	return nil
}
