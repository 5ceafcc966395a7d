package findings

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func TestReportedHangsAreFoundInTimeAndClearWithWork(t *testing.T) {
	rtx := func(r readings, w float64) readings { return r.with(beforeHopper, limit(350), watts(w)) }
	for name, c := range map[string]struct {
		hang func(*machine)
		want string
	}{
		"all at 100 W":       {func(m *machine) { m.set(hung.with(watts(100))) }, "unknown "},
		"one spins at 152 W": {func(m *machine) { m.set(resting).set(hung, 2) }, "lone_kernel GPU-2"},
		"PCIe cards at 72 W": {func(m *machine) { m.set(hung.with(limit(350), watts(72))) }, "unknown "},
		"one rests":          {func(m *machine) { m.set(hung).set(resting, 3) }, "no_kernel GPU-3"},
		"two rest":           {func(m *machine) { m.set(hung).set(resting, 3, 4) }, "no_kernel "},
		"A100s":              {func(m *machine) { m.set(hung.with(beforeHopper, limit(400), watts(85))) }, "unknown "},
		"V100s at 76 W":      {func(m *machine) { m.set(hung.with(beforeHopper, limit(300), watts(76))) }, "unknown "},
		"under a low cap":    {func(m *machine) { m.set(hung.with(readings{device.PowerLimit: 250})) }, "unknown "},
		"cards that idle at a third of their limit": {
			func(m *machine) { m.set(rtx(hung, 130)).set(rtx(resting, 110), 1) }, "no_kernel GPU-1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(8)
			began := m.now
			c.hang(m)
			require.Empty(t, m.run(after-interval))
			require.Zero(t, m.progress.Stalled.Value)
			require.Equal(t, []string{"42 stalled " + c.want}, m.run(interval))
			require.Equal(t, []string{"42 stalled " + c.want}, m.run(after))
			require.Empty(t, m.set(training).run(interval))
			assert.InDelta(t, 8*2*after.Seconds(), m.progress.Stalled.Value, 1e-6, "from its start")
			require.Len(t, m.events, 2)
			assert.Equal(t, []any{began, false, true}, []any{m.events[0].Since, m.events[0].Ended, m.events[1].Ended})
		})
	}
}

func TestWorkThatLooksPoorIsNoStall(t *testing.T) {
	for name, r := range map[string]readings{
		"a little tensor work":       hung.with(readings{device.TensorActivity: 0.004}),
		"FP64":                       hung.with(readings{device.FP64Activity: 0.01}),
		"FP16":                       hung.with(readings{device.FP16Activity: 0.01}),
		"FP32":                       hung.with(readings{device.FP32Activity: 0.01}),
		"integers":                   hung.with(readings{device.IntegerActivity: 0.3}),
		"a memory-bound kernel":      hung.with(readings{device.DRAMActivity: 0.05}),
		"a transfer over NVLink":     hung.with(readings{device.NVLinkTransmitted: 1e8}),
		"a transfer over PCIe":       hung.with(readings{device.PCIeReceived: 1e9}),
		"video":                      hung.with(readings{device.DecoderUtilization: 0.05}),
		"tiny kernels with gaps":     hung.with(readings{device.Utilization: 0.93}),
		"much power":                 hung.with(watts(220)),
		"a burst between readings":   hung.with(readings{device.Energy: 220}),
		"FP64 on a consumer card":    hung.with(beforeHopper, limit(450), watts(150)),
		"a small model on an A100":   hung.with(beforeHopper, limit(400), watts(90), readings{device.BandwidthUtilization: 0.03}),
		"low clocks with no counter": hung.with(beforeHopper, clockAt(0.48, 0)),
		"no power":                   hung.with(watts(absent)),
		"no limit":                   hung.with(limit(absent)),
		"no utilization":             hung.with(readings{device.Utilization: absent, device.EncoderUtilization: 0.01}),
		"no counter or bandwidth":    hung.with(beforeHopper, readings{device.BandwidthUtilization: absent}),
		"no counter or clock":        hung.with(beforeHopper, readings{device.SMClock: absent}),
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(2).set(r)
			m.run(2 * after)
			assert.Empty(t, m.events)
			assert.Zero(t, m.progress.Stalled.Value)
		})
	}
}

