package monitor

import (
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state/history"
)

// historyRecorder is where the monitor gives what belongs in the history. Only flush can block.
type historyRecorder struct{ recorder *history.Recorder }

// newHistoryRecorder takes a function that asks for flush to be called soon. It is called after each collection and
// each event but a workload's end in any case.
func newHistoryRecorder(wake func(), log *zap.Logger) *historyRecorder {
	return &historyRecorder{history.NewRecorder(wake, func(err error) {
		log.Warn("A file of the history cannot be read, so the history goes on in a new one", zap.Error(err))
	})}
}

// event is called from any goroutine.
func (h *historyRecorder) event(event device.Event) { h.recorder.Event(event) }

// sample is called by a GPU's worker.
func (h *historyRecorder) sample(gpu device.Key, at time.Time, readings *device.Readings) {
	h.recorder.Sample(gpu, at, readings)
}

// collected is called with each complete snapshot.
func (h *historyRecorder) collected(snapshot *device.Snapshot) { h.recorder.Collected(snapshot) }

// stopping is called before the last flush.
func (h *historyRecorder) stopping() { h.recorder.Stopping() }

// flush writes to the receiver's private folder, on the keeper's goroutine.
func (h *historyRecorder) flush(private *os.Root) error { return h.recorder.Flush(private) }
