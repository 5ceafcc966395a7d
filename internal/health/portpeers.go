package health

import (
	"fmt"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// product names the sort of adapter, and the way in which it is used.
func product(p *device.Port) string {
	switch {
	case p.Bond:
		return p.Board + " bond"
	case p.Ethernet:
		return p.Board + " RoCE"
	}
	return p.Board
}

// areAlike reports whether two ports are likely to have the same job. Adapters for storage are often the same product as
// those of the GPUs, but do not share their switches.
func areAlike(a, b *device.Port) bool {
	return a.Board == b.Board && a.Model == b.Model && a.Ethernet == b.Ethernet && a.Bond == b.Bond && a.SharesSwitch == b.SharesSwitch
}

// socket says which of its card's ports this is.
func socket(p *device.Port) (function string, number int) {
	_, function, _ = strings.Cut(p.BusID, ".")
	return function, p.Address.Number
}

func sameSocket(a, b *device.Port) bool {
	aFunction, aNumber := socket(a)
	bFunction, bNumber := socket(b)
	return aFunction == bFunction && aNumber == bNumber
}

// usualRate returns the rate of most ports like p, if there are enough of them and most agree. A card's second port may
// lead to another network than its first.
func usualRate(p *device.Port, ports []device.Port) (rate float64, agreed bool) {
	votes, voters := map[float64]int{}, 0
	for i := range ports {
		if peer := &ports[i]; peer.Rate.OK && areAlike(p, peer) && sameSocket(p, peer) {
			votes[peer.Rate.Value]++
			voters++
		}
	}
	for rate, n := range votes {
		if voters >= leastPeers && n > voters/2 {
			return rate, true
		}
	}
	return 0, false
}

// isDownAmongPeers reports whether a port that was never seen up ought to be. Ports are grouped by the GPUs on their
// switch, or else by their card. Most groups must have more ports up than this one's, and the same socket among them.
// So neither a card's unused port is blamed, nor a spare adapter beside a working one.
func isDownAmongPeers(p *device.Port, ports []device.Port) bool {
	hadLink := p.Linked || p.Counts[device.PortReceived].Value.Value > 0
	// Without that, only a place beside GPUs of its own tells it from a spare.
	if !p.Up.OK || p.Booting || !hadLink && (!p.SharesSwitch || p.Disabled) {
		return false
	}
	type group struct {
		up       int
		socketUp bool
	}
	name := func(p *device.Port) string {
		if p.SharesSwitch {
			return fmt.Sprint(p.NearestGPUs)
		}
		return p.Address.Card()
	}
	groups := map[string]group{}
	for i := range ports {
		if peer := &ports[i]; areAlike(p, peer) {
			g := groups[name(peer)]
			// One that could not be read may be up.
			if peer.Up.Value || !peer.Up.OK && name(peer) == name(p) {
				g.up, g.socketUp = g.up+1, g.socketUp || sameSocket(p, peer)
			}
			groups[name(peer)] = g
		}
	}
	better := 0
	for _, g := range groups {
		if g.up > groups[name(p)].up && g.socketUp {
			better++
		}
	}
	return len(groups) >= leastPeers && better > len(groups)/2
}
