package bench

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

func TestCallsForEachGPUInACollection(t *testing.T) {
	// Processes cost one call, unread cgroup limits up to eight, and each MIG device nine.
	for s, want := range map[size]int{{gpus: 1}: 35, usual: 36, {gpus: 1, processes: 1000}: 36 + 8, {1, 7, true}: 23 + 7*9} {
		t.Run(s.String(), func(t *testing.T) {
			machine := s.driver(t, "[gpu 0]\nsamples.power.capacity = 10000")
			m := watch(t, s, machine, time.Hour)
			before := callsButWaits(machine.Stats())
			m.Collect(t.Context())
			assert.EqualValues(t, 1+want*s.gpus, callsButWaits(machine.Stats())-before, "one more counts the GPUs")
		})
	}
}

// A fourth call drains the power buffer when that is due, which the monitor's own tests count.
func TestASampleIsThreeCalls(t *testing.T) {
	const onePerSample = "nvmlDeviceGetUtilizationRates"
	const roomy = "[gpu 0]\nsamples.power.capacity = 10000\nsamples.utilization.capacity = 10000\n"
	s := size{gpus: 1}
	machine := sim.New(t, "h100", roomy)
	watch(t, s, machine, 50*time.Millisecond)
	// Counts are taken while a sample is held at the same call.
	hold := func() sim.Stats {
		machine.Overlay(roomy + "fault." + onePerSample + " = hang")
		defer machine.Overlay(roomy)
		require.Eventually(t, func() bool { return machine.Stats().Hanging == 1 }, time.Minute, 10*time.Millisecond)
		return machine.Stats()
	}
	before := hold()
	require.Eventually(t, func() bool { return machine.Stats().Calls(onePerSample) >= before.Calls(onePerSample)+5 }, time.Minute, 10*time.Millisecond)
	after := hold()
	assert.Equal(t, 3*(after.Calls(onePerSample)-before.Calls(onePerSample)), callsButWaits(after)-callsButWaits(before))
}
