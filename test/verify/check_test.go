package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelcol-gpu/otelcol-gpu/test/recording"
	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

func TestMain(m *testing.M) {
	exitIfChild()
	defer sim.RemoveLibrary()
	m.Run()
}

func (m *machine) verify(pairs int) (status int, text string, failures []string) {
	m.play(nil)
	c := m.check()
	c.pairs = pairs
	var out strings.Builder
	status, err := c.run(m.t.Context(), &out)
	require.NoError(m.t, err)
	for line := range strings.Lines(out.String()) {
		if failure, ok := strings.CutPrefix(line, "FAIL: "); ok {
			failures = append(failures, strings.TrimSpace(failure))
		}
	}
	return status, out.String(), failures
}

func TestRightValuesPass(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	status, text, _ := m.verify(2)
	assert.Equal(t, exitAgrees, status, text)
	assert.NotContains(t, text, skipped)
	assert.Regexp(t, `MemoryUsed +ok +\d+\.\d+ ms`, text)
	assert.Contains(t, text, "target under 0.1%: ok\nPASS\n")
	assert.Contains(t, text, "Field entries with a preset nvmlReturn: answered (all 8)")

	assert.Contains(t, text, filepath.Join(m.dir, "recording.ini"))
	calls, err := recording.ReadCalls(filepath.Join(m.dir, "recording.calls"))
	require.NoError(t, err)
	calls = slices.DeleteFunc(calls, func(c recording.Call) bool { return !strings.HasPrefix(c.Function, "nvmlInit") })
	assert.Len(t, calls, 2, "the Collector of the loads and the probe are recorded, and the throughput rounds are not")
}

func TestWrongValuesFail(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.overlay = "temperature = 70\npower.limit = unsupported\n"
	m.fields = map[string]string{"clocks.mem": "[N/A]"}
	m.loss = 0.01
	m.distort = func(j job) job {
		switch {
		case j.Duty == 0.25:
			j.Duty = 0.5
		case j.MiB > 1024:
			j.MiB -= 24
		case j.Activity == upload:
			j.Activity = hold
		}
		return j
	}
	want := []string{
		"hw.gpu.memory.usage growth differs from truth (1 GiB more)",
		"nvidia.gpu.process.memory.usage growth differs from truth (1 GiB more)",
		"hw.gpu.utilization{general} differs from truth (25% duty cycle)",
		"nvidia.gpu.process.utilization{general} of job 1 differs from truth (25% duty cycle)",
		"nvidia.gpu.pcie.throughput{receive} differs from truth (copies to the GPU)",
		"the throughput lost is over the target",
	}
	for _, l := range loads {
		want = append(want,
			"hw.temperature{gpu} differs from nvidia-smi ("+l.name+")",
			"nvidia.gpu.power.limit differs from nvidia-smi ("+l.name+")")
	}
	status, text, failures := m.verify(2)
	assert.Equal(t, exitDiffers, status)
	assert.ElementsMatch(t, want, failures, text)
	assert.Regexp(t, `frequency\{memory\} .* skipped`, text)
	assert.NotContains(t, text, "PASS")
}

func TestAFigureThatSeldomComesDiffers(t *testing.T) {
	for given, want := range map[int64]verdict{1: differs, 4: differs, 5: agrees, 10: agrees} {
		var points []point
		for second := range int64(10) {
			at := time.Unix(second+1, 0)
			points = append(points, point{time: at, series: series{figure: processCount}})
			if second < given {
				points = append(points, point{time: at, series: series{figure: utilization}, value: 25})
			}
		}
		got := window(points, time.Unix(0, 0), time.Unix(10, 0)).mean(utilization, 0)
		assert.Equal(t, want, row{figure: utilization, got: got, want: 25}.verdict(), "given %d times in 10", given)
	}
}

