// Package e2e tests bin/otelcol-gpu from outside: configs and signals in, OTLP and Prometheus out.
package e2e

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"
	"google.golang.org/grpc"
	_ "google.golang.org/grpc/encoding/gzip" // The exporter compresses by default.

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

const (
	binary        = "../../bin/otelcol-gpu"
	defaultConfig = "../../deploy/config.yaml"
	otlpOverlay   = "../../deploy/otlp.yaml"

	// patience bounds every wait. It is reached only by a failing test, so it can be generous.
	patience = 90 * time.Second
)

func TestMain(m *testing.M) {
	defer sim.RemoveLibrary()
	m.Run()
}

// A driver is the config and environment that give the receiver its NVML.
type driver struct {
	config  string
	env     []string
	machine *sim.Driver // changes a simulated driver while it runs
}

func simulated(t *testing.T, scenario string) driver {
	t.Helper()
	machine := sim.New(t, scenario, "")
	return driver{
		config:  fmt.Sprintf("receivers: {nvidia_gpu: {library_path: %q, root_path: %q}}", sim.Library(t), sim.HostRoot()),
		env:     machine.Env(),
		machine: machine,
	}
}

// missingDriver names an absent file, so that a machine's real driver is not found instead.
func missingDriver(t *testing.T) driver {
	t.Helper()
	return driver{config: fmt.Sprintf("receivers: {nvidia_gpu: {library_path: %q}}", filepath.Join(t.TempDir(), "libnvidia-ml.so.1"))}
}

// A launch says how to run the binary. Later configs override earlier ones.
type launch struct {
	command string   // a subcommand such as validate; empty runs the Collector
	files   []string // config files
	configs []string // config texts, applied after the files
	env     []string // NAME=value
}

// A collector is a running binary. It is killed when the test ends, and its log shown on failure.
type collector struct {
	t                                   *testing.T
	cmd                                 *exec.Cmd
	logPath                             string
	exited                              chan struct{}
	metricsURL, healthURL, telemetryURL string // as the default config serves them
}

func start(t *testing.T, l launch) *collector {
	t.Helper()
	require.FileExists(t, binary, "run make build")
	dir := t.TempDir()

	args := strings.Fields(l.command)
	for _, file := range l.files {
		args = append(args, "--config", file)
	}
	for i, text := range l.configs {
		file := filepath.Join(dir, fmt.Sprintf("config%d.yaml", i))
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		args = append(args, "--config", file)
	}

	ports := freePorts(t, 3)
	c := &collector{
		t:            t,
		cmd:          exec.Command(binary, args...),
		logPath:      filepath.Join(dir, "collector.log"),
		exited:       make(chan struct{}),
		metricsURL:   "http://127.0.0.1:" + ports[0] + "/metrics",
		telemetryURL: "http://127.0.0.1:" + ports[2] + "/metrics",
		healthURL:    "http://127.0.0.1:" + ports[1],
	}
	// Nothing is inherited, so that a developer's own settings cannot change the outcome.
	c.cmd.Env = append([]string{
		"OTELCOL_GPU_PROMETHEUS_PORT=" + ports[0],
		"OTELCOL_GPU_HEALTH_PORT=" + ports[1],
		"OTELCOL_GPU_TELEMETRY_PORT=" + ports[2],
	}, l.env...)
	log, err := os.Create(c.logPath)
	require.NoError(t, err)
	c.cmd.Stdout, c.cmd.Stderr = log, log
	require.NoError(t, c.cmd.Start())
	go func() {
		defer close(c.exited)
		_ = c.cmd.Wait() // wait returns the exit code.
	}()
	t.Cleanup(func() {
		_ = c.cmd.Process.Kill() // It has usually ended already.
		<-c.exited
		assert.NoError(t, log.Close())
		if t.Failed() {
			t.Logf("Collector log:\n%s", c.log())
		}
	})
	return c
}

func freePorts(t *testing.T, n int) []string {
	t.Helper()
	ports := make([]string, n)
	for i := range ports {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		// Held until all are chosen, so that they differ.
		defer func() { assert.NoError(t, listener.Close()) }()
		_, ports[i], err = net.SplitHostPort(listener.Addr().String())
		require.NoError(t, err)
	}
	return ports
}

func (c *collector) log() string {
	c.t.Helper()
	text, err := os.ReadFile(c.logPath)
	require.NoError(c.t, err)
	return string(text)
}

func (c *collector) signal(s os.Signal) {
	c.t.Helper()
	require.NoError(c.t, c.cmd.Process.Signal(s))
}

// wait returns the exit code.
func (c *collector) wait() int {
	c.t.Helper()
	select {
	case <-c.exited:
	case <-time.After(patience):
		c.t.Fatal("the Collector is still running")
	}
	return c.cmd.ProcessState.ExitCode()
}

// stop requires a clean exit on SIGTERM.
func (c *collector) stop() {
	c.t.Helper()
	c.signal(syscall.SIGTERM)
	require.Zero(c.t, c.wait())
}

