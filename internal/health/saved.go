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
	Log  *kernellog.Mark `json:"kernel_log,omitempty"`
	GPUs []savedGPU      `json:"gpus"`
}

type savedGPU struct {
	inventory.SavedGPU
	Conditions       []device.Condition `json:"conditions,omitempty"`
	IndirectRecovery bool               `json:"indirect_recovery,omitempty"`
	JoiningSince     time.Time          `json:"joining_since,omitzero"`
	Latches          []savedLatch       `json:"latches,omitempty"`
	LoggedRecovery   float64            `json:"logged_recovery,omitempty"`
	LinksUp          uint64             `json:"links_up,omitempty"`
	// LinksToSwitches has a bit for each link that leads to a switch, and LinkPeers the bus id at the end of the others.
	LinksToSwitches uint64         `json:"links_to_switches,omitempty"`
	LinkPeers       map[int]string `json:"link_peers,omitempty"`
	Widest          float64        `json:"widest,omitempty"`
	XIDs            savedXIDs      `json:"xids"`
}

type savedLatch struct {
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
	// A fatal XID from before the start has only a record, until the driver shows its GPU.
	for _, key := range t.store.latchedKeys() {
		if id, known := t.store.inventory.Lookup(key); known && t.gpus[key] == nil {
			t.gpu(&id).quiet = true
		}
	}
	saved := &Saved{}
	if t.kernelLog.IsOpen() {
		saved.Log = new(t.logMark)
	}
	for _, key := range slices.Sorted(maps.Keys(t.gpus)) {
		g := t.gpus[key]
		s := savedGPU{
			SavedGPU: inventory.Save(&g.id), Conditions: g.verdict.Value.Holding, XIDs: g.xids.save(),
			IndirectRecovery: g.conditions.memo.indirectRecovery,
		}
		if since, joining := g.conditions.memo.joiningSince.Get(); joining {
			s.JoiningSince = since
		}
		t.record(g).save(&s)
		saved.GPUs = append(saved.GPUs, s)
	}
	return saved
}

func (r *record) save(s *savedGPU) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s.LoggedRecovery, s.LinksUp, s.Widest, s.LinkPeers = r.recovery, r.linksUp, r.widest, map[int]string{}
	for link, end := range r.linkEnds {
		if end.Switch {
			s.LinksToSwitches |= 1 << link
		} else {
			s.LinkPeers[link] = end.BusID
		}
	}
	for _, l := range r.latches {
		saved := savedLatch{Code: l.code, Action: l.Action, At: l.at, Unwatched: l.unwatched, ResetAsked: l.resetAsked, Stalled: l.stalled}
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

// restore takes over a saved tracker. After a reboot it keeps only the faults that a reboot does not cure.
func (t *Tracker) restore(saved *Saved, past device.Past) {
	for i := range saved.GPUs {
		s := &saved.GPUs[i]
		lasts := func(action device.Action) bool { return past.SameBoot || !curedByReboot(action) }
		holding := slices.DeleteFunc(slices.Clone(s.Conditions), func(c device.Condition) bool { return !lasts(c.Action) })
		if !past.SameBoot && len(s.Conditions) == 0 {
			continue
		}
		id, known := t.store.inventory.Restore(&s.SavedGPU, past.SameBoot)
		if !known {
			continue
		}
		g := t.gpu(&id)
		t.record(g).restore(s, t.store.vendor, past, lasts)
		for _, c := range holding {
			g.conditions.holding[c.Name], g.conditions.lastShown[c.Name] = device.Some(c), past.Rebase(past.Saved)
		}
		// The last verdict has been given out already, so only a change of it is an event.
		g.verdict = device.Opt[device.Verdict]{OK: len(s.Conditions) > 0, Value: device.Verdict{Holding: s.Conditions}}
		for _, c := range s.Conditions {
			g.verdict.Value.State = max(g.verdict.Value.State, c.State)
		}
		if past.SameBoot {
			g.conditions.raised = holding
			g.conditions.memo.indirectRecovery = s.IndirectRecovery
			g.conditions.memo.joiningSince = device.Opt[time.Time]{Value: past.Rebase(s.JoiningSince), OK: !s.JoiningSince.IsZero()}
			g.conditions.memo.stuck = g.conditions.holding[device.ConditionUnresponsive].Value.State == device.HealthFailed
			g.xids.restore(&s.XIDs, past)
			g.watched, g.quiet = len(s.XIDs.ByCode) > 0, len(s.XIDs.ByCode) == 0 && g.onlyInKernelLog()
		}
	}
}

func (r *record) restore(s *savedGPU, vendor device.Vendor, past device.Past, lasts func(device.Action) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.assessed {
		return
	}
	for _, saved := range s.Latches {
		l := latch{code: saved.Code, XIDEntry: vendor.XID(saved.Code).XIDEntry, at: past.Rebase(saved.At)}
		l.Class, l.Action = device.XIDFatal, saved.Action
		if past.SameBoot {
			l.unwatched, l.resetAsked, l.stalled = saved.Unwatched, saved.ResetAsked, saved.Stalled
			if saved.Logged != nil {
				l.logged = device.Some(*saved.Logged)
			}
		}
		if lasts(l.Action) {
			r.addLatch(l)
		}
	}
	if past.SameBoot {
		r.recovery, r.recoveryAt = s.LoggedRecovery, past.Rebase(past.Saved)
		r.linksUp, r.widest, r.linkEnds = s.LinksUp, s.Widest, map[int]device.NVLinkEnd{}
		for link := range 64 {
			if peer, known := s.LinkPeers[link]; known || s.LinksToSwitches>>link&1 != 0 {
				r.linkEnds[link] = device.NVLinkEnd{Switch: !known, BusID: peer}
			}
		}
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

// AdoptLatches takes the fatal XIDs of saved state that could be read only after the start.
func (t *Tracker) AdoptLatches(saved *Saved, past device.Past) {
	for i := range saved.GPUs {
		s, late := &saved.GPUs[i], &record{}
		late.restore(s, t.store.vendor, past, func(action device.Action) bool { return past.SameBoot || !curedByReboot(action) })
		if late.hasFatalXID() {
			if id, known := t.store.inventory.Restore(&s.SavedGPU, past.SameBoot); known {
				t.store.record(id.Key).merge(late)
			}
		}
	}
}
