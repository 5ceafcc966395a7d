//go:build linux && cgo

package nvml

import (
	"maps"
	"testing"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/stretchr/testify/assert"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func TestEachLinkIsUpDownOrUnknown(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	gpu.setLinks(nvml.NVLINK_STATE_ACTIVE, nvml.NVLINK_STATE_INACTIVE, nvml.NVLINK_STATE_SLEEP, 3, 0)
	delete(gpu.fields, [2]uint32{nvml.FI_DEV_NVLINK_GET_STATE, 4})
	h := openOne(t, gpu)
	result := readSet(t, h, linkReadings)
	assert.Equal(t, map[int]float64{0: 1, 1: 0, 2: 1, 3: 0}, maps.Collect(result.Each(device.NVLinkUp)))
	assertValue(t, result, device.NVLinksUp, 2)
	assertValue(t, result, device.NVLinksDown, 2)

	delete(gpu.fields, [2]uint32{nvml.FI_DEV_NVLINK_GET_STATE, 0})
	result = readSet(t, h, linkReadings)
	assert.Equal(t, map[int]float64{0: 0, 1: 0, 2: 1, 3: 0}, maps.Collect(result.Each(device.NVLinkUp)), "link 0 has stopped answering")
}

func TestLinkStatesComeFromACallForEachWhereTheFieldIsUnsupported(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	gpu.setField(nvml.FI_DEV_NVLINK_LINK_COUNT, 0, 2)
	gpu.GetNvLinkStateFunc = func(link int) (nvml.EnableState, nvml.Return) { return nvml.EnableState(link), nvml.SUCCESS }
	assert.Equal(t, map[int]float64{0: 0, 1: 1}, maps.Collect(readSet(t, openOne(t, gpu), linkReadings).Each(device.NVLinkUp)))
}

func TestGPUWithoutLinksIsAskedOnce(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	h := openOne(t, gpu)
	for range 2 {
		assertFault(t, readSet(t, h, allNVLink), device.NVLinksUp, device.Unsupported)
	}
	assert.Len(t, gpu.GetFieldValuesCalls(), 1)
}

func TestFarEndOfALinkIsAskedForOnceItIsUp(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	gpu.setLinks(1, 0)
	gpu.GetNvLinkRemotePciInfoFunc = func(link int) (nvml.PciInfo, nvml.Return) {
		return nvml.PciInfo{Bus: 0x20 + uint32(link)}, nvml.SUCCESS
	}
	h := openOne(t, gpu)
	readSet(t, h, linkReadings)
	first := h.NVLinkEnds()
	gpu.setLinks(0, 1)
	readSet(t, h, linkReadings)
	assert.Equal(t, map[int]device.NVLinkEnd{0: {BusID: "00000000:20:00.0"}, 1: {BusID: "00000000:21:00.0"}}, h.NVLinkEnds())
	assert.Len(t, first, 1, "a map that has been returned does not change")
	assert.Len(t, gpu.GetNvLinkRemotePciInfoCalls(), 2)
}

func TestFarEndAtASwitchHasItsBusIDAndPortUnlessThoseArePlaceholders(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	gpu.setLinks(1, 1, 1, 1)
	gpu.GetNvLinkRemoteDeviceTypeFunc = func(int) (nvml.IntNvLinkDeviceType, nvml.Return) {
		return nvml.NVLINK_DEVICE_TYPE_SWITCH, nvml.SUCCESS
	}
	gpu.GetNvLinkRemotePciInfoFunc = func(link int) (nvml.PciInfo, nvml.Return) {
		return []nvml.PciInfo{{Bus: 0x84}, {Bus: 0x85}, {Domain: 0xFFFFFFFF, Bus: 0xFF, Device: 0xFF}, {}}[link], nvml.SUCCESS
	}
	gpu.setField(nvml.FI_DEV_NVLINK_REMOTE_NVLINK_ID, 0, 30)
	h := openOne(t, gpu)
	for range 2 {
		readSet(t, h, linkReadings)
		assert.Equal(t, map[int]device.NVLinkEnd{
			0: {Switch: true, BusID: "00000000:84:00.0", Link: device.Some(30)}, 1: {Switch: true, BusID: "00000000:85:00.0"},
			2: {Switch: true}, 3: {Switch: true},
		}, h.NVLinkEnds())
	}
	assert.Len(t, gpu.GetNvLinkRemotePciInfoCalls(), 4)
}

func TestOnlyTheGPUsOfARackShareTheirSwitches(t *testing.T) {
	for name, want := range map[string]bool{"NVIDIA GB200": true, "NVIDIA GB300": true, "NVIDIA B200": false, "NVIDIA GB10": false} {
		gpu := newFakeGPU("GPU-a", 1)
		gpu.GetNameFunc = answer(name)
		assert.Equal(t, want, openOne(t, gpu).Identity().RackFabric, name)
	}
}

func TestBitErrorRatioIsUnpacked(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	gpu.setLinks(1, 1, 1, 1, 1)
	for link, packed := range []uint64{0x30C, 0xFFF, 0, 0x500, 1<<64 - 1} {
		gpu.setField(nvml.FI_DEV_NVLINK_COUNT_EFFECTIVE_BER, uint32(link), packed)
	}
	result := read(t, openOne(t, gpu), device.LinkEffectiveBER)
	assert.Equal(t, map[int]float64{0: 3e-12, 1: 0, 2: 0}, maps.Collect(result.Each(device.LinkEffectiveBER)))
	assert.Equal(t, device.Rejected, result.Faults[device.LinkEffectiveBER])
}

func TestCountersAreAskedForAgainOnceTheLinksHaveTrained(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	gpu.setLinks(0, 0)
	h := openOne(t, gpu)
	assertFault(t, readSet(t, h, allNVLink), device.LinkCRCErrors, device.Unsupported)
	gpu.setLinks(1, 1)
	gpu.setField(nvml.FI_DEV_NVLINK_ERROR_DL_CRC, 1, 7)
	readSet(t, h, allNVLink)
	result := readSet(t, h, allNVLink)
	assert.Equal(t, map[int]float64{1: 7}, maps.Collect(result.Each(device.LinkCRCErrors)))
}
