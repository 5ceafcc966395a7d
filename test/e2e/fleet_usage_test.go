//go:build deploy

package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const pastHour, pastDay = 3600, 24 * 3600

// fleetFigures is a row of gpuwatch usage. What it does not know is 0.
type fleetFigures struct {
	Held       float64 `json:"gpu_hours"`
	Busy       float64 `json:"busy_gpu_hours"`
	Idle       float64 `json:"idle_gpu_hours"`
	Unmeasured float64 `json:"unmeasured_gpu_hours"`
	KWh        float64 `json:"energy_kwh"`
	Stalled    float64 `json:"stalled_gpu_hours"`
	Profiled   float64 `json:"profiled_gpu_hours"`
	SM         float64 `json:"sm_utilization"`
	Tensor     float64 `json:"tensor_utilization"`
	FLOP       float64 `json:"flop_utilization"`
}

func (f fleetFigures) plus(g fleetFigures) fleetFigures {
	mean := func(a, b float64) float64 { return (a*f.Profiled + b*g.Profiled) / cmp.Or(f.Profiled+g.Profiled, 1) }
	return fleetFigures{
		f.Held + g.Held, f.Busy + g.Busy, f.Idle + g.Idle, f.Unmeasured + g.Unmeasured, f.KWh + g.KWh,
		f.Stalled + g.Stalled, f.Profiled + g.Profiled, mean(f.SM, g.SM), mean(f.Tensor, g.Tensor), mean(f.FLOP, g.FLOP),
	}
}

type fleetReport struct {
	Rows     []json.RawMessage
	Total    fleetFigures
	Coverage struct {
		GPUs  int
		Hours float64 `json:"no_data_gpu_hours"`
		Gaps  []struct{ Since, Until time.Time }
	}
	Notes []string
}

// runUsage runs gpuwatch usage on the server, in UTC.
func (p *prometheus) runUsage(from, to time.Time, args ...string) output {
	p.t.Helper()
	cmd := exec.CommandContext(p.t.Context(), "../../bin/gpuwatch", append([]string{
		"usage", "--prometheus", p.url, "--since", from.Format(time.RFC3339Nano), "--until", to.Format(time.RFC3339Nano), "-o", "json",
	}, args...)...)
	var stdout, stderr bytes.Buffer
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"TZ=UTC"}, &stdout, &stderr
	require.NoError(p.t, cmd.Start())
	_ = cmd.Wait() // The status is returned.
	return output{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (p *prometheus) usage(from, to time.Time, by string) (r fleetReport) {
	p.t.Helper()
	out := p.runUsage(from, to, "--by", by)
	require.Equal(p.t, output{out.stdout, out.stderr, 0}, out)
	require.NoError(p.t, json.Unmarshal([]byte(out.stdout), &r))
	return r
}

// by adds up the rows by one column. What nobody held is in the row "unallocated", followed by any value it has.
func (r *fleetReport) by(t testing.TB, column string) map[string]fleetFigures {
	t.Helper()
	rows := map[string]fleetFigures{}
	for _, text := range r.Rows {
		var figures fleetFigures
		var cells map[string]any
		require.NoError(t, cmp.Or(json.Unmarshal(text, &figures), json.Unmarshal(text, &cells)))
		name, _ := cells[column].(string)
		if cells["row"] == "unallocated" {
			name = "unallocated" + name
		}
		rows[name] = rows[name].plus(figures)
	}
	return rows
}

// truth adds up what happened in a stretch, in the rows that name gives.
func (f *pastFleet) truth(s stretch, name func(gpu *pastGPU, h *pastHolder) string) map[string]fleetFigures {
	rows := map[string]fleetFigures{}
	for _, gpu := range f.gpus {
		unheld, row := unheldIn(s, gpu.holders)/pastHour, "unallocated"+name(gpu, &pastHolder{})
		rows[row] = rows[row].plus(fleetFigures{Held: unheld, KWh: unheld * pastIdleWatts / 1000})
		for _, h := range gpu.holders {
			if held, measured, row := h.heldIn(s)/pastHour, h.measuredIn(s)/pastHour, name(gpu, h); held > 0 {
				profiled := h.profiledIn(s) / pastHour
				rows[row] = rows[row].plus(fleetFigures{
					held, measured * h.busy, measured * (1 - h.busy), held - measured, held * billWatts / 1000,
					profiled * h.stalled, profiled, h.busy * pastActivity["sm"], h.busy * pastActivity["tensor"], h.busy * pastActivity["flop"],
				})
			}
		}
	}
	return rows
}

func bySeriesLabel(label string) func(*pastGPU, *pastHolder) string {
	return func(_ *pastGPU, h *pastHolder) string { return h.labels[label] }
}

// assertRows allows each figure 1%, and returns the largest error. Time that was not measured is set against the time held.
func assertRows(t testing.TB, want, got map[string]fleetFigures) (worst float64) {
	t.Helper()
	assert.Len(t, got, len(want))
	for name, w := range want {
		g := got[name]
		for what, f := range map[string][3]float64{
			"held": {w.Held, g.Held, w.Held}, "busy": {w.Busy, g.Busy, w.Busy}, "kWh": {w.KWh, g.KWh, w.KWh},
			"idle": {w.Idle, g.Idle, w.Idle}, "unmeasured": {w.Unmeasured, g.Unmeasured, w.Held},
			"stalled": {w.Stalled, g.Stalled, w.Stalled}, "profiled": {w.Profiled, g.Profiled, w.Profiled},
			"SM": {w.SM, g.SM, w.SM}, "tensor": {w.Tensor, g.Tensor, w.Tensor}, "FLOP": {w.FLOP, g.FLOP, w.FLOP},
		} {
			if assert.InDelta(t, f[0], f[1], f[2]/100, "%s of %q", what, name) && f[2] > 0 {
				worst = max(worst, math.Abs(f[0]-f[1])/f[2])
			}
		}
	}
	return worst
}

func podLabels(namespace, pod string) seriesLabels {
	return seriesLabels{
		"nvidia_gpu_workload_kind": "pod", "nvidia_gpu_workload_id": namespace + "/" + pod + "/main",
		"k8s_namespace_name": namespace, "k8s_pod_name": pod, "k8s_container_name": "main",
	}
}

func jobLabels(id int, user, account string) seriesLabels {
	return seriesLabels{
		"nvidia_gpu_workload_kind": "slurm_job", "nvidia_gpu_workload_id": fmt.Sprint(id), "user_name": user, "slurm_account": account,
		"slurm_partition": "gpu",
	}
}

func daysAgo(days int) time.Time { return time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, -days) }

