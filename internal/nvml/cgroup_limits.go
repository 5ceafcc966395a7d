//go:build linux && cgo

package nvml

import (
	"slices"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const (
	// cgroupLimitMaxAge is how long a cgroup's limit is used before it is read again.
	cgroupLimitMaxAge = time.Minute
	// mostLimitCalls bounds the calls of one collection. The remaining cgroups are read in later ones.
	mostLimitCalls = 8
)

// cgroupLimit is the GPU memory limit of a cgroup, and when it was last asked for.
type cgroupLimit struct {
	bytes float64 // 0 for none
	read  time.Time
}

// CgroupLimits implements device.Handle.
func (d *handle) CgroupLimits(paths []string) map[string]float64 {
	limits, kept, calls := map[string]float64{}, map[string]cgroupLimit{}, 0
	oldestFirst := func(a, b string) int { return d.cgroups[a].read.Compare(d.cgroups[b].read) }
	for _, path := range slices.SortedStableFunc(slices.Values(paths), oldestFirst) {
		limit := d.cgroups[path]
		if time.Since(limit.read) > cgroupLimitMaxAge && calls < mostLimitCalls {
			calls++
			limit.read = time.Now()
			if fault := d.readCgroupLimit(path, &limit); fault == device.Missing || fault == device.Unsupported {
				return nil
			}
		}
		kept[path], limits[path] = limit, limit.bytes
	}
	d.cgroups = kept
	return limits
}

// readCgroupLimit leaves the limit as it was if the call fails.
func (d *handle) readCgroupLimit(path string, limit *cgroupLimit) device.Fault {
	return d.call("nvmlDeviceGetMemoryLimits_v1", 0, func() nvml.Return {
		answer, ret := d.nv.GetMemoryLimits_v1(path)
		if ret != nvml.SUCCESS && ret != nvml.ERROR_NOT_FOUND && ret != nvml.ERROR_OPERATING_SYSTEM {
			return ret
		}
		limit.bytes = 0 // there is no limit, or the cgroup is gone
		if bytes, ok := capacity.convert(float64(answer.HardLimit)); ok && ret == nvml.SUCCESS {
			limit.bytes = bytes
		}
		return nvml.SUCCESS
	})
}
