// Package series gives points their start times, keeps each series in order, and marks its end.
package series

import (
	"cmp"
	"hash/maphash"
	"maps"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

const (
	// longestAbsence is how long a device's counter may be absent and still keep its start time when it returns.
	longestAbsence = 24 * time.Hour
	// deviceAttribute names the device of a resource or a point.
	deviceAttribute = "hw.id"
)

// Tracker follows series from one batch to the next. A series is identified by its metric's name and its point's
// attributes. A batch may have only gauges and sums, and only one scope in each resource.
type Tracker struct {
	known map[uint64]*series
	// mostKnown is the most entries that known has had. A Go map keeps their memory after they are deleted.
	mostKnown int
	// descriptions has each metric without its points, by name.
	descriptions map[string]pmetric.Metric
	// lastEnds has, by hw.id, when a series of a device last ended. A late point from before that is of a series that
	// may have been forgotten, and would come after its own end.
	lastEnds map[string]pcommon.Timestamp
	// now is the time of the latest batch.
	now pcommon.Timestamp
}

// Delay says how a slow driver has held up the readings of a device.
type Delay struct {
	// Pending is true if they are still to come. Otherwise they are in this batch, and were asked for at Asked.
	Pending bool
	Asked   pcommon.Timestamp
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
	metric     pmetric.Metric
	attributes pcommon.Map
	// since is the start time that the last point came with, and start the one that it was given.
	since, start pcommon.Timestamp
	// last is the time of the last point, and seen that of the last batch in which the series was alive.
	last, seen   pcommon.Timestamp
	value        float64
	isInt, ended bool
	// renewals counts the times that the start time was put back to LongAgo.
	renewals uint16
}

// Follow sets the start time of every point in the batch, and removes those that are not later than the last of their
// series. A counter's point may come with the time at which the counter was 0 as its start time. Follow adds a point
// flagged NoRecordedValue for each series that was in the last batch only, unless its readings are still to come.
// delays is by hw.id.
func (t *Tracker) Follow(batch pmetric.Metrics, now pcommon.Timestamp, delays map[string]Delay) {
	if t.known == nil {
		t.known, t.descriptions = map[uint64]*series{}, map[string]pmetric.Metric{}
		t.lastEnds = map[string]pcommon.Timestamp{}
	}
	if now < t.now {
		// The clock was set back. Keeping the order would drop every point until it has caught up.
		for _, s := range t.known {
			s.last = 0
		}
		clear(t.lastEnds)
	}
	t.now = now
	present := make(map[uint64]pmetric.MetricSlice, batch.ResourceMetrics().Len())
	batch.ResourceMetrics().RemoveIf(func(rm pmetric.ResourceMetrics) bool {
		hash, metrics := hashAttributes(0, rm.Resource().Attributes()), rm.ScopeMetrics().At(0).Metrics()
		t.followResource(rm, hash)
		if metrics.Len() > 0 {
			present[hash] = metrics
		}
		return metrics.Len() == 0
	})
	t.mostKnown = max(t.mostKnown, len(t.known))
	if len(delays) > 0 {
		t.keepPending(delays)
	}
	for key, s := range t.known {
		if s.seen == now {
			continue
		}
		if !s.ended {
			// An end that is stamped with the batch's time could be later than the device's next readings.
			s.end(batch, present, cmp.Or(delays[s.device()].Asked, now))
			t.lastEnds[s.device()] = max(t.lastEnds[s.device()], s.last)
		}
		deviceCounter := s.origin.isDevice && monotonic(s.metric)
		if !deviceCounter || now.AsTime().Sub(s.seen.AsTime()) > longestAbsence {
			delete(t.known, key)
		}
	}
	maps.DeleteFunc(t.lastEnds, func(_ string, at pcommon.Timestamp) bool { return now.AsTime().Sub(at.AsTime()) > time.Hour })
	t.shrink()
}

func (t *Tracker) followResource(rm pmetric.ResourceMetrics, hash uint64) {
	var from *origin
	rm.ScopeMetrics().At(0).Metrics().RemoveIf(func(metric pmetric.Metric) bool {
		name, isCounter, points := maphash.String(seed, metric.Name()), monotonic(metric), Points(metric)
		points.RemoveIf(func(point pmetric.NumberDataPoint) bool {
			key := hashAttributes(name, point.Attributes())
			s := t.known[key]
			if s == nil {
				if id, ok := point.Attributes().Get(deviceAttribute); ok && point.Timestamp() < min(t.lastEnds[id.Str()], t.now) {
					return true
				}
				s = &series{metric: t.describe(metric), attributes: pcommon.NewMap()}
				s.isInt = point.ValueType() == pmetric.NumberDataPointValueTypeInt
				point.Attributes().CopyTo(s.attributes)
				t.known[key] = s
			} else if point.Timestamp() <= s.last {
				s.seen = t.now
				return true
			}
			s.setStart(point, isCounter, hash)
			if s.origin == nil || s.origin.hash != hash {
				if from == nil {
					from = newOrigin(rm, hash)
				}
				s.origin = from
			}
			s.last, s.seen, s.value, s.ended = point.Timestamp(), t.now, valueOf(point), false
			return false
		})
		return points.Len() == 0
	})
}

// keepPending keeps the series of pending devices alive. A process's series that name no device, such as its CPU time,
// go with those that do.
func (t *Tracker) keepPending(delays map[string]Delay) {
	waiting := map[uint64]bool{}
	for _, s := range t.known {
		if s.seen != t.now && !s.ended && delays[s.device()].Pending {
			s.seen, waiting[s.origin.hash] = t.now, true
		}
	}
	for _, s := range t.known {
		if s.seen != t.now && waiting[s.origin.hash] && s.device() == "" {
			s.seen = t.now
		}
	}
}

// device returns the series' hw.id, or "".
func (s *series) device() string {
	if id, ok := s.attributes.Get(deviceAttribute); ok {
		return id.Str()
	}
	return ""
}

// end adds the point that marks the series' end. It joins the batch's resource and metric if they are there.
func (s *series) end(batch pmetric.Metrics, present map[uint64]pmetric.MetricSlice, at pcommon.Timestamp) {
	if at <= s.last {
		at = s.last + pcommon.Timestamp(time.Millisecond) // Prometheus cannot tell closer times apart.
	}
	s.ended, s.last = true, at
	metrics, ok := present[s.origin.hash]
	if !ok {
		rm := batch.ResourceMetrics().AppendEmpty()
		s.origin.empty.CopyTo(rm)
		metrics = rm.ScopeMetrics().At(0).Metrics()
		present[s.origin.hash] = metrics
	}
	point := Points(s.metricIn(metrics)).AppendEmpty()
	s.attributes.CopyTo(point.Attributes())
	point.SetStartTimestamp(min(s.start, at))
	point.SetTimestamp(at)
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
	_, o.isDevice = rm.Resource().Attributes().Get(deviceAttribute)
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

func valueOf(point pmetric.NumberDataPoint) float64 {
	return point.DoubleValue() + float64(point.IntValue())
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
