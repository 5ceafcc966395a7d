package nvidiagpureceiver

import (
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/metadata"
)

// pointOptions collects the attributes that a point has only where they are known.
type pointOptions []metadata.MetricAttributeOption

func (o pointOptions) with(option func(string) metadata.MetricAttributeOption, value string) pointOptions {
	if value == "" {
		return o
	}
	return append(o, option(value))
}

// withSince makes each life of a counter a series of its own. Prometheus drops start times, and without them a query
// cannot tell whether a series' first sample is new or was billed before.
func (o pointOptions) withSince(since time.Time) pointOptions {
	if since.IsZero() {
		return o
	}
	return slices.Clip(o).with(metadata.WithNvidiaGpuWorkloadSinceMetricAttribute, iso8601(since))
}

func podOptions(pod device.PodNames) pointOptions {
	return pointOptions(nil).
		with(metadata.WithK8sNamespaceNameMetricAttribute, pod.Namespace).
		with(metadata.WithK8sPodNameMetricAttribute, pod.Pod).
		with(metadata.WithK8sContainerNameMetricAttribute, pod.Container)
}

// updatePods finds the pod that labels each device. A pending GPU keeps its pod, so that its series stay the same.
func (r *recorder) updatePods(snapshot *device.Snapshot) {
	pods := soleHolders(snapshot)
	for key := range pods {
		if r.times.pending(key) {
			pods[key] = r.pods[key]
		}
	}
	r.pods = pods
}

// soleHolders returns, by device, the pod that alone holds it. A shared device gets no pod's names, since its figures
// are those of all its holders together. The compute instances of one GPU instance share their figures, so they count
// as one device here.
func soleHolders(snapshot *device.Snapshot) map[device.Key]device.PodNames {
	// hardware is a whole GPU, or one GPU instance of it.
	type hardware struct {
		gpu      device.Key
		instance int
	}
	hardwareOf := map[device.Key]hardware{}
	for i := range snapshot.Devices {
		dev := &snapshot.Devices[i]
		hardwareOf[dev.Key] = hardware{dev.Key, -1}
		if mig := dev.Instance; dev.Kind == device.MIG {
			hardwareOf[dev.Key] = hardware{dev.Parent, mig.GPUInstance}
		}
	}
	holders := map[hardware]device.PodNames{}
	for i := range snapshot.Workloads {
		pod := snapshot.Workloads[i].PodNames // empty for a workload that is not a pod
		for _, h := range snapshot.Workloads[i].Holdings {
			if !h.Current || !h.GPUTime.OK {
				continue
			}
			if other, held := holders[hardwareOf[h.Device]]; held && other != pod {
				holders[hardwareOf[h.Device]] = device.PodNames{}
			} else {
				holders[hardwareOf[h.Device]] = pod
			}
		}
	}
	pods := map[device.Key]device.PodNames{}
	for key, part := range hardwareOf {
		pods[key] = holders[part]
	}
	return pods
}

func (r *recorder) recordProcess(now pcommon.Timestamp, p *device.Process) {
	options := pointOptions(nil).with(metadata.WithProcessExecutableNameMetricAttribute, p.Name)
	mb, pid, workload := r.mb, int64(p.PID), p.Workload.ID
	mb.SetStartTime(time.Time{})
	for _, use := range p.Uses {
		at := r.times.ofProcesses(use.Device)
		if memory, ok := use.Memory.Get(); ok {
			mb.RecordNvidiaGpuProcessMemoryUsageDataPoint(at, int64(memory), r.host, pid, string(use.Device), workload, options...)
		}
		if tasks, ok := use.Utilization.Get(); ok {
			record := mb.RecordNvidiaGpuProcessUtilizationDataPoint
			record(at, tasks.General, r.host, pid, string(use.Device), metadata.AttributeHwGpuTaskGeneral, workload, options...)
			record(at, tasks.Encoder, r.host, pid, string(use.Device), metadata.AttributeHwGpuTaskEncoder, workload, options...)
			record(at, tasks.Decoder, r.host, pid, string(use.Device), metadata.AttributeHwGpuTaskDecoder, workload, options...)
		}
	}
	if seconds, ok := p.CPUTime.Get(); ok {
		mb.RecordNvidiaGpuProcessCPUTimeDataPoint(now, seconds, r.host, pid, workload, options...)
	}
	if resident, ok := p.Resident.Get(); ok {
		mb.RecordNvidiaGpuProcessHostMemoryUsageDataPoint(now, int64(resident), r.host, pid, workload, options...)
	}
	mb.EmitForResource(metadata.WithResource(r.resources.process(p)))
}

