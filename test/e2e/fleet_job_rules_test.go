//go:build deploy

package e2e

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// A jobGPU is a GPU and its workload. What is not set is that of a healthy GPU of the Slurm job 7.
type jobGPU struct {
	// workload is a kind and an id, finding is a finding and its cause, and owner is the kind and the name of a pod's controller.
	host, workload, finding, owner string
	// named is true if the finding points to this GPU.
	named, unmeasured, failed bool

	model, throttle                         string
	utilization, mhz, limit, tensor, memory float64
}

type jobSeries struct{ Series, Values string }

func (g jobGPU) series(index int) (all []jobSeries) {
	add := func(metric, labels string, values any) {
		all = append(all, jobSeries{metric + "{" + labels + "}", fmt.Sprint(values, "x2")})
	}
	kind, id, _ := strings.Cut(cmp.Or(g.workload, "slurm_job 7"), " ")
	workload := fmt.Sprintf("host_name=%q, nvidia_gpu_workload_kind=%q, nvidia_gpu_workload_id=%q", g.host, kind, id)
	if parts := strings.Split(id, "/"); kind == "pod" {
		workload += fmt.Sprintf(", k8s_namespace_name=%q, k8s_pod_name=%q", parts[0], parts[1])
		if ownerKind, owner, owned := strings.Cut(g.owner, " "); owned {
			add("kube_pod_owner", fmt.Sprintf(`namespace=%q, pod=%q, owner_kind=%q, owner_name=%q, owner_is_controller="true"`,
				parts[0], parts[1], ownerKind, owner), 1)
		}
	}
	gpu, holding := fmt.Sprintf(`host_name=%q, hw_id="%d"`, g.host, index), fmt.Sprintf(`%s, hw_id="%d"`, workload, index)
	add("nvidia_gpu_workload_gpu_time_seconds_total", holding, "0+60")
	add("nvidia_gpu_workload_allocation", holding, 1)
	if finding, cause, found := strings.Cut(g.finding, " "); found {
		if g.named {
			workload = holding
		}
		add("nvidia_gpu_workload_finding", fmt.Sprintf("%s, nvidia_gpu_finding=%q, nvidia_gpu_finding_cause=%q", workload, finding, cause), 1)
	}
	if g.failed {
		add("hw_status", gpu+`, hw_type="gpu", hw_state="failed"`, 1)
	}
	if g.unmeasured {
		return all
	}
	add("nvidia_gpu_workload_utilization_ratio", holding, cmp.Or(g.utilization, 1))
	add("nvidia_gpu_workload_memory_usage_bytes", holding, cmp.Or(g.memory, 60))
	add("hw_gpu_utilization_ratio", gpu+`, hw_gpu_task="general"`, cmp.Or(g.utilization, 1))
	add("nvidia_gpu_info", fmt.Sprintf("%s, hw_model=%q", gpu, cmp.Or(g.model, "H100")), 1)
	add("nvidia_gpu_clock_frequency_hertz", gpu+`, nvidia_gpu_clock_domain="sm"`, cmp.Or(g.mhz, 1980))
	add("nvidia_gpu_power_limit_watts", gpu, cmp.Or(g.limit, 700))
	add("nvidia_gpu_power_default_limit_watts", gpu, 700)
	if g.tensor >= 0 {
		add("nvidia_gpu_activity_ratio", gpu+`, nvidia_gpu_engine="tensor"`, cmp.Or(g.tensor, 0.5))
	}
	if g.throttle != "" {
		add("nvidia_gpu_throttle_reason_time_seconds_total", fmt.Sprintf("%s, nvidia_gpu_throttle_reason=%q", gpu, g.throttle), "0+60")
	}
	return all
}

// A jobCase has GPUs, whose ids are their indexes, and all that the rules say of them: each a rule, a job, a host, a GPU and a cause.
type jobCase struct {
	gpus []jobGPU
	want []string
}

