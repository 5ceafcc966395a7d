package monitor

import (
	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/connection"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/health"
	"github.com/otelcol-gpu/otelcol-gpu/internal/inventory"
	"github.com/otelcol-gpu/otelcol-gpu/internal/sampling"
)

// Shared is what the monitors of a process have in common, and so what outlasts a config reload.
type Shared struct {
	vendor     device.Vendor
	connection *connection.Shared
	inventory  *inventory.Inventory
	resets     sampling.Resets
	health     *health.Store
	// findingDaemon looks for Fabric Manager.
	findingDaemon blocking.Runner
	ports         sharedPorts
	pcie          sharedPCIe
}

// NewShared makes no driver call. Make one for each process.
func NewShared(driver device.Driver) *Shared {
	gpus := &inventory.Inventory{}
	return &Shared{
		vendor: driver, connection: connection.NewShared(driver, gpus), inventory: gpus,
		health: health.NewStore(driver, gpus),
	}
}
