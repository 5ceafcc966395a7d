package monitor

import (
	"maps"
	"time"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/health"
	"github.com/otelcol-gpu/otelcol-gpu/internal/kernellog"
)

const (
	// foldWindow is how long repeats of an XID are gathered into one event.
	foldWindow = 800 * time.Millisecond
	// longestReload is how long after a monitor has stopped the next one of its name goes on from it.
	longestReload = time.Minute
)

type foldKey struct {
	code     int
	entry    device.XIDEntry
	instance device.Opt[int]
}

// fold counts the repeats since the last event, and keeps the detail of the last.
type fold struct {
	repeats int
	detail  string
	timer   *time.Timer
}

// handover is what a monitor leaves for the next, so that a config reload loses no XID.
type handover struct {
	left     time.Time
	position kernellog.Position
	// tallies has the XIDs that no collection has reported.
	tallies map[device.Identity]health.Tally
}

func (m *Shared) leave(name string, h handover) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.handovers[name] = h
}

func (m *Shared) takeOver(name string) handover {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.handovers, func(_ string, h handover) bool { return time.Since(h.left) > longestReload })
	h := m.handovers[name]
	delete(m.handovers, name)
	return h
}

// open takes over from the last monitor, and begins to read the kernel log.
func (w *ward) open(log *zap.Logger) {
	last := w.access.takeOver(w.cfg.Name)
	for id, tally := range last.tallies {
		w.patient(&id).tally = tally
	}
	var err error
	if w.kernel, err = kernellog.Open(w.cfg.RootPath, last.position, w.noteRecord); err != nil {
		log.Info("XIDs come from NVML alone, which misses some fatal ones. "+kernellog.Remedy, zap.Error(err))
	}
}

// readKernelLog must be called without the ward's lock.
func (w *ward) readKernelLog() {
	if w.kernel != nil {
		w.kernel.Read()
	}
}

func (w *ward) noteRecord(record kernellog.Record) {
	if report, busID, ok := health.LineReport(w.access.driver, record, time.Now()); ok {
		w.note(w.access.inventory.OnBus(busID), report, true)
	}
}

// noteEvent takes an XID from NVML.
func (w *ward) noteEvent(xid device.GPUXID) {
	// The driver logs its line first, and that says more.
	if w.kernel != nil && !w.kernel.Polled() {
		w.kernel.Read()
	}
	id, _ := w.access.inventory.Lookup(xid.GPU)
	w.note(id, health.EventReport(xid.XID, time.Now()), w.kernel != nil)
}

func (w *ward) note(id device.Identity, report health.Report, linesCome bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// NVML cannot bear out a line about a GPU that it does not know, and a made-up bus id must not become a device.
	if w.closed || id.UUID == "" && (report.Doubtful || len(w.patients) >= mostPatients) {
		return
	}
	p := w.patient(&id)
	switch {
	case !p.pending.Hold(report, linesCome):
		w.count(p, report)
	case report.Announcement && !p.judge.Record.ExplainsUnavailable():
		w.latch(p, &report) // only its code is in doubt
	}
}

// settle reads the kernel log, and counts the reports that have waited for that or for the GPUs' answers.
func (w *ward) settle(answers []device.Answer, driver device.DriverState) {
	now := time.Now()
	w.readKernelLog()
	w.mu.Lock()
	defer w.mu.Unlock()
	for key, p := range w.patients {
		var failure error
		readings := &noReadings
		// When the driver as a whole fails, no answer says anything about one GPU.
		for i := range answers {
			if a := &answers[i]; place(&a.Identity) == key && driver == device.DriverOK {
				if failure, readings = a.Err, &noReadings; len(a.Devices) > 0 {
					readings = &a.Devices[0].Readings
				}
			}
		}
		w.countAll(p, p.pending.Settle(w.access.driver, now, readings, failure))
		p.tally.LinesRead(now)
	}
}

var noReadings device.Readings

func (w *ward) countAll(p *patient, reports []health.Repeated) {
	for _, r := range reports {
		record := p.judge.Record
		if known := r.Announcement && record.ExplainsUnavailable() || r.Doubtful && record.Stands(r.Code); known {
			continue
		}
		for range r.Count {
			w.count(p, r.Report)
		}
	}
}

// count tells of an XID, unless it is one that has been counted.
func (w *ward) count(p *patient, report health.Report) {
	p.heard = true
	counted := p.tally.Add(&report, p.judge.Record.Stands(report.Code))
	if counted && w.cfg.Devices.Takes(p.id) {
		key := foldKey{report.Code, report.XIDEntry, report.GPUInstance}
		if f := p.folds[key]; f != nil {
			f.repeats, f.detail = f.repeats+1, report.Detail
		} else {
			w.tell(p, key, 1, report.Detail)
			p.folds[key] = &fold{timer: time.AfterFunc(foldWindow, func() { w.unfold(p, key) })}
		}
	}
	// The late echo of a fatal XID must not undo a reset.
	if counted || report.Class != device.XIDFatal || p.judge.Record.Names(&report.XID) {
		w.latch(p, &report)
	}
}

// latch keeps an XID for the verdict, and gives that at once if the XID is fatal.
func (w *ward) latch(p *patient, report *health.Report) {
	p.judge.Record.NoteXID(report)
	if w.cfg.Health && report.Class == device.XIDFatal && p.id.Index >= 0 && w.cfg.Devices.Takes(p.id) {
		w.pronounce(p)
	}
}

// unfold tells the repeats, and goes on gathering for as long as there are any.
func (w *ward) unfold(p *patient, key foldKey) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if f := p.folds[key]; f != nil && f.repeats > 0 {
		w.tell(p, key, f.repeats, f.detail)
		f.repeats = 0
		f.timer.Reset(foldWindow)
	} else {
		delete(p.folds, key)
	}
}

func (w *ward) tell(p *patient, key foldKey, count int, detail string) {
	w.cfg.OnEvent(device.XIDEvent{
		Time: time.Now(), Device: p.id, XID: device.XID{XIDEntry: key.entry, Code: key.code, GPUInstance: key.instance, Detail: detail},
		Count: count, Workloads: p.workloads(key.instance),
	})
}

// close tells the XIDs that are still waiting or being gathered, and leaves their counts for the next monitor.
func (w *ward) close() {
	w.closing.Do(func() {
		next := handover{left: time.Now(), tallies: map[device.Identity]health.Tally{}}
		if w.readKernelLog(); w.kernel != nil {
			next.position = w.kernel.Close()
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.closed = true
		for _, p := range w.patients {
			w.countAll(p, p.pending.Flush())
			for key, f := range p.folds {
				if f.timer.Stop(); f.repeats > 0 {
					w.tell(p, key, f.repeats, f.detail)
				}
			}
			clear(p.folds)
			if tally, ok := p.tally.Unread(); ok {
				next.tallies[p.id] = tally
			}
		}
		w.access.leave(w.cfg.Name, next)
	})
}
