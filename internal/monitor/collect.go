package monitor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
)

// reconnectAfter is how long every GPU must fail before the connection is made
// anew. It is kept otherwise, because after a driver upgrade it cannot be made again.
const reconnectAfter = 20 * time.Second

// answer is what one GPU gave by the deadline.
type answer struct {
	id      gpu.Identity
	devices []gpu.Device
	err     error
	// partial has the readings of a GPU that then failed.
	partial gpu.Result
	heard   bool
	// vanished is true for a GPU that the driver no longer lists.
	vanished bool
}

// Collect reads every GPU, and returns what has come when all have answered or
// the timeout has passed. It returns nil if the monitor stops or ctx ends first.
func (m *Monitor) Collect(ctx context.Context) *gpu.Snapshot {
	m.collecting.Lock()
	defer m.collecting.Unlock()
	snapshot := &gpu.Snapshot{Time: time.Now()}
	deadline, cancel := context.WithTimeout(m.ctx, m.cfg.Timeout)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()

	r := request{began: snapshot.Time}
	if m.workloads != nil {
		r.cgroups = m.workloads.Prepare()
	}
	state, answers := m.gather(deadline, r)
	if m.ctx.Err() != nil || ctx.Err() != nil {
		return nil
	}
	snapshot.Driver, snapshot.GPUCount = driverStatus(state.status, answers), state.count
	m.reconnectIfDead(snapshot, answers)
	if m.cfg.CountBus {
		snapshot.PCICount = m.bus.count()
	}
	if snapshot.Driver.State == gpu.DriverOK {
		answers = append(answers, m.vanished(answers)...)
	}
	for i := range answers {
		a := &answers[i]
		if a.err != nil {
			a.devices = m.standIn(snapshot, a)
		}
		if len(a.devices) > 0 {
			m.ward.examine(snapshot, a)
			snapshot.Devices = append(snapshot.Devices, a.devices...)
		}
	}
	if snapshot.Driver.State == gpu.DriverOK {
		m.census.note(snapshot.Time, answers, m.cfg.OnEvent)
	}
	m.totals.advance(snapshot)
	if m.workloads != nil {
		m.workloads.Observe(snapshot)
		m.ward.noteOccupants(snapshot)
	}
	for _, end := range snapshot.Ended {
		m.cfg.OnEvent(end)
	}
	m.journal.note(snapshot, answers, m.cfg.Devices)
	return snapshot
}

// gather asks the workers and the link side by side, so that neither can hold up the other.
func (m *Monitor) gather(deadline context.Context, r request) (linkState, []answer) {
	surveys := map[*worker]*survey{}
	ask := func(workers []*worker) {
		for _, w := range workers {
			if _, asked := surveys[w]; !asked {
				surveys[w] = w.ask(r)
			}
		}
	}
	ask(m.link.current().workers)
	refreshed := m.link.refresh()
	fresh := refreshed != nil && wait(deadline, refreshed)
	state := m.link.current()
	if fresh {
		ask(state.workers)
	} else {
		state.status, state.count = gpu.DriverStatus{State: gpu.DriverUnresponsive, Cause: gpu.ErrUnresponsive.Error()}, gpu.Opt[int]{}
	}

	var answers []answer
	for _, w := range state.workers {
		s := surveys[w]
		done := s != nil && wait(deadline, s.done)
		a := answer{id: m.access.identity(w.slot), err: gpu.ErrUnresponsive}
		if done {
			a.devices, a.heard, a.err = s.devices, s.heard, s.err
		}
		if a.err != nil && s != nil {
			a.partial = s.sheet.Result()
		}
		answers = append(answers, a)
	}
	return state, withoutMoved(answers)
}

// standIn returns what is reported of a GPU that failed: its identity, and the readings that came first.
func (m *Monitor) standIn(snapshot *gpu.Snapshot, a *answer) []gpu.Device {
	device := gpu.Device{Identity: a.id, Result: a.partial}
	device.Drop(gpu.SetOf(gpu.Utilization, gpu.BandwidthUtilization)) // not yet means
	if device.UUID == "" {
		// It has no name to keep. It is reported only if it alone is at fault.
		if snapshot.Driver.State != gpu.DriverOK || errors.Is(a.err, gpu.ErrForbidden) {
			return nil
		}
		device.UUID = fmt.Sprint("index-", device.Index)
	}
	if !m.cfg.Devices.Takes(a.id) {
		return nil
	}
	return []gpu.Device{device}
}

// vanished returns as lost the GPUs that the driver no longer lists, but for those given to a virtual machine.
func (m *Monitor) vanished(answers []answer) (lost []answer) {
	for i := range answers {
		m.listed[answers[i].id.UUID] = true
	}
	for _, id := range m.access.missing(answers) {
		if m.listed[id.UUID] && !m.bus.passedThrough(id.BusID) {
			lost = append(lost, answer{id: id, vanished: true, err: fmt.Errorf("%w: the driver no longer lists it", gpu.ErrLost)})
		}
	}
	return lost
}

// withoutMoved keeps a failing index from standing for a GPU that is now at another.
func withoutMoved(answers []answer) []answer {
	for i, a := range answers {
		if a.err != nil && a.id.UUID != "" && slices.ContainsFunc(answers, func(b answer) bool {
			return b.id.UUID == a.id.UUID && (b.err == nil || b.id.Index < a.id.Index)
		}) {
			answers[i].id = gpu.Identity{Index: a.id.Index}
		}
	}
	return answers
}

// driverStatus lays it on the driver when no GPU can be read and none is known to be lost.
func driverStatus(status gpu.DriverStatus, answers []answer) gpu.DriverStatus {
	if status.State != gpu.DriverOK || len(answers) == 0 || slices.ContainsFunc(answers, func(a answer) bool {
		return a.err == nil || errors.Is(a.err, gpu.ErrLost) || errors.Is(a.err, gpu.ErrNeedsReset)
	}) {
		return status
	}
	err := answers[0].err
	status = gpu.DriverStatus{State: gpu.DriverError, Cause: "no GPU can be read: " + err.Error()}
	switch {
	case errors.Is(err, gpu.ErrUnresponsive):
		status.State = gpu.DriverUnresponsive
	case errors.Is(err, gpu.ErrForbidden):
		status.State = gpu.DriverNoPermission
	}
	return status
}

func (m *Monitor) reconnectIfDead(snapshot *gpu.Snapshot, answers []answer) {
	alive := snapshot.Driver.State == gpu.DriverUnresponsive || slices.ContainsFunc(answers, func(a answer) bool {
		return a.err == nil || errors.Is(a.err, gpu.ErrUnresponsive)
	})
	if !m.deadSince.OK {
		m.deadSince.Value = snapshot.Time
	}
	m.deadSince.OK = !alive
	// NVML may keep the list of GPUs that it made at Init, and an empty one is not worth keeping.
	if !alive && (snapshot.GPUCount == gpu.Some(0) || snapshot.Time.Sub(m.deadSince.Value) >= reconnectAfter) {
		m.deadSince.OK = false
		m.access.reconnect()
	}
}
