package health

import (
	"cmp"
	"slices"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// mostNamed bounds the workloads that an event names.
const mostNamed = 32

// users is the workloads that were on a GPU when that was last known, for events to name. It is kept because a GPU
// that has just failed can no longer say.
type users []user

type user struct {
	workload string
	// instance is the GPU instance, for a workload on a MIG device.
	instance device.Opt[int]
}

// NoteWorkloads keeps who is on each GPU. Call it once the snapshot has its workloads.
func (t *Tracker) NoteWorkloads(snapshot *device.Snapshot) {
	t.mu.Lock()
	defer t.mu.Unlock()
	devices := map[device.Key]*device.Device{}
	for i := range snapshot.Devices {
		dev := &snapshot.Devices[i]
		devices[dev.Key] = dev
		if dev.Kind != device.MIG && (dev.ProcessesKnown() || dev.ChildrenKnown()) {
			t.gpu(&dev.Identity).users = nil
		}
	}
	for _, workload := range snapshot.Workloads {
		for _, h := range workload.Holdings {
			if dev := devices[h.Device]; dev != nil && h.Current {
				g := t.gpu(&cmp.Or(devices[dev.Parent], dev).Identity)
				g.users = append(g.users, user{workload.ID, device.Opt[int]{Value: dev.Instance.GPUInstance, OK: dev.Kind == device.MIG}})
			}
		}
	}
}

// on names the workloads on one GPU instance, or on the whole GPU.
func (all users) on(instance device.Opt[int]) (workloads []string) {
	for _, u := range all {
		affected := !instance.OK || !u.instance.OK || u.instance == instance
		if affected && len(workloads) < mostNamed && !slices.Contains(workloads, u.workload) {
			workloads = append(workloads, u.workload)
		}
	}
	return workloads
}
