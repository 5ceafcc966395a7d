//go:build linux && cgo

package sim_test

import (
	"testing"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func gpuAt(t *testing.T, lib nvml.Interface, index int) nvml.Device {
	t.Helper()
	gpu, ret := lib.DeviceGetHandleByIndex(index)
	require.Equal(t, nvml.SUCCESS, ret)
	return gpu
}

func TestPCIInfoFailsUntilTheFaultIsRemoved(t *testing.T) {
	driver, _, gpu := connect(t, "h100", "[gpu 0]\nfault.nvmlDeviceGetPciInfo* = UNKNOWN")
	_, ret := gpu.GetPciInfo()
	assert.Equal(t, nvml.ERROR_UNKNOWN, ret)
	driver.Overlay("")
	_, ret = gpu.GetPciInfo()
	assert.Equal(t, nvml.SUCCESS, ret)
}

func TestRemovingAGPUMovesLaterOnesDownWithTheirHandlesAndEvents(t *testing.T) {
	const removed = "[gpu 0]\nremove = true\n"
	driver, lib, first := connect(t, "h100x8", "")
	fourth := gpuAt(t, lib, 3)
	set, ret := register(t, lib, fourth, nvml.EventTypeXidCriticalError)
	require.Equal(t, nvml.SUCCESS, ret)

	driver.Overlay(removed + "[gpu 3]\nxid.late = 79")
	count, _ := lib.DeviceGetCount()
	assert.Equal(t, 7, count)
	assert.True(t, gpuAt(t, lib, 2) == fourth) //nolint:testifylint // Handles are compared by address.
	_, ret = first.GetUUID()
	assert.Equal(t, nvml.ERROR_GPU_IS_LOST, ret)
	event, ret := set.Wait(0)
	require.Equal(t, nvml.SUCCESS, ret)
	assert.True(t, event.Device == fourth) //nolint:testifylint // Handles are compared by address.
}

func TestTwoGPUsCanShareAUUIDOrABusID(t *testing.T) {
	_, lib, _ := connect(t, "h100x8", "[gpu 0-1]\nuuid = GPU-same\n[gpu 2-3]\npci.bus_id = 00000000:77:00.0")
	var (
		uuids [4]string
		buses [4]uint32
	)
	for index := range uuids {
		uuids[index], _ = gpuAt(t, lib, index).GetUUID()
		pci, _ := gpuAt(t, lib, index).GetPciInfo()
		buses[index] = pci.Bus
	}
	assert.Equal(t, []string{"GPU-same", "GPU-same"}, uuids[:2])
	assert.NotEqual(t, uuids[2], uuids[3])
	assert.Equal(t, [4]uint32{0x18, 0x2A, 0x77, 0x77}, buses)
}

func TestOneMIGDeviceCanBeUnreadable(t *testing.T) {
	_, _, gpu := connect(t, "h100-mig", "[mig 0.1]\nfault.* = UNKNOWN")
	for slot, want := range []nvml.Return{nvml.SUCCESS, nvml.ERROR_UNKNOWN, nvml.SUCCESS} {
		instance, ret := gpu.GetMigDeviceHandleByIndex(slot)
		require.Equal(t, nvml.SUCCESS, ret)
		_, ret = instance.GetUUID()
		assert.Equal(t, want, ret, "slot %d", slot)
	}
}