func TestPausesShorterThanTheThresholdNeverAddUp(t *testing.T) {
	m := newMachine(8)
	for range 5 {
		m.set(hung).set(resting, 0).run(after - interval)
		m.set(training).run(interval)
	}
	assert.Empty(t, m.events)
	assert.Equal(t, device.Some(0.0), m.progress.Stalled)
}

func TestRanksThatWaitForOneAtWorkAreNotStalled(t *testing.T) {
	m := newMachine(8).set(hung).set(training, 0)
	assert.Empty(t, m.run(2*after))
	m.gpus[0].pending = true
	assert.Empty(t, m.run(2*after), "nor while that one cannot be read")
}

func TestTheFirstFaultJustBeforeAStallIsItsCause(t *testing.T) {
	linkDown := []device.Condition{{Name: device.ConditionNVLinkDown, State: device.HealthDegraded}}
	for name, c := range map[string]struct {
		before func(*machine)
		want   string
	}{
		"an XID":           {func(m *machine) { m.gpus[5].xids++ }, "xid GPU-5"},
		"the first XID":    {func(m *machine) { m.gpus[5].xids++; m.run(interval); m.gpus[6].xids++ }, "xid GPU-5"},
		"two XIDs at once": {func(m *machine) { m.gpus[5].xids++; m.gpus[6].xids++ }, "xid "},
		"an old XID":       {func(m *machine) { m.gpus[5].xids++; m.run(3 * time.Minute) }, "unknown "},
		"another job's":    {func(m *machine) { m.gpus[8].xids++ }, "unknown "},
		"a link":           {func(m *machine) { m.gpus[1].faults = linkDown; m.gpus[2].xids++ }, "link_fault GPU-1"},
		"an old link":      {func(m *machine) { m.gpus[1].faults = linkDown; m.run(3 * time.Minute) }, "unknown "},
		"a process":        {func(m *machine) { m.gpus[7].owner = "" }, "process_gone GPU-7"},
		"a port": {func(m *machine) {
			m.ports = []device.Port{{NearestGPUs: []device.Key{key(4)}, Health: device.Some(device.Verdict{})}}
			m.run(interval)
			m.ports[0].Health.Value.Holding = []device.Condition{{Name: device.ConditionPortDown}}
		}, "link_fault GPU-4"},
		"a lost GPU": {func(m *machine) {
			m.gpus[3].faults = []device.Condition{{Name: device.ConditionLost, State: device.HealthFailed}}
			m.gpus[3].edit = func(dev *device.Device, _ *device.Holding) { dev.Readings = device.Readings{} }
		}, "gpu_fault GPU-3"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(9)
			m.gpus[8].owner = "43"
			m.run(3 * time.Minute)
			c.before(m)
			assert.Equal(t, []string{"42 stalled " + c.want}, m.set(hung, 0, 1, 2, 3, 4, 5, 6, 7).run(after))
		})
	}
}

func TestSharedAndPartitionedGPUsGetWhatCanBeToldApart(t *testing.T) {
	m := newMachine(1)
	m.gpus[0].other = 0.5
	assert.Empty(t, m.run(2*after))
	assert.Equal(t, device.Progress{}, m.progress, "the activity may be the other's")
	assert.Equal(t, []string{"42 stalled unknown ", "other stalled unknown "}, m.set(hung).run(after), "nobody works")

	asMIG := func(share float64) func(*device.Device, *device.Holding) {
		return func(dev *device.Device, _ *device.Holding) {
			dev.Kind, dev.Instance.InstanceShare = device.MIG, 0.5
			dev.Put(device.Share, share)
		}
	}
	m = newMachine(1).set(hung.with(watts(absent), limit(absent), clockAt(0.3, device.HardwareSlowdown)))
	m.gpus[0].edit = asMIG(0.5)
	assert.Equal(t, []string{"42 stalled unknown "}, m.run(after))
	assert.Empty(t, m.set(m.gpus[0].readings.with(beforeHopper)).run(2*after), "there is no power to go by")
	m.gpus[0].edit = asMIG(0.25)
	assert.Empty(t, m.set(training.with(clockAt(0.3, device.HardwareSlowdown))).run(2*after))
	assert.False(t, m.latest.Workloads[0].Holdings[0].FLOPUtilization.OK, "it has half of the GPU instance")
}

