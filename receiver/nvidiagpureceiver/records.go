package nvidiagpureceiver

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/receiver"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/metadata"
)

// eventWriter turns events into log records.
type eventWriter struct {
	lb        *metadata.LogsBuilder
	resources resources
}

func newEventWriter(cfg *Config, set receiver.Settings, hostName string, vendor device.Vendor) *eventWriter {
	config := metadata.LogsBuilderConfig{Events: cfg.Events, ResourceAttributes: cfg.Metrics.ResourceAttributes}
	lb := metadata.NewLogsBuilder(config, set)
	return &eventWriter{lb, resources{lb.NewResourceBuilder(), hostName, vendor}}
}

// summary has the parts of a log record that the generated builder does not set.
type summary struct {
	resource pcommon.Resource
	severity plog.SeverityNumber
	body     string
}

// write adds the event's log record to into, unless that kind of event is disabled.
func (w *eventWriter) write(ctx context.Context, event device.Event, into plog.Logs) {
	var s summary
	switch e := event.(type) {
	case device.WorkloadEnd:
		s = w.workloadEnd(ctx, &e)
	case device.FindingChange:
		s = w.finding(ctx, &e)
	case device.XIDEvent:
		s = w.xid(ctx, &e)
	case device.SXIDEvent:
		s = w.sxid(ctx, &e)
	case device.HealthChange:
		s = w.healthChange(ctx, &e)
	case device.PresenceChange:
		s = w.deviceChange(ctx, &e)
	case device.Clearance:
		s = w.clearance(ctx, &e)
	default:
		return
	}
	all := w.lb.Emit(metadata.WithLogsResource(s.resource)).ResourceLogs()
	for _, rl := range all.All() {
		record := rl.ScopeLogs().At(0).LogRecords().At(0)
		record.SetObservedTimestamp(pcommon.NewTimestampFromTime(time.Now()))
		record.SetSeverityNumber(s.severity)
		record.SetSeverityText(strings.ToUpper(s.severity.String()))
		record.Body().SetStr(s.body)
	}
	all.MoveAndAppendTo(into.ResourceLogs())
}

func (w *eventWriter) workloadEnd(ctx context.Context, e *device.WorkloadEnd) summary {
	what := "let go of its GPUs"
	if e.Interrupted {
		what = "still held GPUs when the receiver stopped"
	}
	body := fmt.Sprintf("%s %s %s after %s", e.Workload.Kind, e.Workload.ID, what, e.Duration.Round(time.Second))
	var options []metadata.EventAttributeOption
	add := func(value device.Opt[float64], option func(float64) metadata.EventAttributeOption, format string, unit float64) {
		if value.OK {
			options, body = append(options, option(value.Value)), body+fmt.Sprintf(format, value.Value/unit)
		}
	}
	if e.ID != "" {
		options = append(options, metadata.WithLogRecordUIDEventAttribute(e.ID))
	}
	add(e.GPUTime, metadata.WithEventGpuTimeEventAttribute, ", %.0f GPU-seconds held", 1)
	add(e.BusyTime, metadata.WithEventBusyTimeEventAttribute, ", %.0f busy", 1)
	add(e.Energy, metadata.WithEventEnergyEventAttribute, ", %.1f Wh", 3600)
	add(e.PeakMemory, func(bytes float64) metadata.EventAttributeOption {
		return metadata.WithEventMemoryPeakEventAttribute(int64(bytes))
	}, ", at most %.0f MiB", 1<<20)
	progress, text := describeProgress(e)
	options, body = append(options, progress...), body+text
	w.lb.RecordNvidiaGpuWorkloadEndEvent(ctx, pcommon.NewTimestampFromTime(e.Time),
		e.Duration.Seconds(), e.Interrupted, options...)
	return summary{w.resources.workload(&e.Workload), plog.SeverityNumberInfo, body}
}

var (
	xidSeverities = map[device.XIDClass]plog.SeverityNumber{
		device.XIDApplication: plog.SeverityNumberInfo, device.XIDWarning: plog.SeverityNumberWarn, device.XIDFatal: plog.SeverityNumberError,
	}
	healthSeverities = map[device.HealthState]plog.SeverityNumber{
		device.HealthOK: plog.SeverityNumberInfo, device.HealthDegraded: plog.SeverityNumberWarn,
		device.HealthPredictedFailure: plog.SeverityNumberWarn, device.HealthFailed: plog.SeverityNumberError,
	}
)

