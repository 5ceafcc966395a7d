//go:build linux && cgo

package nvml

import (
	"maps"
	"math/bits"
	"strings"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// linkEnds is what is known of where a GPU's links lead. The driver answers only for a link that is up.
type linkEnds struct {
	// up and asked have a bit for each link.
	up, asked uint64
	known     map[int]device.NVLinkEnd
}

// remotePort is the far end's number for a link. An NVSwitch has 72 ports at most.
var remotePort = unit{1, 1, 0, 254}

// NVLinkEnds implements device.Handle. It asks once for each link.
func (d *handle) NVLinkEnds() map[int]device.NVLinkEnd {
	e := &d.linkEnds
	if e.up&^e.asked == 0 {
		return e.known
	}
	known := map[int]device.NVLinkEnd{} // a new map, since snapshots hold the old one
	maps.Copy(known, e.known)
	first := bits.TrailingZeros64(e.up)
	// A GPU's links all lead to switches, or none does.
	kind, answered := query(d, "nvmlDeviceGetNvLinkRemoteDeviceType", func() (nvml.IntNvLinkDeviceType, nvml.Return) {
		return d.nv.GetNvLinkRemoteDeviceType(first)
	})
	var toSwitches []int
	for todo := e.up &^ e.asked; todo != 0; todo &= todo - 1 {
		link := bits.TrailingZeros64(todo)
		end := device.NVLinkEnd{Switch: answered && kind == nvml.NVLINK_DEVICE_TYPE_SWITCH, BusID: d.remoteBusID(link)}
		if end.Switch && end.BusID != "" {
			toSwitches = append(toSwitches, link)
		}
		if end != (device.NVLinkEnd{}) {
			known[link] = end
		}
	}
	d.addRemotePorts(known, toSwitches)
	e.known, e.asked = known, e.asked|e.up
	return known
}

// remoteBusID returns "" for the placeholders of all ones and all zeros, which stand for a far end that is not on this
// machine's bus.
func (d *handle) remoteBusID(link int) string {
	pci, answered := query(d, "nvmlDeviceGetNvLinkRemotePciInfo_v2", func() (nvml.PciInfo, nvml.Return) {
		return d.nv.GetNvLinkRemotePciInfo(link)
	})
	id := busID(pci)
	if !answered || id == "00000000:00:00.0" || strings.Contains(id, ":FF:FF.") {
		return ""
	}
	return id
}

// addRemotePorts asks, in one call, which number each of the links has at its far end.
func (d *handle) addRemotePorts(ends map[int]device.NVLinkEnd, links []int) {
	entries := make([]nvml.FieldValue, len(links))
	for i, link := range links {
		entries[i] = nvml.FieldValue{FieldId: nvml.FI_DEV_NVLINK_REMOTE_NVLINK_ID, ScopeId: uint32(link)}
	}
	if d.getFieldValues(entries) != device.NoFault {
		return
	}
	for i, link := range links {
		if port, ok := remotePort.convert(valueOf(&entries[i])); ok && returnOf(&entries[i]) == nvml.SUCCESS {
			end := ends[link]
			end.Link = device.Some(int(port))
			ends[link] = end
		}
	}
}
