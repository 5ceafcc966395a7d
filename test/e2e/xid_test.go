package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
)

const xidErrors = "nvidia.gpu.xid.errors"

// told adds up the counts in the records of one code.
func (n *node) told(code int) (xids, records int) {
	for _, r := range n.sink.records("nvidia.gpu.xid") {
		if r.attributes["nvidia.gpu.xid.code"] == strconv.Itoa(code) {
			count, _ := r.Attributes().Get("nvidia.gpu.xid.count")
			xids, records = xids+int(count.Int()), records+1
		}
	}
	return xids, records
}

func (n *node) awaitTold(code, want int) {
	n.t.Helper()
	n.until(fmt.Sprintf("records of XID %d x%d", code, want), func() bool {
		xids, _ := n.told(code)
		return xids >= want
	})
}

func TestXIDsOfBothSourcesAreCountedOnce(t *testing.T) {
	t.Parallel()
	n := newNode(t, "h100x8", "[gpu 3]\nxid.old = 48")
	n.kernelXID(t, "5d", 79)
	n.run(t, withMetrics)
	c := n.awaitDriver("ok")
	assert.Len(t, c.find(xidErrors, x8(3)), 3, "each class starts at 0, so that a rate sees the first")
	assert.Zero(t, c.count(xidErrors), "none is replayed")

	for i := 1; i <= 2; i++ {
		n.machine.Overlay(fmt.Sprintf("[gpu 3]\nxid.n%d = 31", i))
		n.awaitTold(31, i)
		n.kernelXID(t, "5d", 31)
	}
	assert.True(t, n.fresh().healthy(), "an application's XID is no fault")

	// NVML gives only the clean-up that follows the fatal one.
	n.kernelXID(t, "5d", 62)
	n.kernelXID(t, "5d", 45)
	n.awaitTold(45, 1)
	n.machine.Overlay("[gpu 3]\nxid.a = 45\nxid.b = 777")
	unknown := n.recordWith(n.sink, "nvidia.gpu.xid", map[string]string{"hw.id": x8(3), "nvidia.gpu.xid.code": "777"})
	assert.Equal(t, plog.SeverityNumberWarn, unknown.SeverityNumber())

	c = n.fresh()
	for class, want := range map[string]int{"application": 3, "warning": 1, "fatal": 1} {
		assert.Equal(t, want, c.count(xidErrors, x8(3), class), class)
	}
	assert.Equal(t, 5, c.count(xidErrors))
	assert.Equal(t, 1, c.count("hw.status", x8(3), "failed"))
	assert.Equal(t, 1, c.count("nvidia.gpu.health.condition", x8(3), "fatal_xid"))
	n.stop()
	for code, want := range map[int]int{31: 2, 45: 1, 62: 1, 777: 1, 48: 0, 79: 0} {
		xids, _ := n.told(code)
		assert.Equal(t, want, xids, code)
	}
}

func TestXIDIsToldWithinASecondBetweenCollections(t *testing.T) {
	t.Parallel()
	n := newNode(t, "h100x8", "").run(t, withMetrics, "receivers: {nvidia_gpu: {collection_interval: 1h}}")
	require.True(t, n.next().healthy())
	began := time.Now()
	n.machine.Overlay("[gpu 3]\nxid.a = 62\nxid.b = 45")
	n.kernelXID(t, "18", 79)
	n.awaitTold(62, 1)
	n.awaitTold(45, 1)
	n.awaitTold(79, 1)
	n.recordWith(n.sink, "nvidia.gpu.health.change", map[string]string{"hw.id": x8(0), "hw.state": "failed"})
	assert.Less(t, time.Since(began), time.Second)
}

