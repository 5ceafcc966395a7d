package fleet

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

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
	// Those from here on are of a holding's progress. The last four are the parts of one metric.
	stalled
	profiled
	smActive
	tensorActive
	flopActive
	counters
)

const activityMetric = "nvidia_gpu_workload_activity_time_seconds_total"

var metricOf = [counters]string{
	held:         "nvidia_gpu_workload_gpu_time_seconds_total",
	busy:         "nvidia_gpu_workload_busy_time_seconds_total",
	energy:       "nvidia_gpu_workload_energy_joules_total",
	unallocated:  "nvidia_gpu_unallocated_time_seconds_total",
	stalled:      "nvidia_gpu_workload_stalled_time_seconds_total",
	profiled:     activityMetric,
	smActive:     activityMetric,
	tensorActive: activityMetric,
	flopActive:   activityMetric,
}

var partOf = [counters]string{profiled: "measured", smActive: "sm", tensorActive: "tensor", flopActive: "flop"}

func (c counter) ofProgress() bool { return c >= stalled }

// selector returns the PromQL for a counter's series. matchers may be empty.
func (c counter) selector(matchers string) string {
	if partOf[c] != "" {
		matchers = fmt.Sprintf("nvidia_gpu_workload_activity=%q,%s", partOf[c], matchers)
	}
	return metricOf[c] + "{" + matchers + "}"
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
	kind, workload, owner, start model.LabelValue
}

var nobody = model.LabelValue(device.WorkloadUnattributed.String())

func holdingOf(m model.Metric) holdingKey {
	key := holdingKey{deviceOf(m), m["nvidia_gpu_workload_kind"], m["nvidia_gpu_workload_id"], m["user_name"], m["nvidia_gpu_workload_since"]}
	if key.kind == "" { // unallocated time
		key.kind, key.workload = nobody, nobody
	} else if kindOf(key.kind).IsJob() {
		key.owner = "" // Its counters go on when the scheduler names another owner than its processes did.
	}
	return key
}

// details is what else a holding's points say of its workload. A name may come later than its workload, or change.
type details struct{ user, namespace, pod, account, jobName, arrayID, container model.LabelValue }

func detailsOf(m model.Metric) details {
	return details{
		m["user_name"], m["k8s_namespace_name"], m["k8s_pod_name"], m["slurm_account"], m["slurm_job_name"],
		m["slurm_job_array_id"], m["container_name"],
	}
}

// or fills in what is missing from other details.
func (d *details) or(other *details) details {
	return details{
		cmp.Or(d.user, other.user), cmp.Or(d.namespace, other.namespace), cmp.Or(d.pod, other.pod), cmp.Or(d.account, other.account),
		cmp.Or(d.jobName, other.jobName), cmp.Or(d.arrayID, other.arrayID), cmp.Or(d.container, other.container),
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

// read adds the last value of each series of a counter. matchers may be empty.
func (rs readings) read(ctx context.Context, s *Server, c counter, matchers string, w period) error {
	labels := holdingLabels
	if c == held {
		labels += ", " + detailLabels
	}
	rows, err := s.at(ctx, fmt.Sprintf("max by (%s) (last_over_time(%s%s))", labels, c.selector(matchers), rangeOf(w)), w.To)
	rows = slices.DeleteFunc(rows, func(row *model.Sample) bool { return !isTotal(row.Value) })
	// Of a holding's series, the one that has counted furthest is the latest, or else the one that says most.
	slices.SortFunc(rows, func(a, b *model.Sample) int {
		if order := cmp.Or(cmp.Compare(a.Value, b.Value), len(a.Metric)-len(b.Metric)); order != 0 || c.ofProgress() {
			return order
		}
		return cmp.Compare(a.Metric.FastFingerprint(), b.Metric.FastFingerprint()) // so that a report is the same each time
	})
	for _, row := range rows {
		key, latest := holdingOf(row.Metric), detailsOf(row.Metric)
		r := rs[key]
		if r == nil {
			r = &reading{details: latest}
			rs[key] = r
		} else if c == held {
			r.details = latest.or(&r.details)
		}
		r.last[c] = device.Some(float64(row.Value))
	}
	return err
}

func isTotal(v model.SampleValue) bool { return v >= 0 && !math.IsInf(float64(v), 0) }

// readUnmeasured finds the holdings whose busy time lacks points. One may be missing, since work is measured between two.
func (rs readings) readUnmeasured(ctx context.Context, s *Server, w period) error {
	const fraction = "sum by (%[1]s) (count_over_time(%[2]s%[4]s) + 1) / sum by (%[1]s) (count_over_time(%[3]s%[4]s)) < 1"
	rows, err := s.at(ctx, fmt.Sprintf(fraction, holdingLabels, metricOf[busy], metricOf[held], rangeOf(w)), w.To)
	for _, row := range rows {
		if r := rs[holdingOf(row.Metric)]; r != nil && isTotal(row.Value) {
			r.unmeasured = 1 - float64(row.Value)
		}
	}
	return err
}
