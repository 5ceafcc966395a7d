package findings

import (
	"slices"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

var noWork, unusedGPU = []device.Cause{device.CauseNoWork}, []device.Cause{device.CauseUnusedGPU}

// observeIdleness shows a holder that does nothing on any device, and each device that a scheduler has given to a
// workload which works only on others.
func observeIdleness(uses []use) []observation {
	whole := observation{subject: subject{kind: device.FindingIdle}, evidence: shown, seconds: covered(uses), causes: noWork}
	if len(uses) == 1 {
		whole.device = uses[0].on.Key
	}
	isActive := func(u use) bool { return u.utilization().OK && !device.IsIdle(u.utilization()) }
	holds := func(u use) bool { return u.holding.GPUTime.OK }
	switch {
	case slices.ContainsFunc(uses, isActive) || !slices.ContainsFunc(uses, holds):
		whole.evidence = refuted
	case len(inState(uses, idle)) < len(uses):
		whole.evidence = untold
	}
	observed := []observation{whole}
	// The GPUs that rest during a stall are a part of that finding.
	worksElsewhere := slices.ContainsFunc(uses, func(u use) bool { return isActive(u) && u.state != spinning })
	for _, u := range uses {
		if !u.holding.Allocated || len(uses) == 1 {
			continue
		}
		o := observation{subject: subject{device.FindingIdle, u.on.Key}, seconds: u.holding.Covered, causes: unusedGPU, device: u.on.Key}
		if isActive(u) {
			o.evidence = refuted
		} else if u.state == idle && worksElsewhere {
			o.evidence = shown
		}
		observed = append(observed, o)
	}
	return observed
}
