package health

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/sampling"
)

type readings map[device.Reading]float64

// testGPU is one GPU alone in its node.
type testGPU struct {
	conditions conditions
	record     record
	resets     sampling.Resets
}

func (g *testGPU) observe(now time.Time, dev *device.Device, failure error) {
	if now.IsZero() {
		now = time.Now()
	}
	snapshot := device.Snapshot{Time: now, Devices: []device.Device{*dev}}
	g.resets.Detect(&snapshot)
	dev = &snapshot.Devices[0]
	g.conditions.observe(&observation{now: now, dev: dev, failure: failure, node: &node{vendor: vendor}, record: &g.record})
}

// verdictAfter returns the verdict after one collection a minute, as "state condition/action ...".
func verdictAfter(collections ...readings) string {
	g := testGPU{}
	for i, values := range collections {
		var dev device.Device
		for r, v := range values {
			if r == device.NVLinkUp { // a bit for each of four links
				for link := range 4 {
					dev.PutAt(r, link, float64(int(v)>>link&1))
				}
				continue
			}
			dev.Put(r, v)
		}
		g.observe(time.Unix(int64(60*i), 0), &dev, nil)
	}
	return summary(&g)
}

func noteCode(record *record, code int) {
	report := eventReport(vendor.XID(code), time.Now())
	record.noteXID(&report)
}

func summary(g *testGPU) string {
	verdict, ok := g.conditions.verdict(&g.record, &device.Ignored{}).Get()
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
		return readings{device.PCIeWidth: 8, device.PCIeMaxWidth: 16, device.Utilization: utilization, device.ClockReasons: reasons}
	}
	wide := readings{device.PCIeWidth: 16, device.PCIeMaxWidth: 16}
	joining := readings{device.FabricHealth: float64(device.FabricJoining)}
	for _, c := range []struct {
		want        string
		collections []readings
	}{
		{"ok", []readings{{device.ClockReasons: 0x1 | 0x2 | 0x4 | 0x20, device.ECCCorrected: 9000, device.RecoveryAction: 0}}},
		{"failed recovery_action/reset_gpu", []readings{{device.RecoveryAction: 1}}},
		{"failed recovery_action/reboot_node", []readings{{device.RecoveryAction: 2}}},
		{"degraded recovery_action/drain_gpu", []readings{{device.RecoveryAction: 3}}},
		{"degraded recovery_action/watch", []readings{{device.RecoveryAction: 30}}},
		{"degraded uncorrected_ecc/reset_gpu", []readings{{device.ECCUncorrected: 1}, {}}},
		{"ok", []readings{{device.ECCUncorrected: 1}, {device.ECCUncorrected: 0}}},
		{"predicted_failure uncorrected_ecc/reset_gpu row_remap_pending/reset_gpu", []readings{{device.DRAMUncorrected: 1, device.RemapPending: 1}}},
		{"failed row_remap_failed/replace_gpu", []readings{{device.RemapFailed: 1}}},
		{"predicted_failure page_retirement_pending/reset_gpu", []readings{{device.RetirementPending: 1}}},
		{"ok", []readings{{device.ClockReasons: 0x8}}},
		{"degraded hardware_slowdown/check_cooling", []readings{{device.ClockReasons: 0x8}, {device.ClockReasons: 0x8}}},
		{"degraded hardware_slowdown/check_cooling", []readings{{device.ClockReasons: 0x48}}},
		{"degraded power_brake/check_power", []readings{{device.ClockReasons: 0x88}, {device.ClockReasons: 0x88}}},
		{"ok", []readings{wide, narrow(0, 0), narrow(0.9, 0x1)}},
		{"ok", []readings{narrow(0.9, 0), narrow(0.9, 0)}},
		{"degraded pcie_link_narrow/reseat_gpu", []readings{wide, narrow(0.9, 0), narrow(0, 0x1)}},
		{"ok", []readings{wide, narrow(0.9, 0), wide}},
		{"ok", []readings{{device.NVLinkUp: 0b0011}, {device.NVLinkUp: 0b0011}}},
		{"degraded nvlink_down/reset_gpu", []readings{{device.NVLinkUp: 0b0011}, {device.NVLinkUp: 0b0110}}},
		{"ok", []readings{joining, joining, joining}},
		{"degraded fabric_unhealthy/check_fabric", []readings{joining, joining, joining, joining, joining, joining, joining}},
		{"degraded fabric_unhealthy/check_fabric", []readings{{device.FabricHealth: float64(device.FabricUnhealthy)}}},
	} {
		require.Equal(t, c.want, verdictAfter(c.collections...), "%v", c.collections)
	}
}

