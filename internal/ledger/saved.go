package ledger

import (
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Saved is the stored form of a Tracker. It shares no memory with the Tracker, and has no command line, environment
// value or executable path.
type Saved struct {
	// Devices has each device's key once. All else refers to a device by its position here, which is much shorter.
	Devices    []savedDevice   `json:"devices,omitempty"`
	GPUs       []savedGPU      `json:"gpus,omitempty"`
	Capacities []savedCapacity `json:"capacities,omitempty"`
	Meters     []savedMeter    `json:"meters,omitempty"`
	Workloads  []savedWorkload `json:"workloads,omitempty"`
	Processes  []savedProcess  `json:"processes,omitempty"`
}

// nanos is a time in nanoseconds since 1970, which is several times cheaper to encode than text. The zero time is 0.
type nanos int64

func nanosOf(t time.Time) nanos {
	if t.IsZero() {
		return 0
	}
	return nanos(t.UnixNano())
}

func (n nanos) time() time.Time {
	if n == 0 {
		return time.Time{}
	}
	return time.Unix(0, int64(n))
}

type savedTotal struct {
	Value *float64 `json:"value,omitempty"`
	Since nanos    `json:"since,omitempty"`
}

type savedGPU struct {
	Device       int        `json:"device"`
	At           nanos      `json:"at"`
	Energy       savedTotal `json:"energy"`
	Unattributed float64    `json:"unattributed,omitempty"`
	Since        nanos      `json:"since"`
}

type savedCapacity struct {
	Device      int     `json:"device"`
	At          nanos   `json:"at"`
	Held        float64 `json:"held,omitempty"`
	Unallocated float64 `json:"unallocated,omitempty"`
	Since       nanos   `json:"since"`
}

// savedDevice names a device. GPU is left out for a whole GPU.
type savedDevice struct {
	Key device.Key `json:"key"`
	GPU device.Key `json:"gpu,omitempty"`
}

type savedMeter struct {
	Device    int        `json:"device"`
	Share     float64    `json:"share,omitempty"`
	At        nanos      `json:"at"`
	BusyTime  savedTotal `json:"busy"`
	Energy    float64    `json:"energy,omitempty"`
	Unmetered float64    `json:"unmetered,omitempty"`
}

type savedIdentity struct {
	Kind          device.WorkloadKind `json:"kind"`
	ID            string              `json:"id"`
	User          string              `json:"user,omitempty"`
	Namespace     string              `json:"namespace,omitempty"`
	Pod           string              `json:"pod,omitempty"`
	Container     string              `json:"container,omitempty"`
	PodUID        string              `json:"pod_uid,omitempty"`
	ContainerID   string              `json:"container_id,omitempty"`
	SlurmJob      string              `json:"slurm_job,omitempty"`
	SLUID         string              `json:"sluid,omitempty"`
	Unit          string              `json:"unit,omitempty"`
	ContainerName string              `json:"container_name,omitempty"`
	JobName       string              `json:"job_name,omitempty"`
	Account       string              `json:"account,omitempty"`
	Partition     string              `json:"partition,omitempty"`
	ArrayID       string              `json:"array_id,omitempty"`
}

type savedWorkload struct {
	savedIdentity
	Run      *savedRun      `json:"run,omitempty"`
	Accounts []savedAccount `json:"accounts,omitempty"`
}

type savedSpent struct {
	GPUTime  *float64 `json:"held,omitempty"`
	BusyTime *float64 `json:"busy,omitempty"`
	Energy   *float64 `json:"energy,omitempty"`
}

type savedRun struct {
	ID    string `json:"id"`
	From  nanos  `json:"from"`
	Until nanos  `json:"until"`
	savedSpent
	PeakMemory *float64 `json:"peak_memory,omitempty"`
	Over       bool     `json:"over,omitempty"`
	savedProgress
}

type savedProgress struct {
	Stalled  *float64                  `json:"stalled,omitempty"`
	Activity *device.Activity          `json:"activity,omitempty"`
	Bound    [device.NumBounds]float64 `json:"bound,omitzero"`
}

type savedAccount struct {
	Device int   `json:"device"`
	Since  nanos `json:"since"`
	savedSpent
	// Reported is left out where the latest points were the totals.
	Reported    *savedSpent `json:"reported,omitempty"`
	Closed      nanos       `json:"closed,omitempty"`
	JustClosed  bool        `json:"just_closed,omitempty"`
	Uncharged   bool        `json:"uncharged,omitempty"`
	Allocated   bool        `json:"allocated,omitempty"`
	Share       *float64    `json:"share,omitempty"`
	Unmetered   float64     `json:"unmetered,omitempty"`
	Displaced   bool        `json:"displaced,omitempty"`
	Unconfirmed *savedRun   `json:"unconfirmed,omitempty"`
	savedProgress
}

type savedProcess struct {
	PID int `json:"pid"`
	// Started is in ticks since boot.
	Started *uint64 `json:"started,omitempty"`
	// Workload is the position in Workloads, counted from 1, of the one that was billed for it.
	Workload int `json:"workload,omitempty"`
	// Interim is true unless that workload is known to be the process's own.
	Interim     bool              `json:"interim,omitempty"`
	On          []int             `json:"on,omitempty"`
	Provisional *savedProvisional `json:"provisional,omitempty"`
}

type savedProvisional struct {
	Workload savedIdentity   `json:"workload"`
	Since    nanos           `json:"since"`
	Run      *savedRun       `json:"run,omitempty"`
	Withheld []savedWithheld `json:"withheld,omitempty"`
}

type savedWithheld struct {
	Device int `json:"device"`
	savedSpent
}
