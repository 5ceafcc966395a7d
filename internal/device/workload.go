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
	WorkloadPBSJob                           // pbs_job
	WorkloadLSFJob                           // lsf_job
	WorkloadNomadTask                        // nomad_task
)

// IsJob reports whether a batch scheduler runs workloads of this kind. Each is one life, whichever users its processes have.
func (k WorkloadKind) IsJob() bool {
	return k == WorkloadSlurmJob || k == WorkloadPBSJob || k == WorkloadLSFJob || k == WorkloadNomadTask
}

// WorkloadIdentity says who a workload is. What does not apply is empty.
type WorkloadIdentity struct {
	Kind WorkloadKind
	ID   string
	User string
	PodNames
	PodUID      string
	ContainerID string
	// ContainerName is the name that the container's engine knows it by. A pod's containers have theirs in PodNames.
	ContainerName string
	SlurmJob      string
	SLUID         string
	JobDetails
	Unit string
}

// JobDetails is what Slurm's controller says of a job.
type JobDetails struct {
	JobName, Account, Partition string
	// ArrayID is set for a task of an array, as in 3_1.
	ArrayID string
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
	switch {
	case w.Kind.IsJob():
		return WorkloadKey{Kind: w.Kind, ID: w.ID}
	case w.Kind == WorkloadPod:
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
	Findings []Finding
}

// Holding is what a workload has of one device. That of the kind unattributed is what nobody has held of a GPU.
// After the workload has left the device, only Spent is reported, for a
// while.
type Holding struct {
	Device Key
	// Since is when Spent was 0. For as long as it stays the same, across a restart too, Spent never falls.
	Since time.Time
	Spent
	// Utilization is that of its busiest engine, as is the BusyTime of Spent.
	Memory, Utilization Opt[float64]
	// Compute is the utilization without the video engines, or 0 if it is not known.
	Compute float64
	// FLOPUtilization is the device's, while the workload is alone at work there.
	FLOPUtilization Opt[float64]
	// Progress counts from Since too, and is one collection behind Spent.
	Progress Progress
	// Covered is for how many seconds since the last collection the readings show the workload on the device, and Billed
	// the GPU-seconds of that. Both are 0 after a gap.
	Covered, Billed float64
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

// Lowest returns the lower of each limit.
func (q Quota) Lowest(other Quota) Quota {
	lower := func(a, b Opt[Limit]) Opt[Limit] {
		if b.OK && (!a.OK || b.Value.Value < a.Value.Value) {
			return b
		}
		return a
	}
	return Quota{MemoryLimit: lower(q.MemoryLimit, other.MemoryLimit), ComputeLimit: lower(q.ComputeLimit, other.ComputeLimit)}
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
	SourceKAI                       // kai
	SourceMPS                       // mps
	SourceSlurm                     // slurm
)

// WorkloadEnd is the event of a workload letting go of its last GPU. Its figures count from when it took its first.
type WorkloadEnd struct {
	// ID is the same whenever this end is reported again, and is that of no other.
	ID       string
	Time     time.Time
	Workload WorkloadIdentity
	Duration time.Duration
	Spent
	Progress   Progress
	PeakMemory Opt[float64]
	// Interrupted is true if the workload was still running when the monitor stopped, and no later one could go on from there.
	Interrupted bool
}
