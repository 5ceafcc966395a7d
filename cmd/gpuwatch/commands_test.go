package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/doctor"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/report"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// hangLimit is how long a test waits for what should take no time.
const hangLimit = 30 * time.Second

var epoch = time.Unix(1800000000, 0)

// fakeSource gives snapshots without waiting for their time. Each is of one healthy GPU, as changed by edit.
type fakeSource struct {
	// edit is given the number of the snapshot, from 0. Its error is the source's.
	edit  func(ctx context.Context, n int, s *device.Snapshot) error
	host  doctor.Host
	times []time.Time
}

func (f *fakeSource) First(ctx context.Context) (report.Snapshot, error) { return f.Next(ctx, epoch) }

func (f *fakeSource) Next(ctx context.Context, notBefore time.Time) (report.Snapshot, error) {
	s := &device.Snapshot{Time: notBefore, GPUCount: device.Some(1), Devices: []device.Device{healthyGPU("GPU-a", 0)}}
	f.times = append(f.times, notBefore)
	return report.Snapshot{Snapshot: s}, f.edit(ctx, len(f.times)-1, s)
}

func (f *fakeSource) Inspect(context.Context) (doctor.Host, error) { return f.host, nil }

func (*fakeSource) Vendor() device.Vendor { return fakeVendor{} }

func editing(edit func(n int, s *device.Snapshot)) *fakeSource {
	return &fakeSource{edit: func(_ context.Context, n int, s *device.Snapshot) error {
		edit(n, s)
		return nil
	}}
}

type fakeVendor struct{ device.Vendor }

func (fakeVendor) Name() string { return "Acme" }

func (fakeVendor) Remedy(state device.DriverState) string { return "Cure " + state.String() + "." }

func (fakeVendor) LibraryName() string { return "libacme" }

func (fakeVendor) MissingGPURemedy() string { return "Look for it." }

func (fakeVendor) ReadingRemedy(fault device.Fault) string {
	if fault > device.Unsupported {
		return "Ask Acme."
	}
	return ""
}

func healthyGPU(key device.Key, index int) device.Device {
	return device.Device{
		Identity: device.Identity{Key: key, Index: index, Name: "Acme 1"}, Health: device.Some(device.Verdict{}),
		ReadTime: time.Millisecond,
	}
}

// run runs gpuwatch on a source, with no terminal.
func run(t *testing.T, src source, args ...string) (stdout, stderr string, err error) {
	t.Helper()
	var out, errOut bytes.Buffer
	cmd := newCommand(func(context.Context, *options, needs) (source, error) { return src, nil })
	cmd.SetOut(&out)
	cmd.SetErr(&errOut)
	cmd.SetArgs(append([]string{"--state-directory", t.TempDir()}, args...))
	err = cmd.ExecuteContext(t.Context())
	return out.String(), errOut.String(), err
}

func reportOf(t *testing.T, src source, args ...string) (r report.Report) {
	t.Helper()
	stdout, _, err := run(t, src, append(args, "-o", "json")...)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal([]byte(stdout), &r))
	return r
}

func TestReportAveragesASnapshotOfEachSecond(t *testing.T) {
	src := editing(func(n int, s *device.Snapshot) {
		s.Devices[0].Put(device.Power, []float64{900, 100, 200, 400}[n])
		s.Devices[0].Put(device.Energy, 1000+250*s.Time.Sub(epoch).Seconds())
	})
	r := reportOf(t, src, "--period", "3.25s")
	assert.Equal(t, []time.Time{epoch, epoch.Add(time.Second), epoch.Add(2 * time.Second), epoch.Add(3250 * time.Millisecond)}, src.times)
	assert.InDelta(t, 3.25, r.Period, 0)
	assert.InDelta(t, (100+200+400*1.25)/3.25, *r.GPUs[0].Power, 1e-3)
	assert.InDelta(t, 812.5, *r.GPUs[0].Energy, 0)
}

