package health

import (
	"context"
	"errors"
	"os"
	"path/filepath"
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
		j.Observe(time.Unix(int64(60*i), 0), &device, nil)
	}
	return summary(&j)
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
		{"ok", []readings{narrow(0, 0), narrow(0.9, 0x1)}},
		{"degraded pcie_link_narrow/reseat_gpu", []readings{narrow(0.9, 0), narrow(0, 0x1)}},
		{"ok", []readings{narrow(0.9, 0), {gpu.PCIeWidth: 16, gpu.PCIeMaxWidth: 16}}},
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
		j.Observe(time.Time{}, &gpu.Device{}, step.failure)
		require.Equal(t, step.want, summary(&j))
	}
	require.Len(t, j.Verdict().Value.Cleared, 3)
}

func TestOnlyAFatalXIDFailsAGPUUntilItIsReset(t *testing.T) {
	j := Judge{Record: &Record{}}
	at := func(joules float64) string {
		var device gpu.Device
		device.Put(gpu.Energy, joules)
		j.Observe(time.Time{}, &device, nil)
		return summary(&j)
	}
	for _, code := range []int{13, 31, 43, 45, 63, 94, 4242} {
		j.Record.NoteXID(code)
	}
	require.Equal(t, "ok", at(1e6))
	j.Record.NoteXID(119)
	j.Record.NoteXID(79)
	require.Equal(t, "failed fatal_xid/reboot_node", at(0))
	require.Equal(t, "ok", at(50))
}

func TestXIDFromBothSourcesCountsOnce(t *testing.T) {
	var tally Tally
	for _, step := range []struct {
		second  int64
		source  Source
		code    int
		counted bool
	}{
		{0, FromNVML, 31, true},
		{0, FromNVML, 31, true},
		{1, FromKernel, 31, false},
		{1, FromKernel, 31, false},
		{1, FromKernel, 31, true},
		{2, FromKernel, 79, true},
		{2, FromNVML, 31, false},
		{60, FromNVML, 79, true}, // too late to be the same
	} {
		_, counted := tally.Add(time.Unix(step.second, 0), step.source, step.code)
		require.Equal(t, step.counted, counted, "%+v", step)
	}
	require.Equal(t, gpu.XIDCounts{ByClass: [3]int{3, 0, 2}, ByCode: map[int]int{31: 3, 79: 2}, Last: 79}, tally.Counts())

	for code := range 10_000 {
		tally.Add(time.Time{}, FromKernel, 1000+code)
	}
	require.Len(t, tally.Counts().ByCode, mostCodes+1)
	require.Equal(t, 10_000, tally.Counts().ByClass[gpu.XIDWarning])
}

func TestKernelLogGivesOnlyNewXIDs(t *testing.T) {
	root := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(root, "dev"), 0o750))
	kernel, err := os.Create(filepath.Join(root, "dev/kmsg"))
	require.NoError(t, err)
	defer kernel.Close()
	write := func(records string) {
		_, err := kernel.WriteString(records)
		require.NoError(t, err)
	}
	write("4,1,100,-;NVRM: Xid (PCI:0000:18:00): 48, from before the start\n")
	log, err := OpenKernelLog(root)
	require.NoError(t, err)
	write(`6,2,101,-;audit: comm="x;NVRM: Xid (PCI:0000:18:00): 79,"
3,3,102,-;nvidia-nvswitch1: SXid (PCI:0000:06:00.0): 20034, Fatal
4,4,103,-,caller=T12;NVRM: Xid (PCI:0000:cb:00): 79, pid='<unknown>', name=<unknown>, GPU has fallen off the bus.
 SUBSYSTEM=pci
4,5,104,-;NVRM: Xid (PCI:0009:01:00 GPU-I:03 GPU-CI:00): 94, pid=7, Contained
4,6,105,-;NVRM: Xid (0000:03:00): 13, 0001
`)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var got []gpu.XID
	FollowKernelLog(ctx, log, func(xid gpu.XID) {
		if got = append(got, xid); xid.Code == 13 {
			cancel()
		}
	})
	require.Equal(t, []gpu.XID{
		{Device: gpu.Identity{BusID: "00000000:CB:00.0", Index: -1}, Code: 79},
		{Device: gpu.Identity{BusID: "00000009:01:00.0", Index: -1}, Code: 94, GPUInstance: gpu.Some(3)},
		{Device: gpu.Identity{BusID: "00000000:03:00.0", Index: -1}, Code: 13},
	}, got)
}

func FuzzParseRecord(f *testing.F) {
	f.Add([]byte("4,5,104,-;NVRM: Xid (PCI:0009:01:00 GPU-I:03 GPU-CI:00): 94, pid=7\n"))
	f.Fuzz(func(t *testing.T, record []byte) {
		if xid, ok := parseRecord(record); ok {
			require.Len(t, xid.Device.BusID, len("00000000:00:00.0"))
			require.GreaterOrEqual(t, xid.Code, 0)
		}
	})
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
		j.Record.NoteXID(c.before)
		j.Record.NoteRelease()
		j.Record.NoteXID(c.during)
		var device gpu.Device
		for r, v := range c.after {
			device.Put(r, v)
		}
		j.Observe(time.Time{}, &device, nil)
		require.Equal(t, c.want, summary(&j), "%+v", c)
	}
}

func TestT4InAnEightLaneSlotIsHealthy(t *testing.T) {
	var record Record
	require.InDelta(t, 8, record.fullWidth("Tesla T4", 8, 16), 0)
	require.InDelta(t, 16, record.fullWidth("NVIDIA L40S", 8, 16), 0)
	record.fullWidth("Tesla T4", 16, 16)
	require.InDelta(t, 16, record.fullWidth("Tesla T4", 8, 16), 0)
}
