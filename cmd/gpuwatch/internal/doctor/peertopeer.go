package doctor

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Notes returns the notes on the GPUs' settings, and on what stands in the way of peer-to-peer traffic over PCIe.
func Notes(ctx context.Context, host Host, snapshot *device.Snapshot) []Note {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	ofHost, answered := blocking.Call(ctx, new(blocking.Runner), func() []Note { return peerToPeerNotes(host.Root, snapshot) })
	if !answered {
		ofHost = []Note{{"sysfs", "ACS, the IOMMU and nvidia-peermem are not known: " + errNoAnswer.Error(), noAnswerFix}}
	}
	return append(append([]Note{}, settingNotes(snapshot.Devices, host.Boards)...), ofHost...)
}

func peerToPeerNotes(root string, snapshot *device.Snapshot) (notes []Note) {
	hasPeers := snapshot.GPUCount.Value > 1 || len(snapshot.Ports) > 0
	// A virtual machine needs both ACS and the IOMMU, and does not see the real ones.
	if hasPeers && slices.ContainsFunc(snapshot.Devices, func(dev device.Device) bool { return dev.BareMetal }) {
		dirs := deviceDirs(root, snapshot)
		notes = append(acsNotes(dirs), iommuNotes(dirs)...)
	}
	if len(snapshot.Ports) > 0 && lacksPeerMemory(root) {
		notes = append(notes, Note{
			"peermem", "nvidia-peermem is not loaded, so GPUDirect RDMA works only through DMA-BUF",
			"If your jobs do not use DMA-BUF, run modprobe nvidia-peermem.",
		})
	}
	return notes
}

// deviceDirs returns the directory of each GPU and adapter. Those of the bridges above one are its parents.
func deviceDirs(root string, snapshot *device.Snapshot) (dirs []string) {
	add := func(id *device.Identity) {
		if id.BusID == "" {
			return
		}
		dir, err := filepath.EvalSymlinks(filepath.Join(root, "sys/bus/pci/devices", device.SysfsAddress(id.BusID)))
		if err == nil && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	for i := range snapshot.Devices {
		add(&snapshot.Devices[i].Identity)
	}
	for i := range snapshot.Ports {
		add(&snapshot.Ports[i].Identity)
	}
	return dirs
}

// These are from the kernel's pci_regs.h.
const (
	// A user who is not root is given only the header of a configuration space.
	configHeaderSize = 64
	extendedStart    = 0x100
	configSize       = 0x1000

	acsID      = 0x0d
	acsControl = 6
	// acsIsolation is source validation, and the redirection of requests and of completions.
	acsIsolation = 0x1 | 0x4 | 0x8
)

func acsNotes(dirs []string) (notes []Note) {
	var bridges, isolating []string
	for _, dir := range dirs {
		for dir = filepath.Dir(dir); device.BusID(filepath.Base(dir)) != ""; dir = filepath.Dir(dir) {
			bridges = append(bridges, dir)
		}
	}
	slices.Sort(bridges)
	forbidden := false
	for _, bridge := range slices.Compact(bridges) {
		config := readConfig(bridge)
		if forbidden = forbidden || len(config) == configHeaderSize; acsControlOf(config)&acsIsolation != 0 {
			isolating = append(isolating, filepath.Base(bridge))
		}
	}
	if len(isolating) > 0 {
		notes = append(notes, Note{
			"ACS", "on at " + strings.Join(isolating, ", ") + ", which can send peer-to-peer traffic through the CPU",
			"Turn it off in the BIOS, unless the node runs virtual machines or its maker asks for it.",
		})
	}
	if forbidden {
		notes = append(notes, Note{"ACS", "not known, since only root may read it", "Run sudo gpuwatch doctor."})
	}
	return notes
}

// readConfig returns as much of a configuration space as can be read.
func readConfig(dir string) []byte {
	file, err := os.Open(filepath.Join(dir, "config"))
	if err != nil {
		return nil
	}
	defer file.Close()
	config, _ := io.ReadAll(io.LimitReader(file, configSize))
	return config
}

// acsControlOf follows the list of extended capabilities. It returns 0 if ACS is not among them.
func acsControlOf(config []byte) uint16 {
	const shortestCapability = 8
	at := extendedStart
	for range configSize / shortestCapability { // a damaged list can be a loop
		if at < extendedStart || at+shortestCapability > len(config) {
			break
		}
		header := binary.LittleEndian.Uint32(config[at:])
		if header&0xffff == acsID {
			return binary.LittleEndian.Uint16(config[at+acsControl:])
		}
		at = int(header >> 20 & 0xffc)
	}
	return 0
}

// iommuNotes goes by each device's own group. Its type is "identity" in passthrough mode, and DMA or DMA-FQ otherwise.
func iommuNotes(dirs []string) []Note {
	translated := 0
	for _, dir := range dirs {
		if kind, err := os.ReadFile(filepath.Join(dir, "iommu_group/type")); err == nil && strings.HasPrefix(string(kind), "DMA") {
			translated++
		}
	}
	if translated == 0 {
		return nil
	}
	return []Note{{
		"IOMMU", fmt.Sprintf("translates for %d of %d GPUs and adapters, which can slow peer-to-peer traffic", translated, len(dirs)),
		"Boot with iommu=pt, unless the node's maker asks for translation.",
	}}
}

// lacksPeerMemory is false if sysfs shows no modules at all. nv_peer_mem is the module's forerunner.
func lacksPeerMemory(root string) bool {
	modules, err := os.ReadDir(filepath.Join(root, "sys/module"))
	return err == nil && !slices.ContainsFunc(modules, func(m os.DirEntry) bool {
		return m.Name() == "nvidia_peermem" || m.Name() == "nv_peer_mem"
	})
}
