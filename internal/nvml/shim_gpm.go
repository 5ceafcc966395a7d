//go:build linux && cgo

package nvml

// go-nvml's GpmMetricsGet allocates a 20 KB copy of the request for each call, which is once a collection for every GPU
// and GPU instance (TestGPMShimAllocatesNoRequestForEachCall in test/bench). This shim passes the caller's request to the
// driver as it is. A request holds the C handles of two samples, so the samples are made and taken here too.

/*
#include <stdint.h>

int nvmlGpmSampleAlloc(uintptr_t *sample);
int nvmlGpmSampleFree(uintptr_t sample);
int nvmlGpmSampleGet(uintptr_t gpu, uintptr_t sample);
int nvmlGpmMigSampleGet(uintptr_t gpu, unsigned gpu_instance, uintptr_t sample);
int nvmlGpmMetricsGet(void *request);
*/
import "C"

import (
	"unsafe"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// gpmRequest is nvmlGpmMetricsGet_t of nvml.h. It has no field of a pointer type, so that neither cgo's checks nor the
// garbage collector scan its 19 KB.
type gpmRequest struct {
	version, count uint32
	older, newer   gpmSample
	metrics        [len(nvml.GpmMetricsGetType{}.Metrics)]gpmAnswer
}

// gpmAnswer is nvmlGpmMetric_t of nvml.h.
type gpmAnswer struct {
	id    uint32
	ret   nvml.Return
	value float64
	_     [unsafe.Sizeof(nvml.GpmMetricMetricInfo{})]byte
}

func (*nativeBinding) AllocGPMSample() (gpmSample, nvml.Return) {
	var sample C.uintptr_t
	ret := C.nvmlGpmSampleAlloc(&sample)
	return gpmSample(sample), nvml.Return(ret)
}

func (*nativeBinding) FreeGPMSample(sample gpmSample) nvml.Return {
	return nvml.Return(C.nvmlGpmSampleFree(C.uintptr_t(sample)))
}

func (b *nativeBinding) TakeGPMSample(gpu nvml.Device, sample gpmSample) nvml.Return {
	return nvml.Return(C.nvmlGpmSampleGet(b.cHandle(gpu), C.uintptr_t(sample)))
}

func (b *nativeBinding) TakeMIGGPMSample(gpu nvml.Device, gpuInstance int, sample gpmSample) nvml.Return {
	return nvml.Return(C.nvmlGpmMigSampleGet(b.cHandle(gpu), C.unsigned(gpuInstance), C.uintptr_t(sample)))
}

func (*nativeBinding) GPMMetrics(request *gpmRequest) nvml.Return {
	request.version = nvml.GPM_METRICS_GET_VERSION
	return nvml.Return(C.nvmlGpmMetricsGet(unsafe.Pointer(request)))
}
