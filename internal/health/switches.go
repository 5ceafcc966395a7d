package health

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/kernellog"
)

// The kernel log tells of faults of the NVLink fabric that name no GPU: an NVSwitch's SXid, and a failure to discover the
// links. Each becomes a latch on the GPUs that depend on the part. It waits in the store until a collection has shown
// the links of them all.

const (
	// mostSwitches bounds the switches that are counted, and mostFabricFaults the faults that wait.
	mostSwitches     = 64
	mostFabricFaults = 16
)

// fabricFault is a fault that may not have reached all its GPUs yet. It is stored as it is.
type fabricFault struct {
	Kind latchKind `json:"kind"`
	Code int       `json:"code,omitempty"`
	// Switch is a bus id. Link is the one port that has failed, or -1 if all may have.
	Switch string    `json:"switch,omitempty"`
	Link   int       `json:"link"`
	At     time.Time `json:"at"`
	// Logged is how long after the boot it came, if that was before the start, and else 0.
	Logged time.Duration `json:"logged_since_boot_ns,omitempty"`
}

func (f *fabricFault) latch(onePort bool) latch {
	l := latch{kind: f.Kind, code: f.Code, at: f.At, unwatched: f.Logged > 0}
	l.logged = device.Opt[time.Duration]{Value: f.Logged, OK: f.Logged > 0}
	switch {
	case f.Kind == discoveryLatch:
		l.Action, l.Meaning = device.ActionReboot, "the driver has failed to discover the NVLinks of a GPU in this node"
	case onePort:
		l.Action, l.Meaning = device.ActionReset, fmt.Sprintf("SXid %d has stopped its port %d of NVSwitch %s", f.Code, f.Link, f.Switch)
	default:
		l.Action, l.Meaning = device.ActionReboot, fmt.Sprintf("NVSwitch %s has had the fatal SXid %d", f.Switch, f.Code)
	}
	return l
}

// switchState is what a tracker knows of the NVSwitches. The tracker's mutex guards it.
type switchState struct {
	counts  map[string]device.SwitchErrors
	batches batches[sxidKey]
}

type sxidKey struct {
	busID string
	code  int
	link  device.Opt[int]
	fatal bool
}

func (s *switchState) report() []device.SwitchErrors {
	return slices.SortedFunc(maps.Values(s.counts), func(a, b device.SwitchErrors) int { return cmp.Compare(a.BusID, b.BusID) })
}

// count returns false for a switch past the limit.
func (s *switchState) count(sxid *device.SXID, now time.Time) bool {
	counts, known := s.counts[sxid.Switch]
	if !known && len(s.counts) >= mostSwitches {
		return false
	} else if !known {
		counts = device.SwitchErrors{BusID: sxid.Switch, Since: now}
	}
	if sxid.Fatal {
		counts.Fatal++
	} else {
		counts.NonFatal++
	}
	s.counts[sxid.Switch] = counts
	return true
}

// noteFabricLine takes the record of an SXid, or else of a failed discovery. No answer of the driver could confirm one
// that is doubtful. One from before the start is counted and sent only if no earlier run can have done so.
func (t *Tracker) noteFabricLine(line kernellog.Record, sxid device.Opt[device.SXID]) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if line.Doubtful || t.stopped {
		return
	}
	fault, isNews := fabricFault{Kind: discoveryLatch, Link: -1, At: time.Now()}, !line.Old || t.resumesLog
	if line.Old {
		fault.Logged = max(line.Mark.SinceBoot, 1)
	}
	s, isSXID := sxid.Get()
	if !isSXID {
		t.store.addFabricFault(fault)
		return
	}
	fault.Kind, fault.Code, fault.Switch = switchLatch, s.Code, s.Switch
	if s.Link.OK && !s.WholeSwitch {
		fault.Link = s.Link.Value
	}
	gpus, onePort := dependents(&fault, t.store.linkEnds(nil))
	if isNews && t.switches.count(&s, fault.At) {
		t.sendSXID(&s, gpus, fault.latch(onePort).Action)
	}
	if !s.Fatal {
		return
	}
	t.store.addFabricFault(fault)
	// One from before the start waits for a collection, which may show that it has been dealt with.
	for _, key := range gpus {
		if g := t.gpus[key]; g != nil && !line.Old {
			if t.record(g).noteFault(fault.latch(onePort)); t.cfg.Verdicts && !g.quiet && t.cfg.Devices.Takes(g.id) {
				t.publishVerdict(g)
			}
		}
	}
}

