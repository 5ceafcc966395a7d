package history

import (
	"cmp"
	"iter"
	"runtime"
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
	time    int64
	figures figures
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
	// Gap is true if the device was not read in between.
	Gap bool
}

// Spans yields the spans, oldest first. None is empty.
func (h *Holding) Spans() iter.Seq[Span] {
	return func(yield func(Span) bool) {
		last := point{time: h.since, known: [...]bool{true, true, true}}
		for i, p := range h.points {
			span := p.after(&last)
			if last = p; (i > 0 || !h.trimmed) && !yield(span) {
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
		p.figures[i] = max(p.figures[i], last.figures[i])
		*growth = device.Opt[float64]{Value: p.figures[i] - last.figures[i], OK: p.known[i]}
	}
	if p.saved {
		p.figures[unmeasuredFigure] = last.figures[unmeasuredFigure]
	}
	s.Unmeasured = p.figures[unmeasuredFigure] - last.figures[unmeasuredFigure]
	// Totals from before that figure was recorded show only that there is no busy time.
	neverMeasured := !p.known[busyFigure] && p.figures[unmeasuredFigure] == 0
	if p.resumed || neverMeasured || p.saved && !(last.known[busyFigure] && p.known[busyFigure]) {
		s.Unmeasured = s.GPUTime.Value - s.BusyTime.Value
	}
	s.Unmeasured = max(min(s.Unmeasured, s.GPUTime.Value), 0)
	return s
}

// Holdings returns every holding, up to the last collection.
func (r *Reader) Holdings() []*Holding {
	files := r.segments[totalStream]
	all := holdings{
		trimmed: len(files) > 0 && files[0].number > 1,
		byKey:   map[holdingKey]*Holding{}, devices: map[device.Key]*Device{}, latest: map[device.WorkloadKey]*Workload{},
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

// readTotals decodes several files at once, and gives their totals to found in order. found must not keep its argument.
func (r *Reader) readTotals(files []segment, found func(*total)) {
	const mostAtOnce = 4
	var batches [mostAtOnce]struct {
		totals []total
		err    error
	}
	for some := range slices.Chunk(files, min(runtime.GOMAXPROCS(0), mostAtOnce)) {
		var reading sync.WaitGroup
		for i := range some {
			reading.Go(func() {
				b := &batches[i]
				b.totals = b.totals[:0]
				b.err = decodeSegment(r, &some[i], func(t *total) { b.totals = append(b.totals, *t) })
			})
		}
		reading.Wait()
		for i := range some {
			r.skip(batches[i].err)
			for j := range batches[i].totals {
				found(&batches[i].totals[j])
			}
		}
	}
}

// holdings sorts totals by holding.
type holdings struct {
	// trimmed is true if the oldest totals have been removed, and oldest is the time of the first that is left.
	trimmed bool
	oldest  time.Time
	byKey   map[holdingKey]*Holding
	list    []*Holding
	// devices and latest have the last that was said of each device and workload.
	devices map[device.Key]*Device
	latest  map[device.WorkloadKey]*Workload
}

func (all *holdings) add(t *total) {
	if all.oldest.IsZero() {
		all.oldest = t.Time
	}
	who := t.Workload.Identity().Key()
	for i := range t.Holdings {
		recorded := &t.Holdings[i]
		key := holdingKey{who, recorded.Device.Key, recorded.Since.UnixNano()}
		h := all.byKey[key]
		if h == nil {
			h = &Holding{
				Workload: all.workload(who, &t.Workload), since: key.since, trimmed: all.trimmed && recorded.Since.Before(all.oldest),
			}
			all.byKey[key], all.list = h, append(all.list, h)
		}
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
		// Saved counters have the time of the reading, which is a little before that of a total of the same collection.
		repeat := p.saved && slices.ContainsFunc(h.points, func(other point) bool { return other.time >= p.time })
		// A turn that has outlasted the totals around it would hide the gaps that they told of.
		if orphan := h.trimmed && t.Time.Before(all.oldest); !repeat && !orphan {
			h.points = append(h.points, p)
		}
	}
}

// workload gives a job's first seconds the account and the owner that its scheduler named later.
func (all *holdings) workload(key device.WorkloadKey, w *Workload) *Workload {
	known := all.latest[key]
	switch {
	case known == nil:
	case *known == *w:
		return known
	case known.Kind == device.WorkloadSlurmJob && known.Partition == "" && w.Partition != "":
		*known = *w
		return known
	}
	all.latest[key] = new(*w)
	return all.latest[key]
}

// device fills in what an earlier total has said of a device that is named only by its key.
func (all *holdings) device(d *Device) *Device {
	if known := all.devices[d.Key]; known == nil || d.Model != "" && *known != *d {
		all.devices[d.Key] = new(*d)
	}
	return all.devices[d.Key]
}
