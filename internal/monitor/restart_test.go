//go:build linux

package monitor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
)

// machine is a node on which one Collector after another runs. Use it inside a synctest bubble.
type machine struct {
	*rig
	t      *testing.T
	driver *fakeDriver
	shared *Shared
	cfg    Config
	boots  int
	booted time.Time
	// lines counts the records of the kernel log.
	lines int

	mu     sync.Mutex // guards all following fields
	events []device.Event
	killed bool
}

func newMachine(t *testing.T, gpus int) *machine {
	t.Helper()
	m := &machine{t: t, driver: newFake(gpus), cfg: testConfig()}
	for i, g := range m.driver.gpus {
		g.id.BusID = fmt.Sprintf("00000000:%02X:00.0", i+1)
	}
	m.cfg.Name, m.cfg.Health, m.cfg.XIDs, m.cfg.Interval = "nvidia_gpu", true, true, interval
	m.cfg.RootPath, m.cfg.StateDirectory, m.cfg.ReleaseFile = t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "release")
	m.cfg.Workloads = device.Some(WorkloadConfig{ProcessLimit: 100, CommandLine: true, Quotas: true})
	m.cfg.OnEvent = func(e device.Event) {
		m.mu.Lock()
		defer m.mu.Unlock()
		if !m.killed {
			m.events = append(m.events, e)
		}
	}
	m.boot()
	return m
}

func (m *machine) write(path, content string) {
	m.t.Helper()
	path = filepath.Join(m.cfg.RootPath, path)
	require.NoError(m.t, os.MkdirAll(filepath.Dir(path), 0o750))
	require.NoError(m.t, os.WriteFile(path, []byte(content), 0o600))
}

// boot must be called while no Collector runs.
func (m *machine) boot() {
	m.boots, m.booted, m.lines = m.boots+1, time.Now().Add(-time.Minute), 0
	id, booted := fmt.Sprint("boot-", m.boots), m.booted
	m.cfg.clock = func() state.Clock { return state.Clock{Time: time.Now(), BootID: id, Uptime: time.Since(booted)} }
	require.NoError(m.t, os.RemoveAll(filepath.Join(m.cfg.RootPath, "proc")))
	m.write("dev/kmsg", "")
	m.write("proc/stat", fmt.Sprintf("btime %d\n", booted.Unix()))
	m.driver.set(func() {
		for _, g := range m.driver.gpus {
			g.clients = nil
		}
	})
}

// run starts a new Collector process.
func (m *machine) run() *machine {
	m.shared = NewShared(m.driver)
	m.rig = start(m.t, m.shared, m.cfg)
	return m
}

func (m *machine) stop() {
	synctest.Wait()
	m.Stop(context.Background())
	synctest.Wait()
}

func (m *machine) reload() {
	m.stop()
	m.rig = start(m.t, m.shared, m.cfg)
}

// kill ends the Collector with no last save and no last event.
func (m *machine) kill() {
	synctest.Wait()
	left := m.t.TempDir()
	require.NoError(m.t, os.CopyFS(left, os.DirFS(m.cfg.StateDirectory)))
	m.setKilled(true)
	m.stop()
	m.setKilled(false)
	m.cfg.StateDirectory = left
}

func (m *machine) setKilled(killed bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.killed = killed
}

func (m *machine) log(text string) {
	m.t.Helper()
	file, err := os.OpenFile(filepath.Join(m.cfg.RootPath, "dev/kmsg"), os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(m.t, err)
	defer file.Close()
	_, err = fmt.Fprintf(file, "4,%d,%d,-;%s\n", m.lines, time.Since(m.booted).Microseconds(), text)
	require.NoError(m.t, err)
	m.lines++
}

func (m *machine) logXID(gpu, code int) {
	m.log(fmt.Sprintf("NVRM: Xid (PCI:0000:%02x:00): %d, a test", gpu+1, code))
}

// startJob starts a process of the Slurm job with the same number.
func (m *machine) startJob(pid, gpu int, utilization float64) {
	dir := fmt.Sprint("proc/", pid, "/")
	m.write(dir+"stat", fmt.Sprintf("%d (job) S 1 1 1 0 -1 0 0 0 0 0 1 1 0 0 20 0 1 0 %d 1000 10%s\n",
		pid, time.Since(m.booted)/(10*time.Millisecond), slices.Repeat([]byte(" 0"), 30)))
	m.write(dir+"status", fmt.Sprintf("Name:\tjob\nUid:\t0\t0\t0\t0\nNSpid:\t%d\n", pid))
	m.write(dir+"cgroup", fmt.Sprintf("0::/system.slice/slurmstepd.scope/job_%d/step_0/user/task_0\n", pid))
	m.write(dir+"cmdline", "train\x00--token="+secret+"\x00")
	m.write(dir+"environ", "TOKEN="+secret+"\x00")
	m.driver.set(func() {
		g := m.driver.gpus[gpu]
		g.clients = append(g.clients, device.Usage{PID: pid, Memory: device.Some(1e9), Utilization: device.Some(device.Tasks{General: utilization})})
	})
}

const secret = "hunter2"

func (m *machine) endJob(pid int) {
	m.driver.set(func() {
		for _, g := range m.driver.gpus {
			g.clients = slices.DeleteFunc(g.clients, func(u device.Usage) bool { return u.PID == pid })
		}
	})
	require.NoError(m.t, os.RemoveAll(filepath.Join(m.cfg.RootPath, fmt.Sprint("proc/", pid))))
}

func (m *machine) receiver() *state.Receiver {
	m.t.Helper()
	receivers, err := state.OpenReceivers(m.cfg.StateDirectory)
	require.NoError(m.t, err)
	m.t.Cleanup(receivers[0].Close)
	return receivers[0]
}

func (m *machine) clear(gpu device.Key) {
	require.NoError(m.t, m.receiver().RequestClear(m.cfg.clock(), state.ClearRequest{GPU: gpu, User: "root"}))
}

func sent[E device.Event](m *machine) (all []E) {
	synctest.Wait()
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, event := range m.events {
		if e, ok := event.(E); ok {
			all = append(all, e)
		}
	}
	return all
}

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
				m.boot()
				rebooted := m.run().after(interval)
				require.Equal(t, map[string]string{"GPU-0": "ok", "GPU-1": "ok", "GPU-2": "failed", "GPU-3": "ok"}, states(rebooted))
				require.InDelta(t, value(t, snapshot, 3, device.Energy), value(t, rebooted, 3, device.Energy), 1e-3)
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
		for range 2 {
			snapshot := m.run().after(time.Second)
			require.Equal(t, want, states(snapshot))
			require.Len(t, snapshot.Devices, 6)
			require.Empty(t, sent[device.XIDEvent](m))
			require.Len(t, sent[device.HealthChange](m), 3)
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

func TestUnusableStateCostsOneLogLineAndNoMetric(t *testing.T) {
	private := "state/nvidia_gpu/private/"
	for cause, spoil := range map[string]func(*machine){
		"checksum": func(m *machine) {
			path := filepath.Join(m.cfg.StateDirectory, private, "counters.json")
			content, err := os.ReadFile(path)
			require.NoError(m.t, err)
			require.NoError(m.t, os.WriteFile(path, slices.Replace(content, len(content)-4, len(content)-4, ' '), 0o600))
		},
		"cut short": func(m *machine) {
			require.NoError(m.t, os.Truncate(filepath.Join(m.cfg.StateDirectory, private, "health.json"), 90))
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
