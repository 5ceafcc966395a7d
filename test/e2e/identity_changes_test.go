package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

// verdicts returns "state/count of fatal XIDs" by hw.id, a few collections from now.
func verdicts(n *node) map[string]string {
	time.Sleep(700 * time.Millisecond)
	c, all := n.fresh(), map[string]string{}
	for _, p := range c.find("hw.status") {
		if id := p.attributes["hw.id"]; p.value == 1 {
			all[id] = fmt.Sprint(p.attributes["hw.state"], "/", c.count(xidErrors, id, "fatal"))
		}
	}
	return all
}

// whileReleased makes a change while the driver is let go.
func whileReleased(n *node, during func()) {
	require.NoError(n.t, os.WriteFile(n.release, nil, 0o600))
	n.awaitDriver("released")
	during()
	require.NoError(n.t, os.Remove(n.release))
	n.awaitDriver("ok")
}

func TestReturnedGPUKeepsItsKey(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]string{"same": "", "minor": "minor = 8", "bus": "pci.bus_id = 00000000:5E:00.0"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := healthyNode(t, "h100x8")
			n.machine.Overlay("[gpu 3]\nremove = true")
			verdicts(n)
			n.machine.Overlay("[gpu 3]\n" + change)
			got := verdicts(n)
			assert.Equal(t, "ok/0", got[x8(3)])
			assert.Len(t, got, 8)
			assert.NotContains(t, n.log(), "same UUID", "false warning")
			n.reload()
			assert.Equal(t, "ok/0", verdicts(n)[x8(3)], "after a reload")
		})
	}
}

func TestWaitingXIDWithLateBusIDCountsOnce(t *testing.T) {
	t.Parallel()
	n := newNode(t, "h100x8", "[gpu 3]\nfault.nvmlDeviceGetPciInfo* = UNKNOWN").run(t, withMetrics, "receivers: {nvidia_gpu: {collection_interval: 3s}}")
	n.next()
	n.kernelXID(t, "5d", 74)
	n.machine.Overlay("[gpu 3]\nxid.a = 74")
	n.next()
	assert.Equal(t, "failed/1", verdicts(n)[x8(3)])
}

func TestTwoXIDsWithLateBusIDCountTwo(t *testing.T) {
	t.Parallel()
	const noBus = "[gpu 3]\nfault.nvmlDeviceGetPciInfo* = UNKNOWN\n"
	n := newNode(t, "h100x8", noBus).run(t, withMetrics)
	n.next()
	n.machine.Overlay(noBus + "xid.a = 48")
	n.kernelXID(t, "5d", 119)
	verdicts(n)
	n.machine.Overlay("")
	assert.Equal(t, "failed/2", verdicts(n)[x8(3)])
}

func TestReplacedGPUIsForgottenAfterAStaleBusID(t *testing.T) {
	t.Parallel()
	const swap = "[gpu 0]\nuuid = GPU-51a08100-0000-4000-8000-000000000001\n[gpu 1]\nuuid = GPU-51a08100-0000-4000-8000-000000000000\n"
	n := healthyNode(t, "h100x8")
	whileReleased(n, func() { n.machine.Overlay(swap + "[gpu 1]\nfault.nvmlDeviceGetPciInfo* = UNKNOWN") })
	verdicts(n)
	n.machine.Overlay(swap)
	verdicts(n)
	whileReleased(n, func() { n.machine.Overlay(swap + "[gpu 0]\nuuid = GPU-new") })
	assert.Len(t, verdicts(n), 8)
	assert.NotContains(t, n.log(), "same bus id")
}

func TestGPUWithTheSameUUIDThatComesAfterAReleaseTakesNoLatch(t *testing.T) {
	t.Parallel()
	const twins = "[gpu 0-1]\nuuid = GPU-same\n"
	n := newNode(t, "h100x8", twins+"[gpu 0]\nfault.* = UNKNOWN").run(t, withMetrics)
	n.next()
	n.machine.Overlay(twins + "[gpu 0]\nfault.* = UNKNOWN\n[gpu 1]\nxid.a = 79")
	require.Equal(t, "failed/1", verdicts(n)["GPU-same"])
	whileReleased(n, func() { n.machine.Overlay(twins + "[gpu 1]\nfault.nvmlDeviceGetUUID = delay 0.05") })
	got := verdicts(n)
	assert.Equal(t, "ok/0", got["GPU-same@00000000:18:00.0"])
	assert.Equal(t, "failed/1", got["GPU-same"], "GPU 1, on bus 2A, had XID 79 and was not reset")
}

func TestTwoReceiversAgreeOnAFault(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		first, then, bus string
		code             int
	}{
		"event":         {then: "[gpu 3]\nxid.a = 79"},
		"line":          {bus: "5d", code: 79},
		"announcement":  {then: "[gpu 3]\nevent.a = unavailable"},
		"74":            {then: "[gpu 3]\nxid.a = 74", bus: "5d", code: 74},
		"shared bus id": {first: "[gpu 1]\npci.bus_id = 00000000:18:00.0\n", then: "fault.* = GPU_IS_LOST", bus: "18", code: 79},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n, second := newNode(t, "h100x8", c.first), newSink(t)
			n.run(t, withMetrics, fmt.Sprintf(`
receivers: {nvidia_gpu/b: {library_path: %q, root_path: %q, release_file: %q, initial_delay: 0s, collection_interval: 300ms, timeout: 20s}}
exporters: {otlp_http/b: {endpoint: %q}}
service: {pipelines: {metrics/b: {receivers: [nvidia_gpu/b], processors: [filter], exporters: [otlp_http/b]}}}`, sim.Library(t), n.root, n.release, second.httpURL))
			b := &node{collector: n.collector, sink: second}
			n.await("a", collection.healthy)
			b.await("b", collection.healthy)
			if c.bus != "" {
				n.kernelXID(t, c.bus, c.code)
			}
			n.machine.Overlay(c.first + c.then)
			time.Sleep(time.Second)
			assert.Equal(t, verdicts(n), verdicts(b))
		})
	}
}

func TestBlockedSysfsLeaksNothingOnReload(t *testing.T) {
	t.Parallel()
	n := newNode(t, "h100x8", "")
	dir := filepath.Join(n.root, "sys/bus/pci/devices/0000:18:00.0")
	require.NoError(t, os.MkdirAll(dir, 0o700))
	require.NoError(t, syscall.Mkfifo(dir+"/vendor", 0o600))
	n.run(t, withMetrics)
	n.next()
	for range 12 {
		n.reload()
		n.fresh()
	}
	n.goroutines()
	assert.Equal(t, 1, strings.Count(n.log(), "inventory.attribute("), "threads blocked in the one file")
}
