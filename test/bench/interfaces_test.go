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

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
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
			drivers := map[string]*sim.Driver{}
			driver := func(name string) *sim.Driver {
				drivers[name] = s.driver(b, "")
				return drivers[name]
			}
			collected := func(name string) int64 { return drivers[name].Stats().Calls("nvmlDeviceGetCount*") }
			live := gpuwatch(b, driver("gpuwatch"), root)
			drawn := onTerminal(b, live)
			programs := map[string]program{}
			uncache(b, *binary)
			for name, cmd := range map[string]*exec.Cmd{
				"otlp": collector(b, driver("otlp"), *binary, receiver, metrics.pipeline("metrics", "nvidia_gpu")),
				"logs": collector(b, driver("logs"), *binary, receiverConfig(faulty, time.Second), logs.pipeline("logs", "nvidia_gpu")),
				"prometheus": collector(b, driver("prometheus"), *binary, receiver, fmt.Sprintf(
					"{exporters: {prometheus: {endpoint: %q}}, service: {pipelines: {metrics: {receivers: [nvidia_gpu], exporters: [prometheus]}}}}", plain)),
				"dcgm": collector(b, driver("dcgm"), *binary, "../../deploy/dcgm-compat.yaml", receiver,
					fmt.Sprintf("exporters: {prometheus/dcgm: {endpoint: %q}}", dcgm)),
				"gpuwatch": live,
			} {
				programs[name] = run(b, cmd)
			}
			metrics.await(b, 1)
			time.Sleep(warm*time.Second + 700*time.Millisecond)
			before, counted := map[string]float64{}, map[string]int64{}
			began, sent, logged, firstFrames := time.Now(), metrics.requests.Load(), logs.records.Load(), drawn.Load()
			for name, p := range programs {
				before[name], counted[name] = p.cpu(), collected(name)
			}
			for second := range measured {
				_, err := kernel.WriteString(xids.String())
				require.NoError(b, err)
				scrape(b, plain)
				scrape(b, dcgm)
				time.Sleep(time.Until(began.Add(time.Duration(second+1) * time.Second)))
			}
			require.InDelta(b, measured, metrics.requests.Load()-sent, 1, "exports fell behind")
			require.GreaterOrEqual(b, logs.records.Load()-logged, int64((measured-2)*xidsPerSecond), "the XIDs were not sent")
			require.Greater(b, drawn.Load(), firstFrames, "gpuwatch drew nothing")
			for name, p := range programs {
				require.InDelta(b, measured, collected(name)-counted[name], 1, "%s fell behind", name)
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
