package health

import (
	"fmt"
	"slices"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

var pcieRules = table{
	device.ConditionPCIeNarrow: {
		evidence: device.SetOf(device.PCIeWidth, device.PCIeMaxWidth, device.ClockReasons,
			device.Utilization, device.EncoderUtilization, device.DecoderUtilization),
		check: checkPCIeWidth, state: device.HealthDegraded, action: device.ActionReseat, drains: true,
	},
}

// pcieMemo is what the checks of PCIe keep from one collection to the next.
type pcieMemo struct{}

func checkPCIeWidth(o *observation) finding {
	width, ok := o.dev.Get(device.PCIeWidth)
	if !ok {
		return finding{}
	}
	expected := o.record.noteWidth(width)
	if maximum := o.dev.Opt(device.PCIeMaxWidth).Value; expected < maximum {
		expected = max(expected, o.node.expectedWidth(o.dev, maximum))
	}
	switch {
	case width >= expected:
		return finding{outcome: absent}
	case o.underLoad():
		return finding{outcome: present, detail: fmt.Sprintf("its PCIe link has %v of %v lanes under load", width, expected)}
	}
	return finding{} // an idle GPU may narrow its link to save power
}

// underLoad reports whether the GPU is at work now. Its utilization alone does not, being a mean over the interval.
func (o *observation) underLoad() bool {
	reasons, known := o.throttles()
	// A GPU in MIG mode has no utilization of its own.
	return !reasons.Has(device.Idle) && (o.dev.Load() >= 0.1 || o.dev.Partitioned && known)
}

// expectedWidth returns the PCIe lanes that a GPU should have in this machine, or 0 if nothing shows that. The driver's
// maximum does not, since it is the GPU's own: a healthy card in a slot of eight lanes still gives 16.
func (n *node) expectedWidth(dev *device.Device, maximum float64) float64 {
	// The ports of a virtual machine are emulated, and their widths mean nothing.
	if dev.BareMetal {
		// While the host has not answered, the peers are no guide: this GPU's slot may be narrower than theirs.
		if port, answered := n.portWidth(dev.BusID); port.OK || !answered {
			return min(maximum, port.Value)
		}
	}
	peers := slices.Sorted(slices.Values(n.widths[dev.Model]))
	if len(peers) < leastPeers {
		return 0
	}
	return min(maximum, peers[(len(peers)-1)/2]) // more than half of them have at least this
}
