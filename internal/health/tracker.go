// Package health turns readings and XIDs into a verdict on each GPU.
package health

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/inventory"
	"github.com/otelcol-gpu/otelcol-gpu/internal/kernellog"
)

// Config says what a tracker reports.
type Config struct {
	// Name tells the trackers of a process apart. After a config reload, one goes on from the last of its name.
	Name string
	// Verdicts asks for a verdict on each GPU, and XIDs for its XID counts. Either one brings XID events.
	Verdicts, XIDs bool
	Devices        device.Selection
	Ignored        device.Ignored
	// RootPath is the host's root directory, which has the kernel log.
	RootPath string
	// OldXIDsAfter is the time since the boot from which the XIDs in the kernel log count, if no state is saved.
	OldXIDsAfter time.Duration
	// Saved is the state of an earlier run, or nil, and Past says when that was.
	Saved *Saved
	Past  device.Past
	// OnEvent is given each event, from any goroutine, with the tracker's lock held.
	OnEvent func(device.Event)
	Log     *zap.Logger
}

// Tracker keeps the verdict and the XIDs of each GPU for one monitor. Collections, the driver's events and the kernel
// log reach it from different goroutines.
type Tracker struct {
	cfg   Config
	store *Store
	// kernelLog is nil if nothing is wanted from the log.
	kernelLog   *kernellog.Reader
	warnSlowLog sync.Once
	// resumesLog is true if an earlier run in this boot has read the log, until savedAt.
	resumesLog bool
	savedAt    time.Time
	// notingLine is held while a line is dealt with, so that saved state has both its effects and its mark, or neither.
	// It is taken before mu.
	notingLine sync.Mutex
	stopOnce   sync.Once

	mu       sync.Mutex // guards all following fields, and every gpuState
	gpus     map[device.Key]*gpuState
	switches switchState
	ports    portStates
	// logMark is the place after the last line about the driver.
	logMark kernellog.Mark
	// driverHasListed is true once a collection has had every GPU's answer.
	driverHasListed bool
	stopped         bool
}

// gpuState is what a tracker knows of one GPU.
type gpuState struct {
	id         device.Identity
	conditions conditions
	// verdict is the last that was given out.
	verdict device.Opt[device.Verdict]
	// awaitsVerdict is true while that is out of date, because an operator has cleared its conditions.
	awaitsVerdict bool
	// unlisted is true if the driver no longer lists the GPU.
	unlisted bool
	// quiet is true for a GPU of which nothing is to be reported unless the driver shows it.
	quiet bool

	xids    xidCounter
	pending pendingXIDs
	// watched is true once the driver has been listened to for this GPU, or there has been an XID. Only then, or with
	// the kernel log, does a count of 0 mean that there was none.
	watched bool
	batches batches[xidKey]
	users   users
}

// onlyInKernelLog is true for a GPU that the driver has never listed.
func (g *gpuState) onlyInKernelLog() bool { return g.id.Index < 0 }

// faulty reports whether the last verdict was other than ok, and still stands.
func (g *gpuState) faulty() bool { return g.verdict.Value.State != device.HealthOK && !g.awaitsVerdict }

// Start returns a tracker that goes on from the last one of its name, and begins to read the kernel log.
func Start(store *Store, cfg Config) *Tracker {
	t := &Tracker{cfg: cfg, store: store, gpus: map[device.Key]*gpuState{}}
	t.switches = switchState{counts: map[string]device.SwitchErrors{}, batches: batches[sxidKey]{}}
	if cfg.Verdicts || cfg.XIDs {
		last := store.takeHandover(cfg.Name)
		for id, xids := range last.xids {
			t.gpu(&id).xids = xids
		}
		if t.logMark = last.mark; cfg.Saved != nil {
			t.restore(cfg.Saved, cfg.Past)
		}
		t.openKernelLog(t.logPosition(last))
	}
	t.cfg.Saved = nil
	return t
}

// logPosition says from where the kernel log is to be read.
func (t *Tracker) logPosition(last handover) kernellog.Position {
	saved, first := t.cfg.Saved, t.store.firstToReadLog(t.cfg.RootPath)
	switch {
	case last.position != kernellog.Position{}:
		return last.position
	case saved != nil && saved.Log != nil && t.cfg.Past.SameBoot:
		t.logMark, t.resumesLog, t.savedAt = *saved.Log, true, t.cfg.Past.Rebase(t.cfg.Past.Saved)
		return kernellog.After(*saved.Log)
	case first:
		return kernellog.After(kernellog.Mark{SinceBoot: t.cfg.OldXIDsAfter})
	}
	return kernellog.Position{}
}

