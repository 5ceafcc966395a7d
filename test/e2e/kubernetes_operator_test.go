//go:build deploy

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// operatorNodes has nodes with the deploy labels of the GPU Operator's controllers/state_manager.go that matter here.
var operatorNodes = map[string]map[string]string{
	"container":                {"client": "true", "dcgm-exporter": "true"},
	"container-after-upgrade":  {"client": "true", "dcgm-exporter": "true", "sandbox-validator": ""},
	"container-during-upgrade": {"client": "paused-for-driver-upgrade", "dcgm-exporter": "paused-for-driver-upgrade"},
	"vm-passthrough":           {"client": "true", "sandbox-validator": "true", "vfio-manager": "true"},
	"vm-vgpu":                  {"client": "true", "sandbox-validator": "true", "vgpu-manager": "true"},
	"dra":                      {"dra-driver": "true", "dcgm-exporter-dra": "true"},
	"no-gpu":                   {},
}

// operatorGPU is one GPU of the node dra, as NVIDIA's DRA driver publishes it.
const operatorGPU = `
---
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu.nvidia.com}, spec: {}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: dra}, spec: {
  driver: gpu.nvidia.com, nodeName: dra, pool: {name: dra, generation: 1, resourceSliceCount: 1}, devices: [{name: gpu-0}]}}
`

// kubeFlag returns the value of one of kubectl's flags.
func kubeFlag(flags []string, name string) string {
	return strings.TrimPrefix(flags[slices.IndexFunc(flags, func(f string) bool { return strings.HasPrefix(f, name) })], name)
}

// operatorCluster starts a control plane that has those nodes but no kubelet, and returns kubectl's flags for it.
func operatorCluster(t *testing.T) (server []string, controller *collector) {
	t.Helper()
	server = kubeAPIServer(t)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig, fmt.Appendf(nil, `{apiVersion: v1, kind: Config, current-context: c,
		clusters: [{name: c, cluster: {server: %q, certificate-authority: %q}}], users: [{name: u, user: {token: %q}}],
		contexts: [{name: c, context: {cluster: c, user: u}}]}`,
		kubeFlag(server, "--server="), kubeFlag(server, "--certificate-authority="), kubeFlag(server, "--token=")), 0o600))
	flags := []string{"--kubeconfig=" + kubeconfig, "--leader-elect=false", "--secure-port=0"}
	kubeDaemon(t, nil, kubeTools+"kube-scheduler", flags...)
	controller = kubeDaemon(t, nil, kubeTools+"kube-controller-manager",
		append(flags, "--controllers=daemonset,serviceaccount,resource-claim-controller", "--flex-volume-plugin-dir="+t.TempDir())...)

	var nodes strings.Builder
	for name, labels := range operatorNodes {
		fmt.Fprintf(&nodes, "---\n{apiVersion: v1, kind: Node, status: {allocatable: {cpu: 8, memory: 8Gi, pods: 8}}, metadata: {name: %s, labels: {", name)
		for key, text := range labels {
			fmt.Fprintf(&nodes, "nvidia.com/gpu.deploy.%s: %q, ", key, text)
		}
		nodes.WriteString("}}}\n")
	}
	create := kubeCommand(t, append(server, "create", "--filename=-")...)
	create.Stdin = strings.NewReader(nodes.String() + operatorGPU)
	out, err := create.CombinedOutput()
	require.NoError(t, err, string(out))
	return server, controller
}

func TestDeployKubernetesSchedulesPodsOnlyWhereTheyCanStart(t *testing.T) {
	const runtimeClass = "---\n{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: nvidia}, handler: nvidia}\n---\n"
	for mode, c := range map[string]struct {
		provided          string
		components, nodes []string
	}{
		"CDI or legacy": {runtimeClass, nil, []string{"container", "container-after-upgrade"}},
		"NRI":           {"", []string{"nri"}, []string{"container", "container-after-upgrade"}},
		"DRA":           {"", []string{"dra"}, []string{"dra"}},
	} {
		t.Run(mode, func(t *testing.T) {
			server, controller := operatorCluster(t)
			out, err := kubeApply(t, server, append([]byte(c.provided), kubeRender(t, "agent", c.components...)...))
			require.NoError(t, err, out)
			get := func(kind, field string) []string {
				out, err := kubeCommand(t, append(server, "--namespace=otelcol-gpu", "get", kind, "--output=jsonpath={.items[*]."+field+"}")...).Output()
				require.NoError(t, err)
				return strings.Fields(string(out))
			}
			// GpuCollectorUnavailable pages for each node that is to have a pod and has none that is ready.
			controller.until("the pods to be scheduled", func() bool {
				nodes := get("pods", "spec.nodeName")
				return len(nodes) > 0 && slices.Equal(get("daemonsets", "status.desiredNumberScheduled"), []string{fmt.Sprint(len(nodes))})
			})
			assert.ElementsMatch(t, c.nodes, get("pods", "spec.nodeName"))
			if mode == "DRA" {
				assert.Equal(t, []string{"true"}, get("resourceclaims", "status.allocation.devices.results[*].adminAccess"))
			}
		})
	}
}
