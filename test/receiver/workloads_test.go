package receiver_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	podresources "k8s.io/kubelet/pkg/apis/podresources/v1"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

// hostWith returns a copy of the scenarios' root directory with more files, and the config that uses it.
func hostWith(t *testing.T, files map[string]string) (root, config string) {
	t.Helper()
	root, err := os.MkdirTemp("", "host") //nolint:usetesting // t.TempDir is too long for a socket's path.
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(root)) })
	require.NoError(t, os.CopyFS(root, os.DirFS(sim.HostRoot())))
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o750))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o600))
	}
	return root, fmt.Sprintf("root_path: %q\n", root)
}

type kubelet struct {
	podresources.UnimplementedPodResourcesListerServer
	// reply is nil while the kubelet hangs.
	reply atomic.Pointer[podresources.ListPodResourcesResponse]
}

func (k *kubelet) List(ctx context.Context, _ *podresources.ListPodResourcesRequest) (*podresources.ListPodResourcesResponse, error) {
	if reply := k.reply.Load(); reply != nil {
		return reply, nil
	}
	<-ctx.Done()
	return nil, ctx.Err()
}

func startKubelet(t *testing.T, root string) *kubelet {
	t.Helper()
	socket := filepath.Join(root, "var/lib/kubelet/pod-resources/kubelet.sock")
	require.NoError(t, os.MkdirAll(filepath.Dir(socket), 0o750))
	listener, err := net.Listen("unix", socket)
	require.NoError(t, err)
	k, server := &kubelet{}, grpc.NewServer()
	podresources.RegisterPodResourcesListerServer(server, k)
	go func() { _ = server.Serve(listener) }() // It ends with Stop.
	t.Cleanup(server.Stop)
	return k
}

func pod(name string, deviceIDs ...string) *podresources.PodResources {
	return &podresources.PodResources{Name: name, Namespace: "ml", Containers: []*podresources.ContainerResources{{
		Name: "main", Devices: []*podresources.ContainerDevices{{ResourceName: "nvidia.com/gpu", DeviceIds: deviceIDs}},
	}}}
}

const (
	podUID      = "0f8e2c1a-4b6d-4e3f-9a7c-5d1b3f2e8c40"
	containerID = "3f1c9a7e5b2d4c6f8a0e1b3d5f7a9c2e4b6d8f0a1c3e5a7b9d2f4c6e8a0b1d3f"
)

// inPod puts PID 4101 in the pod ml/train.
func inPod() map[string]string {
	return map[string]string{
		"proc/4101/cgroup": "0::/kubepods/pod" + podUID + "/" + containerID + "\n",
		"var/log/containers/train_ml_main-" + containerID + ".log": "",
	}
}