func (w *eventWriter) xid(ctx context.Context, e *device.XIDEvent) summary {
	var options []metadata.EventAttributeOption
	if instance, ok := e.GPUInstance.Get(); ok {
		options = append(options, metadata.WithNvidiaGpuMigGpuInstanceIDEventAttribute(int64(instance)))
	}
	if e.Detail != "" {
		options = append(options, metadata.WithNvidiaGpuXidDetailEventAttribute(e.Detail))
	}
	w.lb.RecordNvidiaGpuXidEvent(ctx, pcommon.NewTimestampFromTime(e.Time), int64(e.Code),
		metadata.MapAttributeNvidiaGpuXidClass[e.Class.String()], e.Meaning, int64(e.Count),
		e.Action.String(), listAttribute(e.Workloads), options...)
	return summary{w.resources.device(&e.Device), xidSeverities[e.Class], xidText(e)}
}

func xidText(e *device.XIDEvent) string {
	where := title(&e.Device)
	if instance, ok := e.GPUInstance.Get(); ok {
		where += fmt.Sprint(", GPU instance ", instance)
	}
	if e.Count > 1 {
		where += fmt.Sprintf(", %d more times", e.Count)
	}
	text := fmt.Sprintf("XID %d (%s) on %s: %s.%s", e.Code, e.Class, where, e.Meaning, advice(e.Action, e.Workloads))
	if e.Detail != "" {
		text += " The driver wrote: " + e.Detail
	}
	return text
}

func (w *eventWriter) sxid(ctx context.Context, e *device.SXIDEvent) summary {
	var options []metadata.EventAttributeOption
	if link, ok := e.Link.Get(); ok {
		options = append(options, metadata.WithNvidiaGpuNvswitchLinkEventAttribute(int64(link)))
	}
	class, severity := metadata.AttributeNvidiaGpuSxidSeverityNonFatal, plog.SeverityNumberWarn
	if e.Fatal {
		class, severity = metadata.AttributeNvidiaGpuSxidSeverityFatal, plog.SeverityNumberError
	}
	w.lb.RecordNvidiaGpuSxidEvent(ctx, pcommon.NewTimestampFromTime(e.Time), int64(e.Code), class, int64(e.Count), e.Detail,
		e.Switch, e.Action.String(), listAttribute(keysOf(e.GPUs)), listAttribute(e.Workloads), options...)
	return summary{w.resources.host(), severity, sxidText(e)}
}

func sxidText(e *device.SXIDEvent) string {
	severity, where := "not fatal", "NVSwitch "+e.Switch
	if e.Fatal {
		severity = "fatal"
	}
	if e.Count > 1 {
		where += fmt.Sprintf(", %d more times", e.Count)
	}
	return fmt.Sprintf("SXid %d (%s) on %s.%s The driver wrote: %s", e.Code, severity, where,
		adviceOnGPUs(e.Action, "It serves", e.GPUs, e.Workloads), e.Detail)
}

func (w *eventWriter) healthChange(ctx context.Context, e *device.HealthChange) summary {
	state := e.Verdict.State
	var options []metadata.EventAttributeOption
	if before, ok := e.Before.Get(); ok {
		options = append(options, metadata.WithNvidiaGpuHealthPreviousStateEventAttribute(before.String()))
	}
	if len(e.NearestGPUs) > 0 {
		options = append(options, metadata.WithNearestGpusEventAttribute(listAttribute(keysOf(e.NearestGPUs))))
	}
	w.lb.RecordNvidiaGpuHealthChangeEvent(ctx, pcommon.NewTimestampFromTime(e.Time), metadata.MapAttributeHwState[state.String()],
		listAttribute(conditionNames(e.Verdict.Holding)), e.Verdict.Action.String(), listAttribute(e.Workloads), options...)
	return summary{w.resources.device(&e.Device), healthSeverities[state], healthText(e)}
}

