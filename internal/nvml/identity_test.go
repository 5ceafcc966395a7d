//go:build linux && cgo

package nvml

import (
	"testing"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func newIdentifiedGPU() *fakeDevice {
	gpu := newFakeGPU("GPU-a", 0x3b)
	gpu.GetNameFunc, gpu.GetSerialFunc, gpu.GetVbiosVersionFunc = answer(" H100\x1b "), answer("165"), answer("96.00")
	gpu.GetMinorNumberFunc = answer(4)
	gpu.GetArchitectureFunc = answer[nvml.DeviceArchitecture](nvml.DEVICE_ARCH_HOPPER)
	gpu.GetVirtualizationModeFunc = answer(nvml.GPU_VIRTUALIZATION_MODE_NONE)
	return gpu
}

var fullIdentity = device.Identity{
	UUID: "GPU-a", Name: "H100\uFFFD", Model: "H100\uFFFD", Serial: "165", Firmware: "96.00", DriverVersion: "590.48.01",
	BusID: "00000000:3B:00.0", Architecture: "hopper", Minor: device.Some(4), BareMetal: true,
}

func TestIdentityIsReadOnce(t *testing.T) {
	gpu := newIdentifiedGPU()
	n := connect(t, gpu)
	h := n.open(0, nil)
	assert.Equal(t, fullIdentity, h.Identity())
	assert.Same(t, h, n.open(0, h))
	assert.Len(t, gpu.GetPciInfoCalls(), 1)
	assert.Len(t, gpu.GetCudaComputeCapabilityCalls(), 1, "unsupported")
}

func TestFailedGPUKeepsItsIdentityAndIsAskedAgainForWhatItLacked(t *testing.T) {
	gpu := newIdentifiedGPU()
	n := connect(t, gpu)
	h := n.open(0, nil)
	gpu.GetPerformanceStateFunc = refuse[nvml.Pstates](nvml.ERROR_GPU_IS_LOST)
	require.ErrorIs(t, h.Read(device.SetOf(device.Power, device.PerformanceState), &device.ResultWriter{}), device.ErrLost)

	gpu.GetPciInfoFunc, gpu.GetPowerUsageFunc = refuse[nvml.PciInfo](nvml.ERROR_UNKNOWN), answer[uint32](1000)
	h = n.open(0, h)
	assert.Equal(t, fullIdentity, h.Identity())
	assertValue(t, read(t, h, device.Power), device.Power, 1)
}

func TestReadingsThatMakeNoSenseForAGPUAreNotAskedFor(t *testing.T) {
	for name, c := range map[string]struct {
		change   func(*fakeDevice)
		excluded device.Reading
	}{
		"shared memory, by name": {func(f *fakeDevice) { f.GetNameFunc = answer("NVIDIA GB10") }, device.MemoryUsed},
		"shared memory, by capability": {func(f *fakeDevice) {
			f.GetCudaComputeCapabilityFunc = func() (int, int, nvml.Return) { return 8, 7, nvml.SUCCESS }
		}, device.PCIeWidth},
		"vGPU guest": {func(f *fakeDevice) {
			f.GetVirtualizationModeFunc = answer(nvml.GPU_VIRTUALIZATION_MODE_VGPU)
		}, device.PCIeReplays},
		"caches count as SRAM": {func(f *fakeDevice) { f.setField(nvml.FI_DEV_ECC_SBE_VOL_L1, 0, 1) }, device.L1Corrected},
	} {
		t.Run(name, func(t *testing.T) {
			gpu := newAnsweringGPU(1)
			c.change(gpu)
			assertFault(t, read(t, openOne(t, gpu), c.excluded), c.excluded, device.Unsupported)
		})
	}
}

func TestFactThatFailsForAPassingReasonIsAskedForUntilItComes(t *testing.T) {
	const timeout = nvml.ERROR_TIMEOUT
	for name, spoil := range map[string]func(*fakeDevice){
		"bus id":         func(f *fakeDevice) { f.GetPciInfoFunc = refuse[nvml.PciInfo](timeout) },
		"name":           func(f *fakeDevice) { f.GetNameFunc = refuse[string](timeout) },
		"serial":         func(f *fakeDevice) { f.GetSerialFunc = refuse[string](timeout) },
		"firmware":       func(f *fakeDevice) { f.GetVbiosVersionFunc = refuse[string](timeout) },
		"minor":          func(f *fakeDevice) { f.GetMinorNumberFunc = refuse[int](timeout) },
		"architecture":   func(f *fakeDevice) { f.GetArchitectureFunc = refuse[nvml.DeviceArchitecture](timeout) },
		"virtualization": func(f *fakeDevice) { f.GetVirtualizationModeFunc = refuse[nvml.GpuVirtualizationMode](timeout) },
		"bus id, before a forbidden fact": func(f *fakeDevice) {
			f.GetPciInfoFunc = refuse[nvml.PciInfo](timeout)
			f.GetCudaComputeCapabilityFunc = func() (int, int, nvml.Return) { return 0, 0, nvml.ERROR_NO_PERMISSION }
		},
	} {
		t.Run(name, func(t *testing.T) {
			gpu, healthy := newIdentifiedGPU(), newIdentifiedGPU()
			spoil(gpu)
			n := connect(t, gpu)
			var h device.Handle
			for range 20 {
				h = n.open(0, h)
			}
			require.NotEqual(t, fullIdentity, h.Identity())
			assert.Len(t, gpu.GetCudaComputeCapabilityCalls(), 1, "the other facts are not asked for again")

			gpu.GetPciInfoFunc, gpu.GetNameFunc, gpu.GetSerialFunc = healthy.GetPciInfoFunc, healthy.GetNameFunc, healthy.GetSerialFunc
			gpu.GetVbiosVersionFunc, gpu.GetMinorNumberFunc = healthy.GetVbiosVersionFunc, healthy.GetMinorNumberFunc
			gpu.GetArchitectureFunc, gpu.GetVirtualizationModeFunc = healthy.GetArchitectureFunc, healthy.GetVirtualizationModeFunc
			assert.Same(t, h, n.open(0, h))
			assert.Equal(t, fullIdentity, h.Identity())
		})
	}
}

func TestFactOfACorruptInfoROMIsGivenUp(t *testing.T) {
	gpu := newIdentifiedGPU()
	gpu.GetSerialFunc = refuse[string](nvml.ERROR_CORRUPTED_INFOROM)
	n := connect(t, gpu)
	var h device.Handle
	for range 20 {
		h = n.open(0, h)
	}
	assert.Len(t, gpu.GetSerialCalls(), 5)
}

func TestDriverVersionIsAskedForUntilItComes(t *testing.T) {
	n := connect(t, newIdentifiedGPU())
	n.versionRet = nvml.ERROR_TIMEOUT
	require.NoError(t, n.lib.Init())
	h := n.open(0, nil)
	assert.Empty(t, h.Identity().DriverVersion)
	n.versionRet = nvml.SUCCESS
	assert.Equal(t, fullIdentity, n.open(0, h).Identity())
}

func TestMIGDeviceGetsTheFactsThatComeLate(t *testing.T) {
	gpu, instance := newFakeGPU("GPU-a", 1), newFakeMIG("MIG-a", 1, 0, 2, 2)
	gpu.partition(instance)
	pci, name := gpu.GetPciInfoFunc, instance.GetNameFunc
	gpu.GetPciInfoFunc, instance.GetNameFunc = refuse[nvml.PciInfo](nvml.ERROR_UNKNOWN), refuse[string](nvml.ERROR_UNKNOWN)
	n := connect(t, gpu)
	var h device.Handle
	for range 20 {
		h = n.open(0, h)
		instancesOf(t, h, device.NoFault)
	}
	gpu.GetPciInfoFunc, instance.GetNameFunc = pci, name
	handles, _ := instancesOf(t, n.open(0, h), device.NoFault)
	assert.Equal(t, "00000000:01:00.0", handles[0].Identity().BusID)
	assert.Equal(t, "2g.20gb", handles[0].Identity().Instance.Profile)
}

func TestGPUThatMovesDownKeepsItsHandleAndGetsItsNewIndex(t *testing.T) {
	gpu := newFakeGPU("GPU-b", 2)
	gpu.partition(newFakeMIG("MIG-a", 1, 0, 1, 1))
	n := connect(t, newFakeGPU("GPU-a", 1), gpu)
	h := n.open(1, nil)
	instancesOf(t, h, device.NoFault)

	n.gpus = n.gpus[1:]
	assert.Same(t, h, n.open(0, h))
	assert.Zero(t, h.Identity().Index)
	handles, _ := instancesOf(t, h, device.NoFault)
	assert.Zero(t, handles[0].Identity().Index)
}

// withTwoLinks returns a GPU with a serial and two links that are up. A handle that has read them calls them down, not
// unknown, if they later go unanswered. That shows whether the handle's state has passed to another.
func withTwoLinks(t *testing.T) (node, device.Handle) {
	t.Helper()
	gpu := newFakeGPU("GPU-same", 1)
	gpu.GetSerialFunc = answer("first")
	gpu.setLinks(1, 1)
	n := connect(t, gpu, newFakeGPU("GPU-same", 2))
	h := n.open(0, nil)
	assertValue(t, readSet(t, h, linkReadings), device.NVLinksUp, 2)
	return n, h
}

func TestGPUWithTheSameUUIDInheritsNothing(t *testing.T) {
	for name, c := range map[string]struct {
		remove func(n node)
		busID  string
	}{
		"it has its own driver handle": {func(n node) { n.gpus = n.gpus[1:] }, "00000000:02:00.0"},
		"it does not give its bus id": {func(n node) {
			n.gpus = n.gpus[1:]
			n.gpus[0].GetPciInfoFunc = refuse[nvml.PciInfo](nvml.ERROR_UNKNOWN)
		}, ""},
		"it takes over the driver handle": {func(n node) {
			reused, second := n.gpus[0], n.gpus[1]
			reused.GetPciInfoFunc, reused.GetSerialFunc, reused.fields = second.GetPciInfoFunc, second.GetSerialFunc, second.fields
			n.gpus = n.gpus[:1]
		}, "00000000:02:00.0"},
	} {
		t.Run(name, func(t *testing.T) {
			n, first := withTwoLinks(t)
			c.remove(n)
			second := n.open(0, first)
			assert.NotSame(t, first, second)
			assert.Equal(t, device.Identity{UUID: "GPU-same", BusID: c.busID, DriverVersion: n.version}, second.Identity())
			assertFault(t, readSet(t, second, linkReadings), device.NVLinksDown, device.Unsupported)
		})
	}
}

func TestGPUWithANewDriverHandleKeepsWhatItHasShown(t *testing.T) {
	n, before := withTwoLinks(t)
	n.gpus[0] = newFakeGPU("GPU-same", 1)
	assertValue(t, readSet(t, n.open(0, before), linkReadings), device.NVLinksDown, 2)
}
