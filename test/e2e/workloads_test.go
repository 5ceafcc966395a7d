package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/plog"
)

func TestWorkloadThatEndsIsAnEvent(t *testing.T) {
	d, s := simulated(t, "h100x8"), newSink(t)
	c := start(t, fast(d, s, `receivers: {nvidia_gpu: {state_directory: ""}}`))
	c.batchWith(s, "time held", func(p point) bool { return p.name == "nvidia.gpu.workload.gpu.time" && p.value > 0 })
	d.machine.Overlay("[process 4107-4108 on 0-7]\nremove = true")
	end := c.recordWith(s, "nvidia.gpu.workload.end", map[string]string{
		"systemd.unit.name": "transcode.service", "nvidia.gpu.workload.memory.peak": fmt.Sprint(16 * 512 << 20), "nvidia.gpu.workload.busy.time": "0",
	})
	assert.Equal(t, plog.SeverityNumberInfo, end.SeverityNumber())
	assert.Contains(t, end.Body().Str(), "service transcode.service let go of its GPUs after")
	for _, figure := range []string{"duration", "energy", "gpu.time"} {
		value, _ := end.Attributes().Get("nvidia.gpu.workload." + figure)
		assert.Positive(t, value.Double(), figure)
	}
	c.stop()
	var interrupted []string
	for _, r := range s.records("nvidia.gpu.workload.end") {
		interrupted = append(interrupted, r.attributes["nvidia.gpu.workload.interrupted"])
	}
	assert.Equal(t, []string{"false", "true", "true", "true"}, interrupted, "the other three were running at the stop, and nothing was saved")
}

func TestProcessesOverTheLimitAreCountedInTelemetry(t *testing.T) {
	d, s := simulated(t, "h100"), newSink(t)
	d.machine.Overlay("[process 100000-109999 on 0]\nmemory = 1 MiB")
	c := start(t, fast(d, s, "receivers: {nvidia_gpu: {collection_interval: 2s}}"))
	c.batchWith(s, "all of their memory", func(p point) bool {
		return p.name == "nvidia.gpu.workload.memory.usage" && p.attributes["nvidia.gpu.workload.kind"] == "unknown" && p.value == 10000<<20
	})
	assert.Regexp(t, `(?m)^otelcol_nvidia_gpu_processes_over_limit\S* 9747$`, c.get(c.telemetryURL))
}
