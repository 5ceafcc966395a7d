package ledger

import (
	"cmp"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// workload is the ledger's totals for one workload.
type workload struct {
	who      device.WorkloadIdentity
	accounts map[device.Key]*account
	run      run
	// live is true while it may hold a device.
	live bool
	// renamed is true if the collection under way has changed one of the attributes of its series.
	renamed bool
}

// run is the figures of a workload from when it takes its first GPU until it lets go of its last. They become its end
// event. The zero run has not begun.
type run struct {
	// id is drawn when the run begins, so it has been saved by the time that the run ends.
	id          string
	from, until time.Time
	spent       device.Spent
	progress    device.Progress
	peakMemory  device.Opt[float64]
	// over is true if it has ended in a gap, as at a reboot, and its event is still to be reported.
	over bool
}

func (r *run) begun() bool { return !r.from.IsZero() }

// extend adds what was spent between two times.
func (r *run) extend(from, until time.Time, spent device.Spent) {
	if r.id == "" {
		r.id = rand.Text()
	}
	if !r.begun() || from.Before(r.from) {
		r.from = from
	}
	if until.After(r.until) {
		r.until = until
	}
	addSpent(&r.spent, spent)
}

// merge adds another run. The id is that of the earlier one, so it does not depend on the order in which runs are merged.
func (r *run) merge(other run) {
	if !other.begun() {
		return
	}
	if !r.begun() || cmp.Or(other.from.Compare(r.from), cmp.Compare(other.id, r.id)) < 0 {
		r.id = other.id
	}
	r.extend(other.from, other.until, other.spent)
	r.progress.Add(&other.progress)
	r.noteMemory(other.peakMemory)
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
	since := startTime(use.in.until, now)
	w.updateIdentity(use.who, since)
	a := w.openAccount(use.device.Key, use.device.GPUKey(), since)
	a.use, a.allocated, a.share, a.unmetered = use, use.allocated, use.share, use.unmetered
	if a.unconfirmed.begun() && (use.confirms || use.seen()) {
		a.add(a.unconfirmed.spent)
		w.run.merge(a.unconfirmed)
		a.unconfirmed, a.displaced = run{}, false
	}
	from, until := use.span()
	switch {
	case use.unconfirmed:
		a.begin(use.spent)
		a.displaced = use.until < 1
		a.unconfirmed.extend(from, until, use.spent)
	case slices.ContainsFunc(use.processes, func(p processUse) bool { return !p.isSettled() }):
		w.recordByProcess(use, a, now)
	default:
		a.add(use.spent)
		w.run.extend(from, until, use.spent)
	}
	// An interim name may be all that the workload ever gets.
	withheld := slices.ContainsFunc(use.processes, func(p processUse) bool { return !p.isSettled() && p.withholds(now) })
	if !use.in.gap && !use.unconfirmed && !withheld {
		use.covered, use.billed = until.Sub(from).Seconds(), use.spent.GPUTime.Value
	}
}

// openAccount returns the workload's account with a device, made or opened again if need be.
func (w *workload) openAccount(dev, gpu device.Key, now time.Time) *account {
	a := w.accounts[dev]
	if a == nil {
		a = &account{gpu: gpu, since: nanosOf(now).time()}
		w.accounts[dev] = a
	}
	a.closed, a.justClosed = device.Opt[time.Time]{}, false
	return a
}

// endedInGap is for a workload that has only new processes after a gap, and reports whether they begin another run. A pod
// or a job is one life whatever its processes do.
func (w *workload) endedInGap(complete completeness) bool {
	for dev, a := range w.accounts {
		if a.open() && !complete.provesAbsence(dev, a.gpu) {
			return false
		}
	}
	return w.who.Kind != device.WorkloadPod && !w.who.Kind.IsJob()
}

// allocated reports whether the workload has some device from a scheduler.
func (w *workload) allocated() bool {
	for _, a := range w.accounts {
		if a.allocated {
			return true
		}
	}
	return false
}

// lastClosed returns when the workload was found to have left the last of its devices.
func (w *workload) lastClosed() (last time.Time) {
	for _, a := range w.accounts {
		if a.closed.Value.After(last) {
			last = a.closed.Value
		}
	}
	return last
}

func (w *workload) updateIdentity(who device.WorkloadIdentity, since time.Time) {
	who.PodUID, who.SLUID = cmp.Or(who.PodUID, w.who.PodUID), cmp.Or(who.SLUID, w.who.SLUID)
	if who.Kind.IsJob() && !namesOwnerBetter(&who, &w.who) {
		who.User = w.who.User
	}
	if w.run.begun() && w.who.JobName != "" && who.JobDetails != (device.JobDetails{}) {
		who.JobName = w.who.JobName // Its owner can change it, and the controller is asked again after a restart.
	}
	who.ContainerName, who.JobDetails = cmp.Or(who.ContainerName, w.who.ContainerName), cmp.Or(who.JobDetails, w.who.JobDetails)
	if w.renamed || who.User != w.who.User || who.JobDetails != w.who.JobDetails || who.ContainerName != w.who.ContainerName {
		for _, a := range w.accounts {
			a.restart(since)
		}
	}
	w.who, w.renamed = who, false
}

// namesOwnerBetter reports whether a job's user is to change, which begins its series again. The scheduler's word, which
// comes with the job's details, counts most. That changes only when another's job gets the same id.
func namesOwnerBetter(now, before *device.WorkloadIdentity) bool {
	fromScheduler := func(who *device.WorkloadIdentity) bool {
		return who.JobDetails != (device.JobDetails{}) && who.User != ""
	}
	return fromScheduler(now) || !fromScheduler(before) && userRank(now.User) > userRank(before.User)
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
		ID: r.id, Time: r.until, Workload: w.who, Duration: r.until.Sub(r.from),
		Spent: r.spent, Progress: r.progress, PeakMemory: r.peakMemory, Interrupted: interrupted,
	})
}

// holdings reports the accounts, closes those that have ended, and says whether any is still open.
func (w *workload) holdings(e evidence) (holdings []device.Holding, open bool) {
	var memory device.Opt[float64]
	for _, dev := range slices.Sorted(maps.Keys(w.accounts)) {
		a := w.accounts[dev]
		use := a.use
		a.unreported = device.Progress{}
		left := a.open() && (use == nil || use.gone()) && e.provesLeft(w, dev, a)
		if a.use, a.awaited, a.justClosed = nil, false, false; use != nil && !left {
			open = true
			device.Add(&memory, use.memory)
			holdings = append(holdings, device.Holding{
				Device: dev, Since: a.since, Spent: a.reportMeasured(use.spent),
				Memory: use.memory, Utilization: use.utilization, Quota: use.quota, Allocated: use.allocated, Current: true,
				Compute: use.compute, Progress: a.progress, Covered: use.covered, Billed: use.billed,
			})
			continue
		}
		if left {
			a.close(e.now, e.splitter)
		}
		switch {
		case a.open():
			open = true
		case !a.charged || e.now.Sub(a.closed.Value) > keepEnded:
			delete(w.accounts, dev)
		default:
			holdings = append(holdings, device.Holding{Device: dev, Since: a.since, Spent: a.reportAll(), Progress: a.progress})
		}
	}
	w.run.noteMemory(memory)
	return holdings, open
}
