//go:build deploy

package e2e

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/otelcol-gpu/otelcol-gpu/internal/network/networktest"
	"github.com/otelcol-gpu/otelcol-gpu/internal/pcie/pcietest"
	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

const (
	fleetGPU = "GPU-51a08100-0000-4000-8000-00000000000" // and the index
	fleetPod = "ml/train/main"

	// fleetSteady makes the eight GPUs constant. Each has five holders, of which the pod and the Slurm job work.
	fleetSteady = `
[gpu 0-7]
utilization.gpu = 50
utilization.memory = 20
memory.used = 40000 MiB
power = 400000
temperature = 60
temperature.memory = 55
temperature.margin = 25
clock.reasons = 0
clock.graphics = 1980
clock.sm = 1980
field.74 = 0
field.138 = counter(0, 1000)
field.139 = counter(0, 1000)
gpm.1 = 50
gpm.2 = 40
gpm.5 = 30
gpm.10 = 20
[gpu 1]
clock.reasons = 4
field.74 = counter(0, 1e9)
# Blackwell's and Grace's counters, which saves a host of those.
[gpu 4]
field.170 = 5
field.220 = 0xFFF
field.231 = 0
[process 4101-4108 on 0-7]
memory = 512 MiB
utilization.sm = 0
[process 4101 on 0-7]
utilization.sm = 30
[process 4102 on 0-7]
utilization.sm = 20
`
	fleetRemapping = "[gpu 0]\nremapped.corrected = 0\nremapped.uncorrected = 0\nremapped.failed = 0\nremapped.pending = "
	fleetPodEnds   = "[process 4101 on 0-7]\nremove = true\n"
	fleetFaults    = `
[gpu 0]
temperature.margin = 2
clock.reasons = 32
[gpu 1]
power = 690000
memory.used = 79000 MiB
[gpu 2]
remapped.pending = 1
[gpu 3]
fault.* = GPU_IS_LOST
[gpu 5]
xid.a = 79
[gpu 7]
remove = true
[process 4105 on 4]
memory = 2400 MiB
utilization.sm = 29
`
	fleetLinkFaults = `
[gpu 4]
field.163.11 = counter(0, 500)
field.220.4 = 0x30F
field.231 = 1
field.94 = 10
[gpu 6]
nvlink.state.7 = 0
`
)

func TestDeployPrometheusConfigAndAlerts(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{
		{"check", "config", "--lint=all", "--lint-fatal", fleetRulesDir + "prometheus.yml"},
		{"test", "rules", fleetRulesDir + "alerts_test.yml", fleetRulesDir + "links_test.yml", fleetRulesDir + "jobs_test.yml"},
	} {
		out, err := exec.Command("../../build/tools/promtool", args...).CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	tests := readFile(t, fleetRulesDir+"alerts_test.yml") + readFile(t, fleetRulesDir+"links_test.yml") + readFile(t, fleetRulesDir+"jobs_test.yml")
	docs := readFile(t, "../../docs/alerts.md")
	for _, rule := range fleetRules(t, "alerts.yml") {
		assert.Contains(t, tests, fmt.Sprintf("alertname=%q", rule.Alert))
		assert.Contains(t, docs, fmt.Sprintf("| `%s` | %s |", rule.Alert, rule.Labels["severity"]))
		assert.NotEmpty(t, rule.Annotations["summary"], rule.Alert)
		assert.NotEmpty(t, rule.Annotations["action"], rule.Alert)
	}
}

// Two users of a service are each billed three GPU-hours. Bob never works. Ann works three quarters of the time,
// which is not measured from minute 62 to 118, so 24 whole windows of hers are left.
func TestDeployUnmeasuredTimeIsNotIdle(t *testing.T) {
	rules, err := filepath.Abs(fleetRulesDir + "recording.yml")
	require.NoError(t, err)
	queries, file := fleetQueries(t), filepath.Join(t.TempDir(), "idle_test.yml")
	require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, `
rule_files: [%[1]q]
tests:
  - interval: 10s
    input_series:
      - {series: 'nvidia_gpu_workload_gpu_time_seconds_total{%[2]s, user_name="ann"}', values: 0+10x1080}
      - {series: 'nvidia_gpu_workload_busy_time_seconds_total{%[2]s, user_name="ann"}', values: 0+7.5x372 stale _x334 2790+7.5x372}
      - {series: 'nvidia_gpu_workload_gpu_time_seconds_total{%[2]s, user_name="bob"}', values: 0+10x1080}
      - {series: 'nvidia_gpu_workload_busy_time_seconds_total{%[2]s, user_name="bob"}', values: 0x1080}
    promql_expr_test:
      - eval_time: 3h
        expr: 'round(60 * sum by (user_name) (%[3]s))'
        exp_samples: &minutes [{labels: '{user_name="ann"}', value: 30}, {labels: '{user_name="bob"}', value: 180}]
      - eval_time: 3h
        expr: 'round(60 * sum by (user_name) (%[4]s))'
        exp_samples: *minutes
      - eval_time: 3h
        expr: 'round(100 * max by (user_name) (max_over_time(gpu_workload:idle:rate5m[3h])))'
        exp_samples: [{labels: '{user_name="ann"}', value: 25}, {labels: '{user_name="bob"}', value: 100}]
`, rules, `host_name="a", hw_id="GPU-0", nvidia_gpu_workload_kind="service", nvidia_gpu_workload_id="hub.service"`,
		queries["workloads.md 7"], queries["panel GPU-hours held without work A"]), 0o600))
	out, err := exec.Command("../../build/tools/promtool", "test", "rules", file).CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func TestDeployPrometheusGetsOTLPInOrder(t *testing.T) {
	for _, file := range []string{otlpOverlay, fleetRulesDir + "collector-otlp.yaml"} {
		var config struct {
			Exporters map[string]struct {
				Queue map[string]any `yaml:"sending_queue"`
			}
		}
		require.NoError(t, yaml.Unmarshal([]byte(readFile(t, file)), &config))
		assert.Equal(t, 1, config.Exporters["otlp_http"].Queue["num_consumers"], file)
	}
}