// Faulty returns the GPUs that were not ok when the state was saved in this boot, or have had a fatal XID since. One of
// those that the driver does not list is lost, and has not just been left out of this process's view.
func (t *Tracker) Faulty() (keys []device.Key) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key, g := range t.gpus {
		if !g.quiet && g.id.UUID != "" && (g.faulty() || t.record(g).hasFatalXID()) {
			keys = append(keys, key)
		}
	}
	return keys
}

// MayStallDriver reports whether a GPU is to be spared the calls that hold the driver's lock. It may be called from any
// goroutine.
func (t *Tracker) MayStallDriver(gpu device.Key) bool {
	return t.store.record(gpu).mayStallDriver(&t.cfg.Ignored)
}

// Stop gives out the XIDs that are still waiting, and leaves for the next tracker the counts that no collection has
// reported. It may be called again.
func (t *Tracker) Stop() {
	t.stopOnce.Do(func() {
		next := handover{left: time.Now(), position: t.kernelLog.Close(), xids: map[device.Identity]xidCounter{}}
		t.mu.Lock()
		defer t.mu.Unlock()
		t.stopped, next.mark = true, t.logMark
		t.switches.batches.flush()
		for _, g := range t.gpus {
			t.countWaiting(g, g.pending.flush())
			g.batches.flush()
			if xids, ok := g.xids.unreported(); ok {
				next.xids[g.id] = xids
			}
		}
		t.store.leaveHandover(t.cfg.Name, next)
	})
}

// gpu returns the state of a GPU, with its identity brought up to date.
func (t *Tracker) gpu(id *device.Identity) *gpuState {
	if t.gpus[id.Key] == nil {
		t.followInventory() // the GPU may have a state under an earlier key
	}
	g := t.gpus[id.Key]
	if g == nil {
		g = &gpuState{batches: batches[xidKey]{}}
		t.gpus[id.Key] = g
	}
	g.id = *id
	return g
}

func (t *Tracker) record(g *gpuState) *record { return t.store.record(g.id.Key) }

// followInventory forgets the GPUs that have been replaced, and moves what is known under a placeholder's key to the
// GPU that it has turned out to be.
func (t *Tracker) followInventory() {
	t.store.followInventory()
	for key, g := range t.gpus {
		id, known := t.store.inventory.Lookup(key)
		if known && id.Key == key {
			g.id = id
			continue
		}
		delete(t.gpus, key)
		switch into := t.gpus[id.Key]; {
		case !known:
			g.batches.flush()
		case into == nil:
			g.id, t.gpus[id.Key] = id, g
		default:
			g.batches.flush()
			into.xids.merge(&g.xids)
			into.watched = into.watched || g.watched
		}
	}
}

// ExplainFailures marks as lost each GPU that fails its calls after a fatal XID. Such a GPU may say no more than
// "unknown error", and on a node with one GPU that would be taken for a fault of the driver.
func (t *Tracker) ExplainFailures(answers []device.Answer) {
	isHeeded := func(l latch) bool { return l.isHeededXID(&t.cfg.Ignored) }
	for i := range answers {
		if a := &answers[i]; unreachable(a.Err) && t.store.record(a.Key).hasLatch(isHeeded) {
			a.Err = fmt.Errorf("%w: after a fatal XID, %s", device.ErrLost, a.Err.Error())
		}
	}
}

// Assess gives each reported GPU among the answers its verdict and its XID counts. It then adds to the snapshot the
// GPUs that the driver does not show, but of which there is something to say.
func (t *Tracker) Assess(snapshot *device.Snapshot, answers []device.Answer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.driverHasListed = t.driverHasListed || isComplete(snapshot)
	snapshot.Switches = t.switches.report()
	t.latchFabricFaults(snapshot, answers)
	t.noteNewerWork(snapshot)
	fabricManager := t.store.noteFabricManager(snapshot)
	if slices.ContainsFunc(answers, func(a device.Answer) bool { return errors.Is(a.Err, device.ErrDriverStalled) }) {
		t.store.each((*record).noteStall)
	}
	node := newNode(t.store, answers)
	for i := range answers {
		a := &answers[i]
		if len(a.Devices) == 0 {
			continue
		}
		g, dev := t.gpu(&a.Identity), &a.Devices[0]
		g.watched, g.unlisted, g.quiet = g.watched || a.Watched, a.Unlisted, false
		if t.cfg.Verdicts && isEvidence(a.Err, snapshot.Driver.State) {
			if a.Err == nil {
				t.clearPlaceholder(a.Index)
			}
			g.conditions.observe(&observation{
				now: snapshot.TimeOf(dev, device.Energy), dev: dev, failure: a.Err, missed: a.Missed,
				node: node, record: t.record(g), fabricManager: fabricManager,
			})
			dev.Health = t.publishVerdict(g)
		} else if t.cfg.Verdicts && !g.awaitsVerdict && !errors.Is(a.Err, device.ErrForbidden) {
			// A slow driver changes no verdict. One that is down cannot vouch for a GPU, but cures none either.
			if verdict := t.publishVerdict(g); snapshot.Driver.State == device.DriverOK {
				dev.Health = verdict
			}
		}
		t.addLasting(g, dev, snapshot.Time)
	}
	t.assessUnlisted(snapshot, answers)
	t.addAbsent(snapshot)
	// This comes last, so that the event of a fault names the workloads that the fault has just ended.
	t.noteUsers(snapshot)
	t.assessPorts(snapshot)
}

