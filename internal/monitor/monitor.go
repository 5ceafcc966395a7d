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

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/health"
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
	cfg    Config
	access *Access
	link   *link
	ward   *ward
	ctx    context.Context
	stop   context.CancelFunc

	// collecting lets one collection run at a time, and guards the rest.
	collecting sync.Mutex
	journal    journal
	// listed has the GPUs that this monitor has seen, so that a reload dismisses one that was taken out on purpose.
	listed    map[string]bool
	census    census
	totals    *sampling.Totals
	bus       bus
	workloads *workloads
	// deadSince is the first of the collections in a row in which no GPU answered.
	deadSince device.Opt[time.Time]
}

// Start returns a running monitor at once. It connects in the background.
func Start(access *Access, cfg Config, log *zap.Logger) *Monitor {
	ctx, stop := context.WithCancel(context.Background())
	if cfg.OnEvent == nil {
		cfg.OnEvent = func(device.Event) {}
	}
	m := &Monitor{
		cfg: cfg, access: access, ctx: ctx, stop: stop,
		journal: journal{vendor: access.driver, log: log, onStatus: cfg.OnStatus},
		totals:  sampling.NewTotals(access.driver),
		listed:  map[string]bool{},
		bus:     bus{vendor: access.driver, root: cfg.RootPath, portWidths: map[string]device.Opt[float64]{}},
	}
	if workloads, ok := cfg.Workloads.Get(); ok {
		m.workloads = startWorkloads(ctx, cfg.RootPath, workloads, log)
	}
	m.ward = &ward{access: access, cfg: &m.cfg, patients: map[string]*patient{}}
	var newListener func() *listener
	if cfg.Health || cfg.XIDs {
		m.ward.open(log)
		newListener = func() *listener {
			return &listener{access: access, log: log, report: m.ward.noteEvent}
		}
	}
	m.link = startLink(ctx, access, newPlan(cfg, access.driver), newListener, m.ward.readKernelLog)
	return m
}

type plan struct {
	Config
	*sampling.Plan
}

func newPlan(cfg Config, vendor device.Vendor) *plan {
	wanted := sampling.Config{Want: cfg.Want, Interval: cfg.SampleInterval, PressureThreshold: cfg.PressureThreshold}
	if cfg.Health {
		wanted.Want = wanted.Want.Or(health.Evidence)
	}
	return &plan{cfg, sampling.NewPlan(wanted, vendor)}
}

// stopGrace is how long Stop waits for driver calls. One that takes longer is
// left behind, and the driver is let go when it returns.
const stopGrace = device.LongestWait + time.Second

// Stop ends the monitor, and any collection under way. It may be called again.
func (m *Monitor) Stop(ctx context.Context) {
	m.stop()
	ctx, cancel := context.WithTimeout(ctx, stopGrace)
	defer cancel()
	blocking.Wait(ctx, m.link.done)
	m.ward.close()

	m.collecting.Lock()
	defer m.collecting.Unlock()
	if m.workloads != nil {
		for _, end := range m.workloads.stop(ctx) {
			m.cfg.OnEvent(end)
		}
	}
}