func TestDeployDashboardIsCurrent(t *testing.T) {
	cmd := exec.Command("go", "-C", "../../deploy/grafana", "run", ".")
	cmd.Stderr = os.Stderr
	generated, err := cmd.Output()
	require.NoError(t, err)
	assert.Equal(t, string(generated), readFile(t, fleetDashboard), "run make dashboard")
}

// Three hosts feed two servers, one by OTLP and one by scraping. Every check is made on both.
func TestDeployFleet(t *testing.T) {
	dir, err := filepath.Abs(fleetRulesDir)
	require.NoError(t, err)
	rules := fmt.Sprintf("global: {evaluation_interval: 1s}\nrule_files: [%q, %q]\n", dir+"/recording.yml", dir+"/alerts.yml")
	pushed := startPrometheus(t, rules)
	host := func(name string, d driver, configs ...string) *collector {
		return start(t, launch{
			files:   []string{defaultConfig, fleetRulesDir + "collector-otlp.yaml"},
			configs: append([]string{d.config, "receivers: {nvidia_gpu: {initial_delay: 0s, collection_interval: 500ms, sample_interval: 250ms, timeout: 20s}}"}, configs...),
			env:     append(d.env, "OTELCOL_GPU_HOST_NAME="+name, "OTELCOL_GPU_OTLP_ENDPOINT="+pushed.otlpURL()),
		})
	}
	eight, mig, ampere := simulated(t, "h100x8"), simulated(t, "h100-mig"), simulated(t, "a100-mig")
	bus := pcietest.H100Node(t, fleetRoot(t))
	adapters := networktest.AddAll(t, bus.Root, bus.Adapters)
	eight.machine.Overlay(fleetSteady)
	ampere.machine.Overlay(fleetRemapping + "0")
	hosts := []*collector{
		host("eight", eight, fmt.Sprintf("receivers: {nvidia_gpu: {root_path: %q}}", bus.Root)),
		host("mig", mig),
		host("ampere", ampere),
	}
	scraped := startPrometheus(t, rules+scraping(hosts...))
	servers := fleetServers{"OTLP": pushed, "scraping": scraped}

	t.Run("eight GPUs give eight series", func(t *testing.T) {
		servers.expect(t,
			fleetCheck{`hw_power_watts{host_name="eight"}`, fleetWant{8, 3200}},
			fleetCheck{`hw_gpu_utilization_ratio{host_name="eight", hw_gpu_task="general"}`, fleetWant{8, 4}},
			fleetCheck{`hw_status{host_name="eight", hw_type="gpu", hw_state="ok"}`, fleetWant{8, 8}},
			fleetCheck{`hw_status{host_name="eight", hw_type="network", hw_state="ok"}`, fleetWant{9, 9}},
			fleetCheck{`count by (nvidia_gpu_index) (nvidia_gpu_info{host_name="eight"})`, fleetWant{8, 8}},
		)
	})

	t.Run("sums count MIG and shared GPUs once", func(t *testing.T) {
		const two = `{host_name=~"eight|mig"}`
		servers.expect(t,
			fleetCheck{"nvidia_gpu_device_count", fleetWant{3, 10}},
			fleetCheck{"sum(hw_power_watts" + two + ") == 3632.21", fleetWant{1, 3632.21}},
			fleetCheck{"sum(hw_gpu_memory_usage_bytes" + two + ") / 2^20 == 8 * 40000 + 11125", fleetWant{1, 331125}},
			fleetCheck{"sum(hw_gpu_memory_limit_bytes" + two + ") / 2^20 == 9 * 81559", fleetWant{1, 734031}},
			fleetCheck{`rate(nvidia_gpu_busy_time_seconds_total{host_name="mig"}[5s])`, fleetWant{4, 3.0 / 7}},
			fleetCheck{`rate(nvidia_gpu_workload_gpu_time_seconds_total{host_name="mig"}[5s])`, fleetWant{2, 3.0 / 7}},
			fleetCheck{`rate(nvidia_gpu_workload_gpu_time_seconds_total{host_name="eight"}[5s])`, fleetWant{40, 8}},
			fleetCheck{"sum by (host_name) (rate(nvidia_gpu_workload_energy_joules_total[5s])) / sum by (host_name) (rate(hw_energy_joules_total[5s]))", fleetWant{3, 3}},
		)
	})

	queries := fleetQueries(t)
	t.Run("the docs, the dashboard and the recording rules", func(t *testing.T) {
		var checks []fleetCheck
		for name, want := range fleetHealthy {
			require.Contains(t, queries, name)
			checks = append(checks, fleetChecks(name, queries[name], want)...)
		}
		for name, promQL := range queries {
			_, healthy := fleetHealthy[name]
			_, faulty := fleetFaulty[name]
			_, linksFaulty := fleetLinksFaulty[name]
			elsewhere := slices.Contains(fleetScheduled, name) || isCheckedOnAJob(name)
			assert.True(t, healthy || faulty || linksFaulty || elsewhere, "no result is expected for %s: %s", name, promQL)
		}
		servers.expect(t, checks...)
	})

	t.Run("a healthy fleet raises nothing above info", func(t *testing.T) {
		// Not through expect, which would wait for a false alarm to pass.
		for feed, server := range servers {
			p := &prometheus{t, server.url}
			assert.Empty(t, p.query(`count_over_time(ALERTS{severity!="info"}[1h])`), feed)
			for _, faulty := range []map[string]fleetWant{fleetFaulty, fleetLinksFaulty} {
				for name := range faulty {
					assert.Empty(t, p.query(queries[name]), "%s by %s", name, feed)
				}
			}
		}
	})

	t.Run("an ended pod leaves the gauges at once", func(t *testing.T) {
		const gauges = `{__name__=~"nvidia_gpu_(workload|process)_(memory_usage_bytes|utilization_ratio)", nvidia_gpu_workload_id="` + fleetPod + `"}`
		const processes = `nvidia_gpu_process_count{host_name="eight"}`
		for _, p := range servers {
			require.NotEmpty(t, p.query(gauges))
		}
		eight.machine.Overlay(fleetSteady + fleetPodEnds)
		servers.expect(t, fleetCheck{processes + " == 7", fleetWant{8, 56}})
		// Measured in the data's own time, so that a slow machine does not matter. Expiry would take 30 s, and lookback 5 minutes.
		servers.expect(t, fleetCheck{"count_over_time((" + processes + " == 7)[1m:1s]) >= 2", fleetWant{8, fleetUnchecked}})
		for feed, p := range servers {
			assert.Empty(t, p.query(gauges), feed)
		}
	})

	t.Run("faults raise their alerts", func(t *testing.T) {
		eight.machine.Overlay(fleetSteady + fleetPodEnds + fleetFaults)
		mig.machine.Overlay("[driver]\nfault.* = DRIVER_NOT_LOADED")
		gpu := func(indexes string) string { return `host_name="eight", hw_id=~"` + fleetGPU + "[" + indexes + `]"` }
		checks := []fleetCheck{
			{`ALERTS{alertstate="firing", alertname="GpuFailed", ` + gpu("357") + "}", fleetWant{3, 3}},
			{`ALERTS{alertstate="firing", alertname="GpuFatalXid", ` + gpu("5") + "}", fleetWant{1, 1}},
		}
		// The others wait for minutes before they fire, so their conditions are queried.
		conditions := map[string]fleetWant{
			"GpuFailed": {3, 3}, "GpuDegraded": {1, 1}, "GpuFatalXid": {1, fleetUnchecked}, "GpuDriverDown": {1, 0},
			"GpuFewerThanOnBus": {1, 1}, "GpuFewerThanBefore": {1, 1}, "GpuHostSilent": {},
			"GpuDriverLeftReleased": {}, "GpuCollectorUnavailable": {},
			"GpuNodeUnfit": {}, "GpuSwitchFault": {}, "GpuSwitchErrors": {}, "GpuRackLinksDown": {},
			"GpuPortDown": {}, "GpuPortsDownOnManyHosts": {}, "GpuPortDegraded": {},
			"GpuJobStalled": {}, "GpuJobStraggler": {},
			"GpuNearThermalLimit": {1, 2}, "GpuThrottled": {1, 1}, "GpuMemoryNearlyFull": {1, 79000.0 / 81559}, "GpuAtPowerLimit": {1, 690.0 / 700},
			"GpuHeldButIdle": {23, 0}, "GpuWorkloadNearMemoryQuota": {1, 2912.0 / 3000},
		}
		for _, rule := range fleetRules(t, "alerts.yml") {
			promQL := strings.ReplaceAll(rule.Expr, "[5m]", fleetWindow)
			if rule.Alert == "GpuWorkloadNearComputeQuota" {
				// Its recorded input is a mean over five minutes, which the fault has not had time to raise.
				continue
			}
			require.Contains(t, conditions, rule.Alert)
			checks = append(checks, fleetCheck{promQL, conditions[rule.Alert]})
		}
		for name, want := range fleetFaulty {
			checks = append(checks, fleetCheck{queries[name], want})
		}
		servers.expect(t, checks...)
	})

	t.Run("faults of links raise theirs, and those of ports count against no GPU", func(t *testing.T) {
		eight.machine.Overlay(fleetSteady + fleetPodEnds + fleetFaults + fleetLinkFaults)
		ampere.machine.Overlay(fleetRemapping + "1")
		adapters[0].Down()
		adapters[1].Count("symbol_error", 200)
		servers.expect(t, fleetCheck{queries["panel Port errors so far A"], fleetWant{1, 200}})
		adapters[1].Count("symbol_error", 500)
		bus.SetErrors(bus.GPUs[4], pcietest.NonFatal, "CmpltTO", 7)
		alerts := map[string]string{}
		for _, rule := range fleetRules(t, "alerts.yml") {
			alerts[rule.Alert] = rule.Expr
		}
		const down = "port:down:group3m" // which takes longer than this test to be recorded
		queries[down] = fleetShort(queries[down])
		servers.expect(t,
			fleetCheck{strings.ReplaceAll(alerts["GpuPortDown"], down, "("+queries[down]+")"), fleetWant{1, 1}},
			fleetCheck{alerts["GpuPortDegraded"], fleetWant{2, 2}},
			fleetCheck{alerts["GpuDegraded"], fleetWant{4, 4}},
			fleetCheck{alerts["GpuNodeUnfit"], fleetWant{1, 1}}, // ampere, since eight has failed GPUs
			fleetCheck{alerts["GpuRackLinksDown"], fleetWant{}},
			fleetCheck{queries["panel GPUs not healthy A"], fleetWant{1, 4 + 3}},
			fleetCheck{queries["panel Ports not healthy A"], fleetWant{1, 2}},
			fleetCheck{queries["panel Faults A"], fleetWant{4 + 4, 4 + 4}},
			fleetCheck{queries["health.md 1"], fleetWant{4 + 3, 4 + 3}},
			fleetCheck{queries["health.md 2"], fleetWant{4 + 4, 4 + 4}},
		)

		// A first SXid looks new only on a host that has reported for 11 minutes, so each series rises once more.
		kernel := &node{root: bus.Root}
		for count := 1.0; count <= 2; count++ {
			kernel.kernelLine(t, "nvidia-nvswitch1: SXid (PCI:0000:84:00.0): 20034, Fatal, Link 30 LTSSM Fault Up")
			kernel.kernelLine(t, "nvidia-nvswitch1: SXid (PCI:0000:84:00.0): 12028, Non-fatal, Link 32 egress non-posted PRIV error")
			servers.expect(t, fleetCheck{queries["panel NVSwitch SXids so far A"], fleetWant{2, 2 * count}})
		}
		checks := []fleetCheck{
			{`ALERTS{alertstate="firing", alertname="GpuSwitchFault"}`, fleetWant{1, 1}},
			{`ALERTS{alertstate="firing", alertname="GpuSwitchErrors"}`, fleetWant{1, 1}},
			{`hw_status{hw_state="failed", hw_id=~"` + fleetGPU + `[01246]"}`, fleetWant{5, 5}},
			{`ALERTS{alertname="GpuFailed", hw_id=~"` + fleetGPU + `[01246]"}`, fleetWant{}},
		}
		for name, want := range fleetLinksFaulty {
			checks = append(checks, fleetCheck{queries[name], want})
		}
		servers.expect(t, checks...)
	})
}

