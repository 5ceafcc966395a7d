package sampling

import (
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/connection"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Sampler reads one GPU and its MIG devices. It belongs to the goroutine of that GPU's worker.
type Sampler struct {
	plan *Plan
	gpu  device.Handle
	key  device.Key
	// histories has the devices of the last Read that succeeded.
	histories map[historyKey]*history
	samples   ticker
	// activity is for saving the driver's record of what processes did, before the driver forgets it. At the default
	// interval the collections do that in time, and it is never due.
	activity ticker
}

// historyKey finds a device again in the next collection, by which time the worker may have another GPU.
type historyKey struct {
	gpu                          device.Key
	uuid                         string
	gpuInstance, computeInstance int
}

// NewSampler returns a sampler that has read nothing yet.
func (p *Plan) NewSampler() *Sampler { return &Sampler{plan: p} }

// Read returns the GPU, then its MIG devices. The GPU's own readings are also written to out as they come.
func (s *Sampler) Read(gpu device.Handle, id device.Identity, request device.Request, out *device.ResultWriter) ([]device.Device, error) {
	began, histories := time.Now(), map[historyKey]*history{}
	read := func(handle device.Handle, dev *device.Device, out *device.ResultWriter) error {
		key := historyKey{id.Key, dev.UUID, dev.Instance.GPUInstance, dev.Instance.ComputeInstance}
		h := s.histories[key]
		if h == nil {
			h = newHistory(s.plan, id.Key, dev.Kind)
		}
		h.handle, histories[key] = handle, h
		dev.Time = request.Began
		if err := handle.Read(s.plan.collected, out); err != nil {
			return err
		}
		dev.Clients = handle.Clients(s.plan.collected, out, h.avoidLock)
		dev.Result = out.Result()
		h.summarize(dev)
		return nil
	}

	devices := []device.Device{{Identity: id}}
	whole := &devices[0]
	if err := read(gpu, whole, out); err != nil {
		return nil, err
	}
	if s.plan.collected.Has(device.NVLinkUp) {
		whole.NVLinkEnds = gpu.NVLinkEnds()
	}
	if paths := request.Cgroups[id.Key]; len(paths) > 0 {
		whole.CgroupLimits = gpu.CgroupLimits(paths)
	}
	var instances []device.Handle
	instances, whole.ChildrenFault = gpu.Instances()
	for _, instance := range instances {
		devices = append(devices, device.Device{Identity: instance.Identity()})
		// One that fails, as when it is destroyed just now, is reported with no readings.
		_ = read(instance, &devices[len(devices)-1], &device.ResultWriter{Began: request.Began})
	}
	if s.plan.cfg.Want.Has(device.FLOPUtilization) {
		addFLOPUtilization(devices)
	}
	devices[0].ReadTime = time.Since(began)

	s.gpu, s.key, s.histories = gpu, id.Key, histories
	if !s.plan.sampled.Empty() {
		s.samples = newTicker(request.Began, s.plan.cfg.Interval)
	}
	if s.plan.collected.Has(device.ProcessUtilization) {
		s.activity = newTicker(request.Began, device.ActivitySpan)
	}
	return devices, nil
}

// addFLOPUtilization takes a GPU and its MIG devices, which run at its clock.
func addFLOPUtilization(devices []device.Device) {
	clock, known := devices[0].Get(device.SMClock)
	highest := devices[0].Opt(device.MaxSMClock).Value
	for i := range devices {
		if tensor, ok := devices[i].Get(device.TensorActivity); ok && known && highest > 0 {
			devices[i].Put(device.FLOPUtilization, min(tensor*clock/highest, 1))
		}
	}
}

// NextSample returns when Sample must next be called, if it must be. Call both only after a Read that succeeded.
func (s *Sampler) NextSample() device.Opt[time.Time] {
	next := s.activity.next
	if sample, on := s.samples.next.Get(); on {
		if !next.OK || sample.Before(next.Value) {
			next = device.Some(sample)
		}
		for _, h := range s.histories {
			next.Value = h.nextDrain(next.Value)
		}
	}
	return next
}

// Sample does what is due between two collections.
func (s *Sampler) Sample(now time.Time) {
	if s.activity.due(now) && !s.plan.cfg.AvoidDriverLock(s.key) {
		s.gpu.DrainActivity()
	}
	if !s.samples.next.OK {
		return
	}
	due := s.samples.due(now)
	for _, h := range s.histories {
		if due {
			h.sample()
		}
		h.drainBefore(s.samples.next.Value)
	}
}

// ticker says when recurring work is due. The zero ticker is never due.
type ticker struct {
	collected time.Time
	every     time.Duration
	next      device.Opt[time.Time]
}

func newTicker(collected time.Time, every time.Duration) ticker {
	return ticker{collected: collected, every: every, next: device.Some(connection.NextTick(collected, every))}
}

// due reports whether the time has come, and then moves on to the next.
func (t *ticker) due(now time.Time) bool {
	if !t.next.OK || now.Before(t.next.Value) {
		return false
	}
	*t = newTicker(t.collected, t.every)
	return true
}
