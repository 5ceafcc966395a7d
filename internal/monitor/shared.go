package monitor

import (
	"sync"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/connection"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/health"
	"github.com/otelcol-gpu/otelcol-gpu/internal/inventory"
	"github.com/otelcol-gpu/otelcol-gpu/internal/network"
	"github.com/otelcol-gpu/otelcol-gpu/internal/pcie"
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
	ports         byRoot[network.Reader]
	pcie          byRoot[pcie.Sysfs]
}

// NewShared makes no driver call. Make one for each process.
func NewShared(driver device.Driver) *Shared {
	gpus := &inventory.Inventory{}
	return &Shared{
		vendor: driver, connection: connection.NewShared(driver, gpus), inventory: gpus,
		health: health.NewStore(driver, gpus),
	}
}

// byRoot keeps one reader of sysfs for each root directory, so that a config reload does not repeat a read that is blocked.
type byRoot[T any] struct {
	mu      sync.Mutex // guards readers
	readers map[string]*T
}

func (b *byRoot[T]) of(root string, create func(root string) *T) *T {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.readers == nil {
		b.readers = map[string]*T{}
	}
	if b.readers[root] == nil {
		b.readers[root] = create(root)
	}
	return b.readers[root]
}
