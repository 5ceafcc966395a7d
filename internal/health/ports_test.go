package health

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/inventory"
	"github.com/otelcol-gpu/otelcol-gpu/internal/kernellog"
)

const portInterval = 10 * time.Second

// portNode is a tracker and its ports, on a made-up clock. Each port starts up, beside a GPU of its own.
type portNode struct {
	*Tracker
	t       testing.TB
	now     time.Time
	ports   []device.Port
	changes []device.HealthChange
	last    *device.Snapshot
}

func newPortNode(t testing.TB, ports int) *portNode {
	t.Helper()
	n := &portNode{t: t, now: time.Now()}
	for i := range ports {
		n.add(i, 0)
	}
	n.start()
	return n
}

func (n *portNode) start() {
	n.Tracker = &Tracker{store: NewStore(vendor, &inventory.Inventory{}), cfg: Config{Verdicts: true, Log: zap.NewNop(), OnEvent: func(e device.Event) {
		if change, ok := e.(device.HealthChange); ok {
			n.changes = append(n.changes, change)
		}
	}}}
}

// add returns the index of a new port.
func (n *portNode) add(card, function int) int {
	p := device.NewPort(device.PortAddress{Adapter: fmt.Sprint("mlx5_", len(n.ports)), BusID: fmt.Sprintf("00000000:%02X:00.%d", card+1, function), Number: 1})
	p.Board, p.Up, p.Rate = "MT_0000000838", device.Some(true), device.Some(50e9)
	p.NearestGPUs, p.SharesSwitch = []device.Key{device.Key(fmt.Sprint("GPU-", card))}, true
	for counter := range device.PortCarrierChanges {
		p.Counts[counter].OK = true
	}
	n.ports = append(n.ports, p)
	return len(n.ports) - 1
}

func (n *portNode) setUp(i int, up bool) {
	n.ports[i].Up, n.ports[i].Rate = device.Some(up), device.Opt[float64]{Value: 50e9, OK: up}
}

// count raises a counter of the first port.
func (n *portNode) count(counter device.PortCounter, by int64) {
	count := &n.ports[0].Counts[counter]
	if count.Value.Value, count.OK = count.Value.Value+by, true; counter.Ceiling() > 0 {
		count.Value.Value = min(count.Value.Value, counter.Ceiling())
	}
}

// collect returns the conditions of all ports, such as "0 port_down, 2 port_errors drains".
func (n *portNode) collect() string {
	n.now = n.now.Add(portInterval)
	n.last = &device.Snapshot{Time: n.now, Ports: slices.Clone(n.ports)}
	for i := range n.last.Ports {
		p := &n.last.Ports[i]
		p.Time = n.now
		for counter := range p.Counts {
			p.Counts[counter].Value.Time = n.now
		}
	}
	n.assessPorts(n.last)
	var all []string
	for _, p := range n.last.Ports {
		for _, c := range p.Health.Value.Holding {
			require.Equal(n.t, device.ActionCheckNetwork, c.Action)
			all = append(all, strings.TrimPrefix(p.Address.Adapter, "mlx5_")+" "+c.Name.String()+map[bool]string{true: " drains"}[c.Drains])
		}
	}
	return strings.Join(all, ", ")
}

// run collects for some time, and returns the last conditions.
func (n *portNode) run(d time.Duration) (conditions string) {
	for range d / portInterval {
		conditions = n.collect()
	}
	return conditions
}

// fall takes the first port down for some time, with the errors that come of that.
func (n *portNode) fall(d time.Duration) string {
	n.count(device.PortLinkDowned, 1)
	n.count(device.PortSymbolErrors, 5000)
	n.count(device.PortDiscards, 9000)
	n.setUp(0, false)
	n.run(d)
	n.setUp(0, true)
	n.count(device.PortSymbolErrors, 500)
	return n.collect()
}

