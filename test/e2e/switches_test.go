package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/otelcol-gpu/otelcol-gpu/internal/proc/proctest"
)

func TestFatalSXIDGivesACountAnEventAndAVerdict(t *testing.T) {
	t.Parallel()
	n := healthyNode(t, "h100x8", "receivers: {nvidia_gpu: {health: {ignore: [11001]}}}")
	n.kernelLine(t, "nvidia-nvswitch1: SXid (PCI:0000:84:00.0): 11001, Fatal, Link 2 ingress invalid command")
	n.kernelLine(t, "nvidia-nvswitch1: SXid (PCI:0000:84:00.0): 20009, Non-fatal, Link 28 RX Short Error Rate")
	c := n.await("two SXids", func(c collection) bool { return c.count("nvidia.gpu.nvswitch.errors", "00000000:84:00.0") == 2 })
	assert.True(t, c.healthy(), "one is ignored, and the other is not fatal")

	n.kernelLine(t, "nvidia-nvswitch1: SXid (PCI:0000:84:00.0): 20034, Fatal, Link 30 LTSSM Fault Up")
	c = n.await("the third", func(c collection) bool { return c.count("nvidia.gpu.nvswitch.errors", "fatal") == 2 })
	assert.Equal(t, 8, c.count("hw.status", "failed"))
	assert.Equal(t, 8, c.count("nvidia.gpu.health.condition", "nvswitch_fault", "reboot_node"))
	n.until("the events", func() bool { return len(n.sink.records("nvidia.gpu.sxid")) == 3 })
	event := n.sink.records("nvidia.gpu.sxid")[2]
	assert.Equal(t, plog.SeverityNumberError, event.SeverityNumber())
	assert.Subset(t, event.attributes, map[string]string{
		"nvidia.gpu.sxid.code": "20034", "nvidia.gpu.sxid.severity": "fatal", "nvidia.gpu.nvswitch.link": "30",
		"nvidia.gpu.sxid.detail": "Fatal, Link 30 LTSSM Fault Up",
	})
	assert.Contains(t, event.attributes["nvidia.gpu.ids"], x8(7))
	require.Contains(t, n.log(), "SXid 20034 (fatal) on NVSwitch 00000000:84:00.0. Action: reboot_node. It serves: GPU 0")
}

func TestFabricManagerThatDiesDegradesItsGPUs(t *testing.T) {
	t.Parallel()
	n := newNode(t, "h100x8", "")
	host := &proctest.Tree{T: t, Root: n.root}
	host.Run(proctest.Task{PID: 900, Name: "nv-fabricmanage"})
	n.run(t, withMetrics).await("every GPU", collection.healthy)
	host.Exit(900)
	n.await("the condition", func(c collection) bool {
		return c.count("nvidia.gpu.health.condition", "fabric_manager_down") == 8 && c.count("hw.status", "degraded") == 8
	})
	host.Run(proctest.Task{PID: 901, Name: "nv-fabricmanage"})
	n.await("every GPU again", collection.healthy)
}
