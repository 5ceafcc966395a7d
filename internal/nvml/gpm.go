//go:build linux && cgo

package nvml

import (
	"cmp"
	"math"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// gpmMetrics is the table of readings from GPU performance monitoring (GPM). Each is a mean between two samples of the
// performance counters.
var gpmMetrics = []struct {
	id      nvml.GpmMetricId
	reading device.Reading
	unit    unit
	// total, if present, is the reading that sums this rate over time.
	total device.Opt[device.Reading]
}{
	{id: nvml.GPM_METRIC_GRAPHICS_UTIL, reading: device.GraphicsActivity, unit: percent},
	{id: nvml.GPM_METRIC_SM_UTIL, reading: device.SMActivity, unit: percent},
	{id: nvml.GPM_METRIC_SM_OCCUPANCY, reading: device.SMOccupancy, unit: percent},
	{id: nvml.GPM_METRIC_INTEGER_UTIL, reading: device.IntegerActivity, unit: percent},
	{id: nvml.GPM_METRIC_ANY_TENSOR_UTIL, reading: device.TensorActivity, unit: percent},
	{id: nvml.GPM_METRIC_DRAM_BW_UTIL, reading: device.DRAMActivity, unit: percent},
	{id: nvml.GPM_METRIC_FP64_UTIL, reading: device.FP64Activity, unit: percent},
	{id: nvml.GPM_METRIC_FP32_UTIL, reading: device.FP32Activity, unit: percent},
	{id: nvml.GPM_METRIC_FP16_UTIL, reading: device.FP16Activity, unit: percent},
	{nvml.GPM_METRIC_PCIE_TX_PER_SEC, device.PCIeTransmitRate, mebibytesPerSecond, device.Some(device.PCIeTransmitted)},
	{nvml.GPM_METRIC_PCIE_RX_PER_SEC, device.PCIeReceiveRate, mebibytesPerSecond, device.Some(device.PCIeReceived)},
}

// gpmReadings are the readings of gpmMetrics.
var gpmReadings = func() (all device.Set) {
	for _, m := range gpmMetrics {
		all.Add(m.reading)
		if total, ok := m.total.Get(); ok {
			all.Add(total)
		}
	}
	return all
}()

// shortestGPMWindow is a little over the 100 ms that NVML needs between two samples.
const shortestGPMWindow = 105 * time.Millisecond

// gpm is the GPM state of a GPU or a GPU instance.
type gpm struct {
	// support is NoFault if the GPU has GPM. It is absent until the driver has said, and on a MIG device.
	support device.Opt[device.Fault]
	// samples has the sample at which the window begins, and then the one to take next.
	samples []gpmSample
	// taken is when the first of samples was taken. It is absent if no window is open.
	taken device.Opt[time.Time]
	// request is large, so a GPU's MIG devices use the GPU's.
	request *gpmRequest
	// totals has the sums of the rates.
	totals map[device.Reading]float64
}

func (d *handle) freeGPMSamples() {
	g := &d.gpm
	for _, sample := range g.samples {
		_ = d.lib.binding.FreeGPMSample(sample) // there is no other way to free it, so a failure is ignored
	}
	g.samples, g.taken = nil, device.Opt[time.Time]{}
}

func (d *handle) readGPM() {
	readings := gpmReadings
	if d.parent != nil {
		readings.Add(device.Utilization)
	}
	if readings = readings.And(d.read.want); readings.Empty() {
		return
	}
	defer d.read.out.Time(readings, time.Now())
	if fault := d.measureGPM(); fault != device.NoFault {
		d.gpm.taken.OK = false // the next window begins with the next sample that succeeds
		d.read.out.Fail(readings, fault)
	}
}

// measureGPM takes a sample, and records the means since the one before it.
func (d *handle) measureGPM() device.Fault {
	g := &d.gpm
	if fault := d.prepareGPM(); fault != device.NoFault {
		return fault
	}
	if g.taken.OK && time.Since(g.taken.Value) < shortestGPMWindow {
		return device.NoFault
	}
	older, newer := g.samples[0], g.samples[1]
	var fault device.Fault
	if d.parent == nil {
		fault = d.call("nvmlGpmSampleGet", 0, func() nvml.Return { return d.lib.binding.TakeGPMSample(d.nv, newer) })
	} else {
		fault = d.call("nvmlGpmMigSampleGet", 0, func() nvml.Return {
			return d.lib.binding.TakeMIGGPMSample(d.parent.nv, d.id.Instance.GPUInstance, newer)
		})
	}
	if fault != device.NoFault {
		return fault
	}
	since := g.taken
	g.samples[0], g.samples[1], g.taken = newer, older, device.Some(time.Now())
	if !since.OK {
		return device.NoFault
	}

	whole := &cmp.Or(d.parent, d).gpm
	if whole.request == nil {
		whole.request = &gpmRequest{}
	}
	request := whole.request
	request.older, request.newer, request.count = older, newer, uint32(len(gpmMetrics))
	for i, m := range gpmMetrics {
		request.metrics[i] = gpmAnswer{id: uint32(m.id), ret: nvml.ERROR_NOT_SUPPORTED}
	}
	fault = d.call("nvmlGpmMetricsGet", 0, func() nvml.Return { return d.lib.binding.GPMMetrics(request) })
	if fault != device.NoFault {
		return fault
	}
	d.putGPM(request.metrics[:len(gpmMetrics)], g.taken.Value.Sub(since.Value).Seconds())
	return device.NoFault
}

func (d *handle) putGPM(answers []gpmAnswer, window float64) {
	d.read.out.Put(device.ProfilingWindow, window)
	for i, m := range gpmMetrics {
		raw := answers[i].value
		if fault := faultOf(answers[i].ret); fault != device.NoFault {
			d.read.out.Fail(device.SetOf(m.reading).And(d.read.want), fault)
			continue
		}
		// The counters behind a ratio are not read at one instant, so full load can come out slightly over 100%.
		if m.unit == percent && raw < 101 {
			raw = math.Min(raw, 100)
		}
		d.put(m.reading, m.unit, raw)
		if m.reading == device.GraphicsActivity && d.parent != nil {
			d.put(device.Utilization, m.unit, raw)
		}
		if rate, ok := m.unit.convert(raw); ok && m.total.OK {
			d.gpm.totals[m.total.Value] += rate * window
			d.put(m.total.Value, unitless, d.gpm.totals[m.total.Value])
		}
	}
}

// prepareGPM finds out whether the GPU has GPM, and allocates the two samples.
func (d *handle) prepareGPM() device.Fault {
	g, whole := &d.gpm, cmp.Or(d.parent, d)
	if !whole.gpm.support.OK {
		fault := d.call("nvmlGpmQueryDeviceSupport", 0, func() nvml.Return {
			support, ret := whole.nv.GpmQueryDeviceSupport()
			if ret == nvml.SUCCESS && support.IsSupportedDevice == 0 {
				return nvml.ERROR_NOT_SUPPORTED
			}
			return ret
		})
		if fault > device.Missing {
			return fault
		}
		complete := d.lib.binding.Exports("nvmlGpmSampleFree") && d.lib.binding.Exports("nvmlGpmMetricsGet")
		if fault == device.NoFault && !complete {
			fault = device.Missing
		}
		whole.gpm.support = device.Some(fault)
	}
	fault := whole.gpm.support.Value
	for fault == device.NoFault && len(g.samples) < 2 {
		fault = d.call("nvmlGpmSampleAlloc", 0, func() nvml.Return {
			sample, ret := d.lib.binding.AllocGPMSample()
			if ret == nvml.SUCCESS {
				g.samples = append(g.samples, sample)
			}
			return ret
		})
	}
	return fault
}
