package bundle

import (
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/report"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// PCIeLink is one link on the way from a device to its root port.
type PCIeLink struct {
	Lower         PCIeEnd  `json:"lower"`
	Upper         PCIeEnd  `json:"upper"`
	Generation    *float64 `json:"generation"`
	MaxGeneration *float64 `json:"max_generation"`
	Width         *float64 `json:"width"`
	MaxWidth      *float64 `json:"max_width"`
}

// PCIeEnd is one end of a link, with the kernel's counts of its errors since the boot.
type PCIeEnd struct {
	BusID       string   `json:"pci_bus_id"`
	Correctable *float64 `json:"correctable_errors"`
	NonFatal    *float64 `json:"non_fatal_errors"`
	Fatal       *float64 `json:"fatal_errors"`
}

func pcieLinks(path device.PCIePath) (links []PCIeLink) {
	end := func(e *device.PCIeEnd) PCIeEnd {
		total := func(severity device.AERSeverity) *float64 {
			return report.OrNil(device.Opt[float64]{Value: e.Errors[severity].Value.Total, OK: e.Errors[severity].OK})
		}
		return PCIeEnd{e.BusID, total(device.AERCorrectable), total(device.AERNonFatal), total(device.AERFatal)}
	}
	for i := range path {
		l := &path[i]
		links = append(links, PCIeLink{
			end(&l.Lower), end(&l.Upper),
			report.OrNil(l.Generation), report.OrNil(l.MaxGeneration), report.OrNil(l.Width), report.OrNil(l.MaxWidth),
		})
	}
	return links
}
