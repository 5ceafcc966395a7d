package health

import (
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

var latchRules = table{
	// The action and the detail are the XIDs'. The evidence is that of a reset, which clears them.
	device.ConditionFatalXID: {
		evidence: device.SetOf(device.Energy, device.RecoveryAction),
		check:    func(o *observation) finding { return o.record.checkFatalXIDs() },
		state:    device.HealthFailed, drains: true,
	},
}
