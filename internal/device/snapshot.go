package device

import "time"

// Snapshot is the result of one collection. Nothing changes it once it is returned.
type Snapshot struct {
	Time   time.Time
	Driver DriverStatus
	// GPUCount counts the GPUs that the driver lists, PCICount those on the bus.
	GPUCount, PCICount Opt[int]
	// PendingGPUs counts the GPUs that a slow driver is still reading, those that it has not identified yet too.
	PendingGPUs int
	// UnknownGPUs counts the GPUs that the driver lists and Devices lacks, because they have never said which they are.
	UnknownGPUs int
	// Unmatched has the selectors that name no GPU. It is empty unless every GPU has been identified.
	Unmatched []Selector
	// Devices has each GPU, in index order, followed by its MIG devices.
	Devices []Device
	Ports   []Port
	// Switches has the NVSwitches that have had an SXid.
	Switches []SwitchErrors
	// FabricManager is the PID of the daemon that runs the NVSwitches, or 0 if none runs. It is absent if that is not known.
	FabricManager Opt[int]
	// Processes has the largest users of GPU memory, largest first.
	Processes []Process
	// ProcessesOverLimit counts the processes that Processes leaves out.
	ProcessesOverLimit int
	Workloads          []Workload
	// WorkloadsOverLimit counts the workloads that are reported as unknown because there are too many.
	WorkloadsOverLimit int
	// Ended has the workloads that this collection found to hold no GPU any more.
	Ended []WorkloadEnd
}

// PromptAnswer is how soon after the start of its collection a reading must come to be stamped with that time.
const PromptAnswer = time.Second

// TimeOf returns the true time of a device's reading. That is the start of its collection, unless the driver took more
// than PromptAnswer to give it. The time of a device's processes is that of ProcessCount.
func (s *Snapshot) TimeOf(dev *Device, r Reading) time.Time {
	began := dev.Time
	if began.IsZero() {
		began = s.Time
	}
	if after := time.Duration(float64(dev.After[r]) * float64(time.Second)); after > PromptAnswer {
		return began.Add(after)
	}
	return began
}

// Process is a process that uses at least one device. If it cannot be identified, it has only its PID and its uses, and
// its workload is unknown.
type Process struct {
	PID int
	ProcessIdentity
	Workload  WorkloadIdentity
	MPSServer bool
	// CPUTime counts seconds from when the process was first reported.
	CPUTime  Opt[float64]
	Resident Opt[float64]
	Uses     []Use
}

// ProcessIdentity is what /proc says a process is.
type ProcessIdentity struct {
	Started Opt[time.Time]
	// SinceBoot is how long after the boot it started.
	SinceBoot   Opt[time.Duration]
	InnerPID    Opt[int] // the PID inside its container
	Name        string
	Path        string
	Owner       string
	CommandLine string
	ContainerID string
}

// Use is a process's usage of one device.
type Use struct {
	Device Key
	Usage
}
