package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFaultsOutlastAKillUntilThatGPUIsResetOrTheNodeRebooted(t *testing.T) {
	t.Parallel()
	const linkDown = "[gpu 2]\nnvlink.state.3 = 0\n"
	kept := fmt.Sprintf("receivers: {nvidia_gpu: {state_directory: %q}}", t.TempDir())
	n := newNode(t, "h100x8", "")
	bootID := filepath.Join(n.root, "proc/sys/kernel/random/boot_id")
	require.NoError(t, os.MkdirAll(filepath.Dir(bootID), 0o700))
	require.NoError(t, os.WriteFile(bootID, []byte("first\n"), 0o600))
	n.run(t, withMetrics, kept).await("every GPU", collection.healthy)
	n.machine.Overlay(linkDown + "[gpu 0-1]\nxid.a = 95\n[gpu 3]\nxid.a = 79")
	before := n.await("the faults", func(c collection) bool { return c.count("hw.status", "ok") == 4 })
	n.next()

	n.signal(syscall.SIGKILL)
	n.wait()
	n.machine.Overlay(linkDown)
	after := n.run(t, withMetrics, kept).awaitDriver("ok")
	assert.Equal(t, 3, after.count("hw.status", "failed"))
	assert.Equal(t, 1, after.count("hw.status", x8(2), "degraded"))
	assert.Equal(t, 3, after.count(xidErrors, "fatal"))
	assert.GreaterOrEqual(t, after.sum("hw.energy"), before.sum("hw.energy"))
	assert.Len(t, n.sink.records(healthChange), 4)
	assert.Len(t, n.sink.records("nvidia.gpu.xid"), 3)

	whileReleased(n, func() { n.machine.Overlay(linkDown + "[gpu 0]\nenergy = 5000") })
	c := n.await("the reset", func(c collection) bool { return c.count("hw.status", x8(0), "ok") == 1 })
	assert.Equal(t, 1, c.count("hw.status", x8(1), "failed"))

	n.stop()
	require.NoError(t, os.WriteFile(bootID, []byte("second\n"), 0o600))
	n.machine.Overlay("")
	assert.True(t, n.run(t, withMetrics, kept).awaitDriver("ok").healthy())
}
