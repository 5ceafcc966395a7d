package ledger

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func TestFourPodsOnOneGPUEachGetTheirOwnFigure(t *testing.T) {
	h, loads := newTree(t), []float64{0.1, 0.2, 0.3, 0}
	var usages []device.Usage
	for i, load := range loads {
		h.pod(i+1, fmt.Sprint("p", i))
		usages = append(usages, using(i+1, 100, load))
	}
	tracker := h.tracker(testConfig())
	allocate(tracker, "GPU-0", "p0", "p1", "p3") // p2 asked for no GPU
	observe(tracker, 0, metered(gpuWith(0, usages...), 0, 0.6))
	snapshot := observe(tracker, 10, metered(gpuWith(0, usages...), 10, 0.6))
	for i, load := range loads {
		got := holding(t, snapshot, fmt.Sprint("ml/p", i, "/main"))
		require.Equal(t, device.Some(load), got.Utilization)
		require.Equal(t, i != 2, got.Allocated)
		requireSpent(t, got.Spent, 2.5, 10*load, 1000*load+100)
	}
	require.InDelta(t, 0, holding(t, snapshot, "unattributed").Energy.Value, 1e-9)
}

func TestWorkloadFromItsFirstPointToItsEnd(t *testing.T) {
	h := newTree(t)
	h.pod(1, "a")
	h.pod(2, "a") // its container, restarted
	tracker := h.tracker(testConfig())
	at := func(second float64, usages ...device.Usage) *device.Snapshot {
		return observe(tracker, second, metered(gpuWith(0, usages...), second, 1))
	}
	at(0)
	requireSpent(t, holding(t, at(10, using(1, 70, 0.5)), "ml/a/main").Spent, 0, 0, 0)
	snapshot := at(20, using(2, 30, 0.5))
	requireSpent(t, holding(t, snapshot, "ml/a/main").Spent, 20, 10, 2000)
	require.Empty(t, snapshot.Ended)

	snapshot = at(30)
	require.Len(t, snapshot.Ended, 1)
	end := snapshot.Ended[0]
	requireSpent(t, end.Spent, 20, 10, 2000)
	require.Equal(t, 20*time.Second, end.Duration)
	require.Equal(t, device.Some(70.0), end.PeakMemory)
	require.False(t, holding(t, snapshot, "ml/a/main").Memory.OK)
	require.Equal(t, device.Some(1000.0), holding(t, snapshot, "unattributed").Energy, "a busy GPU with no process is charged to no one")

	requireSpent(t, holding(t, at(40, using(2, 5, 0)), "ml/a/main").Spent, 30, 10, 3000)
	requireSpent(t, at(50).Ended[0].Spent, 10, 0, 1000) // events add up
	requireSpent(t, holding(t, at(170), "ml/a/main").Spent, 30, 10, 3000)
	require.False(t, find(at(180), "ml/a/main").OK)
}

func TestUnobservedTimeIsBilledAndEndsNothing(t *testing.T) {
	h := newTree(t)
	h.pod(1, "a")
	tracker := h.tracker(testConfig())
	working := func(second float64) device.Device { return metered(gpuWith(0, using(1, 1, 1)), second, 1) }
	observe(tracker, 0, working(0))
	observe(tracker, 10, working(10))
	for second, devices := range [][]device.Device{{{Identity: working(0).Identity}}, nil} {
		snapshot := observe(tracker, float64(20+200*second), devices...)
		require.Empty(t, snapshot.Workloads)
		require.Empty(t, snapshot.Ended)
	}
	snapshot := observe(tracker, 300, working(300))
	requireSpent(t, holding(t, snapshot, "ml/a/main").Spent, 300, 300, 30_000)
	require.Equal(t, device.Some(0.0), holding(t, snapshot, "unattributed").Energy)
}

func TestMPSServerHoldsNothingAndNoSplitIsInvented(t *testing.T) {
	h := newTree(t)
	h.Run(task{PID: 1, Name: "nvidia-cuda-mps"})
	h.pod(2, "a")
	h.pod(3, "b")
	usages := []device.Usage{using(1, 30, 0.9), {PID: 2, MPSClient: true}, {PID: 3, MPSClient: true}}
	tracker := h.tracker(testConfig())
	observe(tracker, 0, metered(gpuWith(0, usages...), 0, 0.9))
	snapshot := observe(tracker, 10, metered(gpuWith(0, usages...), 10, 0.9))
	require.True(t, snapshot.Processes[0].MPSServer)
	require.Len(t, snapshot.Workloads, 3)
	require.Equal(t, device.Holding{
		Device: "GPU-0", Since: timeAt(0), Current: true, Covered: 10, Billed: 5, Spent: device.Spent{GPUTime: device.Some(5.0), Energy: device.Some(500.0)},
	}, holding(t, snapshot, "ml/a/main"))
}

