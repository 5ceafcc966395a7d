package findings

import (
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// faults is when a GPU last had each kind of fault that can stall a job. What it had at the first look is not dated.
type faults struct {
	// last is indexed by CauseGPUFault, CauseLinkFault and CauseXID.
	last [device.CauseXID + 1]time.Time
	xids device.Opt[int]
	// verdict is the last one.
	verdict device.Opt[device.Verdict]
}

var linkFaults = []device.ConditionName{
	device.ConditionNVLinkDown, device.ConditionNVLinkErrors, device.ConditionNVLinkFlapping, device.ConditionSwitchFault,
	device.ConditionFabricUnhealthy, device.ConditionFabricManagerDown, device.ConditionPCIeErrors,
}

func (f *faults) note(gpu *device.Device, now time.Time) {
	if counts, ok := gpu.XIDs.Get(); ok {
		total := 0
		for _, count := range counts.ByClass {
			total += count
		}
		if f.xids.OK && total > f.xids.Value {
			f.last[device.CauseXID] = now
		}
		f.xids = device.Some(total)
	}
	verdict, ok := gpu.Health.Get()
	if !ok {
		return
	}
	for _, c := range verdict.Holding {
		switch isIt := func(old device.Condition) bool { return old.Name == c.Name }; {
		case !f.verdict.OK || slices.ContainsFunc(f.verdict.Value.Holding, isIt):
		case slices.Contains(linkFaults, c.Name):
			f.last[device.CauseLinkFault] = now
		case c.State == device.HealthFailed:
			f.last[device.CauseGPUFault] = now
		}
	}
	f.verdict = gpu.Health
}

// notePorts lays the new fault of a network port on the GPUs nearest to it.
func (n *node) notePorts(snapshot *device.Snapshot) {
	for i := range snapshot.Ports {
		port := &snapshot.Ports[i]
		if !port.Health.OK {
			continue
		}
		faulty := len(port.Health.Value.Holding) > 0
		if before, known := n.portFaults[port.Key]; faulty && known && !before {
			for _, key := range port.NearestGPUs {
				if gpu := n.devices[key]; gpu != nil {
					gpu.faults.last[device.CauseLinkFault] = snapshot.Time
				}
			}
		}
		n.portFaults[port.Key] = faulty
	}
}