func (n *portNode) restart(sameBoot bool) {
	data, err := json.Marshal(n.savePorts())
	require.NoError(n.t, err)
	var saved []savedPort
	require.NoError(n.t, json.Unmarshal(data, &saved))
	n.start()
	n.restorePorts(saved, device.Past{SameBoot: sameBoot, Saved: n.now, Now: n.now})
}

func (n *portNode) setBooting(booting bool) {
	for i := range n.ports {
		n.ports[i].Booting = booting
	}
}

func TestRebootingSwitchRaisesOnlyPortDownAndDrainsNothing(t *testing.T) {
	n := newPortNode(t, 2)
	require.Empty(t, n.collect())
	n.setUp(0, false)
	assert.Equal(t, "0 port_down", n.collect())
	assert.Equal(t, "0 port_down", n.run(time.Hour))
	assert.Empty(t, n.fall(time.Minute))
	assert.Empty(t, n.run(time.Hour))
	assert.Len(t, n.changes, 2)

	assert.Empty(t, n.fall(3*time.Minute))
	n.run(time.Hour)
	n.fall(3 * time.Minute)
	assert.Equal(t, "0 port_flapping", n.run(time.Hour), "three reboots are news, but do not drain")
}

func TestPortThatWasNeverUpIsBlamedOnlyAmongLikePorts(t *testing.T) {
	secondPorts := func(n *portNode, up bool) {
		for card := range 8 {
			n.setUp(n.add(card, 1), up)
		}
	}
	noTopology := func(n *portNode) {
		for i := range n.ports {
			n.ports[i].SharesSwitch = false
		}
	}
	for name, c := range map[string]struct {
		cards int
		setUp func(*portNode)
		want  string
	}{
		"one GPU of eight has no port":       {8, func(n *portNode) { n.setUp(3, false) }, "3 port_down"},
		"one of four":                        {4, func(n *portNode) { n.setUp(3, false) }, "3 port_down"},
		"one of three":                       {3, func(n *portNode) { n.setUp(2, false) }, ""},
		"half are cabled":                    {4, func(n *portNode) { n.setUp(2, false); n.setUp(3, false) }, ""},
		"just after the boot":                {8, func(n *portNode) { n.setUp(3, false); n.setBooting(true) }, ""},
		"it looks for no link":               {8, func(n *portNode) { n.setUp(3, false); n.ports[3].Disabled = true }, ""},
		"another product":                    {8, func(n *portNode) { n.setUp(3, false); n.ports[3].Board = "MT_0000000834" }, ""},
		"unused second ports":                {8, func(n *portNode) { secondPorts(n, false) }, ""},
		"a dead one beside unused ones":      {8, func(n *portNode) { secondPorts(n, false); n.setUp(3, false) }, "3 port_down"},
		"a card cabled on its other port":    {8, func(n *portNode) { secondPorts(n, false); n.setUp(3, false); n.setUp(11, true) }, ""},
		"one of sixteen":                     {8, func(n *portNode) { secondPorts(n, true); n.setUp(11, false) }, "11 port_down"},
		"a spare beside a working one":       {9, func(n *portNode) { n.setUp(8, false); n.ports[8].NearestGPUs = n.ports[0].NearestGPUs }, ""},
		"a spare away from the GPUs":         {9, func(n *portNode) { n.setUp(8, false); n.ports[8].SharesSwitch = false }, ""},
		"no topology, and no sign of a link": {8, func(n *portNode) { noTopology(n); n.setUp(0, false) }, ""},
		"no topology, and it has had traffic": {8, func(n *portNode) {
			noTopology(n)
			n.setUp(0, false)
			n.count(device.PortReceived, 4096)
		}, "0 port_down"},
	} {
		n := newPortNode(t, c.cards)
		c.setUp(n)
		assert.Equal(t, c.want, n.collect(), name)
		for _, p := range n.last.Ports {
			assert.Equal(t, p.Up.Value || len(p.Health.Value.Holding) > 0, p.Health.OK, "%s: %s", name, p.Key)
		}
	}
}

