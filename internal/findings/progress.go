package findings

import "github.com/otelcol-gpu/otelcol-gpu/internal/device"

// credit adds one interval of a use to the workload's totals. A stall counts from its start, once it is a finding.
func (t *Tracker) credit(w *workload, u *use, stall evidence) {
	h, m, p := u.holding, w.members[u.on.Key], w.patterns[stallSubject]
	var more device.Progress
	// While another of its devices cannot be read, the time waits for a collection which shows that the stall has gone on.
	if p != nil && u.state != unknown {
		m.stalled += h.Billed
	}
	if p != nil && p.Found && stall == shown {
		more.Stalled, m.stalled = device.Some(m.stalled), 0
	} else if p != nil && p.Found || u.alone && u.state != unknown {
		more.Stalled.OK = true
	}
	if u.alone && h.Covered > 0 {
		h.FLOPUtilization = u.on.Opt(device.FLOPUtilization)
	}
	if flop, ok := h.FLOPUtilization.Get(); ok && u.on.Present().Has(device.SMActivity) {
		sm, tensor := u.on.Opt(device.SMActivity).Value, u.on.Opt(device.TensorActivity).Value
		more.Activity = device.Some(device.Activity{Measured: h.Billed, SM: sm * h.Billed, Tensor: tensor * h.Billed, FLOP: flop * h.Billed})
	} else if m.measured && u.state == idle {
		// A pause counts if the work before it has, or the means on a shared device would be those of the bursts.
		more.Activity = device.Some(device.Activity{Measured: h.Billed})
	}
	if h.Covered > 0 {
		m.measured = more.Activity.OK
	}
	if bound, ok := u.bound().Get(); ok {
		more.Bound[bound] = h.Billed
	}
	if h.GPUTime.OK && more != (device.Progress{}) {
		t.cfg.Credit(&w.who, h.Device, &more)
		// A counter's first point is 0.
		h.Progress.Stalled.OK = h.Progress.Stalled.OK || more.Stalled.OK
		h.Progress.Activity.OK = h.Progress.Activity.OK || more.Activity.OK
	}
}

// bound returns what has limited the work in an interval, if the readings decide that.
func (u *use) bound() device.Opt[device.Bound] {
	const (
		busyPipe, busyDRAM = 0.5, 0.6
		// The kernels of a collective take up to a quarter of the SMs.
		collectiveSMs = 0.25
	)
	on := u.on
	utilization, known := on.Get(device.Utilization)
	if u.state == spinning {
		return device.Some(device.BoundWaiting)
	} else if !known || !u.alone || u.state == idle || u.holding.Covered == 0 || on.doesVideo() {
		return device.Opt[device.Bound]{}
	}
	dram, sm := on.Opt(device.DRAMActivity), on.Opt(device.SMActivity)
	pipe := max(on.Opt(device.TensorActivity).Value, on.Opt(device.FP64Activity).Value,
		on.Opt(device.FP32Activity).Value, on.Opt(device.FP16Activity).Value)
	switch {
	case dram.OK && pipe >= busyPipe && pipe > dram.Value:
		return device.Some(device.BoundCompute)
	case on.Present().Has(device.TensorActivity) && dram.Value >= busyDRAM && dram.Value >= 1.5*pipe:
		return device.Some(device.BoundMemory)
	case utilization <= leastLoad && !u.holding.ComputeLimit.OK: // A quota keeps a GPU empty too.
		return device.Some(device.BoundInput)
	case utilization >= 0.9 && sm.OK && sm.Value <= collectiveSMs && on.nvlinkTraffic() >= leastTraffic:
		return device.Some(device.BoundWaiting)
	}
	return device.Opt[device.Bound]{}
}
