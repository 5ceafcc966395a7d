//go:build linux && cgo

package bench

// These compare each C shim of internal/nvml with the call of go-nvml that it replaces. If a new release of go-nvml
// makes one of them fail, or closes the gap in the benchmark, that shim can go.

import (
	"runtime"
	"syscall"
	"testing"
	"time"

	gonvml "github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/nvml"
	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

// comparison is one simulated H100, opened both through internal/nvml and through go-nvml alone.
type comparison struct {
	machine *sim.Driver
	ours    *nvml.Library
	ourGPU  device.Handle
	theirs  gonvml.Interface
	// theirGPU is go-nvml's handle.
	theirGPU gonvml.Device
}

func openBothWays(tb testing.TB, overlay string) comparison {
	tb.Helper()
	path := sim.Library(tb)
	c := comparison{machine: sim.New(tb, "h100", overlay), ours: nvml.New(path)}
	c.machine.Setenv()
	require.NoError(tb, c.ours.Init())
	tb.Cleanup(c.ours.Shutdown)
	gpu, err := c.ours.GPU(0, nil)
	require.NoError(tb, err)
	tb.Cleanup(gpu.Close)

	c.ourGPU, c.theirs = gpu, gonvml.New(gonvml.WithLibraryPath(path))
	require.Equal(tb, gonvml.SUCCESS, c.theirs.Init())
	tb.Cleanup(func() { require.Equal(tb, gonvml.SUCCESS, c.theirs.Shutdown()) })
	var ret gonvml.Return
	c.theirGPU, ret = c.theirs.DeviceGetHandleByIndex(0)
	require.Equal(tb, gonvml.SUCCESS, ret)
	return c
}

func (c comparison) calls(symbol string, during func()) int64 {
	before := c.machine.Stats().Calls(symbol)
	during()
	return c.machine.Stats().Calls(symbol) - before
}

func TestListShimHalvesTheDriverCalls(t *testing.T) {
	c := openBothWays(t, "")
	clients := func() {
		c.ourGPU.Clients(device.SetOf(device.ProcessCount, device.ProcessUtilization), &device.ResultWriter{}, func() bool { return false })
	}
	for symbol, read := range map[string]struct{ ours, theirs func() }{
		"nvmlDeviceGetComputeRunningProcesses_v3": {clients, func() { _, _ = c.theirGPU.GetComputeRunningProcesses() }},
		"nvmlDeviceGetProcessUtilization":         {clients, func() { _, _ = c.theirGPU.GetProcessUtilization(0) }},
		"nvmlDeviceGetSamples": {
			func() { c.ourGPU.Samples(device.Power, 0) },
			func() { _, _, _ = c.theirGPU.GetSamples(gonvml.TOTAL_POWER_SAMPLES, 0) },
		},
	} {
		assert.EqualValues(t, 1, c.calls(symbol, read.ours), symbol)
		assert.EqualValues(t, 2, c.calls(symbol, read.theirs), symbol)
	}
}

func TestListShimReadsTheLongProcessEntriesOfR535(t *testing.T) {
	// For three processes go-nvml makes room for six, so the long entries stay inside its buffer.
	c := openBothWays(t, "[driver]\nversion = 535.54.03\nprocess_entry_size = 32")
	var ours, theirs []int
	for _, usage := range c.ourGPU.Clients(device.SetOf(device.ProcessCount), &device.ResultWriter{}, func() bool { return false }).List {
		ours = append(ours, usage.PID)
	}
	entries, ret := c.theirGPU.GetComputeRunningProcesses()
	require.Equal(t, gonvml.SUCCESS, ret)
	for _, entry := range entries {
		theirs = append(theirs, int(entry.Pid))
	}
	assert.Equal(t, []int{4101, 4102, 4103}, ours)
	assert.NotEqual(t, ours, theirs)
}

func TestGPMShimAllocatesNoRequestForEachCall(t *testing.T) {
	// allocated returns the fewest bytes that one call took. The first calls also set up what later ones reuse.
	allocated := func(call func()) uint64 {
		fewest := ^uint64(0)
		for i := range 5 {
			var before, after runtime.MemStats
			time.Sleep(betweenCollections)
			runtime.ReadMemStats(&before)
			call()
			runtime.ReadMemStats(&after)
			if i > 0 {
				fewest = min(fewest, after.TotalAlloc-before.TotalAlloc)
			}
		}
		return fewest
	}
	c := openBothWays(t, "")
	var out device.ResultWriter
	ours := allocated(func() { _ = c.ourGPU.Read(device.SetOf(device.SMActivity), &out) })
	require.True(t, out.Present().Has(device.SMActivity))

	request := &gonvml.GpmMetricsGetType{NumMetrics: 1}
	request.Metrics[0].MetricId = uint32(gonvml.GPM_METRIC_SM_UTIL)
	for _, sample := range []*gonvml.GpmSample{&request.Sample1, &request.Sample2} {
		*sample, _ = c.theirs.GpmSampleAlloc()
		t.Cleanup(func() { require.Equal(t, gonvml.SUCCESS, (*sample).Free()) })
		require.Equal(t, gonvml.SUCCESS, (*sample).Get(c.theirGPU))
	}
	theirs := allocated(func() { _ = c.theirs.GpmMetricsGet(request) })

	t.Logf("bytes for one call: %d with the shim, %d with go-nvml", ours, theirs)
	assert.Less(t, ours, uint64(1<<10))
	assert.Greater(t, theirs, uint64(16<<10))
}

// BenchmarkEventShim reports the CPU that it takes to wait ten seconds for an XID that does not come.
func BenchmarkEventShim(b *testing.B) {
	const waits = 14
	measure := func(b *testing.B, wait func()) {
		b.Helper()
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // as otelcol-gpu runs
		cpu := func() float64 {
			var usage syscall.Rusage
			require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
			return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e6
		}
		before, began := cpu(), time.Now()
		wait()
		b.ReportMetric((cpu()-before)/time.Since(began).Seconds()*10, "ms")
		b.ReportMetric(0, "ns/op")
	}
	b.Run("shim", func(b *testing.B) {
		c := openBothWays(b, "")
		events, err := c.ours.Events()
		require.NoError(b, err)
		defer events.Close()
		require.True(b, events.Watch(c.ourGPU, "gpu"))
		measure(b, func() {
			_, err := events.Wait(b.Context(), waits*device.LongestWait)
			require.NoError(b, err)
		})
	})
	b.Run("go-nvml", func(b *testing.B) {
		c := openBothWays(b, "")
		set, ret := c.theirs.EventSetCreate()
		require.Equal(b, gonvml.SUCCESS, ret)
		defer func() { require.Equal(b, gonvml.SUCCESS, set.Free()) }()
		require.Equal(b, gonvml.SUCCESS, c.theirGPU.RegisterEvents(gonvml.EventTypeXidCriticalError, set))
		measure(b, func() {
			for range waits {
				_, ret := set.Wait(uint32(device.LongestWait.Milliseconds()))
				require.Equal(b, gonvml.ERROR_TIMEOUT, ret)
			}
		})
	})
}