func TestPortIsJudgedByItsPastUntilAnOperatorClearsIt(t *testing.T) {
	n := newPortNode(t, 1)
	n.collect()
	n.restart(true)
	n.setUp(0, false)
	n.setBooting(true)
	assert.Equal(t, "0 port_down", n.collect(), "it has been up in this boot")
	n.restart(true)
	assert.Equal(t, "0 port_down", n.collect())
	assert.Len(t, n.changes, 1)

	n.restart(false)
	assert.Empty(t, n.collect())
	assert.False(t, n.last.Ports[0].Health.OK, "a port that is coming up is not ok either")
	n.setBooting(false)
	assert.Equal(t, "0 port_down", n.collect())

	assert.False(t, n.clearPort("mlx5_9:1", "root", n.now))
	assert.True(t, n.clearPort("mlx5_0:1", "root", n.now))
	assert.Empty(t, n.collect())
	n.restart(false)
	assert.Empty(t, n.collect())
	n.setUp(0, true)
	n.collect()
	asked := n.now.Add(-time.Minute)
	n.setUp(0, false)
	n.collect()
	n.clearPort("mlx5_0:1", "root", asked)
	assert.Equal(t, "0 port_down", n.collect(), "the request is older than the fault")
}

func TestClearedPortIsNotBlamedAgainByItsPeers(t *testing.T) {
	n := newPortNode(t, 8)
	n.setUp(3, false)
	n.ports[5].Rate.Value = 25e9
	require.Equal(t, "3 port_down, 5 port_slow", n.collect())
	n.clearPort("mlx5_3:1", "root", n.now)
	n.clearPort("mlx5_5:1", "root", n.now)
	n.restart(false)
	assert.Empty(t, n.collect())
	n.ports[5].Rate.Value = 12.5e9
	assert.Equal(t, "5 port_slow drains", n.run(2*portInterval))
}

func TestMissingReadingNeitherRaisesNorClears(t *testing.T) {
	n := newPortNode(t, 2)
	n.collect()
	n.setUp(0, false)
	n.collect()
	n.ports[0], n.ports[1] = device.NewPort(n.ports[0].Address), device.NewPort(n.ports[1].Address)
	assert.Equal(t, "0 port_down", n.run(time.Hour))
	assert.False(t, n.last.Ports[1].Health.OK)
	n.ports = nil
	assert.Equal(t, "0 port_down", n.collect())
	assert.Len(t, n.last.Ports, 1)
}

func TestAdapterThatHasGoneDrainsUnlessItsDriverMayBeReloading(t *testing.T) {
	gone := func(presence device.PortPresence, which ...int) *portNode {
		n := newPortNode(t, 2)
		n.collect()
		for _, i := range which {
			n.ports[i] = device.NewPort(n.ports[i].Address)
			n.ports[i].Presence = presence
		}
		return n
	}
	assert.Equal(t, "0 port_down drains", gone(device.PortOffBus, 0).collect())
	assert.Equal(t, "0 port_down, 1 port_down", gone(device.PortUnlisted, 0, 1).run(time.Hour))
	n := gone(device.PortUnlisted, 0)
	assert.Equal(t, "0 port_down", n.run(5*time.Minute))
	assert.Equal(t, "0 port_down drains", n.collect())
	n.restart(true)
	assert.Equal(t, "0 port_down drains", n.collect())

	n = gone(device.PortUnlisted, 0, 1)
	n.setBooting(true)
	assert.Empty(t, n.collect())
	n = gone(device.PortReassigned, 0)
	assert.Empty(t, n.collect())
	assert.Len(t, n.last.Ports, 1)
	assert.Len(t, n.store.ExpectedPorts("", ""), 1)
	assert.Empty(t, n.changes)
}

