package report

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/disk"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

var pod = device.WorkloadIdentity{Kind: device.WorkloadPod, ID: "ml/yes/main", PodNames: device.PodNames{Namespace: "ml", Pod: "yes", Container: "main"}}

// snapshot has one GPU with these readings, and one pod on it that has used two cores all along.
func snapshot(second int64, readings map[device.Reading]float64) Snapshot {
	dev := device.Device{Identity: device.Identity{Key: "GPU-0", Name: "no"}}
	for r, v := range readings {
		dev.Put(r, v)
	}
	load, t := dev.Opt(device.Utilization), float64(second)
	return Snapshot{
		Snapshot: &device.Snapshot{
			Time: time.Unix(1800000000+second, 0), Devices: []device.Device{dev},
			Workloads: []device.Workload{{WorkloadIdentity: pod, Holdings: []device.Holding{{
				Device: "GPU-0", Current: true, Utilization: load, Memory: device.Some(95e9), Quota: device.Quota{MemoryLimit: device.Some(device.Limit{Value: 100e9})},
			}}}},
			Processes: []device.Process{{
				PID: 7, Workload: pod, CPUTime: device.Some(2 * t), Uses: []device.Use{{Device: "GPU-0"}},
				ProcessIdentity: device.ProcessIdentity{Name: "1e3: #x", Owner: "1000", InnerPID: device.Some(1), ContainerID: "3f1c9a7e5b2d4c6f"},
			}},
		},
		Host: HostCounters{
			cores: []cpu.TimesStat{{CPU: "cpu0", User: 0.5 * t, Guest: 0.5 * t, Iowait: 0.25 * t, Idle: 0.25 * t}, {CPU: "cpu1", Idle: t}},
			disks: map[string]disk.IOCountersStat{"sda": {ReadBytes: uint64(1000 * second), IoTime: uint64(100 * second)}},
		},
	}
}

func fourSeconds() *Period {
	p := Begin(snapshot(0, map[device.Reading]float64{device.Utilization: 0.9, device.Energy: 50, device.PowerCapTime: 0, device.Temperature: 40}))
	p.Add(snapshot(1, map[device.Reading]float64{device.Utilization: 1, device.Energy: 150, device.PowerCapTime: 1, device.TemperatureMargin: 5}))
	p.Add(snapshot(4, map[device.Reading]float64{device.Utilization: 0, device.Energy: 450, device.PowerCapTime: 1}))
	return p
}

func TestReportIsTheMeanOverThePeriod(t *testing.T) {
	r := fourSeconds().Report("")
	g, w := r.GPUs[0], r.Workloads[0]
	require.Equal(t, []*float64{new(0.25), new(400.0), new(0.25), new(2.0)}, []*float64{g.Utilization, g.Energy, w.Devices[0].Utilization, w.Processes[0].CPU})
	require.Nil(t, g.Temperature, "it was read only before the period")
	require.Nil(t, g.Throttled)
	require.Equal(t, []Throttle{{"sw_power_cap", 0.25}}, g.Throttles)
	require.Equal(t, []Flag{Hot, PowerCapped}, g.Flags)
	require.Equal(t, []Flag{NearQuota}, w.Flags)
	require.Equal(t, []*float64{new(0.5), new(0.0), new(0.25), new(0.125)}, append(r.Host.Cores, r.Host.CPU, r.Host.IOWait))
	require.Equal(t, []Disk{{"sda", new(int64(1000)), new(int64(0)), new(0.1)}}, r.Host.Disks)
}

func TestEachIndexOfAReadingHasItsOwnMean(t *testing.T) {
	withFans := func(second int64, speeds map[int]float64) Snapshot {
		s := snapshot(second, nil)
		for fan, speed := range speeds {
			s.Devices[0].PutAt(device.Fan, fan, speed)
		}
		return s
	}
	p := Begin(withFans(0, map[int]float64{0: 1, 1: 1, 3: 1}))
	p.Add(withFans(1, map[int]float64{0: 0.2, 1: 0.5}))
	p.Add(withFans(2, map[int]float64{0: 0.4, 2: 0.7}))
	require.Equal(t, []float64{0.3, 0.5, 0.7}, p.Report("").GPUs[0].Fans, "fan 1 has missed one collection, and fan 3 all")
}

