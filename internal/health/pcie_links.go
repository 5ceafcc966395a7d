package health

import (
	"fmt"
	"math"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// These are the checks of the width and the speed of PCIe links. The driver tells of a GPU's own link, and sysfs of the
// links above it and of all those of a port.

// LoadForWidth and LoadForSpeed are the utilizations from which a link is judged. An idle one may save power.
const (
	LoadForWidth = 0.1
	LoadForSpeed = 0.5
)

const (
	// slowInARow is how many collections under load must find a link slow.
	slowInARow = 3
	// slowestWorkingState is the last performance state with the link at full speed. A GeForce computes in P2, and
	// lowers its link by design in P5 and P8, where a light job can keep it busy (NVIDIA/open-gpu-kernel-modules#731).
	slowestWorkingState = 2
	// oldestSlot is the generation that any host of a newer GPU is taken to allow.
	oldestSlot = 3
)

func ownLink() string { return "its PCIe link" }

func checkPCIeWidth(o *observation) finding {
	all := pathFindings{held: o.held}
	if o.dev != nil {
		all.add(o.gpuWidth(), ownLink)
	}
	o.judgeLinks(&all, func(place int, link *device.PCIeLink) finding {
		switch adapter := o.port != nil && place == 0; { // an adapter keeps its lanes when it is idle
		case !link.Width.OK || !link.MaxWidth.OK:
		case link.Width.Value >= link.MaxWidth.Value:
			return finding{outcome: absent}
		case adapter || o.carriesLoad(link, LoadForWidth):
			detail := fmt.Sprintf(" has %v of %v lanes", link.Width.Value, link.MaxWidth.Value)
			return finding{outcome: present, action: o.mendPCIe(), detail: detail}
		}
		return finding{}
	})
	return all.result()
}

func (o *observation) gpuWidth() finding {
	width, ok := o.dev.Get(device.PCIeWidth)
	if !ok {
		return finding{}
	}
	expected, maximum := o.record.noteWidth(width), o.dev.Opt(device.PCIeMaxWidth).Value
	if expected < maximum {
		expected = max(expected, min(maximum, o.slotWidth()))
	}
	switch {
	case width >= expected && width < maximum && (o.awaitsSlot() || !o.slot().MaxWidth.OK && o.isHeldFor(hasLanes(width))):
	case width >= expected:
		return finding{outcome: absent}
	case o.underLoad(LoadForWidth):
		return finding{outcome: present, action: o.mendPCIe(), detail: fmt.Sprint(hasLanes(width), expected, " lanes under load")}
	}
	return finding{outlastsReset: true}
}

func hasLanes(width float64) string { return fmt.Sprintf(" has %v of ", width) }

// isHeldFor reports whether the condition was raised for what the device's own link still does. Such a link has not been
// mended if its slot or its peers no longer show that it should do better.
func (o *observation) isHeldFor(does string) bool {
	return o.held.OK && strings.HasPrefix(o.held.Value.Detail, ownLink()+does)
}

// slot returns the port above a GPU on bare metal. It is zero if sysfs does not show that.
func (o *observation) slot() device.PCIeEnd {
	if path := o.dev.PCIePath; o.dev.BareMetal && len(path) > 0 {
		return path[0].Upper
	}
	return device.PCIeEnd{}
}

// slotWidth returns the lanes that a GPU's slot has, or 0 if nothing shows that. The driver's maximum does not, since it
// is the GPU's own: a healthy card in a slot of eight lanes still gives 16.
func (o *observation) slotWidth() float64 {
	switch slot := o.slot(); {
	case o.awaitsSlot():
		return 0 // the peers are no guide: this GPU's slot may be narrower than theirs
	case slot.MaxWidth.OK:
		return slot.MaxWidth.Value
	}
	return o.node.widths.usual(o.dev.Model)
}

func checkPCIeSpeed(o *observation) finding {
	all := pathFindings{held: o.held}
	if o.dev != nil {
		all.add(o.gpuSpeed(), ownLink)
	}
	o.judgeLinks(&all, func(place int, link *device.PCIeLink) finding {
		if !link.Generation.OK || !link.MaxGeneration.OK || !o.carriesLoad(link, LoadForSpeed) {
			return finding{}
		}
		return o.judgeSpeed(place, link.Generation.Value, link.MaxGeneration.Value)
	})
	return all.result()
}

func (o *observation) gpuSpeed() finding {
	generation, maximum := o.dev.Opt(device.PCIeGeneration), o.dev.Opt(device.PCIeMaxGeneration)
	if !generation.OK || !maximum.OK || !o.underLoad(LoadForSpeed) || o.inLowPowerState() {
		return finding{}
	}
	expected := max(o.record.noteGeneration(generation.Value), o.slotGeneration(maximum.Value))
	if generation.Value >= expected && generation.Value < maximum.Value &&
		(o.awaitsSlot() || !o.slot().MaxGeneration.OK && o.isHeldFor(runsAt(generation.Value))) {
		return finding{}
	}
	return o.judgeSpeed(0, generation.Value, min(expected, maximum.Value))
}

// awaitsSlot reports whether sysfs has yet to show the GPU's slot, which may allow more than the GPU has had.
func (o *observation) awaitsSlot() bool { return o.dev.BareMetal && !o.dev.PCIePath.Known() }

// slotGeneration returns the generation that a GPU's slot is known to allow. The driver's maximum allows for the root
// port (nvml.h), but not for a switch, and in a virtual machine the driver cannot see the port. So a slot that sysfs does
// not show may be older than the GPU.
func (o *observation) slotGeneration(maximum float64) float64 {
	least := min(oldestSlot, maximum-1)
	switch slot := o.slot(); {
	case o.awaitsSlot():
		return least
	case slot.MaxGeneration.OK:
		return slot.MaxGeneration.Value
	}
	return max(least, o.node.generations.usual(o.dev.Model))
}

// noteGeneration returns the highest PCIe generation that the GPU has had.
func (r *record) noteGeneration(generation float64) float64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fastest = max(r.fastest, generation)
	return r.fastest
}

