package monitor

import (
	"sync"

	"github.com/otelcol-gpu/otelcol-gpu/internal/connection"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/health"
	"github.com/otelcol-gpu/otelcol-gpu/internal/inventory"
)

// Shared is what the monitors of a process have in common. It outlasts a config reload.
type Shared struct {
	driver     device.Driver
	inventory  *inventory.Inventory
	connection *connection.Shared

	mu        sync.Mutex
	records   map[string]*health.Record
	handovers map[string]handover
}

// NewShared makes no driver call. Make one for each process.
func NewShared(driver device.Driver) *Shared {
	s := &Shared{driver: driver, inventory: &inventory.Inventory{}, records: map[string]*health.Record{}, handovers: map[string]handover{}}
	s.connection = connection.NewShared(driver, s.inventory)
	return s
}

func (m *Shared) record(place string) *health.Record {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.records[place] == nil {
		m.records[place] = &health.Record{}
	}
	return m.records[place]
}

func (m *Shared) noteRelease() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, record := range m.records {
		record.NoteRelease()
	}
}