func TestFindingEndsWithItsReadingsOrItsWorkload(t *testing.T) {
	m := newMachine(1).set(hung)
	m.run(after)
	m.gpus[0].pending = true
	assert.NotEmpty(t, m.run(patience*interval))
	assert.Empty(t, m.run(interval))

	m.gpus[0].pending = false
	m.run(after)
	m.gpus[0].owner, m.ended = "", []device.WorkloadEnd{{Workload: job("42")}}
	assert.Empty(t, m.run(interval))
	assert.Len(t, m.events, 4)
	assert.Empty(t, m.workloads)
}

func TestPatternsGoOnThroughARestartButNotThroughAnOutage(t *testing.T) {
	m := newMachine(2).set(hung)
	restart := func(down time.Duration) {
		text, err := json.Marshal(m.Save())
		require.NoError(t, err)
		var saved Saved
		require.NoError(t, json.Unmarshal(text, &saved))
		m.restart(saved, down)
	}
	m.run(after - time.Minute)
	restart(time.Minute)
	assert.Empty(t, m.run(time.Minute), "what was not seen does not count")
	assert.NotEmpty(t, m.run(interval))
	assert.InDelta(t, 2*after.Seconds(), m.progress.Stalled.Value, 1e-6)
	restart(time.Minute)
	assert.NotEmpty(t, m.run(interval))
	assert.NotEmpty(t, m.run(after))
	assert.Len(t, m.events, 1)
	restart(time.Hour)
	assert.Empty(t, m.run(interval))
	assert.Len(t, m.events, 2)
}

func TestOneHighMeanPowerDoesNotStartAStallAnew(t *testing.T) {
	m := newMachine(1).set(hung)
	m.run(after - interval)
	assert.Empty(t, m.set(hung.with(readings{device.Energy: 220})).run(interval))
	assert.NotEmpty(t, m.set(hung).run(interval))
}

func TestRestoredFindingHasNoPointUntilItsWorkloadIsNamedInFull(t *testing.T) {
	m := newMachine(1).set(hung)
	require.NotEmpty(t, m.run(after))
	m.restart(m.Save(), interval)
	m.gpus[0].pending = true
	assert.Empty(t, m.run(interval))
	m.gpus[0].pending = false
	assert.NotEmpty(t, m.run(interval))
	assert.Len(t, m.events, 1)
}

func TestGPUThatAJobDoesWithoutIsNotTheCauseOfItsStall(t *testing.T) {
	m := newMachine(4).set(resting, 3)
	m.run(justBefore)
	assert.Equal(t, []string{"42 stalled unknown "}, m.set(hung, 0, 1, 2).run(after))
	m.set(training, 0, 1, 2).run(interval)
	assert.Equal(t, []string{"42 stalled no_kernel GPU-1"}, m.set(hung, 0, 2).set(resting, 1).run(after))
	m.set(training).run(interval)
	assert.Equal(t, []string{"42 stalled no_kernel GPU-3"}, m.set(hung).set(resting, 3).run(after), "it has been used since")
}

func TestBurstsThatOnlyTheEnergyShowsAreWork(t *testing.T) {
	waiting := hung.with(beforeHopper, limit(400), watts(85))
	m := newMachine(2)
	for range 30 {
		m.set(waiting).run(2 * interval)
		m.set(waiting.with(readings{device.Energy: 170})).run(interval)
	}
	assert.Empty(t, m.events)
}

func TestStalledTimeWaitsForALateGPU(t *testing.T) {
	m := newMachine(8).set(hung)
	m.run(after)
	m.gpus[0].pending = true
	m.run(2 * interval)
	assert.InDelta(t, 8*300, m.progress.Stalled.Value, 1e-6)
	m.gpus[0].pending = false
	m.run(interval)
	assert.InDelta(t, 8*310+7*20, m.progress.Stalled.Value, 1e-6)

	m.gpus[0].pending = true
	m.run(interval)
	m.gpus[0].pending = false
	m.set(training).run(interval)
	m.set(hung).run(after)
	assert.InDelta(t, 8*610+7*20, m.progress.Stalled.Value, 1e-6, "it may have worked while it was late")
}

func TestXIDBeforeARestartIsStillTheCauseOfTheStall(t *testing.T) {
	m := newMachine(4)
	m.gpus[2].xids++
	m.set(hung).run(time.Minute)
	m.restart(m.Save(), interval)
	assert.Equal(t, []string{"42 stalled xid GPU-2"}, m.run(after))
}
