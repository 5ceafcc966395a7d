package allocation

import (
	"context"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Allocation is a scheduler's grant of a device to a workload.
type Allocation struct {
	Workload device.WorkloadIdentity
	// Share is the part of the device that was granted, above 0: the larger of the fractions of its compute and its memory.
	// It is absent for the whole device, or a turn on it. It is billed, so it never comes from what a tenant can write.
	Share device.Opt[float64]
	Quota device.Quota
	// Since is when the grant began, or zero if the scheduler does not say.
	Since time.Time
}

// Source is a scheduler that can be asked who has each device. It asks in the background, so that only Await and Wait wait.
type Source interface {
	// Kind returns the kind of the workloads that it knows.
	Kind() device.WorkloadKind
	// Refresh asks for a new answer.
	Refresh()
	// Await returns when a question that was asked at since or later has been answered or has failed, or when ctx ends.
	Await(ctx context.Context, since time.Time)
	// Latest returns the answer that stands at present.
	Latest() Answer
	// Wait returns when the background work has ended, or when ctx ends.
	Wait(ctx context.Context)
}

// Answer is what a Source has said at one time. It never changes.
type Answer interface {
	// Time returns when it was asked for. It is zero if the Source has no answer, which does not say that nothing is
	// allocated.
	Time() time.Time
	// Standing says what is known of a workload of the Source's kind.
	Standing(workload *device.WorkloadIdentity) Standing
	// Of returns the allocations of a device, which is one of all those in the collection. Placeholders and the claims of
	// monitoring tools are left out.
	Of(dev *device.Device, all []device.Device) []Allocation
}

// Standing is what a scheduler knows of a workload.
type Standing uint8

// The standings.
const (
	// NotListed is a workload that has ended, or is newer than the answer.
	NotListed Standing = iota
	// Unresolved is one that runs, and whose devices are not known. It keeps those that it was known to have, and else is
	// billed by its processes.
	Unresolved
	// HasNoDevice and HasDevices are for one whose devices are known.
	HasNoDevice
	HasDevices
)
