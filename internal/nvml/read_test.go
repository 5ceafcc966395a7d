//go:build linux && cgo

package nvml

import (
	"encoding/binary"
	"maps"
	"math"
	"reflect"
	"testing"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func TestEveryReadingThatIsNotDerivedHasASource(t *testing.T) {
	want := device.Everything().Without(device.Derived())
	assert.Empty(t, want.Without(Readings()).String(), "these have no source")
	assert.Empty(t, Readings().Without(want).String(), "these are derived, and need no source")
}

// newAnsweringGPU returns a GPU whose getters succeed with the number n in every result.
func newAnsweringGPU(n uint64) *fakeDevice {
	var fill func(v reflect.Value)
	fill = func(v reflect.Value) {
		switch {
		case !v.CanSet():
		case v.CanInt():
			v.SetInt(int64(n))
		case v.CanUint():
			v.SetUint(n)
		case v.Kind() == reflect.Struct:
			for _, field := range v.Fields() {
				fill(field)
			}
		}
	}
	gpu := newFakeDevice("")
	getFields := gpu.GetFieldValuesFunc
	gpu.setEveryGetter(nvml.SUCCESS, fill)
	gpu.GetUUIDFunc, gpu.GetFieldValuesFunc = answer("GPU-a"), getFields
	gpu.GetMigModeFunc = func() (int, int, nvml.Return) { return 0, 0, nvml.SUCCESS }
	gpu.GetMemoryInfo_v2Func = answer(nvml.Memory_v2{Total: 4, Reserved: 1, Used: 1, Free: 2})
	gpu.temperature, gpu.fabric = device.Some(int32(n)), device.Some(nvml.GpuFabricInfo_v3{State: nvml.GPU_FABRIC_STATE_COMPLETED})
	return gpu
}

func TestEachProbeGivesTheReadingsOfItsRow(t *testing.T) {
	for _, p := range probes {
		var out device.ResultWriter
		// No one number is within the bounds of every unit.
		for _, n := range []uint64{1, 50} {
			d := openOne(t, newAnsweringGPU(n)).(*handle)
			d.fields.links, d.read = device.Some(1), readState{out: &out, want: device.Everything()}
			_ = p.read(d) // it may refuse one of the numbers
		}
		assert.Equal(t, p.readings.String(), out.Present().String(), p.symbol)
	}
}

func TestEachFieldGivesTheReadingOfItsRow(t *testing.T) {
	for _, f := range fields {
		gpu := newFakeGPU("GPU-a", 1)
		gpu.setField(nvml.FI_DEV_NVLINK_LINK_COUNT, 0, 1)
		gpu.setField(nvml.FI_DEV_C2C_LINK_COUNT, 0, 1)
		gpu.setField(f.id, 0, 1)
		if f.reading == device.LinkEffectiveBER || f.reading == device.LinkSymbolBER {
			gpu.setField(f.id, 0, 0x100) // 1e-0
		}
		gpu.GetArchitectureFunc = answer[nvml.DeviceArchitecture](nvml.DEVICE_ARCH_VOLTA)
		result := read(t, openOne(t, gpu), f.reading)
		assert.Equal(t, map[int]float64{0: f.unit.times / f.unit.over}, maps.Collect(result.Each(f.reading)), "%s", f.reading)
	}
}

func TestDevicesThatAnswerEverythingGiveEveryReading(t *testing.T) {
	var got device.Set
	collect := func(h device.Handle) {
		first := readSet(t, h, Readings())
		got = got.Or(first.Present())
		ageGPMSample(h)
		var out device.ResultWriter
		require.NoError(t, h.Read(Readings(), &out))
		h.Clients(Readings(), &out, func() bool { return false })
		got = got.Or(out.Present())
	}
	for _, number := range []uint64{1, 50} {
		whole, partitioned := newAnsweringGPU(number), newFakeGPU("GPU-b", 2)
		whole.GetArchitectureFunc = answer[nvml.DeviceArchitecture](nvml.DEVICE_ARCH_VOLTA)
		whole.setLinks(1)
		whole.setField(nvml.FI_DEV_C2C_LINK_COUNT, 0, 1)
		whole.processes = map[string][]nvml.ProcessInfo{computeList: {{Pid: 10}}}
		for _, f := range fields {
			whole.setField(f.id, 0, 1)
		}
		partitioned.partition(newFakeMIG("MIG-a", 1, 0, 1, 1))
		n := connect(t, whole, partitioned)
		n.gpmValues = map[nvml.GpmMetricId]float64{}
		for _, m := range gpmMetrics {
			n.gpmValues[m.id] = 1
		}
		collect(n.open(0, nil))
		instances, _ := n.open(1, nil).Instances()
		collect(instances[0])
	}
	assert.Empty(t, Readings().Without(got).String())
}

func TestReadingsAreInBaseUnits(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	gpu.GetPowerUsageFunc = answer[uint32](250_500)
	gpu.GetUtilizationRatesFunc = answer(nvml.Utilization{Gpu: 75, Memory: 20})
	gpu.GetClockInfoFunc = func(nvml.ClockType) (uint32, nvml.Return) { return 1980, nvml.SUCCESS }
	gpu.GetPcieThroughputFunc = func(nvml.PcieUtilCounter) (uint32, nvml.Return) { return 3, nvml.SUCCESS }
	gpu.GetMarginTemperatureFunc = answer(nvml.MarginTemperature{MarginTemperature: -3})
	gpu.setField(nvml.FI_DEV_TOTAL_ENERGY_CONSUMPTION, 0, 1500)
	gpu.setField(nvml.FI_DEV_PERF_POLICY_THERMAL, 0, 2_500_000_000)
	gpu.setLinks(1)
	gpu.setField(nvml.FI_DEV_NVLINK_THROUGHPUT_DATA_TX, 0, 2)
	gpu.setField(nvml.FI_DEV_NVLINK_COUNT_RCV_BYTES, 0, 2)
	result := readSet(t, openOne(t, gpu), Readings())
	for r, want := range map[device.Reading]float64{
		device.Power: 250.5, device.Utilization: 0.75, device.BandwidthUtilization: 0.2, device.SMClock: 1.98e9,
		device.PCIeTransmitRate: 3072, device.TemperatureMargin: -3, device.Energy: 1.5, device.ThermalViolation: 2.5,
		device.NVLinkTransmitted: 2048, device.NVLinkReceived: 2,
	} {
		assertValue(t, result, r, want)
	}
}

func TestPlaceholdersAreUnsupportedAndImpossibleValuesRejected(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	gpu.temperature = device.Some[int32](0)
	gpu.GetBAR1MemoryInfoFunc = answer(nvml.BAR1Memory{})
	gpu.GetTemperatureThresholdFunc = func(nvml.TemperatureThresholds) (uint32, nvml.Return) {
		return math.MaxUint32 - 1, nvml.SUCCESS // an offset of -2
	}
	gpu.GetPowerUsageFunc = answer[uint32](math.MaxUint32)
	gpu.GetUtilizationRatesFunc = answer(nvml.Utilization{Gpu: 101})
	gpu.GetPerformanceStateFunc = answer(nvml.PSTATE_UNKNOWN)
	gpu.GetMemoryInfo_v2Func = answer(nvml.Memory_v2{Total: 100, Used: 101})
	gpu.setField(nvml.FI_DEV_PCIE_COUNT_FATAL_ERROR, 0, math.MaxUint64)
	result := readSet(t, openOne(t, gpu), Readings())
	for _, r := range []device.Reading{device.Temperature, device.BAR1Used, device.SlowdownTemperature} {
		assertFault(t, result, r, device.Unsupported)
	}
	for _, r := range []device.Reading{
		device.Power, device.Utilization, device.PerformanceState, device.MemoryUsed, device.PCIeFatalErrors,
	} {
		assertFault(t, result, r, device.Rejected)
	}
	assertValue(t, result, device.BandwidthUtilization, 0)
}

func TestReadingIsBoundedByTheDevicesOwnLimit(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	gpu.GetPowerUsageFunc, gpu.GetEnforcedPowerLimitFunc = answer[uint32](593_000), answer[uint32](160_000)
	gpu.GetCurrPcieLinkWidthFunc, gpu.GetMaxPcieLinkWidthFunc = answer(16), answer(8)
	h := openOne(t, gpu)
	result := read(t, h, device.Power, device.PCIeWidth, device.PCIeMaxWidth)
	assertFault(t, result, device.Power, device.Rejected)
	assertFault(t, result, device.PCIeWidth, device.Rejected)

	gpu.GetEnforcedPowerLimitFunc = answer[uint32](700_000)
	assertValue(t, read(t, h, device.Power), device.Power, 593)
}

func TestOnlyCallsThatCanGiveSomethingNewAreRepeated(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	gpu.GetMaxPcieLinkWidthFunc = answer(16)
	gpu.GetCurrPcieLinkWidthFunc = refuse[int](nvml.ERROR_TIMEOUT)
	gpu.GetPerformanceStateFunc = answer(nvml.PSTATE_0)
	n := connect(t, gpu)
	n.missing = []string{"nvmlDeviceGetEncoderUtilization"}
	h := n.open(0, nil)
	want := []device.Reading{device.PCIeMaxWidth, device.PCIeWidth, device.Power, device.PerformanceState, device.EncoderUtilization}
	read(t, h, want...)
	gpu.GetPerformanceStateFunc = refuse[nvml.Pstates](nvml.ERROR_NOT_SUPPORTED)
	read(t, h, want...)
	result := read(t, h, want...)

	assertValue(t, result, device.PCIeMaxWidth, 16)
	assert.Len(t, gpu.GetMaxPcieLinkWidthCalls(), 1, "static")
	assertFault(t, result, device.Power, device.Unsupported)
	assert.Len(t, gpu.GetPowerUsageCalls(), 1, "unsupported")
	assertFault(t, result, device.EncoderUtilization, device.Missing)
	assert.Empty(t, gpu.GetEncoderUtilizationCalls(), "missing")
	assertFault(t, result, device.PCIeWidth, device.Failed)
	assert.Len(t, gpu.GetCurrPcieLinkWidthCalls(), 3, "failing")
	assert.Len(t, gpu.GetPerformanceStateCalls(), 3, "unsupported after it has worked")
	assert.Empty(t, gpu.GetUtilizationRatesCalls(), "not wanted")
}

func TestProbeIsTheFallbackForAField(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	gpu.GetTotalEnergyConsumptionFunc = answer[uint64](2000)
	gpu.setField(nvml.FI_DEV_TOTAL_ENERGY_CONSUMPTION, 0, 1000)
	h := openOne(t, gpu)
	assertValue(t, read(t, h, device.Energy), device.Energy, 1)
	assert.Empty(t, gpu.GetTotalEnergyConsumptionCalls())
	clear(gpu.fields)
	assertValue(t, read(t, h, device.Energy), device.Energy, 2)
}

func TestOlderMemoryCallLeavesOutTheReservation(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	gpu.GetMemoryInfo_v2Func = answer(nvml.Memory_v2{Total: 100, Reserved: 10, Used: 30, Free: 60})
	gpu.GetMemoryInfoFunc = answer(nvml.Memory{Total: 100, Used: 40, Free: 60})
	h := openOne(t, gpu)
	assertValue(t, read(t, h, device.MemoryUtilization), device.MemoryUtilization, 0.3)
	gpu.GetMemoryInfo_v2Func = refuse[nvml.Memory_v2](nvml.ERROR_UNKNOWN)
	assertValue(t, read(t, h, device.MemoryUsed), device.MemoryUsed, 30)
}

func TestGPUFailsAsAWholeOnlyIfItIsLostOrAnswersNothing(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	h := openOne(t, gpu)
	gpu.setEveryGetter(nvml.ERROR_UNKNOWN, func(reflect.Value) {})
	assertFault(t, read(t, h, device.Power, device.PerformanceState), device.Power, device.Failed)
	require.ErrorContains(t, h.Read(Readings(), &device.ResultWriter{}), "the GPU does not answer")

	gpu = newFakeGPU("GPU-a", 1)
	gpu.GetUtilizationRatesFunc = refuse[nvml.Utilization](nvml.ERROR_GPU_IS_LOST)
	require.ErrorIs(t, openOne(t, gpu).Read(Readings(), &device.ResultWriter{}), device.ErrLost)
	assert.Empty(t, gpu.GetPowerUsageCalls(), "a lost GPU gets no further call")
}

func TestResetRequiredStandsInForTheRecoveryAction(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	gpu.GetPowerUsageFunc = refuse[uint32](nvml.ERROR_RESET_REQUIRED)
	assertValue(t, read(t, openOne(t, gpu), device.Power, device.RecoveryAction), device.RecoveryAction, 1)
}

func TestEachFanHasItsOwnValueOrFault(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	speeds := []uint32{30, 999, 110}
	gpu.GetFanSpeed_v2Func = func(fan int) (uint32, nvml.Return) {
		if fan >= len(speeds) {
			return 0, nvml.ERROR_INVALID_ARGUMENT
		}
		return speeds[fan], nvml.SUCCESS
	}
	h := openOne(t, gpu)
	result := read(t, h, device.Fan)
	assert.Equal(t, map[int]float64{0: 0.3, 2: 1.1}, maps.Collect(result.Each(device.Fan)))
	assert.Equal(t, device.Rejected, result.Faults[device.Fan])

	speeds[1] = 0
	before := len(gpu.GetFanSpeed_v2Calls())
	result = read(t, h, device.Fan)
	assert.Equal(t, map[int]float64{0: 0.3, 1: 0, 2: 1.1}, maps.Collect(result.Each(device.Fan)))
	assert.Equal(t, device.NoFault, result.Faults[device.Fan])
	assert.Len(t, gpu.GetFanSpeed_v2Calls(), before+3, "fans that do not exist are asked for once")
}

func TestFabricState(t *testing.T) {
	const completed = nvml.GPU_FABRIC_STATE_COMPLETED
	for name, c := range map[string]struct {
		model string
		info  nvml.GpuFabricInfo_v3
		want  device.Fabric
	}{
		"joined":     {"H100", nvml.GpuFabricInfo_v3{State: completed}, device.FabricHealthy},
		"needed":     {"H100", nvml.GpuFabricInfo_v3{State: nvml.GPU_FABRIC_STATE_NOT_STARTED}, device.FabricJoining},
		"not needed": {"GB200", nvml.GpuFabricInfo_v3{State: nvml.GPU_FABRIC_STATE_NOT_STARTED}, device.FabricUnused},
		"joined with error": {
			"H100", nvml.GpuFabricInfo_v3{State: completed, Status: uint32(nvml.ERROR_NOT_SUPPORTED)}, device.FabricUnhealthy,
		},
		"slow": {"H100", nvml.GpuFabricInfo_v3{State: completed, HealthMask: 1}, device.FabricLimited},
	} {
		t.Run(name, func(t *testing.T) {
			gpu := newFakeGPU("GPU-a", 1)
			gpu.GetNameFunc, gpu.fabric = answer(c.model), device.Some(c.info)
			assertValue(t, read(t, openOne(t, gpu), device.FabricHealth), device.FabricHealth, float64(c.want))
		})
	}
}

func TestGPMGivesMeansFromTheSecondSampleOn(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	gpu.GpmQueryDeviceSupportFunc = answer(nvml.GpmSupport{IsSupportedDevice: 1})
	n := connect(t, gpu)
	n.gpmValues = map[nvml.GpmMetricId]float64{
		nvml.GPM_METRIC_SM_UTIL: 100.4, nvml.GPM_METRIC_FP16_UTIL: math.NaN(), nvml.GPM_METRIC_PCIE_TX_PER_SEC: 2,
	}
	h := n.open(0, nil)
	assertFault(t, readSet(t, h, Readings()), device.SMActivity, device.NoFault)
	ageGPMSample(h)
	result := readSet(t, h, Readings())
	assertValue(t, result, device.SMActivity, 1)
	assertFault(t, result, device.FP16Activity, device.Rejected)
	assertFault(t, result, device.FP64Activity, device.Unsupported)
	assertValue(t, result, device.PCIeTransmitRate, 2<<20)
	assertValue(t, result, device.PCIeTransmitted, (2<<20)*result.Opt(device.ProfilingWindow).Value)

	h.Close()
	assert.Zero(t, n.gpmSamples)
}

func TestSamplesLeaveOutPaddingAndImpossibleValues(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	gpu.GetEnforcedPowerLimitFunc = answer[uint32](160_000)
	for stamp, milliwatts := range []uint32{90_000, 100_000, math.MaxUint32, 593_000} {
		sample := nvml.Sample{TimeStamp: uint64(stamp)}
		binary.NativeEndian.PutUint32(sample.SampleValue[:], milliwatts)
		gpu.samples = append(gpu.samples, sample)
	}
	assert.Equal(t, []device.Sample{{Stamp: 1, Value: 100}}, openOne(t, gpu).Samples(device.Power, 0))
}
