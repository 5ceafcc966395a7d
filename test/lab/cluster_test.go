//go:build lab

package lab

import (
	"context"
	"fmt"
	"net"
	"path"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	deviceplugin "k8s.io/kubelet/pkg/apis/deviceplugin/v1beta1"
)

// serverCertificate is the one that the API server makes for itself.
const serverCertificate = "/var/run/kubernetes/apiserver.crt"

// startCluster starts a cluster of one node, with the labels, RuntimeClass and GPUs that the GPU Operator would give it.
func startCluster(t *testing.T) {
	t.Helper()
	startClusterWith(t, "--bind-address=127.0.0.1 --disable-admission-plugins=ServiceAccount", "--controllers=daemonset")
}

// startClusterWithAccounts adds RBAC, tokens in pods, and a way from a pod to the API server. The guest has no network
// card, so every address is its own.
func startClusterWithAccounts(t *testing.T) {
	t.Helper()
	// This stands in for kube-proxy.
	sh(t, `iptables -t nat -A PREROUTING -p tcp -d 10.96.0.1 --dport 443 -j DNAT --to-destination 192.0.2.1:6443
		sed -i 's/"isGateway"/"isDefaultGateway"/' /etc/cni/net.d/pods.conflist`)
	startClusterWith(t, "--authorization-mode=RBAC",
		"--controllers=daemonset,serviceaccount,root-ca-cert-publisher --root-ca-file="+serverCertificate)
}

func startClusterWith(t *testing.T, serverFlags, controllerFlags string) {
	t.Helper()
	t.Setenv("KUBECONFIG", "/etc/kubernetes/kubeconfig")
	sh(t, `ln -s $1/build/tools/kubernetes/bin/* /usr/local/bin
		daemon() { systemd-run --quiet --unit=$1 --property=Restart=always "$@"; }
		ip link add node type dummy; ip address add 192.0.2.1/24 dev node; ip link set node up
		openssl genrsa -out /etc/kubernetes/key
		daemon etcd --data-dir=/run/etcd
		daemon kube-apiserver --etcd-servers=http://127.0.0.1:2379 --advertise-address=192.0.2.1 \
			--endpoint-reconciler-type=none --service-cluster-ip-range=10.96.0.0/24 --token-auth-file=/etc/kubernetes/tokens.csv \
			--service-account-issuer=https://lab --service-account-key-file=/etc/kubernetes/key \
			--service-account-signing-key-file=/etc/kubernetes/key $3
		systemctl start containerd
		for image in sleep image; do ctr --namespace k8s.io images import $2/$image.tar; done
		until kubectl get --raw=/readyz; do sleep 3; done
		daemon kubelet --kubeconfig=$KUBECONFIG --config=/etc/kubernetes/kubelet.yaml --node-ip=192.0.2.1 \
			--node-labels=nvidia.com/gpu.deploy.client=true
		daemon kube-controller-manager --kubeconfig=$KUBECONFIG --leader-elect=false --secure-port=0 $4
		daemon kube-scheduler --kubeconfig=$KUBECONFIG --leader-elect=false --secure-port=0`, checkout, built, serverFlags, controllerFlags)
	apply(t, `{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: nvidia}, handler: nvidia}`)
	// NVIDIA's plugin offers GPUs by UUID. The variable GPU tells the container which it has.
	startDevicePlugin(t, "nvidia.com/gpu", []string{uuid(0), uuid(1), uuid(2), uuid(3)},
		func(id string) map[string]string { return map[string]string{"GPU": id} })
	eventually(t, `[ "$(kubectl get node lab --output=jsonpath='{.status.allocatable.nvidia\.com/gpu}')" = 4 ]`)
}

func apply(t *testing.T, manifest string) {
	t.Helper()
	sh(t, `printf '%s\n' "$1" | kubectl create --validate=false --filename=-`, "---\n"+manifest)
}

// A devicePlugin offers the simulated GPUs to the kubelet.
type devicePlugin struct {
	deviceplugin.UnimplementedDevicePluginServer
	ids []string
	// variables returns those of a container with this id.
	variables func(id string) map[string]string
}

func (devicePlugin) GetDevicePluginOptions(context.Context, *deviceplugin.Empty) (*deviceplugin.DevicePluginOptions, error) {
	return &deviceplugin.DevicePluginOptions{}, nil
}

func (p devicePlugin) ListAndWatch(_ *deviceplugin.Empty, stream deviceplugin.DevicePlugin_ListAndWatchServer) error {
	var list deviceplugin.ListAndWatchResponse
	for _, id := range p.ids {
		list.Devices = append(list.Devices, &deviceplugin.Device{ID: id, Health: deviceplugin.Healthy})
	}
	if err := stream.Send(&list); err != nil {
		return err
	}
	<-stream.Context().Done()
	return nil
}

func (p devicePlugin) Allocate(_ context.Context, request *deviceplugin.AllocateRequest) (*deviceplugin.AllocateResponse, error) {
	var response deviceplugin.AllocateResponse
	for _, container := range request.GetContainerRequests() {
		response.ContainerResponses = append(response.ContainerResponses,
			&deviceplugin.ContainerAllocateResponse{Envs: p.variables(container.GetDevicesIds()[0])})
	}
	return &response, nil
}

func startDevicePlugin(t *testing.T, resource string, ids []string, variables func(string) map[string]string) {
	t.Helper()
	// The kubelet empties the directory before it listens there.
	eventually(t, `test -S $1`, deviceplugin.KubeletSocket)
	socket := path.Base(resource) + ".sock"
	listener, err := net.Listen("unix", deviceplugin.DevicePluginPath+socket)
	require.NoError(t, err)
	server := grpc.NewServer()
	deviceplugin.RegisterDevicePluginServer(server, devicePlugin{ids: ids, variables: variables})
	go func() { _ = server.Serve(listener) }() // until the guest ends

	conn, err := grpc.NewClient("unix://"+deviceplugin.KubeletSocket, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	_, err = deviceplugin.NewRegistrationClient(conn).Register(t.Context(),
		&deviceplugin.RegisterRequest{Version: deviceplugin.Version, Endpoint: socket, ResourceName: resource})
	require.NoError(t, err)
}

// startPod starts the pod ml/NAME, whose container main sleeps with one GPU and a HAMi quota. It returns that GPU and the PID.
func startPod(t *testing.T, name string) (gpu, pid int) {
	t.Helper()
	apply(t, fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %[1]s, namespace: ml}, spec: {nodeName: lab, containers: [{
		name: main, image: "sleep:lab", command: [env, %[2]s, POD=%[1]s, sleep, infinity], resources: {limits: {nvidia.com/gpu: 1}}}]}}`,
		name, quotaVariable))
	pid = number(t, eventually(t, `for pid in $(pgrep -x sleep); do grep -qzx POD=$1 /proc/$pid/environ && exec echo $pid; done; false`, name))
	return number(t, sh(t, `grep -z ^GPU= /proc/$1/environ | tr -d '\0' | tail -c 1`, fmt.Sprint(pid))), pid
}
