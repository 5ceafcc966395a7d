//go:build linux && cgo

package nvml

/*
static int gpm_metrics(void *f, void *request) { return ((int (*)(void *))f)(request); }
*/
import "C"

import (
	"unsafe"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// gpmRequest is nvmlGpmMetricsGet_t. go-nvml would copy its 19 KB three times for each call.
// Its pointers are the driver's, and are kept as numbers so that cgo and the garbage collector do not walk them.
type gpmRequest struct {
	version, count uint32
	older, newer   uintptr
	metrics        [len(nvml.GpmMetricsGetType{}.Metrics)]gpmMetric
}

// gpmMetric is nvmlGpmMetric_t.
type gpmMetric struct {
	id    uint32
	ret   nvml.Return
	value float64
	_     [unsafe.Sizeof(nvml.GpmMetricMetricInfo{})]byte
}

func (r *gpmRequest) get(symbol string, older, newer nvml.GpmSample, count int) nvml.Return {
	r.version, r.count, r.older, r.newer = nvml.GPM_METRICS_GET_VERSION, uint32(count), uintptr(cHandle(older)), uintptr(cHandle(newer))
	return nvml.Return(C.gpm_metrics(address(symbol), unsafe.Pointer(r)))
}
