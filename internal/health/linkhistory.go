package health

import (
	"maps"
	"math/bits"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// linkHistory is what a GPU's NVLinks have been. The record's mutex guards it.
type linkHistory struct {
	// up has a bit for each link that has been up. ends is kept because a link that is down does not say where it leads.
	up   uint64
	ends map[int]device.NVLinkEnd
}

// savedLinks is the stored form of a linkHistory.
type savedLinks struct {
	LinksUp uint64 `json:"links_up,omitempty"`
	// LinksToSwitches has a bit for each link that leads to a switch. LinkPeers has the bus id at a link's end, and
	// PeerLinks the number that the link has there.
	LinksToSwitches uint64         `json:"links_to_switches,omitempty"`
	LinkPeers       map[int]string `json:"link_peers,omitempty"`
	PeerLinks       map[int]int    `json:"peer_links,omitempty"`
}

func (h *linkHistory) save() savedLinks {
	s := savedLinks{LinksUp: h.up, LinkPeers: map[int]string{}, PeerLinks: map[int]int{}}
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
}

// restoreAfterReboot takes what still holds of an earlier boot.
func (*linkHistory) restoreAfterReboot(*savedLinks) {}

// noteLinks returns the NVLinks that have been up and are not. Those that are off on purpose are forgotten.
func (r *record) noteLinks(up uint64, ends map[int]device.NVLinkEnd, offOnPurpose func(device.NVLinkEnd) bool) (down []int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.links.ends == nil {
		r.links.ends = map[int]device.NVLinkEnd{}
	}
	maps.Copy(r.links.ends, ends)
	r.links.up |= up
	for gone := r.links.up &^ up; gone != 0; gone &= gone - 1 {
		if link := bits.TrailingZeros64(gone); offOnPurpose(r.links.ends[link]) {
			r.links.up &^= 1 << link
		} else {
			down = append(down, link)
		}
	}
	return down
}
