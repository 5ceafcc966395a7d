// Package doctor says what can be read on this machine, and how to fix what cannot.
package doctor

import (
	"cmp"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/report"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/nvml"
)

// Outcome sums a diagnosis up.
type Outcome string

// The outcomes.
const (
	Healthy  Outcome = "healthy"
	SickGPU  Outcome = "sick_gpu"
	NoDriver Outcome = "no_driver"
)

// Diagnosis has no serial numbers, host name or process names, so that it can go in a bug report.
type Diagnosis struct {
	Version string  `json:"version"`
	Outcome Outcome `json:"outcome"`
	Checks  []Check `json:"checks"`
	GPUs    []GPU   `json:"gpus"`
}

// Check is one thing that the monitor needs of the machine.
type Check struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
	// Optional is true of what the shipped service and pod do without.
	Optional bool `json:"optional,omitempty"`
}

// GPU is a GPU or a MIG device.
type GPU struct {
	Index    int            `json:"index"`
	Key      device.Key     `json:"uuid"`
	Name     string         `json:"name"`
	Health   *report.Health `json:"health"`
	Readings []Reading      `json:"readings"`
}

// Reading is how one reading fared.
type Reading struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	// Seconds is nil if no call was made.
	Seconds *float64 `json:"call_seconds"`
	Fix     string   `json:"fix,omitempty"`
}

// Readings is all that the driver is asked for. The rest is made from these.
var Readings = device.Everything().Without(device.Derived()).Without(device.SetOf(device.ProfilingWindow))

var fixes = map[device.Fault]string{
	device.Missing:   "Upgrade the driver.",
	device.Forbidden: nvml.Vendor{}.ForbiddenRemedy(),
	device.Rejected:  "The driver's answer cannot be true. Compare with nvidia-smi -q, and report it.",
	device.Failed:    "Look for Xid errors in the kernel log.",
}

// Diagnose needs two snapshots: static facts are read only for the first, and means only come with the second.
func Diagnose(m Machine, first, second *device.Snapshot) Diagnosis {
	d := Diagnosis{Outcome: Healthy, GPUs: []GPU{}}
	earlier := map[device.Key]*device.Device{}
	for i := range first.Devices {
		earlier[first.Devices[i].Key] = &first.Devices[i]
	}
	judged := false
	for i := range second.Devices {
		dev := &second.Devices[i]
		d.GPUs = append(d.GPUs, GPU{dev.Index, dev.Key, dev.Name, report.HealthOf(dev), readings(cmp.Or(earlier[dev.Key], dev), dev)})
		if judged = judged || dev.Health.OK; dev.Health.Value.State != device.HealthOK {
			d.Outcome = SickGPU
		}
	}
	count := m.countCheck(second)
	switch {
	case d.Outcome == SickGPU:
	case second.Driver.State != device.DriverOK:
		d.Outcome = NoDriver
	case !count.OK || !judged:
		d.Outcome = SickGPU
	}
	d.Checks = append(m.driverChecks(second), count)
	d.Checks = append(d.Checks, m.accessChecks()...)
	return d
}

func readings(first, second *device.Device) []Reading {
	all := []Reading{}
	for r := range Readings.All {
		fault := second.Faults[r]
		if r == device.Share {
			fault = max(fault, second.ChildrenFault)
		}
		line := Reading{Name: r.String(), Status: fault.String(), Fix: fixes[fault]}
		if r == device.Fan {
			line.Name += "0"
		}
		switch {
		case second.Present().Has(r):
			line.Status = "ok"
		case second.Kind == device.MIG && fault == device.Unsupported, r == device.Share && fault <= device.Unsupported:
			continue // it belongs to the other kind of device
		case fault != device.NoFault:
		case r == device.ProcessUtilization && second.Partitioned, r == device.ProcessUtilization && second.Opt(device.ProcessCount) == device.Some(0.0):
			continue // there is nobody to ask about
		default:
			line.Status = "unanswered"
		}
		if took := cmp.Or(second.Took[r], first.Took[r]); took > 0 {
			line.Seconds = new(took.Seconds())
		}
		all = append(all, line)
	}
	return all
}
