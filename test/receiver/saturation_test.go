package receiver_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// gpmInterval leaves GPM the 100 ms that it needs between samples.
const gpmInterval = "collection_interval: 250ms\n"

func withActivity(b batch) bool { return b.has("nvidia.gpu.activity") }

// growth returns how fast a counter grows over a second or more.
func (r *running) growth(selector string) float64 {
	r.t.Helper()
	first := r.until(selector, func(b batch) bool { return b.has(selector) })
	last := r.until("a second", func(b batch) bool { return b.time().Sub(first.time()).Seconds() >= 1 && b.has(selector) })
	return (last.one(r.t, selector).value() - first.one(r.t, selector).value()) / last.time().Sub(first.time()).Seconds()
}

func TestGPMGivesActivityOccupancyAndPCIeBytes(t *testing.T) {
	r := start(t, "h100", "[gpu 0]\ngpm.11 = 7\ngpm.1 = 100.2", gpmInterval)
	first := r.next()
	first.expectNone(t, "nvidia.gpu.activity", "hw.gpu.io")
	first.expect(t, figures{"nvidia.gpu.pcie.throughput transmit": 3092 * 1024, "nvidia.gpu.pcie.throughput receive": 6346 * 1024})
	r.until("activity", withActivity).expect(t, figures{
		"nvidia.gpu.activity graphics": 1, "nvidia.gpu.activity sm": 0.98, "nvidia.gpu.activity integer": 0.04,
		"nvidia.gpu.activity tensor": 0.6, "nvidia.gpu.activity dram": 0.11, "nvidia.gpu.activity fp64": 0.07,
		"nvidia.gpu.activity fp32": 0.35, "nvidia.gpu.activity fp16": 0.02, "nvidia.gpu.sm.occupancy": 0.25,
		"nvidia.gpu.pcie.throughput transmit": 3 * mib, "nvidia.gpu.pcie.throughput receive": 6 * mib,
		"hw.gpu.io transmit": 0, "hw.gpu.io receive": 0,
	})
	assert.InEpsilon(t, 6*mib, r.growth("hw.gpu.io receive"), 0.25)
}

func TestGPMThatAnswersNaNOrFailsLeavesGapsAndComesBack(t *testing.T) {
	r := start(t, "h100", "[gpu 0]\ngpm.5 = nan\ngpm.20 = nan\ngpm.2 = 250", gpmInterval)
	b := r.until("activity", withActivity)
	b.expectNone(t, "nvidia.gpu.activity tensor", "nvidia.gpu.activity sm", "hw.gpu.io transmit")
	b.expect(t, figures{"nvidia.gpu.activity dram": 0.11, "nvidia.gpu.pcie.throughput transmit": 3092 * 1024})

	for _, fault := range []string{"nvmlGpmSampleGet = NO_PERMISSION", "nvmlGpmMetricsGet = UNKNOWN", "nvmlGpmSampleGet = NOT_SUPPORTED"} {
		b = r.change("[gpu 0]\nfault." + fault)
		b.expectNone(t, "nvidia.gpu.activity", "nvidia.gpu.sm.occupancy", "hw.gpu.io")
		b.expect(t, figures{"hw.gpu.utilization general": 1})
		r.change("")
		r.until("activity again", withActivity).expect(t, figures{"nvidia.gpu.activity tensor": 0.6})
	}
	assert.EqualValues(t, 2, r.driver.Stats().GPMSamples)
}

func TestMIGActivityStandsOnTheInstances(t *testing.T) {
	r := start(t, "h100-mig", "", gpmInterval)
	b := r.until("activity", func(b batch) bool { return len(b.find("nvidia.gpu.activity sm")) == 4 })
	busy := b.one(t, "nvidia.gpu.info 3g.40gb").attributes
	id, parent := busy["hw.id"], busy["hw.parent"]
	b.expect(t, figures{
		"hw.gpu.utilization general " + id: 1, "nvidia.gpu.activity dram " + id: 0.18,
		"nvidia.gpu.mig.memory.peak " + id: 11091 * mib, "nvidia.gpu.mig.memory.pressure.time " + id: 0,
		"nvidia.gpu.pcie.throughput receive " + parent: 19 * mib,
	})
	b.expectNone(t, "hw.gpu.utilization "+parent, "nvidia.gpu.activity "+parent, "nvidia.gpu.busy.time "+parent, "hw.gpu.io "+id)
	rate := r.growth("nvidia.gpu.busy.time " + id)
	assert.InEpsilon(t, 3.0/7, rate, 0.25)
	assert.LessOrEqual(t, rate, 3.0/7+1e-4)

	const again = "MIG-00000000-0000-4000-8000-00000000beef"
	b = r.change("[mig 0.0]\nuuid = " + again + "\ngpm.1 = 20")
	b.expectNone(t, "nvidia.gpu.[^w]* "+id, "hw.* "+id, "nvidia.gpu.activity "+again, "hw.gpu.utilization "+again)
	r.until("the new instance", func(b batch) bool { return b.has("nvidia.gpu.activity " + again) }).
		expect(t, figures{"hw.gpu.utilization general " + again: 0.2, "nvidia.gpu.busy.time " + again: 0})
	assert.EqualValues(t, 2*5, r.driver.Stats().GPMSamples, "the old instance's samples are freed")
}

