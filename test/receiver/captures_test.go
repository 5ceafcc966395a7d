package receiver_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

// The figures are what nvidia-smi printed on real hardware; testdata/README.md names the sources.
func TestReadingsMatchNvidiaSMI(t *testing.T) {
	for _, c := range []struct {
		scenario string
		want     figures
		absent   []string
	}{
		{"h100", figures{
			"nvidia.gpu.driver.status ok": 1, "nvidia.gpu.device.count": 1,
			"hw.gpu.utilization general": 1, "hw.gpu.utilization encoder": 0, "hw.gpu.utilization ofa": 0,
			"nvidia.gpu.memory.bandwidth.utilization": 0.11,
			"hw.gpu.memory.usage":                     19818 * mib, "hw.gpu.memory.limit": 81559 * mib, "nvidia.gpu.memory.reserved": 479 * mib,
			"hw.gpu.memory.utilization": 19818.0 / 81559,
			"nvidia.gpu.bar1.usage":     19819 * mib, "nvidia.gpu.bar1.limit": 131072 * mib,
			"hw.power": 629.45, "nvidia.gpu.power.limit": 700, "hw.energy": 0,
			"hw.temperature gpu": 59, "hw.temperature memory": 55, "nvidia.gpu.temperature.margin": 26,
			"nvidia.gpu.clock.frequency sm": 1980e6, "nvidia.gpu.clock.frequency memory": 2619e6, "nvidia.gpu.clock.limit video": 1545e6,
			"nvidia.gpu.performance_state":            0,
			"nvidia.gpu.pcie.link.generation current": 5, "nvidia.gpu.pcie.link.width max": 16, "nvidia.gpu.pcie.errors replay": 9,
			"nvidia.gpu.nvlink.count up": 18, "nvidia.gpu.nvlink.count down": 0,
			"hw.errors uncorrected": 0, "nvidia.gpu.ecc.errors corrected sram": 0, "nvidia.gpu.remapped_rows corrected": 0,
			"nvidia.gpu.process.count":             3,
			"nvidia.gpu.process.memory.usage 4101": 15690 * mib, "nvidia.gpu.process.memory.usage 4102": 2566 * mib,
			"nvidia.gpu.process.utilization 4101 general": 0.99, "nvidia.gpu.process.utilization 4102 general": 0,
		}, []string{"hw.fan.*", "nvidia.gpu.retired_pages", "hw.temperature.limit", "nvidia.gpu.mig.*"}},
		{"h100x8", figures{
			"nvidia.gpu.device.count": 8, "hw.power " + x8(0): 629.45, "hw.gpu.memory.usage " + x8(0): 19818 * mib,
			"nvidia.gpu.process.count " + x8(7): 8, "nvidia.gpu.process.host_memory.usage 4101": 4096 * mib,
		}, nil},
		{"h100-mig", figures{
			"hw.power": 432.21, "hw.temperature gpu": 53, "hw.temperature memory": 58, "nvidia.gpu.temperature.margin": 24,
			"hw.gpu.memory.usage": 11125 * mib, "hw.gpu.memory.limit": 81559 * mib,
			"nvidia.gpu.mig.memory.usage " + h100MIG(0): 11091 * mib, "nvidia.gpu.mig.memory.limit " + h100MIG(0): 40448 * mib,
			"nvidia.gpu.mig.memory.free " + h100MIG(0): 29357 * mib, "nvidia.gpu.mig.memory.limit " + h100MIG(1): 20096 * mib,
			"nvidia.gpu.mig.memory.usage " + h100MIG(3): 9 * mib, "nvidia.gpu.process.memory.usage 4101 " + h100MIG(0): 7484 * mib,
		}, []string{"nvidia.gpu.remapped_rows", "nvidia.gpu.nvlink.*"}},
		{"a100", figures{
			"hw.gpu.utilization general": 0, "hw.gpu.memory.usage": 0, "hw.gpu.memory.limit": 40960 * mib, "nvidia.gpu.memory.reserved": 518 * mib,
			"hw.power": 49.68, "nvidia.gpu.power.limit": 400, "hw.temperature gpu": 33, "hw.temperature memory": 34,
			"hw.temperature.limit gpu high.critical": 92, "hw.temperature.limit gpu high.degraded": 89, "hw.temperature.limit memory": 95,
			"nvidia.gpu.clock.frequency graphics": 210e6, "nvidia.gpu.clock.limit graphics": 1410e6,
			"nvidia.gpu.pcie.link.generation max": 4, "nvidia.gpu.process.count": 0,
		}, []string{"hw.fan.*", "nvidia.gpu.process.memory.usage"}},
		{"l40s", figures{
			"hw.gpu.utilization general": 0.09, "hw.gpu.utilization encoder": 0.59, "hw.gpu.memory.usage": 1235 * mib,
			"hw.power": 110.24, "nvidia.gpu.power.limit": 350, "hw.temperature": 54, "nvidia.gpu.temperature.margin": 34,
			"nvidia.gpu.clock.frequency memory":           9001e6,
			"nvidia.gpu.process.utilization 4108 general": 0.06, "nvidia.gpu.process.utilization 4108 encoder": 0.4,
		}, []string{"hw.fan.*", "nvidia.gpu.nvlink.*", "hw.temperature memory"}},
		{"rtx4080", figures{
			"hw.gpu.utilization encoder": 0.72, "hw.gpu.memory.usage": 1474 * mib, "nvidia.gpu.bar1.usage": 35 * mib,
			"hw.power": 84.03, "hw.fan.speed_ratio fan0": 0, "nvidia.gpu.performance_state": 2,
			"hw.temperature.limit gpu high.critical": 101, "hw.temperature.limit gpu high.degraded": 96,
			"nvidia.gpu.clock.frequency sm": 2805e6, "nvidia.gpu.clock.limit sm": 3165e6,
			"nvidia.gpu.process.memory.usage 2620": 4 * mib,
		}, []string{"hw.errors", "nvidia.gpu.ecc.*", "nvidia.gpu.remapped_rows", "nvidia.gpu.nvlink.*"}},
		{"gb200", figures{
			"nvidia.gpu.device.count": 2, "hw.power " + gb200First: 165.93, "hw.power " + gb200Second: 168.57,
			"nvidia.gpu.power.limit " + gb200First: 1200, "hw.gpu.memory.limit " + gb200First: 189471 * mib,
			"nvidia.gpu.temperature.margin " + gb200First: 60, "nvidia.gpu.temperature.margin " + gb200Second: 59,
		}, []string{"hw.temperature.limit"}},
		{"driver-470", figures{
			"hw.gpu.memory.limit": 15360 * mib, "hw.power": 33.51, "nvidia.gpu.power.limit": 70, "hw.temperature": 33,
			"hw.temperature.limit gpu high.critical": 96,
			"nvidia.gpu.pcie.link.width current":     8, "nvidia.gpu.pcie.link.width max": 16,
			"hw.errors corrected": 0, "nvidia.gpu.ecc.lifetime_errors corrected": 1, "nvidia.gpu.retired_pages uncorrected": 0,
			"nvidia.gpu.process.count": 1,
		}, []string{"nvidia.gpu.memory.reserved", "hw.gpu.utilization jpeg", "nvidia.gpu.remapped_rows"}},
	} {
		t.Run(c.scenario, func(t *testing.T) {
			b := collectWithout(t, c.scenario, sim.Omitted(t, c.scenario)...)
			b.expect(t, c.want)
			b.expectNone(t, c.absent...)
		})
	}
}

