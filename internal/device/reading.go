package device

// Reading names one figure of a device.
type Reading uint16

// The readings. Each has a row in the table below. Their order is only the order in which they are listed to a user.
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
	DefaultPowerLimit
	Energy

	Temperature
	MemoryTemperature
	SlowdownTemperature
	ShutdownTemperature
	MemorySlowdownTemperature
	TemperatureMargin
	Fan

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

	// The readings that begin with Link are of each single NVLink.
	LinkReplays
	LinkRecoveries
	LinkCRCErrors
	LinkReceiveErrors
	LinkIntegrityErrors
	LinkSymbolErrors
	LinkFailedRecoveries
	LinkEffectiveErrors
	LinkMalformedPackets
	LinkOverruns
	LinkRemoteErrors
	LinkGeneralErrors
	// LinkEffectiveBER and LinkSymbolBER are bit error ratios over all the time since the link's counters began.
	LinkEffectiveBER
	LinkSymbolBER

	C2CCRCErrors
	C2CReplays
	C2CBackToBackReplays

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
	LifetimeSRAMUncorrected
	RowsRemappedCorrected
	RowsRemappedUncorrected
	PagesRetiredCorrected
	PagesRetiredUncorrected
	// BanksWithoutSpares counts the memory banks that have no spare row left.
	BanksWithoutSpares

	GraphicsActivity
	SMActivity
	TensorActivity
	FP64Activity
	FP32Activity
	FP16Activity
	IntegerActivity
	DRAMActivity
	SMOccupancy
	// FLOPUtilization is TensorActivity times the SM clock, over the highest SM clock.
	FLOPUtilization
	// ProfilingWindow is the time over which the readings of the part Profiling are means.
	ProfilingWindow

	PCIeTransmitRate
	PCIeReceiveRate
	PCIeTransmitted
	PCIeReceived
	NVLinkTransmitted
	NVLinkReceived
	NVLinkTransmitRate
	NVLinkReceiveRate
	LinkTransmitted
	LinkReceived

	// ClockReasons is the driver's own mask of the reasons for the present clocks. Vendor.Throttles decodes it.
	ClockReasons
	PowerViolation
	ThermalViolation
	SyncBoostViolation
	BoardLimitViolation
	ReliabilityViolation

	// RecoveryAction is the driver's own number for the recovery that it asks for, or 0. Vendor.Recovery decodes it.
	RecoveryAction
	RemapPending
	RemapFailed
	RetirementPending
	// RepairPending is 1 while a memory channel or a TPC waits to be replaced by a spare.
	RepairPending
	MemoryUnrepairable
	SRAMThresholdExceeded
	InfoROMCorrupt
	// NVLinkUp is 1 or 0 for each link that has given its state, now or earlier.
	NVLinkUp
	// FaultyLinkUp is NVLinkUp for the links that are or have been down when they should be up. It comes with the verdict.
	FaultyLinkUp
	// FabricHealth is a Fabric.
	FabricHealth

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

	// ProcessCount is present whenever the device's process list is complete.
	ProcessCount
	// ProcessUtilization is the sum over the device's processes.
	ProcessUtilization
	// Share is a MIG device's part of its GPU's compute slices.
	Share

	// NumReadings is how many readings there are.
	NumReadings
)

