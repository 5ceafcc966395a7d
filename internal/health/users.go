package health

import (
	"slices"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// mostNamed bounds the workloads that an event names.
const mostNamed = 32

// users is the workloads that were on a GPU when that was last known, for events to name. It is kept because a GPU
// that has just failed can no longer say.
type users []user

type user struct {
	workload device.WorkloadKey
	device   device.Key
	// instance is the GPU instance, for a workload on a MIG device.
	instance device.Opt[int]
}

// noteUsers keeps who is on each GPU.
func (t *Tracker) noteUsers(snapshot *device.Snapshot) {
	devices, ended := map[device.Key]*device.Device{}, map[device.WorkloadKey]bool{}
	for i := range snapshot.Devices {
		devices[snapshot.Devices[i].Key] = &snapshot.Devices[i]
	}
	for i := range snapshot.Ended {
		ended[snapshot.Ended[i].Workload.Key()] = true
	}

	// Users are kept from earlier only where this collection could not tell who is on a device.
	kept := map[user]bool{}
	for key, g := range t.gpus {
		g.users = slices.DeleteFunc(g.users, func(u user) bool {
			return ended[u.workload] || usersKnown(devices[key], devices[u.device])
		})
		for _, u := range g.users {
			kept[u] = true
		}
	}
	for i := range snapshot.Workloads {
		workload := &snapshot.Workloads[i]
		for _, holding := range workload.Holdings {
			dev := devices[holding.Device]
			if dev == nil || !holding.Current {
				continue
			}
			u := user{workload.Key(), dev.Key, device.Opt[int]{Value: dev.Instance.GPUInstance, OK: dev.Kind == device.MIG}}
			if g := t.gpus[dev.GPUKey()]; g != nil && !kept[u] {
				g.users = append(g.users, u)
			}
		}
	}
}

// usersKnown reports whether a collection has shown who is on a device, which is a GPU or one of its MIG devices.
// Either is nil if it is not in the snapshot.
func usersKnown(gpu, dev *device.Device) bool {
	if dev != nil && dev.Kind == device.MIG {
		return dev.ProcessesKnown()
	}
	return gpu != nil && (gpu.ProcessesKnown() || gpu.ChildrenKnown())
}

// on names the workloads on one GPU instance, or on the whole GPU.
func (all users) on(instance device.Opt[int]) (workloads []string) {
	for _, u := range all {
		affected := !instance.OK || !u.instance.OK || u.instance == instance
		if affected && len(workloads) < mostNamed && !slices.Contains(workloads, u.workload.ID) {
			workloads = append(workloads, u.workload.ID)
		}
	}
	return workloads
}
