package device

import "time"

// SXID is one error that the driver reports about an NVSwitch.
type SXID struct {
	Code int
	// Switch is the switch's bus id, and Link its port, if the line names one.
	Switch string
	Link   Opt[int]
	Fatal  bool
	// WholeSwitch is true for a fatal error that stops every port, whichever the line names.
	WholeSwitch bool
	// Detail is what follows the code on the line.
	Detail string
}

// SXIDEvent stands for Count occurrences of one SXid.
type SXIDEvent struct {
	Time time.Time
	SXID
	Count  int
	Action Action
	// GPUs has those that are known to depend on the switch or its port, and Workloads those on them.
	GPUs      []Identity
	Workloads []string
}

// SwitchErrors counts the SXids of one NVSwitch. The counts go on across a restart.
type SwitchErrors struct {
	BusID    string `json:"bus_id"`
	NonFatal int    `json:"non_fatal"`
	Fatal    int    `json:"fatal"`
	// Since is when the counts were 0.
	Since time.Time `json:"since"`
}
