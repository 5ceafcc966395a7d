package monitor

import (
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
	"github.com/otelcol-gpu/otelcol-gpu/internal/health"
)

// derivation is a reading that the monitor makes from others.
type derivation struct {
	readings, sources gpu.Set
	// sampled is true if the sources are also read between collections.
	sampled bool
	// needsSamples is true if the readings mean nothing without that.
	needsSamples bool
}

var derivations = append([]derivation{
	{gpu.SetOf(gpu.Utilization, gpu.BusyTime), gpu.SetOf(gpu.Utilization), true, false},
	{gpu.SetOf(gpu.BandwidthUtilization), gpu.SetOf(gpu.BandwidthUtilization), true, false},
	{gpu.SetOf(gpu.UtilizationPeak), gpu.SetOf(gpu.Utilization), true, true},
	{gpu.SetOf(gpu.BandwidthPeak), gpu.SetOf(gpu.BandwidthUtilization), true, true},
	{gpu.SetOf(gpu.PowerPeak), gpu.SetOf(gpu.Power), true, true},
	{gpu.SetOf(gpu.MemoryPeak), gpu.SetOf(gpu.MemoryUsed), true, true},
	{gpu.SetOf(gpu.PressureTime), gpu.SetOf(gpu.MemoryUsed, gpu.MemoryFree), true, true},
	{gpu.Span(gpu.ThrottleTime, gpu.PowerBrakeTime), gpu.SetOf(gpu.ClockReasons), true, true},
}, rateDerivations()...)

func rateDerivations() (all []derivation) {
	for total, rate := range rates {
		all = append(all, derivation{readings: gpu.SetOf(rate), sources: gpu.SetOf(total)})
	}
	return all
}

// plan is a config with what follows from it for the driver.
type plan struct {
	Config
	// read is what a collection asks the driver for, and sampled what a sample does.
	read, sampled gpu.Set
}

func newPlan(cfg Config) *plan {
	if cfg.Health {
		cfg.Want = cfg.Want.Or(health.Evidence)
	}
	// These bound the growth of counters.
	if cfg.Want.Has(gpu.Energy) {
		cfg.Want.Add(gpu.PowerLimit)
	}
	if cfg.Want.Meets(idleViolations) {
		cfg.Want = cfg.Want.Or(gpu.SetOf(gpu.Utilization, gpu.ClockReasons))
	}
	p := &plan{Config: cfg, read: cfg.Want}
	var sources gpu.Set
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
	if p.read.Has(gpu.ProcessUtilization) {
		s.activity = newTicks(origin, gpu.ActivitySpan)
	}
	return s
}
