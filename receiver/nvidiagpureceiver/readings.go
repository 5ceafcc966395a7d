package nvidiagpureceiver

import (
	"slices"
	"strconv"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	md "github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/metadata"
)

// deviceRows returns the rows of the enabled metrics, for a GPU and for a MIG device.
func deviceRows(mb *md.MetricsBuilder, m *md.MetricsConfig) (gpuRows, migRows []row) {
	common := commonRows(mb, m)
	return rowsOn(device.AnyGPU, common, gpuMemoryRows(mb, m), linkRows(mb, m)),
		rowsOn(device.GPUInstance|device.ComputeInstance, common, migMemoryRows(mb, m))
}

// commonRows says which metric records each reading. The table of readings says which devices have it.
func commonRows(mb *md.MetricsBuilder, m *md.MetricsConfig) []row {
	return slices.Concat(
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
		one(m.NvidiaGpuFlopUtilization.Enabled, mb.RecordNvidiaGpuFlopUtilizationDataPoint, device.FLOPUtilization),
		one(m.NvidiaGpuProcessCount.Enabled, mb.RecordNvidiaGpuProcessCountDataPoint, device.ProcessCount),
		one(m.NvidiaGpuMigShare.Enabled, mb.RecordNvidiaGpuMigShareDataPoint, device.Share),

		one(m.HwGpuMemoryUtilization.Enabled, mb.RecordHwGpuMemoryUtilizationDataPoint, device.MemoryUtilization),
		one(m.NvidiaGpuMemoryReserved.Enabled, mb.RecordNvidiaGpuMemoryReservedDataPoint, device.MemoryReserved),
		one(m.NvidiaGpuMemoryBandwidthUtilization.Enabled, mb.RecordNvidiaGpuMemoryBandwidthUtilizationDataPoint,
			device.BandwidthUtilization),
		one(m.NvidiaGpuBar1Usage.Enabled, mb.RecordNvidiaGpuBar1UsageDataPoint, device.BAR1Used),
		one(m.NvidiaGpuBar1Limit.Enabled, mb.RecordNvidiaGpuBar1LimitDataPoint, device.BAR1Total),

		one(m.NvidiaGpuUtilizationPeak.Enabled, mb.RecordNvidiaGpuUtilizationPeakDataPoint, device.UtilizationPeak),
		one(m.NvidiaGpuMemoryBandwidthUtilizationPeak.Enabled, mb.RecordNvidiaGpuMemoryBandwidthUtilizationPeakDataPoint,
			device.BandwidthPeak),
		one(m.NvidiaGpuPowerPeak.Enabled, mb.RecordNvidiaGpuPowerPeakDataPoint, device.PowerPeak),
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
		by(m.NvidiaGpuPcieThroughput.Enabled, mb.RecordNvidiaGpuPcieThroughputDataPoint,
			directions(device.PCIeTransmitRate, device.PCIeReceiveRate)),
		by(m.NvidiaGpuNvlinkIo.Enabled, mb.RecordNvidiaGpuNvlinkIoDataPoint,
			directions(device.NVLinkTransmitted, device.NVLinkReceived)),
		by(m.NvidiaGpuNvlinkThroughput.Enabled, mb.RecordNvidiaGpuNvlinkThroughputDataPoint,
			directions(device.NVLinkTransmitRate, device.NVLinkReceiveRate)),

		by(m.HwPower.Enabled, mb.RecordHwPowerDataPoint, of[md.AttributeHwType]{device.Power: md.AttributeHwTypeGpu}),
		by(m.HwEnergy.Enabled, mb.RecordHwEnergyDataPoint, of[md.AttributeHwType]{device.Energy: md.AttributeHwTypeGpu}),
		one(m.NvidiaGpuPowerDefaultLimit.Enabled, mb.RecordNvidiaGpuPowerDefaultLimitDataPoint, device.DefaultPowerLimit),
		one(m.NvidiaGpuPowerLimit.Enabled, mb.RecordNvidiaGpuPowerLimitDataPoint, device.PowerLimit),

		by(m.HwTemperature.Enabled, mb.RecordHwTemperatureDataPoint,
			of[string]{device.Temperature: "gpu", device.MemoryTemperature: "memory"}),
		byTwo(m.HwTemperatureLimit.Enabled, mb.RecordHwTemperatureLimitDataPoint, "gpu", of[md.AttributeHwLimitType]{
			device.SlowdownTemperature: md.AttributeHwLimitTypeHighDegraded,
			device.ShutdownTemperature: md.AttributeHwLimitTypeHighCritical,
		}),
		byTwo(m.HwTemperatureLimit.Enabled, mb.RecordHwTemperatureLimitDataPoint, "memory", of[md.AttributeHwLimitType]{
			device.MemorySlowdownTemperature: md.AttributeHwLimitTypeHighDegraded,
		}),
		one(m.NvidiaGpuTemperatureMargin.Enabled, mb.RecordNvidiaGpuTemperatureMarginDataPoint, device.TemperatureMargin),
		each(m.HwFanSpeedRatio.Enabled, mb.RecordHwFanSpeedRatioDataPoint,
			device.Fan, func(fan int) string { return "fan" + strconv.Itoa(fan) }),

		by(m.NvidiaGpuClockFrequency.Enabled, mb.RecordNvidiaGpuClockFrequencyDataPoint,
			clocks(device.GraphicsClock, device.SMClock, device.MemoryClock, device.VideoClock)),
		by(m.NvidiaGpuClockLimit.Enabled, mb.RecordNvidiaGpuClockLimitDataPoint,
			clocks(device.MaxGraphicsClock, device.MaxSMClock, device.MaxMemoryClock, device.MaxVideoClock)),
		one(m.NvidiaGpuPerformanceState.Enabled, mb.RecordNvidiaGpuPerformanceStateDataPoint, device.PerformanceState),

		by(m.NvidiaGpuPcieLinkGeneration.Enabled, mb.RecordNvidiaGpuPcieLinkGenerationDataPoint,
			bounds(device.PCIeGeneration, device.PCIeMaxGeneration)),
		by(m.NvidiaGpuPcieLinkWidth.Enabled, mb.RecordNvidiaGpuPcieLinkWidthDataPoint,
			bounds(device.PCIeWidth, device.PCIeMaxWidth)),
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

		byTwo(m.HwErrors.Enabled, mb.RecordHwErrorsDataPoint, md.AttributeHwTypeGpu,
			of[string]{device.ECCCorrected: "corrected", device.ECCUncorrected: "uncorrected"}),
		byTwo(m.NvidiaGpuEccErrors.Enabled, mb.RecordNvidiaGpuEccErrorsDataPoint, md.AttributeEccErrorCorrected,
			eccLocations(device.L1Corrected, device.L2Corrected, device.DRAMCorrected, device.SRAMCorrected)),
		byTwo(m.NvidiaGpuEccErrors.Enabled, mb.RecordNvidiaGpuEccErrorsDataPoint, md.AttributeEccErrorUncorrected,
			eccLocations(device.L1Uncorrected, device.L2Uncorrected, device.DRAMUncorrected, device.SRAMUncorrected)),
		by(m.NvidiaGpuEccLifetimeErrors.Enabled, mb.RecordNvidiaGpuEccLifetimeErrorsDataPoint,
			eccTypes(device.LifetimeECCCorrected, device.LifetimeECCUncorrected)),
		by(m.NvidiaGpuRemappedRows.Enabled, mb.RecordNvidiaGpuRemappedRowsDataPoint,
			eccTypes(device.RowsRemappedCorrected, device.RowsRemappedUncorrected)),
		one(m.NvidiaGpuRemappedRowsFailed.Enabled, mb.RecordNvidiaGpuRemappedRowsFailedDataPoint, device.RemapFailed),
		by(m.NvidiaGpuRetiredPages.Enabled, mb.RecordNvidiaGpuRetiredPagesDataPoint,
			eccTypes(device.PagesRetiredCorrected, device.PagesRetiredUncorrected)),
	)
}

