//go:build linux && cgo

package nvml

import (
	"slices"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
)

// probe is one driver call. It is made only while a reading that it gives is
// wanted and still absent, so a later probe is the fallback for an earlier one,
// and all are fallbacks for the field batch.
type probe struct {
	symbol string
	gives  gpu.Set
	read   func(*device) nvml.Return
}

// staticReadings are read once.
var staticReadings = gpu.Span(gpu.MaxGraphicsClock, gpu.MaxVideoClock).
	Or(gpu.Span(gpu.SlowdownTemperature, gpu.MemorySlowdownTemperature)).
	Or(gpu.SetOf(gpu.PCIeMaxGeneration, gpu.PCIeMaxWidth))

var probes = slices.Concat([]probe{
	// Error counts come first: they matter most on the GPU whose later calls hang.
	eccLocation(gpu.SRAMCorrected, nvml.MEMORY_ERROR_TYPE_CORRECTED, nvml.MEMORY_LOCATION_SRAM),
	eccLocation(gpu.SRAMUncorrected, nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.MEMORY_LOCATION_SRAM),
	eccLocation(gpu.DRAMCorrected, nvml.MEMORY_ERROR_TYPE_CORRECTED, nvml.MEMORY_LOCATION_DRAM),
	eccLocation(gpu.DRAMUncorrected, nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.MEMORY_LOCATION_DRAM),
	eccTotal(gpu.ECCCorrected, nvml.MEMORY_ERROR_TYPE_CORRECTED, nvml.VOLATILE_ECC),
	eccTotal(gpu.ECCUncorrected, nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.VOLATILE_ECC),
	eccTotal(gpu.LifetimeECCCorrected, nvml.MEMORY_ERROR_TYPE_CORRECTED, nvml.AGGREGATE_ECC),
	eccTotal(gpu.LifetimeECCUncorrected, nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.AGGREGATE_ECC),
	{"nvmlDeviceGetRemappedRows", gpu.SetOf(gpu.RowsRemappedCorrected, gpu.RowsRemappedUncorrected, gpu.RemapPending, gpu.RemapFailed), readRemappedRows},
	scalar(gpu.PCIeReplays, tally, "nvmlDeviceGetPcieReplayCounter", nvml.Device.GetPcieReplayCounter),

	{"nvmlDeviceGetMemoryInfo_v2", memoryReadings, readMemory},
	{"nvmlDeviceGetMemoryInfo", memoryReadings.Without(gpu.SetOf(gpu.MemoryReserved)), readMemoryV1},
	{"nvmlDeviceGetBAR1MemoryInfo", gpu.SetOf(gpu.BAR1Used, gpu.BAR1Total), readBAR1},

	{"nvmlDeviceGetUtilizationRates", gpu.SetOf(gpu.Utilization, gpu.BandwidthUtilization), readUtilization},
	engine(gpu.EncoderUtilization, "nvmlDeviceGetEncoderUtilization", nvml.Device.GetEncoderUtilization),
	engine(gpu.DecoderUtilization, "nvmlDeviceGetDecoderUtilization", nvml.Device.GetDecoderUtilization),
	engine(gpu.JPEGUtilization, "nvmlDeviceGetJpgUtilization", nvml.Device.GetJpgUtilization),
	engine(gpu.OFAUtilization, "nvmlDeviceGetOfaUtilization", nvml.Device.GetOfaUtilization),

	// A bound comes before the reading that it bounds.
	scalar(gpu.PowerLimit, milliwatts, powerLimitSymbol, nvml.Device.GetEnforcedPowerLimit),
	scalar(gpu.Power, milliwatts, "nvmlDeviceGetPowerUsage", nvml.Device.GetPowerUsage),
	scalar(gpu.Energy, millijoules, "nvmlDeviceGetTotalEnergyConsumption", nvml.Device.GetTotalEnergyConsumption),

	scalar(gpu.Temperature, celsius, "nvmlDeviceGetTemperatureV", func(nv nvml.Device) (int32, nvml.Return) {
		t, ret := nv.GetTemperatureV().V1()
		return t.Temperature, ret
	}),
	scalarOf(gpu.Temperature, celsius, "nvmlDeviceGetTemperature", nvml.Device.GetTemperature, nvml.TEMPERATURE_GPU),
	scalar(gpu.TemperatureMargin, celsiusLeft, "nvmlDeviceGetMarginTemperature", func(nv nvml.Device) (int32, nvml.Return) {
		t, ret := nv.GetMarginTemperature()
		return t.MarginTemperature, ret
	}),
	threshold(gpu.SlowdownTemperature, nvml.TEMPERATURE_THRESHOLD_SLOWDOWN),
	threshold(gpu.ShutdownTemperature, nvml.TEMPERATURE_THRESHOLD_SHUTDOWN),
	threshold(gpu.MemorySlowdownTemperature, nvml.TEMPERATURE_THRESHOLD_MEM_MAX),

	scalar(gpu.PerformanceState, pState, "nvmlDeviceGetPerformanceState", nvml.Device.GetPerformanceState),
	scalar(gpu.PCIeGeneration, generation, "nvmlDeviceGetCurrPcieLinkGeneration", nvml.Device.GetCurrPcieLinkGeneration),
	scalar(gpu.PCIeMaxGeneration, generation, "nvmlDeviceGetMaxPcieLinkGeneration", nvml.Device.GetMaxPcieLinkGeneration),
	scalar(gpu.PCIeMaxWidth, lanes, "nvmlDeviceGetMaxPcieLinkWidth", nvml.Device.GetMaxPcieLinkWidth),
	scalar(gpu.PCIeWidth, lanes, "nvmlDeviceGetCurrPcieLinkWidth", nvml.Device.GetCurrPcieLinkWidth),
	scalar(gpu.ClockReasons, mask, "nvmlDeviceGetCurrentClocksEventReasons", nvml.Device.GetCurrentClocksEventReasons),
	scalar(gpu.ClockReasons, mask, "nvmlDeviceGetCurrentClocksThrottleReasons", nvml.Device.GetCurrentClocksThrottleReasons),
	{"nvmlDeviceGetGpuFabricInfoV", gpu.SetOf(gpu.FabricHealth), readFabric},
	{"nvmlDeviceGetGpuFabricInfoV", gpu.SetOf(gpu.FabricHealth), readFabricV2},
	{"nvmlDeviceGetGpuFabricInfo", gpu.SetOf(gpu.FabricHealth), readFabricV1},
	{"nvmlDeviceGetNvLinkState", linkReadings, readLinkStates},
},
	clock(gpu.GraphicsClock, gpu.MaxGraphicsClock, nvml.CLOCK_GRAPHICS),
	clock(gpu.SMClock, gpu.MaxSMClock, nvml.CLOCK_SM),
	clock(gpu.MemoryClock, gpu.MaxMemoryClock, nvml.CLOCK_MEM),
	clock(gpu.VideoClock, gpu.MaxVideoClock, nvml.CLOCK_VIDEO),
	fans(),
	// These block for 20 ms each, and are made only where GPM has not answered.
	[]probe{
		scalarOf(gpu.PCIeTransmitRate, kibibytesPerSecond, "nvmlDeviceGetPcieThroughput", nvml.Device.GetPcieThroughput, nvml.PCIE_UTIL_TX_BYTES),
		scalarOf(gpu.PCIeReceiveRate, kibibytesPerSecond, "nvmlDeviceGetPcieThroughput", nvml.Device.GetPcieThroughput, nvml.PCIE_UTIL_RX_BYTES),
	},
)

