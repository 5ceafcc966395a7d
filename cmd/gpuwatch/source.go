package main

import (
	"context"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/doctor"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/report"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// source is where a command gets all that it knows about a host and its GPUs. One goroutine uses it at a time.
// If ctx ends first, its methods return errInterrupted.
type source interface {
	// First returns the snapshot that a command starts from.
	First(ctx context.Context) (report.Snapshot, error)
	// Next returns a snapshot that is taken no earlier than notBefore.
	Next(ctx context.Context, notBefore time.Time) (report.Snapshot, error)
	// Inspect returns what doctor needs to know of the host besides its snapshots.
	Inspect(ctx context.Context) (doctor.Host, error)
	// Vendor returns the maker of the GPUs.
	Vendor() device.Vendor
}

// needs is what a command wants in its snapshots besides each GPU's verdict.
type needs struct {
	readings device.Set
	// usage asks for the processes, the workloads and the host's counters.
	usage bool
	// busCount asks for the number of GPUs on the PCI bus.
	busCount bool
	// timeout, if set, is how long a snapshot waits for the driver.
	timeout time.Duration
}

var (
	reportNeeds = needs{readings: report.Readings, usage: true}
	doctorNeeds = needs{readings: doctor.Readings, busCount: true}
)
