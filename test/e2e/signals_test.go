package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelcol-gpu/otelcol-gpu/test/otlp"
)

// A point is a data point with all that a test asks about it.
type point struct {
	name                 string
	attributes, resource map[string]string
	value                float64
	ended                bool // flagged NoRecordedValue
}

// series is the point's identity in a backend that drops resource attributes.
func (p point) series() string { return fmt.Sprintf("%s %q", p.name, p.attributes) }

func named(name string) func(point) bool {
	return func(p point) bool { return p.name == name }
}

func points(t *testing.T, batch pmetric.Metrics) []point {
	t.Helper()
	var all []point
	for _, resource := range batch.ResourceMetrics().All() {
		attributes := otlp.Texts(resource.Resource().Attributes())
		for _, scope := range resource.ScopeMetrics().All() {
			for _, metric := range scope.Metrics().All() {
				for _, p := range numberPoints(t, metric).All() {
					all = append(all, point{metric.Name(), otlp.Texts(p.Attributes()), attributes, otlp.Value(p), p.Flags().NoRecordedValue()})
				}
			}
		}
	}
	return all
}

func numberPoints(t *testing.T, metric pmetric.Metric) pmetric.NumberDataPointSlice {
	t.Helper()
	require.Contains(t, []pmetric.MetricType{pmetric.MetricTypeGauge, pmetric.MetricTypeSum}, metric.Type(), metric.Name())
	return otlp.Points(metric)
}

// batchWith returns the first batch to reach s that has a matching point.
func (c *collector) batchWith(s *sink, what string, match func(point) bool) []point {
	c.t.Helper()
	var found []point
	next := 0
	c.until(what, func() bool {
		for _, batch := range s.metrics.all()[next:] {
			next++
			if found = points(c.t, batch); slices.ContainsFunc(found, match) {
				return true
			}
		}
		return false
	})
	return found
}

// A record is a log record with its resource.
type record struct {
	plog.LogRecord
	attributes, resource map[string]string
}

func (s *sink) records(event string) (all []record) {
	for _, batch := range s.logs.all() {
		for _, rl := range batch.ResourceLogs().All() {
			for _, r := range rl.ScopeLogs().At(0).LogRecords().All() {
				if r.EventName() == event {
					all = append(all, record{r, otlp.Texts(r.Attributes()), otlp.Texts(rl.Resource().Attributes())})
				}
			}
		}
	}
	return all
}

// recordWith returns the first record of the event that has all these attributes.
func (c *collector) recordWith(s *sink, event string, attributes map[string]string) (found record) {
	c.t.Helper()
	c.until(fmt.Sprint(event, attributes), func() bool {
		for _, found = range s.records(event) {
			matches := true
			for key, value := range attributes {
				matches = matches && (found.attributes[key] == value || found.resource[key] == value)
			}
			if matches {
				return true
			}
		}
		return false
	})
	return found
}
