package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBundleOfANodeWithALostGPU(t *testing.T) {
	t.Parallel()
	const lost = "[gpu 3]\nfault.* = GPU_IS_LOST\n"
	directory, archive := t.TempDir(), filepath.Join(t.TempDir(), "ticket.tar.gz")
	n := healthyNode(t, "h100x8", keepingIn(directory))
	n.kernelXID(t, "5d", 79)
	n.machine.Overlay(lost)
	n.await("the fault", func(c collection) bool { return c.count("hw.status", "failed", x8(3)) == 1 })
	n.stop()

	const others = "[gpu 0]\necc.aggregate.uncorrected = 5\necc.aggregate.uncorrected.sram = 4\necc.mode.pending = 0\n" +
		"clock.graphics.application = 1410\nclock.memory.application = 2619\n[gpu 1]\nfault.nvmlDeviceGetInforom* = CORRUPTED_INFOROM"
	out := gpuwatch(t, "h100x8", lost+others, "bundle", "--output-file", archive, "--state-directory", directory, "--root-path", n.root)
	require.Equal(t, output{stdout: archive + "\n", stderr: out.stderr}, out)
	assert.Contains(t, out.stderr, "of GPU 3 ("+x8(3)+"): it does not answer")
	assert.Contains(t, out.stderr, "details of the board of GPU 1")

	unpacked := t.TempDir()
	require.NoError(t, exec.CommandContext(t.Context(), "tar", "-xzf", archive, "--strip-components=1", "-C", unpacked).Run())
	read := func(name string) string {
		content, err := os.ReadFile(filepath.Join(unpacked, name))
		require.NoError(t, err)
		assert.NotRegexp(t, "python|train|7312|ffmpeg", string(content), name)
		return string(content)
	}
	var node struct {
		GPUs []struct {
			Serial         string
			PartNumber     string `json:"part_number"`
			Firmware       map[string]string
			Settings       map[string]any
			LifetimeErrors map[string]float64 `json:"lifetime_errors"`
		}
	}
	require.NoError(t, json.Unmarshal([]byte(read("node.json")), &node))
	require.Len(t, node.GPUs, 8)
	first := node.GPUs[0]
	assert.Equal(t, "692-2G520-0200-000", first.PartNumber)
	assert.Equal(t, map[string]string{
		"vbios": "96.00.A5.00.01", "gsp": "590.48.01", "inforom_image": "G520.0200.00.05", "inforom_oem": "2.1", "inforom_ecc": "7.16",
	}, first.Firmware)
	assert.Equal(t, map[string]any{
		"persistence": true, "ecc": true, "ecc_pending": false, "application_graphics_clock_hertz": 1410e6, "application_memory_clock_hertz": 2619e6,
	}, first.Settings)
	assert.Subset(t, first.LifetimeErrors, map[string]float64{"LifetimeECCUncorrected": 5, "LifetimeSRAMUncorrected": 4})
	assert.Equal(t, "1650000330243", node.GPUs[3].Serial, "though it is lost")
	assert.Contains(t, read("summary.txt"), "GPU 3 ("+x8(3)+"): FAILED")
	assert.Contains(t, read("verdicts.json"), `"fatal_xid"`)
	assert.Contains(t, read("events.json"), `"code": 79`)
	assert.Contains(t, read("kernel.log"), "79, pid=4101, name=[hidden], Ch 00000008")
	assert.Positive(t, strings.Count(read("samples.csv"), x8(3)))
}
