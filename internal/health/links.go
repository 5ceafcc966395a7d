package health

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
)

const (
	// joinLimit is how long a GPU may take to join its fabric.
	joinLimit = 5 * time.Minute
	// leastAlike is how many GPUs of one model it takes for most of them to show what is normal.
	leastAlike = 4
)

// Node is what the verdict on one GPU needs to know of the others, and of the machine.
type Node struct {
	// GPUs has every GPU that is known, those that are not reported too.
	GPUs []gpu.Identity
	// PortWidth returns the most lanes that the PCIe port above a bus id allows, if that is known.
	PortWidth func(busID string) gpu.Opt[float64]
	// widths has the most lanes that each GPU has had, by model.
	widths map[string][]float64
}

// Add shows the node one GPU's readings. Add them all before the first is judged.
func (n *Node) Add(device *gpu.Device, record *Record) {
	if widest := record.noteWidth(device.Opt(gpu.PCIeWidth).Value); widest > 0 && device.Model != "" {
		if n.widths == nil {
			n.widths = map[string][]float64{}
		}
		n.widths[device.Model] = append(n.widths[device.Model], widest)
	}
}

// dueWidth returns the lanes that the machine shows a GPU to be due, or 0. NVML's maximum does not
// show that, since it is the GPU's own: a healthy card in a slot of eight lanes still says 16.
func (n *Node) dueWidth(device *gpu.Device, most float64) float64 {
	// The ports of a virtual machine are made up.
	if device.BareMetal {
		if port, known := n.PortWidth(device.BusID).Get(); known {
			return min(most, port)
		}
	}
	alike := slices.Sorted(slices.Values(n.widths[device.Model]))
	if len(alike) < leastAlike {
		return 0
	}
	return min(most, alike[(len(alike)-1)/2]) // more than half have at least this
}

func (j *Judge) observePCIe(device *gpu.Device, node *Node) {
	width, ok := device.Get(gpu.PCIeWidth)
	if !ok {
		return
	}
	due := j.Record.noteWidth(width)
	if most := device.Opt(gpu.PCIeMaxWidth).Value; due < most {
		due = max(due, node.dueWidth(device, most))
	}
	// An idle GPU may narrow its link to save power, which neither raises nor clears the condition.
	switch {
	case width >= due:
		j.holding[gpu.ConditionPCIeNarrow] = finding{}
	case underLoad(device):
		j.holding[gpu.ConditionPCIeNarrow] = when(true, gpu.HealthDegraded, gpu.ActionReseat,
			fmt.Sprintf("its PCIe link has %v of %v lanes under load", width, due))
	}
}

// underLoad wants the GPU to be at work now too, since utilization is a mean over the interval.
func underLoad(device *gpu.Device) bool {
	reasons, known := device.Get(gpu.ClockReasons)
	if gpu.Reasons(reasons)&gpu.ReasonIdle != 0 {
		return false
	}
	return device.Load() >= 0.1 || device.Partitioned && known
}

func (j *Judge) observeNVLinks(device *gpu.Device, node *Node) {
	mask, ok := device.Get(gpu.NVLinkMask)
	if hidden := device.Partitioned && device.Faults[gpu.NVLinkMask] == gpu.Unsupported; !ok && !hidden {
		return
	}
	offForMIG := func(far gpu.NVLinkEnd) bool { return node.offForMIG(device, far, mask == 0) }
	var links []string
	for _, link := range j.Record.noteLinks(uint64(mask), device.NVLinkEnds, offForMIG) {
		links = append(links, strconv.Itoa(link))
	}
	j.holding[gpu.ConditionNVLinkDown] = when(len(links) > 0, gpu.HealthDegraded, gpu.ActionReset, "NVLink "+strings.Join(links, ", ")+" went down")
}

// offForMIG reports whether MIG mode may have turned a link off, on this GPU or on the one at its far end.
func (n *Node) offForMIG(device *gpu.Device, far gpu.NVLinkEnd, allDown bool) bool {
	if device.Partitioned && allDown {
		return true
	}
	if peer := slices.IndexFunc(n.GPUs, func(id gpu.Identity) bool { return far.BusID != "" && id.BusID == far.BusID }); peer >= 0 {
		return n.GPUs[peer].Partitioned
	}
	// A virtual machine is told the host's address of the peer. With no address at all, a bridge still takes every link with it.
	mayBeBridged := !far.Switch && (far.BusID != "" || allDown)
	return mayBeBridged && slices.ContainsFunc(n.GPUs, func(id gpu.Identity) bool { return id.Partitioned && id.UUID != device.UUID })
}

var fabricDetails = map[gpu.Fabric]string{
	gpu.FabricJoining:   "it has not joined its NVLink fabric; is Fabric Manager running?",
	gpu.FabricLimited:   "its NVLink fabric has less than full bandwidth",
	gpu.FabricUnhealthy: "its NVLink fabric is unhealthy",
}

func (j *Judge) observeFabric(now time.Time, device *gpu.Device) {
	value, ok := device.Get(gpu.FabricHealth)
	if !ok {
		return
	}
	fabric := gpu.Fabric(value)
	if !j.joiningSince.OK {
		j.joiningSince.Value = now
	}
	j.joiningSince.OK = fabric == gpu.FabricJoining
	// These neither raise nor clear the condition.
	if inTime := j.joiningSince.OK && now.Sub(j.joiningSince.Value) <= joinLimit; inTime || fabric == gpu.FabricUnused {
		return
	}
	j.holding[gpu.ConditionFabricUnhealthy] = when(fabric != gpu.FabricHealthy, gpu.HealthDegraded, gpu.ActionCheckFabric, fabricDetails[fabric])
}
