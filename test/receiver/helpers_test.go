// Package receiver_test drives the receiver from outside, through go-nvml and the simulated driver.
// A process has one NVML and one scenario at a time, so no test here is parallel.
package receiver_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver"
	"github.com/otelcol-gpu/otelcol-gpu/test/otlp"
	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

const (
	mib      = 1 << 20
	patience = 30 * time.Second
	poll     = 2 * time.Millisecond

	// A child process finds its library, and where to leave a collection, in these.
	libraryVariable = "RECEIVER_TEST_LIBRARY"
	outputVariable  = "RECEIVER_TEST_OUTPUT"
)

func TestMain(m *testing.M) {
	m.Run()
	sim.RemoveLibrary()
}

// x8 returns the UUID of a GPU of the h100x8 scenario.
func x8(index int) string { return fmt.Sprintf("GPU-51a08100-0000-4000-8000-%012d", index) }

// point is a data point with its context. Attribute values are given as text.
type point struct {
	name                 string
	attributes, resource map[string]string
	data                 pmetric.NumberDataPoint
}

func (p point) value() float64 { return otlp.Value(p.data) }
func (p point) ended() bool    { return p.data.Flags().NoRecordedValue() }

// series is what identifies a point in a backend that drops resource attributes.
func (p point) series() string { return fmt.Sprint(p.name, " ", p.attributes) }

// matches takes a selector: a pattern for the name, then values that the point's attributes
// must include, as in "hw.temperature memory" or "nvidia.gpu.process.* 4101".
func (p point) matches(selector string) bool {
	words := strings.Fields(selector)
	if ok, _ := path.Match(words[0], p.name); !ok {
		return false
	}
	values := slices.Collect(maps.Values(p.attributes))
	return !slices.ContainsFunc(words[1:], func(word string) bool { return !slices.Contains(values, word) })
}

// batch is one collection.
type batch struct {
	metrics     pmetric.Metrics
	live, ended []point
	// awaited has the series that have no point because their GPU is pending.
	awaited []point
}

func newBatch(metrics pmetric.Metrics) batch {
	b := batch{metrics: metrics}
	for _, rm := range metrics.ResourceMetrics().All() {
		resource := otlp.Texts(rm.Resource().Attributes())
		for _, sm := range rm.ScopeMetrics().All() {
			for _, metric := range sm.Metrics().All() {
				for _, data := range otlp.Points(metric).All() {
					if p := (point{metric.Name(), otlp.Texts(data.Attributes()), resource, data}); p.ended() {
						b.ended = append(b.ended, p)
					} else {
						b.live = append(b.live, p)
					}
				}
			}
		}
	}
	return b
}

func (b batch) time() time.Time { return b.live[0].data.Timestamp().AsTime() }

// find returns the live points that match any of the selectors.
func (b batch) find(selectors ...string) []point {
	var found []point
	for _, p := range b.live {
		if slices.ContainsFunc(selectors, p.matches) {
			found = append(found, p)
		}
	}
	return found
}

func (b batch) has(selector string) bool { return len(b.find(selector)) > 0 }

func (b batch) one(t *testing.T, selector string) point {
	t.Helper()
	found := b.find(selector)
	require.Len(t, found, 1, "points matching %q", selector)
	return found[0]
}

