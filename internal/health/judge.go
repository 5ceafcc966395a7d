package health

import (
	"errors"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Evidence is the readings that a verdict rests on.
var Evidence = device.SetOf(
	device.RecoveryAction, device.RemapPending, device.RemapFailed, device.RetirementPending, device.NVLinkUp, device.FabricHealth,
	device.ECCUncorrected, device.DRAMUncorrected, device.ClockReasons, device.PCIeWidth, device.PCIeMaxWidth, device.Energy,
	device.Utilization, device.EncoderUtilization, device.DecoderUtilization,
)

// Judge follows one GPU. A condition stays as it is while its readings are absent.
type Judge struct {
	Record *Record
	Vendor device.Vendor

	judged  bool
	holding [device.NumConditions]finding
	raised  []device.Condition
	// misses and slowdowns count collections in a row.
	misses, slowdowns int
	joiningSince      device.Opt[time.Time]
}

// finding is a condition, without its name, if it holds.
type finding = device.Opt[device.Condition]

func when(holds bool, state device.HealthState, action device.Action, detail string) finding {
	if !holds {
		return finding{}
	}
	return device.Some(device.Condition{State: state, Action: action, Detail: detail})
}

// Observe takes one collection: the raw readings that came, why the GPU as a whole did not answer, and what is around it.
func (j *Judge) Observe(now time.Time, dev *device.Device, failure error, node *Node) {
	// One miss can be a GPU that is slow to wake.
	if errors.Is(failure, device.ErrUnresponsive) {
		j.misses++
		j.holding[device.ConditionUnresponsive] = when(j.misses > 1, device.HealthFailed, device.ActionReset, "a driver call to it has not returned")
		j.judged = j.judged || j.misses > 1
	} else {
		needsReset := errors.Is(failure, device.ErrNeedsReset)
		j.misses, j.judged, j.holding[device.ConditionUnresponsive] = 0, true, finding{}
		j.holding[device.ConditionLost] = when(failure != nil && !needsReset, device.HealthFailed, device.ActionReboot, "the driver cannot reach it")
		switch {
		case needsReset:
			j.holding[device.ConditionRecoveryAction] = when(true, device.HealthFailed, device.ActionReset, "the driver asks for a GPU reset")
		case failure == nil && dev.Faults[device.RecoveryAction] != device.Failed:
			j.holding[device.ConditionRecoveryAction] = finding{} // unless the reading says otherwise
		}
	}
	recovery := dev.Opt(device.RecoveryAction)
	if failure == nil {
		if logged := j.Record.noteAnswer(dev); logged != 0 {
			recovery = device.Some(logged)
		}
	}
	if recovery.OK {
		j.holding[device.ConditionRecoveryAction] = j.Vendor.Recovery(recovery.Value)
	}
	j.observeMemory(dev)
	j.observeClocks(dev)
	j.observePCIe(dev, node)
	j.observeNVLinks(dev, node)
	j.observeFabric(now, dev)
}

func (j *Judge) observeMemory(dev *device.Device) {
	flag := func(name device.ConditionName, state device.HealthState, action device.Action, detail string, readings ...device.Reading) {
		var sum device.Opt[float64]
		gone := true // as after a change of MIG mode, which takes a reset
		for _, r := range readings {
			device.Add(&sum, dev.Opt(r))
			gone = gone && dev.Faults[r] == device.Unsupported
		}
		if sum.OK || gone && dev.Partitioned {
			j.holding[name] = when(sum.Value > 0, state, action, detail)
		}
	}
	flag(device.ConditionUncorrectedECC, device.HealthDegraded, device.ActionReset, "memory has had errors that ECC could not correct", device.ECCUncorrected, device.DRAMUncorrected)
	flag(device.ConditionRemapPending, device.HealthPredictedFailure, device.ActionReset, "a bad memory row stays in use until a reset", device.RemapPending)
	flag(device.ConditionRemapFailed, device.HealthFailed, device.ActionReplace, "a bad memory row could not be replaced", device.RemapFailed)
	flag(device.ConditionPagesPending, device.HealthPredictedFailure, device.ActionReset, "a bad memory page stays in use until a reset", device.RetirementPending)
}

func (j *Judge) observeClocks(dev *device.Device) {
	mask, ok := dev.Get(device.ClockReasons)
	if !ok {
		return
	}
	reasons := j.Vendor.Throttles(mask)
	// The general flag comes with the brake's, and also shows for a moment when the clocks change (nvml.h).
	if j.slowdowns++; reasons&device.HardwareSlowdown == 0 || reasons&device.PowerBrake != 0 {
		j.slowdowns = 0
	}
	j.holding[device.ConditionHardwareSlowdown] = when(reasons&device.HardwareThermal != 0 || j.slowdowns > 1,
		device.HealthDegraded, device.ActionCheckCooling, "the hardware is cutting its clocks to protect it")
	j.holding[device.ConditionPowerBrake] = when(reasons&device.PowerBrake != 0,
		device.HealthDegraded, device.ActionCheckPower, "the system's power brake is cutting its clocks")
}

// Verdict is absent until there is something to go by.
func (j *Judge) Verdict() device.Opt[device.Verdict] {
	j.holding[device.ConditionFatalXID] = j.Record.fatalXIDs()
	var v device.Verdict
	for name, f := range j.holding {
		if c, holds := f.Get(); holds {
			c.Name = device.ConditionName(name)
			v.State, v.Action, v.Holding = max(v.State, c.State), max(v.Action, c.Action), append(v.Holding, c)
			if !slices.ContainsFunc(j.raised, like(c)) {
				j.raised = append(j.raised, c)
			}
		}
	}
	for _, c := range j.raised {
		if !slices.ContainsFunc(v.Holding, like(c)) {
			v.Cleared = append(v.Cleared, c)
		}
	}
	return device.Opt[device.Verdict]{Value: v, OK: j.judged || len(v.Holding) > 0}
}

func like(a device.Condition) func(device.Condition) bool {
	return func(b device.Condition) bool { return a.Name == b.Name && a.Action == b.Action }
}
