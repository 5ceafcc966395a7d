package health

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

type linksDownMemo struct {
	// firstLook is when the links were first seen, or last seen in MIG mode, after which they train again.
	firstLook time.Time
	leftMIG   bool
	// lastWell is the last time that no link was down, and mendedFrom the time from which they count as mended.
	lastWell, mendedFrom time.Time
	faulty               bool
	blame                rackBlame
	// trained has the links that have been up since the reset at resetSeen.
	trained   uint64
	resetSeen time.Time
}

// A link is mended once it has been up five times as long as it was down, or for a minute. So one that goes down again
// and again keeps its condition until it is known to flap.
const (
	probationFactor  = 5
	longestProbation = time.Minute
)

func checkLinksDown(o *observation) finding {
	states, known := statesOf(o.dev)
	if hiddenByMIG := o.dev.Partitioned && o.dev.Faults[device.NVLinkUp] == device.Unsupported; !known && !hiddenByMIG {
		return finding{}
	}
	m := &o.memo.nvlink.down
	if m.firstLook.IsZero() || o.dev.Partitioned {
		m.firstLook, m.lastWell, m.leftMIG = o.now, cmp.Or(m.lastWell, o.now), o.dev.Partitioned
	}
	o.record.mu.Lock()
	defer o.record.mu.Unlock()
	h := &o.record.links
	down := h.note(states.up, o.dev.NVLinkEnds, func(far device.NVLinkEnd) bool { return o.node.offForMIG(o.dev, far, states.up == 0) })
	down &^= m.training(o, states) &^ h.Faulty
	missing, found := o.checkNeverUp(h, states)
	o.reportFaultyLinks(h, states, down|missing)
	shared := o.dev.RackFabric && o.everyPeerLacksALink(states.down&^(down|missing))

	// A link that flaps is one condition, unless it stays down.
	if o.now.Sub(h.FlappedAt) < longestFlap {
		down &^= h.flapping(o.now, o.dev.ResetSeen)
	}
	if down != 0 {
		found = finding{outcome: certain, detail: nameLinks(down) + " went down"}
	}
	return m.holdOnProbation(o, m.blame.assign(o, found, shared))
}

// training returns the links that a reset has just taken down, and that have not come up since.
func (m *linksDownMemo) training(o *observation, states linkStates) uint64 {
	if !o.dev.ResetSeen.Equal(m.resetSeen) {
		m.trained, m.resetSeen = 0, o.dev.ResetSeen
	}
	if m.trained |= states.up; o.now.Sub(m.resetSeen) > joinLimit {
		return 0
	}
	return ^m.trained
}

func (m *linksDownMemo) holdOnProbation(o *observation, found finding) finding {
	if found.outcome != absent {
		m.faulty = true
		return found
	}
	if m.faulty {
		m.mendedFrom = o.now.Add(min(probationFactor*o.now.Sub(m.lastWell), longestProbation))
	}
	if m.faulty, m.lastWell = false, o.now; o.now.Before(m.mendedFrom) && !o.dev.Partitioned {
		return finding{}
	}
	return found
}

// reportFaultyLinks gives the device the reading FaultyLinkUp. A link that is down on purpose has none.
func (o *observation) reportFaultyLinks(h *linkHistory, states linkStates, faulty uint64) {
	h.Faulty |= faulty
	for link := range eachLink(h.Faulty & (states.up | faulty)) {
		o.dev.PutAt(device.FaultyLinkUp, link, float64(states.up>>link&1))
		o.dev.After[device.FaultyLinkUp] = o.dev.After[device.NVLinkUp]
	}
}

// checkNeverUp judges the links that have not been up in this boot, against the GPU's own past and then against its
// peers. It goes by their number, since like GPUs can differ in which links they use. missing has those that it can name.
func (o *observation) checkNeverUp(h *linkHistory, states linkStates) (missing uint64, found finding) {
	had := bits.OnesCount64(h.up)
	h.Layout = o.node.layout(o.dev)
	if o.dev.Partitioned {
		h.Earlier, h.PeersHave = earlierLinks{}, 0
		return 0, finding{outcome: absent}
	}
	if had >= bits.OnesCount64(h.Earlier.Up) {
		h.Earlier = earlierLinks{}
	}
	if had >= bits.OnesCount64(h.PeersHave) {
		h.PeersHave = 0
	}
	if o.mayBeWaitingForLinks(h) && !o.held.OK {
		return 0, finding{outcome: absent}
	}
	// Cards that were moved, added or taken out make another machine, and MIG mode takes bridges down.
	if h.Earlier.Layout != h.Layout || !h.Earlier.ToSwitches && o.node.anyPartitioned() {
		h.Earlier = earlierLinks{}
	}
	if states.down != 0 && h.PeersHave == 0 {
		h.PeersHave = o.dueByPeers(h)
	}

	due, whose := h.Earlier.Up, "it had %d before the reboot"
	if due == 0 {
		due, whose = h.PeersHave, "the GPUs like it have %d"
	}
	if due == 0 {
		return 0, finding{outcome: absent}
	}
	found = finding{outcome: present, detail: fmt.Sprintf("it has %d NVLinks up, and "+whose, had, bits.OnesCount64(due))}
	if o.hasJoinedFabric() {
		found.outcome = certain
	}
	if h.up&^due == 0 {
		if missing = due &^ h.up; had > 0 {
			found.detail = nameLinks(missing) + " did not come up: " + found.detail
		}
	}
	return missing, found
}

