package history

import (
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// holdingKey names one series of cumulative figures.
type holdingKey struct {
	workload device.WorkloadKey
	device   device.Key
	since    int64
}

// sighting is a holding as one snapshot had it.
type sighting struct {
	workload *device.WorkloadIdentity
	holding  *device.Holding
	device   *Device
	// seen is the time of that snapshot, or that of the workload's end if the snapshot told of one.
	seen time.Time
	// figures has the last that was known of each.
	figures figures
	// resumed and gap are as in holdingTotal. They stay until they have been recorded.
	resumed, gap bool
}

func (s *sighting) ofNobody() bool { return s.workload.Kind == device.WorkloadUnattributed }

func (s *sighting) total() holdingTotal {
	return holdingTotal{
		Device: *s.device, Since: s.holding.Since.UTC(), Spent: spentOf(s.holding.Spent),
		progressTotal: progressOf(&s.holding.Progress),
		Unmeasured:    thousandths(s.figures[unmeasuredFigure]), Resumed: s.resumed, Gap: s.gap,
	}
}

// followed is a holding as a snapshot last had it.
type followed struct {
	sighting
	// beforeGap is the last sighting before a gap, until it has been recorded.
	beforeGap *sighting
	trend     trend
	// collection is the number of that snapshot.
	collection uint32
	// grown is true if the figures are not those last recorded, and due if they are to be recorded now.
	grown, due bool
	// missed is true if a collection has gone without it since.
	missed bool
}

// recordFunc reports whether there was room for a total.
type recordFunc func(stream, *total) bool

// totals decides when each holding's figures are recorded: at the first collection of each hour and of the process,
// on both sides of a gap, when the workload leaves the device, and when the process stops. Whenever they begin to grow
// at another rate, they are recorded as a turn, which is not kept for as long.
type totals struct {
	// last is the time of the latest snapshot, and spacing how long after the one before it came.
	last       time.Time
	spacing    time.Duration
	collection uint32
	holdings   map[holdingKey]*followed
	// turns has those of the collection under way.
	turns []sighting
}

func (t *totals) isNewHour(now time.Time) bool {
	return !now.Truncate(time.Hour).Equal(t.last.Truncate(time.Hour))
}

const (
	// longestAbsence is how long a holding may be missing from the snapshots before its last figures are recorded. It is
	// missing whenever its GPU has not answered, which with a slow driver is every other collection.
	longestAbsence = 5 * time.Minute
	// shortGap is the longest gap that is only a turn, so that a GPU which often fails to answer pushes out no totals.
	shortGap = time.Minute
	// mostTurns bounds what the turns of one collection cost.
	mostTurns = 32
)

// advance offers what is due to record. What that refuses is offered again after the next collection.
func (t *totals) advance(snapshot *device.Snapshot, record recordFunc) {
	if t.holdings == nil {
		t.holdings = map[holdingKey]*followed{}
	}
	newHour, previous, paused := t.isNewHour(snapshot.Time), t.last, false
	if spacing := snapshot.Time.Sub(previous); !previous.IsZero() {
		paused = t.spacing > 0 && spacing > t.spacing+max(t.spacing, device.ActivitySpan)
		t.spacing = spacing
	}
	t.last, t.collection, t.turns = snapshot.Time, t.collection+1, t.turns[:0]
	// A workload that ended while the Collector was down did so long before this snapshot.
	ended := make(map[device.WorkloadKey]time.Time, len(snapshot.Ended))
	for i := range snapshot.Ended {
		ended[snapshot.Ended[i].Workload.Key()] = snapshot.Ended[i].Time
	}
	begun := map[holdingKey]bool{} // with no since
	for i := range snapshot.Workloads {
		w := &snapshot.Workloads[i]
		for j := range w.Holdings {
			h := &w.Holdings[j]
			key := holdingKey{w.Key(), h.Device, h.Since.UnixNano()}
			f := t.holdings[key]
			if f == nil {
				f = follow(&w.WorkloadIdentity, h, previous.IsZero() || h.Since.Before(previous))
				t.holdings[key], begun[holdingKey{key.workload, key.device, 0}] = f, true
			} else if paused {
				f.missed = true
			}
			if f.device == nil || f.device.Model == "" {
				f.device = findDevice(snapshot, h.Device)
			}
			seen, left := snapshot.Time, f.holding.Current && !h.Current && !f.ofNobody()
			if end, found := ended[key.workload]; found && left && end.After(h.Since) {
				seen = end
			}
			t.see(f, &w.WorkloadIdentity, h, seen)
			f.due = f.due || newHour || left && f.grown
		}
	}
	for key, f := range t.holdings {
		if f.collection != t.collection {
			// As for the ledger, a late answer is no miss.
			f.missed = f.missed || snapshot.PendingGPUs == 0
			replaced := begun[holdingKey{key.workload, key.device, 0}]
			f.due = f.due || f.grown && (newHour || replaced || t.isOver(f))
		}
	}
	for i := range t.turns {
		recordOne(turnStream, &t.turns[i], record)
	}
	t.recordDue(record)
}

// follow begins to follow a holding, which may be older than the last collection.
func follow(w *device.WorkloadIdentity, h *device.Holding, older bool) *followed {
	zero := &device.Holding{Since: h.Since, Current: true}
	f := &followed{sighting: sighting{workload: w, holding: zero, seen: h.Since, resumed: older, gap: older}}
	f.trend, f.due = trendFrom(h.Since, figures{}), older || f.ofNobody()
	return f
}

// see moves a holding on to its next sighting.
func (t *totals) see(f *followed, w *device.WorkloadIdentity, h *device.Holding, at time.Time) {
	before, isNew := f.sighting, f.collection == 0
	f.workload, f.holding, f.seen, f.collection = w, h, at, t.collection
	for i, value := range [...]device.Opt[float64]{h.GPUTime, h.BusyTime, h.Energy} {
		if value.OK {
			f.figures[i] = value.Value
		}
	}
	// The totals of what nobody held also say until when its GPU was read.
	f.grown = f.grown || h.Spent != before.holding.Spent || f.ofNobody()
	// Progress is a collection behind, so it can grow alone. It is no part of the trend, and so causes no turn.
	f.grown = f.grown || h.Progress != before.holding.Progress
	unread := f.ofNobody() && !h.GPUTime.OK
	missed := f.missed && (h.Current || f.ofNobody())
	if f.missed = unread; !f.ofNobody() && (missed || !h.BusyTime.OK) {
		held, busy := f.figures[heldFigure]-before.figures[heldFigure], f.figures[busyFigure]-before.figures[busyFigure]
		f.figures[unmeasuredFigure] += max(held-busy, 0)
	}
	if (missed || unread) && !f.gap {
		if f.gap = true; !isNew {
			f.beforeGap = &before
		}
	}
	switch {
	case isNew || unread:
	case f.gap:
		f.due = f.due || f.beforeGap == nil || at.Sub(f.beforeGap.seen) > shortGap
		if !f.due {
			t.turn(f, f.beforeGap)
			t.turn(f, &f.sighting)
			f.beforeGap, f.gap = nil, false
		}
	case h.BusyTime.OK != before.holding.BusyTime.OK && h.Current:
		// The saved counters do not say whether activity is measured, so a reader goes by the last turn.
		t.turn(f, &before)
		t.turn(f, &f.sighting)
	default:
		// Nothing is known more finely than by the collection, so half of one is close enough.
		if tolerance := t.spacing.Seconds() / 2; !f.trend.extend(at, f.figures, tolerance) {
			t.turn(f, &before)
			f.trend.extend(at, f.figures, tolerance)
		}
	}
}

func (t *totals) turn(f *followed, s *sighting) {
	if f.trend = trendFrom(s.seen, s.figures); len(t.turns) < mostTurns || s.ofNobody() {
		t.turns = append(t.turns, *s)
	}
}

// isOver reports whether a holding that the latest snapshot lacks is no longer expected back.
func (t *totals) isOver(f *followed) bool {
	return !f.holding.Current && !f.ofNobody() || t.last.Sub(f.seen).Abs() > longestAbsence
}

// findDevice gives the key alone for a device that has gone.
func findDevice(snapshot *device.Snapshot, key device.Key) *Device {
	for i := range snapshot.Devices {
		if dev := &snapshot.Devices[i]; dev.Key == key {
			return new(deviceOf(&dev.Identity))
		}
	}
	return &Device{Key: key, Index: -1}
}

// finish records every figure that has not been.
func (t *totals) finish(record recordFunc) {
	for _, f := range t.holdings {
		f.due = f.due || f.grown
	}
	t.recordDue(record)
}

func recordOne(to stream, s *sighting, record recordFunc) bool {
	return record(to, &total{s.seen.UTC(), workloadOf(s.workload), []holdingTotal{s.total()}})
}

// recordDue records the holdings that are due, in one line for each workload, and forgets those that have gone.
func (t *totals) recordDue(record recordFunc) {
	type line struct {
		workload *device.WorkloadIdentity
		seen     time.Time
	}
	lines := map[line][]*followed{}
	for key, f := range t.holdings {
		if f.due {
			if f.beforeGap != nil && recordOne(totalStream, f.beforeGap, record) {
				f.beforeGap = nil
			}
			lines[line{f.workload, f.seen}] = append(lines[line{f.workload, f.seen}], f)
		}
		// One that has gone is not offered again, so that a disk that is blocked cannot make them pile up.
		if f.collection != t.collection && t.isOver(f) {
			delete(t.holdings, key)
		}
	}
	for l, holdings := range lines {
		next := total{Time: l.seen.UTC(), Workload: workloadOf(l.workload)}
		for _, f := range holdings {
			next.Holdings = append(next.Holdings, f.total())
		}
		if record(totalStream, &next) {
			for _, f := range holdings {
				f.grown, f.due, f.resumed, f.gap, f.trend = false, false, false, false, trendFrom(f.seen, f.figures)
			}
		}
	}
}
