//go:build linux

package ledger

import (
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func TestProcessOnEightGPUsIsReportedOnce(t *testing.T) {
	h := newTree(t)
	p := task{PID: 40, UID: 1000, InnerPID: 7, Exe: "/usr/bin/python3.12 (deleted)", Started: 250, CPU: 1000, Pages: 10}
	h.Run(p)
	var devices []device.Device
	for n := range 8 {
		devices = append(devices, gpuWith(n, using(40, 100, 0.5)))
	}
	tracker := h.tracker(testConfig())
	require.Equal(t, device.Some(0.0), observe(tracker, 0, devices...).Processes[0].CPUTime)
	p.CPU += 350
	h.Run(p)

	processes := observe(tracker, 10, devices...).Processes
	require.Len(t, processes, 1)
	require.Len(t, processes[0].Uses, 8)
	require.Equal(t, device.Some(3.5), processes[0].CPUTime)
	require.Equal(t, device.Some(float64(10*os.Getpagesize())), processes[0].Resident)
	require.Equal(t, device.ProcessIdentity{
		Started: device.Some(time.Unix(1700000002, 5e8)), SinceBoot: device.Some(2500 * time.Millisecond), InnerPID: device.Some(7),
		Name: "python3.12", Path: "/usr/bin/python3.12", Owner: "train",
	}, processes[0].ProcessIdentity)
}

func TestOddNamesStayPlainText(t *testing.T) {
	for name, want := range map[string]string{"a b) R (c": "a b) R (c", "two\nlines": "two\ufffdlines", "\xff\x1b[2J": "\ufffd\ufffd[2J"} {
		h := newTree(t)
		h.Run(task{PID: 40, UID: 4242, Name: name, Pages: 1})
		p := observe(h.tracker(testConfig()), 0, gpuWith(0, using(40, 1, 0))).Processes[0]
		require.Equal(t, want, p.Name)
		require.Equal(t, "4242", p.Owner)
		require.Equal(t, device.Some(float64(os.Getpagesize())), p.Resident)
	}
}

func TestReusedPIDNeverHasTheOldIdentity(t *testing.T) {
	h := newTree(t)
	h.Run(task{PID: 40, UID: 1000, Name: "first", Started: 1})
	tracker, gpu0 := h.tracker(testConfig()), gpuWith(0, using(40, 1, 0))
	require.Equal(t, "first", observe(tracker, 0, gpu0).Processes[0].Name)

	h.Run(task{PID: 40, UID: 1001, Name: "second", Started: 2})
	h.Symlink("proc/40/fd/0", "/dev/null")
	require.Zero(t, observe(tracker, 10, gpu0).Processes[0].ProcessIdentity, "the driver still lists the first")

	h.Symlink("proc/40/fd/5", "/dev/nvidia0")
	p := observe(tracker, 20, gpu0).Processes[0]
	require.Equal(t, []string{"second", "serve"}, []string{p.Name, p.Owner})
}

func TestOutsideTheHostNamespaceOnlyConfirmedProcessesAreNamed(t *testing.T) {
	h := newTree(t)
	h.Symlink("proc/self/ns/pid", "pid:[4026532999]")
	for pid, open := range map[int]string{40: "/dev/nvidia0", 41: "/dev/nvidia1", 42: "/dev/null", 43: ""} {
		h.Run(task{PID: pid})
		if open != "" {
			h.Symlink(fmt.Sprint("proc/", pid, "/fd/3"), open)
		}
	}
	gpu0 := gpuWith(0, using(40, 4, 0.5), using(41, 3, 0), using(42, 2, 0), using(43, 1, 0))
	gpu0.Clients.Strays = true
	processes := observe(h.tracker(testConfig()), 0, gpu0).Processes
	require.Equal(t, "python", processes[0].Name)
	for _, p := range processes[1:] {
		require.Zero(t, p.ProcessIdentity)
		require.False(t, p.CPUTime.OK)
		require.True(t, p.Uses[0].Memory.OK)
		require.False(t, p.Uses[0].Utilization.OK, "its samples may be under another PID")
	}
	require.Equal(t, 1, h.logs.FilterMessageSnippet("hostPID").Len())
}

func TestProcessThatIsGoneKeepsItsGPUFigures(t *testing.T) {
	h := newTree(t)
	h.Run(task{PID: 40})
	h.Exit(40)
	h.Run(task{PID: 41})
	h.Write("proc/41/stat", "")
	processes := observe(h.tracker(testConfig()), 0, gpuWith(0, using(40, 2, 0.5), using(41, 1, 0))).Processes
	require.Equal(t, []device.Use{{Device: "GPU-0", Usage: using(40, 2, 0.5)}}, processes[0].Uses)
	require.Zero(t, processes[1].ProcessIdentity)
	require.Zero(t, h.logs.Len())
}

func TestCommandLineIsReadOnRequestAndCannotBlock(t *testing.T) {
	h := newTree(t)
	h.Run(task{PID: 40})
	h.Write("proc/40/cmdline", "python\x00train.py\x00")
	h.Run(task{PID: 41})
	stuck := h.Remove("proc/41/cmdline")
	require.NoError(t, syscall.Mkfifo(stuck, 0o600))
	gpu0 := gpuWith(0, using(40, 2, 0), using(41, 1, 0))
	require.Empty(t, observe(h.tracker(testConfig()), 0, gpu0).Processes[0].CommandLine)

	cfg := testConfig()
	cfg.CommandLine = true
	processes := observe(h.tracker(cfg), 0, gpu0).Processes
	require.Equal(t, "python train.py", processes[0].CommandLine)
	require.Equal(t, "python", processes[1].Name)
	require.NoError(t, os.WriteFile(stuck, nil, 0o600))
}
