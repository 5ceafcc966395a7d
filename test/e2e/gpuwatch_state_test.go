package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// recordedHistory has the fields of gpuwatch history that the tests look at.
type recordedHistory struct {
	Events []struct{ Kind, User string }
	Totals []recordedBill
	// Workloads has those that have ended.
	Workloads []recordedBill
	Samples   []struct {
		Device struct{ Index int }
		Power  float64 `json:"power_watts"`
	}
}

type recordedBill struct {
	Workload struct{ ID string }
	GPUTime  float64 `json:"gpu_seconds"`
	Energy   float64 `json:"energy_joules"`
}

func keepingIn(directory string) string {
	return fmt.Sprintf("receivers: {nvidia_gpu: {state_directory: %q}}", directory)
}

func historyIn(t *testing.T, directory string) (h recordedHistory) {
	t.Helper()
	out := gpuwatch(t, "h100", "", "history", "-o", "json", "--state-directory", directory, "--library-path", "/nonexistent.so")
	require.Equal(t, output{stdout: out.stdout}, out)
	require.NoError(t, json.Unmarshal([]byte(out.stdout), &h))
	return h
}

func TestGpuwatchShowsClearsAndRecallsTheCollectorsFault(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	n := healthyNode(t, "h100x8", keepingIn(directory))
	watch := func(args ...string) output {
		return gpuwatch(t, "h100x8", "", append(args, "--state-directory", directory, "--root-path", n.root)...)
	}
	n.machine.Overlay("[gpu 3]\nxid.a = 95")
	n.kernelXID(t, "5d", 95)
	n.await("the fault", func(c collection) bool { return c.count("hw.status", "failed", x8(3)) == 1 })
	out := watch("doctor")
	assert.Equal(t, 1, out.status)
	assert.Contains(t, out.stdout, "GPU 3: FAILED\n  fatal_xid (the Collector's verdict)")

	require.NoError(t, os.WriteFile(n.release, nil, 0o600))
	n.awaitDriver("released")
	out = watch("clear", "3")
	assert.Equal(t, output{stdout: out.stdout}, out)
	assert.Contains(t, out.stdout, "Clearing fatal_xid")
	require.NoError(t, os.Remove(n.release))
	n.await("the cure", collection.healthy)
	assert.Zero(t, watch("doctor").status, "though the XID is still in the kernel log")

	n.signal(syscall.SIGKILL)
	n.wait()
	h := historyIn(t, directory)
	var kinds []string
	for _, e := range h.Events {
		kinds = append(kinds, e.Kind)
	}
	assert.Subset(t, kinds, []string{"xid", "health", "cleared"})
	require.NotEmpty(t, h.Samples)
	assert.Equal(t, 3, h.Samples[0].Device.Index)
	assert.Positive(t, h.Samples[0].Power)
}

func TestHourlyTotalsAddUpToTheEndEventThroughAKillAndAStop(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	n := newNode(t, "h100", "")
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		n.run(t, withMetrics, keepingIn(directory)).await("a bill", func(c collection) bool {
			return c.sum("nvidia.gpu.workload.gpu.time") > 0
		})
		n.fresh()
		n.signal(signal)
		n.wait()
	}
	n.run(t, withMetrics, keepingIn(directory)).fresh()
	n.machine.Overlay("[process 4101-4103 on 0]\nremove = true")
	n.await("the ends", func(collection) bool { return len(historyIn(t, directory).Workloads) == 2 })
	n.stop()

	h := historyIn(t, directory)
	require.Len(t, h.Workloads, 2)
	for _, end := range h.Workloads {
		var seconds, joules float64
		for _, hour := range h.Totals {
			if hour.Workload == end.Workload {
				seconds, joules = seconds+hour.GPUTime, joules+hour.Energy
			}
		}
		assert.Positive(t, seconds)
		assert.InDelta(t, end.GPUTime, seconds, 0.01, end.Workload)
		assert.InDelta(t, end.Energy, joules, 0.01, end.Workload)
	}
}

