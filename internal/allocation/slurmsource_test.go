package allocation

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otelcol-gpu/otelcol-gpu/internal/blocking"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc"
	"github.com/otelcol-gpu/otelcol-gpu/internal/proc/proctest"
)

const stepScope = "sys/fs/cgroup/system.slice/slurmstepd.scope/"

// slurmNode is the node n1, with eight GPUs, and stands in for its commands.
type slurmNode struct {
	*proctest.Tree
	source *slurm
	logs   *observer.ObservedLogs
	gpus   []device.Device

	// mu guards all following fields.
	mu      sync.Mutex
	missing bool
	jobs    map[string]testJob
	// instead answers in the controller's place.
	instead func(ctx context.Context) (string, error)
	// asked counts the questions for a job's record.
	asked int
}

func newSlurmNode(tb testing.TB, installed bool, watch watchFunc) *slurmNode {
	tb.Helper()
	tb.Setenv("SLURM_CONF", "/etc/slurm/slurm.conf")
	n := &slurmNode{Tree: proctest.New(tb), jobs: map[string]testJob{}, gpus: gpusWithMinors(0, 1, 2, 3, 6, 7, 4, 5)}
	n.missing = !installed
	n.Write("etc/slurm/gres.conf", "Name=gpu File=/dev/nvidia[0-7]\nName=shard Count=64\n")
	core, logs := observer.New(zap.WarnLevel)
	ctx, stop := context.WithCancel(context.Background())
	gresReads = blocking.Runner{} // Its channel belongs to the bubble that made it.
	n.source, n.logs = startSlurm(ctx, proc.Root(n.Root), zap.New(core), n, watch), logs
	tb.Cleanup(func() {
		stop()
		n.source.Wait(context.Background())
	})
	return n
}

// slurmNodeInBubble is for tests in made-up time, which cannot wait for inotify.
func slurmNodeInBubble(t *testing.T) *slurmNode {
	t.Helper()
	n := newSlurmNode(t, true, func(context.Context, string, func()) {})
	synctest.Wait()
	return n
}

func (n *slurmNode) installed() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return !n.missing
}

func (n *slurmNode) run(ctx context.Context, mark, program string, args ...string) (string, error) {
	n.mu.Lock()
	line, instead := strings.Join(args, " "), n.instead
	job, shown := n.jobs[strings.TrimPrefix(args[len(args)-1], "--jobs=")]
	if strings.Contains(line, "show job") {
		n.asked++
	}
	n.mu.Unlock()
	switch {
	case instead != nil:
		return instead(ctx)
	case line == "show aliases":
		return "n1\n", nil
	case strings.HasSuffix(line, "show node n1"):
		return "NodeName=n1\n   Gres=gpu:8,shard:64\n   GresDrain=N/A\n", nil
	case !shown:
		return "", errHidden
	case program == "squeue":
		return job.row(strings.TrimPrefix(args[len(args)-2], "--format=")), nil
	}
	return job.record(mark), nil
}

func (n *slurmNode) locked(f func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	f()
}

func (n *slurmNode) questions() (asked int) {
	n.locked(func() { asked = n.asked })
	return asked
}

// submit tells only the controller of a job.
func (n *slurmNode) submit(id string, nodes ...string) {
	n.locked(func() { n.jobs[id] = testJob{id: id, name: "train", account: "physics", nodes: nodes} })
}

func (n *slurmNode) launch(id string, nodes ...string) {
	n.submit(id, nodes...)
	n.Write(stepScope+"job_"+id+"/cgroup.events", "populated 1\nfrozen 0\n")
}

// collect lets time pass, with a collection every 10 s, and returns the ids of the jobs that then have each GPU.
func (n *slurmNode) collect(duration time.Duration) map[device.Key][]string {
	for range max(duration/(10*time.Second), 1) {
		time.Sleep(10 * time.Second)
		n.source.Refresh()
		synctest.Wait()
	}
	holders := map[device.Key][]string{}
	for i, gpu := range n.gpus {
		for _, given := range n.source.Latest().Of(&n.gpus[i], n.gpus) {
			holders[gpu.Key] = append(holders[gpu.Key], given.Workload.ID)
		}
	}
	return holders
}

