package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

func TestQueueLosesNoBatchInAnOutageAndARestart(t *testing.T) {
	t.Parallel()
	s, d, dir := newSink(t), simulated(t, "h100"), t.TempDir()

	// A file exporter beside the queue says which batches there were.
	var made []time.Time
	run := func(during func(c *collector, more func())) {
		file := filepath.Join(t.TempDir(), "batches.json")
		written := func() []string {
			data, _ := os.ReadFile(file) // absent at first
			lines := strings.Split(string(data), "\n")
			return lines[:len(lines)-1]
		}
		l := fast(d, s, "exporters: {file: {path: "+file+", flush_interval: 50ms}}\nservice: {pipelines: {metrics/gpu: {exporters: [otlp_http, file]}}}")
		l.files, l.env = append(l.files, queueOverlay), append(l.env, "OTELCOL_GPU_QUEUE_DIR="+filepath.Join(dir, "queue"))
		c := start(t, l)
		during(c, func() {
			goal := len(written()) + 4
			c.until("more collections", func() bool { return len(written()) >= goal })
		})
		c.stop()
		for _, line := range written() {
			batch, err := new(pmetric.JSONUnmarshaler).UnmarshalMetrics([]byte(line))
			require.NoError(t, err)
			if batch.DataPointCount() > 0 {
				made = append(made, timeOf(t, batch))
			}
		}
	}

	run(func(c *collector, more func()) {
		c.batchWith(s, "the GPU", named("hw.power"))
		s.down.Store(true)
		d.machine.Overlay("[gpu 0]\nxid.a = 79")
		more()
	})
	run(func(c *collector, more func()) {
		more()
		require.Empty(t, s.records("nvidia.gpu.xid"))
		s.down.Store(false)
		c.recordWith(s, "nvidia.gpu.xid", map[string]string{"nvidia.gpu.xid.code": "79"})
	})
	run(func(c *collector, more func()) {
		more()
		var arrived []time.Time
		c.until("every batch", func() bool {
			arrived = nil
			for _, batch := range s.metrics.all() {
				if at := timeOf(t, batch); slices.Contains(made, at) && !slices.Contains(arrived, at) {
					arrived = append(arrived, at)
				}
			}
			return len(arrived) == len(made)
		})
		assert.GreaterOrEqual(t, len(arrived), 8)
	})
}
