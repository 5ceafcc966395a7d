package nvidiagpureceiver

import (
	"slices"
	"strconv"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	md "github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/metadata"
)

// row records each value of one reading of a device as a point.
type row struct {
	reading device.Reading
	record  func(now pcommon.Timestamp, index int, value float64, host, id string)
}

type number interface{ int64 | float64 }

// one, by and byTwo give the rows of a metric with no, one or two attributes of
// its own, or none if the metric is disabled.
func one[V number](enabled bool, record func(pcommon.Timestamp, V, string, string), reading device.Reading) []row {
	return by(enabled, func(now pcommon.Timestamp, v V, host, id string, _ int) { record(now, v, host, id) }, of[int]{reading: 0})
}

// of maps readings to the attribute value that tells them apart.
type of[A any] map[device.Reading]A

func by[V number, A any](enabled bool, record func(pcommon.Timestamp, V, string, string, A), readings of[A]) []row {
	var rows []row
	for reading := range device.NumReadings {
		if a, ok := readings[reading]; ok {
			rows = append(rows, each(enabled, record, reading, func(int) A { return a })...)
		}
	}
	return rows
}

// each gives the row of a reading whose index is told by an attribute.
func each[V number, A any](enabled bool, record func(pcommon.Timestamp, V, string, string, A), reading device.Reading, attribute func(index int) A) []row {
	if !enabled {
		return nil
	}
	return []row{{reading, func(now pcommon.Timestamp, index int, v float64, host, id string) {
		record(now, V(v), host, id, attribute(index))
	}}}
}

func byTwo[V number, A, B any](enabled bool, record func(pcommon.Timestamp, V, string, string, A, B), a A, readings of[B]) []row {
	return by(enabled, func(now pcommon.Timestamp, v V, host, id string, b B) { record(now, v, host, id, a, b) }, readings)
}

func eccTypes(corrected, uncorrected device.Reading) of[md.AttributeEccError] {
	return of[md.AttributeEccError]{corrected: md.AttributeEccErrorCorrected, uncorrected: md.AttributeEccErrorUncorrected}
}

func eccLocations(l1, l2, dram, sram device.Reading) of[md.AttributeNvidiaGpuEccLocation] {
	return of[md.AttributeNvidiaGpuEccLocation]{
		l1: md.AttributeNvidiaGpuEccLocationL1Cache, l2: md.AttributeNvidiaGpuEccLocationL2Cache,
		dram: md.AttributeNvidiaGpuEccLocationDram, sram: md.AttributeNvidiaGpuEccLocationSram,
	}
}

func clocks(graphics, sm, memory, video device.Reading) of[md.AttributeNvidiaGpuClockDomain] {
	return of[md.AttributeNvidiaGpuClockDomain]{
		graphics: md.AttributeNvidiaGpuClockDomainGraphics, sm: md.AttributeNvidiaGpuClockDomainSm,
		memory: md.AttributeNvidiaGpuClockDomainMemory, video: md.AttributeNvidiaGpuClockDomainVideo,
	}
}

func bounds(current, most device.Reading) of[md.AttributeNvidiaGpuLinkBound] {
	return of[md.AttributeNvidiaGpuLinkBound]{current: md.AttributeNvidiaGpuLinkBoundCurrent, most: md.AttributeNvidiaGpuLinkBoundMax}
}

func directions(transmit, receive device.Reading) of[md.AttributeNetworkIoDirection] {
	return of[md.AttributeNetworkIoDirection]{transmit: md.AttributeNetworkIoDirectionTransmit, receive: md.AttributeNetworkIoDirectionReceive}
}

