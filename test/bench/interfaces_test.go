package bench

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// BenchmarkInterfaces reports the CPU of one collection through each interface, at one a second. The logs pipeline gets 100 different XIDs a second.
func BenchmarkInterfaces(b *testing.B) {
	const warm, measured, xidsPerSecond = 3, 8, 100
	for _, s := range sizes {
		b.Run(s.String(), func(b *testing.B) {
			root := s.host(b)
			receiver, plain, dcgm := receiverConfig(root, time.Second), freeAddress(b), freeAddress(b)
			metrics, logs, faulty := newSink(b), newSink(b), b.TempDir()
			require.NoError(b, os.Symlink(filepath.Join(root, "proc"), filepath.Join(faulty, "proc")))
			require.NoError(b, os.Mkdir(filepath.Join(faulty, "dev"), 0o750))
			kernel, err := os.Create(filepath.Join(faulty, "dev/kmsg"))
			require.NoError(b, err)
			defer kernel.Close()
			var xids strings.Builder
			for i := range xidsPerSecond {
				fmt.Fprintf(&xids, "4,1,1,-;NVRM: Xid (PCI:0000:%02x:00): %d, pid=1\n", i%s.gpus, 1000+i)
			}
			live := gpuwatch(b, s, root)
			drawn := onTerminal(b, live)
			programs := map[string]program{}
			uncache(b, *binary)
			for name, cmd := range map[string]*exec.Cmd{
				"otlp": collector(b, s.driver(b, ""), *binary, receiver, metrics.pipeline("metrics", "nvidia_gpu")),
				"logs": collector(b, s.driver(b, ""), *binary, receiverConfig(faulty, time.Second), logs.pipeline("logs", "nvidia_gpu")),
				"prometheus": collector(b, s.driver(b, ""), *binary, receiver, fmt.Sprintf(
					"{exporters: {prometheus: {endpoint: %q}}, service: {pipelines: {metrics: {receivers: [nvidia_gpu], exporters: [prometheus]}}}}", plain)),
				"dcgm": collector(b, s.driver(b, ""), *binary, "../../deploy/dcgm-compat.yaml", receiver,
					fmt.Sprintf("exporters: {prometheus/dcgm: {endpoint: %q}}", dcgm)),
				"gpuwatch": live,
			} {
				programs[name] = run(b, cmd)
			}
			metrics.await(b, 1)
			time.Sleep(warm*time.Second + 700*time.Millisecond)
			before, began, collected, logged := map[string]float64{}, time.Now(), metrics.requests.Load(), logs.records.Load()
			for name, p := range programs {
				before[name] = p.cpu()
			}
			for second := range measured {
				_, err := kernel.WriteString(xids.String())
				require.NoError(b, err)
				scrape(b, plain)
				scrape(b, dcgm)
				time.Sleep(time.Until(began.Add(time.Duration(second+1) * time.Second)))
			}
			require.InDelta(b, measured, metrics.requests.Load()-collected, 1, "collections fell behind")
			require.GreaterOrEqual(b, logs.records.Load()-logged, int64((measured-2)*xidsPerSecond), "the XIDs were not sent")
			require.Greater(b, drawn.Load(), int64(1000), "gpuwatch drew no screen")
			for name, p := range programs {
				p.memory() // It fails if the program has ended.
				b.ReportMetric((p.cpu()-before[name])/time.Since(began).Seconds(), name+"-ms")
			}
			resident, _ := programs["otlp"].memory()
			b.ReportMetric(resident, "otlp-MiB")
			b.ReportMetric(0, "ns/op")
		})
	}
}

func scrape(b *testing.B, address string) {
	b.Helper()
	response, err := http.Get("http://" + address + "/metrics")
	require.NoError(b, err)
	defer func() { require.NoError(b, response.Body.Close()) }()
	size, err := io.Copy(io.Discard, response.Body)
	require.NoError(b, err)
	require.Greater(b, size, int64(1000))
}
