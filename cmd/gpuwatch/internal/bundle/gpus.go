package bundle

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/collector"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/doctor"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/report"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Driver is the GPUs' driver.
type Driver struct {
	State   device.DriverState `json:"state"`
	Version string             `json:"version,omitempty"`
	GPUs    *int               `json:"gpu_count"`
	OnBus   *int               `json:"gpu_count_on_pci_bus"`
}

// GPU is one GPU as it is now. What the driver does not give is left out.
type GPU struct {
	Key        device.Key        `json:"id"`
	Index      int               `json:"index"`
	Name       string            `json:"name,omitempty"`
	BusID      string            `json:"pci_bus_id,omitempty"`
	Serial     string            `json:"serial,omitempty"`
	PartNumber string            `json:"part_number,omitempty"`
	Module     *int              `json:"module_id,omitempty"`
	Firmware   map[string]string `json:"firmware"`
	// Remembered is true if the GPU no longer says which it is, and that has come from the Collector.
	Remembered bool           `json:"identity_from_collector,omitempty"`
	Health     *report.Health `json:"health"`
	Settings   Settings       `json:"settings"`
	// LifetimeErrors has the counts that the GPU keeps through a reset, and Errors those that it does not.
	LifetimeErrors map[string]any `json:"lifetime_errors"`
	Errors         map[string]any `json:"errors"`
	Readings       map[string]any `json:"readings"`
	// Unread says why each reading is absent that the GPU should have.
	Unread   map[string]string `json:"unread,omitempty"`
	PCIePath []PCIeLink        `json:"pcie_path,omitempty"`

	title string
}

// Settings are a GPU's modes and application clocks.
type Settings struct {
	Persistence   *bool    `json:"persistence,omitempty"`
	ECC           *bool    `json:"ecc,omitempty"`
	PendingECC    *bool    `json:"ecc_pending,omitempty"`
	GraphicsClock *float64 `json:"application_graphics_clock_hertz,omitempty"`
	MemoryClock   *float64 `json:"application_memory_clock_hertz,omitempty"`
}

// Port is a network port that serves GPUs.
type Port struct {
	doctor.Port
	PCIePath []PCIeLink `json:"pcie_path,omitempty"`
}

// AddSnapshot adds the driver, the GPUs and the ports. Call AddVerdicts first, since those know a GPU that is lost.
func (b *Bundle) AddSnapshot(s *report.Snapshot, boards doctor.Boards, notes []doctor.Note) {
	b.Driver = &Driver{State: s.Driver.State, GPUs: report.OrNil(s.GPUCount), OnBus: report.OrNil(s.PCICount)}
	if b.Notes = append(b.Notes, notes...); s.Driver.State != device.DriverOK {
		b.Lacks("what the driver knows of the GPUs", "its state is "+s.Driver.State.String(), &s.Driver)
	}
	if s.UnknownGPUs > 0 {
		b.Lacks(fmt.Sprintf("%d of the GPUs", s.UnknownGPUs), "the driver lists them, but has not said which they are", nil)
	}
	devices := s.AllDevices()
	for i := range devices {
		if dev := &devices[i]; dev.Kind == device.GPU {
			b.Driver.Version = cmp.Or(b.Driver.Version, dev.DriverVersion)
			b.addGPU(s, dev, boards)
		}
	}
	for i, port := range doctor.PortsOf(s) {
		if b.Ports = append(b.Ports, Port{Port: port}); i < len(s.Ports) {
			b.Ports[i].PCIePath = pcieLinks(s.Ports[i].PCIePath)
		}
	}
}

func (b *Bundle) addGPU(s *report.Snapshot, dev *device.Device, boards doctor.Boards) {
	id, remembered := b.identityOf(dev, s.Devices)
	board, hasBoard := boards.Of(&dev.Identity)
	g := GPU{
		Key: id.Key, Index: id.Index, Name: id.Name, BusID: id.BusID, Serial: id.Serial, Remembered: remembered,
		PartNumber: board.PartNumber, Module: report.OrNil(board.Module), Firmware: map[string]string{},
		Health: s.HealthOf(dev), PCIePath: pcieLinks(dev.PCIePath), title: collector.Title(&id),
		Settings: Settings{
			report.OrNil(board.Persistence), report.OrNil(board.ECC), report.OrNil(board.PendingECC),
			report.OrNil(board.GraphicsClock), report.OrNil(board.MemoryClock),
		},
	}
	if maps.Copy(g.Firmware, board.Firmware); id.Firmware != "" {
		g.Firmware["vbios"] = id.Firmware
	}
	g.addReadings(dev)
	for name, count := range board.LifetimeErrors {
		g.LifetimeErrors[name] = count
	}
	for i := 0; g.Health != nil && i < len(g.Health.Conditions); i++ {
		g.Health.Conditions[i].Detail = b.kernelText(g.Health.Conditions[i].Detail)
	}
	b.GPUs = append(b.GPUs, g)

	switch {
	case !collector.Answered(dev):
		b.Lacks("readings, counts and details of "+g.title, "it does not answer", nil)
	case !hasBoard || board.Incomplete:
		b.Lacks("details of the board of "+g.title, "the driver has not given them", nil)
	case len(g.Unread) > 0:
		b.Lacks("some readings of "+g.title, "the driver has not given them; see unread in node.json", nil)
	}
}

// identityOf completes the identity of a GPU that no longer gives its serial number, from a verdict of this boot.
func (b *Bundle) identityOf(dev *device.Device, all []device.Device) (id device.Identity, remembered bool) {
	if dev.Serial != "" {
		return dev.Identity, false
	}
	for _, v := range b.verdicts {
		for known, verdict := range collector.Identities(v.Verdicts) {
			// Indexes move when a GPU is removed, and the wrong serial number would have the wrong GPU replaced.
			isAnother := func(other device.Device) bool { return other.Key == known.Key && other.Key != dev.Key }
			if v.ThisBoot && verdict.Serial != "" && collector.IsSameGPU(&known, &dev.Identity) && !slices.ContainsFunc(all, isAnother) {
				known.Serial, known.Firmware = verdict.Serial, cmp.Or(dev.Firmware, verdict.Firmware)
				return known, true
			}
		}
	}
	return dev.Identity, false
}

var (
	lifetimeCounts = device.SetOf(device.LifetimeECCCorrected, device.LifetimeECCUncorrected, device.LifetimeSRAMUncorrected).Or(
		device.OfPart(device.MemoryRepair).And(device.OfKind(device.ErrorCount)))
	// The totals count from gpuwatch's own start, and so say nothing.
	listed = doctor.Readings.Without(device.OfKind(device.Total))
)

// addReadings gives a reading with an index as a map by that index.
func (g *GPU) addReadings(dev *device.Device) {
	g.LifetimeErrors, g.Errors, g.Readings, g.Unread = map[string]any{}, map[string]any{}, map[string]any{}, map[string]string{}
	for r := range listed.All {
		into := g.Readings
		if lifetimeCounts.Has(r) {
			into = g.LifetimeErrors
		} else if r.Spec().Kind == device.ErrorCount {
			into = g.Errors
		}
		switch value, present := dev.Get(r); {
		case present && r.Spec().Index == device.NotIndexed:
			into[r.String()] = value
		case present:
			into[r.String()] = maps.Collect(dev.Each(r))
		}
		if fault := dev.Faults[r]; fault > device.Missing {
			g.Unread[r.String()] = fault.String()
		}
	}
}
