package history

import (
	"cmp"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// progressTotal is a holding's stalled and active GPU-seconds. What has never been measured is nil.
type progressTotal struct {
	Stalled  *float64       `json:"stalled_seconds,omitempty"`
	Activity *activityTotal `json:"activity_seconds,omitempty"`
}

type activityTotal struct {
	Measured float64 `json:"measured"`
	SM       float64 `json:"sm"`
	Tensor   float64 `json:"tensor"`
	FLOP     float64 `json:"flop"`
}

func progressOf(p *device.Progress) progressTotal {
	total := progressTotal{Stalled: figure(p.Stalled)}
	// A figure that JSON has no number for would cost the whole line.
	if a, ok := p.Activity.Get(); ok && figure(device.Some(a.Measured+a.SM+a.Tensor+a.FLOP)) != nil {
		total.Activity = &activityTotal{thousandths(a.Measured), thousandths(a.SM), thousandths(a.Tensor), thousandths(a.FLOP)}
	}
	return total
}

// Outcome is how far an ended workload got. A figure that is not known is nil.
type Outcome struct {
	Stalled *float64 `json:"stalled_seconds"`
	// SM, Tensor and FLOP are means over the time in which they were measured.
	SM     *float64 `json:"sm_utilization"`
	Tensor *float64 `json:"tensor_utilization"`
	FLOP   *float64 `json:"flop_utilization"`
	// Bound is the name of a device.Bound, or empty if the readings did not decide it.
	Bound string `json:"bound,omitempty"`
}

func outcomeOf(e *device.WorkloadEnd) Outcome {
	a := e.Progress.Activity.Value
	mean := func(seconds float64) *float64 {
		return figure(device.Opt[float64]{Value: seconds / a.Measured, OK: a.Measured > 0})
	}
	o := Outcome{Stalled: figure(e.Progress.Stalled), SM: mean(a.SM), Tensor: mean(a.Tensor), FLOP: mean(a.FLOP)}
	if bound, ok := e.Progress.BoundBy(e.GPUTime.Value).Get(); ok {
		o.Bound = bound.String()
	}
	return o
}

// Finding is what was found of a workload, or is so no longer.
type Finding struct {
	Kind  device.FindingKind `json:"kind"`
	Cause device.Cause       `json:"cause"`
	// Since is when the pattern began.
	Since time.Time `json:"since"`
	Ended bool      `json:"ended"`
}

// findingEvent names the device that a finding points to, or else all that its workload held at the last collection.
func (t *totals) findingEvent(e *device.FindingChange) *Event {
	event := &Event{
		Time: e.Time.UTC(), Kind: KindFinding, Finding: &Finding{e.Kind, e.Cause, e.Since.UTC(), e.Ended},
		Workloads: []string{e.Workload.ID},
	}
	if e.Device != "" {
		event.Device = Device{Key: e.Device, Index: -1}
	}
	who := e.Workload.Key()
	for key, f := range t.holdings {
		if key.device == e.Device && f.device.Index >= 0 {
			event.Device = *f.device
		} else if e.Device == "" && key.workload == who && f.holding.Current {
			event.NearestGPUs = append(event.NearestGPUs, *f.device)
		}
	}
	slices.SortFunc(event.NearestGPUs, func(a, b Device) int {
		return cmp.Or(cmp.Compare(a.Index, b.Index), cmp.Compare(a.Key, b.Key))
	})
	event.NearestGPUs = slices.Compact(event.NearestGPUs)
	return event
}
