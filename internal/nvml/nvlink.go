//go:build linux && cgo

package nvml

import (
	"math/bits"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// maxLinks is the number of bits in a mask of links. A Rubin GPU has 36 links.
const maxLinks = 64

var (
	// linkReadings are the readings that come from the states of the links.
	linkReadings = device.SetOf(device.NVLinksUp, device.NVLinksDown, device.NVLinkUp)
	allNVLink    = device.OfPart(device.NVLink).Without(device.Derived())
	// linkState is 0 down, 1 up, 2 asleep or 3 trained but closed to traffic, which counts as down.
	linkState = unit{1, 1, 0, 3}
)

// countLinks asks the driver how many links there are, until it has answered. While the number is unknown, it takes the
// NVLink readings out of the present read.
func (d *handle) countLinks() {
	if d.fields.links.OK || !d.read.want.Meets(allNVLink) {
		return
	}
	entry := []nvml.FieldValue{{FieldId: nvml.FI_DEV_NVLINK_LINK_COUNT}}
	fault := d.getFieldValues(entry)
	answered := fault == device.NoFault
	if answered {
		fault = faultOf(returnOf(&entry[0]))
	}
	count := valueOf(&entry[0])
	if fault == device.NoFault && count >= 1 && count <= maxLinks {
		d.fields.links = device.Some(int(count))
		return
	}
	if answered && returnOf(&entry[0]) == untouched {
		fault = device.Unsupported // but it is asked again in the next read
	} else if fault <= device.Missing {
		d.fields.links = device.Some(0)
		d.excluded = d.excluded.Or(allNVLink)
	}
	d.read.out.Fail(d.read.want.And(allNVLink), max(fault, device.Unsupported))
	d.read.want = d.read.want.Without(allNVLink)
}

// readLinkStates is for drivers that lack the state field. It takes one call for each link.
func readLinkStates(d *handle) nvml.Return {
	return d.putLinks(func(link int) (float64, nvml.Return) {
		state, ret := d.nv.GetNvLinkState(link)
		return float64(state), ret
	})
}

// putLinks counts the links by state. One that has given its state before and is
// now unsupported is down; one that never has is neither up nor down.
func (d *handle) putLinks(stateOf func(link int) (float64, nvml.Return)) nvml.Return {
	var answered, up uint64
	for link := range d.fields.links.Value {
		state, ret := stateOf(link)
		if faultOf(ret) == device.Unsupported {
			continue
		}
		if ret != nvml.SUCCESS {
			return ret
		}
		if _, ok := linkState.convert(state); !ok {
			return nvml.ERROR_UNKNOWN
		}
		answered |= 1 << link
		if state == nvml.NVLINK_STATE_ACTIVE || state == nvml.NVLINK_STATE_SLEEP {
			up |= 1 << link
		}
	}
	if answered|d.fields.knownLinks == 0 {
		return nvml.ERROR_NOT_SUPPORTED
	}
	d.fields.knownLinks, d.linkEnds.up = d.fields.knownLinks|answered, up
	d.put(device.NVLinksUp, unitless, float64(bits.OnesCount64(up)))
	for link := range d.fields.links.Value {
		if d.fields.knownLinks>>link&1 == 1 && d.read.want.Has(device.NVLinkUp) {
			d.read.out.PutAt(device.NVLinkUp, link, float64(up>>link&1))
		}
	}
	d.put(device.NVLinksDown, unitless, float64(bits.OnesCount64(d.fields.knownLinks&^up)))
	return nvml.SUCCESS
}
