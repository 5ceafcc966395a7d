//go:build linux

package monitor

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const repeated = "repeated_fault/replace_gpu!"

// The things that an operator does about a fault of GPU 0.
func resetAndClear(m *machine) {
	m.driver.reset(0)
	m.after(interval)
	m.after(interval)
	justClear(m)
}

func justClear(m *machine) {
	m.clear("GPU-0")
	m.after(interval)
}

func reboot(m *machine) {
	m.stop()
	time.Sleep(2 * time.Minute)
	m.boot()
	m.run()
}

func rebootMuchLater(m *machine) {
	m.stop()
	time.Sleep(16 * 24 * time.Hour)
	m.boot()
	m.run()
}

func TestOnlyHardwareFaultsThatComeBackAfterARemedyCallForANewGPU(t *testing.T) {
	for name, c := range map[string]struct {
		code   int
		gpus   int
		remedy func(*machine)
		want   bool
	}{
		"memory, resets":           {48, 1, resetAndClear, true},
		"bus, reboots":             {79, 1, reboot, true},
		"an application's":         {31, 1, resetAndClear, false},
		"a contained one":          {94, 1, resetAndClear, false},
		"the firmware's":           {119, 1, reboot, false},
		"cleared, but never reset": {48, 1, justClear, false},
		"on two GPUs at once":      {79, 2, reboot, false},
		"spread over a month":      {79, 1, rebootMuchLater, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := newMachine(t, 3).run()
				for round := range 3 {
					require.Empty(t, faults(m.after(10*time.Minute)), "round %d", round)
					for range 3 { // repeats with no remedy between are one incident
						for gpu := range c.gpus {
							m.logXID(gpu, c.code)
						}
						m.after(2 * interval)
					}
					if round < 2 {
						c.remedy(m)
					}
				}
				reboot(m)
				want := onGPUs("")
				if c.want {
					want = onGPUs(repeated, 0)
				}
				require.Equal(t, want, faults(m.after(interval)))
			})
		})
	}
}

func TestGPUIsNotExcusedByTheLinksThatItTakesFromItsPeers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := switchedMachine(t, true).run()
		for round := range 3 {
			m.after(10 * time.Minute)
			m.logXID(1, 74)
			if round == 0 { // the peer may be heard first
				m.after(interval)
			}
			m.logXID(0, 79)
			m.driver.set(func() { m.driver.gpus[2].linksUp = []float64{0} })
			require.Len(t, faults(m.after(interval)), 3)
			m.driver.set(func() { m.driver.gpus[2].linksUp = []float64{1} })
			reboot(m)
		}
		require.Equal(t, onGPUs(repeated, 0), faults(m.after(interval)))
	})
}

func TestRepeatedFaultEndsWithAnOperatorsWordUntilTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t, 1).run()
		for _, code := range []int{79, 95, 48} {
			m.after(time.Minute)
			m.logXID(0, code)
			m.after(interval)
			reboot(m)
		}
		condition := m.after(interval).Devices[0].Health.Value.Holding[0]
		require.Equal(t, "its hardware fails again after each reset or reboot: XID 79, then XID 95, then XID 48", condition.Detail)
		justClear(m)
		reboot(m)
		require.Empty(t, faults(m.after(interval)))
		m.logXID(0, 48)
		require.Equal(t, onGPUs("fatal_xid/reset_gpu! "+repeated, 0), faults(m.after(interval)))
	})
}

func TestIgnoredConditionsAndCodesAreCountedButNotHeldAgainstAGPU(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := switchedMachine(t, true)
		m.driver.gpus[3].values[device.RemapPending] = constant(1)
		m.run().after(0)
		m.log(sxid(ltssmFault))
		m.logXID(1, 119)
		m.logXID(2, 119)
		m.logXID(2, 48)
		all := faults(m.after(interval))
		require.Len(t, all, 4)

		var err error
		m.cfg.Ignored, err = device.ParseIgnored([]string{"row_remap_pending", "119", "20034"})
		require.NoError(t, err)
		m.reload()
		m.logXID(0, 119)
		snapshot := m.after(interval)
		require.Equal(t, onGPUs("fatal_xid/reset_gpu!", 2), faults(snapshot))
		require.NotContains(t, snapshot.Devices[2].Health.Value.Holding[0].Detail, "119")
		require.Equal(t, map[string]int{"GPU-0": 1, "GPU-1": 1, "GPU-2": 2}, fatalCounts(snapshot))
		changes := len(sent[device.HealthChange](m))
		m.kill()
		m.run().after(interval)
		require.Len(t, sent[device.HealthChange](m), changes)

		m.cfg.Ignored = device.Ignored{}
		m.reload()
		require.Len(t, faults(m.after(interval)), 4, "what was ignored has not been forgotten")
	})
}
