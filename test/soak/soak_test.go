// Package soak_test runs the receiver in this process through random faults, and fails if it grows. Run it with make soak.
package soak_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver"
	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

var (
	collections = flag.Int64("collections", 0, "how many collections to run; 0 skips the soak")
	seed        = flag.Uint64("seed", 1, "chooses the faults")
)

const (
	patience = time.Minute
	// The run is measured after each of its rounds. The first ones fill caches and thread pools.
	rounds, warmUp = 10, 2
	// linger outlasts the two minutes for which the receiver keeps a workload that has ended.
	linger = 125 * time.Second
)

func TestMain(m *testing.M) {
	defer sim.RemoveLibrary()
	m.Run()
}

// A soak is a running receiver and the machine that it watches.
type soak struct {
	t             *testing.T
	random        *rand.Rand
	machine       *sim.Driver
	root, release string
	steps         int
	pids          []int

	collected, events atomic.Int64
	// powered is how many GPUs gave their power in the last collection.
	powered atomic.Int64
}

func (s *soak) start() (stop func()) {
	factory := nvidiagpureceiver.NewFactory()
	cfg := factory.CreateDefaultConfig().(*nvidiagpureceiver.Config)
	cfg.StateDirectory = s.t.TempDir()
	cfg.LibraryPath, cfg.RootPath, cfg.ReleaseFile = sim.Library(s.t), s.root, s.release
	// Below what a config file may ask for.
	cfg.Controller.CollectionInterval, cfg.Controller.Timeout, cfg.Controller.InitialDelay = 5*time.Millisecond, 30*time.Millisecond, 0
	cfg.SampleInterval = 100 * time.Millisecond

	metrics, err := consumer.NewMetrics(s.consume)
	require.NoError(s.t, err)
	logs, err := consumer.NewLogs(func(_ context.Context, batch plog.Logs) error {
		s.events.Add(int64(batch.LogRecordCount()))
		return nil
	})
	require.NoError(s.t, err)
	settings := receivertest.NewNopSettings(factory.Type())
	_, err = factory.CreateLogs(s.t.Context(), settings, cfg, logs)
	require.NoError(s.t, err)
	receiver, err := factory.CreateMetrics(s.t.Context(), settings, cfg, metrics)
	require.NoError(s.t, err)
	require.NoError(s.t, receiver.Start(s.t.Context(), componenttest.NewNopHost()))
	return func() { require.NoError(s.t, receiver.Shutdown(s.t.Context())) }
}

func (s *soak) consume(_ context.Context, batch pmetric.Metrics) error {
	var powered int64
	for _, resource := range batch.ResourceMetrics().All() {
		for _, metric := range resource.ScopeMetrics().At(0).Metrics().All() {
			if metric.Name() == "hw.power" && !metric.Gauge().DataPoints().At(0).Flags().NoRecordedValue() {
				powered++
			}
		}
	}
	s.powered.Store(powered)
	s.collected.Add(1)
	return nil
}

func (s *soak) until(what string, done func() bool) {
	for began := time.Now(); !done(); time.Sleep(2 * time.Millisecond) {
		require.Less(s.t, time.Since(began), patience, "gave up waiting for %s", what)
	}
}

func (s *soak) await(n int) {
	goal := s.collected.Load() + int64(n)
	s.until("collections", func() bool { return s.collected.Load() >= goal })
}

func (s *soak) pick(choices ...string) string { return choices[s.random.IntN(len(choices))] }

// churn replaces the oldest of 16 processes by one with a new PID, in a new service.
func (s *soak) churn() string {
	dir := func(pid int) string { return filepath.Join(s.root, "proc", strconv.Itoa(pid)) }
	if len(s.pids) == 16 {
		require.NoError(s.t, os.RemoveAll(dir(s.pids[0])))
		s.pids = s.pids[1:]
	}
	pid := 100000 + s.steps
	require.NoError(s.t, os.CopyFS(dir(pid), os.DirFS(dir(4107))))
	require.NoError(s.t, os.WriteFile(filepath.Join(dir(pid), "cgroup"), fmt.Appendf(nil, "0::/system.slice/job-%d.service\n", pid), 0o600))
	s.pids = append(s.pids, pid)

	var lines strings.Builder
	for _, pid := range s.pids {
		fmt.Fprintf(&lines, "[process %d on %d]\nmemory = 64 MiB\nutilization.sm = 5\n", pid, pid%7)
	}
	return lines.String()
}

// partition gives GPU 7 up to three MIG devices that it has never had.
func (s *soak) partition() string {
	lines := "[process 4101-4108 on 7]\nremove = true\n[gpu 7]\nmig.mode = 1\n"
	for slot := range s.random.IntN(4) {
		lines += fmt.Sprintf("[mig 7.%d]\nuuid = MIG-51a08100-0000-4000-8000-%011d%[1]d\nname = Simulated H100 80GB HBM3 MIG 1g.10gb\n"+
			"gpu_instance = %[1]d\ncompute_instance = 0\nslices = 1\nmultiprocessors = 16\nmemory.total = 9984 MiB\nmemory.used = 15 MiB\ngpm.2 = 50\n", slot, s.steps)
	}
	return lines
}

