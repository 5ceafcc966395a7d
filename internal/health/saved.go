package health

import (
	"maps"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/inventory"
	"github.com/otelcol-gpu/otelcol-gpu/internal/kernellog"
)

// Saved is the stored form of a tracker and its GPUs' records. It stays the same while nothing happens.
type Saved struct {
	// Log is the place after the last line about the driver that has been dealt with. It is nil if the log is not read.
	Log               *kernellog.Mark       `json:"kernel_log,omitempty"`
	GPUs              []savedGPU            `json:"gpus"`
	Ports             []savedPort           `json:"ports,omitempty"`
	Switches          []device.SwitchErrors `json:"switches,omitempty"`
	FabricFaults      []fabricFault         `json:"fabric_faults,omitempty"`
	FabricManagerSeen bool                  `json:"fabric_manager_seen,omitempty"`
}

type savedGPU struct {
	inventory.SavedGPU
	// Unseen is true for a GPU that the driver has not shown in this boot.
	Unseen           bool                   `json:"unseen,omitempty"`
	Outages          uint32                 `json:"outages,omitempty"`
	Conditions       []device.Condition     `json:"conditions,omitempty"`
	Relapsed         []device.ConditionName `json:"relapsed,omitempty"`
	IndirectRecovery bool                   `json:"indirect_recovery,omitempty"`
	JoiningSince     time.Time              `json:"joining_since,omitzero"`
	Latches          []savedLatch           `json:"latches,omitempty"`
	LoggedRecovery   float64                `json:"logged_recovery,omitempty"`
	savedLinks
	repeats
	Widest  float64   `json:"widest,omitempty"`
	Fastest float64   `json:"fastest,omitempty"`
	XIDs    savedXIDs `json:"xids"`
}

type savedLatch struct {
	Kind latchKind `json:"kind,omitempty"`
	// Meaning is stored for the kinds that have no catalogue.
	Meaning    string         `json:"meaning,omitempty"`
	Code       int            `json:"code"`
	Action     device.Action  `json:"action"`
	At         time.Time      `json:"at"`
	Unwatched  bool           `json:"unwatched,omitempty"`
	Logged     *time.Duration `json:"logged_since_boot_ns,omitempty"`
	ResetAsked bool           `json:"reset_asked,omitempty"`
	Stalled    bool           `json:"stalled,omitempty"`
}

type savedXIDs struct {
	Since   time.Time               `json:"since"`
	ByClass map[device.XIDClass]int `json:"by_class,omitempty"`
	ByCode  map[int]int             `json:"by_code,omitempty"`
	Last    int                     `json:"last,omitempty"`
	// AwaitingLines counts, by code, the events whose lines have not been read yet.
	AwaitingLines map[int]int `json:"awaiting_lines,omitempty"`
}

// Save returns a copy of what must outlast the process. It may be called from any goroutine.
func (t *Tracker) Save() *Saved {
	t.notingLine.Lock()
	defer t.notingLine.Unlock()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.followInventory()
	t.followLatches()
	saved := &Saved{
		Ports: t.savePorts(), Switches: t.switches.report(), FabricManagerSeen: t.store.hasSeenFabricManager(false),
		FabricFaults: t.store.fabricFaults(func(*fabricFault) bool { return false }),
	}
	if t.kernelLog.IsOpen() {
		saved.Log = new(t.logMark)
	}
	for _, key := range slices.Sorted(maps.Keys(t.gpus)) {
		g := t.gpus[key]
		s := savedGPU{
			SavedGPU: inventory.Save(&g.id), Unseen: g.quiet, XIDs: g.xids.save(),
			IndirectRecovery: g.conditions.memo.indirectRecovery, Outages: g.conditions.memo.outages, Relapsed: g.conditions.relapses(),
		}
		for _, holding := range g.conditions.holding {
			if holding.OK {
				s.Conditions = append(s.Conditions, holding.Value)
			}
		}
		if since, joining := g.conditions.memo.joiningSince.Get(); joining {
			s.JoiningSince = since
		}
		t.record(g).save(&s)
		// A GPU that has not been seen since a reboot may have been taken out, and is kept only for its faults.
		hasFaults := len(s.Conditions)+len(s.Latches) > 0 || len(s.Incidents) > 0 && time.Since(s.last().At) < repeatWindow
		if g.quiet && !hasFaults && t.driverHasListed {
			continue
		}
		saved.GPUs = append(saved.GPUs, s)
	}
	return saved
}

