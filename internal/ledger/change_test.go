//go:build linux

package ledger

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestProcessIsNamedAfterOneFailedRead(t *testing.T) {
	for _, file := range []string{"stat", "status", "cgroup"} {
		h, p := newTree(t), task{PID: 1, UID: 1000, Cgroup: "/user.slice/user-1000.slice/session-1.scope"}
		h.Run(p)
		h.Remove("proc/1/" + file)
		tracker := h.tracker(testConfig())
		require.Equal(t, "unknown", observe(tracker, 0, busyGPU(0, 1)).Processes[0].Workload.ID, file)
		h.Run(p)
		require.Equal(t, "train", observe(tracker, 10, busyGPU(10, 1)).Processes[0].Workload.ID, file)
	}
}

func TestProcessMovedIntoAJobIsBilledToItWithinSixCollections(t *testing.T) {
	for _, movedAfter := range []int{1, 2, 3, 7, 100} {
		h := newTree(t)
		h.Run(task{PID: 1, UID: 1000})
		tracker, second := h.tracker(testConfig()), -10.0
		collect := func() string {
			second += 10
			return observe(tracker, second, busyGPU(second, 1)).Processes[0].Workload.ID
		}
		for range movedAfter {
			require.Equal(t, "train", collect())
		}
		h.Write("proc/1/cgroup", "0::"+job42+"\n")
		for collections := 1; collect() != "42"; collections++ {
			require.Less(t, collections, 6, movedAfter)
		}
		collect()
		snapshot := observe(tracker, second+10, busyGPU(second+10, 1))
		requireSpent(t, holding(t, snapshot, "42").Spent, 30, 7.5, 3000)
		require.InDelta(t, second+10-30, holding(t, snapshot, "train").GPUTime.Value, 1e-9)
	}
}

func TestPodKeepsAProcessThatChangesAfterItsLogFilesHaveGone(t *testing.T) {
	h := newTree(t)
	id := h.pod(1, "a")
	tracker := h.tracker(testConfig())
	observe(tracker, 0, busyGPU(0, 1))
	h.Remove("var/log")
	h.Run(task{PID: 1, Name: "other", Cgroup: "/kubepods/burstable/pod" + uidOf("a") + "/" + id})
	require.Equal(t, "ml/a/main", observe(tracker, 10, busyGPU(10, 1)).Processes[0].Workload.ID)
}

func TestJobKeepsAProcessWhoseCgroupsSayNothingTrue(t *testing.T) {
	for name, change := range map[string]func(*tree){
		"reads fail": func(h *tree) { h.Remove("proc/1/cgroup") },
		"reads fail after an exec": func(h *tree) {
			h.Run(task{PID: 1, Name: "other"})
			h.Remove("proc/1/cgroup")
			h.Remove("proc/1/status")
		},
		"it is exiting": func(h *tree) {
			stat, err := os.ReadFile(filepath.Join(h.Root, "proc/1/stat"))
			require.NoError(t, err)
			h.Write("proc/1/stat", strings.Replace(string(stat), " -1 0 ", " -1 4194308 ", 1))
			h.Write("proc/1/cgroup", "5:freezer:/\n0::/system.slice/slurmd.service\n")
		},
	} {
		h := newTree(t)
		h.Run(task{PID: 1, UID: 1000, Cgroup: job42})
		tracker := h.tracker(testConfig())
		observe(tracker, 0, busyGPU(0, 1))
		change(h)
		for second := 10.0; second < 100; second += 10 {
			snapshot := observe(tracker, second, busyGPU(second, 1))
			require.Equal(t, []string{"42", "train"}, []string{snapshot.Processes[0].Workload.ID, snapshot.Processes[0].Owner}, name)
			require.Empty(t, snapshot.Ended, name)
		}
	}
}
