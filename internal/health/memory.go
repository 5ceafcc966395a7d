package health

import (
	"time"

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
	device.ConditionRepairPending: aboveZero(device.SetOf(device.RepairPending),
		device.HealthPredictedFailure, device.ActionReset, "a bad memory channel or TPC stays in use until a reset"),
	device.ConditionUnrepairable: aboveZero(device.SetOf(device.MemoryUnrepairable),
		device.HealthFailed, device.ActionReplace, "its memory has a fault that cannot be repaired"),
	device.ConditionInfoROMCorrupt: aboveZero(device.SetOf(device.InfoROMCorrupt),
		device.HealthDegraded, device.ActionWatch, "its InfoROM, which records memory errors and repairs, is corrupt"),
	device.ConditionSRAMErrors: {
		evidence: device.SetOf(device.SRAMThresholdExceeded, device.SRAMUncorrected, device.LifetimeSRAMUncorrected),
		check:    checkSRAM, state: device.HealthDegraded, action: device.ActionReset,
		detail: "its SRAM has had errors that ECC could not correct", drains: true, hardware: true,
	},
	device.ConditionSparesExhausted: {
		evidence: device.SetOf(device.BanksWithoutSpares, device.RowsRemappedUncorrected,
			device.PagesRetiredCorrected, device.PagesRetiredUncorrected),
		check: checkSpares, state: device.HealthPredictedFailure, action: device.ActionReplace, drains: true,
	},
	device.ConditionCorrectedECC: {
		evidence: device.SetOf(device.ECCCorrected), check: checkCorrectedECC, holdsFor: 30 * time.Minute,
		state: device.HealthDegraded, action: device.ActionWatch, detail: "ECC is correcting errors at a very high rate",
	},
}

// memoryMemo is what the checks of memory keep from one collection to the next.
type memoryMemo struct {
	corrected, retiredPages growth
	resetSeen               time.Time
}

// aboveZero returns the rule of a condition that holds while any of some counts or flags is above 0.
func aboveZero(readings device.Set, state device.HealthState, action device.Action, detail string) rule {
	check := func(o *observation) finding {
		var sum device.Opt[float64]
		for r := range readings.All {
			device.Add(&sum, o.dev.Opt(r))
		}
		if !sum.OK || sum.Value == 0 && o.held.OK && o.failedToRead(readings) {
			return finding{}
		}
		return presentIf(sum.Value > 0)
	}
	return rule{
		evidence: readings, check: check, state: state, action: action, detail: detail, drains: true, hardware: action == device.ActionReset,
	}
}

// failedToRead reports whether the driver has failed to give one of some readings that it supports.
func (o *observation) failedToRead(readings device.Set) bool {
	for r := range readings.All {
		if o.dev.Faults[r] > device.Missing {
			return true
		}
	}
	return false
}

// mostSRAMErrors is how many uncorrected errors of SRAM a GPU may have in its life before one more is a bad sign.
const mostSRAMErrors = 4

// checkSRAM goes by the driver's own threshold, which only root can read, and otherwise by the counters.
func checkSRAM(o *observation) finding {
	exceeded, count := o.dev.Opt(device.SRAMThresholdExceeded), o.dev.Opt(device.SRAMUncorrected)
	switch {
	case exceeded.Value > 0:
		return finding{
			outcome: present, state: device.HealthPredictedFailure, action: device.ActionReplace,
			detail: "its SRAM has had more errors than NVIDIA allows",
		}
	case o.held.OK && o.held.Value.Action == device.ActionReplace:
		if !exceeded.OK {
			return finding{} // only the flag takes back what the flag has shown
		}
	case !count.OK:
		return finding{}
	}
	if lifetime := o.dev.Opt(device.LifetimeSRAMUncorrected); count.Value > 0 && lifetime.Value > mostSRAMErrors {
		return finding{outcome: present, state: device.HealthPredictedFailure, detail: "its SRAM keeps having errors that ECC cannot correct"}
	}
	return presentIf(count.Value > 0)
}

// These are DCGM's limits (DcgmGPUHardwareLimits.h).
const (
	mostRemappedRows = 512
	mostRetiredPages = 63
	// Past manyBadPages that were retired for uncorrected errors, retiringFast is too fast.
	manyBadPages = 15
)

var retiringFast = threshold{2, 7 * 24 * time.Hour}

func checkSpares(o *observation) finding {
	banks, badPages := o.dev.Opt(device.BanksWithoutSpares), o.dev.Opt(device.PagesRetiredUncorrected)
	retiring := badPages.OK && o.memo.memory.retiredPages.observe(o.now, badPages.Value, 0, retiringFast) == present
	switch {
	case o.dev.Opt(device.RowsRemappedUncorrected).Value >= mostRemappedRows:
		return finding{outcome: present, detail: "it has replaced as many bad memory rows as it can"}
	case badPages.Value+o.dev.Opt(device.PagesRetiredCorrected).Value >= mostRetiredPages:
		return finding{outcome: present, detail: "it has retired as many bad memory pages as it can"}
	case badPages.Value > manyBadPages && retiring:
		return finding{outcome: present, detail: "it has retired many bad memory pages, and goes on retiring more"}
	case o.held.OK && o.held.Value.Action == device.ActionReplace && !o.dev.Opt(device.RowsRemappedUncorrected).OK &&
		(!badPages.OK || !o.dev.Opt(device.PagesRetiredCorrected).OK):
		return finding{} // only the counts take back what the counts have shown
	case banks.Value > 0:
		// It works as before, until that very bank has another bad row.
		return finding{outcome: present, action: device.ActionWatch, detail: "a memory bank has no spare row left"}
	case banks.OK, badPages.OK && badPages.Value <= manyBadPages:
		return finding{outcome: absent}
	}
	return finding{}
}

// correctedStorm is 100 errors a second. Stray ones are normal, and so is a burst from one weak cell.
var correctedStorm = threshold{60_000, 10 * time.Minute}

func checkCorrectedECC(o *observation) finding {
	count, ok := o.dev.Get(device.ECCCorrected)
	if !ok {
		return finding{}
	}
	m := &o.memo.memory
	if !o.dev.ResetSeen.Equal(m.resetSeen) {
		m.corrected, m.resetSeen = growth{}, o.dev.ResetSeen
	}
	return finding{outcome: m.corrected.observe(o.now, count, 0, correctedStorm)}
}
