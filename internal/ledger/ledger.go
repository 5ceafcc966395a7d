package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/allocation"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const (
	// MaxWorkloads is how many workloads that hold a device are kept apart.
	MaxWorkloads = 1000
	// keepEnded is how long counters are reported after they end, so that a backend sees their last growth. If more than
	// maxEnded workloads have ended in that time, the oldest are dropped sooner.
	keepEnded = 2 * time.Minute
	maxEnded  = 4 * MaxWorkloads
	// checkAfter is how long a device must have been unreadable before its holders are looked for elsewhere: in /proc and
	// in the schedulers' answers.
	checkAfter = time.Minute
	// keepUnobserved is how long a workload is taken to still hold a device when nothing can tell.
	keepUnobserved = 15 * time.Minute
	// keepGPU is how long a GPU that is no longer seen is remembered.
	keepGPU = 30 * 24 * time.Hour
)

// unattributed is the workload that gets the time and the energy of a device that nobody held.
var unattributed = device.WorkloadIdentity{Kind: device.WorkloadUnattributed, ID: device.WorkloadUnattributed.String()}

// ledger keeps each workload's totals from one collection to the next.
type ledger struct {
	workloads map[device.WorkloadKey]*workload
	// pods has the latest pod of each name, for when a pod's UID is not known.
	pods map[string]*workload
	// live counts the workloads that take room under MaxWorkloads.
	live int
	// overLimit has the workloads that this collection counted as unknown because there were too many.
	overLimit map[device.WorkloadKey]bool
}

func newLedger() ledger {
	return ledger{
		workloads: map[device.WorkloadKey]*workload{}, pods: map[string]*workload{},
		overLimit: map[device.WorkloadKey]bool{},
	}
}

// admit makes room for a workload, and returns the one under which it is counted: itself, or unknown past the limit.
func (l *ledger) admit(who *device.WorkloadIdentity) *workload {
	w := l.find(who)
	if w != nil && w.live {
		return w
	}
	if l.live >= MaxWorkloads && who.Kind != device.WorkloadUnknown {
		l.overLimit[who.Key()] = true
		return l.admit(&allocation.Unknown)
	}
	if w == nil {
		w = &workload{who: *who, accounts: map[device.Key]*account{}}
	}
	w.live = true
	l.insert(w)
	return w
}

// find returns a known workload, or nil. A pod whose UID is missing, now or until now, is matched by its names.
func (l *ledger) find(who *device.WorkloadIdentity) *workload {
	if who.Kind == device.WorkloadPod && who.PodUID == "" {
		return l.pods[who.ID]
	}
	if w := l.workloads[who.Key()]; w != nil || who.Kind != device.WorkloadPod {
		return w
	}
	w := l.pods[who.ID]
	if w == nil || w.who.PodUID != "" || !w.live {
		return nil
	}
	delete(l.workloads, w.who.Key())
	w.who.PodUID, w.renamed = who.PodUID, true
	l.workloads[who.Key()] = w
	return w
}

func (l *ledger) insert(w *workload) {
	l.workloads[w.who.Key()] = w
	if w.live {
		l.live++
	}
	if w.who.Kind == device.WorkloadPod && (w.live || l.pods[w.who.ID] == nil) {
		l.pods[w.who.ID] = w
	}
}

func (l *ledger) remove(w *workload) {
	delete(l.workloads, w.who.Key())
	if l.pods[w.who.ID] == w {
		delete(l.pods, w.who.ID)
	}
}

// evidence is what one collection can tell about a workload that it has not seen on a device.
type evidence struct {
	now      time.Time
	complete completeness
	said     schedulers
	splitter *splitter
}

// provesLeft reports whether a workload that has not been seen on a device no longer holds it.
func (e evidence) provesLeft(w *workload, dev device.Key, a *account) bool {
	if e.complete.provesAbsence(dev, a.gpu) {
		return true
	}
	if a.awaited || e.splitter.missedFor(dev, e.now) <= checkAfter {
		return false
	}
	return !a.allocated || !e.said.mayHaveAllocated(&w.who)
}

