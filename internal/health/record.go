package health

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// record is what a verdict needs from a GPU's past, and cannot read again. All trackers of the process share it.
type record struct {
	mu sync.Mutex // guards all following fields
	// latches has the fatal XIDs since the GPU was last reset, in order of code.
	latches []latch
	// released is when the driver was let go, until the GPU next answers.
	released device.Opt[time.Time]
	// recovery is the value of RecoveryAction that the kernel log last gave. It serves while the driver gives none.
	recovery float64
	// resets is the Resets of the last answer.
	resets device.Opt[int]
	// linksUp has a bit for each NVLink that has been up. linkEnds is kept because a link that is down does not say
	// where it leads.
	linksUp  uint64
	linkEnds map[int]device.NVLinkEnd
	// widest is the most PCIe lanes that the GPU has had.
	widest float64
}

// latch is a fatal XID, which fails its GPU until there is evidence of a reset.
type latch struct {
	code int
	device.XIDEntry
	// beforeRelease is true if the XID came before the last release, so that a reset in that would have cured it.
	beforeRelease bool
}

// noteXID keeps what a report means for the verdict.
func (r *record) noteXID(report *xidReport) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if action, ok := report.Recovery.Get(); ok {
		r.recovery = action
	}
	if report.Class == device.XIDFatal {
		// A report that had to wait can be from before the release.
		r.addLatch(latch{report.Code, report.XIDEntry, r.released.OK && report.until.Before(r.released.Value)})
	}
}

// addLatch replaces an earlier latch with the same code, and that of an announcement whose code this can be.
func (r *record) addLatch(added latch) {
	r.latches = slices.DeleteFunc(r.latches, func(l latch) bool {
		return l.code == added.code || l.code == device.UnknownXID && added.Announced
	})
	r.latches = append(r.latches, added)
	slices.SortFunc(r.latches, func(a, b latch) int { return cmp.Compare(a.code, b.code) })
}

// merge takes over what the kernel log said of this GPU while its bus id was not known.
func (r *record) merge(from *record) {
	from.mu.Lock()
	latches, recovery := slices.Clone(from.latches), from.recovery
	from.mu.Unlock()

	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range latches {
		r.addLatch(l)
	}
	r.recovery = cmp.Or(r.recovery, recovery)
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

func (r *record) noteRelease() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.released = device.Some(time.Now())
	for i := range r.latches {
		r.latches[i].beforeRelease = true
	}
}

// noteAnswer clears the latches for which a GPU's answer is evidence of a reset.
func (r *record) noteAnswer(dev *device.Device) {
	r.mu.Lock()
	defer r.mu.Unlock()
	energy, recovery := dev.Opt(device.Energy), dev.Opt(device.RecoveryAction)
	wasReset := r.resets.OK && dev.Resets > r.resets.Value
	// A release is for a reset, so weaker evidence is enough after one: the driver asks for no recovery, or this GPU
	// has no reading that could show a reset.
	seemsWell := recovery == device.Some(0.0) || !recovery.OK && !energy.OK
	r.latches = slices.DeleteFunc(r.latches, func(l latch) bool {
		// An XID that came during a release may have come after the reset.
		resetCameLater := wasReset && (l.beforeRelease || !r.released.OK)
		return resetCameLater || seemsWell && l.beforeRelease && l.Action == device.ActionReset
	})
	for i := range r.latches {
		r.latches[i].beforeRelease = false
	}
	if recovery.OK || wasReset || seemsWell && r.released.OK {
		r.recovery = 0
	}
	r.released.OK, r.resets = false, device.Some(max(r.resets.Value, dev.Resets))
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

// noteLinks returns the NVLinks that have been up and are not. Those that are off on purpose are forgotten.
func (r *record) noteLinks(up uint64, ends map[int]device.NVLinkEnd, offOnPurpose func(device.NVLinkEnd) bool) (down []int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.linkEnds == nil {
		r.linkEnds = map[int]device.NVLinkEnd{}
	}
	maps.Copy(r.linkEnds, ends)
	r.linksUp |= up
	for gone := r.linksUp &^ up; gone != 0; gone &= gone - 1 {
		if link := bits.TrailingZeros64(gone); offOnPurpose(r.linkEnds[link]) {
			r.linksUp &^= 1 << link
		} else {
			down = append(down, link)
		}
	}
	return down
}
