package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/allocation"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const (
	// MaxWorkloads is how many workloads are kept apart, including those that have ended and are still reported.
	MaxWorkloads = 1000
	// keepEnded is how long counters are reported after they end, so that a backend sees their last growth.
	keepEnded = 2 * time.Minute
	// keepUnobserved is how long a workload is taken to still hold a device that cannot be read.
	keepUnobserved = 15 * time.Minute
)

// unattributed is the workload that gets the energy of a device that nobody held.
var unattributed = device.WorkloadIdentity{Kind: device.WorkloadUnattributed, ID: device.WorkloadUnattributed.String()}

// ledger keeps each workload's totals from one collection to the next.
type ledger struct {
	workloads map[device.WorkloadKey]*workload
	// overLimit has the workloads that this collection counted as unknown because there were too many.
	overLimit map[device.WorkloadKey]bool
}

func newLedger() ledger {
	return ledger{workloads: map[device.WorkloadKey]*workload{}, overLimit: map[device.WorkloadKey]bool{}}
}

// admit makes room for a workload, and returns the one under which it is counted: itself, or unknown past the limit.
func (l *ledger) admit(who *device.WorkloadIdentity) *device.WorkloadIdentity {
	key := who.Key()
	if l.workloads[key] != nil {
		return who
	}
	if len(l.workloads) >= MaxWorkloads && who.Kind != device.WorkloadUnknown {
		l.overLimit[key] = true
		return l.admit(&allocation.Unknown)
	}
	l.workloads[key] = &workload{who: *who, accounts: map[device.Key]*account{}}
	return who
}

// record adds one collection to the totals. Its workloads must have been admitted.
func (l *ledger) record(processes []*process, uses *workloadUses, now time.Time) {
	for _, p := range processes {
		l.settle(p, now)
	}
	for _, use := range uses.all {
		l.workloads[use.who.Key()].record(use, now)
	}
}

// report adds the workloads, and the ends of those that hold no device any more, to the snapshot.
func (l *ledger) report(snapshot *device.Snapshot, complete completeness) {
	for _, key := range l.sortedKeys() {
		w := l.workloads[key]
		holdings, open := w.holdings(snapshot.Time, complete)
		if len(holdings) > 0 {
			snapshot.Workloads = append(snapshot.Workloads, device.Workload{WorkloadIdentity: w.who, Holdings: holdings})
		}
		if !open {
			snapshot.Ended = w.appendEnd(snapshot.Ended, false)
		}
		if len(w.accounts) == 0 {
			delete(l.workloads, key)
		}
	}
	snapshot.WorkloadsOverLimit, l.overLimit = len(l.overLimit), map[device.WorkloadKey]bool{}
}

// interrupt ends the run of every workload that has one.
func (l *ledger) interrupt(processes map[int]*process) (ended []device.WorkloadEnd) {
	for _, p := range processes {
		l.settleAsLastNamed(p, p.lastListed)
	}
	for _, key := range l.sortedKeys() {
		ended = l.workloads[key].appendEnd(ended, true)
	}
	return ended
}

func (l *ledger) sortedKeys() []device.WorkloadKey {
	return slices.SortedFunc(maps.Keys(l.workloads), func(a, b device.WorkloadKey) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.ID, b.ID), cmp.Compare(a.User, b.User))
	})
}

// completeness says, for each device of a collection, whether everything on it was listed: its processes, or the MIG
// devices of a GPU in MIG mode.
type completeness map[device.Key]bool

func completeDevices(devices []device.Device) completeness {
	complete := completeness{}
	for i := range devices {
		dev := &devices[i]
		complete[dev.Key] = dev.ProcessesKnown() || dev.ChildrenKnown()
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