// awkwardFleet has four days of what makes a bill hard. The middle two are billed.
func awkwardFleet() *pastFleet {
	const end = 4 * pastDay
	always := stretch{0, end}
	f := &pastFleet{start: daysAgo(5), length: end, interval: 30}
	gpu := func(host, model string, holders ...*pastHolder) *pastGPU {
		g := &pastGPU{host: host, id: fmt.Sprint("GPU-", len(f.gpus)), model: model, jobs: []string{"gpu"}, lives: []stretch{always}, holders: holders}
		f.gpus = append(f.gpus, g)
		return g
	}
	// A service that is older than the period, whose counters begin again twice. It arrives by two routes.
	g := gpu("a", "H100", &pastHolder{stretch: stretch{0, 60 * pastHour}, share: 1, busy: 0.5, labels: seriesLabels{
		"nvidia_gpu_workload_kind": "service", "nvidia_gpu_workload_id": "vllm.service", "user_name": "root",
	}})
	g.holders[0].stalled, g.holders[0].profiled = 0.125, always
	g.jobs, g.lives = []string{"gpu", "otlp"}, []stretch{{0, 31 * pastHour}, {31 * pastHour, 33 * pastHour}, {33 * pastHour, end}}

	// Jobs of 20 to 110 s, before, in and after the period. The controller's word on every third comes late.
	g = gpu("b", "H100")
	for i := range 500 {
		from := 100 + i*600
		h := &pastHolder{stretch: stretch{from, from + 20 + i%10*10}, share: 1, busy: 0.75, profiled: always}
		if h.labels = jobLabels(i, "ann", []string{"physics", "biology"}[i%2]); i%3 == 0 {
			h.early = jobLabels(i, "root", "").with(seriesLabels{"slurm_partition": ""})
		}
		g.holders = append(g.holders, h)
	}

	// Pods with shares. One name is used again. The first is older than the period, and is profiled only from inside it.
	g = gpu("c", "A100",
		&pastHolder{stretch: stretch{20 * pastHour, 64 * pastHour}, share: 0.25, busy: 0.5, labels: podLabels("ml", "moves")},
		&pastHolder{stretch: stretch{25 * pastHour, 26 * pastHour}, share: 0.5, busy: 0.25, labels: podLabels("ml", "again")},
		&pastHolder{stretch: stretch{27 * pastHour, 29 * pastHour}, share: 0.5, busy: 0.25, labels: podLabels("ml", "again")},
		&pastHolder{stretch: stretch{40 * pastHour, 80 * pastHour}, share: 0.5, labels: podLabels("web", "plain")})
	g.holders[0].stalled, g.holders[0].profiled = 0.25, stretch{28 * pastHour, end}
	// kube-state-metrics is scraped without honor_labels, and restarts in the hours in which a label changes.
	for i, up := range []stretch{{0, 44 * pastHour}, {44 * pastHour, end}} {
		object := func(s stretch, namespace, pod, team string) {
			metric := "kube_pod_labels"
			if pod == "" {
				metric = "kube_namespace_labels"
			}
			f.objects = append(f.objects, pastObject{s.within(up), metric, seriesLabels{
				"namespace": "monitoring", "pod": fmt.Sprint("ksm-", i), "exported_namespace": namespace, "exported_pod": pod,
				"label_example_com_team": team,
			}})
		}
		object(stretch{20 * pastHour, 45 * pastHour}, "ml", "moves", "vision")
		object(stretch{45 * pastHour, 64 * pastHour}, "ml", "moves", "speech")
		object(stretch{25 * pastHour, 26 * pastHour}, "ml", "again", "search")
		object(stretch{27 * pastHour, 29 * pastHour}, "ml", "again", "ads")
		object(stretch{40 * pastHour, 80 * pastHour}, "web", "plain", "")
		object(always, "web", "", "shop")
		object(always, "ml", "", "research")
	}

	// MIG devices, on which work is never measured, or only at first.
	gpu("c", "A100",
		&pastHolder{stretch: always, mig: "MIG-0", share: 3.0 / 7, unmeasured: always, labels: jobLabels(1000, "bob", "chemistry")},
		&pastHolder{stretch: always, mig: "MIG-1", share: 2.0 / 7, busy: 0.5, unmeasured: stretch{50 * pastHour, end}, labels: jobLabels(1001, "cy", "optics")})

	// Three hours without a sample, in which nobody held the GPU.
	gpu("d", "L4").outage = stretch{29 * pastHour, 32 * pastHour}
	return f
}

