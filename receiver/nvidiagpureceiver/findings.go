package nvidiagpureceiver

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/metadata"
)

func (r *recorder) recordFindings(now pcommon.Timestamp, w *device.Workload, options pointOptions) {
	for _, f := range w.Findings {
		r.mb.RecordNvidiaGpuWorkloadFindingDataPoint(now, 1, r.host, w.Kind.String(), w.ID,
			metadata.MapAttributeNvidiaGpuFinding[f.Kind.String()], metadata.MapAttributeNvidiaGpuFindingCause[f.Cause.String()],
			slices.Clip(options).with(metadata.WithFindingDeviceMetricAttribute, string(f.Device))...)
	}
}

func (r *recorder) recordActivity(at pcommon.Timestamp, w *device.Workload, h *device.Holding, options pointOptions) {
	record := func(part metadata.AttributeActivityPart, seconds float64) {
		r.mb.RecordNvidiaGpuWorkloadActivityTimeDataPoint(at, seconds, r.host, string(h.Device), w.Kind.String(), w.ID, part, options...)
	}
	if a, ok := h.Progress.Activity.Get(); ok {
		record(metadata.AttributeActivityPartMeasured, a.Measured)
		record(metadata.AttributeActivityPartSm, a.SM)
		record(metadata.AttributeActivityPartTensor, a.Tensor)
		record(metadata.AttributeActivityPartFlop, a.FLOP)
	}
}

var findingTexts = map[device.FindingKind]string{
	device.FindingStalled: "stalled", device.FindingStraggler: "held back by one GPU", device.FindingIdle: "idle",
}

// causeTexts has a sentence for each cause that says more than its finding. It takes the device.
var causeTexts = map[device.Cause]string{
	device.CauseGPUFault:         "Just before, %s failed.",
	device.CauseLinkFault:        "Just before, a link of %s had a fault.",
	device.CauseXID:              "Just before, %s had an XID.",
	device.CauseProcessGone:      "Just before, its process on %s ended.",
	device.CauseNoKernel:         "It runs no kernel on %s, for which the others may be waiting.",
	device.CauseLoneKernel:       "It runs a kernel only on %s.",
	device.CauseHeat:             "Heat slows %s down.",
	device.CauseHardwareSlowdown: "A hardware slowdown holds %s back.",
	device.CausePowerLimit:       "The power limit of %s is under the default.",
	device.CauseUserClocks:       "A user has set the clocks of %s.",
	device.CauseWeakLink:         "The links of %s are weaker than those of its peers.",
	device.CauseShared:           "Another workload shares %s.",
	device.CauseUnusedGPU:        "That is on %s, while it works on others.",
}

func (w *eventWriter) finding(ctx context.Context, e *device.FindingChange) summary {
	var options []metadata.EventAttributeOption
	where := "some of its GPUs"
	if e.Device != "" {
		options, where = append(options, metadata.WithFindingDeviceEventAttribute(string(e.Device))), string(e.Device)
	}
	w.lb.RecordNvidiaGpuWorkloadFindingEvent(ctx, pcommon.NewTimestampFromTime(e.Time), metadata.MapAttributeNvidiaGpuFinding[e.Kind.String()],
		metadata.MapAttributeNvidiaGpuFindingCause[e.Cause.String()], e.Ended, iso8601(e.Since), options...)
	s := summary{resource: w.resources.workload(&e.Workload), severity: plog.SeverityNumberInfo}
	who, lasted := fmt.Sprint(e.Workload.Kind, " ", e.Workload.ID), e.Time.Sub(e.Since).Round(time.Second)
	if e.Ended {
		s.body = fmt.Sprintf("%s is no longer found to be %s, after %s.", who, findingTexts[e.Kind], lasted)
		return s
	}
	s.body = fmt.Sprintf("%s has been %s for %s.", who, findingTexts[e.Kind], lasted)
	if text, known := causeTexts[e.Cause]; known {
		s.body += " " + fmt.Sprintf(text, where)
	}
	if e.Kind != device.FindingIdle {
		s.severity = plog.SeverityNumberWarn
	}
	return s
}

var boundTexts = [device.NumBounds]string{
	device.BoundCompute: "It was bound by compute.",
	device.BoundMemory:  "It was bound by memory bandwidth.",
	device.BoundInput:   "It was bound by its input: for most of its time, its GPUs were at most half busy.",
	device.BoundWaiting: "It was bound by waiting for others.",
}

// describeProgress returns the attributes of an end event that say how far the workload got, and the same in words.
func describeProgress(e *device.WorkloadEnd) (options []metadata.EventAttributeOption, text string) {
	if seconds, ok := e.Progress.Stalled.Get(); ok {
		if options = append(options, metadata.WithEventStalledTimeEventAttribute(seconds)); seconds > 0 {
			text += fmt.Sprintf(", %.0f GPU-seconds stalled", seconds)
		}
	}
	if a := e.Progress.Activity.Value; a.Measured > 0 {
		sm, tensor, flop := a.SM/a.Measured, a.Tensor/a.Measured, a.FLOP/a.Measured
		options = append(options, metadata.WithEventSmUtilizationEventAttribute(sm),
			metadata.WithEventTensorUtilizationEventAttribute(tensor), metadata.WithEventFlopUtilizationEventAttribute(flop))
		text += fmt.Sprintf(", SM %.0f%%, tensor %.0f%%, FLOP %.0f%%", 100*sm, 100*tensor, 100*flop)
	}
	if bound, ok := e.Progress.BoundBy(e.GPUTime.Value).Get(); ok {
		options, text = append(options, metadata.WithEventBoundEventAttribute(bound.String())), text+". "+boundTexts[bound]
	}
	return options, text
}
