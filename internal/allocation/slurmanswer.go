package allocation

import (
	"errors"
	"sync"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// slurmAnswer is the jobs of one scan. Which device an index stands for can depend on all of the node's, so its jobs are
// placed at the first call of Of. Until then, one that has a GRES is Unresolved.
type slurmAnswer struct {
	scanned time.Time
	jobs    []answeredJob
	// unplaced is told why a job's devices are not known.
	unplaced func(job string, err error)

	// mu guards all following fields.
	mu sync.Mutex
	// placed is nil until the jobs have been placed. It is worked out again while unsettled is true.
	placed    map[gresDevice][]Allocation
	unsettled bool
	// standings is by job id and by SLUID.
	standings map[string]Standing
}

// answeredJob has no grant while that is not known.
type answeredJob struct {
	jobCgroup
	grant *jobGrant
}

func (j *answeredJob) identity() device.WorkloadIdentity {
	who := device.WorkloadIdentity{
		Kind: device.WorkloadSlurmJob, ID: j.id, SlurmJob: j.id, User: j.grant.user, JobDetails: j.grant.JobDetails,
	}
	if isSLUID(j.job) {
		who.SLUID = j.job
	}
	return who
}

func (a *slurmAnswer) Time() time.Time { return a.scanned }

func (a *slurmAnswer) Standing(workload *device.WorkloadIdentity) Standing {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.standings == nil {
		a.stand(func(*answeredJob) bool { return false })
	}
	return a.standings[workload.ID]
}

// stand sets the standings. place is called for each job that has a GRES, and reports whether its devices are known.
func (a *slurmAnswer) stand(place func(*answeredJob) bool) {
	a.standings = make(map[string]Standing, len(a.jobs))
	for i := range a.jobs {
		job, standing := &a.jobs[i], Unresolved
		if job.grant != nil && len(job.grant.gres) == 0 {
			standing = HasNoDevice
		} else if job.grant != nil && place(job) {
			standing = HasDevices
		}
		// With several slurmd, a job can have a cgroup under each.
		if before := a.standings[job.id]; before == Unresolved || before == HasDevices && standing == HasNoDevice {
			standing = before
		}
		a.standings[job.id], a.standings[job.job] = standing, standing
	}
}

func (a *slurmAnswer) Of(dev *device.Device, all []device.Device) []Allocation {
	own, known := gresDeviceOf(dev)
	if len(a.jobs) == 0 {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.placed == nil || a.unsettled {
		a.placeAll(all)
	}
	switch {
	case !known || dev.Partitioned:
		return nil
	case own.isMIG() && len(a.placed[own]) == 0:
		return a.placed[wholeGPU(own.minor)] // gres.conf may know nothing of MIG.
	}
	return a.placed[own]
}

func (a *slurmAnswer) placeAll(all []device.Device) {
	a.placed, a.unsettled = map[gresDevice][]Allocation{}, false
	a.stand(func(job *answeredJob) bool {
		err := a.place(job, all)
		if errors.Is(err, errUnsettled) {
			a.unsettled = true
		} else if err != nil {
			a.unplaced(job.id, err)
		}
		return err == nil
	})
}

// place adds all of a job's allocations, or none.
func (a *slurmAnswer) place(job *answeredJob, all []device.Device) error {
	if job.grant.order.Load() == nil {
		order, err := job.grant.layout.order(all)
		if err != nil {
			return err
		}
		job.grant.order.Store(&order)
	}
	order := *job.grant.order.Load()
	devices, given := make([]gresDevice, len(job.grant.gres)), make([]Allocation, len(job.grant.gres))
	for i, grant := range job.grant.gres {
		var err error
		given[i] = Allocation{Workload: job.identity(), Since: job.grant.start}
		if devices[i], given[i].Share, err = job.grant.layout.place(grant, order); err != nil {
			return err
		}
		if share, ok := given[i].Share.Get(); ok {
			given[i].Quota.ComputeLimit = device.Some(device.Limit{Value: share, Source: device.SourceSlurm})
		}
	}
	for i, dev := range devices {
		a.placed[dev] = append(a.placed[dev], given[i])
	}
	return nil
}
