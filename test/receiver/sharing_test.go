package receiver_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelcol-gpu/otelcol-gpu/internal/allocation/kubelettest"
)

// onlyTrain leaves one process, that of the pod ml/train, at work on GPU 0.
const onlyTrain = "[process 4102-4108 on 0-7]\nremove = true\n[process 4101 on 1-7]\nremove = true\n"

// startOnKubelet starts a receiver on a node with these pods. One named train has PID 4101, whose environment is erased.
func startOnKubelet(t *testing.T, scenario, overlay string, pods ...kubelettest.Pod) (*running, *kubelettest.Node) {
	t.Helper()
	files := inPod()
	files["proc/4101/environ"] = "\x00\x00\x00\x00"
	root, config := hostWith(t, files)
	for i := range pods {
		if pods[i].Name == "train" {
			pods[i].UID = podUID
		}
	}
	node := kubelettest.New(t, root)
	node.Run(pods...)
	node.ServePodResources()
	return start(t, scenario, overlay, config), node
}

// expectShares checks the part of a GPU's time that each pod is billed from here on. The rest must be unallocated.
func (r *running) expectShares(gpu string, shares map[string]float64) batch {
	r.t.Helper()
	const held = "nvidia.gpu.workload.gpu.time "
	r.until("the pods' counters", func(b batch) bool {
		for pod := range shares {
			if !b.has(held + pod) {
				return false
			}
		}
		return true
	})
	first, last := r.skip(2), r.skip(2) // A counter's first interval is added to its second.
	growth := func(selector string) (sum float64) {
		for _, p := range last.find(selector) {
			sum += p.value()
		}
		for _, p := range first.find(selector) {
			sum -= p.value()
		}
		return sum
	}
	unallocated := growth("nvidia.gpu.unallocated.time " + gpu)
	all, rest := growth(held+gpu)+unallocated, 1.0
	for pod, share := range shares {
		assert.InDelta(r.t, share, growth(held+pod+" "+gpu)/all, 1e-6, pod)
		rest -= share
	}
	assert.InDelta(r.t, rest, unallocated/all, 1e-6, "unallocated")
	return last
}

func (r *running) expectNoSecret() {
	r.t.Helper()
	for _, b := range r.seen {
		text, err := new(pmetric.ProtoMarshaler).MarshalMetrics(b.metrics)
		require.NoError(r.t, err)
		assert.NotContains(r.t, string(text), kubelettest.Secret)
	}
	assert.Zero(r.t, r.logged(kubelettest.Secret))
}

func TestDRAClaimWithNoProcessIsHeldAndIdle(t *testing.T) {
	r, _ := startOnKubelet(t, "h100x8", onlyTrain,
		kubelettest.Pod{Name: "idle", Claims: []kubelettest.Claim{{Name: "idle-gpu", Device: "gpu-4"}}},
		kubelettest.Pod{Name: "dcgm", Claims: []kubelettest.Claim{{Name: "watch", Device: "gpu-4", Admin: true}}})
	b := r.expectShares(x8(6), map[string]float64{"idle": 1}) // by minor number
	b.expect(t, figures{"nvidia.gpu.workload.allocation idle": 1, "nvidia.gpu.workload.busy.time idle": 0, "nvidia.gpu.workload.utilization idle": 0})
	assert.Equal(t, "uid-idle", b.one(t, "nvidia.gpu.workload.gpu.time idle").resource["k8s.pod.uid"])
	b.expectNone(t, "* dcgm")
	r.expectNoSecret()
}

func TestDRAClaimHoldsAMIGDevice(t *testing.T) {
	const mig = "MIG-51a01100-0000-4000-8000-000000000001"
	r, _ := startOnKubelet(t, "h100-mig", "",
		kubelettest.Pod{Name: "idle", Claims: []kubelettest.Claim{{Name: "c", Device: "gpu-0-mig-2g20gb-14-0", MIG: mig}}})
	const held = "nvidia.gpu.workload.gpu.time idle " + mig
	r.until("the claim", func(b batch) bool { return b.has(held) })
	r.next()
	assert.InDelta(t, 2.0/7, r.growth(held), 0.03)
}

