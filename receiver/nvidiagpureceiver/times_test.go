package nvidiagpureceiver

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/nvml"
	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/metadata"
	"github.com/otelcol-gpu/otelcol-gpu/receiver/nvidiagpureceiver/internal/series"
)

func second(n int) time.Time { return time.Unix(1_800_000_000+int64(n), 0).UTC() }

func testRecorder(cfg *Config) *recorder {
	return newRecorder(cfg, receivertest.NewNopSettings(metadata.Type), "node", nvml.Vendor{})
}

// busyNode has a GPU and a MIG device, on which a pod's process runs. The driver was asked at asked.
func busyNode(now, asked int) *device.Snapshot {
	gpu := device.Device{Identity: device.Identity{Key: "GPU-0", Partitioned: true}, Time: second(asked)}
	gpu.Put(device.Power, 300)
	gpu.Put(device.Energy, 500)
	gpu.Put(device.PCIeReplays, 7)
	gpu.XIDs = device.Some(device.XIDCounts{})
	mig := device.Device{Identity: device.Identity{Key: "MIG-0", Kind: device.MIG, Parent: "GPU-0"}, Time: second(asked)}
	mig.Put(device.ProcessCount, 1)
	return &device.Snapshot{
		Time: second(now), Devices: []device.Device{gpu, mig},
		Processes: []device.Process{{
			PID: 7, CPUTime: device.Some(1.0),
			Uses: []device.Use{{Device: "MIG-0", Usage: device.Usage{Memory: device.Some(1.0)}}},
		}},
		Workloads: []device.Workload{{
			WorkloadIdentity: device.WorkloadIdentity{Kind: device.WorkloadPod, ID: "ml/a/main", PodNames: device.PodNames{Pod: "a"}},
			Holdings:         []device.Holding{{Device: "MIG-0", Current: true, Spent: device.Spent{GPUTime: device.Some(30.0)}}},
		}},
	}
}

func pendingNode(now, asked int) *device.Snapshot {
	gpu := device.Device{Identity: device.Identity{Key: "GPU-0", Partitioned: true}, Time: second(asked), Pending: true}
	return &device.Snapshot{Time: second(now), Devices: []device.Device{gpu}}
}

// exported returns a live point and an ended point of each metric that has one, by the name without "nvidia.gpu.".
func exported(t *testing.T, r *recorder, snapshot *device.Snapshot) (live, ended map[string]pmetric.NumberDataPoint) {
	t.Helper()
	live, ended = map[string]pmetric.NumberDataPoint{}, map[string]pmetric.NumberDataPoint{}
	for _, rm := range r.record(snapshot).ResourceMetrics().All() {
		require.NotZero(t, rm.ScopeMetrics().At(0).Metrics().Len())
		for _, metric := range rm.ScopeMetrics().At(0).Metrics().All() {
			name := strings.TrimPrefix(metric.Name(), "nvidia.gpu.")
			require.NotZero(t, series.Points(metric).Len(), name)
			for _, point := range series.Points(metric).All() {
				require.NotZero(t, point.StartTimestamp(), name)
				require.LessOrEqual(t, point.StartTimestamp(), point.Timestamp(), name)
				if point.Flags().NoRecordedValue() {
					ended[name] = point
				} else {
					live[name] = point
				}
			}
		}
	}
	return live, ended
}

func TestEachPointHasItsTrueTime(t *testing.T) {
	snapshot := busyNode(20, 10)
	snapshot.Devices[0].After[device.Energy] = 3
	snapshot.Devices[1].After[device.ProcessCount] = 8
	live, _ := exported(t, testRecorder(defaultConfig()), snapshot)
	for name, want := range map[string]int{
		"hw.power": 10, "hw.energy": 13, "process.memory.usage": 18, "workload.gpu.time": 18,
		"info": 20, "xid.errors": 20, "driver.status": 20, "process.cpu.time": 20,
	} {
		assert.Equal(t, second(want), live[name].Timestamp().AsTime(), name)
	}
}

func TestRepeatedReadingIsDroppedAndItsSeriesLivesOn(t *testing.T) {
	r := testRecorder(defaultConfig())
	exported(t, r, busyNode(10, 10))
	live, ended := exported(t, r, busyNode(20, 10))
	assert.Contains(t, live, "info")
	assert.NotContains(t, live, "hw.power")
	assert.NotContains(t, live, "workload.gpu.time")
	assert.Empty(t, ended)

	live, _ = exported(t, r, busyNode(30, 30))
	assert.Equal(t, second(10), live["hw.power"].StartTimestamp().AsTime())
}

