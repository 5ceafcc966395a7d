package ledger

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/allocation"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// gaps has the ways in which a machine goes unobserved until a second.
var gaps = map[string]func(m *machine, until float64){
	"pause":   func(*machine, float64) {},
	"release": func(m *machine, until float64) { m.releaseUntil(until - 1) },
	"restart": func(m *machine, until float64) { m.restart(until) },
	"restart, then no driver": func(m *machine, until float64) {
		m.restart(until - 2)
		m.observe(until - 1)
	},
	"pending": func(m *machine, until float64) {
		meanwhile(m, until, func(d *device.Device) { *d = device.Device{Identity: d.Identity, Pending: true} })
	},
	"energy alone": func(m *machine, until float64) {
		meanwhile(m, until, func(d *device.Device) {
			d.Clients = device.Clients{}
			d.Drop(device.ProcessCount)
		})
	},
}

func meanwhile(m *machine, until float64, change func(*device.Device)) {
	for m.second+10 < until {
		devices := m.devices(m.second + 10)
		for i := range devices {
			change(&devices[i])
		}
		m.observe(m.second+10, devices...)
	}
}

func forEachGap(t *testing.T, gpus int, test func(m *machine, gapUntil func(float64))) {
	t.Helper()
	for name, gap := range gaps {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, newTree(t), gpus)
			test(m, func(until float64) { gap(m, until) })
		})
	}
}

func TestPodOnFourGPUsIsBilledThroughAGapOf90Seconds(t *testing.T) {
	forEachGap(t, 4, func(m *machine, gapUntil func(float64)) {
		m.startPod(1, "a", -5, 0, 1, 2, 3)
		m.collect(0, 10, 20, 30)
		gapUntil(120)
		m.collect(120, 130, 140, 150, 157)
		m.requireBilled("ml/a/main", 628) // and 377 kJ
		require.Zero(m.t, m.billed("ml/a/main").BusyTime.Value, "busy time is not guessed")
		require.Len(m.t, m.points, 8, "the same series go on")
		m.end(1)
		m.collect(167)
		m.requireEnds(628)
		require.Equal(m.t, 157*time.Second, m.ended[0].Duration)
	})
}

func TestJobThatBeginsFiveSecondsBeforeTheEndOfAGapIsBilledFive(t *testing.T) {
	forEachGap(t, 1, func(m *machine, gapUntil func(float64)) {
		m.startJob(1, -5, 0)
		m.collect(0, 10, 20)
		m.end(1)
		gapUntil(82)
		m.startJob(2, 77, 0)
		m.collect(82)
		m.end(2)
		m.collect(92)
		m.requireBilled("1", 20)
		m.requireBilled("2", 5)
		m.requireEnds(20, 5)
		require.True(m.t, m.ended[0].Time.Equal(timeAt(20)))
		require.InDelta(m.t, 92*watts, m.billed("").Energy.Value, 1e-3)
	})
}

func TestNewcomerSharesAGapOnlyFromItsStart(t *testing.T) {
	forEachGap(t, 1, func(m *machine, gapUntil func(float64)) {
		m.startJob(1, -5, 0)
		m.collect(0, 10)
		gapUntil(110)
		m.startJob(2, 70, 0)
		m.startJob(3, -1000, 0) // It may have come at any time.
		m.collect(110, 113)
		m.requireBilled("1", 70+20+1)
		m.requireBilled("2", 20+1)
		m.requireBilled("3", 1)
	})
}

func TestNewcomerIsBilledFromItsStartInAnOrdinaryInterval(t *testing.T) {
	m := newMachine(t, newTree(t), 2)
	m.collect(0, 10)
	m.startJob(1, 17, 0)
	m.startJob(2, -1000, 1)
	m.collect(20, 30)
	m.requireBilled("1", 13)
	m.requireBilled("2", 20)
}

