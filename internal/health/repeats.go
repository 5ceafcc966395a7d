package health

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const (
	// A GPU is to be replaced at its mostIncidents-th incident within repeatWindow: a fault has come back after two remedies.
	mostIncidents = 3
	repeatWindow  = 30 * 24 * time.Hour
	// sharedWindow is how close together the incidents of two GPUs must be to be taken for the fault of a part that they share.
	sharedWindow = time.Minute
	// keptIncidents bounds the stored ones.
	keptIncidents = 16
)

// incident is a fault of a GPU's hardware, with all that follows it until the next reset or reboot.
type incident struct {
	At time.Time `json:"at"`
	// Fault names the first XID or condition.
	Fault string `json:"fault"`
	// OfLinks is true if that is a fault of its NVLinks, which a GPU that fails also causes on its peers.
	OfLinks bool `json:"of_links,omitempty"`
	// Shared is true if another GPU had an incident at the same time, which may be the cause or have the same.
	Shared bool `json:"shared,omitempty"`
	// Dismissed is true once an operator has cleared the repeated_fault that this incident raised.
	Dismissed bool `json:"dismissed,omitempty"`
}

// repeats is a GPU's incidents. It outlasts a reboot. The record's mutex guards it.
type repeats struct {
	Incidents []incident `json:"incidents,omitempty"`
	// Remedied is the first reset or reboot after the last incident, and is zero until there is one.
	Remedied time.Time `json:"remedied,omitzero"`
}

func (r *repeats) last() *incident { return &r.Incidents[len(r.Incidents)-1] }

func (r *repeats) noteRemedy(at time.Time) {
	if len(r.Incidents) > 0 && r.Remedied.IsZero() && at.After(r.last().At) {
		r.Remedied = at
	}
}

// noteFault reports whether a fault is a new incident.
func (r *repeats) noteFault(fault incident) bool {
	if isNew := len(r.Incidents) == 0 || !r.Remedied.IsZero() && fault.At.After(r.Remedied); fault.At.IsZero() || !isNew {
		return false
	}
	r.Incidents = r.Incidents[max(len(r.Incidents)+1-keptIncidents, 0):]
	r.Incidents, r.Remedied = append(r.Incidents, fault), time.Time{}
	return true
}

// repeated returns the faults of the latest incidents that call for a new GPU, if there are any that no operator has dismissed.
func (r *repeats) repeated() (faults []string) {
	var own []incident
	for _, i := range r.Incidents {
		if !i.Shared {
			own = append(own, i)
		}
	}
	for ; len(own) >= mostIncidents && !own[len(own)-1].Dismissed; own = own[:len(own)-1] {
		if series := own[len(own)-mostIncidents:]; series[mostIncidents-1].At.Sub(series[0].At) <= repeatWindow {
			for _, i := range series {
				faults = append(faults, i.Fault)
			}
			break
		}
	}
	return faults
}

// dismiss ends repeated_fault, and keeps the incidents: an operator clears a GPU after every reset.
func (r *repeats) dismiss(asked time.Time) {
	for i := range r.Incidents {
		r.Incidents[i].Dismissed = r.Incidents[i].Dismissed || !r.Incidents[i].At.After(asked)
	}
}

func (r *repeats) clone() repeats { return repeats{slices.Clone(r.Incidents), r.Remedied} }

// rebased returns saved incidents on the present clock.
func (r *repeats) rebased(past device.Past) repeats {
	now := repeats{slices.Clone(r.Incidents), past.Rebase(r.Remedied)}
	for i := range now.Incidents {
		now.Incidents[i].At = past.Rebase(now.Incidents[i].At)
	}
	if !past.SameBoot && len(now.Incidents) > 0 && now.Remedied.IsZero() {
		now.Remedied = past.Booted
	}
	return now
}

func checkRepeats(o *observation) finding {
	o.record.mu.Lock()
	defer o.record.mu.Unlock()
	faults := o.record.repeats.repeated()
	if faults == nil {
		return finding{outcome: absent}
	}
	return finding{outcome: present, detail: "its hardware fails again after each reset or reboot: " + strings.Join(faults, ", then ")}
}

// noteIncident looks among a GPU's latches and conditions for a new fault of its hardware.
func (t *Tracker) noteIncident(g *gpuState) {
	own := t.record(g)
	added, isNew := own.noteHardwareFaults(&g.conditions, &t.cfg.Ignored)
	if !isNew {
		return
	}
	var others []incident
	t.store.each(func(other *record) {
		if other != own {
			others = append(others, other.shareIncident(added))
		}
	})
	for _, other := range others {
		own.shareIncident(other)
	}
}

func (r *record) noteHardwareFaults(c *conditions, ignored *device.Ignored) (added incident, isNew bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range r.latches {
		// Of the hardware's XIDs, only those of NVLink depend on their line.
		if l := &r.latches[i]; l.Hardware && l.isHeededXID(ignored) &&
			r.repeats.noteFault(incident{At: l.at, Fault: fmt.Sprint("XID ", l.code), OfLinks: l.LineDecides}) {
			return *r.repeats.last(), true
		}
	}
	for name := range device.NumConditions {
		counts := rules[name].hardware && c.holding[name].OK && c.holding[name].Value.Drains && !ignored.Has(name)
		if _, ofLinks := nvlinkRules[name]; counts && r.repeats.noteFault(incident{At: c.since[name], Fault: name.String(), OfLinks: ofLinks}) {
			return *r.repeats.last(), true
		}
	}
	return added, false
}

// shareIncident returns the GPU's last incident, and marks it as shared if another GPU's may explain it.
func (r *record) shareIncident(other incident) incident {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.repeats.Incidents) == 0 {
		return incident{}
	}
	last := r.repeats.last()
	if last.At.Sub(other.At).Abs() <= sharedWindow && (last.OfLinks || !other.OfLinks) {
		last.Shared = true
	}
	return *last
}
