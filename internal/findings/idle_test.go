package findings

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func TestHolderThatDoesNothingIsIdle(t *testing.T) {
	m := newMachine(2).set(resting)
	assert.Empty(t, m.run(after-interval))
	assert.Equal(t, []string{"42 idle no_work "}, m.run(interval))
	assert.Empty(t, m.set(resting.with(readings{device.Utilization: 0.01}), 1).run(interval), "one request")
	assert.Empty(t, m.set(resting.with(readings{device.EncoderUtilization: 0.9})).run(2*after))
	assert.Equal(t, []string{"42 idle no_work GPU-0"}, newMachine(1).set(resting).run(after))
}

func TestAllocatedGPUThatAWorkloadLeavesUnusedIsIdle(t *testing.T) {
	m := newMachine(3).set(resting, 1, 2)
	m.gpus[0].allocated, m.gpus[1].allocated = true, true
	assert.Equal(t, []string{"42 idle unused_gpu GPU-1"}, m.run(after), "it has only opened the third")
	assert.Equal(t, []string{"42 stalled unknown "}, m.set(hung, 0).run(after), "the others were never needed")
}

func TestIdlenessNeedsAReadingAndAHolder(t *testing.T) {
	for name, edit := range map[string]func(*device.Device, *device.Holding){
		"no reading": func(dev *device.Device, h *device.Holding) {
			dev.Drop(device.Utilization)
			h.Utilization.OK = false
		},
		"work of no process": func(dev *device.Device, _ *device.Holding) { dev.Put(device.Utilization, 0.9) },
		"JPEG decoding":      func(dev *device.Device, _ *device.Holding) { dev.Put(device.JPEGUtilization, 0.5) },
		"no holder":          func(_ *device.Device, h *device.Holding) { h.GPUTime.OK = false },
	} {
		m := newMachine(1).set(resting)
		m.gpus[0].edit = edit
		assert.Empty(t, m.run(2*after), name)
	}
}

func TestPodKeepsItsFindingWhenItsUIDBecomesKnown(t *testing.T) {
	m, uid := newMachine(1).set(resting), ""
	m.rename = func(who *device.WorkloadIdentity) { who.Kind, who.PodUID = device.WorkloadPod, uid }
	assert.Len(t, m.run(after), 1)
	uid = "7b1e"
	assert.Len(t, m.run(after), 1)
	assert.Len(t, m.events, 1)
	assert.Empty(t, m.set(training).run(interval))
}
