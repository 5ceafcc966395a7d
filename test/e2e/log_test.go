package e2e

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFatalXIDIsOneLineOfTheLogWithAnyShippedConfig(t *testing.T) {
	for _, files := range [][]string{{defaultConfig}, {defaultConfig, otlpOverlay, queueOverlay}} {
		t.Run(filepath.Base(files[len(files)-1]), func(t *testing.T) {
			t.Parallel()
			d := simulated(t, "h100x8")
			l := fast(d, newSink(t))
			l.files, l.env = files, append(l.env, "OTELCOL_GPU_QUEUE_DIR="+t.TempDir())
			c := start(t, l)
			await := func(pattern string) {
				line := regexp.MustCompile(pattern)
				c.until(pattern, func() bool { return line.MatchString(c.get(c.metricsURL)) })
			}
			await(`nvidia_gpu_workload_gpu_time_seconds_total\{.*\} [1-9]`)
			before := len(c.log())

			d.machine.Overlay("[gpu 3]\nxid.a = 31 x100\nxid.b = 79 x100")
			await(`nvidia_gpu_xid_errors_total\{.*"fatal".*\} [1-9]`)
			c.stop()
			var lines []string
			for line := range strings.Lines(c.log()[before:]) {
				if !strings.Contains(line, "\tinfo\t") || strings.Contains(line, "XID") {
					lines = append(lines, line)
				}
			}
			require.Len(t, lines, 1)
			assert.Regexp(t, `\terror\t.*XID 79 \(fatal\) on GPU 3 \(`+x8(3)+`\).* Action: reboot_node\. Workloads on it: .*7312`, lines[0])
		})
	}
}

func TestKubeletThatCannotBeReachedIsOneWarning(t *testing.T) {
	t.Parallel()
	n := newNode(t, "h100", "").run(t, withMetrics, "receivers: {nvidia_gpu: {kubelet_socket: /kubelet.sock}}")
	n.await("every GPU", collection.healthy)
	require.NotContains(t, n.log(), "\twarn\t", "most hosts have no kubelet")

	// Root may open any socket, so this one refuses connections because nothing listens.
	listener, err := net.Listen("unix", filepath.Join(n.root, "closed.sock"))
	require.NoError(t, err)
	require.NoError(t, os.Rename(listener.Addr().String(), filepath.Join(n.root, "kubelet.sock")))
	require.NoError(t, listener.Close())
	n.until("the warning", func() bool { return strings.Contains(n.log(), "The kubelet gives no allocations") })
	for range 5 {
		n.fresh()
	}
	assert.Equal(t, 1, strings.Count(n.log(), "\twarn\t"))
}
