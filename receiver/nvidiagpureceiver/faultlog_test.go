package nvidiagpureceiver

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
)

func loggedFaults(events ...gpu.Event) (lines []string) {
	core, logs := observer.New(zap.DebugLevel)
	faults := newFaultLog(zap.New(core, zap.AddStacktrace(zap.ErrorLevel)))
	for _, event := range events {
		faults.note(event)
	}
	for _, entry := range logs.All() {
		lines = append(lines, entry.Level.String()+" "+entry.Message+entry.Stack)
	}
	return lines
}

func TestFatalXIDIsLoggedOnceInTenMinutesForEachGPUAndCode(t *testing.T) {
	xid := func(minute int64, busID string, code int, class gpu.XIDClass) gpu.Event {
		return gpu.XIDEvent{
			Time: time.Unix(60*minute, 0), XID: gpu.XID{Device: gpu.Identity{BusID: busID}, Code: code},
			XIDEntry: gpu.XIDEntry{Class: class, Meaning: "broken"},
		}
	}
	assert.Equal(t, []string{
		"error XID 79 (fatal) on the GPU at a: broken.",
		"error XID 79 (fatal) on the GPU at b: broken.",
		"error XID 48 (fatal) on the GPU at a: broken.",
		"error XID 79 (fatal) on the GPU at a: broken.",
	}, loggedFaults(
		xid(0, "a", 31, gpu.XIDApplication), xid(0, "a", 94, gpu.XIDWarning),
		xid(0, "a", 79, gpu.XIDFatal), xid(1, "b", 79, gpu.XIDFatal), xid(1, "a", 48, gpu.XIDFatal),
		xid(9, "a", 79, gpu.XIDFatal), xid(10, "a", 79, gpu.XIDFatal), xid(10, "b", 79, gpu.XIDFatal),
	))
}

func TestFatalXIDThatReturnsAfterOKIsLoggedAgain(t *testing.T) {
	xid := gpu.XIDEvent{XID: gpu.XID{Code: 79}, XIDEntry: gpu.XIDEntry{Class: gpu.XIDFatal}}
	failed := gpu.HealthChange{Verdict: gpu.Verdict{State: gpu.HealthFailed, Holding: []gpu.Condition{{Name: gpu.ConditionFatalXID}}}}
	lines := loggedFaults(xid, failed, gpu.HealthChange{}, xid, failed, xid)
	assert.Equal(t, []string{lines[0], lines[1], lines[0]}, lines)
	assert.Contains(t, lines[1], "is ok")
}

func TestChangeOfStateIsLoggedButNotEachFlap(t *testing.T) {
	change := func(before gpu.HealthState, holding ...gpu.Condition) gpu.Event {
		e := gpu.HealthChange{Device: gpu.Identity{UUID: "GPU-a"}, Before: gpu.Some(before), Verdict: gpu.Verdict{Holding: holding}}
		for _, c := range holding {
			e.Verdict.State = c.State
		}
		return e
	}
	down := change(gpu.HealthOK, gpu.Condition{Name: gpu.ConditionNVLinkDown, State: gpu.HealthDegraded, Detail: "NVLink 7 went down"})
	narrow := change(gpu.HealthOK, gpu.Condition{Name: gpu.ConditionPCIeNarrow, State: gpu.HealthDegraded, Detail: "few lanes"})
	up := change(gpu.HealthDegraded)
	assert.Equal(t, []string{
		"warn GPU 0 (GPU-a) is degraded (was ok): NVLink 7 went down.",
		"info GPU 0 (GPU-a) is ok (was degraded).",
		"warn GPU 0 (GPU-a) is degraded (was ok): NVLink 7 went down.",
		"warn GPU 0 (GPU-a) is degraded (was ok): few lanes.",
	}, loggedFaults(down, up, down, up, down, up, narrow, change(gpu.HealthOK, gpu.Condition{Name: gpu.ConditionFatalXID, State: gpu.HealthFailed})))
}
