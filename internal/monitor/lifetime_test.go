//go:build linux

package monitor

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// job is the truth about a workload, which has a GPU to itself.
type job struct {
	gpu               int
	began, seen, over time.Time
}

// counterSeries is one series of a workload's counters, as a backend tells it from others.
type counterSeries struct {
	job   string
	since int64
}

// lifetime is a machine to which random things happen, with what is true of it and what a backend has been sent.
type lifetime struct {
	*machine
	random   *rand.Rand
	running  bool
	released bool
	// collected is the time of the last collection. A gap is any longer time without one than the interval.
	collected time.Time
	jobs      map[int]*job
	holder    map[int]int // by GPU
	// fault has the code of each GPU's fatal XID, until its cure. cured counts the collections since that.
	fault, cured map[int]int
	exported     map[counterSeries]device.Spent
	energy       map[device.Key]float64
	story        []string
}

const lifetimeGPUs = 4

func TestBillsAndLatchesHoldWhateverHappensToTheCollector(t *testing.T) {
	seeds := uint64(25)
	if more, err := strconv.ParseUint(os.Getenv("SEEDS"), 10, 32); err == nil {
		seeds = more
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l := &lifetime{
					machine: newMachine(t, lifetimeGPUs), random: rand.New(rand.NewPCG(seed, 1)),
					jobs: map[int]*job{}, holder: map[int]int{}, fault: map[int]int{}, cured: map[int]int{},
					exported: map[counterSeries]device.Spent{}, energy: map[device.Key]float64{},
				}
				l.cfg.SampleInterval = 0
				defer func() {
					if t.Failed() {
						t.Log(l.story)
					}
				}()
				l.resume()
				l.collect() // nothing is billed from before the first collection of all
				for range 80 {
					l.step()
				}
				l.finish()
				l.checkBills()
			})
		})
	}
}

func (l *lifetime) note(what ...any) { l.story = append(l.story, fmt.Sprintln(l.driver.now(), what)) }

func (l *lifetime) step() {
	// Things happen at any moment between two collections.
	time.Sleep(time.Duration(l.random.Int64N(int64(interval/2))).Truncate(10*time.Millisecond) + 10*time.Millisecond)
	gpu := l.random.IntN(lifetimeGPUs)
	actions := []struct {
		name   string
		weight int
		do     func()
	}{
		{"churn", 10, func() { l.churn(gpu) }},
		{"kill", 2, func() { l.end(l.kill) }},
		{"kill before the save", 1, func() { l.end(l.killBeforeTheSave) }},
		{"stop", 1, func() { l.end(l.stop) }},
		{"reload", 1, func() {
			if l.running {
				l.reload()
			}
		}},
		{"release", 1, func() { l.release(true) }},
		{"pause", 1, func() { time.Sleep(time.Duration(l.random.IntN(1200)) * time.Second) }},
		{"bad call", 1, func() { l.oneBadCall(gpu) }},
		{"XID", 2, func() { l.fail(gpu) }},
		{"reset", 2, func() { l.reset(gpu) }},
		{"reboot", 1, l.reboot},
		{"resume", 7, l.resume},
	}
	for pick := l.random.IntN(30); ; actions = actions[1:] {
		if pick -= actions[0].weight; pick < 0 {
			l.note(actions[0].name, gpu)
			actions[0].do()
			break
		}
	}
	time.Sleep(max(time.Until(l.collected.Add(interval)), time.Second))
	l.collect()
}

func (l *lifetime) churn(gpu int) {
	if pid := l.holder[gpu]; pid != 0 {
		l.endJob(pid)
		l.jobs[pid].over, l.holder[gpu] = time.Now(), 0
	} else if l.fault[gpu] == 0 {
		pid = 1000 + len(l.jobs)
		l.startJob(pid, gpu, 0.5)
		l.jobs[pid], l.holder[gpu] = &job{gpu: gpu, began: time.Now()}, pid
	}
}

func (l *lifetime) end(how func()) {
	if l.running {
		how()
		l.running = false
	}
}

// killBeforeTheSave lets a collection send its events, and neither save nor export.
func (l *lifetime) killBeforeTheSave() {
	synctest.Wait()
	before := l.t.TempDir()
	require.NoError(l.t, os.CopyFS(before, os.DirFS(l.cfg.StateDirectory)))
	l.after(0)
	l.kill()
	l.cfg.StateDirectory = before
}

func (l *lifetime) release(on bool) {
	if on {
		require.NoError(l.t, os.WriteFile(l.cfg.ReleaseFile, nil, 0o600))
	} else {
		require.NoError(l.t, os.RemoveAll(l.cfg.ReleaseFile))
	}
	l.released = on
	time.Sleep(2 * time.Second)
}

func (l *lifetime) resume() {
	if l.released {
		l.release(false)
	}
	if !l.running {
		l.run()
		l.running = true
	}
}

func (l *lifetime) oneBadCall(gpu int) {
	l.driver.set(func() { l.driver.gpus[gpu].err = os.ErrInvalid })
	l.collect()
	l.driver.set(func() { l.driver.gpus[gpu].err = nil })
	time.Sleep(time.Second)
	l.collect()
}

