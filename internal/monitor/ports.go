package monitor

import (
	"context"
	"slices"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/health"
	"github.com/otelcol-gpu/otelcol-gpu/internal/network"
)

// ports is the part of a collection that adds the network ports.
type ports struct {
	running context.Context
	cfg     *Config
	log     *zap.Logger
	health  *health.Store
	// reader is nil if ports are not wanted.
	reader *network.Reader
	// blocked has the adapters that have been logged as such.
	blocked []string
}

func startPorts(running context.Context, shared *Shared, cfg *Config, log *zap.Logger) *ports {
	p := &ports{running: running, cfg: cfg, log: log, health: shared.health}
	if cfg.Ports || cfg.Health {
		p.reader = shared.ports.of(cfg.RootPath, network.NewReader)
	}
	return p
}

func (p *ports) add(snapshot *device.Snapshot) {
	if p.reader == nil {
		return
	}
	var expected []device.PortAddress
	if p.cfg.Health {
		expected = p.health.ExpectedPorts(p.cfg.Name, p.cfg.RootPath)
	}
	snapshot.Ports = p.reader.Read(p.running, snapshot.Devices, expected)
	blocked := p.reader.Blocked()
	if slices.ContainsFunc(blocked, func(name string) bool { return !slices.Contains(p.blocked, name) }) {
		p.log.Warn("A file of a network adapter does not answer. What depends on it is left out until it does.", zap.Strings("adapters", blocked))
	}
	p.blocked = blocked
}

func (p *ports) stop(ctx context.Context) {
	if p.reader != nil {
		p.reader.Wait(ctx)
	}
}