// fleetRoot is the test host with a kernel log, process 4101 in a pod and quotas on the container.
func fleetRoot(t *testing.T) string {
	t.Helper()
	root, container := t.TempDir(), strings.Repeat("c0", 32)
	require.NoError(t, os.CopyFS(root, os.DirFS(sim.HostRoot())))
	files := map[string]string{
		"dev/kmsg":          "",
		"proc/4101/cgroup":  "0::/kubepods/pod6f1c2b3a-0000-4000-8000-000000000001/" + container + "\n",
		"proc/4105/environ": "CUDA_DEVICE_MEMORY_LIMIT=3000m\x00CUDA_DEVICE_SM_LIMIT=30\x00",
		"var/log/containers/train_ml_main-" + container + ".log": "",
	}
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	return root
}

// A fleetWant is how many rows a query gives, and their sum to within 2%.
type fleetWant struct {
	rows int
	sum  float64
}

// fleetUnchecked is a sum that depends on how long the test has run.
const fleetUnchecked = -1

type fleetCheck struct {
	promQL string
	fleetWant
}

// fleetWindow stands in for a query's range, which a test is too short to fill.
const fleetWindow = "[5s]"

var (
	fleetRange    = regexp.MustCompile(`\[\d+[mhd]\]`)
	fleetOffset   = regexp.MustCompile(`offset \d+[mhd]`)
	fleetSubquery = regexp.MustCompile(`\[\d+[mhd]:\d+m\]`)
)

