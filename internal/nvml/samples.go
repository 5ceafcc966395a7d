//go:build linux && cgo

package nvml

import (
	"cmp"
	"slices"
	"sync"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// sampleBuffers has the readings of which the driver keeps recent samples in a ring buffer.
var sampleBuffers = map[device.Reading]struct {
	kind nvml.SamplingType
	unit unit
}{
	device.Utilization:          {nvml.GPU_UTILIZATION_SAMPLES, percent},
	device.BandwidthUtilization: {nvml.MEMORY_UTILIZATION_SAMPLES, percent},
	device.Power:                {nvml.TOTAL_POWER_SAMPLES, milliwatts},
}

// rawSamples lets the GPUs share one buffer for the driver's list, so that it stays in the CPU's cache.
var rawSamples = sync.Pool{New: func() any { return new([]nvml.Sample) }}

// Samples implements device.Handle.
func (d *handle) Samples(of device.Reading, after uint64) []device.Sample {
	const symbol = "nvmlDeviceGetSamples"
	if d.excluded.Has(of) || d.parent != nil {
		return nil
	}
	source, valid := sampleBuffers[of], d.samples[:0]
	raw, _ := rawSamples.Get().(*[]nvml.Sample)
	defer rawSamples.Put(raw)
	d.call(symbol, int(of), func() nvml.Return {
		var valueType nvml.ValueType
		clear(*raw)
		entries, ret := readList(raw, 1, func(into []nvml.Sample) (count int, ret nvml.Return) {
			count, valueType, ret = d.lib.binding.ListSamples(d.nv, source.kind, after, into)
			return count, ret
		})
		for _, e := range entries {
			// The list can end in entries of zeros (NVIDIA/go-nvml#212).
			if value, ok := source.unit.convert(decodeValue(valueType, e.SampleValue)); ok && e.TimeStamp != 0 {
				valid = append(valid, device.Sample{Stamp: e.TimeStamp, Value: value})
			}
		}
		if ret == nvml.ERROR_NOT_FOUND {
			return nvml.SUCCESS
		}
		return ret
	})
	d.samples = valid
	if of == device.Utilization && len(valid) > 0 {
		d.activity.deviceStamp = valid[0].Stamp
	}
	if of == device.Power && len(valid) > 0 {
		peak := slices.MaxFunc(valid, func(a, b device.Sample) int { return cmp.Compare(a.Value, b.Value) })
		most := d.highestPower(peak.Value)
		valid = slices.DeleteFunc(valid, func(s device.Sample) bool { return s.Value > most })
	}
	return valid
}