func TestOneLifeOutlastsAGapOfHours(t *testing.T) {
	forEachGap(t, 1, func(m *machine, gapUntil func(float64)) {
		m.start(task{PID: 1, UID: 1000}, -5, 0)
		m.collect(0, 10)
		gapUntil(7200)
		m.collect(7200)
		m.end(1)
		m.collect(7210)
		m.requireEnds(7200)
		m.requireBilled("train", 7200)
	})
}

func TestAnotherProcessWithTheSamePIDAfterAGapBeginsAnotherRun(t *testing.T) {
	forEachGap(t, 1, func(m *machine, gapUntil func(float64)) {
		m.start(task{PID: 1, UID: 1000}, -5, 0)
		m.collect(0, 10)
		gapUntil(100)
		m.end(1)
		m.start(task{PID: 1, UID: 1000}, 70, 0)
		m.collect(100)
		m.end(1)
		m.collect(110)
		m.requireEnds(10, 30)
		require.NotEqual(m.t, m.ended[0].ID, m.ended[1].ID)
	})
}

func TestGPUThatMissesEveryOtherCollectionIsBilledInFull(t *testing.T) {
	m := newMachine(t, newTree(t), 1)
	m.startJob(1, -5, 0)
	for second := 0.0; second <= 80; second += 10 {
		gpu := metered(m.devices(second)[0], second, 1)
		if int(second)%20 != 0 {
			gpu = device.Device{Identity: gpu.Identity}
		}
		m.observe(second, gpu)
	}
	requireSpent(t, m.billed("1"), 80, 80, 8000)
}

func TestHolderOfAnUnreadableGPUEndsWhenItsProcessHasGone(t *testing.T) {
	m := newMachine(t, newTree(t), 1)
	m.startJob(1, -5, 0)
	m.on[0] = append(m.on[0], 2) // It is not in /proc.
	m.collect(0, 10)
	m.releaseUntil(600)
	m.requireEnds()
	m.end(1)
	m.releaseUntil(610)
	m.requireEnds(5)
	m.releaseUntil(930)
	m.requireEnds(5, 5)
	m.releaseUntil(1100)
	require.Empty(t, m.tracker.ledger.workloads)
	m.observe(keepGPU.Seconds() + 20)
	require.Empty(t, m.tracker.splitter.meters)
	require.Empty(t, m.tracker.splitter.energy)
}

func TestEnergyOfAGPUWhoseProcessesStayUnreadableIsUnattributed(t *testing.T) {
	m := newMachine(t, newTree(t), 1)
	m.collect(0, 10)
	gaps["energy alone"](m, 1010)
	require.InDelta(t, 1000*watts, m.billed("unattributed").Energy.Value, 1e-3)
}

func TestLateAnswerIsBilledByItsOwnTimeAndOnce(t *testing.T) {
	m := newMachine(t, newTree(t), 1)
	m.startJob(1, -5, 0)
	m.collect(0, 10)
	late := m.devices(24)[0]
	late.Time, late.After[device.ProcessCount], late.After[device.Energy] = timeAt(20), 4, 4
	for _, second := range []float64{30, 40} {
		m.observe(second, late)
		m.requireBilled("1", 24)
	}
	m.collect(50)
	m.requireBilled("1", 50)
}

func TestAnswerThatANewerOneHasOvertakenChangesNothing(t *testing.T) {
	m := newMachine(t, newTree(t), 1)
	m.collect(0)
	old := m.devices(5)[0]
	old.Time = timeAt(5)
	m.startJob(1, 6, 0)
	m.collect(10)
	m.observe(20, old)
	m.collect(30)
	m.requireEnds()
	m.requireBilled("1", 24)
}

func TestEnergyThatComesLaterThanTheProcessesGoesToWhoHeldTheGPUThen(t *testing.T) {
	m := newMachine(t, newTree(t), 1)
	m.startJob(1, -5, 0)
	m.collect(0, 10)
	meanwhile(m, 40, func(d *device.Device) { d.Drop(device.Energy) })
	m.restart(35)
	m.startJob(2, 36, 0)
	m.collect(40, 50)
	m.requireBilled("1", 43)
	m.requireBilled("2", 7)
}

