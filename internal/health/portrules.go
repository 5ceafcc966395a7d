package health

import (
	"fmt"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

var portRules = table{
	device.ConditionPortDown: {
		of: ofPort, check: checkPortDown, state: device.HealthDegraded, action: device.ActionCheckNetwork, drains: true,
	},
	device.ConditionPortFlapping: {
		of: ofPort, check: checkPortFlapping, state: device.HealthDegraded, action: device.ActionCheckNetwork, drains: true,
	},
	device.ConditionPortErrors: {
		of: ofPort, check: checkPortErrors, state: device.HealthDegraded, action: device.ActionCheckNetwork, drains: true,
	},
	device.ConditionPortSlow: {
		of: ofPort, check: checkPortSlow, holdsRelapse: true, state: device.HealthDegraded, action: device.ActionCheckNetwork, drains: true,
	},
}

const (
	// longestDriverReload is how long an adapter may be unlisted before that drains.
	longestDriverReload = 5 * time.Minute
	// steadyAfter is how long a flapping port must be up before it no longer counts as down.
	steadyAfter = 5 * time.Minute
)

// portPast is what a port is judged against. It outlasts a reboot.
type portPast struct {
	WasUp bool `json:"was_up,omitempty"`
	// UpInThisBoot is the one field that a reboot resets.
	UpInThisBoot bool `json:"up_in_this_boot,omitempty"`
	// Dismissed is true from when an operator has cleared a port that is down until it is up again.
	Dismissed bool `json:"dismissed,omitempty"`
	// Fastest and MostLinks are the best that the port has had as a Product.
	Product   string  `json:"product,omitempty"`
	Fastest   float64 `json:"fastest,omitempty"`
	MostLinks int     `json:"most_links,omitempty"`
	// SlowAt is the rate at which it was last found slow. AcceptedRate is such a rate that an operator has cleared.
	SlowAt       float64 `json:"slow_at,omitempty"`
	AcceptedRate float64 `json:"accepted_rate,omitempty"`
}

// portMemo is what the checks of a port keep from one collection to the next.
type portMemo struct {
	past portPast
	// up is from the last reading that had it. upSince and lastUp are the first and the last time that the
	// port was seen up, in its latest spell of that.
	up              device.Opt[bool]
	upSince, lastUp time.Time
	// unsteady is the last time at which the link was down, or found to have been.
	unsteady      time.Time
	unlistedSince time.Time
	falls         falls
	symptoms      [len(symptoms)]symptomMemo
	transmitted   device.Opt[int64]
	// rate is from the last reading. rateIsNew is true if the one before had another.
	rate      device.Opt[float64]
	rateIsNew bool

	// peers has the ports of this collection, and logs the kernel's word on the adapter. They are set only while the checks run.
	peers []device.Port
	logs  []*adapterLog
}

// note takes in a collection's readings, before the checks.
func (m *portMemo) note(p *device.Port, now time.Time) {
	if p.Presence != device.PortListed {
		// An adapter that keeps leaving flaps too. That is never a brief fall, since a reload of its driver does the same.
		if m.up.Value && !p.Booting {
			m.falls.Latest = appendLatest(m.falls.Latest, now)
		}
		if m.up = device.Some(false); m.unlistedSince.IsZero() {
			m.unlistedSince = now
		}
		// The distribution's driver is often replaced soon after the boot, and the ports then come up anew.
		if p.Booting && p.Presence == device.PortUnlisted && !m.othersRemain() {
			m.past.UpInThisBoot = false
		}
		return
	}
	up, known := p.Up.Get()
	if !known {
		return
	}
	m.unlistedSince = time.Time{}
	if counted := m.falls.note(p, m.up.Value && !up, m.lastUp); counted.After(m.unsteady) {
		m.unsteady = counted
	}
	if (!up || !m.up.Value) && p.Time.After(m.unsteady) {
		m.unsteady = p.Time
	}
	// A driver that is being set up after the boot may take the link down several times.
	if p.Booting {
		m.falls.Latest, m.falls.Brief = nil, nil
	}
	// A RoCE port whose link has just fallen gives 40 Gb/s a moment before its state follows.
	if !p.Time.Equal(m.lastUp) {
		m.rate, m.rateIsNew = p.Rate, m.rate.OK && m.rate != p.Rate
	}
	if up {
		if m.lastUp = p.Time; !m.up.Value {
			m.upSince = p.Time
		}
		m.noteBest(p)
	}
	m.up = p.Up
}

func (m *portMemo) noteBest(p *device.Port) {
	if kind := product(p); kind != m.past.Product && p.Board != "" {
		m.past = portPast{Product: kind}
	}
	m.past.WasUp, m.past.UpInThisBoot, m.past.Dismissed = true, true, false
	m.past.MostLinks = max(m.past.MostLinks, p.LinksUp.Value)
	if p.Rate.OK && !m.rateIsNew {
		m.past.Fastest = max(m.past.Fastest, p.Rate.Value)
	}
}

// isComingUp reports whether a port may be down only because the machine has just booted.
func (m *portMemo) isComingUp(p *device.Port) bool { return p.Booting && !m.past.UpInThisBoot }

func (m *portMemo) othersRemain() bool {
	return slices.ContainsFunc(m.peers, func(p device.Port) bool { return p.Presence == device.PortListed })
}

func checkPortDown(o *observation) finding {
	p, m := o.port, &o.memo.port
	// A switch that reboots takes a link from each of its nodes, and so does a subnet manager that stops.
	down := finding{outcome: present, manyNodes: true}
	switch {
	case m.isComingUp(p):
		return finding{}
	case p.Presence != device.PortListed:
		return checkAdapterGone(o)
	case !p.Up.OK:
		return finding{}
	case p.Up.Value && m.falls.isFlapping(o.now) && p.Time.Sub(m.upSince) < steadyAfter:
		return finding{}
	case p.Up.Value:
		return finding{outcome: absent}
	case o.held.Value.State == device.HealthDegraded && o.held.OK:
		down.detail = o.held.Value.Detail // a link passes through several states on its way up, which is no news
	case !m.past.WasUp:
		down.detail = "it is down, and the ports like it are up"
	case p.Linked:
		down.detail = "it has a link, but no subnet manager has activated it"
	default:
		down.detail = "its link is down"
	}
	return down
}

func checkAdapterGone(o *observation) finding {
	m := &o.memo.port
	gone := finding{outcome: present, state: device.HealthFailed}
	// If all adapters have gone, their driver may be reloading, or the disk may have moved to another sort of machine.
	othersRemain := m.othersRemain()
	if o.port.Presence == device.PortOffBus {
		gone.detail, gone.manyNodes = "its adapter has left the PCI bus", !othersRemain && !m.past.UpInThisBoot
	} else {
		drainedBefore := o.held.OK && o.held.Value.Drains // as before a restart
		lasting := othersRemain && o.now.Sub(m.unlistedSince) >= longestDriverReload
		gone.detail, gone.manyNodes = "the kernel no longer lists its adapter", !lasting && !drainedBefore
	}
	return gone
}

func checkPortSlow(o *observation) finding {
	p, m := o.port, &o.memo.port
	rate, known := p.Rate.Get()
	slow := func(format string, due float64, manyNodes bool) finding {
		m.past.SlowAt = rate
		return finding{outcome: present, detail: fmt.Sprintf(format, rate*8/1e9, due*8/1e9), manyNodes: manyNodes}
	}
	switch links, counted := p.LinksUp.Get(); {
	case !p.Up.Value || !known || m.rateIsNew:
		return finding{}
	// A bond's links lead to two switches so that either can reboot. Its rate may follow its links too.
	case counted && links < m.past.MostLinks:
		return finding{outcome: present, detail: fmt.Sprintf("its bond has %d of %d links up", links, m.past.MostLinks), manyNodes: true}
	case !counted && p.Bond && m.past.MostLinks > 0:
		return finding{}
	case rate < m.past.Fastest:
		return slow("it runs at %v Gb/s, and has run at %v", m.past.Fastest, p.Bond)
	case rate == m.past.AcceptedRate || p.Bond:
		return finding{outcome: absent}
	}
	switch usual, agreed := usualRate(p, m.peers); {
	case rate < usual:
		// Every node of the cluster may be cabled so on purpose.
		return slow("it runs at %v Gb/s, and most ports like it at %v", usual, true)
	case !agreed && o.held.OK && rate == m.past.SlowAt:
		return finding{} // peers that have gone down do not make it faster
	}
	return finding{outcome: absent}
}
