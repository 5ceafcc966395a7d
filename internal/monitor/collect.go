package monitor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/health"
)

// reconnectAfter is how long every GPU must fail before the connection is made
// anew. It is kept otherwise, because after a driver upgrade it cannot be made again.
const reconnectAfter = 20 * time.Second

// Collect reads every GPU, and returns what has come when all have answered or
// the timeout has passed. It returns nil if the monitor stops or ctx ends first.
func (m *Monitor) Collect(ctx context.Context) *device.Snapshot {
	m.collecting.Lock()
	defer m.collecting.Unlock()
	snapshot := &device.Snapshot{Time: time.Now()}
	deadline, cancel := context.WithTimeout(m.ctx, m.cfg.Timeout)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()

	r := device.Request{Began: snapshot.Time}
	if m.workloads != nil {
		r.Cgroups = m.workloads.prepare()
	}
	state, answers := m.gather(deadline, r)
	if m.ctx.Err() != nil || ctx.Err() != nil {
		return nil
	}
	m.ward.settle(answers, driverStatus(state.status, answers).State)
	for i := range answers {
		if a := &answers[i]; health.Unreachable(a.err) && m.access.record(place(&a.id)).Fatal() {
			a.err = fmt.Errorf("%w: after a fatal XID, %s", device.ErrLost, a.err.Error())
		}
	}
	snapshot.Driver, snapshot.GPUCount = driverStatus(state.status, answers), state.count
	m.reconnectIfDead(snapshot, answers)
	if m.cfg.CountBus {
		snapshot.PCICount = m.bus.count()
	}
	if snapshot.Driver.State == device.DriverOK {
		if lost := m.vanished(answers); len(answers) > 0 || len(lost) < 2 {
			answers = append(answers, lost...)
		} else {
			snapshot.Driver = device.DriverStatus{State: device.DriverError, Cause: "the driver no longer lists any GPU"}
		}
	}
	node := m.node(answers)
	unmatched := m.cfg.Devices.Unmatched(node.GPUs)
	if snapshot.Driver.State == device.DriverOK && !slices.ContainsFunc(answers, func(a answer) bool { return a.id.UUID == "" && !errors.Is(a.err, device.ErrForbidden) }) {
		snapshot.Unmatched = unmatched
	}
	snapshot.Devices = make([]device.Device, 0, len(answers))
	for i := range answers {
		a := &answers[i]
		if a.err != nil {
			a.devices = m.standIn(snapshot, a, unmatched)
		}
		if len(a.devices) > 0 {
			m.ward.examine(snapshot, a, node)
			snapshot.Devices = append(snapshot.Devices, a.devices...)
		}
	}
	m.ward.addAbsent(snapshot)
	if snapshot.Driver.State == device.DriverOK {
		m.census.note(snapshot.Time, answers, m.cfg.OnEvent)
	}
	m.totals.Advance(snapshot)
	if m.workloads != nil {
		m.workloads.observe(m.ctx, snapshot)
		m.ward.noteOccupants(snapshot)
	}
	for _, end := range snapshot.Ended {
		m.cfg.OnEvent(end)
	}
	m.journal.note(snapshot, answers, m.cfg.Devices)
	return snapshot
}

// node gathers what the verdict on each GPU needs to know of the others.
func (m *Monitor) node(answers []answer) *health.Node {
	node := &health.Node{PortWidth: m.bus.portWidth, GPUs: make([]device.Identity, len(answers))}
	for i := range answers {
		a := &answers[i]
		if node.GPUs[i] = a.id; a.err == nil && len(a.devices) > 0 {
			node.Add(&a.devices[0], m.access.record(place(&a.id)))
		}
	}
	return node
}

// standIn returns what is reported of a GPU that failed: its identity, and the readings that came first.
func (m *Monitor) standIn(snapshot *device.Snapshot, a *answer, unmatched []device.Selector) []device.Device {
	dev := device.Device{Identity: a.id, Result: a.partial}
	for mean := range device.OfKind(device.Mean).All {
		dev.Drop(mean)
	}
	if dev.Partitioned {
		dev.ChildrenFault = device.Failed
	}
	if dev.UUID == "" {
		// It has no name to keep. It is reported only if it alone is at fault.
		if snapshot.Driver.State != device.DriverOK || errors.Is(a.err, device.ErrForbidden) {
			return nil
		}
		dev.UUID = byIndex(dev.Index)
		dev.Key = device.Key(dev.UUID)
	}
	selection := m.cfg.Devices
	if a.id.UUID == "" && slices.ContainsFunc(unmatched, func(s device.Selector) bool { return slices.Contains(selection.Include, s) }) {
		selection.Include = nil // it may be the one that was asked for
	}
	if !selection.Takes(a.id) {
		return nil
	}
	return []device.Device{dev}
}

// vanished returns as lost the GPUs that the driver no longer lists, but for those given to a virtual machine.
func (m *Monitor) vanished(answers []answer) (lost []answer) {
	for i := range answers {
		m.listed[answers[i].id.UUID] = true
	}
	for _, id := range m.access.missing(answers) {
		if m.listed[id.UUID] && !m.bus.passedThrough(id.BusID) {
			lost = append(lost, answer{id: id, vanished: true, err: fmt.Errorf("%w: the driver no longer lists it", device.ErrLost)})
		}
	}
	return lost
}

func byIndex(index int) string { return fmt.Sprint("index-", index) }

// driverStatus lays it on the driver when no GPU can be read and none is known to be lost.
func driverStatus(status device.DriverStatus, answers []answer) device.DriverStatus {
	if status.State != device.DriverOK || len(answers) == 0 || slices.ContainsFunc(answers, func(a answer) bool {
		return a.err == nil || errors.Is(a.err, device.ErrLost) || errors.Is(a.err, device.ErrNeedsReset)
	}) {
		return status
	}
	err := answers[0].err
	status = device.DriverStatus{State: device.DriverError, Cause: "no GPU can be read: " + err.Error()}
	switch {
	case errors.Is(err, device.ErrUnresponsive):
		status.State = device.DriverUnresponsive
	case errors.Is(err, device.ErrForbidden):
		status.State = device.DriverNoPermission
	}
	return status
}

func (m *Monitor) reconnectIfDead(snapshot *device.Snapshot, answers []answer) {
	alive := snapshot.Driver.State == device.DriverUnresponsive || slices.ContainsFunc(answers, func(a answer) bool {
		return a.err == nil || errors.Is(a.err, device.ErrUnresponsive)
	})
	if !m.deadSince.OK {
		m.deadSince.Value = snapshot.Time
	}
	m.deadSince.OK = !alive
	// NVML may keep the list of GPUs that it made at Init, and an empty one is not worth keeping.
	if !alive && (snapshot.GPUCount == device.Some(0) || snapshot.Time.Sub(m.deadSince.Value) >= reconnectAfter) {
		m.deadSince.OK = false
		m.access.reconnect()
	}
}
