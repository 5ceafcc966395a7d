package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFaultsOfSingleNVLinksAcrossARestartAndAReboot(t *testing.T) {
	t.Parallel()
	const errors = "[gpu 0]\nfield.163.11 = counter(0, 500)\n"
	kept := fmt.Sprintf("receivers: {nvidia_gpu: {state_directory: %q}}", t.TempDir())
	n := newNode(t, "h100x8", "")
	bootID := filepath.Join(n.root, "proc/sys/kernel/random/boot_id")
	require.NoError(t, os.MkdirAll(filepath.Dir(bootID), 0o700))
	require.NoError(t, os.WriteFile(bootID, []byte("first\n"), 0o600))
	n.run(t, withMetrics, kept).await("every GPU", collection.healthy)
	for range 3 {
		for state := range 2 {
			n.machine.Overlay(fmt.Sprint(errors, "[gpu 1]\nnvlink.state.7 = ", state))
			n.fresh()
		}
	}
	bothHold := func(c collection) bool {
		return c.count("nvidia.gpu.health.condition", x8(0), "nvlink_errors") == 1 &&
			c.count("nvidia.gpu.health.condition", x8(1), "nvlink_flapping") == 1
	}
	assert.Equal(t, 2, n.await("both conditions", bothHold).count("hw.status", "degraded"))
	for gpu, detail := range []string{"NVLink 11 has too many CRC errors", "NVLink 7 goes down again and again"} {
		n.until(x8(gpu)+" in the log", func() bool { return strings.Contains(n.log(), detail) })
	}

	n.signal(syscall.SIGKILL)
	n.wait()
	n.machine.Overlay("")
	n.run(t, withMetrics, kept).awaitDriver("ok")
	for range 3 {
		assert.True(t, bothHold(n.next()))
	}

	// A reboot ends both. No GPU has fewer links than its peers after it, but all have fewer than they had.
	n.stop()
	require.NoError(t, os.WriteFile(bootID, []byte("second\n"), 0o600))
	n.machine.Overlay("[gpu 0-7]\nnvlink.state.5 = 0")
	c := n.run(t, withMetrics, kept).awaitDriver("ok")
	assert.Equal(t, 8, c.count("nvidia.gpu.health.condition", "nvlink_down"))
	assert.Equal(t, 8, c.count("nvidia.gpu.health.condition"))
}
