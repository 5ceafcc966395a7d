package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/collector"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Snapshot is one collection of the GPUs, with the host's counters and the Collector's verdicts at that time.
type Snapshot struct {
	*device.Snapshot
	Host      HostCounters
	Collector collector.Verdicts
	// processTimes has the time of each process that is from an earlier collection.
	processTimes map[processKey]time.Time
}

// timeOfProcess returns when a process's figures of the host were read.
func (s *Snapshot) timeOfProcess(p *device.Process) time.Time {
	return cmp.Or(s.processTimes[keyOf(p)], s.Time)
}

var seldom = device.Where(func(s *device.Spec) bool { return s.Seldom })

// WithSeldomFrom returns s with the readings that are made only minutes apart, as an earlier snapshot had them.
func (s Snapshot) WithSeldomFrom(earlier Snapshot) Snapshot {
	filled := *s.Snapshot
	filled.Devices = slices.Clone(s.Devices)
	for i := range filled.Devices {
		dev := &filled.Devices[i]
		at := slices.IndexFunc(earlier.Devices, func(old device.Device) bool { return old.Key == dev.Key })
		if at < 0 || !collector.Answered(dev) {
			continue
		}
		for r := range seldom.And(dev.With(device.NoFault)).Without(dev.Present()).And(earlier.Devices[at].Present()).All {
			dev.Put(r, earlier.Devices[at].Opt(r).Value)
		}
	}
	s.Snapshot = &filled
	return s
}

// FilledFrom returns s with each GPU that is pending in it as an earlier snapshot had it, with its MIG devices, holdings
// and processes. A slow driver answers for different GPUs in different collections, and may never do so for all in one.
// It includes WithSeldomFrom.
func (s Snapshot) FilledFrom(earlier Snapshot) Snapshot {
	if s = s.WithSeldomFrom(earlier); s.PendingGPUs == 0 {
		return s
	}
	filled, taken := *s.Snapshot, map[device.Key]bool{}
	filled.Devices = nil
	for i := range s.Devices {
		dev := &s.Devices[i]
		at := slices.IndexFunc(earlier.Devices, func(old device.Device) bool { return old.Key == dev.Key && !old.Pending })
		if !dev.Pending || at < 0 {
			filled.Devices = append(filled.Devices, *dev)
			continue
		}
		filled.PendingGPUs--
		for _, old := range earlier.Devices[at:] {
			if old.GPUKey() == dev.Key {
				if old.Time = cmp.Or(old.Time, earlier.Time); old.Key == dev.Key && dev.Health.OK {
					old.Health = dev.Health
				}
				filled.Devices, taken[old.Key] = append(filled.Devices, old), true
			}
		}
	}
	filled.Workloads = fillWorkloads(s.Workloads, earlier.Workloads, taken)
	filled.Processes, s.processTimes = fillProcesses(s.Processes, &earlier, taken)
	s.Snapshot = &filled
	return s
}

// fillWorkloads has the earlier holdings of the devices that are taken, and the present ones of the others.
func fillWorkloads(present, earlier []device.Workload, taken map[device.Key]bool) (all []device.Workload) {
	for i, w := range slices.Concat(present, earlier) {
		isEarlier := i >= len(present)
		w.Holdings = slices.DeleteFunc(slices.Clone(w.Holdings), func(h device.Holding) bool { return taken[h.Device] != isEarlier })
		if at := slices.IndexFunc(all, func(other device.Workload) bool { return other.Key() == w.Key() }); at >= 0 {
			all[at].Holdings = append(all[at].Holdings, w.Holdings...)
		} else if len(w.Holdings) > 0 {
			all = append(all, w)
		}
	}
	return all
}

// fillProcesses is fillWorkloads for processes. It also returns the times of those that only the earlier snapshot has.
func fillProcesses(
	present []device.Process, earlier *Snapshot, taken map[device.Key]bool,
) ([]device.Process, map[processKey]time.Time) {
	var all []device.Process
	places, times := map[processKey]int{}, map[processKey]time.Time{}
	for i, p := range slices.Concat(present, earlier.Processes) {
		isEarlier := i >= len(present)
		p.Uses = slices.DeleteFunc(slices.Clone(p.Uses), func(u device.Use) bool { return taken[u.Device] != isEarlier })
		if at, found := places[keyOf(&p)]; found {
			all[at].Uses = append(all[at].Uses, p.Uses...)
		} else if len(p.Uses) > 0 {
			if places[keyOf(&p)], all = len(all), append(all, p); isEarlier {
				times[keyOf(&p)] = earlier.timeOfProcess(&p)
			}
		}
	}
	return all, times
}