// linkRows are those of single NVLinks, and of the chip-to-chip links.
func linkRows(mb *md.MetricsBuilder, m *md.MetricsConfig) []row {
	return slices.Concat(
		each(m.NvidiaGpuNvlinkLinkUp.Enabled, mb.RecordNvidiaGpuNvlinkLinkUpDataPoint,
			device.FaultyLinkUp, func(link int) int64 { return int64(link) }),
		byLink(m.NvidiaGpuNvlinkLinkIo.Enabled, mb.RecordNvidiaGpuNvlinkLinkIoDataPoint,
			directions(device.LinkTransmitted, device.LinkReceived)),
		aboveZero(byLink(m.NvidiaGpuNvlinkLinkErrors.Enabled, mb.RecordNvidiaGpuNvlinkLinkErrorsDataPoint, of[md.AttributeNvlinkError]{
			device.LinkReplays:          md.AttributeNvlinkErrorReplay,
			device.LinkRecoveries:       md.AttributeNvlinkErrorRecovery,
			device.LinkCRCErrors:        md.AttributeNvlinkErrorCrc,
			device.LinkReceiveErrors:    md.AttributeNvlinkErrorReceive,
			device.LinkIntegrityErrors:  md.AttributeNvlinkErrorLinkIntegrity,
			device.LinkSymbolErrors:     md.AttributeNvlinkErrorSymbol,
			device.LinkFailedRecoveries: md.AttributeNvlinkErrorRecoveryFailed,
			device.LinkEffectiveErrors:  md.AttributeNvlinkErrorEffective,
			device.LinkMalformedPackets: md.AttributeNvlinkErrorMalformedPacket,
			device.LinkOverruns:         md.AttributeNvlinkErrorBufferOverrun,
			device.LinkRemoteErrors:     md.AttributeNvlinkErrorRemote,
			device.LinkGeneralErrors:    md.AttributeNvlinkErrorGeneral,
		})),
		aboveZero(byLink(m.NvidiaGpuNvlinkLinkBitErrorRatio.Enabled, mb.RecordNvidiaGpuNvlinkLinkBitErrorRatioDataPoint,
			of[md.AttributeBitError]{
				device.LinkEffectiveBER: md.AttributeBitErrorEffective,
				device.LinkSymbolBER:    md.AttributeBitErrorSymbol,
			})),
		by(m.NvidiaGpuC2cErrors.Enabled, mb.RecordNvidiaGpuC2cErrorsDataPoint, of[md.AttributeC2cError]{
			device.C2CCRCErrors:         md.AttributeC2cErrorCrc,
			device.C2CReplays:           md.AttributeC2cErrorReplay,
			device.C2CBackToBackReplays: md.AttributeC2cErrorReplayBackToBack,
		}),
	)
}

