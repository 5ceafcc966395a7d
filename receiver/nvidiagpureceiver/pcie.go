package nvidiagpureceiver

import (
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// recordAER records the kernel's counts of errors, for the host's resource.
func (*recorder) recordAER(*device.Snapshot) {}

// recordPCIePath records the links above a GPU or a network port.
func (*recorder) recordPCIePath(device.Key, device.PCIePath) {}
