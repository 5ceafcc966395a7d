package health

import (
	"time"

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
	// holdsFor is how long the collections must show that the condition has ended before it clears. It makes a part that
	// fails again and again one lasting condition.
	holdsFor time.Duration
	// holdsRelapse is true for a condition that clears at once the first time, but is held for relapseHold if it has come
	// back within that time.
	holdsRelapse bool
	// of says which devices the rule is for.
	of subject

	state  device.HealthState
	action device.Action
	detail string
	// drains is true if the condition makes the node unfit for new work. It never does with the action watch.
	drains bool
	// hardware is true if the condition, while it drains, is a fault of the GPU's own hardware that a reset may cure.
	// Those count towards repeated_fault.
	hardware bool
}

// relapseHold is how long a fault that comes and goes must stay away to have ended.
const relapseHold = 30 * time.Minute

type subject uint8

const (
	ofGPU subject = iota
	ofPort
	ofGPUAndPort
)

func (s subject) includes(other subject) bool { return s == other || s == ofGPUAndPort }

// table is a part of the table of conditions.
type table map[device.ConditionName]rule

// rules is the table of conditions. Each part stands beside its checks.
var rules = func() (all [device.NumConditions]rule) {
	for _, part := range []table{gpuRules, latchRules, memoryRules, pcieRules, nvlinkRules, fabricManagerRules, portRules} {
		for name, rule := range part {
			all[name] = rule
		}
	}
	return all
}()

// finding is the result of a check. Its state, action and detail replace the rule's where they are set.
type finding struct {
	outcome outcome
	state   device.HealthState
	action  device.Action
	detail  string
	// manyNodes is true if the cause may lie outside this node and strike many at once, as a switch that reboots does.
	// Such a finding does not drain.
	manyNodes bool
	// outlastsReset is true if there is no evidence, and a reset of the GPU is none either.
	outlastsReset bool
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

var gpuRules = table{
	// One bad call is no fault, and nor are two. The driver's own word that the GPU is lost counts at once.
	device.ConditionLost: {
		check: checkLost, inARow: 3,
		state: device.HealthFailed, action: device.ActionReboot, detail: "the driver cannot reach it", drains: true,
	},
	// It takes two missed collections in a row, since one can be a GPU that is slow to wake.
	device.ConditionUnresponsive: {
		check: checkUnresponsive,
		state: device.HealthFailed, action: device.ActionReset, detail: "a driver call to it has not returned", drains: true,
	},
	// The state, the action and the detail depend on what the driver asks for.
	device.ConditionRecoveryAction: {evidence: device.SetOf(device.RecoveryAction), check: checkRecovery, drains: true},
	// The general flag also shows for a moment whenever the clocks change (nvml.h).
	device.ConditionHardwareSlowdown: {
		evidence: device.SetOf(device.ClockReasons), check: checkSlowdown, inARow: 2,
		state: device.HealthDegraded, action: device.ActionCheckCooling, detail: "the hardware is cutting its clocks to protect it",
	},
	device.ConditionPowerBrake: {
		evidence: device.SetOf(device.ClockReasons), check: checkPowerBrake,
		state: device.HealthDegraded, action: device.ActionCheckPower, detail: "the system's power brake is cutting its clocks",
	},
}

// Evidence is the readings that verdicts rest on.
var Evidence = func() (all device.Set) {
	for i := range rules {
		all = all.Or(rules[i].evidence)
	}
	return all
}()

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
