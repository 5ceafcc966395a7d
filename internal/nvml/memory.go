//go:build linux && cgo

package nvml

import (
	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

var memoryReadings = device.SetOf(
	device.MemoryUsed, device.MemoryTotal, device.MemoryFree, device.MemoryReserved, device.MemoryUtilization,
)

// readMemory reads the frame buffer. Its "used" leaves out what the driver has reserved, as nvidia-smi does.
func readMemory(d *handle) nvml.Return {
	m, ret := d.nv.GetMemoryInfo_v2()
	if ret != nvml.SUCCESS {
		return ret
	}
	if m.Reserved < m.Total && m.Reserved < uint64(byteCount.high) {
		d.memoryReserved = m.Reserved
		d.put(device.MemoryReserved, byteCount, float64(m.Reserved))
	}
	d.putMemory(m.Used, m.Free, m.Total)
	return ret
}

// readMemoryV1 is for drivers before 510 and those whose v2 fails. Its "used"
// includes the reservation, which is taken out again if v2 has ever given it.
func readMemoryV1(d *handle) nvml.Return {
	m, ret := d.nv.GetMemoryInfo()
	if ret == nvml.SUCCESS && !d.read.out.Present().Meets(memoryReadings) {
		d.putMemory(m.Used-min(m.Used, d.memoryReserved), m.Free, m.Total)
	}
	return ret
}

// putMemory records what it can: a device that gives no total can still give the used and the free bytes.
func (d *handle) putMemory(used, free, total uint64) {
	if !d.putUsage(device.MemoryUsed, device.MemoryTotal, used, total) {
		d.read.out.Fail(memoryReadings.And(d.read.want), device.Unsupported)
		return
	}
	limit, known := capacity.convert(float64(total))
	switch {
	case known:
		d.memoryTotal = total
		d.put(device.MemoryFree, byteCount, partOf(free, total))
		d.put(device.MemoryUtilization, ratio, float64(used)/limit)
	case free > 0:
		d.put(device.MemoryFree, byteCount, float64(free))
	}
}

func readBAR1(d *handle) nvml.Return {
	m, ret := d.nv.GetBAR1MemoryInfo()
	if ret == nvml.SUCCESS && !d.putUsage(device.BAR1Used, device.BAR1Total, m.Bar1Used, m.Bar1Total) {
		return nvml.ERROR_NOT_SUPPORTED
	}
	return ret
}

// putUsage records a usage and its limit, each if it is known. It returns false
// for the pair of zeros that a device with no such memory answers.
func (d *handle) putUsage(usage, limit device.Reading, used, total uint64) bool {
	if used == 0 && total == 0 {
		return false
	}
	d.put(limit, capacity, float64(total))
	d.put(usage, byteCount, partOf(used, total))
	return true
}
