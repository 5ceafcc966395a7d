// Package monitor makes snapshots of this host's GPUs. It joins the other packages together, and a collection is a
// short list of calls to them.
package monitor

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/connection"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/findings"
	"github.com/otelcol-gpu/otelcol-gpu/internal/health"
	"github.com/otelcol-gpu/otelcol-gpu/internal/inventory"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
	"github.com/otelcol-gpu/otelcol-gpu/internal/sampling"
)

// Monitor watches the GPUs of this host.
type Monitor struct {
	cfg Config
	// running ends when the monitor is stopped.
	running    context.Context
	stop       context.CancelFunc
	connection *connection.Connection
	resets     *sampling.Resets
	health     *health.Tracker
	// keeper is nil if no state is kept.
	keeper   *keeper
	stopOnce sync.Once

	// collecting lets one collection run at a time, and guards all following fields.
	collecting sync.Mutex
	bus        *inventory.Bus
	view       *inventory.View
	changes    inventory.Changes
	totals     *sampling.Totals
	// workloads is nil when nothing about processes is wanted.
	workloads *workloads
	// findings is nil when none are wanted.
	findings *findings.Tracker
	// fabricManager is nil when no verdicts are wanted.
	fabricManager *fabricManager
	ports         *ports
	pcie          *pciePaths
	log           *stateLog
}

// Start returns a running monitor without waiting for the driver, to which it connects in the background.
func Start(shared *Shared, cfg Config, log *zap.Logger) *Monitor {
	if cfg.OnEvent == nil {
		cfg.OnEvent = func(device.Event) {}
	}
	if cfg.beforeDisk == nil {
		cfg.beforeDisk = func() {}
	}
	m := &Monitor{cfg: cfg, resets: &shared.resets, totals: sampling.NewTotals(shared.vendor)}
	m.running, m.stop = context.WithCancel(context.Background())
	m.log = newStateLog(shared.vendor, &m.cfg, log)
	m.bus = shared.inventory.NewBus(cfg.RootPath, shared.vendor, log)
	m.view = inventory.NewView(shared.inventory, m.bus, cfg.Devices, log)
	if workloads, wanted := cfg.Workloads.Get(); wanted {
		m.workloads = startWorkloads(m.running, cfg.RootPath, workloads, log)
		if cfg.FindingsAfter > 0 {
			m.findings = findings.NewTracker(findings.Config{
				After: cfg.FindingsAfter, Vendor: shared.vendor, Credit: m.workloads.tracker.Credit, OnEvent: m.sendEvent,
			})
		}
	}
	m.ports, m.pcie = startPorts(m.running, shared, &m.cfg, log), startPCIePaths(m.running, shared, &m.cfg, log)
	if cfg.Health {
		daemon := proc.NewDaemon(proc.Root(cfg.RootPath), shared.vendor.FabricManagerName())
		m.fabricManager = &fabricManager{daemon: daemon, runner: &shared.findingDaemon}
	}
	var from saved
	if cfg.StateDirectory != "" {
		m.keeper, from = startKeeper(m, log)
		defer m.keeper.begin()
	}
	m.restoreCounters(&from)
	m.health = health.Start(shared.health, health.Config{
		Saved: from.health, Past: from.healthPast, OldXIDsAfter: cfg.oldXIDsAfter(),
		Name: cfg.Name, Verdicts: cfg.Health, XIDs: cfg.XIDs, Devices: cfg.Devices, Ignored: cfg.Ignored,
		RootPath: cfg.RootPath, OnEvent: m.sendEvent, Log: log,
	})
	m.view.Expect(m.health.Faulty())
	m.connection = connection.Start(m.running, shared.connection, m.connectionConfig(shared.vendor, log))
	return m
}

func (m *Monitor) connectionConfig(vendor device.Vendor, log *zap.Logger) connection.Config {
	want := m.cfg.Want
	if m.cfg.Health {
		want = want.Or(health.Evidence)
	}
	if m.findings != nil {
		want = want.Or(findings.Evidence)
	}
	samples := sampling.Config{Want: want, Interval: m.cfg.SampleInterval, PressureThreshold: m.cfg.PressureThreshold}
	samples.AvoidDriverLock = m.health.MayStallDriver
	if m.keeper != nil {
		samples.OnSample = m.keeper.history.sample
	}
	plan := sampling.NewPlan(samples, vendor)
	cfg := connection.Config{
		Devices: m.cfg.Devices, NewReader: func() connection.Reader { return plan.NewSampler() },
		ReleaseFile: m.cfg.ReleaseFile, OnRelease: m.health.NoteRelease, Log: log,
	}
	if m.cfg.Health || m.cfg.XIDs {
		cfg.OnXID = m.health.NoteEvent
	}
	return cfg
}

// sendEvent may be called from any goroutine.
func (m *Monitor) sendEvent(event device.Event) {
	m.cfg.OnEvent(event)
	if m.keeper != nil {
		m.keeper.noteEvent(event)
	}
}

func (m *Monitor) sendEnds(ends []device.WorkloadEnd) {
	for _, end := range ends {
		m.sendEvent(end)
	}
}

// workloadsGrace is how long Stop waits for the background work on workloads.
const workloadsGrace = time.Second

// Stop ends the monitor and any collection under way. It waits for every goroutine that the monitor has started, but
// leaves behind one that is stuck in the driver or in a file. It may be called again.
func (m *Monitor) Stop(ctx context.Context) { m.stopOnce.Do(func() { m.stopAll(ctx) }) }

func (m *Monitor) stopAll(ctx context.Context) {
	m.stop()
	m.connection.Wait(ctx)
	m.health.Stop()
	m.ports.stop(ctx)

	m.collecting.Lock()
	defer m.collecting.Unlock()
	if m.workloads != nil {
		ctx, cancel := context.WithTimeout(ctx, workloadsGrace)
		defer cancel()
		m.workloads.stop(ctx)
	}
	// If no later run can go on from here, the figures of the running workloads are given now, or they would be lost.
	if goesOn := m.keeper != nil && m.keeper.saveLast(m.counters(nil)); !goesOn && m.workloads != nil {
		m.sendEnds(m.workloads.interrupt())
	}
}
