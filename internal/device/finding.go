package device

import "time"

// FindingKind says what has been found of a workload.
type FindingKind uint8

// The kinds.
const (
	FindingStalled   FindingKind = iota // stalled
	FindingStraggler                    // straggler
	FindingIdle                         // idle
)

// Cause is the likely reason for a finding.
type Cause uint8

// The causes: first those of a stall, then of a straggler, then of idleness.
const (
	CauseUnknown Cause = iota // unknown

	CauseGPUFault    // gpu_fault
	CauseLinkFault   // link_fault
	CauseXID         // xid
	CauseProcessGone // process_gone
	CauseNoKernel    // no_kernel
	CauseLoneKernel  // lone_kernel

	CauseHeat             // heat
	CauseHardwareSlowdown // hardware_slowdown
	CausePowerLimit       // power_limit
	CauseUserClocks       // user_clocks
	CauseWeakLink         // weak_link
	CauseShared           // shared

	CauseNoWork    // no_work
	CauseUnusedGPU // unused_gpu
)

// Finding is a pattern in a workload's use of its devices that has lasted. It is never a verdict on hardware.
type Finding struct {
	Kind  FindingKind `json:"kind"`
	Cause Cause       `json:"cause"`
	// Device is the one that the finding points to, if any does stand out.
	Device Key `json:"device,omitempty"`
	// Since is when the pattern began.
	Since time.Time `json:"since"`
}

// FindingChange is the event of a finding being made, or ending.
type FindingChange struct {
	Time     time.Time
	Workload WorkloadIdentity
	Finding
	Ended bool
}

// Progress is what is known of a workload's work beyond its busy time. All figures are GPU-seconds, as in Spent.
type Progress struct {
	// Stalled is absent if it has never been possible to tell.
	Stalled Opt[float64]
	// Activity is absent unless the workload has been alone at work on a device with performance counters.
	Activity Opt[Activity]
	// Bound has the time in which the readings showed each bound.
	Bound [NumBounds]float64
}

// Activity is a time, and the parts of it in which the SMs and the tensor cores were active. FLOP is the tensor cores'
// part, weighted by the clock. Each divided by Measured is a mean utilization.
type Activity struct {
	Measured float64 `json:"measured"`
	SM       float64 `json:"sm"`
	Tensor   float64 `json:"tensor"`
	FLOP     float64 `json:"flop"`
}

// Add adds each figure that more has.
func (p *Progress) Add(more *Progress) {
	Add(&p.Stalled, more.Stalled)
	if a, b := p.Activity.Value, more.Activity.Value; more.Activity.OK {
		p.Activity = Some(Activity{a.Measured + b.Measured, a.SM + b.SM, a.Tensor + b.Tensor, a.FLOP + b.FLOP})
	}
	for bound, seconds := range more.Bound {
		p.Bound[bound] += seconds
	}
}

// Bound is what limits a workload's speed.
type Bound uint8

// The bounds. Their numbers are stored, so a new one comes last.
const (
	BoundCompute Bound = iota // compute
	BoundMemory               // memory_bandwidth
	BoundInput                // input
	BoundWaiting              // waiting
	NumBounds
)

// BoundBy returns what bounded a workload that held its GPUs for so many GPU-seconds. It is absent unless the readings
// showed the same for most of that time.
func (p *Progress) BoundBy(held float64) Opt[Bound] {
	const leastPart, leastSeconds = 0.6, 20
	for bound, seconds := range p.Bound {
		if seconds >= max(leastPart*held, leastSeconds) {
			return Some(Bound(bound))
		}
	}
	return Opt[Bound]{}
}

// IsIdle is the one definition of doing no work. It takes the utilization of a workload's busiest engine, of which the
// least that the driver reports is 1%.
func IsIdle(utilization Opt[float64]) bool { return utilization.OK && utilization.Value < 0.005 }
