package nvidiagpureceiver

import (
	"context"
	"fmt"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/receiver"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/metadata"
)

// eventWriter turns events into log records.
type eventWriter struct {
	lb        *metadata.LogsBuilder
	resources resources
}

func newEventWriter(cfg *Config, set receiver.Settings, hostName string) *eventWriter {
	lb := metadata.NewLogsBuilder(metadata.LogsBuilderConfig{Events: cfg.Events, ResourceAttributes: cfg.Metrics.ResourceAttributes}, set)
	return &eventWriter{lb, resources{lb.NewResourceBuilder(), hostName}}
}

// summary is what the generated builder leaves to be set on a record.
type summary struct {
	resource pcommon.Resource
	severity plog.SeverityNumber
	body     string
}

// write adds nothing if the event is disabled.
func (w *eventWriter) write(ctx context.Context, event gpu.Event, into plog.Logs) {
	var s summary
	if end, ok := event.(gpu.WorkloadEnd); ok {
		s = w.workloadEnd(ctx, &end)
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

func (w *eventWriter) workloadEnd(ctx context.Context, e *gpu.WorkloadEnd) summary {
	what := "let go of its GPUs"
	if e.Interrupted {
		what = "still held GPUs when the receiver stopped"
	}
	body := fmt.Sprintf("%s %s %s after %s", e.Workload.Kind, e.Workload.ID, what, e.Duration.Round(time.Second))
	var options []metadata.EventAttributeOption
	add := func(value gpu.Opt[float64], option func(float64) metadata.EventAttributeOption, format string, unit float64) {
		if value.OK {
			options, body = append(options, option(value.Value)), body+fmt.Sprintf(format, value.Value/unit)
		}
	}
	add(e.GPUTime, metadata.WithEventGpuTimeEventAttribute, ", %.0f GPU-seconds held", 1)
	add(e.BusyTime, metadata.WithEventBusyTimeEventAttribute, ", %.0f busy", 1)
	add(e.Energy, metadata.WithEventEnergyEventAttribute, ", %.1f Wh", 3600)
	add(e.PeakMemory, func(bytes float64) metadata.EventAttributeOption {
		return metadata.WithEventMemoryPeakEventAttribute(int64(bytes))
	}, ", at most %.0f MiB", 1<<20)
	w.lb.RecordNvidiaGpuWorkloadEndEvent(ctx, pcommon.NewTimestampFromTime(e.Time), e.Duration.Seconds(), e.Interrupted, options...)
	return summary{w.resources.workload(&e.Workload), plog.SeverityNumberInfo, body}
}
