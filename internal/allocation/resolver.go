package allocation

import (
	"context"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
)

// Unknown is the workload of the processes that cannot be identified.
var Unknown = device.WorkloadIdentity{Kind: device.WorkloadUnknown, ID: device.WorkloadUnknown.String()}

// Process is a process together with the workload that it belongs to.
type Process struct {
	proc.Process
	// Workload is set by Resolver.Resolve.
	Workload device.WorkloadIdentity

	// resolvedFor is the Details for which Workload is final. It is worked out again while Details is another.
	resolvedFor *proc.Details
	// hami is what the environment declared when it was read for hamiFor.
	hami    *hami
	hamiFor *proc.Details
}

// Resolver finds the workload of each process. It belongs to one goroutine.
type Resolver struct {
	pods podLogs
	jobs slurmJobs
}

// NewResolver returns a Resolver for the host with this root directory.
func NewResolver(root proc.Root, log *zap.Logger) *Resolver {
	return &Resolver{pods: newPodLogs(root, log), jobs: newSlurmJobs(root, log)}
}

// Resolve sets the workload of each process. Call it once in each collection, with all processes.
func (r *Resolver) Resolve(ctx context.Context, processes []*Process) {
	var (
		unresolved []*Process
		containers []*proc.Cgroup
	)
	for _, p := range processes {
		if p.Details == nil {
			p.Workload = Unknown
		} else if p.resolvedFor != p.Details {
			unresolved = append(unresolved, p)
			if cgroup := &p.Details.Cgroup; mayBePod(cgroup) {
				containers = append(containers, cgroup)
			}
		}
	}
	podsListed := r.pods.update(ctx, containers)
	r.jobs.update(ctx, processes)
	for _, p := range unresolved {
		r.resolve(p, podsListed)
	}
}

// mayBePod leaves out a rootless container, because its user chose the container's id and could copy that of a pod.
func mayBePod(cgroup *proc.Cgroup) bool {
	return cgroup.Kind == device.WorkloadContainer && !cgroup.Delegated
}

func (r *Resolver) resolve(p *Process, podsListed bool) {
	cgroup := &p.Details.Cgroup
	w := device.WorkloadIdentity{Kind: cgroup.Kind, PodUID: cgroup.PodUID, SlurmJob: cgroup.Job}
	final := true
	if isSLUID(cgroup.Job) {
		w.SLUID = cgroup.Job
		w.SlurmJob, final = r.jobs.id(cgroup.Job)
	}
	// A user in the cgroup's path comes before the process's own, which a container may map to another.
	user := p.Owner
	if cgroup.UID.OK {
		user = p.CgroupUser
	}
	switch cgroup.Kind {
	case device.WorkloadContainer:
		w.ID, w.ContainerID = cgroup.ContainerID, cgroup.ContainerID
		if !mayBePod(cgroup) {
			w.User = user.Name
		} else if names, found := r.pods.names(cgroup); found {
			w = podIdentity(names, cgroup.PodUID)
		} else if cgroup.PodUID != "" || !podsListed {
			final = false // The kubelet may make the pod's log files later.
		}
	case device.WorkloadSlurmJob:
		w.ID, w.User = w.SlurmJob, user.Name
	case device.WorkloadService:
		w.ID, w.Unit, w.User = cgroup.Unit, cgroup.Unit, user.Name
	case device.WorkloadUser:
		w.ID, w.User = user.Name, user.Name
	}
	if w.ID == "" {
		w = Unknown
	}
	if p.Workload = w; final && !user.Pending {
		p.resolvedFor = p.Details
	}
}

// PodUID returns the UID of the newest pod with these names, or "". The kubelet's socket does not give it.
func (r *Resolver) PodUID(ctx context.Context, names device.PodNames) string {
	return r.pods.uid(ctx, names)
}

// Wait returns when no read is under way, or when ctx ends.
func (r *Resolver) Wait(ctx context.Context) {
	r.pods.wait(ctx)
	r.jobs.wait(ctx)
}
