package connection

import (
	"context"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// worker is the goroutine that makes every call to the GPU at one index, as the other goroutines see it.
type worker struct {
	index   int
	driver  device.Driver
	reads   chan *read
	stop    context.CancelFunc
	stopped <-chan struct{}

	// The rest belongs to the goroutine that collects.
	current *read
	// late is a read that finished after its own collection. Its answer is used unless the current one comes in time.
	late     *read
	progress progress
}

// read is one collection's pass over one GPU.
type read struct {
	request device.Request
	// partial has the GPU's readings so far, and may be looked at while the worker is stuck.
	partial device.ResultWriter
	// done is closed when the answer is complete.
	done   chan struct{}
	answer device.Answer
	// taken and partialTaken are true once a collection has used the answer, or the readings so far.
	taken, partialTaken bool
}

func (r *read) succeeded() bool { return blocking.Closed(r.done) && r.answer.Err == nil }

// workerState is what only the worker's own goroutine uses.
type workerState struct {
	index    int
	shared   *Shared
	cfg      *Config
	listener *listener

	handle device.Handle
	key    device.Key
	reader Reader
	// newEventSet is closed when the listener has a new event set, which the GPU must join.
	newEventSet <-chan struct{}
}

func startWorker(s *session, index int) *worker {
	ctx, stop := context.WithCancel(s.ctx)
	w := &worker{index: index, driver: s.shared.driver, reads: make(chan *read, 1), stop: stop, stopped: ctx.Done()}
	own := &workerState{index: index, shared: s.shared, cfg: s.cfg, listener: s.listener, reader: s.cfg.NewReader()}
	s.goroutines.Go(func() { own.run(ctx, w.reads) })
	return w
}

// ask starts a read, unless the last one is still under way.
func (w *worker) ask(request device.Request) {
	if last := w.current; last != nil && !blocking.Closed(last.done) {
		return
	} else if last != nil && !last.taken {
		w.late = last
	}
	w.current = &read{request: request, partial: device.ResultWriter{Began: request.Began}, done: make(chan struct{})}
	w.progress = progress{calls: w.driver.Progress(w.index), moved: time.Now()}
	w.reads <- w.current
}

// attachRetry is how often a GPU that does not answer yet is tried before the first collection.
const attachRetry = time.Second

func (w *workerState) run(ctx context.Context, reads <-chan *read) {
	var (
		lock = w.shared.gpuLock(w.index)
		// attachEarly is for listening to the GPU before the first collection. After that, each read sees to it.
		attachEarly <-chan time.Time
		// sampling is true while the last read has succeeded.
		sampling bool
		sample   = time.NewTimer(0)
	)
	// locked leaves f out if the session ends while the last session's call to this GPU is still stuck.
	locked := func(f func()) { _ = lock.Do(ctx, func() error { f(); return nil }) }
	sample.Stop()
	if w.listener != nil {
		attachEarly = time.After(0)
	}
	for {
		select {
		case <-attachEarly:
			attachEarly = nil
			if len(reads) == 0 && lock.Do(ctx, func() error { return w.attach(&device.Answer{}) }) != nil {
				attachEarly = time.After(attachRetry)
			}
		case r := <-reads:
			r.answer.Err = lock.Do(ctx, func() error { return w.read(r) })
			attachEarly, sampling = nil, len(r.answer.Devices) > 0
			close(r.done)
		case now := <-sample.C:
			locked(func() { w.reader.Sample(now) })
		case <-w.newEventSet:
			w.newEventSet = nil
			locked(func() { _, w.newEventSet = w.listener.watch(w.handle, w.key) })
		case <-ctx.Done():
			if w.handle != nil {
				w.handle.Close()
			}
			return
		}
		sample.Stop()
		if !sampling {
			continue
		}
		if next, due := w.reader.NextSample().Get(); due {
			sample.Reset(time.Until(next))
		}
	}
}

// attach finds out which GPU is now at the worker's index and, if that is selected, listens for its XIDs.
func (w *workerState) attach(answer *device.Answer) error {
	handle, err := w.shared.driver.GPU(w.index, w.handle)
	if err != nil {
		return err
	}
	answer.Identity = w.shared.inventory.Note(handle.Identity())
	answer.Identified = true
	w.handle, w.key, w.newEventSet = handle, answer.Key, nil
	if w.cfg.Devices.Takes(answer.Identity) {
		answer.Watched, w.newEventSet = w.listener.watch(handle, answer.Key)
	}
	return nil
}

func (w *workerState) read(r *read) error {
	err := w.attach(&r.answer)
	if err != nil {
		return err
	}
	if !w.cfg.Devices.Takes(r.answer.Identity) {
		w.reader = w.cfg.NewReader() // the samples were of another GPU
		return nil
	}
	r.answer.Devices, err = w.reader.Read(w.handle, r.answer.Identity, r.request, &r.partial)
	return err
}
