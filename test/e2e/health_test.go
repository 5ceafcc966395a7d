package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

func TestEachConditionIsRaisedAndCleared(t *testing.T) {
	t.Parallel()
	n := healthyNode(t, "h100x8")
	for _, tc := range []struct{ lines, condition, state, action, body string }{
		{"fault.* = GPU_IS_LOST", "lost", "failed", "reboot_node", "cannot reach"},
		{"field.230 = 1", "recovery_action", "failed", "reset_gpu", "reset"},
		{"field.230 = 2", "recovery_action", "failed", "reboot_node", "reboot"},
		{"field.230 = 3", "recovery_action", "degraded", "drain_gpu", "peer-to-peer"},
		{"ecc.volatile.uncorrected = 1", "uncorrected_ecc", "degraded", "reset_gpu", "ECC"},
		{"remapped.pending = 1", "row_remap_pending", "predicted_failure", "reset_gpu", "row"},
		{"remapped.failed = 1", "row_remap_failed", "failed", "replace_gpu", "row"},
		{"clock.reasons = 0x40", "hardware_slowdown", "degraded", "check_cooling", "clocks"},
		{"clock.reasons = 0x8", "hardware_slowdown", "degraded", "check_cooling", "clocks"},
		{"clock.reasons = 0x88", "power_brake", "degraded", "check_power", "brake"},
		{"pcie.width = 8", "pcie_link_narrow", "degraded", "reseat_gpu", "8 of 16 lanes"},
		{"nvlink.state.7 = 0", "nvlink_down", "degraded", "reset_gpu", "NVLink 7"},
		{"fabric.health = 2", "fabric_unhealthy", "degraded", "check_fabric", "fabric"},
	} {
		n.machine.Overlay("[gpu 0]\n" + tc.lines)
		c := n.await(tc.lines, func(c collection) bool {
			return c.count("nvidia.gpu.health.condition", x8(0), tc.condition, tc.action) == 1
		})
		assert.Equal(t, 1, c.count("hw.status", x8(0), tc.state), tc.lines)
		assert.Equal(t, 7, c.count("hw.status", "ok"), tc.lines)
		assert.Equal(t, 1, c.count("nvidia.gpu.health.condition"), tc.lines)
		event := n.recordWith(n.sink, "nvidia.gpu.health.change", map[string]string{
			"hw.id": x8(0), "hw.state": tc.state, "nvidia.gpu.action": tc.action, "nvidia.gpu.health.conditions": `["` + tc.condition + `"]`,
		})
		assert.Contains(t, event.Body().Str(), tc.body)
		assert.GreaterOrEqual(t, event.SeverityNumber(), plog.SeverityNumberWarn, tc.lines)

		n.machine.Overlay("")
		c = n.await("the end of "+tc.lines, collection.healthy)
		assert.Len(t, c.find("nvidia.gpu.health.condition", x8(0), tc.condition, tc.action), 1, tc.lines)
		assert.Zero(t, c.count("nvidia.gpu.health.condition"), tc.lines)
	}
}

func TestPendingPageRetirementPredictsFailure(t *testing.T) {
	t.Parallel()
	n := newNode(t, "h100", "[gpu 0]\nfield.31 = 1").run(t, withMetrics)
	c := n.awaitDriver("ok")
	assert.Equal(t, 1, c.count("nvidia.gpu.health.condition", "page_retirement_pending", "reset_gpu"))
	assert.Equal(t, 1, c.count("hw.status", "predicted_failure"))
	n.machine.Overlay("[gpu 0]\nfield.31 = 0")
	n.await("its end", collection.healthy)
}

func TestOrdinaryStatesAreNotFaults(t *testing.T) {
	t.Parallel()
	n := newNode(t, "h100x8", `
[gpu 0]
clock.reasons = 0x24
[gpu 1]
clock.reasons = 0x1
utilization.gpu = 0
pcie.width = 1
[gpu 0-7]
nvlink.state.5 = 0`).run(t, withMetrics)
	n.awaitDriver("ok")
	for range 3 {
		assert.True(t, n.next().healthy())
	}
	assert.Empty(t, n.sink.records("nvidia.gpu.health.change"))
}

