package nvidiagpureceiver

import (
	"slices"
	"time"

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
	times     deviceTimes
	// pods has the sole holder of each device, if podLabels is set.
	pods map[device.Key]device.PodNames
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
	r.times.update(snapshot)
	if r.podLabels {
		r.updatePods(snapshot)
	}
	for i := range snapshot.Devices {
		r.recordDevice(now, snapshot, &snapshot.Devices[i])
	}
	r.recordPorts(now, snapshot)
	for i := range snapshot.Processes {
		r.recordProcess(now, &snapshot.Processes[i])
	}
	for i := range snapshot.Workloads {
		r.recordWorkload(now, &snapshot.Workloads[i])
	}
	metrics := r.mb.Emit()
	r.series.Follow(metrics, now, r.times.delays)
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
	r.recordAER(snapshot)
	r.recordSwitches(now, snapshot.Switches)
	r.mb.EmitForResource(metadata.WithResource(r.resources.host()))
}

func (r *recorder) recordDevice(now pcommon.Timestamp, snapshot *device.Snapshot, dev *device.Device) {
	resource := r.resources.device(&dev.Identity)
	r.mb.RecordNvidiaGpuInfoDataPoint(now, 1, r.host, string(dev.Key), metadata.WithResourceMetricAttributes(resource))
	rows := r.gpuRows
	if dev.Kind == device.MIG {
		rows = r.migRows
	}
	for _, row := range rows {
		if !dev.Present().Has(row.reading) {
			continue
		}
		if row.reading.Spec().Kind == device.ErrorCount {
			r.mb.SetStartTime(series.LongAgo)
		} else {
			r.setDeviceStart(dev.TotalsSince)
		}
		at := pcommon.NewTimestampFromTime(snapshot.TimeOf(dev, row.reading))
		for index, value := range dev.Each(row.reading) {
			row.record(at, index, value, r.host, string(dev.Key))
		}
	}
	r.recordPCIePath(dev.Key, dev.PCIePath)
	r.recordHealth(now, dev)
	r.mb.EmitForResource(metadata.WithResource(resource), metadata.WithPointAttributes(podOptions(r.pods[dev.Key])))
}

// setDeviceStart sets the start time of the device counters that are recorded next. With pod labels, each new holder
// makes a new series that has the old total, which no backend must take for that holder's.
func (r *recorder) setDeviceStart(since time.Time) {
	if r.podLabels {
		since = series.LongAgo
	}
	r.mb.SetStartTime(since)
}
