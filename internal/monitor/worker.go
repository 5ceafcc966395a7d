package monitor

import (
	"context"
	"sync"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
)

// worker is the goroutine that makes every call to the GPU at one index.
type worker struct {
	access  *Access
	cfg     *Config
	index   int
	slot    *slot
	stop    context.CancelFunc
	surveys chan *survey
	// pending is the last survey. It belongs to the collecting goroutine.
	pending *survey

	handle gpu.Handle
}

// survey is one collection's pass over one GPU.
type survey struct {
	// sheet may be read at any time, the rest once done is closed.
	sheet   gpu.Sheet
	done    chan struct{}
	devices []gpu.Device // the GPU, then its MIG devices; none if it is not selected
	err     error
}

func startWorker(ctx context.Context, access *Access, cfg *Config, index int, running *sync.WaitGroup) *worker {
	ctx, stop := context.WithCancel(ctx)
	w := &worker{access: access, cfg: cfg, index: index, slot: access.slot(index), stop: stop, surveys: make(chan *survey, 1)}
	running.Go(func() { w.run(ctx) })
	return w
}

// ask starts a survey, or returns nil if the worker is still stuck on the last
// one. What that one finds in the end is never used.
func (w *worker) ask() *survey {
	if w.pending != nil && !closed(w.pending.done) {
		return nil
	}
	w.pending = &survey{done: make(chan struct{})}
	w.surveys <- w.pending
	return w.pending
}

func (w *worker) run(ctx context.Context) {
	for {
		select {
		case s := <-w.surveys:
			s.err = w.slot.gate.do(ctx, func() error { return w.survey(s) })
			close(s.done)
		case <-ctx.Done():
			return
		}
	}
}

func (w *worker) survey(s *survey) error {
	began := time.Now()
	handle, err := w.access.driver.GPU(w.index, w.handle)
	if err != nil {
		return err
	}
	w.handle = handle
	w.access.remember(w.slot, handle.Identity())
	id := w.access.identity(w.slot)
	if !w.cfg.Devices.Takes(id) {
		return nil
	}
	whole, err := w.read(handle, &s.sheet)
	if err != nil {
		return err
	}
	whole.Identity = id
	instances, fault := handle.Instances()
	whole.Faults[gpu.Share] = fault
	devices := []gpu.Device{whole}
	for _, instance := range instances {
		// One that fails, as when it is destroyed just now, has no readings this time.
		part, _ := w.read(instance, &gpu.Sheet{})
		devices = append(devices, part)
	}
	devices[0].ReadTime = time.Since(began)
	s.devices = devices
	return nil
}

func (w *worker) read(handle gpu.Handle, sheet *gpu.Sheet) (gpu.Device, error) {
	device := gpu.Device{Identity: handle.Identity(), Partitioned: handle.Partitioned()}
	if err := handle.Read(w.cfg.Want, sheet); err != nil {
		return device, err
	}
	device.Clients = handle.Clients(w.cfg.Want, sheet)
	device.Result = sheet.Result()
	return device, nil
}
