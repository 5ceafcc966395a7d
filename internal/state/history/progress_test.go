//go:build linux

package history

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func withProgress(second int, p device.Progress) *device.Snapshot {
	s := running(job, noon, noon.Add(time.Duration(second)*time.Second))
	s.Workloads[0].Holdings[0].Progress = p
	return s
}

func progressIn(r *Reader) (sum device.Progress) {
	for _, h := range r.Holdings() {
		for span := range h.Spans() {
			sum.Add(&device.Progress{Stalled: span.Stalled, Activity: device.Some(span.Activity)})
		}
	}
	return sum
}

func TestProgressIsRecordedAndCausesNoTurn(t *testing.T) {
	n := newNode(t)
	var p device.Progress
	for second := 0; second <= 7200; second += 10 {
		n.Collected(withProgress(second, p))
		// It stalls and works by turns, for five minutes each.
		stalled := device.OneIf[float64](second/300%2 == 0)
		if work := 1 - stalled; second < 7200 {
			activity := device.Activity{Measured: 10, SM: 8 * work, Tensor: 5 * work, FLOP: 4 * work}
			p.Add(&device.Progress{Stalled: device.Some(10 * stalled), Activity: device.Some(activity)})
		}
	}
	n.flush()
	want := device.Activity{Measured: 7200, SM: 2880, Tensor: 1800, FLOP: 1440}
	assert.Equal(t, device.Progress{Stalled: device.Some(3600.0), Activity: device.Some(want)}, progressIn(n.read()))
	assert.NoFileExists(t, n.path("turns-00000001.jsonl"))
}

func TestProgressThatComesAfterTheLastGrowthIsRecorded(t *testing.T) {
	n := newNode(t)
	n.Collected(withProgress(3590, device.Progress{}))
	n.Collected(withProgress(3600, device.Progress{Stalled: device.Some(0.0)}))
	left := withProgress(3600, device.Progress{Stalled: device.Some(300.0)})
	left.Time, left.Workloads[0].Holdings[0].Current = left.Time.Add(10*time.Second), false
	left.Ended = []device.WorkloadEnd{{Time: noon.Add(time.Hour), Workload: job}}
	n.Collected(left)
	n.flush()
	assert.Equal(t, device.Some(300.0), progressIn(n.read()).Stalled)
}

func TestProgressThatIsNoNumberCostsNoHours(t *testing.T) {
	n := newNode(t)
	n.Collected(withProgress(60, device.Progress{
		Stalled: device.Some(math.Inf(1)), Activity: device.Some(device.Activity{Measured: 60, FLOP: math.NaN()}),
	}))
	n.flush()
	assert.Equal(t, map[int]float64{12: 60}, secondsByHour(n.read()))
	assert.Equal(t, device.Progress{Activity: device.Some(device.Activity{})}, progressIn(n.read()))
}

func TestAFindingNamesItsDeviceOrElseThoseOfItsWorkload(t *testing.T) {
	n := newNode(t)
	n.Collected(withProgress(60, device.Progress{}))
	for _, key := range []device.Key{gpu.Key, "", "GPU-gone"} {
		n.Event(device.FindingChange{Time: noon, Workload: job, Finding: device.Finding{Device: key}})
	}
	n.flush()
	events := n.read().Events(noon)
	require.Len(t, events, 3)
	assert.Equal(t, []Device{deviceOf(&gpu), {}, {Key: "GPU-gone", Index: -1}}, []Device{events[0].Device, events[1].Device, events[2].Device})
	assert.Empty(t, events[0].NearestGPUs)
	assert.Equal(t, []Device{deviceOf(&gpu)}, events[1].NearestGPUs)
}
