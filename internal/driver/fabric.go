//go:build linux && cgo

package driver

import (
	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
)

func readFabric(d *device) nvml.Return {
	info, ret := d.nv.GetGpuFabricInfoV().V3()
	if ret != nvml.SUCCESS {
		return ret
	}
	return d.putFabric(info)
}

// readFabricV2 serves drivers that give no summary.
func readFabricV2(d *device) nvml.Return {
	info, ret := d.nv.GetGpuFabricInfoV().V2()
	if ret != nvml.SUCCESS {
		return ret
	}
	return d.putFabric(nvml.GpuFabricInfo_v3{Status: info.Status, State: info.State, HealthMask: info.HealthMask})
}

func (d *device) putFabric(info nvml.GpuFabricInfo_v3) nvml.Return {
	// Each flag is two bits wide, and 1 means true.
	flagged := func(shift int) bool { return info.HealthMask>>shift&3 == 1 }
	fabric := gpu.FabricHealthy
	switch {
	case info.State == nvml.GPU_FABRIC_STATE_NOT_SUPPORTED:
		return nvml.ERROR_NOT_SUPPORTED
	case info.State == nvml.GPU_FABRIC_STATE_IN_PROGRESS:
		fabric = gpu.FabricJoining
	case info.State != nvml.GPU_FABRIC_STATE_COMPLETED:
		// A probe that has not started says nothing either way.
		d.pass.out.Fail(gpu.SetOf(gpu.FabricHealth), gpu.Unsupported)
		return nvml.SUCCESS
	case faultOf(nvml.Return(info.Status)) > gpu.Missing,
		info.HealthSummary == nvml.GPU_FABRIC_HEALTH_SUMMARY_UNHEALTHY, flagged(nvml.GPU_FABRIC_HEALTH_MASK_SHIFT_ROUTE_UNHEALTHY):
		fabric = gpu.FabricUnhealthy
	case info.HealthSummary == nvml.GPU_FABRIC_HEALTH_SUMMARY_LIMITED_CAPACITY, flagged(nvml.GPU_FABRIC_HEALTH_MASK_SHIFT_DEGRADED_BW):
		fabric = gpu.FabricLimited
	}
	d.put(gpu.FabricHealth, tally, float64(fabric))
	return nvml.SUCCESS
}
