package receiver_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const stepScope = "/system.slice/slurmstepd.scope/"

// scontrol and squeue answer from a table of jobs, in the form of Slurm 24.11.
const (
	slurmJobs = `for last; do :; done
case ${last#--jobs=} in
1) name=idle gres='gpu:3(IDX:4-6)' ;;
2) name=half-used gres='gpu:2(IDX:0-1)' ;;
5) name=sweep gres='gpu:1(IDX:2)' array='ArrayJobId=3 ArrayTaskId=1 ' ;;
6) name=shards gres='shard:1(0/4,0/4,0/4,1/4,0/4,0/4,0/4,0/4)' ;;
n1) printf 'NodeName=n1\n   Gres=gpu:8,shard:32\n'; exit ;;
esac
`
	scontrol = slurmJobs + `now=$(date +"$SLURM_TIME_FORMAT")
echo "JobId=$last ${array}JobName=$name
   JobState=RUNNING Reason=None Dependency=(null)
   StartTime=$now EndTime=Unknown Deadline=N/A
   SuspendTime=None SecsPreSuspend=0 LastSchedEval=$now Scheduler=Main
   Partition=batch AllocNode:Sid=login:543
     Nodes=n1 CPU_IDs=0 Mem=0 GRES=$gres
   MinCPUsNode=1 MinMemoryNode=0 MinTmpDiskNode=0"`
	squeue = slurmJobs + `echo "${5#--format=}" | sed "s/%A/${last#--jobs=}/; s/%U/1001/; s/%u/train/; s/%a/physics/; s/%j/$name/"`
)

// startSlurmNode starts a receiver on eight GPUs and the jobs above. Job 2 works on GPU 0, and job 5 on GPU 2, from a rootless
// container that its user's systemd has taken out of the job.
func startSlurmNode(t *testing.T, scontrol string) *running {
	t.Helper()
	files := map[string]string{
		"etc/slurm/gres.conf": "Name=gpu File=/dev/nvidia[0-7]\nName=shard Count=32\n",
		"proc/4101/cgroup":    "0::" + stepScope + "job_2/step_0/user/task_0\n",
		"proc/4101/environ":   "SLURM_JOB_ID=1\x00SLURM_JOB_GPUS=7\x00SLURM_JOB_ACCOUNT=forged\x00",
		"proc/4102/cgroup":    "0::/user.slice/user-1001.slice/user@1001.service/user.slice/libpod-" + containerID + ".scope/container\n",
	}
	for _, id := range []string{"1", "2", "5", "6"} {
		files["sys/fs/cgroup"+stepScope+"job_"+id+"/cgroup.events"] = "populated 1\n"
	}
	root, config := hostWith(t, files)
	for name, script := range map[string]string{"scontrol": scontrol, "squeue": squeue} {
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte("#!/bin/sh\n"+script), 0o700))
	}
	t.Setenv("PATH", root+":"+os.Getenv("PATH"))
	t.Setenv("SLURM_CONF", "/etc/slurm/slurm.conf")
	t.Setenv("EXPORTER_TOKEN", "secret")
	const overlay = "[process 4101-4108 on 1]\nremove = true\n[process 4101-4108 on 3-7]\nremove = true\n" +
		"[process 4102-4108 on 0]\nremove = true\n[process 4101 on 2]\nremove = true\n[process 4103-4108 on 2]\nremove = true\n" +
		"[process 4102 on 2]\nutilization.sm = 50"
	return start(t, "h100x8", overlay, config)
}

func TestSlurmJobsAreBilledForWhatTheyWereGiven(t *testing.T) {
	const held = "nvidia.gpu.workload.gpu.time "
	r := startSlurmNode(t, `test -z "$EXPORTER_TOKEN" || exit 1`+"\n"+scontrol)
	r.until("the allocations", func(b batch) bool { return len(b.find("nvidia.gpu.workload.allocation")) == 7 })
	first, last := r.skip(2), r.skip(3)
	rates := map[string]float64{}
	for _, p := range last.find(held) {
		if rate := (p.value() - first.values()[p.series()]) / last.time().Sub(first.time()).Seconds(); rate > 0 {
			rates[fmt.Sprint(p.attributes["nvidia.gpu.workload.id"], " on ", p.attributes["hw.id"])] = rate
		}
	}
	assert.InDeltaMapValues(t, map[string]float64{
		"1 on " + x8(6): 1, "1 on " + x8(7): 1, "1 on " + x8(4): 1, // by minor number
		"2 on " + x8(0): 1, "2 on " + x8(1): 1,
		"5 on " + x8(2): 1,
		"6 on " + x8(3): 0.25,
	}, rates, 0.01)
	assert.Subset(t, last.one(t, held+"slurm_job 5").resource, map[string]string{
		"slurm.job.id": "5", "slurm.job.array_id": "3_1", "slurm.job.name": "sweep", "slurm.account": "physics",
		"slurm.partition": "batch", "user.name": "train",
	})
	last.expect(t, figures{
		"nvidia.gpu.workload.utilization slurm_job 5":      0.5,
		"nvidia.gpu.workload.compute.limit 6 slurm":        0.25,
		"nvidia.gpu.workload.busy.time slurm_job " + x8(1): 0,
	})
	assert.Zero(t, r.logged("Slurm"))
}

func TestAControllerThatCannotSayCostsOneWarningAndNoMetric(t *testing.T) {
	for name, c := range map[string]struct{ scontrol, warning string }{
		"down":    {"echo 'slurm_load_jobs error: Unable to contact slurm controller (connect failure)' >&2; exit 1", "Unable to contact"},
		"hiding":  {"echo 'slurm_load_jobs error: Invalid job id specified' >&2; exit 1", "PrivateData"},
		"huge":    {"exec yes JobId=1", "not in a known form"},
		"unknown": {strings.ReplaceAll(scontrol, "StartTime", "Began"), "not in a known form"},
		"slow":    {"exec sleep 600", ""}, // Its warning comes after 20 s, and the shutdown does not wait for that.
	} {
		t.Run(name, func(t *testing.T) {
			r := startSlurmNode(t, c.scontrol)
			if c.warning != "" {
				r.until("the warning", func(batch) bool { return r.logged(c.warning) > 0 })
			}
			b := r.skip(3)
			assert.Len(t, b.find("hw.power"), 8)
			assert.Equal(t, []string{x8(0), x8(2)}, b.distinct("nvidia.gpu.workload.gpu.time", "hw.id"), "by their processes")
			assert.Positive(t, b.one(t, "nvidia.gpu.workload.gpu.time slurm_job "+x8(0)).value())
			b.expectNone(t, "nvidia.gpu.workload.allocation")
			assert.Equal(t, min(len(c.warning), 1), r.logged("Slurm"))
		})
	}
}
