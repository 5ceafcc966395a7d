package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

// x8 returns the UUID of a GPU of the h100x8 scenario.
func x8(index int) string { return fmt.Sprintf("GPU-51a08100-0000-4000-8000-%012d", index) }

// A node is a Collector on a simulated machine, with a root_path, kernel log and release file of its own.
type node struct {
	*collector
	machine       *sim.Driver
	sink          *sink
	root, release string
	// read is how many batches next has returned.
	read int
}

// nodeConfig filters after the receiver, which so makes all its usual calls.
const nodeConfig = `
receivers:
  nvidia_gpu: {library_path: %q, root_path: %q, release_file: %q, initial_delay: 0s, collection_interval: 200ms, timeout: 20s}
processors:
  filter:
    metric_conditions:
      - not IsMatch(metric.name, "^hw.(status|power|energy)$|driver.status|health|xid|nvswitch|device.count|sm.occupancy|workload.gpu.time")
exporters:
  otlp_http: {endpoint: %[4]q}
  otlp_http/events: {endpoint: %[4]q}
service:
  telemetry: {metrics: {level: none}}
  pipelines:
    logs: {receivers: [nvidia_gpu], exporters: [otlp_http/events]}
`

const (
	withMetrics = "service: {pipelines: {metrics: {receivers: [nvidia_gpu], processors: [filter], exporters: [otlp_http]}}}\n" +
		"exporters: {otlp_http: {sending_queue: {num_consumers: 1}}}"
	// impatient gives up on a call soon enough for a test to wait for it.
	impatient = "receivers: {nvidia_gpu: {collection_interval: 1s, timeout: 700ms}}"
)

