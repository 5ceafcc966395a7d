//go:build linux

package ledger

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const job42 = "/system.slice/slurmstepd.scope/job_42/step_0/user/task_0"

// joinReads waits until the reads that were blocked have returned.
func joinReads(t *testing.T, tracker *Tracker) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	tracker.wait(ctx)
	require.NoError(t, ctx.Err())
}

// busyGPU is GPU 0 at 100 W, with processes that each keep it busy for a quarter of the time.
func busyGPU(second float64, pids ...int) device.Device {
	var usages []device.Usage
	for _, pid := range pids {
		usages = append(usages, using(pid, float64(1000-pid), 0.25))
	}
	return metered(gpuWith(0, usages...), second, 1)
}

// blockedWarnings leaves out that of the search for Slurm's jobs, which runs in its own time.
func (h *tree) blockedWarnings() int {
	ofCollection := func(e observer.LoggedEntry) bool { return !strings.Contains(e.Message, "Slurm jobs") }
	return h.logs.FilterMessageSnippet("is blocked").Filter(ofCollection).Len()
}

func TestNoBlockedFileHoldsUpTheStartACollectionOrTheStop(t *testing.T) {
	const step = "/system.slice/slurmstepd.scope/" + sluid + "/step_0"
	for _, file := range []string{
		"proc/1/stat", "proc/1/status", "proc/1/cgroup", "proc/1/environ", "proc/1/cmdline", "proc/1/comm",
		"proc/stat", "proc/self/attr/current", "etc/passwd",
		"proc/9/stat", "proc/9/cgroup", "proc/9/cmdline", "sys/fs/cgroup" + step + "/slurm/cgroup.procs",
	} {
		t.Run(file, func(t *testing.T) {
			h := newTree(t)
			h.Symlink("proc/self/ns/pid", "pid:[4026531836]")
			h.Write("proc/1/comm", "systemd\n")
			h.Run(task{PID: 9, Name: "slurmstepd", Cgroup: step + "/slurm"})
			h.Write("proc/9/cmdline", "slurmstepd: [77.0]\x00")
			h.Run(task{PID: 1, UID: 1000, Parent: 9, Cgroup: step + "/user/task_0"})
			h.pod(2, "a")
			release := h.Block(file)
			cfg := testConfig()
			cfg.CommandLine = true
			tracker := h.tracker(cfg)
			for _, second := range []float64{0, 10, 20} {
				snapshot := observe(tracker, second, busyGPU(second, 1, 2))
				requireSpent(t, holding(t, snapshot, "ml/a/main").Spent, second/2, second/4, second*50)
			}
			require.Equal(t, 1, h.blockedWarnings())
			tracker.Stop(t.Context())
			require.Len(t, tracker.Interrupt(), 2)

			release()
			joinReads(t, tracker)
			observe(tracker, 30, busyGPU(30, 1, 2)) // The late read of etc/passwd fails, since it opened no regular file.
			p := observe(tracker, 40, busyGPU(40, 1, 2)).Processes[0]
			require.Equal(t, []string{"77", "train"}, []string{p.Workload.ID, p.Owner})
			require.True(t, p.Started.OK)
		})
	}
}

func TestNamedProcessKeepsItsWorkloadWhileItsFilesBlock(t *testing.T) {
	h := newTree(t)
	h.Run(task{PID: 1, UID: 1000, Cgroup: job42})
	tracker := h.tracker(testConfig())
	observe(tracker, 0, busyGPU(0, 1))
	release := h.Block("proc/1/stat")
	snapshot := observe(tracker, 10, busyGPU(10, 1))
	require.False(t, snapshot.Processes[0].CPUTime.OK)
	requireSpent(t, holding(t, snapshot, "42").Spent, 10, 2.5, 1000)

	require.Empty(t, observe(tracker, 20, device.Device{Identity: gpuWith(0).Identity}).Ended, "its GPU cannot be read")
	snapshot = observe(tracker, 30, busyGPU(30, 1))
	require.Empty(t, snapshot.Ended)
	require.True(t, holding(t, snapshot, "42").Current)

	release()
	joinReads(t, tracker)
	require.False(t, observe(tracker, 40, busyGPU(40, 1)).Processes[0].CPUTime.OK, "the late figure may be old")
	require.Equal(t, device.Some(0.0), observe(tracker, 50, busyGPU(50, 1)).Processes[0].CPUTime)
}