func (o *observation) hasJoinedFabric() bool {
	fabric, known := o.dev.Get(device.FabricHealth)
	return known && device.Fabric(fabric) != device.FabricJoining && device.Fabric(fabric) != device.FabricUnused
}

// mayBeWaitingForLinks reports whether it is too early to miss a link. Fabric Manager trains those that lead to switches.
// Before Hopper the only sign that it has not begun is that no GPU has a link.
func (o *observation) mayBeWaitingForLinks(h *linkHistory) bool {
	m := &o.memo.nvlink.down
	switch {
	case o.now.Sub(m.firstLook) > joinLimit:
		return false
	case m.leftMIG, o.dev.Opt(device.FabricHealth) == device.Some(float64(device.FabricJoining)):
		return true
	case o.hasJoinedFabric() || !h.Earlier.ToSwitches || h.up != 0:
		return false
	}
	for peer := range o.node.linkedPeers(o.dev) {
		if states, _ := statesOf(peer); states.up != 0 {
			return false
		}
	}
	return true
}

// dueByPeers returns the links of a like GPU, if most of at least leastPeers agree on a number that this GPU has not had.
func (o *observation) dueByPeers(h *linkHistory) uint64 {
	var (
		gpus, had = 1, bits.OnesCount64(h.up)
		// votes and links are by the number of links that are up.
		votes      [65]int
		links      [65]uint64
		toSwitches bool
	)
	for peer := range o.node.linkedPeers(o.dev) {
		states, _ := statesOf(peer)
		count := bits.OnesCount64(states.up)
		gpus, votes[count], links[count] = gpus+1, votes[count]+1, states.up
		toSwitches = toSwitches || peer.Present().Has(device.FabricHealth) || peer.NVLinkEnds[bits.TrailingZeros64(states.up)].Switch
	}
	// Behind switches all GPUs are wired alike. Among cards, one may well have no bridge.
	mayLackBridges := !toSwitches && (had == 0 || h.FewerOnPurpose || o.node.anyPartitioned())
	if gpus < leastPeers || mayLackBridges {
		return 0
	}
	for count := had + 1; count < len(votes); count++ {
		if 2*votes[count] > gpus {
			return links[count]
		}
	}
	return 0
}

// layout returns a checksum of where a GPU and all the others are on the bus.
func (n *node) layout(dev *device.Device) uint32 {
	places := make([]string, 0, len(n.gpus)+1)
	for i := range n.gpus {
		places = append(places, n.gpus[i].BusID)
	}
	slices.Sort(places)
	return crc32.ChecksumIEEE([]byte(strings.Join(append(places, dev.BusID), " ")))
}

func (n *node) anyPartitioned() bool {
	for i := range n.gpus {
		if n.gpus[i].Partitioned {
			return true
		}
	}
	return false
}

// offForMIG reports whether MIG mode may have turned an NVLink off, on this GPU or on the one at the link's far end.
func (n *node) offForMIG(dev *device.Device, far device.NVLinkEnd, allLinksDown bool) bool {
	if dev.Partitioned && allLinksDown {
		return true
	}
	otherPartitioned := false
	for i := range n.gpus {
		gpu := &n.gpus[i]
		if far.BusID != "" && gpu.BusID == far.BusID {
			return gpu.Partitioned
		}
		otherPartitioned = otherPartitioned || gpu.Partitioned && gpu.Key != dev.Key
	}
	// The far end is no GPU that we know by its bus id. It can still be one, since a virtual machine is told the bus id
	// that the peer has on the host. With no bus id at all, the sign of a bridge is that all links go down together.
	mayBeBridged := !far.Switch && (far.BusID != "" || allLinksDown)
	return mayBeBridged && otherPartitioned
}
