//go:build linux && cgo

package nvml

import (
	"testing"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDeviceIsPairedWithItsCHandleOnce(t *testing.T) {
	var (
		handles cHandles
		gpu     = newFakeDevice("GPU-a")
		calls   int
	)
	for range 3 {
		found, ret := handles.lookUp(answer[nvml.Device](gpu), func() (uintptr, nvml.Return) {
			calls++
			return 0xA, nvml.SUCCESS
		})
		require.Equal(t, nvml.SUCCESS, ret)
		assert.Same(t, gpu, found)
	}
	assert.Equal(t, 1, calls)
	assert.EqualValues(t, 0xA, handles.of(gpu))
	assert.Same(t, gpu, handles.device(0xA))
}

func TestGPURemovedDuringALookUpIsNotPairedWithTheNext(t *testing.T) {
	var handles cHandles
	removed, next := newFakeDevice("GPU-a"), newFakeDevice("GPU-b")
	atIndex := removed
	found, ret := handles.lookUp(
		func() (nvml.Device, nvml.Return) { return atIndex, nvml.SUCCESS },
		func() (uintptr, nvml.Return) {
			atIndex = next
			return 0xB, nvml.SUCCESS
		})
	require.Equal(t, nvml.SUCCESS, ret)
	assert.Same(t, next, found)
	assert.EqualValues(t, 0xB, handles.of(next))
	assert.Zero(t, handles.of(removed))
}

func TestLookUpFailsIfNoPairCanBeMade(t *testing.T) {
	var handles cHandles
	_, ret := handles.lookUp(answer[nvml.Device](newFakeDevice("GPU-a")), refuse[uintptr](nvml.ERROR_GPU_IS_LOST))
	assert.Equal(t, nvml.ERROR_GPU_IS_LOST, ret)

	everChanging := func() (nvml.Device, nvml.Return) { return newFakeDevice("GPU-a"), nvml.SUCCESS }
	_, ret = handles.lookUp(everChanging, answer[uintptr](0xA))
	assert.Equal(t, nvml.ERROR_UNKNOWN, ret)
}
