//go:build linux && cgo

package nvml

import (
	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
)

var memoryReadings = gpu.Span(gpu.MemoryUsed, gpu.MemoryUtilization)

func readMemory(d *device) nvml.Return {
	m, ret := d.nv.GetMemoryInfo_v2()
	if ret != nvml.SUCCESS {
		return ret
	}
	if m.Reserved < m.Total && m.Reserved < uint64(byteCount.high) {
		d.reserved = m.Reserved
		d.put(gpu.MemoryReserved, byteCount, float64(m.Reserved))
	}
	d.putMemory(m.Used, m.Free, m.Total)
	return ret
}

// readMemoryV1 serves drivers before 510 and those whose v2 fails. Its "used"
// includes the reservation, which is taken out again if v2 has ever given it.
func readMemoryV1(d *device) nvml.Return {
	m, ret := d.nv.GetMemoryInfo()
	if ret == nvml.SUCCESS && !d.pass.out.Present().Meets(memoryReadings) {
		d.putMemory(m.Used-min(m.Used, d.reserved), m.Free, m.Total)
	}
	return ret
}

func (d *device) putMemory(used, free, total uint64) {
	if !d.putUsage(gpu.MemoryUsed, gpu.MemoryTotal, used, total) {
		d.pass.out.Fail(memoryReadings.And(d.pass.want), gpu.Unsupported)
		return
	}
	limit, known := capacity.convert(float64(total))
	switch {
	case known:
		d.total = total
		d.put(gpu.MemoryFree, byteCount, within(free, total))
		d.put(gpu.MemoryUtilization, ratio, float64(used)/limit)
	case free > 0:
		d.put(gpu.MemoryFree, byteCount, float64(free))
	}
}

func readBAR1(d *device) nvml.Return {
	m, ret := d.nv.GetBAR1MemoryInfo()
	if ret == nvml.SUCCESS && !d.putUsage(gpu.BAR1Used, gpu.BAR1Total, m.Bar1Used, m.Bar1Total) {
		return nvml.ERROR_NOT_SUPPORTED
	}
	return ret
}

// putUsage records a usage and its limit, each if it is known. It returns false
// for the pair of zeros that a device with no such memory answers.
func (d *device) putUsage(usage, limit gpu.Reading, used, total uint64) bool {
	if used == 0 && total == 0 {
		return false
	}
	d.put(limit, capacity, float64(total))
	d.put(usage, byteCount, within(used, total))
	return true
}