// record adds one collection to the totals. It returns the ends of the runs that are followed by another at once.
func (l *ledger) record(processes []*process, uses *workloadUses, e evidence) (ended []device.WorkloadEnd) {
	goesOn := map[*workload]bool{}
	for _, use := range uses.all {
		goesOn[use.workload] = goesOn[use.workload] || use.continuing || !use.in.gap
	}
	for _, use := range uses.all {
		if w := use.workload; w.run.over || !goesOn[w] && w.endedInGap(e.complete) {
			ended = w.appendEnd(ended, false)
		}
	}
	for _, p := range processes {
		l.settle(p, e.now)
	}
	for _, use := range uses.all {
		use.workload.record(use, e.now)
	}
	return ended
}

// report adds the workloads, and the ends of those that hold no device any more, to the snapshot.
func (l *ledger) report(snapshot *device.Snapshot, e evidence) {
	l.live = 0
	for _, w := range l.sorted(func(*workload) bool { return true }) {
		var holdings []device.Holding
		if holdings, w.live = w.holdings(e); len(holdings) > 0 {
			snapshot.Workloads = append(snapshot.Workloads, device.Workload{WorkloadIdentity: w.who, Holdings: holdings})
		}
		if w.live {
			l.live++
		} else {
			snapshot.Ended = w.appendEnd(snapshot.Ended, false)
		}
		if len(w.accounts) == 0 {
			l.remove(w)
		}
	}
	l.dropOldestEnded()
	snapshot.WorkloadsOverLimit, l.overLimit = len(l.overLimit), map[device.WorkloadKey]bool{}
}

func (l *ledger) dropOldestEnded() {
	if len(l.workloads)-l.live <= maxEnded {
		return
	}
	ended := l.sorted(func(w *workload) bool { return !w.live })
	slices.SortStableFunc(ended, func(a, b *workload) int { return a.lastClosed().Compare(b.lastClosed()) })
	for _, w := range ended[:len(ended)-maxEnded] {
		l.remove(w)
	}
}

// holds reports whether some workload may still be on a device.
func (l *ledger) holds(dev device.Key) bool {
	for _, w := range l.workloads {
		if w.accounts[dev].open() {
			return true
		}
	}
	return false
}

// interrupt ends the run of every workload that has one.
func (l *ledger) interrupt(processes map[int]*process, now time.Time) (ended []device.WorkloadEnd) {
	for _, p := range processes {
		l.settleAsLastNamed(p, now)
	}
	for _, w := range l.sorted(func(w *workload) bool { return w.run.begun() }) {
		ended = w.appendEnd(ended, !w.run.over)
	}
	return ended
}

// endAll is for a reboot, which no process or allocation outlasts. The next collection reports the ends.
func (l *ledger) endAll(processes map[int]*process, now time.Time, s *splitter) {
	for _, p := range processes {
		l.settleAsLastNamed(p, now)
	}
	for _, w := range l.workloads {
		w.run.over, w.live = w.run.begun(), false
		for _, a := range w.accounts {
			if a.open() {
				a.close(now, s)
			}
		}
	}
	l.live = 0
	s.settle()
}

// sorted returns the wanted workloads in a fixed order.
func (l *ledger) sorted(wanted func(*workload) bool) (workloads []*workload) {
	for _, w := range l.workloads {
		if wanted(w) {
			workloads = append(workloads, w)
		}
	}
	slices.SortFunc(workloads, func(v, w *workload) int {
		a, b := &v.who, &w.who
		return cmp.Or(
			cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.ID, b.ID), cmp.Compare(a.User, b.User), cmp.Compare(a.PodUID, b.PodUID))
	})
	return workloads
}

// completeness says, for each device of a collection, whether everything on it was listed: its processes, or the MIG
// devices of a GPU in MIG mode.
type completeness map[device.Key]bool

func completeDevices(devices []device.Device) completeness {
	complete := completeness{}
	for i := range devices {
		dev := &devices[i]
		complete[dev.Key] = dev.ProcessesKnown() || dev.ChildrenKnown() && !dev.Pending
	}
	return complete
}

// provesAbsence reports whether something that the collection did not see on a device is really not there. gpu is the
// device's GPU, which answers for a MIG device that is no longer listed.
func (c completeness) provesAbsence(dev, gpu device.Key) bool {
	if complete, listed := c[dev]; listed {
		return complete
	}
	return c[gpu]
}
