package ledger

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func TestEachKindOfWorkloadIsNamed(t *testing.T) {
	h := newTree(t)
	id := h.pod(1, "web-0")
	h.Run(task{PID: 2, Cgroup: "/docker/" + cid})
	h.Run(task{PID: 3, UID: 1000, Cgroup: "/system.slice/slurmstepd.scope/job_42/step_0/user/task_0"})
	h.Run(task{PID: 4, Cgroup: "/\n5:freezer:/slurm/uid_1001/job_43/step_0"})
	h.Run(task{PID: 5, UID: 1000, Cgroup: "/system.slice/jupyterhub.service"})
	h.Run(task{PID: 6, UID: 1001, Cgroup: "/system.slice/jupyterhub.service"})
	h.Run(task{PID: 7, UID: 1000, Cgroup: "/user.slice/user-1000.slice/session-1.scope"})
	h.Run(task{PID: 8, UID: 1000, Cgroup: "/user.slice/user-1000.slice/user@1000.service/" + id})
	want := []device.WorkloadIdentity{
		{Kind: device.WorkloadPod, ID: "ml/web-0/main", PodNames: device.PodNames{Namespace: "ml", Pod: "web-0", Container: "main"}, PodUID: uidOf("web-0")},
		{Kind: device.WorkloadContainer, ID: cid, ContainerID: cid},
		{Kind: device.WorkloadSlurmJob, ID: "42", SlurmJob: "42", User: "train"},
		{Kind: device.WorkloadSlurmJob, ID: "43", SlurmJob: "43", User: "serve"},
		{Kind: device.WorkloadService, ID: "jupyterhub.service", Unit: "jupyterhub.service", User: "train"},
		{Kind: device.WorkloadService, ID: "jupyterhub.service", Unit: "jupyterhub.service", User: "serve"},
		{Kind: device.WorkloadUser, ID: "train", User: "train"},
		{Kind: device.WorkloadContainer, ID: id, ContainerID: id, User: "train"}, // a user cannot pass for a pod
		{Kind: device.WorkloadUnknown, ID: "unknown"},
	}
	var usages []device.Usage
	for i := range want {
		usages = append(usages, using(i+1, 1, 0))
	}
	snapshot := observe(h.tracker(testConfig()), 0, gpuWith(0, usages...))
	require.Len(t, snapshot.Workloads, len(want)+1, "with unattributed")
	for i, p := range snapshot.Processes {
		require.Equal(t, want[i], p.Workload)
	}
	require.Equal(t, id, snapshot.Processes[0].ContainerID)
}

func TestPodNamesThatAreLateCutOrOnlyInThePodDirectory(t *testing.T) {
	long := strings.Repeat("p", 200)
	for file, want := range map[string]string{
		"containers/" + (long + "_ml_a-b-" + cid)[:251] + ".log": "ml/" + long + "/a-b",
		"pods/ml_web_" + podUID + "/only/0.log":                  "ml/web/only",
	} {
		h := newTree(t)
		h.Run(task{PID: 1, Cgroup: fill("/kubepods/pod<uid>/<cid>")})
		tracker, gpu0 := h.tracker(testConfig()), gpuWith(0, using(1, 1, 0))
		require.Equal(t, device.WorkloadIdentity{Kind: device.WorkloadContainer, ID: cid, ContainerID: cid, PodUID: podUID}, observe(tracker, 0, gpu0).Processes[0].Workload)
		h.Write("var/log/"+file, "")
		require.Equal(t, want, observe(tracker, 10, gpu0).Processes[0].Workload.ID)
	}
}

func TestJobIDBehindASLUIDComesFromTheStepDaemon(t *testing.T) {
	const step = "/system.slice/slurmstepd.scope/" + sluid + "/step_0"
	for name, c := range map[string]struct {
		parent              int
		daemon, procs, want string
	}{
		"as parent":     {9, "/slurm", "", "77"},
		"in its cgroup": {1, "/slurm", "9\n", "77"},
		"out of reach":  {1, "/slurm", "", sluid},
		"an impostor":   {9, "/user/task_0", "", sluid},
	} {
		h := newTree(t)
		h.Run(task{PID: 9, Name: "slurmstepd", Cgroup: step + c.daemon})
		h.Write("proc/9/cmdline", "slurmstepd: [77.0]\x00")
		h.Write("sys/fs/cgroup"+step+"/slurm/cgroup.procs", c.procs)
		h.Run(task{PID: 10, UID: 1000, Parent: c.parent, Cgroup: step + "/user/task_0"})
		got := observe(h.tracker(testConfig()), 0, gpuWith(0, using(10, 1, 0))).Workloads[0].WorkloadIdentity
		require.Equal(t, device.WorkloadIdentity{Kind: device.WorkloadSlurmJob, ID: c.want, SlurmJob: c.want, SLUID: sluid, User: "train"}, got, name)
	}
}

func TestTenThousandProcessesAreAllCounted(t *testing.T) {
	h := newTree(t)
	var usages []device.Usage
	for pid := 1; pid <= 10_000; pid++ {
		if pid <= MaxWorkloads+50 {
			h.Run(task{PID: pid, Cgroup: fmt.Sprintf("/docker/%064x", pid)})
		}
		usages = append(usages, using(pid, float64(20_000-pid), 0))
	}
	snapshot := observe(h.tracker(testConfig()), 0, gpuWith(0, usages...))
	require.Len(t, snapshot.Processes, 256)
	require.Equal(t, []int{1, 256, 10_000 - 256}, []int{snapshot.Processes[0].PID, snapshot.Processes[255].PID, snapshot.ProcessesOverLimit})
	require.Len(t, snapshot.Workloads, MaxWorkloads+2, "with unknown and unattributed")
	require.Equal(t, 50, snapshot.WorkloadsOverLimit)
	total := 0.0
	for _, w := range snapshot.Workloads {
		total += w.Holdings[0].Memory.Value
	}
	require.InDelta(t, 10_000*(19_999+10_000)/2, total, 0)
}