// recordHolding is a method of the generated builder that records a figure of one workload on one device.
type recordHolding func(
	now pcommon.Timestamp, value float64, host, id, kind, workload string, options ...metadata.MetricAttributeOption,
)

func (r *recorder) recordWorkload(now pcommon.Timestamp, w *device.Workload) {
	options := podOptions(w.PodNames).with(metadata.WithUserNameMetricAttribute, w.User).
		with(metadata.WithContainerNameMetricAttribute, w.ContainerName).
		with(metadata.WithSlurmAccountMetricAttribute, w.Account).
		with(metadata.WithSlurmPartitionMetricAttribute, w.Partition).
		with(metadata.WithSlurmJobNameMetricAttribute, w.JobName).
		with(metadata.WithSlurmJobArrayIDMetricAttribute, w.ArrayID)
	mb, kind := r.mb, w.Kind.String()
	source := func(limit device.Limit) metadata.AttributeNvidiaGpuQuotaSource {
		return metadata.MapAttributeNvidiaGpuQuotaSource[limit.Source.String()]
	}
	for i := range w.Holdings {
		h := &w.Holdings[i]
		at := r.times.ofProcesses(h.Device)
		mb.SetStartTime(h.Since)
		record := func(point recordHolding, value device.Opt[float64], options pointOptions) {
			if value.OK {
				point(at, value.Value, r.host, string(h.Device), kind, w.ID, options...)
			}
		}
		record(mb.RecordNvidiaGpuWorkloadUtilizationDataPoint, h.Utilization, options)
		counterOptions := options.withSince(h.Since)
		if w.Kind != device.WorkloadUnattributed {
			record(mb.RecordNvidiaGpuWorkloadGpuTimeDataPoint, h.GPUTime, counterOptions)
		} else if seconds, ok := h.GPUTime.Get(); ok {
			mb.RecordNvidiaGpuUnallocatedTimeDataPoint(at, seconds, r.host, string(h.Device), counterOptions...)
		}
		record(mb.RecordNvidiaGpuWorkloadBusyTimeDataPoint, h.BusyTime, counterOptions)
		record(mb.RecordNvidiaGpuWorkloadEnergyDataPoint, h.Energy, counterOptions)
		record(mb.RecordNvidiaGpuWorkloadFlopUtilizationDataPoint, h.FLOPUtilization, options)
		record(mb.RecordNvidiaGpuWorkloadStalledTimeDataPoint, h.Progress.Stalled, counterOptions)
		r.recordActivity(at, w, h, counterOptions)
		if memory, ok := h.Memory.Get(); ok {
			mb.RecordNvidiaGpuWorkloadMemoryUsageDataPoint(at, int64(memory), r.host, string(h.Device), kind, w.ID, options...)
		}
		if limit, ok := h.MemoryLimit.Get(); ok {
			mb.RecordNvidiaGpuWorkloadMemoryLimitDataPoint(at, int64(limit.Value), r.host, string(h.Device), kind, w.ID,
				source(limit), options...)
		}
		if limit, ok := h.ComputeLimit.Get(); ok {
			mb.RecordNvidiaGpuWorkloadComputeLimitDataPoint(at, limit.Value, r.host, string(h.Device), kind, w.ID,
				source(limit), options...)
		}
		if h.Allocated {
			mb.RecordNvidiaGpuWorkloadAllocationDataPoint(at, 1, r.host, string(h.Device), kind, w.ID, options...)
		}
	}
	r.recordFindings(now, w, options)
	mb.EmitForResource(metadata.WithResource(r.resources.workload(&w.WorkloadIdentity)))
}
