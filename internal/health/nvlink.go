package health

import (
	"iter"
	"math/bits"
	"strconv"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

var nvlinkRules = table{
	// Only a link that has never come up waits for a second collection, and only while it may still be training.
	device.ConditionNVLinkDown: {
		evidence: device.SetOf(device.NVLinkUp, device.FabricHealth), check: checkLinksDown, inARow: 2,
		state: device.HealthDegraded, action: device.ActionReset, drains: true, hardware: true,
	},
	device.ConditionNVLinkFlapping: {
		evidence: device.SetOf(device.NVLinkUp), check: checkFlapping, holdsFor: linkFlapWindow,
		state: device.HealthDegraded, action: device.ActionReset, drains: true, hardware: true,
	},
	device.ConditionNVLinkErrors: {
		evidence: linkErrorEvidence, check: checkLinkErrors, holdsFor: linkErrorsHold,
		state: device.HealthDegraded, action: device.ActionReset, drains: true, hardware: true,
	},
	device.ConditionFabricUnhealthy: {
		evidence: device.SetOf(device.FabricHealth), check: checkFabric, holdsRelapse: true,
		state: device.HealthDegraded, action: device.ActionCheckFabric, drains: true,
	},
}

// nvlinkMemo is what the checks of NVLink keep from one collection to the next.
type nvlinkMemo struct {
	down   linksDownMemo
	flaps  flapMemo
	errors linkErrorsMemo
}

// linkStates has a bit for each link that has given its state.
type linkStates struct{ up, down uint64 }

func statesOf(dev *device.Device) (states linkStates, known bool) {
	for link, isUp := range dev.Each(device.NVLinkUp) {
		if isUp == 1 {
			states.up |= 1 << link
		} else {
			states.down |= 1 << link
		}
	}
	return states, dev.Present().Has(device.NVLinkUp)
}

func eachLink(mask uint64) iter.Seq[int] {
	return func(yield func(int) bool) {
		for rest := mask; rest != 0; rest &= rest - 1 {
			if !yield(bits.TrailingZeros64(rest)) {
				return
			}
		}
	}
}

// nameLinks gives a mask in words, as in "NVLink 3, 7".
func nameLinks(mask uint64) string {
	var numbers []string
	for link := range eachLink(mask) {
		numbers = append(numbers, strconv.Itoa(link))
	}
	return "NVLink " + strings.Join(numbers, ", ")
}

// linkedPeers yields the other GPUs of a GPU's model that have given the states of their links, and are not in MIG mode.
func (n *node) linkedPeers(dev *device.Device) iter.Seq[*device.Device] {
	return func(yield func(*device.Device) bool) {
		for i := range n.gpus {
			gpu := &n.gpus[i]
			isPeer := gpu.Key != dev.Key && gpu.Model == dev.Model && gpu.Model != "" && !gpu.Partitioned
			if isPeer && len(gpu.Devices) > 0 && gpu.Devices[0].Present().Has(device.NVLinkUp) && !yield(&gpu.Devices[0]) {
				return
			}
		}
	}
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
	// The switches of an HGX board are the node's own. With less bandwidth the GPU still works.
	return finding{
		outcome: presentIf(fabric != device.FabricHealthy).outcome, detail: fabricDetails[fabric],
		manyNodes: o.dev.RackFabric || fabric == device.FabricLimited,
	}
}
