package nvidiagpureceiver

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/nvml"
	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/metadata"
)

func written(t *testing.T, event device.Event) plog.Logs {
	t.Helper()
	logs := plog.NewLogs()
	newEventWriter(defaultConfig(), receivertest.NewNopSettings(metadata.Type), "node", nvml.Vendor{}).write(t.Context(), event, logs)
	return logs
}

func recordOf(t *testing.T, event device.Event) plog.LogRecord {
	t.Helper()
	logs := written(t, event)
	require.Equal(t, 1, logs.LogRecordCount())
	return logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0)
}

func TestEndEventHasItsID(t *testing.T) {
	assert.Equal(t, "abc", recordOf(t, device.WorkloadEnd{ID: "abc"}).Attributes().AsRaw()["log.record.uid"])
}

func TestUnknownEventGivesNoRecord(t *testing.T) {
	assert.Zero(t, written(t, struct{ device.Event }{}).LogRecordCount())
}

func TestClearanceGivesAnEventAndALine(t *testing.T) {
	gpu := device.Identity{Key: "GPU-0"}
	clearance := device.Clearance{Device: gpu, User: "ann", Cleared: []device.Condition{{Name: device.ConditionFatalXID}}}
	record := recordOf(t, clearance)
	assert.Equal(t, "nvidia.gpu.health.clear", record.EventName())
	assert.Equal(t, map[string]any{"user.name": "ann", "nvidia.gpu.health.conditions": []any{"fatal_xid"}}, record.Attributes().AsRaw())

	core, lines := observer.New(zap.InfoLevel)
	log, xid := newFaultLog(zap.New(core)), device.XIDEvent{Device: gpu}
	xid.Code, xid.Class = 79, device.XIDFatal
	for _, event := range []device.Event{xid, clearance, xid} {
		log.note(event)
	}
	require.Equal(t, 3, lines.Len(), "a fault that returns is logged again")
	assert.Equal(t, "User ann cleared the faults of GPU 0 (GPU-0): fatal_xid.", lines.All()[1].Message)
}
