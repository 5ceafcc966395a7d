package main

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func TestReportHasEveryGPUOfASlowDriverWithItsTrueRates(t *testing.T) {
	job := device.WorkloadIdentity{Kind: device.WorkloadSlurmJob, ID: "7"}
	// The two GPUs answer in turn, and each answer is later than the one before.
	r := reportOf(t, editing(func(n int, s *device.Snapshot) {
		s.Devices, s.PendingGPUs = []device.Device{healthyGPU("GPU-a", 0), healthyGPU("GPU-b", 1)}, 1
		s.Devices[1-n%2].Pending = true
		dev := &s.Devices[n%2]
		dev.Time, dev.After[device.ThrottleTime] = s.Time.Add(-time.Minute), float32(2+3*n)
		dev.Put(device.ThrottleTime, s.TimeOf(dev, device.ThrottleTime).Sub(epoch).Seconds()/4)
		dev.Put(device.Power, 300)
		s.Workloads = []device.Workload{{WorkloadIdentity: job, Holdings: []device.Holding{{Device: dev.Key, Current: true}}}}
		cpuTime := device.Some(2 * s.Time.Sub(epoch).Seconds())
		s.Processes = []device.Process{{PID: 1 + n%2, Workload: job, CPUTime: cpuTime, Uses: []device.Use{{Device: dev.Key}}}}
	}))
	require.Len(t, r.GPUs, 2)
	require.Len(t, r.Workloads, 1)
	assert.Len(t, r.Workloads[0].Devices, 2)
	for i, g := range r.GPUs {
		assert.Equal(t, []*float64{new(300.0), new(0.25), new(2.0)}, []*float64{g.Power, g.Throttled, r.Workloads[0].Processes[i].CPU})
	}
}

func TestReportEndsThoughAGPUStaysPending(t *testing.T) {
	r := reportOf(t, editing(func(_ int, s *device.Snapshot) { s.Devices[0].Pending, s.PendingGPUs = true, 1 }))
	assert.Nil(t, r.GPUs[0].Power)
}

func TestDoctorAsksAgainUntilErrorsGiveAVerdict(t *testing.T) {
	for errorsInARow, want := range map[int]int{1: 0, 2: 0, 100: exitSickGPU} {
		_, status := diagnose(t, &fakeSource{edit: func(_ context.Context, n int, s *device.Snapshot) error {
			s.Devices = append(s.Devices, healthyGPU("GPU-b", 1))
			if dev := &s.Devices[1]; n < errorsInARow {
				dev.ReadTime, dev.Health = 0, device.Opt[device.Verdict]{OK: n >= 2}
				if dev.Health.OK {
					dev.Health.Value.State = device.HealthFailed
				}
			}
			return nil
		}})
		assert.Equal(t, want, status, errorsInARow)
	}
}
