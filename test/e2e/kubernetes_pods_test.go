//go:build deploy

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otelcol-gpu/otelcol-gpu/test/otlp"
	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

const (
	kubeGatewayBinary = "../../build/tools/otelcol-gateway"
	kubeQuickly       = "receivers: {nvidia_gpu: {initial_delay: 0s, collection_interval: 500ms, timeout: 20s}}"
)

// A kubeAgent is the DaemonSet's container as a plain process, with the simulated eight-GPU node.
type kubeAgent struct {
	launch
	machine *sim.Driver
	node    string // the node's root directory, of which the Collector sees only what the pod mounts
}

func newKubeAgent(t *testing.T, base, gatewayURL string, components ...string) *kubeAgent {
	t.Helper()
	pod, container := kubePodOf(t, "DaemonSet", kubeRender(t, base, components...)), t.TempDir()
	a := &kubeAgent{machine: sim.New(t, "h100x8", ""), node: t.TempDir()}
	require.NoError(t, os.CopyFS(a.node, os.DirFS(sim.HostRoot())))
	for inside, outside := range pod.hostPaths() {
		require.NoError(t, os.MkdirAll(filepath.Dir(container+inside), 0o700))
		require.NoError(t, os.Symlink(a.node+outside, container+inside))
	}
	for _, text := range pod.configs(t) {
		a.configs = append(a.configs, strings.Replace(text, "root_path: /", "root_path: "+container+"/", 1))
	}
	a.configs = append(a.configs, "receivers: {nvidia_gpu: {release_file: "+container+"/run/otelcol-gpu/release}}")
	env := pod.env()
	if _, sends := env["OTELCOL_GPU_OTLP_ENDPOINT"]; sends {
		env["OTELCOL_GPU_OTLP_ENDPOINT"] = gatewayURL
	}
	// Like the NVIDIA runtime, this leaves the library for the loader to find.
	a.env = append(a.machine.Env(), "LD_LIBRARY_PATH="+filepath.Dir(sim.Library(t)))
	for name, value := range env {
		a.env = append(a.env, name+"="+value)
	}
	return a
}

func (a *kubeAgent) start(t *testing.T, configs ...string) *collector {
	t.Helper()
	l := a.launch
	l.configs = slices.Concat(l.configs, configs)
	return start(t, l)
}

func (a *kubeAgent) write(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(a.node+path), 0o700))
	require.NoError(t, os.WriteFile(a.node+path, []byte(text), 0o600))
}

// kubeAwait waits until a page has that many lines that match.
func kubeAwait(c *collector, url string, lines int, pattern string) {
	c.t.Helper()
	line := regexp.MustCompile("(?m)^" + pattern + "$")
	c.until(pattern, func() bool { return len(line.FindAllString(c.get(url), -1)) == lines })
}

func TestDeployKubernetesConfigsValidate(t *testing.T) {
	backend := newSink(t).httpURL
	for _, base := range []string{"agent", "gateway"} {
		a := newKubeAgent(t, base, backend)
		a.command = "validate"
		assert.Zero(t, a.start(t).wait(), base)
	}
	_, gateway := newKubeMockAPI(t, nil).gateway(t, backend)
	assert.Zero(t, gateway("validate").wait())
}

