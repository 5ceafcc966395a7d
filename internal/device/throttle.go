package device

// Throttles is a set of the reasons for which a device's clocks are low.
type Throttles uint8

// The reasons.
const (
	PowerCap Throttles = 1 << iota
	HardwareSlowdown
	SyncBoost
	SoftwareThermal
	HardwareThermal
	PowerBrake
	// Idle lowers the clocks, but holds no work back.
	Idle
	// UserClocks is a clock that a user has set, which is no throttling.
	UserClocks

	AnyThrottle = PowerCap | HardwareSlowdown | SyncBoost | SoftwareThermal | HardwareThermal | PowerBrake
)

// Has reports whether any of the reasons is in the set.
func (t Throttles) Has(reasons Throttles) bool { return t&reasons != 0 }
