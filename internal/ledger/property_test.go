package ledger

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/otelcol-gpu/otelcol-gpu/internal/allocation"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// TestMain fixes the seed. -rapid.seed=0 draws a new one.
func TestMain(m *testing.M) {
	if flag.Set("rapid.seed", "1") != nil || flag.Set("rapid.nofailfile", "true") != nil {
		os.Exit(2)
	}
	m.Run()
}

// someProcesses draws from PIDs 1 to 8, of which 7 cannot be identified, and 8 only once its cgroups can be read.
var someProcesses = rapid.SliceOfNDistinct(rapid.Custom(func(t *rapid.T) device.Usage {
	usage := using(rapid.IntRange(1, 8).Draw(t, "pid"), 1, rapid.Float64Range(0, 1).Draw(t, "load"))
	usage.Utilization.OK = rapid.IntRange(0, 9).Draw(t, "measured") > 0
	return usage
}), 0, 4, func(u device.Usage) int { return u.PID })

// node is GPU 0, and GPU 1 in MIG mode.
type node struct {
	second, energy float64
	busy           map[string]float64
}

func (n *node) next(t *rapid.T) []device.Device {
	elapsed := rapid.Float64Range(0.1, 90).Draw(t, "elapsed")
	n.second += elapsed
	n.energy += elapsed * rapid.Float64Range(50, 700).Draw(t, "watts")
	work := func(d device.Device, share float64) device.Device {
		n.busy[d.UUID] += elapsed * share * rapid.Float64Range(0, 1).Draw(t, "busy")
		d.Put(device.BusyTime, n.busy[d.UUID])
		return d
	}
	devices := []device.Device{work(gpuWith(0, someProcesses.Draw(t, "on GPU 0")...), 1), partitioned(n.second)}
	devices[0].Put(device.Energy, n.energy)
	if rapid.IntRange(0, 9).Draw(t, "answers") == 0 {
		devices[0] = device.Device{Identity: devices[0].Identity}
	}
	if rapid.IntRange(0, 4).Draw(t, "layout") == 0 {
		return append(devices, work(instance(0, 0, 7, someProcesses.Draw(t, "on 7g")...), 1))
	}
	return append(devices,
		work(instance(1, 0, 2, someProcesses.Draw(t, "on 2c.4g")...), 4.0/7),
		instance(1, 1, 2, someProcesses.Draw(t, "on the other 2c.4g")...),
		work(instance(2, 0, 2, someProcesses.Draw(t, "on 2g")...), 2.0/7))
}

