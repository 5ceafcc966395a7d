//go:build linux && cgo

package driver

import (
	"math/bits"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
)

// maxLinks is what a mask in a float64 holds. Rubin has 36.
const maxLinks = 52

var (
	linkReadings = gpu.SetOf(gpu.NVLinksUp, gpu.NVLinksDown, gpu.NVLinkMask)
	allNVLink    = gpu.Span(gpu.NVLinksUp, gpu.NVLinkSymbolErrors).Or(gpu.SetOf(gpu.NVLinkTransmitted, gpu.NVLinkReceived, gpu.NVLinkMask))
	// linkState is 0 down, 1 up, 2 asleep or 3 up with traffic disabled.
	linkState = unit{1, 1, 0, 3}
)

// countLinks asks the driver how many links there are, until it has said.
func (d *device) countLinks() {
	if d.fields.links.OK || !d.pass.want.Meets(allNVLink) {
		return
	}
	entry := []nvml.FieldValue{fieldEntry(nvml.FI_DEV_NVLINK_LINK_COUNT, 0)}
	fault := d.fetch(entry)
	if fault == gpu.NoFault {
		fault = faultOf(nvml.Return(entry[0].NvmlReturn))
	}
	count := decode(nvml.ValueType(entry[0].ValueType), entry[0].Value)
	if fault == gpu.NoFault && count >= 1 && count <= maxLinks {
		d.fields.links = gpu.Some(int(count))
		return
	}
	if fault <= gpu.Missing {
		d.fields.links = gpu.Some(0)
		d.never = d.never.Or(allNVLink)
	}
	d.pass.out.Fail(d.pass.want.And(allNVLink), max(fault, gpu.Unsupported))
	d.pass.want = d.pass.want.Without(allNVLink)
}

// readLinkStates serves drivers that lack the state field, at a call for each link.
func readLinkStates(d *device) nvml.Return {
	return d.putLinks(func(link int) (float64, nvml.Return) {
		state, ret := d.nv.GetNvLinkState(link)
		return float64(state), ret
	})
}

// putLinks counts the links by state. One that has given its state before and is
// now unsupported is down; one that never has is neither up nor down.
func (d *device) putLinks(stateOf func(link int) (float64, nvml.Return)) nvml.Return {
	var answered, up uint64
	for link := range d.fields.links.Value {
		state, ret := stateOf(link)
		if faultOf(ret) == gpu.Unsupported {
			continue
		}
		if ret != nvml.SUCCESS {
			return ret
		}
		if _, ok := linkState.convert(state); !ok {
			return nvml.ERROR_UNKNOWN
		}
		answered |= 1 << link
		if state != 0 {
			up |= 1 << link
		}
	}
	if answered|d.fields.knownLinks == 0 {
		return nvml.ERROR_NOT_SUPPORTED
	}
	d.fields.knownLinks |= answered
	d.put(gpu.NVLinksUp, tally, float64(bits.OnesCount64(up)))
	d.put(gpu.NVLinkMask, tally, float64(up))
	d.put(gpu.NVLinksDown, tally, float64(bits.OnesCount64(d.fields.knownLinks&^up)))
	return nvml.SUCCESS
}