// gpuMemoryRows and migMemoryRows record the same readings under different names. A MIG device's memory is a part of
// its GPU's, so a sum over one metric would otherwise count it twice.
func gpuMemoryRows(mb *md.MetricsBuilder, m *md.MetricsConfig) []row {
	return slices.Concat(
		one(m.HwGpuMemoryUsage.Enabled, mb.RecordHwGpuMemoryUsageDataPoint, device.MemoryUsed),
		one(m.HwGpuMemoryLimit.Enabled, mb.RecordHwGpuMemoryLimitDataPoint, device.MemoryTotal),
		one(m.NvidiaGpuMemoryFree.Enabled, mb.RecordNvidiaGpuMemoryFreeDataPoint, device.MemoryFree),
		one(m.NvidiaGpuMemoryPeak.Enabled, mb.RecordNvidiaGpuMemoryPeakDataPoint, device.MemoryPeak),
		one(m.NvidiaGpuMemoryPressureTime.Enabled, mb.RecordNvidiaGpuMemoryPressureTimeDataPoint, device.PressureTime),
	)
}

func migMemoryRows(mb *md.MetricsBuilder, m *md.MetricsConfig) []row {
	return slices.Concat(
		one(m.NvidiaGpuMigMemoryUsage.Enabled, mb.RecordNvidiaGpuMigMemoryUsageDataPoint, device.MemoryUsed),
		one(m.NvidiaGpuMigMemoryLimit.Enabled, mb.RecordNvidiaGpuMigMemoryLimitDataPoint, device.MemoryTotal),
		one(m.NvidiaGpuMigMemoryFree.Enabled, mb.RecordNvidiaGpuMigMemoryFreeDataPoint, device.MemoryFree),
		one(m.NvidiaGpuMigMemoryPeak.Enabled, mb.RecordNvidiaGpuMigMemoryPeakDataPoint, device.MemoryPeak),
		one(m.NvidiaGpuMigMemoryPressureTime.Enabled, mb.RecordNvidiaGpuMigMemoryPressureTimeDataPoint, device.PressureTime),
	)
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
	return of[md.AttributeNetworkIoDirection]{
		transmit: md.AttributeNetworkIoDirectionTransmit, receive: md.AttributeNetworkIoDirectionReceive,
	}
}
