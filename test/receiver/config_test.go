package receiver_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"

	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver"
	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

func TestDefaultConfigIsValid(t *testing.T) {
	require.NoError(t, confmap.Validate(nvidiagpureceiver.NewFactory().CreateDefaultConfig()))
}

func TestBadConfigIsRefusedByKey(t *testing.T) {
	for yaml, key := range map[string]string{
		"collection_interval: -1s":             "collection_interval",
		"collection_interval: 0s":              "collection_interval",
		"timeout: -1s":                         "timeout",
		"sample_interval: -1s":                 "sample_interval",
		"memory_pressure_threshold: 90":        "memory_pressure_threshold",
		"memory_pressure_threshold: -0.1":      "memory_pressure_threshold",
		"memory_pressure_threshold: .nan":      "memory_pressure_threshold",
		"processes: {limit: -1}":               "processes.limit",
		"devices: {include: [first]}":          "devices.include",
		"devices: {exclude: [last]}":           "devices.exclude",
		"root_path: /no/such/directory":        "root_path",
		"colection_interval: 1s":               "colection_interval",
		"metrics: {hw.watts: {enabled: true}}": "hw.watts",
	} {
		t.Run(yaml, func(t *testing.T) {
			_, err := launch(t, simulate(t, "h100", ""), yaml)
			require.ErrorContains(t, err, key)
		})
	}
}

func TestTwoReceiversMustNameOneLibrary(t *testing.T) {
	first := start(t, "h100", "", "")
	first.next()
	_, err := launch(t, first.driver, fmt.Sprintf("library_path: %q", sim.Library(t, "nvmlDeviceGetSerial")))
	require.ErrorContains(t, err, "library_path")

	second, err := launch(t, first.driver, "")
	require.NoError(t, err)
	second.next().expect(t, figures{"hw.power": 629.45})
	second.stop()
	first.change("[gpu 0]\npower = 100000").expect(t, figures{"hw.power": 100})
}

func TestDevicesAreSelectedByAnyOfTheirNames(t *testing.T) {
	for devices, want := range map[string][]int{
		"include: [1, 3]":                             {1, 3},
		`include: ["6"]`:                              {6},
		"include: [" + x8(2) + "]":                    {2},
		"include: [" + strings.ToUpper(x8(2)) + "]":   {2},
		"include: [" + strings.ToLower(x8(2)) + "]":   {2},
		`include: ["00000000:AB:00.0"]`:               {5},
		`include: ["00000000:ab:00.0"]`:               {5},
		`include: ["0000:AB:00.0", "0000:db:00.0"]`:   {5, 7},
		`exclude: [0, "0000:2a:00.0", ` + x8(7) + "]": {2, 3, 4, 5, 6},
		`exclude: ["00000000:2A:00.0", 2, 3, 4, 5]`:   {0, 6, 7},
		"include: [0, 1], exclude: [" + x8(1) + "]":   {0},
	} {
		t.Run(devices, func(t *testing.T) {
			var ids []string
			for _, index := range want {
				ids = append(ids, x8(index))
			}
			b := collect(t, "h100x8", "", "devices: {"+devices+"}")
			assert.Equal(t, ids, b.distinct("*", "hw.id"))
			assert.Equal(t, ids, b.distinct("hw.power", "hw.id"))
			b.expect(t, figures{"nvidia.gpu.device.count": 8})
		})
	}
}

func TestExcludedGPUTakesItsMIGDevicesAndProcessesAlong(t *testing.T) {
	const second = "[gpu 1]\ninclude = %s\npci.bus_id = 00000000:18:00.0\n[process 4107 on 1]\nmemory = 1 GiB"
	r := start(t, "h100-mig", fmt.Sprintf(second, sim.Testdata("scenarios", "models", "h100.ini")), "devices: {exclude: [0]}")
	b := r.next()
	assert.Equal(t, []string{"GPU-51a00100-0000-4000-8000-000000000001"}, b.distinct("*", "hw.id"))
	assert.Equal(t, []string{"4107"}, b.distinct("*", "process.pid"))
	assert.Zero(t, r.driver.Stats().GPUCalls("nvmlDeviceGetPowerUsage", 0))
}

func TestEntryThatMatchesNothingIsLoggedOnce(t *testing.T) {
	r := start(t, "h100", "", `devices: {include: ["0000:00:09.0", `+x8(3)+`], exclude: ["0000:77:00.0"]}`)
	assert.True(t, r.skip(3).has("hw.power"))
	assert.Equal(t, 1, r.logged(x8(3)))
	assert.Equal(t, 1, r.logged("0000:77:00.0"))
	assert.Zero(t, r.logged("0000:00:09.0"))
}
