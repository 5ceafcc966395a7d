package monitor

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/health"
)

// memory is what the process knows of its GPUs, and a GPU that fails can no longer say.
type memory struct {
	mu    sync.Mutex
	slots map[int]*slot
	// seen has every GPU so far, by UUID, and records their past, by place.
	seen    map[string]device.Identity
	records map[string]*health.Record
	// handovers is by the name of the monitor that left each.
	handovers map[string]handover
}

// slot is the GPU at one index.
type slot struct {
	gate gate
	// identity is the last one read, so that a GPU which no longer answers keeps its name.
	identity device.Identity
}

func (m *memory) slot(index int) *slot {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.slots[index] == nil {
		m.slots[index] = &slot{gate: make(gate, 1), identity: device.Identity{Index: index}}
	}
	return m.slots[index]
}

func (m *memory) identity(s *slot) device.Identity {
	m.mu.Lock()
	defer m.mu.Unlock()
	return s.identity
}

// remember keeps id, unless it is what little a sick GPU still says of itself.
func (m *memory) remember(s *slot, id device.Identity) {
	m.mu.Lock()
	defer m.mu.Unlock()
	id.Key = device.Key(id.UUID)
	if id == s.identity && m.seen[id.UUID] == id || id.Name == "" && id.UUID == s.identity.UUID {
		return
	}
	for uuid, old := range m.seen {
		if uuid != id.UUID && place(&old) == place(&id) { // it has been replaced
			delete(m.seen, uuid)
			delete(m.records, place(&old))
		}
	}
	s.identity, m.seen[id.UUID] = id, id
}

// stuck returns the GPUs on which a call is under way.
func (m *memory) stuck() (ids []device.Identity) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, index := range slices.Sorted(maps.Keys(m.slots)) {
		if s := m.slots[index]; len(s.gate) > 0 {
			ids = append(ids, s.identity)
		}
	}
	return ids
}

// missing returns the GPUs that have been seen and are not among the answers.
func (m *memory) missing(answers []answer) []device.Identity {
	m.mu.Lock()
	defer m.mu.Unlock()
	missing := maps.Clone(m.seen)
	for i := range answers {
		delete(missing, answers[i].id.UUID)
	}
	return slices.SortedFunc(maps.Values(missing), func(a, b device.Identity) int { return cmp.Compare(a.UUID, b.UUID) })
}

// onBus returns the GPU that has id's bus id, or id.
func (m *memory) onBus(id device.Identity) device.Identity {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, known := range m.seen {
		if known.BusID == id.BusID {
			return known
		}
	}
	return id
}

func (m *memory) record(place string) *health.Record {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.records[place] == nil {
		m.records[place] = &health.Record{}
	}
	return m.records[place]
}

func (m *memory) noteRelease() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, record := range m.records {
		record.NoteRelease()
	}
}