func TestThirdFallIsOneLastingCondition(t *testing.T) {
	for name, fall := range map[string]func(*portNode){
		"seen and counted": func(n *portNode) { n.fall(portInterval) },
		"only counted":     func(n *portNode) { n.count(device.PortLinkDowned, 1); n.collect() },
		"only seen": func(n *portNode) {
			n.ports[0].Counts[device.PortLinkDowned].OK = false
			n.fall(portInterval)
		},
		"saturated": func(n *portNode) { n.fall(portInterval) },
		"RoCE":      func(n *portNode) { n.count(device.PortCarrierChanges, 2); n.collect() },
	} {
		n := newPortNode(t, 1)
		n.count(device.PortLinkDowned, map[bool]int64{false: 100, true: 255}[name == "saturated"])
		n.count(device.PortCarrierChanges, 7)
		n.ports[0].Ethernet = name == "RoCE"
		require.Empty(t, n.collect(), name)
		fall(n)
		fall(n)
		require.Empty(t, n.collect(), name)
		fall(n)
		require.Contains(t, n.collect(), "0 port_flapping", name)
		changes := len(n.changes)
		for range 10 {
			fall(n)
		}
		assert.Len(t, n.changes, changes, name)
		n.restart(true)
		assert.Equal(t, "0 port_flapping", n.run(11*time.Hour), name)
		assert.Empty(t, n.run(time.Hour), name)
	}
}

func TestFallBetweenTheReadingsOfStateAndCounterIsOneLongFall(t *testing.T) {
	var f falls
	read := func(at float64, up bool, count int64, fell bool, lastUp float64) {
		p := device.Port{Time: second(at), Up: device.Some(up)}
		p.Counts[device.PortLinkDowned] = device.Some(device.PortCount{Value: count, Time: second(at + 0.1)})
		f.note(&p, fell, second(lastUp))
	}
	read(0, true, 0, false, 0)
	read(10, true, 1, false, 0)
	read(20, false, 1, true, 10)
	read(200, true, 1, false, 10)
	assert.Len(t, f.Latest, 1)
	assert.Empty(t, f.Brief)
}

func TestOnlyBriefFallsThatKeepComingDrain(t *testing.T) {
	n := newPortNode(t, 1)
	n.collect()
	for range 2 {
		n.fall(20 * time.Second)
		require.Empty(t, n.run(10*time.Minute))
	}
	n.fall(20 * time.Second)
	assert.Equal(t, "0 port_flapping drains", n.run(10*time.Minute))

	n = newPortNode(t, 1)
	n.collect()
	for range 3 { // a switch reboots, and bounces its links as it starts
		n.fall(4 * time.Minute)
		n.fall(20 * time.Second)
		n.run(time.Hour)
	}
	assert.Equal(t, "0 port_flapping", n.collect())
}

func newRoCENode(t *testing.T) *portNode {
	t.Helper()
	n := newPortNode(t, 1)
	n.ports[0].Ethernet = true
	n.count(device.PortCarrierChanges, 2)
	n.collect()
	return n
}

func TestRoCEPortDrainsOnlyForFallsThatItsAdapterCounts(t *testing.T) {
	for downed, want := range []string{"0 port_flapping", "0 port_flapping drains"} {
		n := newRoCENode(t)
		for range 3 {
			n.count(device.PortCarrierChanges, 2)
			n.run(time.Minute) // a counter that stands at 0 is read that late
			n.count(device.PortLinkDowned, int64(downed))
			n.run(time.Hour)
		}
		assert.Equal(t, want, n.collect())
	}
}

func TestTuningARoCEInterfaceIsNoFlapping(t *testing.T) {
	n := newRoCENode(t)
	n.count(device.PortCarrierChanges, 3*2) // its MTU, its rings and its channels
	assert.Empty(t, n.run(time.Minute))
}

