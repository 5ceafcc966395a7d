package monitor

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// every collects on a fixed schedule, as the Collector does.
func (r *rig) every(count int, each func(*device.Snapshot)) {
	for next := time.Now(); count > 0; count-- {
		next = next.Add(interval)
		each(r.after(time.Until(next)))
	}
}

func TestSlowDriverGivesFewerReadingsAtTheirTrueTimesAndFailsNobody(t *testing.T) {
	for name, c := range map[string]struct {
		call    time.Duration
		oneLock bool
		least   int // answers of each GPU in 40 collections
	}{
		"150 ms a call":               {150 * time.Millisecond, false, 35},
		"a second a call":             {time.Second, false, 7},
		"20 ms a call under one lock": {20 * time.Millisecond, true, 35},
		"0.4 s a call under one lock": {400 * time.Millisecond, true, 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d := newFake(8)
				if d.callTime = c.call; c.oneLock {
					d.lock = make(chan struct{}, 1)
				}
				m := watch(t, NewShared(d))
				answers, first := map[device.Key]int{}, map[device.Key]time.Time{}
				m.every(40, func(snapshot *device.Snapshot) {
					require.Equal(t, device.DriverOK, snapshot.Driver.State)
					for i := range snapshot.Devices {
						dev := &snapshot.Devices[i]
						require.Equal(t, device.HealthOK, dev.Health.Value.State)
						joules, read := dev.Get(device.Energy)
						if require.Equal(t, dev.Pending, !read); !read {
							continue
						}
						at := snapshot.TimeOf(dev, device.Energy)
						if answers[dev.Key]++; answers[dev.Key] == 1 {
							first[dev.Key] = at
						}
						require.True(t, dev.Health.OK)
						require.InDelta(t, 300*at.Sub(first[dev.Key]).Seconds(), joules, 1)
					}
				})
				require.Len(t, answers, 8)
				for _, count := range answers {
					require.GreaterOrEqual(t, count, c.least)
				}
				require.Empty(t, eventsOf[device.HealthChange](m))
				require.Empty(t, eventsOf[device.PresenceChange](m))
				d.set(func() { d.callTime = 0 })
				time.Sleep(time.Minute)
			})
		})
	}
}

func TestStallOfEveryCallBlamesOnlyTheGPUThatAnXIDNames(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, hang := newFake(4), make(chan struct{})
		m := watch(t, NewShared(d))
		m.after(0)
		d.set(func() {
			for _, g := range d.gpus {
				g.hang = hang
			}
		})
		m.every(5, func(snapshot *device.Snapshot) {
			require.Equal(t, device.DriverUnresponsive, snapshot.Driver.State)
			require.Empty(t, states(snapshot))
		})
		d.send(2, d.XID(48))
		require.Equal(t, map[string]string{"GPU-2": "failed"}, states(m.after(interval)))
		close(hang)
		snapshot := m.after(interval)
		require.Equal(t, map[string]string{"GPU-0": "ok", "GPU-1": "ok", "GPU-2": "failed", "GPU-3": "ok"}, states(snapshot))
		require.Len(t, eventsOf[device.HealthChange](m), 1)

		d.set(func() { d.gpus[1].lockingCalls, d.gpus[2].lockingCalls = 0, 0 })
		m.after(time.Minute)
		d.set(func() {
			require.Positive(t, d.gpus[1].lockingCalls)
			require.Zero(t, d.gpus[2].lockingCalls)
		})
	})
}

func TestTwoHungGPUsAreFailedWhileTheOthersGoOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, hang := newFake(3), make(chan struct{})
		defer close(hang)
		m := watch(t, NewShared(d))
		m.after(0)
		d.set(func() { d.gpus[0].hang, d.gpus[2].hang = hang, hang })
		m.every(2, func(*device.Snapshot) {})
		require.Equal(t, map[string]string{"GPU-0": "failed", "GPU-1": "ok", "GPU-2": "failed"}, states(m.after(interval)))
	})
}

func TestGPUThatMissesEveryOtherCollectionIsNotOK(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newFake(2)
		m := watch(t, NewShared(d))
		m.after(0)
		for range 3 {
			hang := make(chan struct{})
			d.set(func() { d.gpus[1].hang = hang })
			m.after(interval)
			close(hang)
			m.after(interval)
		}
		require.Equal(t, map[string]string{"GPU-0": "ok", "GPU-1": "degraded"}, states(m.after(interval)))
	})
}