func TestTheEndOfASeriesIsNoReading(t *testing.T) {
	metric := pmetric.NewMetric()
	metric.SetName(memoryUsed.metric)
	points := metric.SetEmptyGauge().DataPoints()
	for _, ended := range []bool{false, true} {
		p := points.AppendEmpty()
		p.Attributes().PutStr("hw.id", "GPU-1")
		p.SetFlags(pmetric.DefaultDataPointFlags.WithNoRecordedValue(ended))
	}
	assert.Len(t, appendPoints(nil, metric, device{uuid: "GPU-1"}), 1)
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ field, value, want string }{
		{"mig.mode.current", "Enabled", "is in MIG mode"},
		{"compute_mode", "Exclusive_Process", "two processes cannot share it"},
		{"processes", "4101, 15690", "is in use by process 4101"},
		{"memory.used", "900", "is in use (900 MiB, 0% busy)"},
		{"utilization.gpu", "40", "is in use (0 MiB, 40% busy)"},
	} {
		m := newMachine(t)
		m.fields = map[string]string{c.field: c.value}
		m.play(nil)
		status, err := m.check().run(t.Context(), io.Discard)
		require.ErrorContains(t, err, c.want)
		assert.Equal(t, exitCannotRun, status)
		assert.Zero(t, m.driver.Stats().Calls("*"))
	}
}

func TestNoDriver(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	status, err := run(t.Context(), nil, io.Discard)
	require.EqualError(t, err, "no NVIDIA driver here (nvidia-smi is not on PATH), so nothing was checked")
	assert.Equal(t, exitCannotRun, status)
}

func TestOverheadVerdicts(t *testing.T) {
	for name, c := range map[string]struct {
		losses []float64
		want   int
	}{
		"small and steady":     {[]float64{0.0002, 0.0003, 0.0001, 0.0002}, exitAgrees},
		"large":                {[]float64{0.02, 0.021, 0.019, 0.02}, exitDiffers},
		"noisy around zero":    {[]float64{0.004, -0.004, 0.003, -0.003}, exitInconclusive},
		"noisy below zero":     {[]float64{-0.001, -0.003, -0.001, -0.003}, exitInconclusive},
		"astride the target":   {[]float64{0.0008, 0.0011, 0.0009, 0.001}, exitInconclusive},
		"a gain beyond belief": {[]float64{-0.01, -0.01, -0.01, -0.01}, exitInconclusive},
	} {
		assert.Equal(t, c.want, report{overhead: new(estimate(c.losses))}.status(), name)
	}
}

func TestLoaderTalksToWorkers(t *testing.T) {
	start := func(script string) (func() ([]outcome, error), error) {
		program := filepath.Join(t.TempDir(), "worker")
		require.NoError(t, os.WriteFile(program, []byte("#!/bin/sh\n"+script), 0o700))
		return cudaLoader{program}.start(t.Context(), device{uuid: "GPU-1"}, make([]job, 2), 0, 0)
	}
	wait, err := start(`[ "$CUDA_VISIBLE_DEVICES" = GPU-1 ] && echo true && cat && echo '{"Busy": 0.5}'`)
	require.NoError(t, err)
	outcomes, err := wait()
	require.NoError(t, err)
	assert.Equal(t, []outcome{{Busy: 0.5}, {Busy: 0.5}}, outcomes)

	_, err = start("echo cuInit: CUDA_ERROR_NO_DEVICE >&2; exit 2")
	require.ErrorContains(t, err, "cuInit: CUDA_ERROR_NO_DEVICE")
}

func TestStepKeepsItsPeriod(t *testing.T) {
	s := step{do: func() error { return nil }, amount: 1, period: 20 * time.Millisecond}
	o, err := s.repeat(200 * time.Millisecond)
	require.NoError(t, err)
	assert.LessOrEqual(t, o.Rate, 50.0)
	assert.Positive(t, o.Rate)

	s.do = func() error { return errors.New("launch failed") }
	_, err = s.repeat(time.Second)
	require.EqualError(t, err, "launch failed")
}
