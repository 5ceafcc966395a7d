package nvidiagpureceiver

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/metadata"
	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/series"
)

// recorder turns snapshots into metrics.
type recorder struct {
	cfg       *Config
	mb        *metadata.MetricsBuilder
	resources resources
	host      string
	gpuRows   []row
	migRows   []row
	series    series.Tracker
}

func newRecorder(cfg *Config, set receiver.Settings, hostName string) *recorder {
	mb := metadata.NewMetricsBuilder(cfg.Metrics, set)
	r := &recorder{cfg: cfg, mb: mb, host: hostName, resources: resources{mb.NewResourceBuilder(), hostName}}
	r.gpuRows, r.migRows = deviceRows(mb, &cfg.Metrics.Metrics)
	return r
}

// wanted returns the readings that the enabled metrics need.
func (r *recorder) wanted() gpu.Set {
	var want gpu.Set
	for _, rows := range [][]row{r.gpuRows, r.migRows} {
		for _, row := range rows {
			want.Add(row.reading)
		}
	}
	if r.wantsProcesses() {
		want.Add(gpu.ProcessCount)
		if r.cfg.Metrics.Metrics.NvidiaGpuProcessUtilization.Enabled {
			want.Add(gpu.ProcessUtilization)
		}
	}
	return want
}

func (r *recorder) wantsProcesses() bool {
	m := &r.cfg.Metrics.Metrics
	return m.NvidiaGpuProcessMemoryUsage.Enabled || m.NvidiaGpuProcessUtilization.Enabled ||
		m.NvidiaGpuProcessCPUTime.Enabled || m.NvidiaGpuProcessHostMemoryUsage.Enabled
}

func (r *recorder) record(snapshot *gpu.Snapshot) pmetric.Metrics {
	now := pcommon.NewTimestampFromTime(snapshot.Time)
	r.recordHost(now, snapshot)
	for i := range snapshot.Devices {
		r.recordDevice(now, &snapshot.Devices[i])
	}
	for i := range snapshot.Processes {
		r.recordProcess(now, &snapshot.Processes[i])
	}
	metrics := r.mb.Emit()
	r.series.Follow(metrics, now)
	return metrics
}

func oneIf(holds bool) int64 {
	if holds {
		return 1
	}
	return 0
}

func (r *recorder) recordHost(now pcommon.Timestamp, snapshot *gpu.Snapshot) {
	for state := range gpu.DriverError + 1 {
		r.mb.RecordNvidiaGpuDriverStatusDataPoint(now, oneIf(state == snapshot.Driver.State), r.host, metadata.MapAttributeNvidiaGpuDriverState[state.String()])
	}
	if count, ok := snapshot.GPUCount.Get(); ok {
		r.mb.RecordNvidiaGpuDeviceCountDataPoint(now, int64(count), r.host)
	}
	if count, ok := snapshot.PCICount.Get(); ok {
		r.mb.RecordNvidiaGpuPciDeviceCountDataPoint(now, int64(count), r.host)
	}
	r.mb.EmitForResource(metadata.WithResource(r.resources.host()))
}

func (r *recorder) recordDevice(now pcommon.Timestamp, device *gpu.Device) {
	resource := r.resources.device(&device.Identity)
	r.mb.RecordNvidiaGpuInfoDataPoint(now, 1, r.host, device.UUID, metadata.WithResourceMetricAttributes(resource))
	rows := r.gpuRows
	if device.MIG.OK {
		rows = r.migRows
	}
	for _, row := range rows {
		if value, ok := device.Get(row.reading); ok {
			row.record(now, value, r.host, device.UUID)
		}
	}
	r.mb.EmitForResource(metadata.WithResource(resource))
}

func (r *recorder) recordProcess(now pcommon.Timestamp, p *gpu.Process) {
	var options []metadata.MetricAttributeOption
	if p.Name != "" {
		options = append(options, metadata.WithProcessExecutableNameMetricAttribute(p.Name))
	}
	pid := int64(p.PID)
	for _, use := range p.Uses {
		if memory, ok := use.Memory.Get(); ok {
			r.mb.RecordNvidiaGpuProcessMemoryUsageDataPoint(now, int64(memory), r.host, pid, use.Device, options...)
		}
		if tasks, ok := use.Utilization.Get(); ok {
			record := r.mb.RecordNvidiaGpuProcessUtilizationDataPoint
			record(now, tasks.General, r.host, pid, use.Device, metadata.AttributeHwGpuTaskGeneral, options...)
			record(now, tasks.Encoder, r.host, pid, use.Device, metadata.AttributeHwGpuTaskEncoder, options...)
			record(now, tasks.Decoder, r.host, pid, use.Device, metadata.AttributeHwGpuTaskDecoder, options...)
		}
	}
	if seconds, ok := p.CPUTime.Get(); ok {
		r.mb.RecordNvidiaGpuProcessCPUTimeDataPoint(now, seconds, r.host, pid, options...)
	}
	if resident, ok := p.Resident.Get(); ok {
		r.mb.RecordNvidiaGpuProcessHostMemoryUsageDataPoint(now, int64(resident), r.host, pid, options...)
	}
	r.mb.EmitForResource(metadata.WithResource(r.resources.process(p)))
}
