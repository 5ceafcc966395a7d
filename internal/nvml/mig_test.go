//go:build linux && cgo

package nvml

import (
	"testing"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func instancesOf(t *testing.T, gpu device.Handle, want device.Fault) (handles []device.Handle, uuids []string) {
	t.Helper()
	handles, fault := gpu.Instances()
	assert.Equal(t, want, fault)
	for _, h := range handles {
		uuids = append(uuids, h.Identity().UUID)
	}
	return handles, uuids
}

func TestMIGDevicesAreListedWithTheirPlaceAndShare(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	gpu.GetNameFunc = answer("H100")
	gpu.partition(newFakeMIG("MIG-a", 2, 1, 3, 2), nil, newFakeMIG("MIG-b", 2, 0, 3, 1))
	for _, slot := range []int{0, 2} {
		gpu.slots[slot].GetMemoryInfo_v2Func = answer(nvml.Memory_v2{Total: 100, Used: 30})
	}
	handles, _ := instancesOf(t, openOne(t, gpu), device.NoFault)
	require.Len(t, handles, 2)
	assert.Equal(t, device.Identity{
		Kind: device.MIG, UUID: "MIG-a", Name: "H100 MIG 3g.20gb", Model: "H100", DriverVersion: "590.48.01", BusID: "00000000:01:00.0",
		Instance: device.Instance{Profile: "3g.20gb", GPUInstance: 2, ComputeInstance: 1, InstanceShare: 3.0 / 7},
	}, handles[0].Identity())
	assert.True(t, handles[1].Identity().Instance.First)

	second := read(t, handles[0], device.Share, device.MemoryUsed)
	assertValue(t, second, device.Share, 2.0/7)
	assertFault(t, second, device.MemoryUsed, device.Unsupported)
	assertValue(t, read(t, handles[1], device.MemoryUsed), device.MemoryUsed, 30)
}

func TestMIGDeviceKeepsItsHandleUntilItIsReconfigured(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	gpu.GpmQueryDeviceSupportFunc = answer(nvml.GpmSupport{IsSupportedDevice: 1})
	gpu.partition(newFakeMIG("MIG-a", 1, 0, 1, 1), newFakeMIG("MIG-b", 2, 0, 1, 1))
	n := connect(t, gpu)
	h := n.open(0, nil)
	before, _ := instancesOf(t, h, device.NoFault)
	read(t, before[1], device.SMActivity)
	require.Equal(t, 2, n.gpmSamples)

	gpu.slots[1] = newFakeMIG("MIG-b", 2, 0, 2, 2)
	after, _ := instancesOf(t, h, device.NoFault)
	assert.Same(t, before[0], after[0])
	assert.NotSame(t, before[1], after[1])
	assert.Zero(t, n.gpmSamples, "the old handle is closed")
}

func TestUnreadableMIGDeviceMakesTheListIncomplete(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*fakeDevice)
		want  device.Fault
	}{
		"no UUID":         {func(f *fakeDevice) { f.GetUUIDFunc = refuse[string](nvml.ERROR_UNKNOWN) }, device.Failed},
		"no permission":   {func(f *fakeDevice) { f.GetUUIDFunc = refuse[string](nvml.ERROR_NO_PERMISSION) }, device.Forbidden},
		"no instance id":  {func(f *fakeDevice) { f.GetGpuInstanceIdFunc = refuse[int](nvml.ERROR_UNKNOWN) }, device.Failed},
		"being destroyed": {func(f *fakeDevice) { f.GetUUIDFunc = refuse[string](nvml.ERROR_INVALID_ARGUMENT) }, device.NoFault},
	} {
		t.Run(name, func(t *testing.T) {
			gpu := newFakeGPU("GPU-a", 1)
			gpu.partition(newFakeMIG("MIG-a", 1, 0, 1, 1), newFakeMIG("MIG-b", 2, 0, 1, 1))
			c.spoil(gpu.slots[0])
			h := openOne(t, gpu)
			_, uuids := instancesOf(t, h, c.want)
			assert.Equal(t, []string{"MIG-b"}, uuids)

			gpu.slots[0] = newFakeMIG("MIG-a", 1, 0, 1, 1)
			_, uuids = instancesOf(t, h, device.NoFault)
			assert.Equal(t, []string{"MIG-a", "MIG-b"}, uuids)
		})
	}
}

func TestChangeOfMIGModeGivesANewHandle(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	gpu.GetMigModeFunc = func() (int, int, nvml.Return) { return 0, 0, nvml.SUCCESS }
	gpu.GetUtilizationRatesFunc = answer(nvml.Utilization{Gpu: 50})
	n := connect(t, gpu)
	whole := n.open(0, nil)
	gpu.partition()
	partitioned := n.open(0, whole)
	assert.NotSame(t, whole, partitioned)
	assertFault(t, read(t, partitioned, device.Utilization), device.Utilization, device.Unsupported)

	gpu.GetMigModeFunc = func() (int, int, nvml.Return) { return 0, 0, nvml.ERROR_UNKNOWN }
	assert.Same(t, partitioned, n.open(0, partitioned), "a failed call is no change")
}