func TestDeployUsageOfAnAwkwardFleet(t *testing.T) {
	f, billed := awkwardFleet(), stretch{pastDay, 3 * pastDay}
	p := f.backfill(t)
	report := func(s stretch, by string) fleetReport { return p.usage(f.time(s.from), f.time(s.to), by) }

	for by, name := range map[string]func(*pastGPU, *pastHolder) string{
		"workload": bySeriesLabel("nvidia_gpu_workload_id"), "user": bySeriesLabel("user_name"), "account": bySeriesLabel("slurm_account"),
		"namespace": bySeriesLabel("k8s_namespace_name"), "model": func(gpu *pastGPU, _ *pastHolder) string { return gpu.model },
	} {
		t.Run("by "+by, func(t *testing.T) {
			r := report(billed, by)
			t.Logf("at worst %.3f%% off", 100*assertRows(t, f.truth(billed, name), r.by(t, by)))
			assert.InEpsilon(t, 5*48, r.Total.Held, 0.001, "held and unallocated time add up")
			assert.Empty(t, r.Notes)
		})
	}

	t.Run("by day", func(t *testing.T) {
		want := map[string]fleetFigures{}
		for from := billed.from; from < billed.to; from += pastDay {
			day := func(*pastGPU, *pastHolder) string { return f.time(from).Format(time.DateOnly) }
			maps.Copy(want, f.truth(stretch{from, from + pastDay}, day))
		}
		r := report(billed, "day")
		assertRows(t, want, r.by(t, "day"))
	})

	t.Run("by the label that a pod had at the time, or else its namespace", func(t *testing.T) {
		r := report(billed, "label:example.com/team")
		rows := r.by(t, "label:example.com/team")
		for team, hours := range map[string]float64{"vision": 21 * 0.25, "speech": 19 * 0.25, "search": 0.5, "ads": 1, "shop": 32 * 0.5} {
			assert.InEpsilon(t, hours, rows[team].Held, 0.01, team)
			assert.InEpsilon(t, hours*billWatts/1000, rows[team].KWh, 0.01, team)
		}
		assert.InEpsilon(t, 19*0.25*0.25, rows["speech"].Stalled, 0.01)
		assert.InEpsilon(t, 0.45, rows["speech"].SM, 0.01)
		assert.Len(t, rows, 5+2, "with those of no team and of nobody: %v", rows)

		out := p.runUsage(f.time(billed.from), f.time(billed.to), "--by", "label:costCenter")
		assert.Contains(t, out.stderr, "has no label_cost_center on kube_pod_labels")
		assert.Equal(t, output{"", out.stderr, 2}, out)
	})

	t.Run("the time with no data", func(t *testing.T) {
		r := report(billed, "model")
		assert.Equal(t, 5, r.Coverage.GPUs)
		assert.InEpsilon(t, 3, r.Coverage.Hours, 0.01)
		assert.Empty(t, r.Coverage.Gaps)

		r = report(stretch{3 * pastDay, 4*pastDay + 10*pastHour}, "model")
		assert.InEpsilon(t, 5*10, r.Coverage.Hours, 0.01)
		require.Len(t, r.Coverage.Gaps, 1)
		assert.WithinDuration(t, f.time(f.length), r.Coverage.Gaps[0].Since, time.Minute)

		out := p.runUsage(f.time(-3*pastDay), f.time(-pastDay))
		assert.Contains(t, out.stderr, "has no "+gpuSeconds)
		assert.Equal(t, output{"", out.stderr, 2}, out)
	})

	t.Run("periods add up, even if they meet in an outage", func(t *testing.T) {
		const middle = 30*pastHour + 13
		first, second := report(stretch{billed.from, middle}, "user"), report(stretch{middle, billed.to}, "user")
		assert.InDelta(t, report(billed, "user").Total.Held, first.Total.Held+second.Total.Held, 1e-5)
		assert.Contains(t, strings.Join(second.Notes, " "), "had no data when the period began")
	})

	t.Run("the queries of the docs and the dashboard", func(t *testing.T) {
		queries := fleetQueries(t)
		for name, label := range map[string]string{
			"usage.md 1": "slurm_account", "panel GPU-hours by Slurm account A": "slurm_account",
			"panel GPU-hours by Slurm partition A": "slurm_partition",
		} {
			want := f.truth(stretch{pastDay, 2 * pastDay}, bySeriesLabel(label))
			rows := p.queryAt(strings.ReplaceAll(queries[name], "3h", "1d"), f.time(2*pastDay))
			assert.Len(t, rows, len(want)-2, "%s has no row for the others or for nobody", name)
			for _, row := range rows {
				assert.InEpsilon(t, want[row.labels[label]].Held, row.value, 0.01, "%s: %v", name, row.labels)
			}
		}
	})

	t.Run("a server with low limits gives the same", func(t *testing.T) {
		strict := f.backfill(t, "--query.max-samples=1500")
		got, want := strict.usage(f.time(billed.from), f.time(billed.to), "workload"), report(billed, "workload")
		assertRows(t, want.by(t, "workload"), got.by(t, "workload"))
	})
}

