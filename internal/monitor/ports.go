package monitor

import (
	"context"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// ports is the part of a collection that adds the network ports.
type ports struct{}

// sharedPorts is what outlasts a config reload.
type sharedPorts struct{}

func startPorts(context.Context, *Shared, *Config, *zap.Logger) *ports { return &ports{} }

func (*ports) add(*device.Snapshot) {}

func (*ports) stop(context.Context) {}
