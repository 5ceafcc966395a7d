package device

import "time"

// XIDClass says whose fault an XID is.
type XIDClass uint8

// The classes, from the mildest to the gravest.
const (
	XIDApplication XIDClass = iota // application
	XIDWarning                     // warning
	XIDFatal                       // fatal
)

// UnknownXID is the code under which an XID is counted when it has no code of its own, or a GPU has had too many codes.
const UnknownXID = 999

// XID is one error that the driver reports about a GPU.
type XID struct {
	Code int
	XIDEntry
	GPUInstance Opt[int]
	// Announcement is true if the driver has only said that it gave up on the GPU, and not why.
	Announcement bool

	// The rest is known only from the driver's line in the kernel log.

	// Detail is what follows the code on the line.
	Detail string
	// FollowUp is true for a line that only repeats a fatal XID. It can still be all that is logged of it.
	FollowUp bool
	// Recovery is the new value of the reading RecoveryAction, if the line tells of a change.
	Recovery Opt[float64]
}

// XIDEntry is what the vendor's catalogue says of a code.
type XIDEntry struct {
	Class   XIDClass
	Action  Action
	Meaning string

	// Hardware is true if the cause of a fatal XID is the GPU's own hardware, and not its firmware, its driver or a cable.
	Hardware bool
	// Unlisted is true for a code that the catalogue lacks.
	Unlisted bool
	// LineDecides is true if the class or the action can depend on the words of the kernel's line.
	LineDecides bool
	// Announced is true if the driver can send an Announcement in place of the code.
	Announced bool
	// Symptom is how the fault shows in what the GPU answers afterwards.
	Symptom Symptom
}

// Symptom is how a fatal XID can be confirmed without the driver's event for it.
type Symptom uint8

// The symptoms.
const (
	NoSymptom Symptom = iota
	// SymptomUnreachable is a GPU that fails its calls.
	SymptomUnreachable
	// SymptomAsksForReset is a driver that asks for a reset or a reboot.
	SymptomAsksForReset
)

// XIDCounts counts a GPU's XIDs.
type XIDCounts struct {
	ByClass [XIDFatal + 1]int
	ByCode  map[int]int
	Last    int
	// Since is when the counts were 0. They go on across a restart.
	Since time.Time
}
