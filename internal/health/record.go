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

// Record is what a verdict needs from a GPU's past and cannot read again. Keep
// it for the life of the process, so that a config reload cures nothing.
type Record struct {
	mu sync.Mutex
	// fatal has the fatal XIDs since the GPU was last reset, in order of code.
	fatal    []fatalXID
	released device.Opt[time.Time]
	// recovery is what the last XID 154 asked for. It serves while the driver cannot be asked.
	recovery float64
	linksUp  uint64
	// linkEnds is kept because a link that is down cannot say where it leads.
	linkEnds map[int]device.NVLinkEnd
	energy   float64
	widest   float64 // PCIe lanes
}

type fatalXID struct {
	code int
	device.XIDEntry
	// mayBeCured is true if a reset during the last release would have cured it.
	mayBeCured bool
}

// NoteXID keeps what a report means for the verdict.
func (r *Record) NoteXID(report *Report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if action, ok := report.Recovery.Get(); ok {
		r.recovery = action
	}
	if report.Class != device.XIDFatal {
		return
	}
	// A code takes the place of the announcement that had none.
	r.fatal = slices.DeleteFunc(r.fatal, func(f fatalXID) bool {
		return f.code == report.Code || f.code == device.UnknownXID && report.Announced
	})
	// A report that had to wait can be from before the release.
	mayBeCured := r.released.OK && report.Until.Before(r.released.Value)
	r.fatal = append(r.fatal, fatalXID{report.Code, report.XIDEntry, mayBeCured})
	slices.SortFunc(r.fatal, func(a, b fatalXID) int { return cmp.Compare(a.code, b.code) })
}

// Fatal reports whether a fatal XID stands.
func (r *Record) Fatal() bool { return r.stands(func(fatalXID) bool { return true }) }

// Stands reports whether a fatal XID with this code does.
func (r *Record) Stands(code int) bool {
	return r.stands(func(f fatalXID) bool { return f.code == code })
}

// Names reports whether a code is the one that a standing announcement lacks.
func (r *Record) Names(xid *device.XID) bool { return xid.Announced && r.Stands(device.UnknownXID) }

// ExplainsUnavailable reports whether an XID stands for which the driver announces the GPU as unavailable.
func (r *Record) ExplainsUnavailable() bool {
	return r.stands(func(f fatalXID) bool { return f.Announced })
}

func (r *Record) stands(matches func(fatalXID) bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.fatal, matches)
}

// NoteRelease says that the driver has been let go, so that the GPU could be reset.
func (r *Record) NoteRelease() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.released = device.Some(time.Now())
	for i := range r.fatal {
		r.fatal[i].mayBeCured = true
	}
}

// noteAnswer looks for signs of a reset. The energy counter beginning again is
// one. After a release, so is the driver asking for no recovery, or there being no sign to look for.
// It returns the recovery that an XID 154 still asks for.
func (r *Record) noteAnswer(dev *device.Device) (asked float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	energy, recovery := dev.Opt(device.Energy), dev.Opt(device.RecoveryAction)
	restarted := energy.Value > 0 && energy.Value < r.energy
	trusted := recovery == device.Some(0.0) || !recovery.OK && !energy.OK
	r.fatal = slices.DeleteFunc(r.fatal, func(f fatalXID) bool {
		return restarted && (f.mayBeCured || !r.released.OK) || trusted && f.mayBeCured && f.Action == device.ActionReset
	})
	for i := range r.fatal {
		r.fatal[i].mayBeCured = false
	}
	if recovery.OK || restarted || trusted && r.released.OK {
		r.recovery = 0
	}
	r.released.OK = false
	if energy.Value > 0 {
		r.energy = energy.Value
	}
	return r.recovery
}

func (r *Record) fatalXIDs() finding {
	r.mu.Lock()
	defer r.mu.Unlock()
	var action device.Action
	var details []string
	for _, f := range r.fatal {
		action, details = max(action, f.Action), append(details, fmt.Sprintf("XID %d: %s", f.code, f.Meaning))
	}
	return when(len(details) > 0, device.HealthFailed, action, strings.Join(details, "; "))
}

// noteWidth returns the most PCIe lanes that the GPU has had.
func (r *Record) noteWidth(lanes float64) float64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.widest = max(r.widest, lanes)
	return r.widest
}

// noteLinks returns the NVLinks that have been up and are not. Those that are off on purpose are forgotten.
func (r *Record) noteLinks(up uint64, ends map[int]device.NVLinkEnd, offOnPurpose func(device.NVLinkEnd) bool) (down []int) {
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
