//go:build linux && cgo

package nvml

import (
	"regexp"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// readFabric asks whether the GPU has joined its NVLink fabric, and how healthy that is.
func readFabric(d *handle) nvml.Return {
	info, ret := d.lib.binding.FabricInfoV3(d.nv)
	if ret != nvml.SUCCESS {
		return ret
	}
	return d.putFabric(info)
}

// readFabricV2 is for drivers that give no summary of the health.
func readFabricV2(d *handle) nvml.Return {
	info, ret := d.lib.binding.FabricInfoV2(d.nv)
	if ret != nvml.SUCCESS {
		return ret
	}
	return d.putFabric(nvml.GpuFabricInfo_v3{Status: info.Status, State: info.State, HealthMask: info.HealthMask})
}

// readFabricV1 is for R535, which gives no health mask either.
func readFabricV1(d *handle) nvml.Return {
	info, ret := d.nv.GetGpuFabricInfo()
	if ret != nvml.SUCCESS {
		return ret
	}
	return d.putFabric(nvml.GpuFabricInfo_v3{Status: info.Status, State: info.State})
}

// needsFabric matches the GPUs of HGX boards, on which CUDA does not start until the GPU has joined the fabric. A PCIe
// card of the same name has no fabric state at all. On a GB200, "not started" is normal (aws/eks-node-monitoring-agent).
var needsFabric = regexp.MustCompile(`\b(H100|H200|H800|H20|B100|B200|B300)\b`)

func (d *handle) putFabric(info nvml.GpuFabricInfo_v3) nvml.Return {
	// Each flag is two bits wide, and 1 means true.
	flagged := func(shift int) bool { return info.HealthMask>>shift&3 == 1 }
	misconfigured := info.HealthMask>>nvml.GPU_FABRIC_HEALTH_MASK_SHIFT_INCORRECT_CONFIGURATION&0xF >
		nvml.GPU_FABRIC_HEALTH_MASK_INCORRECT_CONFIGURATION_NONE
	// The flags are graded as in the summary of the drivers that give one (nvlink_inband_msg.h).
	fabric := device.FabricHealthy
	switch {
	case info.State == nvml.GPU_FABRIC_STATE_NOT_SUPPORTED:
		return nvml.ERROR_NOT_SUPPORTED
	case info.State == nvml.GPU_FABRIC_STATE_IN_PROGRESS,
		info.State == nvml.GPU_FABRIC_STATE_NOT_STARTED && needsFabric.MatchString(d.id.Model):
		fabric = device.FabricJoining
	case info.State != nvml.GPU_FABRIC_STATE_COMPLETED:
		fabric = device.FabricUnused
	// Even NOT_SUPPORTED is a failure here: it is how the driver reports a degraded GPU (subdevice_ctrl_gpu_kernel.c).
	case nvml.Return(info.Status) != nvml.SUCCESS,
		info.HealthSummary == nvml.GPU_FABRIC_HEALTH_SUMMARY_UNHEALTHY,
		flagged(nvml.GPU_FABRIC_HEALTH_MASK_SHIFT_ROUTE_UNHEALTHY),
		flagged(nvml.GPU_FABRIC_HEALTH_MASK_SHIFT_ACCESS_TIMEOUT_RECOVERY), misconfigured:
		fabric = device.FabricUnhealthy
	case info.HealthSummary == nvml.GPU_FABRIC_HEALTH_SUMMARY_LIMITED_CAPACITY,
		flagged(nvml.GPU_FABRIC_HEALTH_MASK_SHIFT_DEGRADED_BW), flagged(nvml.GPU_FABRIC_HEALTH_MASK_SHIFT_ROUTE_RECOVERY):
		fabric = device.FabricLimited
	}
	d.put(device.FabricHealth, unitless, float64(fabric))
	return nvml.SUCCESS
}
