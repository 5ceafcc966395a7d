package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.yaml.in/yaml/v3"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

const crowdedPods = 256

// crowdedNode returns eight GPUs on which each pod has one process.
func crowdedNode(t *testing.T) driver {
	t.Helper()
	const firstPID = 100_000
	root, scenario := t.TempDir(), "[process 4101-4108 on 0-7]\nremove = true\n"
	require.NoError(t, os.CopyFS(root, os.DirFS(sim.HostRoot())))
	require.NoError(t, os.MkdirAll(root+"/var/log/containers", 0o700))
	for pod := range crowdedPods {
		dir := filepath.Join(root, "proc", strconv.Itoa(firstPID+pod))
		require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(sim.HostRoot(), "proc/4105"))))
		container := sha256.Sum256([]byte(dir))
		cgroup := fmt.Appendf(nil, "0::/kubepods/pod6f1c2b3a-0000-4000-8000-%012d/%x\n", pod, container)
		require.NoError(t, os.WriteFile(dir+"/cgroup", cgroup, 0o600))
		require.NoError(t, os.WriteFile(fmt.Sprintf("%s/var/log/containers/train-%d_ml_main-%x.log", root, pod, container), nil, 0o600))
		scenario += fmt.Sprintf("[process %d on %d]\nmemory = 100 MiB\nutilization.sm = 3\n", firstPID+pod, pod%8)
	}
	return driver{
		config: fmt.Sprintf("receivers: {nvidia_gpu: {library_path: %q, root_path: %q}}", sim.Library(t), root),
		env:    sim.New(t, "h100x8", scenario).Env(),
	}
}

// sumOf adds up the series on a Prometheus page whose lines begin with a pattern.
func sumOf(t *testing.T, page, pattern string) (sum float64) {
	t.Helper()
	for _, match := range regexp.MustCompile(`(?m)^`+pattern+`.* (\S+)$`).FindAllStringSubmatch(page, -1) {
		value, err := strconv.ParseFloat(match[1], 64)
		require.NoError(t, err)
		sum += value
	}
	return sum
}

// quickOutage scales down only the time. The queue and the memory limit keep their shipped sizes.
const quickOutage = "receivers: {nvidia_gpu: {initial_delay: 0s, collection_interval: 100ms, timeout: 20s}}\n" +
	"exporters: {otlp_http: {retry_on_failure: {initial_interval: 1s, max_interval: 1s}}}"

func TestOutageThatFillsTheQueueLeavesTheLocalEndpointWhole(t *testing.T) {
	t.Parallel()
	s := newSink(t)
	s.down.Store(true)
	requireWholeThroughOutage(t, start(t, fast(crowdedNode(t), s, quickOutage)), s)
}

// requireWholeThroughOutage follows the Collector of a crowded node until its queue is full, and then ends the outage.
func requireWholeThroughOutage(t *testing.T, c *collector, s *sink) {
	t.Helper()
	own := func(pattern string) float64 { return sumOf(t, c.get(c.telemetryURL), pattern) }
	const refused, lost = `otelcol_processor_memory_limiter_refused`, `otelcol_exporter_enqueue_failed_metric_points`
	c.until("a full queue", func() bool {
		require.Zero(t, own(refused), "points that memory_limiter kept from the local endpoint")
		return own(lost) > 0
	})

	const bills = `nvidia_gpu_workload_gpu_time_seconds_total\{`
	before := sumOf(t, c.get(c.metricsURL), bills)
	c.until("two more seconds of bills", func() bool { return sumOf(t, c.get(c.metricsURL), bills) > before+2*8 })
	page := c.get(c.metricsURL)
	assert.Equal(t, 8, strings.Count(page, "\nhw_power_watts{"))
	assert.Len(t, regexp.MustCompile(`(?m)^`+bills+`.*"ml/train-`).FindAllString(page, -1), crowdedPods)
	assert.Zero(t, own(refused))
	heap, queued := own(`otelcol_process_runtime_heap_alloc_bytes`), own(`otelcol_exporter_queue_size`)
	t.Logf("%.0f MiB of heap, garbage included, with %.0f MiB queued", heap/(1<<20), queued/(1<<20))

	s.down.Store(false)
	// The queue's size would not show this: at a hundred times the usual rate, a busy machine fills it as fast as it empties.
	counted, delivered := 0, 0
	c.until("the backlog", func() bool {
		for _, batch := range s.metrics.all()[counted:] {
			counted, delivered = counted+1, delivered+new(pmetric.ProtoMarshaler).MetricsSize(batch)
		}
		return float64(delivered) > queued/2
	})
	assert.Zero(t, own(`otelcol_exporter_send_failed`))
	t.Logf("a batch has %d bytes", new(pmetric.ProtoMarshaler).MetricsSize(s.metrics.all()[len(s.metrics.all())/2]))
}

func TestEveryShippedQueueIsBoundedInBytesAndNeverGivesUp(t *testing.T) {
	for _, file := range []string{otlpOverlay, "../../deploy/prometheus/collector-otlp.yaml", "../../deploy/kubernetes/gateway/gateway.yaml"} {
		var config struct {
			Exporters map[string]struct {
				Queue struct{ Sizer string } `yaml:"sending_queue"`
				Retry map[string]string      `yaml:"retry_on_failure"`
			}
		}
		require.NoError(t, yaml.Unmarshal([]byte(readFile(t, file)), &config))
		assert.Equal(t, "bytes", config.Exporters["otlp_http"].Queue.Sizer, file)
		assert.Equal(t, "0s", config.Exporters["otlp_http"].Retry["max_elapsed_time"], file)
	}
}
