// Package fitness says whether a node should take new work.
package fitness

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/collector"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/report"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
)

// Status is the answer in one word. Its values are the exit statuses that Node Problem Detector expects.
type Status int

// The statuses.
const (
	Fit Status = iota
	Unfit
	// Unknown is no reason to drain a node, and none to lift a drain.
	Unknown
)

// Answer is a status, and one line that gives the reason.
type Answer struct {
	Status Status
	Line   string
}

// fault is a condition of a GPU or a port.
type fault struct {
	on device.Identity
	device.Condition
}

// evidence is what an answer is made from.
type evidence struct {
	faults []fault
	// judged has the devices that have a verdict now.
	judged []device.Identity
	// doubt is the first reason why the node cannot be called fit even if no fault drains.
	doubt string
}

func (e *evidence) doubtIf(holds bool, format string, args ...any) {
	if holds {
		e.doubt = cmp.Or(e.doubt, fmt.Sprintf(format, args...))
	}
}

func (e *evidence) doubtSinceReboot(f *collector.Fault) {
	e.doubtIf(f.Drains, "%s had %s before the reboot", nameOf(&f.GPU), f.Name)
}

func (e *evidence) add(faults []collector.Fault, ignored *device.Ignored) {
	for _, f := range faults {
		if !ignored.Has(f.Name) {
			e.faults = append(e.faults, fault{f.GPU, f.Condition})
		}
	}
}

func (e *evidence) hasJudged(key device.Key) bool {
	return slices.ContainsFunc(e.judged, func(id device.Identity) bool { return id.Key == key })
}

func (e *evidence) noteGaps(driver device.DriverState, gaps state.Gaps, selection device.Selection) {
	e.doubtIf(driver != device.DriverOK, "the driver's state is %s", driver)
	e.doubtIf(gaps.Unjudged > 0, "no verdict yet on %s", count(gaps.Unjudged, "device"))
	// That can be a GPU that has failed to start, or a card that this driver is not meant for.
	e.doubtIf(gaps.OnlyOnBus > 0 && len(selection.Include) == 0, "the driver lacks %s of the PCI bus", count(gaps.OnlyOnBus, "GPU"))
}

// NeedsLook reports whether the GPUs must be read because no Collector does. With state that cannot be read there is no
// point: what has been cleared, and what is ignored, would drain the node.
func NeedsLook(v *collector.Verdicts) bool {
	return v.Err == nil && !slices.ContainsFunc(v.Receivers, func(r collector.Receiver) bool { return !r.Stopped })
}

// OfCollector answers from the Collector's verdicts alone. A stopped receiver's faults count, since nothing refutes them.
func OfCollector(v *collector.Verdicts, selection device.Selection) Answer {
	var e evidence
	e.doubtIf(v.Err != nil, "the Collector's verdicts cannot be read")
	e.doubtIf(NeedsLook(v), "no Collector is running")
	for _, r := range v.Receivers {
		if !r.Stopped {
			r.Unjudged += len(r.Cleared)
			e.noteGaps(r.Driver, r.Gaps, selection)
			e.judged = append(e.judged, r.Judged...)
		}
	}
	for _, r := range v.Receivers {
		for _, id := range r.Judged {
			e.doubtIf(!e.hasJudged(id.Key), "%s has no verdict since receiver %s stopped", nameOf(&id), r.Name)
		}
	}
	for _, f := range v.Faults {
		// A running receiver has applied its own list.
		if !f.Stale || !v.Ignored.Has(f.Name) {
			e.faults = append(e.faults, fault{f.GPU, f.Condition})
		}
	}
	for _, f := range slices.Concat(v.Lasting, v.Unconfirmed) {
		if !e.hasJudged(f.GPU.Key) {
			e.doubtSinceReboot(&f)
		} else if f.Action == device.ActionReplace {
			e.add([]collector.Fault{f}, &v.Ignored)
		}
	}
	return e.answer(selection)
}

// OfSnapshot answers from a short look at the devices, and from the Collector's faults that this does not refute.
func OfSnapshot(s *report.Snapshot, selection device.Selection) Answer {
	var e evidence
	v := &s.Collector
	e.doubtIf(v.Err != nil, "the Collector's verdicts cannot be read")
	due := state.DueIn(s.Snapshot)
	var judged state.Verdicts
	for i := range s.Devices {
		if dev := &s.Devices[i]; dev.Health.OK {
			e.addVerdict(dev.Identity, &dev.Health.Value)
			judged.GPUs = append(judged.GPUs, state.DeviceVerdict{Key: dev.Key})
		}
	}
	for i := range s.Ports {
		if port := &s.Ports[i]; port.Health.OK {
			e.addVerdict(port.Identity, &port.Health.Value)
			judged.Ports = append(judged.Ports, state.DeviceVerdict{Key: port.Key})
		}
	}
	e.noteGaps(s.Driver.State, *due.Gaps(&judged), selection)
	for _, dev := range s.AllDevices() {
		e.add(v.FaultsOf(&dev), &v.Ignored)
	}
	for _, port := range s.AllPorts() {
		e.add(v.FaultsOfPort(&port), &v.Ignored)
	}
	for _, r := range v.Receivers {
		for _, id := range r.Judged {
			e.doubtIf(!e.hasJudged(id.Key), "%s has gone since the Collector stopped", nameOf(&id))
		}
	}
	// slurmd runs its check at the boot, which can be before the Collector's first collection.
	for _, f := range v.Unconfirmed {
		e.doubtSinceReboot(&f)
	}
	// A GPU that the driver no longer shows has been replaced.
	for _, f := range v.Lasting {
		if at := slices.IndexFunc(s.Devices, func(dev device.Device) bool { return dev.Key == f.GPU.Key }); at >= 0 {
			f.GPU = s.Devices[at].Identity
			e.add([]collector.Fault{f}, &v.Ignored)
		}
	}
	return e.answer(selection)
}

func (e *evidence) addVerdict(id device.Identity, verdict *device.Verdict) {
	e.judged = append(e.judged, id)
	for _, condition := range verdict.Holding {
		// The few seconds of a look cannot tell a GPU that hangs from one that is slow to wake.
		if condition.Name == device.ConditionUnresponsive {
			e.doubtIf(true, "%s has not answered", nameOf(&id))
			continue
		}
		e.faults = append(e.faults, fault{id, condition})
	}
}

// answer puts a fault that drains before any doubt, since a fault can be what has brought the driver down.
func (e *evidence) answer(selection device.Selection) Answer {
	if draining := slices.DeleteFunc(slices.Clone(e.faults), func(f fault) bool { return !f.Drains }); len(draining) > 0 {
		return Answer{Unfit, listing("unfit: ", draining)}
	}
	gpus := slices.DeleteFunc(slices.Clone(e.judged), func(id device.Identity) bool { return id.Kind != device.GPU })
	e.doubtIf(len(gpus) == 0, "there is no verdict on any GPU")
	for _, selector := range (device.Selection{Include: selection.Include}).Unmatched(gpus) {
		e.doubtIf(true, "there is no verdict on GPU %s", selector)
	}
	switch {
	case e.doubt != "":
		return CannotTell(e.doubt)
	case len(e.faults) > 0:
		return Answer{Fit, listing("fit, with ", e.faults)}
	}
	return Answer{Fit, "fit: " + census(e.judged) + " ok"}
}
