package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Report has every workload if filter is empty, and otherwise those that it names.
func (p *Period) Report(filter string) *Report {
	seconds := p.last.Time.Sub(p.first.Time).Seconds()
	r := &Report{
		Time: p.last.Time.UTC().Truncate(time.Millisecond), Period: *finite(seconds),
		Host: p.last.Host.since(&p.first.Host, seconds), Driver: Driver{State: p.last.Driver.State.String()},
		GPUs: []GPU{}, Workloads: p.workloads(filter),
	}
	for i := range p.last.Devices {
		dev := &p.last.Devices[i]
		r.Driver.Version = cmp.Or(r.Driver.Version, text(dev.DriverVersion))
		if mig := dev.Instance; dev.Kind == device.MIG {
			parent := &r.GPUs[len(r.GPUs)-1]
			parent.MIG = append(parent.MIG, MIG{p.device(dev), text(mig.Profile), mig.GPUInstance, mig.ComputeInstance})
		} else {
			r.GPUs = append(r.GPUs, p.gpu(dev))
		}
	}
	return r
}

func (p *Period) device(dev *device.Device) Device {
	f := figures{p, subject{device: dev.Key}}
	d := Device{
		UUID: string(dev.Key), Name: text(dev.Name), Flags: []Flag{},
		Utilization: f.mean(device.Utilization), SMActivity: f.mean(device.SMActivity), TensorActivity: f.mean(device.TensorActivity),
		MemoryUsed: whole(f.mean(device.MemoryUsed)), MemoryPeak: whole(f.highest(device.MemoryPeak)), MemoryTotal: whole(f.latest(device.MemoryTotal)),
		Processes: whole(f.latest(device.ProcessCount)),
	}
	if nearly(d.MemoryUsed, d.MemoryTotal) {
		d.Flags = append(d.Flags, NearlyFull)
	}
	return d
}

var throttleReasons = []struct {
	reading device.Reading
	name    string
}{
	{device.PowerCapTime, powerCap},
	{device.HardwareSlowdownTime, "hw_slowdown"},
	{device.SyncBoostTime, "sync_boost"},
	{device.SoftwareThermalTime, "sw_thermal"},
	{device.HardwareThermalTime, "hw_thermal"},
	{device.PowerBrakeTime, "hw_power_brake"},
}

func (p *Period) gpu(dev *device.Device) GPU {
	f := figures{p, subject{device: dev.Key}}
	g := GPU{
		Index: dev.Index, Device: p.device(dev), BusID: text(dev.BusID), Health: HealthOf(dev),
		UtilizationPeak: f.highest(device.UtilizationPeak), Bandwidth: f.mean(device.BandwidthUtilization),
		Temperature: f.mean(device.Temperature), TemperatureLimit: f.latest(device.SlowdownTemperature), TemperatureMargin: f.mean(device.TemperatureMargin),
		Power: f.mean(device.Power), PowerLimit: f.latest(device.PowerLimit), Energy: f.growth(device.Energy),
		SMClock: whole(f.mean(device.SMClock)), MemoryClock: whole(f.mean(device.MemoryClock)),
		PCIeTransmit: whole(f.mean(device.PCIeTransmitRate)), PCIeReceive: whole(f.mean(device.PCIeReceiveRate)),
		Throttled: f.rate(device.ThrottleTime), Fans: []float64{}, Throttles: []Throttle{}, MIG: []MIG{},
	}
	for fan := range dev.Each(device.Fan) {
		if speed := (figures{p, subject{device: dev.Key, index: fan}}).mean(device.Fan); speed != nil {
			g.Fans = append(g.Fans, *speed)
		}
	}
	for _, reason := range throttleReasons {
		if fraction := f.rate(reason.reading); fraction != nil && *fraction > 0 {
			g.Throttles = append(g.Throttles, Throttle{reason.name, *fraction})
		}
	}
	g.Flags = append(g.Flags, g.flags()...)
	return g
}

// HealthOf returns nil for a device with no verdict.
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

func (p *Period) workloads(filter string) []Workload {
	all, at := []Workload{}, map[device.WorkloadKey]int{}
	named, transcoding := map[device.WorkloadKey]bool{}, map[device.WorkloadKey]bool{}
	get := func(who *device.WorkloadIdentity) *Workload {
		key := who.Key()
		if _, known := at[key]; !known {
			at[key], named[key] = len(all), names(filter, who)
			all = append(all, Workload{Kind: who.Kind.String(), ID: who.ID, User: text(who.User), Devices: []Holding{}, Processes: []Process{}})
		}
		return &all[at[key]]
	}
	use := func(of subject) Use {
		f := figures{p, of}
		return Use{string(of.device), f.mean(device.Utilization), whole(f.mean(device.MemoryUsed))}
	}
	limit := func(l device.Opt[device.Limit]) *float64 {
		if !l.OK {
			return nil
		}
		return &l.Value.Value
	}
	for i := range p.last.Workloads {
		who := &p.last.Workloads[i].WorkloadIdentity
		for _, h := range p.last.Workloads[i].Holdings {
			if h.Current {
				w := get(who)
				w.Devices = append(w.Devices, Holding{use(subject{device: h.Device, workload: who.Key()}), limit(h.ComputeLimit), whole(limit(h.MemoryLimit)), h.Allocated})
			}
		}
	}
	for i := range p.last.Processes {
		process := &p.last.Processes[i]
		of := subject{pid: process.PID, started: process.Started.Value}
		f := figures{p, of}
		out := Process{
			PID: process.PID, Executable: text(cmp.Or(process.Path, process.Name)), Owner: text(process.Owner),
			CPU: f.rate(device.BusyTime), Resident: whole(f.mean(device.MemoryUsed)),
		}
		if process.InnerPID.OK {
			out.InnerPID = &process.InnerPID.Value
		}
		for _, u := range process.Uses {
			of.device = u.Device
			out.Devices = append(out.Devices, use(of))
			if video := (figures{p, of}).mean(device.EncoderUtilization); video != nil && *video > 0 {
				transcoding[process.Workload.Key()] = true
			}
		}
		w := get(&process.Workload)
		w.Processes = append(w.Processes, out)
		if key := process.Workload.Key(); strings.EqualFold(filter, process.Owner) || abbreviates(filter, process.ContainerID) {
			named[key] = true
		}
	}

	shown := []Workload{}
	for key, i := range at {
		if w := all[i]; named[key] {
			w.Flags = w.flags(transcoding[key])
			shown = append(shown, w)
		}
	}
	slices.SortFunc(shown, func(a, b Workload) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.ID, b.ID), cmp.Compare(*cmp.Or(a.User, new("")), *cmp.Or(b.User, new(""))))
	})
	return shown
}

// names reports whether the filter is one of the names that a person would know the workload by.
func names(filter string, w *device.WorkloadIdentity) bool {
	known := []string{w.ID, w.User, w.Pod, w.Container, w.PodUID, w.SlurmJob, w.SLUID, strings.TrimSuffix(w.Unit, ".service"), w.Namespace + "/" + w.Pod}
	return filter == "" || abbreviates(filter, w.ContainerID) || slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(name, filter) })
}

// abbreviates wants enough of a container id that a job id is not taken for one.
func abbreviates(filter, containerID string) bool {
	return len(filter) >= 12 && strings.HasPrefix(containerID, strings.ToLower(filter))
}
