//go:build linux

package workload

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
)

// realProc makes the tree look like the kernel's /proc, as a process with this security label sees it.
func (h *tree) realProc(label string) {
	h.link("proc/self/ns/pid", hostNamespace)
	h.write("proc/self/attr/current", label+"\n")
	h.write("proc/1/comm", "systemd\n")
}

func TestRemedyNamesAppArmorOnlyWhereItIsEnforced(t *testing.T) {
	for label, want := range map[string]string{
		"docker-default (enforce)":            "SEARCH, and AppArmor unconfined in place of the profile docker-default.",
		"docker-default (complain)":           "SEARCH.",
		"unconfined":                          "SEARCH.",
		"system_u:system_r:container_t:s0:c1": "SEARCH.",
	} {
		h := newTree(t)
		h.realProc(label)
		assert.Contains(t, DetailsRemedy(h.root), want, label)
	}
}

func TestProcThatHidesProcessesIsAWarning(t *testing.T) {
	h := newTree(t)
	h.realProc("unconfined")
	h.tracker(testConfig())
	require.Zero(t, h.logs.Len())
	h.exit(1)
	h.tracker(testConfig())
	require.Equal(t, 1, h.logs.FilterMessageSnippet("hidepid").Len())
}

func TestStatOfAProcessThatAppArmorRefusesIsNotReadAgain(t *testing.T) {
	h, pid := newTree(t), os.Getpid() // the CPU clock is the kernel's own
	dir := fmt.Sprint("proc/", pid)
	h.realProc("docker-default (enforce)")
	h.run(task{pid: pid, uid: 1000, name: "first", started: 1})
	tracker, gpu0 := h.tracker(testConfig()), gpuWith(0, using(pid, 1, 0))
	observe(tracker, 0, gpu0)
	tracker.processes[pid].who.refused = true // no plain file refuses root
	observe(tracker, 10, gpu0)

	h.write(dir+"/stat", "")
	h.write(dir+"/statm", "900 25 3 1 0 20 0\n")
	h.write(dir+"/comm", "first\n")
	p := observe(tracker, 20, gpu0).Processes[0]
	own, _ := newHost("/", Config{}, zap.NewNop()).stat(pid)
	assert.Equal(t, "first", p.Name)
	assert.InDelta(t, 25*os.Getpagesize(), p.Resident.Value, 0)
	assert.Positive(t, p.CPUTime.Value)
	assert.InDelta(t, own.cpu, p.CPUTime.Value, 0.1)

	require.NoError(t, os.Rename(filepath.Join(h.root, dir), filepath.Join(h.root, "ended")))
	h.run(task{pid: pid, uid: 1001, name: "second", started: 2})
	assert.Equal(t, "serve", observe(tracker, 30, gpu0).Processes[0].Owner, "the PID has changed hands")
}
