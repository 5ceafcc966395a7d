package ledger

import (
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otelcol-gpu/otelcol-gpu/internal/allocation"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc/proctest"
)

const (
	cid    = "3f1c9a7e5b2d4c6f8a0e1b3d5f7a9c2e4b6d8f0a1c3e5a7b9d2f4c6e8a0b1d3f"
	podUID = "0f8e2c1a-4b6d-4e3f-9a7c-5d1b3f2e8c40"
	sluid  = "s5K1KKYAYG5D00"
)

var fill = strings.NewReplacer("<cid>", cid, "<uid>", podUID).Replace

// tree is a host's root directory, and the log of the latest tracker on it.
type tree struct {
	*proctest.Tree
	logs *observer.ObservedLogs
}

type task = proctest.Task

func newTree(tb testing.TB) *tree {
	tb.Helper()
	return &tree{Tree: proctest.New(tb)}
}

func (h *tree) tracker(cfg Config) *Tracker {
	core, logs := observer.New(zap.DebugLevel)
	h.logs = logs
	return NewTracker(h.T.Context(), h.Root, cfg, zap.New(core))
}

func testConfig() Config { return Config{ProcessLimit: 256, Quotas: true} }

// gpuWith returns GPU n, which is /dev/nvidia<n>, with these processes.
func gpuWith(n int, usages ...device.Usage) device.Device {
	d := device.Device{Identity: device.Identity{Key: device.Key(fmt.Sprint("GPU-", n)), UUID: fmt.Sprint("GPU-", n), Index: n, Minor: device.Some(n)}, Clients: device.Clients{List: usages}}
	d.Put(device.ProcessCount, float64(len(usages)))
	return d
}

func using(pid int, memory, utilization float64) device.Usage {
	return device.Usage{PID: pid, Memory: device.Some(memory), Utilization: device.Some(device.Tasks{General: utilization})}
}

func timeAt(second float64) time.Time {
	return time.Unix(1800000000, 0).Add(time.Duration(second * float64(time.Second)))
}

// observe runs a collection at a number of seconds from the start.
func observe(tracker *Tracker, second float64, devices ...device.Device) *device.Snapshot {
	snapshot := &device.Snapshot{Time: timeAt(second), Devices: devices}
	tracker.Observe(context.Background(), snapshot)
	return snapshot
}

// pod runs a process in the container "main" of a pod in the namespace "ml", and returns the container's id.
func (h *tree) pod(pid int, name string) string {
	id, uid := fmt.Sprintf("%012d", pid)+cid[12:], uidOf(name)
	h.Run(task{PID: pid, Cgroup: "/kubepods/burstable/pod" + uid + "/" + id})
	h.Symlink("var/log/containers/"+name+"_ml_main-"+id+".log", "/var/log/pods/ml_"+name+"_"+uid+"/main/0.log")
	h.Write("var/log/pods/ml_"+name+"_"+uid+"/main/0.log", "")
	return id
}

func uidOf(pod string) string {
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(pod))) + podUID[8:]
}

// fixedSource is a scheduler whose answer does not change.
type fixedSource map[device.Key][]allocation.Allocation

func (fixedSource) Await(context.Context, time.Time) {}
func (fixedSource) Time() time.Time                  { return time.Unix(1<<32, 0) }
func (s fixedSource) Standing(who *device.WorkloadIdentity) allocation.Standing {
	for _, given := range s {
		if slices.ContainsFunc(given, func(a allocation.Allocation) bool { return a.Workload.ID == who.ID }) {
			return allocation.HasDevices
		}
	}
	return allocation.NotListed
}

func (fixedSource) Kind() device.WorkloadKind   { return device.WorkloadPod }
func (fixedSource) Refresh()                    {}
func (fixedSource) Wait(context.Context)        {}
func (s fixedSource) Latest() allocation.Answer { return s }
func (s fixedSource) Of(dev *device.Device, _ []device.Device) []allocation.Allocation {
	return s[dev.Key]
}

// allocate gives a device to pods, in place of all earlier allocations.
func allocate(tracker *Tracker, dev device.Key, pods ...string) {
	source := fixedSource{}
	for _, pod := range pods {
		names := device.PodNames{Namespace: "ml", Pod: pod, Container: "main"}
		who := device.WorkloadIdentity{Kind: device.WorkloadPod, ID: "ml/" + pod + "/main", PodNames: names}
		source[dev] = append(source[dev], allocation.Allocation{Workload: who})
	}
	tracker.sources = []allocation.Source{source}
}

// metered adds the totals of a device that has been busy for this fraction of the time, at 100 W.
func metered(d device.Device, second, busy float64) device.Device {
	d.Put(device.BusyTime, second*busy)
	d.Put(device.Energy, second*100)
	return d
}

func find(snapshot *device.Snapshot, id string) device.Opt[device.Workload] {
	for _, w := range snapshot.Workloads {
		if w.ID == id {
			return device.Some(w)
		}
	}
	return device.Opt[device.Workload]{}
}

// holding returns a workload's one holding.
func holding(t *testing.T, snapshot *device.Snapshot, id string) device.Holding {
	t.Helper()
	w := find(snapshot, id)
	require.Len(t, w.Value.Holdings, 1, id)
	return w.Value.Holdings[0]
}

func requireSpent(t *testing.T, got device.Spent, held, busy, energy float64) {
	t.Helper()
	require.True(t, got.GPUTime.OK && got.BusyTime.OK && got.Energy.OK, "%+v", got)
	require.InDeltaSlice(t, []float64{held, busy, energy}, []float64{got.GPUTime.Value, got.BusyTime.Value, got.Energy.Value}, 1e-6)
}
