package monitor

import (
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// historyRecorder is where the monitor gives what belongs in the history.
type historyRecorder struct{}

// newHistoryRecorder takes a function that asks for flush to be called soon. It is called after each collection and
// each event but a workload's end in any case.
func newHistoryRecorder(func(), *zap.Logger) *historyRecorder { return &historyRecorder{} }

// event is called from any goroutine, and must not block.
func (*historyRecorder) event(device.Event) {}

// sample is called by a GPU's worker, and must not block or keep the readings.
func (*historyRecorder) sample(device.Key, time.Time, *device.Readings) {}

// collected is called with each complete snapshot, and must not block.
func (*historyRecorder) collected(*device.Snapshot) {}

// flush writes to the receiver's private folder, on the keeper's goroutine.
func (*historyRecorder) flush(*os.Root) error { return nil }