func TestPodsThatBorrowARoCEInterfaceMakeNoFalls(t *testing.T) {
	n := newRoCENode(t)
	for range 5 {
		for _, onHost := range []bool{false, true} {
			n.count(device.PortCarrierChanges, 1)
			n.ports[0].Counts[device.PortCarrierChanges].OK = onHost
			n.setUp(0, false)
			n.collect()
			n.ports[0].Counts[device.PortCarrierChanges].Value.Value++ // without making it readable
			n.setUp(0, true)
			require.Empty(t, n.run(time.Hour))
		}
	}
}

func TestLinkThatDiesOfItsErrorsKeepsItsDrain(t *testing.T) {
	n := newPortNode(t, 1)
	n.collect()
	n.count(device.PortSymbolErrors, 500)
	require.Equal(t, "0 port_errors drains", n.run(65*time.Minute))
	n.setUp(0, false)
	require.Equal(t, "0 port_down, 0 port_errors drains", n.run(3*time.Hour))
	n.setUp(0, true)
	assert.Equal(t, "0 port_errors drains", n.run(29*time.Minute))
	assert.Empty(t, n.run(2*time.Minute))
}

func TestErrorsOfAFallRaiseNothingWhileTheStateCannotBeRead(t *testing.T) {
	n := newPortNode(t, 1)
	n.collect()
	n.ports[0].Up = device.Opt[bool]{}
	n.count(device.PortLinkDowned, 1)
	n.count(device.PortSymbolErrors, 5000)
	assert.Empty(t, n.collect())
	n.setUp(0, true)
	assert.Empty(t, n.collect())
}

func TestRateThatOneReadingShowsAsALinkFallsCountsForNothing(t *testing.T) {
	for _, usual := range []float64{50e9, 25e9 / 8} {
		n := newPortNode(t, 1)
		n.ports[0].Rate.Value = usual
		n.collect()
		n.ports[0].Rate.Value = 40e9 / 8
		n.collect()
		n.setUp(0, false)
		assert.Equal(t, "0 port_down", n.collect())
		n.setUp(0, true)
		n.ports[0].Rate.Value = usual
		assert.Empty(t, n.collect())
	}
}

func TestEachErrorCounterAtItsLimitAndJustBelow(t *testing.T) {
	for counter, c := range map[device.PortCounter]struct {
		limit  int64
		drains string
	}{
		device.PortIntegrityErrors: {1, " drains"}, device.PortSymbolErrors: {121, " drains"}, device.PortRecoveries: {5, " drains"},
		device.PortOverruns: {1, ""}, device.PortReceiveErrors: {600, ""}, device.PortAckTimeouts: {60, ""},
		device.PortSlowRestarts: {600, ""}, device.PortDiscards: {6000, ""},
	} {
		n := newPortNode(t, 1)
		n.count(counter, 2*c.limit)
		require.Empty(t, n.collect(), "%s is from before we watched", counter)
		n.count(counter, c.limit-1)
		require.Empty(t, n.collect(), counter)
		n.count(counter, 1)
		require.Equal(t, "0 port_errors"+c.drains, n.collect(), counter)
		n.restart(true)
		assert.Equal(t, "0 port_errors"+c.drains, n.run(29*time.Minute), counter)
		assert.Empty(t, n.run(2*time.Minute), counter)
		assert.Len(t, n.changes, 2, counter)
	}
}

func TestSaturatedCounterIsNotQuietButHoldsOnlyItsOwnCondition(t *testing.T) {
	n := newPortNode(t, 1)
	n.count(device.PortOverruns, 15)
	require.Empty(t, n.collect())
	n.count(device.PortRecoveries, 5)
	require.Equal(t, "0 port_errors drains", n.collect())
	assert.Empty(t, n.run(time.Hour))

	n.count(device.PortSymbolErrors, 1<<20)
	n.collect()
	n.restart(true)
	assert.Equal(t, "0 port_errors drains", n.run(3*time.Hour))
	n.ports[0].Counts[device.PortSymbolErrors].Value.Value = 0
	assert.Empty(t, n.run(time.Hour))
}

