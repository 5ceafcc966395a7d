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

// rackName matches the GPUs of NVL racks, whose switches are in trays of their own.
var rackName = regexp.MustCompile(`\b(GB|VR)[2-9]00[A-Z]?\b`)

var (
	notOnUnified = device.OfPart(device.Memory).Or(device.OfPart(device.PCIe))
	// In a vGPU guest, asking for these can write a kernel warning each time.
	notInGuest = device.Where(func(s *device.Spec) bool {
		linkErrors := s.Kind == device.ErrorCount && (s.Part == device.PCIe || s.Part == device.NVLink || s.Part == device.C2C)
		return linkErrors || s.Part == device.MemoryRepair || s.Seldom
	}).Or(device.SetOf(device.PCIeTransmitRate, device.PCIeReceiveRate, device.PCIeTransmitted, device.PCIeReceived,
		device.LinkEffectiveBER, device.LinkSymbolBER))
	cacheErrors = device.SetOf(device.L1Corrected, device.L1Uncorrected, device.L2Corrected, device.L2Uncorrected)
)

// fact is one driver call for a part of a device's identity. If the call fails, that part keeps its value.
type fact struct {
	symbol string
	read   func(*handle) nvml.Return
}

// factOf returns the fact that a getter gives, which keep stores in the handle.
func factOf[T any](symbol string, get func(nvml.Device) (T, nvml.Return), keep func(*handle, T)) fact {
	return fact{symbol, func(d *handle) nvml.Return {
		value, ret := get(d.nv)
		if ret == nvml.SUCCESS {
			keep(d, value)
		}
		return ret
	}}
}

const pciInfoSymbol = "nvmlDeviceGetPciInfo_v3"

var gpuFacts = []fact{
	factOf("nvmlDeviceGetName", nvml.Device.GetName, func(d *handle, name string) {
		d.id.Name = cleanText(name)
		d.id.Model = d.id.Name
		d.id.Unified = d.id.Unified || unifiedName.MatchString(d.id.Name)
		d.id.RackFabric = rackName.MatchString(d.id.Name)
	}),
	factOf("nvmlDeviceGetSerial", nvml.Device.GetSerial, func(d *handle, serial string) {
		d.id.Serial = cleanText(serial)
	}),
	factOf("nvmlDeviceGetVbiosVersion", nvml.Device.GetVbiosVersion, func(d *handle, version string) {
		d.id.Firmware = cleanText(version)
	}),
	factOf("nvmlDeviceGetMinorNumber", nvml.Device.GetMinorNumber, func(d *handle, minor int) {
		if minor < 255 { // 255 is /dev/nvidiactl, and no GPU
			d.id.Minor = device.Some(minor)
		}
	}),
	factOf(pciInfoSymbol, nvml.Device.GetPciInfo, func(d *handle, pci nvml.PciInfo) {
		d.id.BusID = busID(pci)
	}),
	factOf("nvmlDeviceGetArchitecture", nvml.Device.GetArchitecture, func(d *handle, architecture nvml.DeviceArchitecture) {
		d.id.Architecture = architectures[architecture]
	}),
	factOf("nvmlDeviceGetCudaComputeCapability", computeCapability, func(d *handle, capability [2]int) {
		d.id.Unified = d.id.Unified || slices.Contains(unifiedCapabilities, capability)
	}),
	factOf("nvmlDeviceGetVirtualizationMode", nvml.Device.GetVirtualizationMode, func(d *handle, mode nvml.GpuVirtualizationMode) {
		d.guest = mode == nvml.GPU_VIRTUALIZATION_MODE_VGPU
		d.id.BareMetal = !d.guest && mode != nvml.GPU_VIRTUALIZATION_MODE_PASSTHROUGH
	}),
}

func computeCapability(nv nvml.Device) ([2]int, nvml.Return) {
	major, minor, ret := nv.GetCudaComputeCapability()
	return [2]int{major, minor}, ret
}

// pendingFact is a fact that has not been read yet.
type pendingFact struct {
	fact
	corruptAnswers int
}

// mostCorruptAnswers is how often a fact is asked for when the GPU's InfoROM, which holds its serial, is corrupt.
const mostCorruptAnswers = 5

func pending(facts []fact) []pendingFact {
	list := make([]pendingFact, len(facts))
	for i, f := range facts {
		list[i].fact = f
	}
	return list
}

// readFacts asks for each pending fact. One stays pending for as long as its call fails for a reason that can pass.
func (d *handle) readFacts() {
	still := d.pendingFacts[:0]
	for _, p := range d.pendingFacts {
		fault := d.call(p.symbol, 0, func() nvml.Return { return p.read(d) })
		if fault != device.Failed {
			continue
		}
		if d.read.lastReturn == nvml.ERROR_CORRUPTED_INFOROM {
			p.corruptAnswers++
		}
		if p.corruptAnswers < mostCorruptAnswers {
			still = append(still, p)
		}
	}
	d.pendingFacts = still
}

// identifyGPU reads the pending facts of a GPU, and works out from its identity which readings it cannot have.
func (d *handle) identifyGPU() {
	if len(d.pendingFacts) == 0 {
		return
	}
	d.readFacts()
	d.excluded = device.Everything().Without(device.ReadingsOf(&d.id))
	if d.id.Unified {
		d.excluded = d.excluded.Or(notOnUnified)
	}
	if d.guest {
		d.excluded = d.excluded.Or(notInGuest)
	}
	// From Turing on, the errors of the caches are among those of SRAM, and must not be counted again.
	if !slices.Contains([]string{"kepler", "maxwell", "pascal", "volta"}, d.id.Architecture) {
		d.excluded = d.excluded.Or(cacheErrors)
	}
	if d.fields.links == device.Some(0) {
		d.excluded = d.excluded.Or(allNVLink)
	}
	if d.fields.c2cLinks == device.Some(0) {
		d.excluded = d.excluded.Or(allC2C)
	}
}

// fingerprint has the facts that tell GPUs apart. No one of them is always unique, and all but the UUID can be unknown.
type fingerprint struct {
	uuid, busID string
	minor       device.Opt[int]
}

func (d *handle) fingerprint() fingerprint { return fingerprint{d.id.UUID, d.id.BusID, d.id.Minor} }

// mayBe reports whether two fingerprints agree in every fact that both have.
func (f fingerprint) mayBe(other fingerprint) bool {
	otherBus := f.busID != "" && other.busID != "" && f.busID != other.busID
	otherMinor := f.minor.OK && other.minor.OK && f.minor != other.minor
	return f.uuid == other.uuid && !otherBus && !otherMinor
}

// is reports whether two fingerprints agree, and both have a bus id.
func (f fingerprint) is(other fingerprint) bool {
	return f.busID != "" && other.busID != "" && f.mayBe(other)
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
