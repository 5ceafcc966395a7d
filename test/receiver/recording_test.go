package receiver_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelcol-gpu/otelcol-gpu/test/recording"
	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

const (
	// liveVariable gives a child process the scenario file to which it is to add an XID as it runs.
	liveVariable  = "RECEIVER_TEST_LIVE"
	recordedDelay = 20 * time.Millisecond
	cluster       = "8f750be4-dfbc-23b9-b33f-da729a536494"
)

// recorded is one run of the receiver behind the recorder.
type recorded struct {
	scenario string
	last     batch
	calls    []recording.Call
}

func recordReceiver(t *testing.T, driver *sim.Driver, omitted []string, env ...string) recorded {
	t.Helper()
	rec, err := recording.Start(sim.Recorder(t), sim.Library(t, omitted...))
	require.NoError(t, err)
	defer func() { require.NoError(t, rec.Close()) }()
	r := recorded{scenario: filepath.Join(t.TempDir(), "recording")}
	output := r.scenario + ".metrics"
	runChild(t, "TestCollectWhileRecorded", rec.Library(), slices.Concat(driver.Env(), rec.Env(), env, []string{outputVariable + "=" + output})...)
	require.NoError(t, rec.Save(r.scenario, recording.Quirks{}))

	metrics, err := new(pmetric.ProtoUnmarshaler).UnmarshalMetrics([]byte(readText(t, output)))
	require.NoError(t, err)
	r.last = newBatch(metrics)
	r.calls, err = recording.ReadCalls(r.scenario + ".calls")
	require.NoError(t, err)
	return r
}

// TestCollectWhileRecorded is the child's half of recordReceiver.
func TestCollectWhileRecorded(t *testing.T) {
	output := os.Getenv(outputVariable)
	if output == "" {
		return
	}
	r, err := launch(t, nil, "{collection_interval: 250ms, metrics: {nvidia.gpu.xid.last: {enabled: true}}}")
	require.NoError(t, err)
	r.skip(2)
	if live := os.Getenv(liveVariable); live != "" {
		require.NoError(t, os.WriteFile(live+".next", []byte(readText(t, live)+"[gpu 0]\nxid.a = 31\n"), 0o600))
		require.NoError(t, os.Rename(live+".next", live))
	}
	r.until("the XID", func(b batch) bool { return b.has("nvidia.gpu.xid.last") })
	data, err := new(pmetric.ProtoMarshaler).MarshalMetrics(r.next().metrics)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(output, data, 0o600))
}

// identifiers returns the UUIDs in the order in which the driver gave them.
func (r recorded) identifiers() []string {
	var ids []string
	for _, c := range r.calls {
		if id := string(bytes.TrimRight(c.Answer, "\x00")); c.Function == "nvmlDeviceGetUUID" && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// figures names each device by its place, since its UUID is replaced. What grows with time is only there or not.
func (r recorded) figures() map[string]float64 {
	var places []string
	for _, p := range r.last.find("nvidia.gpu.info") {
		places = append(places, p.attributes["hw.id"], fmt.Sprint(p.attributes["nvidia.gpu.index"], "/",
			p.attributes["nvidia.gpu.mig.gpu_instance_id"], "/", p.attributes["nvidia.gpu.mig.compute_instance_id"]))
	}
	byPlace, growing := strings.NewReplacer(places...), regexp.MustCompile(`\.(time|energy|io) `)
	figures := map[string]float64{}
	for series, value := range r.last.values() {
		if growing.MatchString(series) {
			value = 0
		}
		figures[byPlace.Replace(series)] = float64(float32(value)) // a mean's last digits depend on how many samples it has
	}
	return figures
}

// codes lists each question with each code that it got. How the event wait and the rings are polled depends on timing.
func (r recorded) codes() []string {
	codes := map[string]bool{}
	for _, c := range r.calls {
		if c.Function != "nvmlEventSetWait_v2" && (c.Function != "nvmlDeviceGetSamples" || c.Code != 6) {
			codes[fmt.Sprintln(c.Function, c.Device, c.Question, c.Code)] = true
		}
	}
	return slices.Sorted(maps.Keys(codes))
}

// fastest is the least disturbed by whatever else the machine does.
func (r recorded) fastest(function string) time.Duration {
	fastest := time.Hour
	for _, c := range r.calls {
		if c.Function == function {
			fastest = min(fastest, c.Latency)
		}
	}
	return fastest
}

// The simulator stands for the real driver. The playback is recorded in its turn, to compare what the two answered.
func TestRecordingPlaysBackAsTheDriverAnswered(t *testing.T) {
	const faults = "fault.nvmlDeviceGetPerformanceState = delay 0.02\nfault.nvmlDeviceGetEnforcedPowerLimit = NO_PERMISSION\n"
	for scenario, overlay := range map[string]string{
		"h100":       "[driver]\nversion = 535.54.03\nprocess_entry_size = 32\n[gpu 0]\nfault.gpm.5 = UNKNOWN\nfault.field.82 = integer_as_double\n",
		"h100-mig":   "[gpu 0]\n",
		"gb200":      "[gpu 0-1]\nfabric.cluster = " + cluster + "\nnvlink.state.3 = 0\nfault.field.3 = untouched\n",
		"rtx4080":    "[gpu 0]\nsamples.clock = boot\nsamples.zero_tail = 1\n",
		"driver-470": "[gpu 0]\n",
	} {
		t.Run(scenario, func(t *testing.T) {
			driver := sim.New(t, scenario, overlay+faults)
			live := recordReceiver(t, driver, sim.Omitted(t, scenario), liveVariable+"="+driver.ScenarioPath())
			played := recordReceiver(t, sim.New(t, live.scenario, ""), sim.Omitted(t, live.scenario))

			require.True(t, live.last.has("hw.power"))
			assert.Empty(t, differences(live.figures(), played.figures()))
			assert.Equal(t, live.codes(), played.codes())
			assert.Contains(t, live.codes(), "nvmlDeviceGetEnforcedPowerLimit 0 - 4\n")
			assert.InDelta(t, recordedDelay, played.fastest("nvmlDeviceGetPerformanceState"), float64(recordedDelay/4))
			assert.Less(t, played.fastest("nvmlDeviceGetClockInfo"), recordedDelay/4)

			originals := live.last.distinct("nvidia.gpu.info", "hw.id")
			assert.Len(t, live.identifiers(), len(originals), "devices stay apart")
			files := readText(t, live.scenario+".calls") + readText(t, live.scenario+".ini")
			// Every serial number of the scenarios begins with these digits.
			forms := []string{hex.EncodeToString([]byte("1650000"))}
			for _, original := range append(originals, cluster) {
				id := original[len(original)-len(cluster):]
				forms = append(forms, id, hex.EncodeToString([]byte(id)), strings.ReplaceAll(id, "-", ""))
			}
			assert.Empty(t, slices.DeleteFunc(forms, func(form string) bool { return !strings.Contains(files, form) }))
		})
	}
}
