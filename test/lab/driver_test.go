//go:build lab

package lab

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

// simulator holds the library and its scenario, where the guest's service and container runtime expect them.
const simulator = "/opt/simulator"

// A driver is the simulated driver, with four H100s.
type driver struct{ scenario string }

func uuid(gpu int) string { return fmt.Sprintf("GPU-51a00100-0000-4000-8000-%012d", gpu) }

func installDriver(t *testing.T) *driver {
	t.Helper()
	sh(t, `mkdir $1; cp -R $2/build/simulator/libnvidia-ml.so.1 $2/testdata/scenarios/models $1; chmod -R a+rX $1
		for minor in 0 1 2 3; do mknod -m 666 /dev/nvidia$minor c 195 $minor; done`, simulator, checkout)
	d := &driver{}
	d.add(t, "[driver]\nversion = 590.48.01\ncuda_version = 13010\n"+
		"[gpu 0-3]\ninclude = models/h100.ini\npci.bus_id = 00000000:3{gpu}:00.0")
	return d
}

// add appends lines to the scenario. The library's next call sees them.
func (d *driver) add(t *testing.T, lines string) {
	t.Helper()
	d.scenario += lines + "\n"
	write(t, simulator+"/next.ini", d.scenario)
	require.NoError(t, os.Rename(simulator+"/next.ini", simulator+"/scenario.ini"))
}

// run has the driver list a real process as busy on a GPU.
func (d *driver) run(t *testing.T, pid, gpu int) {
	t.Helper()
	d.add(t, fmt.Sprintf("[process %d on %d]\nmemory = 1024 MiB\nutilization.sm = 40", pid, gpu))
}

// xidLine is what the kernel module logs.
func xidLine(gpu, code int) string {
	return fmt.Sprintf("NVRM: Xid (PCI:0000:3%d:00): %d, pid=1, name=python, written by the lab", gpu, code)
}

// logXID writes to the real kernel log. NVML says nothing of it.
func logXID(t *testing.T, gpu, code int) {
	t.Helper()
	write(t, "/dev/kmsg", "<4>"+xidLine(gpu, code)+"\n")
}

const (
	// quotaVariable is HAMi's, and declares quotaBytes.
	quotaVariable = "CUDA_DEVICE_MEMORY_LIMIT=2048m"
	quotaBytes    = 2048 << 20

	// program is what startUnit runs. The kernel keeps 15 characters of its name, so the rest is only in its path.
	program = "sleep-under-a-long-name"
)

// startUnit starts NAME.service, which sleeps with a HAMi quota, and returns its PID. The options are systemd-run's.
func startUnit(t *testing.T, name, options string) int {
	t.Helper()
	return number(t, sh(t, `cp --update=none /usr/bin/sleep /opt/$4
		systemd-run --quiet --service-type=exec --unit=$1 --setenv=$2 $3 /opt/$4 infinity
		systemctl show --value --property=MainPID $1`, name, quotaVariable, options, program))
}