func checkJobRules(t *testing.T, cases map[string]jobCase) {
	t.Helper()
	var said []string
	for word, rule := range map[string]string{"stalled": "gpu_job:stalled:count", "cause": "gpu_job:stall_cause:group", "slowest": "gpu_job:slowest_gpu:group"} {
		said = append(said, fmt.Sprintf(`group by (said) (label_join(label_replace(%s, "rule", %q, "", ""), `+
			`"said", ",", "rule", "gpu_job", "host_name", "hw_id", "nvidia_gpu_finding_cause"))`, rule, word))
	}
	var tests []any
	for name, c := range cases {
		var series []jobSeries
		for i, gpu := range c.gpus {
			series = append(series, gpu.series(i)...)
		}
		var samples []any
		for _, want := range c.want {
			samples = append(samples, map[string]any{"labels": fmt.Sprintf("{said=%q}", want), "value": 1})
		}
		tests = append(tests, map[string]any{"name": name, "input_series": series, "promql_expr_test": []any{
			map[string]any{"eval_time": "2m", "expr": strings.Join(said, " or "), "exp_samples": samples},
		}})
	}
	rules, err := filepath.Abs(fleetRulesDir + "recording.yml")
	require.NoError(t, err)
	text, err := yaml.Marshal(map[string]any{"rule_files": []string{rules}, "group_eval_order": []string{"gpu-saturation", "gpu-jobs"}, "tests": tests})
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "jobs_test.yml")
	require.NoError(t, os.WriteFile(file, text, 0o600))
	out, err := exec.Command("../../build/tools/promtool", "test", "rules", file).CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func TestDeployJobIsStalledOnlyIfNoNodeWorks(t *testing.T) {
	const stalled = "stalled,slurm_job/7,,,"
	spins := func(host string) jobGPU { return jobGPU{host: host, finding: "stalled unknown"} }
	idle := func(host string) jobGPU { return jobGPU{host: host, finding: "idle no_work"} }
	names := func(host, cause string) jobGPU { return jobGPU{host: host, finding: "stalled " + cause, named: true} }
	cases := map[string]jobCase{
		"all spin":                {[]jobGPU{spins("a"), spins("b")}, []string{stalled}},
		"one works":               {[]jobGPU{names("a", "xid"), {host: "b"}}, nil},
		"one has an unused GPU":   {[]jobGPU{spins("a"), {host: "b", finding: "idle unused_gpu", named: true}}, nil},
		"one is not measured":     {[]jobGPU{spins("a"), {host: "b", unmeasured: true}}, nil},
		"one has lost its GPU":    {[]jobGPU{spins("a"), {host: "b", unmeasured: true, failed: true}}, []string{stalled}},
		"a failed GPU works":      {[]jobGPU{spins("a"), {host: "b", failed: true}}, nil},
		"another job works":       {[]jobGPU{spins("a"), {host: "a", workload: "slurm_job 8"}, {host: "b", workload: "lsf_job 7"}}, []string{stalled}},
		"all are idle":            {[]jobGPU{idle("a"), idle("b")}, nil},
		"one is idle":             {[]jobGPU{spins("a"), spins("b"), idle("c")}, []string{stalled, "cause,slurm_job/7,c,,no_work"}},
		"two are idle":            {[]jobGPU{spins("a"), idle("b"), idle("c")}, []string{stalled}},
		"two have the same cause": {[]jobGPU{names("a", "xid"), names("b", "xid"), names("c", "no_kernel")}, []string{stalled}},
		"one GPU spins":           {[]jobGPU{names("a", "lone_kernel"), idle("b")}, []string{stalled, "cause,slurm_job/7,a,0,lone_kernel"}},
		"one GPU of a node spins": {[]jobGPU{names("a", "lone_kernel"), spins("b")}, []string{stalled, "cause,slurm_job/7,a,,no_kernel"}},
	}
	ranked := []string{"gpu_fault", "link_fault", "xid", "process_gone", "no_kernel", "lone_kernel"}
	for i, cause := range ranked[:len(ranked)-1] {
		cases[cause+" comes before the next"] = jobCase{
			[]jobGPU{names("a", ranked[i+1]), names("b", cause), idle("c")}, []string{stalled, "cause,slurm_job/7,b,1," + cause},
		}
	}
	checkJobRules(t, cases)
}

