package doctor

import (
	"cmp"
	"maps"
	"strconv"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Readings has all that the driver is asked for. The others are computed from these, and ProfilingWindow is the
// monitor's own measurement.
var Readings = device.Everything().Without(device.Derived()).Without(device.SetOf(device.ProfilingWindow))

const (
	statusOK         = "ok"
	statusUnanswered = "unanswered"
)

// readings lists how each reading of a device fared in the second collection. A reading that is asked for only once
// has the time of its call from the first.
func readings(vendor device.Vendor, first, second *device.Device) []Reading {
	all := []Reading{}
	for r := range Readings.All {
		fault := second.Faults[r]
		if !second.Present().Has(r) && !applies(r, fault, second) {
			continue
		}
		for _, l := range linesOf(r, fault, second) {
			listed := Reading{Name: l.name, Status: l.status(), Fix: vendor.ReadingRemedy(l.fault)}
			if r == device.SRAMThresholdExceeded && l.fault == device.Forbidden {
				listed.Fix = "Only root may read SRAMThresholdExceeded. Without it, sram_errors goes by the counts."
			}
			if took := cmp.Or(second.Took[r], first.Took[r]); took > 0 {
				listed.Seconds = new(took.Seconds())
			}
			all = append(all, listed)
		}
	}
	if fault := second.ChildrenFault; fault > device.Unsupported {
		all = append(all, Reading{Name: "MIGDevices", Status: fault.String(), Fix: vendor.ReadingRemedy(fault)})
	}
	return all
}

// applies reports whether the absence of a reading is worth a line.
func applies(r device.Reading, fault device.Fault, dev *device.Device) bool {
	switch {
	case r == device.Share:
		return fault > device.Unsupported // only a MIG device has a share
	case dev.Kind == device.MIG && fault == device.Unsupported:
		return false // most readings are those of its GPU
	case r == device.ProcessUtilization && fault == device.NoFault:
		noProcesses := dev.Partitioned || dev.Opt(device.ProcessCount) == device.Some(0.0)
		return !noProcesses
	}
	return true
}

// line is a reading, or one index of it.
type line struct {
	name    string
	present bool
	fault   device.Fault
}

func (l line) status() string {
	switch {
	case l.present:
		return statusOK
	case l.fault == device.NoFault:
		return statusUnanswered
	}
	return l.fault.String()
}

// lineNames has the readings whose line has another name than their own.
var lineNames = map[device.Reading]string{device.NVLinkUp: "NVLinkMask"}

// leastLines is how many indexes are listed even for a device that has fewer, so that all devices list the same names.
var leastLines = map[device.Index]int{device.ByFan: 8}

// linesOf returns one line for a reading, or one for each of its indexes, as in Fan0 and Fan1. All links share one.
func linesOf(r device.Reading, fault device.Fault, dev *device.Device) (lines []line) {
	present := dev.Present().Has(r)
	if index := r.Spec().Index; index == device.NotIndexed || index == device.ByLink {
		return []line{{cmp.Or(lineNames[r], r.String()), present, fault}}
	}
	values, count := maps.Collect(dev.Each(r)), leastLines[r.Spec().Index]
	for index := range values {
		count = max(count, index+1)
	}
	if present && fault == device.NoFault {
		fault = device.Unsupported // the device does not have the other indexes
	} else {
		count = max(count, len(values)+1) // leaves a line for the fault
	}
	// A reading has one fault for all its indexes. A serious one is listed at the first index with no value. Later ones
	// with no value are then left out, because each of them may have failed too, or may not exist.
	faultListed := false
	for index := range count {
		name := r.String() + strconv.Itoa(index)
		if _, hasValue := values[index]; hasValue {
			lines = append(lines, line{name: name, present: true})
		} else if !faultListed {
			lines, faultListed = append(lines, line{name: name, fault: fault}), fault > device.Missing
		}
	}
	return lines
}
