// Package monitor keeps the connection to the driver, reads each GPU on a
// worker of its own and turns what they answer in time into a snapshot.
package monitor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/connection"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/health"
	"github.com/otelcol-gpu/otelcol-gpu/internal/inventory"
	"github.com/otelcol-gpu/otelcol-gpu/internal/sampling"
)

// Config says what a monitor reads.
type Config struct {
	// Name tells the monitors of a process apart. After a config reload, one goes on from the last of its name.
	Name string
	// Want is the readings that the snapshot must have where the GPU offers them.
	Want device.Set
	// CountBus asks for the number of GPUs on the PCI bus.
	CountBus bool
	// Health asks for verdicts, and XIDs for XID counts and events.
	Health, XIDs bool
	// ReleaseFile is a path. While it exists the driver is let go.
	ReleaseFile string
	// Timeout is how long a collection waits for the driver.
	Timeout time.Duration
	// SampleInterval is the time between samples. 0 turns them off, and the readings that need them.
	SampleInterval time.Duration
	// PressureThreshold is the fraction of memory in use from which time counts as pressure.
	PressureThreshold float64
	// RootPath is the host's root directory.
	RootPath string
	Devices  device.Selection
	// Workloads is absent when nothing about processes is wanted.
	Workloads device.Opt[WorkloadConfig]
	// OnStatus, if set, is told each change of the driver's state.
	OnStatus func(device.DriverStatus)
	// OnEvent, if set, is told each event, from any goroutine. It must not block.
	OnEvent func(device.Event)
}

// DefaultConfig has the settings that the receiver and gpuwatch share.
func DefaultConfig() Config {
	return Config{Timeout: 5 * time.Second, SampleInterval: time.Second, PressureThreshold: 0.9, RootPath: "/", ReleaseFile: "/run/otelcol-gpu/release"}
}

// HostRoot returns path in the form that Config.RootPath needs.
func HostRoot(path string) (string, error) {
	root := filepath.Clean(cmp.Or(path, "/"))
	if _, err := os.Stat(root + "/."); err != nil {
		return "", fmt.Errorf("must be a directory: %w", err)
	}
	return root, nil
}

// Monitor watches the GPUs of this host.
type Monitor struct {
	cfg        Config
	access     *Shared
	connection *connection.Connection
	ward       *ward
	ctx        context.Context
	stop       context.CancelFunc

	// collecting lets one collection run at a time, and guards all following fields.
	collecting sync.Mutex
	journal    journal
	view       *inventory.View
	bus        *inventory.Bus
	changes    inventory.Changes
	totals     *sampling.Totals
	workloads  *workloads
}

// Start returns a running monitor at once. It connects in the background.
func Start(shared *Shared, cfg Config, log *zap.Logger) *Monitor {
	ctx, stop := context.WithCancel(context.Background())
	if cfg.OnEvent == nil {
		cfg.OnEvent = func(device.Event) {}
	}
	bus := inventory.NewBus(cfg.RootPath, shared.driver)
	m := &Monitor{
		cfg: cfg, access: shared, ctx: ctx, stop: stop,
		journal: journal{vendor: shared.driver, log: log, onStatus: cfg.OnStatus},
		totals:  sampling.NewTotals(shared.driver),
		bus:     bus, view: inventory.NewView(shared.inventory, bus, cfg.Devices),
	}
	if workloads, ok := cfg.Workloads.Get(); ok {
		m.workloads = startWorkloads(ctx, cfg.RootPath, workloads, log)
	}
	m.ward = &ward{access: shared, cfg: &m.cfg, patients: map[string]*patient{}}
	wanted := sampling.Config{Want: cfg.Want, Interval: cfg.SampleInterval, PressureThreshold: cfg.PressureThreshold}
	if cfg.Health {
		wanted.Want = wanted.Want.Or(health.Evidence)
	}
	plan := sampling.NewPlan(wanted, shared.driver)
	connect := connection.Config{
		Devices: cfg.Devices, NewReader: func() connection.Reader { return plan.NewSampler() }, Log: log,
		ReleaseFile: cfg.ReleaseFile, OnRelease: func() { m.ward.readKernelLog(); shared.noteRelease() },
	}
	if cfg.Health || cfg.XIDs {
		m.ward.open(log)
		connect.OnXID = m.ward.noteEvent
	}
	m.connection = connection.Start(ctx, shared.connection, connect)
	return m
}

// Stop ends the monitor, and any collection under way. It may be called again.
func (m *Monitor) Stop(ctx context.Context) {
	m.stop()
	m.connection.Wait(ctx)
	m.ward.close()

	m.collecting.Lock()
	defer m.collecting.Unlock()
	if m.workloads != nil {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		for _, end := range m.workloads.stop(ctx) {
			m.cfg.OnEvent(end)
		}
	}
}
