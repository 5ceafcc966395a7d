// Package kubelettest plays a kubelet, its device plugins and NVIDIA's DRA driver under a made-up root directory.
package kubelettest

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	deviceplugin "k8s.io/kubelet/pkg/apis/deviceplugin/v1beta1"
	podresources "k8s.io/kubelet/pkg/apis/podresources/v1"
	podsapi "k8s.io/kubelet/pkg/apis/pods/v1alpha1"
)

// The paths under the root directory.
const (
	PodResourcesSocket = "var/lib/kubelet/pod-resources/kubelet.sock"
	PodsSocket         = "var/lib/kubelet/pods-api/pods-api.sock"
	DeviceCheckpoint   = "var/lib/kubelet/device-plugins/kubelet_internal_checkpoint"
	DRACheckpoint      = "var/lib/kubelet/plugins/gpu.nvidia.com/checkpoint.json"
)

// Secret is in each plugin's response, each claim and each pod's spec.
const Secret = "hunter2-do-not-leak"

// Pod has the container main, and after it its Sidecars.
type Pod struct {
	// Namespace is ml and UID is uid-<name> unless they are set.
	Namespace, Name, UID string
	// IDs is what main has of Resource, which is nvidia.com/gpu unless it is set. The plugin answered with Variables and Mounts.
	Resource  string
	IDs       []string
	Variables map[string]string
	Mounts    []*deviceplugin.Mount
	Claims    []Claim

	Labels, Annotations      map[string]string
	Sidecars, InitContainers []string
}

// Claim is a DRA claim on the device that NVIDIA's driver calls Device. MIG is its UUID if it is a MIG device.
type Claim struct {
	Name, Device, MIG string
	Admin             bool
}

// HAMi returns a pod that has a slot of HAMi's, with a limit of memory such as 2048m and a percentage of the GPU's cores.
func HAMi(name, slot, gpu, memory, cores string) Pod {
	return Pod{Name: name, IDs: []string{slot}, Variables: map[string]string{
		"NVIDIA_VISIBLE_DEVICES": gpu, "CUDA_DEVICE_MEMORY_LIMIT_0": memory, "CUDA_DEVICE_SM_LIMIT": cores,
	}}
}

// Placeholder returns the pod by which KAI reserves a GPU for a group.
func Placeholder(group, gpu string) Pod {
	return Pod{
		Namespace: "kai-resource-reservation", Name: "gpu-reservation-" + group, IDs: []string{gpu},
		Labels: map[string]string{"runai-gpu-group": group},
	}
}

// Tenant returns a pod to which KAI has given a fraction of a group's GPU.
func Tenant(name, group, fraction string) Pod {
	return Pod{Name: name, Labels: map[string]string{"runai-gpu-group": group}, Annotations: map[string]string{"gpu-fraction": fraction}}
}

// Node is the kubelet of one root directory.
type Node struct {
	Root string
	// OnOffer has the ids that the plugins offer, by resource.
	OnOffer map[string][]string
	// PodLists counts the calls on the Pods API.
	PodLists atomic.Int32

	tb        testing.TB
	resources atomic.Pointer[podresources.ListPodResourcesResponse]
	objects   atomic.Pointer[podsapi.ListPodsResponse]
}

// New returns a node with no pods and no sockets. With no root, it makes an empty one.
func New(tb testing.TB, root string) *Node {
	tb.Helper()
	if root == "" {
		var err error
		root, err = os.MkdirTemp("", "node") //nolint:usetesting // tb.TempDir is too long for a socket's path.
		require.NoError(tb, err)
		tb.Cleanup(func() { require.NoError(tb, os.RemoveAll(root)) })
	}
	n := &Node{Root: root, OnOffer: map[string][]string{}, tb: tb}
	n.Run()
	return n
}

// Path returns a path under the root directory.
func (n *Node) Path(name string) string { return filepath.Join(n.Root, name) }

// Write replaces a file by a rename, as the kubelet does.
func (n *Node) Write(name string, content []byte) {
	n.tb.Helper()
	require.NoError(n.tb, os.MkdirAll(filepath.Dir(n.Path(name)), 0o750))
	require.NoError(n.tb, os.WriteFile(n.Path(name)+".next", content, 0o600))
	require.NoError(n.tb, os.Rename(n.Path(name)+".next", n.Path(name)))
}

// Serve listens on a socket until the test ends. With no service registered, it stands for a kubelet of another version.
func (n *Node) Serve(socket string, register func(*grpc.Server), options ...grpc.ServerOption) *grpc.Server {
	n.tb.Helper()
	require.NoError(n.tb, os.MkdirAll(filepath.Dir(n.Path(socket)), 0o750))
	listener, err := net.Listen("unix", n.Path(socket))
	require.NoError(n.tb, err)
	server := grpc.NewServer(options...)
	register(server)
	go func() { _ = server.Serve(listener) }() // It ends with Stop.
	n.tb.Cleanup(func() {
		server.Stop()
		_ = listener.Close() // Stop has closed it, unless Serve had not begun.
	})
	return server
}

// ServePodResources serves the pod-resources socket.
func (n *Node) ServePodResources() *grpc.Server {
	return n.Serve(PodResourcesSocket, func(s *grpc.Server) { podresources.RegisterPodResourcesListerServer(s, lister{node: n}) })
}

// ServePods serves the Pods API.
func (n *Node) ServePods() *grpc.Server {
	return n.Serve(PodsSocket, func(s *grpc.Server) { podsapi.RegisterPodsServer(s, podsServer{node: n}) })
}

type lister struct {
	podresources.UnimplementedPodResourcesListerServer
	node *Node
}

