package nvidiagpureceiver

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func loggedFaults(events ...device.Event) (lines []string) {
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
	xid := func(minute int64, busID string, code int, class device.XIDClass) device.Event {
		return device.XIDEvent{
			Time: time.Unix(60*minute, 0), Device: device.Identity{Key: device.Key("pci-" + busID), BusID: busID, Index: -1},
			XID: device.XID{Code: code, XIDEntry: device.XIDEntry{Class: class, Meaning: "broken"}},
		}
	}
	assert.Equal(t, []string{
		"error XID 79 (fatal) on the GPU at a: broken.",
		"error XID 79 (fatal) on the GPU at b: broken.",
		"error XID 48 (fatal) on the GPU at a: broken.",
		"error XID 79 (fatal) on the GPU at a: broken.",
	}, loggedFaults(
		xid(0, "a", 31, device.XIDApplication), xid(0, "a", 94, device.XIDWarning),
		xid(0, "a", 79, device.XIDFatal), xid(1, "b", 79, device.XIDFatal), xid(1, "a", 48, device.XIDFatal),
		xid(9, "a", 79, device.XIDFatal), xid(10, "a", 79, device.XIDFatal), xid(10, "b", 79, device.XIDFatal),
	))
}

func TestFatalXIDThatReturnsAfterOKIsLoggedAgain(t *testing.T) {
	xid := device.XIDEvent{XID: device.XID{Code: 79, XIDEntry: device.XIDEntry{Class: device.XIDFatal}}}
	failed := device.HealthChange{Verdict: device.Verdict{State: device.HealthFailed, Holding: []device.Condition{{Name: device.ConditionFatalXID}}}}
	lines := loggedFaults(xid, failed, device.HealthChange{}, xid, failed, xid)
	assert.Equal(t, []string{lines[0], lines[1], lines[0]}, lines)
	assert.Contains(t, lines[1], "is ok")
}

func TestChangeOfStateIsLoggedButNotEachFlap(t *testing.T) {
	change := func(before device.HealthState, holding ...device.Condition) device.Event {
		e := device.HealthChange{Device: device.Identity{Key: "GPU-a", UUID: "GPU-a"}, Before: device.Some(before), Verdict: device.Verdict{Holding: holding}}
		for _, c := range holding {
			e.Verdict.State = c.State
		}
		return e
	}
	down := change(device.HealthOK, device.Condition{Name: device.ConditionNVLinkDown, State: device.HealthDegraded, Detail: "NVLink 7 went down"})
	narrow := change(device.HealthOK, device.Condition{Name: device.ConditionPCIeNarrow, State: device.HealthDegraded, Detail: "few lanes"})
	up := change(device.HealthDegraded)
	assert.Equal(t, []string{
		"warn GPU 0 (GPU-a) is degraded (was ok): NVLink 7 went down.",
		"info GPU 0 (GPU-a) is ok (was degraded).",
		"warn GPU 0 (GPU-a) is degraded (was ok): NVLink 7 went down.",
		"warn GPU 0 (GPU-a) is degraded (was ok): few lanes.",
	}, loggedFaults(down, up, down, up, down, up, narrow, change(device.HealthOK, device.Condition{Name: device.ConditionFatalXID, State: device.HealthFailed})))
}

func TestFaultsAreToldApartByKeyAlone(t *testing.T) {
	fatal := func(id device.Identity) device.Event {
		return device.XIDEvent{Device: id, XID: device.XID{Code: 79, XIDEntry: device.XIDEntry{Class: device.XIDFatal, Meaning: "lost"}}}
	}
	assert.Equal(t, []string{
		"error XID 79 (fatal) on GPU 1 (index-1): lost.",
		"error XID 79 (fatal) on GPU 2 (index-2): lost.",
		"error XID 79 (fatal) on GPU 3 (GPU-a@b): lost.",
		"error XID 79 (fatal) on GPU 4 (GPU-a@c): lost.",
		"error XID 79 (fatal) on the GPU at d (GPU-d): lost.",
	}, loggedFaults(
		fatal(device.Identity{Key: "index-1", Index: 1}),
		fatal(device.Identity{Key: "index-2", Index: 2}),
		fatal(device.Identity{Key: "GPU-a@b", UUID: "GPU-a", Index: 3}),
		fatal(device.Identity{Key: "GPU-a@c", UUID: "GPU-a", Index: 4}),
		// The same GPU again, once it has given its bus id and an earlier GPU has been removed.
		fatal(device.Identity{Key: "GPU-a@c", UUID: "GPU-a", Index: 3, BusID: "c"}),
		fatal(device.Identity{Key: "GPU-d", UUID: "GPU-d", Index: -1, BusID: "d"}),
	))
}
