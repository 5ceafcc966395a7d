package ledger

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/allocation"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// heldIn returns the GPU-seconds of each workload that has some.
func heldIn(snapshot *device.Snapshot) map[string]float64 {
	held := map[string]float64{}
	for id, figures := range billsIn(snapshot) {
		if figures[0] > 0 {
			held[id] = figures[0]
		}
	}
	return held
}

func TestPodPaysTheSameWhereverItsWorkRuns(t *testing.T) {
	const main, side, other, job1, job2 = 1, 2, 3, 4, 5
	h := newTree(t)
	for pid, container := range map[int]string{main: "main", side: "side", other: "other"} {
		id := fmt.Sprintf("%012d", pid) + cid[12:]
		h.Run(task{PID: pid, Cgroup: "/kubepods/pod" + uidOf("a") + "/" + id})
		h.Write("var/log/containers/a_ml_"+container+"-"+id+".log", "")
		h.Write("var/log/pods/ml_a_"+uidOf("a")+"/"+container+"/0.log", "")
	}
	h.Write("var/log/pods/ml_b_"+uidOf("b")+"/main/0.log", "")
	for _, pid := range []int{job1, job2} {
		h.Run(task{PID: pid, Cgroup: fmt.Sprint("/kubepods/pod", uidOf("a"), "/", cid, "/system.slice/slurmstepd.scope/job_", pid)})
	}
	for name, c := range map[string]struct {
		source       allocation.Source
		pod, another float64
	}{
		"one share":           {pods(toPod("a", "main", 0.3), toPod("b", "main", 0.1)), 3, 1},
		"two shares":          {pods(toPod("a", "main", 0.3), toPod("a", "side", 0.2), toPod("b", "main", 0.1)), 5, 1},
		"a time slice":        {pods(toPod("a", "main", 0), toPod("b", "main", 0)), 5, 5},
		"a claim of both":     {pods(toPod("a", "main", 0), toPod("a", "side", 0), toPod("b", "main", 0)), 5, 5},
		"a claim of all, too": {pods(toPod("a", "main", 0), toPod("a", "side", 0), toPod("a", "other", 0), toPod("b", "main", 0)), 5, 5},
	} {
		for working := range 1 << job2 {
			var usages []device.Usage
			for pid := main; pid <= job2; pid++ {
				if working&(1<<(pid-1)) != 0 {
					usages = append(usages, using(pid, 1, 0))
				}
			}
			tracker := h.tracker(testConfig())
			tracker.sources = []allocation.Source{c.source}
			observe(tracker, 0, gpuWith(0, usages...))
			held := heldIn(observe(tracker, 10, gpuWith(0, usages...)))
			require.InDeltaSlice(t, []float64{c.another, 10 - c.pod - c.another}, []float64{held["ml/b/main"], held["unattributed"]}, 1e-5,
				"%s, with work in %05b: %v", name, working, held)
		}
	}
}

func TestShareLastsAsLongAsItsProcesses(t *testing.T) {
	h := newTree(t)
	h.pod(1, "a")
	h.Run(task{PID: 2, Cgroup: "/system.slice/slurmstepd.scope/job_42/step_0"})
	leaving := gpuWith(0)
	leaving.Clients.Departed = []device.Departure{{PID: 1, Present: 0.5}}
	for name, c := range map[string]struct {
		pid           int
		before, after allocation.Source
		last          device.Device
		second, want  float64
	}{
		"a pod that ends in the interval":   {1, pods(toPod("a", "main", 0.1)), pods(), leaving, 20, 1.5},
		"a kubelet that has lost its pods":  {1, pods(toPod("a", "main", 0.1)), pods(), gpuWith(0, using(1, 1, 0)), 20, 2},
		"a kubelet that is silent for long": {1, pods(toPod("a", "main", 0.1)), oldAnswer{}, gpuWith(0, using(1, 1, 0)), 3600, 360},
		"a record that has lost the share":  {1, pods(toPod("a", "main", 0.1)), pods(toPod("a", "main", 0)), gpuWith(0), 20, 2},
		"cgroups that cannot be listed":     {2, jobs(toJob("42", 0.25)), oldAnswer{}, gpuWith(0, using(2, 1, 0)), 20, 5},
	} {
		tracker := h.tracker(testConfig())
		tracker.sources = []allocation.Source{c.before}
		observe(tracker, 0, gpuWith(0, using(c.pid, 1, 0)))
		observe(tracker, 10, gpuWith(0, using(c.pid, 1, 0)))
		tracker.sources = []allocation.Source{c.after}
		assert.InDelta(t, c.second-c.want, heldIn(observe(tracker, c.second, c.last))["unattributed"], 1e-5, name)
	}
}

