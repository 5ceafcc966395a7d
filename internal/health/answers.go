package health

import (
	"errors"
	"math/bits"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// These are the checks of whether a GPU answers at all.

func (o *observation) timedOut() bool { return errors.Is(o.failure, device.ErrUnresponsive) }

// unreachable reports whether a GPU's failure fits one that has fallen off the bus. That can be any error at all.
func unreachable(failure error) bool {
	return failure != nil && !device.Unfinished(failure) && !errors.Is(failure, device.ErrNeedsReset)
}

func checkLost(o *observation) finding {
	switch {
	case o.timedOut():
		return finding{}
	case errors.Is(o.failure, device.ErrLost):
		return finding{outcome: certain}
	}
	return presentIf(unreachable(o.failure))
}

const (
	// A GPU is unsteady if it has stopped answering mostOutages times in the last outageWindow collections.
	mostOutages  = 3
	outageWindow = 30
)

// checkUnresponsive fails a GPU that is stuck, and marks one as degraded that misses collections again and again.
func checkUnresponsive(o *observation) finding {
	m, silent := o.memo, o.timedOut() || unreachable(o.failure)
	m.stuck = m.silent && o.timedOut() || m.stuck && silent
	if m.outages = m.outages << 1 & (1<<outageWindow - 1); silent && !m.silent || o.missed {
		m.outages |= 1
	}
	m.silent = silent
	switch {
	case m.stuck:
		return finding{outcome: certain}
	case bits.OnesCount32(m.outages) >= mostOutages:
		return finding{outcome: certain, state: device.HealthDegraded, action: device.ActionWatch, detail: "it misses collections again and again"}
	}
	return finding{outcome: absent}
}

func checkRecovery(o *observation) finding {
	asked := o.dev.Opt(device.RecoveryAction)
	if logged := o.record.loggedRecovery(); o.failure == nil && logged != 0 {
		asked = device.Some(logged)
	}
	// Where no reading says what the driver asks for, the request ends with the failure or the line that made it.
	wasIndirect := o.memo.indirectRecovery
	switch {
	case asked.OK:
		o.memo.indirectRecovery = !o.dev.Present().Has(device.RecoveryAction)
		condition, holds := o.node.vendor.Recovery(asked.Value).Get()
		return finding{
			outcome: presentIf(holds).outcome, state: condition.State, action: condition.Action, detail: condition.Detail,
			manyNodes: condition.Action == device.ActionCheckFabric,
		}
	case errors.Is(o.failure, device.ErrNeedsReset):
		o.memo.indirectRecovery = true
		return finding{outcome: present, state: device.HealthFailed, action: device.ActionReset, detail: "the driver asks for a GPU reset"}
	case o.failure == nil && wasIndirect:
		o.memo.indirectRecovery = false
		return finding{outcome: absent}
	}
	return finding{}
}
