//go:build linux

package monitor

import (
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
)

func TestFaultsAndCountersOutlastAStopOrAKillButNotAReboot(t *testing.T) {
	for name, end := range map[string]func(*machine){"stop": (*machine).stop, "kill": (*machine).kill} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := newMachine(t, 5)
				d := m.driver
				d.gpus[1].linksUp, d.gpus[2].values[device.RemapFailed] = []float64{1, 1}, constant(1)
				first := m.run().after(0)
				d.set(func() { d.gpus[1].linksUp[1] = 0 })
				m.after(interval)
				d.send(0, d.XID(79))
				d.send(4, d.XID(79))
				end(m)
				changes := len(sent[device.HealthChange](m))

				d.set(func() { d.gpus[0].err, d.gpus[2].values[device.RemapFailed], d.gpus = os.ErrInvalid, nil, d.gpus[:4] })
				time.Sleep(time.Minute)
				snapshot := m.run().after(0)
				want := map[string]string{"GPU-0": "failed", "GPU-1": "degraded", "GPU-2": "failed", "GPU-3": "ok", "GPU-4": "failed"}
				require.Equal(t, want, states(snapshot))
				require.Equal(t, map[string]int{"GPU-0": 1, "GPU-4": 1}, fatalCounts(snapshot))
				require.InDelta(t, 300*snapshot.Time.Sub(first.Time).Seconds(), value(t, snapshot, 3, device.Energy), 1e-3)
				require.True(t, first.Time.Equal(snapshot.Devices[3].TotalsSince))
				require.Len(t, sent[device.XIDEvent](m), 2)
				require.Len(t, sent[device.HealthChange](m), changes+1, "only that GPU 0 is now lost too")
				end(m)

				d.set(func() { d.gpus[0].err = nil })
				d.reset(3)
				time.Sleep(time.Minute)
				m.boot()
				rebooted := m.run().after(interval)
				require.Equal(t, map[string]string{"GPU-0": "ok", "GPU-1": "ok", "GPU-2": "failed", "GPU-3": "ok"}, states(rebooted))
				require.InDelta(t, 300*70, value(t, rebooted, 3, device.Energy), 1e-3, "it counts from the boot")
				require.True(t, m.booted.Equal(rebooted.Devices[3].TotalsSince))
			})
		})
	}
}

func TestResetWhileTheCollectorIsDownClearsOnlyWhatCameBeforeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t, 3)
		m.run().after(0)
		m.logXID(0, 119)
		m.logXID(1, 119)
		m.after(interval)
		m.kill()
		m.driver.reset(0)
		m.driver.reset(2)
		time.Sleep(time.Minute)
		m.logXID(2, 119)
		for range 2 {
			m.run().after(interval)
			snapshot := m.after(interval)
			require.Equal(t, map[string]string{"GPU-0": "ok", "GPU-1": "failed", "GPU-2": "failed"}, states(snapshot))
			require.Equal(t, map[string]int{"GPU-0": 1, "GPU-1": 1, "GPU-2": 1}, fatalCounts(snapshot))
			require.Len(t, sent[device.XIDEvent](m), 3)
			m.kill()
		}
	})
}

func TestWithNoSavedStateLatchesComeFromTheKernelLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t, 6)
		m.logXID(0, 119)
		m.log("NVRM: loading NVIDIA UNIX Open Kernel Module for x86_64  590.48.01")
		m.startJob(101, 2, 0.9)
		time.Sleep(time.Second)
		for gpu := 1; gpu <= 4; gpu++ {
			m.logXID(gpu, 119)
		}
		m.logXID(5, 31)
		m.logXID(9, 79)
		time.Sleep(time.Second)
		m.startJob(102, 3, 0.9)
		m.startJob(103, 4, 0)

		want := map[string]string{"GPU-0": "ok", "GPU-1": "failed", "GPU-2": "failed", "GPU-3": "ok", "GPU-4": "failed", "GPU-5": "ok"}
		want["pci-00000000:0A:00.0"] = "failed" // the driver does not list this one
		for range 2 {
			snapshot := m.run().after(time.Second)
			require.Equal(t, want, states(snapshot))
			require.Len(t, snapshot.Devices, 7)
			require.Empty(t, sent[device.XIDEvent](m))
			require.Len(t, sent[device.HealthChange](m), 4)
			m.endJob(102)
			m.stop()
		}
	})
}

