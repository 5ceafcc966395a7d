package proc

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc/proctest"
)

const (
	cid    = "3f1c9a7e5b2d4c6f8a0e1b3d5f7a9c2e4b6d8f0a1c3e5a7b9d2f4c6e8a0b1d3f"
	outer  = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
	podUID = "0f8e2c1a-4b6d-4e3f-9a7c-5d1b3f2e8c40"
	sluid  = "s5K1KKYAYG5D00"
)

var fill = strings.NewReplacer("<cid>", cid, "<outer>", outer, "<uid>", podUID, "<u_id>", strings.ReplaceAll(podUID, "-", "_"), "<sluid>", sluid).Replace

var cgroupForms = map[Cgroup][]string{
	{Kind: device.WorkloadContainer, ContainerID: cid}: {
		"/docker/<cid>",
		"/system.slice/containerd.service\n4:memory:/docker/<cid>\n1:name=systemd:/",
		"/system.slice/docker-<cid>.scope",
		"/machine.slice/libpod-<cid>.scope",
		"/machine.slice/libpod-<cid>.scope/container",
		"/crio/<cid>",
		"/nomad.slice/docker-<cid>.scope",
		"/docker/<cid>/lxc/alpha",
		"/docker/<cid>/user.slice/user-1001.slice/user@1001.service/slurmstepd.scope/job_42",
		"/docker/<cid>/pbs_jobs.service/jobid/42.head-1",
		"/docker/<cid>/nomad.slice/<uid>.serve.scope",
		"/docker/<outer>/docker/<cid>",
		"/system.slice/docker-<cid>.scope/system.slice/jupyter.service",
	},
	{Kind: device.WorkloadContainer, ContainerID: cid, Delegated: true, UID: device.Some[uint64](1000)}: {
		"/user.slice/user-1000.slice/user@1000.service/user.slice/libpod-<cid>.scope/container",
		"/user.slice/user-1000.slice/user@1000.service/pod<uid>/<cid>",
	},
	{Kind: device.WorkloadContainer, ContainerID: cid, PodUID: podUID}: {
		"/kubepods/burstable/pod<uid>/<cid>",
		"/kubepods/pod<uid>/<cid>",
		"/kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-pod<u_id>.slice/cri-containerd-<cid>.scope",
		"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod<u_id>.slice/crio-<cid>.scope",
		"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod<u_id>.slice/docker-<cid>.scope",
		"/kubepods.slice/kubepods-pod<u_id>.slice/crio-<cid>.scope/container",
		"/kubepods/pod<uid>/<cid>/docker/<outer>",
		"/kubepods/pod<uid>/<cid>/pod" + outer[:32] + "/<outer>",
		"/kubepods-burstable-pod<u_id>.slice:cri-containerd:<cid>",
		"/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-burstable.slice/kubelet-kubepods-burstable-pod<u_id>.slice/cri-containerd-<cid>.scope",
		"/system.slice/docker-<outer>.scope/kubelet.slice/kubelet-kubepods-pod<u_id>.slice/cri-containerd-<cid>.scope",
		"/../../pod<uid>/<cid>",
		"/../../../besteffort/pod<uid>/<cid>",
		"/../../../kubepods-burstable.slice/kubepods-burstable-pod<u_id>.slice/cri-containerd-<cid>.scope",
	},
	{Kind: device.WorkloadContainer, ContainerID: cid, PodUID: outer[:32]}: {
		"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" + outer[:32] + ".slice/cri-containerd-<cid>.scope",
	},
	{Kind: device.WorkloadSlurmJob, Job: "42", UID: device.Some[uint64](1000)}: {
		"/system.slice/slurmd.service\n5:freezer:/slurm/uid_1000/job_42/step_0/task_1",
		"/user.slice/user-1000.slice/user@1000.service/user.slice/libpod-<cid>.scope/container\n5:freezer:/slurm/uid_1000/job_42/step_0",
		"/slurm/uid_1000/job_42/step_0/slurm/uid_1001/job_43",
		"/\n5:cpuset:/slurm_node7/uid_1000/job_42/step_batch",
	},
	{Kind: device.WorkloadSlurmJob, Job: "42"}: {
		"/system.slice/slurmstepd.scope/job_42/step_0/user/task_0",
		"/system.slice/slurmstepd.scope/job_42/step_extern/user/task_special",
		"/system.slice/node7_slurmstepd.scope/job_42/step_interactive/user/task_0",
		"/hpc.slice/batch.slice/slurmstepd.scope/job_42/step_batch/slurm",
	},
	{Kind: device.WorkloadSlurmJob, Job: sluid}: {"/system.slice/slurmstepd.scope/<sluid>/step_0/user/task_0"},
	{Kind: device.WorkloadSlurmJob, Job: "42", PodUID: podUID}: {
		"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod<u_id>.slice/system.slice/slurmstepd.scope/job_42/step_0/user/task_0",
	},
	{Kind: device.WorkloadSlurmJob, ContainerID: cid, Job: "42"}: {
		"/system.slice/slurmstepd.scope/job_42/step_0/user/task_0/libpod-<cid>.scope",
		"/system.slice/slurmstepd.scope/job_42/step_0/user/task_0/kubepods/pod<uid>/<cid>",
		"/system.slice/docker-<cid>.scope/system.slice/slurmstepd.scope/job_42/step_0",
	},
	{Kind: device.WorkloadContainer, ContainerID: cid, PodUID: podUID, Unit: "containerd.service"}: {
		"/system.slice/containerd.service/kubepods-burstable-pod<u_id>.slice:cri-containerd:<cid>",
	},
	{Kind: device.WorkloadContainer, ContainerID: cid, Unit: "vllm.service"}: {
		"/system.slice/vllm.service/libpod-payload-<cid>",
		"/system.slice/vllm.service/libpod-payload-<cid>/system.slice/other.service",
	},
	{Kind: device.WorkloadContainer, ContainerID: cid, Unit: "model.service", Delegated: true, UID: device.Some[uint64](1000)}: {
		"/user.slice/user-1000.slice/user@1000.service/model.service/<cid>",
		"/user.slice/user-1000.slice/user@1000.service/app.slice/model.service/libpod-payload-<cid>",
	},
	{Kind: device.WorkloadContainer, Name: "alpha"}: {
		"/lxc/alpha",
		"/lxc/alpha/system.slice/ollama.service",
		"/lxc/alpha/ns/system.slice/ollama.service",
		"/lxc.payload/alpha/user.slice/user-1000.slice/user@1000.service/<cid>",
		"/lxc.payload.alpha/system.slice/ollama.service",
		"/../../lxc.payload.alpha/init.scope",
		"/lxc.payload.alpha/lxc.payload.beta",
		"/lxc.payload.alpha/kubepods/pod<uid>/<cid>",
		"/lxc.payload.alpha/system.slice/slurmstepd.scope/job_42/step_0",
	},
	{Kind: device.WorkloadContainer, Name: "alpha", Delegated: true, UID: device.Some[uint64](1000)}: {
		"/user.slice/user-1000.slice/user@1000.service/app.slice/run-r1.scope/lxc.payload.alpha/system.slice/ollama.service",
		"/user.slice/user-1000.slice/user@1000.service/user@1001/lxc/alpha",
	},
	{Kind: device.WorkloadContainer, Name: "pod" + podUID}: {"/lxc/pod<uid>/<cid>"},
	{Kind: device.WorkloadNomadTask, Name: podUID + ".serve.v2"}: {
		"/nomad.slice/<uid>.serve.v2.scope",
		"/nomad.slice/share.slice/<uid>.serve.v2.scope",
		"/../../nomad.slice/reserve.slice/<uid>.serve.v2.scope/slurm/job_42",
		"/system.slice/nomad.service\n5:freezer:/nomad/<uid>.serve.v2\n4:cpuset:/nomad/share",
		"/\n4:cpuset:/nomad/reserve/<uid>.serve.v2",
	},
	{Kind: device.WorkloadNomadTask, Name: podUID + ".x-" + cid}: {"/nomad.slice/share.slice/<uid>.x-<cid>.scope"},
	{Kind: device.WorkloadPBSJob, Name: "42.head-1"}: {
		"/system.slice/pbs.service\n2:memory:/pbs_jobs.service/jobid/42.head-1",
		"/pbspro.service/jobid/42.head-1/pbspro.service/jobid/43.head-1",
		"/site.service/jobid/42.head-1.orphan",
		"/pbspro/42.head-1",
	},
	{Kind: device.WorkloadPBSJob, Name: "42[7].head-1"}: {
		"/pbs_jobs.service/jobid/42[7].head-1",
		`/pbspro.slice/pbspro-42\x5b7\x5d.head\x2d1.slice`,
	},
	{Kind: device.WorkloadPBSJob, Name: "42.1"}:             {"/pbs_jobs.service/jobs/42.1/3"},
	{Kind: device.WorkloadLSFJob, Name: "42"}:               {"/lsf/cluster1/job.42.31337.1700000000", "/lsf/cluster1/job.42.31337.1700000000/leaf"},
	{Kind: device.WorkloadLSFJob, Name: "42[2]"}:            {"/system.slice/lsfd.service\n3:cpuacct:/lsf/cluster1/job.42[2].31337.1700000000"},
	{Kind: device.WorkloadService, Unit: "ollama.service"}:  {"/system.slice/ollama.service", "/../../system.slice/ollama.service/worker"},
	{Kind: device.WorkloadService, Unit: "model@2.service"}: {"/system.slice/system-model.slice/model@2.service"},
	{Kind: device.WorkloadUser}: {
		"/",
		"/docker/buildkit/k3j9x0m2p5q8r1t4v7w0y3z6a",
		"/system.slice/slurmstepd.scope/system",
		`/machine.slice/machine-qemu\x2d1\x2dinstance\x2d0000002a.scope/libvirt`,
		"/machine.slice/libpod-conmon-<cid>.scope",
		"/user.slice/user-1000.slice/session-3.scope",
		"/user.slice/user-1000.slice/user@1000.service/app.slice/app-org.gnome.Terminal.slice/vte-spawn-<uid>.scope",
		"/user.slice/user-1000.slice/user@1000.service/user.slice/podman-4242.scope",
		"/user.slice/user-1000.slice/user@1000.service/app.slice/notebook.service",
		"/user.slice/user-1000.slice/user@1000.service/slurmstepd.scope/job_42",
		"/user.slice/user-1000.slice/user@1000.service/pbs_jobs.service/jobid/42.head-1",
		"/user.slice/user-1000.slice/user@1000.service/lsf/cluster1/job.42.31337.1700000000",
		"/user.slice/user-1000.slice/user@1000.service/nomad.slice/<uid>.serve.scope",
		"/lxc.monitor.alpha",
		"/lxc.monitor/101",
		"/lxc.pivot",
		"/lxc",
	},
}