// fleetShort puts fleetWindow in place of a query's ranges and offsets.
func fleetShort(promQL string) string {
	short := fleetOffset.ReplaceAllString(fleetRange.ReplaceAllString(promQL, fleetWindow), "offset 5s")
	return strings.ReplaceAll(short, ") / 300\n", ") / 5\n")
}

// fleetChecks checks the rows of a query as it is written, and its values over fleetWindow.
// A subquery's steps fall on the clock's minutes, which a test may not see, so both take one step of fleetWindow.
func fleetChecks(name, promQL string, want fleetWant) []fleetCheck {
	promQL = fleetSubquery.ReplaceAllString(promQL, "[5s:5s]")
	checks := []fleetCheck{{promQL, fleetWant{want.rows, fleetUnchecked}}, {fleetShort(promQL), want}}
	if isRecorded := !strings.Contains(name, " "); isRecorded {
		checks = append(checks, fleetCheck{name, fleetWant{want.rows, fleetUnchecked}})
	}
	return checks
}

// fleetServers are Prometheus servers by how they are fed.
type fleetServers map[string]*prometheus

// expect repeats each check until it holds on each server, since a rate is right only once its window is full.
func (s fleetServers) expect(t *testing.T, checks ...fleetCheck) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for feed, server := range s {
		p := &prometheus{t, server.url}
		for _, check := range checks {
			for {
				var got fleetWant
				for _, row := range p.query(check.promQL) {
					got.rows++
					got.sum += row.value
				}
				if got.rows == check.rows && (check.sum == fleetUnchecked || math.Abs(got.sum-check.sum) <= 0.02*check.sum) {
					break
				}
				if time.Now().After(deadline) {
					t.Errorf("by %s, %s gives %+v, not %+v", feed, check.promQL, got, check.fleetWant)
					break
				}
				time.Sleep(100 * time.Millisecond)
			}
		}
	}
}