// until polls done, and fails the test if the Collector ends first.
func (c *collector) until(what string, done func() bool) {
	c.t.Helper()
	deadline := time.After(patience)
	for !done() {
		select {
		case <-c.exited:
			c.t.Fatalf("the Collector ended before %s", what)
		case <-deadline:
			c.t.Fatalf("gave up waiting for %s", what)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// get returns a page once it is served with status 200.
func (c *collector) get(url string) string {
	c.t.Helper()
	client := http.Client{Timeout: patience}
	var body []byte
	c.until("an answer from "+url, func() bool {
		response, err := client.Get(url)
		if err != nil {
			return false
		}
		defer func() { _ = response.Body.Close() }()
		body, err = io.ReadAll(response.Body)
		return err == nil && response.StatusCode == http.StatusOK
	})
	return string(body)
}

// batchWith returns the first batch to reach s that has a matching point.
func (c *collector) batchWith(s *sink, what string, match func(point) bool) []point {
	c.t.Helper()
	var found []point
	next := 0
	c.until(what, func() bool {
		for _, batch := range s.metrics.all()[next:] {
			next++
			if found = points(c.t, batch); slices.ContainsFunc(found, match) {
				return true
			}
		}
		return false
	})
	return found
}

// A sink is an OTLP backend on loopback that keeps all it is sent, over either protocol.
type sink struct {
	grpcAddress, httpURL string
	metrics              batches[pmetric.Metrics]
	logs                 batches[plog.Logs]
}

type batches[T pmetric.Metrics | plog.Logs] struct {
	mu   sync.Mutex
	kept []T
}

func (b *batches[T]) add(batch T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.kept = append(b.kept, batch)
}

func (b *batches[T]) all() []T {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.kept)
}

func newSink(t *testing.T) *sink {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s := &sink{grpcAddress: listener.Addr().String()}

	server := grpc.NewServer()
	pmetricotlp.RegisterGRPCServer(server, &metricsService{sink: s})
	plogotlp.RegisterGRPCServer(server, &logsService{sink: s})
	go func() { _ = server.Serve(listener) }() // It ends with Stop.
	t.Cleanup(server.Stop)

	mux := http.NewServeMux()
	mux.Handle("POST /v1/metrics", receive(&s.metrics, new(pmetric.ProtoUnmarshaler).UnmarshalMetrics))
	mux.Handle("POST /v1/logs", receive(&s.logs, new(plog.ProtoUnmarshaler).UnmarshalLogs))
	web := httptest.NewServer(mux)
	t.Cleanup(web.Close)
	s.httpURL = web.URL
	return s
}

type metricsService struct {
	pmetricotlp.UnimplementedGRPCServer
	sink *sink
}

func (m *metricsService) Export(_ context.Context, r pmetricotlp.ExportRequest) (pmetricotlp.ExportResponse, error) {
	m.sink.metrics.add(r.Metrics())
	return pmetricotlp.NewExportResponse(), nil
}

type logsService struct {
	plogotlp.UnimplementedGRPCServer
	sink *sink
}

func (l *logsService) Export(_ context.Context, r plogotlp.ExportRequest) (plogotlp.ExportResponse, error) {
	l.sink.logs.add(r.Logs())
	return plogotlp.NewExportResponse(), nil
}

func receive[T pmetric.Metrics | plog.Logs](into *batches[T], unmarshal func([]byte) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := readBody(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		batch, err := unmarshal(body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		into.add(batch)
		w.Header().Set("Content-Type", "application/x-protobuf")
	}
}

func readBody(r *http.Request) ([]byte, error) {
	if r.Header.Get("Content-Encoding") != "gzip" {
		return io.ReadAll(r.Body)
	}
	body, err := gzip.NewReader(r.Body)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(body)
}

// A point is a data point with all that a test asks about it.
type point struct {
	name                 string
	attributes, resource map[string]string
	value                float64
	ended                bool // flagged NoRecordedValue
}

// series is the point's identity in a backend that drops resource attributes.
func (p point) series() string { return fmt.Sprintf("%s %q", p.name, p.attributes) }

func named(name string) func(point) bool {
	return func(p point) bool { return p.name == name }
}

func points(t *testing.T, batch pmetric.Metrics) []point {
	t.Helper()
	var all []point
	for _, resource := range batch.ResourceMetrics().All() {
		attributes := texts(resource.Resource().Attributes())
		for _, scope := range resource.ScopeMetrics().All() {
			for _, metric := range scope.Metrics().All() {
				for _, p := range numberPoints(t, metric).All() {
					value := p.DoubleValue()
					if p.ValueType() == pmetric.NumberDataPointValueTypeInt {
						value = float64(p.IntValue())
					}
					all = append(all, point{metric.Name(), texts(p.Attributes()), attributes, value, p.Flags().NoRecordedValue()})
				}
			}
		}
	}
	return all
}

func numberPoints(t *testing.T, metric pmetric.Metric) pmetric.NumberDataPointSlice {
	t.Helper()
	if metric.Type() == pmetric.MetricTypeGauge {
		return metric.Gauge().DataPoints()
	}
	require.Equal(t, pmetric.MetricTypeSum, metric.Type(), metric.Name())
	return metric.Sum().DataPoints()
}

func texts(attributes pcommon.Map) map[string]string {
	m := make(map[string]string, attributes.Len())
	for key, value := range attributes.All() {
		m[key] = value.AsString()
	}
	return m
}
