package nvidiagpureceiver

import (
	"context"
	"fmt"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/receiver"

	"github.com/otelcol-gpu/otelcol-gpu/internal/driver"
	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/metadata"
)

// NewFactory returns the factory of the nvidia_gpu receiver.
func NewFactory() receiver.Factory {
	return receiver.NewFactory(metadata.Type,
		func() component.Config { return defaultConfig() },
		receiver.WithMetrics(createMetrics, metadata.MetricsStability),
	)
}

func createMetrics(_ context.Context, set receiver.Settings, config component.Config, next consumer.Metrics) (receiver.Metrics, error) {
	if err := driver.Available(); err != nil {
		return nil, err
	}
	cfg, ok := config.(*Config)
	if !ok {
		return nil, fmt.Errorf("the config is a %T, not a *Config", config)
	}
	r := &gpuReceiver{cfg: cfg, set: set}
	return r, r.sendMetricsTo(next)
}
