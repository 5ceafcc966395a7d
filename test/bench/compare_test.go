package bench

import (
	"flag"
	"fmt"
	"os/exec"
	"runtime"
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
	baseline      = flag.String("baseline", "", "an earlier build of ours, to run beside this one")
	collections   = flag.Int64("collections", 12, "how many collections BenchmarkWholeProcess measures")
)

// A contender is a monitor's processes, with their own driver and backend.
type contender struct {
	name     string
	driver   *sim.Driver
	to       *sink
	commands []*exec.Cmd
}

func (c contender) with(variable string) contender {
	for _, cmd := range c.commands {
		cmd.Env = append(cmd.Env, variable)
	}
	return c
}

const interval = 10 * time.Second

// mixedCalls makes a few calls slow. docs/performance.md says which delay is published and which are assumed.
const mixedCalls = `[driver]
fault.*RunningProcesses* = delay 0.0045
fault.nvmlDeviceGetFieldValues = delay 0.0005
fault.nvmlDeviceGetMemoryErrorCounter = delay 0.0005
fault.nvmlDeviceGetGpuFabricInfoV = delay 0.0005
fault.nvmlDeviceGetProcessUtilization = delay 0.0005
fault.nvmlGpmSampleGet = delay 0.0005`

// BenchmarkWholeProcess runs us with default settings and with less, and the peer if it is given, side by side, each sending OTLP/HTTP.
func BenchmarkWholeProcess(b *testing.B) {
	require.Equal(b, *peerExporter == "", *peerCollector == "", "give both of the peer's binaries")
	for _, calls := range []struct{ name, lines string }{{"calls=instant", ""}, {"calls=mixed", mixedCalls}, {"calls=0.5ms", slowCalls}} {
		b.Run(calls.name, func(b *testing.B) {
			root := usual.host(b)
			build := func(name, binary, settings string) contender {
				driver, to := usual.driver(b, calls.lines), newSink(b)
				return contender{name, driver, to, []*exec.Cmd{collector(b, driver, binary, receiverConfig(root, interval), to.pipeline("metrics", "nvidia_gpu"), settings)}}
			}
			ours := func(name, settings string) contender { return build(name, *binary, settings) }
			all := []contender{
				ours("our", "{}"),
				ours("allcores", "{}").with(fmt.Sprint("GOMAXPROCS=", runtime.NumCPU())),
				ours("gzip1", "exporters: {otlp_http: {compression_params: {level: 1}}}"),
				ours("stateless", "receivers: {nvidia_gpu: {state_directory: ''}}"),
				ours("unsampled", "receivers: {nvidia_gpu: {sample_interval: 0}}"),
			}
			if *baseline != "" {
				all = append(all, build("baseline", *baseline, "{}"))
			}
			if *peerExporter != "" {
				all = append(all, peer(b, "peer", calls.lines), peer(b, "peer1core", calls.lines).with("GOMAXPROCS=1"))
			}
			compare(b, all)
		})
	}
}

func peerCommand(b *testing.B, driver *sim.Driver, address string) *exec.Cmd {
	b.Helper()
	return command(b, driver, *peerExporter, "--collect.backend=nvml", "--collect.compute-apps", "--web.listen-address="+address)
}

func peer(b *testing.B, name, lines string) contender {
	b.Helper()
	driver, to, address := usual.driver(b, lines), newSink(b), freeAddress(b)
	commands := []*exec.Cmd{
		peerCommand(b, driver, address),
		collector(b, driver, *peerCollector, to.pipeline("metrics", "prometheus"), fmt.Sprintf(
			"receivers: {prometheus: {config: {scrape_configs: [{job_name: gpu, scrape_interval: %s, static_configs: [{targets: [%q]}]}]}}}", interval, address)),
	}
	return contender{name, driver, to, commands}
}

func compare(b *testing.B, all []contender) {
	b.Helper()
	for _, c := range all {
		for _, cmd := range c.commands {
			uncache(b, cmd.Path)
		}
	}
	var running sync.WaitGroup
	figures := make([]map[string]float64, len(all))
	for i, c := range all {
		var programs []program
		for _, cmd := range c.commands {
			programs = append(programs, run(b, cmd))
		}
		running.Go(func() { figures[i] = c.measure(b, programs) })
		time.Sleep(interval / 7) // so that they do not wake together
	}
	running.Wait()
	for i, c := range all {
		for unit, value := range figures[i] {
			b.ReportMetric(value, c.name+"-"+unit)
		}
	}
	b.ReportMetric(0, "ns/op")
}

func (c contender) measure(b *testing.B, programs []program) map[string]float64 {
	b.Helper()
	const warm = 2
	totalsAfter := func(requests int64) map[string]float64 {
		c.to.await(b, requests)
		time.Sleep(interval / 20) // for the collection's work to end
		totals := map[string]float64{
			"calls/gpu": float64(callsButWaits(c.driver.Stats())) / float64(usual.gpus),
			"kB":        float64(c.to.bytes.Load()) / 1000,
		}
		for _, p := range programs {
			totals["cpu-ms"] += p.cpu()
		}
		return totals
	}
	before, figures := totalsAfter(warm), map[string]float64{}
	for unit, total := range totalsAfter(warm + *collections) {
		figures[unit] = (total - before[unit]) / float64(*collections)
	}
	figures["series"] = float64(c.to.series(b))
	for _, p := range programs {
		resident, anonymous := p.memory()
		figures["MiB"] += resident
		figures["anon-MiB"] += anonymous
	}
	assert.Greater(b, figures["calls/gpu"], 20.0, "%s did not read the GPUs", c.name)
	assert.Greater(b, figures["kB"], 2.0, "%s sent too little to hold the GPUs' figures", c.name)
	return figures
}
