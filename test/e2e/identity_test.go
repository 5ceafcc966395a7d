package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFatalXIDCountsOnAGPUWhoseBusIDCameLate(t *testing.T) {
	t.Parallel()
	n := newNode(t, "h100x8", "[gpu 3]\nfault.nvmlDeviceGetPciInfo* = UNKNOWN").run(t, withMetrics)
	n.next()
	n.machine.Overlay("")
	n.await("the bus id", func(c collection) bool {
		for _, value := range c.find("hw.status", x8(3))[0].resource {
			if strings.Contains(value, "5D:00") {
				return true
			}
		}
		return false
	})
	n.machine.Overlay("[gpu 3]\nxid.a = 79")
	n.awaitTold(79, 1)
	_, fatal, state := n.xidsOf(x8(3))
	assert.Equal(t, 1, fatal)
	assert.Equal(t, "failed", state)
}

func TestXIDNamesItsGPUByThePresentIndex(t *testing.T) {
	t.Parallel()
	const removed = "[gpu 0]\nremove = true\n"
	n := healthyNode(t, "h100x8")
	n.machine.Overlay(removed)
	n.await("seven GPUs", func(c collection) bool { return c.count("nvidia.gpu.device.count") == 7 })
	n.machine.Overlay(removed + "[gpu 3]\nxid.a = 119")
	event := n.recordWith(n.sink, "nvidia.gpu.xid", map[string]string{"hw.id": x8(3)})
	assert.Contains(t, event.Body().Str(), "on GPU 2 ("+x8(3)+")")
}

func TestGPUsThatGiveOneBusIDOrUUIDStayTwo(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ line, first, second, warning string }{
		"bus id": {"pci.bus_id = 00000000:18:00.0", x8(0), x8(1), "same bus id"},
		"UUID":   {"uuid = GPU-same", "GPU-same@00000000:18:00.0", "GPU-same@00000000:2A:00.0", "same UUID"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			overlay := "[gpu 0-1]\n" + c.line + "\n"
			n := newNode(t, "h100x8", overlay).run(t, withMetrics)
			n.await("every GPU", collection.healthy)
			n.machine.Overlay(overlay + "[gpu 0]\nxid.a = 48")
			n.awaitTold(48, 1)
			before := n.fresh()
			n.next()
			after := n.next()
			assert.Equal(t, 1, after.count("hw.status", c.first, "failed"))
			assert.Equal(t, 1, after.count("hw.status", c.second, "ok"))
			assert.Equal(t, 1, after.count(xidErrors, "fatal"))
			for _, id := range []string{c.first, c.second} {
				const held = "nvidia.gpu.workload.gpu.time"
				assert.InEpsilon(t, after.time.Sub(before.time).Seconds(), after.sum(held, id)-before.sum(held, id), 0.01, id)
			}
			assert.Equal(t, 1, strings.Count(n.log(), c.warning))
		})
	}
}

func TestXIDNamesNoWorkloadThatEndedWhileAMIGDeviceWasUnreadable(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]string{
		"the device": "fault.* = UNKNOWN", "its processes": "fault.nvmlDeviceGet*RunningProcesses* = UNKNOWN",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := healthyNode(t, "h100-mig")
			overlay := "[mig 0.1]\n" + fault + "\n[process 4103 on 0.0]\nremove = true\n"
			n.machine.Overlay(overlay)
			n.recordWith(n.sink, "nvidia.gpu.workload.end", nil)
			n.fresh()
			n.machine.Overlay(overlay + "[gpu 0]\nxid.a = 63")
			event := n.recordWith(n.sink, "nvidia.gpu.xid", nil)
			assert.JSONEq(t, `["7312"]`, event.attributes["nvidia.gpu.workloads"])
		})
	}
}
