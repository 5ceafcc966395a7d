package receiver_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
	"github.com/otelcol-gpu/otelcol-gpu/test/smidump"
)

// dumpVariable tells a child process which dump to collect.
const dumpVariable = "RECEIVER_TEST_DUMP"

var capturesDir = flag.String("captures", sim.Testdata("..", "..", "shared", "captures"), "a directory of nvidia-smi -q -x dumps")

func TestCapturedDumpsAreReportedAsPrintedAndHealthy(t *testing.T) { collectDumps(t, *capturesDir) }

func TestMadeUpDumpsAreReportedAsPrintedAndHealthy(t *testing.T) {
	collectDumps(t, filepath.Join("..", "smidump", "testdata"))
}

// collectDumps gives each dump a process, whose library lacks what the dump's driver did.
func collectDumps(t *testing.T, dir string) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(dir, "*.xml"))
	require.NoError(t, err)
	if len(files) == 0 {
		t.Skip("no dumps in", dir)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			scenario := convertDump(t, readText(t, file))
			runChild(t, "TestCollectDumpForParent", sim.Library(t, sim.Omitted(t, scenario)...), dumpVariable+"="+file)
		})
	}
}

func readText(t *testing.T, file string) string {
	t.Helper()
	data, err := os.ReadFile(file)
	require.NoError(t, err)
	return string(data)
}

func convertDump(t *testing.T, dump string) (scenario string) {
	t.Helper()
	converted, err := smidump.Convert(strings.NewReader(dump))
	require.NoError(t, err)
	scenario = filepath.Join(t.TempDir(), "dump")
	require.NoError(t, converted.Save(scenario))
	return scenario
}

// TestCollectDumpForParent is the child's half of collectDumps.
func TestCollectDumpForParent(t *testing.T) {
	file := os.Getenv(dumpVariable)
	if file == "" {
		return
	}
	dump := readText(t, file)
	gpus := printedGPUs(t, dump)
	r := start(t, convertDump(t, dump), "", `
resource_attributes: {hw.serial_number: {enabled: true}}
metrics: {nvidia.gpu.clock.event_reasons: {enabled: true}, nvidia.gpu.remapped_rows.failed: {enabled: true}}`)

	// Some conditions take more than one collection to rise.
	captured := r.skip(3)
	captured.expect(t, figures{"nvidia.gpu.driver.status ok": 1, "nvidia.gpu.device.count": float64(len(gpus))})
	var load strings.Builder
	for index, gpu := range gpus {
		gpu.expectIn(t, captured)
		load.WriteString(gpu.load(index))
	}
	r.change(load.String())
	loaded := r.skip(4)
	expectViolationCounters(t, r, gpus, load.String())
	for _, gpu := range gpus {
		if !gpu.partitioned() {
			assert.Greater(t, loaded.one(t, "hw.gpu.utilization general "+gpu.uuid()).value(), 0.5, "the load is seen")
		}
		for _, b := range r.seen {
			b.expect(t, figures{"hw.status ok " + gpu.uuid(): 1})
			b.expectNone(t, "nvidia.gpu.health.condition")
		}
	}
}

// The receiver counts violation time from its own start. So each counter is set to 5 ms past the dump's figure, which
// gives 5 ms only if it stood at that figure.
func expectViolationCounters(t *testing.T, r *running, gpus []printed, overlay string) {
	t.Helper()
	var lines strings.Builder
	want := figures{}
	for index, gpu := range gpus {
		for _, c := range []struct{ policy, tag, key string }{{"power", "sw_power_cap", "field.74"}, {"sync_boost", "sync_boost", "field.76"}} {
			selector := "nvidia.gpu.violation.time " + c.policy + " " + gpu.uuid()
			micros, ok := gpu.first("clocks_event_reasons_counters/clocks_event_reasons_counters_" + c.tag)
			expectPoint(t, r.seen[0], selector, 0, ok)
			if ok {
				fmt.Fprintf(&lines, "[gpu %d]\n%s = %.0f\n", index, c.key, 1000*(micros+5000))
				want[selector] = 0.005
			}
		}
	}
	r.change(overlay+lines.String()).expect(t, want)
}

// load returns the lines that put the GPU at its power cap and top clocks, with a busy process.
func (g printed) load(index int) string {
	lines := fmt.Sprintf("[gpu %d]\nutilization.gpu = 100\nutilization.memory = 60\nsamples.utilization.period = 0.02\n", index)
	lines += "clock.reasons = 4\npstate = 0\ntemperature = 70\n"
	for key, tags := range map[string][]string{
		"power": powerLimitTags, "clock.graphics": {"max_clocks/graphics_clock"}, "clock.sm": {"max_clocks/sm_clock"},
		"pcie.generation": {"pci/pci_gpu_link_info/pcie_gen/max_link_gen"},
	} {
		if n, ok := g.first(tags...); ok && key == "power" {
			lines += fmt.Sprintf("power = %.0f\n", 1000*n)
		} else if ok {
			lines += fmt.Sprintf("%s = %.0f\n", key, n)
		}
	}
	if g.partitioned() {
		return lines
	}
	return lines + fmt.Sprintf("[process 4108 on %d]\nmemory = 512 MiB\nutilization.sm = 100\n", index)
}

func TestTextOfADumpStaysText(t *testing.T) {
	dump := readText(t, filepath.Join("..", "smidump", "testdata", "driver-615.xml"))
	dump = strings.NewReplacer("NVIDIA H100 80GB HBM3", "H100 {gpu} \"x\"&#13;\n[gpu 5]\nremove = true", "96.00.A5.00.01", "unsupported").Replace(dump)
	b := collect(t, convertDump(t, dump), "", "")
	b.expect(t, figures{"nvidia.gpu.device.count": 2})
	assert.Subset(t, b.one(t, "hw.power GPU-61500000-0000-4000-8000-000000000000").resource,
		map[string]string{"hw.name": `H100 {gpu} "x" [gpu 5] remove = true`, "hw.firmware_version": "unsupported"})
}
