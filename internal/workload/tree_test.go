package workload

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// tree is a host's root directory in plain files.
type tree struct {
	t    testing.TB
	root string
	logs *observer.ObservedLogs
}

// task is a process to put in a tree.
type task struct {
	pid, uid, inner, parent int
	name, exe, cgroup       string
	started, cpu, page      int
}

func newTree(tb testing.TB) *tree {
	tb.Helper()
	h := &tree{t: tb, root: tb.TempDir()}
	h.write("proc/stat", "btime 1700000000\n")
	h.write("etc/passwd", "root:x:0:0::/root:/bin/sh\ntrain:x:1000:1000::/home/train:/bin/sh\nserve:x:1001:1001::/:/bin/sh\n")
	return h
}

func (h *tree) prepare(name string) string {
	path := filepath.Join(h.root, name)
	require.NoError(h.t, os.MkdirAll(filepath.Dir(path), 0o750))
	require.NoError(h.t, os.RemoveAll(path))
	return path
}

func (h *tree) write(name, content string) {
	require.NoError(h.t, os.WriteFile(h.prepare(name), []byte(content), 0o600))
}

func (h *tree) link(name, target string) { require.NoError(h.t, os.Symlink(target, h.prepare(name))) }

func (h *tree) run(p task) {
	dir := fmt.Sprint("proc/", p.pid, "/")
	h.write(dir+"stat", fmt.Sprintf("%d (%s) S %d 1 1 0 -1 0 0 0 0 0 %d 0 0 0 20 0 1 0 %d 1000 %d 0 0 0 0 0 0 0 0 0 0 0 0 0 17 0 0 0 0 0 0 0 0 0 0 0 0 0 0\n",
		p.pid, cmp.Or(p.name, "python"), p.parent, p.cpu, p.started, p.page))
	pids := fmt.Sprint(p.pid)
	if p.inner != 0 {
		pids += fmt.Sprint("\t", p.inner)
	}
	h.write(dir+"status", fmt.Sprintf("Name:\tx\nUid:\t%[1]d\t%[1]d\t%[1]d\t%[1]d\nNSpid:\t%s\n", p.uid, pids))
	h.write(dir+"cgroup", "0::"+cmp.Or(p.cgroup, "/")+"\n")
	if p.exe != "" {
		h.link(dir+"exe", p.exe)
	}
}

func (h *tree) exit(pid int) { h.prepare(fmt.Sprint("proc/", pid)) }

func (h *tree) tracker(cfg Config) *Tracker {
	core, logs := observer.New(zap.DebugLevel)
	h.logs = logs
	return NewTracker(h.t.Context(), h.root, cfg, zap.New(core))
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

// observe runs a collection at a number of seconds from the start.
func observe(tracker *Tracker, second float64, devices ...device.Device) *device.Snapshot {
	snapshot := &device.Snapshot{Time: time.Unix(1800000000, 0).Add(time.Duration(second * float64(time.Second))), Devices: devices}
	tracker.Observe(snapshot)
	return snapshot
}

// pod runs a process in the container "main" of a pod in the namespace "ml", and returns the container's id.
func (h *tree) pod(pid int, name string) string {
	id, uid := fmt.Sprintf("%012d", pid)+cid[12:], uidOf(name)
	h.run(task{pid: pid, cgroup: "/kubepods/burstable/pod" + uid + "/" + id})
	h.link("var/log/containers/"+name+"_ml_main-"+id+".log", "/var/log/pods/ml_"+name+"_"+uid+"/main/0.log")
	h.write("var/log/pods/ml_"+name+"_"+uid+"/main/0.log", "")
	return id
}

func uidOf(pod string) string {
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(pod))) + podUID[8:]
}

// allocate stands in for the kubelet's answer.
func allocate(tracker *Tracker, dev string, pods ...string) {
	all := allocations{}
	for _, pod := range pods {
		all[dev] = append(all[dev], device.PodNames{Namespace: "ml", Pod: pod, Container: "main"})
	}
	tracker.kubelet = &kubelet{latest: all}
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
