package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
)

// Record is what a verdict needs from a GPU's past and cannot read again. Keep
// it for the life of the process, so that a config reload cures nothing.
type Record struct {
	mu sync.Mutex
	// fatal has the fatal XIDs since the GPU was last reset, in order of code.
	fatal    []fatalXID
	released bool
	// recovery is what the last XID 154 asked for. It serves while the driver cannot be asked.
	recovery float64
	linksUp  uint64
	energy   float64
	widest   float64 // PCIe lanes
}

type fatalXID struct {
	code int
	gpu.XIDEntry
	// mayBeCured is true if a reset during the last release would have cured it.
	mayBeCured bool
}

// NoteXID keeps what a report means for the verdict.
func (r *Record) NoteXID(report *Report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if action, ok := report.recovery.Get(); ok {
		r.recovery = action
	}
	if report.Class != gpu.XIDFatal {
		return
	}
	// A code takes the place of the announcement that had none.
	r.fatal = slices.DeleteFunc(r.fatal, func(f fatalXID) bool {
		return f.code == report.Code || f.code == xidUnknown && announced(report.Code)
	})
	r.fatal = append(r.fatal, fatalXID{code: report.Code, XIDEntry: report.XIDEntry})
	slices.SortFunc(r.fatal, func(a, b fatalXID) int { return cmp.Compare(a.code, b.code) })
}

// Fatal reports whether a fatal XID stands.
func (r *Record) Fatal() bool { return r.stands(func(int) bool { return true }) }

// Stands reports whether a fatal XID with this code does.
func (r *Record) Stands(code int) bool { return r.stands(func(c int) bool { return c == code }) }

// ExplainsUnavailable reports whether an XID stands for which the driver announces the GPU as unavailable.
func (r *Record) ExplainsUnavailable() bool { return r.stands(announced) }

func (r *Record) stands(matches func(code int) bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.fatal, func(f fatalXID) bool { return matches(f.code) })
}

// NoteRelease says that the driver has been let go, so that the GPU could be reset.
func (r *Record) NoteRelease() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.released = true
	for i := range r.fatal {
		r.fatal[i].mayBeCured = true
	}
}

// noteAnswer looks for signs of a reset. The energy counter beginning again is
// one. After a release, so is the driver asking for no recovery, or there being no sign to look for.
// It returns the recovery that an XID 154 still asks for.
func (r *Record) noteAnswer(device *gpu.Device) (asked float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	energy, recovery := device.Opt(gpu.Energy), device.Opt(gpu.RecoveryAction)
	restarted := energy.Value > 0 && energy.Value < r.energy
	trusted := recovery == gpu.Some(0.0) || !recovery.OK && !energy.OK
	r.fatal = slices.DeleteFunc(r.fatal, func(f fatalXID) bool {
		return restarted && (f.mayBeCured || !r.released) || trusted && f.mayBeCured && f.Action == gpu.ActionReset
	})
	for i := range r.fatal {
		r.fatal[i].mayBeCured = false
	}
	if recovery.OK || restarted || trusted && r.released {
		r.recovery = 0
	}
	r.released = false
	if energy.Value > 0 {
		r.energy = energy.Value
	}
	return r.recovery
}

func (r *Record) fatalXIDs() finding {
	r.mu.Lock()
	defer r.mu.Unlock()
	var action gpu.Action
	var details []string
	for _, f := range r.fatal {
		action, details = max(action, f.Action), append(details, fmt.Sprintf("XID %d: %s", f.code, f.Meaning))
	}
	return when(len(details) > 0, gpu.HealthFailed, action, strings.Join(details, "; "))
}

// noteWidth returns the most PCIe lanes that the GPU has had.
func (r *Record) noteWidth(lanes float64) float64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.widest = max(r.widest, lanes)
	return r.widest
}

// noteLinks returns the NVLinks that have been up and are not. Those that are off on purpose are forgotten.
func (r *Record) noteLinks(up, offOnPurpose uint64) (down uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.linksUp = r.linksUp&^offOnPurpose | up
	return r.linksUp &^ up
}
