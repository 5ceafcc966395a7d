package receiver_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func hasPower(b batch) bool { return b.has("hw.power") }

func TestLibraryThatArrivesLaterIsPickedUp(t *testing.T) {
	if delegated(t) {
		return
	}
	path := filepath.Join(t.TempDir(), "libnvidia-ml.so.1")
	r := start(t, "h100", "", fmt.Sprintf("library_path: %q", path))
	b := r.skip(3)
	assert.Equal(t, "no_library", b.state())
	b.expectNone(t, "hw.*", "nvidia.gpu.device.count")

	require.NoError(t, os.Symlink(library(t), path))
	assert.Equal(t, "ok", r.until("the GPU", hasPower).state())
	assert.Equal(t, 1, r.logged("Install the NVIDIA driver"))
}

func TestDriverThatLoadsLaterIsPickedUp(t *testing.T) {
	r := start(t, "h100", "[driver]\nfault.nvmlInit* = DRIVER_NOT_LOADED", "")
	b := r.until("a second attempt", func(batch) bool { return r.driver.Stats().Calls("nvmlInit*") > 1 })
	assert.Equal(t, "not_loaded", b.state())
	b.expectNone(t, "hw.*", "nvidia.gpu.device.count")

	r.driver.Overlay("")
	r.until("the GPU", hasPower).expect(t, figures{"nvidia.gpu.driver.status ok": 1, "nvidia.gpu.device.count": 1})
	assert.Equal(t, 1, r.logged("modprobe"))
	assert.Less(t, r.driver.Stats().Calls("nvmlInit*"), int64(len(r.seen)), "attempts back off")
}

func TestFailedInitIsNamed(t *testing.T) {
	for code, state := range map[string]string{
		"LIBRARY_NOT_FOUND": "no_library", "DRIVER_NOT_LOADED": "not_loaded", "LIB_RM_VERSION_MISMATCH": "version_mismatch",
		"NO_PERMISSION": "no_permission", "UNKNOWN": "error",
	} {
		t.Run(code, func(t *testing.T) {
			assert.Equal(t, state, collect(t, "h100", "[driver]\nfault.nvmlInit* = "+code, "").state())
		})
	}
}

func TestHungInitBlocksNeitherStartNorShutdown(t *testing.T) {
	r := start(t, "h100", "[driver]\nfault.nvmlInit* = hang", "timeout: 50ms")
	r.until("the call", func(batch) bool { return r.driver.Stats().Hanging > 0 })
	assert.Equal(t, "unresponsive", r.skip(3).state())
	r.stop()
	assert.EqualValues(t, 1, r.driver.Stats().Hanging)
}

func TestFailingGPULeavesTheOthersReported(t *testing.T) {
	for _, code := range []string{"GPU_IS_LOST", "RESET_REQUIRED", "UNKNOWN", "NO_PERMISSION"} {
		t.Run(code, func(t *testing.T) {
			fault := "[gpu 0]\nfault.* = " + code
			r := start(t, "gb200", fault, "")
			b := r.next()
			assert.Equal(t, []string{gb200Second}, b.distinct("hw.power", "hw.id"))
			b.expect(t, figures{"nvidia.gpu.driver.status ok": 1, "nvidia.gpu.device.count": 2})

			assert.Len(t, r.change("").find("hw.power"), 2)

			b = r.change(fault)
			b.expect(t, figures{"hw.power": 168.57, "nvidia.gpu.info " + gb200First: 1})
			b.expectNone(t, "hw.gpu.* "+gb200First, "hw.temperature "+gb200First, "nvidia.gpu.clock.* "+gb200First)
		})
	}
}

func TestHungGPULeavesTheOthersReportedAndCostsOneCall(t *testing.T) {
	const yaml = "timeout: 500ms"
	gpus := func(n int) func(batch) bool {
		return func(b batch) bool { return len(b.find("hw.power")) == n && b.has("hw.power "+gb200Second) }
	}
	r := start(t, "gb200", "", yaml)
	r.until("both GPUs", gpus(2))

	r.change("[gpu 0]\nfault.* = hang")
	hung := time.Now()
	for range 3 {
		b := r.until("the healthy GPU alone", gpus(1))
		assert.Equal(t, "ok", b.state())
		b.expectNone(t, "hw.temperature "+gb200First)
	}
	assert.Less(t, time.Since(hung), 10*time.Second)
	assert.EqualValues(t, 1, r.driver.Stats().Hanging)

	r.stop()
	reloaded, err := launch(t, r.driver, yaml)
	require.NoError(t, err)
	reloaded.until("the healthy GPU after a reload", gpus(1))
	assert.EqualValues(t, 1, r.driver.Stats().Hanging)

	r.driver.Overlay("")
	reloaded.until("both GPUs again", gpus(2))
}

func TestOldReadingsAreNotServedWhenEveryCallFails(t *testing.T) {
	r := start(t, "h100", "", "")
	r.next()
	b := r.change("[driver]\nfault.* = UNKNOWN")
	assert.Equal(t, "error", b.state())
	b.expectNone(t, "hw.power", "hw.temperature", "hw.gpu.*", "nvidia.gpu.process.*")
	r.driver.Overlay("")
	r.until("the GPU", hasPower)
}

func TestGPUKeepsItsSeriesWhenItsIndexChanges(t *testing.T) {
	r := start(t, "gb200", "", "")
	r.next()
	r.change("[gpu 0]\nremove = true")
	b := r.next()
	assert.Equal(t, []string{gb200Second}, b.distinct("hw.power", "hw.id"))
	b.expect(t, figures{"hw.status failed " + gb200First: 1, "hw.status ok " + gb200Second: 1})
	b.expect(t, figures{"nvidia.gpu.device.count": 1, "hw.power": 168.57})
	assert.Equal(t, "0", b.one(t, "hw.power").resource["nvidia.gpu.index"])
}

func TestGPUThatNeverCameUpIsCountedOnTheBus(t *testing.T) {
	root := t.TempDir()
	for i, device := range []struct{ vendor, class, driver string }{
		{"0x10de", "0x030200", "nvidia"},
		{"0x10de", "0x030200", ""},
		{"0x10de", "0x030200", "vfio-pci"},
		{"0x10de", "0x040300", "snd_hda_intel"},
		{"0x1a03", "0x030000", "ast"},
	} {
		dir := filepath.Join(root, fmt.Sprintf("sys/bus/pci/devices/0000:%02x:00.0", i))
		require.NoError(t, os.MkdirAll(dir, 0o750))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "vendor"), []byte(device.vendor+"\n"), 0o600))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "class"), []byte(device.class+"\n"), 0o600))
		if device.driver != "" {
			require.NoError(t, os.Symlink("../../drivers/"+device.driver, filepath.Join(dir, "driver")))
		}
	}
	collect(t, "a100", "", fmt.Sprintf("root_path: %q", root)).expect(t, figures{"nvidia.gpu.device.count": 1, "nvidia.gpu.pci.device.count": 2})
}
