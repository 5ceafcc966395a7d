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

// hours spreads the spans of holdings over hours.
type hours struct {
	// from is the start of the first hour that is wanted.
	from time.Time
	all  map[hourKey]*Hour
}

type hourKey struct {
	hour     int64
	workload device.WorkloadKey
	device   device.Key
}

func (h *hours) add(holding *Holding) {
	who := holding.Workload.Identity().Key()
	for span := range holding.Spans() {
		growth := [...]device.Opt[float64]{span.GPUTime, span.BusyTime, span.Energy}
		if !slices.ContainsFunc(growth[:], func(more device.Opt[float64]) bool { return more.Value > 0 }) {
			continue
		}
		for start := later(span.From.Truncate(time.Hour), h.from); start.Before(span.To); start = start.Add(time.Hour) {
			within := min(span.To.Sub(start), time.Hour) - max(span.From.Sub(start), 0)
			key := hourKey{start.Unix(), who, holding.Device.Key}
			hour := h.all[key]
			if hour == nil {
				hour = &Hour{Time: start.UTC(), Workload: holding.Workload, Device: holding.Device}
				h.all[key] = hour
			}
			for j, sum := range hour.figures() {
				if growth[j].OK {
					*sum = cmp.Or(*sum, new(float64))
					**sum += growth[j].Value * within.Seconds() / span.To.Sub(span.From).Seconds()
				}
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
