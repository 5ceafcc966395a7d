package monitor

import (
	"context"
	"flag"
	"math"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"pgregory.net/rapid"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// TestMain fixes the seed. -rapid.seed=0 draws a new one.
func TestMain(m *testing.M) {
	if flag.Set("rapid.seed", "1") != nil || flag.Set("rapid.nofailfile", "true") != nil {
		os.Exit(2)
	}
	m.Run()
}

// step is something that happens to the GPU, and the time until the next collection.
type step struct {
	Event string
	Wait  int // milliseconds
	Load  float64
}

var steps = rapid.Custom(func(t *rapid.T) step {
	return step{
		Event: rapid.SampledFrom([]string{"", "", "", "hang", "lose", "reset", "zero"}).Draw(t, "event"),
		Wait:  rapid.IntRange(100, 40_000).Draw(t, "wait"),
		Load:  rapid.Float64Range(0, 1).Draw(t, "load"),
	}
})

// trueRates is how fast each of the driver's counters really grows.
var trueRates = map[device.Reading]float64{device.Energy: 700, device.NVLinkTransmitted: 4e7, device.PCIeReceived: 1e9, device.PowerViolation: 1}

func TestCountersRatiosAndPeaksHoldUnderAnyHistory(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		history := rapid.SliceOfN(steps, 2, 25).Draw(rt, "history")
		b := fakeBuffer{
			period:   rapid.SampledFrom([]float64{1.0 / 6, 1}).Draw(rt, "period"),
			capacity: rapid.IntRange(0, 60).Draw(rt, "capacity"),
			epoch:    rapid.Bool().Draw(rt, "epoch"), skipIdle: rapid.Bool().Draw(rt, "skipIdle"),
		}
		var snapshots []*device.Snapshot
		synctest.Test(t, func(*testing.T) { snapshots = play(history, b) })

		type seen struct {
			value float64
			at    time.Time
		}
		last := map[device.Reading]seen{}
		for _, snapshot := range snapshots {
			dev := &snapshot.Devices[0]
			for reading := range device.OfKind(device.Total).Or(device.OfKind(device.TimeInState)).All {
				now, ok := dev.Get(reading)
				if !ok {
					continue
				}
				before, known := last[reading]
				at := snapshot.TimeOf(dev, reading)
				if !known {
					require.Zero(rt, now, "%s begins at 0", reading)
					before.at = at
				}
				most := max(trueRates[reading], 1) * at.Sub(before.at).Seconds()
				require.GreaterOrEqual(rt, now, before.value, "%s fell", reading)
				require.LessOrEqual(rt, now-before.value, most*(1+1e-9)+1e-6, "%s jumped", reading)
				last[reading] = seen{now, at}
			}
			for mean, peak := range map[device.Reading]device.Reading{device.Utilization: device.UtilizationPeak, device.BandwidthUtilization: device.BandwidthPeak} {
				if v, ok := dev.Get(mean); ok {
					require.GreaterOrEqual(rt, v, 0.0)
					require.GreaterOrEqual(rt, value(rt, snapshot, 0, peak), v)
					require.LessOrEqual(rt, value(rt, snapshot, 0, peak), 1+1e-9)
				}
			}
		}
	})
}

func play(history []step, b fakeBuffer) []*device.Snapshot {
	d := loaded(constant(0), b)
	g := d.gpus[0]
	count := func(since float64) {
		for reading, rate := range trueRates {
			g.values[reading] = func(t float64) float64 { return rate * (t - since) }
		}
		// This one is 32 bits wide, and wraps every 107 s.
		g.values[device.NVLinkTransmitted] = func(t float64) float64 { return math.Mod(trueRates[device.NVLinkTransmitted]*(t-since), 1<<32) }
	}
	loadedAt := -1000.0
	count(loadedAt)
	m := Start(NewShared(d), testConfig(), zap.NewNop())
	defer m.Stop(context.Background())
	snapshots := []*device.Snapshot{m.Collect(context.Background())}
	for _, s := range history {
		hang := make(chan struct{})
		d.set(func() {
			load := pulse(0, s.Load, 3.7, s.Load, 4*s.Load)
			g.values[device.Utilization], g.values[device.BandwidthUtilization] = load, load
			g.values[device.ClockReasons] = pulse(0, 0xfc, 5, 0, 6*s.Load)
			g.values[device.MemoryUsed], g.values[device.MemoryFree] = constant(95), pulse(5, 50, 7, 0, 7*s.Load)
			switch s.Event {
			case "hang":
				g.hang = hang
			case "lose":
				g.err = device.ErrLost
			case "reset":
				loadedAt = d.now()
				count(loadedAt)
			case "zero": // one bad answer
				g.values[device.Energy] = constant(0)
			}
		})
		time.Sleep(time.Duration(s.Wait) * time.Millisecond)
		if snapshot := m.Collect(context.Background()); len(snapshot.Devices) > 0 {
			snapshots = append(snapshots, snapshot)
		}
		d.set(func() {
			g.hang, g.err = nil, nil
			count(loadedAt)
		})
		close(hang)
		synctest.Wait()
	}
	return snapshots
}
