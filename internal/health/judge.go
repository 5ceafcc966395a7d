package health

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
)

// Evidence is the readings that a verdict rests on.
var Evidence = gpu.Span(gpu.RecoveryAction, gpu.FabricHealth).Or(gpu.SetOf(
	gpu.ECCUncorrected, gpu.DRAMUncorrected, gpu.ClockReasons, gpu.PCIeWidth, gpu.PCIeMaxWidth, gpu.Energy,
	gpu.Utilization, gpu.EncoderUtilization, gpu.DecoderUtilization,
))

// Judge follows one GPU. A condition stays as it is while its readings are absent.
type Judge struct {
	Record *Record

	judged  bool
	holding [gpu.NumConditions]finding
	raised  []gpu.Condition
	// misses and slowdowns count collections in a row.
	misses, slowdowns int
	joiningSince      gpu.Opt[time.Time]
}

// finding is a condition, without its name, if it holds.
type finding = gpu.Opt[gpu.Condition]

func when(holds bool, state gpu.HealthState, action gpu.Action, detail string) finding {
	if !holds {
		return finding{}
	}
	return gpu.Some(gpu.Condition{State: state, Action: action, Detail: detail})
}

// recoveries is by the value of the reading RecoveryAction.
var recoveries = map[float64]finding{
	0: {},
	1: when(true, gpu.HealthFailed, gpu.ActionReset, "the driver asks for a GPU reset"),
	2: when(true, gpu.HealthFailed, gpu.ActionReboot, "the driver asks for a reboot"),
	3: when(true, gpu.HealthDegraded, gpu.ActionDrain, "the driver asks for peer-to-peer traffic to be stopped"),
	4: when(true, gpu.HealthDegraded, gpu.ActionReset, "the driver asks for a GPU reset once its work is done"),
	5: when(true, gpu.HealthDegraded, gpu.ActionCheckFabric, "the driver asks for the IMEX domain to be recovered"),
	6: when(true, gpu.HealthFailed, gpu.ActionReset, "the driver asks for a reset of the GPU's PCIe bus"),
	7: when(true, gpu.HealthFailed, gpu.ActionReboot, "the driver asks for a reboot of the whole system"),
}

func recoveryAsked(action float64) finding {
	if asked, known := recoveries[action]; known {
		return asked
	}
	return when(true, gpu.HealthDegraded, gpu.ActionWatch, fmt.Sprintf("the driver asks for recovery action %v; see nvidia-smi -q", action))
}

// Observe takes one collection: the raw readings that came, why the GPU as a whole did not answer, and what is around it.
func (j *Judge) Observe(now time.Time, device *gpu.Device, failure error, node *Node) {
	// One miss can be a GPU that is slow to wake.
	if errors.Is(failure, gpu.ErrUnresponsive) {
		j.misses++
		j.holding[gpu.ConditionUnresponsive] = when(j.misses > 1, gpu.HealthFailed, gpu.ActionReset, "a driver call to it has not returned")
		j.judged = j.judged || j.misses > 1
	} else {
		needsReset := errors.Is(failure, gpu.ErrNeedsReset)
		j.misses, j.judged, j.holding[gpu.ConditionUnresponsive] = 0, true, finding{}
		j.holding[gpu.ConditionLost] = when(failure != nil && !needsReset, gpu.HealthFailed, gpu.ActionReboot, "the driver cannot reach it")
		switch {
		case needsReset:
			j.holding[gpu.ConditionRecoveryAction] = recoveries[1]
		case failure == nil && device.Faults[gpu.RecoveryAction] != gpu.Failed:
			j.holding[gpu.ConditionRecoveryAction] = finding{} // unless the reading says otherwise
		}
	}
	recovery := device.Opt(gpu.RecoveryAction)
	if failure == nil {
		if logged := j.Record.noteAnswer(device); logged != 0 {
			recovery = gpu.Some(logged)
		}
	}
	if recovery.OK {
		j.holding[gpu.ConditionRecoveryAction] = recoveryAsked(recovery.Value)
	}
	j.observeMemory(device)
	j.observeClocks(device)
	j.observePCIe(device, node)
	j.observeNVLinks(device, node)
	j.observeFabric(now, device)
}

func (j *Judge) observeMemory(device *gpu.Device) {
	flag := func(name gpu.ConditionName, state gpu.HealthState, action gpu.Action, detail string, readings ...gpu.Reading) {
		var sum gpu.Opt[float64]
		gone := true // as after a change of MIG mode, which takes a reset
		for _, r := range readings {
			gpu.Add(&sum, device.Opt(r))
			gone = gone && device.Faults[r] == gpu.Unsupported
		}
		if sum.OK || gone && device.Partitioned {
			j.holding[name] = when(sum.Value > 0, state, action, detail)
		}
	}
	flag(gpu.ConditionUncorrectedECC, gpu.HealthDegraded, gpu.ActionReset, "memory has had errors that ECC could not correct", gpu.ECCUncorrected, gpu.DRAMUncorrected)
	flag(gpu.ConditionRemapPending, gpu.HealthPredictedFailure, gpu.ActionReset, "a bad memory row stays in use until a reset", gpu.RemapPending)
	flag(gpu.ConditionRemapFailed, gpu.HealthFailed, gpu.ActionReplace, "a bad memory row could not be replaced", gpu.RemapFailed)
	flag(gpu.ConditionPagesPending, gpu.HealthPredictedFailure, gpu.ActionReset, "a bad memory page stays in use until a reset", gpu.RetirementPending)
}

func (j *Judge) observeClocks(device *gpu.Device) {
	mask, ok := device.Get(gpu.ClockReasons)
	if !ok {
		return
	}
	reasons := gpu.Reasons(mask)
	// The general flag comes with the brake's, and also shows for a moment when the clocks change (nvml.h).
	if j.slowdowns++; reasons&gpu.ReasonHardwareSlowdown == 0 || reasons&gpu.ReasonPowerBrake != 0 {
		j.slowdowns = 0
	}
	j.holding[gpu.ConditionHardwareSlowdown] = when(reasons&gpu.ReasonHardwareThermal != 0 || j.slowdowns > 1,
		gpu.HealthDegraded, gpu.ActionCheckCooling, "the hardware is cutting its clocks to protect it")
	j.holding[gpu.ConditionPowerBrake] = when(reasons&gpu.ReasonPowerBrake != 0,
		gpu.HealthDegraded, gpu.ActionCheckPower, "the system's power brake is cutting its clocks")
}

// Verdict is absent until there is something to go by.
func (j *Judge) Verdict() gpu.Opt[gpu.Verdict] {
	j.holding[gpu.ConditionFatalXID] = j.Record.fatalXIDs()
	var v gpu.Verdict
	for name, f := range j.holding {
		if c, holds := f.Get(); holds {
			c.Name = gpu.ConditionName(name)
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
	return gpu.Opt[gpu.Verdict]{Value: v, OK: j.judged || len(v.Holding) > 0}
}

func like(a gpu.Condition) func(gpu.Condition) bool {
	return func(b gpu.Condition) bool { return a.Name == b.Name && a.Action == b.Action }
}
