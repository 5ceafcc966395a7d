package device

import "time"

// Event is something that happened. It is one of the types that implement it here.
type Event interface{ event() }

func (WorkloadEnd) event()    {}
func (XIDEvent) event()       {}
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

// HealthChange is a new verdict on a GPU, or new conditions.
type HealthChange struct {
	Time      time.Time
	Device    Identity
	Before    Opt[HealthState]
	Verdict   Verdict
	Workloads []string
}

// PresenceChange is a GPU or MIG device coming or going.
type PresenceChange struct {
	Time      time.Time
	Device    Identity
	Added     bool
	FirstSeen time.Time
}
