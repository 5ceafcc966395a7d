package health

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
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
	GPUs []device.Identity
	// PortWidth returns the most lanes that the PCIe port above a bus id allows, if that is known.
	PortWidth func(busID string) device.Opt[float64]
	// widths has the most lanes that each GPU has had, by model.
	widths map[string][]float64
}

// Add shows the node one GPU's readings. Add them all before the first is judged.
func (n *Node) Add(dev *device.Device, record *Record) {
	if widest := record.noteWidth(dev.Opt(device.PCIeWidth).Value); widest > 0 && dev.Model != "" {
		if n.widths == nil {
			n.widths = map[string][]float64{}
		}
		n.widths[dev.Model] = append(n.widths[dev.Model], widest)
	}
}

// dueWidth returns the lanes that the machine shows a GPU to be due, or 0. NVML's maximum does not
// show that, since it is the GPU's own: a healthy card in a slot of eight lanes still says 16.
func (n *Node) dueWidth(dev *device.Device, most float64) float64 {
	// The ports of a virtual machine are made up.
	if dev.BareMetal {
		if port, known := n.PortWidth(dev.BusID).Get(); known {
			return min(most, port)
		}
	}
	alike := slices.Sorted(slices.Values(n.widths[dev.Model]))
	if len(alike) < leastAlike {
		return 0
	}
	return min(most, alike[(len(alike)-1)/2]) // more than half have at least this
}

func (j *Judge) observePCIe(dev *device.Device, node *Node) {
	width, ok := dev.Get(device.PCIeWidth)
	if !ok {
		return
	}
	due := j.Record.noteWidth(width)
	if most := dev.Opt(device.PCIeMaxWidth).Value; due < most {
		due = max(due, node.dueWidth(dev, most))
	}
	// An idle GPU may narrow its link to save power, which neither raises nor clears the condition.
	switch {
	case width >= due:
		j.holding[device.ConditionPCIeNarrow] = finding{}
	case j.underLoad(dev):
		j.holding[device.ConditionPCIeNarrow] = when(true, device.HealthDegraded, device.ActionReseat,
			fmt.Sprintf("its PCIe link has %v of %v lanes under load", width, due))
	}
}

// underLoad wants the GPU to be at work now too, since utilization is a mean over the interval.
func (j *Judge) underLoad(dev *device.Device) bool {
	reasons, known := dev.Get(device.ClockReasons)
	if j.Vendor.Throttles(reasons)&device.Idle != 0 {
		return false
	}
	return dev.Load() >= 0.1 || dev.Partitioned && known
}

func (j *Judge) observeNVLinks(dev *device.Device, node *Node) {
	var mask uint64
	for link, up := range dev.Each(device.NVLinkUp) {
		mask |= uint64(up) << link
	}
	ok := dev.Present().Has(device.NVLinkUp)
	if hidden := dev.Partitioned && dev.Faults[device.NVLinkUp] == device.Unsupported; !ok && !hidden {
		return
	}
	offForMIG := func(far device.NVLinkEnd) bool { return node.offForMIG(dev, far, mask == 0) }
	var links []string
	for _, link := range j.Record.noteLinks(mask, dev.NVLinkEnds, offForMIG) {
		links = append(links, strconv.Itoa(link))
	}
	j.holding[device.ConditionNVLinkDown] = when(len(links) > 0, device.HealthDegraded, device.ActionReset, "NVLink "+strings.Join(links, ", ")+" went down")
}

// offForMIG reports whether MIG mode may have turned a link off, on this GPU or on the one at its far end.
func (n *Node) offForMIG(dev *device.Device, far device.NVLinkEnd, allDown bool) bool {
	if dev.Partitioned && allDown {
		return true
	}
	if peer := slices.IndexFunc(n.GPUs, func(id device.Identity) bool { return far.BusID != "" && id.BusID == far.BusID }); peer >= 0 {
		return n.GPUs[peer].Partitioned
	}
	// A virtual machine is told the host's address of the peer. With no address at all, a bridge still takes every link with it.
	mayBeBridged := !far.Switch && (far.BusID != "" || allDown)
	return mayBeBridged && slices.ContainsFunc(n.GPUs, func(id device.Identity) bool { return id.Partitioned && id.UUID != dev.UUID })
}

var fabricDetails = map[device.Fabric]string{
	device.FabricJoining:   "it has not joined its NVLink fabric; is Fabric Manager running?",
	device.FabricLimited:   "its NVLink fabric has less than full bandwidth",
	device.FabricUnhealthy: "its NVLink fabric is unhealthy",
}

func (j *Judge) observeFabric(now time.Time, dev *device.Device) {
	value, ok := dev.Get(device.FabricHealth)
	if !ok {
		return
	}
	fabric := device.Fabric(value)
	if !j.joiningSince.OK {
		j.joiningSince.Value = now
	}
	j.joiningSince.OK = fabric == device.FabricJoining
	// These neither raise nor clear the condition.
	if inTime := j.joiningSince.OK && now.Sub(j.joiningSince.Value) <= joinLimit; inTime || fabric == device.FabricUnused {
		return
	}
	j.holding[device.ConditionFabricUnhealthy] = when(fabric != device.FabricHealthy, device.HealthDegraded, device.ActionCheckFabric, fabricDetails[fabric])
}