func TestOneBlockedProcessLeavesTheOthersNamedThroughManyReloads(t *testing.T) {
	h := newTree(t)
	h.Run(task{PID: 1})
	h.Block("proc/1/cgroup")
	before := runtime.NumGoroutine()
	for pid := 2; pid < 100; pid++ {
		h.Run(task{PID: pid, Cgroup: job42})
		tracker := h.tracker(testConfig())
		require.Equal(t, "42", observe(tracker, 0, busyGPU(0, 1, pid)).Processes[1].Workload.ID)
		// A reload stops the tracker. Stop itself would wait for the blocked read each time.
		tracker.stopSources()
		for _, source := range tracker.sources {
			source.Wait(t.Context())
		}
	}
	require.LessOrEqual(t, runtime.NumGoroutine(), before+3)
}

func TestGoroutinesStayBoundedWhileBlockedProcessesComeAndGo(t *testing.T) {
	h := newTree(t)
	h.Run(task{PID: 1, Cgroup: job42})
	tracker, before := h.tracker(testConfig()), runtime.NumGoroutine()
	var releases []func()
	for pid := 2; pid < 60; pid++ {
		h.Run(task{PID: pid})
		releases = append(releases, h.Block(fmt.Sprint("proc/", pid, "/status")))
		require.True(t, holding(t, observe(tracker, float64(pid), busyGPU(float64(pid), 1, pid)), "42").Current)
	}
	require.LessOrEqual(t, runtime.NumGoroutine(), before+16+2)
	for _, release := range releases {
		release()
	}
	joinReads(t, tracker)
	require.Equal(t, "root", observe(tracker, 60, busyGPU(60, 59)).Processes[0].Workload.ID)
}

// A FIFO cannot block a directory's listing or a symbolic link, so this shows that those go the same way as the files.
func TestNoFileIsReadOnceTheContextHasEnded(t *testing.T) {
	h := newTree(t)
	h.pod(1, "a")
	h.Write("etc/xpu/"+uidOf("a")+"/main/vgpu.config", "UsedMem:4096\n")
	tracker := h.tracker(testConfig())
	require.True(t, holding(t, observe(tracker, 0, busyGPU(0, 1)), "ml/a/main").MemoryLimit.OK)

	h.pod(2, "b")
	allocate(tracker, "GPU-0", "b")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	snapshot := &device.Snapshot{Time: time.Unix(1800000010, 0), Devices: []device.Device{busyGPU(10, 1, 2)}}
	tracker.Observe(ctx, snapshot)
	require.False(t, holding(t, snapshot, "ml/a/main").MemoryLimit.OK)
	require.Zero(t, snapshot.Processes[1].ProcessIdentity)
	require.Empty(t, find(snapshot, "ml/b/main").Value.PodUID)
	require.Empty(t, snapshot.Ended)
}

func TestStopJoinsEveryGoroutine(t *testing.T) {
	h := newTree(t)
	h.pod(1, "a")
	others := goleak.IgnoreCurrent()
	cfg := testConfig()
	cfg.KubeletSocket = "kubelet.sock"
	tracker := NewTracker(context.WithoutCancel(t.Context()), h.Root, cfg, zap.NewNop())
	tracker.Prepare()
	observe(tracker, 0, busyGPU(0, 1))
	tracker.Stop(t.Context())
	goleak.VerifyNone(t, others)
}
