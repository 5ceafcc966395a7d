package history

import (
	"cmp"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Holding is all that is known of one workload's counters on one device. That of the kind unattributed is what nobody
// held of a GPU, and its spans that are no gaps are the times in which that GPU was read.
type Holding struct {
	Workload *Workload
	Device   *Device

	since  int64
	points []point
	// trimmed is true if its first totals have been removed, so that nothing says when it spent what the next one has.
	trimmed bool
}

// point is a holdingTotal at a time in nanoseconds.
type point struct {
	time     int64
	figures  figures
	stalled  device.Opt[float64]
	activity activityTotal
	// known is for the figures before the unmeasured time.
	known               [unmeasuredFigure]bool
	resumed, gap, saved bool
}

// Span is the growth of a holding's counters between two totals, which is taken to have been even.
type Span struct {
	From, To time.Time
	device.Spent
	// Unmeasured is the part of GPUTime of which it is not known whether it was busy or idle.
	Unmeasured float64
	// Stalled and Activity are as in device.Progress. All of Activity is 0 if it was not measured.
	Stalled  device.Opt[float64]
	Activity device.Activity
	// Gap is true if the device was not read in between.
	Gap bool
}

// Spans yields the spans, oldest first. None is empty.
func (h *Holding) Spans() iter.Seq[Span] {
	return func(yield func(Span) bool) {
		last := point{time: h.since, known: [...]bool{true, true, true}}
		for i, p := range h.points {
			span := p.after(&last)
			unknown := i == 0 && h.trimmed
			empty := p.time == last.time && p.figures == last.figures &&
				p.stalled == last.stalled && p.activity == last.activity
			if last = p; !unknown && !empty && !yield(span) {
				return
			}
		}
	}
}

// after returns the span since an earlier point, and raises p's figures to the highest so far.
func (p *point) after(last *point) Span {
	s := Span{From: time.Unix(0, last.time), To: time.Unix(0, p.time), Gap: p.gap}
	// If the clock was set, the time between the two is not known. A year is far more than any gap that is billed.
	if length := s.To.Sub(s.From); length <= 0 || length > 365*24*time.Hour {
		s.From = s.To.Add(-time.Nanosecond)
	}
	for i, growth := range [...]*device.Opt[float64]{&s.GPUTime, &s.BusyTime, &s.Energy} {
		*growth = device.Opt[float64]{Value: grow(&p.figures[i], last.figures[i]), OK: p.known[i]}
	}
	s.Stalled = device.Opt[float64]{Value: grow(&p.stalled.Value, last.stalled.Value), OK: p.stalled.OK}
	now, before := &p.activity, &last.activity
	s.Activity = device.Activity{
		Measured: grow(&now.Measured, before.Measured), SM: grow(&now.SM, before.SM),
		Tensor: grow(&now.Tensor, before.Tensor), FLOP: grow(&now.FLOP, before.FLOP),
	}
	if p.saved {
		p.figures[unmeasuredFigure] = last.figures[unmeasuredFigure]
	}
	s.Unmeasured = p.figures[unmeasuredFigure] - last.figures[unmeasuredFigure]
	// Totals from before that figure was recorded show only that there is no busy time.
	neverMeasured := !p.known[busyFigure] && p.figures[unmeasuredFigure] == 0
	measuredAtBothEnds := last.known[busyFigure] && p.known[busyFigure]
	if p.resumed || neverMeasured || p.saved && !measuredAtBothEnds {
		s.Unmeasured = s.GPUTime.Value - s.BusyTime.Value
	}
	s.Unmeasured = max(min(s.Unmeasured, s.GPUTime.Value), 0)
	return s
}

// grow returns by how much a total is above an earlier one, to which it is raised if it is lower.
func grow(total *float64, before float64) float64 {
	*total = max(*total, before)
	return *total - before
}

// Holdings returns every holding, up to the last collection.
func (r *Reader) Holdings() []*Holding {
	files := r.segments[totalStream]
	all := holdings{
		trimmed: len(files) > 0 && files[0].number > 1,
		byKey:   map[seriesKey]*Holding{}, devices: map[device.Key]*Device{}, holders: map[device.WorkloadKey]*holder{},
	}
	// Room is made from the oldest on, so a file between two others has been lost.
	for i := 1; i < len(files); i++ {
		if lost := (segment{stream: totalStream, number: files[i-1].number + 1}); lost.number != files[i].number {
			r.skip(fmt.Errorf("%s/%s: %w", r.folder.Name(), lost.name(), fs.ErrNotExist))
		}
	}
	// Every file is read, because the total from which a period's growth counts can be of any age.
	r.readTotals(slices.Concat(files, r.segments[turnStream]), all.add)
	for i := range r.saved {
		all.add(&r.saved[i])
	}
	for _, h := range all.list {
		slices.SortStableFunc(h.points, func(a, b point) int { return cmp.Compare(a.time, b.time) })
		if gpu := all.devices[h.Device.Parent]; gpu != nil && h.Device.Model == "" {
			h.Device.Index, h.Device.Model, h.Device.BusID = gpu.Index, gpu.Model, gpu.BusID
		}
	}
	return all.list
}

// readTotals decodes a few files ahead, and gives their totals to found in order. found must not keep its argument.
func (r *Reader) readTotals(files []segment, found func(*total)) {
	const ahead = 4
	var batches [ahead]struct {
		decoding sync.WaitGroup
		totals   []total
		err      error
	}
	for i := range len(files) + ahead {
		b := &batches[i%ahead]
		b.decoding.Wait()
		r.skip(b.err)
		for j := range b.totals {
			found(&b.totals[j])
		}
		if b.totals, b.err = b.totals[:0], nil; i < len(files) {
			b.decoding.Go(func() { b.err = decodeSegment(r, &files[i], func(t *total) { b.totals = append(b.totals, *t) }) })
		}
	}
}

// holdings sorts totals by holding.
type holdings struct {
	// trimmed is true if the oldest totals have been removed, and oldest is the time of the first that is left.
	trimmed bool
	oldest  time.Time
	byKey   map[seriesKey]*Holding
	list    []*Holding
	// devices has the last that was said of each.
	devices map[device.Key]*Device
	holders map[device.WorkloadKey]*holder
}

// holder has the last that was said of a workload.
type holder struct {
	latest *Workload
	// first is its first holding. Most have no other, so it is kept out of byKey, which then stays small.
	first *Holding
}

// seriesKey is a holdingKey that is quick to hash.
type seriesKey struct {
	holder *holder
	device device.Key
	since  int64
}

func (all *holdings) add(t *total) {
	if all.oldest.IsZero() {
		all.oldest = t.Time
	}
	name := t.Workload.Identity().Key()
	who := all.holders[name]
	if who == nil {
		who = &holder{}
		all.holders[name] = who
	}
	for i := range t.Holdings {
		recorded := &t.Holdings[i]
		key := seriesKey{who, recorded.Device.Key, recorded.Since.UnixNano()}
		h := who.first
		if h != nil && (h.since != key.since || h.Device.Key != key.device) {
			h = all.byKey[key]
		}
		if h == nil {
			h = &Holding{Workload: who.named(&t.Workload), since: key.since}
			h.trimmed = all.trimmed && recorded.Since.Before(all.oldest)
			if all.list = append(all.list, h); who.first == nil {
				who.first = h
			} else {
				all.byKey[key] = h
			}
		}
		h.Workload.complete(&t.Workload)
		if h.Device == nil || recorded.Device.Model != "" && h.Device.Model == "" {
			h.Device = all.device(&recorded.Device)
		}
		p := point{time: t.Time.UnixNano(), resumed: recorded.Resumed, gap: recorded.Gap, saved: recorded.Saved}
		p.figures[unmeasuredFigure] = recorded.Unmeasured
		for j, value := range recorded.figures() {
			if *value != nil {
				p.figures[j], p.known[j] = **value, true
			}
		}
		if recorded.Stalled != nil {
			p.stalled = device.Some(*recorded.Stalled)
		}
		if recorded.Activity != nil {
			p.activity = *recorded.Activity
		}
		// Saved counters have the time of the reading, which is a little before that of a total of the same collection.
		repeat := p.saved && slices.ContainsFunc(h.points, func(other point) bool { return other.time >= p.time })
		// A turn that has outlasted the totals around it would hide the gaps that they told of.
		if orphan := h.trimmed && t.Time.Before(all.oldest); !repeat && !orphan {
			h.points = append(h.points, p)
		}
	}
}

// named returns the workload of a new holding.
func (h *holder) named(w *Workload) *Workload {
	if h.latest != nil {
		h.latest.complete(w)
	}
	if h.latest == nil || *h.latest != *w {
		h.latest = new(*w)
	}
	return h.latest
}

// complete gives a workload's first seconds what its scheduler or engine has said of it later.
func (w *Workload) complete(later *Workload) {
	if w.Partition == "" && later.Partition != "" || w.ContainerName == "" && later.ContainerName != "" {
		*w = *later
	}
}

// device fills in what an earlier total has said of a device that is named only by its key.
func (all *holdings) device(d *Device) *Device {
	if known := all.devices[d.Key]; known == nil || d.Model != "" && *known != *d {
		all.devices[d.Key] = new(*d)
	}
	return all.devices[d.Key]
}