func TestKAIsTenantIsBilledItsShareAndThePlaceholderNothing(t *testing.T) {
	r, node := startOnKubelet(t, "h100x8", onlyTrain,
		kubelettest.Placeholder("a", x8(0)), kubelettest.Tenant("train", "a", "0.25"), kubelettest.Tenant("idle", "a", "0.5"))
	r.expectShares(x8(0), map[string]float64{"train": 1}).expectNone(t, "* idle")
	assert.Equal(t, 1, r.logged("Pods API"))

	node.ServePods()
	b := r.expectShares(x8(0), map[string]float64{"train": 0.25, "idle": 0.5})
	assert.True(t, b.has("nvidia.gpu.workload.memory.limit train kai"))
	for _, b := range r.seen {
		b.expectNone(t, "* kai-resource-reservation")
	}
	r.expectNoSecret()
}

func TestHAMiPodKeepsItsShareWithNoEnvironmentAndThroughABadCheckpoint(t *testing.T) {
	r, node := startOnKubelet(t, "h100x8", onlyTrain,
		kubelettest.HAMi("train", x8(5)+"-0", x8(0), "20000m", "40"), kubelettest.HAMi("idle", x8(5)+"-1", x8(0), "1000m", "10"))
	shares := map[string]float64{"train": 0.4, "idle": 0.1}
	before := r.expectShares(x8(0), shares)
	before.expect(t, figures{
		"nvidia.gpu.workload.memory.limit train hami": 20000 * mib, "nvidia.gpu.workload.compute.limit train hami": 0.4,
		"nvidia.gpu.workload.memory.limit idle hami": 1000 * mib,
	})
	before.expectNone(t, "nvidia.gpu.workload.gpu.time "+x8(5))

	node.Write(kubelettest.DeviceCheckpoint, fmt.Appendf(nil, `{"Version": 2, "Entries": [%q]}`, kubelettest.Secret))
	r.until("the warning", func(batch) bool { return r.logged("checkpoint") > 0 })
	require.NoError(t, os.Truncate(node.Path(kubelettest.DeviceCheckpoint), 1<<36))
	after := r.expectShares(x8(0), shares)
	for _, p := range before.find("hw.power", "hw.energy", "hw.temperature", "hw.gpu.memory.*", "hw.gpu.utilization", "hw.status") {
		_, kept := after.values()[p.series()]
		assert.True(t, kept, p.series())
	}
	assert.Equal(t, 1, r.logged("checkpoint"))
	r.expectNoSecret()
}

func TestPodHasTheEnergyOfAProcessInItsSandboxOrOfOneWithNoName(t *testing.T) {
	for name, cgroup := range map[string]string{
		"in the pause container": "0::/kubepods/pod" + podUID + "/" + strings.Repeat("ab", 32) + "\n", "not identified": "",
	} {
		t.Run(name, func(t *testing.T) {
			root, config := hostWith(t, map[string]string{
				"proc/4101/cgroup": cgroup,
				"var/log/pods/ml_train_" + podUID + "/main/0.log": "", "var/log/pods/ml_train_" + podUID + "/proxy/0.log": "",
			})
			if cgroup == "" {
				require.NoError(t, os.RemoveAll(root+"/proc/4101"))
			}
			node := kubelettest.New(t, root)
			node.Run(kubelettest.Pod{Name: "train", UID: podUID, IDs: []string{x8(0)}, Sidecars: []string{"proxy"}})
			node.ServePodResources()
			r := start(t, "h100x8", onlyTrain, config)
			first, last := r.expectShares(x8(0), map[string]float64{"train": 1}), r.skip(2)
			joules := func(selector string) float64 { return last.one(t, selector).value() - first.one(t, selector).value() }
			assert.InEpsilon(t, joules("hw.energy "+x8(0)), joules("nvidia.gpu.workload.energy ml/train/main"), 1e-6)
		})
	}
}
