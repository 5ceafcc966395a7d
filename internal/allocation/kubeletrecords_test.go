package allocation

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otelcol-gpu/otelcol-gpu/internal/allocation/kubelettest"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
)

type (
	testPod = kubelettest.Pod
	// holders has what each pod's container has of a device, as describeAllocation gives it.
	holders = map[string]string
)

func podGPU(index int) string { return fmt.Sprintf("GPU-51a08100-0000-4000-8000-%012d", index) }

// kubeNode has eight GPUs of 8,000 MiB, whose minor numbers run against their indexes.
type kubeNode struct {
	*kubelettest.Node
	tb       testing.TB
	records  *kubeletRecords
	log      *zap.Logger
	warnings *observer.ObservedLogs
	gpus     []device.Device
	now      time.Time
}

func newKubeNode(tb testing.TB, pods ...testPod) *kubeNode {
	tb.Helper()
	core, warnings := observer.New(zap.DebugLevel)
	n := &kubeNode{Node: kubelettest.New(tb, ""), tb: tb, log: zap.New(core), warnings: warnings, now: time.Unix(1e9, 0)}
	n.records = newKubeletRecords(proc.Root(n.Root), n.Path(kubelettest.PodResourcesSocket), n.log)
	for i := range 8 {
		var readings device.ResultWriter
		readings.Put(device.MemoryTotal, 8000<<20)
		n.gpus = append(n.gpus, device.Device{
			Identity: device.Identity{Key: device.Key(podGPU(i)), UUID: podGPU(i), Index: i, Minor: device.Some(7 - i)},
			Result:   readings.Result(),
		})
	}
	n.Run(pods...)
	tb.Cleanup(func() { assert.NotContains(tb, fmt.Sprint(warnings.All()), kubelettest.Secret) })
	return n
}

func (n *kubeNode) answer() *kubeletAnswer {
	return n.records.answer(n.tb.Context(), n.Listed(), n.now)
}

func (n *kubeNode) holders(gpu int) holders { return n.holdersOf(&n.gpus[gpu]) }

func (n *kubeNode) holdersOf(dev *device.Device) holders {
	found := holders{}
	for _, given := range n.answer().Of(dev, n.gpus) {
		name := strings.TrimSuffix(given.Workload.Pod+"/"+given.Workload.Container, "/main")
		require.NotContains(n.tb, found, name)
		found[name] = describeAllocation(&given)
	}
	return found
}

// describeAllocation gives the share and the limits, as in "0.3, hami 2000 MiB, hami 30%", or "whole".
func describeAllocation(given *Allocation) string {
	text := "whole"
	if share, ok := given.Share.Get(); ok {
		text = fmt.Sprintf("%.4g", share)
	}
	if limit, ok := given.Quota.MemoryLimit.Get(); ok {
		text += fmt.Sprintf(", %s %.0f MiB", limit.Source, limit.Value/(1<<20))
	}
	if limit, ok := given.Quota.ComputeLimit.Get(); ok {
		text += fmt.Sprintf(", %s %.4g%%", limit.Source, 100*limit.Value)
	}
	return text
}

func (n *kubeNode) standing(pod string) Standing {
	return n.answer().Standing(&device.WorkloadIdentity{PodNames: device.PodNames{Namespace: "ml", Pod: pod, Container: "main"}})
}

func TestUnusableCheckpointGivesOneWarningAndCostsOnlyItsOwnPods(t *testing.T) {
	pods := []testPod{
		{Name: "plain", Resource: "nvidia.com/pgpu", IDs: []string{podGPU(0)}},
		kubelettest.HAMi("hami", podGPU(1)+"-0", podGPU(1), "2000m", "0"),
		{Name: "dra", Claims: []kubelettest.Claim{{Name: "c", Device: "gpu-5"}}},
	}
	writing := func(text string) func(*kubeNode, string) error {
		return func(n *kubeNode, file string) error { n.Write(file, []byte(text)); return nil }
	}
	faults := map[string]func(n *kubeNode, file string) error{
		"absent":          func(n *kubeNode, file string) error { return os.Remove(n.Path(file)) },
		"huge":            func(n *kubeNode, file string) error { return os.Truncate(n.Path(file), 1<<36) },
		"cut short":       func(n *kubeNode, file string) error { return os.Truncate(n.Path(file), 100) },
		"empty":           writing(""),
		"unknown version": writing(`{"v9": {"claims": "` + kubelettest.Secret + `"}}`),
		"other types":     writing(`{"v2": "` + kubelettest.Secret + `", "Data": ["` + kubelettest.Secret + `"]}`),
		"a pipe": func(n *kubeNode, file string) error {
			require.NoError(t, os.Remove(n.Path(file)))
			return syscall.Mkfifo(n.Path(file), 0o600)
		},
	}
	for file, pod := range map[string]string{kubelettest.DeviceCheckpoint: "hami", kubelettest.DRACheckpoint: "dra"} {
		for name, spoil := range faults {
			t.Run(pod+"/"+name, func(t *testing.T) {
				n := newKubeNode(t, pods...)
				for outage := 1; outage <= 2; outage++ {
					require.Equal(t, HasDevices, n.standing(pod))
					require.NoError(t, spoil(n, file))
					want := map[string]Standing{"plain": HasDevices, "hami": HasDevices, "dra": HasDevices}
					want[pod] = Unresolved
					for name, standing := range want {
						assert.Equal(t, standing, n.standing(name), name)
					}
					require.Equal(t, outage, n.warnings.Len())
					n.Run(pods...)
				}
				assert.Contains(t, fmt.Sprint(n.warnings.All()[0].ContextMap()), file)
			})
		}
	}
}

