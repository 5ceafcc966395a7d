package monitor

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/health"
	"github.com/otelcol-gpu/otelcol-gpu/internal/pcie"
)

// pciePaths is the part of a collection that adds the PCIe path of each GPU and port.
type pciePaths struct {
	running context.Context
	// reader is nil if no paths are wanted.
	reader *pcie.Reader
	// bareMetal is true once the driver has said so of any GPU.
	bareMetal bool
}

func startPCIePaths(running context.Context, shared *Shared, cfg *Config, log *zap.Logger) *pciePaths {
	p := &pciePaths{running: running}
	if cfg.PCIePaths || cfg.Health {
		p.reader = pcie.NewReader(shared.pcie.of(cfg.RootPath, pcie.NewSysfs), cfg.PCIeLinks, log)
	}
	return p
}

func (p *pciePaths) add(snapshot *device.Snapshot) {
	if p.reader == nil {
		return
	}
	var (
		requests []pcie.Request
		paths    []*device.PCIePath
	)
	for i := range snapshot.Devices {
		if dev := &snapshot.Devices[i]; dev.Kind == device.GPU && dev.BusID != "" && !dev.Unified {
			p.bareMetal = p.bareMetal || dev.BareMetal
			busy := dev.Load() >= health.LoadForWidth || dev.Partitioned
			requests = append(requests, pcie.Request{BusID: dev.BusID, Load: dev.Load(), Busy: busy})
			paths = append(paths, &dev.PCIePath)
		}
	}
	for i := range snapshot.Ports {
		if port := &snapshot.Ports[i]; port.BusID != "" {
			load := busiest(snapshot, port.NearestGPUs)
			requests = append(requests, pcie.Request{BusID: port.BusID, Load: load, Busy: load >= health.LoadForSpeed})
			paths = append(paths, &port.PCIePath)
		}
	}
	if len(requests) == 0 {
		return
	}
	now := snapshot.Time
	if time.Since(now) > device.PromptAnswer {
		now = time.Now()
	}
	for i, path := range p.reader.Read(p.running, now, requests, p.bareMetal) {
		*paths[i] = path
	}
}

// busiest returns the highest utilization among some GPUs.
func busiest(snapshot *device.Snapshot, gpus []device.Key) (load float64) {
	for i := range snapshot.Devices {
		if dev := &snapshot.Devices[i]; slices.Contains(gpus, dev.Key) {
			load = max(load, dev.Load())
		}
	}
	return load
}
