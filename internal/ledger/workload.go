package ledger

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/allocation"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// workload is the ledger's totals for one workload.
type workload struct {
	who      device.WorkloadIdentity
	accounts map[device.Key]*account
	run      run
}

// run is the figures of a workload from when it takes its first GPU until it lets go of its last. They become its end
// event. The zero run has not begun.
type run struct {
	from, until time.Time
	spent       device.Spent
	peakMemory  device.Opt[float64]
}

func (r *run) begun() bool { return !r.from.IsZero() }

// extend adds what was spent between two times.
func (r *run) extend(from, until time.Time, spent device.Spent) {
	if !r.begun() || from.Before(r.from) {
		r.from = from
	}
	if until.After(r.until) {
		r.until = until
	}
	addSpent(&r.spent, spent)
}

func (r *run) noteMemory(memory device.Opt[float64]) {
	if memory.OK && memory.Value >= r.peakMemory.Value {
		r.peakMemory = memory
	}
}

func addSpent(sum *device.Spent, more device.Spent) {
	device.Add(&sum.GPUTime, more.GPUTime)
	device.Add(&sum.BusyTime, more.BusyTime)
	device.Add(&sum.Energy, more.Energy)
}

// record adds the workload's use of one device in the collection at now.
func (w *workload) record(use *workloadUse, now time.Time) {
	w.updateIdentity(use.who)
	a := w.openAccount(use.device.Key, use.device.GPUKey(), now)
	a.use = use
	if slices.ContainsFunc(use.processes, func(p processUse) bool { return p.Naming != allocation.Final }) {
		w.recordByProcess(use, a, now)
		return
	}
	a.add(use.spent)
	from, until := use.span(now)
	w.run.extend(from, until, use.spent)
}

// openAccount returns the workload's account with a device, made or opened again if need be.
func (w *workload) openAccount(dev, gpu device.Key, now time.Time) *account {
	a := w.accounts[dev]
	if a == nil {
		a = &account{gpu: gpu}
		w.accounts[dev] = a
	}
	a.lastSeen, a.closed = now, device.Opt[time.Time]{}
	return a
}

func (w *workload) updateIdentity(who device.WorkloadIdentity) {
	who.PodUID = cmp.Or(who.PodUID, w.who.PodUID)
	// The user is an attribute of a job's series, so it changes only to one that is more likely to be right.
	if who.Kind == device.WorkloadSlurmJob && userRank(who.User) <= userRank(w.who.User) {
		who.User = w.who.User
	}
	if who.User != w.who.User {
		for _, a := range w.accounts {
			a.restart()
		}
	}
	w.who = who
}

// userRank orders the users of a job's processes by how well they name its owner. A step may run as root, and an id in
// digits may be followed by its name.
func userRank(user string) int {
	switch {
	case user == "" || user == "root":
		return 0
	case strings.Trim(user, "0123456789") == "":
		return 1
	}
	return 2
}

// appendEnd ends the workload's run, and appends its event if it had begun.
func (w *workload) appendEnd(ended []device.WorkloadEnd, interrupted bool) []device.WorkloadEnd {
	r := w.run
	w.run = run{}
	if !r.begun() {
		return ended
	}
	return append(ended, device.WorkloadEnd{
		Time: r.until, Workload: w.who, Duration: r.until.Sub(r.from),
		Spent: r.spent, PeakMemory: r.peakMemory, Interrupted: interrupted,
	})
}

// holdings reports the accounts, closes those that have ended, and says whether any is still open.
func (w *workload) holdings(now time.Time, complete completeness) (holdings []device.Holding, open bool) {
	var memory device.Opt[float64]
	for _, dev := range slices.Sorted(maps.Keys(w.accounts)) {
		a := w.accounts[dev]
		use := a.use
		if a.use = nil; use != nil && !use.gone() {
			open = true
			device.Add(&memory, use.memory)
			holdings = append(holdings, device.Holding{
				Device: dev, Spent: a.reportMeasured(use.spent), Memory: use.memory, Utilization: use.utilization,
				Quota: use.quota, Allocated: use.allocated, Current: true,
			})
			continue
		}
		if !a.closed.OK && (complete.provesAbsence(dev, a.gpu) || now.Sub(a.lastSeen) > keepUnobserved) {
			a.closed = device.Some(now)
		}
		switch {
		case !a.closed.OK:
			open = true
		case !a.charged || now.Sub(a.closed.Value) > keepEnded:
			delete(w.accounts, dev)
		default:
			holdings = append(holdings, device.Holding{Device: dev, Spent: a.reportAll()})
		}
	}
	w.run.noteMemory(memory)
	return holdings, open
}