func (n *slurmNode) standing(id string) Standing {
	return n.source.Latest().Standing(&device.WorkloadIdentity{Kind: device.WorkloadSlurmJob, ID: id})
}

func (n *slurmNode) warnings() (messages []string) {
	for _, entry := range n.logs.All() {
		messages = append(messages, entry.Message)
	}
	return messages
}

type jobsByGPU = map[device.Key][]string

func TestSlurmIsAskedOnceForEachJobThatHasACgroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := slurmNodeInBubble(t)
		n.launch("1", "n1 gpu:2(IDX:0,4)")
		n.launch("2", "n0 gpu:1(IDX:7)", "n[1-2] shard:2(0/8,2/8,0/8,0/8,0/8,0/8,0/8,0/8)")
		n.launch("3", "n1 ")
		n.submit("4", "n1 gpu:1(IDX:2)")
		assert.Equal(t, jobsByGPU{"0": {"1"}, "6": {"1"}, "1": {"2"}}, n.collect(time.Hour))
		assert.Equal(t, 3, n.questions())
		assert.Equal(t, []Standing{HasDevices, HasNoDevice, NotListed}, []Standing{n.standing("1"), n.standing("3"), n.standing("4")})
		assert.Equal(t, []Allocation{{
			Workload: device.WorkloadIdentity{
				Kind: device.WorkloadSlurmJob, ID: "2", SlurmJob: "2", User: "alice",
				JobDetails: device.JobDetails{JobName: "train", Account: "physics", Partition: "batch"},
			},
			Share: device.Some(0.25), Since: time.Unix(testStart, 0),
			Quota: device.Quota{ComputeLimit: device.Some(device.Limit{Value: 0.25, Source: device.SourceSlurm})},
		}}, n.source.Latest().Of(&n.gpus[1], n.gpus))

		n.Remove(stepScope + "job_1")
		n.Write(stepScope+"job_2/cgroup.events", "populated 0\nfrozen 0\n")
		assert.Empty(t, n.collect(0), "one cgroup is gone, and the other is left behind empty")
		assert.Equal(t, NotListed, n.standing("2"))
		assert.Empty(t, n.warnings())
	})
}

func TestARequeuedSlurmJobIsAskedAboutAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := slurmNodeInBubble(t)
		n.launch("1", "n1 gpu:1(IDX:0)")
		require.Equal(t, jobsByGPU{"0": {"1"}}, n.collect(0))
		// Unlike the cgroup file system, this one would use the inode of a removed directory again.
		require.NoError(t, syscall.Rename(n.Root+"/"+stepScope+"job_1", n.Remove("old")))
		n.launch("1", "n1 gpu:1(IDX:1)")
		assert.Equal(t, jobsByGPU{"1": {"1"}}, n.collect(0))
	})
}

func TestASlurmJobStaysOnItsDevicesWhenOthersChange(t *testing.T) {
	whole := gpusWithMinors(0, 1, 2, 3, 4, 5, 6)
	for name, later := range map[string][]device.Device{
		"MIG moves to another GPU": withMIG(whole, 6, 1, 2),
		"MIG is turned off":        whole,
	} {
		synctest.Test(t, func(t *testing.T) {
			n := slurmNodeInBubble(t)
			n.Write("etc/slurm/gres.conf", "AutoDetect=nvml")
			n.gpus = withMIG(whole, 0, 1, 2)
			n.launch("1", "n1 gpu:1(IDX:2)")
			require.Equal(t, jobsByGPU{"3": {"1"}}, n.collect(0))
			n.gpus = later
			assert.Equal(t, jobsByGPU{"3": {"1"}}, n.collect(0), name)
			assert.Empty(t, n.warnings(), name)
		})
	}
}