func (r *record) save(s *savedGPU) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s.LoggedRecovery, s.savedLinks, s.Widest, s.Fastest = r.recovery, r.links.save(), r.widest, r.fastest
	s.repeats = r.repeats.clone()
	for _, l := range r.latches {
		saved := savedLatch{
			Kind: l.kind, Code: l.code, Action: l.Action, At: l.at, Unwatched: l.unwatched, ResetAsked: l.resetAsked, Stalled: l.stalled,
		}
		if l.kind != xidLatch {
			saved.Meaning = l.Meaning
		}
		if l.logged.OK {
			saved.Logged = new(l.logged.Value)
		}
		s.Latches = append(s.Latches, saved)
	}
}

func (c *xidCounter) save() savedXIDs {
	saved := savedXIDs{Since: c.counts.Since, ByCode: maps.Clone(c.counts.ByCode), Last: c.counts.Last}
	if len(saved.ByCode) > 0 {
		saved.ByClass, saved.AwaitingLines = map[device.XIDClass]int{}, map[int]int{}
		for class, count := range c.counts.ByClass {
			saved.ByClass[device.XIDClass(class)] = count
		}
		for code, u := range c.unmatched {
			if !u.lines && u.count > 0 {
				saved.AwaitingLines[code] = u.count
			}
		}
	}
	return saved
}

// lasts reports whether a fault with this action is still there. After a reboot, only those that it does not cure are.
func lasts(action device.Action, past device.Past) bool {
	return past.SameBoot || !curedByReboot(action)
}

func lasting(all []device.Condition, past device.Past) []device.Condition {
	return slices.DeleteFunc(slices.Clone(all), func(c device.Condition) bool { return !lasts(c.Action, past) })
}

func (c *conditions) restore(holding []device.Condition, past device.Past) {
	for _, condition := range holding {
		if !c.holding[condition.Name].OK {
			c.holding[condition.Name], c.lastShown[condition.Name] = device.Some(condition), past.Rebase(past.Saved)
		}
	}
}

// relapses returns the conditions that hold and have come back soon after they cleared.
func (c *conditions) relapses() (names []device.ConditionName) {
	for name := range device.NumConditions {
		if c.holding[name].OK && c.relapsed[name] {
			names = append(names, name)
		}
	}
	return names
}

func (c *conditions) restoreRelapses(names []device.ConditionName) {
	for _, name := range names {
		c.relapsed[name] = true
	}
}

