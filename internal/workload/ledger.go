package workload

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const (
	// MaxWorkloads is how many workloads are kept apart, ended ones that linger included.
	MaxWorkloads = 1000
	// linger is how long ended counters stay, so that a backend sees their last growth.
	linger = 2 * time.Minute
	// suspense is how long a workload is thought to hold a device that cannot be observed.
	suspense = 15 * time.Minute
)

// ledger keeps each workload's counters from one collection to the next.
type ledger struct {
	books  map[device.WorkloadKey]*book
	folded map[device.WorkloadKey]bool // in this collection
	meters meters
}

// book is one workload.
type book struct {
	who      device.WorkloadIdentity
	accounts map[device.Key]*account // by device
	// stint runs from its taking a first GPU to its letting go of the last.
	stint device.Opt[device.WorkloadEnd]
	began time.Time
}

// account is a workload's use of one device.
type account struct {
	// gpu is the device itself, or a MIG device's parent.
	gpu                       device.Key
	gpuTime, busyTime, energy tally
	// claim is of this collection, or nil.
	claim  *claim
	seen   time.Time
	closed device.Opt[time.Time]
}

// tally is a counter whose first point is 0. What it has by then goes into its second.
type tally struct {
	total float64
	shown bool
}

func (t *tally) add(amount device.Opt[float64]) device.Opt[float64] {
	if !amount.OK {
		return amount
	}
	t.total += amount.Value
	if !t.shown {
		t.shown = true
		return device.Some(0.0)
	}
	return t.final()
}

func (t *tally) final() device.Opt[float64] { return device.Opt[float64]{Value: t.total, OK: t.shown} }

func newLedger() ledger {
	return ledger{books: map[device.WorkloadKey]*book{}, folded: map[device.WorkloadKey]bool{}, meters: meters{energy: map[device.Key]*energyMeter{}}}
}

// admit returns the workload under which who is booked: itself, or unknown past the limit.
func (l *ledger) admit(who *device.WorkloadIdentity) *device.WorkloadIdentity {
	k := who.Key()
	if l.books[k] != nil {
		return who
	}
	if len(l.books) >= MaxWorkloads && who.Kind != device.WorkloadUnknown {
		l.folded[k] = true
		return l.admit(&unknown)
	}
	l.books[k] = &book{who: *who, accounts: map[device.Key]*account{}}
	return who
}

// post books one collection, and adds the workloads and their ends to its snapshot.
func (l *ledger) post(snapshot *device.Snapshot, claims map[*device.Device][]*claim) {
	now, earlier := snapshot.Time, l.meters.earlier
	nobody := l.meters.split(now, snapshot.Devices, claims)
	// settled has the devices on which a workload that is not seen is not there. For a GPU that covers MIG devices which are gone.
	settled := map[device.Key]bool{}
	for i := range snapshot.Devices {
		dev := &snapshot.Devices[i]
		settled[dev.Key] = dev.ProcessesKnown() || dev.ChildrenKnown()
		for _, c := range claims[dev] {
			l.books[c.who.Key()].enter(c, now, cmp.Or(earlier[dev.Key].at, now))
		}
	}
	isSettled := func(dev device.Key, a *account) bool {
		if surveyed, listed := settled[dev]; listed {
			return surveyed
		}
		return settled[a.gpu]
	}

	for _, k := range slices.SortedFunc(maps.Keys(l.books), func(a, b device.WorkloadKey) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.ID, b.ID), cmp.Compare(a.User, b.User))
	}) {
		b := l.books[k]
		holdings, open := b.holdings(now, isSettled)
		if len(holdings) > 0 {
			snapshot.Workloads = append(snapshot.Workloads, device.Workload{WorkloadIdentity: b.who, Holdings: holdings})
		}
		if !open {
			snapshot.Ended = b.end(snapshot.Ended, false)
		}
		if len(b.accounts) == 0 {
			delete(l.books, k)
		}
	}
	if len(nobody) > 0 {
		snapshot.Workloads = append(snapshot.Workloads, device.Workload{WorkloadIdentity: unattributed, Holdings: nobody})
	}
	snapshot.WorkloadsOverLimit, l.folded = len(l.folded), map[device.WorkloadKey]bool{}
}

