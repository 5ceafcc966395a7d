package allocation

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	deviceplugin "k8s.io/kubelet/pkg/apis/deviceplugin/v1beta1"

	"github.com/otelcol-gpu/otelcol-gpu/internal/allocation/kubelettest"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func mpsPod(name string, replicas ...string) testPod {
	return testPod{Name: name, IDs: replicas, Variables: map[string]string{"CUDA_MPS_PIPE_DIRECTORY": "/mps/pipe"}}
}

func TestEachPluginsShareAndQuotaComeFromTheCheckpoint(t *testing.T) {
	slot, gpu := podGPU(0)+"-3", podGPU(1)
	unenforced := kubelettest.HAMi("p", slot, gpu, "800m", "50")
	unenforced.Variables["GPU_CORE_UTILIZATION_POLICY"] = "disable"
	second := kubelettest.HAMi("p", slot, podGPU(2)+","+gpu, "800m", "0")
	second.Variables["CUDA_DEVICE_MEMORY_LIMIT_1"] = "4000m"
	for name, c := range map[string]struct {
		pod  testPod
		want string
	}{
		"a whole GPU":                    {testPod{Name: "p", IDs: []string{gpu}}, "whole"},
		"two time slices":                {testPod{Name: "p", IDs: []string{gpu + "::2", gpu + "::0"}}, "whole"},
		"HAMi, more cores than memory":   {kubelettest.HAMi("p", slot, gpu, "2000m", "30"), "0.3, hami 2000 MiB, hami 30%"},
		"HAMi, more memory than cores":   {kubelettest.HAMi("p", slot, gpu, "6000m", "30"), "0.75, hami 6000 MiB, hami 30%"},
		"HAMi, memory oversubscribed":    {kubelettest.HAMi("p", slot, gpu, "16000m", "0"), "1, hami 16000 MiB"},
		"HAMi, all the cores":            {kubelettest.HAMi("p", slot, gpu, "2000m", "100"), "1, hami 2000 MiB"},
		"HAMi, cores set aside, no cap":  {unenforced, "0.5, hami 800 MiB"},
		"HAMi, a container's second GPU": {second, "0.5, hami 4000 MiB"},
		"MPS, one replica of three":      {mpsPod("p", gpu+"::0"), "0.3333, mps 2667 MiB, mps 33%"},
		"MPS, two replicas":              {mpsPod("p", gpu+"::2", gpu+"::0"), "0.6667, mps 5333 MiB, mps 66%"},
		"GKE's MPS": {testPod{Name: "p", IDs: []string{"nvidia6/vgpu0", "nvidia6/vgpu1"}, Variables: map[string]string{
			"CUDA_MPS_ACTIVE_THREAD_PERCENTAGE": "50", "CUDA_MPS_PINNED_DEVICE_MEM_LIMIT": "0=4000M",
		}}, "0.5, mps 4000 MiB, mps 50%"},
	} {
		t.Run(name, func(t *testing.T) {
			n := newKubeNode(t)
			n.OnOffer["nvidia.com/gpu"] = []string{gpu + "::0", gpu + "::2"} // An unhealthy replica is not listed.
			n.Run(c.pod)
			assert.Equal(t, holders{"p": c.want}, n.holders(1))
			assert.Empty(t, n.holders(0), "a slot's id does not say which GPU it is")
			assert.Equal(t, HasDevices, n.standing("p"))
			assert.Empty(t, n.warnings.All())
			for _, entry := range n.records.plugins.checkpoint.content.entries {
				assert.NotContains(t, fmt.Sprint(*entry), kubelettest.Secret)
			}
		})
	}
}

func TestGPUsAreFoundInEachWayOfAskingTheRuntime(t *testing.T) {
	a, b := podGPU(5), podGPU(2)
	for name, response := range map[string]*deviceplugin.ContainerAllocateResponse{
		"variable":   {Envs: map[string]string{"NVIDIA_VISIBLE_DEVICES": a + "," + b}},
		"CDI":        {CdiDevices: []*deviceplugin.CDIDevice{{Name: "nvidia.com/gpu=" + a}, {Name: "nvidia.com/gpu=" + b}}},
		"annotation": {Annotations: map[string]string{"cdi.k8s.io/plugin_1": "nvidia.com/gpu=" + a + ",nvidia.com/gpu=" + b}},
		"mounts": {
			Envs:   map[string]string{"NVIDIA_VISIBLE_DEVICES": "/var/run/nvidia-container-devices"},
			Mounts: []*deviceplugin.Mount{{ContainerPath: "/var/run/nvidia-container-devices/" + a}, {ContainerPath: "/var/run/nvidia-container-devices/" + b}},
		},
	} {
		assert.Equal(t, []string{a, b}, injectedUUIDs(response), name)
	}
}

func TestPodWhoseGPUNoRecordNamesIsLeftToItsProcesses(t *testing.T) {
	n := newKubeNode(t,
		kubelettest.HAMi("by-index", podGPU(0)+"-0", "0", "2000m", "30"),
		testPod{Name: "other-plugin", Resource: "example.com/gpu-mem", IDs: []string{"token-1"}},
		testPod{Name: "network", Resource: "rdma/hca", IDs: []string{"0"}})
	assert.Empty(t, n.holders(0))
	assert.Equal(t, NotListed, n.standing("by-index"))
	assert.Equal(t, NotListed, n.standing("other-plugin"))
	assert.Equal(t, HasNoDevice, n.standing("network"))
}

