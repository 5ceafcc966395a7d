package series

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

type point struct {
	start pcommon.Timestamp
	value int64
	ended bool
}

// follow passes one counter point for each entry, on a resource with the given attribute.
func follow(t *testing.T, tracker *Tracker, now pcommon.Timestamp, attribute, id string, values map[string]int64) map[string]point {
	t.Helper()
	batch := pmetric.NewMetrics()
	if len(values) > 0 {
		rm := batch.ResourceMetrics().AppendEmpty()
		rm.Resource().Attributes().PutStr(attribute, id)
		metric := rm.ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
		metric.SetName("errors")
		metric.SetEmptySum().SetIsMonotonic(true)
		for kind, value := range values {
			p := metric.Sum().DataPoints().AppendEmpty()
			p.SetTimestamp(now)
			p.SetIntValue(value)
			p.Attributes().PutStr("kind", kind)
		}
	}
	tracker.Follow(batch, now, nil)
	got := map[string]point{}
	for _, rm := range batch.ResourceMetrics().All() {
		require.Equal(t, 1, batch.MetricCount(), "an ended point joins its metric")
		for _, p := range Points(rm.ScopeMetrics().At(0).Metrics().At(0)).All() {
			kind, _ := p.Attributes().Get("kind")
			require.NotContains(t, got, kind.Str())
			require.Equal(t, now, p.Timestamp())
			got[kind.Str()] = point{p.StartTimestamp(), p.IntValue(), p.Flags().NoRecordedValue()}
		}
	}
	return got
}

func TestDeviceSeriesStartFallEndAndReturn(t *testing.T) {
	var tracker Tracker
	for i, step := range []struct {
		values map[string]int64
		want   map[string]point
	}{
		{map[string]int64{"a": 5}, map[string]point{"a": {1, 5, false}}},
		{map[string]int64{"a": 6, "b": 9}, map[string]point{"a": {1, 6, false}, "b": {2, 9, false}}},
		{map[string]int64{"b": 2}, map[string]point{"a": {1, 6, true}, "b": {3, 2, false}}},
		{nil, map[string]point{"b": {3, 2, true}}},
		{nil, map[string]point{}},
		{map[string]int64{"a": 8}, map[string]point{"a": {1, 8, false}}},
	} {
		require.Equal(t, step.want, follow(t, &tracker, pcommon.Timestamp(i+1), "hw.id", "GPU-0", step.values), "batch %d", i+1)
	}
}

func TestSeriesThatChangesResourceStartsAnewAndIsThenForgotten(t *testing.T) {
	var tracker Tracker
	follow(t, &tracker, 1, "process.creation.time", "then", map[string]int64{"a": 0})
	require.Equal(t, map[string]point{"a": {2, 0, false}}, follow(t, &tracker, 2, "process.creation.time", "now", map[string]int64{"a": 0}))
	follow(t, &tracker, 3, "", "", nil)
	require.Empty(t, tracker.known)
}

func TestLatePointFromBeforeItsSeriesEndedIsDropped(t *testing.T) {
	var tracker Tracker
	count := func(now, at pcommon.Timestamp) int {
		batch := pmetric.NewMetrics()
		if at != 0 {
			metric := batch.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
			point := metric.SetEmptyGauge().DataPoints().AppendEmpty()
			point.Attributes().PutStr(deviceAttribute, "GPU-0")
			point.SetTimestamp(at)
		}
		tracker.Follow(batch, now, nil)
		return batch.DataPointCount()
	}
	require.Equal(t, 1, count(10, 10))
	require.Equal(t, 1, count(30, 0), "the end")
	require.Zero(t, count(40, 20))
	require.Equal(t, 1, count(50, 45))
}
