// Package metadata is generated from metadata.yaml, but for this file.
package metadata

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// WithResourceMetricAttributes puts every attribute of the resource on the point.
func WithResourceMetricAttributes(resource pcommon.Resource) MetricAttributeOption {
	return metricAttributeOptionFunc(func(dp pmetric.NumberDataPoint) {
		for key, value := range resource.Attributes().All() {
			value.CopyTo(dp.Attributes().PutEmpty(key))
		}
	})
}
