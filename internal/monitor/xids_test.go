package monitor

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/nvml"
)

// logged is a fake GPU on bus 3b, with a plain file for the kernel's log.
func logged(t *testing.T) (d *fakeDriver, cfg Config, write func(records string)) {
	t.Helper()
	d, cfg = newFake(2), testConfig()
	d.gpus[0].id.BusID = "00000000:3B:00.0"
	cfg.Health, cfg.XIDs, cfg.RootPath = true, true, t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(cfg.RootPath, "dev"), 0o750))
	log, err := os.Create(filepath.Join(cfg.RootPath, "dev/kmsg"))
	require.NoError(t, err)
	t.Cleanup(func() { log.Close() })
	return d, cfg, func(records string) {
		_, err := log.WriteString(records)
		require.NoError(t, err)
	}
}

func TestReloadLosesNoXIDAndRepeatsNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, cfg, write := logged(t)
		shared := NewShared(d)
		m := start(t, shared, cfg)
		write("4,1,1,-;NVRM: Xid (PCI:0000:3b:00): 13, reported by the first\n")
		require.Equal(t, map[int]int{13: 1}, m.after(time.Second).Devices[0].XIDs.Value.ByCode)
		d.send(0, d.XID(48))
		synctest.Wait()
		m.Stop(context.Background())

		write("4,2,2,-;NVRM: Xid (PCI:0000:3b:00): 48, the same\n4,3,3,-;NVRM: Xid (PCI:0000:3b:00): 31, in between\n")
		snapshot := start(t, shared, cfg).after(time.Second)
		require.Equal(t, map[int]int{48: 1, 31: 1}, snapshot.Devices[0].XIDs.Value.ByCode)
		require.Equal(t, "failed", states(snapshot)["GPU-0"])
	})
}

func TestDoubtfulLineNeedsTheGPUsOwnFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, cfg, write := logged(t)
		m := start(t, NewShared(d), cfg)
		m.after(0)
		const doubtful = "4,1,1,c;NVRM: Xid (PCI:0000:3b:00): 79, x\n4,2,2,c;NVRM: Xid (PCI:0000:ee:00): 79, x\n"
		fatal := func() int { return m.after(interval).Devices[0].XIDs.Value.ByClass[device.XIDFatal] }
		write(doubtful)
		require.Equal(t, map[string]string{"GPU-0": "ok", "GPU-1": "ok"}, states(m.after(interval)))
		require.Len(t, m.after(interval).Devices, 2)

		d.set(func() { d.gpus[0].err, d.gpus[1].err = os.ErrInvalid, os.ErrInvalid })
		write(doubtful)
		require.Zero(t, fatal(), "the fault is the driver's")
		d.set(func() { d.gpus[1].err = nil })
		for range 3 {
			write(doubtful)
			require.Equal(t, 1, fatal())
		}
	})
}

func TestAnnouncementIsOneFaultThatAResetCures(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newFake(2)
		d.gpus[0].values[device.RecoveryAction] = constant(0)
		m := watch(t, NewShared(d))
		m.after(0)
		d.send(0, nvml.Announcement())
		require.NoError(t, os.WriteFile(m.release, nil, 0o600))
		m.after(interval)
		d.reset(0)
		require.NoError(t, os.Remove(m.release))
		m.after(interval)
		require.Equal(t, "ok", states(m.after(interval))["GPU-0"])

		d.send(1, nvml.Announcement())
		m.after(time.Second)
		for range 8 {
			d.send(1, d.XID(79))
		}
		dev := m.after(time.Second).Devices[1]
		require.Equal(t, 1, dev.XIDs.Value.ByClass[device.XIDFatal])
		require.Equal(t, device.ActionReboot, dev.Health.Value.Action)
	})
}
