//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/ledger"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc/proctest"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state/history"
)

// The night that these tests run through, in seconds from its start. The Collector is killed once, and later the
// machine loses its power.
const (
	nightInterval       = 10
	killedAt, restartAt = 7000, 7900
	powerCutAt, bootAt  = 17000, 18200
	nightEnd            = 28000
)

var (
	nightStart  = time.Date(2026, 3, 2, 20, 17, 3, 0, time.Local)
	nightModels = []string{"NVIDIA H100 PCIe", "NVIDIA H100 PCIe", "NVIDIA A10", "NVIDIA A10"}
)

func atSecond(second int) time.Time { return nightStart.Add(time.Duration(second) * time.Second) }

// nightJob is one process. It works at one rate, and from the second turn on at another.
type nightJob struct {
	kind, id, user, namespace string
	gpus                      []int
	from, turn, to            int
	loads                     [2]float64
}

func (j *nightJob) runsIn(second int) bool { return j.from <= second && second < j.to }

func (j *nightJob) load(second int) float64 { return j.loads[device.OneIf[int64](second >= j.turn)] }

var nightJobs = []nightJob{
	{"slurm_job", "101", "train", "", []int{0, 1}, 613, 4321, 9876, [2]float64{0.95, 0.3}},
	{"slurm_job", "102", "serve", "", []int{0}, 11004, 13007, powerCutAt, [2]float64{0.2, 0.9}},
	{"slurm_job", "103", "train", "", []int{1}, 12345, 12345, 15432, [2]float64{}},
	{"slurm_job", "104", "train", "", []int{0, 1}, 19001, 26543, nightEnd + 1, [2]float64{0.5, 1}},
	{"pod", "ml/web/main", "", "ml", []int{2}, 1507, 9000, 16001, [2]float64{0.4, 0.1}},
	{"pod", "lab/notebook/main", "", "lab", []int{2}, 3333, 5555, 14444, [2]float64{0.1, 0.5}},
	{"service", "transcode.service", "serve", "", []int{3}, 20002, 22222, 25005, [2]float64{0.7, 0.2}},
}

// night runs the real ledger and the real recorder through the night's jobs.
type night struct {
	t         *testing.T
	directory string
	folder    *state.Folder
	host      *proctest.Tree
	tracker   *ledger.Tracker
	recorder  *history.Recorder
	// busy and joules are each GPU's totals.
	busy, joules [4]float64
}

// jobsOn returns the jobs of a GPU in a second, and how busy it is.
func jobsOn(gpu, second int) (jobs []*nightJob, load float64) {
	for i := range nightJobs {
		if j := &nightJobs[i]; j.runsIn(second) && slices.Contains(j.gpus, gpu) {
			jobs, load = append(jobs, j), load+j.load(second)
		}
	}
	return jobs, load
}

func wattsAt(load float64) float64 { return 60 + 340*load }

func isOff(second int) bool     { return powerCutAt <= second && second < bootAt }
func isWatched(second int) bool { return !isOff(second) && (second < killedAt || second >= restartAt) }

// recordNight returns the state directory of a Collector that is killed at the night's end.
func recordNight(t *testing.T) string {
	t.Helper()
	n := &night{t: t, directory: t.TempDir(), host: proctest.New(t)}
	n.folder = openFolder(t, n.directory, "gpu")
	n.host.Write("proc/stat", fmt.Sprintln("btime", nightStart.Unix()))
	var saved *ledger.Saved
	for second := 0; second <= nightEnd; second++ {
		if second == 0 || second == restartAt || second == bootAt {
			n.tracker = ledger.NewTracker(t.Context(), n.host.Root, ledger.Config{}, zap.NewNop())
			now := atSecond(second)
			n.tracker.Restore(saved, device.Past{SameBoot: second == restartAt, Saved: now, Now: now, Booted: atSecond(bootAt)})
			n.recorder = history.NewRecorder(func() {}, func(err error) { t.Error(err) })
		}
		if second%nightInterval == 0 && (isWatched(second) || isWatched(second-1)) {
			n.collect(second)
		}
		if second == killedAt || second == powerCutAt || second == nightEnd {
			saved = n.kill()
		}
		n.pass(second)
	}
	return n.directory
}

