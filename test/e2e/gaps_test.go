package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/proc/proctest"
)

const (
	gapWatts = 600
	// gapLength is fifteen collections.
	gapLength = 3 * time.Second
	// idleGPUs has no process, and draws gapWatts on each GPU. It takes the millijoules from which they count.
	idleGPUs = "[process 4101-4108 on 0-7]\nremove = true\n[gpu 0-7]\npower = 600000\nenergy = %d\n"
)

// A billedNode runs Slurm jobs whose processes have true start times, and keeps its state from one Collector to the next.
type billedNode struct {
	*node
	host   *proctest.Tree
	boot   time.Time
	config string
	// gpus and job are the two parts of the overlay.
	gpus, job string
	// counting is when the GPUs had counted no energy, and uncounted the time that Collectors took to load the driver.
	counting  time.Time
	uncounted time.Duration
}

func newBilledNode(t *testing.T) *billedNode {
	t.Helper()
	n := &billedNode{node: newNode(t, "h100x8", ""), boot: time.Now().Add(-time.Hour).Truncate(time.Second)}
	n.host = &proctest.Tree{T: t, Root: n.root}
	n.host.Write("proc/stat", fmt.Sprintf("btime %d\n", n.boot.Unix()))
	n.host.Remove("proc/uptime")
	n.config = fmt.Sprintf("receivers: {nvidia_gpu: {state_directory: %q}}", t.TempDir())
	n.counting = time.Now()
	n.runAgain(t)
	return n
}

// runAgain starts a Collector. The simulated driver lives in that process, so it is told what a real one would have counted.
func (n *billedNode) runAgain(t *testing.T) {
	t.Helper()
	began := time.Now()
	n.gpus = fmt.Sprintf(idleGPUs, 1_000_000_000+began.Sub(n.counting).Milliseconds()*gapWatts)
	n.machine.Overlay(n.gpus + n.job)
	n.run(t, withMetrics, n.config)
	n.uncounted += n.await("every GPU", collection.healthy).time.Sub(began)
}

// startJob starts the node's only job, whose id is its PID, and returns when that was.
func (n *billedNode) startJob(pid int, gpus string) time.Time {
	now := time.Now()
	n.host.Run(proctest.Task{
		PID: pid, Started: int(now.Sub(n.boot) / (10 * time.Millisecond)),
		Cgroup: fmt.Sprintf("/system.slice/slurmstepd.scope/job_%d/step_0", pid),
	})
	n.job = fmt.Sprintf("[process %d on %s]\nmemory = 1 MiB", pid, gpus)
	n.machine.Overlay(n.gpus + n.job)
	return now
}

func (n *billedNode) endJob(pid int) {
	n.job = ""
	n.machine.Overlay(n.gpus)
	n.host.Exit(pid)
}

func (n *billedNode) awaitBilled(pid int) collection {
	n.t.Helper()
	return n.await("a bill", func(c collection) bool { return c.sum("nvidia.gpu.workload.gpu.time", strconv.Itoa(pid)) > 0 })
}

// requireOneEnd waits for the end of a job, and checks it against the last collection that began before the job ended.
func (n *billedNode) requireOneEnd(pid, gpus int, began time.Time, lastSeen collection) {
	n.t.Helper()
	id := strconv.Itoa(pid)
	end := n.recordWith(n.sink, "nvidia.gpu.workload.end", map[string]string{"nvidia.gpu.workload.id": id})
	figure := func(name string) float64 {
		value, _ := end.Attributes().Get("nvidia.gpu.workload." + name)
		return value.Double()
	}
	// The margin is a third of the gap.
	margin, life := float64(gpus), end.Timestamp().AsTime().Sub(began).Seconds()
	assert.GreaterOrEqual(n.t, life, lastSeen.time.Sub(began).Seconds()-1)
	assert.InDelta(n.t, life, figure("duration"), 1)
	assert.InDelta(n.t, float64(gpus)*life, figure("gpu.time"), margin)
	assert.InDelta(n.t, float64(gpus)*life*gapWatts, figure("energy"), margin*gapWatts*(1+n.uncounted.Seconds()))
	assert.InDelta(n.t, figure("gpu.time"), n.fresh().sum("nvidia.gpu.workload.gpu.time", id), 1e-6, "the counters")
	own := slices.DeleteFunc(n.sink.records("nvidia.gpu.workload.end"), func(r record) bool {
		return r.resource["nvidia.gpu.workload.id"] != id
	})
	assert.Len(n.t, own, 1)
}

func TestJobIsBilledThroughAGapAndEndsOnce(t *testing.T) {
	t.Parallel()
	for name, gap := range map[string]func(*testing.T, *billedNode){
		"release": func(_ *testing.T, n *billedNode) {
			n.letGo()
			time.Sleep(gapLength)
			n.resume()
		},
		"stop": func(t *testing.T, n *billedNode) {
			t.Helper()
			n.stop()
			time.Sleep(gapLength)
			n.runAgain(t)
		},
		"reload and kill": func(t *testing.T, n *billedNode) {
			t.Helper()
			n.reload()
			n.awaitBilled(9001)
			n.signal(syscall.SIGKILL)
			n.wait()
			time.Sleep(gapLength)
			n.runAgain(t)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := newBilledNode(t)
			began := n.startJob(9001, "0-3")
			n.awaitBilled(9001)
			gap(t, n)
			n.await("every GPU", collection.healthy)
			lastSeen := n.awaitBilled(9001)
			n.endJob(9001)
			n.requireOneEnd(9001, 4, began, lastSeen)
		})
	}
}

func TestJobThatBeginsInAPauseIsBilledFromItsStart(t *testing.T) {
	t.Parallel()
	n := newBilledNode(t)
	firstBegan := n.startJob(9001, "0")
	firstSeen := n.awaitBilled(9001)
	n.signal(syscall.SIGSTOP)
	n.endJob(9001)
	time.Sleep(gapLength)
	began := n.startJob(9002, "0")
	time.Sleep(gapLength / 2)
	n.signal(syscall.SIGCONT)
	lastSeen := n.awaitBilled(9002)
	n.endJob(9002)
	n.requireOneEnd(9002, 1, began, lastSeen)
	n.requireOneEnd(9001, 1, firstBegan, firstSeen)
	require.Less(t, n.fresh().sum("nvidia.gpu.workload.gpu.time", "9001"), began.Sub(firstBegan).Seconds()-1)
}
