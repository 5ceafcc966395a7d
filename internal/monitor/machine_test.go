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
