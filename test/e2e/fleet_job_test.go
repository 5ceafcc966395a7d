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

const (
	jobName = "slurm_job/7312"

	// jobTraining takes the node's number.
	jobTraining = `
[process 4102-4108 on 0-7]
remove = true
[process 4101 on 0-7]
memory = 60000 MiB
utilization.sm = 98
utilization.memory = 40
[gpu 0-7]
uuid = GPU-node%d-{gpu}
utilization.gpu = 98
utilization.memory = 40
memory.used = 61000 MiB
power = 600000
temperature = 60
temperature.memory = 70
temperature.margin = 25
clock.reasons = 0
clock.graphics = 1980
clock.sm = 1980
field.74 = 0
field.138 = counter(0, 1e6)
field.139 = counter(0, 1e6)
gpm.1 = 98
gpm.2 = 80
gpm.5 = 50
gpm.10 = 30
`
	// These take a range of GPUs.
	jobHot = "[gpu %s]\nclock.sm = 1782\nclock.reasons = 32\n"
	// jobWaiting also takes a utilization: 100 for a kernel that spins, and 0 for none.
	jobWaiting = `
[process 4101 on %[1]s]
utilization.sm = %[2]d
utilization.memory = 0
[gpu %[1]s]
utilization.gpu = %[2]d
utilization.memory = 0
power = 140000
field.138 = counter(0, 0)
field.139 = counter(0, 0)
gpm.1 = %[2]d
gpm.2 = 0
gpm.4 = 0
gpm.5 = 0
gpm.10 = 0
gpm.12 = 0
gpm.13 = 0
gpm.60 = 0
gpm.61 = 0
`
)

// What the queries of the rules and the dashboard give while the job is healthy, has a hot node, and hangs.
var (
	jobHealthy = map[string]fleetWant{
		"gpu_workload:holder:group":               {32, 32},
		"pod:gpu_job:group":                       {}, // jobs_test.yml has pods.
		"gpu_job_device:member:group":             {32, 32},
		"gpu_job_device:loaded_clock_hertz:avg5m": {32, 32 * 1980e6},
		"variable job":                            {1, 1},
		"findings.md 2":                           {1, 0.5},
	}
	jobWithHotNode = map[string]fleetWant{
		"gpu_job_device:hindered_clock_hertz:avg5m": {8, 8 * 1782e6},
		"gpu_job_device:hindered_clock:ratio":       {8, 8 * 0.9},
		"gpu_job_device:work:avg5m":                 {3 * 32, 32 * 60000 * fleetMiB},
		"gpu_job_device:work_likeness:ratio":        {},
		"gpu_job_device:straggler:group":            {8, 8},
		"gpu_job:slowest_gpu:group":                 {1, 1},
		"panel Slow GPUs A":                         {8, 8},
	}
	jobHung = map[string]fleetWant{
		"gpu_job_node:finding:group":            {4, 4},
		"gpu_job:stalled:count":                 {1, 32},
		"gpu_job_node:stall_suspect:rank":       {1, 5},
		"gpu_job_node:first_stall_suspect:rank": {1, 5},
		"gpu_job:stall_cause:group":             {1, 1},
		"panel Likely cause of the stall A":     {1, 1},
		"panel Findings A":                      {4, 4},
		"panel Findings B":                      {1, 1},
		"findings.md 1":                         {4, 4},
	}
)

// jobPanels returns what the table's columns and the graphs give while the job is healthy.
func jobPanels() map[string]fleetWant {
	panels := map[string]fleetWant{}
	for i, measure := range []struct {
		name  string
		value float64
	}{
		{"Utilization", 0.98},
		{"SM activity", 0.8},
		{"Tensor activity", 0.5},
		{"FLOP utilization", 0.5},
		{"SM clock", 1980e6},
		{"Power", 600},
		{"Temperature", 60},
	} {
		want := fleetWant{32, 32 * measure.value}
		panels["panel "+measure.name+" by GPU A"], panels[fmt.Sprintf("panel GPUs side by side %c", 'A'+i)] = want, want
	}
	return panels
}

func isCheckedOnAJob(query string) bool {
	return slices.ContainsFunc([]map[string]fleetWant{jobHealthy, jobPanels(), jobWithHotNode, jobHung}, func(wants map[string]fleetWant) bool {
		_, found := wants[query]
		return found
	})
}

