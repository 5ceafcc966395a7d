package monitor

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/health"
	"github.com/otelcol-gpu/otelcol-gpu/internal/inventory"
	"github.com/otelcol-gpu/otelcol-gpu/internal/kernellog"
)

const (
	// mostPatients bounds the bus ids that the kernel log can name.
	mostPatients = 1024
	// mostNamed bounds the workloads that an event names.
	mostNamed = 32
)

// ward keeps each GPU's verdict and XIDs. Collections and XIDs reach it side by side.
type ward struct {
	access *Shared
	cfg    *Config
	// kernel is nil if the kernel log is not read. It is set before the first collection or NVML event.
	kernel  *kernellog.Log
	closing sync.Once

	mu       sync.Mutex
	patients map[string]*patient
	closed   bool
}

type patient struct {
	id      device.Identity
	judge   health.Judge
	told    device.Opt[device.Verdict]
	tally   health.Tally
	pending health.Pending
	// heard is true once NVML has been listened to for this GPU, or there has been an XID.
	heard     bool
	occupants []occupant
	folds     map[foldKey]*fold
}

// occupant is a workload that was on the GPU when that was last known.
type occupant struct {
	id       string
	instance device.Opt[int]
}

// place is the key of a GPU's health: the kernel log knows it only by bus id.
func place(id *device.Identity) string { return cmp.Or(id.BusID, string(id.Key)) }

func (w *ward) patient(id *device.Identity) *patient {
	p := w.patients[place(id)]
	if p == nil || id.UUID != "" && p.id.UUID != "" && p.id.UUID != id.UUID {
		p = &patient{id: *id, judge: health.Judge{Vendor: w.access.driver, Record: w.access.record(place(id))}, folds: map[foldKey]*fold{}}
		w.patients[place(id)] = p
	}
	if id.UUID != "" {
		p.id = *id
	}
	return p
}

// examine gives the verdict on a GPU from its raw readings. Nothing new is learned
// from one that this process may not read, or when the fault is the driver's.
func (w *ward) examine(snapshot *device.Snapshot, a *device.Answer, node *health.Node) {
	w.mu.Lock()
	defer w.mu.Unlock()
	dev, state := &a.Devices[0], snapshot.Driver.State
	p := w.patient(&dev.Identity)
	p.heard = p.heard || a.Watched
	judged := a.Err == nil || !errors.Is(a.Err, device.ErrForbidden) && (state == device.DriverOK || state == device.DriverUnresponsive)
	if w.cfg.Health && judged {
		if earlier := w.patients[string(inventory.IndexPlaceholder(dev.Index).Key)]; earlier != nil && earlier != p && a.Err == nil {
			earlier.judge.Observe(snapshot.Time, &device.Device{}, nil, node)
			w.pronounce(earlier)
			delete(w.patients, string(inventory.IndexPlaceholder(dev.Index).Key))
		}
		p.judge.Observe(snapshot.Time, dev, a.Err, node)
		dev.Health = w.pronounce(p)
	}
	w.chart(p, dev)
}

// chart adds what holds whether or not the GPU can be read: its XIDs, and a verdict of failed.
func (w *ward) chart(p *patient, dev *device.Device) {
	if p.told.Value.State == device.HealthFailed {
		dev.Health = p.told
	}
	if w.cfg.XIDs && (p.heard || w.kernel != nil && dev.BusID != "") {
		dev.XIDs = device.Some(p.tally.Counts())
	}
}

// addAbsent keeps reporting a failed GPU while the driver is down, and counts
// the XIDs of one that only the kernel log knows.
func (w *ward) addAbsent(snapshot *device.Snapshot) {
	w.mu.Lock()
	defer w.mu.Unlock()
	state := snapshot.Driver.State
	for _, key := range slices.Sorted(maps.Keys(w.patients)) {
		p := w.patients[key]
		dev := device.Device{Identity: p.id}
		if p.id.Index >= 0 && (state == device.DriverOK || state == device.DriverReleased || p.told.Value.State != device.HealthFailed) {
			continue
		}
		if w.cfg.Devices.Takes(p.id) && !slices.ContainsFunc(snapshot.Devices, func(d device.Device) bool { return d.Key == dev.Key }) {
			dev.ChildrenFault = device.Failed
			w.chart(p, &dev)
			snapshot.Devices = append(snapshot.Devices, dev)
		}
	}
}

// pronounce returns the verdict, and makes it an event if it is news.
func (w *ward) pronounce(p *patient) device.Opt[device.Verdict] {
	verdict := p.judge.Verdict()
	if verdict.OK {
		if !slices.Equal(verdict.Value.Holding, p.told.Value.Holding) {
			w.cfg.OnEvent(device.HealthChange{
				Time: time.Now(), Device: p.id, Verdict: verdict.Value, Workloads: p.workloads(device.Opt[int]{}),
				Before: device.Opt[device.HealthState]{Value: p.told.Value.State, OK: p.told.OK},
			})
		}
		p.told = verdict
	}
	return verdict
}

// noteOccupants keeps who is on each GPU that could be asked.
func (w *ward) noteOccupants(snapshot *device.Snapshot) {
	w.mu.Lock()
	defer w.mu.Unlock()
	devices := map[device.Key]*device.Device{}
	for i := range snapshot.Devices {
		dev := &snapshot.Devices[i]
		devices[dev.Key] = dev
		if dev.Kind != device.MIG && (dev.ProcessesKnown() || dev.ChildrenKnown()) {
			w.patient(&dev.Identity).occupants = nil
		}
	}
	for _, workload := range snapshot.Workloads {
		for _, h := range workload.Holdings {
			if dev := devices[h.Device]; dev != nil && h.Current {
				p := w.patient(&cmp.Or(devices[dev.Parent], dev).Identity)
				p.occupants = append(p.occupants, occupant{workload.ID, device.Opt[int]{Value: dev.Instance.GPUInstance, OK: dev.Kind == device.MIG}})
			}
		}
	}
}

// workloads names those on a GPU instance, or on the whole GPU.
func (p *patient) workloads(instance device.Opt[int]) (ids []string) {
	for _, o := range p.occupants {
		if len(ids) < mostNamed && (!instance.OK || !o.instance.OK || o.instance == instance) && !slices.Contains(ids, o.id) {
			ids = append(ids, o.id)
		}
	}
	return ids
}
