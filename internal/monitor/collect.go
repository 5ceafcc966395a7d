package monitor

import (
	"context"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/connection"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Collect reads every GPU, and returns what has come when all have answered or the timeout has passed. It returns nil
// if the monitor stops or ctx ends first.
func (m *Monitor) Collect(ctx context.Context) *device.Snapshot {
	m.collecting.Lock()
	defer m.collecting.Unlock()
	snapshot := &device.Snapshot{Time: time.Now()}

	result := m.readDriver(ctx, snapshot.Time)
	if m.running.Err() != nil || ctx.Err() != nil {
		return nil
	}
	m.decideDriverState(snapshot, &result)
	answers := m.listDevices(snapshot, result.Answers)
	m.resets.Detect(snapshot)
	m.totals.Advance(snapshot)
	m.addWorkloads(snapshot)
	m.ports.add(snapshot)
	m.pcie.add(snapshot)
	m.fabricManager.add(m.running, snapshot)
	m.health.Assess(snapshot, answers)
	m.addFindings(snapshot)
	m.announceChanges(snapshot, answers)
	m.log.note(snapshot, answers)
	m.save(m.running, snapshot)
	return snapshot
}

// readDriver is the only stage that waits for the driver.
func (m *Monitor) readDriver(ctx context.Context, began time.Time) connection.Result {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(m.running, cancel)()

	request := device.Request{Began: began}
	if m.workloads != nil {
		request.Cgroups = m.workloads.prepare()
	}
	result := m.connection.Gather(ctx, m.cfg.Timeout, request)
	result.Answers = m.view.Identify(result.Answers)
	return result
}

// decideDriverState works out whether failures are the GPUs' own or the driver's. XIDs are evidence of that.
func (m *Monitor) decideDriverState(snapshot *device.Snapshot, result *connection.Result) {
	m.health.CountWaitingXIDs(result.Answers, result.Status().State)
	m.health.ExplainFailures(result.Answers)
	snapshot.Driver, snapshot.GPUCount = result.Status(), result.GPUCount
	m.connection.ReopenIfDead(snapshot.Time, result)
}

// listDevices fills the snapshot with the devices to report. It returns the answers, with one for each missing GPU.
func (m *Monitor) listDevices(snapshot *device.Snapshot, answers []device.Answer) []device.Answer {
	if m.cfg.CountBus {
		snapshot.PCICount = m.bus.Count()
	}
	answers = m.view.AddUnlisted(snapshot, answers)
	m.view.Select(snapshot, answers)
	return answers
}

// announceChanges sends an event for each device that has come or gone, which only a working driver can show, and for
// each workload that has ended.
func (m *Monitor) announceChanges(snapshot *device.Snapshot, answers []device.Answer) {
	if snapshot.Driver.State == device.DriverOK {
		for _, change := range m.changes.Note(snapshot.Time, answers) {
			m.sendEvent(change)
		}
	}
	m.sendEnds(snapshot.Ended)
}

// addWorkloads says who uses each device. It needs the totals, whose growth it divides.
func (m *Monitor) addWorkloads(snapshot *device.Snapshot) {
	if m.workloads != nil {
		m.workloads.observe(m.running, snapshot)
	}
}

// addFindings says whether each workload is getting anywhere. It needs the verdicts, in which a stall may have its cause.
func (m *Monitor) addFindings(snapshot *device.Snapshot) {
	if m.findings != nil {
		m.findings.Assess(snapshot)
	}
}