func TestOtherUsersMayNeitherClearNorReadTheHistory(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("only root can act as another user")
	}
	directory := t.TempDir()
	healthyNode(t, "h100", keepingIn(directory)).stop()
	program := filepath.Join(directory, "gpuwatch")
	require.NoError(t, exec.Command("cp", "../../bin/gpuwatch", program).Run())
	for _, path := range []string{filepath.Dir(directory), directory, program} {
		require.NoError(t, os.Chmod(path, 0o755))
	}
	for _, args := range []string{"history", "clear 0"} {
		var stderr bytes.Buffer
		cmd := exec.CommandContext(t.Context(), program, strings.Fields(args)...)
		cmd.Env, cmd.Stderr = []string{"STATE_DIRECTORY=" + directory}, &stderr
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		require.EqualError(t, cmd.Run(), "exit status 77")
		assert.Contains(t, stderr.String(), "only root and the Collector's user may")
	}
}

func TestDoctorFailsAGPUThatGivesOnlyErrors(t *testing.T) {
	t.Parallel()
	const onlyErrors = "[gpu 0]\nfault.* = UNKNOWN\nfault.nvmlDeviceGetHandle* = none\nfault.nvmlDeviceGetUUID = none\n" +
		"fault.nvmlDeviceGetMemoryInfo* = none"
	for _, scenario := range []string{"h100", "h100x8"} {
		out := gpuwatch(t, scenario, onlyErrors, "doctor")
		assert.Equal(t, 1, out.status)
		assert.Contains(t, out.stdout, "GPU 0: FAILED")
	}
}

func TestDoctorWithNoCollectorTakesAFatalXIDFromTheKernelLog(t *testing.T) {
	t.Parallel()
	n := newNode(t, "h100x8", "")
	// It was logged long after the scenario's processes began.
	line := "4,1,900000000000000,-;NVRM: Xid (PCI:0000:5d:00): 119, pid=4101, name=python, Timeout\n"
	require.NoError(t, os.WriteFile(filepath.Join(n.root, "dev/kmsg"), []byte(line), 0o600))
	out := gpuwatch(t, "h100x8", "", "doctor", "--root-path", n.root)
	assert.Equal(t, 1, out.status)
	assert.Contains(t, out.stdout, "GPU 3: FAILED\n  fatal_xid: ")

	// One that has been at work since shows that the GPU was reset.
	require.NoError(t, os.WriteFile(filepath.Join(n.root, "dev/kmsg"), []byte(strings.Replace(line, "900000000000000", "1", 1)), 0o600))
	assert.Zero(t, gpuwatch(t, "h100x8", "", "doctor", "--root-path", n.root).status)
}

func TestUsageAddsUpToTheGPUsOfARunningAndOfAKilledCollector(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	n := healthyNode(t, "h100x8", keepingIn(directory))
	n.await("a bill", func(c collection) bool { return c.sum("nvidia.gpu.workload.gpu.time") > 16 })
	type figures struct {
		Row   string
		Hours float64 `json:"gpu_hours"`
	}
	var report struct {
		Since, Until time.Time
		Rows         []figures
		Total        figures
		Coverage     struct {
			GPUs  int
			Hours float64 `json:"no_data_gpu_hours"`
		}
	}
	check := func() {
		out := gpuwatch(t, "h100", "", "usage", "-o", "json", "--state-directory", directory, "--library-path", "/nonexistent.so")
		require.Zero(t, out.status, out.stderr)
		assert.Regexp(t, `^gpuwatch: [^\n]* more than their share of a GPU\.\n$`, out.stderr, "four workloads share each GPU")
		require.NoError(t, json.Unmarshal([]byte(out.stdout), &report))
		assert.Equal(t, 8, report.Coverage.GPUs)
		assert.Equal(t, "unallocated", report.Rows[len(report.Rows)-1].Row)
		assert.GreaterOrEqual(t, report.Total.Hours*3600, 16.0)
		assert.InEpsilon(t, 8*report.Until.Sub(report.Since).Hours(), report.Total.Hours+report.Coverage.Hours, 0.01)
	}
	check()
	n.signal(syscall.SIGKILL)
	n.wait()
	check()
}
