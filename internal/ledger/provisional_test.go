//go:build linux

package ledger

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// collections runs a tracker on one GPU every ten seconds, and keeps what a backend would.
type collections struct {
	tracker *Tracker
	second  float64
	latest  *device.Snapshot
	ended   []device.WorkloadEnd
	// gpuTime is the last point of each series, by workload id and user.
	gpuTime map[[2]string]float64
}

func (h *tree) collections() *collections {
	return &collections{tracker: h.tracker(testConfig()), second: -10, gpuTime: map[[2]string]float64{}}
}

func (c *collections) run(t *testing.T, count int, pids ...int) {
	t.Helper()
	for range count {
		c.second += 10
		c.latest = observe(c.tracker, c.second, busyGPU(c.second, pids...))
		c.ended = append(c.ended, c.latest.Ended...)
		for _, w := range c.latest.Workloads {
			if point, ok := w.Holdings[0].GPUTime.Get(); ok {
				series := [2]string{w.ID, w.User}
				_, begun := c.gpuTime[series]
				require.True(t, begun || point == 0, "%s did not begin at 0", series)
				c.gpuTime[series] = point
			}
		}
	}
}

// billed returns the GPU-seconds of the series that have any, by "id user".
func (c *collections) billed() map[string]float64 {
	billed := map[string]float64{}
	for series, seconds := range c.gpuTime {
		if seconds > 0 && series[0] != unattributed.ID {
			billed[series[0]+" "+series[1]] = seconds
		}
	}
	return billed
}

func TestWorkloadThatIsNamedLateHasItsWholeBillAndOneEnd(t *testing.T) {
	const step = "/system.slice/slurmstepd.scope/" + sluid + "/step_0"
	for name, tc := range map[string]struct{ cgroup, blocked, interim, final string }{
		"a user":           {"/", "etc/passwd", "1000 1000", "train train"},
		"a service's user": {"/system.slice/a.service", "etc/passwd", "a.service 1000", "a.service train"},
		"a job's user":     {job42, "etc/passwd", "42 1000", "42 train"},
		"a job's id":       {step + "/user/task_0", "proc/9/cmdline", sluid + " train", "77 train"},
		"a cgroup":         {job42, "proc/1/cgroup", "unknown ", "42 train"},
	} {
		for _, waited := range []int{3, 10} {
			t.Run(name, func(t *testing.T) {
				h := newTree(t)
				h.Run(task{PID: 9, Name: "slurmstepd", Cgroup: step + "/slurm"})
				h.Write("proc/9/cmdline", "slurmstepd: [77.0]\x00")
				h.Run(task{PID: 1, UID: 1000, Parent: 9, Cgroup: tc.cgroup})
				release, c := h.Block(tc.blocked), h.collections()
				c.run(t, waited, 1)
				require.Equal(t, device.Some(999.0), c.latest.Workloads[0].Holdings[0].Memory, "it is shown meanwhile")
				interim := c.billed()[tc.interim]
				require.Equal(t, waited > 6, interim > 0, "its counters wait for a minute and no longer")
				require.Equal(t, waited > 6, c.latest.Workloads[0].Holdings[0].Covered > 0, "and so do findings")

				release()
				joinReads(t, c.tracker)
				c.run(t, 15-waited, 1)
				require.Empty(t, c.ended)
				want := map[string]float64{tc.final: 140}
				if waited > 6 {
					interim = c.billed()[tc.interim]
					want = map[string]float64{tc.interim: interim, tc.final: 140 - interim}
				} else {
					require.Len(t, c.latest.Workloads, 2, "the workload and unattributed")
				}
				require.Equal(t, want, c.billed())

				c.run(t, 1)
				require.Len(t, c.ended, 1)
				end := c.ended[0]
				require.Equal(t, tc.final, end.Workload.ID+" "+end.Workload.User)
				require.Equal(t, 140*time.Second, end.Duration)
				requireSpent(t, end.Spent, 140, 35, 14_000)
			})
		}
	}
}

func TestFailedReadsAndLatePodNamesEndNothing(t *testing.T) {
	for _, missing := range []string{"proc/1/cgroup", "proc/1/stat", "var/log"} {
		h := newTree(t)
		h.pod(1, "a")
		h.Remove(missing)
		c := h.collections()
		c.run(t, 3, 1)
		h.pod(1, "a")
		c.run(t, 3, 1)
		c.run(t, 1)
		require.Len(t, c.ended, 1, missing)
		require.Equal(t, "ml/a/main", c.ended[0].Workload.ID)
		requireSpent(t, c.ended[0].Spent, 50, 12.5, 5000)
		if missing == "proc/1/cgroup" {
			require.Equal(t, map[string]float64{"ml/a/main ": 50}, c.billed())
		}
	}
}

func TestProcessThatEndsBeforeItIsNamedIsBilledUnderTheNameItHad(t *testing.T) {
	for _, stopped := range []bool{false, true} {
		h := newTree(t)
		h.Run(task{PID: 1, UID: 1000})
		h.Block("etc/passwd")
		c := h.collections()
		c.run(t, 3, 1)
		if stopped {
			c.ended = c.tracker.Interrupt()
		} else {
			c.run(t, 1)
			require.Equal(t, map[string]float64{"1000 1000": 20}, c.billed())
		}
		require.Len(t, c.ended, 1)
		require.Equal(t, "1000", c.ended[0].Workload.ID)
		require.Equal(t, device.Some(999.0), c.ended[0].PeakMemory)
		requireSpent(t, c.ended[0].Spent, 20, 5, 2000)
	}
}

func TestNamedProcessTakesOnlyItsOwnPartOutOfUnknown(t *testing.T) {
	h := newTree(t)
	h.Run(task{PID: 1, Cgroup: job42})
	h.Remove("proc/1/cgroup")
	c := h.collections()
	c.run(t, 3, 1, 2) // 2 is not in /proc.
	h.Run(task{PID: 1, Cgroup: job42})
	c.run(t, 2, 1, 2)
	require.Equal(t, map[string]float64{"42 root": 20, "unknown ": 20}, c.billed())
	require.Empty(t, c.ended)
}

func TestNameThatComesWhileTheProcessListIsIncompleteEndsNothing(t *testing.T) {
	h := newTree(t)
	c := h.collections()
	c.run(t, 3, 1)
	h.Run(task{PID: 1, Cgroup: job42})
	incomplete := busyGPU(25, 1)
	incomplete.Drop(device.ProcessCount)
	require.Empty(t, observe(c.tracker, 25, incomplete).Ended)
	c.run(t, 2, 1)
	require.Empty(t, c.ended)
}

func TestNextProcessWithAPIDInheritsNoBill(t *testing.T) {
	h := newTree(t)
	h.Run(task{PID: 1, Started: 1})
	h.Remove("proc/1/cgroup")
	c := h.collections()
	c.run(t, 3, 1)
	h.Run(task{PID: 1, Started: 2, Cgroup: job42})
	c.run(t, 2, 1)
	require.Equal(t, map[string]float64{"unknown ": 20, "42 root": 20}, c.billed())
}

func TestProcessThatEndsDuringALookupEndsNoWorkload(t *testing.T) {
	h := newTree(t)
	h.Run(task{PID: 1, UID: 1000})
	h.Run(task{PID: 2, UID: 1000})
	release, c := h.Block("etc/passwd"), h.collections()
	c.run(t, 3, 1, 2)
	c.run(t, 1, 1)
	release()
	joinReads(t, c.tracker)
	c.run(t, 3, 1)
	require.Equal(t, map[string]float64{"train train": 60}, c.billed())
	require.Empty(t, c.ended, "the user still holds the GPU")
}