// partitioned returns GPU 1 in MIG mode.
func partitioned(second float64) device.Device {
	d := device.Device{Identity: gpuWith(1).Identity}
	d.Partitioned = true
	d.Put(device.Energy, second*700)
	return d
}

// instance returns compute instance ci of GPU instance gi on GPU 1.
func instance(gi, ci int, sevenths float64, usages ...device.Usage) device.Device {
	for i := range usages {
		usages[i].Utilization = device.Opt[device.Tasks]{}
	}
	d := gpuWith(1, usages...)
	d.UUID, d.Instance = fmt.Sprint("MIG-", gi, ".", ci), device.Instance{GPUInstance: gi, ComputeInstance: ci, First: ci == 0}
	d.Key, d.Kind, d.Parent = device.Key(d.UUID), device.MIG, "GPU-1"
	d.Put(device.Share, sevenths/7)
	return d
}

func TestUnderMIGOnlyAWorkloadThatIsAloneGetsActivity(t *testing.T) {
	h := newTree(t)
	for i, name := range []string{"alone", "b", "c"} {
		h.pod(i+1, name)
	}
	tracker := h.tracker(testConfig())
	var snapshot *device.Snapshot
	for _, second := range []float64{0, 7} {
		own, shared := instance(1, 0, 3, using(1, 1, 0)), instance(2, 0, 1, using(2, 1, 0))
		own.Put(device.Utilization, 0.5)
		own.Put(device.BusyTime, second*0.5*3/7)
		shared.Put(device.Utilization, 1)
		shared.Put(device.BusyTime, second*2/7)
		snapshot = observe(tracker, second, partitioned(second), own, shared, instance(2, 1, 1, using(3, 1, 0)))
	}
	requireSpent(t, holding(t, snapshot, "ml/alone/main").Spent, 3, 1.5, 2100)
	require.Equal(t, device.Some(0.5), holding(t, snapshot, "ml/alone/main").Utilization)
	for _, id := range []string{"ml/b/main", "ml/c/main"} {
		got := holding(t, snapshot, id)
		require.False(t, got.Utilization.OK || got.BusyTime.OK)
		require.InDelta(t, 1, got.GPUTime.Value, 1e-9)
	}
	require.InDelta(t, 1400, holding(t, snapshot, "unattributed").Energy.Value, 1e-6)
	require.Len(t, observe(tracker, 14, partitioned(14)).Ended, 3, "their MIG devices are gone")
}

func TestNoNameGetsAWorkloadOutOfItsBill(t *testing.T) {
	h := newTree(t)
	h.Run(task{PID: 1, UID: 1000, Name: "nvidia-cuda-mps"})
	h.Run(task{PID: 2, Cgroup: fill("/system.slice/docker-<cid>.scope")})
	h.Run(task{PID: 3, UID: 1001, Cgroup: fill("/user.slice/user-1001.slice/user@1001.service/x-<cid>.scope")})
	users := map[string]float64{}
	for _, w := range observe(h.tracker(testConfig()), 0, gpuWith(0, using(1, 9e9, 0.5), using(2, 1, 0), using(3, 1, 0.25))).Workloads {
		users[w.User] = w.Holdings[0].Utilization.Value
	}
	require.Equal(t, map[string]float64{"train": 0.5, "": 0, "serve": 0.25}, users)
}

func TestJobKeepsItsUserWhileARootStepComesAndGoes(t *testing.T) {
	const job = "/system.slice/slurmstepd.scope/job_42/step_0"
	h := newTree(t)
	h.Run(task{PID: 1, UID: 54321, Cgroup: job})
	h.Run(task{PID: 2, Cgroup: job})
	tracker := h.tracker(testConfig())
	observe(tracker, 0, gpuWith(0, using(1, 1, 0)))
	require.Equal(t, "54321", observe(tracker, 10, gpuWith(0, using(1, 1, 0), using(2, 9, 0))).Workloads[0].User)
	ended := tracker.Interrupt()
	require.True(t, ended[0].Interrupted)
	require.Equal(t, device.Some(10.0), ended[0].GPUTime)
	require.Empty(t, tracker.Interrupt())
}