// table says what each reading is. Every set of readings that has something in common is derived from it, with Where.
var table = [NumReadings]Spec{
	Utilization:          {Kind: Mean, Unit: Ratio, Part: Engines, On: WholeGPU | GPUInstance},
	EncoderUtilization:   {Kind: Gauge, Unit: Ratio, Part: Engines, On: WholeGPU},
	DecoderUtilization:   {Kind: Gauge, Unit: Ratio, Part: Engines, On: WholeGPU},
	JPEGUtilization:      {Kind: Gauge, Unit: Ratio, Part: Engines, On: WholeGPU},
	OFAUtilization:       {Kind: Gauge, Unit: Ratio, Part: Engines, On: WholeGPU},
	BandwidthUtilization: {Kind: Mean, Unit: Ratio, Part: Memory, On: WholeGPU},

	MemoryUsed:        {Kind: Gauge, Unit: Bytes, Part: Memory, On: AnyGPU | GPUInstance},
	MemoryTotal:       {Kind: Gauge, Unit: Bytes, Part: Memory, On: AnyGPU | GPUInstance},
	MemoryFree:        {Kind: Gauge, Unit: Bytes, Part: Memory, On: AnyGPU | GPUInstance},
	MemoryReserved:    {Kind: Gauge, Unit: Bytes, Part: Memory, On: AnyGPU},
	MemoryUtilization: {Kind: Gauge, Unit: Ratio, Part: Memory, On: AnyGPU},
	BAR1Used:          {Kind: Gauge, Unit: Bytes, Part: Memory, On: AnyGPU},
	BAR1Total:         {Kind: Gauge, Unit: Bytes, Part: Memory, On: AnyGPU},

	Power:             {Kind: Gauge, Unit: Watts, Part: Board, On: AnyGPU, Limit: Some(PowerLimit)},
	PowerLimit:        {Kind: Gauge, Unit: Watts, Part: Board, On: AnyGPU},
	DefaultPowerLimit: {Kind: Gauge, Unit: Watts, Part: Board, On: AnyGPU, Static: true},
	Energy:            {Kind: Total, Unit: Joules, Part: Board, On: AnyGPU, MostPerSecond: 10e3, Limit: Some(PowerLimit)},

	Temperature:               {Kind: Gauge, Unit: Celsius, Part: Board, On: AnyGPU},
	MemoryTemperature:         {Kind: Gauge, Unit: Celsius, Part: Board, On: AnyGPU},
	SlowdownTemperature:       {Kind: Gauge, Unit: Celsius, Part: Board, On: AnyGPU, Static: true},
	ShutdownTemperature:       {Kind: Gauge, Unit: Celsius, Part: Board, On: AnyGPU, Static: true},
	MemorySlowdownTemperature: {Kind: Gauge, Unit: Celsius, Part: Board, On: AnyGPU, Static: true},
	TemperatureMargin:         {Kind: Gauge, Unit: Celsius, Part: Board, On: AnyGPU},
	Fan:                       {Kind: Gauge, Unit: Ratio, Part: Board, On: AnyGPU, Index: ByFan},

	GraphicsClock:    {Kind: Gauge, Unit: Hertz, Part: Board, On: AnyGPU, Limit: Some(MaxGraphicsClock)},
	SMClock:          {Kind: Gauge, Unit: Hertz, Part: Board, On: AnyGPU, Limit: Some(MaxSMClock)},
	MemoryClock:      {Kind: Gauge, Unit: Hertz, Part: Board, On: AnyGPU, Limit: Some(MaxMemoryClock)},
	VideoClock:       {Kind: Gauge, Unit: Hertz, Part: Board, On: AnyGPU, Limit: Some(MaxVideoClock)},
	MaxGraphicsClock: {Kind: Gauge, Unit: Hertz, Part: Board, On: AnyGPU, Static: true},
	MaxSMClock:       {Kind: Gauge, Unit: Hertz, Part: Board, On: AnyGPU, Static: true},
	MaxMemoryClock:   {Kind: Gauge, Unit: Hertz, Part: Board, On: AnyGPU, Static: true},
	MaxVideoClock:    {Kind: Gauge, Unit: Hertz, Part: Board, On: AnyGPU, Static: true},
	PerformanceState: {Kind: State, Unit: Number, Part: Board, On: AnyGPU},

	PCIeGeneration:        {Kind: Gauge, Unit: Number, Part: PCIe, On: AnyGPU},
	PCIeMaxGeneration:     {Kind: Gauge, Unit: Number, Part: PCIe, On: AnyGPU, Static: true},
	PCIeWidth:             {Kind: Gauge, Unit: Number, Part: PCIe, On: AnyGPU, Limit: Some(PCIeMaxWidth)},
	PCIeMaxWidth:          {Kind: Gauge, Unit: Number, Part: PCIe, On: AnyGPU, Static: true},
	PCIeReplays:           {Kind: ErrorCount, Unit: Number, Part: PCIe, On: AnyGPU},
	PCIeReplayRollovers:   {Kind: ErrorCount, Unit: Number, Part: PCIe, On: AnyGPU},
	PCIeRecoveries:        {Kind: ErrorCount, Unit: Number, Part: PCIe, On: AnyGPU},
	PCIeCorrectableErrors: {Kind: ErrorCount, Unit: Number, Part: PCIe, On: AnyGPU},
	PCIeNonFatalErrors:    {Kind: ErrorCount, Unit: Number, Part: PCIe, On: AnyGPU},
	PCIeFatalErrors:       {Kind: ErrorCount, Unit: Number, Part: PCIe, On: AnyGPU},

	NVLinksUp:             {Kind: Gauge, Unit: Number, Part: NVLink, On: AnyGPU},
	NVLinksDown:           {Kind: Gauge, Unit: Number, Part: NVLink, On: AnyGPU},
	NVLinkReplays:         {Kind: ErrorCount, Unit: Number, Part: NVLink, On: AnyGPU},
	NVLinkRecoveries:      {Kind: ErrorCount, Unit: Number, Part: NVLink, On: AnyGPU},
	NVLinkCRCErrors:       {Kind: ErrorCount, Unit: Number, Part: NVLink, On: AnyGPU},
	NVLinkReceiveErrors:   {Kind: ErrorCount, Unit: Number, Part: NVLink, On: AnyGPU},
	NVLinkIntegrityErrors: {Kind: ErrorCount, Unit: Number, Part: NVLink, On: AnyGPU},
	NVLinkSymbolErrors:    {Kind: ErrorCount, Unit: Number, Part: NVLink, On: AnyGPU},

	LinkReplays:          linkErrors,
	LinkRecoveries:       linkErrors,
	LinkCRCErrors:        linkErrors,
	LinkReceiveErrors:    linkErrors,
	LinkIntegrityErrors:  linkErrors,
	LinkSymbolErrors:     linkErrors,
	LinkFailedRecoveries: linkErrors,
	LinkEffectiveErrors:  linkErrors,
	LinkMalformedPackets: linkErrors,
	LinkOverruns:         linkErrors,
	LinkRemoteErrors:     linkErrors,
	LinkGeneralErrors:    linkErrors,
	LinkEffectiveBER:     {Kind: Gauge, Unit: Ratio, Part: NVLink, On: AnyGPU, Index: ByLink},
	LinkSymbolBER:        {Kind: Gauge, Unit: Ratio, Part: NVLink, On: AnyGPU, Index: ByLink},

	C2CCRCErrors:         {Kind: ErrorCount, Unit: Number, Part: C2C, On: AnyGPU},
	C2CReplays:           {Kind: ErrorCount, Unit: Number, Part: C2C, On: AnyGPU},
	C2CBackToBackReplays: {Kind: ErrorCount, Unit: Number, Part: C2C, On: AnyGPU},

	ECCCorrected:            {Kind: ErrorCount, Unit: Number, Part: ECC, On: AnyGPU},
	ECCUncorrected:          {Kind: ErrorCount, Unit: Number, Part: ECC, On: AnyGPU},
	LifetimeECCCorrected:    {Kind: ErrorCount, Unit: Number, Part: ECC, On: AnyGPU},
	LifetimeECCUncorrected:  {Kind: ErrorCount, Unit: Number, Part: ECC, On: AnyGPU},
	L1Corrected:             {Kind: ErrorCount, Unit: Number, Part: ECC, On: AnyGPU},
	L1Uncorrected:           {Kind: ErrorCount, Unit: Number, Part: ECC, On: AnyGPU},
	L2Corrected:             {Kind: ErrorCount, Unit: Number, Part: ECC, On: AnyGPU},
	L2Uncorrected:           {Kind: ErrorCount, Unit: Number, Part: ECC, On: AnyGPU},
	DRAMCorrected:           {Kind: ErrorCount, Unit: Number, Part: ECC, On: AnyGPU},
	DRAMUncorrected:         {Kind: ErrorCount, Unit: Number, Part: ECC, On: AnyGPU},
	SRAMCorrected:           {Kind: ErrorCount, Unit: Number, Part: ECC, On: AnyGPU},
	SRAMUncorrected:         {Kind: ErrorCount, Unit: Number, Part: ECC, On: AnyGPU},
	LifetimeSRAMUncorrected: {Kind: ErrorCount, Unit: Number, Part: ECC, On: AnyGPU, Seldom: true},
	RowsRemappedCorrected:   {Kind: ErrorCount, Unit: Number, Part: MemoryRepair, On: AnyGPU},
	RowsRemappedUncorrected: {Kind: ErrorCount, Unit: Number, Part: MemoryRepair, On: AnyGPU},
	PagesRetiredCorrected:   {Kind: ErrorCount, Unit: Number, Part: MemoryRepair, On: AnyGPU},
	PagesRetiredUncorrected: {Kind: ErrorCount, Unit: Number, Part: MemoryRepair, On: AnyGPU},
	BanksWithoutSpares:      {Kind: Gauge, Unit: Number, Part: MemoryRepair, On: AnyGPU, Seldom: true},

	GraphicsActivity: {Kind: Gauge, Unit: Ratio, Part: Profiling, On: WholeGPU | GPUInstance},
	SMActivity:       {Kind: Gauge, Unit: Ratio, Part: Profiling, On: WholeGPU | GPUInstance},
	TensorActivity:   {Kind: Gauge, Unit: Ratio, Part: Profiling, On: WholeGPU | GPUInstance},
	FP64Activity:     {Kind: Gauge, Unit: Ratio, Part: Profiling, On: WholeGPU | GPUInstance},
	FP32Activity:     {Kind: Gauge, Unit: Ratio, Part: Profiling, On: WholeGPU | GPUInstance},
	FP16Activity:     {Kind: Gauge, Unit: Ratio, Part: Profiling, On: WholeGPU | GPUInstance},
	IntegerActivity:  {Kind: Gauge, Unit: Ratio, Part: Profiling, On: WholeGPU | GPUInstance},
	DRAMActivity:     {Kind: Gauge, Unit: Ratio, Part: Profiling, On: WholeGPU | GPUInstance},
	SMOccupancy:      {Kind: Gauge, Unit: Ratio, Part: Profiling, On: WholeGPU | GPUInstance},
	FLOPUtilization:  {Kind: Gauge, Unit: Ratio, Part: Profiling, On: WholeGPU | GPUInstance, From: SetOf(TensorActivity, SMClock, MaxSMClock)},
	ProfilingWindow:  {Kind: Gauge, Unit: Seconds, Part: Board, On: AnyGPU | GPUInstance},

	PCIeTransmitRate:   {Kind: Gauge, Unit: BytesPerSecond, Part: PCIe, On: AnyGPU},
	PCIeReceiveRate:    {Kind: Gauge, Unit: BytesPerSecond, Part: PCIe, On: AnyGPU},
	PCIeTransmitted:    {Kind: Total, Unit: Bytes, Part: PCIe, On: AnyGPU, MostPerSecond: 1e12},
	PCIeReceived:       {Kind: Total, Unit: Bytes, Part: PCIe, On: AnyGPU, MostPerSecond: 1e12},
	NVLinkTransmitted:  {Kind: Total, Unit: Bytes, Part: NVLink, On: AnyGPU, MostPerSecond: 4e12},
	NVLinkReceived:     {Kind: Total, Unit: Bytes, Part: NVLink, On: AnyGPU, MostPerSecond: 4e12},
	NVLinkTransmitRate: {Kind: Rate, Unit: BytesPerSecond, Part: NVLink, On: AnyGPU, From: SetOf(NVLinkTransmitted)},
	NVLinkReceiveRate:  {Kind: Rate, Unit: BytesPerSecond, Part: NVLink, On: AnyGPU, From: SetOf(NVLinkReceived)},
	LinkTransmitted:    {Kind: Total, Unit: Bytes, Part: NVLink, On: AnyGPU, MostPerSecond: 4e11, Index: ByLink},
	LinkReceived:       {Kind: Total, Unit: Bytes, Part: NVLink, On: AnyGPU, MostPerSecond: 4e11, Index: ByLink},

	ClockReasons:         {Kind: State, Unit: Number, Part: Board, On: AnyGPU},
	PowerViolation:       {Kind: Total, Unit: Seconds, Part: Board, On: AnyGPU, MostPerSecond: 1, GrowsWhenIdle: true},
	ThermalViolation:     {Kind: Total, Unit: Seconds, Part: Board, On: AnyGPU, MostPerSecond: 1},
	SyncBoostViolation:   {Kind: Total, Unit: Seconds, Part: Board, On: AnyGPU, MostPerSecond: 1},
	BoardLimitViolation:  {Kind: Total, Unit: Seconds, Part: Board, On: AnyGPU, MostPerSecond: 1, GrowsWhenIdle: true},
	ReliabilityViolation: {Kind: Total, Unit: Seconds, Part: Board, On: AnyGPU, MostPerSecond: 1, GrowsWhenIdle: true},

	RecoveryAction:        {Kind: State, Unit: Number, Part: Board, On: AnyGPU},
	RemapPending:          {Kind: State, Unit: Number, Part: MemoryRepair, On: AnyGPU},
	RemapFailed:           {Kind: State, Unit: Number, Part: MemoryRepair, On: AnyGPU},
	RetirementPending:     {Kind: State, Unit: Number, Part: MemoryRepair, On: AnyGPU},
	RepairPending:         {Kind: State, Unit: Number, Part: MemoryRepair, On: AnyGPU, Seldom: true},
	MemoryUnrepairable:    {Kind: State, Unit: Number, Part: MemoryRepair, On: AnyGPU, Seldom: true},
	SRAMThresholdExceeded: {Kind: State, Unit: Number, Part: ECC, On: AnyGPU, Seldom: true},
	InfoROMCorrupt:        {Kind: State, Unit: Number, Part: Board, On: AnyGPU, Seldom: true},
	NVLinkUp:              {Kind: State, Unit: Number, Part: NVLink, On: AnyGPU, Index: ByLink},
	FaultyLinkUp:          {Kind: State, Unit: Number, Part: NVLink, On: AnyGPU, Index: ByLink, From: SetOf(NVLinkUp)},
	FabricHealth:          {Kind: State, Unit: Number, Part: Board, On: AnyGPU},

	BusyTime:             {Kind: Total, Unit: Seconds, Part: Engines, On: WholeGPU | GPUInstance, MostPerSecond: 1, From: SetOf(Utilization, ProfilingWindow)},
	UtilizationPeak:      {Kind: Peak, Unit: Ratio, Part: Engines, On: WholeGPU, From: SetOf(Utilization)},
	BandwidthPeak:        {Kind: Peak, Unit: Ratio, Part: Memory, On: WholeGPU, From: SetOf(BandwidthUtilization)},
	MemoryPeak:           {Kind: Peak, Unit: Bytes, Part: Memory, On: AnyGPU | GPUInstance, From: SetOf(MemoryUsed)},
	PowerPeak:            {Kind: Peak, Unit: Watts, Part: Board, On: AnyGPU, From: SetOf(Power)},
	PressureTime:         {Kind: TimeInState, Unit: Seconds, Part: Memory, On: AnyGPU | GPUInstance, From: SetOf(MemoryUsed, MemoryFree)},
	ThrottleTime:         throttleTime(AnyThrottle),
	PowerCapTime:         throttleTime(PowerCap),
	HardwareSlowdownTime: throttleTime(HardwareSlowdown),
	SyncBoostTime:        throttleTime(SyncBoost),
	SoftwareThermalTime:  throttleTime(SoftwareThermal),
	HardwareThermalTime:  throttleTime(HardwareThermal),
	PowerBrakeTime:       throttleTime(PowerBrake),

	ProcessCount:       {Kind: Gauge, Unit: Number, Part: Engines, On: WholeGPU | ComputeInstance},
	ProcessUtilization: {Kind: Gauge, Unit: Ratio, Part: Engines, On: WholeGPU},
	Share:              {Kind: Gauge, Unit: Ratio, Part: Engines, On: ComputeInstance, Static: true},
}

var linkErrors = Spec{Kind: ErrorCount, Unit: Number, Part: NVLink, On: AnyGPU, Index: ByLink}

func throttleTime(throttles Throttles) Spec {
	return Spec{Kind: TimeInState, Unit: Seconds, Part: Board, On: AnyGPU, From: SetOf(ClockReasons), Throttles: throttles}
}
