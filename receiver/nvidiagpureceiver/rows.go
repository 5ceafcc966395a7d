package nvidiagpureceiver

import (
	"slices"
	"strconv"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
	md "github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/metadata"
)

// row records one reading of a device as one point.
type row struct {
	reading gpu.Reading
	record  func(now pcommon.Timestamp, value float64, host, id string)
}

type number interface{ int64 | float64 }

// one, by and byTwo give the rows of a metric with no, one or two attributes of
// its own, or none if the metric is disabled.
func one[V number](enabled bool, record func(pcommon.Timestamp, V, string, string), reading gpu.Reading) []row {
	return by(enabled, func(now pcommon.Timestamp, v V, host, id string, _ int) { record(now, v, host, id) }, of[int]{reading: 0})
}

// of maps readings to the attribute value that tells them apart.
type of[A any] map[gpu.Reading]A

func by[V number, A any](enabled bool, record func(pcommon.Timestamp, V, string, string, A), readings of[A]) []row {
	var rows []row
	for reading := range gpu.NumReadings {
		if a, ok := readings[reading]; ok && enabled {
			rows = append(rows, row{reading, func(now pcommon.Timestamp, v float64, host, id string) { record(now, V(v), host, id, a) }})
		}
	}
	return rows
}

func byTwo[V number, A, B any](enabled bool, record func(pcommon.Timestamp, V, string, string, A, B), a A, readings of[B]) []row {
	return by(enabled, func(now pcommon.Timestamp, v V, host, id string, b B) { record(now, v, host, id, a, b) }, readings)
}

func eccTypes(corrected, uncorrected gpu.Reading) of[md.AttributeEccError] {
	return of[md.AttributeEccError]{corrected: md.AttributeEccErrorCorrected, uncorrected: md.AttributeEccErrorUncorrected}
}

func eccLocations(l1, l2, dram, sram gpu.Reading) of[md.AttributeNvidiaGpuEccLocation] {
	return of[md.AttributeNvidiaGpuEccLocation]{
		l1: md.AttributeNvidiaGpuEccLocationL1Cache, l2: md.AttributeNvidiaGpuEccLocationL2Cache,
		dram: md.AttributeNvidiaGpuEccLocationDram, sram: md.AttributeNvidiaGpuEccLocationSram,
	}
}

func clocks(graphics, sm, memory, video gpu.Reading) of[md.AttributeNvidiaGpuClockDomain] {
	return of[md.AttributeNvidiaGpuClockDomain]{
		graphics: md.AttributeNvidiaGpuClockDomainGraphics, sm: md.AttributeNvidiaGpuClockDomainSm,
		memory: md.AttributeNvidiaGpuClockDomainMemory, video: md.AttributeNvidiaGpuClockDomainVideo,
	}
}

func bounds(current, most gpu.Reading) of[md.AttributeNvidiaGpuLinkBound] {
	return of[md.AttributeNvidiaGpuLinkBound]{current: md.AttributeNvidiaGpuLinkBoundCurrent, most: md.AttributeNvidiaGpuLinkBoundMax}
}

func directions(transmit, receive gpu.Reading) of[md.AttributeNetworkIoDirection] {
	return of[md.AttributeNetworkIoDirection]{transmit: md.AttributeNetworkIoDirectionTransmit, receive: md.AttributeNetworkIoDirectionReceive}
}

func fans() of[string] {
	all := of[string]{}
	for fan := range gpu.MaxFans {
		all[gpu.Fan0+gpu.Reading(fan)] = "fan" + strconv.Itoa(fan)
	}
	return all
}

