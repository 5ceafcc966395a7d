//go:build linux && cgo

package nvml

// go-nvml's list calls first ask the driver how long the list is, and then allocate a slice of that length. That doubles
// the calls that take the driver-wide lock (TestListShimHalvesTheDriverCalls in test/bench). It also misreads the longer
// process entries of early R535 drivers, which can overrun the slice (TestListShimReadsTheLongProcessEntriesOfR535).
// These calls fill the caller's buffer instead.

/*
#include <stdint.h>

int nvmlDeviceGetComputeRunningProcesses_v2(uintptr_t device, unsigned *count, void *entries);
int nvmlDeviceGetComputeRunningProcesses_v3(uintptr_t device, unsigned *count, void *entries);
int nvmlDeviceGetGraphicsRunningProcesses_v2(uintptr_t device, unsigned *count, void *entries);
int nvmlDeviceGetGraphicsRunningProcesses_v3(uintptr_t device, unsigned *count, void *entries);
int nvmlDeviceGetMPSComputeRunningProcesses_v2(uintptr_t device, unsigned *count, void *entries);
int nvmlDeviceGetMPSComputeRunningProcesses_v3(uintptr_t device, unsigned *count, void *entries);
int nvmlDeviceGetProcessUtilization(uintptr_t device, void *entries, unsigned *count, unsigned long long after);
int nvmlDeviceGetSamples(uintptr_t device, int kind, unsigned long long after, int *type, unsigned *count, void *entries);
*/
import "C"

import (
	"unsafe"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

func (b *nativeBinding) ListProcesses(nv nvml.Device, symbol string, into []nvml.ProcessInfo) (int, nvml.Return) {
	dev, count, entries := b.cHandle(nv), C.unsigned(len(into)), unsafe.Pointer(&into[0])
	ret := C.int(nvml.ERROR_FUNCTION_NOT_FOUND)
	switch symbol {
	case "nvmlDeviceGetComputeRunningProcesses_v2":
		ret = C.nvmlDeviceGetComputeRunningProcesses_v2(dev, &count, entries)
	case "nvmlDeviceGetComputeRunningProcesses_v3":
		ret = C.nvmlDeviceGetComputeRunningProcesses_v3(dev, &count, entries)
	case "nvmlDeviceGetGraphicsRunningProcesses_v2":
		ret = C.nvmlDeviceGetGraphicsRunningProcesses_v2(dev, &count, entries)
	case "nvmlDeviceGetGraphicsRunningProcesses_v3":
		ret = C.nvmlDeviceGetGraphicsRunningProcesses_v3(dev, &count, entries)
	case "nvmlDeviceGetMPSComputeRunningProcesses_v2":
		ret = C.nvmlDeviceGetMPSComputeRunningProcesses_v2(dev, &count, entries)
	case "nvmlDeviceGetMPSComputeRunningProcesses_v3":
		ret = C.nvmlDeviceGetMPSComputeRunningProcesses_v3(dev, &count, entries)
	}
	return int(count), nvml.Return(ret)
}

func (b *nativeBinding) ListProcessUtilization(
	nv nvml.Device, after uint64, into []nvml.ProcessUtilizationSample,
) (int, nvml.Return) {
	count, entries := C.unsigned(len(into)), unsafe.Pointer(&into[0])
	ret := C.nvmlDeviceGetProcessUtilization(b.cHandle(nv), entries, &count, C.ulonglong(after))
	return int(count), nvml.Return(ret)
}

func (b *nativeBinding) ListSamples(
	nv nvml.Device, kind nvml.SamplingType, after uint64, into []nvml.Sample,
) (int, nvml.ValueType, nvml.Return) {
	var valueType C.int
	count, entries := C.unsigned(len(into)), unsafe.Pointer(&into[0])
	ret := C.nvmlDeviceGetSamples(b.cHandle(nv), C.int(kind), C.ulonglong(after), &valueType, &count, entries)
	return int(count), nvml.ValueType(valueType), nvml.Return(ret)
}