func TestPauseBetweenAGPUsEnergyAndItsProcessesBillsNobodyItsJoules(t *testing.T) {
	for _, late := range []device.Reading{device.Energy, device.ProcessCount} {
		m := newMachine(t, newTree(t), 1)
		m.startJob(1, -5, 0)
		m.collect(0, 10)
		before := m.devices(20)[0]
		m.end(1)
		m.startJob(2, 77, 0)
		gpu, firstJob := m.devices(82)[0], 10.0
		if gpu.After[late] = 62; late == device.Energy {
			gpu.Clients, firstJob = before.Clients, 20
			m.startJob(1, -5)
		} else {
			gpu.Put(device.Energy, 20*watts)
		}
		m.observe(20, gpu)
		m.collect(90, 100)
		m.requireBilled("1", firstJob)
		m.requireBilled("2", 23)
		require.InDelta(t, 100*watts, m.billed("").Energy.Value, 1e-3)
	}
}

func TestMIGDevicesKeepTheirSharesThroughAGap(t *testing.T) {
	m := newMachine(t, newTree(t), 0)
	m.startJob(1, -5)
	m.startJob(2, 42)
	m.observe(0, partitioned(0), instance(1, 0, 3, using(1, 1, 0)))
	pending := device.Device{Identity: partitioned(0).Identity, Pending: true}
	pending.Partitioned = true
	m.observe(7, pending)
	unlisted := partitioned(14)
	unlisted.ChildrenFault = device.Rejected
	m.observe(14, unlisted)
	m.restart(60)
	first := instance(1, 0, 3, using(1, 1, 0))
	for _, second := range []float64{70, 77} {
		m.observe(second, partitioned(second), first, instance(2, 0, 1, using(2, 1, 0)))
		first.Drop(device.Share)
	}
	m.requireEnds()
	require.InDelta(t, 33, m.billed("1").GPUTime.Value, 1e-6)
	require.InDelta(t, 33*700, m.billed("1").Energy.Value, 1e-6)
	require.InDelta(t, 5, m.billed("2").GPUTime.Value, 1e-6, "its MIG device was made in the gap")
	require.InDelta(t, 77*700, m.billed("").Energy.Value, 1e-6)
}

func TestIdlePodIsBilledThroughAGap(t *testing.T) {
	forEachGap(t, 1, func(m *machine, gapUntil func(float64)) {
		m.kubeletGives("idle")
		m.collect(0, 10)
		gapUntil(2000)
		m.collect(2000)
		m.requireBilled("ml/idle/main", 2000)
		m.requireEnds()
	})
}

func TestIdlePodIsBilledForAGapOnceTheKubeletSaysThatItIsStillThere(t *testing.T) {
	for name, kubelet := range map[string]func(*machine){
		"no answer yet":            (*machine).kubeletIsSilent,
		"an answer from before it": func(m *machine) { m.sources[0] = oldAnswer{m.sources[0].(fixedSource), timeAt(10)} },
	} {
		for seconds, pods := range map[float64][]string{410: {"idle"}, 10: nil} {
			t.Run(fmt.Sprint(name, pods), func(t *testing.T) {
				m := newMachine(t, newTree(t), 1)
				m.kubeletGives("idle")
				m.collect(0, 10)
				m.restart(100)
				kubelet(m)
				m.collect(100)
				m.collectUntil(200)
				m.restart(205)
				m.collectUntil(400)
				m.requireEnds()
				require.True(t, holding(t, m.latest, "ml/idle/main").Allocated)

				m.kubeletGives(pods...)
				m.collect(410)
				m.kubeletGives()
				m.collect(420)
				m.requireBilled("ml/idle/main", seconds)
				m.requireEnds(seconds)
				require.InDelta(t, 420*watts, m.billed("").Energy.Value, 1e-3)
			})
		}
	}
}

func TestIdlePodEndsWhenTheKubeletStaysSilent(t *testing.T) {
	m := newMachine(t, newTree(t), 1)
	m.kubeletGives("idle")
	m.collect(0, 10)
	m.kubeletIsSilent()
	m.collectUntil(900)
	m.requireEnds()
	m.collectUntil(930)
	m.requireEnds(10)
}

