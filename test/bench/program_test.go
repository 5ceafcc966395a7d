package bench

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

// A program is a running binary, which ends with the benchmark.
type program struct {
	b   *testing.B
	pid int
}

func run(b *testing.B, driver *sim.Driver, binary string, args ...string) program {
	b.Helper()
	cmd := exec.CommandContext(b.Context(), binary, args...)
	cmd.Env = append(driver.Env(), "LD_LIBRARY_PATH="+filepath.Dir(sim.Library(b)))
	var log strings.Builder
	cmd.Stderr = &log
	require.NoError(b, cmd.Start())
	b.Cleanup(func() {
		_ = cmd.Wait() // It is killed.
		if b.Failed() {
			b.Log(binary, log.String())
		}
	})
	return program{b, cmd.Process.Pid}
}

// collector runs a Collector with these config files and texts, without its own telemetry.
func collector(b *testing.B, driver *sim.Driver, binary string, configs ...string) program {
	b.Helper()
	var args []string
	for _, config := range append(configs, "service: {telemetry: {metrics: {level: none}}}") {
		if filepath.Ext(config) != ".yaml" {
			file := filepath.Join(b.TempDir(), "config.yaml")
			require.NoError(b, os.WriteFile(file, []byte(config), 0o600))
			config = file
		}
		args = append(args, "--config", config)
	}
	return run(b, driver, binary, args...)
}

// cpu returns the milliseconds of CPU that all its threads have used.
func (p program) cpu() float64 {
	const processClock = 2 // CPUCLOCK_SCHED
	var used unix.Timespec
	require.NoError(p.b, unix.ClockGettime(int32(^p.pid<<3|processClock), &used))
	return float64(used.Nano()) / 1e6
}

func (p program) residentMiB() float64 {
	proc, err := procfs.NewProc(p.pid)
	require.NoError(p.b, err)
	status, err := proc.NewStatus()
	require.NoError(p.b, err)
	require.NotZero(p.b, status.VmRSS, "it has ended")
	return float64(status.VmRSS) / (1 << 20)
}

// A sink is an OTLP/HTTP backend that counts requests and drops them.
type sink struct {
	url             string
	requests, bytes atomic.Int64
}

func newSink(b *testing.B) *sink {
	b.Helper()
	s := &sink{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		size, _ := io.Copy(io.Discard, r.Body) // A broken request counts too.
		s.bytes.Add(size)
		w.Header().Set("Content-Type", "application/x-protobuf")
		s.requests.Add(1)
	}))
	b.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// pipeline returns a config that sends one signal of a receiver to the sink.
func (s *sink) pipeline(signal, receiver string) string {
	return fmt.Sprintf("{exporters: {otlp_http: {endpoint: %q}}, service: {pipelines: {%s: {receivers: [%s], exporters: [otlp_http]}}}}", s.url, signal, receiver)
}

func (s *sink) await(b *testing.B, requests int64) {
	b.Helper()
	require.Eventually(b, func() bool { return s.requests.Load() >= requests }, time.Minute+time.Duration(requests)*10*time.Second, 20*time.Millisecond)
}

func freeAddress(b *testing.B) string {
	b.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(b, err)
	defer func() { require.NoError(b, listener.Close()) }()
	return listener.Addr().String()
}

func receiverConfig(root string, interval time.Duration) string {
	return fmt.Sprintf("receivers: {nvidia_gpu: {root_path: %q, collection_interval: %s, timeout: 20s, release_file: ''}}", root, interval)
}
