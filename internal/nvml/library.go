//go:build linux && cgo

package nvml

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const mostGPUs = 1024

// Library implements device.Driver with the NVML at one path. A process can load only one NVML, and never unloads it.
type Library struct {
	Vendor
	binding binding
	// version is nil until the driver has given its version, or has said that it will not.
	version atomic.Pointer[string]
	// gpuCount is the last result of Count.
	gpuCount atomic.Int32
	// progress counts, by index, the calls that have returned.
	progress [mostGPUs]atomic.Uint64
	// counted is true once the driver has counted its GPUs.
	counted bool
}

// Available reports whether this build can read GPUs.
func Available() error { return nil }

// New returns the library at path, or the one that the dynamic loader finds if path is empty. Nothing is loaded before Init.
func New(path string) *Library { return newLibrary(newNativeBinding(cmp.Or(path, DefaultLibrary))) }

func newLibrary(b binding) *Library { return &Library{binding: b} }

// Loaded reports whether the library is part of the process.
func (l *Library) Loaded() bool { return l.binding.Loaded() }

// Path returns the file that was loaded, or "".
func (l *Library) Path() string { return l.binding.Path() }

// Init implements device.Driver.
func (l *Library) Init() error {
	if err := l.binding.Load(); err != nil {
		return &device.DriverStatus{State: device.DriverNoLibrary, Cause: device.Text(err.Error(), device.MaxPath)}
	}
	// Without this flag a node whose GPUs are all gone looks like one with no driver.
	if ret := l.binding.InitWithFlags(nvml.INIT_FLAG_NO_GPUS); ret != nvml.SUCCESS {
		return l.driverError("nvmlInit", ret)
	}
	l.version.Store(nil)
	l.readVersion()
	return nil
}

// Shutdown implements device.Driver.
func (l *Library) Shutdown() {
	_ = l.binding.Shutdown() // there is no other way to disconnect, so a failure is ignored
}

// Count implements device.Driver.
func (l *Library) Count() (int, error) {
	count, ret := l.binding.DeviceGetCount()
	if ret != nvml.SUCCESS {
		return 0, l.driverError("nvmlDeviceGetCount", ret)
	}
	if count > mostGPUs {
		cause := fmt.Sprintf("nvmlDeviceGetCount gave %d GPUs, more than %d", count, mostGPUs)
		return 0, &device.DriverStatus{State: device.DriverError, Cause: cause}
	}
	l.counted = true
	l.gpuCount.Store(int32(count))
	if l.version.Load() == nil {
		l.readVersion()
	}
	return count, nil
}

// Progress implements device.Driver.
func (l *Library) Progress(index int) uint64 { return l.progress[index].Load() }

// readVersion leaves the version unknown if the call fails for a reason that can pass.
func (l *Library) readVersion() {
	version, ret := "", nvml.ERROR_FUNCTION_NOT_FOUND
	if l.binding.Exports("nvmlSystemGetDriverVersion") {
		version, ret = l.binding.SystemGetDriverVersion()
	}
	if fault := faultOf(ret); fault == device.NoFault {
		l.version.Store(new(cleanText(version)))
	} else if fault != device.Failed {
		l.version.Store(new(""))
	}
}

// driverVersion returns the driver's version, or "".
func (l *Library) driverVersion() string {
	if version := l.version.Load(); version != nil {
		return *version
	}
	return ""
}

// driverBranch returns the driver's major version, or 0.
func (l *Library) driverBranch() int {
	major, _, _ := strings.Cut(l.driverVersion(), ".")
	branch, _ := strconv.Atoi(major)
	return branch
}

// cleanText makes a string from the driver fit for a label.
func cleanText(s string) string { return device.Text(strings.TrimSpace(s), device.MaxName) }
