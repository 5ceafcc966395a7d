package nvidiagpureceiver

import (
	"context"
	"fmt"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/receiver"

	"github.com/otelcol-gpu/otelcol-gpu/internal/nvml"
	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/metadata"
)

// NewFactory returns the factory of the nvidia_gpu receiver.
func NewFactory() receiver.Factory {
	return receiver.NewFactory(metadata.Type,
		func() component.Config { return defaultConfig() },
		receiver.WithMetrics(createMetrics, metadata.MetricsStability),
		receiver.WithLogs(createLogs, metadata.LogsStability),
	)
}

func createMetrics(
	_ context.Context, set receiver.Settings, config component.Config, next consumer.Metrics,
) (receiver.Metrics, error) {
	r, err := receivers.get(set, config)
	if err != nil {
		return nil, err
	}
	r.metrics, r.set = next, set
	return r, nil
}

func createLogs(_ context.Context, set receiver.Settings, config component.Config, next consumer.Logs) (receiver.Logs, error) {
	r, err := receivers.get(set, config)
	if err != nil {
		return nil, err
	}
	r.logs = next
	return r, nil
}

// registry lets the metrics and logs pipelines of one configured receiver share it.
type registry struct {
	mu       sync.Mutex // guards byConfig
	byConfig map[*Config]*gpuReceiver
}

var receivers = registry{byConfig: map[*Config]*gpuReceiver{}}

// get returns the receiver for a config, and makes it if no pipeline has asked for it yet.
func (g *registry) get(set receiver.Settings, config component.Config) (*gpuReceiver, error) {
	if err := nvml.Available(); err != nil {
		return nil, err
	}
	cfg, ok := config.(*Config)
	if !ok {
		return nil, fmt.Errorf("the config is a %T, not a *Config", config)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.byConfig[cfg] == nil {
		g.byConfig[cfg] = &gpuReceiver{cfg: cfg, set: set, vendor: nvml.Vendor{}}
	}
	return g.byConfig[cfg], nil
}

func (g *registry) forget(cfg *Config) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.byConfig, cfg)
}
