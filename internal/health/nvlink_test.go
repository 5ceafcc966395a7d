package health

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const allLinks = 1<<18 - 1

// linkedGPU is what a GPU of a linkedNode answers, and what is known of it.
type linkedGPU struct {
	device.Identity
	up     uint64
	values readings
	// byLink has the values of each link. A link with none has 0.
	byLink map[device.Reading]map[int]float64
	reset  time.Time

	conditions *conditions
	record     *record
	last       *device.Device
}

// linkedNode is GPUs of one model with 18 NVLinks each, collected at made-up times.
type linkedNode struct {
	t       *testing.T
	gpus    []*linkedGPU
	bridged bool
	now     time.Time
}

func newLinkedNode(t *testing.T, gpus int, change ...func(*linkedGPU)) *linkedNode {
	t.Helper()
	n := &linkedNode{t: t, now: time.Unix(1e9, 0)}
	for i := range gpus {
		g := &linkedGPU{
			Identity: device.Identity{Key: device.Key(fmt.Sprint("GPU-", i)), Model: "B200", BusID: fmt.Sprintf("00000000:%02X:00.0", i+1)},
			up:       allLinks, values: readings{}, byLink: map[device.Reading]map[int]float64{}, conditions: &conditions{}, record: &record{},
		}
		for _, c := range change {
			c(g)
		}
		n.gpus = append(n.gpus, g)
	}
	return n
}

func inRack(g *linkedGPU) { g.RackFabric = true }

func withFabric(fabric device.Fabric) func(*linkedGPU) {
	return func(g *linkedGPU) { g.values[device.FabricHealth] = float64(fabric) }
}

func withLinks(up uint64) func(*linkedGPU) { return func(g *linkedGPU) { g.up = up } }

func withCounters(g *linkedGPU) {
	for _, limit := range linkLimits {
		g.byLink[limit.reading] = map[int]float64{}
	}
}

func (n *linkedNode) each(change func(*linkedGPU)) {
	for _, g := range n.gpus {
		change(g)
	}
}

// collect makes a collection ten seconds after the last, and returns the conditions of GPU 0.
func (n *linkedNode) collect() string {
	n.now = n.now.Add(10 * time.Second)
	answers := make([]device.Answer, len(n.gpus))
	for i, g := range n.gpus {
		answers[i] = device.Answer{Identity: g.Identity, Devices: make([]device.Device, 1)}
		dev := &answers[i].Devices[0]
		dev.Identity, dev.ResetSeen, dev.NVLinkEnds, g.last = g.Identity, g.reset, map[int]device.NVLinkEnd{}, dev
		if g.reset.Before(n.now) {
			dev.ResetConfirmed = g.reset
		}
		for link := range 18 {
			if dev.PutAt(device.NVLinkUp, link, float64(g.up>>link&1)); g.up>>link&1 == 1 && !n.bridged {
				dev.NVLinkEnds[link] = device.NVLinkEnd{Switch: true}
			}
			for r, values := range g.byLink {
				dev.PutAt(r, link, values[link])
			}
		}
		for r, value := range g.values {
			dev.Put(r, value)
		}
	}
	for _, g := range n.gpus {
		g.conditions.observe(&observation{now: n.now, dev: g.last, node: &node{vendor: vendor, gpus: answers}, record: g.record})
	}
	return n.gpus[0].summary()
}

func (g *linkedGPU) holding() []device.Condition {
	return g.conditions.verdict(g.record, &device.Ignored{}).Value.Holding
}

// summary has the names of the conditions, each with "!" if it drains.
func (g *linkedGPU) summary() string {
	var names []string
	for _, c := range g.holding() {
		names = append(names, c.Name.String()+map[bool]string{true: "!"}[c.Drains])
	}
	return strings.Join(names, " ")
}

// run collects for some time, and returns each summary that GPU 0 has had in turn. step comes before each collection.
func (n *linkedNode) run(span time.Duration, step ...func()) (summaries []string) {
	for range span / (10 * time.Second) {
		for _, s := range step {
			s()
		}
		summaries = append(summaries, n.collect())
	}
	return slices.Compact(summaries)
}

func (n *linkedNode) resetGPU() { n.gpus[0].reset = n.now.Add(10 * time.Second) }

