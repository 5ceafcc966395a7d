//go:build linux && cgo

package nvml

// The other shims call the library directly, and so need the C handle of a device. go-nvml does not give it out. When a
// device is first seen, the driver is therefore asked for its handle twice: through go-nvml, and from here.
//
// The shims declare the functions that they call, with handles as integers. Like go-nvml's own, the functions are left
// unresolved by the linker and are bound at their first call.

/*
#cgo LDFLAGS: -Wl,--unresolved-symbols=ignore-in-object-files
#include <stdint.h>

int nvmlDeviceGetHandleByIndex_v2(unsigned index, uintptr_t *device);
int nvmlDeviceGetMigDeviceHandleByIndex(uintptr_t gpu, unsigned slot, uintptr_t *device);
*/
import "C"

import (
	"sync"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

func (b *nativeBinding) DeviceGetHandleByIndex(index int) (nvml.Device, nvml.Return) {
	return b.cHandles.lookUp(
		func() (nvml.Device, nvml.Return) { return b.goNVML.DeviceGetHandleByIndex(index) },
		func() (uintptr, nvml.Return) {
			var found C.uintptr_t
			ret := C.nvmlDeviceGetHandleByIndex_v2(C.unsigned(index), &found)
			return uintptr(found), nvml.Return(ret)
		})
}

func (b *nativeBinding) DeviceGetMigDeviceHandleByIndex(gpu nvml.Device, slot int) (nvml.Device, nvml.Return) {
	return b.cHandles.lookUp(
		func() (nvml.Device, nvml.Return) { return gpu.GetMigDeviceHandleByIndex(slot) },
		func() (uintptr, nvml.Return) {
			var found C.uintptr_t
			ret := C.nvmlDeviceGetMigDeviceHandleByIndex(b.cHandle(gpu), C.unsigned(slot), &found)
			return uintptr(found), nvml.Return(ret)
		})
}

func (b *nativeBinding) cHandle(nv nvml.Device) C.uintptr_t { return C.uintptr_t(b.cHandles.of(nv)) }

// cHandles pairs go-nvml's devices with their C handles. The two are the same address, so a pair stays true even when
// the driver gives that address to another device. NVML has no call to free a handle, so their number is bounded.
type cHandles struct {
	mu       sync.RWMutex // guards all following fields
	byDevice map[nvml.Device]uintptr
	devices  map[uintptr]nvml.Device
}

// lookUp returns the device that inGo finds. If that is new, it is paired with the handle that inC finds.
func (h *cHandles) lookUp(inGo func() (nvml.Device, nvml.Return), inC func() (uintptr, nvml.Return)) (nvml.Device, nvml.Return) {
	const mostAttempts = 3
	nv, ret := inGo()
	for attempt := 0; ret == nvml.SUCCESS && h.of(nv) == 0; attempt++ {
		if attempt == mostAttempts {
			return nil, nvml.ERROR_UNKNOWN
		}
		var found uintptr
		if found, ret = inC(); ret != nvml.SUCCESS {
			break
		}
		// If a GPU is removed between two calls, the index names another one. The pair counts only if go-nvml finds
		// the same device before and after.
		before := nv
		if nv, ret = inGo(); ret == nvml.SUCCESS && nv == before {
			h.add(nv, found)
		}
	}
	return nv, ret
}

func (h *cHandles) add(nv nvml.Device, cHandle uintptr) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.byDevice == nil {
		h.byDevice, h.devices = map[nvml.Device]uintptr{}, map[uintptr]nvml.Device{}
	}
	h.byDevice[nv], h.devices[cHandle] = cHandle, nv
}

// of returns the C handle of a device, or 0 if it has not been paired.
func (h *cHandles) of(nv nvml.Device) uintptr {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.byDevice[nv]
}

// device returns the device with a C handle, or nil.
func (h *cHandles) device(cHandle uintptr) nvml.Device {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.devices[cHandle]
}