func TestSlurmJobsAreFoundInEachLayoutOfCgroups(t *testing.T) {
	for file, want := range map[string]jobsByGPU{
		"system.slice/n1_slurmstepd.scope/job_7/step_extern/slurm/cgroup.procs":                    {"0": {"7"}},
		"freezer/slurm/uid_1000/job_7/step_batch/cgroup.procs":                                     {"0": {"7"}},
		"devices/slurm_n1/uid_1000/job_7/step_0/cgroup.procs":                                      {"0": {"7"}},
		"system.slice/slurmstepd.scope/s8FXA3KZ0E4M00/step_0/slurm/cgroup.procs":                   {"0": {"7"}},
		"user.slice/user-1000.slice/user@1000.service/a.slice/slurmstepd.scope/job_7/cgroup.procs": {},
	} {
		synctest.Test(t, func(t *testing.T) {
			n := slurmNodeInBubble(t)
			n.submit("7", "n1 gpu:1(IDX:0)")
			n.locked(func() { n.jobs["s8FXA3KZ0E4M00"] = n.jobs["7"] })
			n.Write("sys/fs/cgroup/"+file, "50\n")
			n.Run(proctest.Task{PID: 50, Name: "slurmstepd", Cgroup: "/" + strings.TrimSuffix(file, "/cgroup.procs")})
			n.Write("proc/50/cmdline", "slurmstepd: [7.0]")
			assert.Equal(t, want, n.collect(0), file)
		})
	}
}

func TestAControllerThatIsDownIsAskedLessAndLessAndWarnedOfOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := slurmNodeInBubble(t)
		slow := func(ctx context.Context) (string, error) {
			ctx, cancel := context.WithTimeout(ctx, commandTimeout)
			defer cancel()
			<-ctx.Done()
			return "", errNoAnswer
		}
		n.launch("1", "n1 gpu:1(IDX:0)")
		n.collect(0)
		n.locked(func() { n.instead, n.asked = slow, 0 })
		for id := range 50 {
			n.launch(fmt.Sprint(100+id), "n1 ")
		}
		n.launch("2", "n1 gpu:1(IDX:1)")
		assert.Equal(t, jobsByGPU{"0": {"1"}}, n.collect(30*time.Minute), "what is known stands")
		assert.Equal(t, Unresolved, n.standing("2"))
		assert.InDelta(t, maxAsking+10, n.questions(), 2)
		assert.Equal(t, []string{warnNoAnswer}, n.warnings())

		n.locked(func() { n.instead = nil })
		assert.Equal(t, jobsByGPU{"0": {"1"}, "1": {"2"}}, n.collect(outageGap+maxBackOff))

		n.locked(func() { n.instead = slow })
		n.launch("3", "n1 gpu:1(IDX:2)")
		n.collect(time.Minute)
		assert.Equal(t, []string{warnNoAnswer, warnNoAnswer}, n.warnings(), "another outage")
	})
}

func TestABurstOfSlurmJobsIsAskedAboutInTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := slurmNodeInBubble(t)
		for id := range 100 {
			n.launch(fmt.Sprint(id), "n1 ")
		}
		n.collect(0)
		assert.Equal(t, maxQuestions, n.questions())
		n.collect(0)
		assert.Equal(t, 100, n.questions())
	})
}

func TestSlurmJobsThatCannotBeResolvedGiveOneWarning(t *testing.T) {
	answer := func(text string, err error) func(*slurmNode) {
		return func(n *slurmNode) { n.instead = func(context.Context) (string, error) { return text, err } }
	}
	for name, c := range map[string]struct {
		arrange   func(*slurmNode)
		warning   string
		questions int
	}{
		"hidden":          {answer("", errHidden), warnHidden, 2},
		"an unknown form": {answer("Job 1 is running\n", nil), warnUnplaced, 2},
		"no scontrol":     {func(n *slurmNode) { n.missing = true }, warnNoScontrol, 0},
		"no gres.conf":    {func(n *slurmNode) { n.Remove("etc/slurm/gres.conf") }, warnUnplaced, 2},
		"no files in it":  {func(n *slurmNode) { n.Write("etc/slurm/gres.conf", "Name=gpu Count=8") }, warnUnplaced, 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				n := slurmNodeInBubble(t)
				n.locked(func() { c.arrange(n) })
				n.launch("1", "n1 gpu:1(IDX:0)")
				n.launch("2", "n1 gpu:1(IDX:1)")
				assert.Empty(t, n.collect(time.Minute))
				assert.Empty(t, n.collect(10*time.Minute))
				assert.Equal(t, Unresolved, n.standing("1"))
				assert.Equal(t, []string{c.warning}, n.warnings())
				assert.Equal(t, c.questions, n.questions())
			})
		})
	}
}

