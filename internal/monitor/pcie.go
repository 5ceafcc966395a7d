package monitor

import (
	"context"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// pciePaths is the part of a collection that adds the PCIe path of each GPU and port.
type pciePaths struct{}

// sharedPCIe is what outlasts a config reload.
type sharedPCIe struct{}

func startPCIePaths(context.Context, *Shared, *Config, *zap.Logger) *pciePaths { return &pciePaths{} }

func (*pciePaths) add(*device.Snapshot) {}

func (*pciePaths) stop(context.Context) {}
