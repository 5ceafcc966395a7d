package network

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const (
	// An error counter that stands at 0 is read in every quietRounds'th round, or after longestQuiet if that is sooner.
	quietRounds  = 6
	longestQuiet = time.Minute
	// longestRead is how long a read may block before the values from before it are given up.
	longestRead = time.Minute
)

// turn lets one goroutine at a time make some reads. Others do not wait for it, so a blocked file costs one goroutine.
type turn struct{ since atomic.Pointer[time.Time] }

func (t *turn) take() bool { return t.since.CompareAndSwap(nil, new(time.Now())) }
func (t *turn) end()       { t.since.Store(nil) }

func (t *turn) heldFor(d time.Duration) bool {
	since := t.since.Load()
	return since != nil && time.Since(*since) >= d
}

// adapter reads one adapter in rounds, each on a goroutine of its own. The states and the counters take separate turns,
// so that a counter which blocks does not hide a link's fall.
type adapter struct {
	states, counters turn
	// slow is true if the last round took too long to wait for.
	slow atomic.Bool
	// Only the holder of the counters' turn uses these two.
	skipped  int
	lastFull time.Time

	mu sync.Mutex // guards all following fields
	// description is nil until it has been read, and described is the entry that it was read for.
	description *description
	described   *entry
	// ports has the last readings, in the order of the description's.
	ports []device.Port
	// changed is true if a port has gone up or down since all counters were read.
	changed bool
}

// begin starts a round, and returns a channel that is closed at its end. It returns nil if the last has not got past
// the states. RoCE ports are read only if withEthernet is true.
func (a *adapter) begin(e *entry, withEthernet bool) <-chan struct{} {
	if !a.states.take() {
		return nil
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		began := time.Now()
		d := a.describe(e)
		each := func(read func(*description, int)) {
			for i := range d.ports {
				if !d.managesSwitches && (withEthernet || !d.ports[i].ethernet) {
					read(d, i)
				}
			}
		}
		each(a.readState)
		a.states.end()
		if a.counters.take() {
			all := a.allCountersDue()
			each(func(d *description, i int) { a.readCounters(d, i, all) })
			a.counters.end()
		}
		a.slow.Store(time.Since(began) > patience)
	}()
	return done
}

// describe returns the adapter's description, which it reads again for each new entry.
func (a *adapter) describe(e *entry) *description {
	a.mu.Lock()
	last, described := a.description, a.described
	a.mu.Unlock()
	if described == e && last.complete {
		return last
	}
	if described != nil && described.busID != e.busID {
		last = nil // the name has passed to another adapter
	}
	d := describe(e, last)
	ports := make([]device.Port, len(d.ports))
	for i := range ports {
		p := &ports[i]
		*p = device.NewPort(e.address(d.ports[i].number))
		p.Model, p.Firmware, p.Board, p.Ethernet, p.Bond = d.model, d.firmware, d.board, d.ports[i].ethernet, d.bond
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	for i := range min(len(ports), len(a.ports)) {
		if p, old := &ports[i], &a.ports[i]; p.Address == old.Address {
			p.Time, p.Up, p.Linked, p.Disabled = old.Time, old.Up, old.Linked, old.Disabled
			p.Rate, p.LinksUp, p.Counts = old.Rate, old.LinksUp, old.Counts
		}
	}
	a.description, a.described, a.ports = d, e, ports
	return d
}

// update calls change with a port's readings, unless its description is out of date.
func (a *adapter) update(d *description, i int, change func(*device.Port)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.description == d {
		change(&a.ports[i])
	}
}

func (a *adapter) readState(d *description, i int) {
	files := &d.ports[i]
	var rate, lastRate device.Opt[float64]
	a.update(d, i, func(p *device.Port) { lastRate = p.Rate })
	up, linked := parseState(attribute(files.state))
	if up.Value {
		// A port that is down gives a rate that means nothing, and this one may have gone down a moment ago.
		if rate = parseRate(attribute(files.rate)); rate != lastRate {
			up, linked = parseState(attribute(files.state))
		}
		rate.OK = rate.OK && up.Value
	}
	at := time.Now()
	// Any RoCE port that is down calls itself disabled.
	disabled := up.OK && !up.Value && !linked && !files.ethernet && attribute(files.physState) == "3: Disabled"
	linksUp := countLinksUp(d.bondLinks)
	a.update(d, i, func(p *device.Port) {
		a.changed = a.changed || p.Up != up
		p.Time, p.Up, p.Linked, p.Disabled, p.Rate, p.LinksUp = at, up, linked, disabled, rate, linksUp
	})
}

func countLinksUp(links []string) device.Opt[int] {
	count := device.Opt[int]{OK: len(links) > 0}
	for _, link := range links {
		switch attribute(link + "/operstate") {
		case "up":
			count.Value++
		case "down", "lowerlayerdown", "dormant":
		default:
			return device.Opt[int]{}
		}
	}
	return count
}

func (a *adapter) allCountersDue() bool {
	a.mu.Lock()
	changed := a.changed
	a.changed = false
	a.mu.Unlock()
	if a.skipped++; !changed && a.skipped < quietRounds && time.Since(a.lastFull) < longestQuiet {
		return false
	}
	a.skipped, a.lastFull = 0, time.Now()
	return true
}

// readCounters reads a port's traffic, and the errors that are above 0. It reads the rest too if all is true, and after
// any error that has risen, since the count of the link's falls may explain that.
func (a *adapter) readCounters(d *description, i int, all bool) {
	var counts [device.NumPortCounters]device.Opt[device.PortCount]
	a.update(d, i, func(p *device.Port) { counts = p.Counts })
	for counter := range device.NumPortCounters {
		last, file := counts[counter].Value.Value, d.ports[i].counters[counter]
		if file == "" || counter.IsError() && last == 0 && !all {
			continue
		}
		value, ok := parseCount(counter, attribute(file))
		counts[counter] = device.Opt[device.PortCount]{Value: device.PortCount{Value: value, Time: time.Now()}, OK: ok}
		all = all || counter.IsError() && value > last
	}
	a.update(d, i, func(p *device.Port) { p.Counts = counts })
}

// last returns the adapter's description and its ports, or nil if neither has been read for this entry's function.
func (a *adapter) last(e *entry) (*description, []device.Port) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.described == nil || a.described.busID != e.busID {
		return nil, nil
	}
	ports, noStates := slices.Clone(a.ports), a.states.heldFor(longestRead)
	for i := range ports {
		p := &ports[i]
		if noStates {
			p.Up, p.Rate, p.LinksUp = device.Opt[bool]{}, device.Opt[float64]{}, device.Opt[int]{}
		}
		if noStates || a.counters.heldFor(longestRead) {
			clear(p.Counts[:])
		}
	}
	return a.description, ports
}

// blockedFor reports whether a round has been under way for some time.
func (a *adapter) blockedFor(d time.Duration) bool {
	return a.states.heldFor(d) || a.counters.heldFor(d)
}
