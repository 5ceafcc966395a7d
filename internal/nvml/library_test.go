//go:build linux && cgo

package nvml

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func statusOf(t *testing.T, err error) device.DriverStatus {
	t.Helper()
	var status *device.DriverStatus
	require.ErrorAs(t, err, &status)
	return *status
}

func TestFailedInitGivesAStateAndItsCause(t *testing.T) {
	for ret, want := range map[nvml.Return]struct {
		state device.DriverState
		cause string
	}{
		nvml.ERROR_LIBRARY_NOT_FOUND:       {device.DriverNoLibrary, "12 (library not found)"},
		nvml.ERROR_DRIVER_NOT_LOADED:       {device.DriverNotLoaded, "9 (driver not loaded)"},
		nvml.ERROR_LIB_RM_VERSION_MISMATCH: {device.DriverVersionMismatch, "18 (library and kernel module versions differ)"},
		nvml.ERROR_NO_PERMISSION:           {device.DriverNoPermission, "4 (no permission)"},
		nvml.ERROR_OPERATING_SYSTEM:        {device.DriverNoPermission, "17 (blocked by the operating system)"},
		nvml.ERROR_UNKNOWN:                 {device.DriverError, "999 (unknown error)"},
		123:                                {device.DriverError, "123"},
	} {
		got := statusOf(t, newLibrary(&fakeBinding{initRet: ret}).Init())
		assert.Equal(t, device.DriverStatus{State: want.state, Cause: "nvmlInit returned " + want.cause}, got)
		assert.NotEmpty(t, Vendor{}.Remedy(got.State))
	}
}

func TestLibraryThatCannotBeLoadedIsTriedAgain(t *testing.T) {
	b := &fakeBinding{loadErr: errors.New("no such\x1b file")}
	lib := newLibrary(b)
	assert.Equal(t, device.DriverStatus{State: device.DriverNoLibrary, Cause: "no such\uFFFD file"}, statusOf(t, lib.Init()))
	assert.False(t, lib.Loaded())

	b.loadErr = nil
	require.NoError(t, lib.Init())
	assert.True(t, lib.Loaded())
	assert.EqualValues(t, nvml.INIT_FLAG_NO_GPUS, b.initFlags, "a node whose GPUs are all gone still has a driver")
}

func TestLoaderSaysWhyAFileIsNoNVML(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "absent.so")
	lib := New(absent)
	status := statusOf(t, lib.Init())
	assert.Equal(t, device.DriverNoLibrary, status.State)
	assert.Contains(t, status.Cause, absent)
	assert.Empty(t, lib.Path())

	assert.Equal(t, "libc.so.6 is not a usable NVML: it lacks nvmlInit_v2", statusOf(t, New("libc.so.6").Init()).Cause)
}

func TestVersionMismatchIsAnUpgradeOnlyIfANewProcessWouldWork(t *testing.T) {
	const mismatch = nvml.ERROR_LIB_RM_VERSION_MISMATCH
	assert.False(t, statusOf(t, newLibrary(&fakeBinding{initRet: mismatch}).Init()).Upgraded)
	assert.True(t, statusOf(t, newLibrary(&fakeBinding{initRet: mismatch, replaced: true}).Init()).Upgraded)

	n := connect(t)
	_, err := n.lib.Count()
	require.NoError(t, err)
	n.initRet = mismatch
	assert.True(t, statusOf(t, n.lib.Init()).Upgraded, "the library has worked")
	n.initRet = nvml.ERROR_UNKNOWN
	assert.False(t, statusOf(t, n.lib.Init()).Upgraded)
}

func TestCountThatFailsOrCannotBeTrueIsADriverError(t *testing.T) {
	n := connect(t, make([]*fakeDevice, 1025)...)
	_, err := n.lib.Count()
	const cause = "nvmlDeviceGetCount gave 1025 GPUs, more than 1024"
	assert.Equal(t, device.DriverStatus{State: device.DriverError, Cause: cause}, statusOf(t, err))
	n.countRet = nvml.ERROR_DRIVER_NOT_LOADED
	_, err = n.lib.Count()
	assert.Equal(t, device.DriverNotLoaded, statusOf(t, err).State)
}

func TestGPUThatCannotBeOpenedSaysWhy(t *testing.T) {
	gpu := newFakeGPU("GPU-a", 1)
	n := connect(t, gpu)
	for ret, want := range map[nvml.Return]error{
		nvml.ERROR_GPU_IS_LOST:    device.ErrLost,
		nvml.ERROR_RESET_REQUIRED: device.ErrNeedsReset,
		nvml.ERROR_NO_PERMISSION:  device.ErrForbidden,
	} {
		n.handleRet = ret
		_, err := n.lib.GPU(0, nil)
		require.ErrorIs(t, err, want)
	}
	n.handleRet, gpu.GetUUIDFunc = nvml.SUCCESS, answer(" ")
	_, err := n.lib.GPU(0, nil)
	require.ErrorContains(t, err, "nvmlDeviceGetUUID")
}
