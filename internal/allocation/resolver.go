package allocation

import (
	"cmp"
	"context"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
)

// Unknown is the workload of the processes that cannot be identified.
var Unknown = device.WorkloadIdentity{Kind: device.WorkloadUnknown, ID: device.WorkloadUnknown.String()}

// Naming says whether a process may still turn out to belong to a workload of another name.
type Naming uint8

// The states of naming, from the most certain to the least.
const (
	// Final changes only if the process itself does, as by a move to another cgroup.
	Final Naming = iota
	// Provisional is the best that the host's files say at present, and may be all that they ever say.
	Provisional
	// Pending waits for a read that is under way or has failed.
	Pending
)

// Process is a process together with the workload that it belongs to.
type Process struct {
	proc.Process
	// Workload and Naming are set by Resolver.Resolve.
	Workload device.WorkloadIdentity
	Naming   Naming

	// resolvedFor is the Details for which Workload is final. It is worked out again while Details is another.
	resolvedFor *proc.Details
	// hami is what the environment declared when it was read for hamiFor.
	hami    *hami
	hamiFor *proc.Details
}

// Resolver finds the workload of each process. It belongs to one goroutine.
type Resolver struct {
	pods       podLogs
	jobs       slurmJobs
	containers containerNames
}

// NewResolver returns a Resolver for the host with this root directory.
func NewResolver(root proc.Root, log *zap.Logger) *Resolver {
	return &Resolver{pods: newPodLogs(root, log), jobs: newSlurmJobs(root, log), containers: newContainerNames(root, log)}
}

// Resolve sets the workload of each process. Call it once in each collection, with all processes.
func (r *Resolver) Resolve(ctx context.Context, processes []*Process) {
	var (
		unresolved []*Process
		containers []*proc.Cgroup
	)
	for _, p := range processes {
		if p.Details == nil {
			p.Workload, p.Naming = Unknown, Provisional
			if p.Unread {
				p.Naming = Pending
			}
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
		p.Workload, p.Naming = r.resolve(p, podsListed)
	}
	r.containers.name(ctx, unresolved, processes)
	for _, p := range unresolved {
		if p.Naming == Final {
			p.resolvedFor = p.Details
		}
	}
}

// mayBePod leaves out a rootless container, because its user chose the container's id and could copy that of a pod.
func mayBePod(cgroup *proc.Cgroup) bool {
	return isRootful(cgroup) && cgroup.ContainerID != ""
}

// isRootful reports whether the cgroup is that of a container that is no user's own.
func isRootful(cgroup *proc.Cgroup) bool {
	return cgroup.Kind == device.WorkloadContainer && !cgroup.Delegated
}

func (r *Resolver) resolve(p *Process, podsListed bool) (device.WorkloadIdentity, Naming) {
	cgroup, naming := &p.Details.Cgroup, Final
	w := device.WorkloadIdentity{Kind: cgroup.Kind, PodUID: cgroup.PodUID, SlurmJob: cgroup.Job}
	if isSLUID(cgroup.Job) {
		id, known := r.jobs.id(cgroup.Job)
		if w.SLUID, w.SlurmJob = cgroup.Job, id; !known {
			naming = Pending
		}
	}
	if !isRootful(cgroup) {
		// A user in the cgroup's path comes before the process's own, which a container may map to another.
		user := p.Owner
		if cgroup.UID.OK {
			user = p.CgroupUser
		}
		if w.User = user.Name; user.Pending || user.Name == "" {
			naming = Pending
		}
	}
	switch cgroup.Kind {
	case device.WorkloadContainer:
		w.ID, w.ContainerID, w.ContainerName = cmp.Or(cgroup.ContainerID, cgroup.Name), cgroup.ContainerID, cgroup.Name
	case device.WorkloadPBSJob, device.WorkloadLSFJob, device.WorkloadNomadTask:
		w.ID = cgroup.Name
	case device.WorkloadSlurmJob:
		w.ID = w.SlurmJob
	case device.WorkloadService:
		w.ID, w.Unit = cgroup.Unit, cgroup.Unit
	case device.WorkloadUser:
		w.ID = w.User
	}
	if w.ID == "" {
		return Unknown, Pending // Its cgroups or its user could not be read.
	}
	if !mayBePod(cgroup) {
		return w, naming
	}
	if names, found := r.pods.names(cgroup); found {
		return podIdentity(names, cgroup.PodUID), Final
	}
	switch before := p.resolvedFor; {
	case before != nil && p.Workload.Kind == device.WorkloadPod && before.Cgroup.ContainerID == cgroup.ContainerID:
		return p.Workload, Final // The pod's log files have gone since it was named.
	case !podsListed:
		return w, Pending
	case cgroup.PodUID != "":
		return w, max(naming, Provisional) // The kubelet may make the pod's log files later.
	}
	return w, naming
}

// PodUID returns the UID of the newest pod with these names, or "". The kubelet's socket does not give it.
func (r *Resolver) PodUID(ctx context.Context, names device.PodNames) string {
	return r.pods.uid(ctx, names)
}

// Wait returns when no read is under way, or when ctx ends.
func (r *Resolver) Wait(ctx context.Context) {
	r.pods.wait(ctx)
	r.jobs.wait(ctx)
	r.containers.reader.Wait(ctx)
}
