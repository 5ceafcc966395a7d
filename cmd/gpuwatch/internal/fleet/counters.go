package fleet

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/prometheus/common/model"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// counter is one of the ledger's totals.
type counter int

const (
	held counter = iota
	busy
	energy
	unallocated
	counters
)

var metricOf = [counters]string{
	held:        "nvidia_gpu_workload_gpu_time_seconds_total",
	busy:        "nvidia_gpu_workload_busy_time_seconds_total",
	energy:      "nvidia_gpu_workload_energy_joules_total",
	unallocated: "nvidia_gpu_unallocated_time_seconds_total",
}

const (
	deviceLabels = "host_name, hw_id"
	// holdingLabels leaves out job and instance, so that a series that arrives twice counts once.
	holdingLabels = deviceLabels + ", nvidia_gpu_workload_kind, nvidia_gpu_workload_id, user_name, nvidia_gpu_workload_since"
	detailLabels  = "k8s_namespace_name, k8s_pod_name, slurm_account, slurm_job_name, slurm_job_array_id, container_name"
)

// deviceKey names a GPU or a MIG device.
type deviceKey struct{ host, id model.LabelValue }

func deviceOf(m model.Metric) deviceKey { return deviceKey{m["host_name"], m["hw_id"]} }

// holdingKey names the counters of one workload on one device. They begin at 0 and never fall.
type holdingKey struct {
	deviceKey
	kind, workload, user, start model.LabelValue
}

var nobody = model.LabelValue(device.WorkloadUnattributed.String())

func holdingOf(m model.Metric) holdingKey {
	key := holdingKey{deviceOf(m), m["nvidia_gpu_workload_kind"], m["nvidia_gpu_workload_id"], m["user_name"], m["nvidia_gpu_workload_since"]}
	if key.kind == "" { // unallocated time
		key.kind, key.workload = nobody, nobody
	}
	return key
}

// details is what else a holding's points say of its workload.
type details struct{ namespace, pod, account, jobName, arrayID, container model.LabelValue }

// learn keeps what is known already, since a name may come later than its workload.
func (d *details) learn(more details) {
	*d = details{
		max(d.namespace, more.namespace), max(d.pod, more.pod), max(d.account, more.account),
		max(d.jobName, more.jobName), max(d.arrayID, more.arrayID), max(d.container, more.container),
	}
}

// reading is what one window has of a holding.
type reading struct {
	details
	last [counters]device.Opt[float64]
	// unmeasured is the fraction of its points that had no busy time, if some had.
	unmeasured float64
}

// readings has those of one window.
type readings map[holdingKey]*reading

// read adds the last value of each series of a counter.
func (rs readings) read(ctx context.Context, s *Server, c counter, w period) error {
	labels := holdingLabels
	if c == held {
		labels += ", " + detailLabels
	}
	rows, err := s.at(ctx, fmt.Sprintf("max by (%s) (last_over_time(%s[%s]))", labels, metricOf[c], millis(w.To.Sub(w.From))), w.To)
	for _, row := range rows {
		if !isTotal(row.Value) {
			continue
		}
		m, key := row.Metric, holdingOf(row.Metric)
		r := rs[key]
		if r == nil {
			r = &reading{}
			rs[key] = r
		}
		r.last[c] = device.Some(max(r.last[c].Value, float64(row.Value)))
		r.learn(details{m["k8s_namespace_name"], m["k8s_pod_name"], m["slurm_account"], m["slurm_job_name"], m["slurm_job_array_id"], m["container_name"]})
	}
	return err
}

func isTotal(v model.SampleValue) bool { return v >= 0 && !math.IsInf(float64(v), 0) }

// readUnmeasured finds the holdings whose busy time lacks points. One may be missing, since work is measured between two.
func (rs readings) readUnmeasured(ctx context.Context, s *Server, w period) error {
	rows, err := s.at(ctx, fmt.Sprintf("sum by (%[1]s) (count_over_time(%[2]s[%[4]s]) + 1) / sum by (%[1]s) (count_over_time(%[3]s[%[4]s])) < 1",
		holdingLabels, metricOf[busy], metricOf[held], millis(w.To.Sub(w.From))), w.To)
	for _, row := range rows {
		if r := rs[holdingOf(row.Metric)]; r != nil && isTotal(row.Value) {
			r.unmeasured = 1 - float64(row.Value)
		}
	}
	return err
}

// A series' last value before the period is looked for in the recent time first, and then as far back as the queries of
// docs/workloads.md look.
const recent, lookBack = 10 * time.Minute, 7 * 24 * time.Hour

// findStarts sets what one counter of each holding had when the period began.
func (r *reader) findStarts(ctx context.Context, c counter) error {
	from, wanted := r.query.Period.From.Truncate(time.Millisecond), map[holdingKey]*holding{}
	for key, h := range r.holdings {
		if _, counted := h.firstWith(c); counted && h.since.Before(from) {
			wanted[key] = h
		}
	}
	for w := (period{From: from.Add(-recent), To: from}); len(wanted) > 0 && from.Sub(w.To) < lookBack; {
		found, err := readHalving(ctx, w, func(ctx context.Context, w period) (readings, error) {
			rs := readings{}
			return rs, rs.read(ctx, r.server, c, w)
		})
		if err != nil {
			return err
		}
		for key, h := range wanted {
			seen := false
			for _, rs := range found {
				if before := rs[key]; before != nil {
					h.total[c], seen = max(h.total[c], before.last[c].Value), true
				}
			}
			if seen && c != busy && w.To.Before(from) {
				r.beginsInOutage = true
			}
			if seen || h.since.After(from.Add(-recent)) {
				delete(wanted, key)
			} else if h.since.After(w.From) {
				delete(wanted, key)
				h.unknownStart[c] = true
			}
		}
		w = period{From: w.From.Add(-longestWindow), To: w.From}
	}
	for _, h := range wanted {
		h.unknownStart[c] = true
	}
	return r.startAtFirstSamples(ctx, c)
}

// startAtFirstSamples is for counters that are older than the period and than their first sample. Nothing says how
// much of what they had then is the period's, and it may be months' worth.
func (r *reader) startAtFirstSamples(ctx context.Context, c counter) error {
	windows := map[*window]bool{}
	for _, h := range r.holdings {
		if w, _ := h.firstWith(c); h.unknownStart[c] {
			windows[w] = true
		}
	}
	for w := range windows {
		rows, err := r.server.at(ctx, fmt.Sprintf("min by (%s) (min_over_time(%s[%s]))", holdingLabels, metricOf[c], millis(w.To.Sub(w.From))), w.To)
		if err != nil {
			return err
		}
		for _, row := range rows {
			if h := r.holdings[holdingOf(row.Metric)]; h != nil && h.unknownStart[c] && isTotal(row.Value) {
				if first, _ := h.firstWith(c); first == w {
					h.total[c] = float64(row.Value)
					r.beginsUnknown = r.beginsUnknown || row.Value > 0
				}
			}
		}
	}
	return nil
}
