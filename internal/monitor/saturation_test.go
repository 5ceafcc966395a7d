package monitor

import (
	"fmt"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// pulse is high for width seconds in every period, from start on.
func pulse(low, high, period, start, width float64) func(float64) float64 {
	return func(t float64) float64 {
		if phase := t - start; phase-period*math.Floor(phase/period) < width {
			return high
		}
		return low
	}
}

// once is high from one time to another.
func once(low, high, from, to float64) func(float64) float64 {
	return pulse(low, high, 1e6, from, to-from)
}

func loaded(load func(float64) float64, b fakeBuffer) *fakeDriver {
	d := newFake(1)
	d.gpus[0].values[device.Utilization], d.gpus[0].values[device.BandwidthUtilization] = load, load
	d.gpus[0].buffers = map[device.Reading]fakeBuffer{device.Utilization: b, device.BandwidthUtilization: b}
	return d
}

func TestOneSecondInFourIsMeasuredAtAnyInterval(t *testing.T) {
	for _, every := range []float64{1, 10, 60} {
		for _, b := range []fakeBuffer{{period: 1.0 / 6, capacity: 100}, {period: 1.0 / 6, capacity: 30, epoch: true}} {
			for _, phase := range []float64{0, 0.37, 2.9} {
				t.Run(fmt.Sprint(every, b, phase), func(t *testing.T) {
					synctest.Test(t, func(t *testing.T) {
						load := pulse(0, 1, 4, phase, 1)
						m := start(t, NewShared(loaded(load, b)), testConfig())
						snapshot := m.after(0)
						require.Zero(t, value(t, snapshot, 0, device.BusyTime))
						for now := every; now <= 60; now += every {
							snapshot = m.after(time.Duration(every) * time.Second)
							truth := integrate(load, now-every, now, 6000) / every
							require.InDelta(t, truth, value(t, snapshot, 0, device.Utilization), 0.02)
							require.InDelta(t, truth, value(t, snapshot, 0, device.BandwidthUtilization), 0.02)
						}
						require.InDelta(t, 1, value(t, snapshot, 0, device.UtilizationPeak), 1e-9)
						require.InDelta(t, 1, value(t, snapshot, 0, device.BandwidthPeak), 1e-9)
						require.InEpsilon(t, 15, value(t, snapshot, 0, device.BusyTime), 0.02)
					})
				})
			}
		}
	}
}

func TestOwnSamplesStandInForABufferThatIsEmptyOrHasGaps(t *testing.T) {
	for _, b := range []fakeBuffer{{}, {period: 1.0 / 6, capacity: 100, skipIdle: true}} {
		synctest.Test(t, func(t *testing.T) {
			m := start(t, NewShared(loaded(pulse(0, 1, 4, 0.5, 1), b)), testConfig())
			m.after(0)
			var snapshot *device.Snapshot
			for range 3 {
				snapshot = m.after(20 * time.Second)
				require.InDelta(t, 0.25, value(t, snapshot, 0, device.Utilization), 0.02)
			}
			require.InEpsilon(t, 15, value(t, snapshot, 0, device.BusyTime), 0.02)
		})
	}
}

func TestPeakCatchesABurstBetweenSamplesAndLastsAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newFake(1)
		d.gpus[0].values[device.Power] = once(100, 700, 3.3, 3.4)
		d.gpus[0].values[device.MemoryUsed] = once(10, 70, 3, 4.5)
		d.gpus[0].buffers = map[device.Reading]fakeBuffer{device.Power: {period: 0.02, capacity: 120}}
		m := start(t, NewShared(d), testConfig())
		m.after(0)
		for range 6 {
			snapshot := m.after(interval)
			require.InDelta(t, 700, value(t, snapshot, 0, device.PowerPeak), 1e-6)
			require.InDelta(t, 70, value(t, snapshot, 0, device.MemoryPeak), 0)
		}
		snapshot := m.after(interval)
		require.InDelta(t, 100, value(t, snapshot, 0, device.PowerPeak), 1e-6)
		require.InDelta(t, 10, value(t, snapshot, 0, device.MemoryPeak), 0)

		d.set(func() { d.gpus[0].values[device.MemoryUsed] = once(10, 80, 75, 77) })
		require.InDelta(t, 80, value(t, m.after(5*time.Minute), 0, device.MemoryPeak), 0, "a longer interval is covered whole")
	})
}

