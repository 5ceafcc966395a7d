package allocation

import (
	"context"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Allocation is a scheduler's grant of a device to a workload.
type Allocation struct {
	Workload device.WorkloadIdentity
}

// Source is a scheduler that can be asked who has each device. It asks in the background, so that only Wait waits.
type Source interface {
	// Refresh asks for a new answer.
	Refresh()
	// Latest returns the answer that stands at present.
	Latest() Answer
	// Wait returns when the background work has ended, or when ctx ends.
	Wait(ctx context.Context)
}

// Answer is what a Source has said at one time. It never changes.
type Answer interface {
	// Of returns the allocations of a device.
	Of(dev *device.Device) []Allocation
}
