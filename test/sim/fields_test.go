//go:build linux && cgo

package sim_test

import (
	"encoding/binary"
	"testing"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFieldQuirksLeaveEntriesUntouched(t *testing.T) {
	var (
		ecc    = nvml.FieldValue{FieldId: nvml.FI_DEV_ECC_SBE_VOL_TOTAL}
		preset = nvml.FieldValue{FieldId: nvml.FI_DEV_ECC_DBE_VOL_TOTAL, NvmlReturn: uint32(nvml.ERROR_NOT_SUPPORTED)}
		link   = nvml.FieldValue{FieldId: nvml.FI_DEV_NVLINK_COUNT_XMIT_BYTES}
		energy = nvml.FieldValue{FieldId: nvml.FI_DEV_TOTAL_ENERGY_CONSUMPTION}
	)
	driver, _, device := connect(t, "gb200", "")
	for _, c := range []struct {
		quirk    string
		batch    []nvml.FieldValue
		answered []bool
	}{
		{"", []nvml.FieldValue{ecc, preset, link}, []bool{true, true, true}},
		{"fields.skip_preset = 1", []nvml.FieldValue{ecc, preset, link}, []bool{true, false, true}},
		{"fields.exclusive = 1", []nvml.FieldValue{ecc, energy, link}, []bool{false, true, true}},
		{"fields.exclusive = 1", []nvml.FieldValue{ecc, energy}, []bool{true, true}},
	} {
		driver.Overlay("[gpu 0]\n" + c.quirk)
		got := append([]nvml.FieldValue{}, c.batch...)
		require.Equal(t, nvml.SUCCESS, device.GetFieldValues(got))
		for i, answered := range c.answered {
			assert.Equal(t, answered, got[i] != c.batch[i], "%s: entry %d", c.quirk, i)
		}
	}
}

func TestIntegerCanBeTypedAsDouble(t *testing.T) {
	_, _, device := connect(t, "h100", "[gpu 0]\nfault.field.82 = integer_as_double")
	fields := []nvml.FieldValue{{FieldId: nvml.FI_DEV_MEMORY_TEMP}}
	require.Equal(t, nvml.SUCCESS, device.GetFieldValues(fields))
	assert.EqualValues(t, nvml.VALUE_TYPE_DOUBLE, fields[0].ValueType)
	assert.EqualValues(t, 55, binary.NativeEndian.Uint64(fields[0].Value[:]))
}
