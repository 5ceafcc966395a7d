//go:build linux

package workload

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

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
		h.write("proc/1/environ", strings.ReplaceAll(environment, " ", "\x00"))
		got := holding(t, observe(h.tracker(testConfig()), 0, gpuWith(0, using(1, 1, 0))), "ml/a/main").Quota
		require.Equal(t, declared(device.SourceHAMi, want[0], want[1]), got, environment)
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

	h.write(dir+"vgpu.config", "UsedMem:4096\r\nUsedCores:25\r\n0\nUsedCores:100\n")
	require.Equal(t, declared(device.SourceFlexAI, 4096<<20, 0.25), quota())
	h.write(dir+"vgpu-ids.config", "GPU-7-0\n")
	require.Zero(t, quota(), "the quota is on another GPU")
	h.write(dir+"vgpu-ids.config", "GPU-0-1\n")
	h.write(dir+"vgpu.config", "UsedMem:512\nUsedCores:0\n")
	require.Equal(t, declared(device.SourceFlexAI, 512<<20, 0), quota())

	h.write("etc/elsewhere", "UsedMem:1\n")
	h.link(dir+"vgpu.config", "../../../elsewhere")
	require.Zero(t, quota())
	require.NoError(t, syscall.Mkfifo(h.prepare(dir+"vgpu.config"), 0o600))
	require.Zero(t, quota())
}

func TestCgroupLimitCountsIfItCoversTheWorkloadAndTheTightestWins(t *testing.T) {
	const job = "/system.slice/slurmstepd.scope/job_42"
	h := newTree(t)
	h.run(task{pid: 1, cgroup: job + "/step_0/user/task_0"})
	h.run(task{pid: 2, cgroup: job + "/step_0/user/task_1"})
	h.write("proc/1/environ", "CUDA_DEVICE_MEMORY_LIMIT=900\x00")
	tracker, gpu0 := h.tracker(testConfig()), gpuWith(0, using(1, 1, 0), using(2, 1, 0))
	require.Equal(t, declared(device.SourceHAMi, 900, 0), holding(t, observe(tracker, 0, gpu0), "42").Quota)

	path := filepath.Join(h.root, "sys/fs/cgroup", job)
	require.Equal(t, map[device.Key][]string{"GPU-0": {path}}, tracker.Prepare())
	gpu0.CgroupLimits = map[string]float64{path: 800, path + "/step_0/user/task_0": 100}
	require.Equal(t, declared(device.SourceCgroup, 800, 0), holding(t, observe(tracker, 10, gpu0), "42").Quota)
}
