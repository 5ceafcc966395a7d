package device

import "time"

// Snapshot is the result of one collection. Nothing changes it once it is returned.
type Snapshot struct {
	Time   time.Time
	Driver DriverStatus
	// GPUCount counts the GPUs that the driver lists, PCICount those on the bus.
	GPUCount, PCICount Opt[int]
	// Unmatched has the selectors that name no GPU. It is empty unless every GPU has been identified.
	Unmatched []Selector
	// Devices has each GPU, in index order, followed by its MIG devices.
	Devices []Device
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
	Started     Opt[time.Time]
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
