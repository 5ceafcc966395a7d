package health

import (
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// batchWindow is how long the repeats of an XID are gathered into one event.
const batchWindow = 800 * time.Millisecond

// batchKey is what XIDs must have in common to share an event.
type batchKey struct {
	code     int
	entry    device.XIDEntry
	instance device.Opt[int]
}

// batch counts the repeats of an XID since its last event, and keeps the detail of the last.
type batch struct {
	repeats int
	detail  string
	timer   *time.Timer
}

// sendOrBatch sends the event of an XID at once, unless one like it has just been sent.
func (t *Tracker) sendOrBatch(g *gpuState, xid *device.XID) {
	key := batchKey{xid.Code, xid.XIDEntry, xid.GPUInstance}
	if b := g.batches[key]; b != nil {
		b.repeats, b.detail = b.repeats+1, xid.Detail
		return
	}
	t.sendXID(g, key, 1, xid.Detail)
	g.batches[key] = &batch{timer: time.AfterFunc(batchWindow, func() { t.endWindow(g, key) })}
}

// endWindow sends the repeats of one window. If there were any, it starts another.
func (t *Tracker) endWindow(g *gpuState, key batchKey) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if b := g.batches[key]; b != nil && b.repeats > 0 {
		t.sendXID(g, key, b.repeats, b.detail)
		b.repeats = 0
		b.timer.Reset(batchWindow)
	} else {
		delete(g.batches, key)
	}
}

// flushBatches sends the repeats that have been gathered, and stops the timers.
func (t *Tracker) flushBatches(g *gpuState) {
	for key, b := range g.batches {
		if b.timer.Stop(); b.repeats > 0 {
			t.sendXID(g, key, b.repeats, b.detail)
		}
	}
	clear(g.batches)
}

func (t *Tracker) sendXID(g *gpuState, key batchKey, count int, detail string) {
	t.cfg.OnEvent(device.XIDEvent{
		Time: time.Now(), Device: g.id, Count: count, Workloads: g.users.on(key.instance),
		XID: device.XID{XIDEntry: key.entry, Code: key.code, GPUInstance: key.instance, Detail: detail},
	})
}