// pass lets one second go by.
func (n *night) pass(second int) {
	for i := range nightJobs {
		if j, pid := &nightJobs[i], 100+i; second == j.from {
			n.start(j, pid)
		} else if second == j.to {
			n.host.Exit(pid)
		}
	}
	for gpu := range nightModels {
		_, load := jobsOn(gpu, second)
		n.busy[gpu] += load * device.OneIf[float64](isWatched(second))
		n.joules[gpu] += wattsAt(load) * device.OneIf[float64](!isOff(second))
	}
}

func (n *night) start(j *nightJob, pid int) {
	task := proctest.Task{PID: pid, UID: map[string]int{"train": 1000, "serve": 1001}[j.user], Started: 100 * j.from}
	switch j.kind {
	case "slurm_job":
		task.Cgroup = "/system.slice/slurmstepd.scope/job_" + j.id + "/step_0/user/task_0"
	case "service":
		task.Cgroup = "/system.slice/" + j.id
	default:
		name, uid := strings.Split(j.id, "/")[1], fmt.Sprintf("%08d-4b6d-4e3f-9a7c-5d1b3f2e8c40", pid)
		container, log := strings.Repeat(fmt.Sprintf("%04d", pid), 16), "var/log/pods/"+j.namespace+"_"+name+"_"+uid+"/main/0.log"
		task.Cgroup = "/kubepods/burstable/pod" + uid + "/" + container
		n.host.Write(log, "")
		n.host.Symlink("var/log/containers/"+name+"_"+j.namespace+"_main-"+container+".log", "/"+log)
	}
	n.host.Run(task)
}

func (n *night) collect(second int) {
	snapshot := &device.Snapshot{Time: atSecond(second)}
	for gpu, model := range nightModels {
		dev := device.Device{Identity: device.Identity{
			Key: device.Key(fmt.Sprint("GPU-", gpu)), Index: gpu, Model: model, BusID: fmt.Sprintf("00000000:%d0:00.0", gpu+1),
		}}
		for i := range nightJobs {
			if j := &nightJobs[i]; j.runsIn(second-1) && slices.Contains(j.gpus, gpu) {
				load := device.Some(device.Tasks{General: j.load(second - 1)})
				dev.Clients.List = append(dev.Clients.List, device.Usage{PID: 100 + i, Memory: device.Some(8e9), Utilization: load})
			}
		}
		_, load := jobsOn(gpu, second-1)
		dev.Put(device.ProcessCount, float64(len(dev.Clients.List)))
		dev.Put(device.Utilization, load)
		dev.Put(device.BusyTime, n.busy[gpu])
		dev.Put(device.Energy, n.joules[gpu])
		snapshot.Devices = append(snapshot.Devices, dev)
	}
	n.tracker.Observe(n.t.Context(), snapshot)
	n.credit(snapshot, second)
	n.recorder.Collected(snapshot)
	for _, end := range snapshot.Ended {
		n.recorder.Event(end)
	}
	require.NoError(n.t, n.recorder.Flush(n.folder.Private()))
}

// The H100s measure activity, which is in proportion to the load. One job stalls for a while, across the kill.
const stallingJob, stallFrom, stallTo = "101", 6000, 9000

func (j *nightJob) progress(second int, held float64) (p device.Progress) {
	stalled := j.id == stallingJob && stallFrom <= second && second < stallTo
	if work := held * j.load(second); j.kind == "slurm_job" {
		p.Stalled = device.Some(held * device.OneIf[float64](stalled))
		p.Activity = device.Some(device.Activity{Measured: held, SM: 0.9 * work, Tensor: 0.5 * work, FLOP: 0.4 * work})
	}
	return p
}

// credit stands in for the findings.
func (n *night) credit(snapshot *device.Snapshot, second int) {
	for _, w := range snapshot.Workloads {
		at := slices.IndexFunc(nightJobs, func(j nightJob) bool { return j.id == w.ID })
		for _, h := range w.Holdings {
			if at >= 0 {
				n.tracker.Credit(&w.WorkloadIdentity, h.Device, new(nightJobs[at].progress(second-1, h.Billed)))
			}
		}
	}
}

// kill leaves what the monitor saves at each collection, and no last totals.
func (n *night) kill() *ledger.Saved {
	saved := n.tracker.Save()
	file, err := state.Encode(state.Format{Name: "counters", Version: 1}, state.Now(""), &map[string]any{"ledger": saved})
	require.NoError(n.t, err)
	require.NoError(n.t, n.folder.Write(file))
	n.tracker.Stop(n.t.Context())
	return saved
}