const (
	gb200First  = "GPU-51a0b200-0000-4000-8000-000000000000"
	gb200Second = "GPU-51a0b200-0000-4000-8000-000000000001"
)

func TestDeviceIsDescribedOnItsResourceAndInfoPoint(t *testing.T) {
	b := collect(t, "h100x8", "", "")
	info := b.one(t, "nvidia.gpu.info "+x8(6))
	want := map[string]string{
		"host.name": "node-1", "hw.id": x8(6), "hw.vendor": "NVIDIA",
		"hw.name": "Simulated H100 80GB HBM3", "hw.model": "Simulated H100 80GB HBM3",
		"hw.driver_version": "590.48.01", "hw.firmware_version": "96.00.A5.00.01",
		"nvidia.gpu.index": "6", "nvidia.gpu.minor_number": "4", "nvidia.gpu.architecture": "hopper",
	}
	assert.Subset(t, info.resource, want)
	assert.Equal(t, info.resource, info.attributes)
	assert.Regexp(t, `(?i)^(0000)+:ba:00\.0$`, info.resource["nvidia.gpu.pci.bus_id"])
	assert.NotContains(t, info.resource, "hw.serial_number")
	// nvidia-smi rounds each figure, so its free memory is up to 1 MiB off the difference of the others.
	assert.InDelta(t, 61263*mib, b.one(t, "nvidia.gpu.memory.free "+x8(0)).value(), mib)
}

func TestGPUsThatShareASerialStayApart(t *testing.T) {
	b := collect(t, "gb200", "", "resource_attributes: {hw.serial_number: {enabled: true}}")
	for _, id := range []string{gb200First, gb200Second} {
		assert.Equal(t, "1650000000001", b.one(t, "hw.power "+id).resource["hw.serial_number"])
	}
}