func TestNameOfAProcessFreesNoTenantOfItsBill(t *testing.T) {
	const mib = 1 << 20
	client := using(1, mib, 0.5)
	client.MPSClient = true
	for name, c := range map[string]struct {
		poser task
		usage device.Usage
	}{
		"Xorg in a job":          {task{PID: 2, Name: "Xorg", Cgroup: "/pbs_jobs.service/jobid/7.head"}, using(2, 900*mib, 0)},
		"Xorg in a container":    {task{PID: 2, Name: "Xorg", Cgroup: "/docker/" + cid}, using(2, 900*mib, 0)},
		"a model beside clients": {task{PID: 2, Name: "nvidia-cuda-mps", UID: 1001}, using(2, 70000*mib, 0.5)},
	} {
		h := newTree(t)
		h.pod(1, "a")
		h.Run(c.poser)
		tracker := h.tracker(testConfig())
		observe(tracker, 0, gpuWith(0, client, c.usage))
		assert.InDelta(t, 5, heldIn(observe(tracker, 10, gpuWith(0, client, c.usage)))["ml/a/main"], 1e-6, name)
	}
}

// unreadRecords is a kubelet that lists every pod, and whose records of their devices cannot be read.
type unreadRecords struct{ fixedSource }

func (s unreadRecords) Latest() allocation.Answer { return s }
func (unreadRecords) Standing(*device.WorkloadIdentity) allocation.Standing {
	return allocation.Unresolved
}

func TestPodMadeAgainWhileTheRecordsCannotBeReadEndsTheOldOne(t *testing.T) {
	m := newMachine(t, newTree(t), 2)
	m.startPod(1, "first", 0, 0)
	m.kubeletGives("a")
	m.collect(0, 10)
	m.sources = []allocation.Source{unreadRecords{}}
	m.collect(20)
	m.end(1)
	m.startPod(2, "second", 20, 1)
	m.collectUntil(100)
	m.requireEnds(20)
	m.requireBilled("ml/a/main", 100)
}

func TestJobsIDThatComesBackIsAnotherRun(t *testing.T) {
	const alice, bob = "train physics", "bob chemistry"
	for name, c := range map[string]struct {
		between func(*machine)
		want    map[string]float64
	}{
		"after it has ended": {func(m *machine) { m.sources = []allocation.Source{jobs()}; m.collectUntil(90) }, map[string]float64{alice: 20, bob: 25}},
		"after a restart":    {func(m *machine) { m.restart(100) }, map[string]float64{alice: 20, bob: 25}},
		"after a reboot":     {func(m *machine) { m.restore(stored(t, m.tracker), 100, false) }, map[string]float64{alice: 20, bob: 25}},
	} {
		m, job := newMachine(t, newTree(t), 1), toJob("42", 0)
		m.sources = []allocation.Source{jobs(job)}
		m.collect(0, 10, 20)
		c.between(m)
		job.Since, job.Workload.User, job.Workload.Account = timeAt(95), "bob", "chemistry"
		m.sources = []allocation.Source{jobs(job)}
		m.collect(100, 110, 120)
		assert.Equal(t, "bob", find(m.latest, "42").Value.User, name)
		m.sources = []allocation.Source{jobs()}
		m.collect(130)
		billed := map[string]float64{}
		for _, end := range m.ended {
			billed[end.Workload.User+" "+end.Workload.Account] += end.GPUTime.Value
		}
		assert.InDeltaMapValues(t, c.want, billed, 1e-6, name)
		assert.InDelta(t, 45, m.billed("42").GPUTime.Value, 1e-6, name)
	}
}

func TestRenamedJobKeepsItsSeriesAcrossARestart(t *testing.T) {
	m, job := newMachine(t, newTree(t), 1), toJob("42", 0)
	job.Since, job.Workload.JobName = timeAt(-5), "first"
	m.sources = []allocation.Source{jobs(job)}
	m.collect(0, 10)
	m.restart(30)
	job.Workload.JobName = "second"
	m.sources = []allocation.Source{jobs(job)}
	m.collect(30)
	assert.Equal(t, "first", find(m.latest, "42").Value.JobName)
	assert.InDelta(t, 30, holding(t, m.latest, "42").GPUTime.Value, 1e-6)
}