// restart takes each GPU through its stored form.
func (n *linkedNode) restart(sameBoot bool) {
	past := device.Past{SameBoot: sameBoot, Saved: n.now, Now: n.now}
	for _, g := range n.gpus {
		var saved, read savedGPU
		g.record.save(&saved)
		saved.Conditions = g.holding()
		data, err := json.Marshal(saved)
		require.NoError(n.t, err)
		require.NoError(n.t, json.Unmarshal(data, &read))
		g.conditions, g.record = &conditions{}, &record{}
		g.record.restore(&read, vendor, past)
		g.conditions.restore(lasting(read.Conditions, past), past)
	}
}

func (n *linkedNode) clear() {
	n.each(func(g *linkedGPU) {
		g.record.links.dismiss()
		g.conditions.forget()
	})
}

func TestErrorsOfALinkAreAFaultFromTheirThresholdOn(t *testing.T) {
	for _, limit := range linkLimits {
		if limit.ratio > 0 {
			continue
		}
		n := newLinkedNode(t, 1, withCounters)
		counts := n.gpus[0].byLink[limit.reading]
		counts[11] = 255_000
		require.Equal(t, []string{""}, n.run(time.Minute), "old %s", limit.name)
		counts[11] += limit.growth.count - 1
		counts[12] += limit.growth.count - 1
		require.Empty(t, n.collect(), limit.name)
		counts[11]++
		want := map[bool]string{false: "nvlink_errors!", true: "nvlink_errors"}[limit.reading == device.LinkRemoteErrors]
		require.Equal(t, want, n.collect(), limit.name)
		assert.Equal(t, "NVLink 11 has too many "+limit.name, n.gpus[0].holding()[0].Detail)
		n.restart(true)
		require.Equal(t, []string{want}, n.run(linkErrorsHold))
		require.Equal(t, []string{want, ""}, n.run(time.Minute))
	}
}

func TestErrorsEndWithAResetButNotWithACounterThatIsFull(t *testing.T) {
	n := newLinkedNode(t, 1, withCounters)
	counts := n.gpus[0].byLink[device.LinkSymbolErrors]
	n.collect()
	counts[3] = math.MaxUint16
	require.Equal(t, []string{"nvlink_errors!"}, n.run(time.Hour))
	counts[3] = 0
	n.resetGPU()
	require.Equal(t, []string{"nvlink_errors!", ""}, n.run(20*time.Second))
}

func TestSumOverTheLinksServesWhereThereIsNoOtherCount(t *testing.T) {
	n := newLinkedNode(t, 1)
	assert.Equal(t, []string{"", "nvlink_errors!"}, n.run(time.Minute, func() { n.gpus[0].values[device.NVLinkCRCErrors] += 5000 }))
	assert.Equal(t, "its NVLinks have too many CRC errors", n.gpus[0].holding()[0].Detail)
}

func TestBitErrorRatioIsAFaultOnlyWhenItRisesAboveItsLimit(t *testing.T) {
	for _, c := range []struct {
		ratios []float64
		want   string
	}{
		{[]float64{1e-9, 1e-9, 9e-10}, ""},
		{[]float64{0, 1e-15, 1e-12}, ""},
		{[]float64{0, 2e-12, 2e-12}, "nvlink_errors!"},
		{[]float64{1e-9, 2e-9, 2e-9}, "nvlink_errors!"},
	} {
		n := newLinkedNode(t, 4, withCounters, inRack)
		n.gpus[0].byLink[device.LinkEffectiveBER][5] = c.ratios[0]
		n.run(youngLink)
		for _, ratio := range c.ratios {
			n.gpus[0].byLink[device.LinkEffectiveBER][5] = ratio
			n.collect()
		}
		assert.Equal(t, c.want, n.gpus[0].summary(), "%v", c.ratios)
	}

	n := newLinkedNode(t, 1, withCounters)
	n.run(time.Minute)
	n.gpus[0].byLink[device.LinkSymbolBER][5] = 4e-14
	assert.Empty(t, n.collect(), "one error in the first minute after a boot")

	n = newLinkedNode(t, 1, withCounters, withLinks(0))
	n.run(2 * youngLink)
	n.gpus[0].up = allLinks
	n.run(time.Minute)
	n.gpus[0].byLink[device.LinkEffectiveBER][5] = 2e-12
	assert.Empty(t, n.collect(), "a link that has just trained has carried few bits")
}

