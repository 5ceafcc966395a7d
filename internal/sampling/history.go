package sampling

import (
	"slices"
	"sync"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// history is what the samples have shown of one device. Its times are raw counters, like the driver's: they start
// again from 0 with a new history, and Totals joins them up.
type history struct {
	plan   *Plan
	handle device.Handle
	// gpu is the device, or its parent.
	gpu  device.Key
	kind device.Kind
	// summarized is the time of the last collection, and observed that of the last collection or sample.
	summarized device.Opt[time.Time]
	observed   time.Time

	utilization, bandwidth mean
	power                  buffer
	memoryPeak             peak
	pressure               integral
	// throttled has an integral for each of throttleTimes.
	throttled   []integral
	busySeconds float64
	// sampled is the last sample that was passed on.
	sampled device.Readings
}

// summarized has the readings that summarize can set.
var summarized = device.Derived().Or(device.OfKind(device.Mean))

var throttleTimes = slices.Collect(device.Where(func(s *device.Spec) bool { return s.Throttles != 0 }).All)

func newHistory(plan *Plan, gpu device.Key, kind device.Kind) *history {
	h := &history{
		plan: plan, gpu: gpu, kind: kind, throttled: make([]integral, len(throttleTimes)),
		utilization: mean{buffer: buffer{of: device.Utilization}},
		bandwidth:   mean{buffer: buffer{of: device.BandwidthUtilization}},
		power:       buffer{of: device.Power},
	}
	h.utilization.buffer.off, h.bandwidth.buffer.off = h.avoidLock, h.avoidLock
	return h
}

func (h *history) avoidLock() bool { return h.plan.cfg.AvoidDriverLock(h.gpu) }

// sampleWriters saves each sample some kilobytes of garbage.
var sampleWriters = sync.Pool{New: func() any { return new(device.ResultWriter) }}

// sample reads the device once, between collections.
func (h *history) sample() {
	want := h.plan.sampled
	if h.kind == device.MIG {
		want = want.And(device.SetOf(device.MemoryUsed, device.MemoryFree))
	}
	if h.power.filling() {
		want.Remove(device.Power) // the driver's buffer has more samples than we would take
	}
	if want.Empty() {
		return
	}
	out, _ := sampleWriters.Get().(*device.ResultWriter)
	defer sampleWriters.Put(out)
	*out = device.ResultWriter{}
	if h.handle.Read(want, out) == nil {
		result, now := out.Result(), time.Now()
		h.observe(now, &result.Readings)
		if h.plan.cfg.OnSample != nil && h.kind == device.GPU {
			h.sampled = result.Readings // a copy on the heap already, so that result need not be
			h.plan.cfg.OnSample(h.gpu, now, &h.sampled)
		}
	}
}

func (h *history) buffers() [3]*buffer {
	return [...]*buffer{&h.utilization.buffer, &h.bandwidth.buffer, &h.power}
}

// nextDrain returns when one of the driver's buffers must be drained, or latest if that is earlier.
func (h *history) nextDrain(latest time.Time) time.Time {
	for _, b := range h.buffers() {
		if b.fullBefore(latest) {
			latest = b.fullAt()
		}
	}
	return latest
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
	if h.plan.cfg.Interval == 0 {
		return
	}
	h.observed = now
	// A longer gap is a hang or a failure, and what happened in it is not guessed.
	longestGap := 2*h.plan.cfg.Interval + time.Second
	for _, m := range []*mean{&h.utilization, &h.bandwidth} {
		if v, ok := readings.Get(m.buffer.of); ok {
			m.sampled.add(now, v, longestGap)
			m.buffer.peak.add(now, v)
		}
	}
	if watts, ok := readings.Get(device.Power); ok {
		h.power.peak.add(now, watts)
	}
	if used, ok := readings.Get(device.MemoryUsed); ok {
		h.memoryPeak.add(now, used)
		if free, ok := readings.Get(device.MemoryFree); ok && used+free > 0 {
			h.pressure.add(now, device.OneIf[float64](used/(used+free) >= h.plan.cfg.PressureThreshold), longestGap)
		}
	}
	if mask, ok := readings.Get(device.ClockReasons); ok {
		reasons := h.plan.vendor.Throttles(mask)
		if reasons.Has(device.Idle) || readings.Opt(device.Utilization) == device.Some(0.0) {
			reasons &^= device.PowerCap // a cap holds nothing back on an idle GPU
		}
		for i, t := range throttleTimes {
			h.throttled[i].add(now, device.OneIf[float64](reasons.Has(t.Spec().Throttles)), longestGap)
		}
	}
}

// summarize adds the means, peaks and times since the last collection to a collection's readings.
// They count as of the collection's start, like its snapshot, unless the driver has been slow.
func (h *history) summarize(dev *device.Device) {
	now, after := dev.Time, float32(0)
	if took := time.Since(dev.Time); took > device.PromptAnswer {
		now, after = now.Add(took), float32(took.Seconds())
	}
	for r := range summarized.All {
		dev.After[r] = after
	}
	if now.Before(h.observed) {
		now = h.observed // a sample came in between
	}
	var window time.Duration
	if last, ok := h.summarized.Get(); ok {
		window = now.Sub(last)
	}
	h.summarized = device.Some(now)
	put := func(r device.Reading, v device.Opt[float64]) {
		if v.OK && h.plan.cfg.Want.Has(r) {
			dev.Put(r, v.Value)
		}
	}
	h.observe(now, &dev.Readings)

	if h.kind == device.MIG {
		// A MIG device's utilization comes from the performance counters, and is a mean already.
		share := dev.Instance.InstanceShare
		if utilization, ok := dev.Get(device.Utilization); ok && share > 0 {
			h.busySeconds += utilization * dev.Opt(device.ProfilingWindow).Value * share
			put(device.BusyTime, device.Some(h.busySeconds))
		}
	} else {
		if h.plan.collected.Has(device.Utilization) {
			if seconds, measured := h.utilization.summarize(h.handle, now, window, &dev.Readings).Get(); measured {
				h.busySeconds += seconds
				put(device.BusyTime, device.Some(h.busySeconds))
			}
			put(device.UtilizationPeak, h.utilization.buffer.peak.over(now, window))
		}
		if h.plan.collected.Has(device.BandwidthUtilization) {
			h.bandwidth.summarize(h.handle, now, window, &dev.Readings)
			put(device.BandwidthPeak, h.bandwidth.buffer.peak.over(now, window))
		}
		if h.plan.cfg.Want.Has(device.PowerPeak) {
			h.power.drain(h.handle, true)
		}
	}
	put(device.PowerPeak, h.power.peak.over(now, window))
	put(device.MemoryPeak, h.memoryPeak.over(now, window))
	put(device.PressureTime, h.pressure.asOf(now))
	for i, t := range throttleTimes {
		put(t, h.throttled[i].asOf(now))
	}
}
