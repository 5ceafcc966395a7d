//go:build linux && cgo

package nvml

// Each time that a goroutine blocks in C, Go's system monitor wakes some sixty
// times before it takes the processor away. Once a second, that would be half of
// the receiver's CPU, so the short waits that NVML needs are repeated in C.

/*
static int await_event(void *f, void *set, void *event, unsigned milliseconds, unsigned times, int timed_out, const int *stop) {
	int ret = timed_out;
	while (ret == timed_out && times-- > 0 && !__atomic_load_n(stop, __ATOMIC_SEQ_CST))
		ret = ((int (*)(void *, void *, unsigned))f)(set, event, milliseconds);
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

// event is nvmlEventData_t.
type event struct {
	Device                       uintptr
	EventType, EventData         uint64
	GPUInstance, ComputeInstance uint32
}

func awaitEvent(ctx context.Context, set nvml.EventSet, timeout time.Duration) (event, nvml.Return) {
	var (
		e    event
		stop atomic.Int32
	)
	defer context.AfterFunc(ctx, func() { stop.Store(1) })()
	each := min(timeout, device.LongestWait)
	out, stopped := unsafe.Pointer(&e), (*C.int)(unsafe.Pointer(&stop))
	ret := C.await_event(address("nvmlEventSetWait_v2"), cHandle(set), out,
		C.uint(each.Milliseconds()), C.uint(timeout/each), C.int(nvml.ERROR_TIMEOUT), stopped)
	return e, nvml.Return(ret)
}