func TestGPUThatDoesNotAnswer(t *testing.T) {
	g := testGPU{}
	for _, step := range []struct {
		failure error
		want    string
	}{
		{device.ErrUnresponsive, "no verdict"},
		{device.ErrUnresponsive, "failed unresponsive/reset_gpu"},
		{errors.New("unknown"), "failed unresponsive/reset_gpu"},
		{errors.New("unknown"), "failed unresponsive/reset_gpu"},
		{errors.New("unknown"), "failed lost/reboot_node unresponsive/reset_gpu"},
		{device.ErrNeedsReset, "failed recovery_action/reset_gpu"},
		{nil, "ok"},
	} {
		g.observe(time.Time{}, &device.Device{}, step.failure)
		require.Equal(t, step.want, summary(&g))
	}
	require.Len(t, g.conditions.verdict(&g.record, &device.Ignored{}).Value.Cleared, 3)
}

func TestOnlyAFatalXIDFailsAGPUUntilItIsReset(t *testing.T) {
	g := testGPU{}
	at := func(joules float64) string {
		var dev device.Device
		dev.Put(device.Energy, joules)
		g.observe(time.Time{}, &dev, nil)
		return summary(&g)
	}
	for _, code := range []int{13, 31, 43, 45, 63, 94, 4242} {
		noteCode(&g.record, code)
	}
	require.Equal(t, "ok", at(1e6))
	noteCode(&g.record, 119)
	noteCode(&g.record, 79)
	require.Equal(t, "failed fatal_xid/reboot_node", at(0))
	require.Equal(t, "failed fatal_xid/reboot_node", at(50))
	require.Equal(t, "failed fatal_xid/reboot_node", at(60), "a reset is not enough for XID 79")
	require.False(t, g.record.latched(119))
}

func TestReleaseCuresOnlyWhatAResetWouldAndOnlyOnEvidence(t *testing.T) {
	const failed = "failed fatal_xid/reset_gpu"
	for _, c := range []struct {
		before, during int
		after          readings
		want           string
	}{
		{95, 0, readings{device.Energy: 2000}, failed},
		{95, 0, readings{device.Energy: 20}, "ok"},
		{95, 0, readings{device.Energy: 2000, device.RecoveryAction: 0}, failed},
		{95, 0, readings{}, failed},
		{79, 0, readings{device.Energy: 20}, "failed fatal_xid/reboot_node"},
		{95, 143, readings{device.Energy: 20}, failed},
		{54, 0, readings{device.RecoveryAction: 0}, "failed fatal_xid/check_power"},
	} {
		g := testGPU{}
		var before device.Device
		before.Put(device.Energy, 1000)
		g.observe(time.Time{}, &before, nil)
		noteCode(&g.record, c.before)
		g.record.noteRelease()
		noteCode(&g.record, c.during)
		var dev device.Device
		for r, v := range c.after {
			dev.Put(r, v)
		}
		g.observe(time.Time{}, &dev, nil)
		g.observe(time.Time{}, &dev, nil)
		require.Equal(t, c.want, summary(&g), "%+v", c)
	}
}

