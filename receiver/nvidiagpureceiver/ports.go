package nvidiagpureceiver

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/metadata"
	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/series"
)

// recordPorts records each network port as a resource of its own.
func (r *recorder) recordPorts(now pcommon.Timestamp, snapshot *device.Snapshot) {
	for i := range snapshot.Ports {
		port := &snapshot.Ports[i]
		id, at := string(port.Key), pcommon.NewTimestampFromTime(port.Time)
		if up, ok := port.Up.Get(); ok {
			r.mb.RecordHwNetworkUpDataPoint(at, device.OneIf[int64](up), r.host, id)
		}
		if rate, ok := port.Rate.Get(); ok {
			r.mb.RecordHwNetworkBandwidthLimitDataPoint(at, int64(rate), r.host, id)
		}
		r.recordPortCounts(port)
		r.recordPCIePath(port.Key, port.PCIePath)
		r.recordVerdict(now, port.Key, metadata.AttributeHwTypeNetwork, port.Health)
		r.mb.EmitForResource(metadata.WithResource(r.resources.device(&port.Identity)))
	}
}

// recordPortCounts records the adapter's own counts, which were 0 at a time that nobody knows.
func (r *recorder) recordPortCounts(port *device.Port) {
	r.mb.SetStartTime(series.LongAgo)
	for counter := range device.NumPortCounters {
		count, ok := port.Counts[counter].Get()
		switch id, at := string(port.Key), pcommon.NewTimestampFromTime(count.Time); {
		case !ok:
		case counter == device.PortTransmitted:
			r.mb.RecordHwNetworkIoDataPoint(at, count.Value, r.host, id, metadata.AttributeNetworkIoDirectionTransmit)
		case counter == device.PortReceived:
			r.mb.RecordHwNetworkIoDataPoint(at, count.Value, r.host, id, metadata.AttributeNetworkIoDirectionReceive)
		case counter.IsError() && count.Value > 0:
			r.mb.RecordHwErrorsDataPoint(at, count.Value, r.host, id, metadata.AttributeHwTypeNetwork, counter.String())
		}
	}
}
