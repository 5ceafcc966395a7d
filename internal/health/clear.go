package health

import (
	"maps"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Clear acts on an operator's word that the faults which a GPU had at some time are dealt with. That time is also given
// from the boot. A GPU that the driver no longer lists is dismissed. It may be called from any goroutine.
func (t *Tracker) Clear(key device.Key, user string, asked time.Time, sinceBoot time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.clearPort(key, user, asked) {
		return
	}
	id, known := t.store.inventory.Lookup(key)
	g := t.gpus[id.Key]
	if !known || g == nil {
		return
	}
	before, record := g.verdict.Value.Holding, t.record(g)
	record.clear(asked, sinceBoot)
	t.store.fabricFaults(func(f *fabricFault) bool { return new(f.latch(false)).before(asked, sinceBoot) })
	// It takes a new answer to call the GPU ok, since one that is still dead needs several collections to be failed again.
	g.conditions.forget()
	g.conditions.answered = false
	remaining := g.conditions.verdict(record, &t.cfg.Ignored).Value.Holding
	cleared := slices.DeleteFunc(slices.Clone(before), func(c device.Condition) bool { return slices.ContainsFunc(remaining, like(c)) })
	t.cfg.OnEvent(device.Clearance{Time: asked, Device: g.id, User: user, Cleared: cleared})
	// The GPU has no verdict until the next collection gives one, on what it then finds.
	g.awaitsVerdict = len(remaining) == 0
	if len(remaining) == 0 && (g.unlisted || g.onlyInKernelLog()) {
		g.batches.flush()
		delete(t.gpus, g.id.Key)
		t.store.inventory.Dismiss(g.id.Key)
	}
}

// Verdicts calls yield with the last verdict on each GPU that has one, and then on each port. It may be called from any goroutine.
func (t *Tracker) Verdicts(yield func(*device.Identity, *device.Verdict) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(t.gpus)) {
		if g := t.gpus[key]; g.verdict.OK && !g.awaitsVerdict && !g.quiet && t.cfg.Devices.Takes(g.id) && !yield(&g.id, &g.verdict.Value) {
			return
		}
	}
	t.portVerdicts(yield)
}
