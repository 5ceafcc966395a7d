// Package bench measures what monitoring costs, on the simulated driver. docs/performance.md has the method and the figures.
package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

func TestMain(m *testing.M) {
	defer sim.RemoveLibrary()
	m.Run()
}

// A size is a node of H100s. Its processes are spread over the devices, eight to a container.
type size struct {
	gpus, processes int
	mig             bool // seven MIG devices on each GPU
}

var (
	usual = size{gpus: 8, processes: 64}
	sizes = []size{{gpus: 1}, {gpus: 8}, usual, {gpus: 8, processes: 640}, {gpus: 8, processes: 10_000}, {gpus: 80, processes: 640}, {8, 64, true}}
)

func (s size) String() string {
	if s.mig {
		return fmt.Sprintf("mig=%d,processes=%d", 7*s.gpus, s.processes)
	}
	return fmt.Sprintf("gpus=%d,processes=%d", s.gpus, s.processes)
}

const (
	firstPID = 100_000
	// slowCalls makes every driver call take half a millisecond.
	slowCalls = "[driver]\nfault.* = delay 0.0005"
)

// driver returns a new simulated driver for the node, with more lines after its own.
func (s size) driver(tb testing.TB, more string) *sim.Driver {
	tb.Helper()
	var ini strings.Builder
	ini.WriteString("[gpu 0]\nremove = true\n")
	for n := range s.gpus {
		fmt.Fprintf(&ini, "[gpu %[1]d]\ninclude = %[2]s\nuuid = GPU-be0c0000-0000-4000-8000-%012[1]d\npci.bus_id = 00000000:%02[1]X:00.0\nminor = %[1]d\n",
			n, sim.Testdata("scenarios", "models", "h100.ini"))
		if s.mig {
			fmt.Fprintf(&ini, "mig.mode = 1\n[mig %d.0-6]\nuuid = MIG-be0c0000-0000-4000-8000-0000000000{gpu}{mig}\nname = Simulated H100 MIG 1g.10gb\n"+
				"gpu_instance = {mig}\ncompute_instance = 0\nslices = 1\nmemory.total = 9984 MiB\nmemory.used = 900 MiB\ngpm.1 = 50\ngpm.2 = 40\n", n)
		}
	}
	for p := range s.processes {
		device := fmt.Sprint(p * s.gpus / s.processes)
		if s.mig {
			device += fmt.Sprint(".", p%7)
		}
		fmt.Fprintf(&ini, "[process %d on %s]\nmemory = %d MiB\nutilization.sm = %d\n", firstPID+p, device, 1+p%13, p%11)
	}
	return sim.New(tb, "h100", ini.String()+more)
}

// host returns a root directory that has the node's processes.
func (s size) host(tb testing.TB) string {
	tb.Helper()
	root := tb.TempDir()
	require.NoError(tb, os.CopyFS(root, os.DirFS(sim.HostRoot())))
	for p := range s.processes {
		dir := filepath.Join(root, "proc", fmt.Sprint(firstPID+p))
		require.NoError(tb, os.CopyFS(dir, os.DirFS(filepath.Join(sim.HostRoot(), "proc/4105"))))
		require.NoError(tb, os.WriteFile(filepath.Join(dir, "cgroup"), fmt.Appendf(nil, "0::/system.slice/docker-%064x.scope\n", 1+p/8), 0o600))
	}
	return root
}

// callsButWaits leaves out the wait for XIDs, which goes by the clock and is about no one GPU.
func callsButWaits(stats sim.Stats) int64 { return stats.Calls("*") - stats.Calls("nvmlEventSetWait*") }
