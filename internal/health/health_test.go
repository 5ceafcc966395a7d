package health

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/gpu"
)

type readings map[gpu.Reading]float64

// judgeAll returns the verdict after one collection a minute, as "state condition/action ...".
func judgeAll(collections ...readings) string {
	j := Judge{Record: &Record{}}
	for i, values := range collections {
		var device gpu.Device
		for r, v := range values {
			device.Put(r, v)
		}
		j.Observe(time.Unix(int64(60*i), 0), &device, nil, &Node{})
	}
	return summary(&j)
}

func noteCode(record *Record, code int) {
	report := EventReport(gpu.XID{Code: code}, time.Now())
	record.NoteXID(&report)
}

func summary(j *Judge) string {
	verdict, ok := j.Verdict().Get()
	if !ok {
		return "no verdict"
	}
	text := verdict.State.String()
	for _, c := range verdict.Holding {
		text += " " + c.Name.String() + "/" + c.Action.String()
	}
	return text
}

func TestConditionsAriseHoldAndClear(t *testing.T) {
	narrow := func(utilization, reasons float64) readings {
		return readings{gpu.PCIeWidth: 8, gpu.PCIeMaxWidth: 16, gpu.Utilization: utilization, gpu.ClockReasons: reasons}
	}
	wide := readings{gpu.PCIeWidth: 16, gpu.PCIeMaxWidth: 16}
	joining := readings{gpu.FabricHealth: float64(gpu.FabricJoining)}
	for _, c := range []struct {
		want        string
		collections []readings
	}{
		{"ok", []readings{{gpu.ClockReasons: 0x1 | 0x2 | 0x4 | 0x20, gpu.ECCCorrected: 9000, gpu.RecoveryAction: 0}}},
		{"failed recovery_action/reset_gpu", []readings{{gpu.RecoveryAction: 1}}},
		{"failed recovery_action/reboot_node", []readings{{gpu.RecoveryAction: 2}}},
		{"degraded recovery_action/drain_gpu", []readings{{gpu.RecoveryAction: 3}}},
		{"degraded recovery_action/watch", []readings{{gpu.RecoveryAction: 30}}},
		{"degraded uncorrected_ecc/reset_gpu", []readings{{gpu.ECCUncorrected: 1}, {}}},
		{"ok", []readings{{gpu.ECCUncorrected: 1}, {gpu.ECCUncorrected: 0}}},
		{"predicted_failure uncorrected_ecc/reset_gpu row_remap_pending/reset_gpu", []readings{{gpu.DRAMUncorrected: 1, gpu.RemapPending: 1}}},
		{"failed row_remap_failed/replace_gpu", []readings{{gpu.RemapFailed: 1}}},
		{"predicted_failure page_retirement_pending/reset_gpu", []readings{{gpu.RetirementPending: 1}}},
		{"ok", []readings{{gpu.ClockReasons: 0x8}}},
		{"degraded hardware_slowdown/check_cooling", []readings{{gpu.ClockReasons: 0x8}, {gpu.ClockReasons: 0x8}}},
		{"degraded hardware_slowdown/check_cooling", []readings{{gpu.ClockReasons: 0x48}}},
		{"degraded power_brake/check_power", []readings{{gpu.ClockReasons: 0x88}, {gpu.ClockReasons: 0x88}}},
		{"ok", []readings{wide, narrow(0, 0), narrow(0.9, 0x1)}},
		{"ok", []readings{narrow(0.9, 0), narrow(0.9, 0)}},
		{"degraded pcie_link_narrow/reseat_gpu", []readings{wide, narrow(0.9, 0), narrow(0, 0x1)}},
		{"ok", []readings{wide, narrow(0.9, 0), wide}},
		{"ok", []readings{{gpu.NVLinkMask: 0b0011}, {gpu.NVLinkMask: 0b0011}}},
		{"degraded nvlink_down/reset_gpu", []readings{{gpu.NVLinkMask: 0b0011}, {gpu.NVLinkMask: 0b0110}}},
		{"ok", []readings{joining, joining, joining}},
		{"degraded fabric_unhealthy/check_fabric", []readings{joining, joining, joining, joining, joining, joining, joining}},
		{"degraded fabric_unhealthy/check_fabric", []readings{{gpu.FabricHealth: float64(gpu.FabricUnhealthy)}}},
	} {
		require.Equal(t, c.want, judgeAll(c.collections...), "%v", c.collections)
	}
}

func TestGPUThatDoesNotAnswer(t *testing.T) {
	j := Judge{Record: &Record{}}
	for _, step := range []struct {
		failure error
		want    string
	}{
		{gpu.ErrUnresponsive, "no verdict"},
		{gpu.ErrUnresponsive, "failed unresponsive/reset_gpu"},
		{errors.New("unknown"), "failed lost/reboot_node"},
		{gpu.ErrNeedsReset, "failed recovery_action/reset_gpu"},
		{nil, "ok"},
	} {
		j.Observe(time.Time{}, &gpu.Device{}, step.failure, &Node{})
		require.Equal(t, step.want, summary(&j))
	}
	require.Len(t, j.Verdict().Value.Cleared, 3)
}

func TestOnlyAFatalXIDFailsAGPUUntilItIsReset(t *testing.T) {
	j := Judge{Record: &Record{}}
	at := func(joules float64) string {
		var device gpu.Device
		device.Put(gpu.Energy, joules)
		j.Observe(time.Time{}, &device, nil, &Node{})
		return summary(&j)
	}
	for _, code := range []int{13, 31, 43, 45, 63, 94, 4242} {
		noteCode(j.Record, code)
	}
	require.Equal(t, "ok", at(1e6))
	noteCode(j.Record, 119)
	noteCode(j.Record, 79)
	require.Equal(t, "failed fatal_xid/reboot_node", at(0))
	require.Equal(t, "ok", at(50))
}

func TestReleaseCuresOnlyWhatAResetWouldAndOnlyOnEvidence(t *testing.T) {
	const failed = "failed fatal_xid/reset_gpu"
	for _, c := range []struct {
		before, during int
		after          readings
		want           string
	}{
		{95, 0, readings{gpu.Energy: 2000}, failed},
		{95, 0, readings{gpu.Energy: 20}, "ok"},
		{95, 0, readings{gpu.Energy: 2000, gpu.RecoveryAction: 0}, "ok"},
		{95, 0, readings{}, "ok"},
		{95, 143, readings{gpu.Energy: 20}, failed},
		{54, 0, readings{gpu.RecoveryAction: 0}, "failed fatal_xid/check_power"},
	} {
		j := Judge{Record: &Record{energy: 1000}}
		noteCode(j.Record, c.before)
		j.Record.NoteRelease()
		noteCode(j.Record, c.during)
		var device gpu.Device
		for r, v := range c.after {
			device.Put(r, v)
		}
		j.Observe(time.Time{}, &device, nil, &Node{})
		require.Equal(t, c.want, summary(&j), "%+v", c)
	}
}
