// Package past picks from the Collector's history what gpuwatch history shows. docs/gpuwatch.md describes each field.
package past

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/collector"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/report"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state/history"
)

// Kind is a kind of record.
type Kind string

// The kinds.
const (
	Events    Kind = "events"
	Workloads Kind = "workloads"
	Totals    Kind = "totals"
	Samples   Kind = "samples"
)

// Query says which records are wanted.
type Query struct {
	Since time.Time
	// Kinds is empty if the user has chosen none, and gets all.
	Kinds            []Kind
	include, exclude []collector.Name
	workload         string
}

// NewQuery takes the values of the flags. Its error is about the kinds.
func NewQuery(since time.Time, kinds, include, exclude []string, workload string) (*Query, error) {
	q := &Query{Since: since, workload: workload}
	for _, text := range kinds {
		kind := Kind(strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text)), "s") + "s")
		if !slices.Contains([]Kind{Events, Workloads, Totals, Samples}, kind) {
			return nil, fmt.Errorf("%q is not %s, %s, %s or %s", text, Events, Workloads, Totals, Samples)
		}
		q.Kinds = append(q.Kinds, kind)
	}
	for _, text := range include {
		q.include = append(q.include, collector.ParseName(text))
	}
	for _, text := range exclude {
		q.exclude = append(q.exclude, collector.ParseName(text))
	}
	return q, nil
}

// Wants reports whether records of a kind are wanted.
func (q *Query) Wants(kind Kind) bool { return len(q.Kinds) == 0 || slices.Contains(q.Kinds, kind) }

// anyNames reports whether one of the names is that of a device. A MIG device also goes by those of its GPU.
func anyNames(names []collector.Name, d *history.Device) bool {
	id := device.Identity{Key: d.Key, Parent: d.Parent, Index: d.Index, BusID: d.BusID}
	id.Key = id.GPUKey()
	if id.UUID, _, _ = strings.Cut(string(id.Key), "@"); d.Port {
		id.Kind = device.NetworkPort
	}
	return slices.ContainsFunc(names, func(n collector.Name) bool { return n.IsKey(d.Key) || n.Matches(id) })
}

// TakesDevice reports whether the records of a device are wanted.
func (q *Query) TakesDevice(d *history.Device) bool {
	return (len(q.include) == 0 || anyNames(q.include, d)) && !anyNames(q.exclude, d)
}

// takesEvent takes the event of a port or a switch with the GPUs that it serves. A switch whose GPUs are not known may
// serve any. A finding that points to no GPU goes with those of its workload in the same way.
func (q *Query) takesEvent(e *history.Event) bool {
	servesOne := slices.ContainsFunc(e.NearestGPUs, func(gpu history.Device) bool { return q.TakesDevice(&gpu) })
	if e.SXID != nil || e.Finding != nil && e.Device.Key == "" {
		return servesOne || len(e.NearestGPUs) == 0
	}
	return q.TakesDevice(&e.Device) || servesOne && !anyNames(q.exclude, &e.Device)
}

// TakesWorkload reports whether the records of a workload are wanted.
func (q *Query) TakesWorkload(w *history.Workload) bool {
	return q.workload == "" || report.NamesWorkload(q.workload, w.Identity())
}

// History is the records that a query has picked, oldest first.
type History struct {
	Events    []Event  `json:"events"`
	Workloads []End    `json:"workloads"`
	Totals    []Hour   `json:"totals"`
	Samples   []Sample `json:"samples"`

	Query *Query `json:"-"`
	// Receivers has those whose history was read, and Skipped the files of which something could not be.
	Receivers []string `json:"-"`
	Skipped   []error  `json:"-"`
}

// These are the records, each with the receiver that made it.
type (
	// Event is something that happened.
	Event struct {
		Receiver string `json:"receiver"`
		*history.Event
	}
	// End is a workload that has ended.
	End struct {
		Receiver string `json:"receiver"`
		*history.End
	}
	// Hour is what a workload spent on a device in one hour.
	Hour struct {
		Receiver string `json:"receiver"`
		*history.Hour
	}
	// Sample is a GPU's readings at a moment before its verdict got worse.
	Sample struct {
		Receiver string `json:"receiver"`
		*history.Sample
	}
)

// Read returns the records of the receivers that it can read, and an error for the others.
func Read(receivers []*state.Receiver, q *Query) (h *History, errs error) {
	h = &History{Query: q, Events: []Event{}, Workloads: []End{}, Totals: []Hour{}, Samples: []Sample{}}
	for _, receiver := range receivers {
		r, err := Open(receiver)
		if errs = errors.Join(errs, err); err == nil {
			h.add(receiver.Name, r)
			h.Receivers, h.Skipped = append(h.Receivers, receiver.Name), append(h.Skipped, r.Skipped...)
			r.Close()
		}
	}
	if len(h.Receivers) > 1 {
		slices.SortStableFunc(h.Events, func(a, b Event) int { return a.Time.Compare(b.Time) })
		slices.SortStableFunc(h.Workloads, func(a, b End) int { return a.Time.Compare(b.Time) })
		slices.SortStableFunc(h.Totals, func(a, b Hour) int { return a.Time.Compare(b.Time) })
		slices.SortStableFunc(h.Samples, func(a, b Sample) int { return a.Time.Compare(b.Time) })
	}
	return h, errs
}

func (h *History) add(receiver string, r *history.Reader) {
	q := h.Query
	// An end does not say on which GPUs its workload was, and an event has only the ids of its workloads. The totals
	// have both, and tell which workloads the query is about.
	byDevice, byWorkload := len(q.include)+len(q.exclude) > 0, q.workload != ""
	picked, pickedIDs := map[device.WorkloadKey]bool{}, map[string]bool{q.workload: true}
	if q.Wants(Totals) || byDevice && q.Wants(Workloads) || byWorkload && q.Wants(Events) {
		hours := r.Hours(q.Since)
		for i := range hours {
			if hour := &hours[i]; q.TakesDevice(hour.Device) && q.TakesWorkload(hour.Workload) {
				picked[hour.Workload.Identity().Key()], pickedIDs[hour.Workload.ID] = true, true
				if q.Wants(Totals) {
					h.Totals = append(h.Totals, Hour{receiver, hour})
				}
			}
		}
	}
	if q.Wants(Workloads) {
		for _, end := range r.Ends(q.Since) {
			if q.TakesWorkload(&end.Workload) && (!byDevice || picked[end.Workload.Identity().Key()]) {
				h.Workloads = append(h.Workloads, End{receiver, &end})
			}
		}
	}
	if q.Wants(Events) {
		for _, e := range r.Events(q.Since) {
			ofWorkload := !byWorkload || slices.ContainsFunc(e.Workloads, func(id string) bool { return pickedIDs[id] })
			if e.Kind == history.KindDropped || ofWorkload && q.takesEvent(&e) {
				h.Events = append(h.Events, Event{receiver, &e})
			}
		}
	}
	if q.Wants(Samples) && !byWorkload {
		for _, s := range r.Samples(q.Since) {
			if q.TakesDevice(&s.Device) {
				h.Samples = append(h.Samples, Sample{receiver, &s})
			}
		}
	}
}
