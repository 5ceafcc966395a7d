package monitor

import (
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/health"
)

// plan is a config with what follows from it for the driver.
type plan struct {
	Config
	vendor device.Vendor
	// read is what a collection asks the driver for, and sampled what a sample does.
	read, sampled device.Set
}

func newPlan(cfg Config, vendor device.Vendor) *plan {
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
	needSamples := device.OfKind(device.Peak).Or(device.OfKind(device.TimeInState))
	if cfg.SampleInterval == 0 {
		cfg.Want = cfg.Want.Without(needSamples)
	}
	p := &plan{vendor: vendor, Config: cfg, read: cfg.Want.Without(device.Derived())}
	for r := range cfg.Want.All {
		if p.read = p.read.Or(r.Spec().From); needSamples.Has(r) {
			p.sampled = p.sampled.Or(r.Spec().From)
		}
	}
	if cfg.SampleInterval > 0 {
		p.sampled = p.sampled.Or(p.read.And(device.OfKind(device.Mean)))
	}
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
