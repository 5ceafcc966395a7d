package proc

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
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
		"/docker/<outer>/docker/<cid>",
		"/system.slice/docker-<cid>.scope/system.slice/jupyter.service",
	},
	{Kind: device.WorkloadContainer, ContainerID: cid, Delegated: true, UID: device.Some[uint64](1000)}: {
		"/user.slice/user-1000.slice/user@1000.service/user.slice/libpod-<cid>.scope/container",
		"/user.slice/user-1000.slice/user@1000.service/model.service/<cid>",
		"/user.slice/user-1000.slice/user@1000.service/pod<uid>/<cid>",
	},
	{Kind: device.WorkloadContainer, ContainerID: cid, PodUID: podUID}: {
		"/kubepods/burstable/pod<uid>/<cid>",
		"/kubepods/pod<uid>/<cid>",
		"/kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-pod<u_id>.slice/cri-containerd-<cid>.scope",
		"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod<u_id>.slice/crio-<cid>.scope",
		"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod<u_id>.slice/docker-<cid>.scope",
		"/kubepods.slice/kubepods-pod<u_id>.slice/crio-<cid>.scope/container",
		"/system.slice/containerd.service/kubepods-burstable-pod<u_id>.slice:cri-containerd:<cid>",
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
	{Kind: device.WorkloadContainer, ContainerID: cid, Job: "42"}: {"/system.slice/slurmstepd.scope/job_42/step_0/user/task_0/libpod-<cid>.scope"},
	{Kind: device.WorkloadService, Unit: "ollama.service"}:        {"/system.slice/ollama.service", "/../../system.slice/ollama.service/worker"},
	{Kind: device.WorkloadService, Unit: "model@2.service"}:       {"/system.slice/system-model.slice/model@2.service"},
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
	},
}

func TestEveryCgroupForm(t *testing.T) {
	for want, forms := range cgroupForms {
		for _, form := range forms {
			got := parseCgroups("0::" + fill(form) + "\n")
			got.depth, got.Leaf, got.Top = 0, "", ""
			if got.Kind == device.WorkloadUser {
				got.Delegated = false
			}
			require.Equal(t, want, got, form)
		}
	}
}
