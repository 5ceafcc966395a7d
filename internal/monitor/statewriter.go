package monitor

import (
	"errors"
	"io/fs"
	"reflect"
	"time"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/health"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
)

const withoutState = "Metrics go on, but a restart would forget faults and start the counters again."

// waitForOther is how long a directory that another Collector uses is tried again. That is enough for one that is
// stopping. Trying for longer would take the directory from one that is only restarted.
const waitForOther = time.Minute

// stateWriter is what only the keeper's own goroutine uses.
type stateWriter struct {
	keeper  *keeper
	monitor *Monitor
	cfg     *Config
	log     *zap.Logger

	clock func() state.Clock
	began time.Time
	// folder is nil until it has been opened.
	folder *state.Folder
	// inUse is true if the last attempt found another Collector, and failing if the last save failed.
	inUse, failing bool

	// applied has the requests of gpuwatch clear that have been acted on, while their files cannot be removed.
	applied map[string]bool

	collected time.Time
	driver    device.DriverState
	due       state.Due
	// health and verdicts are what was last written.
	health   *health.Saved
	verdicts *state.Verdicts
}

func newStateWriter(k *keeper, m *Monitor, log *zap.Logger) *stateWriter {
	return &stateWriter{
		keeper: k, monitor: m, cfg: &m.cfg, log: log.With(zap.String("directory", m.cfg.StateDirectory)),
		began: time.Now(), applied: map[string]bool{},
	}
}

func (w *stateWriter) run() {
	k := w.keeper
	defer close(k.done)
	if w.clock = w.cfg.clock; w.clock == nil {
		bootID := state.BootID(w.cfg.RootPath)
		w.clock = func() state.Clock { return state.Now(bootID) }
	}
	k.mu.Lock()
	k.clock = w.clock
	k.mu.Unlock()

	from, err := w.open()
	w.noteOutcome(err)
	select {
	case k.loaded <- from:
		<-k.started
	case <-k.started:
		w.monitor.adoptLate(&from)
	}
	for last := false; !last; {
		k.mu.Lock()
		s := k.next
		k.next, k.saving = nil, s
		k.mu.Unlock()

		written := w.saveAll(s)

		k.mu.Lock()
		abandoned := k.abandoned
		if k.saving = nil; s != nil {
			s.written, last = written, s.isLast()
			close(s.done)
		}
		k.mu.Unlock()
		if last && abandoned && w.folder != nil {
			_ = w.folder.Remove(countersFormat) // the workloads in it have been reported as interrupted
		}
		if !last {
			<-k.wake
		}
	}
	if w.folder != nil {
		w.folder.Close()
	}
}

func (w *stateWriter) open() (saved, error) {
	w.cfg.beforeDisk()
	folder, err := state.Open(w.cfg.StateDirectory, w.cfg.Name)
	if w.inUse = errors.Is(err, state.ErrInUse); err != nil {
		return saved{}, err
	}
	from, err := load(folder, w.clock(), func(err error) {
		w.log.Warn("A file of saved state cannot be read, so what it held starts anew", zap.Error(err))
	})
	if err != nil {
		folder.Close()
		return saved{}, err
	}
	if !w.cfg.Health {
		_ = folder.Remove(state.VerdictsFormat) // if it stays, its time shows it to be old
	}
	w.folder = folder
	return from, nil
}

// noteOutcome logs when saving begins to fail, and when it works again.
func (w *stateWriter) noteOutcome(err error) {
	if err != nil && !w.failing {
		w.log.Warn("The state cannot be saved. "+withoutState, zap.Error(err))
	} else if err == nil && w.failing {
		w.log.Info("The state is saved again")
	}
	w.failing = err != nil
}

