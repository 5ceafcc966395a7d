package health

import (
	"fmt"
	"math/bits"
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
	fatal   []int
	linksUp uint64
	energy  float64
}

// NoteXID keeps the code if it is fatal.
func (r *Record) NoteXID(code int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if at, found := slices.BinarySearch(r.fatal, code); !found && Describe(code).Class == gpu.XIDFatal {
		r.fatal = slices.Insert(r.fatal, at, code)
	}
}

// NoteReset forgets what a GPU reset cures.
func (r *Record) NoteReset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fatal = nil
}

// noteEnergy takes the driver's counter beginning again for a reset.
func (r *Record) noteEnergy(joules float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if joules > 0 {
		if joules < r.energy/10 {
			r.fatal = nil
		}
		r.energy = joules
	}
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
