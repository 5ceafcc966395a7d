package nvidiagpureceiver

import (
	"context"
	"os"
	"sync"
	"syscall"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/receiverhelper"
	"go.opentelemetry.io/collector/scraper"
	"go.opentelemetry.io/collector/scraper/scraperhelper"
	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/monitor"
	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/metadata"
)

// gpuReceiver ties one monitor to a metrics pipeline, a logs pipeline or both.
type gpuReceiver struct {
	cfg     *Config
	set     receiver.Settings
	vendor  device.Vendor
	metrics consumer.Metrics
	logs    consumer.Logs

	// The Collector starts and stops the receiver once for each of its pipeline types.
	starting, stopping sync.Once

	// These are set by the first Start.
	controller receiver.Metrics
	recorder   *recorder
	events     *eventQueue
	telemetry  *metadata.TelemetryBuilder
	monitor    *monitor.Monitor

	mu sync.Mutex // guards hosts
	// hosts has the host of each pipeline type. Each is told the driver's state.
	hosts []component.Host
}

// Start implements component.Component. It does not wait for the driver, which is connected in the background.
func (r *gpuReceiver) Start(ctx context.Context, host component.Host) (err error) {
	r.mu.Lock()
	r.hosts = append(r.hosts, host)
	r.mu.Unlock()
	r.starting.Do(func() { err = r.start(ctx, host) })
	return err
}

func (r *gpuReceiver) start(ctx context.Context, host component.Host) error {
	if err := r.assemble(); err != nil {
		return err
	}
	cfg, err := r.monitorConfig(ctx)
	if err != nil {
		return err
	}
	access, err := processLibrary.acquire(r.cfg.LibraryPath)
	if err != nil {
		return err
	}
	r.events.start()
	r.monitor = monitor.Start(access, cfg, r.set.Logger)
	return r.controller.Start(ctx, host)
}

// assemble makes the receiver's parts without starting any.
func (r *gpuReceiver) assemble() error {
	hostName, err := r.cfg.hostName()
	if err != nil {
		return err
	}
	if r.telemetry, err = metadata.NewTelemetryBuilder(r.set.TelemetrySettings); err != nil {
		return err
	}
	report, err := receiverhelper.NewObsReport(receiverhelper.ObsReportSettings{ReceiverID: r.set.ID, ReceiverCreateSettings: r.set})
	if err != nil {
		return err
	}
	r.recorder = newRecorder(r.cfg, r.set, hostName, r.vendor)
	writer := newEventWriter(r.cfg, r.set, hostName, r.vendor)
	r.events = &eventQueue{writer: writer, next: r.logs, report: report, telemetry: r.telemetry}

	// Collections also find events, so they must run even if there is no metrics pipeline to take their points.
	next := r.metrics
	if next == nil {
		if next, err = consumer.NewMetrics(func(context.Context, pmetric.Metrics) error { return nil }); err != nil {
			return err
		}
	}
	s, err := scraper.NewMetrics(r.scrape)
	if err != nil {
		return err
	}
	// The controller's timeout would drop a whole collection. The monitor applies it instead, and reports what it has.
	controller := r.cfg.Controller
	controller.Timeout = 0
	r.controller, err = scraperhelper.NewMetricsController(&controller, r.set, next, scraperhelper.AddMetricsScraper(metadata.Type, s))
	return err
}

// reportStatus passes a change of the driver's state on to the Collector, for its health check.
func (r *gpuReceiver) reportStatus(status device.DriverStatus) {
	event := componentstatus.NewEvent(componentstatus.StatusOK)
	if status.State != device.DriverOK {
		event = componentstatus.NewRecoverableErrorEvent(&status)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, host := range r.hosts {
		componentstatus.ReportStatus(host, event)
	}
	if status.Upgraded && r.cfg.ExitOnDriverUpgrade {
		r.exit()
	}
}

// exit asks the Collector to end as it would on any SIGTERM. A fatal status
// would do too, but blocks for ever if a shutdown or a reload has already begun.
func (r *gpuReceiver) exit() {
	r.set.Logger.Warn("Exiting (exit_on_driver_upgrade): the NVIDIA driver was upgraded, and only a new process can load its library")
	self, err := os.FindProcess(os.Getpid())
	if err == nil {
		err = self.Signal(syscall.SIGTERM)
	}
	if err != nil {
		r.set.Logger.Error("Cannot exit; restart the Collector", zap.Error(err))
	}
}

// Shutdown implements component.Component. The monitor stops first, which ends a scrape that is waiting for the driver.
// The event queue stops last, so that it sends the monitor's final events.
func (r *gpuReceiver) Shutdown(ctx context.Context) (err error) {
	r.stopping.Do(func() {
		receivers.forget(r.cfg)
		if r.monitor == nil {
			return
		}
		r.monitor.Stop(ctx)
		err = r.controller.Shutdown(ctx)
		r.events.stop(ctx)
		r.telemetry.Shutdown()
		processLibrary.release()
	})
	return err
}

// scrape makes one collection. It returns no error, since the controller would log that at every collection. A missing
// driver or a lost GPU is reported as a metric and one log line.
func (r *gpuReceiver) scrape(ctx context.Context) (pmetric.Metrics, error) {
	snapshot := r.monitor.Collect(ctx)
	if snapshot != nil {
		r.recordTelemetry(ctx, snapshot)
	}
	if snapshot == nil || r.metrics == nil {
		return pmetric.NewMetrics(), nil
	}
	return r.recorder.record(snapshot), nil
}

// recordTelemetry records the figures about the receiver itself.
func (r *gpuReceiver) recordTelemetry(ctx context.Context, snapshot *device.Snapshot) {
	var rejected int64
	for i := range snapshot.Devices {
		dev := &snapshot.Devices[i]
		if dev.ReadTime > 0 {
			r.telemetry.NvidiaGpuReadDuration.Record(ctx, dev.ReadTime.Seconds())
		}
		for range dev.With(device.Rejected).All {
			rejected++
		}
	}
	r.telemetry.NvidiaGpuRejectedReadings.Add(ctx, rejected)
	r.telemetry.NvidiaGpuProcessesOverLimit.Record(ctx, int64(snapshot.ProcessesOverLimit))
	r.telemetry.NvidiaGpuWorkloadsOverLimit.Record(ctx, int64(snapshot.WorkloadsOverLimit))
}
