package health

import (
	"strconv"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

var nvlinkRules = table{
	device.ConditionNVLinkDown: {
		evidence: device.SetOf(device.NVLinkUp), check: checkNVLinks,
		state: device.HealthDegraded, action: device.ActionReset, drains: true, hardware: true,
	},
	device.ConditionFabricUnhealthy: {
		evidence: device.SetOf(device.FabricHealth), check: checkFabric,
		state: device.HealthDegraded, action: device.ActionCheckFabric,
	},
}

// nvlinkMemo is what the checks of NVLink keep from one collection to the next.
type nvlinkMemo struct{}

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

// offForMIG reports whether MIG mode may have turned an NVLink off, on this GPU or on the one at the link's far end.
func (n *node) offForMIG(dev *device.Device, far device.NVLinkEnd, allLinksDown bool) bool {
	if dev.Partitioned && allLinksDown {
		return true
	}
	otherPartitioned := false
	for i := range n.gpus {
		gpu := &n.gpus[i]
		if far.BusID != "" && gpu.BusID == far.BusID {
			return gpu.Partitioned
		}
		otherPartitioned = otherPartitioned || gpu.Partitioned && gpu.Key != dev.Key
	}
	// The far end is no GPU that we know by its bus id. It can still be one, since a virtual machine is told the bus id
	// that the peer has on the host. With no bus id at all, the sign of a bridge is that all links go down together.
	mayBeBridged := !far.Switch && (far.BusID != "" || allLinksDown)
	return mayBeBridged && otherPartitioned
}