// deviceRows returns the rows of the enabled metrics, for a GPU and for a MIG device.
func deviceRows(mb *md.MetricsBuilder, m *md.MetricsConfig) (gpuRows, migRows []row) {
	both := slices.Concat(
		by(m.HwGpuUtilization.Enabled, mb.RecordHwGpuUtilizationDataPoint, of[md.AttributeHwGpuTask]{
			device.Utilization:        md.AttributeHwGpuTaskGeneral,
			device.EncoderUtilization: md.AttributeHwGpuTaskEncoder,
			device.DecoderUtilization: md.AttributeHwGpuTaskDecoder,
			device.JPEGUtilization:    md.AttributeHwGpuTaskJpeg,
			device.OFAUtilization:     md.AttributeHwGpuTaskOfa,
		}),
		one(m.NvidiaGpuBusyTime.Enabled, mb.RecordNvidiaGpuBusyTimeDataPoint, device.BusyTime),
		by(m.NvidiaGpuActivity.Enabled, mb.RecordNvidiaGpuActivityDataPoint, of[md.AttributeNvidiaGpuEngine]{
			device.GraphicsActivity: md.AttributeNvidiaGpuEngineGraphics,
			device.SMActivity:       md.AttributeNvidiaGpuEngineSm,
			device.TensorActivity:   md.AttributeNvidiaGpuEngineTensor,
			device.FP64Activity:     md.AttributeNvidiaGpuEngineFp64,
			device.FP32Activity:     md.AttributeNvidiaGpuEngineFp32,
			device.FP16Activity:     md.AttributeNvidiaGpuEngineFp16,
			device.IntegerActivity:  md.AttributeNvidiaGpuEngineInteger,
			device.DRAMActivity:     md.AttributeNvidiaGpuEngineDram,
		}),
		one(m.NvidiaGpuSmOccupancy.Enabled, mb.RecordNvidiaGpuSmOccupancyDataPoint, device.SMOccupancy),
		one(m.NvidiaGpuProcessCount.Enabled, mb.RecordNvidiaGpuProcessCountDataPoint, device.ProcessCount),
	)
	migRows = slices.Concat(both,
		one(m.NvidiaGpuMigMemoryUsage.Enabled, mb.RecordNvidiaGpuMigMemoryUsageDataPoint, device.MemoryUsed),
		one(m.NvidiaGpuMigMemoryLimit.Enabled, mb.RecordNvidiaGpuMigMemoryLimitDataPoint, device.MemoryTotal),
		one(m.NvidiaGpuMigMemoryFree.Enabled, mb.RecordNvidiaGpuMigMemoryFreeDataPoint, device.MemoryFree),
		one(m.NvidiaGpuMigMemoryPeak.Enabled, mb.RecordNvidiaGpuMigMemoryPeakDataPoint, device.MemoryPeak),
		one(m.NvidiaGpuMigMemoryPressureTime.Enabled, mb.RecordNvidiaGpuMigMemoryPressureTimeDataPoint, device.PressureTime),
		one(m.NvidiaGpuMigShare.Enabled, mb.RecordNvidiaGpuMigShareDataPoint, device.Share),
	)
	gpuRows = slices.Concat(both,
		one(m.HwGpuMemoryUsage.Enabled, mb.RecordHwGpuMemoryUsageDataPoint, device.MemoryUsed),
		one(m.HwGpuMemoryLimit.Enabled, mb.RecordHwGpuMemoryLimitDataPoint, device.MemoryTotal),
		one(m.HwGpuMemoryUtilization.Enabled, mb.RecordHwGpuMemoryUtilizationDataPoint, device.MemoryUtilization),
		one(m.NvidiaGpuMemoryFree.Enabled, mb.RecordNvidiaGpuMemoryFreeDataPoint, device.MemoryFree),
		one(m.NvidiaGpuMemoryReserved.Enabled, mb.RecordNvidiaGpuMemoryReservedDataPoint, device.MemoryReserved),
		one(m.NvidiaGpuMemoryBandwidthUtilization.Enabled, mb.RecordNvidiaGpuMemoryBandwidthUtilizationDataPoint, device.BandwidthUtilization),
		one(m.NvidiaGpuBar1Usage.Enabled, mb.RecordNvidiaGpuBar1UsageDataPoint, device.BAR1Used),
		one(m.NvidiaGpuBar1Limit.Enabled, mb.RecordNvidiaGpuBar1LimitDataPoint, device.BAR1Total),

		one(m.NvidiaGpuUtilizationPeak.Enabled, mb.RecordNvidiaGpuUtilizationPeakDataPoint, device.UtilizationPeak),
		one(m.NvidiaGpuMemoryBandwidthUtilizationPeak.Enabled, mb.RecordNvidiaGpuMemoryBandwidthUtilizationPeakDataPoint, device.BandwidthPeak),
		one(m.NvidiaGpuMemoryPeak.Enabled, mb.RecordNvidiaGpuMemoryPeakDataPoint, device.MemoryPeak),
		one(m.NvidiaGpuPowerPeak.Enabled, mb.RecordNvidiaGpuPowerPeakDataPoint, device.PowerPeak),
		one(m.NvidiaGpuMemoryPressureTime.Enabled, mb.RecordNvidiaGpuMemoryPressureTimeDataPoint, device.PressureTime),
		one(m.NvidiaGpuThrottleTime.Enabled, mb.RecordNvidiaGpuThrottleTimeDataPoint, device.ThrottleTime),
		by(m.NvidiaGpuThrottleReasonTime.Enabled, mb.RecordNvidiaGpuThrottleReasonTimeDataPoint, of[md.AttributeNvidiaGpuThrottleReason]{
			device.PowerCapTime:         md.AttributeNvidiaGpuThrottleReasonSwPowerCap,
			device.HardwareSlowdownTime: md.AttributeNvidiaGpuThrottleReasonHwSlowdown,
			device.SyncBoostTime:        md.AttributeNvidiaGpuThrottleReasonSyncBoost,
			device.SoftwareThermalTime:  md.AttributeNvidiaGpuThrottleReasonSwThermal,
			device.HardwareThermalTime:  md.AttributeNvidiaGpuThrottleReasonHwThermal,
			device.PowerBrakeTime:       md.AttributeNvidiaGpuThrottleReasonHwPowerBrake,
		}),
		by(m.NvidiaGpuViolationTime.Enabled, mb.RecordNvidiaGpuViolationTimeDataPoint, of[md.AttributeNvidiaGpuViolationPolicy]{
			device.PowerViolation:       md.AttributeNvidiaGpuViolationPolicyPower,
			device.ThermalViolation:     md.AttributeNvidiaGpuViolationPolicyThermal,
			device.SyncBoostViolation:   md.AttributeNvidiaGpuViolationPolicySyncBoost,
			device.BoardLimitViolation:  md.AttributeNvidiaGpuViolationPolicyBoardLimit,
			device.ReliabilityViolation: md.AttributeNvidiaGpuViolationPolicyReliability,
		}),
		one(m.NvidiaGpuClockEventReasons.Enabled, mb.RecordNvidiaGpuClockEventReasonsDataPoint, device.ClockReasons),

		by(m.HwGpuIo.Enabled, mb.RecordHwGpuIoDataPoint, directions(device.PCIeTransmitted, device.PCIeReceived)),
		by(m.NvidiaGpuPcieThroughput.Enabled, mb.RecordNvidiaGpuPcieThroughputDataPoint, directions(device.PCIeTransmitRate, device.PCIeReceiveRate)),
		by(m.NvidiaGpuNvlinkIo.Enabled, mb.RecordNvidiaGpuNvlinkIoDataPoint, directions(device.NVLinkTransmitted, device.NVLinkReceived)),
		by(m.NvidiaGpuNvlinkThroughput.Enabled, mb.RecordNvidiaGpuNvlinkThroughputDataPoint, directions(device.NVLinkTransmitRate, device.NVLinkReceiveRate)),

		by(m.HwPower.Enabled, mb.RecordHwPowerDataPoint, of[md.AttributeHwType]{device.Power: md.AttributeHwTypeGpu}),
		by(m.HwEnergy.Enabled, mb.RecordHwEnergyDataPoint, of[md.AttributeHwType]{device.Energy: md.AttributeHwTypeGpu}),
		one(m.NvidiaGpuPowerLimit.Enabled, mb.RecordNvidiaGpuPowerLimitDataPoint, device.PowerLimit),

		by(m.HwTemperature.Enabled, mb.RecordHwTemperatureDataPoint, of[string]{device.Temperature: "gpu", device.MemoryTemperature: "memory"}),
		byTwo(m.HwTemperatureLimit.Enabled, mb.RecordHwTemperatureLimitDataPoint, "gpu", of[md.AttributeHwLimitType]{
			device.SlowdownTemperature: md.AttributeHwLimitTypeHighDegraded,
			device.ShutdownTemperature: md.AttributeHwLimitTypeHighCritical,
		}),
		byTwo(m.HwTemperatureLimit.Enabled, mb.RecordHwTemperatureLimitDataPoint, "memory", of[md.AttributeHwLimitType]{
			device.MemorySlowdownTemperature: md.AttributeHwLimitTypeHighDegraded,
		}),
		one(m.NvidiaGpuTemperatureMargin.Enabled, mb.RecordNvidiaGpuTemperatureMarginDataPoint, device.TemperatureMargin),
		each(m.HwFanSpeedRatio.Enabled, mb.RecordHwFanSpeedRatioDataPoint, device.Fan, func(fan int) string { return "fan" + strconv.Itoa(fan) }),

		by(m.NvidiaGpuClockFrequency.Enabled, mb.RecordNvidiaGpuClockFrequencyDataPoint, clocks(device.GraphicsClock, device.SMClock, device.MemoryClock, device.VideoClock)),
		by(m.NvidiaGpuClockLimit.Enabled, mb.RecordNvidiaGpuClockLimitDataPoint, clocks(device.MaxGraphicsClock, device.MaxSMClock, device.MaxMemoryClock, device.MaxVideoClock)),
		one(m.NvidiaGpuPerformanceState.Enabled, mb.RecordNvidiaGpuPerformanceStateDataPoint, device.PerformanceState),

		by(m.NvidiaGpuPcieLinkGeneration.Enabled, mb.RecordNvidiaGpuPcieLinkGenerationDataPoint, bounds(device.PCIeGeneration, device.PCIeMaxGeneration)),
		by(m.NvidiaGpuPcieLinkWidth.Enabled, mb.RecordNvidiaGpuPcieLinkWidthDataPoint, bounds(device.PCIeWidth, device.PCIeMaxWidth)),
		by(m.NvidiaGpuPcieErrors.Enabled, mb.RecordNvidiaGpuPcieErrorsDataPoint, of[md.AttributePcieError]{
			device.PCIeReplays:           md.AttributePcieErrorReplay,
			device.PCIeReplayRollovers:   md.AttributePcieErrorReplayRollover,
			device.PCIeRecoveries:        md.AttributePcieErrorRecovery,
			device.PCIeCorrectableErrors: md.AttributePcieErrorCorrectable,
			device.PCIeNonFatalErrors:    md.AttributePcieErrorNonFatal,
			device.PCIeFatalErrors:       md.AttributePcieErrorFatal,
		}),
		by(m.NvidiaGpuNvlinkCount.Enabled, mb.RecordNvidiaGpuNvlinkCountDataPoint, of[md.AttributeNvidiaGpuLinkState]{
			device.NVLinksUp:   md.AttributeNvidiaGpuLinkStateUp,
			device.NVLinksDown: md.AttributeNvidiaGpuLinkStateDown,
		}),
		by(m.NvidiaGpuNvlinkErrors.Enabled, mb.RecordNvidiaGpuNvlinkErrorsDataPoint, of[md.AttributeNvlinkError]{
			device.NVLinkReplays:         md.AttributeNvlinkErrorReplay,
			device.NVLinkRecoveries:      md.AttributeNvlinkErrorRecovery,
			device.NVLinkCRCErrors:       md.AttributeNvlinkErrorCrc,
			device.NVLinkReceiveErrors:   md.AttributeNvlinkErrorReceive,
			device.NVLinkIntegrityErrors: md.AttributeNvlinkErrorLinkIntegrity,
			device.NVLinkSymbolErrors:    md.AttributeNvlinkErrorSymbol,
		}),

		byTwo(m.HwErrors.Enabled, mb.RecordHwErrorsDataPoint, md.AttributeHwTypeGpu, eccTypes(device.ECCCorrected, device.ECCUncorrected)),
		byTwo(m.NvidiaGpuEccErrors.Enabled, mb.RecordNvidiaGpuEccErrorsDataPoint, md.AttributeEccErrorCorrected,
			eccLocations(device.L1Corrected, device.L2Corrected, device.DRAMCorrected, device.SRAMCorrected)),
		byTwo(m.NvidiaGpuEccErrors.Enabled, mb.RecordNvidiaGpuEccErrorsDataPoint, md.AttributeEccErrorUncorrected,
			eccLocations(device.L1Uncorrected, device.L2Uncorrected, device.DRAMUncorrected, device.SRAMUncorrected)),
		by(m.NvidiaGpuEccLifetimeErrors.Enabled, mb.RecordNvidiaGpuEccLifetimeErrorsDataPoint, eccTypes(device.LifetimeECCCorrected, device.LifetimeECCUncorrected)),
		by(m.NvidiaGpuRemappedRows.Enabled, mb.RecordNvidiaGpuRemappedRowsDataPoint, eccTypes(device.RowsRemappedCorrected, device.RowsRemappedUncorrected)),
		one(m.NvidiaGpuRemappedRowsFailed.Enabled, mb.RecordNvidiaGpuRemappedRowsFailedDataPoint, device.RemapFailed),
		by(m.NvidiaGpuRetiredPages.Enabled, mb.RecordNvidiaGpuRetiredPagesDataPoint, eccTypes(device.PagesRetiredCorrected, device.PagesRetiredUncorrected)),
	)
	return gpuRows, migRows
}
