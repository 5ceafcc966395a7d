package health

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// record is what a verdict needs from a GPU's past, and cannot read again. All trackers of the process share it.
type record struct {
	mu sync.Mutex // guards all following fields
	// latches has those that have not been cleared, in order of code.
	latches []latch
	repeats repeats
	// released is when the driver was let go, until the GPU next answers.
	released device.Opt[time.Time]
	// recovery is the value of RecoveryAction that the kernel log last gave, at recoveryAt. It serves while the driver
	// gives none.
	recovery   float64
	recoveryAt time.Time
	links      linkHistory
	// widest is the most PCIe lanes that the GPU has had, and fastest its highest generation.
	widest, fastest float64
	// assessed is true once this process has assessed the GPU, after which it knows better than any saved state.
	assessed bool
}

// noteXID keeps what a report means for the verdict.
func (r *record) noteXID(report *xidReport) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if action, ok := report.Recovery.Get(); ok && !report.logged.OK {
		r.recovery, r.recoveryAt = action, report.until
	}
	if report.Class == device.XIDFatal {
		r.addLatch(latch{
			code: report.Code, XIDEntry: report.XIDEntry, at: report.until,
			unwatched: r.wasReleased(report.until) || report.logged.OK, logged: report.logged,
		})
	}
}

// wasReleased reports whether a fault came during the present release. A report that had to wait can be from before it.
func (r *record) wasReleased(at time.Time) bool { return r.released.OK && !at.Before(r.released.Value) }

// noteFault latches a fault of the fabric.
func (r *record) noteFault(l latch) {
	r.mu.Lock()
	defer r.mu.Unlock()
	l.unwatched = l.unwatched || r.wasReleased(l.at)
	r.addLatch(l)
}

// addLatch replaces an earlier latch with the same code, and that of an announcement whose code this can be.
func (r *record) addLatch(added latch) {
	r.dropLatches(func(l latch) bool {
		same := l.kind == added.kind && l.code == added.code
		if same && added.kind == switchLatch && l.Action > added.Action {
			added.XIDEntry = l.XIDEntry // the same SXid on one port does not make up for one of a whole switch
		}
		return same || l.kind == xidLatch && l.code == device.UnknownXID && added.Announced
	})
	r.latches = append(r.latches, added)
	slices.SortFunc(r.latches, func(a, b latch) int { return cmp.Compare(a.code, b.code) })
}

func (r *record) dropLatches(cleared func(latch) bool) {
	r.latches = slices.DeleteFunc(r.latches, cleared)
}

// merge takes over another record of this GPU: from while its bus id was not known, or from state that was read late.
func (r *record) merge(from *record) {
	from.mu.Lock()
	latches, recovery, recoveryAt := slices.Clone(from.latches), from.recovery, from.recoveryAt
	links, widest, fastest, repeats := from.links.save(), from.widest, from.fastest, from.repeats.clone()
	from.mu.Unlock()

	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range latches {
		r.addLatch(l)
	}
	r.links.restore(&links)
	r.widest, r.fastest = max(r.widest, widest), max(r.fastest, fastest)
	if len(repeats.Incidents) > len(r.repeats.Incidents) {
		r.repeats = repeats
	}
	if recoveryAt.After(r.recoveryAt) {
		r.recovery, r.recoveryAt = recovery, recoveryAt
	}
}

func (r *record) hasLatch(matches func(latch) bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.latches, matches)
}

func (r *record) hasFatalXID() bool {
	return r.hasLatch(func(l latch) bool { return l.kind == xidLatch })
}

// latched reports whether a fatal XID with this code has come, and has not been cleared.
func (r *record) latched(code int) bool {
	return r.hasLatch(func(l latch) bool { return l.kind == xidLatch && l.code == code })
}

// explainsAnnouncement reports whether an XID is latched for which the driver announces its GPU as unavailable.
func (r *record) explainsAnnouncement() bool {
	return r.hasLatch(func(l latch) bool { return l.Announced })
}

// completesAnnouncement reports whether an XID gives the code that a latched announcement came without.
func (r *record) completesAnnouncement(xid *device.XID) bool {
	return xid.Announced && r.latched(device.UnknownXID)
}

// mayStallDriver reports whether calls to this GPU can be expected to hold the driver's lock until they time out. That is
// so if its firmware has failed, or if the driver has stalled since any other fatal XID. An XID from before the start is
// not enough by itself, since only the list of processes can show that it has been dealt with. Nor is one that is
// ignored, since nobody will reset its GPU.
func (r *record) mayStallDriver(ignored *device.Ignored) bool {
	return r.hasLatch(func(l latch) bool {
		firmware := l.Symptom == device.SymptomAsksForReset || l.code == device.UnknownXID
		return l.kind == xidLatch && (l.stalled || firmware && !l.logged.OK && l.isHeededXID(ignored))
	})
}

func (r *record) noteStall() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range r.latches {
		r.latches[i].stalled = true
	}
}

func (r *record) noteRelease() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.released = device.Some(time.Now())
}

// noteAnswer clears the latches for which a GPU's answer is evidence of a reset: its energy counter has started again,
// or the driver has withdrawn its request for one.
func (r *record) noteAnswer(now time.Time, dev *device.Device, vendor device.Vendor) {
	r.mu.Lock()
	defer r.mu.Unlock()
	recovery := dev.Opt(device.RecoveryAction)
	for i := range r.latches {
		l := &r.latches[i]
		if l.unwatched && dev.Opt(device.Energy).Value > 0 {
			l.at, l.unwatched = now, false
		}
		l.resetAsked = l.resetAsked || recovery.OK && vendor.Recovery(recovery.Value).Value.Action >= device.ActionReset
	}
	r.dropLatches(func(l latch) bool {
		withdrawn := l.resetAsked && recovery == device.Some(0.0)
		if withdrawn && curedByReset(l.Action) {
			r.repeats.noteRemedy(now)
		}
		return curedByReset(l.Action) && (withdrawn || !l.unwatched && dev.ResetConfirmed.After(l.at))
	})
	r.repeats.noteRemedy(dev.ResetConfirmed)
	if recovery.OK || dev.ResetConfirmed.After(r.recoveryAt) {
		r.recovery = 0
	}
	r.released.OK, r.assessed = false, true
}

// noteWork clears the latches from before the start that a later process has shown to be dealt with, by working on the GPU.
func (r *record) noteWork(processStarted time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dropLatches(func(l latch) bool { return l.logged.OK && l.logged.Value < processStarted })
}

// noteDriverLoad clears the latches from before the start, when the log shows that the driver was loaded after them.
func (r *record) noteDriverLoad() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dropLatches(func(l latch) bool { return l.logged.OK })
}

// clear forgets the XIDs from before an operator's word. It keeps what the links have been, so that one which a reset
// has not mended is still a fault.
func (r *record) clear(asked time.Time, sinceBoot time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dropLatches(func(l latch) bool { return l.before(asked, sinceBoot) })
	r.repeats.dismiss(asked)
	r.links.dismiss()
	if !r.recoveryAt.After(asked) {
		r.recovery = 0
	}
}

func (r *record) loggedRecovery() float64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.recovery
}

// noteWidth returns the most PCIe lanes that the GPU has had.
func (r *record) noteWidth(lanes float64) float64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.widest = max(r.widest, lanes)
	return r.widest
}
