package history

import (
	"cmp"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Hour is what a workload spent on one device in the hour that begins at Time.
type Hour struct {
	Time     time.Time `json:"time"`
	Workload *Workload `json:"workload"`
	Device   *Device   `json:"device"`
	Spent
}

// hours turns cumulative totals into hours. The growth between two totals is spread evenly over the time between them.
type hours struct {
	// from is the start of the first hour that is wanted.
	from time.Time
	// trimmed is true if the oldest totals have been removed, and oldest is the time of the first that is left.
	trimmed bool
	oldest  time.Time
	last    map[holdingKey]*lastTotal
	all     map[hourKey]*Hour
}

type hourKey struct {
	hour     int64
	workload device.WorkloadKey
	device   device.Key
}

// lastTotal has the highest figures of a holding so far.
type lastTotal struct {
	time    time.Time
	figures [3]float64
	device  *Device
}

// add takes the totals in the order in which they were written.
func (h *hours) add(t *total) {
	if h.oldest.IsZero() {
		h.oldest = t.Time
	}
	workload, who := new(t.Workload), t.Workload.Identity().Key()
	for i := range t.Holdings {
		holding := &t.Holdings[i]
		key := holdingKey{who, holding.Device.Key, holding.Since.UnixNano()}
		last, known := h.last[key]
		if !known {
			last = &lastTotal{time: holding.Since}
			h.last[key] = last
		}
		if last.device == nil || holding.Device.Model != "" && holding.Device != *last.device {
			last.device = new(holding.Device)
		}
		var growth Spent
		grown := false
		for j, value := range holding.figures() {
			if *value != nil {
				more := max(**value-last.figures[j], 0)
				*growth.figures()[j], last.figures[j], grown = &more, last.figures[j]+more, grown || more > 0
			}
		}
		// Where a holding's earlier totals have been removed, nothing says in which hours it spent its first.
		if onlyBaseline := !known && h.trimmed && holding.Since.Before(h.oldest); grown && !onlyBaseline {
			h.spread(Hour{Workload: workload, Device: last.device, Spent: growth}, who, last.time, t.Time)
		}
		last.time = t.Time
	}
}

func (h *hours) spread(growth Hour, who device.WorkloadKey, from, to time.Time) {
	// If the clock was set, the time between the two is not known. A year is far more than any gap that is billed.
	if span := to.Sub(from); span <= 0 || span > 365*24*time.Hour {
		from = to.Add(-time.Nanosecond)
	}
	for start := later(from.Truncate(time.Hour), h.from); start.Before(to); start = start.Add(time.Hour) {
		within := min(to.Sub(start), time.Hour) - max(from.Sub(start), 0)
		key := hourKey{start.Unix(), who, growth.Device.Key}
		if h.all[key] == nil {
			h.all[key] = &Hour{Time: start.UTC(), Workload: growth.Workload, Device: growth.Device}
		}
		for j, sum := range h.all[key].figures() {
			if part := *growth.figures()[j]; part != nil {
				*sum = cmp.Or(*sum, new(float64))
				**sum += *part * within.Seconds() / to.Sub(from).Seconds()
			}
		}
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (h *hours) sorted() []Hour {
	all := make([]Hour, 0, len(h.all))
	for _, hour := range h.all {
		for _, sum := range hour.figures() {
			if *sum != nil {
				*sum = figure(device.Some(**sum))
			}
		}
		all = append(all, *hour)
	}
	slices.SortFunc(all, func(a, b Hour) int {
		if order := a.Time.Compare(b.Time); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.Workload.Kind, b.Workload.Kind), cmp.Compare(a.Workload.ID, b.Workload.ID),
			cmp.Compare(a.Workload.User, b.Workload.User), cmp.Compare(a.Device.Index, b.Device.Index),
			cmp.Compare(a.Device.Key, b.Device.Key))
	})
	return all
}
