package device

//go:generate stringer -type=Reading,Fault,DriverState,WorkloadKind,QuotaSource,HealthState,Action,ConditionName,XIDClass -linecomment -output=generated_names.go

// Reading names one figure of a device. Values are in base units: ratios from
// 0 to 1, bytes, watts, joules, hertz, seconds and degrees Celsius.
type Reading uint8

// The readings.
const (
	Utilization Reading = iota
	EncoderUtilization
	DecoderUtilization
	JPEGUtilization
	OFAUtilization
	BandwidthUtilization

	MemoryUsed
	MemoryTotal
	MemoryFree
	MemoryReserved
	MemoryUtilization
	BAR1Used
	BAR1Total

	Power
	PowerLimit
	Energy

	Temperature
	MemoryTemperature
	SlowdownTemperature
	ShutdownTemperature
	MemorySlowdownTemperature
	TemperatureMargin

	Fan0
	Fan1
	Fan2
	Fan3
	Fan4
	Fan5
	Fan6
	Fan7

	GraphicsClock
	SMClock
	MemoryClock
	VideoClock
	MaxGraphicsClock
	MaxSMClock
	MaxMemoryClock
	MaxVideoClock
	PerformanceState

	PCIeGeneration
	PCIeMaxGeneration
	PCIeWidth
	PCIeMaxWidth
	PCIeReplays
	PCIeReplayRollovers
	PCIeRecoveries
	PCIeCorrectableErrors
	PCIeNonFatalErrors
	PCIeFatalErrors

	NVLinksUp
	NVLinksDown
	NVLinkReplays
	NVLinkRecoveries
	NVLinkCRCErrors
	NVLinkReceiveErrors
	NVLinkIntegrityErrors
	NVLinkSymbolErrors

	ECCCorrected
	ECCUncorrected
	LifetimeECCCorrected
	LifetimeECCUncorrected
	L1Corrected
	L1Uncorrected
	L2Corrected
	L2Uncorrected
	DRAMCorrected
	DRAMUncorrected
	SRAMCorrected
	SRAMUncorrected
	RowsRemappedCorrected
	RowsRemappedUncorrected
	PagesRetiredCorrected
	PagesRetiredUncorrected

	// From here to Window: means over Window seconds, from GPM.
	GraphicsActivity
	SMActivity
	TensorActivity
	FP64Activity
	FP32Activity
	FP16Activity
	IntegerActivity
	DRAMActivity
	SMOccupancy
	Window

	PCIeTransmitRate
	PCIeReceiveRate
	PCIeTransmitted
	PCIeReceived
	NVLinkTransmitted
	NVLinkReceived
	NVLinkTransmitRate
	NVLinkReceiveRate

	// ClockReasons is a mask of Reasons.
	ClockReasons
	PowerViolation
	ThermalViolation
	SyncBoostViolation
	BoardLimitViolation
	ReliabilityViolation

	// RecoveryAction is NVML's number for what the driver asks for. The next three are 0 or 1.
	RecoveryAction
	RemapPending
	RemapFailed
	RetirementPending
	// NVLinkMask has a bit for each link that is up.
	NVLinkMask
	// FabricHealth is a Fabric.
	FabricHealth

	// From here to PowerBrakeTime: made by the monitor from samples.
	BusyTime
	UtilizationPeak
	BandwidthPeak
	MemoryPeak
	PowerPeak
	PressureTime
	ThrottleTime
	PowerCapTime
	HardwareSlowdownTime
	SyncBoostTime
	SoftwareThermalTime
	HardwareThermalTime
	PowerBrakeTime

	// ProcessCount is present whenever the device's process list is whole.
	ProcessCount
	// ProcessUtilization is the sum over the device's processes.
	ProcessUtilization
	// Share is a MIG device's part of its GPU's compute slices.
	Share

	// NumReadings is one more than the last reading.
	NumReadings
)

// MaxFans is how many fans of one GPU are reported.
const MaxFans = int(Fan7-Fan0) + 1

// MostPower returns the most watts that a GPU with this power limit can draw. The limit is kept on
// average, so a burst can be well above it, and a very low limit cannot be kept at all.
func MostPower(limit float64) float64 { return limit + max(limit, 100) }

// Reasons is NVML's mask of the reasons for the present clocks.
type Reasons uint64

// The reasons that matter here.
const (
	ReasonIdle             Reasons = 0x1
	ReasonPowerCap         Reasons = 0x4
	ReasonHardwareSlowdown Reasons = 0x8
	ReasonSyncBoost        Reasons = 0x10
	ReasonSoftwareThermal  Reasons = 0x20
	ReasonHardwareThermal  Reasons = 0x40
	ReasonPowerBrake       Reasons = 0x80
)

// Fault says why a reading is absent.
type Fault uint8

// The faults.
const (
	NoFault     Fault = iota // none
	Unsupported              // unsupported
	Missing                  // missing
	Forbidden                // forbidden
	Rejected                 // rejected
	Failed                   // failed
)

// Readings holds a value for each reading that is present.
type Readings struct {
	present Set
	values  [NumReadings]float64
}

// Get returns the value of r and whether it is present.
func (rs *Readings) Get(r Reading) (float64, bool) { return rs.values[r], rs.present.Has(r) }

// Opt returns r as an optional value.
func (rs *Readings) Opt(r Reading) Opt[float64] { return Opt[float64]{rs.values[r], rs.present.Has(r)} }

// Present returns the readings that have a value.
func (rs *Readings) Present() Set { return rs.present }

// Put sets the value of r.
func (rs *Readings) Put(r Reading, v float64) {
	rs.present.Add(r)
	rs.values[r] = v
}

// Drop makes every reading in s absent.
func (rs *Readings) Drop(s Set) {
	for r := range rs.present.And(s).All {
		rs.values[r] = 0
	}
	rs.present = rs.present.Without(s)
}
