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
		"vGPU guest":           {func(f *fakeDevice) { f.GetVirtualizationModeFunc = answer(nvml.GPU_VIRTUALIZATION_MODE_VGPU) }, device.PCIeReplays},
		"caches count as SRAM": {func(f *fakeDevice) { f.setField(nvml.FI_DEV_ECC_SBE_VOL_L1, 0, 1) }, device.L1Corrected},
	} {
		t.Run(name, func(t *testing.T) {
			gpu := newAnsweringGPU(1)
			c.change(gpu)
			assertFault(t, read(t, openOne(t, gpu), c.excluded), c.excluded, device.Unsupported)
		})
	}
}
