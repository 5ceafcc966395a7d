//go:build linux && cgo

package nvml

// go-nvml sizes each list with extra calls, starting from one entry. That costs
// a call per doubling, panics if the list grows in between, and lets early R535
// drivers, whose process entries are longer, write past a Go slice. So the calls
// that fill a list are made here, once, into a buffer with room to spare.

/*
static int list_processes(void *f, void *device, unsigned *count, void *entries) {
	return ((int (*)(void *, unsigned *, void *))f)(device, count, entries);
}

static int list_activity(void *f, void *device, unsigned *count, void *entries, unsigned long long after) {
	return ((int (*)(void *, void *, unsigned *, unsigned long long))f)(device, entries, count, after);
}

static int list_samples(void *f, void *device, unsigned *count, void *entries, int kind, unsigned long long after, int *type) {
	return ((int (*)(void *, int, unsigned long long, int *, unsigned *, void *))f)(device, kind, after, type, count, entries);
}

*/
import "C"

import (
	"unsafe"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

const (
	firstCapacity = 256
	// maxEntries bounds every list. A longer one counts as a failed call.
	maxEntries = 1 << 16
)

// fill calls list until the buffer is large enough, a bounded number of times,
// and returns the entries. Each is given spare times the room that it should need.
func fill[T any](buffer *[]T, spare int, list func(count *C.uint, entries unsafe.Pointer) C.int) ([]T, nvml.Return) {
	room := max(len(*buffer)/spare, firstCapacity)
	for range 6 {
		if len(*buffer) < room*spare {
			*buffer = make([]T, room*spare)
		}
		count := C.uint(room)
		ret := nvml.Return(list(&count, unsafe.Pointer(&(*buffer)[0])))
		if ret == nvml.SUCCESS && int(count) <= room {
			return (*buffer)[:count], ret
		}
		if ret != nvml.SUCCESS && ret != nvml.ERROR_INSUFFICIENT_SIZE {
			return nil, ret
		}
		if room == maxEntries {
			break
		}
		room = min(2*max(room, int(count)), maxEntries)
	}
	return nil, nvml.ERROR_INSUFFICIENT_SIZE
}

// wideProcessInfo is the entry of R535 up to 535.98 (XuehaiPan/nvitop#89).
type wideProcessInfo struct {
	nvml.ProcessInfo
	protectedMemory uint64
}

func (d *handle) listProcesses(symbol string) ([]nvml.ProcessInfo, nvml.Return) {
	clear(d.processEntries[:min(len(d.processEntries), 3)])
	entries, ret := fill(&d.processEntries, 2, func(count *C.uint, entries unsafe.Pointer) C.int {
		return C.list_processes(address(symbol), cHandle(d.nv), count, entries)
	})
	if len(entries) < 2 || d.lib.branch() != 535 {
		return entries, ret
	}
	// With long entries, a size stands where the second PID should, and a PID follows it.
	wide := unsafe.Slice((*wideProcessInfo)(unsafe.Pointer(&entries[0])), len(entries))
	if wide[0].protectedMemory%(1<<20) == 0 && validPID(wide[1].Pid) {
		for i := range entries {
			entry := wide[i].ProcessInfo
			entries[i] = entry
		}
	}
	return entries, ret
}

func (d *handle) listActivity(symbol string) ([]nvml.ProcessUtilizationSample, nvml.Return) {
	clear(d.activity.samples) // the count can cover entries that the driver does not write
	return fill(&d.activity.samples, 1, func(count *C.uint, entries unsafe.Pointer) C.int {
		return C.list_activity(address(symbol), cHandle(d.nv), count, entries, C.ulonglong(d.activity.cursor))
	})
}

func (d *handle) listSamples(buffer *[]nvml.Sample, symbol string, kind nvml.SamplingType, after uint64) ([]nvml.Sample, nvml.ValueType, nvml.Return) {
	var valueType C.int
	clear(*buffer)
	entries, ret := fill(buffer, 1, func(count *C.uint, entries unsafe.Pointer) C.int {
		return C.list_samples(address(symbol), cHandle(d.nv), count, entries, C.int(kind), C.ulonglong(after), &valueType)
	})
	return entries, nvml.ValueType(valueType), ret
}