// saveAll writes whatever has changed, and reports whether the counters of s were written. s is nil between collections.
func (w *stateWriter) saveAll(s *save) (countersWritten bool) {
	if w.folder == nil {
		if s == nil || w.inUse && time.Since(w.began) > waitForOther {
			return false
		}
		from, err := w.open()
		if err != nil {
			return false
		}
		w.monitor.adoptLate(&from)
	}
	w.cfg.beforeDisk()
	if s != nil && !s.isLast() {
		w.collected, w.driver, w.due = s.collected, s.driver, s.due
	}
	requests := w.applyClearRequests()
	// The history comes first, because after a kill it can drop what it is given again, but not get what it has missed.
	historyErr := w.keeper.history.flush(w.folder.Private())
	healthErr := w.saveHealth()
	if healthErr == nil {
		for _, request := range requests {
			healthErr = errors.Join(healthErr, w.folder.Done(request))
		}
	}
	err := errors.Join(historyErr, healthErr, w.saveVerdicts())
	if s == nil {
		if err != nil {
			w.noteOutcome(err)
		}
		return false
	}
	countersErr := w.saveCounters(s)
	w.noteOutcome(errors.Join(err, countersErr))
	// The folder has been removed, so it is made anew at the next collection.
	if errors.Is(countersErr, fs.ErrNotExist) {
		w.folder.Close()
		w.folder, w.health, w.verdicts = nil, nil, nil
	}
	return countersErr == nil
}

func (w *stateWriter) applyClearRequests() []state.ClearRequest {
	if w.collected.IsZero() {
		return nil // only a collection shows whether the GPU is still there
	}
	requests, err := w.folder.ClearRequests()
	if err != nil {
		w.log.Warn("A request of gpuwatch clear cannot be read", zap.Error(err))
	}
	for _, request := range requests {
		if w.applied[request.File] {
			continue
		}
		w.applied[request.File] = true
		past, sinceBoot := w.clock().Since(request.Asked), time.Duration(0)
		if past.SameBoot {
			sinceBoot = request.Asked.Uptime
		}
		w.monitor.health.Clear(request.GPU, device.Text(request.User, device.MaxName), past.Rebase(request.Asked.Time), sinceBoot)
	}
	if len(requests) == 0 {
		clear(w.applied)
	}
	return requests
}

// write replaces one file. It is not a method, because a method cannot have a type parameter.
func write[T any](folder *state.Folder, format state.Format, at state.Clock, data *T) error {
	file, err := state.Encode(format, at, data)
	if err != nil {
		return err
	}
	return folder.Write(file)
}

func (w *stateWriter) saveHealth() error {
	if !w.cfg.Health && !w.cfg.XIDs {
		return nil
	}
	now := w.monitor.health.Save()
	if reflect.DeepEqual(now, w.health) {
		return nil
	}
	err := write(w.folder, healthFormat, w.clock(), now)
	if err == nil {
		w.health = now
	}
	return err
}

func (w *stateWriter) saveVerdicts() error {
	// Until the first collection, the last run's verdicts are the best that there are.
	if !w.cfg.Health || w.collected.IsZero() {
		return nil
	}
	now := &state.Verdicts{Interval: w.cfg.Interval, Driver: w.driver, GPUs: []state.DeviceVerdict{}, Ignored: w.cfg.Ignored}
	for id, verdict := range w.monitor.health.Verdicts {
		list := &now.GPUs
		if id.Kind == device.NetworkPort {
			list = &now.Ports
		}
		*list = append(*list, state.DeviceVerdict{
			Key: id.Key, UUID: id.UUID, BusID: id.BusID, Index: id.Index, Name: id.Name, Serial: id.Serial, Firmware: id.Firmware,
			State: verdict.State, Action: verdict.Action, Conditions: verdict.Holding,
		})
	}
	now.Gaps = w.due.Gaps(now)
	if reflect.DeepEqual(now, w.verdicts) && w.folder.NoteCollection(w.collected) == nil {
		return nil
	}
	if err := write(w.folder, state.VerdictsFormat, w.clock(), now); err != nil {
		return err
	}
	w.verdicts = now
	return w.folder.NoteCollection(w.collected)
}

// saveCounters leaves no file if it fails. Going on from an old one would make counters fall, and bill workloads again.
func (w *stateWriter) saveCounters(s *save) error {
	if s.at.Time.IsZero() {
		s.at = w.clock()
	}
	err := write(w.folder, countersFormat, s.at, s.counters)
	if err != nil {
		_ = w.folder.Remove(countersFormat) // the first error is the cause
	}
	return err
}
