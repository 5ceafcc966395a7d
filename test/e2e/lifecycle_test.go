package e2e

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

const (
	exitOnUpgrade = "receivers: {nvidia_gpu: {exit_on_driver_upgrade: true}}"
	mismatch      = "[driver]\nfault.nvmlInit* = LIB_RM_VERSION_MISMATCH"
)

// letGo returns how long the release took.
func (n *node) letGo() time.Duration {
	n.t.Helper()
	require.NoError(n.t, os.WriteFile(n.release, nil, 0o600))
	took := n.awaitStats("the release", func(s sim.Stats) bool { return s.Inits == 0 })
	n.requireNothingHeld()
	return took
}

func (n *node) requireNothingHeld() {
	n.t.Helper()
	s := n.machine.Stats()
	require.Equal(n.t, []int64{0, 0, 0}, []int64{s.Inits, s.EventSets, s.GPMSamples}, "connections, event sets and GPM samples")
}

func (n *node) resume() {
	n.t.Helper()
	require.NoError(n.t, os.Remove(n.release))
	n.awaitStats("the connection", func(s sim.Stats) bool { return s.EventSets == 1 })
}

func TestReleaseLetsGoAndKeepsCounters(t *testing.T) {
	t.Parallel()
	n := healthyNode(t, "h100x8")
	n.machine.Overlay("[gpu 3]\nxid.a = 119\n[gpu 4]\nxid.a = 79")
	// By then the receiver's polls have slowed to their longest.
	time.Sleep(4 * time.Second)
	before := n.fresh()
	require.Equal(t, 2, before.count("hw.status", "failed"))

	assert.Less(t, n.letGo(), 2*time.Second)
	assert.Empty(t, n.awaitDriver("released").find("hw.power"))
	calls := n.machine.Stats().Calls("nvml*")
	n.fresh()
	assert.Equal(t, calls, n.machine.Stats().Calls("nvml*"), "calls while released")

	n.resume()
	after := n.await("every GPU", func(c collection) bool { return len(c.find("hw.power")) == 8 })
	assert.Equal(t, 1, after.count("hw.status", x8(3), "failed"), "a release is no reset")
	assert.Equal(t, 1, after.count("hw.status", x8(4), "failed"))
	for _, counter := range []string{xidErrors, "hw.energy", "nvidia.gpu.workload.gpu.time"} {
		assert.Positive(t, before.sum(counter), counter)
		assert.GreaterOrEqual(t, after.sum(counter), before.sum(counter), counter)
	}
	assert.Empty(t, n.sink.records("nvidia.gpu.device.change"))
	assert.Empty(t, n.sink.records("nvidia.gpu.workload.end"))
}

func TestReleaseIsNotClaimedWhileACallIsStuck(t *testing.T) {
	t.Parallel()
	n := healthyNode(t, "h100x8", impatient)
	n.machine.Overlay(oneGPUHangs)
	n.awaitStats("the hang", hanging)
	require.NoError(t, os.WriteFile(n.release, nil, 0o600))
	n.awaitDriver("unresponsive")
	assert.False(t, n.fresh().driverIs("released"))
	n.machine.Overlay("")
	n.awaitDriver("released")
	n.requireNothingHeld()
}

func TestCyclesLeakNothing(t *testing.T) {
	t.Parallel()
	// An exporter that a reload has replaced keeps its idle connection for 90 s, which would hide a leak of ours.
	const noIdleConnections = "exporters: {otlp_http: {keepalive: {enabled: false}}, otlp_http/events: {keepalive: {enabled: false}}}"
	sampled := func(n *node) {
		n.awaitStats("GPM samples", func(s sim.Stats) bool { return s.GPMSamples > 0 })
	}
	for name, tc := range map[string]struct {
		cycles int
		cycle  func(n *node, i int)
	}{
		"release": {1000, func(n *node, i int) {
			if i%50 == 0 {
				sampled(n)
			}
			assert.Less(n.t, n.letGo(), 2*time.Second)
			n.resume()
		}},
		"reload": {30, func(n *node, _ int) {
			sampled(n)
			n.reload()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			control := healthyNode(t, "h100-mig", noIdleConnections)
			control.fresh()
			goroutines := control.goroutines()

			n := healthyNode(t, "h100-mig", noIdleConnections)
			n.fresh()
			before, held := n.usage(), n.machine.Stats()
			for i := range tc.cycles {
				tc.cycle(n, i)
			}
			n.await("every GPU", collection.healthy)
			n.fresh()
			after, stats := n.usage(), n.machine.Stats()
			// Go keeps each thread that it has made, so a busy moment can add a few.
			assert.LessOrEqual(t, after.Threads, before.Threads+8)
			assert.LessOrEqual(t, after.Descriptors, before.Descriptors+2)
			assert.Equal(t, []int64{1, 1, held.GPMSamples}, []int64{stats.Inits, stats.EventSets, stats.GPMSamples})
			assert.LessOrEqual(t, n.goroutines(), goroutines+8)
		})
	}
}

func TestExitOnDriverUpgradeDoesNotLoop(t *testing.T) {
	t.Parallel()
	n := healthyNode(t, "h100", exitOnUpgrade)
	n.letGo()
	n.machine.Overlay(mismatch)
	require.NoError(t, os.Remove(n.release))
	assert.Zero(t, n.wait())
	assert.Contains(t, n.log(), "exit_on_driver_upgrade")

	// The restart has not cured it, so the next process stays until there is another library.
	library := filepath.Join(t.TempDir(), "libnvidia-ml.so.1")
	install := func() {
		data, err := os.ReadFile(sim.Library(t))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(library+".new", data, 0o600))
		require.NoError(t, os.Rename(library+".new", library))
	}
	install()
	n.run(t, withMetrics, exitOnUpgrade, fmt.Sprintf("receivers: {nvidia_gpu: {library_path: %q}}", library))
	n.awaitDriver("version_mismatch")
	inits := n.machine.Stats().Calls("nvmlInit*")
	n.until("another try", func() bool { return n.machine.Stats().Calls("nvmlInit*") > inits })
	n.awaitDriver("version_mismatch")
	assert.Equal(t, 1, strings.Count(n.log(), "The NVIDIA driver cannot be used"))
	install()
	assert.Zero(t, n.wait())
}

func TestUpgradeEndsNeitherAWorkingConnectionNorTheCollector(t *testing.T) {
	t.Parallel()
	n := healthyNode(t, "h100")
	n.machine.Overlay(mismatch)
	for range 3 {
		assert.True(t, n.fresh().healthy())
	}
	n.letGo()
	require.NoError(t, os.Remove(n.release))
	n.awaitDriver("version_mismatch")
	n.fresh()
	n.stopPromptly()
}

func TestDriverThatLoadsLateIsFoundAndLetGoAtExit(t *testing.T) {
	t.Parallel()
	n := newNode(t, "h100", "[driver]\nfault.nvmlInit* = DRIVER_NOT_LOADED").run(t, withMetrics)
	n.awaitDriver("not_loaded")
	n.machine.Overlay("")
	n.await("the GPU", collection.healthy)
	n.stopPromptly()
	n.requireNothingHeld()
}
