package main

import (
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/nvml"
)

// gauges summarizes exposition lines, declaring each metric a gauge as the exporter does.
func gauges(t *testing.T, lines ...string) summary {
	t.Helper()
	var text strings.Builder
	declared := map[string]bool{}
	for _, line := range lines {
		if name, _, _ := strings.Cut(line, "{"); !declared[name] {
			declared[name] = true
			text.WriteString("# TYPE " + name + " gauge\n")
		}
		text.WriteString(line + "\n")
	}
	s, err := summarize(strings.NewReader(text.String()))
	require.NoError(t, err)
	return s
}

func TestTableOrdersDevicesAndTellsAbsentFromZero(t *testing.T) {
	s := gauges(t,
		`nvidia_gpu_driver_status{nvidia_gpu_driver_state="ok"} 1`,
		`nvidia_gpu_driver_status{nvidia_gpu_driver_state="error"} 0`,
		`nvidia_gpu_info{hw_id="b",hw_name="Second",nvidia_gpu_index="10"} 1`,
		`nvidia_gpu_info{hw_id="m",hw_parent="a",nvidia_gpu_index="2",nvidia_gpu_mig_profile="1g.10gb"} 1`,
		`nvidia_gpu_info{hw_id="a",hw_name="First",nvidia_gpu_index="2"} 1`,
		`hw_gpu_utilization_ratio{hw_id="b",hw_gpu_task="encoder"} 0.5`,
		`hw_gpu_utilization_ratio{hw_id="b",hw_gpu_task="general"} 0`,
		`hw_power_watts{hw_id="a"} 71.2`,
		`nvidia_gpu_mig_memory_usage_bytes{hw_id="m"} 1073741824`,
	)
	assert.Equal(t, 9, s.series)
	assert.Equal(t, `GPU  NAME           UTIL  MEMORY (GiB)  POWER  TEMP  PROCS
2    First          N/A   N/A / N/A     71 W   N/A   N/A
2      MIG 1g.10gb  N/A   1.0 / N/A     N/A    N/A   N/A
10   Second         0%    N/A / N/A     N/A    N/A   N/A
`, s.String())
}

func TestControlCharactersNeverReachTheTerminal(t *testing.T) {
	s := gauges(t, "nvidia_gpu_info{hw_id=\"a\",hw_name=\"a\x1b[2Jb\u009bc\u202ed\\ne\"} 1")
	assert.Contains(t, s.String(), "a [2Jb c d e")
}

func TestOnlyAMissingDriverIsSimulated(t *testing.T) {
	for state := range device.DriverError + 1 {
		s := gauges(t, `nvidia_gpu_driver_status{nvidia_gpu_driver_state="`+state.String()+`"} 1`)
		assert.Equal(t, state == device.DriverNoLibrary || state == device.DriverNotLoaded, s.driverAbsent(), state)
		assert.Contains(t, s.String(), nvml.Vendor{}.Remedy(state))
	}
}

func TestPortInUseNamesItsVariable(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, listener.Close()) })
	_, taken, err := net.SplitHostPort(listener.Addr().String())
	require.NoError(t, err)
	t.Setenv(prometheusPort.variable, taken)

	_, err = startCollector(options{}, false)
	require.ErrorContains(t, err, "address already in use")
	require.ErrorContains(t, err, prometheusPort.variable)
}
