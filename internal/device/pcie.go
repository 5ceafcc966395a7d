package device

import "time"

// PCIePath is the links from a device up to its root port, the device's own first. It is empty if sysfs shows none.
// Nothing changes a path once it is in a snapshot.
type PCIePath []PCIeLink

// PCIeLink is one link of a path, as it was last read.
type PCIeLink struct {
	// Lower is the end nearer to the device, and Upper the one nearer to the root.
	Lower, Upper PCIeEnd
	// Time is when Generation and Width were read.
	Time              time.Time
	Generation, Width Opt[float64]
	// MaxGeneration and MaxWidth are the most that both ends allow.
	MaxGeneration, MaxWidth Opt[float64]
}

// PCIeEnd is the PCI function at one end of a link.
type PCIeEnd struct {
	BusID string
	// Time is when the counts were read. They are the kernel's, from Advanced Error Reporting (AER), since the boot.
	Time                         time.Time
	Correctable, NonFatal, Fatal Opt[float64]
}