// usageFigures has a row's figures by their names in the JSON.
type usageFigures map[string]float64

// nightTruth adds up each second of each GPU, by the rules of docs/workloads.md. What nobody held has the row "nobody".
func nightTruth(by string, from, to int) map[string]usageFigures {
	rows := map[string]usageFigures{}
	for second := from; second < to; second++ {
		for gpu, model := range nightModels {
			add := func(row string, j *nightJob, held, busy, joules float64) {
				row += map[string]string{
					"workload": j.id, "user": j.user, "namespace": j.namespace, "model": model, "day": atSecond(second).Format(time.DateOnly),
				}[by]
				if rows[row] == nil {
					rows[row] = usageFigures{}
				}
				f, perHour := rows[row], 0.9+2.3*device.OneIf[float64](gpu < 2)
				f["gpu_hours"], f["energy_kwh"] = f["gpu_hours"]+held/3600, f["energy_kwh"]+joules/3.6e6
				f["cost"] += perHour*held/3600 + 0.3*joules/3.6e6
				if j.kind != "" && isWatched(second) {
					f["busy_gpu_hours"], f["idle_gpu_hours"] = f["busy_gpu_hours"]+busy/3600, f["idle_gpu_hours"]+(held-busy)/3600
				} else if j.kind != "" {
					f["unmeasured_gpu_hours"] += held / 3600
				}
			}
			jobs, load := jobsOn(gpu, second)
			if len(jobs) == 0 && !isOff(second) {
				add("unallocated ", &nightJob{}, 1, 0, wattsAt(0))
			}
			for _, j := range jobs {
				share, part := 1/float64(len(jobs)), 1/float64(len(jobs))
				if isWatched(second) {
					part = j.load(second) + (1-load)*share
				}
				add("held ", j, share, j.load(second), part*wattsAt(load))
			}
		}
	}
	return rows
}

type usageJSON struct {
	Since, Until time.Time
	Rows         []map[string]any
	Total        map[string]any
	Coverage     struct {
		GPUs  int
		Hours float64 `json:"no_data_gpu_hours"`
		Ratio float64 `json:"no_data_ratio"`
		Gaps  []struct{ Since, Until time.Time }
	}
	Notes []string
}

func usageIn(t *testing.T, directory string, args ...string) (r usageJSON) {
	t.Helper()
	stdout, _, err := run(t, nil, append([]string{"usage", "--state-directory", directory, "-o", "json"}, args...)...)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal([]byte(stdout), &r))
	return r
}

func between(from, to int) []string {
	return []string{"--since", atSecond(from).Format(time.RFC3339), "--until", atSecond(to).Format(time.RFC3339)}
}

// requireTruth allows each figure 1%, or so many GPU-seconds' worth.
func requireTruth(t *testing.T, directory, by string, from, to int, seconds float64) {
	t.Helper()
	prices := []string{"--by", by, "--gpu-price", "H100=3.20", "--gpu-price", "0.90", "--kwh-price", "0.30"}
	got, want := usageIn(t, directory, append(prices, between(from, to)...)...), nightTruth(by, from, to)
	hourIsWorth := usageFigures{
		"gpu_hours": 1, "busy_gpu_hours": 1, "idle_gpu_hours": 1, "unmeasured_gpu_hours": 1, "energy_kwh": 0.4, "cost": 3.32,
	}
	for _, row := range got.Rows {
		value, _ := row[by].(string)
		name := fmt.Sprint(row["row"], " ", value)
		for figure, worth := range hourIsWorth {
			number, _ := row[figure].(float64)
			truth := want[name][figure]
			require.InDelta(t, truth, number, max(truth/100, worth*seconds/3600), "%s of %q from %d to %d", figure, name, from, to)
		}
		delete(want, name)
	}
	for name, missing := range want {
		require.LessOrEqual(t, missing["gpu_hours"]*3600, seconds, "%q from %d to %d", name, from, to)
	}
}

