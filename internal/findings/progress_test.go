package findings

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func TestActivityIsWeightedByTheTimeHeld(t *testing.T) {
	m := newMachine(2).set(training.with(clockAt(0.8, 0)))
	m.run(30 * time.Second)
	assert.InDelta(t, 0.44, m.latest.Workloads[0].Holdings[1].FLOPUtilization.Value, 1e-9)
	m.set(resting).run(10 * time.Second)
	a := m.progress.Activity.Value
	assert.InDeltaSlice(t, []float64{80, 48, 33, 26.4}, []float64{a.Measured, a.SM, a.Tensor, a.FLOP}, 1e-9)
}

func TestWhatBoundedAWorkload(t *testing.T) {
	boundBy := func(phases ...readings) string {
		m := newMachine(2)
		for _, phase := range phases {
			m.set(phase).run(time.Minute)
		}
		if bound, ok := m.progress.BoundBy(120 * float64(len(phases))).Get(); ok {
			return bound.String()
		}
		return ""
	}
	copying := training.with(readings{device.TensorActivity: 0.05, device.DRAMActivity: 0.85})
	starved := training.with(readings{device.Utilization: 0.14, device.TensorActivity: 0.05, device.DRAMActivity: 0.05})
	assert.Equal(t, "compute", boundBy(training, training, copying))
	assert.Equal(t, "compute", boundBy(training.with(readings{device.TensorActivity: 0, device.FP64Activity: 0.7})))
	assert.Equal(t, "memory_bandwidth", boundBy(copying))
	assert.Equal(t, "input", boundBy(starved))
	assert.Equal(t, "input", boundBy(starved.with(beforeHopper)))
	assert.Equal(t, "waiting", boundBy(hung))
	assert.Equal(t, "waiting", boundBy(training.with(readings{device.SMActivity: 0.2, device.TensorActivity: 0.03})))

	assert.Empty(t, boundBy(training, copying))
	assert.Empty(t, boundBy(training.with(readings{device.TensorActivity: 0.2})))
	assert.Empty(t, boundBy(training.with(beforeHopper)))
	assert.Empty(t, boundBy(resting))
	assert.Empty(t, boundBy(starved.with(readings{device.DecoderUtilization: 0.9})))
}

func TestMeansBesideAnIdleNeighbourIncludeThePauses(t *testing.T) {
	m := newMachine(1)
	m.gpus[0].other = 0.001
	m.set(training).run(interval)
	m.set(resting).run(9 * interval)
	a := m.progress.Activity.Value
	assert.InDelta(t, 0.08, a.SM/a.Measured, 1e-9)

	m.gpus[0].other = 0.5
	m.set(training).run(interval)
	m.gpus[0].other = 0.001
	m.set(resting).run(9 * interval)
	assert.Equal(t, a, m.progress.Activity.Value, "nor does the pause count after work that cannot be told apart")
}
