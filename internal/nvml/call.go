//go:build linux && cgo

package nvml

import (
	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// callKey tells calls apart. One symbol can serve several readings, of which a device may support only some.
type callKey struct {
	symbol  string
	variant int
}

// callSupport remembers that a device does not support a call, so that it is not made again. A call that has once
// succeeded is always made, because a failing GPU also answers NOT_SUPPORTED to calls that it does support.
type callSupport struct {
	succeeded bool
	// unavailable is Unsupported or Missing once the call has been given up.
	unavailable device.Fault
}

// record takes the result of the call, and returns it as a fault.
func (s *callSupport) record(ret nvml.Return) device.Fault {
	fault := faultOf(ret)
	s.succeeded = s.succeeded || fault == device.NoFault
	if !s.succeeded && (fault == device.Unsupported || fault == device.Missing) {
		s.unavailable = fault
	}
	return fault
}

// call makes one driver call, unless the symbol is missing, the call is known to be unsupported or the GPU has just been
// found lost.
func (d *handle) call(symbol string, variant int, f func() nvml.Return) device.Fault {
	s := d.calls[callKey{symbol, variant}]
	if s == nil {
		s = &callSupport{}
		d.calls[callKey{symbol, variant}] = s
		if !d.lib.binding.Exports(symbol) {
			s.unavailable = device.Missing
		}
	}
	if s.unavailable != device.NoFault {
		return s.unavailable
	}
	if d.lost() {
		return device.Failed
	}
	ret := f()
	d.lib.progress[d.id.Index].Add(1)
	fault := s.record(ret)
	switch fault {
	case device.NoFault:
		d.read.answered++
	case device.Failed, device.Forbidden:
		d.read.failed++
		d.read.forbidden += int(device.OneIf[int64](fault == device.Forbidden))
		d.read.needsReset = d.read.needsReset || ret == nvml.ERROR_RESET_REQUIRED
		d.read.lastCall, d.read.lastReturn = symbol, ret
	}
	return fault
}

// givenUp reports whether call would not reach the driver, because the device does not support this one.
func (d *handle) givenUp(symbol string, variant int) bool {
	s := d.calls[callKey{symbol, variant}]
	return s != nil && s.unavailable != device.NoFault
}

// query makes a call that has one result, and returns that and whether the call succeeded.
func query[T any](d *handle, symbol string, get func() (T, nvml.Return)) (value T, ok bool) {
	ok = d.call(symbol, 0, func() (ret nvml.Return) {
		value, ret = get()
		return ret
	}) == device.NoFault
	return value, ok
}

// lost reports whether the driver has called the GPU lost since the present read began.
func (d *handle) lost() bool { return d.read.lastReturn == nvml.ERROR_GPU_IS_LOST }
