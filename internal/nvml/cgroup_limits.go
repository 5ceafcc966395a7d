//go:build linux && cgo

package nvml

import (
	"slices"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const (
	// limitLife is how long a cgroup's limit is used before it is read again.
	limitLife = time.Minute
	// mostLimitCalls bounds one collection. The other cgroups wait for a later one.
	mostLimitCalls = 8
)

type cgroupLimit struct {
	bytes float64 // 0 for none
	read  time.Time
}

// CgroupLimits implements device.Handle.
func (d *handle) CgroupLimits(paths []string) map[string]float64 {
	limits, kept, calls := map[string]float64{}, map[string]cgroupLimit{}, 0
	longestUnread := func(a, b string) int { return d.cgroups[a].read.Compare(d.cgroups[b].read) }
	for _, path := range slices.SortedStableFunc(slices.Values(paths), longestUnread) {
		limit := d.cgroups[path]
		if time.Since(limit.read) > limitLife && calls < mostLimitCalls {
			calls++
			limit.read = time.Now()
			if fault := d.call("nvmlDeviceGetMemoryLimits_v1", 0, func() nvml.Return {
				answer, ret := d.nv.GetMemoryLimits_v1(path)
				if ret != nvml.SUCCESS && ret != nvml.ERROR_NOT_FOUND && ret != nvml.ERROR_OPERATING_SYSTEM {
					return ret
				}
				limit.bytes = 0 // no limit, or no such cgroup any more
				if bytes, ok := capacity.convert(float64(answer.HardLimit)); ok && ret == nvml.SUCCESS {
					limit.bytes = bytes
				}
				return nvml.SUCCESS
			}); fault == device.Missing || fault == device.Unsupported {
				return nil
			}
		}
		kept[path], limits[path] = limit, limit.bytes
	}
	d.cgroups = kept
	return limits
}