func TestNVLinkThatFlapsIsOneLastingCondition(t *testing.T) {
	n := newLinkedNode(t, 1)
	began := n.now
	flap := func() { // square(0, 1, 37, 0.7)
		if n.gpus[0].up = allLinks; math.Mod(n.now.Sub(began).Seconds()+10, 37) >= 0.7*37 {
			n.gpus[0].up &^= 1 << 7
		}
	}
	require.Equal(t, []string{"", "nvlink_down!", "nvlink_down! nvlink_flapping!", "nvlink_flapping!"}, n.run(2*time.Hour, flap))
	assert.Equal(t, "NVLink 7 goes down again and again", n.gpus[0].holding()[0].Detail)
	n.restart(true)
	require.Equal(t, []string{"nvlink_flapping!"}, n.run(2*time.Hour, flap))

	n.gpus[0].up = allLinks &^ (1 << 7)
	require.Equal(t, []string{"nvlink_flapping!", "nvlink_down! nvlink_flapping!"}, n.run(3*time.Minute), "it stays down")
	n.gpus[0].up = allLinks
	require.Equal(t, []string{"nvlink_down! nvlink_flapping!", "nvlink_flapping!", ""}, n.run(linkFlapWindow))
	n.run(10*time.Minute, flap)
	n.gpus[0].up = allLinks
	n.resetGPU()
	require.Equal(t, []string{"nvlink_flapping!", ""}, n.run(20*time.Second))
}

func TestLinkThatIsMendedClearsAndKeepsItsSeries(t *testing.T) {
	n := newLinkedNode(t, 1)
	n.collect()
	require.False(t, n.gpus[0].last.Present().Has(device.FaultyLinkUp))
	for range leastFlaps - 1 {
		for _, isUp := range []uint64{0, 1} {
			n.gpus[0].up = allLinks&^(1<<7) | isUp<<7
			require.Equal(t, []string{"nvlink_down!", ""}[:1+isUp], n.run(longestProbation+10*time.Second))
			require.Equal(t, map[int]float64{7: float64(isUp)}, maps.Collect(n.gpus[0].last.Each(device.FaultyLinkUp)))
		}
	}
}

func TestLinksThatAreDownFromTheStartAreJudgedAgainstPeers(t *testing.T) {
	const twelve = 1<<12 - 1
	for name, c := range map[string]struct {
		up      []uint64
		bridged bool
		want    string
	}{
		"none of 18":            {[]uint64{0, allLinks, allLinks, allLinks}, false, "it has 0 NVLinks up, and the GPUs like it have 18"},
		"one less":              {[]uint64{twelve - 2, twelve, twelve, twelve}, false, "NVLink 1 did not come up: it has 11 NVLinks up, and the GPUs like it have 12"},
		"12 of 18 on every GPU": {[]uint64{twelve, twelve, twelve, twelve}, false, ""},
		"another 12":            {[]uint64{twelve << 6, twelve, twelve, twelve}, false, ""},
		"three GPUs":            {[]uint64{0, allLinks, allLinks}, false, ""},
		"no majority":           {[]uint64{0, 0, allLinks, allLinks}, false, ""},
		"no bridges":            {[]uint64{0, 0, 0, 0}, true, ""},
		"the odd card":          {[]uint64{0, twelve, twelve, twelve, twelve}, true, ""},
		"a loose bridge":        {[]uint64{0xFF0, 0xFF0, twelve, twelve, twelve, twelve}, true, "NVLink 0, 1, 2, 3 did not come up: it has 8 NVLinks up, and the GPUs like it have 12"},
	} {
		n := newLinkedNode(t, len(c.up))
		for i, up := range c.up {
			n.gpus[i].up, n.bridged = up, c.bridged
		}
		if summaries := n.run(10 * time.Minute); c.want == "" {
			assert.Equal(t, []string{""}, summaries, name)
			continue
		}
		require.Equal(t, "nvlink_down!", n.gpus[0].summary(), name)
		assert.Equal(t, c.want, n.gpus[0].holding()[0].Detail)
		n.restart(true)
		others := n.gpus[1:]
		n.gpus = n.gpus[:1]
		assert.Equal(t, []string{"nvlink_down!"}, n.run(10*time.Minute), "%s, with the peers out of sight", name)
		n.gpus = append(n.gpus, others...)
		n.clear()
		assert.Equal(t, !c.bridged, slices.Contains(n.run(time.Minute), "nvlink_down!"), "%s: only a bridge can be off on purpose", name)
	}
}

