package ledger

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/allocation"
	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// schedulers is what the sources of allocations say in one collection.
type schedulers struct{ words []word }

// word is what one source says. answer is nil if it has none, and awaited is then true while one is still expected.
type word struct {
	kind    device.WorkloadKind
	answer  allocation.Answer
	awaited bool
}

// about returns what the scheduler of a workload says of it. silent is true if that has no answer, and one is expected.
func (s *schedulers) about(who *device.WorkloadIdentity) (standing allocation.Standing, silent bool) {
	for _, w := range s.words {
		if w.kind == who.Kind && w.answer != nil {
			return w.answer.Standing(who), false
		} else if w.kind == who.Kind {
			return allocation.NotListed, w.awaited
		}
	}
	return allocation.NotListed, false
}

// mayHaveAllocated reports whether a workload may still have a device from a scheduler.
func (s *schedulers) mayHaveAllocated(who *device.WorkloadIdentity) bool {
	standing, silent := s.about(who)
	return silent || standing == allocation.Unresolved || standing == allocation.HasDevices
}

// rulesOut reports whether a workload is known to have no allocations but those in the answers.
func (s *schedulers) rulesOut(who *device.WorkloadIdentity) bool {
	if !slices.ContainsFunc(s.words, func(w word) bool { return w.kind == who.Kind }) {
		return true
	}
	standing, _ := s.about(who)
	return standing == allocation.HasNoDevice || standing == allocation.HasDevices
}

// firstAnswerTimeout is how long the first collection after a restart waits for the schedulers. They must be asked about
// every workload again, and one that began in the gap is billed for it only if they have answered by then.
const firstAnswerTimeout = 2 * time.Second

// askSchedulers returns the latest answers. After a gap it waits briefly for new ones, since much may have changed.
func (t *Tracker) askSchedulers(ctx context.Context, now time.Time, intervals []*interval) (said schedulers) {
	if slices.ContainsFunc(intervals, func(in *interval) bool { return in.gap }) {
		timeout := blocking.FileTimeout
		if len(t.answeredAt) == 0 {
			timeout = firstAnswerTimeout
		}
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		for _, source := range t.sources {
			source.Await(ctx, now)
		}
	}
	for _, source := range t.sources {
		w := word{kind: source.Kind()}
		if answer := source.Latest(); !answer.Time().IsZero() {
			w.answer = answer
		}
		if w.answer != nil || t.answeredAt[w.kind].IsZero() {
			t.answeredAt[w.kind] = now
		}
		w.awaited = w.answer == nil && now.Sub(t.answeredAt[w.kind]) <= keepUnobserved
		said.words = append(said.words, w)
	}
	return said
}

// addAllocated adds the workloads to which an answer gives the device.
func (t *Tracker) addAllocated(ctx context.Context, uses *workloadUses, in *interval, answer allocation.Answer, all []device.Device) {
	for _, given := range answer.Of(in.device, all) {
		who := given.Workload
		if who.Kind == device.WorkloadPod && who.PodUID == "" {
			if who.PodUID = uses.podUID(in, who.ID); who.PodUID == "" {
				who.PodUID = t.resolver.PodUID(ctx, who.PodNames)
			}
		}
		use := uses.get(in, &t.ledger, &who)
		if use.who.Kind == device.WorkloadUnknown {
			continue
		}
		if use.grant(&given); !t.cfg.Quotas {
			use.quota = device.Quota{}
		}
		a, asked := use.account(), answer.Time()
		// A job that started in a gap has been requeued, or has the id of one that has ended.
		anew := in.gap && !use.continuing && given.Since.After(in.since)
		if r := &use.workload.run; anew && r.begun() && given.Since.After(r.until) {
			r.over = true
		}
		use.continuing = use.continuing || !anew && a.open() && a.allocated
		use.confirms = !asked.Before(in.since)
		stale := in.gap && asked.Before(in.timeAt(0.5)) || !use.confirms && a.open() && a.unconfirmed.begun()
		use.unconfirmed = stale && !use.seen()
	}
}

// grant adds an allocation. Several shares of one device add up.
func (u *workloadUse) grant(given *allocation.Allocation) {
	if u.allocated {
		u.share = device.Opt[float64]{Value: u.share.Value + given.Share.Value, OK: u.share.OK && given.Share.OK}
	} else {
		u.share, u.grantedAt = given.Share, given.Since
	}
	u.allocated, u.quota = true, u.quota.Lowest(given.Quota)
	if u.who.Kind.IsJob() {
		// The scheduler knows a job's owner better than its processes do.
		u.who.User, u.who.JobDetails = cmp.Or(given.Workload.User, u.who.User), given.Workload.JobDetails
	}
}

// keepAllocated stands in for a scheduler that cannot say who has a device: those who had one from it are taken to have
// it still. Unless they are known to be running, they are billed for that only once it is confirmed.
func (t *Tracker) keepAllocated(ctx context.Context, uses *workloadUses, intervals []*interval, said *schedulers) {
	inDoubt := func(w *workload) bool {
		if !w.live || !w.allocated() {
			return false
		}
		standing, silent := said.about(&w.who)
		return silent || standing == allocation.Unresolved && !t.wasMadeAgain(ctx, uses, &w.who)
	}
	for _, w := range t.ledger.sorted(inDoubt) {
		_, silent := said.about(&w.who)
		for _, in := range intervals {
			if a := w.accounts[in.device.Key]; a.open() && a.allocated {
				if use := uses.get(in, &t.ledger, &w.who); !use.allocated {
					use.allocated, use.continuing, use.share = true, true, a.share
					use.unconfirmed, use.confirms = silent && !use.seen(), !silent
				}
			}
		}
	}
}

// wasMadeAgain reports whether another pod has taken this one's names, which are all that the kubelet lists it by.
func (t *Tracker) wasMadeAgain(ctx context.Context, uses *workloadUses, who *device.WorkloadIdentity) bool {
	if who.Kind != device.WorkloadPod || who.PodUID == "" {
		return false
	}
	return cmp.Or(uses.podUIDs[who.ID], t.resolver.PodUID(ctx, who.PodNames), who.PodUID) != who.PodUID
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