func TestXIDStormIsCountedInFullAndFolded(t *testing.T) {
	t.Parallel()
	n := healthyNode(t, "h100")
	n.machine.Overlay("[gpu 0]\nxid.a = 45 x10000")
	n.awaitTold(45, 10000)
	assert.Equal(t, 10000, n.fresh().count(xidErrors, "application"))

	before, began := n.usage(), time.Now()
	n.machine.Overlay("[gpu 0]\nxid.b = 45 x200000")
	n.awaitTold(45, 210000)
	assert.Less(t, time.Since(began), 20*time.Second, "10,000 a second")
	assert.Less(t, n.usage().ResidentKiB, before.ResidentKiB+24<<10)
	assert.Equal(t, 210000, n.fresh().count(xidErrors, "application"))
	xids, records := n.told(45)
	assert.Equal(t, 210000, xids)
	assert.Less(t, records, 50)
}

func TestFailingEventWaitDoesNotSpin(t *testing.T) {
	t.Parallel()
	const lost = "[gpu 3]\nfault.* = GPU_IS_LOST\n"
	n := healthyNode(t, "h100x8")
	n.machine.Overlay(lost + "[driver]\nfault.nvmlEventSetWait* = GPU_IS_LOST")
	before, began := n.machine.Stats().Calls("nvmlEventSet*"), time.Now()
	for range 5 {
		n.fresh()
	}
	assert.Less(t, float64(n.machine.Stats().Calls("nvmlEventSet*")-before)/time.Since(began).Seconds(), 30.0, "calls a second")
	assert.Equal(t, 1, strings.Count(n.log(), "Waiting for XIDs failed"))

	// One sent before the GPU has joined the new event set goes nowhere.
	sent := 0
	n.until("an XID of a GPU that survived", func() bool {
		sent++
		n.machine.Overlay(lost + fmt.Sprintf("[gpu 0]\nxid.n%d = 31", sent))
		xids, _ := n.told(31)
		return xids > 0
	})
	assert.EqualValues(t, 1, n.machine.Stats().EventSets)
}

func TestBlockedLogsConsumerDoesNotHoldUpMetrics(t *testing.T) {
	t.Parallel()
	var blocked atomic.Bool
	unblock := make(chan struct{})
	backend := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		blocked.Store(true)
		<-unblock
	}))
	t.Cleanup(backend.Close)
	t.Cleanup(func() { close(unblock) })
	n := healthyNode(t, "h100x8", fmt.Sprintf("exporters: {otlp_http/events: {endpoint: %q, timeout: 1h, sending_queue: {enabled: false}}}", backend.URL))
	n.machine.Overlay("[gpu 0]\nxid.a = 31")
	n.until("the blocked request", blocked.Load)

	// Each code on each GPU is a record of its own, so three rounds overfill the receiver's queue.
	for round := 1; round <= 3; round++ {
		var storm strings.Builder
		for code := 1000; code < 1120; code++ {
			fmt.Fprintf(&storm, "xid.r%d_%d = %[2]d x2\n", round, code)
		}
		n.machine.Overlay("[gpu 0-7]\n" + storm.String())
		c := n.await("every XID", func(c collection) bool { return c.count(xidErrors, "warning") == round*8*120*2 })
		assert.True(t, c.healthy())
		time.Sleep(time.Second)
	}
	assert.True(t, n.fresh().healthy())
	n.stopPromptly()
}

// xidsOf returns the counts of warnings and of fatal XIDs on a GPU, and its verdict, once what was reported has settled.
func (n *node) xidsOf(id string) (warnings, fatal int, state string) {
	n.t.Helper()
	time.Sleep(300 * time.Millisecond)
	c := n.fresh()
	for _, p := range c.find("hw.status", id) {
		if p.value == 1 {
			state = p.attributes["hw.state"]
		}
	}
	return c.count(xidErrors, id, "warning"), c.count(xidErrors, id, "fatal"), state
}

