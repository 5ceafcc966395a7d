// Package fleet adds up the use of a fleet's GPUs from a Prometheus, for gpuwatch usage. It cuts the period into
// windows, asks for each series' last value in each, and bills the growth from one to the next, as the queries of
// docs/workloads.md do.
package fleet

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/common/model"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/usage"
)

// window is what the server has of a stretch of one of the query's parts.
type window struct {
	period
	readings readings
	gaps     map[deviceKey]periods
	// billed has the seconds of each GPU that the rows have got.
	billed map[deviceKey]float64
}

// hardware is what nvidia_gpu_info says of a device. A MIG device has a parent.
type hardware struct{ model, parent model.LabelValue }

// reader has what is known so far.
type reader struct {
	server *Server
	query  *usage.Query

	labels   []*label
	windows  []*window
	holdings map[holdingKey]*holding
	hardware map[deviceKey]hardware
	// gaps has an entry for each GPU.
	gaps map[deviceKey]periods

	// withoutSince has the hosts that have sent series which cannot be billed.
	withoutSince                  map[model.LabelValue]bool
	beginsInOutage, beginsUnknown bool
}

// Read returns the use in the query's period.
func Read(ctx context.Context, s *Server, q *usage.Query, progress usage.Progress) (*usage.Tally, error) {
	r := &reader{
		server: s, query: q, holdings: map[holdingKey]*holding{}, hardware: map[deviceKey]hardware{},
		gaps: map[deviceKey]periods{}, withoutSince: map[model.LabelValue]bool{},
	}
	var windows []period
	for _, part := range q.Parts() {
		windows = append(windows, cut(part)...)
	}
	done, stop := showProgress(progress, len(windows)*(1+len(q.Labels()))+int(counters))
	defer stop()

	for _, name := range q.Labels() {
		l, err := readLabel(ctx, s, name, windows, done)
		if err != nil {
			return nil, err
		}
		r.labels = append(r.labels, l)
	}
	var err error
	if r.windows, err = readEach(ctx, windows, done, s.readWindow); err != nil {
		return nil, err
	}
	for _, w := range r.windows {
		r.addHoldings(w)
		if err := r.findHardware(ctx, w); err != nil {
			return nil, err
		}
	}
	if len(r.holdings) == 0 {
		return nil, r.noSeries()
	}
	for c := range counters {
		if err := r.findStarts(ctx, c); err != nil {
			return nil, err
		}
		done()
	}
	r.joinGaps()
	return r.tally(), nil
}

// heartbeat is how often progress is shown while a slow server keeps it from moving.
const heartbeat = 5 * time.Second

// showProgress returns a function that counts a step as done. Nothing is shown once stop has returned.
func showProgress(show usage.Progress, total int) (done, stop func()) {
	var (
		steps   atomic.Int64
		beating sync.WaitGroup
	)
	stopped := make(chan struct{})
	beating.Go(func() {
		for {
			select {
			case <-stopped:
				return
			case <-time.After(heartbeat):
				show(int(steps.Load()), total)
			}
		}
	})
	return func() { show(int(steps.Add(1)), total) }, func() { close(stopped); beating.Wait() }
}

// noSeries is an error, since a bill of nothing would look like one of an idle fleet.
func (r *reader) noSeries() error {
	if len(r.withoutSince) > 0 {
		return fmt.Errorf("%s has only series of older agents in this period, which lack nvidia_gpu_workload_since", r.server.name)
	}
	return fmt.Errorf("%s has no %s or %s in this period: check that it gets the Collectors' metrics, and keeps them for that long",
		r.server.name, metricOf[held], metricOf[unallocated])
}

func (s *Server) readWindow(ctx context.Context, p period) (w *window, err error) {
	w = &window{period: p, readings: readings{}, billed: map[deviceKey]float64{}}
	for c := range counters {
		if err := w.readings.read(ctx, s, c, "", p); err != nil {
			return nil, err
		}
	}
	if len(w.readings) == 0 {
		return w, nil
	}
	if err := w.readings.readUnmeasured(ctx, s, p); err != nil {
		return nil, err
	}
	w.gaps, err = readGaps(ctx, s, p, w.readings)
	return w, err
}

func (r *reader) addHoldings(w *window) {
	for key, reading := range w.readings {
		h := r.holdings[key]
		if h == nil {
			since, err := time.Parse(time.RFC3339, string(key.start))
			if key.start == "" {
				r.withoutSince[key.host] = true
				continue
			} else if err != nil {
				since = time.Time{} // It still tells series apart, and may be of any age.
			}
			h = &holding{holdingKey: key, since: since}
			r.holdings[key] = h
		}
		h.details = reading.or(&h.details)
		h.windows = append(h.windows, w)
	}
}

// findHardware asks only about a window that has a new device.
func (r *reader) findHardware(ctx context.Context, w *window) error {
	for key := range w.readings {
		if _, known := r.hardware[key.deviceKey]; known {
			continue
		}
		rows, err := r.server.at(ctx, fmt.Sprintf("group by (%s, hw_model, hw_parent) (present_over_time(nvidia_gpu_info[%s]))",
			deviceLabels, millis(w.To.Sub(w.From)+shortestGap)), w.To)
		for _, row := range rows {
			known := r.hardware[deviceOf(row.Metric)]
			r.hardware[deviceOf(row.Metric)] = hardware{max(known.model, row.Metric["hw_model"]), max(known.parent, row.Metric["hw_parent"])}
		}
		return err
	}
	return nil
}

// gpuOf returns a MIG device's GPU, or the device itself.
func (r *reader) gpuOf(dev deviceKey) deviceKey {
	if parent := r.hardware[dev].parent; parent != "" {
		dev.id = parent
	}
	return dev
}
