package ledger

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/allocation"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// watts is what each GPU of a machine draws.
const watts = 600

// ticksAt returns the start time in /proc of a process that starts at a number of seconds from the start.
func ticksAt(second float64) int { return int((1e8 + second) * 100) }

// machine is a host with whole GPUs, a tracker on it, and what a backend has been told.
type machine struct {
	t require.TestingT
	*tree
	tracker *Tracker
	// on has the PIDs on each GPU.
	on [][]int
	// totalsSince is the second at which the GPUs' totals were 0.
	second, totalsSince float64
	sources             []allocation.Source

	latest *device.Snapshot
	ended  []device.WorkloadEnd
	points map[series]device.Spent
}

type series struct {
	id, podUID string
	device     device.Key
	since      time.Time
}

func newMachine(t require.TestingT, h *tree, gpus int) *machine {
	return &machine{t: t, tree: h, tracker: h.tracker(testConfig()), on: make([][]int, gpus), points: map[series]device.Spent{}}
}

// startJob starts a process of a Slurm job, whose id is the PID.
func (m *machine) startJob(pid int, second float64, gpus ...int) {
	m.start(task{PID: pid, Cgroup: fmt.Sprintf("/system.slice/slurmstepd.scope/job_%d/step_0", pid)}, second, gpus...)
}

// startPod starts a process in the container "main" of the pod "ml/a". Another generation has another UID.
func (m *machine) startPod(pid int, generation string, second float64, gpus ...int) {
	id, uid := fmt.Sprintf("%012d", pid)+cid[12:], uidOf(generation)
	m.Write("var/log/containers/a_ml_main-"+id+".log", "")
	m.Remove("var/log/pods")
	m.Write("var/log/pods/ml_a_"+uid+"/main/0.log", "")
	m.start(task{PID: pid, Cgroup: "/kubepods/burstable/pod" + uid + "/" + id}, second, gpus...)
}

func (m *machine) start(p task, second float64, gpus ...int) {
	p.Started = ticksAt(second)
	m.Run(p)
	for _, n := range gpus {
		m.on[n] = append(m.on[n], p.PID)
	}
}

func (m *machine) end(pid int) {
	m.Exit(pid)
	for n := range m.on {
		m.on[n] = slices.DeleteFunc(m.on[n], func(other int) bool { return other == pid })
	}
}

// devices returns the GPUs as they are at a second. Their busy time is not measured.
func (m *machine) devices(second float64) (devices []device.Device) {
	for n, pids := range m.on {
		var usages []device.Usage
		for _, pid := range pids {
			usages = append(usages, using(pid, 1, 1))
		}
		d := gpuWith(n, usages...)
		d.TotalsSince = timeAt(m.totalsSince)
		d.Put(device.Energy, (second-m.totalsSince)*watts)
		d.Put(device.BusyTime, 0)
		devices = append(devices, d)
	}
	return devices
}

// collect reads every GPU at each of the seconds.
func (m *machine) collect(seconds ...float64) {
	for _, second := range seconds {
		m.observe(second, m.devices(second)...)
	}
}

// collectUntil reads every GPU each ten seconds.
func (m *machine) collectUntil(last float64) {
	for m.second+10 <= last {
		m.collect(m.second + 10)
	}
}

// releaseUntil makes collections that have no devices.
func (m *machine) releaseUntil(last float64) {
	for m.second+10 <= last {
		m.observe(m.second + 10)
	}
}

func (m *machine) observe(second float64, devices ...device.Device) {
	m.tracker.sources = m.sources
	m.second, m.latest = second, observe(m.tracker, second, devices...)
	m.ended = append(m.ended, m.latest.Ended...)
	for _, w := range m.latest.Workloads {
		for _, h := range w.Holdings {
			key := series{w.ID, w.PodUID, h.Device, h.Since}
			point := m.points[key]
			for last, now := range map[*device.Opt[float64]]device.Opt[float64]{
				&point.GPUTime: h.GPUTime, &point.BusyTime: h.BusyTime, &point.Energy: h.Energy,
			} {
				if now.OK {
					require.True(m.t, last.OK || now.Value == 0, "%v did not begin at 0", key)
					require.GreaterOrEqual(m.t, now.Value, last.Value, "%v fell", key)
					*last = now
				}
			}
			require.False(m.t, h.Since.IsZero() || h.Since.After(m.latest.Time), key)
			m.points[key] = point
		}
	}
}

// billed returns the sum of the last points of a workload's series, or of all series if id is "".
func (m *machine) billed(id string) (sum device.Spent) {
	for key, point := range m.points {
		if key.id == id || id == "" {
			addSpent(&sum, point)
		}
	}
	return sum
}

// requireBilled checks a workload's GPU-seconds, and that it has the joules of that time.
func (m *machine) requireBilled(id string, seconds float64) {
	require.InDelta(m.t, seconds, m.billed(id).GPUTime.Value, 1e-3, id)
	require.InDelta(m.t, seconds*watts, m.billed(id).Energy.Value, 1, id)
}

// requireEnds checks the GPU-seconds of all end events.
func (m *machine) requireEnds(seconds ...float64) {
	require.Len(m.t, m.ended, len(seconds))
	for i, end := range m.ended {
		require.InDelta(m.t, seconds[i], end.GPUTime.Value, 1e-3)
		require.False(m.t, end.Interrupted)
	}
}

// restart puts a new tracker in place of the present one, at a second.
func (m *machine) restart(second float64) { m.restore(stored(m.t, m.tracker), second, true) }

func (m *machine) restore(saved *Saved, second float64, sameBoot bool) {
	m.tracker = m.tree.tracker(testConfig())
	m.tracker.Restore(saved, pastOf(m.second, second, sameBoot))
}

func pastOf(saved, now float64, sameBoot bool) device.Past {
	return device.Past{SameBoot: sameBoot, Saved: timeAt(saved), Ago: timeAt(now).Sub(timeAt(saved)), Now: timeAt(now)}
}

// stored returns a tracker's state as it comes back from a file.
func stored(t require.TestingT, tracker *Tracker) (saved *Saved) {
	text, err := json.Marshal(tracker.Save())
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &saved))
	return saved
}

// oldAnswer is a scheduler that has not answered since a time, or at all if that is zero.
type oldAnswer struct {
	fixedSource
	asked time.Time
}

func (s oldAnswer) Latest() allocation.Answer { return s }
func (s oldAnswer) Time() time.Time           { return s.asked }

// kubeletGives makes the kubelet say that these pods have GPU 0.
func (m *machine) kubeletGives(pods ...string) {
	allocate(m.tracker, "GPU-0", pods...)
	m.sources = m.tracker.sources
}

func (m *machine) kubeletIsSilent() { m.sources = []allocation.Source{oldAnswer{}} }