func TestFewErrorsAreNoFaultButManyAre(t *testing.T) {
	bad := errors.New("unknown")
	for want, failures := range map[string][]error{
		"ok":                          {nil, bad, bad},
		"failed lost/reboot_node":     {nil, bad, bad, bad},
		"degraded unresponsive/watch": {nil, bad, nil, device.ErrUnresponsive, nil, bad, nil},
	} {
		var g testGPU
		for _, failure := range failures {
			g.observe(time.Time{}, &device.Device{}, failure)
		}
		require.Equal(t, want, summary(&g))
		for range outageWindow {
			g.observe(time.Time{}, &device.Device{}, nil)
		}
		require.Equal(t, "ok", summary(&g))
	}
}

func TestEvidenceThatClearsALatch(t *testing.T) {
	energy := func(joules ...float64) (all []readings) {
		for _, j := range joules {
			all = append(all, readings{device.Energy: j})
		}
		return all
	}
	for name, c := range map[string]struct {
		collections []readings
		cleared     bool
	}{
		"a counter that starts again":    {energy(1e9, 500, 500.001), true},
		"one answer that is 0.01% low":   {energy(1e9, 0.9999e9, 1e9, 1e9), false},
		"one answer that is far too low": {energy(1e9, 500, 1e9, 1e9), false},
		"a request that is withdrawn":    {[]readings{{device.RecoveryAction: 1}, {device.RecoveryAction: 0}}, true},
		"a driver that has never asked":  {[]readings{{device.RecoveryAction: 0}, {device.RecoveryAction: 0}}, false},
		"a request that cannot be read":  {[]readings{{device.RecoveryAction: 1}, {}}, false},
	} {
		var g testGPU
		noteCode(&g.record, 119)
		for _, values := range c.collections {
			var dev device.Device
			for r, v := range values {
				dev.Put(r, v)
			}
			g.observe(time.Time{}, &dev, nil)
		}
		require.Equal(t, c.cleared, !g.record.latched(119), name)
	}
}

func TestConditionHoldsWhenMIGModeHidesItsReading(t *testing.T) {
	for reading, afterReset := range map[device.Reading]string{
		device.RemapFailed: "failed row_remap_failed/replace_gpu", device.RecoveryAction: "ok", device.RemapPending: "ok",
	} {
		var (
			g      testGPU
			shown  device.Device
			hidden = device.Device{Identity: device.Identity{Partitioned: true}}
		)
		shown.Put(reading, 1)
		g.observe(time.Time{}, &shown, nil)
		raised := summary(&g)
		require.NotEqual(t, "ok", raised)
		hidden.Faults[reading] = device.Unsupported
		for _, joules := range []float64{1e9, 1e9, 500} {
			hidden.Put(device.Energy, joules)
			g.observe(time.Time{}, &hidden, nil)
			require.Equal(t, raised, summary(&g))
		}
		g.observe(time.Time{}, &hidden, nil)
		require.Equal(t, afterReset, summary(&g))
	}
}

func TestIgnoredXIDCostsAGPUNeitherItsWorkloadsNorTheBenefitOfADoubt(t *testing.T) {
	for _, ignored := range []device.Ignored{{XIDs: []int{119}}, {Conditions: []device.ConditionName{device.ConditionFatalXID}}, {XIDs: []int{120}}} {
		tracker, counts := &Tracker{store: NewStore(vendor, nil), cfg: Config{Ignored: ignored}}, slices.Contains(ignored.XIDs, 120)
		answers := []device.Answer{{Identity: device.Identity{Key: "GPU-0"}, Err: errors.New("unknown error")}}
		noteCode(tracker.store.record("GPU-0"), 119)
		tracker.ExplainFailures(answers)
		require.Equal(t, counts, errors.Is(answers[0].Err, device.ErrLost))
		require.Equal(t, counts, tracker.MayStallDriver("GPU-0"))
		tracker.store.each((*record).noteStall)
		require.True(t, tracker.MayStallDriver("GPU-0"))
	}
}
