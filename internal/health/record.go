package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// record is what a verdict needs from a GPU's past, and cannot read again. All trackers of the process share it.
type record struct {
	mu sync.Mutex // guards all following fields
	// latches has the fatal XIDs that have not been cleared, in order of code.
	latches []latch
	// released is when the driver was let go, until the GPU next answers.
	released device.Opt[time.Time]
	// recovery is the value of RecoveryAction that the kernel log last gave, at recoveryAt. It serves while the driver
	// gives none.
	recovery   float64
	recoveryAt time.Time
	links      linkHistory
	// widest is the most PCIe lanes that the GPU has had.
	widest float64
	// assessed is true once this process has assessed the GPU, after which it knows better than any saved state.
	assessed bool
}

// latch is a fatal XID, which fails its GPU until there is evidence of a reset that fits its action.
type latch struct {
	code int
	device.XIDEntry
	// at is when it came. Only a reset that is seen later clears it.
	at time.Time
	// unwatched is true for an XID that came while the GPU was not being read, until its energy is next read. A reset
	// that this reading shows may have come before the XID.
	unwatched bool
	// logged is how long after the boot the XID came, if it was found in the kernel log from before the start.
	logged device.Opt[time.Duration]
	// resetAsked is true once the driver has asked for a reset or a reboot after the XID.
	resetAsked bool
	// stalled is true once the driver has stalled after the XID.
	stalled bool
}

// curedByReset reports whether a reset of the GPU is enough for a fault that calls for this action.
func curedByReset(action device.Action) bool { return action <= device.ActionReset }

// curedByReboot is the same for a reboot of the node.
func curedByReboot(action device.Action) bool { return action <= device.ActionReboot }

// noteXID keeps what a report means for the verdict.
func (r *record) noteXID(report *xidReport) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if action, ok := report.Recovery.Get(); ok && !report.logged.OK {
		r.recovery, r.recoveryAt = action, report.until
	}
	if report.Class == device.XIDFatal {
		// A report that had to wait can be from before the release.
		duringRelease := r.released.OK && !report.until.Before(r.released.Value)
		r.addLatch(latch{
			code: report.Code, XIDEntry: report.XIDEntry, at: report.until,
			unwatched: duringRelease || report.logged.OK, logged: report.logged,
		})
	}
}

// addLatch replaces an earlier latch with the same code, and that of an announcement whose code this can be.
func (r *record) addLatch(added latch) {
	r.dropLatches(func(l latch) bool { return l.code == added.code || l.code == device.UnknownXID && added.Announced })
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
	links, widest := from.links.save(), from.widest
	from.mu.Unlock()

	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range latches {
		r.addLatch(l)
	}
	r.links.restore(&links)
	r.widest = max(r.widest, widest)
	if recoveryAt.After(r.recoveryAt) {
		r.recovery, r.recoveryAt = recovery, recoveryAt
	}
}

func (r *record) hasLatch(matches func(latch) bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.latches, matches)
}

func (r *record) hasFatalXID() bool { return r.hasLatch(func(latch) bool { return true }) }

// latched reports whether a fatal XID with this code has come, and has not been cleared.
func (r *record) latched(code int) bool {
	return r.hasLatch(func(l latch) bool { return l.code == code })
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
// not enough by itself, since only the list of processes can show that it has been dealt with.
func (r *record) mayStallDriver() bool {
	return r.hasLatch(func(l latch) bool {
		firmware := l.Symptom == device.SymptomAsksForReset || l.code == device.UnknownXID
		return l.stalled || firmware && !l.logged.OK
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
		return curedByReset(l.Action) && (withdrawn || !l.unwatched && dev.ResetConfirmed.After(l.at))
	})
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
	r.dropLatches(func(l latch) bool {
		return l.logged.OK && l.logged.Value < sinceBoot || !l.logged.OK && !l.at.After(asked)
	})
	if !r.recoveryAt.After(asked) {
		r.recovery = 0
	}
}

func (r *record) loggedRecovery() float64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.recovery
}

func (r *record) checkFatalXIDs() finding {
	r.mu.Lock()
	defer r.mu.Unlock()
	found := presentIf(len(r.latches) > 0)
	var details []string
	for _, l := range r.latches {
		found.action, details = max(found.action, l.Action), append(details, fmt.Sprintf("XID %d: %s", l.code, l.Meaning))
	}
	found.detail = strings.Join(details, "; ")
	return found
}

// noteWidth returns the most PCIe lanes that the GPU has had.
func (r *record) noteWidth(lanes float64) float64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.widest = max(r.widest, lanes)
	return r.widest
}