// deviceRows returns the rows of the enabled metrics, for a GPU and for a MIG device.
func deviceRows(mb *md.MetricsBuilder, m *md.MetricsConfig) (gpuRows, migRows []row) {
	both := slices.Concat(
		by(m.HwGpuUtilization.Enabled, mb.RecordHwGpuUtilizationDataPoint, of[md.AttributeHwGpuTask]{
			gpu.Utilization:        md.AttributeHwGpuTaskGeneral,
			gpu.EncoderUtilization: md.AttributeHwGpuTaskEncoder,
			gpu.DecoderUtilization: md.AttributeHwGpuTaskDecoder,
			gpu.JPEGUtilization:    md.AttributeHwGpuTaskJpeg,
			gpu.OFAUtilization:     md.AttributeHwGpuTaskOfa,
		}),
		one(m.NvidiaGpuBusyTime.Enabled, mb.RecordNvidiaGpuBusyTimeDataPoint, gpu.BusyTime),
		by(m.NvidiaGpuActivity.Enabled, mb.RecordNvidiaGpuActivityDataPoint, of[md.AttributeNvidiaGpuEngine]{
			gpu.GraphicsActivity: md.AttributeNvidiaGpuEngineGraphics,
			gpu.SMActivity:       md.AttributeNvidiaGpuEngineSm,
			gpu.TensorActivity:   md.AttributeNvidiaGpuEngineTensor,
			gpu.FP64Activity:     md.AttributeNvidiaGpuEngineFp64,
			gpu.FP32Activity:     md.AttributeNvidiaGpuEngineFp32,
			gpu.FP16Activity:     md.AttributeNvidiaGpuEngineFp16,
			gpu.IntegerActivity:  md.AttributeNvidiaGpuEngineInteger,
			gpu.DRAMActivity:     md.AttributeNvidiaGpuEngineDram,
		}),
		one(m.NvidiaGpuSmOccupancy.Enabled, mb.RecordNvidiaGpuSmOccupancyDataPoint, gpu.SMOccupancy),
		one(m.NvidiaGpuProcessCount.Enabled, mb.RecordNvidiaGpuProcessCountDataPoint, gpu.ProcessCount),
	)
	migRows = slices.Concat(both,
		one(m.NvidiaGpuMigMemoryUsage.Enabled, mb.RecordNvidiaGpuMigMemoryUsageDataPoint, gpu.MemoryUsed),
		one(m.NvidiaGpuMigMemoryLimit.Enabled, mb.RecordNvidiaGpuMigMemoryLimitDataPoint, gpu.MemoryTotal),
		one(m.NvidiaGpuMigMemoryFree.Enabled, mb.RecordNvidiaGpuMigMemoryFreeDataPoint, gpu.MemoryFree),
		one(m.NvidiaGpuMigMemoryPeak.Enabled, mb.RecordNvidiaGpuMigMemoryPeakDataPoint, gpu.MemoryPeak),
		one(m.NvidiaGpuMigMemoryPressureTime.Enabled, mb.RecordNvidiaGpuMigMemoryPressureTimeDataPoint, gpu.PressureTime),
		one(m.NvidiaGpuMigShare.Enabled, mb.RecordNvidiaGpuMigShareDataPoint, gpu.Share),
	)
	gpuRows = slices.Concat(both,
		one(m.HwGpuMemoryUsage.Enabled, mb.RecordHwGpuMemoryUsageDataPoint, gpu.MemoryUsed),
		one(m.HwGpuMemoryLimit.Enabled, mb.RecordHwGpuMemoryLimitDataPoint, gpu.MemoryTotal),
		one(m.HwGpuMemoryUtilization.Enabled, mb.RecordHwGpuMemoryUtilizationDataPoint, gpu.MemoryUtilization),
		one(m.NvidiaGpuMemoryFree.Enabled, mb.RecordNvidiaGpuMemoryFreeDataPoint, gpu.MemoryFree),
		one(m.NvidiaGpuMemoryReserved.Enabled, mb.RecordNvidiaGpuMemoryReservedDataPoint, gpu.MemoryReserved),
		one(m.NvidiaGpuMemoryBandwidthUtilization.Enabled, mb.RecordNvidiaGpuMemoryBandwidthUtilizationDataPoint, gpu.BandwidthUtilization),
		one(m.NvidiaGpuBar1Usage.Enabled, mb.RecordNvidiaGpuBar1UsageDataPoint, gpu.BAR1Used),
		one(m.NvidiaGpuBar1Limit.Enabled, mb.RecordNvidiaGpuBar1LimitDataPoint, gpu.BAR1Total),

		one(m.NvidiaGpuUtilizationPeak.Enabled, mb.RecordNvidiaGpuUtilizationPeakDataPoint, gpu.UtilizationPeak),
		one(m.NvidiaGpuMemoryBandwidthUtilizationPeak.Enabled, mb.RecordNvidiaGpuMemoryBandwidthUtilizationPeakDataPoint, gpu.BandwidthPeak),
		one(m.NvidiaGpuMemoryPeak.Enabled, mb.RecordNvidiaGpuMemoryPeakDataPoint, gpu.MemoryPeak),
		one(m.NvidiaGpuPowerPeak.Enabled, mb.RecordNvidiaGpuPowerPeakDataPoint, gpu.PowerPeak),
		one(m.NvidiaGpuMemoryPressureTime.Enabled, mb.RecordNvidiaGpuMemoryPressureTimeDataPoint, gpu.PressureTime),
		one(m.NvidiaGpuThrottleTime.Enabled, mb.RecordNvidiaGpuThrottleTimeDataPoint, gpu.ThrottleTime),
		by(m.NvidiaGpuThrottleReasonTime.Enabled, mb.RecordNvidiaGpuThrottleReasonTimeDataPoint, of[md.AttributeNvidiaGpuThrottleReason]{
			gpu.PowerCapTime:         md.AttributeNvidiaGpuThrottleReasonSwPowerCap,
			gpu.HardwareSlowdownTime: md.AttributeNvidiaGpuThrottleReasonHwSlowdown,
			gpu.SyncBoostTime:        md.AttributeNvidiaGpuThrottleReasonSyncBoost,
			gpu.SoftwareThermalTime:  md.AttributeNvidiaGpuThrottleReasonSwThermal,
			gpu.HardwareThermalTime:  md.AttributeNvidiaGpuThrottleReasonHwThermal,
			gpu.PowerBrakeTime:       md.AttributeNvidiaGpuThrottleReasonHwPowerBrake,
		}),
		by(m.NvidiaGpuViolationTime.Enabled, mb.RecordNvidiaGpuViolationTimeDataPoint, of[md.AttributeNvidiaGpuViolationPolicy]{
			gpu.PowerViolation:       md.AttributeNvidiaGpuViolationPolicyPower,
			gpu.ThermalViolation:     md.AttributeNvidiaGpuViolationPolicyThermal,
			gpu.SyncBoostViolation:   md.AttributeNvidiaGpuViolationPolicySyncBoost,
			gpu.BoardLimitViolation:  md.AttributeNvidiaGpuViolationPolicyBoardLimit,
			gpu.ReliabilityViolation: md.AttributeNvidiaGpuViolationPolicyReliability,
		}),
		one(m.NvidiaGpuClockEventReasons.Enabled, mb.RecordNvidiaGpuClockEventReasonsDataPoint, gpu.ClockReasons),

		by(m.HwGpuIo.Enabled, mb.RecordHwGpuIoDataPoint, directions(gpu.PCIeTransmitted, gpu.PCIeReceived)),
		by(m.NvidiaGpuPcieThroughput.Enabled, mb.RecordNvidiaGpuPcieThroughputDataPoint, directions(gpu.PCIeTransmitRate, gpu.PCIeReceiveRate)),
		by(m.NvidiaGpuNvlinkIo.Enabled, mb.RecordNvidiaGpuNvlinkIoDataPoint, directions(gpu.NVLinkTransmitted, gpu.NVLinkReceived)),
		by(m.NvidiaGpuNvlinkThroughput.Enabled, mb.RecordNvidiaGpuNvlinkThroughputDataPoint, directions(gpu.NVLinkTransmitRate, gpu.NVLinkReceiveRate)),

		by(m.HwPower.Enabled, mb.RecordHwPowerDataPoint, of[md.AttributeHwType]{gpu.Power: md.AttributeHwTypeGpu}),
		by(m.HwEnergy.Enabled, mb.RecordHwEnergyDataPoint, of[md.AttributeHwType]{gpu.Energy: md.AttributeHwTypeGpu}),
		one(m.NvidiaGpuPowerLimit.Enabled, mb.RecordNvidiaGpuPowerLimitDataPoint, gpu.PowerLimit),

		by(m.HwTemperature.Enabled, mb.RecordHwTemperatureDataPoint, of[string]{gpu.Temperature: "gpu", gpu.MemoryTemperature: "memory"}),
		byTwo(m.HwTemperatureLimit.Enabled, mb.RecordHwTemperatureLimitDataPoint, "gpu", of[md.AttributeHwLimitType]{
			gpu.SlowdownTemperature: md.AttributeHwLimitTypeHighDegraded,
			gpu.ShutdownTemperature: md.AttributeHwLimitTypeHighCritical,
		}),
		byTwo(m.HwTemperatureLimit.Enabled, mb.RecordHwTemperatureLimitDataPoint, "memory", of[md.AttributeHwLimitType]{
			gpu.MemorySlowdownTemperature: md.AttributeHwLimitTypeHighDegraded,
		}),
		one(m.NvidiaGpuTemperatureMargin.Enabled, mb.RecordNvidiaGpuTemperatureMarginDataPoint, gpu.TemperatureMargin),
		by(m.HwFanSpeedRatio.Enabled, mb.RecordHwFanSpeedRatioDataPoint, fans()),

		by(m.NvidiaGpuClockFrequency.Enabled, mb.RecordNvidiaGpuClockFrequencyDataPoint, clocks(gpu.GraphicsClock, gpu.SMClock, gpu.MemoryClock, gpu.VideoClock)),
		by(m.NvidiaGpuClockLimit.Enabled, mb.RecordNvidiaGpuClockLimitDataPoint, clocks(gpu.MaxGraphicsClock, gpu.MaxSMClock, gpu.MaxMemoryClock, gpu.MaxVideoClock)),
		one(m.NvidiaGpuPerformanceState.Enabled, mb.RecordNvidiaGpuPerformanceStateDataPoint, gpu.PerformanceState),

		by(m.NvidiaGpuPcieLinkGeneration.Enabled, mb.RecordNvidiaGpuPcieLinkGenerationDataPoint, bounds(gpu.PCIeGeneration, gpu.PCIeMaxGeneration)),
		by(m.NvidiaGpuPcieLinkWidth.Enabled, mb.RecordNvidiaGpuPcieLinkWidthDataPoint, bounds(gpu.PCIeWidth, gpu.PCIeMaxWidth)),
		by(m.NvidiaGpuPcieErrors.Enabled, mb.RecordNvidiaGpuPcieErrorsDataPoint, of[md.AttributePcieError]{
			gpu.PCIeReplays:           md.AttributePcieErrorReplay,
			gpu.PCIeReplayRollovers:   md.AttributePcieErrorReplayRollover,
			gpu.PCIeRecoveries:        md.AttributePcieErrorRecovery,
			gpu.PCIeCorrectableErrors: md.AttributePcieErrorCorrectable,
			gpu.PCIeNonFatalErrors:    md.AttributePcieErrorNonFatal,
			gpu.PCIeFatalErrors:       md.AttributePcieErrorFatal,
		}),
		by(m.NvidiaGpuNvlinkCount.Enabled, mb.RecordNvidiaGpuNvlinkCountDataPoint, of[md.AttributeNvidiaGpuLinkState]{
			gpu.NVLinksUp:   md.AttributeNvidiaGpuLinkStateUp,
			gpu.NVLinksDown: md.AttributeNvidiaGpuLinkStateDown,
		}),
		by(m.NvidiaGpuNvlinkErrors.Enabled, mb.RecordNvidiaGpuNvlinkErrorsDataPoint, of[md.AttributeNvlinkError]{
			gpu.NVLinkReplays:         md.AttributeNvlinkErrorReplay,
			gpu.NVLinkRecoveries:      md.AttributeNvlinkErrorRecovery,
			gpu.NVLinkCRCErrors:       md.AttributeNvlinkErrorCrc,
			gpu.NVLinkReceiveErrors:   md.AttributeNvlinkErrorReceive,
			gpu.NVLinkIntegrityErrors: md.AttributeNvlinkErrorLinkIntegrity,
			gpu.NVLinkSymbolErrors:    md.AttributeNvlinkErrorSymbol,
		}),

		byTwo(m.HwErrors.Enabled, mb.RecordHwErrorsDataPoint, md.AttributeHwTypeGpu, eccTypes(gpu.ECCCorrected, gpu.ECCUncorrected)),
		byTwo(m.NvidiaGpuEccErrors.Enabled, mb.RecordNvidiaGpuEccErrorsDataPoint, md.AttributeEccErrorCorrected,
			eccLocations(gpu.L1Corrected, gpu.L2Corrected, gpu.DRAMCorrected, gpu.SRAMCorrected)),
		byTwo(m.NvidiaGpuEccErrors.Enabled, mb.RecordNvidiaGpuEccErrorsDataPoint, md.AttributeEccErrorUncorrected,
			eccLocations(gpu.L1Uncorrected, gpu.L2Uncorrected, gpu.DRAMUncorrected, gpu.SRAMUncorrected)),
		by(m.NvidiaGpuEccLifetimeErrors.Enabled, mb.RecordNvidiaGpuEccLifetimeErrorsDataPoint, eccTypes(gpu.LifetimeECCCorrected, gpu.LifetimeECCUncorrected)),
		by(m.NvidiaGpuRemappedRows.Enabled, mb.RecordNvidiaGpuRemappedRowsDataPoint, eccTypes(gpu.RowsRemappedCorrected, gpu.RowsRemappedUncorrected)),
		one(m.NvidiaGpuRemappedRowsFailed.Enabled, mb.RecordNvidiaGpuRemappedRowsFailedDataPoint, gpu.RemapFailed),
		by(m.NvidiaGpuRetiredPages.Enabled, mb.RecordNvidiaGpuRetiredPagesDataPoint, eccTypes(gpu.PagesRetiredCorrected, gpu.PagesRetiredUncorrected)),
	)
	return gpuRows, migRows
}
