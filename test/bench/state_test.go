package bench

import (
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/monitor"
)

// BenchmarkSaving is the CPU that keeping state adds to a collection. Two monitors take turns, one with a state directory.
func BenchmarkSaving(b *testing.B) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // as otelcol-gpu runs
	machine := usual.driver(b, "")
	with := watch(b, usual, machine, time.Hour, func(cfg *monitor.Config) { cfg.Name, cfg.StateDirectory = "kept", b.TempDir() })
	without := watch(b, usual, machine, time.Hour)
	cpu := func() time.Duration {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	collect := func(m *monitor.Monitor) float64 {
		time.Sleep(betweenCollections)
		before := cpu()
		m.Collect(b.Context())
		return (cpu() - before).Seconds() * 1e3
	}
	extra := make([]float64, 101)
	for i := range extra {
		extra[i] = collect(with) - collect(without)
	}
	slices.Sort(extra)
	b.ReportMetric(extra[len(extra)/2], "cpu-ms")
	b.ReportMetric(0, "ns/op")
}
