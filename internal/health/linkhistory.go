package health

import (
	"cmp"
	"maps"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// linkHistory is what a GPU's NVLinks have been. The record's mutex guards it.
type linkHistory struct {
	// up has the links that have been up in this boot. ends is kept because a link that is down does not say where it leads.
	up   uint64
	ends map[int]device.NVLinkEnd
	linkFacts
}

// linkFacts is the part of a linkHistory that is stored as it is. Its masks have a bit for each link.
type linkFacts struct {
	// Layout stands for the places of this GPU and the others on the bus.
	Layout uint32 `json:"layout,omitempty"`
	// Earlier is what the GPU had before the reboot, until it has as many links again.
	Earlier earlierLinks `json:"earlier_links,omitzero"`
	// PeersHave is what a like GPU had when this one was found to have fewer, until it has as many.
	PeersHave uint64 `json:"links_of_peers,omitempty"`
	// FewerOnPurpose is an operator's word that the GPU has fewer bridges than its peers.
	FewerOnPurpose bool `json:"fewer_links_on_purpose,omitempty"`
	// Faulty has the links that have been down in this boot when they should be up.
	Faulty uint64 `json:"faulty_links,omitempty"`
	// Flapping has the links that go down again and again. One of them last did at FlappedAt.
	Flapping  uint64    `json:"flapping_links,omitempty"`
	FlappedAt time.Time `json:"flapped_at,omitzero"`
}

type earlierLinks struct {
	Up         uint64 `json:"up"`
	Layout     uint32 `json:"layout"`
	ToSwitches bool   `json:"to_switches,omitempty"`
}

// savedLinks is the stored form of a linkHistory.
type savedLinks struct {
	LinksUp uint64 `json:"links_up,omitempty"`
	// LinksToSwitches has a bit for each link that leads to a switch. LinkPeers has the bus id at a link's end, and
	// PeerLinks the number that the link has there.
	LinksToSwitches uint64         `json:"links_to_switches,omitempty"`
	LinkPeers       map[int]string `json:"link_peers,omitempty"`
	PeerLinks       map[int]int    `json:"peer_links,omitempty"`
	linkFacts
}

func (h *linkHistory) save() savedLinks {
	s := savedLinks{LinksUp: h.up, LinkPeers: map[int]string{}, PeerLinks: map[int]int{}, linkFacts: h.linkFacts}
	for link, end := range h.ends {
		if end.Switch {
			s.LinksToSwitches |= 1 << link
		}
		if end.BusID != "" {
			s.LinkPeers[link] = end.BusID
		}
		if end.Link.OK {
			s.PeerLinks[link] = end.Link.Value
		}
	}
	return s
}

// restore adds what was saved in this boot. What is known already stays.
func (h *linkHistory) restore(s *savedLinks) {
	if h.up |= s.LinksUp; h.ends == nil {
		h.ends = map[int]device.NVLinkEnd{}
	}
	for link := range 64 {
		end := device.NVLinkEnd{Switch: s.LinksToSwitches>>link&1 != 0, BusID: s.LinkPeers[link]}
		end.Link.Value, end.Link.OK = s.PeerLinks[link]
		if _, known := h.ends[link]; !known && end != (device.NVLinkEnd{}) {
			h.ends[link] = end
		}
	}
	h.Layout, h.Earlier = cmp.Or(h.Layout, s.Layout), cmp.Or(h.Earlier, s.Earlier)
	h.PeersHave, h.FewerOnPurpose = cmp.Or(h.PeersHave, s.PeersHave), h.FewerOnPurpose || s.FewerOnPurpose
	h.Faulty, h.Flapping, h.FlappedAt = h.Faulty|s.Faulty, h.Flapping|s.Flapping, cmp.Or(h.FlappedAt, s.FlappedAt)
}

// restoreAfterReboot takes what still holds of an earlier boot. Links that did not come up in that one are still due.
func (h *linkHistory) restoreAfterReboot(s *savedLinks) {
	h.Earlier, h.FewerOnPurpose = s.Earlier, s.FewerOnPurpose
	if h.Earlier.Up == 0 && s.LinksUp != 0 {
		h.Earlier = earlierLinks{Up: s.LinksUp, Layout: s.Layout, ToSwitches: s.LinksToSwitches != 0}
	}
}

// dismiss acts on an operator's word. The links that have been up in this boot stay due, since nobody takes a bridge off
// a running machine.
func (h *linkHistory) dismiss() {
	h.FewerOnPurpose = h.FewerOnPurpose || h.PeersHave != 0
	h.Earlier, h.PeersHave, h.Flapping = earlierLinks{}, 0, 0
}

// note returns the links that have been up in this boot and are not. Those that are off on purpose are forgotten.
func (h *linkHistory) note(up uint64, ends map[int]device.NVLinkEnd, offOnPurpose func(device.NVLinkEnd) bool) uint64 {
	if h.ends == nil {
		h.ends = map[int]device.NVLinkEnd{}
	}
	maps.Copy(h.ends, ends)
	h.up |= up
	for link := range eachLink(h.up &^ up) {
		if offOnPurpose(h.ends[link]) {
			h.up &^= 1 << link
		}
	}
	return h.up &^ up
}

// flapping returns the links that have flapped lately, and since the GPU was last reset.
func (h *linkHistory) flapping(now, reset time.Time) uint64 {
	if now.Sub(h.FlappedAt) >= linkFlapWindow || reset.After(h.FlappedAt) {
		h.Flapping = 0
	}
	return h.Flapping
}
