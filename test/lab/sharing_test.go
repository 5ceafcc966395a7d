//go:build lab

package lab

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// idlePod is the pod ml/NAME, whose container main sleeps with these resources. The rest is added to its spec.
func idlePod(name, resources, rest string) string {
	return fmt.Sprintf(`---
{apiVersion: v1, kind: Pod, metadata: {name: %s, namespace: ml}, spec: {tolerations: [{operator: Exists}],
  terminationGracePeriodSeconds: 0, containers: [{name: main, image: "sleep:lab", resources: %s}], %s}}
`, name, resources, rest)
}

func claimingPod(name, claim string) string {
	return idlePod(name, "{claims: [{name: gpu}]}", "resourceClaims: [{name: gpu, resourceClaimName: "+claim+"}]")
}

func claim(name string, admin bool) string {
	return fmt.Sprintf(`---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: %s, namespace: ml},
  spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: %s, adminAccess: %t}}]}}}
`, name, draDriver, admin)
}

// requireShares compares what each pod is billed for a GPU with all of that GPU's time, over the same collections.
func (c collector) requireShares(t *testing.T, gpu int, shares map[string]float64) {
	t.Helper()
	const held, unallocated = "nvidia_gpu_workload_gpu_time_seconds_total", "nvidia_gpu_unallocated_time_seconds_total"
	for pod := range shares {
		c.requireBilled(t, gpu, "ml/"+pod+"/main")
	}
	before, after := c.after(t, 1), c.after(t, 1)
	growth := func(name string, labels ...string) float64 {
		labels = append(labels, uuid(gpu))
		return after.sum(name, labels...) - before.sum(name, labels...)
	}
	for pod, share := range shares {
		billed := growth(held, "ml/"+pod+"/main") / (growth(held) + growth(unallocated))
		t.Logf("%s is billed %.4f of GPU %d", pod, billed, gpu)
		assert.InDelta(t, share, billed, 0.01, pod)
	}
}

// No process is on any GPU in this part.
func TestSharing(t *testing.T) {
	d := installDriver(t)
	d.add(t, "[gpu 0]\nminor = 3\n[gpu 3]\nminor = 0")
	startCluster(t)
	// HAMi's ids are slots, and this one is not of the GPU that the container gets.
	startDevicePlugin(t, "nvidia.com/vgpu", []string{uuid(0) + "-0"}, func(string) map[string]string {
		return map[string]string{"NVIDIA_VISIBLE_DEVICES": uuid(1), "CUDA_DEVICE_MEMORY_LIMIT_0": "2048m", "CUDA_DEVICE_SM_LIMIT": "30"}
	})
	startDevicePlugin(t, "nvidia.com/gpu.shared", []string{uuid(2) + "::0", uuid(2) + "::1", uuid(2) + "::2", uuid(2) + "::3"},
		func(string) map[string]string { return map[string]string{"CUDA_MPS_PIPE_DIRECTORY": "/mps/pipe"} })
	// The Collector comes first, so it sees the checkpoints appear and be replaced.
	pod := deploy(t, "kai")
	startDRAPlugin(t, "gpu-0")
	apply(t, `{apiVersion: v1, kind: Namespace, metadata: {name: ml, labels: {resource.kubernetes.io/admin-access: "true"}}}
`+claim("common", false)+claim("monitoring", true)+
		claimingPod("first", "common")+claimingPod("second", "common")+claimingPod("exporter", "monitoring")+
		idlePod("hami", "{limits: {nvidia.com/vgpu: 1}}", "")+idlePod("mps", "{limits: {nvidia.com/gpu.shared: 1}}", ""))
	sh(t, `kubectl -n ml wait --for=condition=Ready --timeout=4m pods --all || { kubectl -n ml describe pods; false; }`)

	requireBills := func(t *testing.T, c collector) {
		t.Helper()
		c.requireShares(t, 3, map[string]float64{"first": 0.5, "second": 0.5})
		c.requireShares(t, 1, map[string]float64{"hami": 0.3})
		c.requireShares(t, 2, map[string]float64{"mps": 0.25})
		p := c.awaitGPUs(t)
		assert.Equal(t, 2048<<20, p.count("nvidia_gpu_workload_memory_limit_bytes", "ml/hami/main", "hami"))
		assert.InDelta(t, 0.25, p.sum("nvidia_gpu_workload_compute_limit_ratio", "ml/mps/main", "mps"), 1e-9)
		assert.Empty(t, p.values("nvidia_gpu_workload_gpu_time_seconds_total", "ml/exporter/main"), "a claim with admin access")
		assert.Empty(t, p.values("nvidia_gpu_workload_gpu_time_seconds_total", "pod", uuid(0)))
		assert.Empty(t, linesWith(c.log(t), "checkpoint"))
	}

	t.Run("the pod bills claims and shares with SYSLOG alone", func(t *testing.T) {
		assert.Regexp(t, `CapBnd:\s+0000000400000000`, sh(t, `cat /proc/$(pgrep -x otelcol-gpu)/status`))
		requireBills(t, pod)
		assert.Empty(t, denials(t))
	})

	t.Run("the component kai keeps a tenant from changing its share", func(t *testing.T) {
		apply(t, `{apiVersion: v1, kind: Pod, metadata: {name: tenant, namespace: ml, annotations: {gpu-fraction: "0.5"}},
  spec: {schedulerName: kai-scheduler, containers: [{name: main, image: "sleep:lab"}]}}`)
		sh(t, `kubectl -n ml label pod tenant runai-gpu-group=a; kubectl -n ml label pod mps team=a`)
		for _, change := range []string{"annotate --overwrite pod tenant gpu-fraction=0.1", "annotate pod tenant gpu-fraction-", "label pod mps runai-gpu-group=a"} {
			out, err := try(`kubectl -n ml ` + change)
			require.Error(t, err, change)
			assert.Contains(t, out, "is billed and cannot be changed")
		}
	})

	t.Run("the service does the same with the add-on kubelet", func(t *testing.T) {
		sh(t, `kubectl -n otelcol-gpu delete daemonset/otelcol-gpu; kubectl -n otelcol-gpu delete pods --all`)
		eventually(t, `! pgrep -x otelcol-gpu`)
		installQuickService(t)
		enableAddOn(t, "kubelet")
		requireBills(t, service)
	})
}