func TestUsageOfANightWithAKillAndAPowerCut(t *testing.T) {
	directory := recordNight(t)
	t.Run("every figure is within 1%", func(t *testing.T) {
		for _, by := range []string{"workload", "user", "namespace", "model", "day"} {
			requireTruth(t, directory, by, 0, nightEnd, 0.01)
		}
	})
	t.Run("stalled time and the means are within 1%, and absent where they were not measured", func(t *testing.T) {
		for _, row := range usageIn(t, directory).Rows {
			var want device.Progress
			if at := slices.IndexFunc(nightJobs, func(j nightJob) bool { return j.id == row["workload"] }); at >= 0 {
				for j, second := &nightJobs[at], 0; second < nightEnd; second++ {
					if j.runsIn(second) && isWatched(second) {
						want.Add(new(j.progress(second, float64(len(j.gpus)))))
					}
				}
			}
			a := want.Activity.Value
			for figure, truth := range (usageFigures{
				"stalled_gpu_hours": want.Stalled.Value / 3600, "profiled_gpu_hours": a.Measured / 3600,
				"sm_utilization": a.SM / a.Measured, "tensor_utilization": a.Tensor / a.Measured, "flop_utilization": a.FLOP / a.Measured,
			}) {
				if want.Activity.OK {
					assert.InDelta(t, truth, row[figure], truth/100, "%s of %s", figure, row["workload"])
				} else {
					assert.Nil(t, row[figure], "%s of %s", figure, row["workload"])
				}
			}
		}
		table, _, err := run(t, nil, "usage", "--state-directory", directory)
		require.NoError(t, err)
		assert.Regexp(t, `UNMEASURED  STALLED +SM  TENSOR  FLOP +kWh\nslurm_job  101 .* 1\.17  53%     29%   24%  1\.29\n`, table)
	})
	t.Run("a period that cuts hours and jobs is right to an interval at each end", func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		for range 30 {
			from := random.IntN(nightEnd - 3600)
			// Nothing says when the seconds of a gap were spent.
			if to := from + 1 + random.IntN(3600); isWatched(from) && isWatched(to) {
				requireTruth(t, directory, "workload", from, to, 2*2*nightInterval)
			}
		}
	})
	t.Run("all that is kept adds up to the GPUs there were", func(t *testing.T) {
		r := usageIn(t, directory, "--until", atSecond(nightEnd).Format(time.RFC3339))
		assert.WithinDuration(t, nightStart, r.Since, 0)
		assert.InDelta(t, 4*float64(nightEnd-(bootAt-powerCutAt))/3600, r.Total["gpu_hours"], 0.001)
	})
	t.Run("the times with no data are given", func(t *testing.T) {
		c := usageIn(t, directory, between(-600, nightEnd+300)...).Coverage
		var gaps [][2]float64
		for _, gap := range c.Gaps {
			gaps = append(gaps, [2]float64{gap.Since.Sub(nightStart).Seconds(), gap.Until.Sub(nightStart).Seconds()})
		}
		assert.Equal(t, [][2]float64{{-600, 0}, {killedAt, restartAt}, {powerCutAt, bootAt}, {nightEnd, nightEnd + 300}}, gaps)
		assert.Equal(t, 4, c.GPUs)
		assert.InDelta(t, 4*3000.0/3600, c.Hours, 1e-5)
		assert.InDelta(t, 3000.0/(nightEnd+900), c.Ratio, 1e-5)
	})
	t.Run("one GPU or one workload can be picked", func(t *testing.T) {
		r := usageIn(t, directory, append(between(0, killedAt), "--devices", "1")...)
		assert.InDelta(t, float64(killedAt)/3600, r.Total["gpu_hours"], 0.001)
		assert.Equal(t, 1, r.Coverage.GPUs)
		r = usageIn(t, directory, "--workload", "103")
		require.Len(t, r.Rows, 1)
		assert.InEpsilon(t, (15432-12345)/3600.0, r.Total["idle_gpu_hours"], 0.01)
		assert.Contains(t, strings.Join(usageIn(t, directory, "--devices", "9").Notes, " "), "Nothing in this period matches")
	})
	t.Run("workloads and days are still right once the turns have gone", func(t *testing.T) {
		require.NoError(t, os.Remove(filepath.Join(directory, "state/gpu/private/history/turns-00000001.jsonl")))
		requireTruth(t, directory, "workload", 0, nightEnd, 0.01)
		if _, offset := nightStart.Zone(); offset%3600 == 0 {
			requireTruth(t, directory, "day", 0, nightEnd, 0.01)
		}
	})
}