func (l lister) List(context.Context, *podresources.ListPodResourcesRequest) (*podresources.ListPodResourcesResponse, error) {
	return l.node.resources.Load(), nil
}

type podsServer struct {
	podsapi.UnimplementedPodsServer
	node *Node
}

func (s podsServer) ListPods(context.Context, *podsapi.ListPodsRequest) (*podsapi.ListPodsResponse, error) {
	s.node.PodLists.Add(1)
	return s.node.objects.Load(), nil
}

// Listed returns what the pod-resources socket lists.
func (n *Node) Listed() []*podresources.PodResources { return n.resources.Load().GetPodResources() }

type object = map[string]any

// Run replaces the node's pods, in every record.
func (n *Node) Run(pods ...Pod) {
	n.tb.Helper()
	resources, objects := &podresources.ListPodResourcesResponse{}, &podsapi.ListPodsResponse{}
	entries, claims := []object{}, object{}
	for _, p := range pods {
		p.Namespace, p.UID, p.Resource = cmp.Or(p.Namespace, "ml"), cmp.Or(p.UID, "uid-"+p.Name), cmp.Or(p.Resource, "nvidia.com/gpu")
		resources.PodResources, objects.Pods = append(resources.PodResources, p.listed()), append(objects.Pods, p.Encoded())
		if len(p.IDs) > 0 {
			entries = append(entries, n.pluginEntry(&p))
		}
		for _, claim := range p.Claims {
			claims["uid-"+p.Namespace+"-"+claim.Name] = claim.prepared(&p)
		}
		require.NoError(n.tb, os.MkdirAll(n.Path("var/log/pods/"+p.Namespace+"_"+p.Name+"_"+p.UID), 0o750))
	}
	n.writeJSON(DeviceCheckpoint, object{"Data": object{"PodDeviceEntries": entries, "RegisteredDevices": n.OnOffer}, "Checksum": 1})
	n.writeJSON(DRACheckpoint, object{"checksum": 1, "v1": object{}, "v2": object{"checksum": 1, "preparedClaims": claims}})
	n.objects.Store(objects)
	n.resources.Store(resources)
}

func (n *Node) writeJSON(name string, content object) {
	text, err := json.Marshal(content)
	require.NoError(n.tb, err)
	n.Write(name, text)
}

func (p *Pod) listed() *podresources.PodResources {
	main := &podresources.ContainerResources{Name: "main"}
	for _, id := range p.IDs {
		main.Devices = append(main.Devices, &podresources.ContainerDevices{ResourceName: p.Resource, DeviceIds: []string{id}})
	}
	for _, claim := range p.Claims {
		main.DynamicResources = append(main.DynamicResources, &podresources.DynamicResource{
			ClaimName: claim.Name, ClaimNamespace: p.Namespace,
			ClaimResources: []*podresources.ClaimResource{{DriverName: "gpu.nvidia.com", PoolName: "node-1", DeviceName: claim.Device}},
		})
	}
	listed := &podresources.PodResources{Name: p.Name, Namespace: p.Namespace, Containers: []*podresources.ContainerResources{main}}
	for _, name := range p.Sidecars {
		listed.Containers = append(listed.Containers, &podresources.ContainerResources{Name: name})
	}
	return listed
}

func (n *Node) pluginEntry(p *Pod) object {
	variables := map[string]string{"LICENSE_KEY": Secret}
	maps.Copy(variables, p.Variables)
	response, err := proto.Marshal(&deviceplugin.ContainerAllocateResponse{Envs: variables, Mounts: p.Mounts})
	require.NoError(n.tb, err)
	return object{"PodUID": p.UID, "ContainerName": "main", "ResourceName": p.Resource, "DeviceIDs": object{"-1": p.IDs}, "AllocResp": response}
}

func (c Claim) prepared(p *Pod) object {
	named := object{"Requests": []string{"gpu"}, "PoolName": "node-1", "DeviceName": c.Device}
	device := object{"gpu": object{"device": named}, "mig": nil}
	if c.MIG != "" {
		device = object{"gpu": nil, "mig": object{"concrete": object{"migUUID": c.MIG}, "device": named}}
	}
	result := object{"request": "gpu", "driver": "gpu.nvidia.com", "pool": "node-1", "device": c.Device, "adminAccess": c.Admin}
	return object{
		"checkpointState": "PrepareCompleted", "name": c.Name, "namespace": p.Namespace,
		"preparedDevices": []object{{"devices": []object{device}}},
		"status": object{
			"allocation":  object{"devices": object{"results": []object{result}, "config": []object{{"opaque": object{"parameters": Secret}}}}},
			"reservedFor": []object{{"resource": "pods", "name": p.Name, "uid": p.UID}},
		},
	}
}

// Encoded returns the pod as the Pods API gives it, of about the size of a real one.
func (p *Pod) Encoded() []byte {
	metadata := slices.Concat(text(1, p.Name), text(3, p.Namespace), text(5, p.UID), field(12, text(1, "token"), text(2, Secret)))
	for number, entries := range map[protowire.Number]map[string]string{11: p.Labels, 12: p.Annotations} {
		for key, value := range entries {
			metadata = append(metadata, field(number, text(1, key), text(2, value))...)
		}
	}
	spec := field(2, text(1, "main"), text(4, strings.Repeat("argument ", 500)), field(7, text(1, "TOKEN"), text(2, Secret)))
	for number, names := range map[protowire.Number][]string{2: p.Sidecars, 20: p.InitContainers} {
		for _, name := range names {
			spec = append(spec, field(number, text(1, name))...)
		}
	}
	return slices.Concat(field(1, metadata), field(2, spec), field(3, text(1, "Running")))
}

func field(number protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(parts...))
}

func text(number protowire.Number, value string) []byte { return field(number, []byte(value)) }
