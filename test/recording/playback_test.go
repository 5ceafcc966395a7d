package recording_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/test/recording"
	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

// libraryVariable makes the test binary a client of that library, since this process loads the simulator itself.
const libraryVariable = "RECORDING_TEST_LIBRARY"

const (
	memoryTemperature = nvml.FI_DEV_MEMORY_TEMP
	replays           = nvml.FI_DEV_PCIE_REPLAY_COUNTER
	energy            = nvml.FI_DEV_TOTAL_ENERGY_CONSUMPTION
	untouchedField    = nvml.FI_DEV_ECC_SBE_VOL_TOTAL
)

func TestMain(m *testing.M) {
	if library := os.Getenv(libraryVariable); library != "" {
		askEverything(library)
		return
	}
	m.Run()
	sim.RemoveLibrary()
}

func askEverything(library string) {
	lib := nvml.New(nvml.WithLibraryPath(library))
	_ = lib.Init()
	gpu, _ := lib.DeviceGetHandleByIndex(0)
	_, _ = gpu.GetPowerUsage()
	_, _ = gpu.GetClockInfo(nvml.CLOCK_SM)
	_, _ = gpu.GetClockInfo(nvml.CLOCK_MEM)
	_, _ = gpu.GetComputeRunningProcesses()
	_, _ = gpu.GetProcessUtilization(0)
	_, _, _ = gpu.GetSamples(nvml.TOTAL_POWER_SAMPLES, 0)
	_ = gpu.GetFieldValues([]nvml.FieldValue{{FieldId: memoryTemperature}, {FieldId: untouchedField}})
	_ = gpu.GetFieldValues([]nvml.FieldValue{{FieldId: replays}})
	time.Sleep(600 * time.Millisecond)
	_, _ = gpu.GetPowerUsage()
	fmt.Println(lib.Extensions().LookupSymbol("nvmlDeviceGetTemperatureV") == nil)
}

// record returns the scenario, and whether the client found nvmlDeviceGetTemperatureV.
func record(t *testing.T, library, overlay string) (scenario, found string) {
	t.Helper()
	rec, err := recording.Start(sim.Recorder(t), library)
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = slices.Concat(sim.New(t, "h100", overlay).Env(), rec.Env(), []string{libraryVariable + "=" + rec.Library(), "GORACE=atexit_sleep_ms=0"})
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	scenario = filepath.Join(t.TempDir(), "recording")
	require.NoError(t, rec.Save(scenario, recording.Quirks{}))
	require.NoError(t, rec.Close())
	assert.NoFileExists(t, rec.Library())
	return scenario, string(out)
}

func TestWhatTheDriverLacksTheRecorderLacks(t *testing.T) {
	omitted := sim.Omitted(t, "driver-470")
	scenario, found := record(t, sim.Library(t, omitted...), "")
	assert.Equal(t, "false\n", found)
	assert.Equal(t, omitted, sim.Omitted(t, scenario))
}

func TestPlaybackAnswersAnotherClient(t *testing.T) {
	scenario, found := record(t, sim.Library(t), "[gpu 0]\npower = square(100, 200, 1000, 0.0005)\nfault.field.3 = untouched\n"+
		"fault.field.94 = delay 0.03\nclock.memory = unsupported")
	assert.Equal(t, "true\n", found)
	driver := sim.New(t, scenario, "")
	driver.Setenv()
	lib := nvml.New(nvml.WithLibraryPath(sim.Library(t)))
	require.Equal(t, nvml.SUCCESS, lib.Init())
	defer func() { require.Equal(t, nvml.SUCCESS, lib.Shutdown()) }()
	began := time.Now()
	gpu, ret := lib.DeviceGetHandleByIndex(0)
	require.Equal(t, nvml.SUCCESS, ret)
	recent := func(stamp uint64) {
		t.Helper()
		assert.WithinRange(t, time.UnixMicro(int64(stamp)), began.Add(-100*time.Millisecond), time.Now().Add(100*time.Millisecond))
	}

	power, _ := gpu.GetPowerUsage()
	assert.EqualValues(t, 200, power)
	_, ret = gpu.GetClockInfo(nvml.CLOCK_MEM)
	assert.Equal(t, nvml.ERROR_NOT_SUPPORTED, ret)
	clock, _ := gpu.GetClockInfo(nvml.CLOCK_SM)
	assert.EqualValues(t, 1980, clock)
	_, ret = gpu.GetClockInfo(nvml.CLOCK_VIDEO)
	assert.Equal(t, nvml.ERROR_NOT_SUPPORTED, ret, "never asked")

	fields, asked := []nvml.FieldValue{{FieldId: energy}, {FieldId: replays}, {FieldId: untouchedField}, {FieldId: memoryTemperature}}, time.Now()
	require.Equal(t, nvml.SUCCESS, gpu.GetFieldValues(fields))
	assert.Greater(t, time.Since(asked), 29*time.Millisecond)
	assert.EqualValues(t, nvml.ERROR_NOT_SUPPORTED, fields[0].NvmlReturn, "never asked")
	assert.EqualValues(t, 9, binary.NativeEndian.Uint32(fields[1].Value[:]))
	assert.Equal(t, nvml.FieldValue{FieldId: untouchedField}, fields[2])
	assert.EqualValues(t, 55, binary.NativeEndian.Uint32(fields[3].Value[:]))
	recent(uint64(fields[3].Timestamp))

	processes, _ := gpu.GetComputeRunningProcesses()
	require.Len(t, processes, 3)
	assert.Equal(t, nvml.ProcessInfo{Pid: 4103, UsedGpuMemory: 1542 << 20, GpuInstanceId: 1<<32 - 1, ComputeInstanceId: 1<<32 - 1}, processes[2])
	busy, _ := gpu.GetProcessUtilization(0)
	require.Len(t, busy, 1)
	assert.EqualValues(t, 99, busy[0].SmUtil)
	recent(busy[0].TimeStamp)

	time.Sleep(time.Until(began.Add(time.Second)))
	power, _ = gpu.GetPowerUsage()
	assert.EqualValues(t, 100, power, "the last answer holds")
	_, samples, _ := gpu.GetSamples(nvml.TOTAL_POWER_SAMPLES, 0)
	require.Len(t, samples, 120)
	recent(samples[119].TimeStamp)
	_, newer, _ := gpu.GetSamples(nvml.TOTAL_POWER_SAMPLES, samples[109].TimeStamp)
	assert.Len(t, newer, 10)

	driver.Overlay("[gpu 0]\nfault.nvmlDeviceGetPowerUsage = GPU_IS_LOST")
	_, ret = gpu.GetPowerUsage()
	assert.Equal(t, nvml.ERROR_GPU_IS_LOST, ret, "faults can be laid over a recording")
}
