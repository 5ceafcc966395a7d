package nvidiagpureceiver

import (
	"context"
	"fmt"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/monitor"
	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/metadata"
)

// monitorConfig asks the monitor for what the enabled metrics and events need, and no more.
func (r *gpuReceiver) monitorConfig(ctx context.Context) (monitor.Config, error) {
	root, err := monitor.HostRoot(ctx, r.cfg.RootPath, r.set.Logger)
	if err != nil {
		return monitor.Config{}, fmt.Errorf("root_path %w", err)
	}
	// A metric or an event is wanted only if it is enabled and has a pipeline to go to.
	var (
		m metadata.MetricsConfig
		e metadata.EventsConfig
	)
	selection, err := r.cfg.Devices.selection()
	faults := newFaultLog(r.set.Logger)
	cfg := monitor.Config{
		Name:              r.set.ID.String(),
		Timeout:           r.cfg.timeout(),
		SampleInterval:    r.cfg.SampleInterval,
		PressureThreshold: r.cfg.MemoryPressureThreshold,
		ReleaseFile:       r.cfg.ReleaseFile,
		StateDirectory:    r.cfg.StateDirectory,
		Interval:          r.cfg.Controller.CollectionInterval,
		RootPath:          root,
		Devices:           selection,
		OnStatus:          r.reportStatus,
		OnEvent:           faults.note,
	}
	cfg.Ignored, _ = device.ParseIgnored(r.cfg.Health.Ignore) // Validate has refused a bad entry
	if r.metrics != nil {
		m, cfg.CountBus = r.cfg.Metrics.Metrics, r.cfg.Metrics.Metrics.NvidiaGpuPciDeviceCount.Enabled
		cfg.Want = r.recorder.readings()
	}
	if r.logs != nil {
		e = r.cfg.Events
		cfg.OnEvent = func(event device.Event) {
			faults.note(event)
			r.events.offer(event)
		}
	}

	cfg.Health = m.HwStatus.Enabled || m.NvidiaGpuHealthCondition.Enabled || m.NvidiaGpuHealthDrain.Enabled ||
		m.NvidiaGpuNvlinkLinkUp.Enabled || e.NvidiaGpuHealthChange.Enabled
	cfg.Ports = m.HwNetworkUp.Enabled || m.HwNetworkIo.Enabled || m.HwNetworkBandwidthLimit.Enabled
	cfg.PCIeLinks = m.NvidiaGpuPciePathGeneration.Enabled || m.NvidiaGpuPciePathWidth.Enabled
	cfg.PCIePaths = m.NvidiaGpuPcieAerErrors.Enabled || cfg.PCIeLinks
	cfg.XIDs = m.NvidiaGpuXidErrors.Enabled || m.NvidiaGpuXidOccurrences.Enabled || m.NvidiaGpuXidLast.Enabled ||
		e.NvidiaGpuXid.Enabled || m.NvidiaGpuNvswitchErrors.Enabled || e.NvidiaGpuSxid.Enabled

	processes := m.NvidiaGpuProcessMemoryUsage.Enabled || m.NvidiaGpuProcessUtilization.Enabled ||
		m.NvidiaGpuProcessCPUTime.Enabled || m.NvidiaGpuProcessHostMemoryUsage.Enabled
	quotas := m.NvidiaGpuWorkloadMemoryLimit.Enabled || m.NvidiaGpuWorkloadComputeLimit.Enabled
	energy := m.NvidiaGpuWorkloadEnergy.Enabled || e.NvidiaGpuWorkloadEnd.Enabled
	busy := energy || m.NvidiaGpuWorkloadBusyTime.Enabled
	activity := busy || m.NvidiaGpuWorkloadUtilization.Enabled
	eventsNameWorkloads := e.NvidiaGpuXid.Enabled || e.NvidiaGpuSxid.Enabled || e.NvidiaGpuHealthChange.Enabled
	holdings := m.NvidiaGpuWorkloadGpuTime.Enabled || m.NvidiaGpuWorkloadMemoryUsage.Enabled ||
		m.NvidiaGpuWorkloadAllocation.Enabled || m.NvidiaGpuUnallocatedTime.Enabled
	findings := m.NvidiaGpuWorkloadFinding.Enabled || m.NvidiaGpuWorkloadStalledTime.Enabled || m.NvidiaGpuWorkloadActivityTime.Enabled ||
		m.NvidiaGpuWorkloadFlopUtilization.Enabled || e.NvidiaGpuWorkloadFinding.Enabled || e.NvidiaGpuWorkloadEnd.Enabled
	if findings {
		cfg.FindingsAfter = r.cfg.Findings.After
	}
	workloads := findings || activity || quotas || holdings || eventsNameWorkloads || r.cfg.Devices.PodLabels
	for reading, needed := range map[device.Reading]bool{
		device.ProcessCount:       processes || workloads,
		device.ProcessUtilization: activity || m.NvidiaGpuProcessUtilization.Enabled,
		device.Utilization:        activity,
		device.BusyTime:           busy,
		device.Energy:             energy,
		device.MemoryTotal:        workloads,
		device.Share:              workloads,
	} {
		if needed {
			cfg.Want.Add(reading)
		}
	}
	w := monitor.WorkloadConfig{
		ProcessLimit: r.cfg.Processes.Limit,
		CommandLine:  processes && r.cfg.Metrics.ResourceAttributes.ProcessCommandLine.Enabled,
		Quotas:       quotas,
	}
	if workloads {
		w.KubeletSocket = r.cfg.KubeletSocket
	}
	cfg.Workloads = device.Opt[monitor.WorkloadConfig]{Value: w, OK: processes || workloads}
	return cfg, err
}
