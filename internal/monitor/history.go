package monitor

import (
	"sync"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
)

// history is what has been seen of one device between collections. Its totals
// are raw, like the driver's: they begin again with a new history.
type history struct {
	plan   *plan
	handle gpu.Handle
	// instance is true for a MIG device, which has only memory to sample.
	instance  bool
	concluded gpu.Opt[time.Time]
	observed  time.Time

	utilization, bandwidth load
	power                  buffer
	memoryPeak             peak
	pressure               integral
	throttle               [len(throttles)]integral
	busy                   float64
}

// throttles leaves out idleness, and the clocks that the user or a display has set.
var throttles = [...]struct {
	reading gpu.Reading
	reasons gpu.Reasons
}{
	{gpu.ThrottleTime, gpu.ReasonPowerCap | gpu.ReasonHardwareSlowdown | gpu.ReasonSyncBoost |
		gpu.ReasonSoftwareThermal | gpu.ReasonHardwareThermal | gpu.ReasonPowerBrake},
	{gpu.PowerCapTime, gpu.ReasonPowerCap},
	{gpu.HardwareSlowdownTime, gpu.ReasonHardwareSlowdown},
	{gpu.SyncBoostTime, gpu.ReasonSyncBoost},
	{gpu.SoftwareThermalTime, gpu.ReasonSoftwareThermal},
	{gpu.HardwareThermalTime, gpu.ReasonHardwareThermal},
	{gpu.PowerBrakeTime, gpu.ReasonPowerBrake},
}

func newHistory(p *plan, instance bool) *history {
	return &history{
		plan: p, instance: instance,
		utilization: load{buffer: buffer{of: gpu.Utilization}},
		bandwidth:   load{buffer: buffer{of: gpu.BandwidthUtilization}},
		power:       buffer{of: gpu.Power},
	}
}

// sampleSheets saves each sample some kilobytes of garbage.
var sampleSheets = sync.Pool{New: func() any { return new(gpu.Sheet) }}

// sample runs between collections.
func (h *history) sample() {
	want := h.plan.sampled
	if h.instance {
		want = want.And(gpu.SetOf(gpu.MemoryUsed, gpu.MemoryFree))
	}
	if want.Has(gpu.Power) && h.power.works() {
		want.Remove(gpu.Power)
	}
	if want.Empty() {
		return
	}
	sheet, _ := sampleSheets.Get().(*gpu.Sheet)
	defer sampleSheets.Put(sheet)
	*sheet = gpu.Sheet{}
	if h.handle.Read(want, sheet) == nil {
		result := sheet.Result()
		h.observe(time.Now(), &result.Readings)
	}
}

func (h *history) buffers() [3]*buffer {
	return [...]*buffer{&h.utilization.buffer, &h.bandwidth.buffer, &h.power}
}

// fullBy returns the earlier of t and the time when one of the driver's buffers must be drained.
func (h *history) fullBy(t time.Time) time.Time {
	for _, b := range h.buffers() {
		if b.fullBefore(t) {
			t = b.full()
		}
	}
	return t
}

// drainBefore drains the buffers that would not last until t.
func (h *history) drainBefore(t time.Time) {
	for _, b := range h.buffers() {
		if b.fullBefore(t) {
			b.drain(h.handle, false)
		}
	}
}

// observe takes in the readings of one moment, from a sample or a collection.
func (h *history) observe(now time.Time, readings *gpu.Readings) {
	if h.plan.SampleInterval == 0 {
		return
	}
	h.observed = now
	// A longer gap is a hang or a failure, and what happened in it is not guessed.
	gap := 2*h.plan.SampleInterval + time.Second
	for _, l := range []*load{&h.utilization, &h.bandwidth} {
		if v, ok := readings.Get(l.buffer.of); ok {
			l.own.add(now, v, gap)
			l.buffer.peak.add(now, v)
		}
	}
	if watts, ok := readings.Get(gpu.Power); ok {
		h.power.peak.add(now, watts)
	}
	if used, ok := readings.Get(gpu.MemoryUsed); ok {
		h.memoryPeak.add(now, used)
		if free, ok := readings.Get(gpu.MemoryFree); ok && used+free > 0 {
			h.pressure.add(now, gpu.OneIf[float64](used/(used+free) >= h.plan.PressureThreshold), gap)
		}
	}
	if mask, ok := readings.Get(gpu.ClockReasons); ok {
		reasons := gpu.Reasons(mask)
		if reasons&gpu.ReasonIdle != 0 || readings.Opt(gpu.Utilization) == gpu.Some(0.0) {
			reasons &^= gpu.ReasonPowerCap // a cap holds nothing back on an idle GPU
		}
		for i, t := range throttles {
			h.throttle[i].add(now, gpu.OneIf[float64](reasons&t.reasons != 0), gap)
		}
	}
}

// conclude turns a collection's readings into means, peaks and times.
// They count as of the collection's start, like its snapshot, however long they took to read.
func (h *history) conclude(device *gpu.Device, now time.Time) {
	if now.Before(h.observed) {
		now = h.observed // a sample came in between
	}
	last := h.concluded
	h.concluded = gpu.Some(now)
	var window time.Duration
	if last.OK {
		window = now.Sub(last.Value)
	}
	put := func(r gpu.Reading, v gpu.Opt[float64]) {
		if v.OK && h.plan.Want.Has(r) {
			device.Put(r, v.Value)
		}
	}
	h.observe(now, &device.Readings)

	if h.instance {
		share := device.MIG.Value.InstanceShare
		if utilization, ok := device.Get(gpu.Utilization); ok && share > 0 {
			h.busy += utilization * device.Opt(gpu.Window).Value * share
			put(gpu.BusyTime, gpu.Some(h.busy))
		}
	} else {
		if h.plan.read.Has(gpu.Utilization) {
			if seconds, measured := h.utilization.conclude(h.handle, now, window, &device.Readings).Get(); measured {
				h.busy += seconds
				put(gpu.BusyTime, gpu.Some(h.busy))
			}
			put(gpu.UtilizationPeak, h.utilization.buffer.peak.over(now, window))
		}
		if h.plan.read.Has(gpu.BandwidthUtilization) {
			h.bandwidth.conclude(h.handle, now, window, &device.Readings)
			put(gpu.BandwidthPeak, h.bandwidth.buffer.peak.over(now, window))
		}
		if h.plan.Want.Has(gpu.PowerPeak) {
			h.power.drain(h.handle, true)
		}
	}
	put(gpu.PowerPeak, h.power.peak.over(now, window))
	put(gpu.MemoryPeak, h.memoryPeak.over(now, window))
	put(gpu.PressureTime, h.pressure.asOf(now))
	for i, t := range throttles {
		put(t.reading, h.throttle[i].asOf(now))
	}
}
