// Package series gives points their start times, and marks the end of each series.
package series

import (
	"hash/maphash"
	"maps"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// longestAbsence is how long a device's counter may be absent and still keep its start time when it returns.
const longestAbsence = 24 * time.Hour

// Tracker follows series from one batch to the next. A series is identified by its metric's name and its point's
// attributes. A batch may have only gauges and sums, and only one scope in each resource.
type Tracker struct {
	known map[uint64]*series
	// mostKnown is the most entries that known has had. A Go map keeps their memory after they are deleted.
	mostKnown int
	// descriptions has each metric without its points, by name.
	descriptions map[string]pmetric.Metric
}

// origin is the resource and scope of a series. It is kept to report the series' end after the resource has gone.
type origin struct {
	hash     uint64
	empty    pmetric.ResourceMetrics
	isDevice bool
}

type series struct {
	origin *origin
	// metric has no points. It and the attributes are kept to make the point that marks the end.
	metric       pmetric.Metric
	attributes   pcommon.Map
	start, seen  pcommon.Timestamp
	value        float64
	isInt, ended bool
}

// Follow sets the start time of every point in the batch, and adds a point
// flagged NoRecordedValue for each series that was in the last batch only.
func (t *Tracker) Follow(batch pmetric.Metrics, now pcommon.Timestamp) {
	if t.known == nil {
		t.known, t.descriptions = map[uint64]*series{}, map[string]pmetric.Metric{}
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
		deviceCounter := s.origin.isDevice && monotonic(s.metric)
		if !deviceCounter || now.AsTime().Sub(s.seen.AsTime()) > longestAbsence {
			delete(t.known, key)
		}
	}
	t.shrink()
}

func (t *Tracker) followResource(rm pmetric.ResourceMetrics, hash uint64, now pcommon.Timestamp) {
	var from *origin
	for _, metric := range rm.ScopeMetrics().At(0).Metrics().All() {
		name, isCounter := maphash.String(seed, metric.Name()), monotonic(metric)
		for _, point := range Points(metric).All() {
			key := hashAttributes(name, point.Attributes())
			value := point.DoubleValue() + float64(point.IntValue())
			s := t.known[key]
			if s == nil || s.origin.hash != hash {
				if from == nil {
					from = newOrigin(rm, hash)
				}
				s = &series{origin: from, metric: t.describe(metric), attributes: pcommon.NewMap(), start: now}
				s.isInt = point.ValueType() == pmetric.NumberDataPointValueTypeInt
				point.Attributes().CopyTo(s.attributes)
				t.known[key] = s
			} else if isCounter && value < s.value {
				s.start = now
			}
			s.seen, s.value, s.ended = now, value, false
			point.SetStartTimestamp(s.start)
		}
	}
}

// end adds the point that marks the series' end. It joins the batch's resource and metric if they are there.
func (s *series) end(batch pmetric.Metrics, present map[uint64]pmetric.MetricSlice, now pcommon.Timestamp) {
	s.ended = true
	metrics, ok := present[s.origin.hash]
	if !ok {
		rm := batch.ResourceMetrics().AppendEmpty()
		s.origin.empty.CopyTo(rm)
		metrics = rm.ScopeMetrics().At(0).Metrics()
		present[s.origin.hash] = metrics
	}
	point := Points(s.metricIn(metrics)).AppendEmpty()
	s.attributes.CopyTo(point.Attributes())
	point.SetStartTimestamp(s.start)
	point.SetTimestamp(now)
	point.SetFlags(pmetric.DefaultDataPointFlags.WithNoRecordedValue(true))
	// A backend that ignores the flag must not see a counter fall.
	if s.isInt {
		point.SetIntValue(int64(s.value))
	} else {
		point.SetDoubleValue(s.value)
	}
}

// metricIn returns the series' metric among those of its resource, and adds it if it is not there.
func (s *series) metricIn(metrics pmetric.MetricSlice) pmetric.Metric {
	for _, metric := range metrics.All() {
		if metric.Name() == s.metric.Name() {
			return metric
		}
	}
	added := metrics.AppendEmpty()
	s.metric.CopyTo(added)
	return added
}

// shrink replaces the map after a burst of series has ended, to free its memory.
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

// describe returns a copy of the metric that has no points. All its series share that.
func (t *Tracker) describe(metric pmetric.Metric) pmetric.Metric {
	description, known := t.descriptions[metric.Name()]
	if !known {
		description = pmetric.NewMetric()
		metric.CopyTo(description)
		Points(description).RemoveIf(func(pmetric.NumberDataPoint) bool { return true })
		t.descriptions[metric.Name()] = description
	}
	return description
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

// hashAttributes adds the attributes to a hash. The result depends on their order, which the generated builder keeps
// the same.
func hashAttributes(hash uint64, attributes pcommon.Map) uint64 {
	type step struct {
		before     uint64
		key, value string
		number     int64
	}
	for key, value := range attributes.All() {
		hash = maphash.Comparable(seed, step{hash, key, value.Str(), value.Int()})
	}
	return hash
}
