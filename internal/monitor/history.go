package monitor

import (
	"slices"
	"sync"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// history is what has been seen of one device between collections. Its totals
// are raw, like the driver's: they begin again with a new history.
type history struct {
	plan   *plan
	handle device.Handle
	// instance is true for a MIG device, which has only memory to sample.
	instance  bool
	concluded device.Opt[time.Time]
	observed  time.Time

	utilization, bandwidth load
	power                  buffer
	memoryPeak             peak
	pressure               integral
	throttle               []integral
	busy                   float64
}

var throttleTimes = slices.Collect(device.Where(func(s *device.Spec) bool { return s.Throttles != 0 }).All)

func newHistory(p *plan, instance bool) *history {
	return &history{
		plan: p, instance: instance, throttle: make([]integral, len(throttleTimes)),
		utilization: load{buffer: buffer{of: device.Utilization}},
		bandwidth:   load{buffer: buffer{of: device.BandwidthUtilization}},
		power:       buffer{of: device.Power},
	}
}

// sampleSheets saves each sample some kilobytes of garbage.
var sampleSheets = sync.Pool{New: func() any { return new(device.ResultWriter) }}

// sample runs between collections.
func (h *history) sample() {
	want := h.plan.sampled
	if h.instance {
		want = want.And(device.SetOf(device.MemoryUsed, device.MemoryFree))
	}
	if want.Has(device.Power) && h.power.works() {
		want.Remove(device.Power)
	}
	if want.Empty() {
		return
	}
	sheet, _ := sampleSheets.Get().(*device.ResultWriter)
	defer sampleSheets.Put(sheet)
	*sheet = device.ResultWriter{}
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
func (h *history) observe(now time.Time, readings *device.Readings) {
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
	if watts, ok := readings.Get(device.Power); ok {
		h.power.peak.add(now, watts)
	}
	if used, ok := readings.Get(device.MemoryUsed); ok {
		h.memoryPeak.add(now, used)
		if free, ok := readings.Get(device.MemoryFree); ok && used+free > 0 {
			h.pressure.add(now, device.OneIf[float64](used/(used+free) >= h.plan.PressureThreshold), gap)
		}
	}
	if mask, ok := readings.Get(device.ClockReasons); ok {
		reasons := h.plan.vendor.Throttles(mask)
		if reasons&device.Idle != 0 || readings.Opt(device.Utilization) == device.Some(0.0) {
			reasons &^= device.PowerCap // a cap holds nothing back on an idle GPU
		}
		for i, t := range throttleTimes {
			h.throttle[i].add(now, device.OneIf[float64](reasons&t.Spec().Throttles != 0), gap)
		}
	}
}

// conclude turns a collection's readings into means, peaks and times.
// They count as of the collection's start, like its snapshot, however long they took to read.
func (h *history) conclude(dev *device.Device, now time.Time) {
	if now.Before(h.observed) {
		now = h.observed // a sample came in between
	}
	last := h.concluded
	h.concluded = device.Some(now)
	var window time.Duration
	if last.OK {
		window = now.Sub(last.Value)
	}
	put := func(r device.Reading, v device.Opt[float64]) {
		if v.OK && h.plan.Want.Has(r) {
			dev.Put(r, v.Value)
		}
	}
	h.observe(now, &dev.Readings)

	if h.instance {
		share := dev.Instance.InstanceShare
		if utilization, ok := dev.Get(device.Utilization); ok && share > 0 {
			h.busy += utilization * dev.Opt(device.ProfilingWindow).Value * share
			put(device.BusyTime, device.Some(h.busy))
		}
	} else {
		if h.plan.read.Has(device.Utilization) {
			if seconds, measured := h.utilization.conclude(h.handle, now, window, &dev.Readings).Get(); measured {
				h.busy += seconds
				put(device.BusyTime, device.Some(h.busy))
			}
			put(device.UtilizationPeak, h.utilization.buffer.peak.over(now, window))
		}
		if h.plan.read.Has(device.BandwidthUtilization) {
			h.bandwidth.conclude(h.handle, now, window, &dev.Readings)
			put(device.BandwidthPeak, h.bandwidth.buffer.peak.over(now, window))
		}
		if h.plan.Want.Has(device.PowerPeak) {
			h.power.drain(h.handle, true)
		}
	}
	put(device.PowerPeak, h.power.peak.over(now, window))
	put(device.MemoryPeak, h.memoryPeak.over(now, window))
	put(device.PressureTime, h.pressure.asOf(now))
	for i, t := range throttleTimes {
		put(t, h.throttle[i].asOf(now))
	}
}