func scalar[T integer](r gpu.Reading, u unit, symbol string, get func(nvml.Device) (T, nvml.Return)) probe {
	return probe{symbol, gpu.SetOf(r), func(d *device) nvml.Return {
		v, ret := get(d.nv)
		if ret == nvml.SUCCESS {
			d.put(r, u, number(v))
		}
		return ret
	}}
}

func scalarOf[T, A integer](r gpu.Reading, u unit, symbol string, get func(nvml.Device, A) (T, nvml.Return), arg A) probe {
	return scalar(r, u, symbol, func(nv nvml.Device) (T, nvml.Return) { return get(nv, arg) })
}

func engine(r gpu.Reading, symbol string, get func(nvml.Device) (uint32, uint32, nvml.Return)) probe {
	return scalar(r, percent, symbol, func(nv nvml.Device) (uint32, nvml.Return) {
		busy, _, ret := get(nv)
		return busy, ret
	})
}

func eccTotal(r gpu.Reading, kind nvml.MemoryErrorType, span nvml.EccCounterType) probe {
	return scalar(r, tally, "nvmlDeviceGetTotalEccErrors", func(nv nvml.Device) (uint64, nvml.Return) {
		return nv.GetTotalEccErrors(kind, span)
	})
}

func eccLocation(r gpu.Reading, kind nvml.MemoryErrorType, where nvml.MemoryLocation) probe {
	return scalar(r, tally, "nvmlDeviceGetMemoryErrorCounter", func(nv nvml.Device) (uint64, nvml.Return) {
		return nv.GetMemoryErrorCounter(kind, nvml.VOLATILE_ECC, where)
	})
}

// threshold treats a limit that is relative to the present temperature (T.Limit) as unsupported.
func threshold(r gpu.Reading, kind nvml.TemperatureThresholds) probe {
	return scalar(r, celsiusLimit, "nvmlDeviceGetTemperatureThreshold", func(nv nvml.Device) (uint32, nvml.Return) {
		limit, ret := nv.GetTemperatureThreshold(kind)
		if ret == nvml.SUCCESS && int32(limit) <= 0 {
			ret = nvml.ERROR_NOT_SUPPORTED
		}
		return limit, ret
	})
}

func clock(now, most gpu.Reading, domain nvml.ClockType) []probe {
	return []probe{
		scalarOf(most, megahertz, "nvmlDeviceGetMaxClockInfo", nvml.Device.GetMaxClockInfo, domain),
		scalarOf(now, megahertz, "nvmlDeviceGetClockInfo", nvml.Device.GetClockInfo, domain),
	}
}

// fans asks for every fan once. One that is not there is an invalid argument, and is not asked for again.
func fans() []probe {
	var all []probe
	for fan := range gpu.MaxFans {
		all = append(all, scalarOf(gpu.Fan0+gpu.Reading(fan), fanPercent, "nvmlDeviceGetFanSpeed_v2", nvml.Device.GetFanSpeed_v2, fan))
	}
	return all
}

func readUtilization(d *device) nvml.Return {
	rates, ret := d.nv.GetUtilizationRates()
	if ret == nvml.SUCCESS {
		d.put(gpu.Utilization, percent, float64(rates.Gpu))
		d.put(gpu.BandwidthUtilization, percent, float64(rates.Memory))
	}
	return ret
}

func readRemappedRows(d *device) nvml.Return {
	corrected, uncorrected, pending, failed, ret := d.nv.GetRemappedRows()
	if ret == nvml.SUCCESS {
		d.put(gpu.RowsRemappedCorrected, tally, number(corrected))
		d.put(gpu.RowsRemappedUncorrected, tally, number(uncorrected))
		d.put(gpu.RemapPending, ratio, gpu.OneIf[float64](pending))
		d.put(gpu.RemapFailed, ratio, gpu.OneIf[float64](failed))
	}
	return ret
}