func TestThrottlingAndPressureAreTimedToASample(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newFake(1)
		capped, hot := once(0, 0x4, 3.3, 20.8), once(0, 0x48, 15.5, 27.2)
		idle := once(0, 0x1|0x2|0x4|0x100, 30, 55) // with application and display clocks
		used := once(89, 90, 7.7, 41.1)
		values := map[device.Reading]func(float64) float64{
			device.ClockReasons: func(t float64) float64 { return capped(t) + hot(t) + idle(t) },
			device.MemoryUsed:   used,
			device.MemoryFree:   func(t float64) float64 { return 100 - used(t) },
		}
		instance := &fakeGPU{driver: d, values: values, id: device.Identity{UUID: "MIG-0", Kind: device.MIG, Instance: device.Instance{First: true}}}
		d.gpus[0].values, d.gpus[0].instances = values, []*fakeGPU{instance}
		m := start(t, NewShared(d), testConfig())
		snapshot := m.after(0)
		for range 6 {
			snapshot = m.after(interval)
		}
		for reading, want := range map[device.Reading]float64{
			device.ThrottleTime: 23.9, device.PowerCapTime: 17.5, device.HardwareSlowdownTime: 11.7, device.HardwareThermalTime: 11.7, device.PressureTime: 33.4,
		} {
			require.InDelta(t, want, value(t, snapshot, 0, reading), 1, reading.String())
		}
		for _, reading := range []device.Reading{device.SyncBoostTime, device.SoftwareThermalTime, device.PowerBrakeTime} {
			require.Zero(t, value(t, snapshot, 0, reading))
		}
		require.InDelta(t, 33.4, value(t, snapshot, 1, device.PressureTime), 1)
		require.InDelta(t, 90, value(t, snapshot, 1, device.MemoryPeak), 0)
	})
}

func TestTimeInAHangIsNotGuessed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, hang := loaded(constant(1), fakeBuffer{}), make(chan struct{})
		d.gpus[0].values[device.ClockReasons] = constant(0x4)
		m := start(t, NewShared(d), testConfig())
		m.after(0)
		m.after(interval)
		d.set(func() { d.gpus[0].hang = hang })
		require.False(t, m.after(interval).Devices[0].Present().Has(device.ThrottleTime))
		time.Sleep(time.Minute)
		close(hang)
		snapshot := m.after(interval)
		require.InDelta(t, 20, value(t, snapshot, 0, device.ThrottleTime), 1)
		require.InDelta(t, 20, value(t, snapshot, 0, device.BusyTime), 1)
	})
}

func TestWithoutSamplingOnlyTheDriversBufferCounts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := loaded(pulse(0, 1, 4, 0, 1), fakeBuffer{period: 1.0 / 6, capacity: 100})
		d.gpus[0].values[device.ClockReasons], d.gpus[0].values[device.MemoryUsed] = constant(0x4), constant(1)
		cfg := testConfig()
		cfg.SampleInterval = 0
		m := start(t, NewShared(d), cfg)
		m.after(0)
		snapshot := m.after(8 * time.Second)
		require.InDelta(t, 2, value(t, snapshot, 0, device.BusyTime), 0.01)
		require.False(t, snapshot.Devices[0].Present().Meets(device.OfKind(device.Peak).Or(device.OfKind(device.TimeInState))))
		require.False(t, m.after(time.Minute).Devices[0].Present().Has(device.BusyTime), "the buffer is shorter than this")
		d.set(func() { require.Equal(t, 3, d.gpus[0].reads) })
	})
}

func TestBufferThatLeavesOutIdleTimeDoesNotInflateBusyTime(t *testing.T) {
	for _, c := range []struct{ width, period, every float64 }{{1, 1.0 / 6, 1}, {3, 1.0 / 6, 2}, {1, 1, 10}} {
		synctest.Test(t, func(t *testing.T) {
			m := start(t, NewShared(loaded(pulse(0, 1, 4, 0.5, c.width), fakeBuffer{period: c.period, capacity: 100, skipIdle: true})), testConfig())
			snapshot := m.after(0)
			for range int(120 / c.every) {
				snapshot = m.after(time.Duration(c.every) * time.Second)
			}
			require.InEpsilon(t, 30*c.width, value(t, snapshot, 0, device.BusyTime), 0.04, "%v", c)
		})
	}
}