func TestDeployUsageOfARenamedHostAndOfAGPUThatIsReadTwice(t *testing.T) {
	const renamed = 8 * pastHour
	gpu := func(host, id string, life, outage stretch) *pastGPU {
		return &pastGPU{
			host: host, id: id, model: id, jobs: []string{"gpu"}, lives: []stretch{life}, outage: outage,
			holders: []*pastHolder{{stretch: life, share: 0.5, busy: 0.5, labels: jobLabels(1, "ann", "physics")}},
		}
	}
	all, old := stretch{0, 12 * pastHour}, stretch{-pastDay, 12 * pastHour}
	f := &pastFleet{start: daysAgo(2), length: all.to, interval: 60, gpus: []*pastGPU{
		gpu("b", "GPU-0", all, stretch{renamed, all.to}), gpu("a", "GPU-0", all, stretch{0, renamed}),
		gpu("b", "GPU-1", old, stretch{renamed, all.to}), gpu("a", "GPU-1", old, stretch{0, renamed}),
		gpu("c", "GPU-2", all, stretch{}), gpu("c", "GPU-2", stretch{9 * pastHour, all.to}, stretch{}),
	}}
	// The second receiver's nvidia_gpu_info is the same series as the first's.
	f.gpus[5].jobs = []string{"other"}
	r := f.backfill(t).usage(f.time(0), f.time(all.to), "model")
	hours := map[string]float64{}
	for _, text := range r.Rows {
		var row struct {
			Model string
			fleetFigures
		}
		require.NoError(t, json.Unmarshal(text, &row))
		hours[row.Model] += row.Held
	}
	assert.InEpsilon(t, 12, hours["GPU-0"], 0.01)
	assert.InEpsilon(t, 12, hours["GPU-1"], 0.01)
	assert.Regexp(t, `GPUs of c are billed at least (2\.9|3\.0)\d hours more`, strings.Join(r.Notes, " "))
}

