package health

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// latchRules has the conditions whose evidence is in a GPU's record, and can come between collections. Their readings
// are those that show a reset, which clears them.
var latchRules = table{
	// The actions and the details of these three are their latches'.
	device.ConditionFatalXID: {
		evidence: device.SetOf(device.Energy, device.RecoveryAction),
		check:    checkLatches(xidLatch), state: device.HealthFailed, drains: true,
	},
	device.ConditionSwitchFault: {
		evidence: device.SetOf(device.Energy, device.NVLinkUp),
		check:    checkLatches(switchLatch), state: device.HealthFailed, drains: true,
	},
	device.ConditionNVLinkDiscovery: {
		evidence: device.SetOf(device.NVLinkUp),
		check:    checkLatches(discoveryLatch), state: device.HealthDegraded, drains: true,
	},
	device.ConditionRepeatedFault: {
		check: checkRepeats, state: device.HealthPredictedFailure, action: device.ActionReplace, drains: true,
	},
}

// latch is a fault that is reported once, and stands until there is evidence of a reset that fits its action.
type latch struct {
	kind latchKind
	code int
	// A latch of another kind than an XID has only the Action and the Meaning.
	device.XIDEntry
	// at is when it came. Only a reset that is seen later clears it.
	at time.Time
	// unwatched is true for one that came while the GPU was not being read, until its energy is next read. A reset
	// that this reading shows may have come before the fault.
	unwatched bool
	// logged is how long after the boot it came, if it was found in the kernel log from before the start.
	logged device.Opt[time.Duration]
	// resetAsked is true once the driver has asked for a reset or a reboot after it.
	resetAsked bool
	// stalled is true once the driver has stalled after it.
	stalled bool
}

// latchKind says what has reported a fault. The values are stored.
type latchKind string

const (
	xidLatch       latchKind = ""
	switchLatch    latchKind = "sxid"
	discoveryLatch latchKind = "link_discovery"
)

// curedByReset reports whether a reset of the GPU is enough for a fault that calls for this action.
func curedByReset(action device.Action) bool { return action <= device.ActionReset }

// curedByReboot is the same for a reboot of the node.
func curedByReboot(action device.Action) bool { return action <= device.ActionReboot }

// before reports whether the fault came before a time, which is also given from the boot.
func (l *latch) before(at time.Time, sinceBoot time.Duration) bool {
	if l.logged.OK {
		return l.logged.Value < sinceBoot
	}
	return !l.at.After(at)
}

func (l *latch) isIgnored(ignored *device.Ignored) bool {
	return l.kind == xidLatch && slices.Contains(ignored.XIDs, l.code) || l.kind == switchLatch && slices.Contains(ignored.SXIDs, l.code)
}

// isHeededXID reports whether the latch is that of an XID which counts against the verdict.
func (l *latch) isHeededXID(ignored *device.Ignored) bool {
	return l.kind == xidLatch && !l.isIgnored(ignored) && !ignored.Has(device.ConditionFatalXID)
}

func (l *latch) detail() string {
	if l.kind == xidLatch {
		return fmt.Sprintf("XID %d: %s", l.code, l.Meaning)
	}
	return l.Meaning
}

func checkLatches(kind latchKind) func(*observation) finding {
	return func(o *observation) finding {
		o.record.mu.Lock()
		defer o.record.mu.Unlock()
		var action device.Action
		var details []string
		for i := range o.record.latches {
			if l := &o.record.latches[i]; l.kind == kind && !l.isIgnored(o.ignored) {
				action, details = max(action, l.Action), append(details, l.detail())
			}
		}
		return finding{outcome: presentIf(len(details) > 0).outcome, action: action, detail: strings.Join(details, "; ")}
	}
}
