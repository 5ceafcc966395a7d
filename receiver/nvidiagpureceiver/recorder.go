package nvidiagpureceiver

import (
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/metadata"
	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/series"
)

// recorder turns snapshots into metrics.
type recorder struct {
	mb        *metadata.MetricsBuilder
	resources resources
	host      string
	vendor    device.Vendor
	podLabels bool
	gpuRows   []row
	migRows   []row
	series    series.Tracker
}

func newRecorder(cfg *Config, set receiver.Settings, hostName string, vendor device.Vendor) *recorder {
	mb := metadata.NewMetricsBuilder(cfg.Metrics, set)
	r := &recorder{
		mb: mb, host: hostName, vendor: vendor, podLabels: cfg.Devices.PodLabels,
		resources: resources{mb.NewResourceBuilder(), hostName, vendor},
	}
	r.gpuRows, r.migRows = deviceRows(mb, &cfg.Metrics.Metrics)
	return r
}

// readings returns the readings that the enabled metrics record.
func (r *recorder) readings() (all device.Set) {
	for _, row := range slices.Concat(r.gpuRows, r.migRows) {
		all.Add(row.reading)
	}
	return all
}

func (r *recorder) record(snapshot *device.Snapshot) pmetric.Metrics {
	now := pcommon.NewTimestampFromTime(snapshot.Time)
	r.recordHost(now, snapshot)
	var pods map[device.Key]device.PodNames
	if r.podLabels {
		pods = soleHolders(snapshot)
	}
	for i := range snapshot.Devices {
		r.recordDevice(now, &snapshot.Devices[i], pods[snapshot.Devices[i].Key])
	}
	for i := range snapshot.Processes {
		r.recordProcess(now, &snapshot.Processes[i])
	}
	for i := range snapshot.Workloads {
		r.recordWorkload(now, &snapshot.Workloads[i])
	}
	metrics := r.mb.Emit()
	r.series.Follow(metrics, now)
	return metrics
}

func (r *recorder) recordHost(now pcommon.Timestamp, snapshot *device.Snapshot) {
	for state := range device.DriverError + 1 {
		current := device.OneIf[int64](state == snapshot.Driver.State)
		r.mb.RecordNvidiaGpuDriverStatusDataPoint(now, current, r.host, metadata.MapAttributeNvidiaGpuDriverState[state.String()])
	}
	if count, ok := snapshot.GPUCount.Get(); ok {
		r.mb.RecordNvidiaGpuDeviceCountDataPoint(now, int64(count), r.host)
	}
	if count, ok := snapshot.PCICount.Get(); ok {
		r.mb.RecordNvidiaGpuPciDeviceCountDataPoint(now, int64(count), r.host)
	}
	r.mb.EmitForResource(metadata.WithResource(r.resources.host()))
}

func (r *recorder) recordDevice(now pcommon.Timestamp, dev *device.Device, pod device.PodNames) {
	resource := r.resources.device(&dev.Identity)
	r.mb.RecordNvidiaGpuInfoDataPoint(now, 1, r.host, string(dev.Key), metadata.WithResourceMetricAttributes(resource))
	rows := r.gpuRows
	if dev.Kind == device.MIG {
		rows = r.migRows
	}
	for _, row := range rows {
		for index, value := range dev.Each(row.reading) {
			row.record(now, index, value, r.host, string(dev.Key))
		}
	}
	r.recordHealth(now, dev)
	r.mb.EmitForResource(metadata.WithResource(resource), metadata.WithPointAttributes(podOptions(pod)))
}