func (t *Tracker) sendSXID(sxid *device.SXID, gpus []device.Key, ifFatal device.Action) {
	t.switches.batches.sendOrGather(&t.mu, sxidKey{sxid.Switch, sxid.Code, sxid.Link, sxid.Fatal}, func(count int) {
		event := device.SXIDEvent{Time: time.Now(), SXID: *sxid, Count: count, Action: device.ActionWatch}
		if sxid.Fatal {
			event.Action = ifFatal
		}
		var affected users
		for _, key := range gpus {
			if g := t.gpus[key]; g != nil && t.cfg.Devices.Takes(g.id) {
				event.GPUs, affected = append(event.GPUs, g.id), append(affected, g.users...)
			}
		}
		slices.SortFunc(event.GPUs, func(a, b device.Identity) int { return cmp.Compare(a.Index, b.Index) })
		event.Workloads = affected.on(device.Opt[int]{})
		t.cfg.OnEvent(event)
	})
}

// dependents returns the GPUs that a fault falls on: the one at its port, or else those that have a link to its switch,
// or else all that have a link. The driver does not always give a switch's bus id, and in a virtual machine gives the host's.
func dependents(fault *fabricFault, ends map[device.Key][]device.NVLinkEnd) (gpus []device.Key, onePort bool) {
	having := func(matches func(device.NVLinkEnd) bool) bool {
		gpus = slices.DeleteFunc(slices.Sorted(maps.Keys(ends)), func(key device.Key) bool { return !slices.ContainsFunc(ends[key], matches) })
		return len(gpus) > 0
	}
	atSwitch := func(end device.NVLinkEnd) bool { return fault.Switch != "" && end.BusID == fault.Switch }
	if having(func(end device.NVLinkEnd) bool { return atSwitch(end) && end.Link == device.Some(fault.Link) }) {
		return gpus, true
	}
	if !having(atSwitch) {
		having(func(device.NVLinkEnd) bool { return true })
	}
	return gpus, false
}

// linkEnds returns, by GPU, the far end of each NVLink that is up or has been. An end that is not known is zero.
func (s *Store) linkEnds(answers []device.Answer) map[device.Key][]device.NVLinkEnd {
	ends := map[device.Key][]device.NVLinkEnd{}
	for i := range answers {
		if a := &answers[i]; len(a.Devices) > 0 {
			for link, up := range a.Devices[0].Each(device.NVLinkUp) {
				if up > 0 {
					ends[a.Key] = append(ends[a.Key], a.Devices[0].NVLinkEnds[link])
				}
			}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, r := range s.records {
		ends[key] = append(ends[key], r.linkEnds()...)
	}
	return ends
}

func (r *record) linkEnds() (ends []device.NVLinkEnd) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for link := range 64 {
		if r.links.up>>link&1 != 0 {
			ends = append(ends, r.links.ends[link])
		}
	}
	return ends
}

// latchFabricFaults lays the waiting faults on their GPUs, and forgets them once the driver has shown every GPU. A
// switch's fault also waits while no GPU has had a link, as before Fabric Manager has trained them.
func (t *Tracker) latchFabricFaults(snapshot *device.Snapshot, answers []device.Answer) {
	if len(t.store.fabricFaults(func(*fabricFault) bool { return false })) == 0 {
		return
	}
	ends, complete := t.store.linkEnds(answers), t.cfg.Verdicts && isComplete(snapshot)
	isDone := func(fault *fabricFault) bool {
		gpus, _ := dependents(fault, ends)
		return complete && (len(gpus) > 0 || fault.Kind == discoveryLatch)
	}
	for _, fault := range t.store.fabricFaults(isDone) {
		// Discovery also fails on a GPU that has failed in another way, and then says nothing of the others.
		if fault.Kind == discoveryLatch && t.hasFailedGPU(answers) {
			continue
		}
		gpus, onePort := dependents(&fault, ends)
		for _, key := range gpus {
			t.store.record(key).noteFault(fault.latch(onePort))
		}
	}
}

func (t *Tracker) hasFailedGPU(answers []device.Answer) bool {
	failed := slices.ContainsFunc(answers, func(a device.Answer) bool {
		asksForRecovery := len(a.Devices) > 0 && a.Devices[0].Opt(device.RecoveryAction).Value > 0
		return asksForRecovery || errors.Is(a.Err, device.ErrLost) || errors.Is(a.Err, device.ErrNeedsReset)
	})
	return failed || len(t.store.latchedKeys()) > 0
}

// addFabricFault replaces an earlier report of the same fault.
func (s *Store) addFabricFault(added fabricFault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fabric = slices.DeleteFunc(s.fabric, func(f fabricFault) bool {
		return f.Kind == added.Kind && f.Code == added.Code && f.Switch == added.Switch && f.Link == added.Link
	})
	if len(s.fabric) < mostFabricFaults {
		s.fabric = append(s.fabric, added)
	}
}

// fabricFaults returns the faults that wait, and then forgets those that are done.
func (s *Store) fabricFaults(done func(*fabricFault) bool) []fabricFault {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.fabric) == 0 {
		return nil
	}
	all := slices.Clone(s.fabric)
	s.fabric = slices.DeleteFunc(s.fabric, func(f fabricFault) bool { return done(&f) })
	return all
}
