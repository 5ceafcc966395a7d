package device

import "time"

// Event is something that happened. It is one of the types that implement it here.
type Event interface{ event() }

func (WorkloadEnd) event()    {}
func (Clearance) event()      {}
func (FindingChange) event()  {}
func (XIDEvent) event()       {}
func (SXIDEvent) event()      {}
func (HealthChange) event()   {}
func (PresenceChange) event() {}

// XIDEvent stands for Count occurrences of one XID.
type XIDEvent struct {
	Time   time.Time
	Device Identity
	XID
	Count     int
	Workloads []string
}

// HealthChange is a new verdict on a GPU or a network port, or new conditions.
type HealthChange struct {
	Time    time.Time
	Device  Identity
	Before  Opt[HealthState]
	Verdict Verdict
	// NearestGPUs is set for a port, and Workloads then has those on these GPUs.
	NearestGPUs []Identity
	Workloads   []string
}

// PresenceChange is a GPU or MIG device coming or going.
type PresenceChange struct {
	Time      time.Time
	Device    Identity
	Added     bool
	FirstSeen time.Time
}

// Clearance is an operator's word that a GPU's latched faults have been dealt with.
type Clearance struct {
	Time   time.Time
	Device Identity
	// User is who gave it, and Cleared the conditions that it ended.
	User    string
	Cleared []Condition
}
