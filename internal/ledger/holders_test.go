package ledger

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/allocation"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// bills has the GPU-seconds held, the busy ones and the joules of each workload. A figure that is absent is -1.
type bills map[string][3]float64

func billsIn(snapshot *device.Snapshot) bills {
	all := bills{}
	for _, w := range snapshot.Workloads {
		var figures [3]float64
		for i, figure := range []device.Opt[float64]{w.Holdings[0].GPUTime, w.Holdings[0].BusyTime, w.Holdings[0].Energy} {
			if figures[i] = math.Round(figure.Value*1e6) / 1e6; !figure.OK {
				figures[i] = -1
			}
		}
		all[w.ID] = figures
	}
	return all
}

// controller is a fixedSource of Slurm jobs. It knows of every job whether it has a device, but for those in unresolved.
type controller struct {
	fixedSource
	unresolved map[string]bool
}

func (controller) Kind() device.WorkloadKind   { return device.WorkloadSlurmJob }
func (c controller) Latest() allocation.Answer { return c }

func (c controller) Standing(who *device.WorkloadIdentity) allocation.Standing {
	if c.unresolved[who.ID] {
		return allocation.Unresolved
	}
	return max(c.fixedSource.Standing(who), allocation.HasNoDevice)
}

func toPod(name, container string, share float64) allocation.Allocation {
	who := device.WorkloadIdentity{
		Kind: device.WorkloadPod, ID: "ml/" + name + "/" + container, PodNames: device.PodNames{Namespace: "ml", Pod: name, Container: container},
	}
	return allocation.Allocation{Workload: who, Share: device.Opt[float64]{Value: share, OK: share > 0}}
}

func toJob(id string, share float64) allocation.Allocation {
	who := device.WorkloadIdentity{Kind: device.WorkloadSlurmJob, ID: id, SlurmJob: id, User: "train", JobDetails: device.JobDetails{Account: "physics"}}
	return allocation.Allocation{Workload: who, Share: device.Opt[float64]{Value: share, OK: share > 0}}
}

func pods(given ...allocation.Allocation) allocation.Source { return fixedSource{"GPU-0": given} }

func jobs(given ...allocation.Allocation) controller {
	return controller{fixedSource: fixedSource{"GPU-0": given}}
}

func TestWhoIsBilledForTenSecondsAt100Watts(t *testing.T) {
	const inPodA, job42, user, xorg, server, sandbox, jobInPod, nameless, docker = 1, 2, 3, 4, 5, 6, 7, 8, 9
	h := newTree(t)
	h.pod(inPodA, "a")
	h.Run(task{PID: job42, Cgroup: "/system.slice/slurmstepd.scope/job_42/step_0/user/task_0"})
	h.Run(task{PID: user, UID: 1001})
	h.Run(task{PID: xorg, Name: "Xorg", Cgroup: "/system.slice/gdm.service"})
	h.Run(task{PID: server, Name: "nvidia-cuda-mps", Cgroup: "/system.slice/mps.service"})
	h.Run(task{PID: sandbox, Cgroup: "/kubepods/pod" + uidOf("two") + "/" + cid})
	h.Write("var/log/pods/ml_two_"+uidOf("two")+"/main/0.log", "")
	h.Write("var/log/pods/ml_two_"+uidOf("two")+"/side/0.log", "")
	h.Run(task{PID: jobInPod, Cgroup: "/kubepods/pod" + uidOf("two") + "/" + cid + "/system.slice/slurmstepd.scope/job_43/step_0"})
	h.Run(task{PID: docker, Cgroup: "/docker/" + cid})
	const mib, nobody = 1 << 20, "unattributed"
	none := [3]float64{0, -1, 0}
	encoding := device.Usage{PID: user, Utilization: device.Some(device.Tasks{Encoder: 0.9})}

	for name, c := range map[string]struct {
		source allocation.Source
		usages []device.Usage
		want   bills
	}{
		"nobody":      {pods(), nil, bills{nobody: {10, -1, 1000}}},
		"an idle pod": {pods(toPod("a", "main", 0)), nil, bills{"ml/a/main": {10, 0, 1000}, nobody: none}},
		"a share":     {pods(toPod("a", "main", 0.25)), nil, bills{"ml/a/main": {2.5, 0, 250}, nobody: {7.5, -1, 750}}},
		"two shares of one holder": {
			pods(toPod("a", "main", 0.25), toPod("a", "main", 0.5)), nil, bills{"ml/a/main": {7.5, 0, 750}, nobody: {2.5, -1, 250}},
		},
		"shares over 1": {
			pods(toPod("a", "main", 0.9), toPod("b", "main", 0.6)), nil, bills{"ml/a/main": {6, 0, 600}, "ml/b/main": {4, 0, 400}, nobody: none},
		},
		"a share, and two that split the rest": {
			pods(toPod("a", "main", 0.2), toPod("b", "main", 0), toPod("c", "main", 0)), nil,
			bills{"ml/a/main": {2, 0, 200}, "ml/b/main": {4, 0, 400}, "ml/c/main": {4, 0, 400}, nobody: none},
		},
		"a share at work": {
			pods(toPod("a", "main", 0.2)), []device.Usage{using(inPodA, 1, 0.5)}, bills{"ml/a/main": {2, 5, 600}, nobody: {8, -1, 400}},
		},
		"a user on a job's GPU": {
			jobs(toJob("50", 0)), []device.Usage{using(user, 1, 0.5)}, bills{"50": {10, 0, 500}, "serve": {-1, 5, 500}, nobody: none},
		},
		"a job on another's GPU": {
			jobs(toJob("50", 0)), []device.Usage{using(job42, 1, 0.5)}, bills{"50": {10, 0, 500}, "42": {-1, 5, 500}, nobody: none},
		},
		"a job that the controller hides, beside a shard": {
			controller{jobs(toJob("50", 0.25)).fixedSource, map[string]bool{"42": true}},
			[]device.Usage{using(job42, 1, 0)},
			bills{"50": {2.5, 0, 250}, "42": {7.5, 0, 750}, nobody: none},
		},
		"a container that may have left its job's cgroup": {
			jobs(toJob("50", 0)), []device.Usage{using(docker, 1, 0.5)}, bills{"50": {10, -1, 500}, cid: {-1, 5, 500}, nobody: none},
		},
		"a job beside an idle Xorg": {
			pods(), []device.Usage{using(job42, 1, 1), using(xorg, 4*mib, 0)}, bills{"42": {10, 10, 1000}, "gdm.service": {-1, 0, 0}, nobody: none},
		},
		"a job beside a busy Xorg": {
			pods(), []device.Usage{using(job42, 1, 0.5), using(xorg, 4*mib, 0.5)}, bills{"42": {5, 5, 500}, "gdm.service": {5, 5, 500}, nobody: none},
		},
		"a job beside a model that calls itself Xorg": {
			pods(), []device.Usage{using(job42, 1, 1), using(xorg, 9000*mib, 0)}, bills{"42": {5, 10, 1000}, "gdm.service": {5, 0, 0}, nobody: none},
		},
		"an MPS server with no client": {pods(), []device.Usage{using(server, 1024*mib, 0)}, bills{nobody: {10, -1, 1000}}},
		"work that calls itself an MPS server": {
			pods(), []device.Usage{using(server, 100*mib, 0.5)}, bills{"mps.service": {10, 5, 1000}, nobody: none},
		},
		"an encoder": {pods(), []device.Usage{encoding}, bills{"serve": {10, 9, 1000}, nobody: none}},
		"work in a pod's sandbox": {
			pods(toPod("two", "main", 0)), []device.Usage{using(sandbox, 1, 0.9)}, bills{"ml/two/main": {10, 9, 1000}, nobody: none},
		},
		"work that cannot be identified": {
			pods(toPod("two", "main", 0)), []device.Usage{using(nameless, 1, 0.9)}, bills{"ml/two/main": {10, 9, 1000}, nobody: none},
		},
		"the same, which may be either pod's": {
			pods(toPod("two", "main", 0), toPod("b", "main", 0)),
			[]device.Usage{using(nameless, 1, 0.9)},
			bills{"ml/two/main": {5, -1, 50}, "ml/b/main": {5, -1, 50}, "unknown": {-1, 9, 900}, nobody: none},
		},
		"a job in the pod that has the share": {
			pods(toPod("two", "main", 0.5)),
			[]device.Usage{using(jobInPod, 1, 1)},
			bills{"43": {5, 10, 1000}, "ml/two/main": {-1, -1, 0}, nobody: {5, -1, 0}},
		},
	} {
		tracker, busy := h.tracker(testConfig()), 0.0
		tracker.sources = []allocation.Source{c.source}
		for _, usage := range c.usages {
			busy += usage.Utilization.Value.General
		}
		observe(tracker, 0, metered(gpuWith(0, c.usages...), 0, busy))
		require.Equal(t, c.want, billsIn(observe(tracker, 10, metered(gpuWith(0, c.usages...), 10, busy))), name)
	}
}

