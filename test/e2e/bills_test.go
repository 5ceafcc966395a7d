//go:build deploy

package e2e

import (
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

var speedup = flag.Int("speedup", 10, "how much faster than real time TestDeployBillsOnPrometheus runs")

const (
	gpuSeconds         = "nvidia_gpu_workload_gpu_time_seconds_total"
	joules             = "nvidia_gpu_workload_energy_joules_total"
	busySeconds        = "nvidia_gpu_workload_busy_time_seconds_total"
	unallocatedSeconds = "nvidia_gpu_unallocated_time_seconds_total"
	billWatts          = 400
)

// A billQuery is a shipped query, the kind of workload that it bills, and the factor that makes its result GPU-seconds.
type billQuery struct {
	name, kind string
	factor     float64
}

var billQueries = []billQuery{
	{"workloads.md 1", "pod", 3600},
	{"workloads.md 2", "slurm_job", 3600},
	{"workloads.md 3", "slurm_job", 3600},
	{"workloads.md 4", "pod", 3.6e6 / billWatts},
	{"workloads.md 5", "slurm_job", 3.6e6 / billWatts},
	{"workloads.md 6", "slurm_job", 3.6e6 / billWatts},
	{"panel GPU-hours by namespace A", "pod", 3600},
	{"panel GPU-hours by user A", "slurm_job", 3600},
}

// A billedJob holds a GPU from one second to another. Both are multiples of the collection interval of 10 s.
type billedJob struct {
	id       string
	from, to int
}

// total returns what its counter shows at a time: 0 at the first collection, and its last value for two more minutes.
func (j billedJob) total(at int) (seconds int, shown bool) {
	collected := at / 10 * 10
	if collected == j.from+10 {
		return 0, true
	}
	return min(collected, j.to) - j.from, collected > j.from && collected <= j.to+120
}

// A scrapeTarget is an instance of the Collector, which is up from one second to another.
type scrapeTarget struct {
	instance string
	from, to int
}

// scrapedSeries returns promtool's input series for the jobs of a host, as a pod and as a Slurm job, until a time.
func scrapedSeries(jobs []billedJob, targets []scrapeTarget, interval, phase, until int) string {
	var text strings.Builder
	for _, job := range jobs {
		for _, target := range targets {
			for metric, factor := range map[string]int{gpuSeconds: 1, joules: billWatts} {
				var values []string
				for at, live := 0, false; at <= until; at += 5 {
					value := "_"
					if at%interval == phase {
						seconds, shown := job.total(at)
						if shown = shown && at >= target.from && at < target.to; shown {
							value = fmt.Sprint(seconds * factor)
						} else if live {
							value = "stale"
						}
						live = shown
					}
					values = append(values, value)
				}
				for _, kind := range []string{`"pod", k8s_namespace_name="ml"`, `"slurm_job", user_name="ann"`} {
					fmt.Fprintf(&text, `      - {series: '%s{host_name="a", hw_id="GPU-0", instance=%q, nvidia_gpu_workload_id=%q, `+
						`nvidia_gpu_workload_since="%d", nvidia_gpu_workload_kind=%s}', values: %s}`+"\n",
						metric, target.instance, job.id, job.from, kind, strings.Join(values, " "))
				}
			}
		}
	}
	return text.String()
}

// The queries are exact at each scrape interval, wherever the scrapes fall between the collections.
func TestDeployBillsAtEveryPhase(t *testing.T) {
	const day, end = 24 * 3600, 1800
	var twelve []billedJob
	for i := range 12 {
		twelve = append(twelve, billedJob{fmt.Sprint(i % 9), 60 + 70*i, 100 + 70*i}) // The last three use a name again.
	}
	steady := []scrapeTarget{{"a", 0, end}}
	// The long job is known from before an outage of ten minutes, which ends with a new instance.
	long, rollout := []billedJob{{"long", 0, 1500}}, []scrapeTarget{{"a", 0, 300}, {"b", 900, end}}

	rules, err := filepath.Abs(fleetRulesDir + "recording.yml")
	require.NoError(t, err)
	queries := fleetQueries(t)
	var exact, recorded strings.Builder
	expect := func(into *strings.Builder, at int, promQL string, want int) {
		fmt.Fprintf(into, "      - {eval_time: %ds, expr: %q, exp_samples: [{labels: '{}', value: %d}]}\n", at, "round("+promQL+", 0.001)", want)
	}
	for _, interval := range []int{10, 30, 60} {
		for phase := 0; phase < interval; phase += 5 {
			begin := func(into *strings.Builder, name string, jobs []billedJob, targets []scrapeTarget) {
				fmt.Fprintf(into, "  - name: %s, every %d s at %d\n    interval: 5s\n    input_series:\n%s    promql_expr_test:\n",
					name, interval, phase, scrapedSeries(jobs, targets, interval, phase, end))
			}
			// bills expects the total, and the same from two days that meet at each of the given times.
			bills := func(want int, midnights ...int) {
				for _, q := range billQueries {
					promQL := fmt.Sprintf("sum(%s) * %v", strings.ReplaceAll(queries[q.name], "3h", "1d"), q.factor)
					expect(&exact, end, promQL, want)
					for _, midnight := range midnights {
						expect(&exact, midnight+day, fmt.Sprintf("%s + last_over_time((%[1]s)[5s:5s] offset 1d)", promQL), want)
					}
				}
			}
			begin(&exact, "twelve jobs", twelve, steady)
			bills(480, 435)
			begin(&exact, "twelve jobs by two routes", twelve, []scrapeTarget{{"a", 0, end}, {"b", 0, end}})
			bills(480)
			begin(&exact, "an outage", long, rollout)
			bills(1500, 200, 600, 1000)

			begin(&recorded, "twelve jobs", twelve, steady)
			for _, rule := range []string{"namespace", "slurm_job", "user"} {
				expect(&recorded, end, "sum(sum_over_time("+rule+":gpu_held:rate5m[1h])) * 60", 480)
				expect(&recorded, end, fmt.Sprint("sum(sum_over_time(", rule, ":gpu_energy_joules:rate5m[1h])) * 60 / ", billWatts), 480)
			}
		}
	}
	for _, tests := range []string{
		"evaluation_interval: 30m\ntests:\n" + exact.String(),
		fmt.Sprintf("rule_files: [%q]\ntests:\n%s", rules, &recorded),
	} {
		file := filepath.Join(t.TempDir(), "bills_test.yml")
		require.NoError(t, os.WriteFile(file, []byte(tests), 0o600))
		out, err := exec.Command("../../build/tools/promtool", "test", "rules", file).CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
}

// billRoot adds processes 5000 to 5023 to the test host, in three waves of four pods and four Slurm jobs.
// The pods of the last wave have the names of those of the first.
func billRoot(t *testing.T) string {
	t.Helper()
	root := t.TempDir()
	require.NoError(t, os.CopyFS(root, os.DirFS(sim.HostRoot())))
	write := func(name, text string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	write("proc/sys/kernel/random/boot_id", "6f1c2b3a-0000-4000-8000-000000000000\n")
	for i := range 24 {
		pid := fmt.Sprint(5000 + i)
		for _, file := range []string{"stat", "status", "cgroup"} {
			text := readFile(t, filepath.Join(root, "proc/4102", file))
			write("proc/"+pid+"/"+file, strings.NewReplacer("4102", pid, "7312", pid).Replace(text))
		}
		if container := strings.Repeat(pid, 16); i%8 < 4 {
			write("proc/"+pid+"/cgroup", "0::/kubepods/pod6f1c2b3a-0000-4000-8000-00000000"+pid+"/"+container+"\n")
			write(fmt.Sprintf("var/log/containers/train-%d_ml_main-%s.log", i%16, container), "")
		}
	}
	return root
}

// Twelve pods and twelve Slurm jobs of 40 s each, and a Collector that is killed and comes back as a new instance.
// Each server must give what the end events add up to, by the queries and by gpuwatch usage. With -speedup 1 the times are the real ones.
func TestDeployBillsOnPrometheus(t *testing.T) {
	scaled := func(seconds int) time.Duration { return time.Duration(seconds) * time.Second / time.Duration(*speedup) }
	ports, events, machine := sim.FreePorts(t, 2), newSink(t), simulated(t, "h100x8")
	pushed := startPrometheus(t, "")
	servers := fleetServers{"OTLP": pushed}
	for _, seconds := range []int{10, 30, 60} {
		servers[fmt.Sprintf("scraping every %d s", seconds)] = startPrometheus(t, fmt.Sprintf(
			`scrape_configs: [{job_name: gpu, scrape_interval: %dms, static_configs: [{targets: ["127.0.0.1:%s", "127.0.0.1:%s"]}]}]`,
			scaled(seconds).Milliseconds(), ports[0], ports[1]))
	}
	idle := fmt.Sprintf("[gpu 0-7]\npower = %d000\n[process 4101-4108 on 0-7]\nremove = true\n", billWatts)
	machine.machine.Overlay(idle)
	root, state, began := billRoot(t), t.TempDir(), time.Now()
	run := func(port string) *collector {
		c := start(t, launch{
			files: []string{defaultConfig, otlpOverlay},
			configs: []string{machine.config, fmt.Sprintf(`
receivers: {nvidia_gpu: {initial_delay: 0s, collection_interval: %s, sample_interval: %s, timeout: 20s, root_path: %q}}
exporters: {prometheus: {endpoint: "127.0.0.1:%s"}, otlp_http/events: {endpoint: %q}}
service: {pipelines: {logs/gpu: {exporters: [otlp_http/events]}}}`, scaled(10), scaled(5), root, port, events.httpURL)},
			env: append(machine.env, "STATE_DIRECTORY="+state, "OTELCOL_GPU_OTLP_ENDPOINT="+pushed.otlpURL()),
		})
		c.until("a collection", func() bool { return strings.Contains(c.get("http://127.0.0.1:"+port+"/metrics"), joules) })
		return c
	}
	c := run(ports[0])
	for _, p := range servers {
		p.await("count(hw_energy_joules_total)", 1)
	}
	beginWave := func(wave int) {
		overlay := idle
		for gpu := range 8 {
			overlay += fmt.Sprintf("[process %d on %d]\nmemory = 512 MiB\nutilization.sm = 90\n", 5000+8*wave+gpu, gpu)
		}
		machine.machine.Overlay(overlay)
	}
	for wave := range 3 {
		beginWave(wave)
		over := time.After(scaled(40))
		if wave == 1 {
			time.Sleep(scaled(15))
			c.signal(syscall.SIGKILL)
			c.wait()
			c = run(ports[1])
		}
		<-over
		machine.machine.Overlay(idle)
		time.Sleep(scaled(27))
	}

	var held, used map[string]float64
	awaitEnds := func(want int) {
		c.until("every end event", func() bool {
			var count int
			held, count = endedTotals(events, "nvidia.gpu.workload.gpu.time")
			used, _ = endedTotals(events, "nvidia.gpu.workload.energy")
			return count == want
		})
	}
	awaitEnds(24)
	queries := fleetQueries(t)
	for feed, p := range servers {
		for _, q := range billQueries {
			got, want := 0.0, held[q.kind]
			if strings.Contains(queries[q.name], joules) {
				want = used[q.kind] / billWatts
			}
			c.until(fmt.Sprintf("%s by %s to give %v", q.name, feed, want), func() bool {
				got = sumOfRows(p.query(queries[q.name])) * q.factor
				return math.Abs(got-want) < 1e-6*want
			})
			t.Logf("by %s, %s: %.1f GPU-seconds", feed, q.name, got*float64(*speedup))
		}
		old := sumOfRows(p.query("increase(" + gpuSeconds + `{nvidia_gpu_workload_kind="slurm_job"}[1d])`))
		t.Logf("by %s, increase(): %.1f", feed, old*float64(*speedup))
	}
	// Each job is right to an interval.
	for kind := range held {
		assert.InDelta(t, 12*scaled(40).Seconds(), held[kind], 12*scaled(10).Seconds(), kind)
		assert.InDelta(t, 12*scaled(40).Seconds(), used[kind]/billWatts, 12*scaled(10).Seconds(), kind)
	}

	// The Collector loses its state, so every counter begins again, and the first wave's names are used once more.
	c.signal(syscall.SIGKILL)
	c.wait()
	state = t.TempDir()
	c = run(ports[0])
	beginWave(0)
	time.Sleep(scaled(40))
	machine.machine.Overlay(idle)
	awaitEnds(32)
	busy, _ := endedTotals(events, "nvidia.gpu.workload.busy.time")
	for feed, p := range servers {
		var r fleetReport
		c.until("gpuwatch usage by "+feed+" to have the last jobs", func() bool {
			time.Sleep(scaled(5))
			r = p.usage(began, time.Now(), "workload")
			return r.by(t, "kind")["slurm_job"].Held*3600 > 0.999*held["slurm_job"]
		})
		rows := r.by(t, "kind")
		for kind := range held {
			assert.InEpsilon(t, held[kind], rows[kind].Held*3600, 0.01, "%s by %s", kind, feed)
			assert.InEpsilon(t, busy[kind], rows[kind].Busy*3600, 0.01, "%s by %s", kind, feed)
			assert.InEpsilon(t, used[kind], rows[kind].KWh*3.6e6, 0.01, "%s by %s", kind, feed)
			t.Logf("by %s, gpuwatch usage gives %s %.2f GPU-seconds of %.2f", feed, kind, rows[kind].Held*3600, held[kind])
		}
		assert.Equal(t, 8, r.Coverage.GPUs, feed)
		assert.Positive(t, rows["unallocated"].Held, feed)
		assert.Empty(t, r.Notes, feed)
	}

	// Held and unallocated time add up to the time for which each ledger was kept. A point by OTLP has its collection's time.
	c.signal(syscall.SIGKILL)
	c.wait()
	kept := 0.0
	for _, last := range pushed.query("max by (hw_id, nvidia_gpu_workload_since) (max_over_time(timestamp(" + unallocatedSeconds + ")[1h:100ms]))") {
		since, err := time.Parse(time.RFC3339, last.labels["nvidia_gpu_workload_since"])
		require.NoError(t, err)
		kept += last.value - float64(since.UnixMilli())/1000
	}
	assert.InEpsilon(t, kept, pushed.usage(began, time.Now(), "model").Total.Held*3600, 0.01)
}

func sumOfRows(samples []sample) (sum float64) {
	for _, s := range samples {
		sum += s.value
	}
	return sum
}

// endedTotals adds up a figure of the end events by the kind of workload, and counts them. It drops repeats.
func endedTotals(s *sink, figure string) (byKind map[string]float64, count int) {
	byKind, seen := map[string]float64{}, map[string]bool{}
	for _, logs := range s.logs.all() {
		for _, rl := range logs.ResourceLogs().All() {
			for _, record := range rl.ScopeLogs().At(0).LogRecords().All() {
				value, isEnd := record.Attributes().Get(figure)
				if id, _ := record.Attributes().Get("log.record.uid"); isEnd && !seen[id.Str()] {
					kind, _ := rl.Resource().Attributes().Get("nvidia.gpu.workload.kind")
					byKind[kind.Str()] += value.Double()
					seen[id.Str()] = true
				}
			}
		}
	}
	return byKind, len(seen)
}
