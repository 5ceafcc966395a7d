package findings

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const (
	interval = 10 * time.Second
	after    = 5 * time.Minute
	// absent removes a reading.
	absent = -1
)

// plainReasons is a vendor whose mask of clock reasons is a device.Throttles.
type plainReasons struct{ device.Vendor }

func (plainReasons) Throttles(mask float64) device.Throttles { return device.Throttles(mask) }

// readings has the growth in a second for a total.
type readings map[device.Reading]float64

func (r readings) with(changes ...readings) readings {
	r = maps.Clone(r)
	for _, change := range changes {
		maps.Copy(r, change)
	}
	return r
}

func watts(w float64) readings { return readings{device.Power: w, device.Energy: w} }

func limit(w float64) readings { return readings{device.PowerLimit: w, device.DefaultPowerLimit: w} }

func clockAt(part float64, reasons device.Throttles) readings {
	return readings{device.SMClock: part * 1980e6, device.ClockReasons: float64(reasons)}
}

var (
	resting = readings{
		device.Utilization: 0, device.BandwidthUtilization: 0, device.EncoderUtilization: 0, device.DecoderUtilization: 0,
		device.SMActivity: 0, device.TensorActivity: 0, device.FP64Activity: 0, device.FP32Activity: 0, device.FP16Activity: 0,
		device.IntegerActivity: 0, device.DRAMActivity: 0, device.NVLinkTransmitted: 0, device.PCIeReceived: 1e6,
		device.MaxSMClock: 1980e6, device.PerformanceState: 0, device.NVLinksUp: 18, device.PCIeWidth: 16, device.PCIeGeneration: 5,
		device.ProcessCount: 1,
	}.with(watts(133), limit(700), clockAt(1, 0))
	hung     = resting.with(readings{device.Utilization: 1, device.SMActivity: 0.12, device.IntegerActivity: 0.01}, watts(152))
	training = resting.with(watts(600), readings{
		device.Utilization: 0.98, device.BandwidthUtilization: 0.4, device.SMActivity: 0.8, device.TensorActivity: 0.55,
		device.FP32Activity: 0.05, device.DRAMActivity: 0.3, device.NVLinkTransmitted: 9e9, device.PCIeReceived: 70e6,
	})
	beforeHopper = readings{
		device.SMActivity: absent, device.TensorActivity: absent, device.FP64Activity: absent, device.FP32Activity: absent,
		device.FP16Activity: absent, device.IntegerActivity: absent, device.DRAMActivity: absent, device.PCIeReceived: absent,
	}
)

type gpu struct {
	readings readings
	totals   readings
	// owner is the job on it, or "" for none. other is the utilization of a second workload, if it is above 0.
	owner     string
	other     float64
	memory    float64
	allocated bool
	pending   bool
	xids      int
	faults    []device.Condition
	// edit changes the device and the owner's holding last.
	edit func(*device.Device, *device.Holding)
}

// machine makes the snapshots that the ledger would, and keeps what the tracker credits and sends.
type machine struct {
	*Tracker
	gpus     []*gpu
	ports    []device.Port
	ended    []device.WorkloadEnd
	now      time.Time
	gap      bool
	latest   *device.Snapshot
	progress device.Progress
	events   []device.FindingChange
	// rename changes the first workload.
	rename func(*device.WorkloadIdentity)
}

func key(index int) device.Key { return device.Key(fmt.Sprint("GPU-", index)) }

// newMachine has the job 42 training on each GPU, and has collected twice.
func newMachine(gpus int) *machine {
	m := &machine{now: time.Unix(1e9, 0)}
	for range gpus {
		m.gpus = append(m.gpus, &gpu{readings: training, totals: readings{}, owner: "42", memory: 60e9})
	}
	m.restart(nil, 0)
	m.run(2 * interval)
	m.progress = device.Progress{}
	return m
}

