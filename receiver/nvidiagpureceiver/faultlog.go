package nvidiagpureceiver

import (
	"maps"
	"sync"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// faultLogInterval is the least time between two lines about one fault, so that a burst of XIDs or a flapping link
// cannot flood the log.
const faultLogInterval = 10 * time.Minute

// faultLog writes fatal XIDs and SXids, changes of a device's state and clearances to the Collector's own log, so that
// they appear in the journal or the pod's log whether or not there is a logs pipeline.
type faultLog struct {
	log *zap.Logger

	mu sync.Mutex // guards all following fields
	// logged has the time of the last line about each fault, for faultLogInterval.
	logged map[faultKey]time.Time
	// loggedOK has the GPUs whose last line said that they are ok.
	loggedOK map[device.Key]bool
}

// faultKey is a device with either an error's code or a set of conditions.
type faultKey struct {
	gpu        device.Key
	code       int
	conditions [device.NumConditions]bool
}

var healthLevels = map[device.HealthState]zapcore.Level{
	device.HealthOK: zap.InfoLevel, device.HealthDegraded: zap.WarnLevel,
	device.HealthPredictedFailure: zap.WarnLevel, device.HealthFailed: zap.ErrorLevel,
}

func newFaultLog(log *zap.Logger) *faultLog {
	// The Collector adds a stack trace to each error, which says nothing about a GPU.
	log = log.WithOptions(zap.AddStacktrace(zap.PanicLevel))
	return &faultLog{log: log, logged: map[faultKey]time.Time{}, loggedOK: map[device.Key]bool{}}
}

// note logs the event if it is a fault that has not been logged lately. It may be called from any goroutine.
func (l *faultLog) note(event device.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch e := event.(type) {
	case device.XIDEvent:
		fault := faultKey{gpu: e.Device.Key, code: e.Code}
		if e.Class == device.XIDFatal && (l.due(fault, e.Time) || l.loggedOK[fault.gpu]) {
			l.log.Error(xidText(&e))
		}
	case device.SXIDEvent:
		if e.Fatal && l.due(faultKey{gpu: device.Key(e.Switch), code: e.Code}, e.Time) {
			l.log.Error(sxidText(&e))
		}
	case device.HealthChange:
		if l.worthLogging(&e) {
			l.log.Log(healthLevels[e.Verdict.State], healthText(&e))
		}
	case device.Clearance:
		// A fault that returns after it was cleared is news, however lately it was logged.
		maps.DeleteFunc(l.logged, func(fault faultKey, _ time.Time) bool { return fault.gpu == e.Device.Key })
		l.log.Info(clearanceText(&e))
	}
}

// worthLogging reports whether a change gets a line. The repeated changes of a flapping GPU get none, unless the last
// line said that the GPU is ok and that is no longer true.
func (l *faultLog) worthLogging(e *device.HealthChange) bool {
	change := faultKey{gpu: e.Device.Key}
	wasLoggedOK := l.loggedOK[change.gpu]
	delete(l.loggedOK, change.gpu)
	for _, c := range e.Verdict.Holding {
		if c.Name == device.ConditionFatalXID {
			return false // the XID has a line of its own, which says the same
		}
		change.conditions[c.Name] = true
	}
	due := l.due(change, e.Time)
	if due && e.Verdict.State == device.HealthOK {
		l.loggedOK[change.gpu] = true
	}
	return due || wasLoggedOK
}

// due reports whether the fault has had no line for faultLogInterval. If so, it notes that the fault gets one now.
func (l *faultLog) due(key faultKey, now time.Time) bool {
	maps.DeleteFunc(l.logged, func(_ faultKey, at time.Time) bool { return now.Sub(at) >= faultLogInterval })
	if _, recent := l.logged[key]; recent {
		return false
	}
	l.logged[key] = now
	return true
}
