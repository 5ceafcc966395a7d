package findings

import (
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// justBefore is how long before a stall a fault can have been its cause.
const justBefore = 2 * time.Minute

var stallSubject = subject{kind: device.FindingStalled}

// member is a device of a workload.
type member struct {
	// seen is when the workload was last on it.
	seen time.Time
	// left is true if it is known to be there no longer.
	left bool
	// stalled is the GPU-seconds of a stall that have not been counted yet.
	stalled float64
	// unused is the seconds since its last kernel in which the workload has worked on other devices.
	unused float64
	// measured is true if the last interval has counted for its mean activity.
	measured bool
}

func (w *workload) noteMembers(uses []use, n *node, now time.Time) {
	works := slices.ContainsFunc(uses, func(u use) bool { return u.state == working })
	for i := range uses {
		m := w.members[uses[i].on.Key]
		if m == nil {
			m = &member{}
			w.members[uses[i].on.Key] = m
		}
		m.seen, m.left = now, false
		if state := uses[i].state; state == working || state == spinning {
			m.unused = 0
		} else if state == idle && works {
			m.unused += uses[i].holding.Covered
		}
	}
	for key, m := range w.members {
		if on := n.devices[key]; !m.seen.Equal(now) && (on == nil || on.ProcessesKnown() || on.ChildrenKnown()) {
			m.left = true
		}
		if m.left && now.Sub(m.seen) > justBefore && w.patterns[stallSubject] == nil {
			delete(w.members, key)
		}
	}
}

// observeStall shows a stall if the workload spins on some device and works on none. Ranks that wait for one which is at
// work, on an evaluation or a checkpoint, are not stalled.
func (w *workload) observeStall(uses []use, n *node, now time.Time) observation {
	o := observation{subject: stallSubject, seconds: covered(uses)}
	switch {
	case len(inState(uses, working)) > 0:
		o.evidence = refuted
	case len(inState(uses, unknown)) > 0 || w.mayWorkUnseen(n, now):
	case len(inState(uses, spinning)) == 0:
		o.evidence = refuted
	default:
		began := o.began(now)
		if p := w.patterns[stallSubject]; p != nil {
			began = p.Since
		}
		cause, suspect := w.suspect(uses, n, began)
		o.evidence, o.causes, o.device = shown, []device.Cause{cause}, suspect
	}
	return o
}

// mayWorkUnseen reports whether one of the workload's devices has not been read, and is not known to have failed.
func (w *workload) mayWorkUnseen(n *node, now time.Time) bool {
	for key, m := range w.members {
		if !m.left && !m.seen.Equal(now) {
			if gpu := n.gpuOf(key); gpu == nil || gpu.Health.Value.State != device.HealthFailed {
				return true
			}
		}
	}
	return false
}

// faultCauses has the faults that can cause a stall, the likeliest first.
var faultCauses = []device.Cause{device.CauseGPUFault, device.CauseLinkFault, device.CauseXID}

// suspect returns the likely cause of a stall, and its device if only one has it.
func (w *workload) suspect(uses []use, n *node, began time.Time) (device.Cause, device.Key) {
	for _, cause := range append(faultCauses, device.CauseProcessGone) {
		if dev, found := w.firstWith(cause, n, began.Add(-justBefore)); found {
			return cause, dev
		}
	}
	// Nobody waits for a GPU that the workload has long done without.
	resting := slices.DeleteFunc(inState(uses, idle), func(dev device.Key) bool { return w.members[dev].unused >= justBefore.Seconds() })
	// A rank that has not joined a collective leaves the others spinning, and one that has joined alone spins by itself.
	switch spins := inState(uses, spinning); {
	case len(resting) == 1:
		return device.CauseNoKernel, resting[0]
	case len(spins) == 1 && len(resting) > 1:
		return device.CauseLoneKernel, spins[0]
	case len(resting) > 1 && len(resting) < len(spins):
		return device.CauseNoKernel, ""
	}
	return device.CauseUnknown, ""
}

// firstWith returns the device on which a cause came first after a time. It is empty if several had it in one collection.
func (w *workload) firstWith(cause device.Cause, n *node, after time.Time) (dev device.Key, found bool) {
	var first time.Time
	for key, m := range w.members {
		var at time.Time
		if gpu := n.gpuOf(key); cause != device.CauseProcessGone && gpu != nil {
			at = gpu.faults.last[cause]
		} else if cause == device.CauseProcessGone && m.left {
			at = m.seen
		}
		switch {
		case !at.After(after):
		case !found || at.Before(first):
			dev, first, found = key, at, true
		case at.Equal(first):
			dev = ""
		}
	}
	return dev, found
}
