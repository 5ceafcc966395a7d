package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// quickly shortens the default config's intervals. Series never expire, so only a flag can end one.
const quickly = `
receivers:
  nvidia_gpu: {collection_interval: 500ms, timeout: 400ms, sample_interval: 100ms, initial_delay: 0s}
  host_metrics: {collection_interval: 500ms, initial_delay: 0s}
exporters:
  prometheus: {metric_expiration: 1h}
`

// shipped launches the shipped configs, exporting to s over OTLP/HTTP.
func shipped(s *sink, d driver, env ...string) launch {
	return launch{
		files:   []string{defaultConfig, otlpOverlay},
		configs: []string{quickly, d.config},
		env:     slices.Concat(env, d.env, []string{"OTELCOL_GPU_OTLP_ENDPOINT=" + s.httpURL}),
	}
}

func TestExportsOverOTLP(t *testing.T) {
	for _, exporter := range []string{"otlp_grpc", "otlp_http"} {
		t.Run(exporter, func(t *testing.T) {
			s, d := newSink(t), simulated(t, "h100x8")
			c := start(t, launch{env: d.env, configs: []string{fmt.Sprintf(`
receivers:
  nvidia_gpu: {collection_interval: 1s}
exporters:
  otlp_grpc: {endpoint: %q, tls: {insecure: true}}
  otlp_http: {endpoint: %q}
service:
  telemetry: {metrics: {level: none}}
  pipelines:
    metrics: {receivers: [nvidia_gpu], exporters: [%s]}
`, s.grpcAddress, s.httpURL, exporter), d.config}})

			gpus := map[string]bool{}
			c.batchWith(s, "the power of eight GPUs", func(p point) bool {
				if p.name == "hw.power" && p.value > 0 {
					assert.Contains(t, p.resource["hw.model"], "H100")
					gpus[p.attributes["hw.id"]] = true
				}
				return len(gpus) == 8
			})
			c.batchWith(s, "a process", named("nvidia.gpu.process.memory.usage"))
			c.stop()
		})
	}
}

func TestNoTwoPointsShareASeries(t *testing.T) {
	machine, err := os.Hostname()
	require.NoError(t, err)

	for _, scenario := range []string{"h100x8", "h100-mig"} {
		t.Run(scenario, func(t *testing.T) {
			hostOf := map[string]string{}
			for override, host := range map[string]string{"": machine, "0123": "0123", `a"b' \ ${c}: #d`: `a"b' \ ${c}: #d`} {
				s := newSink(t)
				c := start(t, shipped(s, simulated(t, scenario), "OTELCOL_GPU_HOST_NAME="+override))
				c.batchWith(s, "a process", named("nvidia.gpu.process.memory.usage"))
				c.batchWith(s, "host metrics", named("system.cpu.utilization"))
				c.stop()

				for _, batch := range s.metrics.all() {
					inBatch := map[string]bool{}
					for _, p := range points(t, batch) {
						series := p.series()
						require.False(t, inBatch[series], "twice in a batch: %s", series)
						inBatch[series] = true
						if other, seen := hostOf[series]; seen {
							require.Equal(t, other, host, "on two hosts: %s", series)
						}
						hostOf[series] = host
						require.Equal(t, host, p.attributes["host.name"], series)
						require.Equal(t, host, p.resource["host.name"], series)
					}
				}
			}
		})
	}
}

func TestDefaultConfigReportsTheHost(t *testing.T) {
	s := newSink(t)
	c := start(t, shipped(s, missingDriver(t)))
	batch := c.batchWith(s, "CPU utilization", named("system.cpu.utilization"))

	want := []string{"system.cpu.logical.count", "system.cpu.physical.count", "system.memory.usage", "system.memory.limit"}
	// Some sandboxes show no disks.
	if disks, err := os.ReadFile("/proc/diskstats"); err == nil && len(disks) > 0 {
		want = append(want, "system.disk.io", "system.disk.io_time", "system.disk.operation_time")
	}
	for _, name := range want {
		assert.True(t, slices.ContainsFunc(batch, named(name)), name)
	}
	for _, name := range []string{"system.cpu.time", "system.cpu.utilization"} {
		assert.True(t, slices.ContainsFunc(batch, func(p point) bool {
			return p.name == name && p.attributes["cpu"] == "cpu0" && p.attributes["state"] == "wait"
		}), "%s has no I/O wait per core", name)
	}
	c.until("host metrics in Prometheus", func() bool { return strings.Contains(c.get(c.metricsURL), "system_cpu_time_seconds_total{") })
	c.stop()
}

func TestStartsWithNoDriverAndSaysWhy(t *testing.T) {
	s := newSink(t)
	c := start(t, shipped(s, missingDriver(t)))
	batch := c.batchWith(s, "the state no_library", func(p point) bool {
		return p.name == "nvidia.gpu.driver.status" && p.attributes["nvidia.gpu.driver.state"] == "no_library" && p.value == 1
	})
	assert.False(t, slices.ContainsFunc(batch, named("nvidia.gpu.info")))
	c.get(c.healthURL)
	c.stop()
}

func TestSeriesThatEndsIsFlaggedAndLeavesPrometheus(t *testing.T) {
	const pid, usage = "31337", "nvidia.gpu.process.memory.usage"
	s, d := newSink(t), simulated(t, "h100x8")
	d.machine.Overlay("[process " + pid + " on 0]\nmemory = 1 MiB")
	c := start(t, shipped(s, d))
	served := func() bool { return strings.Contains(c.get(c.metricsURL), `process_pid="`+pid+`"`) }
	c.until("the process in Prometheus", served)

	d.machine.Overlay("")
	c.batchWith(s, "its last point", func(p point) bool {
		return p.name == usage && p.attributes["process.pid"] == pid && p.ended
	})
	c.until("the process to leave Prometheus", func() bool { return !served() })
	c.until("the GPUs to stay", func() bool { return strings.Contains(c.get(c.metricsURL), "hw_power_watts{") })
	c.stop()

	// Each of its series is flagged once, after a value, and the flag is the last thing said of it.
	live := map[string]bool{}
	for _, batch := range s.metrics.all() {
		for _, p := range points(t, batch) {
			if p.attributes["process.pid"] == pid {
				assert.True(t, !p.ended || live[p.series()], "flagged without a value before it: %s", p.series())
				live[p.series()] = !p.ended
			}
		}
	}
	for series, lingers := range live {
		assert.False(t, lingers, series)
	}
}
