package findings

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

var capped = readings{device.PowerLimit: 500}.with(watts(500))

func TestGPUATenthSlowerThanSevenPeersIsFoundWithItsCause(t *testing.T) {
	for name, c := range map[string]struct {
		change readings
		other  float64
		want   string
	}{
		"heat":          {change: clockAt(0.9, device.SoftwareThermal), want: "heat"},
		"heat at times": {change: clockAt(0.9, 0).with(readings{device.SoftwareThermalTime: 0.4}), want: "heat"},
		"the brake":     {change: clockAt(0.9, device.HardwareSlowdown|device.PowerBrake), want: "hardware_slowdown"},
		"a power limit": {change: clockAt(0.9, device.PowerCap|device.UserClocks).with(capped), want: "power_limit"},
		"set clocks":    {change: clockAt(0.9, device.UserClocks), want: "user_clocks"},
		"two NVLinks":   {change: readings{device.NVLinksUp: 16}, want: "weak_link"},
		"PCIe in use":   {change: readings{device.PCIeWidth: 8, device.PCIeReceived: 5e9}, want: "weak_link"},
		"slower PCIe":   {change: readings{device.PCIeGeneration: 3, device.TensorActivity: 0.495}, want: "weak_link"},
		"a neighbour":   {other: 0.1, want: "shared"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(8).set(training.with(c.change), 6)
			m.gpus[6].other = c.other
			require.Empty(t, m.run(after-interval))
			require.Equal(t, []string{"42 straggler " + c.want + " GPU-6"}, m.run(2*interval))
			m.gpus[6].other = 0
			assert.Empty(t, m.set(training).run(patience*interval))
			assert.Len(t, m.events, 2)
		})
	}
}

func TestUnequalGPUsThatAreNoStragglers(t *testing.T) {
	hot := clockAt(0.9, device.SoftwareThermal)
	stage := readings{device.TensorActivity: 0.2, device.BandwidthUtilization: 0.15}
	for name, arrange := range map[string]func(*machine){
		"pipeline stages":       func(m *machine) { m.set(training.with(stage, watts(418)), 0, 1, 2, 3) },
		"other work, and hot":   func(m *machine) { m.set(training.with(stage)).set(training.with(hot), 6) },
		"other memory, and hot": func(m *machine) { m.set(training.with(hot), 6).gpus[6].memory = 20e9 },
		"another job, and hot":  func(m *machine) { m.set(training.with(hot), 6).gpus[6].owner = "43" },
		"all hot":               func(m *machine) { m.set(training.with(hot)) },
		"hot, but as fast":      func(m *machine) { m.set(training.with(clockAt(0.97, device.SoftwareThermal)), 6) },
		"hot, with no clock":    func(m *machine) { m.set(training.with(hot, readings{device.SMClock: absent}), 6) },
		"the default cap":       func(m *machine) { m.set(training.with(clockAt(0.6, device.PowerCap)), 6) },
		"an unused narrow link": func(m *machine) { m.set(training.with(readings{device.PCIeWidth: 8}), 6) },
		"an idle neighbour":     func(m *machine) { m.gpus[6].other = 0.02 },
		"another model": func(m *machine) {
			m.set(training.with(hot), 6).gpus[6].edit = func(dev *device.Device, _ *device.Holding) { dev.Model = "A100" }
		},
		"the same cap on all": func(m *machine) {
			m.set(training.with(capped, clockAt(0.68, device.PowerCap))).set(training.with(capped, clockAt(0.6, device.PowerCap)), 6)
		},
		"the same cap on eight jobs": func(m *machine) {
			for i, g := range m.set(training.with(capped, clockAt(0.6, device.PowerCap))).gpus {
				g.owner = string(key(i))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(8)
			arrange(m)
			m.run(2 * after)
			assert.Empty(t, m.events)
		})
	}
}

func TestLoneGPUWhoseClocksAreHeldLow(t *testing.T) {
	for want, change := range map[string]readings{
		"user_clocks": clockAt(0.5, device.UserClocks), "heat": clockAt(0.6, device.HardwareThermal|device.HardwareSlowdown),
		"power_limit": clockAt(0.6, device.PowerCap).with(capped), "unknown": clockAt(0.35, 0),
	} {
		assert.Equal(t, []string{"42 straggler " + want + " GPU-0"}, newMachine(1).set(training.with(change)).run(after))
	}
	for name, change := range map[string]readings{
		"a little lower": clockAt(0.8, device.UserClocks), "the default cap": clockAt(0.4, device.PowerCap),
		"a light load": clockAt(0.35, 0).with(readings{device.Utilization: 0.3}),
		"saving power": clockAt(0.35, 0).with(readings{device.PerformanceState: 5}),
		"no reasons":   clockAt(0.35, 0).with(readings{device.ClockReasons: absent}),
	} {
		assert.Empty(t, newMachine(1).set(training.with(change)).run(2*after), name)
	}
}

func TestStragglerOutlastsACheckpointAndAStrayClock(t *testing.T) {
	m := newMachine(8)
	for range 10 {
		m.set(training).set(training.with(clockAt(0.9, device.SoftwareThermal)), 6).run(2 * time.Minute)
		m.set(training).run(interval)
		m.set(resting).run(time.Minute)
	}
	require.Len(t, m.events, 1)
	assert.Equal(t, key(6), m.events[0].Device)

	m = newMachine(8)
	for range 100 {
		m.set(training.with(clockAt(0.9, device.SoftwareThermal)), 6).run(interval)
		m.set(training).run(interval)
	}
	assert.Empty(t, m.events, "it is as often fast as slow")
}

func TestSetClocksAreFoundThoughAMeanPowerIsNearTheLimit(t *testing.T) {
	m := newMachine(8).set(training.with(clockAt(0.9, device.UserClocks), readings{device.Energy: 690}), 5)
	assert.Equal(t, []string{"42 straggler user_clocks GPU-5"}, m.run(after))
}
