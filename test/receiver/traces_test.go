package receiver_test

import (
	"encoding/csv"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var traces = flag.String("traces", "", "a directory of *_telemetry.csv files, each of healthy work on eight H100s")

// traceStep is for how long the simulator holds the mean of a trace's rows.
const traceStep = 500 * time.Millisecond

// traceMoment has a step's values by column, for each GPU.
type traceMoment [8]map[string][]float64

// readTrace leaves out the cells that are empty, negative or no number.
func readTrace(t *testing.T, path string) (moments []traceMoment) {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	rows, err := csv.NewReader(strings.NewReader(string(data))).ReadAll()
	require.NoError(t, err)
	var began float64
	for _, cells := range rows[1:] {
		row := map[string]float64{}
		for i, cell := range cells {
			if value, err := strconv.ParseFloat(cell, 64); err == nil && value >= 0 {
				row[rows[0][i]] = value
			}
		}
		if began == 0 {
			began = row["timestamp"]
		}
		step, gpu := int((row["timestamp"]-began)/traceStep.Seconds()), int(row["gpu"])
		for len(moments) <= step {
			moments = append(moments, traceMoment{{}, {}, {}, {}, {}, {}, {}, {}})
		}
		for column, value := range row {
			moments[step][gpu][column] = append(moments[step][gpu][column], value)
		}
	}
	return moments
}

// overlay returns a moment as a scenario's lines. It keeps in held the values that stand where a column has a gap.
func (m *traceMoment) overlay(held *[8]map[string]float64) string {
	const links, powerCap = 18, 0x4
	var text strings.Builder
	for gpu, columns := range m {
		v := held[gpu]
		for column, values := range columns {
			v[column] = 0
			for _, value := range values {
				v[column] += value / float64(len(values))
			}
			if column == "throttle_reasons" {
				v[column] = values[len(values)-1]
			}
		}
		// The traces have no clock. Under the cap each GPU gets another, the last 12% below the first.
		clock := 1980
		if int(v["throttle_reasons"])&powerCap != 0 {
			clock = 1755 - 30*gpu
		}
		fmt.Fprintf(&text, "[gpu %d]\nclock.sm = %d\nclock.reasons = %.0f\npower = %.0f\ntemperature = %.0f\nmemory.used = %.0f MiB\n",
			gpu, clock, v["throttle_reasons"], 1000*v["power_w"], v["temp_c"], v["mem_used_mib"])
		fmt.Fprintf(&text, "utilization.gpu = %.0f\nutilization.memory = %.0f\ngpm.2 = %f\ngpm.5 = %f\ngpm.10 = %f\ngpm.13 = %f\n",
			v["gpu_util_pct"], v["mem_util_pct"], 100*v["sm_active"], 100*v["tensor_active"], 100*v["dram_active"], 100*v["fp16_active"])
		fmt.Fprintf(&text, "gpm.20 = %f\ngpm.21 = %f\nfield.138 = counter(0, %f)\nfield.139 = counter(0, %f)\n",
			v["pcie_tx_bytes_s"]/mib, v["pcie_rx_bytes_s"]/mib, v["nvlink_tx_bytes_s"]/1024/links, v["nvlink_rx_bytes_s"]/1024/links)
		fmt.Fprintf(&text, "[process 4101 on %d]\nmemory = %.0f MiB\nutilization.sm = %.0f\nutilization.memory = %.0f\n",
			gpu, v["mem_used_mib"], v["gpu_util_pct"], v["mem_util_pct"])
	}
	return text.String()
}

// TestRealTracesOfHealthyWork plays each trace in real time as one job. docs/findings.md says where the files come from.
func TestRealTracesOfHealthyWork(t *testing.T) {
	if *traces == "" {
		t.Skip("needs -traces")
	}
	files, err := filepath.Glob(filepath.Join(*traces, "*_telemetry.csv"))
	require.NoError(t, err)
	require.NotEmpty(t, files)
	// The pipes that the traces lack are at rest, which is the closest to a stall.
	const profiled, older = "[gpu 0-7]\ngpm.4 = 0\ngpm.11 = 0\ngpm.12 = 0\n", "[gpu 0-7]\ngpm = 0\nnvlink.count = unsupported\n"
	cases := map[string]func(*testing.T){}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), "_telemetry.csv")
		cases[name+"_10s"] = replay{file, profiled, "10s"}.findsOnlyIdleness
		cases[name+"_1s"] = replay{file, profiled, "1s"}.findsOnlyIdleness
		cases[name+"_10s_unprofiled"] = replay{file, older, "10s"}.findsOnlyIdleness
	}
	sideBySide(t, cases)
}

// replay is a trace, the overlay of the machine that plays it, and the collection interval.
type replay struct{ file, machine, interval string }

func (r replay) findsOnlyIdleness(t *testing.T) {
	t.Helper()
	moments, held := readTrace(t, r.file), &[8]map[string]float64{{}, {}, {}, {}, {}, {}, {}, {}}
	driver := simulate(t, "findings/training", r.machine+moments[0].overlay(held))
	w := watch(t, driver, "findings: {after: 30s}\ncollection_interval: "+r.interval)
	began := time.Now()
	for i := range moments {
		w.apply(r.machine + moments[i].overlay(held))
		time.Sleep(time.Until(began.Add(time.Duration(i+1) * traceStep)))
	}
	all := w.sink.AllMetrics()
	last := newBatch(all[len(all)-1])
	billed, energy := last.total("nvidia.gpu.workload.gpu.time 7312"), last.total("nvidia.gpu.workload.energy 7312")
	t.Logf("replayed %.0f GPU-seconds at a mean of %.0f W", billed, energy/billed)
	assert.InEpsilon(t, 8*time.Since(began).Seconds(), billed, 0.1)
	assert.Len(t, last.find("nvidia.gpu.workload.stalled.time 7312"), 8, "a stall could have been told")
	assert.Zero(t, last.total("nvidia.gpu.workload.stalled.time"))
	for _, e := range w.events("nvidia.gpu.workload.finding") {
		t.Logf("at %.0f s: %s", e.time.Sub(began).Seconds(), e.body)
		assert.Equal(t, "idle", e.attributes["nvidia.gpu.finding"])
	}
}

// total returns the sum of the points that match.
func (b batch) total(selector string) (sum float64) {
	for _, p := range b.find(selector) {
		sum += p.value()
	}
	return sum
}