func TestDeployKubernetesAgentCollects(t *testing.T) {
	const uid = "0f3c9a52-7d41-4b6e-9a08-5c2e1d7b3f64"
	a, id := newKubeAgent(t, "agent", ""), strings.Repeat("ab", 32)
	// From a pod's own cgroup namespace, another pod's path climbs out of the root.
	a.write(t, "/proc/4101/cgroup", "0::/../../kubepods-burstable-pod"+strings.ReplaceAll(uid, "-", "_")+".slice/cri-containerd-"+id+".scope\n")
	a.write(t, "/var/log/containers/train-0_ml_main-"+id+".log", "")
	a.write(t, "/var/log/pods/ml_train-0_"+uid+"/main/0.log", "")
	const device = "devices/pci0000:17/0000:18:00.0"
	a.write(t, "/sys/"+device+"/vendor", "0x10de\n")
	a.write(t, "/sys/"+device+"/class", "0x030200\n")
	require.NoError(t, os.MkdirAll(a.node+"/sys/bus/pci/devices", 0o700))
	require.NoError(t, os.Symlink("../../../"+device, a.node+"/sys/bus/pci/devices/0000:18:00.0"))

	c := a.start(t, kubeQuickly)
	kubeAwait(c, c.metricsURL, 8, `hw_power_watts\{.*host_name="gpu-node-1".*`)
	kubeAwait(c, c.metricsURL, 8, `nvidia_gpu_workload_memory_usage_bytes\{.*nvidia_gpu_workload_id="ml/train-0/main".*`)
	kubeAwait(c, c.metricsURL, 1, `nvidia_gpu_pci_device_count\S* 1`)
	kubeAwait(c, c.metricsURL, 1, `system_memory_limit_bytes\{.*host_name="gpu-node-1".*`)
	c.get(c.telemetryURL)
	c.stop()
}

func TestDeployKubernetesProbesPassWithASickDriver(t *testing.T) {
	for state, fault := range map[string]string{"not_loaded": "DRIVER_NOT_LOADED", "unresponsive": "hang", "version_mismatch": "LIB_RM_VERSION_MISMATCH"} {
		t.Run(state, func(t *testing.T) {
			a := newKubeAgent(t, "agent", "")
			a.machine.Overlay("[driver]\nfault.nvmlInit* = " + fault)
			c := a.start(t, kubeQuickly, "receivers: {nvidia_gpu: {timeout: 250ms}}")
			kubeAwait(c, c.metricsURL, 1, `nvidia_gpu_driver_status\S*"`+state+`"\S* 1`)
			c.get(c.healthURL)
			c.stop()
		})
	}
}

func TestDeployKubernetesAgentEndsAfterADriverUpgrade(t *testing.T) {
	a := newKubeAgent(t, "agent", "")
	c := a.start(t, kubeQuickly)
	kubeAwait(c, c.metricsURL, 8, `hw_power_watts\{.*`)
	a.write(t, "/run/otelcol-gpu/release", "")
	c.until("the release", func() bool { return a.machine.Stats().Inits == 0 })
	c.get(c.healthURL)
	a.machine.Overlay(mismatch)
	require.NoError(t, os.Remove(a.node+"/run/otelcol-gpu/release"))
	assert.Zero(t, c.wait())
	assert.Contains(t, c.log(), "exit_on_driver_upgrade")
}

func TestDeployKubernetesDCGMCollectsAndEndsAfterADriverUpgrade(t *testing.T) {
	a, id := newKubeAgent(t, "agent", "", "dcgm-compat"), strings.Repeat("ab", 32)
	a.machine.Overlay("[process 4102-4108 on 0-7]\nremove = true")
	a.write(t, "/proc/4101/cgroup", "0::/kubepods/pod6f1c2b3a-0000-4000-8000-000000000001/"+id+"\n")
	a.write(t, "/var/log/containers/train-0_ml_main-"+id+".log", "")
	c := a.start(t, kubeQuickly)
	kubeAwait(c, c.metricsURL, 8, `DCGM_FI_DEV_POWER_USAGE\{.*hostname="gpu-node-1".*pod="train-0".*`)
	c.get(c.healthURL)

	a.write(t, "/run/otelcol-gpu/release", "")
	c.until("the release", func() bool { return a.machine.Stats().Inits == 0 })
	a.machine.Overlay(mismatch)
	require.NoError(t, os.Remove(a.node+"/run/otelcol-gpu/release"))
	assert.Zero(t, c.wait())
	assert.Contains(t, c.log(), "exit_on_driver_upgrade")
}

