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

func describe(call string, ret nvml.Return) string {
	if name, ok := returnNames[ret]; ok {
		return fmt.Sprintf("%s returned %d (%s)", call, int32(ret), name)
	}
	return fmt.Sprintf("%s returned %d", call, int32(ret))
}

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
	return &device.DriverStatus{State: state, Cause: describe(call, ret), Upgraded: state == device.DriverVersionMismatch && (l.worked || l.binding.Replaced())}
}

func deviceError(call string, ret nvml.Return) error {
	switch ret {
	case nvml.ERROR_GPU_IS_LOST:
		return fmt.Errorf("%w: %s", device.ErrLost, describe(call, ret))
	case nvml.ERROR_RESET_REQUIRED:
		return fmt.Errorf("%w: %s", device.ErrNeedsReset, describe(call, ret))
	case nvml.ERROR_NO_PERMISSION, nvml.ERROR_OPERATING_SYSTEM:
		return fmt.Errorf("%w: %s", device.ErrForbidden, describe(call, ret))
	}
	return fmt.Errorf("the GPU does not answer: %s", describe(call, ret))
}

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

// support remembers that a call is not on offer, so that it is not made again.
// One that has worked before is always tried: a sick GPU calls much unsupported.
type support struct {
	worked bool
	off    device.Fault
}

func (s *support) note(ret nvml.Return) device.Fault {
	fault := faultOf(ret)
	s.worked = s.worked || fault == device.NoFault
	if !s.worked && (fault == device.Unsupported || fault == device.Missing) {
		s.off = fault
	}
	return fault
}
