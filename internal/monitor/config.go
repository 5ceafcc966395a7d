package monitor

import (
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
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
	Ignored      device.Ignored
	// Ports asks for the network ports, and PCIePaths for the links above each GPU and port. Health brings both.
	Ports, PCIePaths bool
	// PCIeLinks asks for the speed and the width of each of those links in every collection.
	PCIeLinks bool
	// ReleaseFile is a path. While it exists the driver is let go.
	ReleaseFile string
	// StateDirectory is where what outlasts the process is kept. If it is empty, nothing is.
	StateDirectory string
	// Interval is the time between collections. It tells those who read the state how old that may be.
	Interval time.Duration
	// OldXIDsWithin, if set, is how far before the start the kernel log is searched for fatal XIDs. It is for a caller who
	// has a Collector's verdict of that age, which knows whether the earlier ones have been dealt with.
	OldXIDsWithin device.Opt[time.Duration]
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
	// FindingsAfter is how long a pattern must last to be a finding. 0 asks for none. They need Workloads.
	FindingsAfter time.Duration
	// OnStatus, if set, is told each change of the driver's state.
	OnStatus func(device.DriverStatus)
	// OnEvent, if set, is told each event, from any goroutine. It must not block.
	OnEvent func(device.Event)

	// clock replaces the machine's boot id and uptime in tests.
	clock func() state.Clock
	// beforeDisk is called before the state directory is opened or written. Tests block in it, as a disk can.
	beforeDisk func()
}

// DefaultConfig has the settings that the receiver and gpuwatch share.
func DefaultConfig() Config {
	return Config{
		Timeout: 5 * time.Second, SampleInterval: time.Second, PressureThreshold: 0.9,
		RootPath: "/", ReleaseFile: "/run/otelcol-gpu/release",
	}
}

// oldXIDsAfter returns the time since the boot from which old XIDs count.
func (c *Config) oldXIDsAfter() time.Duration {
	if !c.OldXIDsWithin.OK {
		return 0
	}
	return max(state.Now("").Uptime-c.OldXIDsWithin.Value, 0)
}