// kubeCollections returns when GPU 0's power was read, in the order of the batches.
func kubeCollections(batches ...pmetric.Metrics) (times []time.Time) {
	for _, batch := range batches {
		for _, resource := range batch.ResourceMetrics().All() {
			if otlp.Texts(resource.Resource().Attributes())["nvidia.gpu.index"] != "0" {
				continue
			}
			for _, metric := range resource.ScopeMetrics().At(0).Metrics().All() {
				if metric.Name() == "hw.power" {
					times = append(times, metric.Gauge().DataPoints().At(0).Timestamp().AsTime())
				}
			}
		}
	}
	return times
}

func TestDeployKubernetesGatewayLosesNothingInAnOutageAndACrash(t *testing.T) {
	s, direct := newSink(t), newSink(t)
	url, run := newKubeMockAPI(t, nil).gateway(t, s.httpURL)
	gateway := run()
	gateway.get(gateway.healthURL)
	a := newKubeAgent(t, "gateway", url)
	// A second exporter, past the gateway, says which collections there were.
	agent := a.start(t, kubeQuickly, "exporters: {otlp_http/direct: {endpoint: "+direct.httpURL+", sending_queue: {enabled: false}}}\n"+
		"service: {pipelines: {metrics/gpu: {exporters: [otlp_http, otlp_http/direct]}}}")
	more := func() {
		goal := len(direct.metrics.all()) + 6
		agent.until("more collections", func() bool { return len(direct.metrics.all()) >= goal })
	}
	gateway.batchWith(s, "the GPUs", named("hw.power"))

	s.down.Store(true)
	a.machine.Overlay("[gpu 3]\nxid.a = 79")
	more()
	gateway.signal(os.Kill)
	gateway.wait()
	more()
	made := kubeCollections(direct.metrics.all()...)
	require.GreaterOrEqual(t, len(made), 12)
	require.Empty(t, s.records("nvidia.gpu.xid"))

	s.down.Store(false)
	gateway = run()
	gateway.recordWith(s, "nvidia.gpu.xid", map[string]string{"nvidia.gpu.xid.code": "79", "host.name": "gpu-node-1"})
	gateway.until("every collection", func() bool {
		arrived := kubeCollections(s.metrics.all()...)
		return !slices.ContainsFunc(made, func(at time.Time) bool { return !slices.Contains(arrived, at) })
	})
}

func TestDeployKubernetesAgentStaysWholeWhileTheGatewaysAreDown(t *testing.T) {
	s, node := newSink(t), crowdedNode(t)
	s.down.Store(true)
	a := newKubeAgent(t, "gateway", s.httpURL)
	a.env = append(a.env, node.env...)
	requireWholeThroughOutage(t, a.start(t, node.config, quickOutage), s)
}

// A kubeRequest is one export as it crossed the network.
type kubeRequest struct {
	batch        pmetric.Metrics
	raw, gzipped int
}

func kubeReadRequest(body io.Reader) (kubeRequest, error) {
	gzipped, err := io.ReadAll(body)
	if err != nil {
		return kubeRequest{}, err
	}
	raw, err := otlp.Gunzip(gzipped)
	if err != nil {
		return kubeRequest{}, err
	}
	batch, err := new(pmetric.ProtoUnmarshaler).UnmarshalMetrics(raw)
	return kubeRequest{batch, len(raw), len(gzipped)}, err
}

func TestDeployKubernetesVolumeIsAsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/kubernetes.md")
	require.NoError(t, err)
	for row, config := range map[string]string{
		"GPU metrics": "",
		"GPU metrics without processes": `receivers: {nvidia_gpu: {metrics: {
			nvidia.gpu.process.cpu.time: {enabled: false}, nvidia.gpu.process.host_memory.usage: {enabled: false},
			nvidia.gpu.process.memory.usage: {enabled: false}, nvidia.gpu.process.utilization: {enabled: false}}}}`,
	} {
		t.Run(row, func(t *testing.T) {
			t.Parallel()
			var mu sync.Mutex
			var gpu, host []kubeRequest
			gateway := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				if r.URL.Path != "/v1/metrics" {
					return
				}
				request, err := kubeReadRequest(r.Body)
				if !assert.NoError(t, err) {
					return
				}
				mu.Lock()
				defer mu.Unlock()
				if len(kubeCollections(request.batch)) > 0 {
					gpu = append(gpu, request)
				} else if slices.ContainsFunc(points(t, request.batch), named("system.cpu.utilization")) {
					host = append(host, request)
				}
			}))
			t.Cleanup(gateway.Close)
			c := newKubeAgent(t, "gateway", gateway.URL).start(t, config,
				"receivers: {nvidia_gpu: {collection_interval: 2s, timeout: 20s}, host_metrics: {collection_interval: 2s}}")
			// The first collections lack the figures that need two readings.
			c.until("four collections", func() bool {
				mu.Lock()
				defer mu.Unlock()
				return len(gpu) >= 4 && len(host) > 0
			})
			c.stop()
			gateway.Close()

			const nodes, interval = 10000 / 8, 10
			r := gpu[3]
			series := r.batch.DataPointCount()
			t.Logf("a node: %d series, %d bytes, %d with gzip", series, r.raw, r.gzipped)
			t.Logf("10,000 GPUs: %d series, %d points/s, %.1f MB/s, %.1f MB/s with gzip",
				series*nodes, series*nodes/interval, float64(r.raw)*nodes/interval/1e6, float64(r.gzipped)*nodes/interval/1e6)
			perCPU := 0
			for _, p := range points(t, host[0].batch) {
				if p.attributes["cpu"] == "cpu0" {
					perCPU++
				}
			}
			t.Logf("this machine's host metrics: %d series, %d for each logical CPU", host[0].batch.DataPointCount(), perCPU)

			cell := regexp.MustCompile(fmt.Sprintf(`(?m)^\| %s \| ([\d,]+) \|`, row)).FindSubmatch(page)
			require.NotNil(t, cell, "docs/kubernetes.md has no row for this")
			documented, err := strconv.Atoi(strings.ReplaceAll(string(cell[1]), ",", ""))
			require.NoError(t, err)
			assert.InEpsilon(t, series, documented, 0.05)
		})
	}
}

func TestDeployKubernetesAgentWithoutMIGMonitorLacksOnlyTheGPUsMemory(t *testing.T) {
	a := newKubeAgent(t, "agent", "")
	names := func(overlay string) (names []string, log string) {
		a.env = slices.Concat(a.env, sim.New(t, "h100-mig", overlay).Env())
		c := a.start(t, kubeQuickly)
		kubeAwait(c, c.metricsURL, 1, `hw_status\{.*hw_state="ok".*\} 1`)
		energy := regexp.MustCompile(`nvidia_gpu_workload_energy_joules_total\{.*slurm_job.*\} [1-9]\d{2,}`)
		c.until("a job's bill", func() bool { return energy.MatchString(c.get(c.metricsURL)) })
		for _, name := range regexp.MustCompile(`(?m)^# TYPE ((?:hw|nvidia)_\w+)`).FindAllStringSubmatch(c.get(c.metricsURL), -1) {
			names = append(names, name[1])
		}
		c.stop()
		return names, c.log()
	}
	all, _ := names("")
	// nvml.h says that these need privileges when they are asked of a GPU in MIG mode.
	left, log := names("[gpu 0]\nfault.nvmlDeviceGetMemoryInfo* = NO_PERMISSION\nfault.nvmlDeviceGetBAR1MemoryInfo = NO_PERMISSION\n" +
		"fault.nvmlDeviceGetComputeRunningProcesses* = NO_PERMISSION\nfault.nvmlDeviceGetGraphicsRunningProcesses* = NO_PERMISSION\n" +
		"fault.nvmlDeviceGetMPSComputeRunningProcesses* = NO_PERMISSION")
	lost := slices.DeleteFunc(all, func(name string) bool { return slices.Contains(left, name) })
	t.Log(lost)
	require.NotEmpty(t, lost)
	for _, name := range lost {
		assert.Regexp(t, "memory|bar1", name)
	}
	assert.Equal(t, 1, strings.Count(log, "add-on mig-monitor"))
}
