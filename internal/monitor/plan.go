package monitor

import (
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/health"
)

// derivation is a reading that the monitor makes from others.
type derivation struct {
	readings, sources device.Set
	// sampled is true if the sources are also read between collections.
	sampled bool
	// needsSamples is true if the readings mean nothing without that.
	needsSamples bool
}

var derivations = append([]derivation{
	{device.SetOf(device.Utilization, device.BusyTime), device.SetOf(device.Utilization), true, false},
	{device.SetOf(device.BandwidthUtilization), device.SetOf(device.BandwidthUtilization), true, false},
	{device.SetOf(device.UtilizationPeak), device.SetOf(device.Utilization), true, true},
	{device.SetOf(device.BandwidthPeak), device.SetOf(device.BandwidthUtilization), true, true},
	{device.SetOf(device.PowerPeak), device.SetOf(device.Power), true, true},
	{device.SetOf(device.MemoryPeak), device.SetOf(device.MemoryUsed), true, true},
	{device.SetOf(device.PressureTime), device.SetOf(device.MemoryUsed, device.MemoryFree), true, true},
	{device.Span(device.ThrottleTime, device.PowerBrakeTime), device.SetOf(device.ClockReasons), true, true},
}, rateDerivations()...)

func rateDerivations() (all []derivation) {
	for total, rate := range rates {
		all = append(all, derivation{readings: device.SetOf(rate), sources: device.SetOf(total)})
	}
	return all
}

// plan is a config with what follows from it for the driver.
type plan struct {
	Config
	// read is what a collection asks the driver for, and sampled what a sample does.
	read, sampled device.Set
}

func newPlan(cfg Config) *plan {
	if cfg.Health {
		cfg.Want = cfg.Want.Or(health.Evidence)
	}
	// These bound the growth of counters.
	if cfg.Want.Has(device.Energy) {
		cfg.Want.Add(device.PowerLimit)
	}
	if cfg.Want.Meets(idleViolations) {
		cfg.Want = cfg.Want.Or(device.SetOf(device.Utilization, device.ClockReasons))
	}
	p := &plan{Config: cfg, read: cfg.Want}
	var sources device.Set
	for _, d := range derivations {
		p.read = p.read.Without(d.readings)
		if d.needsSamples && cfg.SampleInterval == 0 {
			p.Want = p.Want.Without(d.readings)
		}
		if p.Want.Meets(d.readings) {
			sources = sources.Or(d.sources)
			if d.sampled && cfg.SampleInterval > 0 {
				p.sampled = p.sampled.Or(d.sources)
			}
		}
	}
	p.read = p.read.Or(sources)
	return p
}

// schedule is what a worker does between two collections.
type schedule struct {
	sample ticks
	// activity empties the driver's record of what processes did. At the default interval, collections do that in time.
	activity ticks
}

func (p *plan) schedule(origin time.Time) (s schedule) {
	if !p.sampled.Empty() {
		s.sample = newTicks(origin, p.SampleInterval)
	}
	if p.read.Has(device.ProcessUtilization) {
		s.activity = newTicks(origin, device.ActivitySpan)
	}
	return s
}