// Four nodes of eight GPUs run one Slurm job. The rules are as shipped, but with fleetWindow for their ranges.
func TestDeployJobOnFourNodes(t *testing.T) {
	t.Parallel() // It mostly waits, while promtool works.
	var nodes [4]driver
	// set gives each node the healthy job, with its change.
	set := func(changes [4]string) {
		for i, node := range nodes {
			node.machine.Overlay(fmt.Sprintf(jobTraining, i) + changes[i])
		}
	}
	for i := range nodes {
		nodes[i] = simulated(t, "h100x8")
	}
	set([4]string{})
	var collectors []*collector
	for i, node := range nodes {
		collectors = append(collectors, start(t, launch{
			files:   []string{defaultConfig},
			configs: []string{node.config, "receivers: {nvidia_gpu: {initial_delay: 0s, collection_interval: 500ms, sample_interval: 250ms, timeout: 20s, findings: {after: 5s}}}"},
			env:     append(node.env, fmt.Sprint("OTELCOL_GPU_HOST_NAME=node", i)),
		}))
	}
	dir := t.TempDir()
	for _, file := range []string{"recording.yml", "alerts.yml"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, file), []byte(fleetShort(readFile(t, fleetRulesDir+file))), 0o600))
	}
	rules := fmt.Sprintf("global: {evaluation_interval: 1s}\nrule_files: [%q]\n", dir+"/*.yml")
	p := startPrometheus(t, rules+scraping(collectors...), "--scrape.discovery-reload-interval=100ms")

	queries := fleetQueries(t)
	expect := func(wants map[string]fleetWant) {
		t.Helper()
		var checks []fleetCheck
		for name, want := range wants {
			require.Contains(t, queries, name)
			if isRecorded := !strings.Contains(name, " "); !isRecorded {
				name = queries[name]
			}
			checks = append(checks, fleetCheck{name, want})
		}
		fleetServers{"scraping": p}.expect(t, checks...)
	}
	// named returns all that a rule has named since the test began.
	named := func(rule string) (names []string) {
		for _, row := range p.query("count_over_time(" + rule + "[1h])") {
			l := row.labels
			names = append(names, strings.Join([]string{l["gpu_job"], l["host_name"], l["hw_id"], l["nvidia_gpu_finding_cause"]}, " "))
		}
		return names
	}

	// The healthy job, for longer than findings.after.
	p.await("nvidia_gpu_workload_gpu_time_seconds_total > 6", 32)
	expect(jobHealthy)
	expect(jobPanels())
	for _, rule := range []string{"gpu_job_node:finding:group", "gpu_job_device:straggler:group", "gpu_job:stalled:count", `ALERTS{severity!="info"}`} {
		require.Empty(t, named(rule), rule)
	}

	// One hot GPU, which its node finds too.
	set([4]string{2: fmt.Sprintf(jobHot, "5")})
	p.await(`gpu_job_node:finding:group{nvidia_gpu_finding="straggler"}`, 1)
	p.await(`ALERTS{alertname="GpuJobStraggler"}`, 1)
	assert.Equal(t, []string{jobName + " node2 GPU-node2-5 heat"}, named("gpu_job:slowest_gpu:group"))

	// A whole hot node, which only the rules can find.
	set([4]string{1: fmt.Sprintf(jobHot, "0-7")})
	p.await(`gpu_job_device:straggler:group{host_name="node1", nvidia_gpu_finding_cause="heat"}`, 8)
	expect(jobWithHotNode)
	assert.Len(t, named("gpu_job_device:straggler:group"), 1+8)
	assert.Len(t, named("gpu_job_node:finding:group"), 1)
	assert.Empty(t, named("gpu_job:stalled:count"))

	// One rank does not join a collective.
	spinning := fmt.Sprintf(jobWaiting, "0-7", 100)
	set([4]string{spinning, spinning, spinning, spinning + fmt.Sprintf(jobWaiting, "6", 0)})
	p.await(`ALERTS{alertname="GpuJobStalled"}`, 1)
	expect(jobHung)
	assert.Equal(t, []string{jobName + " node3 GPU-node3-6 no_kernel"}, named("gpu_job:stall_cause:group"))

	set([4]string{})
	p.await("gpu_job:stalled:count", 0)
}
