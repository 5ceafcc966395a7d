package device

import "time"

// WorkloadKind says what a workload is.
type WorkloadKind uint8

// The kinds.
const (
	WorkloadUnknown      WorkloadKind = iota // unknown
	WorkloadUnattributed                     // unattributed
	WorkloadPod                              // pod
	WorkloadContainer                        // container
	WorkloadSlurmJob                         // slurm_job
	WorkloadService                          // service
	WorkloadUser                             // user
)

// WorkloadIdentity says who a workload is. What does not apply is empty.
type WorkloadIdentity struct {
	Kind WorkloadKind
	ID   string
	User string
	PodNames
	PodUID      string
	ContainerID string
	SlurmJob    string
	SLUID       string
	Unit        string
}

// WorkloadKey tells workloads apart.
type WorkloadKey struct {
	Kind     WorkloadKind
	ID, User string
	// PodUID tells a pod from an earlier one with the same name. It is empty for other kinds.
	PodUID string
}

// Key returns what tells this workload from others. A job's user is left out, since its steps may run as several users.
func (w *WorkloadIdentity) Key() WorkloadKey {
	switch w.Kind {
	case WorkloadSlurmJob:
		return WorkloadKey{Kind: w.Kind, ID: w.ID}
	case WorkloadPod:
		return WorkloadKey{Kind: w.Kind, ID: w.ID, PodUID: w.PodUID}
	default:
		return WorkloadKey{Kind: w.Kind, ID: w.ID, User: w.User}
	}
}

// PodNames names one container of a Kubernetes pod.
type PodNames struct {
	Namespace, Pod, Container string
}

// Workload is a pod's container, a container, a job, a service or a user, with what it has of each device.
type Workload struct {
	WorkloadIdentity
	Holdings []Holding
}

// Holding is what a workload has of one device. After the workload has left the device, only Spent is reported, for a
// while.
type Holding struct {
	Device Key
	// Since is when Spent was 0. For as long as it stays the same, across a restart too, Spent never falls.
	Since time.Time
	Spent
	Memory, Utilization Opt[float64]
	Quota
	// Allocated is true if a scheduler has given the device to the workload.
	Allocated bool
	// Current is false once the workload has left the device.
	Current bool
}

// Spent is GPU-seconds held, GPU-seconds of work, and joules.
type Spent struct {
	GPUTime, BusyTime, Energy Opt[float64]
}

// Quota is what a workload may use of a shared GPU.
type Quota struct {
	MemoryLimit, ComputeLimit Opt[Limit]
}

// Limit is a number of bytes or a ratio, and where it is declared.
type Limit struct {
	Value  float64
	Source QuotaSource
}

// QuotaSource says where a quota is declared.
type QuotaSource uint8

// The sources.
const (
	SourceCgroup QuotaSource = iota // cgroup
	SourceHAMi                      // hami
	SourceFlexAI                    // flexai
)

// WorkloadEnd is the event of a workload letting go of its last GPU. Its figures count from when it took its first.
type WorkloadEnd struct {
	// ID is the same whenever this end is reported again, and is that of no other.
	ID       string
	Time     time.Time
	Workload WorkloadIdentity
	Duration time.Duration
	Spent
	PeakMemory Opt[float64]
	// Interrupted is true if the workload was still running when the monitor stopped, and no later one could go on from there.
	Interrupted bool
}