func TestLinksMayTakeTheirTimeWhileTheGPUJoinsItsFabricOrLeavesMIGMode(t *testing.T) {
	n := newLinkedNode(t, 8, withFabric(device.FabricHealthy))
	n.gpus[0].up = 0
	withFabric(device.FabricJoining)(n.gpus[0])
	require.Equal(t, []string{""}, n.run(joinLimit))
	require.Equal(t, "nvlink_down! fabric_unhealthy!", n.run(time.Minute)[2])

	n = newLinkedNode(t, 8, withFabric(device.FabricHealthy))
	n.gpus[0].up, n.gpus[0].Partitioned = 0, true
	require.Equal(t, []string{""}, n.run(time.Hour))
	n.gpus[0].Partitioned = false
	require.Equal(t, []string{""}, n.run(joinLimit))
	require.Equal(t, "nvlink_down!", n.collect())
}

func TestLinksAreJudgedAgainstTheLastBoot(t *testing.T) {
	for name, c := range map[string]struct {
		bridged bool
		change  func(*linkedNode)
		// after is how long the verdict takes, or 0 if there is none.
		after time.Duration
	}{
		"a bridge":                {true, func(*linkedNode) {}, 20 * time.Second},
		"no Fabric Manager":       {false, func(*linkedNode) {}, joinLimit + 30*time.Second},
		"a GPU that has joined":   {false, func(n *linkedNode) { n.each(withFabric(device.FabricHealthy)) }, 10 * time.Second},
		"a card in another slot":  {true, func(n *linkedNode) { n.gpus[0].BusID = "00000000:EE:00.0" }, 0},
		"its partner is gone":     {true, func(n *linkedNode) { n.gpus = n.gpus[:1] }, 0},
		"its partner is in MIG":   {true, func(n *linkedNode) { n.gpus[1].Partitioned = true }, 0},
		"it is in MIG":            {false, func(n *linkedNode) { n.gpus[0].Partitioned = true }, 0},
		"links that are all back": {false, func(n *linkedNode) { n.run(time.Minute); n.each(withLinks(allLinks)) }, 0},
	} {
		n := newLinkedNode(t, 2)
		n.bridged = c.bridged
		n.collect()
		n.restart(false)
		n.each(withLinks(0))
		if c.change(n); c.after == 0 {
			assert.Equal(t, []string{""}, n.run(10*time.Minute), name)
			continue
		}
		require.NotContains(t, n.run(c.after-10*time.Second), "nvlink_down!", name)
		require.Equal(t, "nvlink_down!", n.collect(), name)
		assert.Equal(t, "it has 0 NVLinks up, and it had 18 before the reboot", n.gpus[0].holding()[0].Detail)
		n.restart(true)
		require.Equal(t, []string{"nvlink_down!"}, n.run(10*time.Minute), name)
		n.restart(false)
		require.Contains(t, n.run(10*time.Minute), "nvlink_down!", "%s, after one more reboot", name)
		n.clear()
		require.Equal(t, []string{""}, n.run(10*time.Minute), name)
		n.restart(false)
		require.Equal(t, []string{""}, n.run(10*time.Minute), name)
	}
}

func TestSwitchThatRebootsDrainsNoNodeOfItsRack(t *testing.T) {
	n := newLinkedNode(t, 4, inRack, withCounters, withFabric(device.FabricHealthy))
	strike := func(g *linkedGPU) {
		g.up &^= 0b11
		g.byLink[device.LinkFailedRecoveries][0]++
		g.byLink[device.LinkReceiveErrors][4] += 500
		withFabric(device.FabricUnhealthy)(g)
	}
	seen := n.run(time.Minute)
	for range leastFlaps {
		strike(n.gpus[0]) // this GPU shows it first, and recovers last
		seen = append(seen, n.collect())
		n.each(strike)
		seen = append(seen, n.run(3*time.Minute)...)
		for _, g := range n.gpus[1:] {
			g.up = allLinks
		}
		seen = append(seen, n.run(time.Minute)...)
		n.each(withLinks(allLinks))
		n.each(withFabric(device.FabricHealthy))
		seen = append(seen, n.run(20*time.Minute)...)
	}
	assert.Contains(t, seen, "nvlink_down fabric_unhealthy nvlink_errors nvlink_flapping")
	assert.Empty(t, slices.DeleteFunc(seen, func(summary string) bool { return !strings.Contains(summary, "!") }))
}

