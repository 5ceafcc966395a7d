package device

import (
	"context"
	"errors"
	"time"
)

// Driver is the GPU driver. Any call but Progress and those of Vendor may block for ever.
type Driver interface {
	Vendor
	// Init connects. Its error is a *DriverStatus.
	Init() error
	// Shutdown undoes a successful Init. No other call may be under way.
	Shutdown()
	// Count returns the number of GPUs. Its error is a *DriverStatus.
	Count() (int, error)
	// GPU returns the GPU at index. That is known itself while it is still the
	// same GPU in the same MIG mode; if it is another handle, known is closed. known may be nil.
	GPU(index int, known Handle) (Handle, error)
	// Progress counts the calls about the GPU at index that have returned. It makes no call itself.
	Progress(index int) uint64
	// Events returns an empty event set, or errors.ErrUnsupported.
	Events() (Events, error)
}

// LongestWait is how long one wait in the driver lasts, which nothing can cut short.
const LongestWait = 750 * time.Millisecond

// ActivitySpan is how long the driver remembers the utilization of processes.
const ActivitySpan = 10 * time.Second

// Events is a set of GPUs whose XIDs are queued. Watch and Wait may be called side by side.
type Events interface {
	// Watch adds a GPU if it is not in the set, and reports whether it is now. Wait gives its XIDs with key.
	Watch(gpu Handle, key Key) bool
	// Wait returns the next XID, if one comes in time. An empty set returns at once,
	// and any within LongestWait of ctx ending.
	Wait(ctx context.Context, timeout time.Duration) (Opt[GPUXID], error)
	Close()
}

// GPUXID is an XID with the GPU that it is about.
type GPUXID struct {
	GPU Key
	XID
}

// Handle reads one GPU or MIG device. A GPU and its MIG devices belong to one goroutine.
type Handle interface {
	Identity() Identity
	// Board asks a GPU for its part number, firmware and settings. A collection never does.
	Board() BoardInfo
	// Read records the wanted readings that the driver keeps. It fails only when
	// the device as a whole does.
	Read(want Set, out *ResultWriter) error
	// Clients lists the device's processes, with their utilization if
	// ProcessUtilization is wanted, and records the readings about them. Its calls hold the driver-wide lock. It asks
	// giveUp before each, and makes no more once that says so.
	Clients(want Set, out *ResultWriter, giveUp func() bool) Clients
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

	ErrPending       = errors.New("the driver is slow, and is still reading the GPU")
	ErrDriverStalled = errors.New("no driver call returns")
)

// NoEvidence reports whether an error of reading a GPU says nothing about that GPU.
func NoEvidence(err error) bool {
	return errors.Is(err, ErrPending) || errors.Is(err, ErrDriverStalled)
}

// Unfinished reports whether an error stands for a read that is still under way.
func Unfinished(err error) bool {
	return errors.Is(err, ErrUnresponsive) || NoEvidence(err)
}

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
