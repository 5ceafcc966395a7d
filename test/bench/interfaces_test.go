package bench

import (
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// BenchmarkInterfaces reports the CPU of one collection through each interface, at one a second.
func BenchmarkInterfaces(b *testing.B) {
	const warm, measured = 3, 8
	for _, s := range sizes {
		b.Run(s.String(), func(b *testing.B) {
			root := s.host(b)
			receiver, plain, dcgm := receiverConfig(root, time.Second), freeAddress(b), freeAddress(b)
			programs := map[string]program{
				"otlp": collector(b, s.driver(b, ""), *binary, receiver, newSink(b).pipeline("metrics", "nvidia_gpu")),
				"logs": collector(b, s.driver(b, ""), *binary, receiver, newSink(b).pipeline("logs", "nvidia_gpu")),
				"prometheus": collector(b, s.driver(b, ""), *binary, receiver, fmt.Sprintf(
					"{exporters: {prometheus: {endpoint: %q}}, service: {pipelines: {metrics: {receivers: [nvidia_gpu], exporters: [prometheus]}}}}", plain)),
				"dcgm": collector(b, s.driver(b, ""), *binary, "../../deploy/dcgm-compat.yaml", receiver,
					fmt.Sprintf("exporters: {prometheus/dcgm: {endpoint: %q}}", dcgm)),
				"gpuwatch": run(b, s.driver(b, ""), "../../bin/gpuwatch", "--period=1h", "--root-path", root, "--release-file="),
			}
			time.Sleep(warm*time.Second + 700*time.Millisecond)
			before, began := map[string]float64{}, time.Now()
			for name, p := range programs {
				before[name] = p.cpu()
			}
			for second := range measured {
				scrape(b, plain)
				scrape(b, dcgm)
				time.Sleep(time.Until(began.Add(time.Duration(second+1) * time.Second)))
			}
			for name, p := range programs {
				b.ReportMetric((p.cpu()-before[name])/time.Since(began).Seconds(), name+"-ms")
			}
			b.ReportMetric(programs["otlp"].residentMiB(), "otlp-MiB")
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
