// Package series gives points their start times, and marks the end of each series.
package series

import (
	"hash/maphash"
	"maps"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// deviceMemory is how long a device's counter may be absent and still go on from its first start time.
const deviceMemory = 24 * time.Hour

// Tracker follows series, each known by its name and point attributes, from one
// batch to the next. It takes gauges and sums, with one scope to a resource.
type Tracker struct {
	known map[uint64]*series
	// mostKnown is the size that the map has grown to, and keeps.
	mostKnown int
}

// origin is a resource with its scope.
type origin struct {
	hash     uint64
	empty    pmetric.ResourceMetrics
	isDevice bool
}

type series struct {
	origin *origin
	// last is the metric with just this series' point, to be flagged when it ends.
	last        pmetric.Metric
	start, seen pcommon.Timestamp
	value       float64
	ended       bool
}

// Follow sets the start time of every point in the batch, and adds a point
// flagged NoRecordedValue for each series that was in the last batch only.
func (t *Tracker) Follow(batch pmetric.Metrics, now pcommon.Timestamp) {
	if t.known == nil {
		t.known = map[uint64]*series{}
	}
	present := make(map[uint64]pmetric.MetricSlice, batch.ResourceMetrics().Len())
	for _, rm := range batch.ResourceMetrics().All() {
		hash := hashAttributes(0, rm.Resource().Attributes())
		present[hash] = rm.ScopeMetrics().At(0).Metrics()
		t.followResource(rm, hash, now)
	}
	t.mostKnown = max(t.mostKnown, len(t.known))
	for key, s := range t.known {
		if s.seen == now {
			continue
		}
		if !s.ended {
			s.end(batch, present, now)
		}
		if !s.origin.isDevice || !monotonic(s.last) || now.AsTime().Sub(s.seen.AsTime()) > deviceMemory {
			delete(t.known, key)
		}
	}
	t.shrink()
}

func (t *Tracker) followResource(rm pmetric.ResourceMetrics, hash uint64, now pcommon.Timestamp) {
	var from *origin
	for _, metric := range rm.ScopeMetrics().At(0).Metrics().All() {
		name, counts := maphash.String(seed, metric.Name()), monotonic(metric)
		for _, point := range Points(metric).All() {
			key := hashAttributes(name, point.Attributes())
			value := point.DoubleValue() + float64(point.IntValue())
			s := t.known[key]
			if s == nil || s.origin.hash != hash {
				if from == nil {
					from = newOrigin(rm, hash)
				}
				s = &series{origin: from, last: withOnly(metric, point), start: now}
				t.known[key] = s
			} else if counts && value < s.value {
				s.start = now
			}
			s.seen, s.value, s.ended = now, value, false
			point.SetStartTimestamp(s.start)
		}
	}
}

// end adds the flagged point, beside any others of its resource and metric.
func (s *series) end(batch pmetric.Metrics, present map[uint64]pmetric.MetricSlice, now pcommon.Timestamp) {
	s.ended = true
	metrics, ok := present[s.origin.hash]
	if !ok {
		rm := batch.ResourceMetrics().AppendEmpty()
		s.origin.empty.CopyTo(rm)
		metrics = rm.ScopeMetrics().At(0).Metrics()
		present[s.origin.hash] = metrics
	}
	point := Points(s.last).At(0)
	point.SetStartTimestamp(s.start)
	point.SetTimestamp(now)
	point.SetFlags(pmetric.DefaultDataPointFlags.WithNoRecordedValue(true))
	// A backend that ignores the flag must not see a counter fall.
	if point.ValueType() == pmetric.NumberDataPointValueTypeInt {
		point.SetIntValue(int64(s.value))
	} else {
		point.SetDoubleValue(s.value)
	}
	for _, metric := range metrics.All() {
		if metric.Name() == s.last.Name() {
			point.CopyTo(Points(metric).AppendEmpty())
			return
		}
	}
	s.last.CopyTo(metrics.AppendEmpty())
}

// shrink gives back the room that a burst of series took.
func (t *Tracker) shrink() {
	if len(t.known) >= t.mostKnown/4 {
		return
	}
	smaller := make(map[uint64]*series, len(t.known))
	maps.Copy(smaller, t.known)
	t.known, t.mostKnown = smaller, len(smaller)
}

func newOrigin(rm pmetric.ResourceMetrics, hash uint64) *origin {
	o := &origin{hash: hash, empty: pmetric.NewResourceMetrics()}
	_, o.isDevice = rm.Resource().Attributes().Get("hw.id")
	rm.Resource().CopyTo(o.empty.Resource())
	rm.ScopeMetrics().At(0).Scope().CopyTo(o.empty.ScopeMetrics().AppendEmpty().Scope())
	return o
}

func withOnly(metric pmetric.Metric, point pmetric.NumberDataPoint) pmetric.Metric {
	only := pmetric.NewMetric()
	only.SetName(metric.Name())
	only.SetDescription(metric.Description())
	only.SetUnit(metric.Unit())
	if metric.Type() == pmetric.MetricTypeSum {
		only.SetEmptySum().SetIsMonotonic(metric.Sum().IsMonotonic())
		only.Sum().SetAggregationTemporality(metric.Sum().AggregationTemporality())
	} else {
		only.SetEmptyGauge()
	}
	point.CopyTo(Points(only).AppendEmpty())
	return only
}

// Points returns the points of a gauge or a sum.
func Points(metric pmetric.Metric) pmetric.NumberDataPointSlice {
	if metric.Type() == pmetric.MetricTypeSum {
		return metric.Sum().DataPoints()
	}
	return metric.Gauge().DataPoints()
}

func monotonic(metric pmetric.Metric) bool {
	return metric.Type() == pmetric.MetricTypeSum && metric.Sum().IsMonotonic()
}

var seed = maphash.MakeSeed()

// hashAttributes depends on their order, which the generated builder keeps fixed.
func hashAttributes(hash uint64, attributes pcommon.Map) uint64 {
	type link struct {
		before     uint64
		key, value string
		number     int64
	}
	for key, value := range attributes.All() {
		hash = maphash.Comparable(seed, link{hash, key, value.Str(), value.Int()})
	}
	return hash
}
