//go:build linux

package ledger

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func TestJobOf80SecondsHasOneEndAfterAReloadAndAKill(t *testing.T) {
	m := newMachine(t, newTree(t), 1)
	m.startJob(1, 0, 0)
	m.collect(0, 10, 20)
	m.tracker.Stop(t.Context())
	m.restart(21)
	m.collect(22, 32, 42)
	m.restart(58)
	m.collect(60, 70, 80)
	saved := stored(t, m.tracker)
	m.end(1)
	m.collect(90)
	m.requireEnds(80)
	m.requireBilled("1", 80)
	require.Equal(t, 80*time.Second, m.ended[0].Duration)
	require.Len(t, m.points, 2, "the job and unattributed")

	m.restore(saved, 95, true) // It was killed before it could save that end.
	observed := observe(m.tracker, 100, m.devices(100)...)
	require.NotEmpty(t, m.ended[0].ID)
	require.Equal(t, m.ended, observed.Ended)
}

func TestLastPointsAreReportedAgainAfterAKill(t *testing.T) {
	m := newMachine(t, newTree(t), 1)
	m.collect(0)
	m.startJob(1, 3, 0)
	m.collect(10)
	m.end(1)
	m.second = 20
	observe(m.tracker, 20, m.devices(20)...) // It is saved, and never exported.
	m.restart(1000)
	m.collect(1000)
	m.requireBilled("1", 7)
}

func TestRebootEndsEveryRunWhenItWasLastSeen(t *testing.T) {
	m := newMachine(t, newTree(t), 1)
	m.startPod(1, "a", -5, 0)
	m.kubeletGives("a")
	m.collect(0, 10, 20)
	m.restore(stored(t, m.tracker), 100, false)
	m.restart(100) // before its first collection
	m.collect(100, 110)
	m.end(1)
	m.kubeletGives()
	m.collect(120)
	m.requireEnds(20, 10)
	require.True(t, m.ended[0].Time.Equal(timeAt(20)))
	require.NotEqual(t, m.ended[0].ID, m.ended[1].ID)
}

func TestJoulesFromBeforeARebootGoToNobodyAfterIt(t *testing.T) {
	m := newMachine(t, newTree(t), 1)
	m.collect(0, 10)
	for _, second := range []float64{20, 30} {
		gpu := m.devices(second)[0]
		gpu.Drop(device.ProcessCount)
		gpu.Put(device.Energy, 10*watts+(second-10)*100)
		m.observe(second, gpu)
	}
	m.restore(stored(t, m.tracker), 50, false)
	m.startJob(1, 40, 0)
	for _, second := range []float64{50, 60} {
		gpu := m.devices(second)[0]
		gpu.Put(device.Energy, 10*watts+2000+(second-30)*watts)
		m.observe(second, gpu)
	}
	m.requireBilled("1", 20)
}

func TestTotalsThatBeginAgainAreNotBilledTwice(t *testing.T) {
	m := newMachine(t, newTree(t), 1)
	m.startJob(1, -5, 0)
	m.collect(0, 10)
	m.restart(50)
	m.totalsSince = 50
	m.collect(70, 80)
	requireSpent(t, m.billed("1"), 80, 0, 40*watts)
}

func TestGapIsMeasuredRightAfterTheClockHasBeenSet(t *testing.T) {
	m := newMachine(t, newTree(t), 1)
	m.startJob(1, -5, 0)
	m.collect(0, 10)
	saved := stored(t, m.tracker)
	m.tracker = m.tree.tracker(testConfig())
	m.tracker.Restore(saved, device.Past{SameBoot: true, Saved: timeAt(10), Ago: 30 * time.Second, Now: timeAt(3640)})
	m.observe(3640, m.devices(40)...)
	m.requireBilled("1", 40)
	require.Len(t, m.points, 2, "the start times are the same")
}

func TestWithheldFiguresOutlastARestart(t *testing.T) {
	m := newMachine(t, newTree(t), 1)
	m.startJob(1, -5, 0)
	m.Remove("proc/1/cgroup")
	m.collect(0, 10, 20)
	m.restart(25)
	m.startJob(1, -5)
	m.collect(30, 40)
	m.end(1)
	m.collect(50)
	m.requireBilled("1", 40)
	m.requireEnds(40)
}

func TestProcessKeepsItsNameWhileItsFilesCannotBeReadAfterARestart(t *testing.T) {
	for _, missing := range []string{"proc/1/stat", "proc/1/cgroup", "var/log"} {
		m := newMachine(t, newTree(t), 1)
		m.startPod(1, "a", -5, 0)
		m.collect(0, 10)
		m.Remove(missing)
		m.restart(15)
		m.collectUntil(100)
		m.requireBilled("ml/a/main", 100)
		m.requireEnds()
	}
}

func TestStateThatIsNotUsedGivesItsRunsAsInterrupted(t *testing.T) {
	m := newMachine(t, newTree(t), 2)
	m.startJob(1, -5, 0)
	m.on[1] = []int{2}
	m.collect(0, 10)
	ended := stored(t, m.tracker).Interrupted()
	require.Len(t, ended, 2)
	require.True(t, ended[0].Interrupted)
	require.Equal(t, m.tracker.Interrupt(), ended)
}

func TestNothingOfACommandIsStored(t *testing.T) {
	h := newTree(t)
	h.Run(task{PID: 1, UID: 1000, Name: "secret", Exe: "/opt/secret/secret"})
	h.Write("proc/1/cmdline", "secret\x00")
	h.Write("proc/1/environ", "CUDA_DEVICE_MEMORY_LIMIT=1g\x00TOKEN=secret\x00")
	tracker := h.tracker(Config{ProcessLimit: 1, CommandLine: true, Quotas: true})
	require.Equal(t, "secret", observe(tracker, 0, busyGPU(0, 1)).Processes[0].CommandLine)
	text, err := json.Marshal(tracker.Save())
	require.NoError(t, err)
	require.NotContains(t, string(text), "secret")
}

func TestStateThatContradictsItselfIsHarmless(t *testing.T) {
	var saved *Saved
	require.NoError(t, json.Unmarshal([]byte(`{"devices": [{"key": "GPU-0"}], "meters": [{}, {"device": 7}], "gpus": [{"device": -1}],
		"workloads": [{"kind": "pod", "run": {}, "accounts": [{}]}, {"kind": "pod"}],
		"processes": [{"pid": 1, "workload": 9, "on": [0, 5], "provisional": {}}, {"workload": -1}]}`), &saved))
	m := newMachine(t, newTree(t), 1)
	m.restore(saved, 0, true)
	m.collect(0, 10)
	require.Empty(t, saved.Interrupted())
}