func TestEveryCgroupForm(t *testing.T) {
	for want, forms := range cgroupForms {
		for _, form := range forms {
			got := parseCgroups("0::"+fill(form)+"\n", innermost)
			got.depth, got.Leaf, got.Top, got.outer, got.podHasContainer = 0, "", "", "", false
			if got.Kind == device.WorkloadUser {
				got.Delegated, got.Unit = false, ""
			}
			require.Equal(t, want, got, form)
		}
	}
}

func TestWhatRunsInAContainerIsItsOwnUnlessThatContainerIsTheNode(t *testing.T) {
	for _, inside := range []string{"/docker/<cid>", "/kubepods/pod<uid>/<cid>", "/pod<uid>"} {
		h := proctest.New(t)
		h.Run(proctest.Task{PID: 1, Cgroup: "/init.scope"})
		h.Run(proctest.Task{PID: 2, Cgroup: fill("/docker/<outer>" + inside)})
		got := Root(h.Root).Cgroup(2)
		require.Equal(t, outer, got.ContainerID, inside)
		require.Empty(t, got.PodUID, inside)
	}
	h := proctest.New(t)
	h.Run(proctest.Task{PID: 1, Cgroup: fill("/docker/<outer>/init.scope")})
	h.Run(proctest.Task{PID: 2, Cgroup: fill("/docker/<outer>/kubepods/pod<uid>/<cid>")})
	got := Root(h.Root).Cgroup(2)
	require.Equal(t, cid, got.ContainerID)
	require.Equal(t, podUID, got.PodUID)
}
