//go:build linux && cgo

package nvml

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

var architectures = map[nvml.DeviceArchitecture]string{
	nvml.DEVICE_ARCH_KEPLER:    "kepler",
	nvml.DEVICE_ARCH_MAXWELL:   "maxwell",
	nvml.DEVICE_ARCH_PASCAL:    "pascal",
	nvml.DEVICE_ARCH_VOLTA:     "volta",
	nvml.DEVICE_ARCH_TURING:    "turing",
	nvml.DEVICE_ARCH_AMPERE:    "ampere",
	nvml.DEVICE_ARCH_ADA:       "ada",
	nvml.DEVICE_ARCH_HOPPER:    "hopper",
	nvml.DEVICE_ARCH_BLACKWELL: "blackwell",
	nvml.DEVICE_ARCH_RUBIN:     "rubin",
}

func beforeHopper(architecture string) bool {
	return !slices.Contains([]string{"hopper", "blackwell", "rubin"}, architecture)
}

// Parts that share the host's memory are known by name or by compute capability
// (Xavier, Orin, Thor, GB10). They answer placeholders as if they were readings.
var (
	unifiedName         = regexp.MustCompile(`\b(GB10|Thor|Orin|Xavier|Tegra|nvgpu)\b`)
	unifiedCapabilities = [][2]int{{7, 2}, {8, 7}, {11, 0}, {12, 1}}
)

var (
	notOnUnified = device.OfPart(device.Memory).Or(device.OfPart(device.PCIe))
	// In a vGPU guest, asking for these can write a kernel warning each time.
	notInGuest = device.Where(func(s *device.Spec) bool {
		linkErrors := s.Kind == device.ErrorCount && (s.Part == device.PCIe || s.Part == device.NVLink)
		return linkErrors || s.Part == device.MemoryRepair
	}).Or(pcieTraffic)
	cacheErrors = device.SetOf(device.L1Corrected, device.L1Uncorrected, device.L2Corrected, device.L2Uncorrected)
)

// identify reads what does not change. A fact that fails to come keeps its earlier value.
func (d *handle) identify() {
	d.askText(&d.id.Name, "nvmlDeviceGetName", d.nv.GetName)
	d.id.Model = d.id.Name
	d.askText(&d.id.Serial, "nvmlDeviceGetSerial", d.nv.GetSerial)
	d.askText(&d.id.Firmware, "nvmlDeviceGetVbiosVersion", d.nv.GetVbiosVersion)
	if minor, ok := ask(d, "nvmlDeviceGetMinorNumber", d.nv.GetMinorNumber); ok && minor < 255 {
		d.id.Minor = device.Some(minor)
	}
	if pci, ok := ask(d, "nvmlDeviceGetPciInfo_v3", d.nv.GetPciInfo); ok {
		d.id.BusID = busID(pci)
	}
	if arch, ok := ask(d, "nvmlDeviceGetArchitecture", d.nv.GetArchitecture); ok {
		d.id.Architecture = architectures[arch]
	}
	capability, _ := ask(d, "nvmlDeviceGetCudaComputeCapability", func() ([2]int, nvml.Return) {
		major, minor, ret := d.nv.GetCudaComputeCapability()
		return [2]int{major, minor}, ret
	})
	d.id.Unified = d.id.Unified || unifiedName.MatchString(d.id.Name) || slices.Contains(unifiedCapabilities, capability)
	mode, known := ask(d, "nvmlDeviceGetVirtualizationMode", d.nv.GetVirtualizationMode)
	if known {
		d.id.BareMetal = mode != nvml.GPU_VIRTUALIZATION_MODE_PASSTHROUGH && mode != nvml.GPU_VIRTUALIZATION_MODE_VGPU
	}

	d.never = device.Everything().Without(device.ReadingsOf(&d.id))
	if d.id.Unified {
		d.never = d.never.Or(notOnUnified)
	}
	if mode == nvml.GPU_VIRTUALIZATION_MODE_VGPU {
		d.never = d.never.Or(notInGuest)
	}
	// From Turing on the caches are counted as SRAM, and must not be counted again.
	if !slices.Contains([]string{"kepler", "maxwell", "pascal", "volta"}, d.id.Architecture) {
		d.never = d.never.Or(cacheErrors)
	}
	if d.fields.links == device.Some(0) {
		d.never = d.never.Or(allNVLink)
	}
}

func (d *handle) askText(into *string, symbol string, get func() (string, nvml.Return)) {
	if s, ok := ask(d, symbol, get); ok {
		*into = text(s)
	}
}

func busID(pci nvml.PciInfo) string {
	var id []byte
	for _, c := range pci.BusId {
		if c == 0 {
			break
		}
		id = append(id, byte(c))
	}
	if len(id) == 0 {
		return device.BusID(fmt.Sprintf("%x:%02x:%02x.0", pci.Domain, pci.Bus, pci.Device))
	}
	return device.BusID(string(id))
}