func TestKubeletWithALargeReplyShowsWhoHoldsAndIdles(t *testing.T) {
	root, config := hostWith(t, inPod())
	reply := &podresources.ListPodResourcesResponse{PodResources: []*podresources.PodResources{
		pod("train", x8(0)), pod("idle", x8(7)+"::2", x8(7)+"::3"), pod("gke", "nvidia4/vgpu1"), pod("token", x8(5)+"-3"),
	}}
	for i := range 5000 {
		reply.PodResources = append(reply.PodResources, pod(fmt.Sprint("other-", i), strings.Repeat("n", 1000)))
	}
	require.Greater(t, proto.Size(reply), 4<<20)
	k := startKubelet(t, root)
	k.reply.Store(reply)

	r := start(t, "h100x8", "[process 4101-4108 on 7]\nremove = true", config+"collection_interval: 300ms")
	b := r.until("allocations", func(b batch) bool { return b.has("nvidia.gpu.workload.allocation") })
	assert.Equal(t, []string{"gke", "idle", "train"}, b.distinct("nvidia.gpu.workload.allocation", "k8s.pod.name"))
	b.expect(t, figures{
		"nvidia.gpu.workload.allocation ml/idle/main pod " + x8(7): 1, "nvidia.gpu.workload.allocation gke " + x8(6): 1, // by minor number
		"nvidia.gpu.workload.memory.usage idle": 0, "nvidia.gpu.workload.utilization idle": 0,
		"nvidia.gpu.workload.memory.usage ml/train/main " + x8(0): 15690 * mib, "nvidia.gpu.workload.utilization ml/train/main " + x8(0): 0.99,
	})
	assert.Subset(t, b.one(t, "nvidia.gpu.process.cpu.time 4101 ml/train/main").resource, map[string]string{
		"k8s.pod.uid": podUID, "container.id": containerID, "k8s.namespace.name": "ml", "k8s.pod.name": "train", "k8s.container.name": "main",
	})
	r.next()
	assert.InDelta(t, 1, r.growth("nvidia.gpu.workload.gpu.time idle"), 1e-3)
	assert.Zero(t, r.growth("nvidia.gpu.workload.busy.time idle"))
	assert.InDelta(t, 1.0/2, r.growth("nvidia.gpu.workload.gpu.time ml/train/main "+x8(0)), 1e-3,
		"the Slurm job there may have the GPU too, for all that is known; the user, the container and the service hold nothing")

	k.reply.Store(&podresources.ListPodResourcesResponse{})
	r.until("the end of the allocation", func(b batch) bool { return !b.has("nvidia.gpu.workload.allocation") })
	assert.Equal(t, 1, r.endings("nvidia.gpu.workload.allocation idle"))
}

func TestHungOrBrokenKubeletHoldsNothingUp(t *testing.T) {
	root, config := hostWith(t, map[string]string{"not-a-socket": ""})
	startKubelet(t, root)
	r := start(t, "h100", "", config)
	assert.True(t, r.skip(5).has("hw.power"))
	assert.Zero(t, r.logged("kubelet"), "five collections came before the kubelet's call timed out")
	r.stop()

	r, err := launch(t, r.driver, config+"kubelet_socket: /not-a-socket")
	require.NoError(t, err)
	r.until("the warning", func(batch) bool { return r.logged("kubelet") > 0 })
	assert.True(t, r.skip(3).has("nvidia.gpu.workload.gpu.time"))
	assert.Equal(t, 1, r.logged("kubelet"))
}

func TestQuotasComeFromEachSourceAndSecretsStayHome(t *testing.T) {
	const secret = "hunter2-do-not-leak"
	files := inPod()
	files["etc/xpu/"+podUID+"/main/vgpu.config"] = "UsedMem:20000\nUsedCores:50\n"
	files["proc/4105/environ"] = "TOKEN=" + secret + "\x00CUDA_DEVICE_MEMORY_LIMIT=3000m\x00CUDA_DEVICE_SM_LIMIT=30\x00CUDA_DEVICE_SM_LIMIT_0=" + secret + "\x00"
	files["proc/4105/cmdline"] = "serve\x00--token=" + secret + "\x00"
	root, config := hostWith(t, files)
	r := start(t, "h100x8", "[gpu 0]\ncgroup.hard_limit:"+root+"/sys/fs/cgroup/system.slice/transcode.service = 2048 MiB", config+"devices: {include: 0}")
	b := r.skip(4)
	b.expect(t, figures{
		"nvidia.gpu.workload.memory.limit pod flexai": 20000 * mib, "nvidia.gpu.workload.compute.limit pod flexai": 0.5,
		"nvidia.gpu.workload.memory.limit container hami": 3000 * mib, "nvidia.gpu.workload.compute.limit container hami": 0.3,
		"nvidia.gpu.workload.memory.limit service cgroup": 2048 * mib,
	})
	assert.Len(t, b.find("nvidia.gpu.workload.*.limit"), 5)
	assert.LessOrEqual(t, r.driver.Stats().Calls("nvmlDeviceGetMemoryLimits*"), int64(6), "each cgroup is asked about once")
	for _, p := range b.live {
		assert.NotContains(t, fmt.Sprint(p.attributes, p.resource), secret)
	}
	assert.Zero(t, r.logged(secret))
}