func TestJobIsBilledFromItsStartAndKeepsItsShareWhileTheControllerIsAway(t *testing.T) {
	h := newTree(t)
	tracker, job := h.tracker(testConfig()), toJob("42", 0.5)
	collect := func(second float64, source controller) *device.Snapshot {
		tracker.sources = []allocation.Source{oldAnswer{}, source} // a kubelet that is not there changes nothing
		return observe(tracker, second, metered(gpuWith(0), second, 0))
	}
	collect(0, jobs())
	job.Since = timeAt(6)
	collect(10, jobs(job))
	require.Equal(t, bills{"42": {7, 0, 700}, "unattributed": {13, -1, 1300}}, billsIn(collect(20, jobs(job))))

	saved := stored(t, tracker)
	tracker = h.tracker(testConfig())
	tracker.Restore(saved, pastOf(20, 100, true))
	snapshot := collect(100, controller{unresolved: map[string]bool{"42": true}})
	require.Equal(t, bills{"42": {47, 0, 4700}, "unattributed": {53, -1, 5300}}, billsIn(snapshot))
	require.Equal(t, "physics", find(snapshot, "42").Value.Account)

	ended := collect(110, jobs()).Ended
	require.Len(t, ended, 1)
	require.Equal(t, 94*time.Second, ended[0].Duration.Round(time.Millisecond))
	require.Equal(t, "physics", ended[0].Workload.Account)
}

func TestJobWhoseDetailsComeLateHasEachSecondInOneSeries(t *testing.T) {
	h := newTree(t)
	h.Run(task{PID: 1, Cgroup: "/system.slice/slurmstepd.scope/job_42/step_0/user/task_0"})
	tracker, byAccount := h.tracker(testConfig()), map[string]float64{}
	for second := 0.0; second <= 60; second += 10 {
		tracker.sources = []allocation.Source{controller{unresolved: map[string]bool{"42": true}}}
		if second >= 30 {
			tracker.sources = []allocation.Source{jobs(toJob("42", 0))}
		}
		job := find(observe(tracker, second, gpuWith(0, using(1, 1, 0))), "42").Value
		byAccount[job.User+" "+job.Account] = job.Holdings[0].GPUTime.Value
	}
	require.Equal(t, map[string]float64{"root ": 20, "train physics": 40}, byAccount)
}