// fail gives a fatal XID to a GPU whose last fault, if any, has been seen to be cured.
func (l *lifetime) fail(gpu int) {
	if _, recovering := l.cured[gpu]; l.fault[gpu] == 0 && !recovering {
		l.fault[gpu] = []int{48, 79}[l.random.IntN(2)]
		l.logXID(gpu, l.fault[gpu])
		if l.running && !l.released {
			time.Sleep(time.Second)
			return
		}
		// Nobody has seen whether a later reset came before the XID or after it, so the two do not follow closely here.
		l.resume()
		time.Sleep(time.Second)
		l.collect()
	}
}

// reset needs the GPU to be free, as a real one does, and to have been read since the last.
func (l *lifetime) reset(gpu int) {
	if _, recovering := l.cured[gpu]; l.holder[gpu] == 0 && !recovering {
		l.resume()
		time.Sleep(time.Minute)
		l.collect()
		time.Sleep(time.Second)
		l.driver.reset(gpu)
		l.cured[gpu] = 0
		if l.fault[gpu] == 48 {
			l.fault[gpu] = 0
		}
	}
}

func (l *lifetime) reboot() {
	l.end(l.kill)
	for gpu := range lifetimeGPUs {
		if l.holder[gpu] != 0 {
			l.churn(gpu)
		}
	}
	time.Sleep(2 * time.Minute)
	for gpu := range lifetimeGPUs {
		l.driver.reset(gpu)
	}
	time.Sleep(time.Minute) // the boot takes this long
	clear(l.fault)
	clear(l.cured)
	clear(l.energy)
	l.boot()
}

// collect checks the verdicts, and that no counter falls.
func (l *lifetime) collect() {
	if l.collected = time.Now(); !l.running {
		return
	}
	snapshot := l.after(0)
	for i := range snapshot.Devices {
		dev := &snapshot.Devices[i]
		gpu, failed := dev.Index, dev.Health.Value.State == device.HealthFailed
		joules, answered := dev.Get(device.Energy)
		if answered {
			require.GreaterOrEqual(l.t, joules, l.energy[dev.Key], "the energy of %s", dev.Key)
			l.energy[dev.Key] = joules
			if pid := l.holder[gpu]; pid != 0 {
				l.jobs[pid].seen = snapshot.Time
			}
		}
		// It takes two readings to be sure of a reset.
		if count, recovering := l.cured[gpu]; recovering && answered {
			if l.cured[gpu]++; count > 0 {
				delete(l.cured, gpu)
			}
		}
		if _, recovering := l.cured[gpu]; l.fault[gpu] != 0 || !recovering {
			require.Equal(l.t, l.fault[gpu] != 0, failed, "the verdict on %s: %v", dev.Key, dev.Health)
		}
	}
	for _, w := range snapshot.Workloads {
		for _, h := range w.Holdings {
			series := counterSeries{w.ID, h.Since.UnixNano()}
			spent, begun := l.exported[series]
			if w.Kind != device.WorkloadSlurmJob || !h.GPUTime.OK {
				continue
			}
			require.True(l.t, begun || h.GPUTime.Value == 0, "%v does not begin at 0", series)
			require.GreaterOrEqual(l.t, h.GPUTime.Value, spent.GPUTime.Value, series)
			require.GreaterOrEqual(l.t, h.Energy.Value, spent.Energy.Value, series)
			l.exported[series] = h.Spent
		}
	}
}

func (l *lifetime) finish() {
	l.resume()
	for gpu := range lifetimeGPUs {
		if l.holder[gpu] != 0 {
			l.churn(gpu)
		}
	}
	for range 3 {
		time.Sleep(interval)
		l.collect()
	}
	l.stop()
}

func (l *lifetime) checkBills() {
	counted, events := map[string]device.Spent{}, map[string]map[string]device.WorkloadEnd{}
	for series, spent := range l.exported {
		sum := counted[series.job]
		device.Add(&sum.GPUTime, spent.GPUTime)
		device.Add(&sum.Energy, spent.Energy)
		counted[series.job] = sum
	}
	for _, end := range sent[device.WorkloadEnd](l.machine) {
		require.False(l.t, end.Interrupted)
		if events[end.Workload.ID] == nil {
			events[end.Workload.ID] = map[string]device.WorkloadEnd{}
		}
		if _, repeat := events[end.Workload.ID][end.ID]; !repeat {
			events[end.Workload.ID][end.ID] = end
		}
	}
	for pid, j := range l.jobs {
		id := strconv.Itoa(pid)
		if j.seen.IsZero() {
			require.Empty(l.t, events[id], "job %s was never seen", id)
			continue
		}
		require.Len(l.t, events[id], 1, "the ends of job %s", id)
		least, most := (j.seen.Sub(j.began) - interval).Seconds(), (j.over.Sub(j.began) + interval).Seconds()
		for _, end := range events[id] {
			for source, spent := range map[string]device.Spent{"counters": counted[id], "event": end.Spent} {
				for unit, seconds := range map[string]float64{"GPU-seconds": spent.GPUTime.Value, "joules / 300": spent.Energy.Value / 300} {
					require.True(l.t, seconds >= least && seconds <= most, "job %s on GPU %d from %v has %v %s in its %s, not %v to %v",
						id, j.gpu, j.began.Sub(l.driver.began), seconds, unit, source, least, most)
				}
			}
		}
	}
	require.NoError(l.t, fs.WalkDir(os.DirFS(l.cfg.StateDirectory), ".", func(path string, _ fs.DirEntry, err error) error {
		content, _ := fs.ReadFile(os.DirFS(l.cfg.StateDirectory), path) // a folder has none
		require.NotContains(l.t, string(content), secret, path)
		return err
	}))
}