func isComplete(snapshot *device.Snapshot) bool {
	return snapshot.Driver.State == device.DriverOK && snapshot.PendingGPUs == 0
}

// isEvidence reports whether the outcome of reading a GPU says something about that GPU. A failure does not if this
// process may not open the GPU, or if the fault is the driver's.
func isEvidence(failure error, driver device.DriverState) bool {
	return failure == nil || driver == device.DriverOK && !errors.Is(failure, device.ErrForbidden) && !device.NoEvidence(failure)
}

// clearPlaceholder gives a last verdict, of ok, on the placeholder that stood for an index which now answers.
func (t *Tracker) clearPlaceholder(index int) {
	key := inventory.IndexPlaceholder(index).Key
	if g := t.gpus[key]; g != nil {
		g.conditions.forget()
		g.conditions.answered = true
		t.publishVerdict(g)
		delete(t.gpus, key)
	}
}

// addLasting gives a device what holds whether or not it can be read: a verdict other than ok, and its XID counts.
func (t *Tracker) addLasting(g *gpuState, dev *device.Device, now time.Time) {
	if g.faulty() {
		dev.Health = g.verdict
	}
	if t.cfg.XIDs && (g.watched || t.kernelLog.IsOpen() && dev.BusID != "") {
		dev.XIDs = device.Some(g.xids.report(now))
	}
}

// addAbsent reports a GPU that only the kernel log knows, and keeps reporting a faulty one while the driver is down
// or released.
func (t *Tracker) addAbsent(snapshot *device.Snapshot) {
	driverDown := snapshot.Driver.State != device.DriverOK
	for _, key := range slices.Sorted(maps.Keys(t.gpus)) {
		g := t.gpus[key]
		if g.quiet {
			continue
		}
		if driverDown && t.cfg.Verdicts && !g.onlyInKernelLog() && !g.awaitsVerdict && t.cfg.Devices.Takes(g.id) {
			t.publishVerdict(g) // it may lack an XID from before the start
		}
		worthReporting := g.onlyInKernelLog() || driverDown && g.faulty()
		if worthReporting && t.cfg.Devices.Takes(g.id) && find(snapshot, key) == nil {
			dev := device.Device{Identity: g.id, ChildrenFault: device.Failed}
			t.addLasting(g, &dev, snapshot.Time)
			snapshot.Devices = append(snapshot.Devices, dev)
		}
	}
}

func find(snapshot *device.Snapshot, key device.Key) *device.Device {
	for i := range snapshot.Devices {
		if snapshot.Devices[i].Key == key {
			return &snapshot.Devices[i]
		}
	}
	return nil
}

// publishVerdict returns the GPU's verdict, and sends an event if its conditions have changed.
func (t *Tracker) publishVerdict(g *gpuState) device.Opt[device.Verdict] {
	t.noteIncident(g)
	verdict := g.conditions.verdict(t.record(g), &t.cfg.Ignored)
	if !verdict.OK {
		g.awaitsVerdict = g.verdict.OK // all that was wrong has ended, but the GPU has not answered since
		return verdict
	}
	if !slices.Equal(verdict.Value.Holding, g.verdict.Value.Holding) {
		t.cfg.OnEvent(device.HealthChange{
			Time: time.Now(), Device: g.id, Verdict: verdict.Value, Workloads: g.users.on(device.Opt[int]{}),
			Before: device.Opt[device.HealthState]{Value: g.verdict.Value.State, OK: g.verdict.OK},
		})
	}
	g.verdict, g.awaitsVerdict = verdict, false
	return verdict
}

// NoteRelease says that the process has let go of the driver, so that an operator can reset a GPU.
func (t *Tracker) NoteRelease() {
	t.readKernelLog() // only the XIDs from before the release can be cured in it
	t.store.each((*record).noteRelease)
}
