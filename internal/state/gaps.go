package state

import (
	"slices"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Gaps is what a list of verdicts leaves out. Without it, a GPU that has no verdict could not be told from none at all.
type Gaps struct {
	// Unjudged counts the devices that have no verdict yet, await one after a clear, or are still joining their fabric.
	Unjudged int `json:"unjudged,omitempty"`
	// OnlyOnBus counts the GPUs that the PCI bus has and the driver does not list.
	OnlyOnBus int `json:"only_on_bus,omitempty"`
}

// Due is the devices on which a collection should lead to a verdict.
type Due struct {
	keys []device.Key
	// keyless has those that no verdict can vouch for.
	keyless Gaps
}

// DueIn returns what is due after a collection. It keeps nothing of the snapshot's.
func DueIn(s *device.Snapshot) Due {
	due := Due{keyless: Gaps{Unjudged: s.UnknownGPUs}}
	if s.PCICount.OK && s.GPUCount.OK {
		due.keyless.OnlyOnBus = max(s.PCICount.Value-s.GPUCount.Value, 0)
	}
	for i := range s.Devices {
		if dev := &s.Devices[i]; isJoiningInTime(dev) {
			due.keyless.Unjudged++
		} else if dev.Kind == device.GPU {
			due.keys = append(due.keys, dev.Key)
		}
	}
	for i := range s.Ports {
		if s.Ports[i].Health.OK {
			due.keys = append(due.keys, s.Ports[i].Key)
		}
	}
	return due
}

// isJoiningInTime reports whether a GPU has not joined its fabric, and that is no fault yet. It cannot work until it has.
func isJoiningInTime(dev *device.Device) bool {
	isOfFabric := func(c device.Condition) bool { return c.Name == device.ConditionFabricUnhealthy }
	return dev.Opt(device.FabricHealth) == device.Some(float64(device.FabricJoining)) && !slices.ContainsFunc(dev.Health.Value.Holding, isOfFabric)
}

// Gaps returns what the verdicts lack.
func (d *Due) Gaps(v *Verdicts) *Gaps {
	gaps := d.keyless
	for _, key := range d.keys {
		isIt := func(verdict DeviceVerdict) bool { return verdict.Key == key }
		if !slices.ContainsFunc(v.GPUs, isIt) && !slices.ContainsFunc(v.Ports, isIt) {
			gaps.Unjudged++
		}
	}
	return &gaps
}