func newNode(t *testing.T, scenario, overlay string) *node {
	t.Helper()
	n := &node{machine: sim.New(t, scenario, overlay), sink: newSink(t), root: t.TempDir(), release: filepath.Join(t.TempDir(), "release")}
	require.NoError(t, os.CopyFS(n.root, os.DirFS(sim.HostRoot())))
	require.NoError(t, os.MkdirAll(filepath.Join(n.root, "dev"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(n.root, "dev/kmsg"), nil, 0o600))
	return n
}

// run starts a Collector that has only a logs pipeline, unless the configs add more.
func (n *node) run(t *testing.T, configs ...string) *node {
	t.Helper()
	base := fmt.Sprintf(nodeConfig, sim.Library(t), n.root, n.release, n.sink.httpURL)
	n.collector = start(t, launch{configs: append([]string{base}, configs...), env: n.machine.Env()})
	return n
}

// healthyNode returns once every GPU has been read.
func healthyNode(t *testing.T, scenario string, configs ...string) *node {
	t.Helper()
	n := newNode(t, scenario, "").run(t, append([]string{withMetrics}, configs...)...)
	n.await("every GPU", collection.healthy)
	return n
}

// A collection is the live points of one batch.
type collection struct {
	time   time.Time
	points []point
}

// find returns the points of a metric whose attributes include these values.
func (c collection) find(name string, values ...string) (found []point) {
	for _, p := range c.points {
		lacks := func(value string) bool {
			for _, have := range p.attributes {
				if have == value {
					return false
				}
			}
			return true
		}
		if p.name == name && !slices.ContainsFunc(values, lacks) {
			found = append(found, p)
		}
	}
	return found
}

func (c collection) sum(name string, values ...string) (sum float64) {
	for _, p := range c.find(name, values...) {
		sum += p.value
	}
	return sum
}

func (c collection) count(name string, values ...string) int { return int(c.sum(name, values...)) }

func (c collection) driverIs(state string) bool {
	return c.count("nvidia.gpu.driver.status", state) == 1
}

func (c collection) healthy() bool {
	gpus := c.count("nvidia.gpu.device.count")
	return gpus > 0 && c.count("hw.status", "ok") == gpus && len(c.find("hw.power")) == gpus
}

// next returns each collection in turn.
func (n *node) next() collection {
	n.t.Helper()
	for {
		n.until("a collection", func() bool { return len(n.sink.metrics.all()) > n.read })
		batch := n.sink.metrics.all()[n.read]
		n.read++
		if batch.DataPointCount() > 0 {
			return collection{timeOf(n.t, batch), slices.DeleteFunc(points(n.t, batch), func(p point) bool { return p.ended })}
		}
	}
}

// timeOf is zero for the empty batch of a collection that a stop cut short.
func timeOf(t *testing.T, batch pmetric.Metrics) time.Time {
	t.Helper()
	if batch.DataPointCount() == 0 {
		return time.Time{}
	}
	return numberPoints(t, batch.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().At(0)).At(0).Timestamp().AsTime()
}

// await returns the first collection that begins from now on and matches.
func (n *node) await(what string, match func(collection) bool) collection {
	n.t.Helper()
	n.read = len(n.sink.metrics.all())
	for began := time.Now(); ; {
		c := n.next()
		if c.time.After(began) && match(c) {
			return c
		}
		require.Less(n.t, time.Since(began), patience, "gave up waiting for %s", what)
	}
}

func (n *node) fresh() collection {
	n.t.Helper()
	return n.await("a collection", func(collection) bool { return true })
}

func (n *node) awaitDriver(state string) collection {
	n.t.Helper()
	return n.await("the driver state "+state, func(c collection) bool { return c.driverIs(state) })
}

// awaitStats polls quickly, and returns how long it took.
func (n *node) awaitStats(what string, done func(sim.Stats) bool) time.Duration {
	n.t.Helper()
	began := time.Now()
	for !done(n.machine.Stats()) {
		require.Less(n.t, time.Since(began), patience, "gave up waiting for %s", what)
		time.Sleep(2 * time.Millisecond)
	}
	return time.Since(began)
}

func (n *node) reload() {
	n.t.Helper()
	starts := func() int { return strings.Count(n.log(), "Everything is ready") }
	before := starts()
	n.signal(syscall.SIGHUP)
	n.until("the reload", func() bool { return starts() > before })
}

func (n *node) stopPromptly() {
	n.t.Helper()
	began := time.Now()
	n.stop()
	require.Less(n.t, time.Since(began), 5*time.Second, "from SIGTERM to the exit")
}

// usage is the least of several readings, since a collection under way has files open.
func (n *node) usage() sim.Usage {
	n.t.Helper()
	least := sim.UsageOf(n.t, n.cmd.Process.Pid)
	for range 10 {
		time.Sleep(15 * time.Millisecond)
		least.Descriptors = min(least.Descriptors, sim.UsageOf(n.t, n.cmd.Process.Pid).Descriptors)
	}
	return least
}

// goroutines ends the Collector, and counts those in its dump that are not the runtime's own.
func (n *node) goroutines() (count int) {
	n.t.Helper()
	n.signal(syscall.SIGQUIT)
	n.wait()
	for _, creator := range regexp.MustCompile(`(?m)^created by (\S+)`).FindAllStringSubmatch(n.log(), -1) {
		if !strings.HasPrefix(creator[1], "runtime.") {
			count++
		}
	}
	require.Positive(n.t, count)
	return count
}

// kernelXID appends to the node's kernel log. GPU 3 of h100x8 is on bus 5d.
func (n *node) kernelXID(t *testing.T, bus string, code int) {
	t.Helper()
	n.kernelLine(t, fmt.Sprintf("NVRM: Xid (PCI:0000:%s:00): %d, pid=4101, name=python, Ch 00000008", bus, code))
}

func (n *node) kernelLine(t *testing.T, text string) {
	t.Helper()
	log, err := os.OpenFile(filepath.Join(n.root, "dev/kmsg"), os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(t, err)
	_, err = fmt.Fprintf(log, "4,1234,5678901,-;%s\n", text)
	require.NoError(t, err)
	require.NoError(t, log.Close())
}
