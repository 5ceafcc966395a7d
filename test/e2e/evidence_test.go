package e2e

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

const healthChange = "nvidia.gpu.health.change"

func TestOneBadCallIsAGapAndOnlyErrorsAreAFault(t *testing.T) {
	t.Parallel()
	n := healthyNode(t, "h100x8", "receivers: {nvidia_gpu: {collection_interval: 500ms}}")
	n.machine.Overlay("[gpu 1]\nfault.nvmlDeviceGetUUID = TIMEOUT\n[gpu 2]\nfault.nvmlDeviceGetHandleByIndex* = UNKNOWN")
	c := n.next()
	for len(c.find("hw.power")) == 8 {
		c = n.next()
	}
	n.machine.Overlay("")
	assert.Equal(t, 8, c.count("hw.status", "ok"))
	n.await("their return", collection.healthy)
	assert.Empty(t, n.sink.records(healthChange))

	const errorsOnly = "[gpu 0]\nfault.* = UNKNOWN\nfault.nvmlDeviceGetHandleByIndex* = none\n" +
		"fault.nvmlDeviceGetUUID = none\nfault.nvmlDeviceGetMemoryInfo* = none"
	for _, n := range []*node{n, healthyNode(t, "h100")} {
		n.machine.Overlay(errorsOnly)
		n.fresh()
		n.next()
		n.next()
		assert.Equal(t, 1, n.next().count("hw.status", "failed"))
	}
}

func TestSlowDriverFailsNoGPUAndEveryJobIsBilled(t *testing.T) {
	t.Parallel()
	// These are a tenth of the default interval and timeout, and of 150 ms a call and of 20 ms under one lock.
	const scaled = "receivers: {nvidia_gpu: {collection_interval: 1s, timeout: 500ms, sample_interval: 100ms}}"
	for name, fault := range map[string]string{"each call": "fault.* = delay 0.015", "one lock": "lock = all\nfault.* = delay 0.002"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNode(t, "h100x8", "[driver]\n"+fault).run(t, withMetrics, scaled)
			const held = "nvidia.gpu.workload.gpu.time"
			billed := map[string]float64{}
			n.await("five seconds' bill for each GPU", func(c collection) bool {
				for gpu := range 8 {
					billed[x8(gpu)] = max(billed[x8(gpu)], c.sum(held, x8(gpu)))
					assert.Less(t, billed[x8(gpu)], 90.0)
				}
				for _, seconds := range billed {
					if seconds < 5 {
						return false
					}
				}
				return assert.Equal(t, 8, c.count("hw.status", "ok"))
			})
			assert.Empty(t, n.sink.records(healthChange))
			assert.Empty(t, n.sink.records("nvidia.gpu.workload.end"))
		})
	}
}

func TestGPUThatHoldsTheDriversLockIsBlamedOnlyOnceAnXIDNamesIt(t *testing.T) {
	t.Parallel()
	const stall = "[driver]\nlock = lists\n[gpu 3]\nfault.nvmlDeviceGet*RunningProcesses* = delay 2\n"
	n := healthyNode(t, "h100x8", impatient)
	n.machine.Overlay(stall)
	assert.Zero(t, n.awaitDriver("unresponsive").count("hw.status", "failed"))
	n.next()
	n.kernelXID(t, "5d", 119)
	c := n.await("the others", func(c collection) bool { return len(c.find("hw.power")) == 8 && c.count("hw.status", "ok") == 7 })
	assert.Equal(t, 1, c.count("hw.status", x8(3), "failed"))
	n.awaitStats("the last slow call", func(s sim.Stats) bool { return s.Hanging+s.Waiting == 0 })
	for _, change := range n.sink.records(healthChange) {
		assert.Contains(t, change.Body().Str(), x8(3))
	}
	n.await("three whole collections", func(collection) bool {
		return len(n.next().find("hw.power"))+len(n.next().find("hw.power"))+len(n.next().find("hw.power")) == 24
	})
}

func TestPauseInTheMiddleOfACollectionChangesNoVerdict(t *testing.T) {
	t.Parallel()
	n := healthyNode(t, "h100x8", impatient)
	n.machine.Overlay("[driver]\nfault.nvmlDeviceGetPerformanceState = delay 0.1")
	for range 3 {
		calls := n.machine.Stats().Calls("nvmlDeviceGetPerformanceState")
		n.awaitStats("a collection", func(s sim.Stats) bool { return s.Calls("nvmlDeviceGetPerformanceState") > calls })
		n.signal(syscall.SIGSTOP)
		time.Sleep(2500 * time.Millisecond)
		n.signal(syscall.SIGCONT)
	}
	n.fresh()
	assert.Empty(t, n.sink.records(healthChange))
	require.NotContains(t, n.log(), "driver cannot be used")
}

func TestCallThatIsStuckAfterTheListOfProcessesEndsNoJob(t *testing.T) {
	t.Parallel()
	const held = "nvidia.gpu.workload.gpu.time"
	n := healthyNode(t, "h100x8", impatient)
	before := n.fresh()
	n.machine.Overlay("[gpu 3]\nfault.nvmlDeviceGetProcessUtilization = hang")
	n.await("the verdict", func(c collection) bool { return c.count("hw.status", x8(3), "failed") == 1 })
	n.machine.Overlay("")
	after := n.await("its return", collection.healthy)
	assert.InDelta(t, after.time.Sub(before.time).Seconds(), after.sum(held, x8(3))-before.sum(held, x8(3)), 0.1)
	assert.Empty(t, n.sink.records("nvidia.gpu.workload.end"))
}