// enter books a claim for the interval from since to now.
func (b *book) enter(c *claim, now, since time.Time) {
	before := b.who
	b.who = c.who
	b.who.PodUID = cmp.Or(b.who.PodUID, before.PodUID)
	// A job's user never changes back, or two series would each show its total.
	if before.Kind == device.WorkloadSlurmJob && certainty(c.who.User) <= certainty(before.User) {
		b.who.User = before.User
	}
	a := b.accounts[c.device.Key]
	if a == nil {
		a = &account{gpu: c.device.GPUKey()}
		b.accounts[c.device.Key] = a
	}
	a.claim, a.seen, a.closed = c, now, device.Opt[time.Time]{}
	after := func(part float64) time.Time { return since.Add(time.Duration(part * float64(now.Sub(since)))) }
	// A workload that was there for only a part of the interval had the start of it if it has gone, and else the end.
	from, until := since, now
	if c.gone() {
		until = after(c.stayed())
	} else if c.spent.GPUTime.OK {
		from = after(1 - c.presence)
	}
	if !b.stint.OK {
		b.stint.OK, b.began = true, from
	}
	stint := &b.stint.Value
	if until.After(stint.Time) {
		stint.Time = until
	}
	device.Add(&stint.GPUTime, c.spent.GPUTime)
	device.Add(&stint.BusyTime, c.spent.BusyTime)
	device.Add(&stint.Energy, c.spent.Energy)
}

// certainty ranks a job's user: a step may run as root, and a name may come late.
func certainty(user string) int {
	switch {
	case user == "" || user == "root":
		return 0
	case strings.Trim(user, "0123456789") == "":
		return 1
	}
	return 2
}

// end closes the book's stint, if it has one.
func (b *book) end(into []device.WorkloadEnd, interrupted bool) []device.WorkloadEnd {
	end, running := b.stint.Get()
	if !running {
		return into
	}
	b.stint = device.Opt[device.WorkloadEnd]{}
	end.Workload, end.Duration, end.Interrupted = b.who, end.Time.Sub(b.began), interrupted
	return append(into, end)
}

// holdings reports the accounts, closes those that have ended, and says whether any is still open.
func (b *book) holdings(now time.Time, settled func(dev device.Key, a *account) bool) (holdings []device.Holding, open bool) {
	var memory device.Opt[float64]
	for _, dev := range slices.Sorted(maps.Keys(b.accounts)) {
		a := b.accounts[dev]
		c := a.claim
		if a.claim = nil; c != nil && c.gone() {
			a.gpuTime.add(c.spent.GPUTime)
			a.busyTime.add(c.spent.BusyTime)
			a.energy.add(c.spent.Energy)
		} else if c != nil {
			open = true
			device.Add(&memory, c.memory)
			holdings = append(holdings, device.Holding{
				Device: dev, Memory: c.memory, Utilization: c.utilization, Quota: c.quota, Allocated: c.allocated, Current: true,
				Spent: device.Spent{GPUTime: a.gpuTime.add(c.spent.GPUTime), BusyTime: a.busyTime.add(c.spent.BusyTime), Energy: a.energy.add(c.spent.Energy)},
			})
			continue
		}
		if !a.closed.OK && (settled(dev, a) || now.Sub(a.seen) > suspense) {
			a.closed = device.Some(now)
		}
		switch {
		case !a.closed.OK:
			open = true
		case now.Sub(a.closed.Value) > linger:
			delete(b.accounts, dev)
		default:
			holdings = append(holdings, device.Holding{
				Device: dev, Spent: device.Spent{GPUTime: a.gpuTime.final(), BusyTime: a.busyTime.final(), Energy: a.energy.final()},
			})
		}
	}
	if peak := &b.stint.Value.PeakMemory; memory.OK && memory.Value >= peak.Value {
		*peak = memory
	}
	return holdings, open
}
