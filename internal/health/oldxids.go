package health

import (
	"slices"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/inventory"
	"github.com/otelcol-gpu/otelcol-gpu/internal/kernellog"
)

// The kernel log has the XIDs from before the start. Nobody watched the GPU after those, so a reset may have cured them
// unseen. They are latched all the same, unless the driver was loaded after them or a later process works on the GPU.

// noteDriverLoad takes a record which says that the driver has been loaded.
func (t *Tracker) noteDriverLoad(line kernellog.Record) {
	if line.Old && !line.Doubtful {
		t.store.each((*record).noteDriverLoad)
		t.store.fabricFaults(func(f *fabricFault) bool { return f.Logged > 0 })
	}
}

// noteOldXID takes a record from before the start. If it is news, no earlier run can have reported it, and its XID is
// counted and sent too.
func (t *Tracker) noteOldXID(line kernellog.Record, report xidReport, busID string) {
	switch {
	case line.Doubtful:
	case t.resumesLog:
		report.since = t.savedAt
		t.noteOnBus(busID, report)
	case report.Class == device.XIDFatal && t.store.size() < mostGPUs:
		t.store.record(inventory.BusPlaceholder(busID).Key).noteXID(&report)
	}
}

// noteNewerWork shows each GPU's record the processes that are at work on it.
func (t *Tracker) noteNewerWork(snapshot *device.Snapshot) {
	for i := range snapshot.Devices {
		dev := &snapshot.Devices[i]
		record := t.store.record(dev.GPUKey())
		if !record.hasLatch(func(l latch) bool { return l.logged.OK }) {
			continue
		}
		atWork := func(use device.Use) bool {
			if tasks, known := use.Utilization.Get(); known {
				return use.Device == dev.Key && tasks != device.Tasks{}
			}
			// Under MIG there is no utilization by process.
			return use.Device == dev.Key && len(dev.Clients.List) == 1 && dev.Load() > 0
		}
		for j := range snapshot.Processes {
			if p := &snapshot.Processes[j]; p.SinceBoot.OK && slices.ContainsFunc(p.Uses, atWork) {
				record.noteWork(p.SinceBoot.Value)
			}
		}
	}
}

// followLatches gives a state to each GPU that so far has only a latch, from before the start.
func (t *Tracker) followLatches() {
	for _, key := range t.store.latchedKeys() {
		if id, known := t.store.inventory.Lookup(key); known && t.gpus[key] == nil {
			t.gpu(&id).quiet = true
		}
	}
}

// assessUnlisted fails each GPU that has had a fatal XID and that the driver does not list at all. It waits until every
// GPU that is listed has given its bus id, since until then the XID may be one of theirs.
func (t *Tracker) assessUnlisted(snapshot *device.Snapshot, answers []device.Answer) {
	busIDMissing := func(a device.Answer) bool { return a.BusID == "" }
	if !t.cfg.Verdicts || snapshot.Driver.State != device.DriverOK || slices.ContainsFunc(answers, busIDMissing) {
		return
	}
	t.followLatches()
	for _, g := range t.gpus {
		if g.onlyInKernelLog() && t.cfg.Devices.Takes(g.id) && (g.faulty() || t.record(g).hasFatalXID()) {
			g.quiet = false
			t.publishVerdict(g)
		}
	}
}