// A counter that has run for a month when Prometheus first sees it must not bill that month.
func TestDeployUsageOfAHostThatIsNewToPrometheus(t *testing.T) {
	life := stretch{-30 * pastDay, pastDay}
	f := &pastFleet{start: daysAgo(2), length: pastDay, interval: 60, gpus: []*pastGPU{{
		host: "a", id: "GPU-0", model: "H100", jobs: []string{"gpu"}, lives: []stretch{life}, outage: stretch{0, 14 * pastHour},
		holders: []*pastHolder{{stretch: life, share: 0.5, busy: 0.5, stalled: 0.25, profiled: life, labels: jobLabels(1, "ann", "physics")}},
	}}}
	r := f.backfill(t).usage(f.time(0), f.time(pastDay), "user")
	assertRows(t, f.truth(stretch{14 * pastHour, pastDay}, bySeriesLabel("user_name")), r.by(t, "user"))
	assert.InEpsilon(t, 14, r.Coverage.Hours, 0.01)
	assert.Contains(t, strings.Join(r.Notes, " "), "They count from their first sample")
}

var fleetScrape = flag.Duration("scrape", time.Minute, "the scrape interval of BenchmarkUsageOfAWeek")

// busyFleet has 1,000 GPUs for a week and an hour. Pods and Slurm jobs take them in turn, for two hours on average.
func busyFleet() *pastFleet {
	const end = 7*pastDay + pastHour
	f, random := &pastFleet{start: daysAgo(8), length: end, interval: int(fleetScrape.Seconds())}, rand.New(rand.NewPCG(1, 1))
	for i := range 1000 {
		gpu := &pastGPU{
			host: fmt.Sprint("node-", i/8), id: fmt.Sprintf("GPU-51a08100-0000-4000-8000-%012d", i), model: "H100", jobs: []string{"gpu"},
			lives: []stretch{{0, end}},
		}
		for from := 0; from < end; {
			id, group := i*1000+len(gpu.holders), fmt.Sprint("group-", random.IntN(20))
			h := &pastHolder{stretch: stretch{from, from + 30 + int(random.ExpFloat64()*2*pastHour)}, share: 1, busy: random.Float64()}
			h.stalled, h.profiled = h.busy/10, stretch{0, end}
			if h.labels = jobLabels(id, fmt.Sprint("user-", id%200), group); i%16 < 8 {
				pod := fmt.Sprint("train-", id)
				h.labels = podLabels(group, pod)
				f.objects = append(f.objects, pastObject{
					stretch{h.from, h.to + 60}, "kube_pod_labels", seriesLabels{"namespace": group, "pod": pod, "label_team": group},
				})
			}
			gpu.holders, from = append(gpu.holders, h), h.to+random.IntN(pastHour/2)
		}
		f.gpus = append(f.gpus, gpu)
	}
	return f
}

// cpuSeconds returns what the server has used so far.
func (p *prometheus) cpuSeconds() float64 {
	response, err := http.Get(p.url + "/metrics")
	require.NoError(p.t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	require.NoError(p.t, err)
	seconds, err := strconv.ParseFloat(string(regexp.MustCompile(`\nprocess_cpu_seconds_total (\S+)`).FindSubmatch(text)[1]), 64)
	require.NoError(p.t, err)
	return seconds
}

// The budget is 30 s.
func BenchmarkUsageOfAWeek(b *testing.B) {
	f := busyFleet()
	p, week := f.backfill(b), stretch{pastHour, f.length}
	for used := -1.0; p.cpuSeconds()-used > 0.2; time.Sleep(3 * time.Second) { // It compacts what it was sent.
		used = p.cpuSeconds()
	}
	for by, label := range map[string]string{"account": "slurm_account", "label:team": "k8s_namespace_name"} {
		b.Run("by "+by, func(b *testing.B) {
			var r fleetReport
			used := p.cpuSeconds()
			for b.Loop() {
				r = (&prometheus{b, p.url}).usage(f.time(week.from), f.time(week.to), by)
			}
			used = (p.cpuSeconds() - used) / float64(b.N)
			b.ReportMetric(used, "server-cpu-s/op")
			b.ReportMetric(100*assertRows(b, f.truth(week, bySeriesLabel(label)), r.by(b, by)), "%-off-at-worst")
			assert.Less(b, b.Elapsed()/time.Duration(b.N), 30*time.Second, "Prometheus used %.1f s of CPU", used)
		})
	}
}
