package inventory

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Bus reads the PCI bus from sysfs, which shows a GPU whether or not the driver has brought it up. It belongs to the
// goroutine that collects.
type Bus struct {
	root   string
	vendor device.Vendor
	// isGPU saves reading the ids of hundreds of devices in every collection.
	isGPU map[string]bool
	// portWidths keeps each answer of PortWidth, since reading it again can wake a sleeping port.
	portWidths map[string]device.Opt[float64]
}

// NewBus reads sysfs under root. It reads nothing yet.
func NewBus(root string, vendor device.Vendor) *Bus {
	return &Bus{root: root, vendor: vendor, portWidths: map[string]device.Opt[float64]{}}
}

// Count returns the number of the vendor's GPUs. It leaves out virtual functions and GPUs that are passed through.
func (b *Bus) Count() device.Opt[int] {
	dir := filepath.Join(b.root, "sys/bus/pci/devices")
	entries, err := os.ReadDir(dir)
	if err != nil {
		return device.Opt[int]{}
	}
	count, isGPU := 0, make(map[string]bool, len(entries))
	for _, entry := range entries {
		address := entry.Name()
		is, known := b.isGPU[address]
		if !known {
			is = b.isPhysicalGPU(filepath.Join(dir, address))
		}
		isGPU[address] = is
		if is && !b.passedThrough(address) {
			count++
		}
	}
	b.isGPU = isGPU
	return device.Some(count)
}

func (b *Bus) isPhysicalGPU(dir string) bool {
	if !b.vendor.IsGPU(attribute(filepath.Join(dir, "vendor")), attribute(filepath.Join(dir, "class"))) {
		return false
	}
	_, err := os.Lstat(filepath.Join(dir, "physfn"))
	return err != nil
}

// dir returns a device's directory. It takes an address in the form of sysfs or of nvidia-smi.
func (b *Bus) dir(address string) string {
	address = strings.ToLower(address)
	if len(address) == len("00000000:00:00.0") {
		address = strings.TrimPrefix(address, "0000")
	}
	return filepath.Join(b.root, "sys/bus/pci/devices", address)
}

func (b *Bus) passedThrough(address string) bool {
	target, _ := os.Readlink(filepath.Join(b.dir(address), "driver")) // no driver is not passed through
	driver := filepath.Base(target)
	return strings.Contains(driver, "vfio") || driver == "pci-stub" || driver == "pciback"
}

// emulatedPorts has the PCI vendors QEMU and VMware. Their ports give a virtual machine away that hides from the driver.
var emulatedPorts = []string{"0x1b36", "0x15ad"}

// PortWidth returns the most lanes that the port above a device allows.
func (b *Bus) PortWidth(address string) device.Opt[float64] {
	width, known := b.portWidths[address]
	if known || address == "" {
		return width
	}
	// The path is not cleaned: the device's directory is a link, and the port is the parent of its target.
	port := b.dir(address) + "/../"
	// The kernel gives 0 or 255 for a width that it does not know.
	if lanes, _ := strconv.Atoi(attribute(port + "max_link_width")); lanes >= 1 && lanes <= 32 && !slices.Contains(emulatedPorts, attribute(port+"vendor")) {
		width = device.Some(float64(lanes))
	}
	b.portWidths[address] = width
	return width
}

// attribute returns the content of a file in sysfs, or "" if it cannot be read.
func attribute(path string) string {
	content, _ := os.ReadFile(path)
	return strings.TrimSpace(string(content))
}
