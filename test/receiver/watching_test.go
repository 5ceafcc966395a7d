package receiver_test

import (
	"context"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver"
	"github.com/otelcol-gpu/otelcol-gpu/test/otlp"
	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

// sideBySide runs cases that mostly wait all at once, each in a process with a machine of its own.
func sideBySide(t *testing.T, cases map[string]func(*testing.T)) {
	t.Helper()
	if os.Getenv(libraryVariable) != "" {
		for name, run := range cases {
			t.Run(name, run)
		}
		return
	}
	self, err := os.Executable()
	require.NoError(t, err)
	env := append(os.Environ(), libraryVariable+"="+sim.Library(t), "GORACE=atexit_sleep_ms=0")
	var all sync.WaitGroup
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		// t.Parallel would run only as many at a time as there are cores.
		all.Go(func() {
			t.Run(name, func(t *testing.T) {
				only := "-test.run=^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
				cmd := exec.CommandContext(t.Context(), self, only, "-test.v", "-test.timeout=15m", "-traces="+*traces)
				cmd.Env = env
				out, err := cmd.CombinedOutput()
				require.NoError(t, err, "%s", out)
				require.Contains(t, string(out), "--- PASS: "+t.Name())
				t.Logf("%s", out)
			})
		})
	}
	all.Wait()
}

// watching is a started receiver with a logs pipeline too. Many run at once, so it neither polls nor keeps every metric.
type watching struct {
	*running
	records   *consumertest.LogsSink
	collected chan struct{}
	lib       nvml.Interface
}

var watchedMetrics = regexp.MustCompile(`^nvidia\.gpu\.(driver\.status|.*flop\..*|power\.default_limit|` +
	`workload\.(finding|energy|(stalled|activity|gpu)\.time))$`)

func watch(t *testing.T, driver *sim.Driver, yaml string) watching {
	t.Helper()
	cfg, err := loadConfig(t, yaml)
	require.NoError(t, err)
	w := watching{
		running: &running{t: t, driver: driver, sink: new(consumertest.MetricsSink)}, records: new(consumertest.LogsSink),
		collected: make(chan struct{}, 4096), lib: nvml.New(nvml.WithLibraryPath(library(t))),
	}
	// Init writes go-nvml's variables, so it comes before the receiver reads them.
	require.Equal(t, nvml.SUCCESS, w.lib.Init())
	t.Cleanup(func() { require.Equal(t, nvml.SUCCESS, w.lib.Shutdown()) })
	next, err := consumer.NewMetrics(w.keep)
	require.NoError(t, err)
	factory := nvidiagpureceiver.NewFactory()
	settings := receivertest.NewNopSettings(factory.Type())
	settings.ID = component.NewID(factory.Type()) // It names the folder of the state.
	_, err = factory.CreateLogs(t.Context(), settings, cfg, w.records)
	require.NoError(t, err)
	w.receiver, err = factory.CreateMetrics(t.Context(), settings, cfg, next)
	require.NoError(t, err)
	t.Cleanup(w.stop)
	require.NoError(t, w.receiver.Start(t.Context(), componenttest.NewNopHost()))
	return w
}

func (w watching) keep(ctx context.Context, metrics pmetric.Metrics) error {
	for _, rm := range metrics.ResourceMetrics().All() {
		for _, sm := range rm.ScopeMetrics().All() {
			sm.Metrics().RemoveIf(func(m pmetric.Metric) bool { return !watchedMetrics.MatchString(m.Name()) })
		}
	}
	defer func() { w.collected <- struct{}{} }()
	return w.sink.ConsumeMetrics(ctx, metrics)
}

// after returns the first collection from here on that began after a time.
func (w watching) after(at time.Time) batch {
	w.t.Helper()
	for {
		select {
		case <-w.collected:
		case <-time.After(patience):
			require.FailNow(w.t, "no collection came")
		}
		if b := w.running.next(); b.time().After(at) {
			return b
		}
	}
}

func (w watching) next() batch { return w.after(time.Time{}) }

// apply replaces the overlay, and makes a call, since the simulator dates a change by the first call after it.
func (w watching) apply(overlay string) {
	w.t.Helper()
	w.driver.Overlay(overlay)
	_, status := w.lib.SystemGetDriverVersion()
	require.Equal(w.t, nvml.SUCCESS, status)
}

// event is a log record. Its attributes include those of its resource.
type event struct {
	time           time.Time
	severity, body string
	attributes     map[string]string
}

// events returns those of a name that have come so far.
func (w watching) events(name string) (events []event) {
	for _, logs := range w.records.AllLogs() {
		for _, rl := range logs.ResourceLogs().All() {
			for _, sl := range rl.ScopeLogs().All() {
				for _, record := range sl.LogRecords().All() {
					if record.EventName() == name {
						attributes := otlp.Texts(rl.Resource().Attributes())
						maps.Copy(attributes, otlp.Texts(record.Attributes()))
						events = append(events, event{record.Timestamp().AsTime(), record.SeverityNumber().String(), record.Body().AsString(), attributes})
					}
				}
			}
		}
	}
	return events
}
