//go:build linux

package proc

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc/proctest"
)

// realProc makes the tree look like the kernel's /proc, as a process with this security label sees it.
func realProc(h *proctest.Tree, label string) {
	h.Symlink("proc/self/ns/pid", hostNamespace)
	h.Write("proc/self/attr/current", label+"\n")
	h.Write("proc/1/comm", "systemd\n")
}

// startupLog returns what a new Host has logged after its first Refresh.
func startupLog(h *proctest.Tree) *observer.ObservedLogs {
	core, logs := observer.New(zap.DebugLevel)
	NewHost(Root(h.Root), false, zap.New(core)).Refresh(h.T.Context(), nil)
	return logs
}

func TestRemedyNamesAppArmorOnlyWhereItIsEnforced(t *testing.T) {
	for label, want := range map[string]string{
		"docker-default (enforce)":            "SEARCH, and AppArmor unconfined in place of the profile docker-default.",
		"docker-default (complain)":           "SEARCH.",
		"unconfined":                          "SEARCH.",
		"system_u:system_r:container_t:s0:c1": "SEARCH.",
	} {
		h := proctest.New(t)
		realProc(h, label)
		assert.Contains(t, DetailsRemedy(h.Root), want, label)
	}
}

func TestRemedyComesWithoutTheProfileIfThatBlocks(t *testing.T) {
	h := proctest.New(t)
	realProc(h, "docker-default (enforce)")
	release := h.Block("proc/self/attr/current")
	assert.Contains(t, DetailsRemedy(h.Root), "SEARCH.")
	release()
	require.Eventually(t, func() bool { return !profileChecks.Stuck() }, time.Minute, time.Millisecond)
}

func TestProcThatHidesProcessesIsAWarning(t *testing.T) {
	h := proctest.New(t)
	realProc(h, "unconfined")
	require.Zero(t, startupLog(h).Len())
	h.Exit(1)
	require.Equal(t, 1, startupLog(h).FilterMessageSnippet("hidepid").Len())
}

func TestStatOfAProcessThatAppArmorRefusesIsNotReadAgain(t *testing.T) {
	h, pid := proctest.New(t), os.Getpid() // the CPU clock is the kernel's own
	dir := fmt.Sprint("proc/", pid)
	realProc(h, "docker-default (enforce)")
	h.Run(proctest.Task{PID: pid, UID: 1000, Name: "first", Started: 1})
	host, process := NewHost(Root(h.Root), false, zap.NewNop()), &Process{PID: pid}
	refresh := func() device.Process {
		host.Refresh(t.Context(), []*Process{process})
		return process.Report()
	}
	refresh()
	process.Details.Refused = true // No plain file refuses root.
	refresh()

	h.Write(dir+"/stat", "")
	h.Write(dir+"/statm", "900 25 3 1 0 20 0\n")
	h.Write(dir+"/comm", "first\n")
	p := refresh()
	own, _ := Root("/").Stat(pid)
	assert.Equal(t, "first", p.Name)
	assert.InDelta(t, 25*os.Getpagesize(), p.Resident.Value, 0)
	assert.Positive(t, p.CPUTime.Value)
	assert.InDelta(t, own.usage.CPU, p.CPUTime.Value, 0.1)

	require.NoError(t, os.Rename(filepath.Join(h.Root, dir), filepath.Join(h.Root, "ended")))
	h.Run(proctest.Task{PID: pid, UID: 1001, Name: "second", Started: 2})
	assert.Equal(t, "serve", refresh().Owner, "the PID was given to another process")
}

func TestStatAgreesWithProcfsOnThisProcess(t *testing.T) {
	self, err := procfs.Self()
	require.NoError(t, err)
	want, err := self.Stat()
	require.NoError(t, err)
	got, ok := Root("/").Stat(self.PID)
	require.True(t, ok)
	require.Equal(t, Stat{Comm: want.Comm, Parent: want.PPID, started: want.Starttime, usage: got.usage}, got)
	require.InDelta(t, want.CPUTime(), got.usage.CPU, 0.5)
	require.InEpsilon(t, want.ResidentMemory(), got.usage.Resident, 0.2)
}

func TestCPUTimeNeverFalls(t *testing.T) {
	var (
		p     Process
		shown []float64
	)
	for _, seconds := range []float64{1, 5.1875, 5.17, 6} {
		p.Usage = device.Some(Usage{CPU: seconds})
		shown = append(shown, p.Report().CPUTime.Value)
	}
	require.Equal(t, []float64{0, 4.1875, 4.1875, 5}, shown)
}
