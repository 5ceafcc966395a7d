package receiver_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otelcol-gpu/otelcol-gpu/internal/network/networktest"
	"github.com/otelcol-gpu/otelcol-gpu/internal/pcie/pcietest"
)

// The functions above GPU 0 of pcietest.H100Node.
const (
	firstRootPort, firstRootPortID = "0000:15:01.0", "00000000:15:01.0"
	firstSwitch, firstSwitchPortID = "0000:16:00.0", "00000000:17:00.0"
)

func h100Node(t *testing.T) (node *pcietest.Node, config string) {
	t.Helper()
	node = pcietest.H100Node(t, t.TempDir())
	return node, fmt.Sprintf("root_path: %q\n", node.Root)
}

func (r *running) untilCondition(selector string) batch {
	r.t.Helper()
	return r.until(selector, func(b batch) bool { return b.has("nvidia.gpu.health.condition " + selector) })
}

func TestTwelveThousandPCIeReplaysDegradeTheirGPU(t *testing.T) {
	old := "[gpu 0-7]\npcie.replays = 90000\n"
	r := start(t, "h100x8", old, "")
	assert.Empty(t, r.skip(2).notOK(), "those are from before we watched")
	b := r.change(old + "[gpu 0]\npcie.replays = 102000\n[gpu 1]\npcie.replays = 90150")
	assert.Equal(t, []string{x8(0)}, b.notOK())
	b.expect(t, figures{"hw.status degraded " + x8(0): 1, "nvidia.gpu.health.condition pcie_errors reseat_gpu": 1})
}

func TestPCIeGenerationOneIsSlowOnlyUnderLoad(t *testing.T) {
	slow := "[gpu 0]\npcie.generation = 1\n[gpu 1]\npcie.generation = 1\nutilization.gpu = 0\n"
	r := start(t, "h100x8", slow, "")
	assert.Empty(t, r.next().notOK())
	b := r.untilCondition("pcie_link_slow")
	assert.Equal(t, []string{x8(0)}, b.notOK())
	b.expect(t, figures{"hw.status degraded " + x8(0): 1})
	assert.Empty(t, r.change("[gpu 1]\nutilization.gpu = 0").notOK())
}

func TestPCIeCardInAnOlderSlotIsNotSlow(t *testing.T) {
	node, config := h100Node(t)
	node.Write("0000:17:00.0", "max_link_speed", "16.0 GT/s PCIe")
	node.SetLink(node.GPUs[0], 4, 16)
	lines := "[gpu 0-7]\nvirtualization = 0\nutilization.gpu = 95\n" + unseen() + "[gpu 0]\npcie.generation = 4"
	assert.Empty(t, start(t, "h100x8", lines, config).skip(4).notOK())
}

func TestPCIeLinkAboveAGPUIsJudgedOnlyOnBareMetal(t *testing.T) {
	node, config := h100Node(t)
	node.SetLink(firstSwitch, 3, 8)
	config += "metrics: {nvidia.gpu.pcie.path.generation: {enabled: true}, nvidia.gpu.pcie.path.width: {enabled: true}}"
	t.Run("bare metal", func(t *testing.T) {
		r := start(t, "h100x8", "[gpu 0-7]\nvirtualization = 0\n"+unseen(), config)
		first := r.next()
		gpu := first.one(t, "nvidia.gpu.health.condition pcie_link_narrow").attributes["hw.id"]
		assert.Regexp(t, "-0$", gpu)
		first.expect(t, figures{
			"nvidia.gpu.pcie.path.generation current " + firstRootPortID: 3, "nvidia.gpu.pcie.path.generation max " + firstRootPortID: 5,
			"nvidia.gpu.pcie.path.width current " + firstRootPortID: 8, "nvidia.gpu.pcie.path.width current " + firstSwitchPortID: 16,
		})
		b := r.untilCondition("pcie_link_slow")
		assert.Equal(t, []string{gpu}, b.notOK())
		assert.Len(t, b.find("nvidia.gpu.pcie.path.*"), 8*2*4)
	})
	t.Run("a virtual machine", func(t *testing.T) {
		b := start(t, "h100x8", "", config).skip(4)
		assert.Empty(t, b.notOK())
		b.expectNone(t, "nvidia.gpu.pcie.path.*")
	})
}

func TestPCIeErrorsOfTheKernelAreCountedOnceAndJudged(t *testing.T) {
	node, config := h100Node(t)
	node.Add(pcietest.Bridge(firstSwitch), pcietest.Bridge("0000:17:02.0"), pcietest.GPU("0000:1a:00.0"))
	node.SetErrors(firstRootPort, pcietest.Fatal, "SDES", 2)
	node.SetErrors(node.GPUs[2], pcietest.NonFatal, "UnsupReq", 1)
	r := start(t, "h100x8", "[gpu 0-7]\n"+unseen()+"[gpu 1]\npci.bus_id = 00000000:1A:00.0", config)
	b := r.next()
	assert.Len(t, b.find("nvidia.gpu.pcie.aer.errors"), 2)
	b.expect(t, figures{"nvidia.gpu.pcie.aer.errors fatal " + firstRootPortID: 2})
	assert.Equal(t, b.find("nvidia.gpu.pcie.errors")[0].data.StartTimestamp(), b.one(t, "nvidia.gpu.pcie.aer.errors fatal").data.StartTimestamp())
	b.expectNone(t, "nvidia.gpu.pcie.path.*", "nvidia.gpu.health.condition")

	node.SetErrors(node.GPUs[2], pcietest.NonFatal, "UnsupReq", 900)
	node.SetErrors(firstRootPort, pcietest.Fatal, "SDES", 3)
	r.untilCondition("pcie_errors reseat_gpu")
	b = r.next()
	assert.Len(t, b.notOK(), 2, "the GPUs below that port")
	b.expect(t, figures{"nvidia.gpu.pcie.aer.errors fatal": 3, "nvidia.gpu.pcie.aer.errors non_fatal 00000000:3A:00.0": 900})
}

func TestPCIePathOfAnAdapterIsJudgedForItsPort(t *testing.T) {
	node, config := h100Node(t)
	networktest.AddAll(t, node.Root, node.Adapters)
	node.SetLink(node.Adapters[0], 3, 16)
	node.SetLink(node.Adapters[5], 5, 8)
	node.SetErrors(node.Adapters[6], pcietest.Fatal, "DLP", 1)
	r := start(t, "h100x8", "[gpu 0-7]\nvirtualization = 0\n"+unseen(), config)
	r.untilCondition("pcie_link_narrow check_network mlx5_5:1")
	node.SetErrors(node.Adapters[6], pcietest.Fatal, "DLP", 2)
	r.untilCondition("pcie_errors check_network mlx5_6:1")
	b := r.untilCondition("pcie_link_slow check_network mlx5_0:1")
	assert.ElementsMatch(t, []string{"mlx5_0:1", "mlx5_5:1", "mlx5_6:1"}, b.notOK())
	b.expect(t, figures{"nvidia.gpu.pcie.aer.errors fatal 00000000:BB:00.0": 2})
}
