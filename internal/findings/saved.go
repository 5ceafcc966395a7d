package findings

import (
	"maps"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Saved is the stored form of the patterns, so that a restart neither ends a finding nor makes it again.
type Saved []savedPattern

type savedPattern struct {
	WorkloadKind device.WorkloadKind `json:"workload_kind"`
	Workload     string              `json:"workload"`
	User         string              `json:"user,omitempty"`
	PodUID       string              `json:"pod_uid,omitempty"`
	// About is the device of its subject.
	About device.Key `json:"about,omitempty"`
	pattern
	// Stalled has, by device, the GPU-seconds of a stall that have not been counted yet.
	Stalled map[device.Key]float64 `json:"stalled,omitempty"`
	// IdlePower is the node's. A stall may rest on it, and no GPU may be seen idle again while that lasts.
	IdlePower map[string]float64 `json:"idle_power,omitempty"`
}

// Save returns what a later Tracker needs to go on from the last Assess. It shares no memory with this one.
func (t *Tracker) Save() (saved Saved) {
	for key, w := range t.workloads {
		for about, p := range w.patterns {
			s := savedPattern{key.Kind, key.ID, key.User, key.PodUID, about.device, *p, nil, nil}
			if about == stallSubject {
				s.IdlePower, s.Stalled = maps.Clone(t.node.idlePower), map[device.Key]float64{}
				for dev, m := range w.members {
					s.Stalled[dev] = m.stalled
				}
			}
			saved = append(saved, s)
		}
	}
	return saved
}

// longestRestart is the gap after which a pattern is no longer taken to have gone on through it.
const longestRestart = 5 * time.Minute

// Restore goes on from what an earlier Tracker has saved. It must come before the first Assess.
func (t *Tracker) Restore(saved Saved, past device.Past) {
	for _, s := range saved {
		w := t.follow(&device.WorkloadIdentity{Kind: s.WorkloadKind, ID: s.Workload, User: s.User, PodUID: s.PodUID}, past.Rebase(past.Saved))
		w.restored = true
		maps.Copy(t.node.idlePower, s.IdlePower)
		p := s.pattern
		if !past.SameBoot || past.Ago > longestRestart {
			// The first collection, which covers no time, then ends it.
			p.untold, p.Told = patience, time.Time{}
		}
		p.Told = past.Rebase(p.Told)
		w.patterns[subject{p.Kind, s.About}] = &p
		for dev, seconds := range s.Stalled {
			w.members[dev] = &member{stalled: seconds}
		}
	}
}
