package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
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
		device := &p.last.Devices[i]
		r.Driver.Version = cmp.Or(r.Driver.Version, text(device.DriverVersion))
		if mig, ok := device.MIG.Get(); ok {
			parent := &r.GPUs[len(r.GPUs)-1]
			parent.MIG = append(parent.MIG, MIG{p.device(device), text(mig.Profile), mig.GPUInstance, mig.ComputeInstance})
		} else {
			r.GPUs = append(r.GPUs, p.gpu(device))
		}
	}
	return r
}

func (p *Period) device(device *gpu.Device) Device {
	f := figures{p, subject{device: device.UUID}}
	d := Device{
		UUID: device.UUID, Name: text(device.Name), Flags: []Flag{},
		Utilization: f.mean(gpu.Utilization), SMActivity: f.mean(gpu.SMActivity), TensorActivity: f.mean(gpu.TensorActivity),
		MemoryUsed: whole(f.mean(gpu.MemoryUsed)), MemoryPeak: whole(f.highest(gpu.MemoryPeak)), MemoryTotal: whole(f.latest(gpu.MemoryTotal)),
		Processes: whole(f.latest(gpu.ProcessCount)),
	}
	if nearly(d.MemoryUsed, d.MemoryTotal) {
		d.Flags = append(d.Flags, NearlyFull)
	}
	return d
}

var throttleReasons = []struct {
	reading gpu.Reading
	name    string
}{
	{gpu.PowerCapTime, powerCap},
	{gpu.HardwareSlowdownTime, "hw_slowdown"},
	{gpu.SyncBoostTime, "sync_boost"},
	{gpu.SoftwareThermalTime, "sw_thermal"},
	{gpu.HardwareThermalTime, "hw_thermal"},
	{gpu.PowerBrakeTime, "hw_power_brake"},
}

func (p *Period) gpu(device *gpu.Device) GPU {
	f := figures{p, subject{device: device.UUID}}
	g := GPU{
		Index: device.Index, Device: p.device(device), BusID: text(device.BusID), Health: HealthOf(device),
		UtilizationPeak: f.highest(gpu.UtilizationPeak), Bandwidth: f.mean(gpu.BandwidthUtilization),
		Temperature: f.mean(gpu.Temperature), TemperatureLimit: f.latest(gpu.SlowdownTemperature), TemperatureMargin: f.mean(gpu.TemperatureMargin),
		Power: f.mean(gpu.Power), PowerLimit: f.latest(gpu.PowerLimit), Energy: f.growth(gpu.Energy),
		SMClock: whole(f.mean(gpu.SMClock)), MemoryClock: whole(f.mean(gpu.MemoryClock)),
		PCIeTransmit: whole(f.mean(gpu.PCIeTransmitRate)), PCIeReceive: whole(f.mean(gpu.PCIeReceiveRate)),
		Throttled: f.rate(gpu.ThrottleTime), Fans: []float64{}, Throttles: []Throttle{}, MIG: []MIG{},
	}
	for fan := range gpu.Span(gpu.Fan0, gpu.Fan7).All {
		if speed := f.mean(fan); speed != nil {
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
func HealthOf(device *gpu.Device) *Health {
	verdict, ok := device.Health.Get()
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
	all, at := []Workload{}, map[gpu.WorkloadKey]int{}
	named, transcoding := map[gpu.WorkloadKey]bool{}, map[gpu.WorkloadKey]bool{}
	get := func(who *gpu.WorkloadIdentity) *Workload {
		key := who.Key()
		if _, known := at[key]; !known {
			at[key], named[key] = len(all), names(filter, who)
			all = append(all, Workload{Kind: who.Kind.String(), ID: who.ID, User: text(who.User), Devices: []Holding{}, Processes: []Process{}})
		}
		return &all[at[key]]
	}
	use := func(of subject) Use {
		f := figures{p, of}
		return Use{of.device, f.mean(gpu.Utilization), whole(f.mean(gpu.MemoryUsed))}
	}
	limit := func(l gpu.Opt[gpu.Limit]) *float64 {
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
			CPU: f.rate(gpu.BusyTime), Resident: whole(f.mean(gpu.MemoryUsed)),
		}
		if process.InnerPID.OK {
			out.InnerPID = &process.InnerPID.Value
		}
		for _, u := range process.Uses {
			of.device = u.Device
			out.Devices = append(out.Devices, use(of))
			if video := (figures{p, of}).mean(gpu.EncoderUtilization); video != nil && *video > 0 {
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
func names(filter string, w *gpu.WorkloadIdentity) bool {
	known := []string{w.ID, w.User, w.Pod, w.Container, w.PodUID, w.SlurmJob, w.SLUID, strings.TrimSuffix(w.Unit, ".service"), w.Namespace + "/" + w.Pod}
	return filter == "" || abbreviates(filter, w.ContainerID) || slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(name, filter) })
}

// abbreviates wants enough of a container id that a job id is not taken for one.
func abbreviates(filter, containerID string) bool {
	return len(filter) >= 12 && strings.HasPrefix(containerID, strings.ToLower(filter))
}
