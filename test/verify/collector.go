package main

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"
)

// The Collector listens on no port and writes only its output file.
const collectorConfig = `
receivers:
  nvidia_gpu: {library_path: %q, root_path: %q, kubelet_socket: "", state_directory: "", initial_delay: 0s, %s}
exporters:
  file: {path: %q, flush_interval: %s}
service:
  telemetry: {metrics: {level: none}}
  pipelines:
    metrics: {receivers: [nvidia_gpu], exporters: [file]}
`

// collector is a running otelcol-gpu.
type collector struct {
	dir    string
	cancel context.CancelFunc
	ended  chan struct{}
	log    bytes.Buffer // to be read only after ended
}

// startCollector returns once the GPU is in the output. An interval of 0 keeps the default.
func (c *check) startCollector(ctx context.Context, nvml library, interval time.Duration) (*collector, error) {
	dir, err := os.MkdirTemp("", "verify-gpu")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	col := &collector{dir: dir, cancel: cancel, ended: make(chan struct{})}
	schedule := ""
	if interval > 0 {
		schedule = "collection_interval: " + interval.String()
	}
	config := fmt.Sprintf(collectorConfig, nvml.path, c.rootPath, schedule, col.outputPath(), c.timing.interval/2)
	cmd := command(ctx, nvml.env, filepath.Join(c.bin, "otelcol-gpu"), "--config", "yaml:"+config)
	cmd.Stderr = &col.log
	go func() {
		defer close(col.ended)
		if err := cmd.Run(); err != nil {
			col.log.WriteString(err.Error())
		}
	}()
	if _, err := col.await(ctx, c.gpu, time.Time{}); err != nil {
		col.stop()
		return nil, err
	}
	return col, nil
}

func (col *collector) outputPath() string { return filepath.Join(col.dir, "metrics.json") }

func (col *collector) stop() {
	col.cancel()
	<-col.ended
	_ = os.RemoveAll(col.dir)
}

// await returns the GPU's points, once one is later than the given time.
func (col *collector) await(ctx context.Context, gpu device, after time.Time) ([]point, error) {
	deadline := time.After(patience)
	for {
		points, err := readPoints(col.outputPath(), gpu)
		if err != nil {
			return nil, err
		}
		if len(points) > 0 && points[len(points)-1].time.After(after) {
			return points, nil
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-col.ended:
			return nil, fmt.Errorf("the Collector ended: %s", &col.log)
		case <-deadline:
			col.stop()
			return nil, fmt.Errorf("the Collector reported nothing of %s for %s: %s", gpu.uuid, patience, &col.log)
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// between returns what was collected from one time to another.
func (col *collector) between(ctx context.Context, gpu device, from, to time.Time) (view, error) {
	points, err := col.await(ctx, gpu, to)
	return window(points, from, to), err
}

// window leaves out a figure that under half of its collections gave, so that it counts as missing.
func window(points []point, from, to time.Time) view {
	var v view
	collections := map[int64]bool{}
	for _, p := range points {
		if p.time.After(from) && !p.time.After(to) {
			v.add(p.figure, p.pid, p.value)
			collections[p.time.UnixNano()] = true
		}
	}
	maps.DeleteFunc(v, func(_ series, values []float64) bool { return 2*len(values) < len(collections) })
	return v
}