func TestClearEndsALatchAndDismissesAGPUThatIsGone(t *testing.T) {
	for _, whileDown := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			m := newMachine(t, 4)
			m.run().after(0)
			for gpu := range 4 {
				m.logXID(gpu, 79)
			}
			m.driver.set(func() { m.driver.gpus = m.driver.gpus[:3] })
			m.after(interval)
			if whileDown {
				m.stop()
			}
			time.Sleep(time.Second)
			for _, gpu := range []device.Key{"GPU-0", "GPU-1", "GPU-3"} {
				m.clear(gpu)
			}
			time.Sleep(time.Minute)
			m.logXID(1, 79)
			if whileDown {
				m.run()
			}
			m.after(interval)
			want := map[string]string{"GPU-0": "ok", "GPU-1": "failed", "GPU-2": "failed"}
			require.Equal(t, want, states(m.after(interval)))
			require.Len(t, sent[device.Clearance](m), 3)
			verdicts, err := m.receiver().Verdicts()
			require.NoError(t, err)
			require.Len(t, verdicts.GPUs, 3)
			require.Equal(t, device.HealthOK, verdicts.GPUs[0].State)

			m.kill()
			require.Equal(t, want, states(m.run().after(interval)), "the kernel log does not bring it back")
		})
	}
}

func TestOnlyXIDsNewerThanACollectorsVerdictComeFromTheLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t, 2)
		m.cfg.StateDirectory, m.cfg.OldXIDsWithin = "", device.Some(time.Duration(0))
		m.booted = time.Now().Add(-state.Now("").Uptime / 2)
		m.logXID(0, 48)
		time.Sleep(state.Now("").Uptime)
		m.logXID(1, 48)
		require.Equal(t, map[string]string{"GPU-0": "ok", "GPU-1": "failed"}, states(m.run().after(0)))
	})
}

func TestGPUThatIsTakenOutAtARebootLeavesNoFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t, 3)
		m.driver.gpus[2].values[device.RemapFailed] = constant(1)
		m.run().after(0)
		m.logXID(1, 79)
		m.after(interval)
		m.stop()
		m.driver.set(func() { m.driver.gpus = m.driver.gpus[:1] })
		m.boot()
		for range 2 {
			require.Equal(t, []device.Key{"GPU-0"}, keys(m.run().after(interval)))
			verdicts, err := m.receiver().Verdicts()
			require.NoError(t, err)
			require.Len(t, verdicts.GPUs, 1)
			m.stop()
		}
	})
}

func TestResetThatMayHaveComeFirstClearsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t, 1)
		m.run().after(0)
		require.NoError(t, os.WriteFile(m.cfg.ReleaseFile, nil, 0o600))
		m.after(interval)
		m.logXID(0, 95)
		m.driver.set(func() { delete(m.driver.gpus[0].values, device.Energy) })
		time.Sleep(time.Second)
		require.NoError(t, os.Remove(m.cfg.ReleaseFile))
		m.after(interval)
		m.driver.reset(0)
		for range 3 {
			require.Equal(t, "failed", states(m.after(interval))["GPU-0"])
		}
	})
}

func TestLinkThatIsStillDownOutlastsAClearAndAHandover(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t, 1)
		m.driver.gpus[0].linksUp = []float64{1, 1}
		old := m.run().rig
		m.after(0)
		m.driver.set(func() { m.driver.gpus[0].linksUp[1] = 0 })
		m.after(interval)
		m.clear("GPU-0")
		m.after(interval)
		require.Equal(t, "degraded", states(m.after(interval))["GPU-0"])

		m.run().after(0) // while the first still has the folder
		old.Stop(t.Context())
		m.after(interval)
		require.Equal(t, "degraded", states(m.after(interval))["GPU-0"])
	})
}

func TestStateThatIsRemovedIsMadeAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t, 1)
		m.run().after(0)
		m.logXID(0, 48)
		m.after(interval)
		require.NoError(t, os.RemoveAll(m.cfg.StateDirectory))
		m.after(interval)
		m.after(interval)
		m.kill()
		m.write("dev/kmsg", "")
		require.Equal(t, "failed", states(m.run().after(0))["GPU-0"])
	})
}