// judgeSpeed takes a link's generation under load.
func (o *observation) judgeSpeed(place int, generation, expected float64) finding {
	m := &o.memo.pcie
	if generation >= expected {
		delete(m.timesSlow, place)
		return finding{outcome: absent}
	}
	if m.timesSlow == nil {
		m.timesSlow = map[int]int{}
	}
	if m.timesSlow[place]++; m.timesSlow[place] < slowInARow {
		return finding{}
	}
	return finding{outcome: present, action: o.mendPCIe(), detail: fmt.Sprint(runsAt(generation), ", and should reach ", expected)}
}

func runsAt(generation float64) string {
	return fmt.Sprintf(" runs at generation %v under load", generation)
}

// judgeLinks adds a finding about each link for which sysfs is the source.
func (o *observation) judgeLinks(all *pathFindings, judge func(place int, link *device.PCIeLink) finding) {
	if o.port != nil && !o.port.Up.Value {
		return // its rate is not known
	}
	for place, path := 0, o.pciePath(); place < len(path); place++ {
		link, name := &path[place], ownLink
		if place > 0 {
			name = func() string { return "the PCIe link below " + link.Upper.BusID }
		} else if o.dev != nil {
			continue
		}
		found := judge(place, link)
		found.outlastsReset = true // a reset of a GPU trains only its own link anew
		if found.outcome == present && o.port != nil {
			found.action = o.actionForPort(link)
		}
		all.add(found, name)
	}
}

// actionForPort returns what a narrow or slow link calls for, which depends on whether the port loses by it.
func (o *observation) actionForPort(link *device.PCIeLink) device.Action {
	switch carried := bandwidth(link); {
	case carried > 0 && o.port.Rate.OK && carried < o.port.Rate.Value:
		return o.mendPCIe()
	case (carried == 0 || !o.port.Rate.OK) && o.held.OK:
		return o.held.Value.Action
	}
	return device.ActionWatch
}

// bandwidth returns about how many bytes a second a link carries each way, or 0 if that is not known.
func bandwidth(link *device.PCIeLink) float64 {
	if !link.Generation.OK || !link.Width.OK {
		return 0
	}
	const laneOfFirstGeneration = 250e6 // each generation doubles it
	return link.Width.Value * laneOfFirstGeneration * math.Exp2(link.Generation.Value-1)
}

// carriesLoad reports whether a link was read in this collection, while the GPU that it serves was at work.
func (o *observation) carriesLoad(link *device.PCIeLink, least float64) bool {
	if o.port != nil {
		return link.Load.Value >= least && link.Load.OK
	}
	return link.Load.OK && o.underLoad(least)
}

// underLoad reports whether the GPU is at work now. Its utilization alone does not, being a mean over the interval.
func (o *observation) underLoad(least float64) bool {
	reasons, known := o.throttles()
	// A GPU in MIG mode has no utilization of its own.
	return !reasons.Has(device.Idle) && (o.dev.Load() >= least || o.dev.Partitioned && known)
}

func (o *observation) inLowPowerState() bool {
	return o.dev.Opt(device.PerformanceState).Value > slowestWorkingState
}
