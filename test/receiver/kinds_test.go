package receiver_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestJobsTasksAndContainersAreWorkloadsOfTheirOwn(t *testing.T) {
	const (
		allocation = "5b7c1d9e-2f4a-4c6b-8d0e-1a3c5e7f9b2d"
		rootless   = "/libpod-" + containerID + ".scope/container"
	)
	// Each of these cgroups gets one of the processes 4101 to 4108. A workload is its kind, id and container's name.
	for name, c := range map[string]struct{ cgroups, workloads []string }{
		"containers": {
			cgroups: []string{
				"/lxc/alpha/system.slice/ollama.service", "/lxc/beta/system.slice/ollama.service",
				"/lxc.payload.gamma/system.slice/ollama.service", "/lxc.payload/delta/system.slice/ollama.service",
				"/lxc/101/ns/system.slice/ollama.service", "/system.slice/vllm.service/libpod-payload-" + containerID,
				"/lxc/alpha/user.slice/user-1000.slice/session-1.scope", fmt.Sprintf("/system.slice/docker-%064x.scope", 1),
			},
			workloads: []string{
				"container alpha alpha", "container beta beta", "container gamma gamma", "container delta delta", "container 101 101",
				"container " + containerID + " vllm.service", fmt.Sprintf("container %064x web", 1),
			},
		},
		"jobs": {
			cgroups: []string{
				"/system.slice/slurmstepd.scope/job_5/step_batch/user/task_0" + rootless,
				"/nomad.slice/" + allocation + ".serve.scope", "/nomad.slice/share.slice/" + allocation + ".embed.scope",
				"/pbs_jobs.service/jobid/41.head", "/pbs_jobs.service/jobid/42[1].head" + rootless,
				"/lsf/main/job.43.3301.1700000000/leaf", "/lsf/main/job.44[1].3302.1700000000", "/lsf/main/job.44[2].3303.1700000000",
			},
			workloads: []string{
				"slurm_job 5 ", "nomad_task " + allocation + ".serve ", "nomad_task " + allocation + ".embed ",
				"pbs_job 41.head ", "pbs_job 42[1].head ", "lsf_job 43 ", "lsf_job 44[1] ", "lsf_job 44[2] ",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			files := map[string]string{
				fmt.Sprintf("var/lib/docker/containers/%064x/config.v2.json", 1): fmt.Sprintf(
					`{"ID":"%064x","Name":"/web","Config":{"Env":["TOKEN=hunter2"]}}`, 1),
			}
			for i, cgroup := range c.cgroups {
				files[fmt.Sprintf("proc/%d/cgroup", 4101+i)] = "0::" + cgroup + "\n"
			}
			_, config := hostWith(t, files)
			r := start(t, "h100x8", "", config)
			b := r.skip(2)
			var billed []string
			for _, p := range b.find("nvidia.gpu.workload.gpu.time " + x8(0)) {
				a := p.attributes
				billed = append(billed, a["nvidia.gpu.workload.kind"]+" "+a["nvidia.gpu.workload.id"]+" "+a["container.name"])
			}
			assert.ElementsMatch(t, c.workloads, billed)
			for _, p := range b.find("nvidia.gpu.workload.* " + x8(0)) {
				assert.NotContains(t, fmt.Sprint(p.attributes, p.resource), "hunter2")
			}
			first, last := r.next(), r.skip(3)
			each := last.time().Sub(first.time()).Seconds() / float64(len(billed))
			for _, id := range b.distinct("nvidia.gpu.workload.gpu.time "+x8(0), "nvidia.gpu.workload.id") {
				held := "nvidia.gpu.workload.gpu.time " + id + " " + x8(0)
				assert.InEpsilon(t, each, last.one(t, held).value()-first.one(t, held).value(), 0.01, id)
			}
		})
	}
}