func TestCreditIsReportedOnceWhenAJobsSeriesBeginAgain(t *testing.T) {
	const job = "/system.slice/slurmstepd.scope/job_42/step_0"
	h := newTree(t)
	h.Run(task{PID: 1, Cgroup: job})
	h.Run(task{PID: 2, UID: 54321, Cgroup: job})
	tracker := h.tracker(testConfig())
	for i, stalled := range []float64{10, 300} {
		who := observe(tracker, float64(10*i), gpuWith(0, using(1, 1, 0))).Workloads[0].WorkloadIdentity
		tracker.Credit(&who, "GPU-0", &device.Progress{Stalled: device.Some(stalled)})
	}
	renamed := observe(tracker, 20, gpuWith(0, using(2, 1, 0)))
	require.Equal(t, "54321", renamed.Workloads[0].User)
	require.Equal(t, device.Some(300.0), holding(t, renamed, "42").Progress.Stalled, "the old series has shown the first 10")
	require.Equal(t, device.Some(310.0), tracker.Interrupt()[0].Progress.Stalled)
}

func TestPodIsOneHolderWhenItsSidecarDoesTheWork(t *testing.T) {
	h := newTree(t)
	h.Run(task{PID: 1, Cgroup: fill("/kubepods/pod<uid>/<cid>")})
	h.Write("var/log/containers/a_ml_sidecar-"+cid+".log", "")
	h.pod(2, "b")
	tracker, gpu0 := h.tracker(testConfig()), gpuWith(0, using(1, 1, 0), using(2, 1, 0))
	allocate(tracker, "GPU-0", "a", "b")
	observe(tracker, 0, gpu0)
	snapshot := observe(tracker, 10, gpu0)
	require.Equal(t, device.Some(5.0), holding(t, snapshot, "ml/b/main").GPUTime)
	require.Equal(t, device.Holding{Device: "GPU-0", Since: timeAt(0), Allocated: true, Current: true, Covered: 10}, holding(t, snapshot, "ml/a/main"))
}

func TestBusyTimeOnAComputeInstanceIsNoMoreThanItsShare(t *testing.T) {
	h := newTree(t)
	h.pod(1, "a")
	tracker := h.tracker(testConfig())
	at := func(second float64) *device.Snapshot {
		first := instance(1, 0, 2)
		first.Put(device.BusyTime, second*4/7)
		return observe(tracker, second, partitioned(second), first, instance(1, 1, 2, using(1, 1, 0)))
	}
	at(0)
	requireSpent(t, holding(t, at(7), "ml/a/main").Spent, 2, 2, 1400)
}

func TestProcessThatEndsBetweenCollectionsIsBilledForItsLastWork(t *testing.T) {
	h := newTree(t)
	h.pod(1, "a")
	tracker := h.tracker(testConfig())
	observe(tracker, 0, metered(gpuWith(0), 0, 0.75))
	observe(tracker, 60, metered(gpuWith(0, using(1, 70, 1)), 60, 1))
	last := metered(gpuWith(0), 120, 0.75)
	last.Clients.Departed = []device.Departure{{PID: 1, Present: 0.5, Utilization: 0.5}, {PID: 999, Present: 1, Utilization: 1}}
	snapshot := observe(tracker, 120, last)
	got := holding(t, snapshot, "ml/a/main")
	require.False(t, got.Current)
	requireSpent(t, got.Spent, 90, 90, 6000+4500)
	require.Len(t, snapshot.Ended, 1)
	require.Equal(t, 90*time.Second, snapshot.Ended[0].Duration)
	require.InDelta(t, 1500, holding(t, snapshot, "unattributed").Energy.Value, 1e-9)
}

func TestNewcomerIsBilledFromWhenTheLastHolderLeft(t *testing.T) {
	h := newTree(t)
	h.pod(1, "a")
	h.pod(2, "b")
	tracker := h.tracker(testConfig())
	observe(tracker, 0, metered(gpuWith(0, using(1, 70, 1)), 0, 1))
	both := metered(gpuWith(0, using(2, 70, 0.25)), 60, 1)
	both.Clients.Departed = []device.Departure{{PID: 1, Present: 0.75, Utilization: 0.75}}
	requireSpent(t, holding(t, observe(tracker, 60, both), "ml/a/main").Spent, 45, 45, 4500)
	requireSpent(t, holding(t, observe(tracker, 120, metered(gpuWith(0, using(2, 70, 1)), 120, 1)), "ml/b/main").Spent, 75, 75, 7500)
	require.Equal(t, 75*time.Second, tracker.Interrupt()[0].Duration)
}
