package monitor

import (
	"context"
	"fmt"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/health"
)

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
	result := m.connection.Gather(deadline, r)
	if m.ctx.Err() != nil || ctx.Err() != nil {
		return nil
	}
	answers := m.view.Identify(result.Answers)
	m.ward.settle(answers, result.Status().State)
	for i := range answers {
		if a := &answers[i]; health.Unreachable(a.Err) && m.access.record(place(&a.Identity)).Fatal() {
			a.Err = fmt.Errorf("%w: after a fatal XID, %s", device.ErrLost, a.Err.Error())
		}
	}
	snapshot.Driver, snapshot.GPUCount = result.Status(), result.GPUCount
	m.connection.ReopenIfDead(snapshot.Time, &result)
	if m.cfg.CountBus {
		snapshot.PCICount = m.bus.Count()
	}
	answers = m.view.AddUnlisted(snapshot, answers)
	m.view.Select(snapshot, answers)
	node := m.node(answers)
	for i := range answers {
		if a := &answers[i]; len(a.Devices) > 0 {
			m.ward.examine(snapshot, a, node)
		}
	}
	m.ward.addAbsent(snapshot)
	if snapshot.Driver.State == device.DriverOK {
		for _, change := range m.changes.Note(snapshot.Time, answers) {
			m.cfg.OnEvent(change)
		}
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
func (m *Monitor) node(answers []device.Answer) *health.Node {
	node := &health.Node{PortWidth: m.bus.PortWidth, GPUs: make([]device.Identity, len(answers))}
	for i := range answers {
		a := &answers[i]
		if node.GPUs[i] = a.Identity; a.Err == nil && len(a.Devices) > 0 {
			node.Add(&a.Devices[0], m.access.record(place(&a.Identity)))
		}
	}
	return node
}