func TestA100InMIGModeHasNoActivityRatherThanZero(t *testing.T) {
	b := start(t, "a100-mig", "", gpmInterval).skip(3)
	b.expectNone(t, "hw.gpu.utilization", "nvidia.gpu.activity", "nvidia.gpu.sm.occupancy", "nvidia.gpu.busy.time", "nvidia.gpu.utilization.peak")
	assert.True(t, b.has("nvidia.gpu.mig.memory.peak"))
}

func TestSampleBuffersGiveTheMeanWhateverTheirQuirks(t *testing.T) {
	// Each buffered sample is the mean of one whole cycle.
	const load = "[gpu 0]\nutilization.gpu = square(20, 100, 0.02, 0.25)\nsamples.utilization.period = 0.02\n"
	for _, quirk := range []string{"", "samples.clock = boot", "samples.zero_tail = 1"} {
		t.Run(quirk, func(t *testing.T) {
			// With no samples of our own, only the buffer can give a busy time.
			r := start(t, "l40s", load+quirk+"\nfault.nvmlDeviceGetUtilizationRates = NOT_SUPPORTED", "collection_interval: 500ms\nsample_interval: 0")
			r.until("a mean", func(b batch) bool { return b.has("hw.gpu.utilization general") }).expect(t, figures{"hw.gpu.utilization general": 0.4})
			assert.InEpsilon(t, 0.4, r.growth("nvidia.gpu.busy.time"), 0.25)
		})
	}
	t.Run("empty", func(t *testing.T) {
		r := start(t, "l40s", "[gpu 0]\nsamples.empty = 1", gpmInterval)
		r.skip(3).expect(t, figures{"hw.gpu.utilization general": 0.09, "nvidia.gpu.utilization.peak": 0.09, "nvidia.gpu.power.peak": 110.24})
		assert.InEpsilon(t, 0.09, r.growth("nvidia.gpu.busy.time"), 0.25)
	})
}

func TestDriverCountersComeInBaseUnits(t *testing.T) {
	for _, c := range []struct {
		scenario, before, after string
		want                    figures
	}{
		{"h100", "field.138 = 1000\nfield.139 = 0", "field.138 = 1003\nfield.139 = 5", figures{
			"nvidia.gpu.nvlink.io transmit": 18 * 3 * 1024, "nvidia.gpu.nvlink.io receive": 18 * 5 * 1024,
		}},
		{"gb200", "field.202 = 1000", "field.202 = 1003\nfield.204 = 5", figures{
			"nvidia.gpu.nvlink.io transmit " + gb200First: 18 * 3, "nvidia.gpu.nvlink.io receive " + gb200First: 18 * 5,
		}},
		// The capture has 204642816 us of power capping.
		{"l40s", "", "field.74 = 204652816000", figures{"nvidia.gpu.violation.time power": 0.01, "nvidia.gpu.violation.time thermal": 0}},
	} {
		t.Run(c.scenario, func(t *testing.T) {
			r := start(t, c.scenario, "[gpu 0]\n"+c.before, "")
			r.next()
			r.change("[gpu 0]\n" + c.after)
			r.next().expect(t, c.want)
		})
	}
}

func TestEachThrottleReasonHasItsOwnTime(t *testing.T) {
	for reason, mask := range map[string]int{
		"sw_power_cap": 0x4, "hw_slowdown": 0x8, "sync_boost": 0x10, "sw_thermal": 0x20, "hw_thermal": 0x40, "hw_power_brake": 0x80, "none": 0x703,
	} {
		t.Run(reason, func(t *testing.T) {
			b := start(t, "l40s", fmt.Sprint("[gpu 0]\nclock.reasons = ", mask), "metrics: {nvidia.gpu.clock.event_reasons: {enabled: true}}").skip(3)
			b.expect(t, figures{"nvidia.gpu.clock.event_reasons": float64(mask)})
			require.Len(t, b.find("nvidia.gpu.throttle.reason.time"), 6)
			for _, p := range b.find("nvidia.gpu.throttle.reason.time") {
				assert.Equal(t, p.attributes["nvidia.gpu.throttle.reason"] == reason, p.value() > 0, p.series())
			}
			assert.Equal(t, reason != "none", b.one(t, "nvidia.gpu.throttle.time").value() > 0)
		})
	}
}

