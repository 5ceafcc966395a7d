//go:build linux && cgo

package nvml

import (
	"fmt"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// returnNames replaces Return.Error, which calls into the library and races with Init.
var returnNames = map[nvml.Return]string{
	nvml.ERROR_UNINITIALIZED:           "not initialized",
	nvml.ERROR_INVALID_ARGUMENT:        "invalid argument",
	nvml.ERROR_NOT_SUPPORTED:           "not supported",
	nvml.ERROR_NO_PERMISSION:           "no permission",
	nvml.ERROR_INSUFFICIENT_POWER:      "power cables not attached",
	nvml.ERROR_DRIVER_NOT_LOADED:       "driver not loaded",
	nvml.ERROR_TIMEOUT:                 "timeout",
	nvml.ERROR_IRQ_ISSUE:               "interrupt problem",
	nvml.ERROR_LIBRARY_NOT_FOUND:       "library not found",
	nvml.ERROR_GPU_IS_LOST:             "GPU is lost",
	nvml.ERROR_RESET_REQUIRED:          "GPU needs a reset",
	nvml.ERROR_OPERATING_SYSTEM:        "blocked by the operating system",
	nvml.ERROR_LIB_RM_VERSION_MISMATCH: "library and kernel module versions differ",
	nvml.ERROR_UNKNOWN:                 "unknown error",
}

func describeReturn(call string, ret nvml.Return) string {
	if name, ok := returnNames[ret]; ok {
		return fmt.Sprintf("%s returned %d (%s)", call, int32(ret), name)
	}
	return fmt.Sprintf("%s returned %d", call, int32(ret))
}

// driverError returns the *device.DriverStatus for a failed call that is about no one GPU.
func (l *Library) driverError(call string, ret nvml.Return) error {
	state := device.DriverError
	switch ret {
	case nvml.ERROR_LIBRARY_NOT_FOUND:
		state = device.DriverNoLibrary
	case nvml.ERROR_DRIVER_NOT_LOADED:
		state = device.DriverNotLoaded
	case nvml.ERROR_LIB_RM_VERSION_MISMATCH:
		state = device.DriverVersionMismatch
	case nvml.ERROR_NO_PERMISSION, nvml.ERROR_OPERATING_SYSTEM:
		state = device.DriverNoPermission
	}
	// If this library once worked, or its file has been replaced, it is the loaded copy that is out of date.
	upgraded := state == device.DriverVersionMismatch && (l.counted || l.binding.Replaced())
	return &device.DriverStatus{State: state, Cause: describeReturn(call, ret), Upgraded: upgraded}
}

// deviceError returns the error for a failure of a whole GPU.
func deviceError(call string, ret nvml.Return) error {
	switch ret {
	case nvml.ERROR_GPU_IS_LOST:
		return fmt.Errorf("%w: %s", device.ErrLost, describeReturn(call, ret))
	case nvml.ERROR_RESET_REQUIRED:
		return fmt.Errorf("%w: %s", device.ErrNeedsReset, describeReturn(call, ret))
	case nvml.ERROR_NO_PERMISSION, nvml.ERROR_OPERATING_SYSTEM:
		return fmt.Errorf("%w: %s", device.ErrForbidden, describeReturn(call, ret))
	}
	return fmt.Errorf("the GPU does not answer: %s", describeReturn(call, ret))
}

// faultOf returns why a reading is absent after a call with this result. INVALID_ARGUMENT is the driver's answer for a
// field, fan or link that the device does not have.
func faultOf(ret nvml.Return) device.Fault {
	switch ret {
	case nvml.SUCCESS:
		return device.NoFault
	case nvml.ERROR_NOT_SUPPORTED, nvml.ERROR_INVALID_ARGUMENT, nvml.ERROR_DEPRECATED, nvml.ERROR_ARGUMENT_VERSION_MISMATCH:
		return device.Unsupported
	case nvml.ERROR_FUNCTION_NOT_FOUND:
		return device.Missing
	case nvml.ERROR_NO_PERMISSION:
		return device.Forbidden
	}
	return device.Failed
}