// distinct returns the values that an attribute has on the matching points, sorted.
func (b batch) distinct(selector, attribute string) []string {
	var values []string
	for _, p := range b.find(selector) {
		if value, ok := p.attributes[attribute]; ok {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// values maps each live series to its value, leaving out those that match a selector.
func (b batch) values(except ...string) map[string]float64 {
	values := map[string]float64{}
	for _, p := range b.live {
		if !slices.ContainsFunc(except, p.matches) {
			values[p.series()] = p.value()
		}
	}
	return values
}

// state returns the driver's state, or all that claim to be it.
func (b batch) state() string {
	var states []string
	for _, p := range b.find("nvidia.gpu.driver.status") {
		if p.value() != 0 {
			states = append(states, p.attributes["nvidia.gpu.driver.state"])
		}
	}
	return strings.Join(states, ",")
}

// notOK returns the GPUs whose verdict is not ok.
func (b batch) notOK() (ids []string) {
	for _, p := range b.find("hw.status ok") {
		if p.value() == 0 {
			ids = append(ids, p.attributes["hw.id"])
		}
	}
	return ids
}

// figures maps selectors, each of one point, to values.
type figures map[string]float64

func (b batch) expect(t *testing.T, want figures) {
	t.Helper()
	for selector, value := range want {
		if found := b.find(selector); assert.Len(t, found, 1, "points matching %q", selector) {
			assert.InDelta(t, value, found[0].value(), 1e-6, selector)
		}
	}
}

func (b batch) expectNone(t *testing.T, selectors ...string) {
	t.Helper()
	for _, p := range b.find(selectors...) {
		assert.Failf(t, "unexpected point", "%s = %v", p.series(), p.value())
	}
}

// expectAllBut checks that b is the baseline less the points that match the selectors.
func (b batch) expectAllBut(t *testing.T, baseline batch, gone ...string) {
	t.Helper()
	for _, selector := range gone {
		require.True(t, baseline.has(selector), "the baseline has no %q", selector)
	}
	assert.Empty(t, differences(baseline.values(gone...), b.values()))
}

// sinceValue matches the time at which a workload's counter began, which differs from one receiver to the next.
var sinceValue = regexp.MustCompile(`(workload\.since:)[^ \]]+`)

func maskSince(values map[string]float64) map[string]float64 {
	masked := map[string]float64{}
	for series, value := range values {
		masked[sinceValue.ReplaceAllString(series, "$1")] = value
	}
	return masked
}

func differences(want, got map[string]float64) []string {
	want, got = maskSince(want), maskSince(got)
	var lines []string
	for series, value := range want {
		if other, ok := got[series]; !ok {
			lines = append(lines, "missing: "+series)
		} else if other != value {
			lines = append(lines, fmt.Sprintf("changed from %v to %v: %s", value, other, series))
		}
	}
	for series, value := range got {
		if _, ok := want[series]; !ok {
			lines = append(lines, fmt.Sprintf("unexpected: %s = %v", series, value))
		}
	}
	slices.Sort(lines)
	return lines
}

func library(t *testing.T) string {
	t.Helper()
	if given := os.Getenv(libraryVariable); given != "" {
		return given
	}
	return sim.Library(t)
}

// loadConfig lays YAML over the tests' settings, then decodes and validates it as the Collector does.
func loadConfig(t *testing.T, yaml string) (component.Config, error) {
	t.Helper()
	conf := confmap.New()
	base := fmt.Sprintf("{initial_delay: 0s, collection_interval: 100ms, timeout: 20s, host_name: node-1, root_path: %q, library_path: %q, release_file: %q, "+
		"state_directory: %q}",
		sim.HostRoot(), library(t), filepath.Join(t.TempDir(), "release"), t.TempDir())
	for _, text := range []string{base, yaml} {
		retrieved, err := confmap.NewRetrievedFromYAML([]byte(text))
		require.NoError(t, err)
		layer, err := retrieved.AsConf()
		require.NoError(t, err)
		require.NoError(t, conf.Merge(layer))
	}
	cfg := nvidiagpureceiver.NewFactory().CreateDefaultConfig()
	if err := conf.Unmarshal(cfg); err != nil {
		return nil, err
	}
	return cfg, confmap.Validate(cfg)
}

// running is a started receiver. Every batch that a test takes from it is checked against the rules that always hold.
type running struct {
	t        *testing.T
	driver   *sim.Driver
	receiver component.Component
	sink     *consumertest.MetricsSink
	logs     *observer.ObservedLogs
	seen     []batch
}

// simulate gives this process a machine, and checks at the end that the driver was let go.
func simulate(t *testing.T, scenario, overlay string) *sim.Driver {
	t.Helper()
	driver := sim.New(t, scenario, overlay)
	t.Cleanup(func() {
		assert.Eventually(t, func() bool {
			stats := driver.Stats()
			return stats.Inits == 0 && stats.EventSets == 0 && stats.GPMSamples == 0
		}, patience, poll, "the driver was not let go")
	})
	driver.Setenv()
	return driver
}

// launch returns the first error of loading, creating and starting a receiver.
func launch(t *testing.T, driver *sim.Driver, yaml string) (*running, error) {
	t.Helper()
	cfg, err := loadConfig(t, yaml)
	if err != nil {
		return nil, err
	}
	core, logs := observer.New(zap.InfoLevel)
	r := &running{t: t, driver: driver, sink: new(consumertest.MetricsSink), logs: logs}
	factory := nvidiagpureceiver.NewFactory()
	settings := receivertest.NewNopSettings(factory.Type())
	settings.Logger = zap.New(core)
	if r.receiver, err = factory.CreateMetrics(t.Context(), settings, cfg, r.sink); err != nil {
		return nil, err
	}
	t.Cleanup(r.stop)
	return r, r.receiver.Start(t.Context(), componenttest.NewNopHost())
}

func start(t *testing.T, scenario, overlay, yaml string) *running {
	t.Helper()
	r, err := launch(t, simulate(t, scenario, overlay), yaml)
	require.NoError(t, err)
	return r
}

// collect returns the first collection, and leaves the process free for another scenario.
func collect(t *testing.T, scenario, overlay, yaml string) batch {
	t.Helper()
	r := start(t, scenario, overlay, yaml)
	b := r.next()
	r.stop()
	require.Eventually(t, func() bool { return r.driver.Stats().Inits == 0 }, patience, poll)
	return b
}

func (r *running) stop() {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	assert.NoError(r.t, r.receiver.Shutdown(ctx))
	assert.NoError(r.t, ctx.Err(), "shutdown waited for its deadline")
}

// next returns the oldest batch not yet taken.
func (r *running) next() batch {
	r.t.Helper()
	require.Eventually(r.t, func() bool { return len(r.sink.AllMetrics()) > len(r.seen) }, patience, poll, "no collection came")
	b := newBatch(r.sink.AllMetrics()[len(r.seen)])
	var before batch
	if len(r.seen) > 0 {
		before = r.seen[len(r.seen)-1]
	}
	b.awaited = checkRules(r.t, before, b)
	r.seen = append(r.seen, b)
	return b
}

// until returns the first batch from here on that satisfies the condition.
func (r *running) until(what string, condition func(batch) bool) batch {
	r.t.Helper()
	for deadline := time.Now().Add(patience); ; {
		if b := r.next(); condition(b) {
			return b
		}
		require.True(r.t, time.Now().Before(deadline), "still waiting for %s", what)
	}
}

// change replaces the overlay and returns the first collection that began after that.
func (r *running) change(overlay string) batch {
	r.t.Helper()
	r.driver.Overlay(overlay)
	changed := time.Now()
	return r.until("a later collection", func(b batch) bool { return b.time().After(changed) })
}

// skip takes n batches and returns the last.
func (r *running) skip(n int) batch {
	r.t.Helper()
	for range n - 1 {
		r.next()
	}
	return r.next()
}

// logged counts the log entries that have the text in their message or fields.
func (r *running) logged(text string) int {
	return r.logs.Filter(func(e observer.LoggedEntry) bool {
		return strings.Contains(fmt.Sprint(e.Message, e.ContextMap()), text)
	}).Len()
}

// endings counts the flagged points that match, in all batches taken.
func (r *running) endings(selector string) int {
	count := 0
	for _, b := range r.seen {
		for _, p := range b.ended {
			if p.matches(selector) {
				count++
			}
		}
	}
	return count
}

// checkRules holds a batch to what is promised of every one. It returns the series that are still to go on or to end.
func checkRules(t *testing.T, before, b batch) (awaited []point) {
	t.Helper()
	require.Regexp(t, `^[a-z_]+$`, b.state(), "exactly one driver state holds")
	previous, present := before.values(), map[string]bool{}
	for _, p := range before.awaited {
		previous[p.series()] = p.value()
	}
	for _, p := range slices.Concat(b.live, b.ended) {
		series := p.series()
		require.False(t, present[series], "two points for %s", series)
		present[series] = true
		require.NotEmpty(t, p.attributes["host.name"], series)
		if id, ok := p.resource["hw.id"]; ok {
			require.Equal(t, id, p.attributes["hw.id"], series)
		}
		require.NotZero(t, p.data.StartTimestamp(), series)
		require.LessOrEqual(t, p.data.StartTimestamp(), p.data.Timestamp(), series)
		require.Less(t, time.Since(p.data.Timestamp().AsTime()).Abs(), time.Hour, "%s is not on our clock", series)
		_, wasLive := previous[series]
		require.True(t, wasLive || !p.ended(), "%s is flagged but was not live", series)
	}
	for _, p := range slices.Concat(before.live, before.awaited) {
		if !present[p.series()] {
			require.True(t, b.pending(p.attributes["hw.id"]), "%s ended without a flagged point", p.series())
			awaited = append(awaited, p)
		}
	}
	return awaited
}

// pending reports whether a GPU has neither readings nor a verdict of failed. With no id, any GPU will do.
func (b batch) pending(id string) bool {
	return slices.ContainsFunc(b.find("hw.status failed "+id), func(verdict point) bool {
		gpu := verdict.attributes["hw.id"]
		return verdict.value() == 0 && len(b.find("hw.gpu.* "+gpu, "hw.power "+gpu, "hw.temperature "+gpu)) == 0
	})
}

// runChild runs one top-level test in a new process, which has not loaded a library yet.
func runChild(t *testing.T, test, libraryPath string, env ...string) {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self, "-test.run=^"+test+"$", "-test.timeout=2m")
	cmd.Env = slices.Concat(os.Environ(), env, []string{libraryVariable + "=" + libraryPath, "GORACE=atexit_sleep_ms=0"})
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
}

// delegated runs the calling test again in a process of its own and returns true, or false in that process.
func delegated(t *testing.T) bool {
	t.Helper()
	if os.Getenv(libraryVariable) != "" {
		return false
	}
	runChild(t, t.Name(), sim.Library(t))
	return true
}

// collectWithout returns the first collection from a library that lacks the symbols.
func collectWithout(t *testing.T, scenario string, symbols ...string) batch {
	t.Helper()
	if len(symbols) == 0 {
		return collect(t, scenario, "", "")
	}
	output := filepath.Join(t.TempDir(), "metrics")
	runChild(t, "TestCollectForParent", sim.Library(t, symbols...), append(sim.New(t, scenario, "").Env(), outputVariable+"="+output)...)
	data, err := os.ReadFile(output)
	require.NoError(t, err)
	metrics, err := new(pmetric.ProtoUnmarshaler).UnmarshalMetrics(data)
	require.NoError(t, err)
	return newBatch(metrics)
}

// TestCollectForParent is the child's half of collectWithout.
func TestCollectForParent(t *testing.T) {
	output := os.Getenv(outputVariable)
	if output == "" {
		return
	}
	r, err := launch(t, nil, "")
	require.NoError(t, err)
	data, err := new(pmetric.ProtoMarshaler).MarshalMetrics(r.next().metrics)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(output, data, 0o600))
}
