//go:build linux

package report

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var hostFiles = map[string]string{
	"proc/stat":      "cpu  1 0 1 1 0 0 0 0 0 0\ncpu0 1 0 1 1 0 0 0 0 0 0\n",
	"proc/meminfo":   "MemTotal: 2 kB\nMemAvailable: 1 kB\n",
	"proc/diskstats": "8 0 sda 1 0 1 1 1 0 1 1 0 1 1\n",
	"sys/devices/system/cpu/cpu0/topology/core_cpus_list": "0\n",
}

func TestBlockedFileCostsOnlyItsOwnCounters(t *testing.T) {
	for blocked := range hostFiles {
		t.Run(blocked, func(t *testing.T) {
			t.Parallel()
			root := t.TempDir()
			require.NoError(t, os.MkdirAll(filepath.Join(root, "sys/block/sda/device"), 0o700))
			for name, text := range hostFiles {
				path := filepath.Join(root, name)
				require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
				if name == blocked {
					require.NoError(t, syscall.Mkfifo(path, 0o600))
				} else {
					require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
				}
			}
			reader := NewHostReader(root)
			for range 2 {
				h := reader.Read(t.Context())
				for name, present := range countersByFile(h) {
					assert.Equal(t, name != blocked, present, name)
				}
			}

			// The file comes back, and the read that was left behind ends.
			path := filepath.Join(root, blocked)
			fifo, err := os.OpenFile(path, os.O_WRONLY, 0)
			require.NoError(t, err)
			require.NoError(t, os.Remove(path))
			require.NoError(t, os.WriteFile(path, []byte(hostFiles[blocked]), 0o600))
			_, err = fifo.WriteString(hostFiles[blocked])
			require.NoError(t, err)
			require.NoError(t, fifo.Close())
			assert.Eventually(t, func() bool { return countersByFile(reader.Read(t.Context()))[blocked] }, 30*time.Second, 10*time.Millisecond)
		})
	}
}

// countersByFile reports, for each of hostFiles, whether the counters that come from it are present.
func countersByFile(h HostCounters) map[string]bool {
	return map[string]bool{
		"proc/stat":      len(h.cores) == 1,
		"proc/meminfo":   h.memory != nil,
		"proc/diskstats": len(h.disks) == 1,
		"sys/devices/system/cpu/cpu0/topology/core_cpus_list": h.physical == 1,
	}
}
