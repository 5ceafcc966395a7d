package network

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// position is where a PCI function sits in the machine.
type position struct {
	// path has its host bridge, the bridges below that, and the function itself. It is empty if sysfs does not show them.
	path []string
	numa device.Opt[int]
}

var hostBridge = regexp.MustCompile(`^pci[0-9a-f]{4,}:[0-9a-f]{2}$`)

// pciPath returns the path of a position, from a function's directory with its links resolved.
func pciPath(dir string) []string {
	names := strings.Split(dir, string(filepath.Separator))
	if at := slices.IndexFunc(names, hostBridge.MatchString); at >= 0 {
		return names[at:]
	}
	return nil
}

// functionLink returns the entry of a bus id in sys/bus/pci/devices.
func functionLink(root, busID string) string {
	return filepath.Join(root, "sys/bus/pci/devices", device.SysfsAddress(busID))
}

// closeness is how near two functions are to each other. Each bridge above both counts 2, and a common NUMA node 1.
type closeness int

const (
	sameHostBridge closeness = 2
	// sameSwitch is that of two functions below one root port, which takes a switch.
	sameSwitch closeness = 4
)

func (p *position) closeness(other *position) (c closeness) {
	for i := 0; i < min(len(p.path), len(other.path)) && p.path[i] == other.path[i]; i++ {
		c += 2
	}
	if p.numa.OK && p.numa == other.numa {
		c++
	}
	return c
}

// gpu is a GPU that a snapshot has shown with its bus id.
type gpu struct {
	key   device.Key
	busID string
	position
}

// nearest returns the GPUs that are closest to a position, or none if nothing relates it to any.
func nearest(to *position, gpus []gpu) (keys []device.Key, best closeness) {
	for i := range gpus {
		best = max(best, to.closeness(&gpus[i].position))
	}
	for i := range gpus {
		if best > 0 && to.closeness(&gpus[i].position) == best {
			keys = append(keys, gpus[i].key)
		}
	}
	return keys, best
}
