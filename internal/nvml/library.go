//go:build linux && cgo

package nvml

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/NVIDIA/go-nvml/pkg/dl"
	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// essential are the symbols called without a check. Driver 450 has them all.
var essential = []string{
	"nvmlInit_v2", "nvmlInitWithFlags", "nvmlShutdown", "nvmlDeviceGetCount_v2", "nvmlDeviceGetHandleByIndex_v2", "nvmlDeviceGetUUID",
}

// Library is NVML at one path. A process can load only one, and never unloads it.
type Library struct {
	Vendor
	path, found string
	nvml        nvml.Interface
	file        atomic.Pointer[dl.DynamicLibrary]
	symbols     sync.Map // name to whether the library exports it
	version     string
	// worked is true once the driver has counted its GPUs.
	worked bool
	// onDisk is the library's file as it was when it was loaded.
	onDisk os.FileInfo
}

// Available reports whether this build can read GPUs.
func Available() error { return nil }

// New returns the library at path, or the loader's if path is empty. Nothing is
// loaded before Init.
func New(path string) *Library {
	return &Library{path: cmp.Or(path, DefaultLibrary)}
}

// Loaded reports whether the library is part of the process.
func (l *Library) Loaded() bool { return l.file.Load() != nil }

// Init implements device.Driver.
func (l *Library) Init() error {
	if err := l.load(); err != nil {
		return &device.DriverStatus{State: device.DriverNoLibrary, Cause: device.Text(err.Error(), device.MaxPath)}
	}
	// Without this flag a node whose GPUs are all gone looks like one with no driver.
	if ret := l.nvml.InitWithFlags(nvml.INIT_FLAG_NO_GPUS); ret != nvml.SUCCESS {
		return l.driverError("nvmlInit", ret)
	}
	l.version = ""
	if l.has("nvmlSystemGetDriverVersion") {
		if version, ret := l.nvml.SystemGetDriverVersion(); ret == nvml.SUCCESS {
			l.version = text(version)
		}
	}
	return nil
}

// load opens the file before go-nvml does, which would drop the loader's message
// and end the process if the file is some other library.
func (l *Library) load() error {
	if l.Loaded() {
		return nil
	}
	file, err := open(l.path)
	if err != nil {
		return err
	}
	for _, symbol := range essential {
		if file.Lookup(symbol) != nil {
			_ = file.Close() // the missing symbol is the error to report
			return fmt.Errorf("%s is not a usable NVML: it lacks %s", l.path, symbol)
		}
	}
	l.nvml = nvml.New(nvml.WithLibraryPath(file.Name))
	l.found, _ = file.Path() // empty if the loader cannot say
	l.file.Store(file)
	l.onDisk = l.stat()
	return nil
}

// Path returns the file that was loaded, or "".
func (l *Library) Path() string {
	if !l.Loaded() {
		return ""
	}
	return l.found
}

// stat returns the file that a new process would load, or nil.
func (l *Library) stat() os.FileInfo {
	info, _ := os.Stat(l.Path()) // it is gone for a moment during an upgrade
	return info
}

func (l *Library) replaced() bool {
	now := l.stat()
	return now != nil && l.onDisk != nil && (!os.SameFile(now, l.onDisk) || !now.ModTime().Equal(l.onDisk.ModTime()))
}

// open also looks in LD_LIBRARY_PATH itself: the loader never returns to a
// directory that it once found missing, and a driver installer makes one late.
func open(path string) (*dl.DynamicLibrary, error) {
	file := dl.New(path, dl.RTLD_LAZY|dl.RTLD_LOCAL)
	err := file.Open()
	if err == nil || strings.Contains(path, "/") {
		return file, err
	}
	for _, dir := range filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")) {
		if file = dl.New(filepath.Join(dir, path), file.Flags); filepath.IsAbs(dir) && file.Open() == nil {
			return file, nil
		}
	}
	return nil, err
}

// has must guard every call that is not essential: go-nvml binds lazily, and
// the loader ends the process on a missing symbol.
func (l *Library) has(symbol string) bool {
	found, known := l.symbols.Load(symbol)
	if !known {
		found = l.file.Load().Lookup(symbol) == nil
		l.symbols.Store(symbol, found)
	}
	return found == true
}

// Shutdown implements device.Driver.
func (l *Library) Shutdown() {
	_ = l.nvml.Shutdown() // nothing more can be done about a driver that will not let go
}

// Count implements device.Driver.
func (l *Library) Count() (int, error) {
	const most = 1024
	count, ret := l.nvml.DeviceGetCount()
	if ret != nvml.SUCCESS {
		return 0, l.driverError("nvmlDeviceGetCount", ret)
	}
	if count > most {
		return 0, &device.DriverStatus{State: device.DriverError, Cause: fmt.Sprintf("nvmlDeviceGetCount gave %d GPUs, more than %d", count, most)}
	}
	l.worked = true
	return count, nil
}

// branch returns the driver's major version, or 0.
func (l *Library) branch() int {
	major, _, _ := strings.Cut(l.version, ".")
	branch, _ := strconv.Atoi(major)
	return branch
}

func text(s string) string { return device.Text(strings.TrimSpace(s), device.MaxName) }
