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

// GPUs that share the host's memory (Xavier, Orin, Thor, GB10) are recognized by name or by compute capability. For
// memory and PCIe they answer with placeholders that look like readings.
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
	}).Or(device.SetOf(device.PCIeTransmitRate, device.PCIeReceiveRate, device.PCIeTransmitted, device.PCIeReceived))
	cacheErrors = device.SetOf(device.L1Corrected, device.L1Uncorrected, device.L2Corrected, device.L2Uncorrected)
)

// identify reads what does not change. A fact that fails to come keeps its earlier value.
func (d *handle) identify() {
	d.queryText(&d.id.Name, "nvmlDeviceGetName", d.nv.GetName)
	d.id.Model = d.id.Name
	d.queryText(&d.id.Serial, "nvmlDeviceGetSerial", d.nv.GetSerial)
	d.queryText(&d.id.Firmware, "nvmlDeviceGetVbiosVersion", d.nv.GetVbiosVersion)
	if minor, ok := query(d, "nvmlDeviceGetMinorNumber", d.nv.GetMinorNumber); ok && minor < 255 {
		d.id.Minor = device.Some(minor)
	}
	if pci, ok := query(d, "nvmlDeviceGetPciInfo_v3", d.nv.GetPciInfo); ok {
		d.id.BusID = busID(pci)
	}
	if arch, ok := query(d, "nvmlDeviceGetArchitecture", d.nv.GetArchitecture); ok {
		d.id.Architecture = architectures[arch]
	}
	capability, _ := query(d, "nvmlDeviceGetCudaComputeCapability", func() ([2]int, nvml.Return) {
		major, minor, ret := d.nv.GetCudaComputeCapability()
		return [2]int{major, minor}, ret
	})
	d.id.Unified = d.id.Unified || unifiedName.MatchString(d.id.Name) || slices.Contains(unifiedCapabilities, capability)
	mode, known := query(d, "nvmlDeviceGetVirtualizationMode", d.nv.GetVirtualizationMode)
	if known {
		d.id.BareMetal = mode != nvml.GPU_VIRTUALIZATION_MODE_PASSTHROUGH && mode != nvml.GPU_VIRTUALIZATION_MODE_VGPU
	}

	d.excluded = device.Everything().Without(device.ReadingsOf(&d.id))
	if d.id.Unified {
		d.excluded = d.excluded.Or(notOnUnified)
	}
	if mode == nvml.GPU_VIRTUALIZATION_MODE_VGPU {
		d.excluded = d.excluded.Or(notInGuest)
	}
	// From Turing on the caches are counted as SRAM, and must not be counted again.
	if !slices.Contains([]string{"kepler", "maxwell", "pascal", "volta"}, d.id.Architecture) {
		d.excluded = d.excluded.Or(cacheErrors)
	}
	if d.fields.links == device.Some(0) {
		d.excluded = d.excluded.Or(allNVLink)
	}
}

func (d *handle) queryText(into *string, symbol string, get func() (string, nvml.Return)) {
	if s, ok := query(d, symbol, get); ok {
		*into = cleanText(s)
	}
}

// busID falls back on the numbers if the driver has left the text empty.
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
