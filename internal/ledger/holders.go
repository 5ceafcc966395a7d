package ledger

import (
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// These decide which of the workloads on a device are its holders. One that is not gets none of its time, and only the
// energy of its own work.

// adoptNameless gives the processes that cannot be named to the allocation that they must belong to: those that cannot be
// identified at all, if the device has one allocation, those in a pod's sandbox, where gVisor runs them, and those in a
// rootless container of the job's own user, which Podman has the user's systemd take out of the job's cgroup.
func (t *Tracker) adoptNameless(uses *workloadUses, in *interval, now time.Time) {
	for _, nameless := range slices.Clone(in.uses) {
		owner := ownerOf(nameless, in.uses)
		if owner == nil {
			continue
		}
		for _, p := range nameless.processes {
			if p.adopted, p.billed = true, owner.workload; p.provisional != nil {
				t.ledger.settleAs(&owner.who, p.process, now)
			}
			owner.processes = append(owner.processes, p)
		}
		owner.departed = append(owner.departed, nameless.departed...)
		uses.remove(nameless)
	}
}

func ownerOf(nameless *workloadUse, all []*workloadUse) (owner *workloadUse) {
	inSandbox := nameless.who.Kind == device.WorkloadContainer && nameless.who.PodUID != ""
	// Past the limit on workloads, a process that has a name is counted as unknown too.
	unidentified := nameless.who.Kind == device.WorkloadUnknown &&
		!slices.ContainsFunc(nameless.processes, func(p processUse) bool { return p.Workload.Kind != device.WorkloadUnknown })
	rootless := nameless.who.Kind == device.WorkloadContainer && !inSandbox && nameless.who.User != ""
	if !inSandbox && !unidentified && !rootless {
		return nil
	}
	for _, use := range all {
		switch {
		case !use.allocated || !nameless.mayRunIn(&use.who):
		case rootless && use.who.User != nameless.who.User:
		case use.unconfirmed, owner != nil && !samePod(&owner.who, &use.who):
			return nil
		case owner == nil:
			owner = use
		}
	}
	return owner
}

func samePod(a, b *device.WorkloadIdentity) bool {
	return a.Kind == device.WorkloadPod && b.Kind == device.WorkloadPod && a.Namespace == b.Namespace && a.Pod == b.Pod
}

// mayRunIn reports whether the workload's processes may be those of another, which has an allocation.
func (u *workloadUse) mayRunIn(other *device.WorkloadIdentity) bool {
	switch {
	case u.who.Kind == device.WorkloadUnknown:
		return true
	case other.Kind != device.WorkloadPod:
		return u.who.Kind == device.WorkloadContainer && u.who.PodUID == "" // Docker takes a container out of its job's cgroup.
	case u.who.Kind == device.WorkloadPod:
		return samePod(&u.who, other)
	}
	return u.who.PodUID != "" && (u.who.PodUID == other.PodUID || other.PodUID == "")
}

// chooseHolders takes the uses of one device, once they have been summed.
func chooseHolders(uses []*workloadUse, said *schedulers) {
	allocated := slices.ContainsFunc(uses, func(u *workloadUse) bool { return u.allocated && !u.unconfirmed })
	others := slices.ContainsFunc(uses, func(u *workloadUse) bool { return !u.isIdleDisplay() })
	for _, use := range uses {
		if use.allocated {
			continue
		}
		paidFor := allocated && (said.rulesOut(&use.who) || slices.ContainsFunc(uses, use.runsInShareOf))
		use.holder = !paidFor && (!others || !use.isIdleDisplay())
	}
	for _, given := range uses {
		if given.allocated && len(given.processes) == 0 {
			given.yieldToWorkInside(uses)
		}
	}
	// A share does not change while its workload runs, so it stands when the scheduler no longer tells it. Only a job can
	// be given the device anew without one, since it keeps its id when it is requeued.
	for _, use := range uses {
		mayBeNew := use.allocated && use.who.PodUID == ""
		if a := use.account(); use.holder && !use.share.OK && !mayBeNew && a.open() {
			use.share = a.share
		}
	}
}

// runsInShareOf reports whether the workload is inside a pod that pays a share of the device.
func (u *workloadUse) runsInShareOf(other *workloadUse) bool {
	return other.allocated && other.share.OK && u.mayRunIn(&other.who)
}

// yieldToWorkInside handles a workload that was given the device and has no process on it, beside others whose processes
// may be its own. Either it or they are holders.
func (u *workloadUse) yieldToWorkInside(uses []*workloadUse) {
	var heirs []*workloadUse
	for _, other := range uses {
		if len(other.processes) == 0 || !other.mayRunIn(&u.who) {
			continue
		}
		// It may be at work under the other's name, so it is not reported as idle.
		u.memory, u.utilization = device.Opt[float64]{}, device.Opt[float64]{}
		switch {
		case !other.who.Kind.IsJob() && other.who.Kind != device.WorkloadPod:
			other.holder = false
		case !other.allocated:
			heirs = append(heirs, other)
		case !u.share.OK && !other.share.OK:
			u.holder = false
		}
	}
	// The jobs, or the pod's other containers, are billed in its place.
	for _, heir := range heirs {
		u.holder, heir.holder = false, true
		device.Add(&heir.share, device.Opt[float64]{Value: u.share.Value / float64(len(heirs)), OK: u.share.OK})
	}
}

// displayServers has the names of the programs that open every GPU of a machine with a desktop.
var displayServers = []string{"Xorg", "X", "Xorg.bin", "Xwayland", "gnome-shell", "kwin_wayland", "kwin_x11"}

// isIdleDisplay reports whether all the workload's processes are idle display servers. Any process can take such a name,
// so it must also hold little memory, and be in no job or container.
func (u *workloadUse) isIdleDisplay() bool {
	const mostMemory, mostUtilization = 1 << 30, 0.05
	isOther := func(p processUse) bool { return p.Details == nil || !slices.Contains(displayServers, p.Details.Name) }
	ofHost := u.who.Kind == device.WorkloadService || u.who.Kind == device.WorkloadUser
	return ofHost && len(u.processes) > 0 && !slices.ContainsFunc(u.processes, isOther) &&
		u.memory.Value < mostMemory && u.utilization.Value < mostUtilization
}