func TestLedgerAddsUpUnderAnyChurn(t *testing.T) {
	h := newTree(t)
	for pid := 1; pid <= 6; pid++ {
		h.pod(pid, fmt.Sprint("p", pid%4))
	}
	rapid.Check(t, func(rt *rapid.T) {
		h.pod(8, "p0")
		h.Remove("proc/8/cgroup")
		tracker, n := h.tracker(testConfig()), node{busy: map[string]float64{}}
		// A backend sees the sum of each series' increases.
		last := map[series]device.Spent{}
		var seen [2]struct{ held, busy, energy float64 }
		var ended [3]float64
		collect := func(devices ...device.Device) {
			snapshot := observe(tracker, n.second, devices...)
			for _, w := range snapshot.Workloads {
				for _, holding := range w.Holdings {
					key, on := series{id: w.ID, device: holding.Device, since: holding.Since}, &seen[1]
					if holding.Device == "GPU-0" {
						on = &seen[0]
					}
					spent := last[key]
					increase := func(before *device.Opt[float64], now device.Opt[float64], sum *float64) {
						if now.OK {
							require.GreaterOrEqual(rt, now.Value, before.Value, "%v fell", key)
							require.True(rt, before.OK || now.Value == 0, "%v did not begin at 0", key)
							*sum, *before = *sum+now.Value-before.Value, now
						}
					}
					increase(&spent.GPUTime, holding.GPUTime, &on.held)
					increase(&spent.BusyTime, holding.BusyTime, &on.busy)
					increase(&spent.Energy, holding.Energy, &on.energy)
					last[key] = spent
				}
			}
			for _, end := range snapshot.Ended {
				ended = [3]float64{ended[0] + end.GPUTime.Value, ended[1] + end.BusyTime.Value, ended[2] + end.Energy.Value}
			}
			require.LessOrEqual(rt, max(seen[0].held, seen[1].held), n.second+1e-6)
			require.LessOrEqual(rt, seen[0].busy, n.busy["GPU-0"]+1e-6)
			require.LessOrEqual(rt, seen[1].busy, n.busy["MIG-0.0"]+n.busy["MIG-1.0"]+n.busy["MIG-2.0"]+1e-6)
		}
		empty := func() {
			allocate(tracker, "")
			whole := gpuWith(0)
			whole.Put(device.Energy, n.energy)
			collect(whole, partitioned(n.second))
		}

		empty()
		for range rapid.IntRange(1, 20).Draw(rt, "collections") {
			allocate(tracker, rapid.SampledFrom([]device.Key{"GPU-0", "MIG-2.0"}).Draw(rt, "allocated"), rapid.SliceOfN(rapid.SampledFrom([]string{"p0", "p1", "idle"}), 0, 3).Draw(rt, "to")...)
			for _, given := range tracker.sources[0].(fixedSource) {
				for i := range given {
					given[i].Share = device.Opt[float64]{Value: rapid.Float64Range(0.01, 1).Draw(rt, "share"), OK: rapid.Bool().Draw(rt, "has one")}
					given[i].Since = rapid.SampledFrom([]time.Time{{}, timeAt(n.second + 0.05)}).Draw(rt, "since")
				}
			}
			if rapid.IntRange(0, 9).Draw(rt, "cgroup of 8") == 0 {
				h.pod(8, "p0")
			}
			saved, devices := n.second, n.next(rt)
			switch rapid.IntRange(0, 11).Draw(rt, "gap") {
			case 0, 1, 2:
				state, sources := stored(rt, tracker), tracker.sources
				tracker = h.tracker(testConfig())
				tracker.sources = sources
				tracker.Restore(state, pastOf(saved, n.second, rapid.IntRange(0, 3).Draw(rt, "boot") > 0))
			case 3:
				devices = nil
			case 4:
				devices[0].Drop(device.ProcessCount)
			case 5:
				devices[0].Drop(device.Energy)
				devices[1].Drop(device.Energy)
			}
			if rapid.IntRange(0, 3).Draw(rt, "kubelet answers") == 0 {
				tracker.sources = []allocation.Source{oldAnswer{}}
			}
			collect(devices...)
		}
		empty()
		empty() // A counter that has just had its first point shows its total in its second.
		require.InDelta(rt, n.energy, seen[0].energy, 1e-3)
		require.InDelta(rt, 700*n.second, seen[1].energy, 1e-3)
		require.InDeltaSlice(rt, []float64{n.second, n.second}, []float64{seen[0].held, seen[1].held}, 1e-3, "held and unallocated time are all there is")
		var nobody device.Spent
		for key, spent := range last {
			if key.id == "unattributed" {
				addSpent(&nobody, spent)
			}
		}
		require.InDeltaSlice(rt, []float64{
			seen[0].held + seen[1].held - nobody.GPUTime.Value, seen[0].busy + seen[1].busy, seen[0].energy + seen[1].energy - nobody.Energy.Value,
		}, ended[:], 1e-3, "the end events tell the same")
	})
}

func TestMemoryIsBackAfterAHundredThousandProcesses(t *testing.T) {
	h := newTree(t)
	for pid := 1; pid <= 200; pid++ {
		h.Run(task{PID: pid, Cgroup: fmt.Sprintf("/docker/%064x", pid)})
	}
	tracker := h.tracker(testConfig())
	heap := func(second float64) int64 {
		observe(tracker, second, gpuWith(0))
		observe(tracker, second+200, gpuWith(0))
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heap(0)
	for round := range 100 {
		var usages []device.Usage
		for i := range 1000 {
			usages = append(usages, using(1+i*100+round, 1, 0))
		}
		require.Len(t, observe(tracker, float64(300+round), gpuWith(0, usages...)).Processes, 256)
	}
	require.Less(t, heap(500)-before, int64(256<<10))
	require.Empty(t, tracker.ledger.workloads)
}
