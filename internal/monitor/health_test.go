package monitor

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/connection"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// watched is a monitor with health and XIDs, and its events.
type watched struct {
	*rig
	release string
	mu      sync.Mutex
	events  []device.Event
}

func watch(t *testing.T, shared *Shared) *watched {
	t.Helper()
	w, cfg := &watched{release: filepath.Join(t.TempDir(), "release")}, testConfig()
	cfg.Health, cfg.XIDs, cfg.ReleaseFile = true, true, w.release
	cfg.OnEvent = func(e device.Event) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.events = append(w.events, e)
	}
	w.rig = start(t, shared, cfg)
	t.Cleanup(func() { w.Stop(context.Background()) })
	return w
}

func eventsOf[E device.Event](w *watched) (all []E) {
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, event := range w.events {
		if e, ok := event.(E); ok {
			all = append(all, e)
		}
	}
	return all
}

func states(snapshot *device.Snapshot) map[string]string {
	all := map[string]string{}
	for _, d := range snapshot.Devices {
		if d.Health.OK {
			all[string(d.Key)] = d.Health.Value.State.String()
		}
	}
	return all
}

func TestStormIsCountedInFullAndToldInFewEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newFake(1)
		m := watch(t, NewShared(d))
		m.after(0)
		for range 10_000 {
			d.send(0, d.XID(45))
		}
		snapshot := m.after(time.Second)
		require.Equal(t, map[int]int{45: 10_000}, snapshot.Devices[0].XIDs.Value.ByCode)
		require.Equal(t, map[string]string{"GPU-0": "ok"}, states(snapshot))
		events := eventsOf[device.XIDEvent](m)
		require.Len(t, events, 2)
		require.Equal(t, []int{1, 9999}, []int{events[0].Count, events[1].Count})
	})
}

func TestFatalXIDIsToldAtOnceOutlastsAReloadAndEndsWithAReset(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newFake(2)
		d.gpus[1].values[device.RecoveryAction] = constant(0)
		shared := NewShared(d)
		m := watch(t, shared)
		m.after(0)
		d.send(1, d.XID(119))
		change := eventsOf[device.HealthChange](m)[0]
		require.Equal(t, "GPU-1", change.Device.UUID)
		require.Equal(t, []device.HealthState{device.HealthOK, device.HealthFailed}, []device.HealthState{change.Before.Value, change.Verdict.State})
		m.Stop(context.Background())

		m = watch(t, shared)
		require.Equal(t, map[string]string{"GPU-0": "ok", "GPU-1": "failed"}, states(m.after(0)))
		time.Sleep(time.Hour)
		require.NoError(t, os.WriteFile(m.release, nil, 0o600))
		time.Sleep(2 * time.Second)
		d.set(func() { require.Equal(t, []int{0, 0}, []int{d.live, d.sets}) })
		snapshot := m.after(0)
		require.Equal(t, device.DriverReleased, snapshot.Driver.State)
		require.Len(t, snapshot.Devices, 1)
		require.Equal(t, map[string]string{"GPU-1": "failed"}, states(snapshot))

		require.NoError(t, os.Remove(m.release))
		snapshot = m.after(8 * time.Second)
		require.Equal(t, map[string]string{"GPU-0": "ok", "GPU-1": "failed"}, states(snapshot), "a release is no reset")
		require.InDelta(t, 300*3610, value(t, snapshot, 0, device.Energy), 1)
		d.reset(1)
		m.after(interval)
		require.Equal(t, map[string]string{"GPU-0": "ok", "GPU-1": "ok"}, states(m.after(interval)))
		require.Empty(t, eventsOf[device.PresenceChange](m))
	})
}

func TestReleaseDuringAHangDoesNotCostTheOtherGPUs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, hang := newFake(2), make(chan struct{})
		defer close(hang)
		d.gpus[0].hang = hang
		m := watch(t, NewShared(d))
		m.after(0)
		require.NoError(t, os.WriteFile(m.release, nil, 0o600))
		require.Equal(t, device.DriverUnresponsive, m.after(interval).Driver.State)
		require.NoError(t, os.Remove(m.release))
		m.after(interval)
		require.Equal(t, map[string]string{"GPU-0": "failed", "GPU-1": "ok"}, states(m.after(interval)))
		d.set(func() { require.Equal(t, 1, d.stuck) })
	})
}

func TestFailingWaitBacksOffAndRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newFake(1)
		d.waitErr = errors.New("lost")
		m := watch(t, NewShared(d))
		m.after(time.Minute)
		d.set(func() {
			require.Less(t, d.waits, 20)
			require.Equal(t, 1, d.sets)
			d.waitErr = nil
		})
		require.Equal(t, 1, m.logs.FilterMessageSnippet("Waiting for XIDs").Len())
		d.send(0, d.XID(31))
		require.Equal(t, 31, m.after(interval).Devices[0].XIDs.Value.Last)
	})
}

func TestGPUThatVanishesOrNeverAnswersIsFailed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newFake(4)
		d.gpus[1].err, d.gpus[2].err = errors.New("unknown"), device.ErrForbidden
		m := watch(t, NewShared(d))
		first := m.after(0)
		m.after(interval)
		require.Equal(t, map[string]string{"GPU-0": "ok", "index-1": "failed", "GPU-3": "ok"}, states(m.after(interval)))
		d.set(func() { d.gpus = d.gpus[:3] })
		gone := m.after(interval).Time
		m.after(interval)
		require.Equal(t, map[string]string{"GPU-0": "ok", "index-1": "failed", "GPU-3": "failed"}, states(m.after(interval)))
		changes := eventsOf[device.PresenceChange](m)
		require.Len(t, changes, 1)
		require.Equal(t, device.PresenceChange{Time: gone, Device: first.Devices[2].Identity, FirstSeen: first.Time}, changes[0])

		d.set(func() { d.gpus[0].err = errors.New("unknown") })
		snapshot := m.after(interval)
		require.Equal(t, device.DriverError, snapshot.Driver.State)
		require.Equal(t, map[string]string{"index-1": "failed", "GPU-3": "failed"}, states(snapshot), "only those that had failed before")
	})
}

func TestReleaseInTheMiddleOfACollectionFailsNoGPU(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, slow := newFake(2), make(chan struct{})
		m := watch(t, NewShared(d))
		m.after(0)
		d.set(func() { d.gpus[0].hang = slow })
		time.AfterFunc(connection.ReleasePoll+100*time.Millisecond, func() { close(slow) })
		require.NoError(t, os.WriteFile(m.release, nil, 0o600))
		require.Equal(t, device.DriverReleased, m.after(0).Driver.State)
		require.Empty(t, eventsOf[device.HealthChange](m))
		require.Empty(t, eventsOf[device.PresenceChange](m))
	})
}

func TestOnlyGPUOfANodeStaysFailedWhenTheDriverGoesWithIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newFake(1)
		m := watch(t, NewShared(d))
		m.after(0)
		d.send(0, d.XID(79))
		d.set(func() { d.gpus[0].err, d.initErr = errors.New("unknown"), errors.New("unknown") })
		for range 6 {
			snapshot := m.after(interval)
			require.Equal(t, map[string]string{"GPU-0": "failed"}, states(snapshot))
			require.Equal(t, 1, snapshot.Devices[0].XIDs.Value.ByClass[device.XIDFatal])
		}
	})
}

func TestHungGPUsStayFailedThroughAReload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, hang := newFake(1), make(chan struct{})
		defer close(hang)
		shared := NewShared(d)
		m := watch(t, shared)
		m.after(0)
		d.set(func() { d.gpus[0].hang = hang })
		m.after(0)
		m.Stop(context.Background())
		m = watch(t, shared)
		m.after(0)
		require.Equal(t, map[string]string{"GPU-0": "failed"}, states(m.after(interval)))
	})
}

func TestGPUKnownByIndexIsToldToHaveRecovered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newFake(2)
		d.gpus[1].err = device.ErrLost
		m := watch(t, NewShared(d))
		m.after(0)
		d.set(func() { d.gpus[1].err = nil })
		require.Equal(t, map[string]string{"GPU-0": "ok", "GPU-1": "ok"}, states(m.after(interval)))
		last := eventsOf[device.HealthChange](m)[1]
		require.Equal(t, "index-1 ok", string(last.Device.Key)+" "+last.Verdict.State.String())
	})
}
