package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

const (
	oneGPUHangs    = "[gpu 3]\nfault.* = hang"
	everyCallHangs = "[driver]\nfault.* = hang"
)

func hanging(s sim.Stats) bool { return s.Hanging > 0 }

func TestHungGPUFailsAloneAndRecovers(t *testing.T) {
	t.Parallel()
	n := healthyNode(t, "h100x8", impatient)
	// The power is read before the call that hangs, so a late answer would carry 111 W.
	n.machine.Overlay("[gpu 3]\npower = 111000\nfault.nvmlDeviceGetComputeRunningProcesses* = hang")
	n.awaitStats("the hang", hanging)
	last := n.fresh()
	assert.Equal(t, 1, last.count("hw.status", x8(3), "failed"), "in the second collection that it misses")
	assert.Equal(t, 1, last.count("nvidia.gpu.health.condition", x8(3), "unresponsive", "reset_gpu"))

	before := n.usage()
	for range 6 {
		c := n.next()
		assert.Less(t, c.time.Sub(last.time), 1900*time.Millisecond, "no collection is skipped")
		assert.True(t, c.driverIs("ok"))
		assert.Len(t, c.find("hw.power"), 7)
		assert.Equal(t, 7, c.count("hw.status", "ok"))
		assert.Equal(t, 1, c.count("hw.status", x8(3), "failed"))
		last = c
	}
	assert.EqualValues(t, 1, n.machine.Stats().Hanging)
	assert.LessOrEqual(t, n.usage().Threads, before.Threads+4)

	n.machine.Overlay("[gpu 3]\npower = 222000")
	for c := n.next(); ; c = n.next() {
		if power := c.find("hw.power", x8(3)); len(power) > 0 {
			assert.Greater(t, power[0].value, 111.0, "the late answer")
			assert.Equal(t, 1, c.count("hw.status", x8(3), "ok"))
			break
		}
		require.Less(t, c.time.Sub(last.time), patience, "it never recovers")
	}
	n.stopPromptly()
}

func TestReloadsAndSIGTERMDuringAHang(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		fromStart, later, driver string
		// stuck allows one call for each GPU, one about the driver and one wait for events.
		stuck int64
	}{
		"one GPU":    {later: oneGPUHangs, driver: "ok", stuck: 1},
		"every call": {later: everyCallHangs, driver: "unresponsive", stuck: 10},
		"Init":       {fromStart: everyCallHangs, driver: "unresponsive", stuck: 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newNode(t, "h100x8", tc.fromStart).run(t, withMetrics, impatient)
			if tc.later != "" {
				n.await("every GPU", collection.healthy)
				n.machine.Overlay(tc.later)
			}
			n.awaitStats("the hang", hanging)
			n.awaitDriver(tc.driver)
			n.fresh()
			stuck := n.machine.Stats().Hanging
			assert.LessOrEqual(t, stuck, tc.stuck)
			for range 2 {
				n.reload()
				c := n.awaitDriver(tc.driver)
				assert.Empty(t, c.find("hw.power", x8(3)))
				assert.Equal(t, stuck, n.machine.Stats().Hanging)
			}
			if tc.driver == "ok" {
				n.await("seven GPUs and one that has failed", func(c collection) bool {
					return len(c.find("hw.power")) == 7 && c.count("hw.status", x8(3), "failed") == 1
				})
			}
			n.stopPromptly()
		})
	}
}

func TestSIGTERMDoesNotWaitForAHungCall(t *testing.T) {
	t.Parallel()
	for name, overlay := range map[string]string{
		"one GPU": oneGPUHangs, "every call": everyCallHangs, "Shutdown": "[driver]\nfault.nvmlShutdown = hang",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := healthyNode(t, "h100x8") // whose timeout is 20 s
			n.machine.Overlay(overlay)
			if name != "Shutdown" {
				n.awaitStats("the hang", hanging)
			}
			n.stopPromptly()
			assert.Positive(t, n.machine.Stats().Hanging)
		})
	}
}

func TestReadingsTakenBeforeAHangAreKept(t *testing.T) {
	t.Parallel()
	n := newNode(t, "h100x8", "[gpu 3]\necc.volatile.uncorrected = 2\nfault.nvmlDeviceGetComputeRunningProcesses* = hang").run(t, withMetrics, impatient)
	n.await("the ECC errors of the hung GPU", func(c collection) bool {
		return c.count("nvidia.gpu.health.condition", x8(3), "uncorrected_ecc") == 1
	})
}