func healthText(e *device.HealthChange) string {
	text := fmt.Sprintf("%s is %s", title(&e.Device), e.Verdict.State)
	if before, ok := e.Before.Get(); ok {
		text += fmt.Sprintf(" (was %s)", before)
	}
	separator := ": "
	for _, c := range e.Verdict.Holding {
		text, separator = text+separator+c.Detail, "; "
	}
	if len(e.NearestGPUs) > 0 {
		return text + "." + adviceOnGPUs(e.Verdict.Action, "Nearest to it", e.NearestGPUs, e.Workloads)
	}
	return text + "." + advice(e.Verdict.Action, e.Workloads)
}

func (w *eventWriter) clearance(ctx context.Context, e *device.Clearance) summary {
	w.lb.RecordNvidiaGpuHealthClearEvent(ctx, pcommon.NewTimestampFromTime(e.Time),
		listAttribute(conditionNames(e.Cleared)), e.User)
	return summary{w.resources.device(&e.Device), plog.SeverityNumberInfo, clearanceText(e)}
}

func clearanceText(e *device.Clearance) string {
	cleared := cmp.Or(strings.Join(conditionNames(e.Cleared), ", "), "none was latched")
	return fmt.Sprintf("User %s cleared the faults of %s: %s.", e.User, title(&e.Device), cleared)
}

func conditionNames(conditions []device.Condition) (names []string) {
	for _, c := range conditions {
		names = append(names, c.Name.String())
	}
	return names
}

func (w *eventWriter) deviceChange(ctx context.Context, e *device.PresenceChange) summary {
	s := summary{w.resources.device(&e.Device), plog.SeverityNumberInfo, title(&e.Device) + " has appeared."}
	change := metadata.AttributeNvidiaGpuDeviceChangeAdded
	if !e.Added {
		change = metadata.AttributeNvidiaGpuDeviceChangeRemoved
		s.body = fmt.Sprintf("%s is gone. It was seen since %s.", title(&e.Device), iso8601(e.FirstSeen))
		if e.Device.Kind != device.MIG {
			s.severity = plog.SeverityNumberWarn
		}
	}
	w.lb.RecordNvidiaGpuDeviceChangeEvent(ctx, pcommon.NewTimestampFromTime(e.Time), change, iso8601(e.FirstSeen))
	return s
}

// title names a device for a person. A GPU that the driver does not list has no index, and is named by its bus id.
func title(id *device.Identity) string {
	switch {
	case id.Kind == device.NetworkPort:
		return "network port " + string(id.Key)
	case id.Kind == device.MIG:
		return fmt.Sprintf("MIG device %s (%s) of GPU %d", id.Instance.Profile, id.Key, id.Index)
	case id.Index >= 0:
		return fmt.Sprintf("GPU %d (%s)", id.Index, id.Key)
	case id.UUID == "":
		return "the GPU at " + id.BusID
	}
	return fmt.Sprintf("the GPU at %s (%s)", id.BusID, id.Key)
}

// advice returns the sentences that say what to do and which workloads are affected.
func advice(action device.Action, workloads []string) (text string) {
	if action != device.ActionNone {
		text = fmt.Sprintf(" Action: %s.", action)
	}
	if len(workloads) > 0 {
		text += " Workloads on it: " + strings.Join(workloads, ", ") + "."
	}
	return text
}

// adviceOnGPUs is advice for the fault of a part that serves GPUs. relation says what they are to it.
func adviceOnGPUs(action device.Action, relation string, gpus []device.Identity, workloads []string) string {
	text := advice(action, nil)
	if len(gpus) > 0 {
		titles := make([]string, len(gpus))
		for i := range gpus {
			titles[i] = title(&gpus[i])
		}
		text += " " + relation + ": " + strings.Join(titles, ", ") + "."
	}
	if len(workloads) > 0 {
		text += " Workloads on them: " + strings.Join(workloads, ", ") + "."
	}
	return text
}

func keysOf(devices []device.Identity) (keys []string) {
	for i := range devices {
		keys = append(keys, string(devices[i].Key))
	}
	return keys
}

// listAttribute converts texts to the type that the generated builder takes for a list.
func listAttribute(texts []string) []any {
	list := make([]any, len(texts))
	for i, text := range texts {
		list[i] = text
	}
	return list
}