func TestPodThatMayHaveEndedTakesNothingFromItsSuccessor(t *testing.T) {
	m := newMachine(t, newTree(t), 1)
	m.kubeletGives("idle")
	m.collect(0, 10)
	m.restart(100)
	m.kubeletIsSilent()
	m.startPod(1, "a", 50, 0)
	m.collect(100, 110, 120)
	m.kubeletGives("a")
	m.collect(130)
	m.requireBilled("ml/a/main", 80)
	m.requireEnds(10)
}

func TestPodMadeAgainUnderItsNameBeginsAtZero(t *testing.T) {
	for _, idleBetween := range []float64{0, 20} {
		m := newMachine(t, newTree(t), 1)
		m.startPod(1, "first", -5, 0)
		m.kubeletGives("a")
		m.collect(0, 10, 20)
		m.end(1)
		m.startPod(2, "first", 22, 0) // Its container is restarted.
		m.collect(30)
		m.end(2)
		m.kubeletGives()
		m.collectUntil(30 + idleBetween)
		m.startPod(3, "second", m.second, 0)
		m.kubeletGives("a")
		m.collectUntil(60 + idleBetween)
		m.end(3)
		m.kubeletGives()
		m.collect(m.second + 10)
		m.requireBilled("ml/a/main", 60)
		m.requireEnds(30, 30)
		require.Equal(t, []string{uidOf("first"), uidOf("second")}, []string{m.ended[0].Workload.PodUID, m.ended[1].Workload.PodUID})
	}
}

func TestPodWhoseUIDComesLateIsOnePod(t *testing.T) {
	m := newMachine(t, newTree(t), 1)
	m.kubeletGives("a")
	m.collect(0, 10)
	m.startPod(1, "a", 15, 0)
	m.collect(20)
	m.end(1)
	m.Remove("var/log")
	m.collect(30)
	m.kubeletGives()
	m.collect(40)
	m.requireEnds(30)
	m.requireBilled("ml/a/main", 30)
}

func TestEndedWorkloadsTakeNoRoomAndAreBounded(t *testing.T) {
	m := newMachine(t, newTree(t), 1)
	given := func(second int) (pods []string) {
		for i := range 50 {
			pods = append(pods, fmt.Sprint("long", i))
		}
		// Thirty begin in each second, and each lasts for ten.
		for i := range 300 {
			pods = append(pods, fmt.Sprint("short", second, "-", i))
		}
		return pods
	}
	for second := range 20 {
		m.kubeletGives(given(second)...)
		// In the second half they come twice as fast.
		snapshot := observe(m.tracker, float64(5*second+5*min(second, 10)), gpuWith(0))
		require.Zero(t, snapshot.WorkloadsOverLimit)
		require.False(t, find(snapshot, allocation.Unknown.ID).OK)
		require.LessOrEqual(t, len(m.tracker.ledger.workloads), 350+maxEnded)
	}
	require.Len(t, m.tracker.ledger.workloads, 350+maxEnded)
	require.Len(t, m.tracker.ledger.pods, 350+maxEnded)
}

// slowSource has an answer only for those who wait long enough for it.
type slowSource struct {
	controller
	takes    time.Duration
	answered bool
}

func (s *slowSource) Await(ctx context.Context, _ time.Time) {
	deadline, _ := ctx.Deadline()
	s.answered = time.Until(deadline) > s.takes
}

func (s *slowSource) Latest() allocation.Answer {
	if !s.answered {
		return oldAnswer{}
	}
	return s.controller
}

func TestIdleJobThatBeganDuringARestartIsBilledThoughTheControllerTakesASecond(t *testing.T) {
	m := newMachine(t, newTree(t), 1)
	m.collect(0, 10)
	m.restart(100)
	job := toJob("42", 0)
	job.Since = timeAt(40)
	m.sources = []allocation.Source{&slowSource{controller: jobs(job), takes: time.Second}}
	m.collect(100, 110)
	m.requireBilled("42", 70)
}