func TestCheckpointEntryCountsOnlyForThePodThatHasIt(t *testing.T) {
	ended := kubelettest.HAMi("ended", podGPU(0)+"-0", podGPU(0), "2000m", "0")
	running := kubelettest.HAMi("running", podGPU(0)+"-1", podGPU(0), "4000m", "0")
	n := newKubeNode(t)
	runWithLingering := func() {
		n.Run(ended, running)
		both, err := os.ReadFile(n.Path(kubelettest.DeviceCheckpoint))
		require.NoError(t, err)
		n.Run(running)
		n.Write(kubelettest.DeviceCheckpoint, both)
	}
	runWithLingering()
	assert.Equal(t, holders{"running": "0.5, hami 4000 MiB"}, n.holders(0))
	who := n.answer().Of(&n.gpus[0], n.gpus)[0].Workload
	assert.Equal(t, "uid-running", who.PodUID)
	who.PodUID = "an earlier pod of that name"
	assert.Equal(t, NotListed, n.answer().Standing(&who))

	ended.IDs = running.IDs
	runWithLingering()
	assert.Empty(t, n.holders(0), "either entry may be the running pod's")
	assert.Equal(t, Unresolved, n.standing("running"))
}

func TestReplicaIsNoWholeGPUWhileTheCheckpointIsUnreadable(t *testing.T) {
	n := newKubeNode(t)
	n.OnOffer["nvidia.com/gpu"] = []string{podGPU(0) + "::0", podGPU(0) + "::1"}
	n.Run(mpsPod("p", podGPU(0)+"::0"))
	require.Equal(t, HasDevices, n.standing("p"))
	n.Write(kubelettest.DeviceCheckpoint, nil)
	assert.Empty(t, n.holders(0))
	assert.Equal(t, Unresolved, n.standing("p"), "the ledger then keeps its share")
}

func TestShareOutlastsAFailedReadingOfTheGPUsMemory(t *testing.T) {
	n := newKubeNode(t, kubelettest.HAMi("p", podGPU(0)+"-0", podGPU(0), "4000m", "10"))
	before := n.holders(0)
	n.gpus[0].Result = device.Result{}
	assert.Equal(t, before, n.holders(0))
}

func TestFlexAIsShareComesFromFilesThatThePodCannotWrite(t *testing.T) {
	pod := func(name, slot string, readOnly bool) testPod {
		return testPod{Name: name, IDs: []string{podGPU(0) + slot}, Mounts: []*deviceplugin.Mount{{ContainerPath: "/etc/xpu", ReadOnly: readOnly}}}
	}
	n := newKubeNode(t, pod("p", "-0", true), pod("late", "-1", true), pod("writer", "-2", false))
	allocate := func(name string) {
		n.Write("etc/xpu/uid-"+name+"/main/vgpu.config", []byte("UsedMem:2000\nUsedCores:40\n"))
		n.Write("etc/xpu/uid-"+name+"/main/vgpu-ids.config", []byte(podGPU(3)+"-7\n"))
	}
	allocate("p")
	allocate("writer")
	const share = "0.4, flexai 2000 MiB, flexai 40%"
	assert.Equal(t, holders{"p": share}, n.holders(3))
	assert.Equal(t, Unresolved, n.standing("late"))
	assert.Equal(t, NotListed, n.standing("writer"))

	require.NoError(t, os.RemoveAll(n.Path("etc/xpu")))
	allocate("late")
	assert.Equal(t, holders{"p": share, "late": share}, n.holders(3), "each pod's files are read once")
	assert.Equal(t, 1, n.warnings.Len())
}

func requireSanePortion(t *testing.T, p portion) {
	t.Helper()
	share, quota := p.on(80 << 30)
	require.True(t, !share.OK || share.Value > 0 && share.Value <= 1, share)
	requireSane(t, quota)
}

func FuzzParseDeviceCheckpoint(f *testing.F) {
	n := newKubeNode(f)
	n.OnOffer["nvidia.com/gpu"] = []string{podGPU(1) + "::3"}
	n.Run(kubelettest.HAMi("a", podGPU(0)+"-0", podGPU(0), "2000m", "30"), mpsPod("b", podGPU(1)+"::0"))
	seed, err := os.ReadFile(n.Path(kubelettest.DeviceCheckpoint))
	require.NoError(f, err)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, text []byte) {
		recorded, err := parseDeviceCheckpoint(text)
		if err != nil {
			require.Same(t, errCheckpointFormat, err, "any other error can quote the file")
		}
		for _, entry := range recorded.entries {
			if entry != nil {
				for _, g := range entry.grants {
					requireSanePortion(t, g.portion)
				}
			}
		}
	})
}

// The response is in base64 inside the checkpoint, where the fuzzer hardly reaches it.
func FuzzInterpretResponse(f *testing.F) {
	f.Add(podGPU(0)+"-1", "CUDA_DEVICE_MEMORY_LIMIT_0", "2000m", "CUDA_DEVICE_SM_LIMIT", "30")
	f.Add(podGPU(0)+"::1", "CUDA_MPS_PIPE_DIRECTORY", "/mps", "", "")
	f.Add("nvidia0/vgpu1", "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE", "50", "CUDA_MPS_PINNED_DEVICE_MEM_LIMIT", "0=4000M")
	f.Fuzz(func(t *testing.T, id, name1, value1, name2, value2 string) {
		variables := map[string]string{"NVIDIA_VISIBLE_DEVICES": podGPU(0), name1: value1, name2: value2}
		_, grants := interpretResponse(&deviceplugin.ContainerAllocateResponse{Envs: variables}, []string{id}, []string{id})
		for _, g := range grants {
			require.NotEmpty(t, g.device)
			requireSanePortion(t, g.portion)
		}
	})
}
