package device

import "time"

// Identity says which device this is. A string that the driver does not give is empty.
type Identity struct {
	UUID          string
	Name          string
	Model         string // the GPU's name, for a MIG device too
	Serial        string
	Firmware      string
	DriverVersion string
	BusID         string
	Architecture  string
	Index         int
	Minor         Opt[int]
	Unified       bool // shares the host's memory, and has no PCIe link
	BareMetal     bool // the driver has said that this is no virtual machine
	Partitioned   bool // a GPU in MIG mode
	MIG           Opt[Instance]
}

// Instance places a MIG device in its GPU.
type Instance struct {
	Parent          string // the GPU's UUID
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
	Clients Clients
	// CgroupLimits has the memory limits, in bytes, of the cgroups that were asked about. 0 is none.
	CgroupLimits map[string]float64
	// NVLinkEnds has the far end of each link for which it is known. Nothing changes the map.
	NVLinkEnds map[int]NVLinkEnd
	// Health and XIDs are of a GPU, and never of a MIG device.
	Health Opt[Verdict]
	XIDs   Opt[XIDCounts]
	// ReadTime is how long the driver took over a GPU and its MIG devices.
	ReadTime time.Duration
}

// NVLinkEnd is what an NVLink leads to: a switch, or the device with a bus id.
type NVLinkEnd struct {
	Switch bool
	BusID  string
}

// Load returns the utilization of the busiest of the compute and video engines, or 0 if none is known.
func (d *Device) Load() float64 {
	return max(d.Opt(Utilization).Value, d.Opt(EncoderUtilization).Value, d.Opt(DecoderUtilization).Value)
}

// Surveyed reports whether it is known who is on the device: its processes, or a GPU's MIG devices.
func (d *Device) Surveyed() bool {
	return d.Present().Has(ProcessCount) || d.Partitioned && d.Faults[Share] == NoFault
}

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