func TestLinkOfOneGPUInARackDrainsItsNode(t *testing.T) {
	n := newLinkedNode(t, 4, inRack, withLinks(allLinks>>2))
	n.collect()
	n.gpus[0].up &^= 1
	require.Equal(t, []string{"", "nvlink_down!"}, n.run(20*time.Second))
	n.each(withLinks(0))
	require.Equal(t, []string{"nvlink_down!"}, n.run(time.Minute), "a switch that reboots lifts no drain")
	assert.Equal(t, "nvlink_down", n.gpus[1].summary())
	n.gpus[2].up, n.gpus[3].up = allLinks>>2, allLinks>>2
	n.run(rackSettling + 10*time.Second)
	assert.Equal(t, "nvlink_down!", n.gpus[1].summary(), "its links have not come back with the others")
}

func TestFabricDrainsOnlyWhereItIsTheNodesOwn(t *testing.T) {
	for fabric, want := range map[device.Fabric]string{
		device.FabricJoining: "fabric_unhealthy!", device.FabricUnhealthy: "fabric_unhealthy!", device.FabricLimited: "fabric_unhealthy",
	} {
		assert.Contains(t, newLinkedNode(t, 1, withFabric(fabric)).run(6*time.Minute), want)
		assert.NotContains(t, newLinkedNode(t, 1, withFabric(fabric), inRack).run(6*time.Minute), "fabric_unhealthy!")
	}
}

func TestADayOfBackgroundErrorsRaisesNothing(t *testing.T) {
	// These are the errors of one link in an hour.
	background := readings{
		device.LinkCRCErrors: 600, device.LinkReplays: 120, device.LinkEffectiveErrors: 150, device.LinkSymbolErrors: 1,
		device.LinkReceiveErrors: 1, device.LinkRecoveries: 0.01,
	}
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // A test that must repeat itself.
	n := newLinkedNode(t, 1, withFabric(device.FabricHealthy))
	g, kinds := n.gpus[0], slices.Sorted(maps.Keys(background))
	for _, r := range append(kinds, device.LinkEffectiveBER) {
		g.byLink[r] = map[int]float64{}
	}
	g.values[device.ECCCorrected], g.values[device.LifetimeSRAMUncorrected], g.values[device.SRAMUncorrected] = 5e7, 9, 0
	assert.Equal(t, []string{""}, n.run(24*time.Hour, func() {
		for link := range 18 {
			for _, r := range kinds {
				g.byLink[r][link] += math.Floor(background[r]/360*random.ExpFloat64() + random.Float64())
			}
			g.byLink[device.LinkEffectiveBER][link] = 1e-13 * (1 + random.Float64())
		}
		g.values[device.ECCCorrected] += float64(random.IntN(100))
	}))
}

func TestLinksMayTrainAfterAResetUnlessTheyHaveBeenFaulty(t *testing.T) {
	n := newLinkedNode(t, 1)
	n.collect()
	n.resetGPU()
	n.gpus[0].up = 0
	require.Equal(t, []string{""}, n.run(time.Minute))
	n.gpus[0].up = allLinks &^ 1
	require.Equal(t, []string{""}, n.run(joinLimit-time.Minute))
	require.Equal(t, []string{"", "nvlink_down!"}, n.run(20*time.Second))
	n.resetGPU()
	require.Equal(t, []string{"nvlink_down!"}, n.run(time.Minute))
}

func TestFabricThatFlapsIsOneLastingCondition(t *testing.T) {
	n := newLinkedNode(t, 1)
	var seen []string
	for range 5 {
		for _, fabric := range []device.Fabric{device.FabricUnhealthy, device.FabricHealthy} {
			n.each(withFabric(fabric))
			seen = append(seen, n.run(time.Minute)...)
		}
	}
	require.Equal(t, []string{"fabric_unhealthy!", "", "fabric_unhealthy!"}, slices.Compact(seen))
	require.Equal(t, []string{"fabric_unhealthy!", ""}, n.run(relapseHold))
}
