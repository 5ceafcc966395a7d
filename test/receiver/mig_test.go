package receiver_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

const h100Parent = "GPU-51a01100-0000-4000-8000-000000000000"

func h100MIG(slot int) string { return fmt.Sprintf("MIG-51a01100-0000-4000-8000-%012d", slot) }
func a100MIG(slot int) string { return fmt.Sprintf("MIG-51a1a100-0000-4000-8000-%012d", slot) }

func TestMIGDeviceIsAResourceWithItsParent(t *testing.T) {
	b := collect(t, "h100-mig", "", "")
	assert.Subset(t, b.one(t, "nvidia.gpu.info "+h100MIG(1)).resource, map[string]string{
		"hw.parent": h100Parent, "hw.name": "Simulated H100 80GB HBM3 MIG 2g.20gb", "hw.model": "Simulated H100 80GB HBM3",
		"nvidia.gpu.mig.profile": "2g.20gb", "nvidia.gpu.mig.gpu_instance_id": "3", "nvidia.gpu.mig.compute_instance_id": "0",
	})
	assert.NotContains(t, b.one(t, "hw.power").resource, "hw.parent")
	b.expect(t, figures{
		"nvidia.gpu.device.count":            1,
		"nvidia.gpu.mig.share " + h100MIG(0): 3.0 / 7, "nvidia.gpu.mig.share " + h100MIG(1): 2.0 / 7, "nvidia.gpu.mig.share " + h100MIG(3): 1.0 / 7,
		"nvidia.gpu.process.count " + h100MIG(0): 3, "nvidia.gpu.process.count " + h100MIG(1): 0,
	})
	b.expectNone(t, "nvidia.gpu.process.* "+h100Parent, "nvidia.gpu.mig.* "+h100Parent)
}

func TestBoardReadingsStandOnTheGPUAlone(t *testing.T) {
	b := collect(t, "h100-mig", "", "")
	for _, selector := range []string{
		"hw.power", "hw.energy", "hw.temperature", "hw.gpu.memory.*", "hw.errors", "nvidia.gpu.ecc.*",
		"nvidia.gpu.bar1.*", "nvidia.gpu.clock.*", "nvidia.gpu.pcie.*",
	} {
		assert.Equal(t, []string{h100Parent}, b.distinct(selector, "hw.id"), selector)
	}
}

func TestUtilizationThatMIGHidesIsAbsentNotZero(t *testing.T) {
	b := collect(t, "a100-mig", "", "")
	b.expectNone(t, "hw.gpu.utilization", "nvidia.gpu.process.utilization", "nvidia.gpu.memory.bandwidth.utilization")
	b.expect(t, figures{"nvidia.gpu.process.memory.usage 4102 " + a100MIG(1): 2048 * mib})
}

func TestGPUInstanceMemoryIsCountedOnce(t *testing.T) {
	r := start(t, "a100-mig", "", "")
	b := r.next()
	assert.Equal(t, []string{a100MIG(0), a100MIG(3)}, b.distinct("nvidia.gpu.mig.memory.*", "hw.id"))
	b.expect(t, figures{"nvidia.gpu.process.count " + a100MIG(1): 1})
	share := 0.0
	for _, p := range b.find("nvidia.gpu.mig.share") {
		share += p.value()
	}
	assert.InDelta(t, 4.0/7, share, 1e-9)

	b = r.change("[mig 0.0]\nremove = true")
	assert.Equal(t, []string{a100MIG(1), a100MIG(3)}, b.distinct("nvidia.gpu.mig.memory.*", "hw.id"))
}

func TestMIGReconfigurationIsFollowed(t *testing.T) {
	const successor = "MIG-51a01100-0000-4000-8000-0000000000ff"
	r := start(t, "h100-mig", "", "")
	r.next()

	// The slot, and so the handle, and the instance id are all used again for another profile.
	b := r.change(`[mig 0.2]
remove = true
[mig 0.1]
uuid = ` + successor + `
name = Simulated H100 80GB HBM3 MIG 1g.20gb
slices = 1`)
	assert.Equal(t, []string{h100Parent, h100MIG(0), h100MIG(3), successor}, b.distinct("*", "hw.id"))
	assert.Equal(t, "1g.20gb", b.one(t, "nvidia.gpu.info "+successor).resource["nvidia.gpu.mig.profile"])
	b.expect(t, figures{"nvidia.gpu.mig.share " + successor: 1.0 / 7})
	assert.Equal(t, 1, r.endings("nvidia.gpu.mig.memory.usage "+h100MIG(1)))
	assert.Equal(t, 1, r.endings("nvidia.gpu.mig.memory.usage "+h100MIG(2)))

	b = r.change("[gpu 0]\nmig.mode = 0\nremapped.corrected = 7")
	for _, p := range b.live {
		if id, ok := p.attributes["hw.id"]; ok && id != h100Parent {
			assert.Regexp(t, `^nvidia.gpu.workload.(energy|\w+\.time)$`, p.name, "only ended workloads' counters linger")
		}
	}
	b.expect(t, figures{"hw.gpu.utilization general": 1, "nvidia.gpu.process.count": 0, "nvidia.gpu.remapped_rows corrected": 7})

	b = r.change("")
	assert.Len(t, b.find("nvidia.gpu.mig.share"), 4)
	b.expectNone(t, "hw.gpu.utilization "+h100Parent)
}

func TestMissingMIGPermissionIsLoggedOnceAndTriedAgain(t *testing.T) {
	r := start(t, "h100-mig", "[gpu 0]\nfault.nvmlDeviceGetMemoryInfo* = NO_PERMISSION", "")
	b := r.skip(3)
	b.expectNone(t, "hw.gpu.memory.*")
	b.expect(t, figures{"hw.power": 432.21, "nvidia.gpu.mig.memory.usage " + h100MIG(0): 11091 * mib})
	assert.Equal(t, 1, r.logged("NVIDIA_MIG_MONITOR_DEVICES=all"))
	r.change("").expect(t, figures{"hw.gpu.memory.usage": 11125 * mib})
}
