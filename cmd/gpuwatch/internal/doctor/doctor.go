// Package doctor says what can be read on this machine, and how to fix what cannot.
package doctor

import (
	"cmp"
	"slices"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/report"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Outcome is the result of a diagnosis in one word.
type Outcome string

// The outcomes.
const (
	Healthy  Outcome = "healthy"
	SickGPU  Outcome = "sick_gpu"
	SickPort Outcome = "sick_port"
	NoDriver Outcome = "no_driver"
)

// Diagnosis is what doctor prints. It has no serial numbers, host name or process names, so it can go in a bug report.
type Diagnosis struct {
	Version string  `json:"version"`
	Outcome Outcome `json:"outcome"`
	Checks  []Check `json:"checks"`
	Notes   []Note  `json:"notes"`
	GPUs    []GPU   `json:"gpus"`
	Ports   []Port  `json:"ports"`
}

// Check is one thing that the monitor needs of the machine.
type Check struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
	// Optional is true for access that the shipped service and pod have only with an add-on.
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

// Port is a network port. Its Health is nil if it was never cabled.
type Port struct {
	Key         device.Key     `json:"name"`
	BusID       string         `json:"pci_bus_id"`
	Up          *bool          `json:"up"`
	Rate        *float64       `json:"bytes_per_second"`
	NearestGPUs []device.Key   `json:"nearest_gpus"`
	Health      *report.Health `json:"health"`
}

// PortsOf returns the ports of a snapshot, and those that only the Collector knows of and has found a fault in.
func PortsOf(s *report.Snapshot) []Port {
	ports := []Port{}
	for _, p := range s.AllPorts() {
		nearest := append([]device.Key{}, p.NearestGPUs...)
		ports = append(ports, Port{p.Key, p.BusID, report.OrNil(p.Up), report.OrNil(p.Rate), nearest, s.HealthOfPort(&p)})
	}
	return ports
}

// Reading says whether one reading could be read, and how long that took.
type Reading struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	// Seconds is nil if no call was made.
	Seconds *float64 `json:"call_seconds"`
	Fix     string   `json:"fix,omitempty"`
}

// Diagnose needs two snapshots, because static readings are asked for only in the first, and means come only with the
// second. It leaves Version and Notes empty.
func Diagnose(host Host, vendor device.Vendor, first, second report.Snapshot) Diagnosis {
	count := countCheck(host, vendor, second.Snapshot)
	d := Diagnosis{
		Checks: slices.Concat(driverChecks(host, vendor, second.Snapshot), []Check{count}, host.Access, collectorChecks(&second.Collector)),
		GPUs:   []GPU{},
		Ports:  PortsOf(&second),
	}
	earlier := map[device.Key]*device.Device{}
	for i := range first.Devices {
		earlier[first.Devices[i].Key] = &first.Devices[i]
	}
	devices := second.AllDevices()
	for i := range devices {
		dev, listed := &devices[i], []Reading{}
		if i < len(second.Devices) {
			listed = readings(vendor, cmp.Or(earlier[dev.Key], dev), dev)
		}
		d.GPUs = append(d.GPUs, GPU{dev.Index, dev.Key, dev.Name, second.HealthOf(dev), listed})
	}
	d.Outcome = outcome(d.GPUs, d.Ports, second.Driver.State, count)
	return d
}

// outcome puts a sick GPU before a driver that is down, since the one can be the cause of the other.
func outcome(gpus []GPU, ports []Port, driver device.DriverState, count Check) Outcome {
	anyVerdict := false
	for _, g := range gpus {
		if isSick(g.Health) {
			return SickGPU
		}
		anyVerdict = anyVerdict || g.Health != nil
	}
	switch {
	case slices.ContainsFunc(ports, func(p Port) bool { return isSick(p.Health) }):
		return SickPort
	case driver != device.DriverOK:
		return NoDriver
	case !count.OK || !anyVerdict:
		return SickGPU
	}
	return Healthy
}

func isSick(h *report.Health) bool { return h != nil && h.State != device.HealthOK.String() }