func TestDayOfBackgroundErrorsRaisesAndSavesNothing(t *testing.T) {
	n := newPortNode(t, 1)
	n.collect()
	saved := n.savePorts()
	for minute := range 24 * 60 {
		n.count(device.PortTransmitted, 3e12)
		n.count(device.PortSymbolErrors, 1)
		n.count(device.PortReceiveErrors, 20)
		n.count(device.PortDiscards, 40)
		n.count(device.PortAckTimeouts, int64(minute%30))
		require.Empty(t, n.run(time.Minute))
	}
	assert.Empty(t, n.changes)
	assert.Equal(t, saved, n.savePorts())
}

func TestPortIsSlowAgainstItsPastOrMostOfItsLike(t *testing.T) {
	n := newPortNode(t, 1)
	n.collect()
	n.restart(false)
	n.ports[0].Rate.Value = 25e9
	assert.Equal(t, "0 port_slow drains", n.collect())
	assert.Equal(t, "it runs at 200 Gb/s, and has run at 400", n.changes[0].Verdict.Holding[0].Detail)
	n.ports[0].Board = "MT_0000000223"
	assert.Empty(t, n.collect(), "another product has taken its slot")

	for name, c := range map[string]struct {
		ports int
		setUp func(*portNode)
		want  string
	}{
		"one of four":       {4, func(*portNode) {}, "0 port_slow"},
		"one of three":      {3, func(*portNode) {}, ""},
		"two of four":       {4, func(n *portNode) { n.ports[1].Rate.Value = 25e9 }, ""},
		"a bond":            {9, func(n *portNode) { n.ports[0].Bond = true }, ""},
		"a storage adapter": {9, func(n *portNode) { n.ports[0].SharesSwitch = false }, ""},
	} {
		n := newPortNode(t, c.ports)
		n.ports[0].Rate.Value = 25e9
		c.setUp(n)
		assert.Equal(t, c.want, n.collect(), name)
	}

	n = newPortNode(t, 4)
	n.ports[0].Rate.Value = 25e9
	n.collect()
	n.setUp(1, false)
	assert.Equal(t, "0 port_slow, 1 port_down", n.collect())
	n.setUp(0, true)
	assert.Equal(t, "1 port_down", n.run(2*portInterval))
}

func TestBondThatLosesALinkIsSlowAndDoesNotDrain(t *testing.T) {
	n := newPortNode(t, 1)
	n.ports[0].Bond, n.ports[0].LinksUp = true, device.Some(1)
	require.Empty(t, n.collect())
	n.ports[0].LinksUp.Value = 2
	require.Empty(t, n.collect())
	n.ports[0].LinksUp.Value = 1
	assert.Equal(t, "0 port_slow", n.collect())
	n.ports[0].LinksUp.Value = 2
	assert.Empty(t, n.collect())
}

func TestBondWithALinkThatFlapsIsOneLastingCondition(t *testing.T) {
	n := newPortNode(t, 1)
	n.ports[0].Bond = true
	for i := range 11 {
		n.ports[0].LinksUp = device.Some(2 - i%2)
		n.run(time.Minute)
	}
	n.restart(true)
	assert.Equal(t, "0 port_slow", n.run(relapseHold))
	assert.Len(t, n.changes, 3, "it rises, clears, and rises to stay")
	assert.Empty(t, n.collect())
}

func TestAdapterThatKeepsLeavingFlapsAndDoesNotDrain(t *testing.T) {
	n := newPortNode(t, 2)
	n.collect()
	listed := n.ports[0]
	for _, want := range []string{"", "", "0 port_flapping"} {
		n.ports[0] = device.NewPort(listed.Address)
		n.ports[0].Presence = device.PortUnlisted
		n.collect()
		n.ports[0] = listed
		assert.Equal(t, want, n.run(time.Hour))
	}
}

