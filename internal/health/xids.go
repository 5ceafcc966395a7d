package health

import (
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/kernellog"
)

// mostGPUs bounds the GPUs that lines of the kernel log can add.
const mostGPUs = 1024

func (t *Tracker) openKernelLog(from kernellog.Position) {
	t.kernelLog = kernellog.NewReader(t.cfg.RootPath, from, t.noteLine, func(err error) {
		t.cfg.Log.Info("XIDs come from "+t.store.vendor.LibraryName()+" alone, which misses some fatal ones. "+kernellog.Remedy,
			zap.Error(err))
	})
}

// readKernelLog reports whether the log has been read to its end. It must be called without the tracker's lock.
func (t *Tracker) readKernelLog() bool {
	complete := t.kernelLog.Read()
	if !complete {
		t.warnSlowLog.Do(func() {
			t.cfg.Log.Warn("The kernel log is slow to answer. XIDs that only it reports are counted when it does.")
		})
	}
	return complete
}

// noteLine takes a record of the kernel log.
func (t *Tracker) noteLine(line kernellog.Record) {
	note := t.noterOf(line)
	if note == nil {
		return
	}
	t.notingLine.Lock()
	defer t.notingLine.Unlock()
	note()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.logMark = line.Mark
}

// noterOf returns the function that deals with a record, or nil if the record is of no interest.
func (t *Tracker) noterOf(line kernellog.Record) func() {
	vendor := t.store.vendor
	if report, busID, isXID := lineReport(vendor, line, time.Now()); isXID && line.Old {
		return func() { t.noteOldXID(line, report, busID) }
	} else if isXID {
		return func() { t.noteOnBus(busID, report) }
	}
	switch sxid, isSXID := vendor.ParseSXID(line.Text); {
	case isSXID, vendor.IsLinkDiscoveryFailure(line.Text):
		return func() { t.noteFabricLine(line, device.Opt[device.SXID]{Value: sxid, OK: isSXID}) }
	case isAdapterLine(line.Text):
		return func() { t.noteAdapterLine(line) }
	case vendor.IsDriverLoad(line.Text):
		return func() { t.noteDriverLoad(line) }
	}
	return nil
}

func (t *Tracker) noteOnBus(busID string, report xidReport) {
	gpus := t.store.inventory.OnBus(busID)
	// If the bus id does not say which GPU is meant, only that GPU's own answers can.
	report.doubtful = report.doubtful || len(gpus) > 1
	for _, id := range gpus {
		t.note(id, report, true)
	}
}

// NoteEvent takes an XID that the driver has sent.
func (t *Tracker) NoteEvent(xid device.GPUXID) {
	// The driver logs its line before it sends the event, and the line says more. So the line goes first.
	if t.kernelLog.Follows() {
		t.readKernelLog()
	}
	if id, known := t.store.inventory.Lookup(xid.GPU); known {
		t.note(id, eventReport(xid.XID, time.Now()), t.kernelLog.IsOpen())
	}
}

// note counts a report, or makes it wait. logIsRead says whether an event's line can be expected.
func (t *Tracker) note(id device.Identity, report xidReport, logIsRead bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// The driver cannot confirm a line about a GPU that it does not know, and a forged bus id must not become a device.
	if t.stopped || id.UUID == "" && (report.doubtful || len(t.gpus) >= mostGPUs) {
		return
	}
	g := t.gpu(&id)
	switch {
	case !g.pending.hold(report, logIsRead):
		t.count(g, report)
	case report.Announcement && !t.record(g).explainsAnnouncement():
		t.latch(g, &report) // the GPU has failed for certain, and only the code is awaited
	}
}

// CountWaitingXIDs reads the kernel log, and counts the reports that have waited for that or for the GPUs' answers.
func (t *Tracker) CountWaitingXIDs(answers []device.Answer, driver device.DriverState) {
	now := time.Now()
	logRead := t.readKernelLog()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.followInventory()
	if driver != device.DriverOK {
		answers = nil // when the driver as a whole fails, no answer says anything about one GPU
	}
	for key, g := range t.gpus {
		var failure error
		var recovery device.Opt[float64]
		for i := range answers {
			if a := &answers[i]; a.Key == key && len(a.Devices) > 0 {
				failure, recovery = a.Err, a.Devices[0].Opt(device.RecoveryAction)
			}
		}
		t.countWaiting(g, g.pending.due(t.store.vendor, now, recovery, failure))
		if logRead {
			g.xids.logRead(now)
		}
	}
}

func (t *Tracker) countWaiting(g *gpuState, reports []repeatedReport) {
	record := t.record(g)
	for _, r := range reports {
		// Another receiver may have set the latch, so that alone does not show that this one has counted the XID.
		alreadyCounted := r.doubtful && record.latched(r.Code) && g.xids.counts.ByCode[r.Code] > 0
		if alreadyCounted || r.Announcement && record.explainsAnnouncement() {
			continue
		}
		for range r.count {
			t.count(g, r.xidReport)
		}
	}
}

// count counts an XID and sends its event, unless it is another report of one that has been counted.
func (t *Tracker) count(g *gpuState, report xidReport) {
	g.watched, g.quiet = true, false
	record := t.record(g)
	counted := g.xids.add(&report, record.latched(report.Code))
	if counted && t.cfg.Devices.Takes(g.id) {
		t.sendXID(g, report.XID)
	}
	// A late second report of a fatal XID must not fail a GPU again that has been reset since the first.
	if counted || report.Class != device.XIDFatal || record.completesAnnouncement(&report.XID) {
		t.latch(g, &report)
	}
}

// xidKey is what XIDs must have in common to share an event.
type xidKey struct {
	code     int
	entry    device.XIDEntry
	instance device.Opt[int]
}

func (t *Tracker) sendXID(g *gpuState, xid device.XID) {
	g.batches.sendOrGather(&t.mu, xidKey{xid.Code, xid.XIDEntry, xid.GPUInstance}, func(count int) {
		t.cfg.OnEvent(device.XIDEvent{
			Time: time.Now(), Device: g.id, Count: count, Workloads: g.users.on(xid.GPUInstance),
			XID: device.XID{XIDEntry: xid.XIDEntry, Code: xid.Code, GPUInstance: xid.GPUInstance, Detail: xid.Detail},
		})
	})
}

// latch keeps an XID for the verdict. A fatal one changes that at once, without waiting for a collection.
func (t *Tracker) latch(g *gpuState, report *xidReport) {
	if slices.Contains(t.cfg.Ignored.XIDs, report.Code) {
		report.Recovery.OK = false // a latch is kept all the same, for the receivers that do not ignore it
	}
	t.record(g).noteXID(report)
	// One from before the start waits for a collection, which may show that it has been dealt with.
	atOnce := report.Class == device.XIDFatal && !report.logged.OK
	if t.cfg.Verdicts && atOnce && !g.onlyInKernelLog() && t.cfg.Devices.Takes(g.id) {
		t.publishVerdict(g)
	}
}
