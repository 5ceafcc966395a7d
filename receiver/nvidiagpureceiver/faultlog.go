package nvidiagpureceiver

import (
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
)

// faultLogInterval is the least time between two lines about one fault, so that a storm or a flapping link cannot flood the log.
const faultLogInterval = 10 * time.Minute

// faultLog writes fatal XIDs and changes of a GPU's state to the Collector's own log, so that
// they stand in the journal or the pod's log whether or not there is a logs pipeline.
type faultLog struct {
	log *zap.Logger

	mu     sync.Mutex
	logged map[faultKey]time.Time
}

// faultKey is a GPU with either an XID's code or a state.
type faultKey struct {
	busID, uuid string
	code        int
	state       gpu.HealthState
}

var healthLevels = map[gpu.HealthState]zapcore.Level{
	gpu.HealthOK: zap.InfoLevel, gpu.HealthDegraded: zap.WarnLevel,
	gpu.HealthPredictedFailure: zap.WarnLevel, gpu.HealthFailed: zap.ErrorLevel,
}

func newFaultLog(log *zap.Logger) *faultLog {
	// The Collector adds a stack trace to each error, which says nothing about a GPU.
	return &faultLog{log: log.WithOptions(zap.AddStacktrace(zap.PanicLevel)), logged: map[faultKey]time.Time{}}
}

func (l *faultLog) note(event gpu.Event) {
	switch e := event.(type) {
	case gpu.XIDEvent:
		if e.Class == gpu.XIDFatal && l.due(faultKey{busID: e.Device.BusID, uuid: e.Device.UUID, code: e.Code}, e.Time) {
			l.log.Error(xidText(&e))
		}
	case gpu.HealthChange:
		state := e.Verdict.State
		// A fatal XID has a line of its own, which says the same.
		byXID := slices.ContainsFunc(e.Verdict.Holding, func(c gpu.Condition) bool { return c.Name == gpu.ConditionFatalXID && c.State == state })
		if state != e.Before.Value && !byXID && l.due(faultKey{busID: e.Device.BusID, uuid: e.Device.UUID, state: state}, e.Time) {
			l.log.Log(healthLevels[state], healthText(&e))
		}
	}
}

// due reports whether the fault is to be logged now, and if so takes it to be.
func (l *faultLog) due(key faultKey, now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.logged, func(_ faultKey, at time.Time) bool { return now.Sub(at) >= faultLogInterval })
	if _, recent := l.logged[key]; recent {
		return false
	}
	l.logged[key] = now
	return true
}