func TestSlurmJobsStandForAMinuteWhileTheirCgroupsCannotBeRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := slurmNodeInBubble(t)
		n.launch("1", "n1 gpu:1(IDX:0)")
		n.collect(0)
		n.Symlink(strings.TrimSuffix(stepScope, "/"), "slurmstepd.scope") // a loop
		assert.Equal(t, jobsByGPU{"0": {"1"}}, n.collect(30*time.Second))
		assert.Empty(t, n.warnings())
		n.collect(5 * time.Minute)
		assert.Zero(t, n.source.Latest().Time())
		assert.Equal(t, []string{warnCgroups}, n.warnings())
	})
}

func TestANodeWithoutSlurmHasAnEmptyAnswerAndNoWarning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := slurmNodeInBubble(t)
		n.locked(func() { n.missing = true })
		assert.Empty(t, n.collect(5*time.Minute))
		assert.Equal(t, time.Now(), n.source.Latest().Time())
		assert.Empty(t, n.warnings())
	})
}

func TestASlurmJobIsFoundWithoutACollection(t *testing.T) {
	n := newSlurmNode(t, true, watchDirectory)
	n.launch("1", "n1 ")
	n.source.Refresh()
	require.Eventually(t, func() bool { return n.standing("1") == HasNoDevice }, time.Minute, time.Millisecond)
	// The watch begins a moment after the first scan, so jobs start until one is seen.
	id := 1
	require.Eventually(t, func() bool {
		id++
		n.launch(fmt.Sprint(id), "n1 ")
		return n.standing(fmt.Sprint(id-1)) == HasNoDevice && id > 3
	}, time.Minute, 50*time.Millisecond)
}

func TestABlockedGRESConfHoldsNothingUpAndIsReadLater(t *testing.T) {
	n := newSlurmNode(t, true, watchDirectory)
	release := n.Block("etc/slurm/gres.conf")
	n.launch("1", "n1 gpu:1(IDX:0)")
	since := time.Now()
	n.source.Refresh()
	n.source.Await(t.Context(), since)
	assert.Equal(t, Unresolved, n.standing("1"))
	assert.Equal(t, []string{warnNoAnswer}, n.warnings())
	release()
	require.Eventually(t, func() bool { return !gresReads.Stuck() }, time.Minute, time.Millisecond)
	_, err := n.source.controller.layout(t.Context(), "n1")
	assert.NoError(t, err)
}

// BenchmarkSlurmCollection gives the CPU time of all that the source does for one collection of eight GPUs.
func BenchmarkSlurmCollection(b *testing.B) {
	for _, jobs := range []int{0, 8, 64} {
		b.Run(fmt.Sprint(jobs, " jobs"), func(b *testing.B) {
			n := newSlurmNode(b, jobs > 0, watchDirectory)
			for id := range jobs {
				n.launch(fmt.Sprint(id), fmt.Sprintf("n1 shard:1(IDX:%d)", id%8))
			}
			collect := func() (given int) {
				since := time.Now()
				n.source.Refresh()
				n.source.Await(b.Context(), since)
				for i := range n.gpus {
					given += len(n.source.Latest().Of(&n.gpus[i], n.gpus))
				}
				return given
			}
			require.Equal(b, jobs, collect())
			cpu := func() int64 {
				var usage syscall.Rusage
				require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
				return usage.Utime.Nano() + usage.Stime.Nano()
			}
			before := cpu()
			for b.Loop() {
				collect()
			}
			b.ReportMetric(float64(cpu()-before)/float64(b.N), "cpu-ns/op")
		})
	}
}
