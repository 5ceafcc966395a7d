package report

import (
	"cmp"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Report returns the period's report. It has every workload if filter is empty, and otherwise those that filter names.
func (p *Period) Report(filter string) *Report {
	seconds := p.last.Time.Sub(p.first.Time).Seconds()
	r := &Report{
		Time:      p.last.Time.UTC().Truncate(time.Millisecond),
		Period:    *rounded(seconds),
		Host:      p.last.Host.since(&p.first.Host, seconds),
		Driver:    Driver{State: p.last.Driver.State.String()},
		GPUs:      []GPU{},
		Workloads: p.workloads(filter),
	}
	for i := range p.last.Devices {
		dev := &p.last.Devices[i]
		r.Driver.Version = cmp.Or(r.Driver.Version, text(dev.DriverVersion))
		if dev.Kind == device.GPU {
			r.GPUs = append(r.GPUs, p.gpu(dev))
		}
	}
	return r
}

func (p *Period) device(dev *device.Device) Device {
	of := p.devices[dev.Key].of
	d := Device{
		Key:            dev.Key,
		Name:           text(dev.Name),
		Utilization:    of(device.Utilization).mean(),
		SMActivity:     of(device.SMActivity).mean(),
		TensorActivity: of(device.TensorActivity).mean(),
		MemoryUsed:     integer(of(device.MemoryUsed).mean()),
		MemoryPeak:     integer(of(device.MemoryPeak).highest()),
		MemoryTotal:    integer(of(device.MemoryTotal).latest()),
		Processes:      integer(of(device.ProcessCount).latest()),
		Flags:          []Flag{},
	}
	if nearLimit(d.MemoryUsed, d.MemoryTotal) {
		d.Flags = append(d.Flags, NearlyFull)
	}
	return d
}

// throttleReasons has the names that the receiver gives the reasons in nvidia.gpu.throttle.reason.
var throttleReasons = []struct {
	reading device.Reading
	name    string
}{
	{device.PowerCapTime, powerCap},
	{device.HardwareSlowdownTime, "hw_slowdown"},
	{device.SyncBoostTime, "sync_boost"},
	{device.SoftwareThermalTime, softwareThermal},
	{device.HardwareThermalTime, hardwareThermal},
	{device.PowerBrakeTime, "hw_power_brake"},
}

func (p *Period) gpu(dev *device.Device) GPU {
	of := p.devices[dev.Key].of
	g := GPU{
		Index:             dev.Index,
		Device:            p.device(dev),
		BusID:             text(dev.BusID),
		Health:            HealthOf(dev),
		UtilizationPeak:   of(device.UtilizationPeak).highest(),
		Bandwidth:         of(device.BandwidthUtilization).mean(),
		Temperature:       of(device.Temperature).mean(),
		TemperatureLimit:  of(device.SlowdownTemperature).latest(),
		TemperatureMargin: of(device.TemperatureMargin).mean(),
		Power:             of(device.Power).mean(),
		PowerLimit:        of(device.PowerLimit).latest(),
		Energy:            of(device.Energy).growth(),
		SMClock:           integer(of(device.SMClock).mean()),
		MemoryClock:       integer(of(device.MemoryClock).mean()),
		Fans:              means(p.devices[dev.Key][device.Fan]),
		PCIeTransmit:      integer(of(device.PCIeTransmitRate).mean()),
		PCIeReceive:       integer(of(device.PCIeReceiveRate).mean()),
		Throttled:         of(device.ThrottleTime).rate(),
		Throttles:         []Throttle{},
		MIG:               p.migDevices(dev.Key),
	}
	for _, reason := range throttleReasons {
		if fraction := of(reason.reading).rate(); fraction != nil && *fraction > 0 {
			g.Throttles = append(g.Throttles, Throttle{reason.name, *fraction})
		}
	}
	g.Flags = append(g.Flags, g.flags()...)
	return g
}

// means returns the mean at each index of a reading that has one.
func means(byIndex []series) []float64 {
	all := []float64{}
	for i := range byIndex {
		if mean := byIndex[i].mean(); mean != nil {
			all = append(all, *mean)
		}
	}
	return all
}

func (p *Period) migDevices(gpu device.Key) []MIG {
	all := []MIG{}
	for i := range p.last.Devices {
		if dev := &p.last.Devices[i]; dev.Kind == device.MIG && dev.Parent == gpu {
			all = append(all, MIG{p.device(dev), text(dev.Instance.Profile), dev.Instance.GPUInstance, dev.Instance.ComputeInstance})
		}
	}
	return all
}

// HealthOf returns a device's verdict as a report has it, or nil if it has none.
func HealthOf(dev *device.Device) *Health {
	verdict, ok := dev.Health.Get()
	if !ok {
		return nil
	}
	h := &Health{State: verdict.State.String(), Action: verdict.Action.String(), Conditions: []Condition{}}
	for _, c := range verdict.Holding {
		h.Conditions = append(h.Conditions, Condition{c.Name.String(), c.Detail})
	}
	return h
}

// text returns nil for a text that is not known.
func text(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
