package health

import (
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

var memoryRules = table{
	device.ConditionUncorrectedECC: aboveZero(device.SetOf(device.ECCUncorrected, device.DRAMUncorrected),
		device.HealthDegraded, device.ActionReset, "memory has had errors that ECC could not correct"),
	device.ConditionRemapPending: aboveZero(device.SetOf(device.RemapPending),
		device.HealthPredictedFailure, device.ActionReset, "a bad memory row stays in use until a reset"),
	device.ConditionRemapFailed: aboveZero(device.SetOf(device.RemapFailed),
		device.HealthFailed, device.ActionReplace, "a bad memory row could not be replaced"),
	device.ConditionPagesPending: aboveZero(device.SetOf(device.RetirementPending),
		device.HealthPredictedFailure, device.ActionReset, "a bad memory page stays in use until a reset"),
}

// memoryMemo is what the checks of memory keep from one collection to the next.
type memoryMemo struct{}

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
	return rule{evidence: readings, check: check, state: state, action: action, detail: detail, drains: true}
}
