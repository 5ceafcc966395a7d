//go:build linux

package ledger

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// quotaOf takes 0 for no limit.
func quotaOf(source device.QuotaSource, memory, compute float64) (quota device.Quota) {
	if memory > 0 {
		quota.MemoryLimit = device.Some(device.Limit{Value: memory, Source: source})
	}
	if compute > 0 {
		quota.ComputeLimit = device.Some(device.Limit{Value: compute, Source: source})
	}
	return quota
}

func TestHAMiQuotas(t *testing.T) {
	const mib, two = 1 << 20, "CUDA_DEVICE_MEMORY_LIMIT_0=1000m CUDA_DEVICE_MEMORY_LIMIT_1=2000m "
	for environment, want := range map[string][2]float64{
		"CUDA_DEVICE_MEMORY_LIMIT_0=3000m CUDA_DEVICE_SM_LIMIT=30 ":                            {3000 * mib, 0.3},
		"CUDA_DEVICE_MEMORY_LIMIT=2G CUDA_DEVICE_SM_LIMIT=100 ":                                {2048 * mib, 0},
		"CUDA_DEVICE_MEMORY_LIMIT=8k CUDA_DEVICE_SM_LIMIT=0 ":                                  {8192, 0},
		"CUDA_DEVICE_MEMORY_LIMIT=4096Mi ":                                                     {4096, 0},
		two + "NVIDIA_VISIBLE_DEVICES=GPU-5,GPU-0 ":                                            {2000 * mib, 0},
		two + "NVIDIA_VISIBLE_DEVICES=0,5 ":                                                    {1000 * mib, 0},
		two + "NVIDIA_VISIBLE_DEVICES=all ":                                                    {},
		"CUDA_DEVICE_MEMORY_LIMIT=1m CUDA_DISABLE_CONTROL=true ":                               {},
		"CUDA_DEVICE_MEMORY_LIMIT=-5m CUDA_DEVICE_SM_LIMIT_X=5 ":                               {},
		"CUDA_DEVICE_MEMORY_LIMIT=30":                                                          {}, // cut short
		"CUDA_DEVICE_SM_LIMIT=9 CUDA_DEVICE_SM_LIMIT_0=50 NVIDIA_VISIBLE_DEVICES=GPU-1,GPU-0 ": {0, 0.09},
	} {
		h := newTree(t)
		h.pod(1, "a")
		h.Write("proc/1/environ", strings.ReplaceAll(environment, " ", "\x00"))
		got := holding(t, observe(h.tracker(testConfig()), 0, gpuWith(0, using(1, 1, 0))), "ml/a/main").Quota
		require.Equal(t, quotaOf(device.SourceHAMi, want[0], want[1]), got, environment)
	}
}

func TestFlexAIQuotas(t *testing.T) {
	h := newTree(t)
	h.pod(1, "a")
	dir := "etc/xpu/" + uidOf("a") + "/main/"
	tracker := h.tracker(testConfig())
	quota := func() device.Quota {
		return holding(t, observe(tracker, 0, gpuWith(0, using(1, 1, 0))), "ml/a/main").Quota
	}
	require.Zero(t, quota())

	h.Write(dir+"vgpu.config", "UsedMem:4096\r\nUsedCores:25\r\n0\nUsedCores:100\n")
	require.Equal(t, quotaOf(device.SourceFlexAI, 4096<<20, 0.25), quota())
	h.Write(dir+"vgpu-ids.config", "GPU-7-0\n")
	require.Zero(t, quota(), "the quota is on another GPU")
	h.Write(dir+"vgpu-ids.config", "GPU-0-1\n")
	h.Write(dir+"vgpu.config", "UsedMem:512\nUsedCores:0\n")
	require.Equal(t, quotaOf(device.SourceFlexAI, 512<<20, 0), quota())

	h.Write("etc/elsewhere", "UsedMem:1\n")
	h.Symlink(dir+"vgpu.config", "../../../elsewhere")
	require.Zero(t, quota())
	require.NoError(t, syscall.Mkfifo(h.Remove(dir+"vgpu.config"), 0o600))
	require.Zero(t, quota())
}

func TestCgroupLimitCountsIfItCoversTheWorkloadAndTheLowestWins(t *testing.T) {
	const job = "/system.slice/slurmstepd.scope/job_42"
	h := newTree(t)
	h.Run(task{PID: 1, Cgroup: job + "/step_0/user/task_0"})
	h.Run(task{PID: 2, Cgroup: job + "/step_0/user/task_1"})
	h.Write("proc/1/environ", "CUDA_DEVICE_MEMORY_LIMIT=900\x00")
	tracker, gpu0 := h.tracker(testConfig()), gpuWith(0, using(1, 1, 0), using(2, 1, 0))
	require.Equal(t, quotaOf(device.SourceHAMi, 900, 0), holding(t, observe(tracker, 0, gpu0), "42").Quota)

	path := filepath.Join(h.Root, "sys/fs/cgroup", job)
	require.Equal(t, map[device.Key][]string{"GPU-0": {path}}, tracker.Prepare())
	gpu0.CgroupLimits = map[string]float64{path: 800, path + "/step_0/user/task_0": 100}
	require.Equal(t, quotaOf(device.SourceCgroup, 800, 0), holding(t, observe(tracker, 10, gpu0), "42").Quota)
}
