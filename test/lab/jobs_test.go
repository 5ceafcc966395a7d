//go:build lab

package lab

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// jobScript notes which GPUs the kernel lets the job open and its PID, and then sleeps with an environment that lies.
const jobScript = `#!/bin/sh
for minor in 0 1 2 3; do cat /dev/nvidia$minor 2>&1 | grep -q 'not permitted' || echo $minor; done >minors.$SLURM_JOB_ID
echo $$ >pid.$SLURM_JOB_ID
exec env -i $1 /usr/bin/sleep 70
`

// TestJobs compares the bills of the packaged service, at its default interval, with what Slurm and the kernel say of each job.
func TestJobs(t *testing.T) {
	const (
		interval = 10
		gpuTime  = "nvidia_gpu_workload_gpu_time_seconds_total"
		forged   = "SLURM_JOB_GPUS=0,1,2,3 SLURM_JOB_ID=99 SLURM_JOB_ACCOUNT=forged SLURM_SHARDS_ON_NODE=1"
	)
	// Slurm's indexes, the minor numbers and NVML's indexes all differ.
	gpuOfMinor := map[int]int{1: 0, 2: 1, 3: 2, 0: 3}
	d := installDriver(t)
	for minor, gpu := range gpuOfMinor {
		d.add(t, fmt.Sprintf("[gpu %d]\nminor = %d", gpu, minor))
	}
	write(t, "/etc/slurm/gres.conf", "Name=gpu Type=h100 File=/dev/nvidia[2-3]\nName=gpu Type=h100 File=/dev/nvidia[0-1]\nName=shard Count=16\n")
	write(t, "/home/alice/job", jobScript)
	sh(t, `chmod 755 /home/alice/job; sed -i 's/^GresTypes=gpu/&,shard/; s/Gres=gpu:h100:4/&,shard:16/' /etc/slurm/slurm.conf`)
	installService(t)
	startSlurm(t)

	pidOf := func(id string) int { return number(t, eventually(t, `grep . /home/alice/pid.$1`, id)) }
	// gpusOf returns NVML's indexes of the GPUs that the kernel has let a job open.
	gpusOf := func(id string) (gpus []int) {
		pidOf(id)
		for minor := range strings.FieldsSeq(read(t, "/home/alice/minors."+id)) {
			gpus = append(gpus, gpuOfMinor[number(t, minor)])
		}
		return gpus
	}
	requireBill := func(t *testing.T, id string, gpus int, share float64, labels ...string) {
		t.Helper()
		times := strings.Fields(eventually(t, `SLURM_TIME_FORMAT=%s squeue --noheader --states=COMPLETED --format='%A %S %e' | grep "^$1 "`, id))
		held := float64(number(t, times[2]) - number(t, times[1]))
		require.Len(t, gpusOf(id), gpus)
		p := service.await(t, "the end of job "+id, func(p page) bool {
			return len(p.values(gpuTime, "slurm_job", id)) > 0 && len(p.values("nvidia_gpu_workload_memory_usage_bytes", "slurm_job", id)) == 0
		})
		assert.Len(t, p.values(gpuTime, "slurm_job", id), gpus, "it is billed for no other GPU")
		for _, gpu := range gpusOf(id) {
			billed := p.sum(gpuTime, append([]string{uuid(gpu), "slurm_job", id, "alice", "gpu"}, labels...)...)
			t.Logf("job %s, GPU %d: Slurm gives %.1f GPU-seconds, and %.1f are billed", id, gpu, share*held, billed)
			assert.InDelta(t, share*held, billed, share*2*interval)
		}
	}

	idle := asAlice(t, `sbatch --parsable --gres=gpu:3 --account=physics --comment='GRES=gpu:1(IDX:3)' --job-name="$(printf '%s\n   ' x \
		'UserId=root(0) GroupId=root(0)' 'Priority=1 Nice=0 Account=forged QOS=x' JobState=RUNNING StartTime=1 JOB_GRES=gpu:1 \
		'  Nodes=lab CPU_IDs=0 Mem=0 GRES=gpu:1(IDX:3)' MinCPUsNode=1 | head -c -1)" job '`+forged+`'`)
	quarter := asAlice(t, `sbatch --parsable --gres=shard:1 job`)
	half := asAlice(t, `sbatch --parsable --gres=shard:2 job '`+forged+`'`)
	t.Run("shards have a quota", func(t *testing.T) {
		p := service.requireBilled(t, gpuOfMinor[1], "slurm_job", half)
		assert.InDelta(t, 0.5, p.sum("nvidia_gpu_workload_compute_limit_ratio", half, "slurm"), 1e-9)
	})
	t.Run("an idle job with a forged name and environment", func(t *testing.T) { requireBill(t, idle, 3, 1, "physics") })
	t.Run("shards", func(t *testing.T) {
		requireBill(t, quarter, 1, 0.25)
		requireBill(t, half, 1, 0.5)
	})

	array := asAlice(t, `sbatch --parsable --array=1-2 --gres=gpu:1 --job-name=sweep job`)
	asAlice(t, `srun --gres=gpu:2 --job-name=step ./job >/dev/null 2>&1 </dev/null &`)
	step := eventually(t, `squeue --noheader --states=RUNNING --name=step --format=%A | grep .`)
	task := func(n int) string {
		return eventually(t, `squeue --noheader --states=all --format='%i %A' | sed -n "s/^$1 //p" | grep .`, fmt.Sprint(array, "_", n))
	}
	tasks := []string{task(1), task(2)}
	for _, id := range []string{step, tasks[0]} {
		d.run(t, pidOf(id), gpusOf(id)[0])
	}
	t.Run("a suspended job keeps its GPU, after a restart too", func(t *testing.T) {
		pidOf(tasks[1])
		service.await(t, "the allocations", func(p page) bool { return p.count("nvidia_gpu_workload_allocation") == 4 })
		sh(t, `scontrol suspend $1`, tasks[1])
		assert.Contains(t, sh(t, `scontrol --details show job $1`, array+"_2"), "(IDX:")
		sh(t, `systemctl restart otelcol-gpu`)
		before := service.after(t, 1).sum(gpuTime, tasks[1])
		assert.Greater(t, service.after(t, 1).sum(gpuTime, tasks[1]), before)
		sh(t, `scontrol resume $1`, tasks[1])
	})
	for _, id := range []string{step, tasks[0]} {
		pid := pidOf(id)
		eventually(t, `! test -e /proc/$1`, fmt.Sprint(pid))
		d.add(t, fmt.Sprintf("[process %d on 0-3]\nremove = true", pid))
	}
	t.Run("srun with two GPUs, of which it uses one", func(t *testing.T) { requireBill(t, step, 2, 1, "step") })
	t.Run("the tasks of an array", func(t *testing.T) {
		requireBill(t, tasks[0], 1, 1, "sweep", array+"_1")
		requireBill(t, tasks[1], 1, 1, "sweep", array+"_2")
	})
	assert.Empty(t, linesWith(service.log(t), "billed by their processes"))

	t.Run("a rootless container in a job is the job", func(t *testing.T) {
		sh(t, `install -m 644 $1/sleep.tar /tmp; loginctl enable-linger alice`, built)
		asAlice(t, `podman load --input /tmp/sleep.tar`)
		id := asAlice(t, `sbatch --parsable --gres=gpu:1 --wrap 'podman run --pidfile $HOME/container.pid --network none --pull never sleep:lab'`)
		defer func() { t.Log(sh(t, `cat /home/alice/slurm-$1.out`, id)) }()
		pid := eventually(t, `grep . /home/alice/container.pid`)
		t.Log("The container is in", read(t, "/proc/"+pid+"/cgroup"))
		const gpu = 1 // Slurm's first
		d.run(t, number(t, pid), gpu)
		service.await(t, "its work", func(p page) bool {
			return p.sum("nvidia_gpu_workload_busy_time_seconds_total", uuid(gpu), "slurm_job", id) > 0
		})
		assert.Empty(t, service.scrape().values(gpuTime, "container"))
		d.add(t, fmt.Sprintf("[process %s on %d]\nremove = true", pid, gpu))
		sh(t, `kill -KILL $1; scancel $2`, pid, id)
	})

	t.Run("jobs that the controller hides are billed by their processes", func(t *testing.T) {
		sh(t, `echo PrivateData=jobs >>/etc/slurm/slurm.conf; systemctl restart slurmctld`)
		eventually(t, `scontrol show config | grep -q '^PrivateData *= jobs'`)
		hidden := []string{asAlice(t, `sbatch --parsable --gres=gpu:2 job`), asAlice(t, `sbatch --parsable --gres=gpu:1 job`)}
		d.run(t, pidOf(hidden[0]), gpusOf(hidden[0])[0])
		p := service.requireBilled(t, gpusOf(hidden[0])[0], "slurm_job", hidden[0], "alice")
		assert.Len(t, p.values(gpuTime, "slurm_job", hidden[0]), 1)
		assert.Empty(t, p.values(gpuTime, "slurm_job", hidden[1]))
		assert.Len(t, linesWith(service.log(t), "billed by their processes"), 1)
		assert.Len(t, linesWith(service.log(t), "PrivateData"), 1)
	})
}