func TestReportTellsDevicesApartByKeyAlone(t *testing.T) {
	r := reportOf(t, editing(func(n int, s *device.Snapshot) {
		mig := device.Device{Identity: device.Identity{Key: "MIG-m", Kind: device.MIG, Parent: "GPU-a@1"}}
		s.Devices = []device.Device{healthyGPU("GPU-a@1", n), healthyGPU("GPU-a@2", n+1), healthyGPU("index-7", 7), mig}
		for i := range 3 {
			s.Devices[i].UUID = []string{"GPU-a", "GPU-a", ""}[i]
			s.Devices[i].Put(device.Energy, float64(n*(i+1)))
		}
	}))
	require.Len(t, r.GPUs, 3)
	for i, key := range []device.Key{"GPU-a@1", "GPU-a@2", "index-7"} {
		assert.Equal(t, key, r.GPUs[i].Key)
		assert.Equal(t, new(float64(i+1)), r.GPUs[i].Energy)
	}
	require.Len(t, r.GPUs[0].MIG, 1)
	assert.Empty(t, r.GPUs[2].MIG)
}

func TestReportSaysThatNoWorkloadMatches(t *testing.T) {
	stdout, stderr, err := run(t, editing(func(int, *device.Snapshot) {}), "--workload", " 7312 ")
	require.NoError(t, err)
	assert.Contains(t, stdout, "1 x Acme 1")
	assert.Equal(t, "gpuwatch: no workload on these GPUs matches \"7312\"\n", stderr)
}

func TestReportFailsWithoutADriver(t *testing.T) {
	for from, printed := range []bool{false, true} {
		stdout, _, err := run(t, editing(func(n int, s *device.Snapshot) {
			if n >= from {
				s.Driver, s.Devices = device.DriverStatus{State: device.DriverNotLoaded, Cause: "gone"}, nil
			}
		}))
		assert.Equal(t, &exitError{exitNoDriver, "no usable Acme driver (not_loaded: gone). Run 'gpuwatch doctor' for the fix."}, err)
		assert.Equal(t, printed, stdout != "")
	}
}

// screen collects what the live view draws.
type screen struct {
	mu   sync.Mutex // guards text
	text strings.Builder
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *screen) await(t *testing.T, text string) {
	t.Helper()
	require.Eventually(t, func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return strings.Contains(s.text.String(), text)
	}, hangLimit, 5*time.Millisecond, text)
}

func startLive(ctx context.Context, t *testing.T, src source) (keys io.Writer, drawn *screen, result <-chan error) {
	t.Helper()
	input, typed := io.Pipe()
	t.Cleanup(func() { assert.NoError(t, typed.Close()) })
	drawn, done := &screen{}, make(chan error, 1)
	go func() {
		done <- runLive(ctx, src, "", tea.WithInput(input), tea.WithOutput(drawn), tea.WithWindowSize(100, 30))
	}()
	return typed, drawn, done
}

func TestLiveViewFollowsTheSourceUntilItIsQuitOrInterrupted(t *testing.T) {
	for _, interrupt := range []bool{false, true} {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		sourceReturned := false
		keys, drawn, result := startLive(ctx, t, &fakeSource{edit: func(ctx context.Context, n int, s *device.Snapshot) error {
			if n == 3 {
				<-ctx.Done()
				sourceReturned = true
				return errInterrupted
			}
			if n == 2 {
				lost := device.Condition{Name: device.ConditionLost, Detail: "unplugged"}
				s.Devices[0].Health = device.Some(device.Verdict{State: device.HealthFailed, Holding: []device.Condition{lost}})
			}
			return nil
		}})
		drawn.await(t, "unplugged")
		if interrupt {
			cancel()
		} else {
			_, err := io.WriteString(keys, "q")
			require.NoError(t, err)
		}
		require.NoError(t, <-result)
		assert.True(t, sourceReturned, "its goroutine has ended")
	}
}

func TestLiveViewEndsWithTheErrorOfItsSource(t *testing.T) {
	broken := errors.New("broken")
	_, _, result := startLive(t.Context(), t, &fakeSource{edit: func(_ context.Context, n int, _ *device.Snapshot) error {
		if n > 0 {
			return broken
		}
		return nil
	}})
	require.ErrorIs(t, <-result, broken)
}
