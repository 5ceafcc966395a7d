package device

import (
	"iter"
	"strings"
	"time"
)

// PCIePath is the links from a device up to its root port, the device's own first. It is nil until sysfs has answered,
// and empty if sysfs shows no port above the device. Nothing changes a path once it is in a snapshot.
type PCIePath []PCIeLink

// Known reports whether sysfs has answered.
func (p PCIePath) Known() bool { return p != nil }

// PCIeLink is one link of a path, as it was last read. In a virtual machine it has only its ends and their errors.
type PCIeLink struct {
	// Lower is the end nearer to the device, and Upper the one nearer to the root.
	Lower, Upper PCIeEnd
	// Time is when Generation and Width were read.
	Time              time.Time
	Generation, Width Opt[float64]
	// MaxGeneration and MaxWidth are the most that both ends allow.
	MaxGeneration, MaxWidth Opt[float64]
	// Load is the utilization of the GPU, or of the busiest GPU near the port, if the link was read in this collection.
	Load Opt[float64]
}

// PCIeEnd is the PCI function at one end of a link.
type PCIeEnd struct {
	// BusID has nvidia-smi's form.
	BusID string
	// MaxGeneration and MaxWidth are the most that this end allows.
	MaxGeneration, MaxWidth Opt[float64]
	Errors                  [NumAERSeverities]Opt[AERCount]
}

// Ends yields both ends of each link, from the device up.
func (p PCIePath) Ends() iter.Seq[*PCIeEnd] {
	return func(yield func(*PCIeEnd) bool) {
		for i := range p {
			if !yield(&p[i].Lower) || !yield(&p[i].Upper) {
				return
			}
		}
	}
}

// AERSeverity is the severity of an error in the kernel's Advanced Error Reporting (AER).
type AERSeverity uint8

// The severities.
const (
	AERCorrectable AERSeverity = iota
	AERNonFatal
	AERFatal
	NumAERSeverities
)

// AERCount is the errors of one severity that the kernel has counted at a PCI function since the boot.
type AERCount struct {
	Time  time.Time
	Total float64
	// Hardware leaves out the requests that the function refused, which software can cause.
	Hardware float64
}

// SysfsAddress returns a bus id in the form of sysfs, whose domains have at least four digits.
func SysfsAddress(busID string) string {
	for len(busID) > len("0000:00:00.0") && busID[0] == '0' {
		busID = busID[1:]
	}
	return strings.ToLower(busID)
}

// IsPassthroughDriver reports whether a PCI function's kernel driver is one that gives it to a virtual machine.
func IsPassthroughDriver(name string) bool {
	return strings.Contains(name, "vfio") || name == "pci-stub" || name == "pciback"
}
