package inventory

import (
	"fmt"
	"slices"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// A UUID and a bus id should each name one GPU, but a driver can give two GPUs the same. This file keeps such GPUs apart.

// find returns the known GPU that id describes, or nil if it is a new one.
func (inv *Inventory) find(id *device.Identity) *entry {
	if e := inv.atIndex[id.Index]; e != nil && e.id.UUID == id.UUID && !differ(&e.id, id) {
		return e
	}
	var renumbered *entry
	for _, e := range inv.gpus {
		if e.id.UUID != id.UUID {
			continue
		}
		if !differ(&e.id, id) {
			return e
		}
		// A GPU can get another bus id or minor number when the driver is loaded again. It is a second GPU only if the
		// first is still listed, at another index.
		listedElsewhere := e.current && inv.atIndex[e.id.Index] == e && e.id.Index != id.Index
		if !listedElsewhere && (renumbered == nil || e.id.BusID == id.BusID) {
			renumbered = e
		}
	}
	return renumbered
}

// undoRenumbering corrects find where it has taken a second GPU with the same UUID for a known one on another bus. That
// shows when the known one answers after all, with id.
func (inv *Inventory) undoRenumbering(id *device.Identity) {
	for _, e := range inv.gpus {
		if e.id.UUID == id.UUID && e.formerBusID != "" && e.formerBusID == id.BusID && e.id.Index != id.Index {
			second := e.id
			e.id.BusID, e.id.Minor, e.id.Index, e.formerBusID = id.BusID, id.Minor, id.Index, ""
			inv.atIndex[second.Index] = inv.add(second)
			inv.atIndex[second.Index].update(second)
			return
		}
	}
}

// differ reports whether two identities with one UUID contradict each other. A fact that is missing contradicts nothing.
func differ(a, b *device.Identity) bool {
	return a.BusID != "" && b.BusID != "" && a.BusID != b.BusID || a.Minor.OK && b.Minor.OK && a.Minor != b.Minor
}

// assignKey gives a new GPU its UUID as its key, or a longer key if another GPU has the same UUID.
func (inv *Inventory) assignKey(added *entry) {
	var others []*entry
	for _, e := range inv.gpus {
		if e != added && e.id.UUID == added.id.UUID {
			others = append(others, e)
		}
	}
	if len(others) == 0 {
		added.id.Key = device.Key(added.id.UUID)
		inv.byKey[added.id.Key] = added
		return
	}
	all := append(slices.Clone(others), added)
	for _, e := range all {
		// Which of them answers first is chance. So the first loses the bare UUID too, unless that has been exported.
		if !e.reported {
			e.id.Key = longKey(e, all)
			inv.byKey[e.id.Key] = e // an earlier key stays, for the events that are under way with it
		}
	}
}

// longKey adds to the UUID what tells a GPU from the others that have it.
func longKey(gpu *entry, sameUUID []*entry) device.Key {
	var place []string
	if gpu.id.BusID != "" {
		place = append(place, gpu.id.BusID)
	}
	if slices.ContainsFunc(sameUUID, func(e *entry) bool { return e != gpu && (len(place) == 0 || e.id.BusID == gpu.id.BusID) }) {
		place = append(place, fmt.Sprint("minor-", gpu.id.Minor.Value))
	}
	return device.Key(gpu.id.UUID + "@" + strings.Join(place, "-"))
}

// migKey returns the key of a MIG device. The UUID of one is made from its GPU's, so it is ambiguous where that is.
// taken has the keys that this collection has given out.
func migKey(gpu, mig *device.Identity, taken map[device.Key]bool) device.Key {
	key := device.Key(mig.UUID + strings.TrimPrefix(string(gpu.Key), gpu.UUID))
	if taken[key] {
		return device.Key(fmt.Sprintf("%s@%s/%d/%d", mig.UUID, gpu.Key, mig.Instance.GPUInstance, mig.Instance.ComputeInstance))
	}
	return key
}

// noteReported fixes the keys of the GPUs in a collection, and gives each answer the final one. It returns the bus ids
// that more than one of them has.
func (inv *Inventory) noteReported(answers []device.Answer) (sharedBusIDs []string) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	onBus := map[string]*entry{}
	listed := make([]*entry, len(answers))
	for i := range answers {
		e := inv.find(&answers[i].Identity)
		if listed[i] = e; e == nil {
			continue
		}
		e.reported, e.formerBusID, e.sharesBusID, answers[i].Key = true, "", false, e.id.Key
		if !e.busIDCurrent {
			continue
		}
		if other := onBus[e.id.BusID]; other != nil && other != e {
			e.sharesBusID, other.sharesBusID, sharedBusIDs = true, true, append(sharedBusIDs, e.id.BusID)
		}
		onBus[e.id.BusID] = e
	}
	// A bus id that is only remembered from earlier has turned out wrong if another GPU gives it now.
	for i, e := range listed {
		if e != nil && !e.busIDCurrent && onBus[e.id.BusID] != nil {
			e.id.BusID, answers[i].BusID = "", ""
		}
	}
	return sharedBusIDs
}
