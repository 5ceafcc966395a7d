package receiver_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBlockedFileOfTheBusCostsOnlyWhatItWouldTell(t *testing.T) {
	config := withPorts(t, map[string]port{"18": {intel, 8}})
	root, err := strconv.Unquote(strings.TrimPrefix(config, "root_path: "))
	require.NoError(t, err)
	gpu := filepath.Join(root, "sys/bus/pci/devices/0000:18:00.0")
	files := map[string]string{gpu + "/vendor": "0x10de", gpu + "/../max_link_width": "16"}
	require.NoError(t, os.WriteFile(gpu+"/class", []byte("0x030200"), 0o600))
	require.NoError(t, os.Remove(gpu+"/../max_link_width"))
	for path := range files {
		require.NoError(t, syscall.Mkfifo(path, 0o600))
	}

	const narrow = "[gpu 0]\npcie.width = 8\nvirtualization = 0"
	r := start(t, "h100x8", "[gpu 0-7]\nutilization.gpu = 95\nclock.reasons = 0\n"+unseen()+narrow, config)
	b := r.skip(3)
	assert.Len(t, b.find("hw.power"), 8)
	b.expectNone(t, "nvidia.gpu.pci.device.count")
	assert.Empty(t, b.notOK(), "its slot may have only eight lanes")
	assert.Equal(t, 1, r.logged("PCI bus does not answer"))

	for path, content := range files {
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
	r.until("the files", func(b batch) bool {
		return b.has("nvidia.gpu.pci.device.count") && b.has("nvidia.gpu.health.condition pcie_link_narrow")
	}).expect(t, figures{"nvidia.gpu.pci.device.count": 1})
}
