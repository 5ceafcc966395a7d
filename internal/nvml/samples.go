//go:build linux && cgo

package nvml

import (
	"cmp"
	"slices"
	"sync"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
)

var buffered = map[gpu.Reading]struct {
	kind nvml.SamplingType
	unit unit
}{
	gpu.Utilization:          {nvml.GPU_UTILIZATION_SAMPLES, percent},
	gpu.BandwidthUtilization: {nvml.MEMORY_UTILIZATION_SAMPLES, percent},
	gpu.Power:                {nvml.TOTAL_POWER_SAMPLES, milliwatts},
}

// rawSamples lets the GPUs share a buffer, which is then still in the CPU's cache.
var rawSamples = sync.Pool{New: func() any { return new([]nvml.Sample) }}

// Samples implements gpu.Handle.
func (d *device) Samples(of gpu.Reading, after uint64) []gpu.Sample {
	const symbol = "nvmlDeviceGetSamples"
	if d.never.Has(of) || d.parent != nil {
		return nil
	}
	source, valid := buffered[of], d.samples[:0]
	raw, _ := rawSamples.Get().(*[]nvml.Sample)
	defer rawSamples.Put(raw)
	d.call(symbol, int(of), func() nvml.Return {
		entries, valueType, ret := d.listSamples(raw, symbol, source.kind, after)
		for _, e := range entries {
			// The list can end in entries of zeros (NVIDIA/go-nvml#212).
			if value, ok := source.unit.convert(decode(valueType, e.SampleValue)); ok && e.TimeStamp != 0 {
				valid = append(valid, gpu.Sample{Stamp: e.TimeStamp, Value: value})
			}
		}
		if ret == nvml.ERROR_NOT_FOUND {
			return nvml.SUCCESS
		}
		return ret
	})
	d.samples = valid
	if of == gpu.Utilization && len(valid) > 0 {
		d.activity.deviceStamp = valid[0].Stamp
	}
	if of == gpu.Power && len(valid) > 0 {
		most := d.mostPower(slices.MaxFunc(valid, func(a, b gpu.Sample) int { return cmp.Compare(a.Value, b.Value) }).Value)
		valid = slices.DeleteFunc(valid, func(s gpu.Sample) bool { return s.Value > most })
	}
	return valid
}