func TestBlockedCheckpointIsWaitedForOnceAndGivesOneWarning(t *testing.T) {
	n := newKubeNode(t, kubelettest.HAMi("hami", podGPU(1)+"-0", podGPU(1), "2000m", "0"))
	synctest.Test(t, func(t *testing.T) {
		n.tb = t
		hang := make(chan struct{})
		err := onSocket(t.Context(), n.Path(kubelettest.DeviceCheckpoint), func() error { <-hang; return nil })
		require.ErrorIs(t, err, errSocketBlocked)
		blocked := time.Now()
		for range 3 {
			assert.Equal(t, Unresolved, n.standing("hami"))
		}
		assert.Zero(t, time.Since(blocked))
		assert.Equal(t, 1, n.warnings.Len())

		close(hang)
		synctest.Wait()
		assert.Equal(t, HasDevices, n.standing("hami"))
	})
}

func TestRecordsThatNoPodNeedsAreNotMissed(t *testing.T) {
	n := newKubeNode(t, testPod{Name: "plain", IDs: []string{podGPU(0)}}, testPod{Name: "web"})
	require.NoError(t, os.RemoveAll(n.Path("var")))
	assert.Equal(t, holders{"plain": "whole"}, n.holders(0))
	assert.Equal(t, HasNoDevice, n.standing("web"))
	assert.Equal(t, NotListed, n.standing("gone"))
	assert.Empty(t, n.warnings.All())
}

func TestCheckpointIsParsedOnlyWhenItHasChanged(t *testing.T) {
	n, parses := newKubeNode(t), 0
	file := checkpoint[string]{path: n.Path("file"), parse: func(text []byte) (string, error) { parses++; return string(text), nil }}
	for i, text := range []string{"one", "two"} {
		n.Write("file", []byte(text))
		for range 2 {
			content, err := file.load(t.Context())
			require.NoError(t, err)
			assert.Equal(t, text, content)
			assert.Equal(t, i+1, parses)
		}
	}
}

// BenchmarkKubeletRecords is what a collection spends beyond the call on the pod-resources socket, with 64 pods on eight
// GPUs, at intervals of 10 s. It includes the work of the made-up Pods API.
func BenchmarkKubeletRecords(b *testing.B) {
	var placeholders []testPod
	for gpu := range 8 {
		placeholders = append(placeholders, kubelettest.Placeholder(fmt.Sprint(gpu), podGPU(gpu)))
	}
	for _, c := range []struct {
		name   string
		others []testPod
		pod    func(name string, gpu, slot int) testPod
	}{
		{"no GPU pods", nil, func(name string, _, _ int) testPod { return testPod{Name: name} }},
		{"time-sliced", nil, func(name string, gpu, slot int) testPod {
			return testPod{Name: name, IDs: []string{fmt.Sprint(podGPU(gpu), "::", slot)}}
		}},
		{"HAMi", nil, func(name string, gpu, slot int) testPod {
			return kubelettest.HAMi(name, fmt.Sprint(podGPU(gpu), "-", slot), podGPU(gpu), "1000m", "10")
		}},
		{"DRA", nil, func(name string, gpu, _ int) testPod {
			return testPod{Name: name, Claims: []kubelettest.Claim{{Name: name, Device: fmt.Sprint("gpu-", gpu)}}}
		}},
		{"KAI", placeholders, func(name string, gpu, _ int) testPod { return kubelettest.Tenant(name, fmt.Sprint(gpu), "0.1") }},
	} {
		b.Run(c.name, func(b *testing.B) {
			pods := c.others
			for i := range 64 {
				pods = append(pods, c.pod(fmt.Sprint("pod-", i), i%8, i/8))
			}
			n := newKubeNode(b, pods...)
			n.ServePods()
			began := processCPU(b)
			for b.Loop() {
				n.now = n.now.Add(10 * time.Second)
				answer := n.answer()
				for i := range n.gpus {
					answer.Of(&n.gpus[i], n.gpus)
				}
			}
			b.ReportMetric((processCPU(b)-began).Seconds()*1e3/float64(b.N), "cpu-ms/op")
			require.Empty(b, n.warnings.All())
		})
	}
}

func processCPU(b *testing.B) time.Duration {
	b.Helper()
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
