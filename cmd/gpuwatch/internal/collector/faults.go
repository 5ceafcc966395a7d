package collector

import (
	"slices"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// FaultsOf returns the Collector's faults of a GPU, but for the stale ones that the GPU's readings refute.
func (v *Verdicts) FaultsOf(dev *device.Device) (faults []Fault) {
	for _, f := range v.Faults {
		if refuted := f.Stale && refutes[f.Name] != nil && refutes[f.Name](dev); IsSameGPU(&f.GPU, &dev.Identity) && !refuted {
			faults = append(faults, f)
		}
	}
	return faults
}

// Unseen returns the GPUs with a fault that are not among the devices, as when one has left the bus.
func (v *Verdicts) Unseen(devices []device.Device) (unseen []device.Device) {
	for _, f := range v.Faults {
		isIt := func(dev device.Device) bool { return IsSameGPU(&f.GPU, &dev.Identity) }
		if f.GPU.Kind == device.GPU && !slices.ContainsFunc(devices, isIt) && !slices.ContainsFunc(unseen, isIt) {
			unseen = append(unseen, device.Device{Identity: f.GPU})
		}
	}
	return unseen
}

// FaultsOfPort is FaultsOf for a network port. One look refutes only that it is down: the rest takes its past.
func (v *Verdicts) FaultsOfPort(port *device.Port) (faults []Fault) {
	for _, f := range v.Faults {
		refuted := f.Stale && f.Name == device.ConditionPortDown && port.Up == device.Some(true)
		if f.GPU.Kind == device.NetworkPort && f.GPU.Key == port.Key && !refuted {
			faults = append(faults, f)
		}
	}
	return faults
}

// UnseenPorts is Unseen for network ports.
func (v *Verdicts) UnseenPorts(ports []device.Port) (unseen []device.Port) {
	for _, f := range v.Faults {
		isIt := func(port device.Port) bool { return port.Key == f.GPU.Key }
		if f.GPU.Kind == device.NetworkPort && !slices.ContainsFunc(ports, isIt) && !slices.ContainsFunc(unseen, isIt) {
			unseen = append(unseen, device.Port{Identity: f.GPU})
		}
	}
	return unseen
}

// IsSameGPU goes by the best name that both have. A GPU that no longer answers has only an index in a new process.
func IsSameGPU(a, b *device.Identity) bool {
	switch {
	case a.Kind != b.Kind:
		return false
	case a.UUID != "" && b.UUID != "":
		// Two GPUs can give one UUID, and then have their bus ids in their keys.
		return a.Key == b.Key || a.UUID == b.UUID && a.BusID == b.BusID
	case a.BusID != "" && b.BusID != "":
		return a.BusID == b.BusID
	}
	return a.Index == b.Index && a.Index >= 0
}

// refutes says, for each condition, whether a device's readings show that it has ended. A missing reading does not.
// Nothing refutes a condition that is not here: those are latched, or rest on what only watching shows.
var refutes = [device.NumConditions]func(*device.Device) bool{
	device.ConditionLost:             Answered,
	device.ConditionUnresponsive:     Answered,
	device.ConditionRecoveryAction:   zero(device.RecoveryAction),
	device.ConditionUncorrectedECC:   zero(device.ECCUncorrected, device.DRAMUncorrected),
	device.ConditionRemapPending:     zero(device.RemapPending),
	device.ConditionRemapFailed:      zero(device.RemapFailed),
	device.ConditionPagesPending:     zero(device.RetirementPending),
	device.ConditionHardwareSlowdown: hasClockReasons,
	device.ConditionPowerBrake:       hasClockReasons,
	device.ConditionRepairPending:    zero(device.RepairPending),
	device.ConditionUnrepairable:     zero(device.MemoryUnrepairable),
	device.ConditionInfoROMCorrupt:   zero(device.InfoROMCorrupt),
	// Either the flag or the count may have raised it.
	device.ConditionSRAMErrors: func(dev *device.Device) bool {
		return zero(device.SRAMThresholdExceeded)(dev) && zero(device.SRAMUncorrected)(dev)
	},
	device.ConditionPCIeNarrow: pcieAtBest(device.PCIeWidth, device.PCIeMaxWidth,
		func(l *device.PCIeLink) (now, most device.Opt[float64]) { return l.Width, l.MaxWidth }),
	device.ConditionPCIeSlow: pcieAtBest(device.PCIeGeneration, device.PCIeMaxGeneration,
		func(l *device.PCIeLink) (now, most device.Opt[float64]) { return l.Generation, l.MaxGeneration }),
	device.ConditionNVLinkDown: func(dev *device.Device) bool {
		for _, up := range dev.Each(device.NVLinkUp) {
			if up == 0 {
				return false
			}
		}
		return dev.Present().Has(device.NVLinkUp) && dev.Faults[device.NVLinkUp] <= device.Missing
	},
	device.ConditionFabricUnhealthy: func(dev *device.Device) bool {
		return dev.Opt(device.FabricHealth) == device.Some(float64(device.FabricHealthy))
	},
}

// Answered reports whether the driver has read the whole GPU. Only then does it have a time for that.
func Answered(gpu *device.Device) bool { return gpu.ReadTime > 0 }

// hasClockReasons is enough, since gpuwatch raises the condition itself if the reasons show it.
func hasClockReasons(dev *device.Device) bool { return dev.Present().Has(device.ClockReasons) }

// zero tests that at least one of the readings is present, and that none is above 0.
func zero(readings ...device.Reading) func(*device.Device) bool {
	return func(dev *device.Device) bool {
		var sum device.Opt[float64]
		for _, r := range readings {
			device.Add(&sum, dev.Opt(r))
		}
		return sum == device.Some(0.0)
	}
}

// pcieAtBest tests that a GPU's own link, and each that sysfs shows above it, has the most that it can of something.
func pcieAtBest(now, most device.Reading, ofLink func(*device.PCIeLink) (now, most device.Opt[float64])) func(*device.Device) bool {
	return func(dev *device.Device) bool {
		for i := 1; i < len(dev.PCIePath); i++ {
			if now, most := ofLink(&dev.PCIePath[i]); most.OK && now.Value < most.Value {
				return false
			}
		}
		return dev.PCIePath.Known() && dev.Present().Has(now) && dev.Opt(now) == dev.Opt(most)
	}
}
