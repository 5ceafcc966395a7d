package history

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// sampleSpan is how far back the samples go that are kept when a verdict gets worse.
const sampleSpan = 5 * time.Minute

// sampled has the readings of a Sample, in the order of its fields.
var sampled = [...]device.Reading{
	device.Utilization, device.BandwidthUtilization, device.MemoryUsed, device.Power,
	device.Temperature, device.MemoryTemperature, device.SMClock, device.ClockReasons,
}

// moment is a sample in memory. A reading that is absent is NaN.
type moment struct {
	at     time.Time
	values [len(sampled)]float64
}

func momentOf(at time.Time, readings *device.Readings) (m moment, hasValue bool) {
	m.at = at
	for i, r := range sampled {
		if m.values[i] = math.NaN(); readings.Present().Has(r) {
			m.values[i], hasValue = readings.Opt(r).Value, true
		}
	}
	return m, hasValue
}

func (m *moment) sample(gpu Device) *Sample {
	v := func(i int) *float64 { return figure(device.Some(m.values[i])) }
	return &Sample{m.at.UTC().Truncate(time.Millisecond), gpu, v(0), v(1), v(2), v(3), v(4), v(5), v(6), v(7)}
}

// recentSamples has a GPU's samples that have not been recorded, oldest first.
type recentSamples struct {
	moments []moment
	// worsened is when its verdict last got worse.
	worsened time.Time
}

// add keeps about one sample a second, however often they come. One that comes sooner fills in the last one's gaps.
func (s *recentSamples) add(m *moment) {
	const leastApart = 900 * time.Millisecond
	if n := len(s.moments); n > 0 && m.at.Sub(s.moments[n-1].at).Abs() < leastApart {
		for i, v := range s.moments[n-1].values {
			if math.IsNaN(v) {
				s.moments[n-1].values[i] = m.values[i]
			}
		}
		return
	}
	// The count is bounded too, since a slow driver's answers come out of order.
	const most = 2 * int(sampleSpan/time.Second)
	first := 0
	for first < len(s.moments) && (m.at.Sub(s.moments[first].at) > sampleSpan || len(s.moments)-first >= most) {
		first++
	}
	s.moments = append(s.moments[first:], *m)
}

func (r *Recorder) recentOf(gpu device.Key) *recentSamples {
	if r.recent[gpu] == nil {
		r.recent[gpu] = &recentSamples{}
	}
	return r.recent[gpu]
}

// Sample takes a GPU's readings from between two collections.
func (r *Recorder) Sample(gpu device.Key, at time.Time, readings *device.Readings) {
	if m, hasValue := momentOf(at, readings); hasValue {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.recentOf(gpu).add(&m)
	}
}

// sampleSnapshot takes each GPU's readings from a collection, which has more of them than a sample.
func (r *Recorder) sampleSnapshot(snapshot *device.Snapshot) {
	for i := range snapshot.Devices {
		dev := &snapshot.Devices[i]
		if dev.Kind != device.GPU {
			continue
		}
		if m, hasValue := momentOf(snapshot.TimeOf(dev, device.Temperature), &dev.Readings); hasValue {
			recent := r.recentOf(dev.Key)
			recent.add(&m)
			// A verdict's event comes before the snapshot of the collection that gave it.
			if !recent.worsened.Before(snapshot.Time) {
				r.keepSamples(&dev.Identity, recent.worsened)
			}
		}
	}
	maps.DeleteFunc(r.recent, func(_ device.Key, s *recentSamples) bool {
		return len(s.moments) == 0 || snapshot.Time.Sub(s.moments[len(s.moments)-1].at) > sampleSpan
	})
}

// keepSamples records the samples from before a verdict got worse. None is recorded twice, so a verdict that goes up
// and down costs no more than a line a second.
func (r *Recorder) keepSamples(gpu *device.Identity, worsened time.Time) {
	recent := r.recentOf(gpu.Key)
	slices.SortFunc(recent.moments, func(a, b moment) int { return a.at.Compare(b.at) })
	for i := range recent.moments {
		if m := &recent.moments[i]; worsened.Sub(m.at) <= sampleSpan {
			add(r, sampleStream, m.sample(deviceOf(gpu)))
		}
	}
	recent.moments, recent.worsened = nil, worsened
}
