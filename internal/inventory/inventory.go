// Package inventory knows which devices exist, in the driver and on the PCI bus, and gives each its key.
//
// The driver names a GPU by an index that can change, its events by a handle, and the kernel log by a bus id. A GPU
// that fails may not even give its UUID. Here all of those become one device.Key, which is all that the rest uses.
package inventory

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// The keys of placeholders, which stand for GPUs that have never given their UUID, begin with one of these.
const (
	indexPrefix = "index-"
	busPrefix   = "pci-"
)

// Inventory is the GPUs that the process has seen. It outlasts a config reload, because a GPU that has failed can no
// longer say which it is. The zero Inventory is ready for use, from any goroutine.
type Inventory struct {
	mu   sync.Mutex // guards all following fields, and every entry
	gpus []*entry
	// byKey finds a GPU by its key, and atIndex by the index at which it last answered.
	byKey   map[device.Key]*entry
	atIndex map[int]*entry
	// busRunners is by root directory.
	busRunners map[string]*busRunners
}

// entry is one GPU.
type entry struct {
	id device.Identity
	// current is true if the GPU has answered since the driver was last opened and is still listed, and busIDCurrent if
	// it has given its bus id in that time.
	current, busIDCurrent bool
	// formerBusID is set from a change of the bus id until the end of that collection.
	formerBusID string
	// reported is true once a collection has used the key, which then never changes.
	reported bool
	// sharesBusID is true if the GPU was last listed beside another with its bus id.
	sharesBusID bool
}

// Connected says that the driver has been opened anew. It may now number its GPUs in another way.
func (inv *Inventory) Connected() {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	for _, e := range inv.gpus {
		e.current, e.busIDCurrent = false, false
	}
}

// Note takes what a GPU says of itself. It returns that with the GPU's key, and with the facts that it gave earlier.
func (inv *Inventory) Note(id device.Identity) device.Identity {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	inv.undoRenumbering(&id)
	e := inv.find(&id)
	if e == nil {
		e = inv.add(id)
	}
	if inv.atIndex[e.id.Index] == e {
		delete(inv.atIndex, e.id.Index)
	}
	e.update(id)
	inv.atIndex[id.Index] = e
	return e.id
}

func (inv *Inventory) makeMaps() {
	if inv.byKey == nil {
		inv.byKey, inv.atIndex = map[device.Key]*entry{}, map[int]*entry{}
	}
}

func (inv *Inventory) add(id device.Identity) *entry {
	inv.makeMaps()
	e := &entry{id: id}
	inv.gpus = append(inv.gpus, e)
	inv.assignKey(e)
	return e
}

// update keeps the facts that the GPU has failed to give this time.
func (e *entry) update(id device.Identity) {
	old := e.id
	if id.BusID != "" {
		if e.busIDCurrent = true; old.BusID != id.BusID {
			e.formerBusID = old.BusID
		}
	}
	if id.Name == "" && old.Name != "" {
		// A GPU that cannot even give its name is failing, and what else it says is not trusted either.
		old.Index, old.BusID = id.Index, cmp.Or(id.BusID, old.BusID)
		id = old
	}
	id.Key, id.BusID, id.Serial = old.Key, cmp.Or(id.BusID, old.BusID), cmp.Or(id.Serial, old.Serial)
	if e.current {
		id.Minor = cmp.Or(id.Minor, old.Minor)
	}
	e.id, e.current = id, true
}

// At returns the GPU that last answered at an index and has not moved since, or else a placeholder.
func (inv *Inventory) At(index int) device.Identity {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	if e := inv.atIndex[index]; e != nil {
		return e.id
	}
	return IndexPlaceholder(index)
}

// IndexPlaceholder stands for a GPU that the driver lists, and that has never answered.
func IndexPlaceholder(index int) device.Identity {
	return device.Identity{Key: device.Key(indexPrefix + strconv.Itoa(index)), Index: index}
}

// OnBus returns the GPUs that have a bus id, or a placeholder if the driver has shown none with it. There are several
// only where the driver gives wrong bus ids.
func (inv *Inventory) OnBus(busID string) []device.Identity {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	return inv.onBus(busID)
}

func (inv *Inventory) onBus(busID string) (gpus []device.Identity) {
	newest := BusPlaceholder(busID)
	for _, e := range inv.gpus {
		if e.id.BusID != busID {
			continue
		}
		// This leaves out a GPU that has just been replaced, and is not forgotten until the next collection.
		if newest = e.id; e.sharesBusID || inv.atIndex[e.id.Index] == e {
			gpus = append(gpus, e.id)
		}
	}
	if len(gpus) == 0 {
		return []device.Identity{newest}
	}
	return gpus
}

// BusPlaceholder stands for a GPU that only the kernel log knows.
func BusPlaceholder(busID string) device.Identity {
	return device.Identity{Key: device.Key(busPrefix + busID), BusID: busID, Index: -1}
}

// Lookup returns the newest identity of the GPU that has a key, or false if that GPU has been replaced or dismissed.
// The identity has another key if a placeholder has since turned out to be a known GPU.
func (inv *Inventory) Lookup(key device.Key) (device.Identity, bool) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	if e := inv.byKey[key]; e != nil {
		return e.id, true
	}
	if busID, ok := strings.CutPrefix(string(key), busPrefix); ok {
		if gpus := inv.onBus(busID); len(gpus) == 1 {
			return gpus[0], true
		}
		return BusPlaceholder(busID), true
	}
	number, ok := strings.CutPrefix(string(key), indexPrefix)
	index, err := strconv.Atoi(number)
	return IndexPlaceholder(index), ok && err == nil
}

// forgetReplaced drops each GPU that the driver no longer lists, if it lists another one in the same place on the bus.
func (inv *Inventory) forgetReplaced(answers []device.Answer) {
	listed, occupied := map[device.Key]bool{}, map[string]bool{}
	for i := range answers {
		listed[answers[i].Key], occupied[answers[i].BusID] = true, true
	}
	replaced := func(e *entry) bool {
		return !listed[e.id.Key] && e.id.BusID != "" && occupied[e.id.BusID] && !e.sharesBusID
	}

	inv.mu.Lock()
	defer inv.mu.Unlock()
	for _, e := range inv.gpus {
		e.current = e.current && listed[e.id.Key]
	}
	inv.forget(replaced)
}

// Dismiss forgets a GPU that an operator has taken out on purpose.
func (inv *Inventory) Dismiss(key device.Key) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	inv.forget(func(e *entry) bool { return e.id.Key == key && !e.current })
}

func (inv *Inventory) forget(gone func(*entry) bool) {
	inv.gpus = slices.DeleteFunc(inv.gpus, gone)
	maps.DeleteFunc(inv.byKey, func(_ device.Key, e *entry) bool { return gone(e) })
	maps.DeleteFunc(inv.atIndex, func(_ int, e *entry) bool { return gone(e) })
}