// restore takes over a saved tracker.
func (t *Tracker) restore(saved *Saved, past device.Past) {
	t.restorePorts(saved.Ports, past)
	t.restoreFabric(saved, past)
	if past.SameBoot {
		for _, counts := range saved.Switches {
			t.switches.counts[counts.BusID] = counts
		}
	}
	for i := range saved.GPUs {
		s := &saved.GPUs[i]
		id, known := t.store.inventory.Restore(&s.SavedGPU, past.SameBoot)
		if !known {
			continue
		}
		g, holding := t.gpu(&id), lasting(s.Conditions, past)
		t.record(g).restore(s, t.store.vendor, past)
		g.conditions.restore(holding, past)
		// The last verdict has been given out already, so only a change of it is an event.
		counted := slices.DeleteFunc(slices.Clone(s.Conditions), func(c device.Condition) bool { return t.cfg.Ignored.Has(c.Name) })
		g.verdict = device.Opt[device.Verdict]{OK: len(counted) > 0, Value: device.Verdict{Holding: counted}}
		for _, c := range counted {
			g.verdict.Value.State, g.verdict.Value.Action = max(g.verdict.Value.State, c.State), max(g.verdict.Value.Action, c.Action)
		}
		// After a reboot that verdict is out of date, and the GPU may have been taken out.
		if g.quiet = s.Unseen || !past.SameBoot; !past.SameBoot {
			continue
		}
		g.conditions.restoreRelapses(s.Relapsed)
		memo := &g.conditions.memo
		memo.indirectRecovery, memo.outages = s.IndirectRecovery, s.Outages
		memo.joiningSince = device.Opt[time.Time]{Value: past.Rebase(s.JoiningSince), OK: !s.JoiningSince.IsZero()}
		memo.stuck = g.conditions.holding[device.ConditionUnresponsive].Value.State == device.HealthFailed
		g.conditions.raised, g.watched = slices.Clone(counted), len(s.XIDs.ByCode) > 0
		g.xids.restore(&s.XIDs, past)
	}
}

func (t *Tracker) restoreFabric(saved *Saved, past device.Past) {
	if !past.SameBoot {
		return
	}
	t.store.hasSeenFabricManager(saved.FabricManagerSeen)
	for _, fault := range saved.FabricFaults {
		fault.At = past.Rebase(fault.At)
		t.store.addFabricFault(fault)
	}
}

func (r *record) restore(s *savedGPU, vendor device.Vendor, past device.Past) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.assessed {
		return
	}
	r.repeats = s.rebased(past)
	for _, saved := range s.Latches {
		l := latch{kind: saved.Kind, code: saved.Code, at: past.Rebase(saved.At)}
		if l.Meaning = saved.Meaning; l.kind == xidLatch {
			l.XIDEntry = vendor.XID(saved.Code).XIDEntry
		}
		l.Class, l.Action = device.XIDFatal, saved.Action
		if past.SameBoot {
			l.unwatched, l.resetAsked, l.stalled = saved.Unwatched, saved.ResetAsked, saved.Stalled
			if saved.Logged != nil {
				l.logged = device.Some(*saved.Logged)
			}
		}
		if lasts(l.Action, past) {
			r.addLatch(l)
		}
	}
	if past.SameBoot {
		r.recovery, r.recoveryAt = s.LoggedRecovery, past.Rebase(past.Saved)
		r.widest, r.fastest = s.Widest, s.Fastest
		r.links.restore(&s.savedLinks)
	} else {
		r.links.restoreAfterReboot(&s.savedLinks)
	}
}

// restore keeps the reports that a reload has handed over as unmatched, since those are exact.
func (c *xidCounter) restore(saved *savedXIDs, past device.Past) {
	c.counts = device.XIDCounts{Since: saved.Since, ByCode: maps.Clone(saved.ByCode), Last: saved.Last}
	for class, count := range saved.ByClass {
		c.counts.ByClass[class] = count
	}
	if c.unmatched == nil {
		c.unmatched = map[int]unmatched{}
		for code, count := range saved.AwaitingLines {
			c.unmatched[code] = unmatched{class: device.XIDFatal, count: count, latest: past.Rebase(past.Saved)}
		}
	}
}

// Adopt takes the faults of saved state that could be read only after the start. The next collection ends those for
// which it has evidence.
func (t *Tracker) Adopt(saved *Saved, past device.Past) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.restorePorts(saved.Ports, past)
	t.restoreFabric(saved, past)
	for i := range saved.GPUs {
		s, late := &saved.GPUs[i], &record{}
		id, known := t.store.inventory.Restore(&s.SavedGPU, past.SameBoot)
		if !known || id.UUID == "" {
			continue
		}
		late.restore(s, t.store.vendor, past)
		t.store.record(id.Key).merge(late)
		if g := t.gpus[id.Key]; g != nil {
			g.conditions.restore(lasting(s.Conditions, past), past)
		}
	}
}
