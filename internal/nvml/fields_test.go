//go:build linux && cgo

package nvml

import (
	"encoding/binary"
	"math"
	"testing"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/stretchr/testify/assert"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func TestUntouchedFieldIsAbsentAndAskedForAgain(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	gpu.fields[[2]uint32{nvml.FI_DEV_PCIE_COUNT_FATAL_ERROR, 0}] = nvml.FieldValue{}
	h := openOne(t, gpu)
	assertFault(t, read(t, h, device.PCIeFatalErrors), device.PCIeFatalErrors, device.Unsupported)
	gpu.setField(nvml.FI_DEV_PCIE_COUNT_FATAL_ERROR, 0, 2)
	assertValue(t, read(t, h, device.PCIeFatalErrors), device.PCIeFatalErrors, 2)
}

func TestFieldIsDecodedByItsType(t *testing.T) {
	value := func(kind nvml.ValueType, bits uint64) float64 {
		entry := nvml.FieldValue{ValueType: uint32(kind)}
		binary.NativeEndian.PutUint64(entry.Value[:], bits)
		return valueOf(&entry)
	}
	assert.InDelta(t, 7, value(nvml.VALUE_TYPE_DOUBLE, math.Float64bits(7)), 0)
	assert.InDelta(t, 7, value(nvml.VALUE_TYPE_DOUBLE, 7), 0, "an integer that is typed as a double")
	assert.InDelta(t, 7, value(nvml.VALUE_TYPE_UNSIGNED_INT, 0xBAD<<32|7), 0)
	assert.InDelta(t, -1, value(nvml.VALUE_TYPE_SIGNED_INT, math.MaxUint32), 0)
	assert.True(t, math.IsNaN(value(nvml.VALUE_TYPE_UNSIGNED_INT, math.MaxUint32)))
	assert.True(t, math.IsNaN(value(nvml.VALUE_TYPE_UNSIGNED_SHORT, math.MaxUint16)))
	assert.True(t, math.IsNaN(value(99, 7)))
}

func TestCounterKeepsToTheFieldThatFirstGaveIt(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	gpu.setLinks(1)
	gpu.setField(nvml.FI_DEV_NVLINK_COUNT_XMIT_BYTES, 0, 5)
	gpu.setField(nvml.FI_DEV_NVLINK_THROUGHPUT_DATA_TX, 0, 9)
	h := openOne(t, gpu)
	assertValue(t, read(t, h, device.NVLinkTransmitted), device.NVLinkTransmitted, 5)
	delete(gpu.fields, [2]uint32{nvml.FI_DEV_NVLINK_COUNT_XMIT_BYTES, 0})
	assertFault(t, read(t, h, device.NVLinkTransmitted), device.NVLinkTransmitted, device.Unsupported)
}

func TestNVLinkFieldsHaveABatchOfTheirOwn(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	gpu.setLinks(1, 1)
	var sizes []int
	getFields := gpu.GetFieldValuesFunc
	gpu.GetFieldValuesFunc = func(entries []nvml.FieldValue) nvml.Return {
		sizes = append(sizes, len(entries))
		return getFields(entries)
	}
	read(t, openOne(t, gpu), device.ECCCorrected, device.ECCUncorrected, device.Energy, device.NVLinksUp)
	assert.Equal(t, []int{3, 1, 2}, sizes, "the other fields, the number of links, and the links")
}

func TestSumOverLinksHoldsWhenALinkFallsSilentAndRestartsAtAReset(t *testing.T) {
	const id = nvml.FI_DEV_NVLINK_ERROR_DL_CRC
	gpu := newFakeGPU("GPU-a", 1)
	gpu.setLinks(1, 1)
	gpu.setField(id, 0, 10)
	gpu.setField(id, 1, 5)
	h := openOne(t, gpu)
	assertValue(t, read(t, h, device.NVLinkCRCErrors), device.NVLinkCRCErrors, 15)
	delete(gpu.fields, [2]uint32{id, 1})
	assertValue(t, read(t, h, device.NVLinkCRCErrors), device.NVLinkCRCErrors, 15)
	gpu.setField(id, 0, 1)
	assertValue(t, read(t, h, device.NVLinkCRCErrors), device.NVLinkCRCErrors, 1)
}

func TestZeroFromTheOlderLinkTotalCountsOnlyBeforeHopper(t *testing.T) {
	for architecture, present := range map[nvml.DeviceArchitecture]bool{nvml.DEVICE_ARCH_AMPERE: true, nvml.DEVICE_ARCH_HOPPER: false} {
		gpu := newFakeGPU("GPU-a", 1)
		gpu.GetArchitectureFunc = answer(architecture)
		gpu.setLinks(1)
		gpu.setField(nvml.FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL, 0, 0)
		assert.Equal(t, present, read(t, openOne(t, gpu), device.NVLinkReplays).Present().Has(device.NVLinkReplays))
	}
}
