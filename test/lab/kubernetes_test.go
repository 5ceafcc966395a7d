//go:build lab

package lab

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// deploy applies deploy/kubernetes/agent with these components, and waits for its new pod.
func deploy(t *testing.T, components ...string) collector {
	t.Helper()
	dir := t.TempDir()
	kustomization := "resources: [agent]\ncomponents:\n"
	for _, name := range components {
		kustomization += "  - components/" + name + "\n"
	}
	write(t, dir+"/kustomization.yaml", kustomization)
	sh(t, `cp -R $1/deploy/kubernetes/. $2; kubectl apply --server-side --kustomize=$2`, checkout, dir)
	return awaitRollout(t)
}

func awaitRollout(t *testing.T) collector {
	t.Helper()
	pod := sh(t, `kubectl -n otelcol-gpu rollout status --timeout=5m daemonset/otelcol-gpu >/dev/null
		kubectl -n otelcol-gpu get pods --selector=app.kubernetes.io/name=otelcol-gpu \
			--output=jsonpath='{.items[*].metadata.name} {.items[*].status.podIP}'`)
	name, address, _ := strings.Cut(pod, " ")
	return collector{address, func(t *testing.T) string {
		t.Helper()
		return sh(t, `cat /var/log/containers/$1_*.log`, name)
	}}
}

func TestKubernetes(t *testing.T) {
	d := installDriver(t)
	startCluster(t)
	apply(t, `{apiVersion: v1, kind: Namespace, metadata: {name: ml}}`)
	busy, pid := startPod(t, "train")
	d.run(t, pid, busy)
	idle, _ := startPod(t, "idle")
	// The kubelet chose those two.
	free := slices.DeleteFunc([]int{0, 1, 2, 3}, func(gpu int) bool { return gpu == busy || gpu == idle })
	d.run(t, startUnit(t, "render", "--uid=alice"), free[0])
	d.run(t, startUnit(t, "powerless", "--property=CapabilityBoundingSet="), free[0])
	pod := deploy(t)
	const doctor = `kubectl -n otelcol-gpu exec daemonset/otelcol-gpu -- gpuwatch doctor --root-path /host`

	t.Run("SYSLOG is enough to name and bill", func(t *testing.T) {
		assert.Regexp(t, `CapBnd:\s+0000000400000000`, sh(t, `cat /proc/$(pgrep -x otelcol-gpu)/status`))
		pod.requireBilled(t, busy, "pod", "ml/train/main")
		pod.requireBilled(t, idle, "pod", "ml/idle/main")
		pod.requireBilled(t, free[0], "service", "render.service", "alice")
		pod.requireNoDetails(t, free[0], "powerless.service")
		assert.Empty(t, linesWith(pod.log(t), "\twarn\t"))
		assert.Regexp(t, `(?s)off +executables.*process-details.*profile cri-containerd.*ok +kernel log.*ok +kubelet +answers`, sh(t, doctor))
	})

	t.Run("a fatal XID fails its GPU and a forged one does not", func(t *testing.T) {
		forgeXID(t, idle)
		pod.requireFatalXID(t, busy, "ml/train/main")
	})

	t.Run("with no saved state it comes from the kernel log", func(t *testing.T) {
		// The old pod goes on writing to the folder that it has open.
		sh(t, `mv $1/state /var/lib/earlier-state; kubectl -n otelcol-gpu rollout restart daemonset/otelcol-gpu`, stateDirectory)
		pod = awaitRollout(t)
		pod.requireFailed(t, busy)
	})

	t.Run("each XID is heard once, also when the log wraps", func(t *testing.T) { pod.requireEachXIDOnce(t, idle) })

	t.Run("AppArmor denies nothing", func(t *testing.T) { assert.Empty(t, denials(t)) })

	t.Run("a fatal XID outlasts a rollout", func(t *testing.T) {
		forgetXIDs(t)
		pod = deploy(t, "process-details", "mig-monitor")
		pod.requireFailed(t, busy)
		requireOnlyVerdictsArePublic(t, busy)
		assert.Contains(t, sh(t, `$1/bin/gpuwatch history`, checkout), "XID 79", "gpuwatch on the node finds the pod's state")
	})

	t.Run("process-details and mig-monitor", func(t *testing.T) {
		pod.requireDetails(t, free[0], "render.service")
		assert.Equal(t, quotaBytes, pod.awaitGPUs(t).count("nvidia_gpu_workload_memory_limit_bytes", "ml/train/main"))
		assert.Empty(t, denials(t))
		// That is all that the NVIDIA runtime asks for the MIG monitor capability.
		process := sh(t, `cd /proc/$(pgrep -x otelcol-gpu); cat status; tr '\0' '\n' <environ`)
		assert.Regexp(t, `CapBnd:\s+0000000400280004`, process)
		assert.Contains(t, process, "NVIDIA_MIG_MONITOR_DEVICES=all")
	})

	t.Run("a service beside the pod costs only the state, which it has once the pod is gone", func(t *testing.T) {
		installQuickService(t)
		service.after(t, 1)
		pod.requireFailed(t, busy)
		assert.Len(t, linesWith(service.log(t), "another Collector is using it"), 1)
		assert.Len(t, linesWith(pod.log(t), "permission denied"), 1)

		// The cluster has no garbage collector to remove a deleted DaemonSet's pod.
		sh(t, `kubectl -n otelcol-gpu delete daemonset/otelcol-gpu; kubectl -n otelcol-gpu delete pods --all`)
		eventually(t, `[ "$(pgrep -x otelcol-gpu)" = $1 ]`, property(t, "MainPID"))
		sh(t, `systemctl restart otelcol-gpu`)
		service.requireFailed(t, busy)
	})

	t.Run("the service warns once about the kubelet", func(t *testing.T) {
		restartAfresh(t)
		service.requireBilled(t, busy, "pod", "ml/train/main")
		assert.Empty(t, service.after(t, 2).values("nvidia_gpu_workload_gpu_time_seconds_total", "ml/idle/main"))
		warnings := linesWith(service.log(t), "\twarn\t")
		require.Len(t, warnings, 1)
		assert.Contains(t, warnings[0], "the add-on kubelet")
	})

	t.Run("the service with the add-on kubelet", func(t *testing.T) {
		enableAddOn(t, "kubelet")
		service.requireBilled(t, idle, "pod", "ml/idle/main")
		assert.Empty(t, linesWith(service.log(t), "\twarn\t"))
	})
}
