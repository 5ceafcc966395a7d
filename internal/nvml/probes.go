//go:build linux && cgo

package nvml

import (
	"slices"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// probe is one driver call. It is made only while one of its readings is wanted and still absent. So a later probe is
// the fallback for an earlier one, and all are fallbacks for the fields and for GPM.
type probe struct {
	symbol   string
	readings device.Set
	read     func(*handle) nvml.Return
}

// probes is the table of readings that have calls of their own, in the order of the calls.
var probes = slices.Concat([]probe{
	// Error counts come first, so that they have been read if a failing GPU hangs in a later call.
	eccLocation(device.SRAMCorrected, nvml.MEMORY_ERROR_TYPE_CORRECTED, nvml.MEMORY_LOCATION_SRAM),
	eccLocation(device.SRAMUncorrected, nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.MEMORY_LOCATION_SRAM),
	eccLocation(device.DRAMCorrected, nvml.MEMORY_ERROR_TYPE_CORRECTED, nvml.MEMORY_LOCATION_DRAM),
	eccLocation(device.DRAMUncorrected, nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.MEMORY_LOCATION_DRAM),
	eccTotal(device.ECCCorrected, nvml.MEMORY_ERROR_TYPE_CORRECTED, nvml.VOLATILE_ECC),
	eccTotal(device.ECCUncorrected, nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.VOLATILE_ECC),
	eccTotal(device.LifetimeECCCorrected, nvml.MEMORY_ERROR_TYPE_CORRECTED, nvml.AGGREGATE_ECC),
	eccTotal(device.LifetimeECCUncorrected, nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.AGGREGATE_ECC),
	{"nvmlDeviceGetRemappedRows", remappedRowReadings, readRemappedRows},
	scalar(device.PCIeReplays, unitless, "nvmlDeviceGetPcieReplayCounter", nvml.Device.GetPcieReplayCounter),

	{"nvmlDeviceGetMemoryInfo_v2", memoryReadings, readMemory},
	{"nvmlDeviceGetMemoryInfo", memoryReadings.Without(device.SetOf(device.MemoryReserved)), readMemoryV1},
	{"nvmlDeviceGetBAR1MemoryInfo", device.SetOf(device.BAR1Used, device.BAR1Total), readBAR1},

	{"nvmlDeviceGetUtilizationRates", device.SetOf(device.Utilization, device.BandwidthUtilization), readUtilization},
	engine(device.EncoderUtilization, "nvmlDeviceGetEncoderUtilization", nvml.Device.GetEncoderUtilization),
	engine(device.DecoderUtilization, "nvmlDeviceGetDecoderUtilization", nvml.Device.GetDecoderUtilization),
	engine(device.JPEGUtilization, "nvmlDeviceGetJpgUtilization", nvml.Device.GetJpgUtilization),
	engine(device.OFAUtilization, "nvmlDeviceGetOfaUtilization", nvml.Device.GetOfaUtilization),

	// A limit comes before the reading that is checked against it.
	scalar(device.PowerLimit, milliwatts, powerLimitSymbol, nvml.Device.GetEnforcedPowerLimit),
	scalar(device.DefaultPowerLimit, milliwatts, "nvmlDeviceGetPowerManagementDefaultLimit", nvml.Device.GetPowerManagementDefaultLimit),
	scalar(device.Power, milliwatts, "nvmlDeviceGetPowerUsage", nvml.Device.GetPowerUsage),
	scalar(device.Energy, millijoules, "nvmlDeviceGetTotalEnergyConsumption", nvml.Device.GetTotalEnergyConsumption),

	{"nvmlDeviceGetTemperatureV", device.SetOf(device.Temperature), readTemperature},
	scalarOf(device.Temperature, celsius, "nvmlDeviceGetTemperature", nvml.Device.GetTemperature, nvml.TEMPERATURE_GPU),
	scalar(device.TemperatureMargin, celsiusMargin, "nvmlDeviceGetMarginTemperature", func(nv nvml.Device) (int32, nvml.Return) {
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
		pcieRate(device.PCIeTransmitRate, nvml.PCIE_UTIL_TX_BYTES),
		pcieRate(device.PCIeReceiveRate, nvml.PCIE_UTIL_RX_BYTES),
	},
)

// readProbes makes the calls for the wanted readings that are still absent.
func (d *handle) readProbes() {
	want, out := d.read.want, d.read.out
	if d.parent != nil {
		want.Remove(device.Utilization) // only GPM has it for a MIG device
	}
	absent := want.Without(out.Present())
	for i := range probes {
		p := &probes[i]
		if !absent.Meets(p.readings) {
			continue
		}
		if fault := d.call(p.symbol, i, func() nvml.Return {
			defer out.Time(p.readings.And(absent), time.Now())
			return p.read(d)
		}); fault != device.NoFault {
			out.Fail(p.readings.And(want), fault)
		}
		absent = want.Without(out.Present())
	}
}

// scalar returns the probe for a getter that gives one number.
func scalar[T integer](r device.Reading, u unit, symbol string, get func(nvml.Device) (T, nvml.Return)) probe {
	return probe{symbol, device.SetOf(r), func(d *handle) nvml.Return {
		v, ret := get(d.nv)
		if ret == nvml.SUCCESS {
			d.put(r, u, toFloat(v))
		}
		return ret
	}}
}

// scalarOf is scalar for a getter that takes an argument.
func scalarOf[T, A integer](r device.Reading, u unit, symbol string, get func(nvml.Device, A) (T, nvml.Return), arg A) probe {
	return scalar(r, u, symbol, func(nv nvml.Device) (T, nvml.Return) { return get(nv, arg) })
}

// engine returns the probe for the utilization of a video or image engine.
func engine(r device.Reading, symbol string, get func(nvml.Device) (uint32, uint32, nvml.Return)) probe {
	return scalar(r, percent, symbol, func(nv nvml.Device) (uint32, nvml.Return) {
		busy, _, ret := get(nv)
		return busy, ret
	})
}

func eccTotal(r device.Reading, kind nvml.MemoryErrorType, span nvml.EccCounterType) probe {
	return scalar(r, unitless, "nvmlDeviceGetTotalEccErrors", func(nv nvml.Device) (uint64, nvml.Return) {
		return nv.GetTotalEccErrors(kind, span)
	})
}

func eccLocation(r device.Reading, kind nvml.MemoryErrorType, where nvml.MemoryLocation) probe {
	return scalar(r, unitless, "nvmlDeviceGetMemoryErrorCounter", func(nv nvml.Device) (uint64, nvml.Return) {
		return nv.GetMemoryErrorCounter(kind, nvml.VOLATILE_ECC, where)
	})
}

// threshold returns the probe for a temperature limit. Newer GPUs give an offset from their T.Limit instead, which is
// zero or negative and counts as unsupported.
func threshold(r device.Reading, kind nvml.TemperatureThresholds) probe {
	return scalar(r, celsiusLimit, "nvmlDeviceGetTemperatureThreshold", func(nv nvml.Device) (uint32, nvml.Return) {
		limit, ret := nv.GetTemperatureThreshold(kind)
		if ret == nvml.SUCCESS && int32(limit) <= 0 {
			ret = nvml.ERROR_NOT_SUPPORTED
		}
		return limit, ret
	})
}

func pcieRate(r device.Reading, direction nvml.PcieUtilCounter) probe {
	return scalarOf(r, kibibytesPerSecond, "nvmlDeviceGetPcieThroughput", nvml.Device.GetPcieThroughput, direction)
}

// clock returns the probes for a clock's highest frequency and its present one.
func clock(now, most device.Reading, domain nvml.ClockType) []probe {
	return []probe{
		scalarOf(most, megahertz, "nvmlDeviceGetMaxClockInfo", nvml.Device.GetMaxClockInfo, domain),
		scalarOf(now, megahertz, "nvmlDeviceGetClockInfo", nvml.Device.GetClockInfo, domain),
	}
}

func readTemperature(d *handle) nvml.Return {
	degrees, ret := d.lib.binding.Temperature(d.nv)
	if ret == nvml.SUCCESS {
		d.put(device.Temperature, celsius, toFloat(degrees))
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

var remappedRowReadings = device.SetOf(
	device.RowsRemappedCorrected, device.RowsRemappedUncorrected, device.RemapPending, device.RemapFailed,
)

func readRemappedRows(d *handle) nvml.Return {
	corrected, uncorrected, pending, failed, ret := d.nv.GetRemappedRows()
	if ret == nvml.SUCCESS {
		d.put(device.RowsRemappedCorrected, unitless, toFloat(corrected))
		d.put(device.RowsRemappedUncorrected, unitless, toFloat(uncorrected))
		d.put(device.RemapPending, ratio, device.OneIf[float64](pending))
		d.put(device.RemapFailed, ratio, device.OneIf[float64](failed))
	}
	return ret
}
