package health

import (
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const (
	// A link flaps once it has fallen flapCount times in flapWindow, and until it has not fallen for as long.
	flapCount  = 3
	flapWindow = 12 * time.Hour
	// A switch that reboots is away for longer than longestBriefFall, and may then bounce its links for a while. So only
	// brief falls that come fallSpacing after any other that counts are laid on the link itself.
	longestBriefFall = time.Minute
	fallSpacing      = 10 * time.Minute
)

// savedFalls has the times of the last falls of a link, at most flapCount of each sort.
type savedFalls struct {
	Latest []time.Time `json:"falls,omitempty"`
	Brief  []time.Time `json:"brief_falls,omitempty"`
}

// falls counts each fall of a link once, whether a reading showed the port down, a counter rose, or both.
type falls struct {
	savedFalls
	// count is the hardware's, from countedBy. seen counts the falls that a reading has shown and that it may still lack.
	count     device.Opt[device.PortCount]
	countedBy device.PortCounter
	seen      int64
	// open is the time of the last fall, until a later reading has shown the port up.
	open time.Time
	// spacedFrom is the end of the last fall that was long, or was brief and counted.
	spacedFrom time.Time
	// brief is the end of the last brief fall, until that is counted. On RoCE it takes a rise of downed, the adapter's own
	// count, which last rose at downedAt. The state and the carrier also fall when software sets up the interface.
	brief, downedAt time.Time
	downed          device.Opt[int64]
}

// note takes a reading of a port. fell is true if the one before, at lastUp, showed it up and this does not. It returns
// the time of the counter's reading if that has risen.
func (f *falls) note(p *device.Port, fell bool, lastUp time.Time) (counted time.Time) {
	counter := device.PortLinkDowned
	if p.Ethernet && p.Counts[device.PortCarrierChanges].OK {
		counter = device.PortCarrierChanges
	}
	// The counter is read after the state, and so may have told of this fall already.
	if fell && f.open.IsZero() {
		// An interface is set down when a pod takes it or gives it back, and cannot be read in between.
		if stayed := counter == device.PortCarrierChanges && f.countedBy == counter; stayed || !p.Ethernet || p.Bond {
			f.add(1, p.Time)
			f.seen++
		} else if counter == device.PortCarrierChanges {
			f.seen++
		}
	}
	if now, ok := p.Counts[counter].Get(); ok && now.Time.After(f.count.Value.Time) {
		if counter == device.PortCarrierChanges {
			now.Value /= 2
		}
		if rise := now.Value - f.count.Value.Value; rise > 0 && f.count.OK && counter == f.countedBy {
			unseen := rise - f.seen
			if counter == device.PortCarrierChanges {
				unseen = min(unseen, 1) // mlx5 drops the carrier for each setting that a script changes
			}
			f.add(unseen, now.Time)
			f.seen, counted = max(f.seen-rise, 0), now.Time
		}
		if p.Up.Value && !now.Time.Before(p.Time) {
			f.seen = 0 // the counter has had its chance
		}
		f.count, f.countedBy = device.Some(now), counter
	}
	if !f.open.IsZero() && p.Up.Value && !p.Time.Before(f.open) {
		f.open = time.Time{}
		if p.Time.Sub(lastUp) > longestBriefFall {
			f.spacedFrom, f.brief = p.Time, time.Time{}
		} else if p.Time.Sub(f.spacedFrom) >= fallSpacing {
			f.brief = p.Time
		}
	}
	f.countBrief(p)
	return counted
}

func (f *falls) countBrief(p *device.Port) {
	if now, ok := p.Counts[device.PortLinkDowned].Get(); ok {
		if f.downed.OK && now.Value > f.downed.Value {
			f.downedAt = now.Time
		}
		f.downed = device.Some(now.Value)
	}
	// A counter that stands at 0 can be read a minute late.
	if !f.brief.IsZero() && (!p.Ethernet || f.downedAt.Sub(f.brief).Abs() <= longestBriefFall+time.Minute) {
		f.Brief, f.spacedFrom, f.brief = appendLatest(f.Brief, f.brief), f.brief, time.Time{}
	}
}

func (f *falls) add(n int64, at time.Time) {
	for range min(n, flapCount) {
		f.Latest, f.open = appendLatest(f.Latest, at), at
	}
}

// appendLatest leaves times as they are, since saved state may share them.
func appendLatest(times []time.Time, at time.Time) []time.Time {
	return slices.Concat(times[max(len(times)-flapCount+1, 0):], []time.Time{at})
}

func reachFlapCount(times []time.Time, now time.Time) bool {
	return len(times) == flapCount && now.Sub(times[0]) < flapWindow
}

func (f *falls) isFlapping(now time.Time) bool { return reachFlapCount(f.Latest, now) }

func checkPortFlapping(o *observation) finding {
	f := &o.memo.port.falls
	goesOn := o.held.OK && len(f.Latest) > 0 && o.now.Sub(f.Latest[len(f.Latest)-1]) < flapWindow
	switch {
	case reachFlapCount(f.Brief, o.now), goesOn && o.held.Value.Drains:
		return finding{outcome: present, detail: "its link keeps falling, too briefly for a switch to have rebooted"}
	case f.isFlapping(o.now), goesOn:
		return finding{outcome: present, detail: "its link keeps falling", manyNodes: true}
	case o.port.Up.Value:
		// That holds with a saturated counter too, since the readings of the state have shown no fall either.
		return finding{outcome: absent}
	}
	return finding{}
}
