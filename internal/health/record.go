package health

import (
	"fmt"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
)

// Record is what a verdict needs from a GPU's past and cannot read again. Keep
// it for the life of the process, so that a config reload cures nothing.
type Record struct {
	mu sync.Mutex
	// fatal has the fatal XIDs since the GPU was last reset, in order of code.
	fatal []int
	// mayBeCured has those that a reset during the last release would have cured.
	mayBeCured []int
	released   bool
	linksUp    uint64
	energy     float64
	widest     float64 // PCIe lanes
}

// NoteXID keeps the code if it is fatal.
func (r *Record) NoteXID(code int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.mayBeCured = slices.DeleteFunc(r.mayBeCured, func(c int) bool { return c == code })
	if at, found := slices.BinarySearch(r.fatal, code); !found && Describe(code).Class == gpu.XIDFatal {
		r.fatal = slices.Insert(r.fatal, at, code)
	}
}

// Fatal reports whether a fatal XID stands.
func (r *Record) Fatal() bool { return r.fatalXIDs().OK }

// NoteRelease says that the driver has been let go, so that the GPU could be reset.
func (r *Record) NoteRelease() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.released, r.mayBeCured = true, slices.Clone(r.fatal)
}

// noteAnswer looks for signs of a reset. The energy counter beginning again is
// one. After a release, so is the driver asking for no recovery, or there being no sign to look for.
func (r *Record) noteAnswer(device *gpu.Device) {
	r.mu.Lock()
	defer r.mu.Unlock()
	energy, recovery := device.Opt(gpu.Energy), device.Opt(gpu.RecoveryAction)
	restarted := energy.Value > 0 && energy.Value < r.energy
	trusted := recovery == gpu.Some(0.0) || !recovery.OK && !energy.OK
	r.fatal = slices.DeleteFunc(r.fatal, func(code int) bool {
		earlier := slices.Contains(r.mayBeCured, code)
		return restarted && (earlier || !r.released) || trusted && earlier && Describe(code).Action == gpu.ActionReset
	})
	r.released, r.mayBeCured = false, nil
	if energy.Value > 0 {
		r.energy = energy.Value
	}
}

// halfWidthCards are sold for servers that give them eight lanes, though NVML says 16 are possible.
var halfWidthCards = regexp.MustCompile(`\b(T4G?|L4|A10G)\b`)

// fullWidth returns the lanes that the GPU should have.
func (r *Record) fullWidth(model string, width, most float64) float64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.widest = max(r.widest, width)
	if halfWidthCards.MatchString(model) {
		return min(most, max(r.widest, 8))
	}
	return most
}

func (r *Record) fatalXIDs() finding {
	r.mu.Lock()
	defer r.mu.Unlock()
	var action gpu.Action
	var details []string
	for _, code := range r.fatal {
		entry := Describe(code)
		action, details = max(action, entry.Action), append(details, fmt.Sprintf("XID %d: %s", code, entry.Meaning))
	}
	return when(len(details) > 0, gpu.HealthFailed, action, strings.Join(details, "; "))
}

// linksDown names the links that have been up and are not. MIG mode can turn them all off.
func (r *Record) linksDown(up uint64, partitioned bool) finding {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.linksUp |= up; partitioned && up == 0 {
		r.linksUp = 0
	}
	var links []string
	for down := r.linksUp &^ up; down != 0; down &= down - 1 {
		links = append(links, strconv.Itoa(bits.TrailingZeros64(down)))
	}
	return when(len(links) > 0, gpu.HealthDegraded, gpu.ActionReset, "NVLink "+strings.Join(links, ", ")+" went down")
}
