package ledger

import (
	"context"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/allocation"
	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// schedulers is what the sources of allocations say in one collection.
type schedulers struct {
	answers []allocation.Answer
	// awaited is true while one of them has no answer, and is still expected to give one.
	awaited bool
}

// mayHaveAllocated reports whether a workload may still have a device from a scheduler.
func (s schedulers) mayHaveAllocated(who *device.WorkloadIdentity) bool {
	return s.awaited || slices.ContainsFunc(s.answers, func(a allocation.Answer) bool { return a.Has(who) })
}

// askSchedulers returns the latest answers. After a gap it waits briefly for new ones, since much may have changed.
func (t *Tracker) askSchedulers(ctx context.Context, now time.Time, intervals []*interval) (said schedulers) {
	afterGap := slices.ContainsFunc(intervals, func(in *interval) bool { return in.gap })
	silent := false
	for _, source := range t.sources {
		if afterGap {
			ctx, cancel := context.WithTimeout(ctx, blocking.FileTimeout)
			source.Await(ctx, now)
			cancel()
		}
		if answer := source.Latest(); answer.Time().IsZero() {
			silent = true
		} else {
			said.answers = append(said.answers, answer)
		}
	}
	if !silent || t.silentSince.IsZero() {
		t.silentSince = now
	}
	said.awaited = silent && now.Sub(t.silentSince) <= keepUnobserved
	return said
}

// addAllocated adds the workloads to which an answer gives the device.
func (t *Tracker) addAllocated(ctx context.Context, uses *workloadUses, in *interval, answer allocation.Answer) {
	for _, given := range answer.Of(in.device) {
		who := given.Workload
		if who.Kind == device.WorkloadPod && who.PodUID == "" {
			if who.PodUID = uses.podUID(in, who.ID); who.PodUID == "" {
				who.PodUID = t.resolver.PodUID(ctx, who.PodNames)
			}
		}
		use := uses.get(in, &t.ledger, &who)
		if use.allocated = use.who.Kind != device.WorkloadUnknown; !use.allocated {
			continue
		}
		a, asked := use.account(), answer.Time()
		use.continuing = use.continuing || a.open() && a.allocated
		use.confirms = !asked.Before(in.since)
		stale := in.gap && asked.Before(in.timeAt(0.5)) || !use.confirms && a.open() && a.unconfirmed.begun()
		use.unconfirmed = stale && !use.seen()
	}
}

// keepAllocated stands in for a scheduler that does not answer: those who had a device from it are taken to have it
// still, and are billed for that once it is confirmed.
func (t *Tracker) keepAllocated(uses *workloadUses, intervals []*interval) {
	for _, w := range t.ledger.sorted(func(w *workload) bool { return w.live && w.allocated() }) {
		for _, in := range intervals {
			if a := w.accounts[in.device.Key]; a.open() && a.allocated {
				if use := uses.get(in, &t.ledger, &w.who); !use.allocated {
					use.allocated, use.continuing, use.unconfirmed = true, true, !use.seen()
				}
			}
		}
	}
}

// podUID returns the UID of the pod with this id that has a process on the device, or else on any, or "".
func (us *workloadUses) podUID(in *interval, id string) string {
	for _, use := range in.uses {
		if len(use.processes) > 0 && use.who.Kind == device.WorkloadPod && use.who.ID == id {
			return use.who.PodUID
		}
	}
	return us.podUIDs[id]
}
