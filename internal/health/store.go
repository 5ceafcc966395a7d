package health

import (
	"maps"
	"sync"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/inventory"
	"github.com/otelcol-gpu/otelcol-gpu/internal/kernellog"
)

// Store is what the trackers of a process share. It outlasts a config reload, so that a reload cures no GPU.
type Store struct {
	vendor    device.Vendor
	inventory *inventory.Inventory
	ports     portSets

	mu      sync.Mutex // guards all following fields
	records map[device.Key]*record
	// fabric has the faults that wait to be laid on their GPUs.
	fabric        []fabricFault
	fabricManager fabricManager
	// handovers is by the name of the tracker that left each.
	handovers map[string]handover
	// logsKnown has the root directories whose kernel log has been accounted for from its beginning.
	logsKnown map[string]bool
}

// NewStore returns an empty store. Make one for each process.
func NewStore(vendor device.Vendor, inventory *inventory.Inventory) *Store {
	return &Store{
		vendor: vendor, inventory: inventory,
		records: map[device.Key]*record{}, handovers: map[string]handover{}, logsKnown: map[string]bool{},
	}
}

func (s *Store) record(key device.Key) *record {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.records[key] == nil {
		s.records[key] = &record{}
	}
	return s.records[key]
}

// followInventory does for the records what Tracker.followInventory does for a tracker's own state.
func (s *Store) followInventory() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, r := range s.records {
		id, known := s.inventory.Lookup(key)
		if known && id.Key == key {
			continue
		}
		delete(s.records, key)
		switch into := s.records[id.Key]; {
		case !known:
		case into == nil:
			s.records[id.Key] = r
		default:
			into.merge(r)
		}
	}
}

func (s *Store) size() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.records)
}

// firstToReadLog reports whether the caller is the first of the process with this root directory. A later one must not
// latch again what has been cleared since.
func (s *Store) firstToReadLog(root string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	first := !s.logsKnown[root]
	s.logsKnown[root] = true
	return first
}

func (s *Store) latchedKeys() (keys []device.Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, r := range s.records {
		if r.hasFatalXID() {
			keys = append(keys, key)
		}
	}
	return keys
}

func (s *Store) each(do func(*record)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.records {
		do(r)
	}
}

// longestReload is how long after a tracker has stopped the next one of its name still goes on from it.
const longestReload = time.Minute

// handover is what a tracker leaves for the next, so that a config reload loses no XID.
type handover struct {
	left     time.Time
	position kernellog.Position
	mark     kernellog.Mark
	// xids has those that no collection has reported.
	xids map[device.Identity]xidCounter
}

func (s *Store) leaveHandover(name string, h handover) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handovers[name] = h
}

// takeHandover returns the zero handover if none was left.
func (s *Store) takeHandover(name string) handover {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.handovers, func(_ string, h handover) bool { return time.Since(h.left) > longestReload })
	h := s.handovers[name]
	delete(s.handovers, name)
	return h
}
