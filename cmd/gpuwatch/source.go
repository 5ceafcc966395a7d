package main

import (
	"context"
	"fmt"
	"math"
	"time"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/report"
	"github.com/otelcol-gpu/otelcol-gpu/internal/driver"
	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
	"github.com/otelcol-gpu/otelcol-gpu/internal/monitor"
	"github.com/otelcol-gpu/otelcol-gpu/internal/workload"
)

// source is the receiver's monitor, with the host beside it. The process ends
// with the command, so it is never stopped: that would only wait for the driver.
type source struct {
	library *driver.Library
	monitor *monitor.Monitor
	cfg     monitor.Config
	host    report.HostCounters
}

var errInterrupted = &exitError{status: exitInterrupted}

func startSource(o *options, want gpu.Set, workloads bool) (*source, error) {
	if err := driver.Available(); err != nil {
		return nil, &exitError{exitNoDriver, err.Error()}
	}
	cfg := monitor.DefaultConfig()
	var err error
	if cfg.RootPath, err = monitor.HostRoot(o.rootPath); err != nil {
		return nil, fmt.Errorf("--root-path %w", err)
	}
	if cfg.Devices.Include, err = gpu.ParseSelectors(o.include); err != nil {
		return nil, fmt.Errorf("--devices: %w", err)
	}
	if cfg.Devices.Exclude, err = gpu.ParseSelectors(o.exclude); err != nil {
		return nil, fmt.Errorf("--exclude-devices: %w", err)
	}
	cfg.Want, cfg.Health, cfg.CountBus, cfg.ReleaseFile = want, true, !workloads, o.releaseFile
	cfg.Workloads = gpu.Opt[workload.Config]{Value: workload.Config{ProcessLimit: math.MaxInt, Quotas: true, KubeletSocket: o.kubeletSocket}, OK: workloads}
	s := &source{library: driver.New(o.libraryPath), cfg: cfg}
	s.monitor = monitor.Start(monitor.NewAccess(s.library), cfg, zap.NewNop())
	return s, nil
}

// at collects when the time has come.
func (s *source) at(ctx context.Context, when time.Time) (report.Moment, error) {
	select {
	case <-time.After(time.Until(when)):
	case <-ctx.Done():
		return report.Moment{}, errInterrupted
	}
	s.host = report.ReadHost(ctx, s.cfg.RootPath, &s.host)
	snapshot := s.monitor.Collect(ctx)
	if snapshot == nil {
		return report.Moment{}, errInterrupted
	}
	return report.Moment{Snapshot: snapshot, Host: s.host}, nil
}

// first gives a driver that must wake its GPUs a few timeouts to do so.
func (s *source) first(ctx context.Context) (report.Moment, error) {
	m, err := s.at(ctx, time.Now())
	for giveUp := time.Now().Add(2 * s.cfg.Timeout); err == nil && m.Driver.State == gpu.DriverUnresponsive && time.Now().Before(giveUp); {
		m, err = s.at(ctx, time.Now().Add(200*time.Millisecond))
	}
	if err != nil || m.Driver.State != gpu.DriverOK {
		return m, err
	}
	var found []gpu.Identity
	for i := range m.Devices {
		found = append(found, m.Devices[i].Identity)
	}
	if unmatched := (gpu.Selection{Include: s.cfg.Devices.Include}).Unmatched(found); len(unmatched) > 0 && len(s.cfg.Devices.Exclude) == 0 {
		return m, fmt.Errorf("--devices: %s matches no GPU", unmatched[0])
	}
	return m, nil
}

// watch starts a source for reports, and refuses a driver that shows nothing.
func watch(ctx context.Context, o *options) (*source, report.Moment, error) {
	s, err := startSource(o, report.Readings, true)
	if err != nil {
		return nil, report.Moment{}, err
	}
	m, err := s.first(ctx)
	if err == nil && m.Driver.State != gpu.DriverOK && len(m.Devices) == 0 {
		err = &exitError{exitNoDriver, fmt.Sprintf("no usable NVIDIA driver (%s). Run 'gpuwatch doctor' for the fix.", m.Driver.Error())}
	}
	return s, m, err
}
