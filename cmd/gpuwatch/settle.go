package main

import (
	"context"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/collector"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/report"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const (
	// betweenCollections is the pause before the driver is asked again. It gives profiling figures only between two
	// samples that are more than 100 ms apart.
	betweenCollections = 200 * time.Millisecond
	// longestAnswer is how long a slow driver is given to answer for every GPU.
	longestAnswer = 2 * time.Minute
	// collectionsForVerdict is how many collections it can take for a GPU that gives only errors to be failed.
	collectionsForVerdict = 5
)

// nextComplete is source.Next, but waits until a slow driver has answered for every GPU.
func nextComplete(ctx context.Context, src source, last report.Snapshot, notBefore time.Time) (report.Snapshot, error) {
	s, err := src.Next(ctx, notBefore)
	if err != nil {
		return s, err
	}
	return complete(ctx, src, s.WithSeldomFrom(last))
}

func complete(ctx context.Context, src source, s report.Snapshot) (report.Snapshot, error) {
	for giveUp := s.Time.Add(longestAnswer); s.PendingGPUs > 0 && s.Time.Before(giveUp); {
		next, err := src.Next(ctx, s.Time.Add(betweenCollections))
		if err != nil {
			return next, err
		}
		s = next.FilledFrom(s)
	}
	return s, nil
}

// firstComplete returns the first snapshot in which the driver has answered for every GPU, or has failed for so long
// that there is a verdict on it. One bad call gives neither.
func firstComplete(ctx context.Context, src source) (report.Snapshot, error) {
	s, err := src.First(ctx)
	if err != nil {
		return s, err
	}
	return decided(ctx, src, s)
}

// decided is firstComplete for a caller who has the first snapshot.
func decided(ctx context.Context, src source, s report.Snapshot) (report.Snapshot, error) {
	s, err := complete(ctx, src, s)
	for n := 1; err == nil && n < collectionsForVerdict && isUndecided(s.Snapshot); n++ {
		s, err = nextComplete(ctx, src, s, s.Time.Add(betweenCollections))
	}
	return s, err
}

func isUndecided(s *device.Snapshot) bool {
	// A driver that counts its GPUs and can read none may only have had one bad call.
	if s.Driver.State != device.DriverOK {
		return s.Driver.State == device.DriverError && s.GPUCount.Value > 0
	}
	return slices.ContainsFunc(s.Devices, func(dev device.Device) bool {
		return dev.Kind == device.GPU && !dev.Pending && !collector.Answered(&dev) && dev.Health.Value.State != device.HealthFailed
	})
}
