package health

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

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

func checkNVLinks(o *observation) finding {
	hiddenByMIG := o.dev.Partitioned && o.dev.Faults[device.NVLinkUp] == device.Unsupported
	if !o.dev.Present().Has(device.NVLinkUp) && !hiddenByMIG {
		return finding{}
	}
	var up uint64
	for link, isUp := range o.dev.Each(device.NVLinkUp) {
		up |= uint64(isUp) << link
	}
	offForMIG := func(far device.NVLinkEnd) bool { return o.node.offForMIG(o.dev, far, up == 0) }
	var down []string
	for _, link := range o.record.noteLinks(up, o.dev.NVLinkEnds, offForMIG) {
		down = append(down, strconv.Itoa(link))
	}
	if len(down) == 0 {
		return finding{outcome: absent}
	}
	return finding{outcome: present, detail: "NVLink " + strings.Join(down, ", ") + " went down"}
}

// joinLimit is how long a GPU may take to join its fabric.
const joinLimit = 5 * time.Minute

var fabricDetails = map[device.Fabric]string{
	device.FabricJoining:   "it has not joined its NVLink fabric; is Fabric Manager running?",
	device.FabricLimited:   "its NVLink fabric has less than full bandwidth",
	device.FabricUnhealthy: "its NVLink fabric is unhealthy",
}

func checkFabric(o *observation) finding {
	value, ok := o.dev.Get(device.FabricHealth)
	if !ok {
		return finding{}
	}
	fabric, since := device.Fabric(value), &o.memo.joiningSince
	if !since.OK {
		since.Value = o.now
	}
	since.OK = fabric == device.FabricJoining
	if joiningInTime := since.OK && o.now.Sub(since.Value) <= joinLimit; joiningInTime || fabric == device.FabricUnused {
		return finding{}
	}
	return finding{outcome: presentIf(fabric != device.FabricHealthy).outcome, detail: fabricDetails[fabric]}
}