func (m *machine) restart(saved Saved, down time.Duration) {
	m.Tracker = NewTracker(Config{
		After: after, Vendor: plainReasons{},
		OnEvent: func(e device.Event) {
			if change, ok := e.(device.FindingChange); ok {
				m.events = append(m.events, change)
			}
		},
		Credit: func(who *device.WorkloadIdentity, _ device.Key, more *device.Progress) {
			if who.ID == "42" {
				m.progress.Add(more)
			}
		},
	})
	m.Restore(saved, device.Past{SameBoot: true, Saved: m.now, Ago: down, Now: m.now.Add(down)})
	m.now, m.gap = m.now.Add(down), true
}

// set gives the readings to some GPUs, or with no index to all.
func (m *machine) set(r readings, indexes ...int) *machine {
	for i, g := range m.gpus {
		if len(indexes) == 0 || slices.Contains(indexes, i) {
			g.readings = r
		}
	}
	return m
}

// run collects for a time, and returns the findings of the last collection, each as "workload kind cause device".
func (m *machine) run(d time.Duration) (found []string) {
	for range d / interval {
		m.collect()
	}
	for _, w := range m.latest.Workloads {
		for _, f := range w.Findings {
			found = append(found, fmt.Sprint(w.ID, " ", f.Kind, " ", f.Cause, " ", f.Device))
		}
	}
	return found
}

func (m *machine) collect() {
	m.now = m.now.Add(interval)
	m.latest = &device.Snapshot{Time: m.now, Ports: slices.Clone(m.ports), Ended: m.ended}
	seconds := interval.Seconds() * device.OneIf[float64](!m.gap)
	for i, g := range m.gpus {
		dev := g.read(i)
		own := max(dev.Load()-g.other, 0)
		h := device.Holding{
			Device: dev.Key, Current: true, Allocated: g.allocated, Covered: seconds, Billed: seconds, Memory: device.Some(g.memory),
			Spent: device.Spent{GPUTime: device.Some(0.0)}, Utilization: device.Some(own), Compute: own,
		}
		other := h
		if g.edit != nil {
			g.edit(&dev, &h)
		}
		if m.latest.Devices = append(m.latest.Devices, dev); !dev.ProcessesKnown() {
			continue
		}
		if g.owner != "" {
			m.hold(g.owner, h)
		}
		if other.Utilization, other.Compute, other.Allocated = device.Some(g.other), g.other, false; g.other > 0 {
			m.hold("other", other)
		}
	}
	m.gap, m.ended = false, nil
	if m.rename != nil {
		m.rename(&m.latest.Workloads[0].WorkloadIdentity)
	}
	m.Assess(m.latest)
}

func (g *gpu) read(index int) device.Device {
	dev := device.Device{Identity: device.Identity{Key: key(index), Model: "H100"}, Pending: g.pending}
	verdict := device.Verdict{Holding: g.faults}
	for _, c := range g.faults {
		verdict.State = max(verdict.State, c.State)
	}
	dev.Health, dev.XIDs = device.Some(verdict), device.Some(device.XIDCounts{ByClass: [3]int{g.xids}})
	for r, value := range g.readings {
		if slices.Contains(rated[:], r) && value != absent {
			g.totals[r] += value * interval.Seconds()
			value = g.totals[r]
		}
		if value != absent && !g.pending {
			dev.Put(r, value)
		}
	}
	if tensor, ok := dev.Get(device.TensorActivity); ok {
		dev.Put(device.FLOPUtilization, tensor*g.readings[device.SMClock]/1980e6)
	}
	return dev
}

func job(id string) device.WorkloadIdentity {
	return device.WorkloadIdentity{Kind: device.WorkloadSlurmJob, ID: id}
}

func (m *machine) hold(id string, h device.Holding) {
	at := slices.IndexFunc(m.latest.Workloads, func(w device.Workload) bool { return w.ID == id })
	if at < 0 {
		at, m.latest.Workloads = len(m.latest.Workloads), append(m.latest.Workloads, device.Workload{WorkloadIdentity: job(id)})
	}
	m.latest.Workloads[at].Holdings = append(m.latest.Workloads[at].Holdings, h)
}
