// Package metadata has the builders that mdatagen generates from metadata.yaml. Only this file is written by hand.
package metadata

import (
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/series"
)

// SetStartTime sets the start time of the points that are recorded next. The zero time gives them none.
func (mb *MetricsBuilder) SetStartTime(t time.Time) {
	mb.startTime = 0
	if !t.IsZero() {
		mb.startTime = pcommon.NewTimestampFromTime(t)
	}
}

// WithResourceMetricAttributes puts every attribute of the resource on the point.
func WithResourceMetricAttributes(resource pcommon.Resource) MetricAttributeOption {
	return metricAttributeOptionFunc(func(dp pmetric.NumberDataPoint) {
		for key, value := range resource.Attributes().All() {
			value.CopyTo(dp.Attributes().PutEmpty(key))
		}
	})
}

// WithPointAttributes applies the options to every point of the resource.
func WithPointAttributes(options []MetricAttributeOption) ResourceMetricsOption {
	return resourceMetricsOptionFunc(func(rm pmetric.ResourceMetrics) {
		for _, option := range options {
			for _, metric := range rm.ScopeMetrics().At(0).Metrics().All() {
				for _, point := range series.Points(metric).All() {
					option.apply(point)
				}
			}
		}
	})
}