func TestOneFaultIsHeardAndCountedOnceHoweverItIsAnnounced(t *testing.T) {
	t.Parallel()
	const (
		xid       = "NVRM: Xid (PCI:0000:18:00): "
		fallenOff = "NVRM: GPU 0000:18:00.0: GPU has fallen off the bus."
		linkFatal = "NETIR Fatal XC0 i0 Link -1 (0x000fe406 0x00000000)"
	)
	for name, c := range map[string]struct {
		lines           []string
		gpu             string
		warnings, fatal int
		// event has attributes of the one record, without their prefix nvidia.gpu.
		event map[string]string
	}{
		"a fatal NVLink line": {
			[]string{xid + "149, " + linkFatal},
			"xid.a = 149 x3", 0, 1,
			map[string]string{"xid.code": "149", "xid.class": "fatal", "action": "reset_gpu", "xid.detail": linkFatal},
		},
		"a nonfatal one": {
			[]string{xid + "149, NETIR Nonfatal XC0 i0 Link 01 (0x1 0x0)"}, "xid.a = 149", 1, 0, map[string]string{"xid.class": "warning"},
		},
		"XID 74":                 {nil, "xid.a = 74", 0, 1, map[string]string{"xid.code": "74", "action": "reset_gpu"}},
		"XID 155":                {nil, "xid.a = 155", 0, 1, map[string]string{"xid.code": "155", "action": "reset_gpu"}},
		"no XID line":            {[]string{fallenOff}, "", 0, 1, map[string]string{"xid.code": "79", "action": "reboot_node"}},
		"only unavailable":       {nil, "event.a = unavailable x2", 0, 1, map[string]string{"xid.code": "999", "action": "reset_gpu"}},
		"unavailable and lost":   {nil, "event.a = unavailable\nfault.* = GPU_IS_LOST", 0, 1, map[string]string{"xid.code": "79"}},
		"once for each channel":  {nil, "event.a = unavailable\nxid.a = 79 x40", 0, 1, map[string]string{"xid.code": "79"}},
		"everything at once":     {[]string{xid + "79, gone", fallenOff}, "event.a = unavailable\nxid.a = 79 x40", 0, 1, map[string]string{"xid.detail": "gone"}},
		"a timeout, then silent": {[]string{xid + "119, Timeout"}, "event.a = unavailable", 0, 1, map[string]string{"xid.code": "119"}},
		"a change of recovery":   {nil, "event.a = recovery_action", 1, 0, map[string]string{"xid.code": "154"}},
	} {
		t.Run(name, func(t *testing.T) {
			n := healthyNode(t, "h100x8")
			for _, line := range c.lines {
				n.kernelLine(t, line)
			}
			n.machine.Overlay("[gpu 0]\n" + c.gpu)
			want := map[string]string{"hw.id": x8(0)}
			for key, value := range c.event {
				want["nvidia.gpu."+key] = value
			}
			n.recordWith(n.sink, "nvidia.gpu.xid", want)
			warnings, fatal, state := n.xidsOf(x8(0))
			assert.Equal(t, []int{c.warnings, c.fatal}, []int{warnings, fatal})
			assert.Equal(t, c.fatal > 0, state == "failed", state)
			n.stop()
			assert.Len(t, n.sink.records("nvidia.gpu.xid"), 1)
		})
	}
}

// listening waits until all eight GPUs have been registered for events that many times.
func (n *node) listening(times int64) {
	n.t.Helper()
	n.until("listening to every GPU", func() bool { return n.machine.Stats().Calls("nvmlDeviceRegisterEvents") >= 8*times })
}

func TestGPUIsListenedToBeforeAnyCollection(t *testing.T) {
	t.Parallel()
	n := newNode(t, "h100x8", "").run(t, withMetrics, "receivers: {nvidia_gpu: {initial_delay: 1h}}")
	n.listening(1)
	n.machine.Overlay("[gpu 1]\nxid.a = 48")
	n.awaitTold(48, 1)

	require.NoError(t, os.WriteFile(n.release, nil, 0o600))
	n.until("the release", func() bool { return n.machine.Stats().Inits == 0 })
	require.NoError(t, os.Remove(n.release))
	n.listening(2)
	n.machine.Overlay("[gpu 2]\nxid.a = 119")
	n.awaitTold(119, 1)

	n.reload()
	n.listening(3)
	n.machine.Overlay("[gpu 3]\nxid.a = 48")
	n.awaitTold(48, 2)
}
