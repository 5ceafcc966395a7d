package network

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/network/networktest"
	"github.com/otelcol-gpu/otelcol-gpu/internal/pcie/pcietest"
)

// host is eight GPUs and nine adapters, with a reader.
type host struct {
	*pcietest.Node
	t        testing.TB
	adapters []*networktest.Adapter
	devices  []device.Device
	expected []device.PortAddress
	reader   *Reader
}

func newHost(t testing.TB) *host {
	t.Helper()
	root := t.TempDir()
	h := &host{Node: pcietest.H100Node(t, root), t: t, reader: NewReader(root)}
	h.adapters = networktest.AddAll(t, root, h.Adapters)
	for i, address := range h.GPUs {
		h.devices = append(h.devices, device.Device{Identity: device.Identity{Key: device.Key(fmt.Sprint("gpu", i)), BusID: device.BusID(address)}})
	}
	return h
}

// read returns the ports by key. It reads twice, so that a busy machine gives the same as an idle one.
func (h *host) read() map[device.Key]device.Port {
	h.reader.Read(h.t.Context(), h.devices, h.expected)
	h.reader.Wait(h.t.Context())
	ports := map[device.Key]device.Port{}
	for _, p := range h.reader.Read(h.t.Context(), h.devices, h.expected) {
		require.NotContains(h.t, ports, p.Key)
		ports[p.Key] = p
	}
	h.reader.Wait(h.t.Context())
	return ports
}

func (h *host) expectAll() {
	for _, p := range h.read() {
		h.expected = append(h.expected, p.Address)
	}
}

// beside adds an adapter as another function of an existing one's card.
func (h *host) beside(address, name string, function int) (*networktest.Adapter, string) {
	sibling := fmt.Sprint(address[:len(address)-1], function)
	h.AddAt(filepath.Join(filepath.Dir(h.Dir(address)), sibling), pcietest.Adapter(sibling))
	return networktest.Add(h.t, h.Root, name, sibling), sibling
}

// block makes a file's reads hang until the test ends.
func (h *host) block(path string) {
	require.NoError(h.t, os.RemoveAll(path))
	require.NoError(h.t, syscall.Mkfifo(path, 0o600))
	h.t.Cleanup(func() {
		writer, err := os.OpenFile(path, os.O_RDWR, 0)
		require.NoError(h.t, err)
		require.NoError(h.t, os.Remove(path))
		require.NoError(h.t, writer.Close())
	})
}

func TestFirstReadHasStateRateAndTrafficInBytes(t *testing.T) {
	h := newHost(t)
	h.adapters[2].Count("port_xmit_data", 230442669431839)
	h.adapters[2].Count("port_rcv_data", 1)
	h.adapters[2].Count("symbol_error", 7)
	h.adapters[2].Count("local_ack_timeout_err", 3)
	before := time.Now()
	ports := h.reader.Read(t.Context(), h.devices, nil)
	require.Len(t, ports, 9)
	p := ports[2]
	assert.Equal(t, device.Identity{
		Key: "mlx5_2:1", Kind: device.NetworkPort, Name: "mlx5_2:1", Index: -1, BusID: "00000000:3B:00.0", Model: "MT4129", Firmware: "28.41.1000",
	}, p.Identity)
	assert.Equal(t, device.Some(true), p.Up)
	assert.Equal(t, device.Some(50e9), p.Rate)
	assert.WithinRange(t, p.Time, before, time.Now())
	for counter, want := range map[device.PortCounter]int64{
		device.PortTransmitted: 921770677727356, device.PortReceived: 4, device.PortSymbolErrors: 7, device.PortAckTimeouts: 3,
	} {
		assert.Equal(t, want, p.Counts[counter].Value.Value, counter)
	}
}

func TestGarbledFileCostsOnlyItsOwnValue(t *testing.T) {
	h := newHost(t)
	for i, text := range []string{"", "N/A (no PMA)", "-1", "18446744073709551615", "4: \x00", "NaN Gb/sec", "0 Gb/sec (0X)"} {
		h.adapters[0].Write("ports/1/state", text)
		h.adapters[1].Write("ports/1/rate", text)
		h.adapters[2].Write("ports/1/counters/port_rcv_data", text)
		ports := h.read()
		assert.False(t, ports["mlx5_0:1"].Up.OK || ports["mlx5_0:1"].Rate.OK, i)
		assert.True(t, ports["mlx5_1:1"].Up.Value && !ports["mlx5_1:1"].Rate.OK, i)
		assert.False(t, ports["mlx5_2:1"].Counts[device.PortReceived].OK, i)
		assert.True(t, ports["mlx5_2:1"].Counts[device.PortTransmitted].OK, i)
	}
	h.adapters[2].Count("port_rcv_data", 1<<32-1)
	assert.False(t, h.read()["mlx5_2:1"].Counts[device.PortReceived].OK, "a counter of 32 bits has stopped")
	assert.Equal(t, device.Some(2.5e9/8), parseRate("2.5 Gb/sec (1X SDR)"))
}

