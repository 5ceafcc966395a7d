//go:build linux && cgo

package nvml

// Nothing can interrupt NVML's wait for an event, so it must be short and be repeated. Each time that a goroutine blocks
// in C anew, Go's system monitor wakes dozens of times. Repeating go-nvml's Wait therefore takes over twice the CPU of
// repeating the wait in C (BenchmarkEventShim in test/bench). The loop needs the C handle of the event set, so the set is
// made and filled here too.

/*
#include <stdint.h>

// This is nvmlEventData_t of nvml.h.
typedef struct {
	uintptr_t device;
	unsigned long long kind, data;
	unsigned gpu_instance, compute_instance;
} event_data;

int nvmlEventSetCreate(uintptr_t *set);
int nvmlEventSetFree(uintptr_t set);
int nvmlDeviceRegisterEvents(uintptr_t gpu, unsigned long long kinds, uintptr_t set);
int nvmlEventSetWait_v2(uintptr_t set, event_data *event, unsigned milliseconds);

static int repeat_wait(uintptr_t set, event_data *event, unsigned milliseconds, unsigned times, int timed_out, const int *stop) {
	int ret = timed_out;
	while (ret == timed_out && times-- > 0 && !__atomic_load_n(stop, __ATOMIC_SEQ_CST))
		ret = nvmlEventSetWait_v2(set, event, milliseconds);
	return ret;
}
*/
import "C"

import (
	"context"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func (*nativeBinding) CreateEventSet() (eventSetHandle, nvml.Return) {
	var set C.uintptr_t
	ret := C.nvmlEventSetCreate(&set)
	return eventSetHandle(set), nvml.Return(ret)
}

func (*nativeBinding) FreeEventSet(set eventSetHandle) nvml.Return {
	return nvml.Return(C.nvmlEventSetFree(C.uintptr_t(set)))
}

func (b *nativeBinding) RegisterEvents(gpu nvml.Device, types uint64, set eventSetHandle) nvml.Return {
	return nvml.Return(C.nvmlDeviceRegisterEvents(b.cHandle(gpu), C.ulonglong(types), C.uintptr_t(set)))
}

func (b *nativeBinding) WaitForEvent(
	ctx context.Context, set eventSetHandle, timeout time.Duration,
) (nvml.EventData, nvml.Return) {
	var (
		event C.event_data
		stop  atomic.Int32
	)
	defer context.AfterFunc(ctx, func() { stop.Store(1) })()
	each := min(timeout, device.LongestWait)
	ret := C.repeat_wait(C.uintptr_t(set), &event, C.unsigned(each.Milliseconds()), C.unsigned(timeout/each),
		C.int(nvml.ERROR_TIMEOUT), (*C.int)(unsafe.Pointer(&stop)))
	return nvml.EventData{
		Device:            b.cHandles.device(uintptr(event.device)),
		EventType:         uint64(event.kind),
		EventData:         uint64(event.data),
		GpuInstanceId:     uint32(event.gpu_instance),
		ComputeInstanceId: uint32(event.compute_instance),
	}, nvml.Return(ret)
}
