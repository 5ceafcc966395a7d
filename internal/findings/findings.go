// Package findings says whether a workload is getting anywhere: whether it is stalled or idle, which of its GPUs holds it
// back, and how much of them it really uses. It reads only the snapshot, and makes no call to the driver.
package findings

import (
	"cmp"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Evidence is the readings that findings rest on.
var Evidence = device.SetOf(
	device.Utilization, device.BandwidthUtilization, device.EncoderUtilization, device.DecoderUtilization,
	device.JPEGUtilization, device.OFAUtilization, device.ProcessCount, device.ProcessUtilization, device.Share,
	device.Power, device.PowerLimit, device.DefaultPowerLimit, device.SMClock, device.MaxSMClock, device.ClockReasons,
	device.PerformanceState, device.SMActivity, device.TensorActivity, device.FP64Activity, device.FP32Activity,
	device.FP16Activity, device.IntegerActivity, device.DRAMActivity, device.FLOPUtilization,
	device.PCIeWidth, device.PCIeGeneration, device.NVLinksUp,
).Or(device.SetOf(rated[:]...))

// Config says how findings are made, and where they go.
type Config struct {
	// After is how long a pattern must last.
	After  time.Duration
	Vendor device.Vendor
	// Credit adds to the totals of a workload on a device, which the next snapshot then has.
	Credit  func(who *device.WorkloadIdentity, dev device.Key, more *device.Progress)
	OnEvent func(device.Event)
}

// Tracker follows patterns from one collection to the next. Its methods must not run concurrently.
type Tracker struct {
	cfg       Config
	node      node
	workloads map[device.WorkloadKey]*workload
}

// workload is what is remembered of one.
type workload struct {
	who device.WorkloadIdentity
	// restored is true while who has only what was saved, which is not all the attributes of its series.
	restored bool
	// members has the devices that it is on, or has been on a short while ago.
	members  map[device.Key]*member
	patterns map[subject]*pattern
	// seen is the time of the last collection that had it.
	seen time.Time
}

// NewTracker returns a tracker that has seen nothing yet.
func NewTracker(cfg Config) *Tracker {
	return &Tracker{cfg: cfg, node: newNode(cfg.Vendor), workloads: map[device.WorkloadKey]*workload{}}
}

// Assess adds the findings and the FLOP utilization to the snapshot's workloads. It needs the snapshot's verdicts.
func (t *Tracker) Assess(snapshot *device.Snapshot) {
	now := snapshot.Time
	t.node.update(snapshot)
	for i := range snapshot.Ended {
		t.drop(snapshot.Ended[i].Workload.Key(), now)
	}
	for i := range snapshot.Workloads {
		listed := &snapshot.Workloads[i]
		// The processes that cannot be identified are not one piece of work.
		if listed.Kind == device.WorkloadUnknown || listed.Kind == device.WorkloadUnattributed {
			continue
		}
		if uses := t.node.usesOf(listed); len(uses) > 0 {
			listed.Findings = t.assess(t.follow(&listed.WorkloadIdentity, now), uses, now)
		}
	}
	for key, w := range t.workloads {
		if !w.seen.Equal(now) {
			t.waitFor(snapshot, key, w)
		}
	}
}

func (t *Tracker) follow(who *device.WorkloadIdentity, now time.Time) *workload {
	w := t.workloads[who.Key()]
	// The kubelet does not give a pod's UID, which may come only with its first process.
	unsure := who.Key()
	if unsure.PodUID = ""; w == nil && t.workloads[unsure] != nil {
		w = t.workloads[unsure]
		delete(t.workloads, unsure)
		t.workloads[who.Key()] = w
	}
	if w == nil {
		w = &workload{members: map[device.Key]*member{}, patterns: map[subject]*pattern{}}
		t.workloads[who.Key()] = w
	}
	w.who, w.seen, w.restored = *who, now, false
	return w
}

func (t *Tracker) assess(w *workload, uses []use, now time.Time) []device.Finding {
	w.noteMembers(uses, &t.node, now)
	stall := w.observeStall(uses, &t.node, now)
	observed := append(observeIdleness(uses), stall)
	t.advance(w, append(observed, observeStragglers(uses, &t.node)...), now)
	for i := range uses {
		t.credit(w, &uses[i], stall.evidence)
	}
	return w.findings()
}

// waitFor handles a workload of which this collection knows nothing, because none of its devices has been read.
func (t *Tracker) waitFor(snapshot *device.Snapshot, key device.WorkloadKey, w *workload) {
	t.advance(w, nil, snapshot.Time)
	if findings := w.findings(); len(findings) > 0 {
		at := slices.IndexFunc(snapshot.Workloads, func(listed device.Workload) bool { return listed.Key() == key })
		if at < 0 && w.restored {
			return
		} else if at < 0 {
			at, snapshot.Workloads = len(snapshot.Workloads), append(snapshot.Workloads, device.Workload{WorkloadIdentity: w.who})
		}
		snapshot.Workloads[at].Findings = findings
	} else if len(w.patterns) == 0 && snapshot.Time.Sub(w.seen) > justBefore {
		delete(t.workloads, key)
	}
}

// advance takes what one collection has shown of a workload. It has shown nothing of a pattern with no observation.
func (t *Tracker) advance(w *workload, observed []observation, now time.Time) {
	for about := range w.patterns {
		if !slices.ContainsFunc(observed, func(o observation) bool { return o.subject == about }) {
			observed = append(observed, observation{subject: about})
		}
	}
	for i := range observed {
		o := &observed[i]
		p := w.patterns[o.subject]
		if p == nil && o.evidence != shown {
			continue
		} else if p == nil {
			p = newPattern(o, now)
			w.patterns[o.subject] = p
		}
		wasFound := p.Found
		if goesOn := p.advance(o, t.cfg.After, now); !goesOn {
			w.forget(o.subject)
			t.announceEnd(w, p, now)
		} else if p.Found && !wasFound {
			t.cfg.OnEvent(device.FindingChange{Time: now, Workload: w.who, Finding: p.Finding})
		}
	}
}

// forget ends a pattern. What a stall has not been credited with by then does not count.
func (w *workload) forget(about subject) {
	if delete(w.patterns, about); about == stallSubject {
		for _, m := range w.members {
			m.stalled = 0
		}
	}
}

func (t *Tracker) announceEnd(w *workload, p *pattern, now time.Time) {
	if p.Found {
		t.cfg.OnEvent(device.FindingChange{Time: now, Workload: w.who, Finding: p.Finding, Ended: true})
	}
}

// drop forgets a workload that has ended, and ends its findings.
func (t *Tracker) drop(key device.WorkloadKey, now time.Time) {
	if w := t.workloads[key]; w != nil {
		for _, p := range w.patterns {
			t.announceEnd(w, p, now)
		}
		delete(t.workloads, key)
	}
}

func (w *workload) findings() (findings []device.Finding) {
	for _, p := range w.patterns {
		if p.Found {
			findings = append(findings, p.Finding)
		}
	}
	slices.SortFunc(findings, func(a, b device.Finding) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Device, b.Device))
	})
	return findings
}