func TestPortThatIsNotUpHasNoRate(t *testing.T) {
	h := newHost(t)
	h.adapters[0].Down()
	h.adapters[1].Write("ports/1/state", "2: INIT")
	h.adapters[2].Down()
	h.adapters[2].Write("ports/1/phys_state", "3: Disabled")
	ports := h.read()
	for i, want := range [][2]bool{{false, false}, {true, false}, {false, true}} {
		p := ports[device.Key(fmt.Sprintf("mlx5_%d:1", i))]
		assert.Equal(t, device.Some(false), p.Up)
		assert.False(t, p.Rate.OK)
		assert.Equal(t, want, [2]bool{p.Linked, p.Disabled})
	}
}

func TestOnlyPortsThatServeGPUsAreRead(t *testing.T) {
	h := newHost(t)
	h.adapters[0].Write("ports/1/link_layer", "Ethernet")
	h.adapters[8].Write("ports/1/link_layer", "Ethernet") // it has a switch of its own
	for port := 2; port < 5; port++ {
		h.adapters[0].Write(fmt.Sprintf("ports/%d/link_layer", port), "Ethernet") // representors
	}
	_, vf := h.beside(h.Adapters[1], "mlx5_vf", 2)
	networktest.Link(t, h.Dir(vf)+"/physfn", h.Dir(h.Adapters[1]))
	networktest.Add(t, h.Root, "smi0", h.Adapters[1])
	networktest.Add(t, h.Root, "rxe0", "").Write("parent", "eth0")
	h.adapters[4].Write("ports/1/link_layer", "Unknown")
	h.adapters[5].Write("board_id", "MT_0000001121")
	h.Write(h.Adapters[6], "vpd", "\x82\x10\x00mezz\x90VA\x20MLX:MN=MLNX:SMDL=SW_MNG:MODL=C7010Z")
	h.beside(h.Adapters[6], "mlx5_unmarked", 1)
	h.Write(h.Adapters[7], "vpd", "\x82\x10\x00adapter\x90VA\x20MLX:MN=MLNX:MODL=CX755106A")
	networktest.Add(t, h.Root, "mlx5_bond_0", "").Write("ports/1/link_layer", "Ethernet") // nothing shows its place

	var keys []device.Key
	for key := range h.read() {
		keys = append(keys, key)
	}
	assert.ElementsMatch(t, []device.Key{"mlx5_0:1", "mlx5_1:1", "mlx5_2:1", "mlx5_3:1", "mlx5_7:1", "mlx5_bond_0:1"}, keys)
}

func TestVirtualMachineHasItsPassedThroughFunctions(t *testing.T) {
	h := &host{t: t, Node: &pcietest.Node{Tree: &pcietest.Tree{T: t, Root: t.TempDir()}}}
	h.reader = NewReader(h.Root)
	// Hyper-V gives each function a domain of its own, so only the NUMA node relates them.
	for node, address := range []string{"0001:00:00.0", "0002:00:00.0"} {
		gpu := pcietest.GPU(address)
		gpu.NUMANode = node
		h.Add(gpu)
		h.devices = append(h.devices, device.Device{Identity: device.Identity{Key: device.Key(fmt.Sprint("gpu", node)), BusID: device.BusID(address)}})
	}
	h.Add(pcietest.Adapter("0101:00:00.0"))
	h.Add(pcietest.Adapter("5a2c:00:02.0"))
	networktest.Add(t, h.Root, "mlx5_ib0", "0101:00:00.0")
	networktest.Add(t, h.Root, "mlx5_an0", "5a2c:00:02.0").Write("ports/1/link_layer", "Ethernet")
	ports := h.read()
	require.Len(t, ports, 1)
	assert.Equal(t, []device.Key{"gpu0"}, ports["mlx5_ib0:1"].NearestGPUs)
	assert.False(t, ports["mlx5_ib0:1"].SharesSwitch)
}

