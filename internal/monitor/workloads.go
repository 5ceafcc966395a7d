package monitor

import (
	"context"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/ledger"
)

// WorkloadConfig says what is reported about processes and workloads.
type WorkloadConfig = ledger.Config

// workloads is the part of a collection that says who uses each device.
type workloads struct{ tracker *ledger.Tracker }

// startWorkloads returns at once. Its background work ends with ctx or with stop.
func startWorkloads(ctx context.Context, root string, cfg WorkloadConfig, log *zap.Logger) *workloads {
	return &workloads{ledger.NewTracker(ctx, root, cfg, log)}
}

// prepare begins a collection. It returns, by GPU, the cgroups whose memory limits the driver is to be asked for.
func (w *workloads) prepare() map[device.Key][]string { return w.tracker.Prepare() }

// observe adds processes, workloads and ended workloads to the snapshot. A blocked file delays it only briefly.
// Once ctx has ended it reads no file at all, so ctx must not be a deadline that a hung driver can use up.
func (w *workloads) observe(ctx context.Context, snapshot *device.Snapshot) {
	w.tracker.Observe(ctx, snapshot)
}

// save returns what a later monitor needs to go on from the last observe. It shares no memory with w.
func (w *workloads) save() *ledger.Saved { return w.tracker.Save() }

// restore goes on from what an earlier monitor has saved. It must come before the first observe.
func (w *workloads) restore(saved *ledger.Saved, past device.Past) { w.tracker.Restore(saved, past) }

// stop waits for the background work until ctx ends. It ends no workload.
func (w *workloads) stop(ctx context.Context) { w.tracker.Stop(ctx) }

// interrupt ends the workloads that still hold a GPU. It is for a stop at which nothing could be saved.
func (w *workloads) interrupt() []device.WorkloadEnd { return w.tracker.Interrupt() }
