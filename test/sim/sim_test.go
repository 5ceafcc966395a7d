//go:build linux && cgo

package sim_test

import (
	"encoding/binary"
	"math"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

func TestMain(m *testing.M) {
	if library := os.Getenv("SIM_TEST_INIT"); library != "" {
		os.Exit(int(nvml.New(nvml.WithLibraryPath(library)).Init()))
	}
	m.Run()
	sim.RemoveLibrary()
}

func connect(t *testing.T, scenario, overlay string) (*sim.Driver, nvml.Interface, nvml.Device) {
	t.Helper()
	driver := sim.New(t, scenario, overlay)
	driver.Setenv()
	lib := nvml.New(nvml.WithLibraryPath(sim.Library(t)))
	require.Equal(t, nvml.SUCCESS, lib.Init())
	t.Cleanup(func() { require.Equal(t, nvml.SUCCESS, lib.Shutdown()) })
	device, ret := lib.DeviceGetHandleByIndex(0)
	require.Equal(t, nvml.SUCCESS, ret)
	return driver, lib, device
}

func TestMistakeInAScenarioEndsTheProcess(t *testing.T) {
	for _, line := range []string{
		"powr = 1", "power = lots", "power = square(1, 2)", "power", "[gpus 0]", "[mig 5.0]", "version = 1",
		"fault.nvmlDeviceGetPowr = 3", "fault.* = LOST",
	} {
		cmd := exec.CommandContext(t.Context(), os.Args[0])
		cmd.Env = append(sim.New(t, "h100", "[gpu 0]\n"+line).Env(), "SIM_TEST_INIT="+sim.Library(t))
		out, err := cmd.CombinedOutput()
		require.Error(t, err, line)
		assert.Contains(t, string(out), "scenario.ini:3:", line)
	}
}

func TestCounterCarriesOnAcrossAReloadAndSumsOverLinks(t *testing.T) {
	driver, _, device := connect(t, "h100", "[gpu 0]\nfield.138 = counter(100, 1e6)")
	read := func(scope uint32) uint64 {
		fields := []nvml.FieldValue{{FieldId: 138, ScopeId: scope}}
		require.Equal(t, nvml.SUCCESS, device.GetFieldValues(fields))
		return binary.NativeEndian.Uint64(fields[0].Value[:])
	}
	before := read(0)
	driver.Overlay("[gpu 0]\nfield.138 = counter(100, 0)")
	stopped := read(0)
	assert.Greater(t, stopped, before)
	assert.Equal(t, 18*stopped, read(math.MaxUint32))
	driver.Overlay("[gpu 0]\nfield.138 = counter(7, 0)")
	assert.EqualValues(t, 7, read(0))
}

func TestSamplesAreMeansAndKeepTheirPast(t *testing.T) {
	driver, _, device := connect(t, "h100", "[gpu 0]\nsamples.utilization.period = 1\nutilization.gpu = square(0, 100, 0.25, 0.3)")
	driver.Overlay("[gpu 0]\nsamples.utilization.period = 1\nutilization.gpu = 0")
	_, samples, ret := device.GetSamples(nvml.GPU_UTILIZATION_SAMPLES, 0)
	require.Equal(t, nvml.SUCCESS, ret)
	require.Len(t, samples, 100)
	assert.EqualValues(t, 30, binary.NativeEndian.Uint32(samples[0].SampleValue[:]))

	_, newer, ret := device.GetSamples(nvml.GPU_UTILIZATION_SAMPLES, samples[90].TimeStamp)
	require.Equal(t, nvml.SUCCESS, ret)
	assert.Equal(t, samples[91].TimeStamp, newer[0].TimeStamp)
}

func TestXIDLineIsDeliveredOnce(t *testing.T) {
	driver, lib, device := connect(t, "h100-mig", "[gpu 0]\nxid.early = 13")
	set, _ := lib.EventSetCreate()
	require.Equal(t, nvml.SUCCESS, device.RegisterEvents(nvml.EventTypeXidCriticalError, set))
	const overlay = "[gpu 0]\nxid.early = 13\n[mig 0.1]\nxid.late = 31 x2"
	driver.Overlay(overlay)
	for range 2 {
		event, ret := set.Wait(0)
		require.Equal(t, nvml.SUCCESS, ret)
		assert.EqualValues(t, 31, event.EventData)
		assert.EqualValues(t, 3, event.GpuInstanceId)
	}
	driver.Overlay(overlay)
	_, ret := set.Wait(1)
	assert.Equal(t, nvml.ERROR_TIMEOUT, ret)
	assert.EqualValues(t, 1, driver.Stats().EventSets)
	require.Equal(t, nvml.SUCCESS, set.Free())
	assert.Zero(t, driver.Stats().EventSets)
}

func TestGPMGivesMeansNaNAndErrors(t *testing.T) {
	_, lib, device := connect(t, "h100-mig", "[mig 0.0]\ngpm.3 = nan\nfault.gpm.5 = UNKNOWN")
	var samples [2]nvml.GpmSample
	for i := range samples {
		samples[i], _ = lib.GpmSampleAlloc()
		t.Cleanup(func() { require.Equal(t, nvml.SUCCESS, samples[i].Free()) })
		time.Sleep(time.Duration(i) * 110 * time.Millisecond)
		require.Equal(t, nvml.SUCCESS, device.GpmMigSampleGet(2, samples[i]))
	}
	request := nvml.GpmMetricsGetType{NumMetrics: 3, Sample1: samples[0], Sample2: samples[1]}
	request.Metrics[0].MetricId, request.Metrics[1].MetricId, request.Metrics[2].MetricId = 2, 3, 5
	require.Equal(t, nvml.SUCCESS, lib.GpmMetricsGet(&request))
	assert.InDelta(t, 98, request.Metrics[0].Value, 0)
	assert.True(t, math.IsNaN(request.Metrics[1].Value))
	assert.EqualValues(t, nvml.ERROR_UNKNOWN, request.Metrics[2].NvmlReturn)
}
