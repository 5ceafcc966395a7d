package network

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// entry is what the links of an entry in sys/class/infiniband say. Finding that out opens no file.
type entry struct {
	name, dir string
	// function is the directory of the adapter's PCI function. It and the next two are empty if sysfs does not show that.
	function, busID string
	path            []string
	// virtual is true for a device that has no port of its own.
	virtual bool
}

func resolve(class, name string) *entry {
	e := &entry{name: device.Text(name, device.MaxName), dir: filepath.Join(class, name)}
	own, _ := filepath.EvalSymlinks(e.dir)
	e.function, _ = filepath.EvalSymlinks(e.dir + "/device")
	e.busID, e.path = device.BusID(filepath.Base(e.function)), pciPath(e.function)

	// Software devices, such as rxe and siw, name the interface that they run over as their parent.
	software := strings.Contains(own, "/devices/virtual/") || exists(e.dir+"/parent")
	// In a virtual machine a function that was passed through has no physfn, and so counts as an adapter.
	subfunction := exists(e.dir+"/device/physfn") || strings.Contains(filepath.Base(e.function), ".sf.")
	// An SMI device gives a subnet manager the planes of another device's port. Only its customary name shows that.
	e.virtual = software || subfunction || strings.HasPrefix(name, "smi")
	return e
}

func (e *entry) address(port int) device.PortAddress {
	return device.PortAddress{Adapter: e.name, BusID: e.busID, Number: port}
}

// description is what seldom changes of an adapter.
type description struct {
	model, board, firmware string
	numa                   device.Opt[int]
	// managesSwitches is true for the bridge through which an HGX B200 or B300 reaches its NVSwitches.
	managesSwitches bool
	bond            bool
	// bondLinks has the directory of each network interface in the bond.
	bondLinks []string
	ports     []portFiles
	// complete is false if the ports could not all be told apart, as while the kernel is still adding them.
	complete bool
}

// portFiles says where a port's files are.
type portFiles struct {
	number                 int
	ethernet               bool
	state, physState, rate string
	// counters has "" for one that this sort of port lacks.
	counters [device.NumPortCounters]string
}

// switchBridges has the board ids of the bridges on HGX B200 and B300, as scitix/sichek lists them.
var switchBridges = []string{"MT_0000001121", "NVD0000000079"}

// describe reads an adapter's description. last is the one before, or nil.
func describe(e *entry, last *description) *description {
	text := func(file string) string { return device.Text(attribute(e.dir+"/"+file), device.MaxName) }
	d := &description{
		model: text("hca_type"), board: text("board_id"), firmware: text("fw_ver"),
		numa: parseNUMANode(attribute(e.dir + "/device/numa_node")),
	}
	interfaces, _ := os.ReadDir(e.dir + "/device/net")
	var netdev string
	if len(interfaces) > 0 {
		netdev = e.dir + "/device/net/" + interfaces[0].Name()
		d.bondLinks = bondLinks(netdev)
	}
	d.bond = len(d.bondLinks) > 0 || strings.Contains(e.name, "_bond")
	if len(interfaces) != 1 || d.bond {
		netdev = "" // it may not be the port's
	}
	d.listPorts(e.dir, netdev)

	switch {
	case slices.Contains(switchBridges, d.board):
		d.managesSwitches = true
	case last != nil:
		d.managesSwitches = last.managesSwitches
	case len(d.ports) > 0 && !d.ports[0].ethernet:
		d.managesSwitches = marksSwitchBridge(e.dir + "/device/vpd")
	}
	return d
}

func (d *description) listPorts(dir, netdev string) {
	ports, _ := os.ReadDir(dir + "/ports")
	d.complete = len(ports) > 0
	for _, port := range ports {
		number, err := strconv.Atoi(port.Name())
		if err != nil {
			continue
		}
		portDir := dir + "/ports/" + port.Name()
		switch attribute(portDir + "/link_layer") {
		case "InfiniBand":
			d.ports = append(d.ports, newPortFiles(portDir, number, false, ""))
		case "Ethernet":
			// In switchdev mode the ports after the first stand for virtual functions.
			if number == 1 || len(ports) <= 2 {
				d.ports = append(d.ports, newPortFiles(portDir, number, true, netdev))
			}
		case "Unknown": // Amazon's EFA
		default:
			d.complete = false
		}
	}
}

func newPortFiles(dir string, number int, ethernet bool, netdev string) portFiles {
	p := portFiles{number: number, ethernet: ethernet, state: dir + "/state", physState: dir + "/phys_state", rate: dir + "/rate"}
	for counter := range device.NumPortCounters {
		folder := dir + "/counters/"
		switch {
		case counter == device.PortSlowRestarts && !ethernet, counter == device.PortCarrierChanges && netdev == "":
			continue
		case counter == device.PortSlowRestarts, counter == device.PortAckTimeouts:
			folder = dir + "/hw_counters/"
		case counter == device.PortCarrierChanges:
			folder = netdev + "/"
		}
		p.counters[counter] = folder + counter.String()
	}
	return p
}

// bondLinks returns the interfaces in the same bond as netdev, if its adapter stands for them all. That shows in another
// of them having no RDMA device. Where each has kept its own, each is a port like any other.
func bondLinks(netdev string) []string {
	master := netdev + "/master/"
	if !exists(master + "bonding") {
		return nil
	}
	var links []string
	files, _ := os.ReadDir(master)
	for _, file := range files {
		if strings.HasPrefix(file.Name(), "lower_") {
			links = append(links, master+file.Name())
		}
	}
	if !slices.ContainsFunc(links, func(link string) bool { return !exists(link + "/device/infiniband") }) {
		return nil
	}
	return links
}

// marksSwitchBridge looks in a function's vital product data for the field by which Fabric Manager finds the bridges.
// Only root may read that.
func marksSwitchBridge(vpd string) bool {
	file, err := os.Open(vpd)
	if err != nil {
		return false
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, 1024)) // what came before an error will do
	return bytes.Contains(data, []byte("SMDL=SW_MNG"))
}
