package receiver_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

func TestProcessIsIdentifiedFromProc(t *testing.T) {
	b := collect(t, "gb10", "", "")
	resource := b.one(t, "nvidia.gpu.process.memory.usage").resource
	assert.Subset(t, resource, map[string]string{
		"host.name": "node-1", "process.pid": "4105", "process.vpid": "1", "process.owner": "serve",
		"process.executable.name": "model-server", "process.executable.path": "/opt/serve/bin/model-server",
	})
	assert.NotContains(t, resource, "process.command_line")
	created, err := time.Parse(time.RFC3339, resource["process.creation.time"])
	require.NoError(t, err)
	assert.EqualValues(t, 1767225600+4105, created.Unix(), "boot time plus the start time in stat")
	b.expect(t, figures{"nvidia.gpu.process.host_memory.usage": 2048 * mib})
}

func TestCommandLineIsOptIn(t *testing.T) {
	b := collect(t, "gb10", "", "resource_attributes: {process.command_line: {enabled: true}}")
	assert.Equal(t, "/opt/serve/bin/model-server --verbose", b.one(t, "nvidia.gpu.process.memory.usage").resource["process.command_line"])
}

func TestCPUTimeCountsFromTheFirstPoint(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, os.CopyFS(root, os.DirFS(sim.HostRoot())))
	r := start(t, "gb10", "", fmt.Sprintf("root_path: %q", root))
	r.next().expect(t, figures{"nvidia.gpu.process.cpu.time": 0})

	path := filepath.Join(root, "proc/4105/stat")
	stat, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path+".next", []byte(strings.Replace(string(stat), " 41050 4105 ", " 41250 4155 ", 1)), 0o600))
	require.NoError(t, os.Rename(path+".next", path))
	r.change("").expect(t, figures{"nvidia.gpu.process.cpu.time": 2.5})
}

func TestProcessOnManyGPUsIsOneResource(t *testing.T) {
	b := collect(t, "h100x8", "", "")
	assert.Len(t, b.find("nvidia.gpu.process.memory.usage"), 64)
	assert.Len(t, b.find("nvidia.gpu.process.cpu.time"), 8)
	assert.Equal(t, 1+8+8+4+1, b.metrics.ResourceMetrics().Len(), "the host, its GPUs, its processes, their workloads and nobody")
}

func TestLimitKeepsTheLargestProcessesAndCountsAll(t *testing.T) {
	b := collect(t, "h100", "[process 10000-19999 on 0]\nmemory = 1 MiB", "processes: {limit: 2}")
	assert.Equal(t, []string{"4101", "4102"}, b.distinct("*", "process.pid"))
	b.expect(t, figures{"nvidia.gpu.process.count": 10003})
}

func TestProcessMissingFromProcKeepsItsGPUFigures(t *testing.T) {
	b := collect(t, "a100", "[process 999 on 0]\nmemory = 1 GiB", "")
	b.expect(t, figures{"nvidia.gpu.process.memory.usage 999": 1024 * mib})
	b.expectNone(t, "nvidia.gpu.process.cpu.time", "nvidia.gpu.process.host_memory.usage")
}

func TestLongProcessEntriesOfEarlyR535AreDecoded(t *testing.T) {
	for version, size := range map[string]int{"535.54.03": 32, "535.261.03": 24} {
		for name, processes := range map[string]string{"few": "", "many": "[process 5000-5199 on 0]\nmemory = 3 MiB", "no sizes": "[process 4101-4103 on 0]\nmemory = -1"} {
			t.Run(version+" "+name, func(t *testing.T) {
				baseline := collect(t, "h100", processes, "")
				b := collect(t, "h100", fmt.Sprintf("%s\n[driver]\nversion = %s\nprocess_entry_size = %d", processes, version, size), "")
				assert.Empty(t, differences(baseline.values("nvidia.gpu.info"), b.values("nvidia.gpu.info")))
			})
		}
	}
}

func TestImpossibleProcessesAreRejected(t *testing.T) {
	b := collect(t, "h100", "[process 0 on 0]\nmemory = 1 MiB\n[process 4294967295 on 0]\nmemory = 1 MiB\n[process 4103 on 0]\nmemory = 900 GiB", "")
	assert.Equal(t, []string{"4101", "4102", "4103"}, b.distinct("*", "process.pid"))
	b.expect(t, figures{"nvidia.gpu.process.count": 3})
	b.expectNone(t, "nvidia.gpu.process.memory.usage 4103")
}

