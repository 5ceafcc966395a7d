package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

// A program is a running binary, which ends with the benchmark.
type program struct {
	b   *testing.B
	pid int
}

func command(b *testing.B, driver *sim.Driver, binary string, args ...string) *exec.Cmd {
	b.Helper()
	cmd := exec.CommandContext(b.Context(), binary, args...)
	cmd.Env = append(driver.Env(), "LD_LIBRARY_PATH="+filepath.Dir(sim.Library(b)), "STATE_DIRECTORY="+b.TempDir())
	return cmd
}

func run(b *testing.B, cmd *exec.Cmd) program {
	b.Helper()
	var log strings.Builder
	cmd.Stderr = &log
	require.NoError(b, cmd.Start())
	b.Cleanup(func() {
		_ = cmd.Wait() // It is killed.
		if b.Failed() {
			b.Log(cmd.Path, log.String())
		}
	})
	return program{b, cmd.Process.Pid}
}

// uncache drops a binary from the page cache, as after a boot. One that the linker has
// just written is cached in such large pieces that nearly all of it counts as resident.
func uncache(b *testing.B, binary string) {
	b.Helper()
	file, err := os.Open(binary)
	require.NoError(b, err)
	defer file.Close()
	require.NoError(b, file.Sync())
	require.NoError(b, unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED))
}

// collector returns the command of a Collector with these config files and texts, without its own telemetry.
func collector(b *testing.B, driver *sim.Driver, binary string, configs ...string) *exec.Cmd {
	b.Helper()
	var args []string
	for _, config := range append(configs, "service: {telemetry: {metrics: {level: none}}}") {
		if filepath.Ext(config) != ".yaml" {
			file := filepath.Join(b.TempDir(), "config.yaml")
			require.NoError(b, os.WriteFile(file, []byte(config), 0o600))
			config = file
		}
		args = append(args, "--config", config)
	}
	return command(b, driver, binary, args...)
}

// cpu returns the milliseconds of CPU that all its threads have used.
func (p program) cpu() float64 {
	const processClock = 2 // CPUCLOCK_SCHED
	var used unix.Timespec
	require.NoError(p.b, unix.ClockGettime(int32(^p.pid<<3|processClock), &used))
	return float64(used.Nano()) / 1e6
}

// memory returns the resident MiB, and the part of them that is not pages of files.
func (p program) memory() (resident, anonymous float64) {
	usage := sim.UsageOf(p.b, p.pid)
	require.NotZero(p.b, usage.ResidentKiB, "it has ended")
	return float64(usage.ResidentKiB) / 1024, float64(usage.AnonymousKiB) / 1024
}

func freeAddress(b *testing.B) string {
	b.Helper()
	return "127.0.0.1:" + sim.FreePorts(b, 1)[0]
}

func receiverConfig(root string, interval time.Duration) string {
	return fmt.Sprintf("receivers: {nvidia_gpu: {root_path: %q, collection_interval: %s, timeout: 20s, release_file: %q}}", root, interval, filepath.Join(root, "run/release"))
}
