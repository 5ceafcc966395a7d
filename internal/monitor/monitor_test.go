package monitor

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/connection"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const interval = 10 * time.Second

func TestDriverThatArrivesLateIsPickedUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newFake(2)
		d.initErr = &device.DriverStatus{State: device.DriverNotLoaded}
		m := start(t, NewShared(d), testConfig())
		for range 360 {
			snapshot := m.after(interval)
			require.Equal(t, device.DriverNotLoaded, snapshot.Driver.State)
			require.False(t, snapshot.GPUCount.OK)
		}
		require.Equal(t, 1, m.logs.FilterMessageSnippet("modprobe").Len())
		d.set(func() {
			require.Less(t, d.inits, 250, "retries back off")
			d.initErr = nil
		})
		m.after(interval)
		require.Len(t, m.after(interval).Devices, 2)
	})
}

func TestHungGPUCostsOneTimeoutAndKeepsWhatItGave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newFake(3)
		m := start(t, NewShared(d), testConfig())
		m.after(0)
		hang := make(chan struct{})
		d.set(func() { d.gpus[1].hang = hang })

		snapshot := m.after(0)
		require.Equal(t, 5*time.Second, time.Since(snapshot.Time))
		require.InDelta(t, 7, value(t, snapshot, 1, device.ECCCorrected), 0)
		require.False(t, snapshot.Devices[1].Present().Has(device.Temperature))

		snapshot = m.after(interval)
		require.Zero(t, time.Since(snapshot.Time))
		require.Equal(t, device.DriverOK, snapshot.Driver.State)
		require.Equal(t, "GPU-1", snapshot.Devices[1].UUID)
		require.False(t, snapshot.Devices[1].Present().Has(device.ECCCorrected), "an old reading is not stamped anew")
		require.InDelta(t, 50, value(t, snapshot, 2, device.Temperature), 0)

		close(hang)
		synctest.Wait()
		d.set(func() { d.gpus[1].values[device.Temperature] = constant(60) })
		require.InDelta(t, 60, value(t, m.after(interval), 1, device.Temperature), 0, "the late answer is dropped")
	})
}

func TestRestartsDuringAHangAddNoStuckCall(t *testing.T) {
	for name, where := range map[string]func(*fakeDriver) *chan struct{}{
		"GPU":    func(d *fakeDriver) *chan struct{} { return &d.gpus[0].hang },
		"driver": func(d *fakeDriver) *chan struct{} { return &d.hang },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d, hang := newFake(2), make(chan struct{})
				*where(d) = hang
				shared := NewShared(d)
				for range 5 {
					m := start(t, shared, testConfig())
					m.after(0)
					began := time.Now()
					m.Stop(context.Background())
					require.LessOrEqual(t, time.Since(began), connection.StopGrace)
				}
				d.set(func() { require.Equal(t, 1, d.stuck) })
				close(hang)
				synctest.Wait()
				require.Zero(t, d.live, "the driver is let go once the call returns")
			})
		})
	}
}

func TestNoReadableGPUIsTheDriversStatus(t *testing.T) {
	for err, want := range map[error]device.DriverState{
		device.ErrForbidden:   device.DriverNoPermission,
		errors.New("unknown"): device.DriverError,
		device.ErrLost:        device.DriverOK,
	} {
		synctest.Test(t, func(t *testing.T) {
			d := newFake(2)
			d.gpus[0].err, d.gpus[1].err = err, err
			require.Equal(t, want, start(t, NewShared(d), testConfig()).after(0).Driver.State)
		})
	}
}

func TestConnectionIsRemadeOnlyWhenNothingAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newFake(2)
		m := start(t, NewShared(d), testConfig())
		m.after(0)
		d.set(func() { d.countErr, d.gpus[0].err = errors.New("unknown"), errors.New("unknown") })
		for range 10 {
			m.after(interval)
		}
		d.set(func() {
			require.Equal(t, 1, d.inits)
			d.gpus[1].err = errors.New("unknown")
		})
		for range 3 {
			m.after(interval)
		}
		synctest.Wait()
		d.set(func() { require.Equal(t, []int{2, 1}, []int{d.inits, d.live}) })
	})
}

func TestEnergyStartsAtZeroAndSurvivesAReset(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newFake(1)
		m := start(t, NewShared(d), testConfig())
		require.Zero(t, value(t, m.after(0), 0, device.Energy))
		require.InDelta(t, 3000, value(t, m.after(interval), 0, device.Energy), 1e-6)
		d.set(func() { d.gpus[0].values[device.Energy] = func(t float64) float64 { return 300 * (t - 15) } })
		require.InDelta(t, 4500, value(t, m.after(interval), 0, device.Energy), 1e-6)
		d.set(func() { d.gpus[0].values[device.Energy] = func(t float64) float64 { return 1e12 + 300*t } })
		require.InDelta(t, 4500, value(t, m.after(interval), 0, device.Energy), 1e-6, "an impossible leap is not energy")
		require.InDelta(t, 7500, value(t, m.after(interval), 0, device.Energy), 1e-3)
	})
}

func TestGPUThatChangesIndexKeepsItsCounters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newFake(2)
		m := start(t, NewShared(d), testConfig())
		m.after(0)
		d.set(func() { d.gpus, d.gpus[1].id.Index = d.gpus[1:], 0 })
		snapshot := m.after(interval)
		require.Equal(t, device.Some(1), snapshot.GPUCount)
		require.Equal(t, "GPU-1", snapshot.Devices[0].UUID)
		require.InDelta(t, 3000, value(t, snapshot, 0, device.Energy), 1e-6)
	})
}

func TestOneFailedCollectionKeepsTheConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newFake(1)
		m := start(t, NewShared(d), testConfig())
		for _, err := range []error{nil, errors.New("unknown"), nil} {
			d.set(func() { d.gpus[0].err = err })
			m.after(time.Minute)
		}
		d.set(func() { require.Equal(t, 1, d.inits) })
	})
}

func TestConnectionWithNoUsableGPUIsRemadeByAllItsMonitors(t *testing.T) {
	for count := range 2 {
		synctest.Test(t, func(t *testing.T) {
			d := newFake(count)
			for _, g := range d.gpus {
				g.err = device.ErrLost
			}
			shared := NewShared(d)
			first, second := start(t, shared, testConfig()), start(t, shared, testConfig())
			for range 4 {
				first.after(interval - time.Second)
				require.Equal(t, device.DriverOK, second.after(time.Second).Driver.State)
			}
			time.Sleep(time.Second)
			d.set(func() {
				require.Greater(t, d.inits, 1)
				require.Equal(t, 1, d.live)
			})
		})
	}
}
