package bench

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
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

// BenchmarkStartWithState is what a full history and 1,000 saved workloads add to the time until the first export, and
// to the memory after twenty collections. Each figure is the difference of the medians of five starts.
func BenchmarkStartWithState(b *testing.B) {
	node := size{gpus: 8, processes: 1000}
	root, directory := node.host(b), b.TempDir()
	for p := range node.processes {
		cgroup := filepath.Join(root, "proc", fmt.Sprint(firstPID+p), "cgroup")
		require.NoError(b, os.WriteFile(cgroup, fmt.Appendf(nil, "0::/system.slice/docker-%064x.scope\n", 1+p), 0o600))
	}
	start := func(directory string) (ms, mib float64) {
		to := newSink(b)
		cmd := collector(b, node.driver(b, ""), *binary, receiverConfig(root, 500*time.Millisecond), to.pipeline("metrics", "nvidia_gpu"),
			fmt.Sprintf("receivers: {nvidia_gpu: {initial_delay: 0s, state_directory: %q}}", directory))
		began := time.Now()
		require.NoError(b, cmd.Start())
		to.await(b, 1)
		ms = time.Since(began).Seconds() * 1e3
		for request := range int64(5) {
			to.await(b, 20+2*request)
			_, anonymous := program{b, cmd.Process.Pid}.memory()
			mib += anonymous / 5
		}
		require.NoError(b, cmd.Process.Signal(syscall.SIGTERM))
		require.NoError(b, cmd.Wait())
		return ms, mib
	}
	start(directory)
	fillHistory(b, filepath.Join(directory, "state/nvidia_gpu/private/history"))

	var ms, mib [2][5]float64
	for i := range 5 {
		ms[0][i], mib[0][i] = start("")
		ms[1][i], mib[1][i] = start(directory)
	}
	more := func(figures *[2][5]float64) float64 {
		slices.Sort(figures[0][:])
		slices.Sort(figures[1][:])
		return figures[1][2] - figures[0][2]
	}
	b.ReportMetric(more(&ms), "more-ms")
	b.ReportMetric(more(&mib), "more-anon-MiB")
	b.ReportMetric(0, "ns/op")
}

// fillHistory copies a file of totals until the history has 64 MiB.
func fillHistory(b *testing.B, folder string) {
	b.Helper()
	totals, err := os.ReadFile(filepath.Join(folder, "totals-00000001.jsonl"))
	require.NoError(b, err)
	require.Greater(b, bytes.Count(totals, []byte("\n")), 500)
	for n := 2; n*len(totals) < 64<<20; n++ {
		require.NoError(b, os.WriteFile(filepath.Join(folder, fmt.Sprintf("totals-%08d.jsonl", n)), totals, 0o600))
	}
}
