package report

import (
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Readings is what a report needs of each device.
var Readings = device.SetOf(
	device.Utilization, device.UtilizationPeak, device.BandwidthUtilization, device.SMActivity, device.TensorActivity,
	device.MemoryUsed, device.MemoryPeak, device.MemoryTotal, device.MemoryFree,
	device.Temperature, device.SlowdownTemperature, device.TemperatureMargin, device.Fan,
	device.Power, device.PowerLimit, device.Energy, device.SMClock, device.MemoryClock,
	device.PCIeTransmitRate, device.PCIeReceiveRate, device.ProcessCount,
).Or(device.Where(func(s *device.Spec) bool { return s.Throttles != 0 }))

// Period summarizes a run of snapshots. It forgets the devices, workloads and processes that the latest one no longer
// has, so it stays small however long it is.
type Period struct {
	first, last Snapshot
	devices     map[device.Key]*deviceSeries
	holdings    map[holdingKey]*useSeries
	processes   map[processKey]*processSeries
	processUses map[processUseKey]*processUseSeries
}

type holdingKey struct {
	workload device.WorkloadKey
	device   device.Key
}

// processKey has the start time because the kernel gives a PID out again.
type processKey struct {
	pid     int
	started time.Time
}

func keyOf(p *device.Process) processKey { return processKey{p.PID, p.Started.Value} }

type processUseKey struct {
	process processKey
	device  device.Key
}

// deviceSeries has, for each reading, a series at each index. A reading with no index has its series at 0.
type deviceSeries [device.NumReadings][]series

// of returns the series of a reading that has no index.
func (d *deviceSeries) of(r device.Reading) *series {
	if len(d[r]) == 0 {
		return &series{}
	}
	return &d[r][0]
}

func (d *deviceSeries) add(s *device.Snapshot, dev *device.Device, over step) {
	for r := range Readings.All {
		over.end = s.TimeOf(dev, r)
		for index := range d[r] {
			d[r][index].add(device.Opt[float64]{}, over)
		}
		for index, value := range dev.Each(r) {
			for len(d[r]) <= index {
				d[r] = append(d[r], series{})
			}
			d[r][index].add(device.Some(value), over)
		}
	}
}

// useSeries is what a workload or a process uses of one device.
type useSeries struct{ utilization, memory series }

type processUseSeries struct {
	useSeries
	// video is the utilization of the encoder and the decoder together.
	video series
}

// processSeries is what a process uses of the host.
type processSeries struct{ cpuTime, resident series }

// Begin starts a period. Until another snapshot is added, its report is of the first alone.
func Begin(first Snapshot) *Period {
	p := &Period{first: first, last: first}
	p.Add(first)
	return p
}

// Add extends the period to a later snapshot, whose readings stand for the time since the one before.
func (p *Period) Add(s Snapshot) {
	over, before := step{s.Time, s.Time.Sub(p.last.Time).Seconds()}, *p
	*p = Period{
		first: p.first, last: s,
		devices:     make(map[device.Key]*deviceSeries, len(p.devices)),
		holdings:    make(map[holdingKey]*useSeries, len(p.holdings)),
		processes:   make(map[processKey]*processSeries, len(p.processes)),
		processUses: make(map[processUseKey]*processUseSeries, len(p.processUses)),
	}
	for i := range s.Devices {
		carryOver(before.devices, p.devices, s.Devices[i].Key).add(s.Snapshot, &s.Devices[i], over)
	}
	for i := range s.Workloads {
		for _, h := range s.Workloads[i].Holdings {
			use := carryOver(before.holdings, p.holdings, holdingKey{s.Workloads[i].Key(), h.Device})
			use.utilization.add(h.Utilization, over)
			use.memory.add(h.Memory, over)
		}
	}
	for i := range s.Processes {
		process := &s.Processes[i]
		onHost := carryOver(before.processes, p.processes, keyOf(process))
		onHost.cpuTime.add(process.CPUTime, step{s.timeOfProcess(process), over.seconds})
		onHost.resident.add(process.Resident, over)
		for _, u := range process.Uses {
			use := carryOver(before.processUses, p.processUses, processUseKey{keyOf(process), u.Device})
			tasks, known := u.Utilization.Get()
			use.utilization.add(device.Opt[float64]{Value: tasks.General, OK: known}, over)
			use.video.add(device.Opt[float64]{Value: tasks.Encoder + tasks.Decoder, OK: known}, over)
			use.memory.add(u.Memory, over)
		}
	}
}

// carryOver puts the entry that from has for key, or else an empty one, into to, and returns it.
func carryOver[K comparable, V any](from, to map[K]*V, key K) *V {
	entry := from[key]
	if entry == nil {
		entry = new(V)
	}
	to[key] = entry
	return entry
}
