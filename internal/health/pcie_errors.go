package health

import (
	"math"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// pcieErrorWindow is the time in which the counts of a pcieErrorKind must be reached.
const pcieErrorWindow = 5 * time.Minute

// pcieErrorKind says how many errors of a kind call for the action watch, and how many for work on the hardware.
type pcieErrorKind struct {
	watch, mend float64
	// ceiling is where the counter stops, or 0.
	ceiling float64
	// fromRetraining is true if a sound link has such errors when it changes its speed to save power.
	fromRetraining bool
	detail         string
}

const (
	// manyCorrected is above DCGM's bound for any link, which is a bit error rate of 1e-12: 31 replays a minute for 16
	// lanes of generation 5. Healthy H100s have also been seen with up to 174 replays in all.
	manyCorrected  = 500
	stormCorrected = 10_000
	// never is for errors that software can cause, and that the counter does not tell from the hardware's.
	never = math.MaxFloat64
)

var driverErrorKinds = []struct {
	reading device.Reading
	pcieErrorKind
}{
	{device.PCIeFatalErrors, pcieErrorKind{1, 1, math.MaxUint8, false, "the driver counts fatal PCIe errors"}},
	{device.PCIeNonFatalErrors, pcieErrorKind{1, never, math.MaxUint8, false, "the driver counts non-fatal PCIe errors"}},
	{device.PCIeReplays, pcieErrorKind{manyCorrected, stormCorrected, 0, true, "the driver counts many PCIe replays"}},
	{device.PCIeCorrectableErrors, pcieErrorKind{manyCorrected, never, 0, true, "the driver counts many correctable PCIe errors"}},
}

// A job's bad access can end in a completion's timeout, so no non-fatal error is surely the hardware's.
var aerKinds = [device.NumAERSeverities]pcieErrorKind{
	device.AERCorrectable: {manyCorrected, stormCorrected, 0, true, "the kernel counts many correctable PCIe errors at "},
	device.AERNonFatal:    {1, never, 0, false, "the kernel counts non-fatal PCIe errors at "},
	device.AERFatal:       {1, 1, 0, false, "the kernel counts fatal PCIe errors at "},
}

// pcieErrorMemo is what checkPCIeErrors keeps from one collection to the next.
type pcieErrorMemo struct {
	// since is the reset of the GPU from which the counters are followed.
	since    time.Time
	counters map[pcieCounter]*growth
	// recoveries is the driver's count of them, and retrained the last collection that found the link saving power.
	recoveries device.Opt[float64]
	retrained  time.Time
	// heldShown is when the counter that the condition names last reached its count.
	heldShown time.Time
}

// pcieCounter names a counter. Those of the driver have no bus id.
type pcieCounter struct {
	kind  *pcieErrorKind
	busID string
}

func checkPCIeErrors(o *observation) finding {
	m, all := &o.memo.pcie.errors, pathFindings{held: o.held}
	if o.dev != nil {
		m.noteGPU(o)
		for i := range driverErrorKinds {
			kind := &driverErrorKinds[i]
			if value, ok := o.dev.Get(kind.reading); ok {
				m.judge(o, &all, pcieCounter{kind: &kind.pcieErrorKind}, o.now, value, true)
			}
		}
	}
	ends := 0
	for end := range o.pciePath().Ends() {
		ends++
		for severity, count := range end.Errors {
			// A count from before a reset is no starting point, since the reset itself takes the link down.
			if count.OK && !count.Value.Time.Before(m.since) {
				m.judge(o, &all, pcieCounter{&aerKinds[severity], end.BusID}, count.Value.Time, count.Value.Hardware, ends <= 2)
			}
		}
	}
	return m.steady(o, &all)
}

// noteGPU begins anew after a reset, and notes whether the GPU's link may be changing its speed to save power.
func (m *pcieErrorMemo) noteGPU(o *observation) {
	if o.dev.ResetSeen.After(m.since) {
		m.since, m.counters = o.dev.ResetSeen, nil
	}
	generation, recoveries := o.dev.Opt(device.PCIeGeneration), o.dev.Opt(device.PCIeRecoveries)
	lowered := generation.OK && generation.Value < o.record.noteGeneration(generation.Value) || generation == device.Some(1.0)
	recovered := m.recoveries.OK && recoveries.Value > m.recoveries.Value
	if m.recoveries = recoveries; (lowered || recovered) && (!o.underLoad(LoadForWidth) || o.inLowPowerState()) {
		m.retrained = o.now
	}
}

// judge adds the finding about a counter. onOwnLink is true if it counts at an end of the device's own link.
func (m *pcieErrorMemo) judge(o *observation, all *pathFindings, c pcieCounter, at time.Time, value float64, onOwnLink bool) {
	g := m.counters[c]
	if g == nil {
		if m.counters == nil {
			m.counters = map[pcieCounter]*growth{}
		}
		g = &growth{}
		m.counters[c] = g
	}
	if c.kind.fromRetraining && onOwnLink && !m.retrained.Before(g.lastAt) {
		g.last = value // what it has gained since the last reading does not count
	}
	found := finding{outcome: g.observe(at, value, c.kind.ceiling, threshold{c.kind.watch, pcieErrorWindow})}
	if found.outcome == present {
		if found.action = device.ActionWatch; g.since(at.Add(-pcieErrorWindow)) >= c.kind.mend {
			found.action = o.mendPCIe()
		}
	}
	all.add(found, func() string { return c.kind.detail + c.busID })
}

// steady keeps the condition's action and detail until something graver comes, or its own counter has been below its
// count for the time of the hold. So bursts on several counters are not each an event, and a lesser one lifts no drain.
func (m *pcieErrorMemo) steady(o *observation, all *pathFindings) finding {
	found, held := all.result(), o.held.Value
	hasEased := all.blamed.outcome != noEvidence && all.blamed.action < held.Action
	if !hasEased || m.heldShown.IsZero() {
		m.heldShown = o.now
	}
	if found.outcome != present || !o.held.OK {
		return found
	}
	if found.action <= held.Action && o.now.Sub(m.heldShown) < pcieHold {
		return finding{outcome: present, action: held.Action, detail: held.Detail}
	}
	m.heldShown = o.now
	return found
}
