package health

import (
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// savedPort is the stored form of what is known of one port. It has no counts, so it stays the same while nothing happens.
type savedPort struct {
	device.PortAddress
	Key         device.Key   `json:"id"`
	Model       string       `json:"model,omitempty"`
	Bond        bool         `json:"bond,omitempty"`
	NearestGPUs []device.Key `json:"nearest_gpus,omitempty"`
	portPast
	Conditions []device.Condition     `json:"conditions,omitempty"`
	Relapsed   []device.ConditionName `json:"relapsed,omitempty"`
	savedFalls
	Symptoms []string      `json:"symptoms,omitempty"`
	Fault    *adapterFault `json:"fault,omitempty"`
}

func (t *Tracker) savePorts() (all []savedPort) {
	set := t.lockPorts()
	defer set.mu.Unlock()
	for _, s := range set.sorted() {
		memo := &s.conditions.memo.port
		saved := savedPort{
			PortAddress: s.port.Address, Key: s.port.Key, Model: s.port.Model, Bond: s.port.Bond, NearestGPUs: s.port.NearestGPUs,
			portPast: memo.past, savedFalls: memo.falls.savedFalls, Relapsed: s.conditions.relapses(),
		}
		for _, holding := range s.conditions.holding {
			if holding.OK {
				saved.Conditions = append(saved.Conditions, holding.Value)
			}
		}
		for i := range symptoms {
			if memo.symptoms[i].shown {
				saved.Symptoms = append(saved.Symptoms, symptoms[i].name())
			}
		}
		for _, log := range set.logsOf(&s.port) {
			if saved.Fault == nil {
				saved.Fault = log.fault
			}
		}
		all = append(all, saved)
	}
	return all
}

// restorePorts may come after the first collections, if the disk was slow. It then adds to what those have found.
func (t *Tracker) restorePorts(all []savedPort, past device.Past) {
	set := t.lockPorts()
	defer set.mu.Unlock()
	if t.ports.inherited {
		return
	}
	for i := range all {
		saved := &all[i]
		s := set.byPlace[saved.Place()]
		if s == nil {
			s = t.newRestoredPort(saved, past)
			set.byPlace[saved.Place()] = s
		} else if own := &s.conditions.memo.port.past; own.Product == saved.Product {
			own.Fastest, own.MostLinks = max(own.Fastest, saved.Fastest), max(own.MostLinks, saved.MostLinks)
			own.AcceptedRate = saved.AcceptedRate
		}
		s.conditions.restore(lasting(saved.Conditions, past), past)
		if past.SameBoot {
			s.conditions.restoreRelapses(saved.Relapsed)
			s.conditions.memo.port.restore(saved, past)
			if saved.Fault != nil && set.logs[saved.BusID] == nil {
				fault := *saved.Fault
				fault.At = past.Rebase(fault.At)
				set.logs[saved.BusID] = &adapterLog{fault: &fault}
			}
		}
	}
}

func (t *Tracker) newRestoredPort(saved *savedPort, past device.Past) *portState {
	s := &portState{port: device.NewPort(saved.PortAddress)}
	s.port.Key, s.port.Model, s.port.Bond, s.port.NearestGPUs = saved.Key, saved.Model, saved.Bond, saved.NearestGPUs
	memo := &s.conditions.memo.port
	memo.past = saved.portPast
	memo.past.UpInThisBoot = saved.UpInThisBoot && past.SameBoot
	// The last verdict has been given out already, so only a change of it is an event.
	var before conditions
	before.restore(saved.Conditions, past)
	if s.verdict = before.verdict(nil, &t.cfg.Ignored); past.SameBoot {
		s.conditions.raised = before.raised
	}
	return s
}

// restore takes what is of one boot only.
func (m *portMemo) restore(saved *savedPort, past device.Past) {
	rebased := func(times []time.Time) (all []time.Time) {
		for _, at := range times {
			all = appendLatest(all, past.Rebase(at))
		}
		return all
	}
	if len(m.falls.Latest) == 0 {
		m.falls.savedFalls = savedFalls{Latest: rebased(saved.Latest), Brief: rebased(saved.Brief)}
		if n := len(m.falls.Latest); n > 0 {
			m.falls.spacedFrom = m.falls.Latest[n-1]
		}
	}
	for i := range symptoms {
		m.symptoms[i].shown = m.symptoms[i].shown || slices.Contains(saved.Symptoms, symptoms[i].name())
	}
}
