package allocation

import (
	"context"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Allocation is a scheduler's grant of a device to a workload.
type Allocation struct {
	Workload device.WorkloadIdentity
}

// Source is a scheduler that can be asked who has each device. It asks in the background, so that only Await and Wait wait.
type Source interface {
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
	// Has reports whether a workload has any device.
	Has(workload *device.WorkloadIdentity) bool
	// Of returns the allocations of a device.
	Of(dev *device.Device) []Allocation
}
