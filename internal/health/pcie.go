package health

import (
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// pcieHold is how long PCIe errors must stay below their limit to have ended.
const pcieHold = 30 * time.Minute

var loadReadings = device.SetOf(device.ClockReasons, device.Utilization, device.EncoderUtilization, device.DecoderUtilization)

// Each finding has its own action and detail.
var pcieRules = table{
	device.ConditionPCIeNarrow: {
		evidence: loadReadings.Or(device.SetOf(device.PCIeWidth, device.PCIeMaxWidth)),
		check:    checkPCIeWidth, of: ofGPUAndPort, holdsRelapse: true, state: device.HealthDegraded, drains: true,
	},
	device.ConditionPCIeSlow: {
		evidence: loadReadings.Or(device.SetOf(device.PCIeGeneration, device.PCIeMaxGeneration, device.PerformanceState)),
		check:    checkPCIeSpeed, of: ofGPUAndPort, holdsRelapse: true, state: device.HealthDegraded, drains: true,
	},
	device.ConditionPCIeErrors: {
		evidence: device.SetOf(device.PCIeReplays, device.PCIeRecoveries,
			device.PCIeCorrectableErrors, device.PCIeNonFatalErrors, device.PCIeFatalErrors),
		check: checkPCIeErrors, of: ofGPUAndPort, holdsFor: pcieHold, state: device.HealthDegraded, drains: true,
	},
}

// pcieMemo is what the checks of PCIe keep from one collection to the next.
type pcieMemo struct {
	// timesSlow counts, by a link's place in the path, the collections under load in a row that have found it slow.
	timesSlow map[int]int
	errors    pcieErrorMemo
}

func (o *observation) pciePath() device.PCIePath {
	if o.port != nil {
		return o.port.PCIePath
	}
	return o.dev.PCIePath
}

// mendPCIe is the action for a fault on the path that calls for work on the hardware.
func (o *observation) mendPCIe() device.Action {
	if o.port != nil {
		return device.ActionCheckNetwork
	}
	return device.ActionReseat
}

// pathFindings makes one finding of those about the parts of a path. A condition's detail begins with the name of the
// part that raised it, and only evidence about that part clears it. The detail is saved, so that holds after a restart.
type pathFindings struct {
	held device.Opt[device.Condition]
	// gravest is the first with the most drastic action, and blamed is that about the part which held names.
	gravest, blamed finding
}

// add takes the finding about a part. Its detail is what follows the part's name.
func (f *pathFindings) add(found finding, part func() string) {
	if found.outcome != present && !f.held.OK {
		return
	}
	name := part()
	if found.detail = name + found.detail; f.held.OK && strings.HasPrefix(f.held.Value.Detail, name) {
		f.blamed = found
	}
	if found.outcome == present && found.action > f.gravest.action {
		f.gravest = found
	}
}

func (f *pathFindings) result() finding {
	switch {
	case f.blamed.outcome == present && f.blamed.action == f.gravest.action:
		return f.blamed
	case f.gravest.outcome == present:
		return f.gravest
	case f.held.OK:
		return f.blamed
	}
	return finding{outcome: absent}
}
