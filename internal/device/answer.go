package device

import "time"

// Request is what a collection asks of every GPU.
type Request struct {
	Began time.Time
	// Cgroups lists, by GPU, the cgroups whose memory limits are wanted.
	Cgroups map[Key][]string
}

// Answer is what one GPU gave in a collection, by its deadline.
type Answer struct {
	// Identity is the last that is known of the GPU, even if it did not answer.
	Identity
	// Devices has the GPU, then its MIG devices. It is empty for a GPU that is not reported.
	// If Err is set, it has at most the GPU, with the readings that came before the failure.
	Devices []Device
	// Err says why the GPU as a whole could not be read.
	Err error
	// Identified is true if the GPU said which it is, whatever came of the rest.
	Identified bool
	// Missed is true for a late answer from a GPU that is unresponsive again in its next read.
	Missed bool
	// Watched is true if the driver sends this process the GPU's XIDs.
	Watched bool
	// Unlisted is true for a GPU that the driver listed before, and no longer does.
	Unlisted bool
}
