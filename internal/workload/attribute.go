package workload

import (
	"strconv"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

var (
	unknown      = device.WorkloadIdentity{Kind: device.WorkloadUnknown, ID: device.WorkloadUnknown.String()}
	unattributed = device.WorkloadIdentity{Kind: device.WorkloadUnattributed, ID: device.WorkloadUnattributed.String()}
)

// attribution finds the workloads of one collection's processes.
type attribution struct {
	host *host
	logs podLogs
	// jobs maps SLUIDs to job ids, so that all of a job's processes agree for as long as it has any.
	jobs, earlierJobs map[string]string
}

func (a *attribution) begin() {
	a.logs = podLogs{root: a.host.root}
	a.jobs, a.earlierJobs = map[string]string{}, a.jobs
}

// attribute sets who.Workload, unless that is settled. A pod's names and a user's can come late.
func (a *attribution) attribute(pid int, who *identity) {
	if sluid := who.Workload.SLUID; sluid != "" {
		a.jobs[sluid] = who.Workload.SlurmJob
	}
	if who.attributed {
		return
	}
	where := who.where
	w := device.WorkloadIdentity{Kind: where.kind, PodUID: where.podUID, SlurmJob: where.job}
	if strings.HasPrefix(where.job, "s") {
		w.SLUID, w.SlurmJob = where.job, a.jobID(pid, where)
	}
	who.attributed = !who.unnamed.OK
	// A user in the path comes before the process's own, which a container maps.
	nameUser := func(id string) {
		w.User = who.Owner
		if uid, err := strconv.ParseUint(id, 10, 32); err == nil {
			w.User, who.attributed = a.host.users.name(uid, &a.host.patience)
		}
	}
	switch where.kind {
	case device.WorkloadContainer:
		w.ID, w.ContainerID = where.containerID, where.containerID
		if where.delegated { // its user chose the id, which may be another's
			nameUser(where.delegate)
			break
		}
		names, found := a.logs.names(where)
		if found {
			w = podIdentity(names, where.podUID)
		}
		who.attributed = found || where.podUID == ""
	case device.WorkloadSlurmJob:
		w.ID = w.SlurmJob
		nameUser(where.jobUID)
	case device.WorkloadService:
		w.ID, w.Unit, w.User = where.unit, where.unit, who.Owner
	case device.WorkloadUser:
		w.ID, w.User = who.Owner, who.Owner
	}
	if w.ID == "" {
		w = unknown
	}
	who.Workload = w
}

func (a *attribution) jobID(pid int, where placement) string {
	id, known := a.jobs[where.job]
	if !known {
		if id, known = a.earlierJobs[where.job]; !known {
			id = a.host.jobID(pid, where)
		}
		a.jobs[where.job] = id
	}
	return id
}
