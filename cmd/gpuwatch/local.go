package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/collector"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/doctor"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/report"
	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/ledger"
	"github.com/otelcol-gpu/otelcol-gpu/internal/monitor"
	"github.com/otelcol-gpu/otelcol-gpu/internal/nvml"
)

// localSource reads this machine, with the same monitor as the receiver. The monitor is never stopped: the process ends
// with the command, and stopping would only make the user wait for the driver.
type localSource struct {
	library       *nvml.Library
	driver        *boardDriver
	monitor       *monitor.Monitor
	cfg           monitor.Config
	kubeletSocket string
	collector     *collector.Watcher
	// host is nil if the command does not need the host's counters.
	host *report.HostReader
}

// newWatcher returns a reader of the Collector's verdicts, or what is wrong with the flags that it needs.
func newWatcher(ctx context.Context, o *options) (w *collector.Watcher, err error) {
	w = &collector.Watcher{Directory: o.stateDirectory}
	if w.Root, err = monitor.HostRoot(ctx, o.rootPath, zap.NewNop()); err != nil {
		return nil, fmt.Errorf("--root-path %w", err)
	}
	if w.Devices.Include, err = device.ParseSelectors(o.include); err != nil {
		return nil, fmt.Errorf("--devices: %w", err)
	}
	if w.Devices.Exclude, err = device.ParseSelectors(o.exclude); err != nil {
		return nil, fmt.Errorf("--exclude-devices: %w", err)
	}
	return w, nil
}

func openLocal(ctx context.Context, o *options, n needs) (source, error) {
	if err := nvml.Available(); err != nil {
		return nil, &exitError{exitNoDriver, err.Error()}
	}
	watcher, err := newWatcher(ctx, o)
	if err != nil {
		return nil, err
	}
	cfg := monitor.DefaultConfig()
	cfg.RootPath, cfg.Devices = watcher.Root, watcher.Devices
	cfg.Want, cfg.Health, cfg.CountBus, cfg.ReleaseFile = n.readings, true, n.busCount, o.releaseFile
	s := &localSource{library: nvml.New(o.libraryPath), kubeletSocket: o.kubeletSocket, collector: watcher}
	verdicts := s.collector.Read(ctx)
	cfg.Ignored, cfg.Timeout = verdicts.Ignored, cmp.Or(n.timeout, cfg.Timeout)
	// The Collector knows which of this boot's XIDs have been dealt with. For later ones, the evidence of that is
	// a later process at work on the GPU, so the processes are needed even where they are not shown.
	cfg.OldXIDsWithin = verdicts.Age
	if age, known := cfg.OldXIDsWithin.Get(); !known || age > time.Minute {
		cfg.Want = cfg.Want.Or(ledger.Readings)
		cfg.Workloads = device.Some(monitor.WorkloadConfig{ProcessLimit: math.MaxInt})
	}
	if n.usage {
		cfg.Want = cfg.Want.Or(ledger.Readings)
		cfg.Workloads = device.Some(monitor.WorkloadConfig{ProcessLimit: math.MaxInt, Quotas: true, KubeletSocket: o.kubeletSocket})
		s.host = report.NewHostReader(cfg.RootPath)
	}
	s.cfg = cfg
	s.driver = &boardDriver{Driver: s.library}
	s.monitor = monitor.Start(monitor.NewShared(s.driver), cfg, zap.NewNop())
	return s, nil
}

func (s *localSource) Vendor() device.Vendor { return s.library }

func (s *localSource) Inspect(ctx context.Context) (doctor.Host, error) {
	host := doctor.Inspect(ctx, s.cfg.RootPath, s.kubeletSocket)
	host.Boards = s.driver.boardsDuring(func() { s.monitor.Collect(ctx) })
	if ctx.Err() != nil {
		return doctor.Host{}, errInterrupted
	}
	host.Library = s.library.Path()
	return host, nil
}

func (s *localSource) Next(ctx context.Context, notBefore time.Time) (report.Snapshot, error) {
	blocking.Sleep(ctx, time.Until(notBefore))
	// The host and the GPUs are read side by side, so that both are of the snapshot's time even if one is slow.
	var (
		next    report.Snapshot
		reading sync.WaitGroup
	)
	if s.host != nil {
		reading.Go(func() { next.Host = s.host.Read(ctx) })
	}
	reading.Go(func() { next.Collector = s.collector.Read(ctx) })
	next.Snapshot = s.monitor.Collect(ctx)
	reading.Wait()
	if next.Snapshot == nil {
		return report.Snapshot{}, errInterrupted
	}
	return next, nil
}

// First tries again for a while if the driver does not answer. Without persistence mode the driver first has to wake
// its GPUs, which can take longer than one collection's timeout.
func (s *localSource) First(ctx context.Context) (report.Snapshot, error) {
	defer time.AfterFunc(time.Second, func() {
		if isTerminal(os.Stderr) {
			fmt.Fprintln(os.Stderr, "gpuwatch: waiting for the driver")
		}
	}).Stop()
	first, err := s.Next(ctx, time.Now())
	mayBeWaking := func() bool { return first.Driver.State == device.DriverUnresponsive && len(first.Devices) == 0 }
	for giveUp := time.Now().Add(2 * s.cfg.Timeout); err == nil && mayBeWaking() && time.Now().Before(giveUp); {
		first, err = s.Next(ctx, time.Now().Add(200*time.Millisecond))
	}
	if err != nil {
		return first, err
	}
	return first, checkSelection(s.cfg.Devices, first.Snapshot)
}

// checkSelection returns an error if the flags name a GPU that is not there, or leave none of those that are.
func checkSelection(selection device.Selection, snapshot *device.Snapshot) error {
	if snapshot.GPUCount.Value == 0 {
		return nil
	}
	for _, selector := range snapshot.Unmatched {
		if slices.Contains(selection.Include, selector) {
			return fmt.Errorf("--devices: %s matches no GPU", selector)
		}
	}
	if len(snapshot.Devices) == 0 && snapshot.Driver.State == device.DriverOK && len(selection.Exclude) > 0 {
		return errors.New("--exclude-devices leaves no GPU")
	}
	return nil
}
