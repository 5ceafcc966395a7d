package health

import (
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// rule is one row of the table of conditions.
type rule struct {
	// evidence is the readings that check looks at.
	evidence device.Set
	// check says whether a collection shows the condition, shows that it has cleared, or shows neither.
	check func(*observation) finding
	// inARow is how many collections in a row must show the condition, if one is not enough.
	inARow int

	state  device.HealthState
	action device.Action
	detail string
}

// finding is the result of a check. Its state, action and detail replace the rule's where they are set.
type finding struct {
	outcome outcome
	state   device.HealthState
	action  device.Action
	detail  string
}

type outcome uint8

const (
	// noEvidence leaves the condition as it is. A missing reading neither raises nor clears one.
	noEvidence outcome = iota
	absent
	present
	// certain raises the condition without waiting for the rule's inARow.
	certain
)

func presentIf(holds bool) finding {
	if holds {
		return finding{outcome: present}
	}
	return finding{outcome: absent}
}

var rules = [device.NumConditions]rule{
	// One bad call is no fault, and nor are two. The driver's own word that the GPU is lost counts at once.
	device.ConditionLost: {
		check: checkLost, inARow: 3,
		state: device.HealthFailed, action: device.ActionReboot, detail: "the driver cannot reach it",
	},
	// It takes two missed collections in a row, since one can be a GPU that is slow to wake.
	device.ConditionUnresponsive: {
		check: checkUnresponsive,
		state: device.HealthFailed, action: device.ActionReset, detail: "a driver call to it has not returned",
	},
	// The state, the action and the detail depend on what the driver asks for.
	device.ConditionRecoveryAction: {evidence: device.SetOf(device.RecoveryAction), check: checkRecovery},
	// The action and the detail are the XIDs'. The evidence is that of a reset, which clears them.
	device.ConditionFatalXID: {
		evidence: device.SetOf(device.Energy, device.RecoveryAction),
		check:    func(o *observation) finding { return o.record.checkFatalXIDs() },
		state:    device.HealthFailed,
	},

	device.ConditionUncorrectedECC: aboveZero(device.SetOf(device.ECCUncorrected, device.DRAMUncorrected),
		device.HealthDegraded, device.ActionReset, "memory has had errors that ECC could not correct"),
	device.ConditionRemapPending: aboveZero(device.SetOf(device.RemapPending),
		device.HealthPredictedFailure, device.ActionReset, "a bad memory row stays in use until a reset"),
	device.ConditionRemapFailed: aboveZero(device.SetOf(device.RemapFailed),
		device.HealthFailed, device.ActionReplace, "a bad memory row could not be replaced"),
	device.ConditionPagesPending: aboveZero(device.SetOf(device.RetirementPending),
		device.HealthPredictedFailure, device.ActionReset, "a bad memory page stays in use until a reset"),

	// The general flag also shows for a moment whenever the clocks change (nvml.h).
	device.ConditionHardwareSlowdown: {
		evidence: device.SetOf(device.ClockReasons), check: checkSlowdown, inARow: 2,
		state: device.HealthDegraded, action: device.ActionCheckCooling, detail: "the hardware is cutting its clocks to protect it",
	},
	device.ConditionPowerBrake: {
		evidence: device.SetOf(device.ClockReasons), check: checkPowerBrake,
		state: device.HealthDegraded, action: device.ActionCheckPower, detail: "the system's power brake is cutting its clocks",
	},

	device.ConditionPCIeNarrow: {
		evidence: device.SetOf(device.PCIeWidth, device.PCIeMaxWidth, device.ClockReasons,
			device.Utilization, device.EncoderUtilization, device.DecoderUtilization),
		check: checkPCIeWidth, state: device.HealthDegraded, action: device.ActionReseat,
	},
	device.ConditionNVLinkDown: {
		evidence: device.SetOf(device.NVLinkUp), check: checkNVLinks,
		state: device.HealthDegraded, action: device.ActionReset,
	},
	device.ConditionFabricUnhealthy: {
		evidence: device.SetOf(device.FabricHealth), check: checkFabric,
		state: device.HealthDegraded, action: device.ActionCheckFabric,
	},
}

// Evidence is the readings that verdicts rest on.
var Evidence = func() (all device.Set) {
	for i := range rules {
		all = all.Or(rules[i].evidence)
	}
	return all
}()

// aboveZero returns the rule of a condition that holds while any of some counts or flags is above 0.
func aboveZero(readings device.Set, state device.HealthState, action device.Action, detail string) rule {
	check := func(o *observation) finding {
		var sum device.Opt[float64]
		for r := range readings.All {
			device.Add(&sum, o.dev.Opt(r))
		}
		if !sum.OK {
			return finding{}
		}
		return presentIf(sum.Value > 0)
	}
	return rule{evidence: readings, check: check, state: state, action: action, detail: detail}
}

func (o *observation) throttles() (device.Throttles, bool) {
	mask, known := o.dev.Get(device.ClockReasons)
	return o.node.vendor.Throttles(mask), known
}

func checkSlowdown(o *observation) finding {
	switch reasons, known := o.throttles(); {
	case !known:
		return finding{}
	case reasons.Has(device.HardwareThermal):
		return finding{outcome: certain}
	default:
		// The power brake sets the general flag too, and is a condition of its own.
		return presentIf(reasons.Has(device.HardwareSlowdown) && !reasons.Has(device.PowerBrake))
	}
}

func checkPowerBrake(o *observation) finding {
	reasons, known := o.throttles()
	if !known {
		return finding{}
	}
	return presentIf(reasons.Has(device.PowerBrake))
}
