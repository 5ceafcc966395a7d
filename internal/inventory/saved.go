package inventory

import "github.com/otelcol-gpu/otelcol-gpu/internal/device"

// SavedGPU is the stored form of a GPU's identity. It lets a GPU that is dead at the next start keep its name.
type SavedGPU struct {
	Key          device.Key `json:"id"`
	UUID         string     `json:"uuid,omitempty"`
	BusID        string     `json:"bus_id,omitempty"`
	Index        int        `json:"index"`
	Minor        int        `json:"minor"`
	Name         string     `json:"name,omitempty"`
	Serial       string     `json:"serial,omitempty"`
	Firmware     string     `json:"firmware,omitempty"`
	Driver       string     `json:"driver,omitempty"`
	Architecture string     `json:"architecture,omitempty"`
	Unified      bool       `json:"unified,omitempty"`
	Partitioned  bool       `json:"partitioned,omitempty"`
}

// Save returns the stored form of an identity.
func Save(id *device.Identity) SavedGPU {
	saved := SavedGPU{
		Key: id.Key, UUID: id.UUID, BusID: id.BusID, Index: id.Index, Minor: -1, Name: id.Name, Serial: id.Serial,
		Firmware: id.Firmware, Driver: id.DriverVersion, Architecture: id.Architecture, Unified: id.Unified, Partitioned: id.Partitioned,
	}
	if id.Minor.OK {
		saved.Minor = id.Minor.Value
	}
	return saved
}

// Restore adds a saved GPU unless it is known, and returns its identity. It returns false if its key makes no sense.
func (inv *Inventory) Restore(s *SavedGPU, sameBoot bool) (device.Identity, bool) {
	inv.mu.Lock()
	if inv.byKey[s.Key] == nil && s.UUID != "" {
		e := &entry{reported: true, id: device.Identity{
			Key: s.Key, UUID: s.UUID, BusID: s.BusID, Index: s.Index, Minor: device.Opt[int]{Value: max(s.Minor, 0), OK: s.Minor >= 0},
			Name: s.Name, Model: s.Name, Serial: s.Serial, Firmware: s.Firmware, DriverVersion: s.Driver,
			Architecture: s.Architecture, Unified: s.Unified, Partitioned: s.Partitioned,
		}}
		inv.makeMaps()
		inv.gpus, inv.byKey[s.Key] = append(inv.gpus, e), e
		if sameBoot && inv.atIndex[s.Index] == nil {
			inv.atIndex[s.Index] = e
		}
	}
	inv.mu.Unlock()
	return inv.Lookup(s.Key)
}
