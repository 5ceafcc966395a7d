package nvidiagpureceiver

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/nvml"
	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/metadata"
)

// sendingQueue returns a queue that has been given one event for a pipeline.
func sendingQueue(t *testing.T, pipeline consumer.ConsumeLogsFunc) *eventQueue {
	t.Helper()
	logs, err := consumer.NewLogs(pipeline)
	require.NoError(t, err)
	r := &gpuReceiver{cfg: defaultConfig(), set: receivertest.NewNopSettings(metadata.Type), vendor: nvml.Vendor{}, logs: logs}
	require.NoError(t, r.assemble())
	r.events.start()
	r.events.offer(device.PresenceChange{Added: true})
	return r.events
}

func TestStopWaitsForASendThatItCancels(t *testing.T) {
	var returned atomic.Bool
	sendingQueue(t, func(ctx context.Context, _ plog.Logs) error {
		<-ctx.Done()
		time.Sleep(10 * time.Millisecond)
		returned.Store(true)
		return ctx.Err()
	}).stop(t.Context())
	assert.True(t, returned.Load())
}

func TestStopLeavesBehindASendThatIgnoresIt(t *testing.T) {
	release := make(chan struct{})
	queue := sendingQueue(t, func(context.Context, plog.Logs) error {
		<-release
		return nil
	})
	queue.stop(t.Context())
	close(release)
	<-queue.done
}
