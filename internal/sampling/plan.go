// Package sampling reads a GPU at each collection and between collections. It turns the samples into means, peaks and
// times, and the driver's counters into totals that never fall. It is the one place that detects the reset of a GPU.
package sampling

import (
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Config says what is to be read, and how often.
type Config struct {
	// Want is the readings that a collection must give where the GPU offers them.
	Want device.Set
	// Interval is the time between samples. 0 turns them off, and the readings that need them.
	Interval time.Duration
	// PressureThreshold is the fraction of memory in use from which time counts as pressure.
	PressureThreshold float64
	// AvoidDriverLock is asked before each call that holds the driver-wide lock: those for processes and for buffered
	// utilization. On a GPU whose firmware has hung they would stall all the others.
	AvoidDriverLock func(gpu device.Key) bool
	// OnSample, if set, is given the readings of each sample of a GPU, on its worker's goroutine. It must not block, or
	// keep the readings.
	OnSample func(gpu device.Key, at time.Time, readings *device.Readings)
}

// Plan is a config, with the readings that the driver must be asked for to fulfil it. Nothing changes a plan.
type Plan struct {
	cfg    Config
	vendor device.Vendor
	// collected is what a collection asks the driver for, and sampled what a sample asks for.
	collected, sampled device.Set
}

// NewPlan works out what the wanted readings are computed from.
func NewPlan(cfg Config, vendor device.Vendor) *Plan {
	// Totals needs these to bound the growth of the counters.
	if cfg.Want.Has(device.Energy) {
		cfg.Want.Add(device.PowerLimit)
	}
	if cfg.Want.Meets(growWhenIdle) {
		cfg.Want = cfg.Want.Or(device.SetOf(device.Utilization, device.ClockReasons))
	}
	needSamples := device.OfKind(device.Peak).Or(device.OfKind(device.TimeInState))
	if cfg.Interval == 0 {
		cfg.Want = cfg.Want.Without(needSamples)
	}
	p := &Plan{vendor: vendor, cfg: cfg, collected: cfg.Want.Without(device.Derived())}
	for r := range cfg.Want.All {
		p.collected = p.collected.Or(r.Spec().From)
		if needSamples.Has(r) {
			p.sampled = p.sampled.Or(r.Spec().From)
		}
	}
	if cfg.Interval > 0 {
		p.sampled = p.sampled.Or(p.collected.And(device.OfKind(device.Mean)))
	}
	return p
}
