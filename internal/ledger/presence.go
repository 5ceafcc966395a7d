package ledger

import (
	"slices"
	"time"
)

// startSlack is how much later than its device's time a listed process can have started. That time is the start of the
// collection unless the driver is slow.
const startSlack = 2 * time.Second

// place works out for which part of the interval each workload was on the device, and its portion of the device.
func (in *interval) place() {
	lastLeftAt, firstCameAt := 0.0, 1.0
	for _, use := range in.uses {
		lastLeftAt = max(lastLeftAt, use.leftAt())
	}
	for _, use := range in.uses {
		if use.from, use.until = use.cameAt(lastLeftAt), 1; use.gone() {
			use.until = use.leftAt()
		}
		if use.holder && !use.continuing && !use.unconfirmed {
			firstCameAt = min(firstCameAt, use.from)
		}
	}
	bounds := make([]float64, 0, 2*len(in.uses))
	for _, use := range in.uses {
		// A pod that may have ended has most likely made room for the newcomer, and takes nothing from its bill.
		if a := use.account(); use.unconfirmed && a.open() && a.displaced && !use.confirms {
			use.until = use.from
		} else if use.unconfirmed {
			use.until = max(use.from, firstCameAt)
		}
		bounds = append(bounds, use.from, use.until)
	}
	slices.Sort(bounds)
	bounds = slices.Compact(bounds)
	in.assignTurns()
	for i := 1; i < len(bounds); i++ {
		in.divide(bounds[i-1], bounds[i])
	}
}

// assignTurns gives all that is in one pod the same turn on the device, so that what a pod pays does not depend on which of
// its containers work. A turn is the position of the first use that has it.
func (in *interval) assignTurns() {
	ofPod := map[string]int{}
	for i, use := range in.uses {
		if use.turn = i; use.who.PodUID == "" || use.share.OK {
			continue
		}
		if first, seen := ofPod[use.who.PodUID]; seen {
			use.turn = first
		} else {
			ofPod[use.who.PodUID] = i
		}
	}
}

// divide gives out a part of the interval in which nobody came or went. A holder that has a share gets that, scaled down
// if the shares are more than the device. The rest is split evenly between the turns of the other holders.
func (in *interval) divide(from, until float64) {
	holds := func(use *workloadUse) bool { return use.holder && use.from <= from && use.until >= until }
	shares, turns, inTurn := 0.0, 0.0, make([]float64, len(in.uses))
	for _, use := range in.uses {
		if holds(use) && use.share.OK {
			shares += use.share.Value
		} else if holds(use) {
			if inTurn[use.turn]++; inTurn[use.turn] == 1 {
				turns++
			}
		}
	}
	for _, use := range in.uses {
		if holds(use) && use.share.OK {
			use.portion += (until - from) * use.share.Value / max(shares, 1)
		} else if holds(use) {
			use.portion += (until - from) * max(1-shares, 0) / turns / inTurn[use.turn]
		}
	}
}

// leftAt returns the fraction of the interval after which the workload left the device, or 0 if it has not left.
func (u *workloadUse) leftAt() (fraction float64) {
	if !u.gone() {
		return 0
	}
	for _, d := range u.departed {
		fraction = max(fraction, d.Present)
	}
	return min(fraction, 1)
}

// cameAt returns the fraction of the interval after which the workload came to the device, given that after which the
// last of the others left.
func (u *workloadUse) cameAt(othersLeftAt float64) float64 {
	switch {
	case u.continuing:
		return 0
	case u.allocated && !u.grantedAt.IsZero() && u.in.seconds > 0:
		return min(max(u.grantedAt.Sub(u.in.since).Seconds()/u.in.seconds, 0), 1)
	case u.allocated && !u.in.gap:
		return 0
	}
	startedAt, allInside := u.startedAt()
	if u.in.gap {
		return startedAt
	}
	// It is taken to have come when the others left, or earlier if it has worked for longer than was left.
	cameAt := min(othersLeftAt, 1-u.utilization.Value)
	if allInside && !u.account().open() {
		return max(cameAt, startedAt)
	}
	return cameAt
}

// startedAt returns the fraction of the interval after which the first of the processes that started in it did so, or 1
// if none did, and whether all did. The start of an older process does not tell when it came to the device.
func (u *workloadUse) startedAt() (fraction float64, allInside bool) {
	fraction, allInside = 1, true
	for _, p := range u.processes {
		started, known := p.StartTime().Get()
		if !known || u.in.seconds == 0 || started.Before(u.in.since) || started.Sub(u.in.until) > startSlack {
			allInside = false
			continue
		}
		fraction = min(fraction, started.Sub(u.in.since).Seconds()/u.in.seconds)
	}
	return fraction, allInside
}

// span returns when the workload was on the device in the interval.
func (u *workloadUse) span() (from, until time.Time) {
	return u.in.timeAt(u.from), u.in.timeAt(u.until)
}

// mostBusy returns the fraction of the interval for which the workload can have worked.
func (u *workloadUse) mostBusy() float64 { return 1 - u.from }
