// Package history keeps what has happened on a node, for 30 days or 64 MiB: events, ended workloads, the totals of
// each workload by the hour, and a GPU's samples from before its verdict got worse.
//
// The records are lines of JSON in the folder history of a receiver's private folder. They are only ever appended.
package history

import (
	"math"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// The types in this file are the stored format. They are apart from those of the package device, so that a change
// there cannot change what a file means, or bring something into it that must not be stored.

// Device names a GPU, a MIG device or a network port.
type Device struct {
	Key device.Key `json:"id"`
	// Parent is set for a MIG device. Index, Model and BusID are then those of its GPU.
	Parent device.Key `json:"parent,omitempty"`
	Index  int        `json:"index"`
	Model  string     `json:"model,omitempty"`
	BusID  string     `json:"pci_bus_id,omitempty"`
	// Profile is set for a MIG device.
	Profile string `json:"profile,omitempty"`
	Port    bool   `json:"port,omitempty"`
}

func deviceOf(id *device.Identity) Device {
	return Device{id.Key, id.Parent, id.Index, id.Model, id.BusID, id.Instance.Profile, id.Kind == device.NetworkPort}
}

func devicesOf(ids []device.Identity) (devices []Device) {
	for i := range ids {
		devices = append(devices, deviceOf(&ids[i]))
	}
	return devices
}

// EventKind says what happened.
type EventKind string

// The kinds.
const (
	KindXID     EventKind = "xid"
	KindSXID    EventKind = "sxid"
	KindHealth  EventKind = "health"
	KindAdded   EventKind = "added"
	KindRemoved EventKind = "removed"
	KindCleared EventKind = "cleared"
	KindFinding EventKind = "finding"
	// KindDropped says that Count records are missing, because the disk did not take them in time.
	KindDropped EventKind = "dropped"
)

// Event is something that happened. What does not apply to its kind is empty.
type Event struct {
	Time    time.Time `json:"time"`
	Kind    EventKind `json:"kind"`
	Device  Device    `json:"device,omitzero"`
	XID     *XID      `json:"xid,omitempty"`
	SXID    *SXID     `json:"sxid,omitempty"`
	Finding *Finding  `json:"finding,omitempty"`
	Count   int       `json:"count,omitempty"`
	// Before is nil for a GPU's first verdict.
	Before *device.HealthState `json:"previous_state,omitempty"`
	State  *device.HealthState `json:"state,omitempty"`
	Action device.Action       `json:"action,omitempty"`
	// Conditions has those of a new verdict, or those that User has cleared.
	Conditions []device.Condition `json:"conditions,omitempty"`
	User       string             `json:"user,omitempty"`
	// NearestGPUs has the GPUs that a network port serves, that depend on a switch, or that a workload holds if
	// its finding points to none.
	NearestGPUs []Device `json:"gpus,omitempty"`
	// Workloads has the first few of those that were on the device, or on those GPUs.
	Workloads []string `json:"workloads,omitempty"`
}

// mostWorkloadsNamed bounds the size of an event.
const mostWorkloadsNamed = 32

func firstFew(workloads []string) []string {
	return workloads[:min(len(workloads), mostWorkloadsNamed)]
}

// XID is one error that the driver reported.
type XID struct {
	Code    int             `json:"code"`
	Class   device.XIDClass `json:"class"`
	Meaning string          `json:"meaning,omitempty"`
	Detail  string          `json:"detail,omitempty"`
}

// SXID is one error that the driver reported of an NVSwitch.
type SXID struct {
	Code   int    `json:"code"`
	Switch string `json:"switch"`
	Link   *int   `json:"link,omitempty"`
	Fatal  bool   `json:"fatal"`
	Detail string `json:"detail,omitempty"`
}

// Workload says who a workload is.
type Workload struct {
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

func workloadOf(w *device.WorkloadIdentity) Workload {
	return Workload{
		w.Kind, w.ID, w.User, w.Namespace, w.Pod, w.Container, w.PodUID, w.ContainerID, w.SlurmJob, w.SLUID, w.Unit,
		w.ContainerName, w.JobName, w.Account, w.Partition, w.ArrayID,
	}
}

// Identity returns the workload as a snapshot has it.
func (w *Workload) Identity() *device.WorkloadIdentity {
	return &device.WorkloadIdentity{
		Kind: w.Kind, ID: w.ID, User: w.User, PodUID: w.PodUID, ContainerID: w.ContainerID,
		PodNames: device.PodNames{Namespace: w.Namespace, Pod: w.Pod, Container: w.Container},
		SlurmJob: w.SlurmJob, SLUID: w.SLUID, Unit: w.Unit,
		ContainerName: w.ContainerName,
		JobDetails:    device.JobDetails{JobName: w.JobName, Account: w.Account, Partition: w.Partition, ArrayID: w.ArrayID},
	}
}

// Spent is GPU-seconds held, GPU-seconds of work, and joules. A figure that is not known is nil.
type Spent struct {
	GPUTime  *float64 `json:"gpu_seconds"`
	BusyTime *float64 `json:"busy_seconds"`
	Energy   *float64 `json:"energy_joules"`
}

func spentOf(s device.Spent) Spent {
	return Spent{figure(s.GPUTime), figure(s.BusyTime), figure(s.Energy)}
}

func (s *Spent) figures() [3]**float64 { return [...]**float64{&s.GPUTime, &s.BusyTime, &s.Energy} }

// thousandths rounds, which keeps lines short.
func thousandths(v float64) float64 { return math.Round(v*1e3) / 1e3 }

// figure is nil for what JSON has no number for.
func figure(v device.Opt[float64]) *float64 {
	rounded := thousandths(v.Value)
	if !v.OK || math.IsNaN(rounded) || math.IsInf(rounded, 0) {
		return nil
	}
	return &rounded
}

// End is a workload that has let go of its last GPU.
type End struct {
	Time time.Time `json:"time"`
	// ID is that of the event.
	ID       string   `json:"end_id"`
	Workload Workload `json:"workload"`
	Seconds  float64  `json:"duration_seconds"`
	Spent
	Outcome
	PeakMemory  *float64 `json:"memory_peak_bytes"`
	Interrupted bool     `json:"interrupted,omitempty"`
}

// total is what a workload had spent on some devices by Time. The figures are cumulative, so one that is written twice
// counts once, and one that is lost is made up for by the next.
type total struct {
	Time     time.Time      `json:"time"`
	Workload Workload       `json:"workload"`
	Holdings []holdingTotal `json:"holdings"`
}

type holdingTotal struct {
	Device Device `json:"device"`
	// Since is when the figures were 0.
	Since time.Time `json:"since"`
	Spent
	progressTotal
	// Unmeasured is the GPU-seconds in which its activity was not measured. It begins again where Resumed is true, as
	// after a restart.
	Unmeasured float64 `json:"unmeasured_seconds,omitempty"`
	Resumed    bool    `json:"resumed,omitempty"`
	// Gap is true if the device has not been read since the total before.
	Gap bool `json:"gap,omitempty"`
	// Saved is true if it is taken from the saved counters, which do not have Unmeasured.
	Saved bool `json:"saved,omitempty"`
}

// Sample is a GPU's readings at one moment. Those that were not read then are nil.
type Sample struct {
	Time              time.Time `json:"time"`
	Device            Device    `json:"device"`
	Utilization       *float64  `json:"utilization,omitempty"`
	Bandwidth         *float64  `json:"memory_bandwidth_utilization,omitempty"`
	MemoryUsed        *float64  `json:"memory_used_bytes,omitempty"`
	Power             *float64  `json:"power_watts,omitempty"`
	Temperature       *float64  `json:"temperature_celsius,omitempty"`
	MemoryTemperature *float64  `json:"memory_temperature_celsius,omitempty"`
	SMClock           *float64  `json:"sm_clock_hertz,omitempty"`
	// ClockReasons is the driver's own mask.
	ClockReasons *float64 `json:"clock_reasons,omitempty"`
}