func TestLostGPUKeepsItsIdentity(t *testing.T) {
	t.Parallel()
	n := healthyNode(t, "h100x8")
	identity := n.fresh().find("hw.status", x8(3))[0].resource
	for _, line := range []string{"fault.* = GPU_IS_LOST", "fault.* = UNKNOWN", "remove = true"} {
		n.machine.Overlay("[gpu 3]\n" + line)
		c := n.await(line, func(c collection) bool { return c.count("nvidia.gpu.health.condition", x8(3), "lost") == 1 })
		require.Equal(t, 1, c.count("hw.status", x8(3), "failed"), line)
		assert.Equal(t, identity, c.find("hw.status", x8(3))[0].resource, line)
		assert.Empty(t, c.find("hw.power", x8(3)), line)
		assert.Len(t, c.find("hw.power"), 7, line)
		assert.Equal(t, 7, c.count("hw.status", "ok"), line)
		n.machine.Overlay("")
		n.await("its return", collection.healthy)
	}
}

func TestGPUThatFailsFromTheStartIsNamedByIndex(t *testing.T) {
	t.Parallel()
	n := newNode(t, "h100x8", "[gpu 0]\nfault.* = UNKNOWN\n[gpu 5]\nfault.* = GPU_IS_LOST\n[gpu 6]\nfault.* = RESET_REQUIRED").run(t, withMetrics)
	n.next()
	n.next()
	c := n.next() // an error that says nothing more must come three times
	for _, index := range []int{0, 5, 6} {
		assert.Equal(t, 1, c.count("hw.status", fmt.Sprint("index-", index), "failed"), index)
	}
	assert.Len(t, c.find("hw.power"), 5)
	assert.Equal(t, 8, c.count("nvidia.gpu.device.count"))
}

func TestLosingEveryGPUAtOnceIsTheDriversState(t *testing.T) {
	t.Parallel()
	n := healthyNode(t, "h100x8")
	for overlay, state := range map[string]string{
		"[gpu 0-7]\nfault.* = UNKNOWN":       "error",
		"[driver]\nfault.* = UNKNOWN":        "error",
		"[gpu 0-7]\nfault.* = NO_PERMISSION": "no_permission",
	} {
		n.machine.Overlay(overlay)
		c := n.awaitDriver(state)
		assert.Zero(t, c.count("hw.status"), overlay)
		assert.Empty(t, c.find("hw.power"), overlay)
		n.machine.Overlay("")
		n.await("their return", collection.healthy)
	}
}

func TestEventsNeedNoMetricsPipeline(t *testing.T) {
	t.Parallel()
	const mig = "MIG-51a01100-0000-4000-8000-000000000003"
	n := newNode(t, "h100-mig", "").run(t)
	n.awaitStats("three collections", func(s sim.Stats) bool { return s.Calls("nvmlDeviceGetCount*") >= 3 })
	assert.Empty(t, n.sink.records("nvidia.gpu.device.change"))

	n.machine.Overlay("[mig 0.3]\nremove = true\n[mig 0.0]\nxid.a = 79")
	xid := n.recordWith(n.sink, "nvidia.gpu.xid", map[string]string{
		"nvidia.gpu.xid.code": "79", "nvidia.gpu.xid.class": "fatal", "nvidia.gpu.action": "reboot_node", "nvidia.gpu.mig.gpu_instance_id": "2",
	})
	assert.Equal(t, plog.SeverityNumberError, xid.SeverityNumber())
	assert.Regexp(t, `^XID 79 \(fatal\) on .*Workloads on it: .`, xid.Body().Str())
	change := n.recordWith(n.sink, "nvidia.gpu.health.change", map[string]string{"hw.state": "failed", "nvidia.gpu.health.previous_state": "ok"})
	assert.Equal(t, plog.SeverityNumberError, change.SeverityNumber())
	n.recordWith(n.sink, "nvidia.gpu.device.change", map[string]string{"hw.id": mig, "nvidia.gpu.device.change": "removed"})

	n.machine.Overlay("")
	added := n.recordWith(n.sink, "nvidia.gpu.device.change", map[string]string{"hw.id": mig, "nvidia.gpu.device.change": "added"})
	assert.Contains(t, added.Body().Str(), "has appeared")
	n.stopPromptly()
	assert.Empty(t, n.sink.metrics.all())
}