func TestIgnoredConditionOfAPortDoesNotCount(t *testing.T) {
	n := newPortNode(t, 1)
	n.cfg.Ignored.Conditions = []device.ConditionName{device.ConditionPortDown}
	n.collect()
	n.setUp(0, false)
	assert.Empty(t, n.collect())
	assert.Empty(t, n.changes)
}

func TestLinesOfTheAdaptersDriver(t *testing.T) {
	const (
		first   = "mlx5_core 0000:01:00.0"
		stopped = first + ": poll_health:971:(pid 0): device's health compromised - reached miss count"
		timeout = first + " eth0: TX timeout detected"
		started = first + ": firmware version: 28.41.1000"
		leak    = " timeout. Will cause a leak of a command resource"
	)
	type lines = []kernellog.Record
	for name, c := range map[string]struct {
		lines lines
		want  string
	}{
		"stopped firmware":   {lines{{Text: stopped}}, "0 port_errors drains"},
		"a command":          {lines{{Text: first + ": wait_func:1137:(pid 91): CREATE_QP(0x500)" + leak}}, "0 port_errors drains"},
		"a monitor's query":  {lines{{Text: first + ": wait_func:1137:(pid 91): ACCESS_REG(0x805)" + leak}}, ""},
		"hardware":           {lines{{Text: first + ": print_health_info:439:(pid 0): synd 0x8: unrecoverable hardware error"}}, "0 port_errors drains"},
		"recovered":          {lines{{Text: stopped}, {Text: first + ": health recovery succeeded"}}, "0 port_errors"},
		"doubtful":           {lines{{Text: stopped, Doubtful: true}}, ""},
		"quoted":             {lines{{Text: "audit: name=" + stopped}, {Text: first + ": x\n" + stopped}}, ""},
		"another function":   {lines{{Text: strings.Replace(stopped, "00.0", "00.2", 1)}}, ""},
		"old":                {lines{{Text: stopped, Old: true}}, "0 port_errors"},
		"old, and restarted": {lines{{Text: stopped, Old: true}, {Text: started, Old: true}}, ""},
		"two timeouts":       {lines{{Text: timeout}, {Text: timeout}}, ""},
		"three timeouts":     {lines{{Text: timeout}, {Text: timeout}, {Text: timeout}}, "0 port_errors"},
		"old timeouts":       {slices.Repeat(lines{{Text: timeout, Old: true}}, 3), ""},
		"a hot module":       {lines{{Text: first + ": Port module event[error]: module 0, Cable error, High Temperature"}}, "0 port_errors"},
		"the slot's power":   {lines{{Text: first + ": mlx5_pcie_event:301:(pid 9): Detected insufficient power on the PCIe slot (27W)."}}, ""},
	} {
		n := newPortNode(t, 2)
		for _, line := range c.lines {
			if isAdapterLine(line.Text) {
				n.noteAdapterLine(line)
			}
		}
		assert.Equal(t, c.want, n.collect(), name)
	}

	for old, want := range map[bool]string{true: "", false: "0 port_errors drains"} {
		n := newPortNode(t, 1)
		n.noteAdapterLine(kernellog.Record{Text: stopped, Old: old})
		n.collect()
		n.restart(true)
		require.NotEmpty(t, n.run(time.Hour))
		n.count(device.PortTransmitted, 4096)
		assert.Equal(t, want, n.collect(), "traffic ends only a fault that nobody watched")
		n.clearPort("mlx5_0:1", "root", n.now)
		assert.Empty(t, n.collect())
	}
}

func BenchmarkAssessNinePorts(b *testing.B) {
	n := newPortNode(b, 9)
	n.collect()
	b.ReportAllocs()
	for b.Loop() {
		n.store.ExpectedPorts("", "")
		n.collect()
		n.savePorts()
	}
}
