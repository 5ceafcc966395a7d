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
	devices := p.last.AllDevices()
	for i := range devices {
		dev := &devices[i]
		r.Driver.Version = cmp.Or(r.Driver.Version, text(dev.DriverVersion))
		if dev.Kind == device.GPU {
			r.GPUs = append(r.GPUs, p.gpu(dev))
		}
	}
	return r
}

// seriesOf returns empty series for a GPU that only the Collector knows of.
func (p *Period) seriesOf(dev *device.Device) *deviceSeries {
	if found := p.devices[dev.Key]; found != nil {
		return found
	}
	return &deviceSeries{}
}

func (p *Period) device(dev *device.Device) Device {
	of := p.seriesOf(dev).of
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
	of := p.seriesOf(dev).of
	g := GPU{
		Index:             dev.Index,
		Device:            p.device(dev),
		BusID:             text(dev.BusID),
		Health:            p.last.HealthOf(dev),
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
		Fans:              means(p.seriesOf(dev)[device.Fan]),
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

// text returns nil for a text that is not known.
func text(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

// OrNil returns nil for a value that is absent.
func OrNil[T any](o device.Opt[T]) *T {
	if !o.OK {
		return nil
	}
	return &o.Value
}