// fromFindings has the metrics that need the clock, the activity, the power and the traffic.
var fromFindings = []string{
	"nvidia.gpu.flop.utilization", "nvidia.gpu.workload.finding", "nvidia.gpu.workload.stalled.time",
	"nvidia.gpu.workload.activity.time", "nvidia.gpu.workload.flop.utilization",
}

// disabling returns a config that turns the metrics off.
func disabling(metrics ...string) string {
	config := "metrics:\n"
	for _, metric := range metrics {
		config += "  " + metric + ": {enabled: false}\n"
	}
	return config
}

func TestDisabledSaturationMetricsCostNoCall(t *testing.T) {
	r := start(t, "h100", "[gpu 0]\nfault.field.74 = hang\nfault.field.138 = hang", "collection_interval: 350ms\nsample_interval: 100ms\n"+disabling(append(fromFindings,
		"hw.gpu.utilization", "hw.gpu.io", "nvidia.gpu.busy.time", "nvidia.gpu.utilization.peak", "nvidia.gpu.activity",
		"nvidia.gpu.sm.occupancy", "nvidia.gpu.memory.bandwidth.utilization", "nvidia.gpu.memory.bandwidth.utilization.peak",
		"nvidia.gpu.memory.peak", "nvidia.gpu.memory.pressure.time", "nvidia.gpu.mig.memory.peak", "nvidia.gpu.mig.memory.pressure.time",
		"nvidia.gpu.power.peak", "nvidia.gpu.throttle.time", "nvidia.gpu.throttle.reason.time", "nvidia.gpu.violation.time",
		"nvidia.gpu.pcie.throughput", "nvidia.gpu.nvlink.io",
		// These are made from the same readings.
		"nvidia.gpu.workload.busy.time", "nvidia.gpu.workload.utilization", "nvidia.gpu.workload.energy",
		"hw.status", "nvidia.gpu.health.condition", "nvidia.gpu.health.drain", "nvidia.gpu.nvlink.link.up",
	)...))
	assert.True(t, r.skip(3).has("hw.power"))
	r.stop()
	stats := r.driver.Stats()
	for _, function := range []string{"nvmlGpm*", "nvmlDeviceGetSamples", "nvmlDeviceGetUtilizationRates", "nvmlDeviceGetCurrentClocks*", "nvmlDeviceGetPcieThroughput"} {
		assert.Zero(t, stats.Calls(function), function)
	}
	assert.Equal(t, stats.Calls("nvmlDeviceGetTemperatureV"), stats.Calls("nvmlDeviceGetMemoryInfo*"), "nothing is sampled")
}

func TestIdleGPUIsNotThrottled(t *testing.T) {
	const capped = "[gpu 0]\nfield.74 = counter(7015e9, 1e9)\nfield.79 = counter(0, 1e9)\n"
	for name, c := range map[string]struct{ scenario, lines string }{
		"idle":                     {"h100", "utilization.gpu = 0\nclock.reasons = 0x1"},
		"idle at raised clocks":    {"h100", "utilization.gpu = 0\nclock.reasons = 0x4"},
		"MIG devices with no work": {"h100-mig", "clock.reasons = 0\n[mig 0.0-3]\ngpm.1 = 0"},
		"idle in MIG mode":         {"h100-mig", "clock.reasons = 0x1"},
	} {
		t.Run(name, func(t *testing.T) {
			start(t, c.scenario, capped+c.lines, gpmInterval).skip(4).expect(t, figures{
				"nvidia.gpu.violation.time power": 0, "nvidia.gpu.violation.time reliability": 0, "nvidia.gpu.throttle.time": 0,
			})
		})
	}
	for lines, want := range map[string]float64{
		"utilization.gpu = 20": 0.2, "utilization.gpu = 100": 1, "utilization.gpu = 50\nclock.reasons = 0x4": 1,
	} {
		t.Run(lines, func(t *testing.T) {
			r := start(t, "h100", capped+lines, gpmInterval)
			r.skip(3)
			assert.InEpsilon(t, want, r.growth("nvidia.gpu.violation.time power"), 0.25)
		})
	}
}
