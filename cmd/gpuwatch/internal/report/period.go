package report

import (
	"math"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Readings is what a report needs of each device.
var Readings = device.SetOf(
	device.Utilization, device.UtilizationPeak, device.BandwidthUtilization, device.SMActivity, device.TensorActivity, device.BusyTime,
	device.MemoryUsed, device.MemoryPeak, device.MemoryTotal, device.MemoryFree, device.Temperature, device.SlowdownTemperature, device.TemperatureMargin,
	device.Power, device.PowerLimit, device.Energy, device.SMClock, device.MemoryClock, device.PCIeTransmitRate, device.PCIeReceiveRate,
	device.ProcessCount, device.ProcessUtilization, device.Share, device.Fan,
).Or(device.Where(func(s *device.Spec) bool { return s.Throttles != 0 }))

// Moment is a snapshot with the host's counters at that time.
type Moment struct {
	*device.Snapshot
	Host HostCounters
}

// Period gathers moments. It forgets what the latest one no longer has, so it stays small however long it is.
type Period struct {
	first, last Moment
	series      map[subject]*series
}

// subject is one figure of a device, or of a workload or a process on it.
type subject struct {
	device   device.Key
	workload device.WorkloadKey
	pid      int
	started  time.Time
	reading  device.Reading
	index    int
}

// series sums one figure up.
type series struct {
	first, last, highest float64
	began, at, listed    time.Time
	sum, seconds         float64
}

// Begin starts a period. Until a moment is added, its report is of the first alone.
func Begin(first Moment) *Period {
	p := &Period{first: first, last: first, series: map[subject]*series{}}
	p.Add(first)
	return p
}

// Add lets a moment's readings stand for the time since the one before.
func (p *Period) Add(m Moment) {
	seconds := m.Time.Sub(p.last.Time).Seconds()
	p.last = m
	note := func(of subject, reading device.Reading, v device.Opt[float64]) {
		of.reading = reading
		s := p.series[of]
		if s == nil {
			if !v.OK {
				return
			}
			s = &series{first: v.Value, highest: v.Value, began: m.Time}
			p.series[of] = s
		}
		if s.listed = m.Time; v.OK {
			s.last, s.highest, s.at = v.Value, max(s.highest, v.Value), m.Time
			s.sum, s.seconds = s.sum+v.Value*seconds, s.seconds+seconds
		}
	}
	for i := range m.Devices {
		for reading := range Readings.All {
			if reading.Spec().Index == device.NotIndexed {
				note(subject{device: m.Devices[i].Key}, reading, m.Devices[i].Opt(reading))
				continue
			}
			for index, value := range m.Devices[i].Each(reading) {
				note(subject{device: m.Devices[i].Key, index: index}, reading, device.Some(value))
			}
		}
	}
	for i := range m.Workloads {
		for _, h := range m.Workloads[i].Holdings {
			of := subject{device: h.Device, workload: m.Workloads[i].Key()}
			note(of, device.Utilization, h.Utilization)
			note(of, device.MemoryUsed, h.Memory)
		}
	}
	for i := range m.Processes {
		process := &m.Processes[i]
		of := subject{pid: process.PID, started: process.Started.Value}
		note(of, device.BusyTime, process.CPUTime)
		note(of, device.MemoryUsed, process.Resident)
		for _, u := range process.Uses {
			of.device = u.Device
			note(of, device.Utilization, device.Opt[float64]{Value: u.Utilization.Value.General, OK: u.Utilization.OK})
			note(of, device.EncoderUtilization, device.Some(u.Utilization.Value.Encoder+u.Utilization.Value.Decoder))
			note(of, device.MemoryUsed, u.Memory)
		}
	}
	for of, s := range p.series {
		if !s.listed.Equal(m.Time) {
			delete(p.series, of)
		}
	}
}

// figures answers for one subject. A figure that was read only before the period began is absent.
type figures struct {
	period *Period
	of     subject
}

func (f figures) get(reading device.Reading, value func(*series) float64) *float64 {
	f.of.reading = reading
	s := f.period.series[f.of]
	if s == nil || s.seconds == 0 && !s.at.Equal(f.period.last.Time) {
		return nil
	}
	return finite(value(s))
}

// finite rounds off what summing adds to a constant.
func finite(v float64) *float64 {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return nil
	}
	if v < 1e9 {
		return new(math.Round(v*1e4) / 1e4)
	}
	return new(math.Round(v))
}

func (f figures) mean(reading device.Reading) *float64 {
	return f.get(reading, func(s *series) float64 {
		if s.seconds == 0 {
			return s.last
		}
		return s.sum / s.seconds
	})
}

func (f figures) latest(reading device.Reading) *float64 {
	return f.get(reading, func(s *series) float64 { return s.last })
}

func (f figures) highest(reading device.Reading) *float64 {
	return f.get(reading, func(s *series) float64 { return s.highest })
}

func (f figures) growth(reading device.Reading) *float64 {
	return f.get(reading, func(s *series) float64 { return s.last - s.first })
}

func (f figures) rate(reading device.Reading) *float64 {
	return f.get(reading, func(s *series) float64 { return (s.last - s.first) / s.at.Sub(s.began).Seconds() })
}

func whole(v *float64) *int64 {
	if v == nil {
		return nil
	}
	return new(int64(math.Round(*v)))
}

func text(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
