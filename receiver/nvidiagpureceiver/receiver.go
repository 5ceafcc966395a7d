package nvidiagpureceiver

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/scraper"
	"go.opentelemetry.io/collector/scraper/scraperhelper"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
	"github.com/otelcol-gpu/otelcol-gpu/internal/monitor"
	"github.com/otelcol-gpu/otelcol-gpu/internal/workload"
	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/metadata"
)

// gpuReceiver ties one monitor to the Collector's pipelines.
type gpuReceiver struct {
	cfg *Config
	set receiver.Settings

	controller receiver.Metrics
	recorder   *recorder
	telemetry  *metadata.TelemetryBuilder
	monitor    *monitor.Monitor
	stopping   sync.Once
}

func (r *gpuReceiver) sendMetricsTo(next consumer.Metrics) error {
	s, err := scraper.NewMetrics(r.scrape)
	if err != nil {
		return err
	}
	// The monitor keeps the timeout, and then reports what it has.
	controller := r.cfg.Controller
	controller.Timeout = 0
	r.controller, err = scraperhelper.NewMetricsController(&controller, r.set, next, scraperhelper.AddMetricsScraper(metadata.Type, s))
	return err
}

// Start never waits for the driver.
func (r *gpuReceiver) Start(ctx context.Context, host component.Host) error {
	hostName, err := r.cfg.hostName()
	if err != nil {
		return err
	}
	r.recorder = newRecorder(r.cfg, r.set, hostName)
	cfg, err := r.monitorConfig(host)
	if err != nil {
		return err
	}
	if r.telemetry, err = metadata.NewTelemetryBuilder(r.set.TelemetrySettings); err != nil {
		return err
	}
	access, err := processLibrary.claim(r.cfg.LibraryPath)
	if err != nil {
		return err
	}
	r.monitor = monitor.Start(access, cfg, r.set.Logger)
	return r.controller.Start(ctx, host)
}

func (r *gpuReceiver) monitorConfig(host component.Host) (monitor.Config, error) {
	root := filepath.Clean(cmp.Or(r.cfg.RootPath, "/"))
	if _, err := os.Stat(root + "/."); err != nil {
		return monitor.Config{}, fmt.Errorf("root_path must be a directory: %w", err)
	}
	selection, err := r.cfg.Devices.selection()
	cfg := monitor.Config{
		Want:              r.recorder.wanted(),
		CountBus:          r.cfg.Metrics.Metrics.NvidiaGpuPciDeviceCount.Enabled,
		Timeout:           r.cfg.timeout(),
		SampleInterval:    r.cfg.SampleInterval,
		PressureThreshold: r.cfg.MemoryPressureThreshold,
		RootPath:          root,
		Devices:           selection,
		OnStatus:          func(status gpu.DriverStatus) { componentstatus.ReportStatus(host, statusEvent(status)) },
	}
	if r.recorder.wantsProcesses() {
		cfg.Workloads = gpu.Some(workload.Config{
			ProcessLimit: r.cfg.Processes.Limit,
			CommandLine:  r.cfg.Metrics.ResourceAttributes.ProcessCommandLine.Enabled,
		})
	}
	return cfg, err
}

func statusEvent(status gpu.DriverStatus) *componentstatus.Event {
	if status.State == gpu.DriverOK {
		return componentstatus.NewEvent(componentstatus.StatusOK)
	}
	return componentstatus.NewRecoverableErrorEvent(&status)
}

// Shutdown stops the monitor first, which ends a scrape that is waiting for the driver.
func (r *gpuReceiver) Shutdown(ctx context.Context) (err error) {
	r.stopping.Do(func() {
		if r.monitor == nil {
			return
		}
		r.monitor.Stop(ctx)
		err = r.controller.Shutdown(ctx)
		r.telemetry.Shutdown()
		processLibrary.unclaim()
	})
	return err
}

// scrape has no error to return: a lasting state is a metric and one log line.
func (r *gpuReceiver) scrape(ctx context.Context) (pmetric.Metrics, error) {
	snapshot := r.monitor.Collect(ctx)
	if snapshot == nil {
		return pmetric.NewMetrics(), nil
	}
	r.observe(ctx, snapshot)
	return r.recorder.record(snapshot), nil
}

// observe records the receiver's own figures.
func (r *gpuReceiver) observe(ctx context.Context, snapshot *gpu.Snapshot) {
	var rejected int64
	for i := range snapshot.Devices {
		device := &snapshot.Devices[i]
		if device.ReadTime > 0 {
			r.telemetry.NvidiaGpuReadDuration.Record(ctx, device.ReadTime.Seconds())
		}
		for range device.With(gpu.Rejected).All {
			rejected++
		}
	}
	r.telemetry.NvidiaGpuRejectedReadings.Add(ctx, rejected)
	r.telemetry.NvidiaGpuProcessesOverLimit.Record(ctx, int64(snapshot.ProcessesOverLimit))
}
