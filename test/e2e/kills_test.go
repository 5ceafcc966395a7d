package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	kills    = flag.Int("kills", 4, "how often TestKillsAtAnyMomentLoseAndRepeatNothing kills the Collector")
	killSeed = flag.Uint64("seed", 1, "chooses the moments of the kills")
)

func TestKillsAtAnyMomentLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	const held = "nvidia.gpu.workload.gpu.time"
	directory, random := t.TempDir(), rand.New(rand.NewPCG(*killSeed, 0))
	kept := fmt.Sprintf("receivers: {nvidia_gpu: {state_directory: %q, collection_interval: 100ms}}", directory)
	n := newNode(t, "h100x8", "").run(t, withMetrics, kept)
	n.await("every GPU", collection.healthy)
	n.machine.Overlay("[gpu 3]\nxid.a = 48")
	n.awaitTold(48, 1)
	n.fresh()
	first := n.fresh()

	// Each round has a job of its own, which is there from before the kill until after the next start.
	startJob := func(pid int) {
		dir := filepath.Join(n.root, "proc", strconv.Itoa(pid))
		require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(n.root, "proc/4107"))))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "cgroup"), fmt.Appendf(nil, "0::/system.slice/job-%d.service\n", pid), 0o600))
		n.machine.Overlay(fmt.Sprintf("[process %d on 7]\nmemory = 64 MiB\nutilization.sm = 5\n", pid))
	}
	for round := range *kills {
		startJob(100_000 + round)
		n.await("the job", func(c collection) bool { return len(c.find(held, fmt.Sprintf("job-%d.service", 100_000+round))) > 0 })
		// The next job's start ends this one, so some kills come just as that is found, saved and sent.
		if random.IntN(2) == 0 {
			n.machine.Overlay("")
		}
		time.Sleep(time.Duration(random.Int64N(int64(200 * time.Millisecond))))
		n.signal(syscall.SIGKILL)
		n.wait()
		require.NotContains(t, n.log(), directory, "round %d", round)
		n.run(t, withMetrics, kept).awaitDriver("ok")
	}
	n.machine.Overlay("")
	n.fresh()
	last := n.fresh()
	n.stop()

	elapsed := last.time.Sub(first.time).Seconds()
	assert.InDelta(t, elapsed, last.sum(held, x8(0))-first.sum(held, x8(0)), 0.3, "the GPU-seconds of GPU 0")
	// The simulator's energy counter starts again with each process, so the joules can be checked only for never falling.
	assert.Equal(t, 1, last.count(xidErrors))
	highest := map[string]float64{}
	for _, batch := range n.sink.metrics.all() {
		for _, p := range points(t, batch) {
			if series := fmt.Sprint(p.name, p.attributes); !p.ended && (p.name == held || p.name == "hw.energy") {
				require.GreaterOrEqual(t, p.value, highest[series], "%s fell", series)
				highest[series] = p.value
			}
		}
	}
	assert.Equal(t, 1, last.count("hw.status", x8(3), "failed"))
	assert.Len(t, n.sink.records(healthChange), 1)

	ids := map[string]bool{}
	for _, end := range n.sink.records("nvidia.gpu.workload.end") {
		ids[end.attributes["log.record.uid"]] = true
	}
	assert.Len(t, ids, *kills, "one end for each job")
	left, err := filepath.Glob(filepath.Join(directory, "state/*/private/.*"))
	require.NoError(t, err)
	assert.Empty(t, left, "unfinished files")
	t.Logf("%d kills in %.0f s; %d end events with %d ids", *kills, elapsed, len(n.sink.records("nvidia.gpu.workload.end")), len(ids))
}
