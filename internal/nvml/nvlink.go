//go:build linux && cgo

package nvml

import (
	"math"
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
	allC2C       = device.OfPart(device.C2C)
	// linkState is 0 down, 1 up, 2 asleep or 3 trained but closed to traffic, which counts as down.
	linkState = unit{1, 1, 0, 3}
)

// countLinks asks the driver how many links of one kind there are, until it has answered. While the number is unknown,
// it takes the readings about them out of the present read.
func (d *handle) countLinks(links *device.Opt[int], field uint32, readings device.Set) {
	if links.OK || !d.read.want.Meets(readings) {
		return
	}
	entry := []nvml.FieldValue{{FieldId: field}}
	fault := d.getFieldValues(entry)
	answered := fault == device.NoFault
	if answered {
		fault = faultOf(returnOf(&entry[0]))
	}
	count := valueOf(&entry[0])
	if fault == device.NoFault && count >= 1 && count <= maxLinks {
		*links = device.Some(int(count))
		return
	}
	if answered && returnOf(&entry[0]) == untouched {
		fault = device.Unsupported // but it is asked again in the next read
	} else if fault <= device.Missing {
		*links = device.Some(0)
		d.excluded = d.excluded.Or(readings)
	}
	d.read.out.Fail(d.read.want.And(readings), max(fault, device.Unsupported))
	d.read.want = d.read.want.Without(readings)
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

// retryFieldsOfNewLinks has the NVLink fields that were given up asked for again once a further link is up. A link that
// waits for Fabric Manager may have no counters yet.
func (d *handle) retryFieldsOfNewLinks() {
	b, up := &d.fields, d.linkEnds.up
	for i, f := range fields {
		if b.wereUp.OK && up&^b.wereUp.Value != 0 && allNVLink.Has(f.reading) {
			b.states[i].unavailable = device.NoFault
		}
	}
	if b.knownLinks != 0 {
		b.wereUp = device.Some(b.wereUp.Value | up)
	}
}

// putEachLink records a reading that has one entry for each link.
func (d *handle) putEachLink(r device.Reading, u unit, entries []nvml.FieldValue) nvml.Return {
	best := returnOf(&entries[0])
	for link := range entries {
		raw, ret := valueOf(&entries[link]), returnOf(&entries[link])
		if r == device.LinkEffectiveBER || r == device.LinkSymbolBER {
			raw = unpackBER(raw)
		}
		best = betterReturn(best, ret)
		switch value, possible := u.convert(raw); {
		case ret == untouched:
		case ret != nvml.SUCCESS:
			d.read.out.FailAt(r, faultOf(ret))
		case !possible:
			d.read.out.FailAt(r, device.Rejected)
		default:
			d.read.out.PutAt(r, link, value)
		}
	}
	return best
}

// unpackBER decodes a bit error ratio, which has its mantissa in bits 8 to 11 and its negative exponent in bits 0 to 7.
// The driver writes 0 as 15e-255. No link has carried enough bits for any ratio below 1e-30.
func unpackBER(packed float64) float64 {
	if !(packed >= 0 && packed < 1<<12) {
		return math.NaN()
	}
	mantissa, exponent := int(packed)>>8, int(packed)&0xFF
	if exponent > 30 {
		return 0
	}
	return float64(mantissa) / math.Pow10(exponent)
}
