package workload

import (
	"slices"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// claim is what one workload has of one device in one collection.
type claim struct {
	who       device.WorkloadIdentity
	device    *device.Device
	processes []use
	allocated bool
	// departed has the last work of the processes that ended since the last collection.
	departed []device.Departure
	// returning is true if one of its processes was seen by the last collection.
	returning bool
	// holder is true if it shares in the device's time and idle energy.
	holder bool

	memory, utilization device.Opt[float64]
	quota               device.Quota
	// presence is the part of the interval for which it counts as a holder.
	presence float64
	// spent is its part of the interval that the collection ends.
	spent device.Spent
}

// gone reports whether the workload has left the device since the last collection.
func (c *claim) gone() bool { return len(c.departed) > 0 && len(c.processes) == 0 && !c.allocated }

// stayed returns the part of the interval after which a claim had gone, or 0 if it has not.
func (c *claim) stayed() (part float64) {
	if !c.gone() {
		return 0
	}
	for _, d := range c.departed {
		part = max(part, d.Present)
	}
	return part
}

// presenceAfter returns the claim's presence. Others had left the device by the part
// vacated, and a newcomer is taken to have come after them, as far as its own work allows.
func (c *claim) presenceAfter(vacated float64) float64 {
	switch {
	case !c.holder:
		return 0
	case c.gone():
		return c.stayed()
	case c.returning || c.allocated:
		return 1
	}
	return max(1-vacated, c.utilization.Value)
}

// claims lists the claims on each device, in a fixed order.
type claims struct {
	on    map[*device.Device][]*claim
	index map[claimKey]*claim
}

type claimKey struct {
	device   *device.Device
	workload device.WorkloadKey
}

func (cs *claims) get(dev *device.Device, who *device.WorkloadIdentity) *claim {
	k := claimKey{dev, who.Key()}
	if cs.index[k] == nil {
		cs.index[k] = &claim{who: *who, device: dev, holder: true}
		cs.on[dev] = append(cs.on[dev], cs.index[k])
	}
	return cs.index[k]
}

// observed reports whether it is known who is on the device.
func observed(dev *device.Device) bool { return dev.Present().Has(device.ProcessCount) }

// gather groups the collection's processes and allocations by workload.
func (t *Tracker) gather(devices []device.Device, processes []*process, earlier map[int]*process) map[*device.Device][]*claim {
	cs := claims{on: map[*device.Device][]*claim{}, index: map[claimKey]*claim{}}
	for _, p := range processes {
		for _, u := range p.uses {
			if observed(u.device) && !u.servesMPS() {
				c := cs.get(u.device, t.ledger.admit(p.workload()))
				c.processes, c.returning = append(c.processes, u), c.returning || earlier[p.pid] != nil
			}
		}
	}
	var given allocations
	if t.kubelet != nil {
		given = t.kubelet.allocations()
	}
	for i := range devices {
		dev := &devices[i]
		if !observed(dev) {
			continue
		}
		for _, d := range dev.Clients.Departed {
			// One that no collection saw cannot be named any more.
			if p := earlier[d.PID]; p != nil && !(use{process: p, device: dev}).servesMPS() {
				c := cs.get(dev, t.ledger.admit(p.workload()))
				c.departed, c.returning = append(c.departed, d), true
			}
		}
		for _, names := range given.of(dev) {
			who := podIdentity(names, "")
			c := cs.get(dev, t.ledger.admit(&who))
			if c.allocated = c.who.Kind == device.WorkloadPod; c.allocated && c.who.PodUID == "" {
				c.who.PodUID = t.attribution.logs.uid(names)
			}
		}
		weigh(cs.on[dev])
	}
	return cs.on
}

// weigh sums each claim's processes, and keeps a pod from counting as two holders.
func weigh(all []*claim) {
	var vacant []*claim
	for _, c := range all {
		c.sum()
		if len(c.processes) == 0 && !c.gone() {
			vacant = append(vacant, c)
		}
	}
	for _, pod := range vacant {
		for _, other := range all {
			if len(other.processes) == 0 || !other.mayRunIn(&pod.who) {
				continue
			}
			// The pod may be at work under another name, so it is not called idle.
			pod.memory, pod.utilization = device.Opt[float64]{}, device.Opt[float64]{}
			if other.who.Kind == device.WorkloadSlurmJob || other.who.Kind == device.WorkloadPod {
				pod.holder = false // the job, or the pod's other container, is the one to bill
			} else {
				other.holder = false
			}
		}
	}
}

func (c *claim) mayRunIn(pod *device.WorkloadIdentity) bool {
	switch c.who.Kind {
	case device.WorkloadUnknown:
		return pod.Kind == device.WorkloadPod
	case device.WorkloadPod:
		return c.who.Namespace == pod.Namespace && c.who.Pod == pod.Pod
	}
	return c.who.PodUID != "" && (c.who.PodUID == pod.PodUID || pod.PodUID == "")
}

// sum leaves out memory that is not known. Utilization counts only if all of it is.
func (c *claim) sum() {
	c.memory.OK = len(c.processes) == 0
	c.utilization.OK = !slices.ContainsFunc(c.processes, func(u use) bool { return !u.Utilization.OK })
	for _, u := range c.processes {
		device.Add(&c.memory, u.Memory)
		if c.utilization.OK {
			c.utilization.Value = min(c.utilization.Value+u.Utilization.Value.General, 1)
		}
	}
	for _, d := range c.departed {
		if c.utilization.OK {
			c.utilization.Value = min(c.utilization.Value+d.Utilization, 1)
		}
	}
}
