package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelcol-gpu/otelcol-gpu/test/otlp"
)

type point struct {
	series
	time  time.Time
	value float64
}

// readPoints returns one GPU's figures from the file exporter's output, oldest first.
func readPoints(path string, gpu device) ([]point, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var points []point
	// The last line may be half written.
	for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) {
		metrics, err := (&pmetric.JSONUnmarshaler{}).UnmarshalMetrics(line)
		if err != nil {
			return nil, fmt.Errorf("the Collector's output: %w", err)
		}
		for _, resource := range metrics.ResourceMetrics().All() {
			for _, scope := range resource.ScopeMetrics().All() {
				for _, metric := range scope.Metrics().All() {
					points = appendPoints(points, metric, gpu)
				}
			}
		}
	}
	return points, nil
}

func appendPoints(points []point, metric pmetric.Metric, gpu device) []point {
	for _, f := range allFigures {
		if f.metric != metric.Name() {
			continue
		}
		for _, p := range otlp.Points(metric).All() {
			if p.Flags().NoRecordedValue() || attribute(p, "hw.id") != gpu.uuid || attribute(p, f.attribute) != f.value {
				continue
			}
			s := series{figure: f}
			if pid, ok := p.Attributes().Get("process.pid"); ok {
				s.pid = pid.Int()
			}
			points = append(points, point{s, p.Timestamp().AsTime(), otlp.Value(p) * f.scale})
		}
	}
	return points
}

func attribute(p pmetric.NumberDataPoint, key string) string {
	if value, ok := p.Attributes().Get(key); ok {
		return value.AsString()
	}
	return ""
}
