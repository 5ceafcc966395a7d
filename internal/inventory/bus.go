package inventory

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Bus reads the PCI bus from sysfs, which shows a GPU whether or not the driver has brought it up. It belongs to the
// goroutine that collects. A read that blocks is waited for once, and has no result for as long as it does.
type Bus struct {
	devices string
	vendor  device.Vendor
	log     *zap.Logger
	warned  bool

	*busRunners
	// isGPU saves reading the ids of hundreds of devices in every collection. Only the calls of counting use it.
	isGPU map[string]bool
}

// busRunners has a runner for each kind of read, so that one file which blocks does not cost the others. They outlast a
// config reload, as a blocked read does.
type busRunners struct {
	counting, readingDrivers blocking.Runner
}

// NewBus reads sysfs under root. It reads nothing yet.
func (inv *Inventory) NewBus(root string, vendor device.Vendor, log *zap.Logger) *Bus {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	if inv.busRunners == nil {
		inv.busRunners = map[string]*busRunners{}
	}
	if inv.busRunners[root] == nil {
		inv.busRunners[root] = &busRunners{}
	}
	return &Bus{
		devices: filepath.Join(root, "sys/bus/pci/devices"), vendor: vendor, log: log, busRunners: inv.busRunners[root],
	}
}

// inTime returns the result of read, or false if it takes too long.
func inTime[T any](b *Bus, runner *blocking.Runner, read func() T) (T, bool) {
	ctx, cancel := context.WithTimeout(context.Background(), blocking.FileTimeout)
	defer cancel()
	result, ok := blocking.Call(ctx, runner, read)
	if !ok && !b.warned {
		b.warned = true
		b.log.Warn("A file of the PCI bus does not answer. What depends on it is left out until it does.", zap.String("under", b.devices))
	}
	return result, ok
}

// Count returns the number of the vendor's GPUs. It leaves out virtual functions, and GPUs that are passed through.
func (b *Bus) Count() device.Opt[int] {
	count, _ := inTime(b, &b.counting, b.count)
	return count
}

func (b *Bus) count() device.Opt[int] {
	entries, err := os.ReadDir(b.devices)
	if err != nil {
		return device.Opt[int]{}
	}
	count, isGPU := 0, make(map[string]bool, len(entries))
	for _, entry := range entries {
		address := entry.Name()
		is, known := b.isGPU[address]
		if !known {
			is = b.isPhysicalGPU(b.dir(address))
		}
		isGPU[address] = is
		if is && !hasPassthroughDriver(b.dir(address)) {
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

// dir returns a device's directory. It takes an address with a domain of four digits, as in sysfs, or of eight.
func (b *Bus) dir(address string) string {
	return filepath.Join(b.devices, device.SysfsAddress(address))
}

// passedThrough reports whether a GPU is known to have been given to a virtual machine.
func (b *Bus) passedThrough(address string) bool {
	is, _ := inTime(b, &b.readingDrivers, func() bool { return hasPassthroughDriver(b.dir(address)) })
	return is
}

func hasPassthroughDriver(dir string) bool {
	target, _ := os.Readlink(filepath.Join(dir, "driver")) // a device with no driver is not passed through
	return device.IsPassthroughDriver(filepath.Base(target))
}

// attribute returns the content of a file in sysfs, or "" if it cannot be read.
func attribute(path string) string {
	content, _ := os.ReadFile(path)
	return strings.TrimSpace(string(content))
}