func TestPeriodForgetsWhatHasGone(t *testing.T) {
	p := fourSeconds()
	p.Add(Snapshot{Snapshot: &device.Snapshot{Time: p.last.Time.Add(time.Second)}})
	require.Zero(t, len(p.devices)+len(p.holdings)+len(p.processes)+len(p.processUses))
}

func TestEveryThrottleReasonHasAName(t *testing.T) {
	var named device.Set
	for _, reason := range throttleReasons {
		named.Add(reason.reading)
	}
	single := device.Where(func(s *device.Spec) bool { return s.Throttles != 0 && s.Throttles != device.AnyThrottle })
	require.Equal(t, single.String(), named.String())
}

func TestOnlyAMeasuredZeroIsIdle(t *testing.T) {
	require.Contains(t, Begin(snapshot(0, map[device.Reading]float64{device.Utilization: 0})).Report("").Workloads[0].Flags, HeldIdle)
	require.NotContains(t, Begin(snapshot(0, nil)).Report("").Workloads[0].Flags, HeldIdle)
	encoding := snapshot(0, map[device.Reading]float64{device.Utilization: 0})
	encoding.Processes[0].Uses[0].Utilization = device.Some(device.Tasks{Encoder: 0.5})
	encoding.Workloads[0].Holdings[0].Utilization = device.Some(0.5) // as the ledger gives it
	require.NotContains(t, Begin(encoding).Report("").Workloads[0].Flags, HeldIdle)
}

func TestVideoWorkDoesNotCountAgainstAComputeQuota(t *testing.T) {
	for compute, want := range map[float64][]Flag{0.05: {}, 0.29: {NearQuota}} {
		s := snapshot(0, map[device.Reading]float64{device.Utilization: 0.9})
		s.Workloads[0].Holdings[0].Quota = device.Quota{ComputeLimit: device.Some(device.Limit{Value: 0.3})}
		s.Processes[0].Uses[0].Utilization = device.Some(device.Tasks{General: compute, Encoder: 0.9})
		require.Equal(t, want, Begin(s).Report("").Workloads[0].Flags)
	}
}

func TestWorkloadFilter(t *testing.T) {
	for filter, want := range map[string]int{"YES": 1, "ml/yes": 1, "ml/yes/main": 1, "1000": 1, "3F1C9A7E5B2D": 1, "3f": 0, "ye": 0} {
		require.Len(t, fourSeconds().Report(filter).Workloads, want, filter)
	}
}

func TestJSONAndYAMLReadBackToTheSameReport(t *testing.T) {
	want := fourSeconds().Report("")
	var asJSON, asYAML bytes.Buffer
	require.NoError(t, WriteJSON(&asJSON, want))
	require.NoError(t, WriteYAML(&asYAML, want))
	var fromJSON, fromYAML Report
	require.NoError(t, json.Unmarshal(asJSON.Bytes(), &fromJSON))
	require.NoError(t, yaml.UnmarshalStrict(asYAML.Bytes(), &fromYAML))
	require.Equal(t, want, &fromJSON)
	require.Equal(t, want, &fromYAML)
	require.Contains(t, asYAML.String(), "    power_watts: null\n")
}

func TestEveryFieldIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/gpuwatch.md")
	require.NoError(t, err)
	var check func(reflect.Type)
	check = func(of reflect.Type) {
		switch {
		case of.Kind() == reflect.Pointer || of.Kind() == reflect.Slice:
			check(of.Elem())
		case of.Kind() == reflect.Struct && of != reflect.TypeFor[time.Time]():
			for field := range of.Fields() {
				name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				require.True(t, field.Anonymous || bytes.Contains(page, []byte("`"+name+"`")), field.Name)
				check(field.Type)
			}
		}
	}
	check(reflect.TypeFor[Report]())
}
