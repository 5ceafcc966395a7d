//go:build linux

package history

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// recordOneOfEach records what testdata/v1 holds.
func recordOneOfEach(n *node) {
	lost := []device.Condition{{Name: device.ConditionLost, State: device.HealthFailed, Action: device.ActionReboot, Detail: "gone"}}
	mig := gpu
	mig.Key, mig.Kind, mig.Parent, mig.Instance.Profile = "MIG-m", device.MIG, gpu.Key, "1g.10gb"
	pod := device.WorkloadIdentity{
		Kind: device.WorkloadPod, ID: "ml/train/main", PodUID: "u-1", ContainerID: "3f1c",
		PodNames: device.PodNames{Namespace: "ml", Pod: "train", Container: "main"},
	}
	n.Event(device.PresenceChange{Time: noon, Device: mig, Added: true})
	n.Collected(running(job, noon.Add(-30*time.Minute), noon))
	last := running(job, noon.Add(-30*time.Minute), noon.Add(time.Minute))
	for i, r := range sampled {
		last.Devices[0].Put(r, float64(i+1))
	}
	last.Processes = []device.Process{{ProcessIdentity: device.ProcessIdentity{CommandLine: "train --token=secret"}}}
	n.Collected(last)
	at := noon.Add(2 * time.Minute)
	n.Event(device.XIDEvent{Time: at, Device: gpu, Count: 2, Workloads: []string{"7312"}, XID: device.XID{
		Code: 79, Detail: "pid=1", XIDEntry: device.XIDEntry{Class: device.XIDFatal, Action: device.ActionReboot, Meaning: "off the bus"},
	}})
	n.Event(device.HealthChange{
		Time: at, Device: gpu, Before: device.Some(device.HealthOK), Workloads: []string{"7312"},
		Verdict: device.Verdict{State: device.HealthFailed, Action: device.ActionReboot, Holding: lost},
	})
	n.Event(device.PresenceChange{Time: at, Device: gpu})
	n.Event(device.Clearance{Time: at, Device: gpu, User: "root", Cleared: lost})
	n.Event(device.WorkloadEnd{
		ID: "e1", Time: at, Workload: pod, Duration: time.Minute, PeakMemory: device.Some(1e9),
		Spent: device.Spent{GPUTime: device.Some(60.0), Energy: device.Some(18000.0)},
	})
	n.Stopping()
	n.flush()
}

func everything(t *testing.T, r *Reader) string {
	t.Helper()
	text, err := json.Marshal([]any{r.Events(noon), r.Ends(noon), r.Hours(time.Time{}), r.Samples(noon)})
	require.NoError(t, err)
	assert.Empty(t, r.Skipped)
	return string(text)
}

// The sample must never be made again. A change of the format takes a new version, and a sample beside this one.
func TestFilesOfVersionOneAreRead(t *testing.T) {
	stored, fresh := newNode(t), newNode(t)
	recordOneOfEach(fresh)
	require.NoError(t, os.CopyFS(stored.path(""), os.DirFS("testdata/v1")))
	assert.JSONEq(t, everything(t, fresh.read()), everything(t, stored.read()))
	assert.NotContains(t, everything(t, fresh.read()), "secret")

	r := stored.read()
	var kinds []EventKind
	for _, e := range r.Events(noon) {
		kinds = append(kinds, e.Kind)
	}
	assert.Equal(t, []EventKind{KindAdded, KindXID, KindHealth, KindRemoved, KindCleared}, kinds)
	assert.Equal(t, Spent{GPUTime: new(60.0), Energy: new(18000.0)}, r.Ends(noon)[0].Spent)
	assert.Equal(t, new(4.0), r.Samples(noon)[0].Power)
	assert.Equal(t, map[int]float64{11: 1800, 12: 60}, secondsByHour(r))
}

func TestAnEndThatIsReportedAgainIsThereOnce(t *testing.T) {
	n := newNode(t)
	for _, id := range []string{"a", "b", "a"} {
		n.restart()
		n.Event(device.WorkloadEnd{ID: id, Time: noon, Workload: job})
		n.flush()
	}
	assert.Len(t, n.read().Ends(noon), 2)
	assert.Empty(t, n.read().Ends(noon.Add(time.Second)))
}