func TestBuffersAreDrainedInTimeWhateverTheSampleInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := loaded(pulse(0, 1, 4, 0.5, 1), fakeBuffer{period: 1.0 / 6, capacity: 100})
		d.gpus[0].values[device.Power], d.gpus[0].buffers[device.Power] = once(100, 700, 11, 12), fakeBuffer{period: 0.02, capacity: 120}
		cfg := testConfig()
		cfg.SampleInterval = 30 * time.Second
		m := start(t, NewShared(d), cfg)
		m.after(0)
		snapshot := m.after(time.Minute)
		require.InDelta(t, 0.25, value(t, snapshot, 0, device.Utilization), 0.005)
		require.InDelta(t, 700, value(t, snapshot, 0, device.PowerPeak), 1e-6)
	})
}

func TestBriefFailureLosesOnlyItsOwnTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newFake(1)
		d.gpus[0].values[device.ClockReasons] = constant(0x4)
		m := start(t, NewShared(d), testConfig())
		m.after(0)
		time.Sleep(9500 * time.Millisecond)
		d.set(func() { d.gpus[0].err = device.ErrLost })
		m.after(500 * time.Millisecond)
		d.set(func() { d.gpus[0].err = nil })
		require.InDelta(t, 9, value(t, m.after(interval), 0, device.ThrottleTime), 0.1)
		require.InDelta(t, 19, value(t, m.after(interval), 0, device.ThrottleTime), 0.1)
	})
}

func TestSlowFirstReadDoesNotShortenTheFirstInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newFake(1)
		d.gpus[0].values[device.ClockReasons], d.gpus[0].delay = constant(0x4), 50*time.Millisecond
		m := start(t, NewShared(d), testConfig())
		m.after(0)
		d.set(func() { d.gpus[0].delay = 0 })
		require.InDelta(t, 1, value(t, m.after(950*time.Millisecond), 0, device.ThrottleTime), 1e-9)
	})
}

func TestAnH100IsReadEverySecondAndItsPowerBufferEveryOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := loaded(pulse(0, 1, 4, 0, 1), fakeBuffer{period: 1.0 / 6, capacity: 100})
		g := d.gpus[0]
		g.values[device.Power], g.buffers[device.Power] = once(100, 700, 11.99, 12.03), fakeBuffer{period: 0.02, capacity: 119}
		m := start(t, NewShared(d), testConfig())
		m.after(0)
		m.after(10 * time.Second)
		d.set(func() { g.reads, g.drains = 0, 0 })
		require.InDelta(t, 700, value(t, m.after(10*time.Second), 0, device.PowerPeak), 1e-6)
		d.set(func() {
			require.Equal(t, 9+1, g.reads)
			require.Equal(t, 4+3, g.drains, "the collection drains all three buffers")
		})
	})
}

func TestProcessActivityIsDrainedOnlyWhenCollectionsAreTooRare(t *testing.T) {
	for every, want := range map[time.Duration]int{10 * time.Second: 0, 15 * time.Second: 1, time.Minute: 5} {
		for _, sampling := range []time.Duration{0, time.Second} {
			synctest.Test(t, func(t *testing.T) {
				d, cfg := newFake(1), testConfig()
				cfg.SampleInterval = sampling
				m := start(t, NewShared(d), cfg)
				m.after(0)
				m.after(every)
				m.after(every)
				d.set(func() { require.Equal(t, 2*want, d.gpus[0].activityDrains, every) })
			})
		}
	}
}

func TestEnergyLeapIsJudgedByTheGPUsOwnLimit(t *testing.T) {
	for leap, want := range map[float64]float64{100e3: 3000, 4000: 10_000} {
		synctest.Test(t, func(t *testing.T) {
			d := newFake(1)
			d.gpus[0].values[device.PowerLimit] = constant(700)
			d.gpus[0].values[device.Energy] = func(t float64) float64 { return 1e6 + 300*t + once(0, leap, 5, 100)(t) }
			m := start(t, NewShared(d), testConfig())
			m.after(0)
			m.after(interval)
			require.InDelta(t, want, value(t, m.after(interval), 0, device.Energy), 1)
		})
	}
}

func TestEveryDerivedReadingIsComputedFromWhatItsRowNames(t *testing.T) {
	for reading := range device.Derived().Without(device.SetOf(device.FaultyLinkUp)).All { // that one comes with the verdict
		synctest.Test(t, func(t *testing.T) {
			d, cfg := newFake(1), testConfig()
			cfg.Want, d.gpus[0].values = device.SetOf(reading), map[device.Reading]func(float64) float64{}
			for source := range reading.Spec().From.All {
				d.gpus[0].values[source] = constant(1)
			}
			m := start(t, NewShared(d), cfg)
			m.after(0)
			value(t, m.after(interval), 0, reading)
		})
	}
}
