package device

import (
	"context"
	"errors"
	"time"
)

// Driver is the GPU driver. Any call may block for ever.
type Driver interface {
	// Init connects. Its error is a *DriverStatus.
	Init() error
	// Shutdown undoes a successful Init. No other call may be under way.
	Shutdown()
	// Count returns the number of GPUs. Its error is a *DriverStatus.
	Count() (int, error)
	// GPU returns the GPU at index. That is known itself while it is still the
	// same GPU in the same MIG mode; if it is another handle, known is closed. known may be nil.
	GPU(index int, known Handle) (Handle, error)
	// Events returns an empty event set, or errors.ErrUnsupported.
	Events() (Events, error)
}

// LongestWait is how long one wait in the driver lasts, which nothing can cut short.
const LongestWait = 750 * time.Millisecond

// ActivitySpan is how long the driver remembers the utilization of processes.
const ActivitySpan = 10 * time.Second

// Events is a set of GPUs whose XIDs are queued. Watch and Wait may be called side by side.
type Events interface {
	// Watch adds a GPU if it is not in the set, and reports whether it is now.
	Watch(Handle) bool
	// Wait returns the next XID, if one comes in time. An empty set returns at once,
	// and any within LongestWait of ctx ending.
	Wait(ctx context.Context, timeout time.Duration) (Opt[XID], error)
	Close()
}

// Handle reads one GPU or MIG device. A GPU and its MIG devices belong to one goroutine.
type Handle interface {
	Identity() Identity
	// Read records the wanted readings that the driver keeps. It fails only when
	// the device as a whole does.
	Read(want Set, out *ResultWriter) error
	// Clients lists the device's processes, with their utilization if
	// ProcessUtilization is wanted, and records the readings about them.
	Clients(want Set, out *ResultWriter) Clients
	// DrainActivity keeps the processes' utilization for the next call of Clients. The driver forgets it after ActivitySpan.
	DrainActivity()
	// NVLinkEnds returns the far ends of the links that Read has found up, now or earlier.
	NVLinkEnds() map[int]NVLinkEnd
	// Instances returns the MIG devices, and whether the list is whole. One that
	// is unchanged keeps its handle.
	Instances() ([]Handle, Fault)
	// Samples returns what the driver has buffered of Utilization,
	// BandwidthUtilization or Power, in any order, newer than after if it honours
	// that. The slice is good until the next call.
	Samples(of Reading, after uint64) []Sample
	// CgroupLimits returns the GPU memory limit of each cgroup, given by its path in sysfs. 0 is none.
	CgroupLimits(paths []string) map[string]float64
	// Close frees what a GPU and its MIG devices hold in the driver.
	Close()
}

// Sample is one entry of a driver's buffer.
type Sample struct {
	// Stamp is in microseconds, from boot or from the epoch.
	Stamp uint64
	Value float64
}

// Errors for a GPU as a whole.
var (
	ErrLost         = errors.New("the GPU is no longer reachable")
	ErrUnresponsive = errors.New("a driver call has not returned")
	ErrNeedsReset   = errors.New("the GPU needs a reset")
	ErrForbidden    = errors.New("no permission to open the GPU")
)

// DriverState is the state of the connection to the driver.
type DriverState uint8

// The states.
const (
	DriverOK              DriverState = iota // ok
	DriverNoLibrary                          // no_library
	DriverNotLoaded                          // not_loaded
	DriverVersionMismatch                    // version_mismatch
	DriverNoPermission                       // no_permission
	DriverUnresponsive                       // unresponsive
	DriverReleased                           // released
	DriverError                              // error
)

// DriverStatus is a state with its cause.
type DriverStatus struct { //nolint:errname // A status first; it is an error only when it is not ok.
	State DriverState
	Cause string
	// Upgraded is true for a version mismatch that a new process would not have.
	Upgraded bool
}

func (s *DriverStatus) Error() string { return s.State.String() + ": " + s.Cause }

// ForbiddenRemedy is for readings that a GPU refuses this process.
const ForbiddenRemedy = "On a MIG node, give the pod the add-on mig-monitor, or a container NVIDIA_MIG_MONITOR_DEVICES=all and SYS_ADMIN; " +
	"on a host, allow reading the mig/monitor capability in /dev/nvidia-caps."

// Remedy says what an operator can do about the state.
func (s DriverState) Remedy() string { return remedies[s] }

var remedies = map[DriverState]string{
	DriverNoLibrary:       "Install the NVIDIA driver, or set library_path to its libnvidia-ml.so.1. In a container, use the NVIDIA runtime with NVIDIA_DRIVER_CAPABILITIES=utility.",
	DriverNotLoaded:       "Load the kernel module (modprobe nvidia) and check that /dev/nvidiactl exists.",
	DriverVersionMismatch: "The library and the kernel module differ. Reload the module or reboot, then restart this process.",
	DriverNoPermission:    "Give this process read and write access to /dev/nvidiactl and /dev/nvidia[0-9]*.",
	DriverUnresponsive:    "A driver call has not returned. Look for Xid errors in the kernel log; the node may need a reboot.",
	DriverReleased:        "Remove the release file to resume.",
	DriverError:           "Check that nvidia-smi works here. A container that lost its device permissions must be restarted.",
}
