package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

// rootWithFIFOs returns a copy of the scenarios' host in which reading any of these files blocks.
func rootWithFIFOs(t *testing.T, files ...string) string {
	t.Helper()
	root := t.TempDir()
	require.NoError(t, os.CopyFS(root, os.DirFS(sim.HostRoot())))
	for _, file := range files {
		path := filepath.Join(root, file)
		require.NoError(t, os.RemoveAll(path))
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, syscall.Mkfifo(path, 0o600))
	}
	return root
}

func TestGpuwatchReportsTheGPUsWhileTheHostsCountersBlock(t *testing.T) {
	t.Parallel()
	out := gpuwatch(t, "h100", "", "--root-path", rootWithFIFOs(t, "proc/meminfo", "proc/diskstats", "proc/cpuinfo"), "-o", "yaml")
	assert.Equal(t, output{stdout: out.stdout}, out)
	assert.Contains(t, out.stdout, "\n  memory_total_bytes: null\n")
	assert.Contains(t, out.stdout, "power_watts: 629.45\n")
}

func TestDoctorEndsWhileAFileBlocks(t *testing.T) {
	t.Parallel()
	out := gpuwatch(t, "h100", "", "--root-path", rootWithFIFOs(t, "proc/1/stat"), "doctor")
	assert.Equal(t, output{stdout: out.stdout}, out)
	assert.Regexp(t, `FAIL +/proc +a file under the root path does not answer`, out.stdout)
}
