package health

import (
	"math"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// linkErrorsHold is how long all links must be quiet before the condition clears.
const linkErrorsHold = 15 * time.Minute

// linkLimit says when one kind of a link's errors is a fault.
type linkLimit struct {
	reading device.Reading
	name    string
	// A counter must grow as fast as growth. A bit error ratio must rise, to above ratio.
	growth threshold
	ratio  float64
	// total stands in for reading where the driver has only the sum over the links.
	total device.Opt[device.Reading]
}

var (
	// retried is for errors that cost only a retry. At 400 Gb/s, a bit error ratio of 1e-12 makes 24 in a minute.
	retried = threshold{100, time.Minute}
	// dropped is for errors that cost a packet.
	dropped  = threshold{10, 10 * time.Minute}
	anyAtAll = threshold{1, time.Minute}
)

var linkLimits = [...]linkLimit{
	{reading: device.LinkCRCErrors, name: "CRC errors", growth: threshold{1000, time.Minute}, total: device.Some(device.NVLinkCRCErrors)},
	{reading: device.LinkReplays, name: "replays", growth: retried, total: device.Some(device.NVLinkReplays)},
	{reading: device.LinkRecoveries, name: "recoveries", growth: threshold{3, 10 * time.Minute}, total: device.Some(device.NVLinkRecoveries)},
	{reading: device.LinkFailedRecoveries, name: "failed recoveries", growth: anyAtAll},
	{reading: device.LinkIntegrityErrors, name: "integrity errors", growth: anyAtAll},
	{reading: device.LinkOverruns, name: "buffer overruns", growth: anyAtAll},
	{reading: device.LinkEffectiveErrors, name: "effective errors", growth: retried},
	{reading: device.LinkSymbolErrors, name: "symbol errors", growth: dropped},
	{reading: device.LinkReceiveErrors, name: "receive errors", growth: dropped},
	{reading: device.LinkMalformedPackets, name: "malformed packets", growth: dropped},
	{reading: device.LinkGeneralErrors, name: "bad headers", growth: dropped},
	{reading: device.LinkRemoteErrors, name: "packets spoiled elsewhere", growth: dropped},
	{reading: device.LinkEffectiveBER, name: "effective bit errors", ratio: 1e-12},
	{reading: device.LinkSymbolBER, name: "symbol bit errors", ratio: 1e-14},
}

var linkErrorEvidence = func() device.Set {
	all := device.SetOf(device.NVLinkUp)
	for _, limit := range linkLimits {
		if all.Add(limit.reading); limit.total.OK {
			all.Add(limit.total.Value)
		}
	}
	return all
}()

// youngLink is how long after it has come up a link has carried too few bits for a ratio to mean anything.
const youngLink = 5 * time.Minute

type linkErrorsMemo struct {
	// counters is by row of linkLimits and by link, and totals by row. ratios has the last value of each ratio.
	counters [len(linkLimits)][]growth
	totals   [len(linkLimits)]growth
	ratios   [len(linkLimits)][]device.Opt[float64]
	// peers follows the sums over the links of a rack's other GPUs.
	peers map[peerCounter]*growth
	// down has the links that were down in the last collection. One of them last came up at trainedAt.
	down                 uint64
	trainedAt, resetSeen time.Time
	// links and kinds have all that was too much while the condition has held, so that its detail only grows.
	links uint64
	kinds device.Set
	blame rackBlame
}

type peerCounter struct {
	gpu     device.Key
	reading device.Reading
}

func checkLinkErrors(o *observation) finding {
	m := &o.memo.nvlink.errors
	if !o.dev.ResetSeen.Equal(m.resetSeen) {
		*m = linkErrorsMemo{resetSeen: o.dev.ResetSeen, trainedAt: o.dev.ResetSeen, links: m.links, kinds: m.kinds, blame: m.blame}
	}
	if !o.held.OK {
		m.links, m.kinds = 0, device.Set{}
	}
	// The errors with which a link goes down and trains again belong to the conditions about that.
	states, known := statesOf(o.dev)
	unsettled := states.down | m.down
	// At the first look they may just have come up, as after the boot.
	if m.down&states.up != 0 || m.trainedAt.IsZero() {
		m.trainedAt = o.now
	}
	if known {
		m.down = states.down
	}

	var seen tally
	for row := range linkLimits {
		m.observe(o, row, unsettled, &seen)
	}
	found := finding{outcome: seen.outcome()}
	if found.outcome == present {
		found.detail = m.detail()
		if m.kinds == device.SetOf(device.LinkRemoteErrors) {
			found.action = device.ActionWatch // the fault is another link's
		}
	}
	return m.blame.assign(o, found, o.dev.RackFabric && m.peersShare(o, states))
}

// tally gathers the outcomes of many counters.
type tally [certain]bool

// outcome is absent only if some counter is quiet, and none is unknown.
func (t *tally) outcome() outcome {
	switch {
	case t[present]:
		return present
	case t[absent] && !t[noEvidence]:
		return absent
	}
	return noEvidence
}

// observe judges one kind of errors on each link.
func (m *linkErrorsMemo) observe(o *observation, row int, unsettled uint64, seen *tally) {
	limit := &linkLimits[row]
	note := func(links uint64, found outcome) {
		if seen[found] = true; found == present {
			m.links |= links
			m.kinds.Add(limit.reading)
		}
	}
	if o.dev.Faults[limit.reading] > device.Missing {
		note(0, noEvidence)
	}
	if total, ok := o.dev.Get(limit.total.Value); ok && limit.total.OK && !o.dev.Present().Has(limit.reading) {
		note(0, m.totals[row].observe(o.now, total, 0, limit.growth))
	}
	for link, value := range o.dev.Each(limit.reading) {
		switch {
		case limit.ratio > 0:
			// The ratio is over the link's whole past, so it rises only while the present one is higher still.
			last := element(&m.ratios[row], link)
			settled := unsettled>>link&1 == 0 && o.now.Sub(m.trainedAt) > youngLink
			note(1<<link, presentIf(settled && last.OK && value > max(last.Value, limit.ratio)).outcome)
			*last = device.Some(value)
		case unsettled>>link&1 == 1:
			g := element(&m.counters[row], link)
			g.last, g.lastAt = value, o.now
		default:
			note(1<<link, element(&m.counters[row], link).observe(o.now, value, saturation(value), limit.growth))
		}
	}
}

// saturation returns a count's ceiling if it stands at that of 16 bits, else 0. The driver does not say how wide its counters are.
func saturation(count float64) float64 {
	if count == math.MaxUint16 {
		return count
	}
	return 0
}

// element returns an element of a slice, which it makes long enough.
func element[T any](slice *[]T, index int) *T {
	if lacking := index + 1 - len(*slice); lacking > 0 {
		*slice = append(*slice, make([]T, lacking)...)
	}
	return &(*slice)[index]
}

func (m *linkErrorsMemo) detail() string {
	var kinds []string
	for _, limit := range linkLimits {
		if m.kinds.Has(limit.reading) {
			kinds = append(kinds, limit.name)
		}
	}
	if m.links == 0 {
		return "its NVLinks have too many " + strings.Join(kinds, ", ")
	}
	return nameLinks(m.links) + " has too many " + strings.Join(kinds, ", ")
}

// peersShare reports whether each of the other GPUs has too many errors too, or has a link down that this one has had up.
func (m *linkErrorsMemo) peersShare(o *observation, own linkStates) bool {
	if m.peers == nil {
		m.peers = map[peerCounter]*growth{}
	}
	all := true
	for peer := range o.node.linkedPeers(o.dev) {
		shares := false
		for _, limit := range linkLimits {
			key, sum := peerCounter{peer.Key, limit.reading}, 0.0
			if limit.ratio > 0 || !peer.Present().Has(limit.reading) {
				continue
			}
			for _, count := range peer.Each(limit.reading) {
				sum += count
			}
			if m.peers[key] == nil {
				m.peers[key] = &growth{}
			}
			shares = m.peers[key].observe(o.now, sum, 0, limit.growth) == present || shares
		}
		all = all && shares
	}
	o.record.mu.Lock()
	defer o.record.mu.Unlock()
	return all || o.everyPeerLacksALink(own.down&^o.record.links.up)
}