func TestDeployPodsAreGroupedIntoJobs(t *testing.T) {
	// The first pod spins and the second is idle, so it is named if they are one job.
	pair := func(first, second, owner string) []jobGPU {
		return []jobGPU{
			{host: "a", workload: "pod " + first + "/main", owner: owner, finding: "stalled unknown"},
			{host: "b", workload: "pod " + second + "/main", owner: owner, finding: "idle no_work", named: true},
		}
	}
	together := []string{"stalled,pod/ml/train,,,", "cause,pod/ml/train,b,1,no_work"}
	checkJobRules(t, map[string]jobCase{
		"a controller":      {pair("ml/head-x7k2p", "ml/group-b9z4q", "RayCluster train"), together},
		"an index":          {pair("ml/train-0", "ml/train-12", ""), together},
		"an indexed Job":    {pair("ml/train-0-x7k2p", "ml/train-1-24567", ""), together},
		"roles":             {pair("ml/train-master-0", "ml/train-worker-0", ""), together},
		"another namespace": {pair("ml/train-0", "lab/train-1", ""), []string{"stalled,pod/ml/train,,,"}},
		"a Deployment":      {pair("ml/web-7d4b9c-x7k2p", "ml/web-7d4b9c-b9z4q", "ReplicaSet web-7d4b9c"), []string{"stalled,pod/ml/web-7d4b9c-x7k2p,,,"}},
		"two idle pods on a node": {
			append(pair("ml/train-0", "ml/train-1", ""), jobGPU{host: "b", workload: "pod ml/train-2/main", finding: "idle no_work", named: true}),
			[]string{"stalled,pod/ml/train,,,", "cause,pod/ml/train,b,,no_work"},
		},
		"a login on two hosts": {
			[]jobGPU{{host: "a", workload: "user ann", finding: "stalled unknown"}, {host: "b", workload: "user ann"}}, []string{"stalled,user/a/ann,,,"},
		},
	})
}

func TestDeploySlowestGPUOfAJobNeedsACauseAndLikePeers(t *testing.T) {
	beside := func(peer, gpu jobGPU) []jobGPU {
		peer.host, gpu.host = "a", "b"
		return []jobGPU{gpu, peer, peer, peer}
	}
	slowest := func(cause string) []string { return []string{"slowest,slurm_job/7,b,0," + cause} }
	healthy, hot := jobGPU{}, jobGPU{mhz: 1782, throttle: "sw_thermal"}
	capped := jobGPU{mhz: 1500, limit: 500, throttle: "sw_power_cap"}
	locked := jobGPU{mhz: 1000, finding: "straggler user_clocks", named: true}
	checkJobRules(t, map[string]jobCase{
		"heat":                  {beside(healthy, hot), slowest("heat")},
		"heat, before Hopper":   {beside(jobGPU{tensor: -1}, jobGPU{mhz: 1782, throttle: "hw_thermal", tensor: -1}), slowest("heat")},
		"active for longer":     {beside(healthy, jobGPU{mhz: 1200, throttle: "sw_thermal", tensor: 0.8}), slowest("heat")},
		"the brake":             {beside(healthy, jobGPU{mhz: 1782, throttle: "hw_power_brake"}), slowest("hardware_slowdown")},
		"a cap of its own":      {beside(healthy, capped), slowest("power_limit")},
		"a node's straggler":    {beside(healthy, locked), slowest("user_clocks")},
		"the slower of two":     {append(beside(healthy, locked), jobGPU{host: "c", mhz: 1782, throttle: "sw_thermal"}), slowest("user_clocks")},
		"one with no clock":     {beside(healthy, jobGPU{finding: "straggler weak_link", named: true, unmeasured: true}), slowest("weak_link")},
		"a job of one GPU":      {beside(healthy, locked)[:1], slowest("user_clocks")},
		"all set alike":         {beside(locked, locked), nil},
		"all hot":               {beside(hot, hot), nil},
		"hot, but as fast":      {beside(healthy, jobGPU{mhz: 1900, throttle: "sw_thermal"}), nil},
		"one cap on all":        {beside(capped, jobGPU{mhz: 1300, limit: 500, throttle: "sw_power_cap"}), nil},
		"the default cap":       {beside(jobGPU{limit: 750}, jobGPU{mhz: 1500, throttle: "sw_power_cap"}), nil},
		"no cause":              {beside(healthy, jobGPU{mhz: 1500}), nil},
		"a lighter stage":       {beside(healthy, jobGPU{mhz: 1782, throttle: "sw_thermal", tensor: 0.2}), nil},
		"a heavier stage":       {beside(jobGPU{tensor: 0.106}, jobGPU{mhz: 1782, throttle: "sw_thermal", tensor: 0.156}), nil},
		"other memory":          {beside(healthy, jobGPU{mhz: 1782, throttle: "sw_thermal", memory: 45}), nil},
		"another model":         {beside(jobGPU{model: "H200"}, hot), nil},
		"another job":           {beside(jobGPU{workload: "slurm_job 8"}, hot), nil},
		"peers without a load":  {beside(jobGPU{utilization: 0.2}, hot), nil},
		"hot, and without load": {beside(healthy, jobGPU{mhz: 1782, throttle: "sw_thermal", utilization: 0.2}), nil},
	})
}
