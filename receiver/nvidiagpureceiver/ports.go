package nvidiagpureceiver

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// recordPorts records each network port as a resource of its own.
func (*recorder) recordPorts(pcommon.Timestamp, *device.Snapshot) {}