func secondsByHour(r *Reader) map[int]float64 {
	seconds := map[int]float64{}
	for _, h := range r.Hours(time.Time{}) {
		seconds[h.Time.Hour()] += *h.GPUTime
	}
	return seconds
}

func TestHoursAreRightThroughKillsAndGaps(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		n := newNode(t)
		since := noon.Add(time.Duration(rapid.IntRange(0, 3599).Draw(rt, "start")) * time.Second)
		now := since
		for range rapid.IntRange(1, 8).Draw(rt, "collections") {
			now = now.Add(time.Duration(rapid.IntRange(1, 4000).Draw(rt, "seconds")) * time.Second)
			n.Collected(running(job, since, now))
			if rapid.Bool().Draw(rt, "flushed") {
				n.flush()
			}
			if rapid.Bool().Draw(rt, "killed") {
				n.restart()
			}
		}
		// It is found to have ended only after a long gap.
		last := running(job, since, now)
		last.Time, last.Workloads[0].Holdings[0].Current = now.Add(48*time.Hour), false
		last.Ended = []device.WorkloadEnd{{Time: now, Workload: job}}
		n.Collected(last)
		n.flush()

		want := map[int]float64{}
		for at := since; at.Before(now); at = at.Add(time.Second) {
			want[at.Hour()]++
		}
		require.InDeltaMapValues(rt, want, secondsByHour(n.read()), 0.01)
	})
}

func TestEachHourHasItsOwnWork(t *testing.T) {
	n, unattributed := newNode(t), device.WorkloadIdentity{Kind: device.WorkloadUnattributed, ID: "unattributed"}
	for minute := range 121 {
		s := running(unattributed, noon, noon.Add(time.Duration(minute)*time.Minute))
		s.Workloads[0].Holdings[0].Spent = device.Spent{Energy: device.Some(float64(minute * minute))}
		n.Collected(s)
	}
	n.flush()
	who, where := new(workloadOf(&unattributed)), new(deviceOf(&gpu))
	want := []Hour{{noon, who, where, Spent{Energy: new(3600.0)}}, {noon.Add(time.Hour), who, where, Spent{Energy: new(10800.0)}}}
	assert.Equal(t, want, n.read().Hours(noon))
	assert.Equal(t, want[1:], n.read().Hours(noon.Add(90*time.Minute)))
}

func TestAHoldingThatVanishesOrBeginsAgainKeepsItsBill(t *testing.T) {
	n := newNode(t)
	at := func(seconds int) time.Time { return noon.Add(time.Duration(seconds) * time.Second) }
	n.Collected(running(job, at(0), at(10)))
	n.Collected(running(job, at(0), at(20)))
	n.Collected(running(job, at(25), at(30)))
	n.Collected(&device.Snapshot{Time: at(40)})
	n.Collected(&device.Snapshot{Time: at(400)})
	n.flush()
	assert.Equal(t, map[int]float64{12: 25}, secondsByHour(n.read()))
	assert.Empty(t, n.totals.holdings)
}

func TestHoldingsThatASlowDriverLeavesOutAreNotRecordedEachTime(t *testing.T) {
	n := newNode(t)
	for i := range 100 {
		s := running(job, noon, noon.Add(time.Duration(i)*10*time.Second))
		idle := running(device.WorkloadIdentity{Kind: device.WorkloadUnattributed}, noon, s.Time).Workloads[0]
		idle.Holdings[0].Current = false
		if s.Workloads = append(s.Workloads, idle); i%2 == 1 {
			s.Workloads, s.PendingGPUs = nil, 1
		}
		n.Collected(s)
		if i == 0 {
			n.flush()
		}
	}
	assert.False(t, n.hasWork())
}

func TestTotalsThatHaveBeenRemovedAreNotGuessed(t *testing.T) {
	n := newNode(t)
	n.writer.limits.segment = 4
	for hour := range 3 {
		n.Collected(running(job, noon, noon.Add(time.Duration(hour+1)*time.Hour)))
		n.flush()
	}
	require.NoError(t, os.Remove(n.path("totals-00000001.jsonl")))
	assert.Equal(t, map[int]float64{14: 3600}, secondsByHour(n.read()))
}

