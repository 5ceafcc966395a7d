//go:build linux

package main

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/past"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state/history"
)

func TestHistoryHasFindingsAndHowFarAWorkloadGot(t *testing.T) {
	directory, now := t.TempDir(), time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)
	r := history.NewRecorder(func() {}, func(err error) { t.Error(err) })
	job, spent := device.WorkloadIdentity{Kind: device.WorkloadSlurmJob, ID: "5", User: "ada"}, device.Spent{GPUTime: device.Some(2000.0)}
	holding := func(on device.Key) device.Holding {
		return device.Holding{Device: on, Since: now.Add(-time.Hour), Spent: spent, Current: true}
	}
	r.Collected(&device.Snapshot{
		Time: now, Devices: []device.Device{healthyGPU("GPU-a", 0), healthyGPU("GPU-b", 1), healthyGPU("GPU-c", 2)},
		Workloads: []device.Workload{{WorkloadIdentity: job, Holdings: []device.Holding{holding("GPU-c"), holding("GPU-b")}}},
	})
	stall := device.Finding{Kind: device.FindingStalled, Since: now.Add(-5 * time.Minute)}
	hot := device.Finding{Kind: device.FindingStraggler, Cause: device.CauseHeat, Device: "GPU-c", Since: stall.Since}
	r.Event(device.FindingChange{Time: now, Workload: job, Finding: stall})
	r.Event(device.FindingChange{Time: now, Workload: job, Finding: hot})
	r.Event(device.FindingChange{Time: now.Add(time.Minute), Workload: job, Finding: stall, Ended: true})
	r.Event(device.WorkloadEnd{ID: "a", Time: now, Workload: job, Spent: spent, Progress: device.Progress{
		Stalled: device.Some(720.0), Activity: device.Some(device.Activity{Measured: 1000, SM: 800, Tensor: 500, FLOP: 450}),
		Bound: [device.NumBounds]float64{device.BoundMemory: 1250},
	}})
	r.Event(device.WorkloadEnd{ID: "b", Time: now, Workload: device.WorkloadIdentity{Kind: device.WorkloadUser, ID: "bob"}, Spent: spent})
	require.NoError(t, r.Flush(openFolder(t, directory, "gpu").Private()))
	shown := func(flags string) string {
		stdout, _, err := run(t, nil, append([]string{"history", "--state-directory", directory}, strings.Fields(flags)...)...)
		require.NoError(t, err)
		return stdout
	}

	for _, line := range []string{
		`N/A +finding +stalled for 5m0s; GPUs: 1, 2; workloads: 5\n`, ` 2 +finding +straggler for 5m0s; cause: heat; workloads: 5\n`,
		`finding +stalled: ended after 6m0s;`, `STALLED +SM +TENSOR +FLOP +BOUND\n`, ` 12m0s +80% +50% +45% +memory_bandwidth\n`,
	} {
		assert.Regexp(t, line, shown(""))
	}
	assert.Regexp(t, `PEAK MEMORY\n.*user bob`, shown("--workload bob"), "it has none of the other columns")
	assert.Contains(t, shown("-o csv --kind events"), ",straggler,heat,2026-03-02T11:55:00Z,false\n")
	assert.Regexp(t, `,stalled_seconds,sm_utilization,tensor_utilization,flop_utilization,bound\n.*,720,0.8,0.5,0.45,memory_bandwidth\n.*,,,,,\n`,
		shown("-o csv --kind workloads"))
	assert.Contains(t, shown("-o json --workload bob"), `"stalled_seconds": null`)

	for flags, want := range map[string]int{
		"--devices 0": 0, "--devices 1": 2, "--devices 2": 3, "--exclude-devices 0": 3, "--workload ada": 3, "--workload bob": 0,
	} {
		var h past.History
		require.NoError(t, json.Unmarshal([]byte(shown("-o json "+flags)), &h))
		assert.Len(t, h.Events, want, flags)
	}
}
