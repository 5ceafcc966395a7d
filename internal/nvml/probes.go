//go:build linux && cgo

package nvml

import (
	"slices"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// probe is one driver call. It is made only while a reading that it gives is
// wanted and still absent, so a later probe is the fallback for an earlier one,
// and all are fallbacks for the field batch.
type probe struct {
	symbol string
	gives  device.Set
	read   func(*handle) nvml.Return
}

var probes = slices.Concat([]probe{
	// Error counts come first: they matter most on the GPU whose later calls hang.
	eccLocation(device.SRAMCorrected, nvml.MEMORY_ERROR_TYPE_CORRECTED, nvml.MEMORY_LOCATION_SRAM),
	eccLocation(device.SRAMUncorrected, nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.MEMORY_LOCATION_SRAM),
	eccLocation(device.DRAMCorrected, nvml.MEMORY_ERROR_TYPE_CORRECTED, nvml.MEMORY_LOCATION_DRAM),
	eccLocation(device.DRAMUncorrected, nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.MEMORY_LOCATION_DRAM),
	eccTotal(device.ECCCorrected, nvml.MEMORY_ERROR_TYPE_CORRECTED, nvml.VOLATILE_ECC),
	eccTotal(device.ECCUncorrected, nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.VOLATILE_ECC),
	eccTotal(device.LifetimeECCCorrected, nvml.MEMORY_ERROR_TYPE_CORRECTED, nvml.AGGREGATE_ECC),
	eccTotal(device.LifetimeECCUncorrected, nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.AGGREGATE_ECC),
	{"nvmlDeviceGetRemappedRows", device.SetOf(device.RowsRemappedCorrected, device.RowsRemappedUncorrected, device.RemapPending, device.RemapFailed), readRemappedRows},
	scalar(device.PCIeReplays, tally, "nvmlDeviceGetPcieReplayCounter", nvml.Device.GetPcieReplayCounter),

	{"nvmlDeviceGetMemoryInfo_v2", memoryReadings, readMemory},
	{"nvmlDeviceGetMemoryInfo", memoryReadings.Without(device.SetOf(device.MemoryReserved)), readMemoryV1},
	{"nvmlDeviceGetBAR1MemoryInfo", device.SetOf(device.BAR1Used, device.BAR1Total), readBAR1},

	{"nvmlDeviceGetUtilizationRates", device.SetOf(device.Utilization, device.BandwidthUtilization), readUtilization},
	engine(device.EncoderUtilization, "nvmlDeviceGetEncoderUtilization", nvml.Device.GetEncoderUtilization),
	engine(device.DecoderUtilization, "nvmlDeviceGetDecoderUtilization", nvml.Device.GetDecoderUtilization),
	engine(device.JPEGUtilization, "nvmlDeviceGetJpgUtilization", nvml.Device.GetJpgUtilization),
	engine(device.OFAUtilization, "nvmlDeviceGetOfaUtilization", nvml.Device.GetOfaUtilization),

	// A bound comes before the reading that it bounds.
	scalar(device.PowerLimit, milliwatts, powerLimitSymbol, nvml.Device.GetEnforcedPowerLimit),
	scalar(device.Power, milliwatts, "nvmlDeviceGetPowerUsage", nvml.Device.GetPowerUsage),
	scalar(device.Energy, millijoules, "nvmlDeviceGetTotalEnergyConsumption", nvml.Device.GetTotalEnergyConsumption),

	{"nvmlDeviceGetTemperatureV", device.SetOf(device.Temperature), readTemperature},
	scalarOf(device.Temperature, celsius, "nvmlDeviceGetTemperature", nvml.Device.GetTemperature, nvml.TEMPERATURE_GPU),
	scalar(device.TemperatureMargin, celsiusLeft, "nvmlDeviceGetMarginTemperature", func(nv nvml.Device) (int32, nvml.Return) {
		t, ret := nv.GetMarginTemperature()
		return t.MarginTemperature, ret
	}),
	threshold(device.SlowdownTemperature, nvml.TEMPERATURE_THRESHOLD_SLOWDOWN),
	threshold(device.ShutdownTemperature, nvml.TEMPERATURE_THRESHOLD_SHUTDOWN),
	threshold(device.MemorySlowdownTemperature, nvml.TEMPERATURE_THRESHOLD_MEM_MAX),

	scalar(device.PerformanceState, pState, "nvmlDeviceGetPerformanceState", nvml.Device.GetPerformanceState),
	scalar(device.PCIeGeneration, generation, "nvmlDeviceGetCurrPcieLinkGeneration", nvml.Device.GetCurrPcieLinkGeneration),
	scalar(device.PCIeMaxGeneration, generation, "nvmlDeviceGetMaxPcieLinkGeneration", nvml.Device.GetMaxPcieLinkGeneration),
	scalar(device.PCIeMaxWidth, lanes, "nvmlDeviceGetMaxPcieLinkWidth", nvml.Device.GetMaxPcieLinkWidth),
	scalar(device.PCIeWidth, lanes, "nvmlDeviceGetCurrPcieLinkWidth", nvml.Device.GetCurrPcieLinkWidth),
	scalar(device.ClockReasons, mask, "nvmlDeviceGetCurrentClocksEventReasons", nvml.Device.GetCurrentClocksEventReasons),
	scalar(device.ClockReasons, mask, "nvmlDeviceGetCurrentClocksThrottleReasons", nvml.Device.GetCurrentClocksThrottleReasons),
	{"nvmlDeviceGetGpuFabricInfoV", device.SetOf(device.FabricHealth), readFabric},
	{"nvmlDeviceGetGpuFabricInfoV", device.SetOf(device.FabricHealth), readFabricV2},
	{"nvmlDeviceGetGpuFabricInfo", device.SetOf(device.FabricHealth), readFabricV1},
	{"nvmlDeviceGetNvLinkState", linkReadings, readLinkStates},
},
	clock(device.GraphicsClock, device.MaxGraphicsClock, nvml.CLOCK_GRAPHICS),
	clock(device.SMClock, device.MaxSMClock, nvml.CLOCK_SM),
	clock(device.MemoryClock, device.MaxMemoryClock, nvml.CLOCK_MEM),
	clock(device.VideoClock, device.MaxVideoClock, nvml.CLOCK_VIDEO),
	// These block for 20 ms each, and are made only where GPM has not answered.
	[]probe{
		scalarOf(device.PCIeTransmitRate, kibibytesPerSecond, "nvmlDeviceGetPcieThroughput", nvml.Device.GetPcieThroughput, nvml.PCIE_UTIL_TX_BYTES),
		scalarOf(device.PCIeReceiveRate, kibibytesPerSecond, "nvmlDeviceGetPcieThroughput", nvml.Device.GetPcieThroughput, nvml.PCIE_UTIL_RX_BYTES),
	},
)

func scalar[T integer](r device.Reading, u unit, symbol string, get func(nvml.Device) (T, nvml.Return)) probe {
	return probe{symbol, device.SetOf(r), func(d *handle) nvml.Return {
		v, ret := get(d.nv)
		if ret == nvml.SUCCESS {
			d.put(r, u, number(v))
		}
		return ret
	}}
}

func scalarOf[T, A integer](r device.Reading, u unit, symbol string, get func(nvml.Device, A) (T, nvml.Return), arg A) probe {
	return scalar(r, u, symbol, func(nv nvml.Device) (T, nvml.Return) { return get(nv, arg) })
}

func engine(r device.Reading, symbol string, get func(nvml.Device) (uint32, uint32, nvml.Return)) probe {
	return scalar(r, percent, symbol, func(nv nvml.Device) (uint32, nvml.Return) {
		busy, _, ret := get(nv)
		return busy, ret
	})
}

func eccTotal(r device.Reading, kind nvml.MemoryErrorType, span nvml.EccCounterType) probe {
	return scalar(r, tally, "nvmlDeviceGetTotalEccErrors", func(nv nvml.Device) (uint64, nvml.Return) {
		return nv.GetTotalEccErrors(kind, span)
	})
}

func eccLocation(r device.Reading, kind nvml.MemoryErrorType, where nvml.MemoryLocation) probe {
	return scalar(r, tally, "nvmlDeviceGetMemoryErrorCounter", func(nv nvml.Device) (uint64, nvml.Return) {
		return nv.GetMemoryErrorCounter(kind, nvml.VOLATILE_ECC, where)
	})
}

// threshold treats a limit that is relative to the present temperature (T.Limit) as unsupported.
func threshold(r device.Reading, kind nvml.TemperatureThresholds) probe {
	return scalar(r, celsiusLimit, "nvmlDeviceGetTemperatureThreshold", func(nv nvml.Device) (uint32, nvml.Return) {
		limit, ret := nv.GetTemperatureThreshold(kind)
		if ret == nvml.SUCCESS && int32(limit) <= 0 {
			ret = nvml.ERROR_NOT_SUPPORTED
		}
		return limit, ret
	})
}

func clock(now, most device.Reading, domain nvml.ClockType) []probe {
	return []probe{
		scalarOf(most, megahertz, "nvmlDeviceGetMaxClockInfo", nvml.Device.GetMaxClockInfo, domain),
		scalarOf(now, megahertz, "nvmlDeviceGetClockInfo", nvml.Device.GetClockInfo, domain),
	}
}

// mostFans is how many fans of one GPU are asked for.
const mostFans = 8

// readFans asks for every fan once. One that is not there is an invalid argument, and is not asked for again.
func (d *handle) readFans() {
	if !d.pass.want.Has(device.Fan) {
		return
	}
	for fan := range mostFans {
		var raw uint32
		fault := d.call("nvmlDeviceGetFanSpeed_v2", fan, func() (ret nvml.Return) {
			defer d.pass.out.Time(device.SetOf(device.Fan), time.Now())
			raw, ret = d.nv.GetFanSpeed_v2(fan)
			return ret
		})
		speed, possible := fanPercent.convert(number(raw))
		switch {
		case fault != device.NoFault:
			d.pass.out.FailAt(device.Fan, fault)
		case !possible:
			d.pass.out.FailAt(device.Fan, device.Rejected)
		default:
			d.pass.out.PutAt(device.Fan, fan, speed)
		}
	}
}

func readTemperature(d *handle) nvml.Return {
	degrees, ret := d.lib.binding.Temperature(d.nv)
	if ret == nvml.SUCCESS {
		d.put(device.Temperature, celsius, number(degrees))
	}
	return ret
}

func readUtilization(d *handle) nvml.Return {
	rates, ret := d.nv.GetUtilizationRates()
	if ret == nvml.SUCCESS {
		d.put(device.Utilization, percent, float64(rates.Gpu))
		d.put(device.BandwidthUtilization, percent, float64(rates.Memory))
	}
	return ret
}

func readRemappedRows(d *handle) nvml.Return {
	corrected, uncorrected, pending, failed, ret := d.nv.GetRemappedRows()
	if ret == nvml.SUCCESS {
		d.put(device.RowsRemappedCorrected, tally, number(corrected))
		d.put(device.RowsRemappedUncorrected, tally, number(uncorrected))
		d.put(device.RemapPending, ratio, device.OneIf[float64](pending))
		d.put(device.RemapFailed, ratio, device.OneIf[float64](failed))
	}
	return ret
}