func TestProcessWithUnknownMemoryIsKept(t *testing.T) {
	b := collect(t, "h100", "[process 4101 on 0]\nmemory = -1", "")
	b.expectNone(t, "nvidia.gpu.process.memory.usage 4101")
	b.expect(t, figures{"nvidia.gpu.process.count": 3, "nvidia.gpu.process.utilization 4101 general": 0.99})
}

func TestProcessInSeveralListsIsCountedOnce(t *testing.T) {
	b := collect(t, "rtx4080", "[process 4105 on 0]\ntype = mps\nmemory = 7 MiB", "")
	b.expect(t, figures{"nvidia.gpu.process.count": 5, "nvidia.gpu.process.memory.usage 2165": 25 * mib, "nvidia.gpu.process.memory.usage 4105": 7 * mib})
}

func TestJunkSamplesAreDroppedAndDoNotMoveTheCursor(t *testing.T) {
	r := start(t, "l40s", "[gpu 0]\nprocess_utilization.junk = 98", "")
	for range 3 {
		b := r.next()
		b.expect(t, figures{"nvidia.gpu.process.utilization 4107 encoder": 0.24, "nvidia.gpu.process.utilization 4108 encoder": 0.4})
		assert.Equal(t, []string{"4107", "4108"}, b.distinct("*", "process.pid"))
	}
}

func TestProcessUtilizationFollowsAChangeAtOnce(t *testing.T) {
	const selector = "nvidia.gpu.process.utilization 4101 general"
	r := start(t, "h100", "", "")
	r.next()
	r.change("[process 4101 on 0]\nutilization.sm = 20")
	r.next().expect(t, figures{selector: 0.2})

	// With every process idle the driver answers NOT_FOUND.
	r.change("[process 4101 on 0]\nutilization.sm = 0\nutilization.memory = 0")
	r.next().expect(t, figures{selector: 0})
}

func TestEndlessSizeErrorsAreGivenUpOn(t *testing.T) {
	b := collect(t, "h100", "[gpu 0]\nfault.nvmlDeviceGetProcessUtilization = INSUFFICIENT_SIZE", "")
	b.expectNone(t, "nvidia.gpu.process.utilization")
	b.expect(t, figures{"nvidia.gpu.process.count": 3})

	b = collect(t, "h100", "[gpu 0]\nfault.nvmlDeviceGetComputeRunningProcesses* = INSUFFICIENT_SIZE", "")
	b.expectNone(t, "nvidia.gpu.process.*")
	b.expect(t, figures{"hw.power": 629.45})
}

func TestBusyTimeOutlastsTheDriversTenSeconds(t *testing.T) {
	const busy = "[process 4101 on 0]\nutilization.sm = 50\n[process 4102 on 0]\nutilization.sm = 40\n"
	r := start(t, "h100", busy, "collection_interval: 14s")
	began := r.next().time()
	time.Sleep(3 * time.Second)
	r.driver.Overlay("[process 4101 on 0]\nutilization.sm = 0\n[process 4102 on 0]\nremove = true")
	worked := time.Since(began).Seconds()
	b := r.next()
	assert.InDelta(t, 0.5*worked/14, b.one(t, "nvidia.gpu.process.utilization 4101 general").value(), 0.02)
	b.expectNone(t, "nvidia.gpu.process.* 4102")
	total := 0.0
	for _, p := range b.find("nvidia.gpu.workload.busy.time") {
		total += p.value()
	}
	assert.InDelta(t, 0.9*worked, total, 0.3, "the process that has ended counts too")
}

func TestIdleTimeDoesNotThinOutTheWorkThatFollows(t *testing.T) {
	const process, general = "[process 4101 on 0]\nutilization.sm = ", "nvidia.gpu.process.utilization 4101 general"
	r := start(t, "h100", process+"0", "collection_interval: 500ms")
	r.skip(3).expect(t, figures{general: 0})
	r.driver.Overlay(process + "80")
	changed := time.Now()
	first := r.until("its work", func(b batch) bool { return b.one(t, general).value() > 0 })
	before := r.seen[len(r.seen)-2].time()
	assert.InDelta(t, 0.8*min(first.time().Sub(changed).Seconds()/first.time().Sub(before).Seconds(), 1), first.one(t, general).value(), 0.2)
}
