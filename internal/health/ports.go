package health

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// portState is what is known of one port that is judged. One that was never cabled has none.
type portState struct {
	// port has what lasts of the port: its identity, its address and its nearest GPUs.
	port       device.Port
	conditions conditions
	// verdict is the last that was given out. current is false while the last collection has not borne it out.
	verdict device.Opt[device.Verdict]
	current bool
}

// portSet is the ports of one receiver.
type portSet struct {
	mu sync.Mutex // guards all following fields. It is taken after the tracker's.
	// byPlace is by device.PortAddress.Place.
	byPlace map[device.PortAddress]*portState
	// logs is by the adapter's bus id.
	logs map[string]*adapterLog
}

// portSets outlasts a config reload, so that a reload cures no port.
type portSets struct {
	mu sync.Mutex
	// all is by the tracker's name and its root directory.
	all map[[2]string]*portSet
}

func (s *portSets) of(name, root string) *portSet {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.all == nil {
		s.all = map[[2]string]*portSet{}
	}
	key := [2]string{name, root}
	if s.all[key] == nil {
		s.all[key] = &portSet{byPlace: map[device.PortAddress]*portState{}, logs: map[string]*adapterLog{}}
	}
	return s.all[key]
}

// portStates is a tracker's hold on its ports. The tracker's mutex guards it.
type portStates struct {
	set *portSet
	// inherited is true if an earlier tracker of this process has left ports, which are then newer than any saved ones.
	inherited bool
}

// lockPorts is called with the tracker's mutex, as are all methods for ports but noteAdapterLine.
func (t *Tracker) lockPorts() *portSet {
	first := t.ports.set == nil
	if first {
		t.ports.set = t.store.ports.of(t.cfg.Name, t.cfg.RootPath)
	}
	set := t.ports.set
	set.mu.Lock()
	if first {
		t.ports.inherited = len(set.byPlace) > 0
	}
	return set
}

func (s *portSet) sorted() []*portState {
	return slices.SortedFunc(maps.Values(s.byPlace), func(a, b *portState) int {
		return cmp.Or(cmp.Compare(a.port.Key, b.port.Key), cmp.Compare(a.port.BusID, b.port.BusID))
	})
}

// ExpectedPorts returns the ports that the tracker of this name and root directory has known to be up.
func (s *Store) ExpectedPorts(name, root string) (expected []device.PortAddress) {
	set := s.ports.of(name, root)
	set.mu.Lock()
	defer set.mu.Unlock()
	for _, s := range set.sorted() {
		if s.conditions.memo.port.past.WasUp {
			expected = append(expected, s.port.Address)
		}
	}
	return expected
}

// assessPorts gives each port its verdict, whatever the state of the GPUs' driver. It leaves in the snapshot the ports
// that are listed, and those of the others that are faulty.
func (t *Tracker) assessPorts(snapshot *device.Snapshot) {
	if !t.cfg.Verdicts {
		return
	}
	set := t.lockPorts()
	defer set.mu.Unlock()
	shown := len(snapshot.Ports)
	for place, s := range set.byPlace {
		// Nothing could be read of this one. That cures nothing, and the kernel log may tell why.
		if !slices.ContainsFunc(snapshot.Ports, func(p device.Port) bool { return p.Address.Place() == place }) {
			snapshot.Ports = append(snapshot.Ports, s.port)
		}
	}
	slices.SortFunc(snapshot.Ports[shown:], func(a, b device.Port) int { return cmp.Compare(a.Key, b.Key) })
	for i := range snapshot.Ports {
		t.assessPort(set, &snapshot.Ports[i], snapshot.Ports[:shown], snapshot.Time)
	}
	kept := snapshot.Ports[:0]
	for i, p := range snapshot.Ports {
		listed := i < shown && p.Presence == device.PortListed
		// A name may have passed to another adapter.
		hidden := i >= shown && slices.ContainsFunc(kept, func(other device.Port) bool { return other.Key == p.Key })
		if listed || p.Health.OK && !hidden {
			kept = append(kept, p)
		}
	}
	snapshot.Ports = kept
}

