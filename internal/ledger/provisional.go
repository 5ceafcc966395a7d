package ledger

import (
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/allocation"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// maxWithheld is how long a process's figures are kept out of the counters while its workload is being looked up.
const maxWithheld = time.Minute

// provisional is what a process has spent while the name of its workload may still change. It stays with the process,
// and goes to the workload that the process has when the name is final or the process ends. So the interim name gets no
// end event of its own when the right one is found.
type provisional struct {
	// who is the process's workload when it was last recorded.
	who   *device.WorkloadIdentity
	since time.Time
	// run is its part of the figures of an end event.
	run run
	// withheld is what has not been added to any counter yet.
	withheld []withheld
}

type withheld struct {
	device, gpu device.Key
	spent       device.Spent
}

// recordByProcess records a use that has processes whose workload is not final. Each gets its own part.
func (w *workload) recordByProcess(use *workloadUse, a *account, now time.Time) {
	from, until := use.span()
	work := 0.0
	for _, p := range use.processes {
		work += p.usage.Utilization.Value.Busiest()
	}
	for _, d := range use.departed {
		work += d.Utilization
	}
	// The counters have their first point whether or not anything is withheld.
	a.begin(use.spent)
	addFinal := func(spent device.Spent) {
		a.add(spent)
		w.run.extend(from, until, spent)
	}
	var departed []device.Spent
	for _, d := range use.departed {
		departed = append(departed, use.partOf(d.Utilization, work))
	}
	for _, p := range use.processes {
		spent := use.partOf(p.usage.Utilization.Value.Busiest(), work)
		if p.isSettled() {
			addFinal(spent)
			continue
		}
		// The last work of the processes that have ended was under the same interim name, and goes where this one's does.
		for _, more := range departed {
			addSpent(&spent, more)
		}
		departed = nil
		if p.provisional == nil {
			p.provisional = &provisional{since: now}
		}
		own := p.provisional
		own.who = new(use.who)
		own.run.extend(from, until, spent)
		own.run.noteMemory(device.Opt[float64]{Value: p.memory, OK: p.usage.Memory.OK})
		if p.withholds(now) {
			own.withhold(use.device.Key, use.device.GPUKey(), spent)
		} else {
			a.add(spent)
		}
	}
}

// partOf returns what one process has spent, given its utilization and the sum of all. Busy time and its energy go by
// utilization, and the rest evenly.
func (u *workloadUse) partOf(utilization, sum float64) device.Spent {
	even := 1 / float64(len(u.processes)+len(u.departed))
	byWork := even
	if sum > 0 {
		byWork = utilization / sum
	}
	part := u.spent
	part.GPUTime.Value *= even
	part.BusyTime.Value *= byWork
	part.Energy.Value = u.busyEnergy*byWork + max(u.spent.Energy.Value-u.busyEnergy, 0)*even
	return part
}

// withholds reports whether the counters are to wait for a lookup of the process's workload.
func (p *process) withholds(now time.Time) bool {
	return p.Naming == allocation.Pending && (p.provisional == nil || now.Sub(p.provisional.since) < maxWithheld)
}

func (own *provisional) withhold(dev, gpu device.Key, spent device.Spent) {
	i := slices.IndexFunc(own.withheld, func(w withheld) bool { return w.device == dev })
	if i < 0 {
		i, own.withheld = len(own.withheld), append(own.withheld, withheld{device: dev, gpu: gpu})
	}
	addSpent(&own.withheld[i].spent, spent)
}

// settle hands over what a listed process has kept, as far as it is now clear whose it is.
func (l *ledger) settle(p *process, now time.Time) {
	own := p.provisional
	switch {
	case own == nil:
	case !slices.ContainsFunc(p.uses, processUse.counts):
		// This collection opens no account for its workload, which would therefore end at once.
	case p.Naming == allocation.Final:
		l.settleAs(&p.Workload, p, now)
	case len(own.withheld) > 0 && !p.withholds(now):
		l.admit(&p.Workload).addWithheld(own, now)
	}
}

// settleEnded is for a process that has ended before its workload's name was final. If another process still waits under
// the same interim name, that one takes over what it has kept, and so the right workload gets it in the end.
func (l *ledger) settleEnded(p *process, heirs map[device.WorkloadKey]*provisional, now time.Time) {
	own := p.provisional
	if own == nil {
		return
	}
	theirs := heirs[own.who.Key()]
	if theirs == nil {
		l.settleAsLastNamed(p, now)
		return
	}
	theirs.run.merge(own.run)
	for _, kept := range own.withheld {
		theirs.withhold(kept.device, kept.gpu, kept.spent)
	}
	p.provisional = nil
}

// heirsAmong returns, for each interim name, what one listed process keeps under it.
func heirsAmong(processes map[int]*process) map[device.WorkloadKey]*provisional {
	heirs := map[device.WorkloadKey]*provisional{}
	for _, p := range processes {
		if own := p.provisional; p.listed && own != nil && own.who.Kind != device.WorkloadUnknown {
			heirs[own.who.Key()] = own
		}
	}
	return heirs
}

// settleAsLastNamed gives all that a process has kept to the last workload that it had.
func (l *ledger) settleAsLastNamed(p *process, now time.Time) {
	if p.provisional != nil {
		l.settleAs(p.provisional.who, p, now)
	}
}

func (l *ledger) settleAs(who *device.WorkloadIdentity, p *process, now time.Time) {
	own, w := p.provisional, l.admit(who)
	p.provisional = nil
	w.addWithheld(own, now)
	w.run.merge(own.run)
}

func (w *workload) addWithheld(own *provisional, now time.Time) {
	for _, kept := range own.withheld {
		w.openAccount(kept.device, kept.gpu, now).add(kept.spent)
	}
	own.withheld = nil
}
