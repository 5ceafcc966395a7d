package nvidiagpureceiver

import (
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	md "github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/metadata"
	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/series"
)

var aerSeverities = [device.NumAERSeverities]md.AttributeAerError{
	device.AERCorrectable: md.AttributeAerErrorCorrectable,
	device.AERNonFatal:    md.AttributeAerErrorNonFatal,
	device.AERFatal:       md.AttributeAerErrorFatal,
}

// recordAER records the kernel's counts of errors, for the host's resource. A bridge that several paths cross is
// recorded once.
func (r *recorder) recordAER(snapshot *device.Snapshot) {
	r.mb.SetStartTime(series.LongAgo)
	var recorded []string
	record := func(path device.PCIePath) {
		for end := range path.Ends() {
			if slices.Contains(recorded, end.BusID) {
				continue
			}
			for severity, count := range end.Errors {
				if total := int64(count.Value.Total); total > 0 {
					at := pcommon.NewTimestampFromTime(count.Value.Time)
					r.mb.RecordNvidiaGpuPcieAerErrorsDataPoint(at, total, r.host, end.BusID, aerSeverities[severity])
					recorded = append(recorded, end.BusID)
				}
			}
		}
	}
	for i := range snapshot.Devices {
		record(snapshot.Devices[i].PCIePath)
	}
	for i := range snapshot.Ports {
		record(snapshot.Ports[i].PCIePath)
	}
}

// recordPCIePath records the links above a GPU or a network port.
func (r *recorder) recordPCIePath(key device.Key, path device.PCIePath) {
	for i := range path {
		link := &path[i]
		if link.Time.IsZero() {
			continue
		}
		at := pcommon.NewTimestampFromTime(link.Time)
		record := func(bound md.AttributeNvidiaGpuLinkBound, generation, width device.Opt[float64]) {
			if generation.OK {
				r.mb.RecordNvidiaGpuPciePathGenerationDataPoint(at, int64(generation.Value), r.host, string(key), link.Upper.BusID, bound)
			}
			if width.OK {
				r.mb.RecordNvidiaGpuPciePathWidthDataPoint(at, int64(width.Value), r.host, string(key), link.Upper.BusID, bound)
			}
		}
		record(md.AttributeNvidiaGpuLinkBoundCurrent, link.Generation, link.Width)
		record(md.AttributeNvidiaGpuLinkBoundMax, link.MaxGeneration, link.MaxWidth)
	}
}
