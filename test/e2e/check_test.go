package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/network/networktest"
	"github.com/otelcol-gpu/otelcol-gpu/internal/pcie/pcietest"
	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

func TestCheckFollowsTheCollectorAndThenLooksForItself(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	n := healthyNode(t, "h100x8", keepingIn(directory), "receivers: {nvidia_gpu: {health: {ignore: [119]}}}")
	watch := func(args ...string) output {
		return gpuwatch(t, "h100x8", "", append(args, "--state-directory", directory, "--root-path", n.root)...)
	}
	// With no library of its own, the answer can only be the Collector's.
	await := func(status int, line string) {
		t.Helper()
		n.until(line, func() bool {
			return watch("check", "--library-path", "/nonexistent.so") == output{stdout: line + "\n", status: status}
		})
	}
	await(0, "fit: 8 GPUs ok")
	n.kernelXID(t, "5d", 79)
	const unfit = "unfit: GPU 3 fatal_xid (reboot_node)"
	await(1, unfit)
	assert.Equal(t, 1, watch("doctor").status, "a node check that runs doctor fails too")

	require.NoError(t, os.WriteFile(n.release, nil, 0o600))
	n.awaitDriver("released")
	await(1, unfit)
	require.Zero(t, watch("clear", "3").status)
	await(2, "cannot tell: the driver's state is released")
	require.NoError(t, os.Remove(n.release))
	await(0, "fit: 8 GPUs ok")

	n.stop()
	long := time.Now().Add(-10 * time.Second)
	require.NoError(t, os.Chtimes(filepath.Join(directory, "state/nvidia_gpu/verdicts.json"), long, long))
	out := watch("check", "--library-path", "/nonexistent.so")
	assert.Equal(t, output{stdout: "cannot tell: the driver's state is no_library\n", status: 2}, out)
	for code, want := range map[string]output{"119": {stdout: "fit: 8 GPUs ok\n"}, "79": {stdout: unfit + "\n", status: 1}} {
		// It is logged after the Collector has stopped.
		line := "4,1,900000000000000,-;NVRM: Xid (PCI:0000:5d:00): " + code + ", pid=4101, name=python\n"
		require.NoError(t, os.WriteFile(filepath.Join(n.root, "dev/kmsg"), []byte(line), 0o600))
		assert.Equal(t, want, watch("check"), code)
	}
}

func TestCheckCannotVouchForAGPUThatTheCollectorCannotJudge(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	n := newNode(t, "h100x8", "[gpu 2]\nfault.nvmlDeviceGetHandle* = NO_PERMISSION").run(t, withMetrics, keepingIn(directory))
	await := func(line string) {
		t.Helper()
		n.until(line, func() bool {
			return gpuwatch(t, "h100x8", "", "check", "--state-directory", directory, "--library-path", "/nonexistent.so").stdout == line+"\n"
		})
	}
	await("cannot tell: no verdict yet on 1 device")
	n.machine.Overlay("")
	await("fit: 8 GPUs ok")
	for bus := range 9 {
		dir := filepath.Join(n.root, "ready", "0000:0"+strconv.Itoa(bus)+":00.0")
		require.NoError(t, os.MkdirAll(dir, 0o700))
		require.NoError(t, os.WriteFile(dir+"/vendor", []byte("0x10de\n"), 0o600))
		require.NoError(t, os.WriteFile(dir+"/class", []byte("0x030200\n"), 0o600))
	}
	require.NoError(t, os.MkdirAll(n.root+"/sys/bus/pci", 0o700))
	require.NoError(t, os.Rename(n.root+"/ready", n.root+"/sys/bus/pci/devices"))
	await("cannot tell: the driver lacks 1 GPU of the PCI bus")
}

func TestCheckNamesAPortThatIsDownAndDrainsForAnAdapterThatHasGone(t *testing.T) {
	t.Parallel()
	directory, n := t.TempDir(), newNode(t, "h100x8", "")
	bus := pcietest.H100Node(t, n.root)
	adapters := networktest.AddAll(t, n.root, bus.Adapters)
	check := func() output {
		return gpuwatch(t, "h100x8", "", "check", "--state-directory", directory, "--root-path", n.root)
	}
	const fit = "fit: 8 GPUs and 9 ports ok\n"
	assert.Equal(t, output{stdout: fit}, check(), "with no Collector")

	n.run(t, withMetrics, keepingIn(directory)).until("the Collector's verdicts", func() bool {
		return gpuwatch(t, "h100x8", "", "check", "--state-directory", directory, "--library-path", "/nonexistent.so").stdout == fit
	})
	adapters[2].Down()
	n.until("a port that is down", func() bool { return check() == output{stdout: "fit, with mlx5_2:1 port_down (check_network)\n"} })
	adapters[4].Remove()
	require.NoError(t, os.Remove(filepath.Join(n.root, "sys/bus/pci/devices", bus.Adapters[4])))
	n.until("the drain", func() bool {
		return check() == output{stdout: "unfit: mlx5_4:1 port_down (check_network)\n", status: 1}
	})
}

func TestCheckEndsByItselfWhenTheDriverHangs(t *testing.T) {
	t.Parallel()
	out := gpuwatch(t, "h100", "[driver]\nfault.* = hang", "check")
	assert.Equal(t, 2, out.status)
	// On a busy machine the deadline can come before the collection's timeout.
	assert.Regexp(t, "^cannot tell: the driver('s state is unresponsive| has not answered)\n$", out.stdout)
}

func TestCheckThatIsStoppedGivesNoAnswer(t *testing.T) {
	t.Parallel()
	machine := sim.New(t, "h100", "[gpu 0]\nfault.nvmlDeviceGetUUID = hang")
	cmd := exec.Command("../../bin/gpuwatch", "check", "--state-directory=", "--release-file=",
		"--library-path", sim.Library(t), "--root-path", sim.HostRoot())
	cmd.Env = machine.Env()
	check := spawn(t, cmd)
	check.until("a driver call", func() bool { return machine.Stats().Calls("*") > 0 })
	check.signal(syscall.SIGTERM)
	assert.Equal(t, 130, check.wait())
	assert.Empty(t, check.log())
}

// The fields are those of Node Problem Detector's pkg/custompluginmonitor/types, which ignores a key that is misspelt.
func TestNodeProblemDetectorConfigRunsCheck(t *testing.T) {
	t.Parallel()
	var config struct {
		Plugin, Source string
		PluginConfig   struct {
			Interval    string `json:"invoke_interval"`
			Timeout     string
			Concurrency int
			Length      int  `json:"max_output_length"`
			NewMessage  bool `json:"enable_message_change_based_condition_update"`
			SkipInitial bool `json:"skip_initial_status"`
		}
		Conditions []struct{ Type, Reason, Message string }
		Rules      []struct {
			Type, Condition, Reason, Path string
			Args                          []string
		}
	}
	decoder := json.NewDecoder(strings.NewReader(readFile(t, "../../deploy/npd/gpuwatch.json")))
	decoder.DisallowUnknownFields()
	require.NoError(t, decoder.Decode(&config))
	assert.True(t, config.PluginConfig.SkipInitial, "or each start would lift the condition")
	require.Len(t, config.Rules, 1)
	rule := config.Rules[0]
	assert.Equal(t, []string{"custom", "permanent", config.Conditions[0].Type}, []string{config.Plugin, rule.Type, rule.Condition})
	out := gpuwatch(t, "h100", "[gpu 0]\nfault.* = GPU_IS_LOST", rule.Args...)
	assert.Equal(t, output{stdout: "unfit: GPU 0 lost (reboot_node)\n", status: 1}, out)
}
