package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"time"

	"github.com/charmbracelet/x/term"
	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/report"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/monitor"
	"github.com/otelcol-gpu/otelcol-gpu/internal/nvml"
)

// source is the receiver's monitor, with the host beside it. The process ends
// with the command, so it is never stopped: that would only wait for the driver.
type source struct {
	library *nvml.Library
	monitor *monitor.Monitor
	cfg     monitor.Config
	host    report.HostCounters
}

var errInterrupted = &exitError{status: exitInterrupted}

func startSource(o *options, want device.Set, workloads bool) (*source, error) {
	if err := nvml.Available(); err != nil {
		return nil, &exitError{exitNoDriver, err.Error()}
	}
	cfg := monitor.DefaultConfig()
	var err error
	if cfg.RootPath, err = monitor.HostRoot(o.rootPath); err != nil {
		return nil, fmt.Errorf("--root-path %w", err)
	}
	if cfg.Devices.Include, err = device.ParseSelectors(o.include); err != nil {
		return nil, fmt.Errorf("--devices: %w", err)
	}
	if cfg.Devices.Exclude, err = device.ParseSelectors(o.exclude); err != nil {
		return nil, fmt.Errorf("--exclude-devices: %w", err)
	}
	cfg.Want, cfg.Health, cfg.CountBus, cfg.ReleaseFile = want, true, !workloads, o.releaseFile
	cfg.Workloads = device.Opt[monitor.WorkloadConfig]{Value: monitor.WorkloadConfig{ProcessLimit: math.MaxInt, Quotas: true, KubeletSocket: o.kubeletSocket}, OK: workloads}
	s := &source{library: nvml.New(o.libraryPath), cfg: cfg}
	s.monitor = monitor.Start(monitor.NewAccess(s.library), cfg, zap.NewNop())
	return s, nil
}

// at collects when the time has come.
func (s *source) at(ctx context.Context, when time.Time) (report.Snapshot, error) {
	select {
	case <-time.After(time.Until(when)):
	case <-ctx.Done():
		return report.Snapshot{}, errInterrupted
	}
	s.host = report.ReadHost(ctx, s.cfg.RootPath, &s.host)
	snapshot := s.monitor.Collect(ctx)
	if snapshot == nil {
		return report.Snapshot{}, errInterrupted
	}
	return report.Snapshot{Snapshot: snapshot, Host: s.host}, nil
}

// first gives a driver that must wake its GPUs a few timeouts to do so.
func (s *source) first(ctx context.Context) (report.Snapshot, error) {
	defer time.AfterFunc(time.Second, func() {
		if term.IsTerminal(os.Stderr.Fd()) {
			fmt.Fprintln(os.Stderr, "gpuwatch: waiting for the driver")
		}
	}).Stop()
	m, err := s.at(ctx, time.Now())
	for giveUp := time.Now().Add(2 * s.cfg.Timeout); err == nil && m.Driver.State == device.DriverUnresponsive && len(m.Devices) == 0 && time.Now().Before(giveUp); {
		m, err = s.at(ctx, time.Now().Add(200*time.Millisecond))
	}
	if err != nil || m.GPUCount.Value == 0 {
		return m, err
	}
	for _, selector := range m.Unmatched {
		if slices.Contains(s.cfg.Devices.Include, selector) {
			return m, fmt.Errorf("--devices: %s matches no GPU", selector)
		}
	}
	if len(m.Devices) == 0 && m.Driver.State == device.DriverOK && len(s.cfg.Devices.Exclude) > 0 {
		return m, errors.New("--exclude-devices leaves no GPU")
	}
	return m, nil
}

// usable refuses a driver that shows nothing.
func usable(m report.Snapshot) error {
	if m.Driver.State != device.DriverOK && len(m.Devices) == 0 {
		return &exitError{exitNoDriver, fmt.Sprintf("no usable NVIDIA driver (%s). Run 'gpuwatch doctor' for the fix.", m.Driver.Error())}
	}
	return nil
}

// watch starts a source for reports.
func watch(ctx context.Context, o *options) (*source, report.Snapshot, error) {
	s, err := startSource(o, report.Readings, true)
	if err != nil {
		return nil, report.Snapshot{}, err
	}
	m, err := s.first(ctx)
	if err == nil {
		err = usable(m)
	}
	return s, m, err
}
