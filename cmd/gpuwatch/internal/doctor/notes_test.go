//go:build linux

package doctor

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/pcie/pcietest"
)

// machine is three like GPUs on bare metal, with nothing to note. The first shares a switch with a port.
type machine struct {
	pcietest.Tree
	device.Snapshot
	boards [3]device.BoardInfo
}

const rootPort, switchPort, otherPort = "0000:15:01.0", "0000:17:01.0", "0000:17:02.0"

func newMachine(t *testing.T) *machine {
	t.Helper()
	m := &machine{Tree: pcietest.Tree{T: t, Root: t.TempDir()}}
	upstream := pcietest.Bridge("0000:16:00.0")
	m.Add(pcietest.Bridge(rootPort), upstream, pcietest.Bridge("0000:17:00.0"), pcietest.GPU("0000:18:00.0"))
	m.Add(upstream, pcietest.Bridge(switchPort), pcietest.Adapter("0000:19:00.0"))
	m.Add(upstream, pcietest.Bridge(otherPort))
	m.Ports = []device.Port{device.NewPort(device.PortAddress{Adapter: "mlx5_0", BusID: "00000000:19:00.0", Number: 1})}
	m.GPUCount, m.Devices = device.Some(3), make([]device.Device, 3)
	for i := range m.Devices {
		m.Devices[i].Identity = device.Identity{Index: i, Name: "H100", Firmware: "96.1", BareMetal: true, BusID: fmt.Sprintf("00000000:%d8:00.0", i+1)}
		m.Devices[i].Put(device.PowerLimit, 700)
		on := device.Some(true)
		m.boards[i] = device.BoardInfo{Persistence: on, ECC: on, PendingECC: on, GraphicsClock: device.Some(1980e6), MemoryClock: device.Some(2619e6)}
	}
	m.put(filepath.Join(m.Root, "sys/module/nvidia_peermem/refcnt"), nil)
	return m
}

func (m *machine) put(path string, content []byte) {
	require.NoError(m.T, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(m.T, os.WriteFile(path, content, 0o600))
}

// setACS gives a bridge the capability after that of AER, and lets so many bytes of its configuration be read.
func (m *machine) setACS(bridge string, control uint16, readable int) {
	config := make([]byte, 4096)
	binary.LittleEndian.PutUint32(config[0x100:], 0x148<<20|1<<16|0x01)
	binary.LittleEndian.PutUint32(config[0x148:], 1<<16|0x0d)
	binary.LittleEndian.PutUint16(config[0x14c:], 0x5f)
	binary.LittleEndian.PutUint16(config[0x14e:], control)
	m.put(filepath.Join(m.Dir(bridge), "config"), config[:readable])
}

func (m *machine) setIOMMU(kind string) {
	m.put(filepath.Join(m.Dir("0000:18:00.0"), "iommu_group/type"), []byte(kind+"\n"))
}

func (m *machine) unloadPeerMemory() {
	require.NoError(m.T, os.RemoveAll(filepath.Join(m.Root, "sys/module/nvidia_peermem")))
}

func TestEachNoteHasAnInputThatGivesItAndOneThatDoesNot(t *testing.T) {
	off := device.Some(false)
	for name, c := range map[string]struct {
		edit func(*machine)
		says string
	}{
		"ACS on":                {func(m *machine) { m.setACS(rootPort, 0x1d, 4096); m.setACS(switchPort, 0x1d, 4096) }, "ACS: on at 0000:15:01.0, 0000:17:01.0, which"},
		"ACS offered but off":   {func(m *machine) { m.setACS(switchPort, 0, 4096) }, ""},
		"ACS on another branch": {func(m *machine) { m.setACS(otherPort, 0x1d, 4096) }, ""},
		"ACS without root":      {func(m *machine) { m.setACS(switchPort, 0x1d, 64) }, "ACS: not known"},
		"a configuration cut":   {func(m *machine) { m.setACS(switchPort, 0x1d, 0x14e) }, ""},
		"a list that loops": {func(m *machine) {
			m.put(filepath.Join(m.Dir(switchPort), "config"), append(make([]byte, 0x100), 1, 0, 1, 0x10, 0, 0, 0, 0))
		}, ""},
		"a virtual machine": {func(m *machine) {
			m.setACS(switchPort, 0x1d, 4096)
			m.setIOMMU("DMA")
			for i := range m.Devices {
				m.Devices[i].BareMetal = false
			}
		}, ""},
		"one GPU and no port":    {func(m *machine) { m.setIOMMU("DMA"); m.GPUCount, m.Ports = device.Some(1), nil }, ""},
		"an IOMMU":               {func(m *machine) { m.setIOMMU("DMA-FQ") }, "IOMMU: translates for 1 of 2"},
		"IOMMU passthrough":      {func(m *machine) { m.setIOMMU("identity") }, ""},
		"no peermem":             {(*machine).unloadPeerMemory, "peermem: nvidia-peermem is not loaded"},
		"no peermem and no port": {func(m *machine) { m.unloadPeerMemory(); m.Ports = nil }, ""},
		"no sysfs":               {func(m *machine) { m.Root = t.TempDir() }, ""},

		"no persistence":     {func(m *machine) { m.boards[0].Persistence, m.boards[2].Persistence = off, off }, "persistence: off on GPU 0, 2,"},
		"ECC off":            {func(m *machine) { m.boards[1].ECC, m.boards[1].PendingECC = off, off }, "ECC: off on GPU 1, so"},
		"ECC to come on":     {func(m *machine) { m.boards[1].ECC = off }, "ECC: off on GPU 1 until"},
		"ECC to go off":      {func(m *machine) { m.boards[1].PendingECC = off }, "ECC: goes off on GPU 1"},
		"nothing is known":   {func(m *machine) { m.boards[1], m.Devices[1].Firmware = device.BoardInfo{}, "" }, ""},
		"another VBIOS":      {func(m *machine) { m.Devices[1].Firmware = "96.2" }, "VBIOS: like GPUs differ: 96.1 on GPU 0, 2; 96.2 on GPU 1"},
		"another model":      {func(m *machine) { m.Devices[1].Firmware, m.Devices[1].Name = "92", "A100" }, ""},
		"another part":       {func(m *machine) { m.Devices[1].Firmware, m.boards[1].PartNumber = "96.2", "692" }, ""},
		"a lower limit":      {func(m *machine) { m.Devices[2].Put(device.PowerLimit, 450) }, "power limit: like GPUs differ: 700 W on GPU 0, 1; 450 W on GPU 2"},
		"a limit not known":  {func(m *machine) { m.Devices[2].Drop(device.PowerLimit) }, ""},
		"a lower app. clock": {func(m *machine) { m.boards[2].GraphicsClock.Value = 1410e6 }, "; 1410 MHz with memory at 2619 MHz on GPU 2"},
	} {
		m := newMachine(t)
		c.edit(m)
		host := Host{Root: m.Root, Boards: Boards{}}
		for i, board := range m.boards {
			host.Boards[i] = Board{BoardInfo: board}
		}
		if notes := Notes(t.Context(), host, &m.Snapshot); c.says == "" {
			assert.Empty(t, notes, name)
		} else if assert.Len(t, notes, 1, name) {
			assert.Contains(t, notes[0].Name+": "+notes[0].Detail, c.says, name)
		}
	}
}
