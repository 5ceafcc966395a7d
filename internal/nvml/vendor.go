package nvml

import (
	"fmt"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Vendor implements device.Vendor for NVIDIA. It needs neither the library nor cgo.
type Vendor struct{}

// Name implements device.Vendor.
func (Vendor) Name() string { return "NVIDIA" }

// LibraryName implements device.Vendor.
func (Vendor) LibraryName() string { return "NVML" }

// IsGPU implements device.Vendor. Class 03 is the display controllers, which leaves out NVSwitches and audio functions.
func (Vendor) IsGPU(pciVendor, pciClass string) bool {
	return pciVendor == "0x10de" && strings.HasPrefix(pciClass, "0x03")
}

// Remedy implements device.Vendor.
func (Vendor) Remedy(state device.DriverState) string { return remedies[state] }

var remedies = map[device.DriverState]string{
	device.DriverNoLibrary: "Install the NVIDIA driver, or set library_path to its libnvidia-ml.so.1. " +
		"In a container, use the NVIDIA runtime with NVIDIA_DRIVER_CAPABILITIES=utility.",
	device.DriverNotLoaded:       "Load the kernel module (modprobe nvidia) and check that /dev/nvidiactl exists.",
	device.DriverVersionMismatch: "The library and the kernel module differ. Reload the module or reboot, then restart this process.",
	device.DriverNoPermission:    "Give this process read and write access to /dev/nvidiactl and /dev/nvidia[0-9]*.",
	device.DriverUnresponsive:    "A driver call has not returned. Look for Xid errors in the kernel log; the node may need a reboot.",
	device.DriverReleased:        "Remove the release file to resume.",
	device.DriverError:           "Check that nvidia-smi works here. A container that lost its device permissions must be restarted.",
}

// ReadingRemedy implements device.Vendor.
func (Vendor) ReadingRemedy(fault device.Fault) string { return readingRemedies[fault] }

var readingRemedies = map[device.Fault]string{
	device.Missing: "Upgrade the driver.",
	device.Forbidden: "On a MIG node, give the pod the add-on mig-monitor, or a container NVIDIA_MIG_MONITOR_DEVICES=all and SYS_ADMIN; " +
		"on a host, allow reading the mig/monitor capability in /dev/nvidia-caps.",
	device.Rejected: "The driver's answer cannot be true. Compare with nvidia-smi -q, and report it.",
	device.Failed:   "Look for Xid errors in the kernel log.",
}

// UnreadableGPURemedy implements device.Vendor.
func (Vendor) UnreadableGPURemedy() string {
	return "Check it with nvidia-smi, and look for Xid errors in the kernel log."
}

// MissingGPURemedy implements device.Vendor.
func (Vendor) MissingGPURemedy() string {
	return "Look for NVRM lines in the kernel log: a GPU may have failed to come up."
}

// clockReasons has the bits nvmlClocksEventReason* of nvml.h.
var clockReasons = []struct {
	bit    uint64
	reason device.Throttles
}{
	{0x1, device.Idle},
	{0x2, device.UserClocks},
	{0x4, device.PowerCap},
	{0x8, device.HardwareSlowdown},
	{0x10, device.SyncBoost},
	{0x20, device.SoftwareThermal},
	{0x40, device.HardwareThermal},
	{0x80, device.PowerBrake},
}

// Throttles implements device.Vendor.
func (Vendor) Throttles(mask float64) (throttles device.Throttles) {
	for _, r := range clockReasons {
		if uint64(mask)&r.bit != 0 {
			throttles |= r.reason
		}
	}
	return throttles
}

// recoveries has the values of nvmlDeviceGpuRecoveryAction_t.
var recoveries = map[float64]device.Condition{
	1: {State: device.HealthFailed, Action: device.ActionReset, Detail: "the driver asks for a GPU reset"},
	2: {State: device.HealthFailed, Action: device.ActionReboot, Detail: "the driver asks for a reboot"},
	3: {State: device.HealthDegraded, Action: device.ActionDrain, Detail: "the driver asks for peer-to-peer traffic to be stopped"},
	4: {State: device.HealthDegraded, Action: device.ActionReset, Detail: "the driver asks for a GPU reset once its work is done"},
	5: {State: device.HealthDegraded, Action: device.ActionCheckFabric, Detail: "the driver asks for the IMEX domain to be recovered"},
	6: {State: device.HealthFailed, Action: device.ActionReset, Detail: "the driver asks for a reset of the GPU's PCIe bus"},
	7: {State: device.HealthFailed, Action: device.ActionReboot, Detail: "the driver asks for a reboot of the whole system"},
}

// Recovery implements device.Vendor.
func (Vendor) Recovery(action float64) device.Opt[device.Condition] {
	if action == 0 {
		return device.Opt[device.Condition]{}
	}
	asked, known := recoveries[action]
	if !known {
		detail := fmt.Sprintf("the driver asks for recovery action %v; see nvidia-smi -q", action)
		asked = device.Condition{State: device.HealthDegraded, Action: device.ActionWatch, Detail: detail}
	}
	asked.Name = device.ConditionRecoveryAction
	return device.Some(asked)
}
