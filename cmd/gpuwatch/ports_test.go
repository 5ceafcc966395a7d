//go:build linux

package main

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/collector"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/past"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state/history"
)

func portOf(adapter string, number int) device.Port {
	return device.NewPort(device.PortAddress{Adapter: adapter, Number: number})
}

// leavePortVerdicts writes a verdict with one condition on each port.
func leavePortVerdicts(t *testing.T, folder *state.Folder, ago time.Duration, name device.ConditionName, ports ...device.Key) {
	t.Helper()
	verdicts := &state.Verdicts{Interval: 10 * time.Second}
	for _, key := range ports {
		condition := device.Condition{Name: name, State: device.HealthDegraded, Detail: "bad", Drains: name != device.ConditionPortDown}
		verdicts.Ports = append(verdicts.Ports, state.DeviceVerdict{Key: key, Index: -1, State: condition.State, Conditions: []device.Condition{condition}})
	}
	file, err := state.Encode(state.VerdictsFormat, state.Now(thisBoot), verdicts)
	require.NoError(t, err)
	require.NoError(t, folder.Write(file))
	require.NoError(t, folder.NoteCollection(time.Now().Add(-ago)))
}

func TestDoctorCountsTheCollectorsVerdictOnAPort(t *testing.T) {
	for name, c := range map[string]struct {
		condition device.ConditionName
		ago       time.Duration
		key       device.Key
		says      string
	}{
		"fresh":             {device.ConditionPortDown, 0, "mlx5_0:1", "Port mlx5_0:1: DEGRADED\n  port_down (the Collector's verdict): bad [does not drain]"},
		"stale and refuted": {device.ConditionPortDown, time.Hour, "mlx5_0:1", ""},
		"stale errors":      {device.ConditionPortErrors, time.Hour, "mlx5_0:1", "old): bad [drains]"},
		"a port that went":  {device.ConditionPortDown, time.Hour, "mlx5_9:1", "Port mlx5_0:1: ok\nPort mlx5_9:1: DEGRADED"},
	} {
		directory := t.TempDir()
		leavePortVerdicts(t, openFolder(t, directory, "gpu"), c.ago, c.condition, c.key)
		src := watchingSource{&fakeSource{edit: func(_ context.Context, _ int, s *device.Snapshot) error {
			s.Ports = []device.Port{portOf("mlx5_0", 1), portOf("mlx5_1", 1)}
			up := &s.Ports[0]
			up.Up, up.Rate, up.NearestGPUs, up.Health = device.Some(true), device.Some(50e9), []device.Key{"GPU-a"}, device.Some(device.Verdict{})
			return nil
		}}, &collector.Watcher{Directory: directory, Root: "/"}}
		stdout, _, err := run(t, src, "doctor")
		if c.says == "" {
			require.NoError(t, err, name)
		} else {
			assert.Equal(t, &exitError{status: exitSickGPU}, err, name)
			assert.Contains(t, stdout, c.says, name)
			assert.Contains(t, stdout, "Outcome: sick_port", name)
		}
		assert.Regexp(t, `mlx5_0:1 +up +400 Gb/s +0\n`, stdout, name)
		assert.NotContains(t, stdout, "Port mlx5_1:1", "it was never cabled")
		assert.Len(t, reportOf(t, src).GPUs, 1, "a port is no GPU")
	}
}

func TestClearTakesAPortAsPeopleNameIt(t *testing.T) {
	for name, want := range map[string]device.Key{"mlx5_0:1": "mlx5_0:1", "MLX5_0": "mlx5_0:1", "mlx5_1/2": "mlx5_1:2", "mlx5_1": "", "mlx5_0:2": "", "-1": ""} {
		directory := t.TempDir()
		folder := openFolder(t, directory, "gpu")
		leavePortVerdicts(t, folder, time.Hour, device.ConditionPortFlapping, "mlx5_0:1", "mlx5_1:1", "mlx5_1:2")
		stdout, _, err := run(t, nil, "--state-directory", directory, "clear", "--", name)
		if want == "" {
			require.ErrorContains(t, err, "mlx5_1:2 (degraded)", name)
			assert.Empty(t, requestsIn(t, folder), name)
			continue
		}
		require.NoError(t, err, name)
		assert.Contains(t, stdout, "Port "+string(want)+" is degraded for receiver gpu.\n  Clearing port_flapping")
		assert.Equal(t, want, requestsIn(t, folder)[0].GPU)
	}
}

func TestHistoryShowsPortsAndSwitchesWithTheGPUsThatTheyServe(t *testing.T) {
	directory, now := t.TempDir(), time.Now()
	r := history.NewRecorder(func() {}, func(err error) { t.Error(err) })
	gpu := func(index int) []device.Identity { return []device.Identity{healthyGPU("GPU-a", index).Identity} }
	sxid := device.SXID{Code: 20034, Switch: "00000000:84:00.0", Fatal: true, Detail: "Fatal, Link 30 LTSSM Fault Up"}
	r.Event(device.SXIDEvent{Time: now, SXID: sxid, Count: 2, GPUs: gpu(1)})
	r.Event(device.SXIDEvent{Time: now, SXID: device.SXID{Code: 12028}, Count: 1})
	r.Event(device.HealthChange{Time: now, Device: portOf("mlx5_0", 1).Identity, Verdict: device.Verdict{State: device.HealthFailed}, NearestGPUs: gpu(2)})
	require.NoError(t, r.Flush(openFolder(t, directory, "gpu").Private()))
	show := func(flags string) string {
		stdout, _, err := run(t, nil, strings.Fields("history --state-directory "+directory+" "+flags)...)
		require.NoError(t, err)
		return stdout
	}

	assert.Contains(t, show(""), "SXid 20034 on NVSwitch 00000000:84:00.0: Fatal, Link 30 LTSSM Fault Up, 2 times; GPUs: 1\n")
	assert.Regexp(t, "mlx5_0:1 +health +failed; GPUs: 2\n", show(""))
	assert.Contains(t, show("-o csv --kind events"), ",20034,GPU-a,,,,\n")
	for flags, want := range map[string]int{
		"--devices 0": 1, "--devices 1": 2, "--devices 2": 2, "--devices mlx5_0": 2,
		"--exclude-devices 0": 3, "--exclude-devices 1": 2, "--exclude-devices mlx5_0:1": 2,
	} {
		var h past.History
		require.NoError(t, json.Unmarshal([]byte(show("-o json "+flags)), &h))
		assert.Len(t, h.Events, want, flags)
	}
}