func (t *Tracker) assessPort(set *portSet, p *device.Port, peers []device.Port, now time.Time) {
	place := p.Address.Place()
	s := set.byPlace[place]
	if s == nil {
		if !p.Up.Value && !isDownAmongPeers(p, peers) {
			return
		}
		s = &portState{}
		set.byPlace[place] = s
	}
	s.remember(p)
	memo := &s.conditions.memo.port
	if p.Presence == device.PortReassigned {
		s.conditions.forget()
		t.publishPortVerdict(s)
		delete(set.byPlace, place)
		return
	}
	if memo.past.Dismissed && !p.Up.Value {
		return
	}
	memo.peers, memo.logs = peers, set.logsOf(&s.port)
	memo.note(p, now)
	s.conditions.observe(&observation{now: now, port: p})
	memo.peers, memo.logs = nil, nil

	// It takes a reading to call a port ok.
	if s.current = len(s.conditions.verdict(nil, &t.cfg.Ignored).Value.Holding) > 0 || p.Up.OK && !memo.isComingUp(p); s.current {
		t.publishPortVerdict(s)
		p.Health = s.verdict
	}
}

// remember keeps what lasts of a port, and gives that to one which has gone.
func (s *portState) remember(p *device.Port) {
	if p.Presence != device.PortListed {
		p.Model, p.Firmware, p.Bond = s.port.Model, s.port.Firmware, s.port.Bond
	}
	if len(p.NearestGPUs) == 0 {
		p.NearestGPUs = s.port.NearestGPUs
	}
	s.port = device.Port{Identity: p.Identity, Address: p.Address, Bond: p.Bond, NearestGPUs: p.NearestGPUs}
}

// publishPortVerdict sends an event if the port's conditions have changed.
func (t *Tracker) publishPortVerdict(s *portState) {
	verdict := s.conditions.verdict(nil, &t.cfg.Ignored)
	if !slices.Equal(verdict.Value.Holding, s.verdict.Value.Holding) {
		change := device.HealthChange{
			Time: time.Now(), Device: s.port.Identity, Verdict: verdict.Value,
			Before: device.Opt[device.HealthState]{Value: s.verdict.Value.State, OK: s.verdict.OK},
		}
		var all users
		for _, key := range s.port.NearestGPUs {
			if g := t.gpus[key]; g != nil {
				change.NearestGPUs, all = append(change.NearestGPUs, g.id), append(all, g.users...)
			}
		}
		change.Workloads = all.on(device.Opt[int]{})
		t.cfg.OnEvent(change)
	}
	s.verdict = verdict
}

// clearPort reports whether the key is that of a port. One that is down is taken to have been unplugged on purpose, and
// one that is slow to be meant so.
func (t *Tracker) clearPort(key device.Key, user string, asked time.Time) (found bool) {
	set := t.lockPorts()
	defer set.mu.Unlock()
	for _, s := range set.sorted() {
		if s.port.Key != key {
			continue
		}
		found = true
		memo := &s.conditions.memo.port
		past := memo.past
		// A port that was up after the request has had a fault of which the operator did not know.
		if !memo.up.Value && !memo.lastUp.After(asked) && s.conditions.holding[device.ConditionPortDown].OK {
			past = portPast{Dismissed: true}
		}
		if s.conditions.holding[device.ConditionPortSlow].OK {
			past.Fastest, past.MostLinks, past.AcceptedRate = 0, 0, past.SlowAt
		}
		for _, log := range set.logsOf(&s.port) {
			log.clear(asked)
		}
		t.cfg.OnEvent(device.Clearance{Time: asked, Device: s.port.Identity, User: user, Cleared: s.verdict.Value.Holding})
		s.conditions.forget()
		memo.past, s.current = past, false
	}
	return found
}

func (t *Tracker) portVerdicts(yield func(*device.Identity, *device.Verdict) bool) {
	set := t.lockPorts()
	defer set.mu.Unlock()
	for _, s := range set.sorted() {
		if s.current && !yield(&s.port.Identity, &s.verdict.Value) {
			return
		}
	}
}
