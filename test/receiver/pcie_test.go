package receiver_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// port is the PCIe port above a GPU, as sysfs shows it.
type port struct {
	vendor string
	lanes  int
}

// withPorts returns the config of a host that has these ports, by the bus of their GPU.
func withPorts(t *testing.T, ports map[string]port) string {
	t.Helper()
	root := t.TempDir()
	require.NoError(t, os.MkdirAll(filepath.Join(root, "sys/bus/pci/devices"), 0o750))
	for bus, p := range ports {
		above, address := "devices/pci0000:"+bus+"/0000:00:01.0", "0000:"+bus+":00.0"
		require.NoError(t, os.MkdirAll(filepath.Join(root, "sys", above, address), 0o750))
		require.NoError(t, os.WriteFile(filepath.Join(root, "sys", above, "vendor"), []byte(p.vendor+"\n"), 0o600))
		require.NoError(t, os.WriteFile(filepath.Join(root, "sys", above, "max_link_width"), fmt.Appendln(nil, p.lanes), 0o600))
		require.NoError(t, os.Symlink("../../../"+above+"/"+address, filepath.Join(root, "sys/bus/pci/devices", address)))
	}
	return fmt.Sprintf("root_path: %q", root)
}

// unseen returns a line that makes GPUs new to this process, which remembers the lanes and links that each has had.
func unseen() string { return "uuid = GPU-" + rand.Text() + "-{gpu}\n" }

const intel, qemu = "0x8086", "0x1b36"

func TestEightLanesAreNarrowOnlyWhereThePortAllowsMore(t *testing.T) {
	for name, c := range map[string]struct {
		scenario string
		ports    map[string]port
		narrow   bool
	}{
		"an L40S in a cloud":           {"l40s", nil, false},
		"a virtual machine's port":     {"l40s", map[string]port{"01": {intel, 16}}, false},
		"a desktop's slot of eight":    {"rtx4080", map[string]port{"01": {intel, 8}}, false},
		"a port of unknown width":      {"rtx4080", map[string]port{"01": {intel, 255}}, false},
		"a virtual machine that hides": {"rtx4080", map[string]port{"01": {qemu, 32}}, false},
		"a desktop's slot of sixteen":  {"rtx4080", map[string]port{"01": {intel, 16}}, true},
	} {
		t.Run(name, func(t *testing.T) {
			b := start(t, c.scenario, "[gpu 0]\n"+unseen()+"pcie.width = 8\nutilization.gpu = 95", withPorts(t, c.ports)).skip(2)
			assert.Equal(t, c.narrow, len(b.notOK()) > 0)
			assert.Equal(t, c.narrow, b.has("nvidia.gpu.health.condition pcie_link_narrow reseat_gpu"))
		})
	}
}

func TestGPUThatLosesLanesIsCaught(t *testing.T) {
	loaded := "[gpu 0]\nutilization.gpu = 95\n" + unseen()
	r := start(t, "l40s", loaded+"pcie.width = 8", "")
	r.next().expect(t, figures{"hw.status ok": 1})
	r.change(loaded+"pcie.width = 4").expect(t, figures{"hw.status degraded": 1, "nvidia.gpu.health.condition pcie_link_narrow": 1})
	r.change(loaded+"pcie.width = 32").expectNone(t, "nvidia.gpu.pcie.link.width current")
	r.change(loaded+"pcie.width = 8").expect(t, figures{"hw.status ok": 1})
	r.change(loaded + "utilization.gpu = 0\nutilization.encoder = 100\npcie.width = 8")
	r.change(loaded+"utilization.gpu = 0\nutilization.encoder = 100\npcie.width = 1").expect(t, figures{"hw.status degraded": 1})
}

func TestGPUIsNarrowBesideMostOfFourLikeIt(t *testing.T) {
	for name, c := range map[string]struct {
		lines  string
		ports  map[string]port
		narrow bool
	}{
		"one of eight":     {"[gpu 0]\npcie.width = 8", nil, true},
		"one of four":      {"[gpu 0]\npcie.width = 8\n[gpu 4-7]\nremove = true", nil, true},
		"one of three":     {"[gpu 0]\npcie.width = 8\n[gpu 3-7]\nremove = true", nil, false},
		"half":             {"[gpu 0-3]\npcie.width = 8", nil, false},
		"all":              {"[gpu 0-7]\npcie.width = 8", nil, false},
		"another model":    {"[gpu 0]\npcie.width = 8\nname = Simulated L4", nil, false},
		"in a narrow slot": {"[gpu 0]\npcie.width = 8\nvirtualization = 0", map[string]port{"18": {intel, 8}}, false},
	} {
		t.Run(name, func(t *testing.T) {
			b := collect(t, "h100x8", "[gpu 0-7]\nutilization.gpu = 95\nclock.reasons = 0\n"+unseen()+c.lines, withPorts(t, c.ports))
			if c.narrow {
				assert.Regexp(t, `^GPU-\w+-0$`, strings.Join(b.notOK(), " "))
			} else {
				assert.Empty(t, b.notOK())
			}
		})
	}
}
