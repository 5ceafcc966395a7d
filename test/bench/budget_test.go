package bench

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCallsForEachGPUInACollection(t *testing.T) {
	// Processes cost one call, unread cgroup limits up to eight, and each MIG device nine.
	for s, want := range map[size]float64{{gpus: 1}: 34, usual: 35, {gpus: 1, processes: 1000}: 35 + 8, {1, 7, true}: 22 + 7*9} {
		t.Run(s.String(), func(t *testing.T) {
			machine := s.driver(t, "[gpu 0]\nsamples.power.capacity = 10000")
			m := watch(t, s, machine, time.Hour)
			before := s.calls(machine)
			m.Collect(t.Context())
			assert.InDelta(t, want, s.calls(machine)-before, 0)
		})
	}
}

func TestASampleIsFourCalls(t *testing.T) {
	s := size{gpus: 1}
	// The power buffer must be drained at every sample, as an H100's must at the default interval.
	machine := s.driver(t, "[gpu 0]\nsamples.power.capacity = 20\nsamples.utilization.capacity = 10000")
	m := watch(t, s, machine, 200*time.Millisecond)
	m.Collect(t.Context())
	const onePerSample = "nvmlDeviceGetUtilizationRates"
	before := machine.Stats()
	require.Eventually(t, func() bool { return machine.Stats().Calls(onePerSample) >= before.Calls(onePerSample)+5 }, time.Minute, 10*time.Millisecond)
	m.Stop(t.Context())
	after := machine.Stats()
	samples := after.Calls(onePerSample) - before.Calls(onePerSample)
	assert.InDelta(t, 4*samples, after.GPUCalls("*", 0)-before.GPUCalls("*", 0), 3, "counting may begin in the middle of a sample")
}
