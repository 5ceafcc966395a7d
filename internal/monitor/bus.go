package monitor

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
)

// bus finds NVIDIA GPUs in sysfs, whether or not the driver has brought them up.
type bus struct {
	root string
	// isGPU saves reading the ids of hundreds of devices in every collection.
	isGPU map[string]bool
}

// count leaves out virtual functions and GPUs that are passed through.
func (b *bus) count() gpu.Opt[int] {
	dir := filepath.Join(b.root, "sys/bus/pci/devices")
	entries, err := os.ReadDir(dir)
	if err != nil {
		return gpu.Opt[int]{}
	}
	count, isGPU := 0, make(map[string]bool, len(entries))
	for _, entry := range entries {
		address := entry.Name()
		is, known := b.isGPU[address]
		if !known {
			is = isNVIDIAGPU(filepath.Join(dir, address))
		}
		isGPU[address] = is
		if is && !b.passedThrough(address) {
			count++
		}
	}
	b.isGPU = isGPU
	return gpu.Some(count)
}

func isNVIDIAGPU(dir string) bool {
	begins := func(file, prefix string) bool {
		content, _ := os.ReadFile(filepath.Join(dir, file)) // unreadable is no match
		return strings.HasPrefix(string(content), prefix)
	}
	if !begins("vendor", "0x10de") || !begins("class", "0x03") {
		return false
	}
	_, err := os.Lstat(filepath.Join(dir, "physfn"))
	return err != nil
}

// passedThrough takes an address in the form of sysfs or of nvidia-smi.
func (b *bus) passedThrough(address string) bool {
	address = strings.ToLower(address)
	if len(address) == len("00000000:00:00.0") {
		address = strings.TrimPrefix(address, "0000")
	}
	target, _ := os.Readlink(filepath.Join(b.root, "sys/bus/pci/devices", address, "driver")) // no driver is not passed through
	driver := filepath.Base(target)
	return strings.Contains(driver, "vfio") || driver == "pci-stub" || driver == "pciback"
}
