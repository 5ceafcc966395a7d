package health

import (
	"slices"
	"time"
)

const (
	// A link flaps if it goes down leastFlaps times within linkFlapWindow, and until it has not for as long.
	leastFlaps     = 3
	linkFlapWindow = time.Hour
	// longestFlap is how long a link that flaps may be down before it counts as down.
	longestFlap = 2 * time.Minute
)

type flapMemo struct {
	up uint64
	// downs has, by link, the last times that it went down since the reset at resetSeen.
	downs     map[int][]time.Time
	resetSeen time.Time
	blame     rackBlame
}

func checkFlapping(o *observation) finding {
	states, known := statesOf(o.dev)
	if !known {
		return finding{}
	}
	m := &o.memo.nvlink.flaps
	if !o.dev.ResetSeen.Equal(m.resetSeen) {
		m.up, m.downs, m.resetSeen = 0, nil, o.dev.ResetSeen
	}
	o.record.mu.Lock()
	defer o.record.mu.Unlock()
	h := &o.record.links
	// The history has forgotten the links that MIG mode has turned off.
	wentDown, flapping := m.up&states.down&h.up, h.flapping(o.now, o.dev.ResetSeen)
	m.up = states.up
	for link := range eachLink(wentDown) {
		if m.countDown(link, o.now) >= leastFlaps || flapping>>link&1 == 1 {
			h.Flapping, h.FlappedAt = h.Flapping|1<<link, o.now
		}
	}
	found := finding{outcome: absent}
	if h.Flapping != 0 && o.now.Sub(h.FlappedAt) < longestFlap {
		found = finding{outcome: present, detail: nameLinks(h.Flapping) + " goes down again and again"}
	}
	return m.blame.assign(o, found, o.dev.RackFabric && o.everyPeerLacksALink(states.down&^h.up))
}

// countDown notes that a link has gone down, and returns how often it has lately, up to leastFlaps.
func (m *flapMemo) countDown(link int, now time.Time) int {
	if m.downs == nil {
		m.downs = map[int][]time.Time{}
	}
	downs := slices.DeleteFunc(append(m.downs[link], now), func(t time.Time) bool { return now.Sub(t) > linkFlapWindow })
	m.downs[link] = downs[max(len(downs)-leastFlaps, 0):]
	return len(m.downs[link])
}
