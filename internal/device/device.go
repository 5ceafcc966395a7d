package device

import (
	"cmp"
	"time"
)

// Key is the one name by which everything refers to a device, and is exported as hw.id. It is the device's UUID
// wherever that names one device. Only the inventory gives keys out.
type Key string

// Kind says what sort of device this is.
type Kind uint8

// The kinds.
const (
	GPU Kind = iota
	// MIG is one compute instance of a GPU in MIG mode. Its parent is that GPU.
	MIG
	// NetworkPort is a port of an InfiniBand or RoCE adapter. It is only ever the kind of a Port.
	NetworkPort
)

// Identity says which device this is. A string that the driver does not give is empty.
type Identity struct {
	Key  Key
	Kind Kind
	// Parent is the device that this one is a part of. A GPU has none.
	Parent Key

	// UUID is empty for a GPU that has never answered, or that only the kernel log knows.
	UUID          string
	Name          string
	Model         string // the GPU's name, for a MIG device too
	Serial        string
	Firmware      string
	DriverVersion string
	BusID         string
	Architecture  string
	// Index is the GPU's place in the driver's list, or -1. It changes when an earlier GPU is removed.
	Index       int
	Minor       Opt[int]
	Unified     bool // shares the host's memory, and has no PCIe link
	BareMetal   bool // the driver has said that this is no virtual machine
	Partitioned bool // a GPU in MIG mode
	// RackFabric is true for a GPU whose NVLinks lead to switches outside the node, which other nodes share.
	RackFabric bool
	// Instance is set for a MIG device.
	Instance Instance
}

// GPUKey returns the key of the GPU that this device is, or is a part of.
func (id *Identity) GPUKey() Key { return cmp.Or(id.Parent, id.Key) }

// Instance places a MIG device in its GPU.
type Instance struct {
	Profile         string
	GPUInstance     int
	ComputeInstance int
	// InstanceShare is the GPU instance's part of the GPU's compute slices.
	InstanceShare float64
	// First marks the compute instance that reports for its GPU instance.
	First bool
}

// Device is a GPU or a MIG device as one collection found it.
type Device struct {
	Identity
	Result
	// Time is the start of the collection that asked for the readings. If the driver is slow, that is an earlier one than
	// the snapshot's. See Snapshot.TimeOf.
	Time time.Time
	// Pending is true for a GPU that a slow driver is still reading. It has no readings and no MIG devices in this
	// snapshot, but nothing about it has ended: they come in a later one.
	Pending bool
	// TotalsSince is when the device's totals were 0. They go on across a restart.
	TotalsSince time.Time
	// ChildrenFault says why some of a GPU's MIG devices may be missing from the snapshot. It is NoFault if none is.
	ChildrenFault Fault
	Clients       Clients
	// CgroupLimits has the memory limits, in bytes, of the cgroups that were asked about. 0 is none.
	CgroupLimits map[string]float64
	// NVLinkEnds has the far end of each link for which it is known. Nothing changes the map.
	NVLinkEnds map[int]NVLinkEnd
	// PCIePath is set for a GPU.
	PCIePath PCIePath
	// ResetSeen is the time of the reading that last seemed to show a reset of the GPU. ResetConfirmed is the same once a
	// second reading has agreed. Each is zero if there has been none.
	ResetSeen, ResetConfirmed time.Time
	// Health and XIDs are of a GPU, and never of a MIG device.
	Health Opt[Verdict]
	XIDs   Opt[XIDCounts]
	// ReadTime is how long the driver took over a GPU and its MIG devices.
	ReadTime time.Duration
}

// NVLinkEnd is what an NVLink leads to: a switch or a GPU, with its bus id and its own number for the link if the
// driver gives those.
type NVLinkEnd struct {
	Switch bool
	BusID  string
	Link   Opt[int]
}

// MayBeSwitch reports whether the link is not known to lead to a GPU.
func (e NVLinkEnd) MayBeSwitch() bool { return e.Switch || e.BusID == "" }

// Load returns the utilization of the busiest of the compute and video engines, or 0 if none is known.
func (d *Device) Load() float64 {
	return max(d.Opt(Utilization).Value, d.Opt(EncoderUtilization).Value, d.Opt(DecoderUtilization).Value)
}

// ProcessesKnown reports whether the device's process list is complete.
func (d *Device) ProcessesKnown() bool { return d.Present().Has(ProcessCount) }

// ChildrenKnown reports whether this is a GPU in MIG mode whose MIG devices have all been listed.
func (d *Device) ChildrenKnown() bool { return d.Partitioned && d.ChildrenFault == NoFault }

// Clients is the processes on one device, as the driver lists them.
type Clients struct {
	List []Usage
	// Departed has the processes that were seen at work since the last collection, and are no longer listed.
	Departed []Departure
	// Strays is true when the driver gave utilization for a PID that it did not list.
	Strays bool
}

// Usage is what one process uses of one device.
type Usage struct {
	PID    int
	Memory Opt[float64]
	// Utilization is the mean since the last collection.
	Utilization Opt[Tasks]
	MPSClient   bool
}

// Departure is the last work of a process that has ended. Both figures are fractions of the time since the last collection.
type Departure struct {
	PID int
	// Present is how long it is known to have stayed.
	Present, Utilization float64
}

// Tasks is utilization by kind of work.
type Tasks struct {
	General, Encoder, Decoder float64
}

// Busiest returns the highest of them.
func (t Tasks) Busiest() float64 { return max(t.General, t.Encoder, t.Decoder) }
