package monitor

import (
	"context"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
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

	handle device.Handle
	rejoin <-chan struct{}
	// histories has the devices of the last survey that succeeded, by UUID.
	histories map[string]*history
}

// request is what a collection tells every worker.
type request struct {
	began time.Time
	// cgroups lists, by GPU, the cgroups whose memory limits are wanted.
	cgroups map[device.Key][]string
}

// survey is one collection's pass over one GPU.
type survey struct {
	request
	// sheet may be read at any time, the rest once done is closed.
	sheet   device.ResultWriter
	done    chan struct{}
	devices []device.Device // the GPU, then its MIG devices; none if it is not selected
	heard   bool            // NVML reports the GPU's XIDs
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

// attachRetry is how often a GPU that does not answer yet is tried before the first collection.
const attachRetry = time.Second

func (w *worker) run(ctx context.Context) {
	var (
		next  schedule
		alarm = time.NewTimer(0)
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
			early, next = nil, schedule{}
			if s.err = w.slot.gate.do(ctx, func() error { return w.survey(s) }); s.err == nil && len(w.histories) > 0 {
				next = w.plan.schedule(s.began)
			}
			close(s.done)
		case now := <-alarm.C:
			_ = w.slot.gate.do(ctx, func() error { // fails only when ctx ends
				w.between(now, &next)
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
		if wake, ok := w.wakeAt(&next).Get(); ok {
			alarm.Reset(time.Until(wake))
		}
	}
}

// between does what is due between two collections.
func (w *worker) between(now time.Time, next *schedule) {
	if next.activity.due(now) {
		w.handle.DrainActivity()
	}
	if !next.sample.on {
		return
	}
	sampling := next.sample.due(now)
	for _, h := range w.histories {
		if sampling {
			h.sample()
		}
		h.drainBefore(next.sample.at)
	}
}

// wakeAt returns when something is next due between collections.
func (w *worker) wakeAt(next *schedule) device.Opt[time.Time] {
	wake := device.Opt[time.Time]{Value: next.activity.at, OK: next.activity.on}
	if next.sample.on {
		if !wake.OK || next.sample.at.Before(wake.Value) {
			wake = device.Some(next.sample.at)
		}
		for _, h := range w.histories {
			wake.Value = h.fullBy(wake.Value)
		}
	}
	return wake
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
	began, histories := time.Now(), map[string]*history{}
	read := func(handle device.Handle, sheet *device.ResultWriter) (device.Device, error) {
		dev := device.Device{Identity: handle.Identity()}
		h := w.histories[dev.UUID]
		if h == nil {
			h = newHistory(w.plan, dev.Kind == device.MIG)
		}
		h.handle, histories[dev.UUID] = handle, h
		if err := handle.Read(w.plan.read, sheet); err != nil {
			return dev, err
		}
		dev.Clients = handle.Clients(w.plan.read, sheet)
		dev.Result = sheet.Result()
		h.conclude(&dev, s.began)
		return dev, nil
	}

	found, err := w.attach()
	if err != nil {
		return err
	}
	if !found.selected {
		w.histories = nil
		return nil
	}
	handle, id := w.handle, found.id
	s.heard = found.heard
	whole, err := read(handle, &s.sheet)
	if err != nil {
		return err
	}
	whole.Identity = id
	if w.plan.Health {
		whole.NVLinkEnds = handle.NVLinkEnds()
	}
	if paths := s.cgroups[id.Key]; len(paths) > 0 {
		whole.CgroupLimits = handle.CgroupLimits(paths)
	}
	instances, fault := handle.Instances()
	whole.ChildrenFault = fault
	devices := []device.Device{whole}
	for _, instance := range instances {
		// One that fails, as when it is destroyed just now, has no readings this time.
		part, _ := read(instance, &device.ResultWriter{})
		part.Key, part.Parent = device.Key(part.UUID), id.Key
		devices = append(devices, part)
	}
	devices[0].ReadTime = time.Since(began)
	s.devices, w.histories = devices, histories
	return nil
}
