package bench

import (
	"flag"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

var (
	binary        = flag.String("binary", "../../bin/otelcol-gpu", "our Collector")
	peerExporter  = flag.String("peer-exporter", "", "a built nvidia_gpu_exporter with its nvml backend")
	peerCollector = flag.String("peer-collector", "", "a built Collector with the prometheus receiver and the otlp_http exporter")
	collections   = flag.Int64("collections", 12, "how many collections BenchmarkWholeProcess measures")
)

// BenchmarkWholeProcess runs us with default settings and with less, and the peer if it is given, side by side, each sending OTLP/HTTP.
func BenchmarkWholeProcess(b *testing.B) {
	const interval = 10 * time.Second
	require.Equal(b, *peerExporter == "", *peerCollector == "", "give both of the peer's binaries")
	var running sync.WaitGroup
	var reporting sync.Mutex
	measure := func(name string, driver *sim.Driver, to *sink, programs ...program) {
		totals := func() (cpu, resident, calls float64) {
			time.Sleep(interval / 20) // for the collection's work to end
			for _, p := range programs {
				cpu, resident = cpu+p.cpu(), resident+p.residentMiB()
			}
			return cpu, resident, usual.calls(driver)
		}
		const warm = 2
		to.await(b, warm)
		cpuBefore, _, callsBefore := totals()
		to.await(b, warm+*collections)
		cpu, resident, calls := totals()
		reporting.Lock()
		defer reporting.Unlock()
		callsEach, kBEach := (calls-callsBefore)/float64(*collections), float64(to.bytes.Load())/1000/float64(to.requests.Load())
		assert.Greater(b, callsEach, 20.0, "%s did not read the GPUs", name)
		assert.Greater(b, kBEach, 2.0, "%s sent too little to hold the GPUs' figures", name)
		b.ReportMetric(kBEach, name+"-kB")
		b.ReportMetric((cpu-cpuBefore)/float64(*collections), name+"-cpu-ms")
		b.ReportMetric(resident, name+"-MiB")
		b.ReportMetric(callsEach, name+"-calls/gpu")
	}

	root := usual.host(b)
	for name, settings := range map[string]string{
		"our":       "receivers: {nvidia_gpu: {}}",
		"unsampled": "receivers: {nvidia_gpu: {sample_interval: 0}}",
		"bare":      "{receivers: {nvidia_gpu: {sample_interval: 0}}, exporters: {otlp_http: {compression: none}}}",
	} {
		driver, to := usual.driver(b, ""), newSink(b)
		ours := collector(b, driver, *binary, receiverConfig(root, interval), to.pipeline("metrics", "nvidia_gpu"), settings)
		running.Go(func() { measure(name, driver, to, ours) })
		time.Sleep(interval / 7) // so that they do not wake together
	}
	if *peerExporter != "" {
		driver, to, address := usual.driver(b, ""), newSink(b), freeAddress(b)
		exporter := run(b, driver, *peerExporter, "--collect.backend=nvml", "--collect.compute-apps", "--web.listen-address="+address)
		scraper := collector(b, driver, *peerCollector, to.pipeline("metrics", "prometheus"), fmt.Sprintf(
			"receivers: {prometheus: {config: {scrape_configs: [{job_name: gpu, scrape_interval: %s, static_configs: [{targets: [%q]}]}]}}}", interval, address))
		running.Go(func() { measure("peer", driver, to, exporter, scraper) })
	}
	running.Wait()
	b.ReportMetric(0, "ns/op")
}