func TestACollectionWithNothingToRecordTouchesNoFile(t *testing.T) {
	n := newNode(t)
	n.Collected(running(job, noon, noon))
	n.flush()
	n.Sample(gpu.Key, noon.Add(time.Second), watts(1))
	n.Collected(running(job, noon, noon.Add(59*time.Minute)))
	require.NoError(t, n.Flush(nil))
}

func TestFiveMinutesOfSamplesAreKeptOnlyWhenAVerdictGetsWorse(t *testing.T) {
	n, now := newNode(t), noon
	pass := func(d time.Duration) {
		for end := now.Add(d); now.Before(end); {
			now = now.Add(250 * time.Millisecond)
			n.Sample(gpu.Key, now, watts(300))
			n.Sample("GPU-other", now, watts(1))
		}
	}
	pass(time.Hour)
	assert.Len(t, n.recent[gpu.Key].moments, 301)
	n.Event(verdict(now, device.HealthFailed, device.HealthOK))
	n.flush()
	assert.Empty(t, n.read().Samples(noon))

	n.Event(verdict(now, device.HealthOK, device.HealthDegraded))
	hot := running(job, noon, now)
	hot.Devices[0].Put(device.Temperature, 95)
	n.Collected(hot)
	n.flush()
	samples := n.read().Samples(noon)
	require.Len(t, samples, 301)
	assert.WithinDuration(t, now.Add(-sampleSpan), samples[0].Time, time.Second)
	assert.Equal(t, new(300.0), samples[0].Power)
	assert.Equal(t, new(95.0), samples[300].Temperature, "the collection that gave the verdict")

	pass(10 * time.Second)
	n.Event(verdict(now, device.HealthDegraded, device.HealthFailed))
	n.flush()
	assert.Len(t, n.read().Samples(noon), 311)

	n.Collected(&device.Snapshot{Time: now.Add(time.Hour)})
	assert.Empty(t, n.recent, "GPUs that have gone are forgotten")
}

func crowd(workloads int, now time.Time) *device.Snapshot {
	s := running(job, noon, now)
	for i := range workloads - 1 {
		s.Workloads = append(s.Workloads, s.Workloads[0])
		s.Workloads[i+1].ID = fmt.Sprint(i)
	}
	return s
}

func BenchmarkCollectionWithNothingToRecord(b *testing.B) {
	n, s := newNode(b), crowd(64, noon)
	s.Devices[0].Put(device.Power, 1)
	n.Collected(s)
	n.flush()
	for b.Loop() {
		n.Collected(s)
		_ = n.Flush(nil)
	}
}

func TestRoundingErrorsInTheEnergyOfNobodyAreNoTurns(t *testing.T) {
	trend := trendFrom(noon, figures{})
	for i := 1; i < 100; i++ {
		require.True(t, trend.extend(noon.Add(time.Duration(i)*10*time.Second), figures{energyFigure: float64(i/3) * 1e-12}, 5))
	}
	require.False(t, trend.extend(noon.Add(1000*time.Second), figures{energyFigure: 700}, 5), "ten seconds of an idle GPU")
}

// Every second collection, each workload's load changes, which is a turn.
func BenchmarkCollectionWithTurns(b *testing.B) {
	for _, workloads := range []int{8, 64} {
		b.Run(fmt.Sprint(workloads, " workloads"), func(b *testing.B) {
			n, s := newNode(b), crowd(workloads, noon)
			spent := &s.Workloads[0].Holdings[0].Spent // which all of them share
			for i := 0; b.Loop(); i++ {
				s.Time = s.Time.Add(10 * time.Second)
				spent.GPUTime.Value, spent.BusyTime.Value = spent.GPUTime.Value+10, spent.BusyTime.Value+float64(i/2%2*10)
				n.Collected(s)
				n.flush()
			}
		})
	}
}

func BenchmarkFullHistory(b *testing.B) {
	n := newNode(b)
	for hour := range 300 {
		n.Collected(crowd(1000, noon.Add(time.Duration(hour)*time.Hour)))
		n.flush()
	}
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			n.read().Hours(noon)
		}
	})
	b.Run("start with 1000 workloads", func(b *testing.B) {
		s := crowd(1000, noon)
		for b.Loop() {
			n.restart()
			n.Collected(s)
			n.flush()
		}
	})
}