func TestNearestGPUsOutlastALostGPUAndAStoppedDriver(t *testing.T) {
	h := newHost(t)
	check := func() {
		ports := h.read()
		assert.Equal(t, []device.Key{"gpu5"}, ports["mlx5_5:1"].NearestGPUs)
		assert.True(t, ports["mlx5_5:1"].SharesSwitch)
		assert.Equal(t, []device.Key{"gpu0", "gpu1", "gpu2", "gpu3"}, ports["mlx5_8:1"].NearestGPUs)
		assert.False(t, ports["mlx5_8:1"].SharesSwitch)
	}
	check()
	require.NoError(t, os.RemoveAll(h.Dir(h.GPUs[5])))
	h.adapters[0].Remove() // everything is looked up again
	h.devices = nil
	check()
}

func TestWhatHasBecomeOfAnAdapterThatIsNoLongerListed(t *testing.T) {
	h := newHost(t)
	h.beside(h.Adapters[4], "mlx5_second", 1)
	h.expectAll()
	for _, a := range h.adapters[:5] {
		a.Remove()
	}
	require.NoError(t, os.Remove(filepath.Join(h.Root, "sys/bus/pci/devices", h.Adapters[1])))
	networktest.Link(t, h.Dir(h.Adapters[2])+"/driver", h.Root+"/sys/bus/pci/drivers/vfio-pci")
	require.NoError(t, os.Mkdir(h.Dir(h.Adapters[3])+"/infiniband_verbs", 0o750))
	require.NoError(t, os.Remove(h.Root+"/sys/class/infiniband/mlx5_second"))
	networktest.Add(t, h.Root, "mlx5_bond_0", h.Adapters[4])
	ports := h.read()
	for key, want := range map[device.Key]device.PortPresence{
		"mlx5_0:1": device.PortUnlisted, "mlx5_1:1": device.PortOffBus, "mlx5_2:1": device.PortReassigned,
		"mlx5_3:1": device.PortReassigned, "mlx5_second:1": device.PortReassigned, "mlx5_bond_0:1": device.PortListed,
	} {
		if assert.Contains(t, ports, key) {
			assert.Equal(t, want, ports[key].Presence, key)
		}
	}
	assert.NotContains(t, ports, device.Key("mlx5_4:1"), "it has only been renamed")

	require.NoError(t, os.RemoveAll(h.Root+"/sys/class"))
	assert.Empty(t, h.read(), "a folder that is not mounted says nothing of any adapter")
}

func TestAdapterThatIsMissingIsNotTakenForTheOneWithItsName(t *testing.T) {
	h := newHost(t)
	h.expectAll()
	h.adapters[7].Remove()
	h.adapters[8].Remove()
	networktest.Add(t, h.Root, "mlx5_7", h.Adapters[8])
	ports := h.read()
	assert.Len(t, ports, 9)
	assert.Equal(t, "00000000:71:00.0", ports["mlx5_7:1"].BusID)
	assert.Equal(t, device.PortUnlisted, ports["mlx5_7:1@00000000:DC:00.0"].Presence)
}

func TestPortHasMovedOnlyIfItsNameIsUpInANewPlace(t *testing.T) {
	h := newHost(t)
	h.expected = []device.PortAddress{{Adapter: "mlx5_0", BusID: "00000000:01:00.0", Number: 1}}
	const old = device.Key("mlx5_0:1@00000000:01:00.0")
	assert.Equal(t, device.PortReassigned, h.read()[old].Presence)
	h.adapters[0].Down()
	assert.Equal(t, device.PortOffBus, h.read()[old].Presence, "a spare has taken its name")
	h.adapters[0].Write("ports/1/state", "")
	assert.NotContains(t, h.read(), old)
}

func TestBondCountsItsLinks(t *testing.T) {
	h := newHost(t)
	h.adapters[0].Write("ports/1/link_layer", "Ethernet")
	second, address := h.beside(h.Adapters[0], "mlx5_second", 1)
	bond := h.Root + "/sys/devices/virtual/net/bond0"
	require.NoError(t, os.MkdirAll(bond+"/bonding", 0o750))
	for i, function := range []string{h.Adapters[0], address} {
		netdev := fmt.Sprint(h.Dir(function), "/net/eth", i)
		networktest.Link(t, netdev+"/master", bond)
		networktest.Link(t, netdev+"/device", h.Dir(function))
		networktest.Link(t, fmt.Sprint(bond, "/lower_eth", i), netdev)
		h.Write(function, fmt.Sprintf("net/eth%d/operstate", i), "up")
		h.Write(function, fmt.Sprintf("net/eth%d/carrier_changes", i), "2")
	}
	p := h.read()["mlx5_0:1"]
	assert.False(t, p.Bond, "each link still has an adapter of its own")
	assert.Equal(t, int64(2), p.Counts[device.PortCarrierChanges].Value.Value)

	second.Remove()
	assert.Equal(t, device.Some(2), h.read()["mlx5_0:1"].LinksUp)
	h.Write(address, "net/eth1/operstate", "down")
	p = h.read()["mlx5_0:1"]
	assert.True(t, p.Bond)
	assert.Equal(t, device.Some(1), p.LinksUp)
}

