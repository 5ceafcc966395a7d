//go:build lab

package lab

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	dra "k8s.io/kubelet/pkg/apis/dra/v1"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"
)

const (
	draDriver    = "gpu.nvidia.com"
	draDirectory = "/var/lib/kubelet/plugins/" + draDriver
	draSocket    = "/var/lib/kubelet/plugins_registry/" + draDriver + ".sock"
)

// A draPlugin stands in for NVIDIA's DRA driver. Like that, it copies each claim's status into its checkpoint.
type draPlugin struct {
	dra.UnimplementedDRAPluginServer
	registration.UnimplementedRegistrationServer

	mu       sync.Mutex
	prepared map[string]any
}

func (*draPlugin) GetInfo(context.Context, *registration.InfoRequest) (*registration.PluginInfo, error) {
	return &registration.PluginInfo{Type: registration.DRAPlugin, Name: draDriver, SupportedVersions: []string{dra.DRAPluginService}}, nil
}

func (*draPlugin) NotifyRegistrationStatus(context.Context, *registration.RegistrationStatus) (*registration.RegistrationStatusResponse, error) {
	return &registration.RegistrationStatusResponse{}, nil
}

func (p *draPlugin) NodePrepareResources(ctx context.Context, request *dra.NodePrepareResourcesRequest) (*dra.NodePrepareResourcesResponse, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	response := &dra.NodePrepareResourcesResponse{Claims: map[string]*dra.NodePrepareResourceResponse{}}
	for _, claim := range request.GetClaims() {
		status, err := exec.CommandContext(ctx, "kubectl", "get", "resourceclaim", claim.GetName(),
			"--namespace="+claim.GetNamespace(), "--output=jsonpath={.status}").Output()
		if err != nil {
			return nil, err
		}
		var given struct {
			Allocation struct {
				Devices struct {
					Results []struct{ Request, Pool, Device string }
				}
			}
		}
		if err := json.Unmarshal(status, &given); err != nil {
			return nil, err
		}
		prepared := &dra.NodePrepareResourceResponse{}
		for _, r := range given.Allocation.Devices.Results {
			prepared.Devices = append(prepared.Devices, &dra.Device{
				RequestNames: []string{r.Request}, PoolName: r.Pool, DeviceName: r.Device, CdiDeviceIds: []string{"lab.example/gpu=any"},
			})
		}
		response.Claims[claim.GetUid()] = prepared
		p.prepared[claim.GetUid()] = map[string]any{
			"checkpointState": "PrepareCompleted", "name": claim.GetName(), "namespace": claim.GetNamespace(), "status": json.RawMessage(status),
		}
	}
	return response, p.save()
}

func (p *draPlugin) NodeUnprepareResources(_ context.Context, request *dra.NodeUnprepareResourcesRequest) (*dra.NodeUnprepareResourcesResponse, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	response := &dra.NodeUnprepareResourcesResponse{Claims: map[string]*dra.NodeUnprepareResourceResponse{}}
	for _, claim := range request.GetClaims() {
		delete(p.prepared, claim.GetUid())
		response.Claims[claim.GetUid()] = &dra.NodeUnprepareResourceResponse{}
	}
	return response, p.save()
}

func (p *draPlugin) save() error {
	text, err := json.Marshal(map[string]any{"v2": map[string]any{"preparedClaims": p.prepared}})
	if err != nil {
		return err
	}
	if err := os.WriteFile(draDirectory+"/next", text, 0o600); err != nil {
		return err
	}
	return os.Rename(draDirectory+"/next", draDirectory+"/checkpoint.json")
}

// startDRAPlugin offers one device, under the driver's name for it.
func startDRAPlugin(t *testing.T, name string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(draDirectory, 0o750))
	write(t, "/etc/cdi/lab.yaml", `{cdiVersion: 0.5.0, kind: lab.example/gpu, devices: [{name: any, containerEdits: {env: [CLAIMED=1]}}]}`)
	listener, err := net.Listen("unix", draSocket)
	require.NoError(t, err)
	plugin, server := &draPlugin{prepared: map[string]any{}}, grpc.NewServer()
	dra.RegisterDRAPluginServer(server, plugin)
	registration.RegisterRegistrationServer(server, plugin)
	go func() { _ = server.Serve(listener) }() // until the guest ends

	apply(t, `{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: `+draDriver+`}, spec: {}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: lab}, spec: {driver: `+draDriver+`, nodeName: lab,
  pool: {name: lab, generation: 1, resourceSliceCount: 1}, devices: [{name: `+name+`}]}}`)
}
