package e2e

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

const metricsQueue = "exporter_otlp_http__metrics"

// earlierQueues returns a copy of the queues that an earlier build wrote: see testdata/queue/README.md.
func earlierQueues(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(sim.Testdata("queue", "00e838b"))))
	return dir
}

func startOnQueues(t *testing.T, s *sink, dir string) *collector {
	t.Helper()
	l := fast(simulated(t, "h100"), s)
	l.files, l.env = append(l.files, queueOverlay), append(l.env, "OTELCOL_GPU_QUEUE_DIR="+dir)
	return start(t, l)
}

// includes reports whether one of the batches has this JSON form.
func includes[T pmetric.Metrics | plog.Logs](b *batches[T], marshal func(T) ([]byte, error), want string) bool {
	return slices.ContainsFunc(b.all(), func(batch T) bool {
		text, err := marshal(batch)
		return err == nil && string(text) == want
	})
}

func TestQueueOfAnEarlierBuildIsDelivered(t *testing.T) {
	t.Parallel()
	s, dir := newSink(t), earlierQueues(t)
	c := startOnQueues(t, s, dir)
	made := strings.Split(strings.TrimSpace(readFile(t, dir+"/made.json")), "\n")
	require.Greater(t, len(made), 3)
	for _, batch := range made {
		c.until("the batch "+batch[:20], func() bool {
			return includes(&s.metrics, new(pmetric.JSONMarshaler).MarshalMetrics, batch) ||
				includes(&s.logs, new(plog.JSONMarshaler).MarshalLogs, batch)
		})
	}
	assert.NotContains(t, c.log(), "damaged")
}

func TestDamagedQueueIsSetAsideAndTheCollectorStarts(t *testing.T) {
	t.Parallel()
	const header = 2 * 4096
	for name, damage := range map[string]func([]byte) []byte{
		"zeroed":    func(file []byte) []byte { return make([]byte, len(file)) },
		"truncated": func(file []byte) []byte { return file[:2*header] },
		"scrambled": func(file []byte) []byte {
			_, _ = rand.NewChaCha8([32]byte{}).Read(file[header:]) // it never fails
			return file
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, dir := newSink(t), earlierQueues(t)
			queue := filepath.Join(dir, metricsQueue)
			damaged := damage([]byte(readFile(t, queue)))
			require.NoError(t, os.WriteFile(queue, damaged, 0o600))

			c := startOnQueues(t, s, dir)
			c.batchWith(s, "the GPU", named("hw.power"))
			c.recordWith(s, "nvidia.gpu.xid", map[string]string{"host.name": "sample"}) // the queue of events is whole
			c.stop()
			assert.Equal(t, 1, strings.Count(c.log(), "A send queue is damaged"))
			aside, err := filepath.Glob(queue + ".unreadable-*")
			require.NoError(t, err)
			require.Len(t, aside, 1)
			assert.True(t, bytes.Equal(damaged, []byte(readFile(t, aside[0]))))
		})
	}
}
