package bench

import (
	"context"
	"net"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/monitor"
	"github.com/otelcol-gpu/otelcol-gpu/internal/nvml"
	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

var (
	access     *monitor.Shared
	accessOnce sync.Once
)

// watch starts a monitor in this process that wants every reading, and lets it learn the devices.
func watch(tb testing.TB, s size, machine *sim.Driver, sampleInterval time.Duration, more ...func(*monitor.Config)) *monitor.Monitor {
	tb.Helper()
	machine.Setenv()
	accessOnce.Do(func() { access = monitor.NewShared(nvml.New(sim.Library(tb))) })
	cfg := monitor.DefaultConfig()
	cfg.Want, cfg.Health, cfg.XIDs, cfg.SampleInterval = device.Everything(), true, true, sampleInterval
	cfg.RootPath, cfg.ReleaseFile, cfg.Timeout = s.host(tb), "", time.Minute
	cfg.Workloads = device.Some(monitor.WorkloadConfig{ProcessLimit: 256, Quotas: true})
	for _, change := range more {
		change(&cfg)
	}
	m := monitor.Start(access, cfg, zap.NewNop())
	tb.Cleanup(func() { m.Stop(context.Background()) })
	for range 3 {
		require.GreaterOrEqual(tb, len(m.Collect(tb.Context()).Devices), s.gpus)
		time.Sleep(betweenCollections)
	}
	return m
}

// betweenCollections is what GPM needs.
const betweenCollections = 120 * time.Millisecond

// BenchmarkCollect is the median time from asking to having a snapshot, or the peer's page.
func BenchmarkCollect(b *testing.B) {
	collect := func(s size, more string) func(*testing.B) {
		return func(b *testing.B) {
			b.Helper()
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // as otelcol-gpu runs
			m := watch(b, s, s.driver(b, more), time.Hour)
			reportMedian(b, func() { m.Collect(b.Context()) })
		}
	}
	for _, s := range sizes {
		b.Run(s.String(), collect(s, ""))
	}
	b.Run(usual.String()+",call=0.5ms", collect(usual, slowCalls))
	if *peerExporter != "" {
		b.Run("peer,"+usual.String()+",call=0.5ms", func(b *testing.B) {
			address := freeAddress(b)
			run(b, peerCommand(b, usual.driver(b, slowCalls), address))
			require.Eventually(b, func() bool {
				connection, err := net.Dial("tcp", address)
				return err == nil && connection.Close() == nil
			}, time.Minute, 50*time.Millisecond)
			reportMedian(b, func() { scrape(b, address) })
		})
	}
}

func reportMedian(b *testing.B, collect func()) {
	b.Helper()
	took := make([]float64, 11)
	for i := range took {
		began := time.Now()
		collect()
		took[i] = time.Since(began).Seconds() * 1e3
		time.Sleep(betweenCollections)
	}
	slices.Sort(took)
	b.ReportMetric(took[len(took)/2], "ms")
	b.ReportMetric(0, "ns/op")
}