func TestQuietCountersAreReadSeldomButAtOnceAfterNews(t *testing.T) {
	h := newHost(t)
	a, e := &adapter{}, resolve(filepath.Dir(h.adapters[0].Entry), "mlx5_0")
	round := func() [device.NumPortCounters]device.Opt[device.PortCount] {
		<-a.begin(e, true)
		_, ports := a.last(e)
		return ports[0].Counts
	}
	round()
	h.adapters[0].Count("symbol_error", 1)
	for range quietRounds - 1 {
		assert.Zero(t, round()[device.PortSymbolErrors].Value.Value)
	}
	assert.Equal(t, int64(1), round()[device.PortSymbolErrors].Value.Value)

	h.adapters[0].Count("symbol_error", 2)
	h.adapters[0].Count("link_downed", 1)
	assert.Equal(t, int64(1), round()[device.PortLinkDowned].Value.Value, "an error has risen")
	h.adapters[0].Count("port_rcv_errors", 5)
	h.adapters[0].Down()
	assert.Equal(t, int64(5), round()[device.PortReceiveErrors].Value.Value, "the port has gone down")
}

func TestBlockedFilesHideNothingElseAndCostOneGoroutineEach(t *testing.T) {
	h := newHost(t)
	h.block(h.adapters[0].Dir + "/ports/1/state")
	h.block(h.adapters[1].Dir + "/ports/1/counters/port_rcv_data")
	h.block(h.adapters[2].Dir + "/fw_ver")
	h.block(h.Dir(h.GPUs[0]) + "/numa_node")
	before := runtime.NumGoroutine()
	h.read()
	h.adapters[1].Down()
	h.adapters[3].Down()
	for range 20 {
		h.read()
	}
	ports := h.read()
	assert.Len(t, ports, 8)
	assert.False(t, ports["mlx5_0:1"].Up.OK)
	assert.Equal(t, device.Some(false), ports["mlx5_1:1"].Up)
	assert.Equal(t, device.Some(false), ports["mlx5_3:1"].Up)
	assert.Equal(t, []device.Key{"gpu3"}, ports["mlx5_3:1"].NearestGPUs)
	assert.Eventually(t, func() bool { return runtime.NumGoroutine() <= before+4+1 }, 5*time.Second, time.Millisecond) // 1 is Eventually's
}

func TestValuesFromBeforeABlockedReadKeepTheirTimeAndAreGivenUp(t *testing.T) {
	h := newHost(t)
	h.read()
	h.block(h.adapters[0].Dir + "/ports/1/state")
	blocked := time.Now()
	p := h.read()["mlx5_0:1"]
	assert.True(t, p.Up.Value)
	assert.True(t, p.Time.Before(blocked))
	assert.Empty(t, h.reader.Blocked())

	h.reader.adapters["mlx5_0"].states.since.Store(new(blocked.Add(-longestRead)))
	p = h.read()["mlx5_0:1"]
	assert.False(t, p.Up.OK || p.Rate.OK || p.Counts[device.PortReceived].OK)
	assert.Equal(t, []string{"mlx5_0"}, h.reader.Blocked())
}

func TestPortsMayStillBeComingUpForTenMinutes(t *testing.T) {
	for uptime, want := range map[string]bool{"590.12 9000.50": true, "600.12 9000.50": false, "soon": false} {
		h := newHost(t)
		require.NoError(t, os.Mkdir(h.Root+"/proc", 0o750))
		require.NoError(t, os.WriteFile(h.Root+"/proc/uptime", []byte(uptime+"\n"), 0o600))
		assert.Equal(t, want, h.read()["mlx5_0:1"].Booting, uptime)
	}
}

// The files are plain ones, so this leaves out the time that an adapter's driver and firmware take.
func BenchmarkRead(b *testing.B) {
	run := func(name string, h *host) {
		b.Run(name, func(b *testing.B) {
			cpu := func() time.Duration {
				var usage syscall.Rusage
				require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
				return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
			}
			h.read()
			b.ReportAllocs()
			before := cpu()
			for b.Loop() {
				h.reader.Read(b.Context(), h.devices, h.expected)
			}
			b.ReportMetric(float64((cpu()-before).Microseconds())/float64(b.N), "cpu-µs/op")
		})
	}
	h := newHost(b)
	h.expectAll()
	run("nine ports", h)
	run("no InfiniBand", &host{t: b, devices: h.devices, reader: NewReader(b.TempDir())})
}
