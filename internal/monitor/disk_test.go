//go:build linux

package monitor

import (
	"bytes"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
)

func TestUnusableStateCostsOneLogLineAndNoMetric(t *testing.T) {
	private := "state/nvidia_gpu/private/"
	for cause, spoil := range map[string]func(*machine){
		"checksum": func(m *machine) {
			path := filepath.Join(m.cfg.StateDirectory, private, "counters.json")
			content, err := os.ReadFile(path)
			require.NoError(m.t, err)
			require.NoError(m.t, os.WriteFile(path, bytes.Replace(content, []byte("GPU-0"), []byte("GPU-1"), 1), 0o600))
		},
		"cut short": func(m *machine) {
			require.NoError(m.t, os.Truncate(filepath.Join(m.cfg.StateDirectory, private, "health.json"), 90))
		},
		"counters.json": func(m *machine) { // every write of it fails, as on a full disk
			m.cfg.beforeDisk = func() {
				path := filepath.Join(m.cfg.StateDirectory, private, "counters.json")
				if _, err := os.Stat(filepath.Join(path, "full")); err != nil && m.driver.now() > 1 {
					_ = os.Remove(path) // the next line shows if it could not be
					assert.NoError(m.t, os.MkdirAll(filepath.Join(path, "full"), 0o700))
				}
			}
		},
		"not a directory": func(m *machine) { m.cfg.StateDirectory = filepath.Join(m.cfg.RootPath, "dev/kmsg/below") },
		"another Collector": func(m *machine) {
			other, err := state.Open(m.cfg.StateDirectory, m.cfg.Name)
			require.NoError(m.t, err)
			m.t.Cleanup(other.Close)
		},
	} {
		t.Run(cause, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := newMachine(t, 1)
				m.run().after(0)
				m.stop()
				spoil(m)
				m.run()
				for range 10 {
					require.InDelta(t, 50, value(t, m.after(interval), 0, device.Temperature), 0)
				}
				lines := m.logs.FilterMessageSnippet("state").All()
				require.Len(t, lines, 1)
				require.Contains(t, lines[0].ContextMap()["error"], cause)
			})
		})
	}
}

func TestBlockedDiskHoldsNothingUpAndBillsNothingTwice(t *testing.T) {
	for _, fromTheStart := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			m := newMachine(t, 1)
			m.startJob(101, 0, 0.5)
			m.run().after(0)
			m.driver.send(0, m.driver.XID(48))
			m.after(interval)
			m.stop()

			var blocked atomic.Bool
			unblock := make(chan struct{})
			m.cfg.beforeDisk = func() {
				if blocked.Load() {
					<-unblock
				}
			}
			blocked.Store(fromTheStart)
			began := time.Now()
			m.run()
			blocked.Store(true)
			for range 6 {
				require.InDelta(t, 50, value(t, m.after(interval), 0, device.Temperature), 0)
			}
			m.stop()
			require.Less(t, time.Since(began), 6*interval+loadTimeout+lastSaveTimeout+3*time.Second)
			require.Equal(t, 1, m.logs.FilterMessageSnippet("does not answer").Len())
			close(unblock)
			synctest.Wait()

			m.endJob(101)
			require.Equal(t, "failed", states(m.run().after(interval))["GPU-0"])
			held := 0.0
			for _, end := range sent[device.WorkloadEnd](m) {
				require.True(t, end.Interrupted)
				held += end.GPUTime.Value
			}
			require.InDelta(t, 70, held, 13)
		})
	}
}

// The samples were written by the first release that kept state. Every later one must open them whole.
func TestStateOfFormatVersion1GoesOn(t *testing.T) {
	const sample = "testdata/state-1"
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t, 3)
		m.driver.gpus[1].linksUp = []float64{1, 0}
		m.startJob(101, 2, 0.5)
		if os.Getenv("WRITE_SAMPLE") != "" {
			m.driver.gpus[1].linksUp[1] = 1
			m.startJob(102, 1, 0.5)
			m.run().after(0)
			m.logXID(0, 48)
			m.logXID(2, 48)
			m.driver.set(func() { m.driver.gpus[1].linksUp[1] = 0 })
			m.after(interval)
			m.endJob(102)
			m.after(interval)
			m.kill()
			m.clear("GPU-2")
			require.NoError(t, os.CopyFS(sample, os.DirFS(m.cfg.StateDirectory)))
			return
		}
		require.NoError(t, os.CopyFS(m.cfg.StateDirectory, os.DirFS(sample)))
		verdicts, err := m.receiver().Verdicts()
		require.NoError(t, err)
		require.Equal(t, device.ConditionNVLinkDown, verdicts.GPUs[1].Conditions[0].Name)

		time.Sleep(time.Minute)
		m.run().after(0)
		snapshot := m.after(interval)
		require.Zero(t, m.logs.FilterMessageSnippet("state").Len())
		require.Equal(t, map[string]string{"GPU-0": "failed", "GPU-1": "degraded", "GPU-2": "ok"}, states(snapshot))
		require.Equal(t, map[string]int{"GPU-0": 1, "GPU-2": 1}, fatalCounts(snapshot))
		require.InDelta(t, 300*70, value(t, snapshot, 0, device.Energy), 1e-3)
		m.endJob(101)
		m.after(interval)
		ends := sent[device.WorkloadEnd](m)
		require.Len(t, ends, 2)
		require.Equal(t, []string{"102", "101"}, []string{ends[0].Workload.ID, ends[1].Workload.ID})
		require.InDelta(t, 10, ends[0].GPUTime.Value, 1e-3)
		require.InDelta(t, 70, ends[1].GPUTime.Value, 1e-3)
	})
}