// step changes the machine, and leaves it so for a few collections.
func (s *soak) step() {
	s.steps++
	lines := s.churn()
	if s.random.IntN(3) == 0 {
		lines += s.partition()
	}
	// Without resets, every GPU would soon have had an XID after which its processes are not listed.
	if s.random.IntN(6) == 0 {
		lines += fmt.Sprintf("[gpu 0-7]\nenergy = %d\n", s.steps)
	}
	lines += fmt.Sprintf("[gpu %d]\nxid.n%d = %s x%d\n", s.random.IntN(8), s.steps, s.pick("13", "31", "45", "63", "79", "94", "119", "777"), 1+s.random.IntN(200))
	lines += fmt.Sprintf("[gpu %d]\n", s.random.IntN(8))
	switch s.random.IntN(12) {
	case 0, 1, 2:
		lines += fmt.Sprintf("fault.%s = %s", s.pick("*", "nvmlDeviceGetMemoryInfo*", "nvmlDeviceGetFieldValues", "nvmlGpmSampleGet", "nvmlDeviceGetSamples"),
			s.pick("hang", "delay 0.05", "GPU_IS_LOST", "UNKNOWN", "NO_PERMISSION", "RESET_REQUIRED", "TIMEOUT"))
	case 3:
		lines += s.pick("remapped.pending = 1", "clock.reasons = 0xC8", "pcie.width = 4", "nvlink.state.3 = 0", "field.230 = 1", "power = -1")
	case 4:
		lines += "[driver]\nfault." + s.pick("* = hang", "* = UNKNOWN", "nvmlEventSetWait* = GPU_IS_LOST", "nvmlDeviceGetCount* = UNKNOWN")
	case 5:
		lines += "remove = true"
	case 6:
		require.NoError(s.t, os.WriteFile(s.release, nil, 0o600))
		s.machine.Overlay(lines)
		s.until("the release", func() bool { return s.machine.Stats().Inits == 0 })
		require.NoError(s.t, os.Remove(s.release))
		s.until("the connection", func() bool { return s.machine.Stats().Inits == 1 })
	}
	s.machine.Overlay(lines)
	s.await(1 + s.random.IntN(8))
}

type measure struct {
	sim.Usage
	heapKiB, goroutines int
}

// rest cures the machine, requires every GPU back, and measures.
func (s *soak) rest() measure {
	s.machine.Overlay("")
	s.await(3)
	s.until("all eight GPUs", func() bool { return s.powered.Load() == 8 })
	// The least of several, since a collection under way holds memory and files.
	var least measure
	for i := range 5 {
		s.await(1)
		debug.FreeOSMemory()
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		m := measure{sim.UsageOf(s.t, os.Getpid()), int(memory.HeapAlloc >> 10), runtime.NumGoroutine()}
		if i == 0 {
			least = m
		}
		least.Threads, least.Descriptors, least.ResidentKiB = m.Threads, min(least.Descriptors, m.Descriptors), min(least.ResidentKiB, m.ResidentKiB)
		least.heapKiB, least.goroutines = min(least.heapKiB, m.heapKiB), min(least.goroutines, m.goroutines)
	}
	return least
}

func TestSoak(t *testing.T) {
	if *collections == 0 {
		t.Skip("run make soak")
	}
	s := &soak{
		t: t, random: rand.New(rand.NewPCG(*seed, 0)), machine: sim.New(t, "h100x8", ""),
		root: t.TempDir(), release: filepath.Join(t.TempDir(), "release"),
	}
	require.NoError(t, os.CopyFS(s.root, os.DirFS(sim.HostRoot())))
	s.machine.Setenv()
	stop := s.start()

	var warm, last measure
	for round := int64(1); round <= rounds; round++ {
		for s.collected.Load() < *collections*round/rounds {
			s.step()
		}
		if last = s.rest(); round == warmUp {
			warm = last
		}
		t.Logf("%5d collections, %4d changes, %5d events: %+v", s.collected.Load(), s.steps, s.events.Load(), last)
	}
	time.Sleep(linger)
	last = s.rest()
	t.Logf("%5d collections, at rest: %+v", s.collected.Load(), last)
	assert.LessOrEqual(t, last.heapKiB, warm.heapKiB+1<<10, "heap")
	assert.LessOrEqual(t, last.ResidentKiB, warm.ResidentKiB+8<<10, "resident memory")
	// Go keeps each thread that it has made, so a busy moment can add a few.
	assert.LessOrEqual(t, last.Threads, warm.Threads+4, "threads")
	assert.LessOrEqual(t, last.Descriptors, warm.Descriptors, "descriptors")
	assert.LessOrEqual(t, last.goroutines, warm.goroutines+4, "goroutines")

	stop()
	stats := s.machine.Stats()
	assert.Equal(t, []int64{0, 0, 0}, []int64{stats.Inits, stats.EventSets, stats.GPMSamples}, "connections, event sets and GPM samples")
}