func TestPointsGoOnWhenTheClockIsSetBack(t *testing.T) {
	r := testRecorder(defaultConfig())
	exported(t, r, busyNode(3600, 3600))
	live, _ := exported(t, r, busyNode(10, 10))
	assert.Contains(t, live, "hw.power")
}

func TestNothingEndsWhileAGPUIsPending(t *testing.T) {
	cfg := defaultConfig()
	cfg.Devices.PodLabels = true
	r := testRecorder(cfg)
	exported(t, r, busyNode(10, 10))
	for _, now := range []int{20, 30} {
		_, ended := exported(t, r, pendingNode(now, 20))
		assert.Empty(t, ended)
	}

	answer := busyNode(40, 20)
	answer.Devices, answer.Processes, answer.Workloads = answer.Devices[:1], nil, nil
	answer.Devices[0].Drop(device.Power)
	_, ended := exported(t, r, answer)
	for _, name := range []string{"hw.power", "process.count", "process.memory.usage", "process.cpu.time", "workload.gpu.time"} {
		assert.Contains(t, ended, name)
	}
	assert.Equal(t, second(20), ended["hw.power"].Timestamp().AsTime(), "the next answer may have been asked for at 40")
}

func TestCountersKeepTheirStartAcrossARestartAGapAndANewResource(t *testing.T) {
	resumed := func(now int, driver string) *device.Snapshot {
		snapshot := busyNode(now, now)
		gpu := &snapshot.Devices[0]
		gpu.TotalsSince, gpu.XIDs.Value.Since, gpu.DriverVersion = second(1), second(2), driver
		snapshot.Workloads[0].Holdings[0].Since, snapshot.Workloads[0].PodUID = second(3), driver
		return snapshot
	}
	r := testRecorder(defaultConfig())
	for i, driver := range []string{"570", "570", "580"} {
		live, _ := exported(t, r, resumed(100+20*i, driver))
		for name, want := range map[string]time.Time{
			"hw.energy": second(1), "xid.errors": second(2), "workload.gpu.time": second(3), "pcie.errors": series.LongAgo,
			"hw.power": second(100 + 20*i),
		} {
			assert.Equal(t, want, live[name].StartTimestamp().AsTime(), name)
		}
		exported(t, r, &device.Snapshot{Time: second(110 + 20*i)})
	}
}

func TestNoStartIsAfterItsPoint(t *testing.T) {
	snapshot := busyNode(20, 10)
	snapshot.Devices[0].TotalsSince = second(20)
	live, _ := exported(t, testRecorder(defaultConfig()), snapshot)
	assert.Equal(t, second(10), live["hw.energy"].StartTimestamp().AsTime())
}

func TestErrorCounterThatFellIsOldAgainAfterALongAbsence(t *testing.T) {
	r := testRecorder(defaultConfig())
	startAt := func(now int, replays float64) time.Time {
		snapshot := busyNode(now, now)
		snapshot.Devices[0].Put(device.PCIeReplays, replays)
		live, _ := exported(t, r, snapshot)
		return live["pcie.errors"].StartTimestamp().AsTime()
	}
	first := startAt(10, 7)
	assert.WithinRange(t, startAt(20, 2), second(10).Add(1), second(19))
	exported(t, r, &device.Snapshot{Time: second(30)})
	again := startAt(4000, 9)
	assert.WithinDuration(t, series.LongAgo, again, time.Minute)
	assert.NotEqual(t, first, again, "the processor may remember the 7")
	assert.Equal(t, again, startAt(4010, 9))
}

func TestEachLifeOfAWorkloadCounterIsASeries(t *testing.T) {
	r, snapshot := testRecorder(defaultConfig()), busyNode(10, 10)
	snapshot.Workloads[0].Holdings[0].Since = second(10)
	exported(t, r, snapshot)

	snapshot = busyNode(20, 20)
	holding := &snapshot.Workloads[0].Holdings[0]
	holding.Since, holding.GPUTime, holding.Memory = second(20), device.Some(0.0), device.Some(1.0)
	live, ended := exported(t, r, snapshot)
	const since = "nvidia.gpu.workload.since"
	assert.Equal(t, "2027-01-15T08:00:10.000Z", ended["workload.gpu.time"].Attributes().AsRaw()[since])
	assert.Equal(t, "2027-01-15T08:00:20.000Z", live["workload.gpu.time"].Attributes().AsRaw()[since])
	assert.NotContains(t, live["workload.memory.usage"].Attributes().AsRaw(), since)
}
