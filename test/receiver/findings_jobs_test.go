package receiver_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// jobNode lays out Slurm jobs on H100s, so that many cases take the time of one.
type jobNode struct {
	overlay string
	gpus    int
	files   map[string]string
}

// nodeJob is one of them, with one process on each of its GPUs.
type nodeJob struct {
	id          string
	first, last int
}

// add gives a new job GPUs of its own, which train unless the lines say otherwise.
func (n *jobNode) add(gpus int, lines string) nodeJob {
	j := nodeJob{first: n.gpus, last: n.gpus + gpus - 1}
	for n.gpus <= j.last {
		n.overlay += fmt.Sprintf("[gpu %d]\n%s%suuid = %s\nserial = %[1]d\npci.bus_id = 00000000:%02[1]X:01.0\n",
			n.gpus, load("h100"), load("training"), x8(n.gpus))
		n.gpus++
	}
	n.overlay += j.all(lines)
	return n.join(j, "100")
}

// join puts a new job on the GPUs of another.
func (n *jobNode) join(j nodeJob, utilization string) nodeJob {
	if n.files == nil {
		n.files = map[string]string{}
	}
	j.id = strconv.Itoa(5000 + len(n.files)/3)
	n.files["proc/"+j.id+"/cgroup"] = "0::" + stepScope + "job_" + j.id + "/step_0/user/task_0\n"
	n.files["proc/"+j.id+"/stat"] = j.id + " (python) S" + strings.Repeat(" 1", 49) + "\n"
	n.files["proc/"+j.id+"/status"] = "Name:\tpython\nUid:\t1001\t1001\t1001\t1001\n"
	n.overlay += j.processes("memory = 19000 MiB\nutilization.sm = " + utilization)
	return j
}

func (n *jobNode) set(lines ...string) { n.overlay += strings.Join(lines, "") }

// config returns the receiver's settings, with a host that has the jobs.
func (n *jobNode) config(t *testing.T) string {
	t.Helper()
	n.overlay = "[gpu 0]\nremove = true\n" + n.overlay
	_, config := hostWith(t, n.files)
	return findingsConfig + config
}

func (n *jobNode) watch(t *testing.T) watching {
	t.Helper()
	config := n.config(t)
	return watch(t, simulate(t, "h100", n.overlay), config)
}

func (j nodeJob) all(lines string) string {
	return fmt.Sprintf("[gpu %d-%d]\n%s\n", j.first, j.last, lines)
}

// only returns the job's part on one of its GPUs.
func (j nodeJob) only(gpu int) nodeJob { return nodeJob{j.id, j.first + gpu, j.first + gpu} }

func (j nodeJob) processes(lines string) string {
	return fmt.Sprintf("[process %s on %d-%d]\n%s\n", j.id, j.first, j.last, lines)
}

// has describes a finding of the whole job, and hasOn one that points to a GPU.
func (j nodeJob) has(finding string) string { return j.id + " " + finding }

func (j nodeJob) hasOn(gpu int, finding string) string { return j.has(finding + " " + x8(j.first+gpu)) }

// unhurried is for the cases that are not about time. A busy machine can take some collections to identify their jobs.
const unhurried = 3 * findingsAfter

// expectLatest checks the latest point of each selector, since a collection on a busy machine may lack a gauge.
func (w watching) expectLatest(want figures) {
	w.t.Helper()
	for selector, value := range want {
		with := slices.DeleteFunc(slices.Clone(w.seen), func(b batch) bool { return !b.has(selector) })
		require.NotEmpty(w.t, with, selector)
		with[len(with)-1].expect(w.t, figures{selector: value})
	}
}

// expectOnly wants these findings, and no others before or for two more seconds.
func (w watching) expectOnly(overlay string, want ...string) batch {
	w.t.Helper()
	slices.Sort(want)
	found := w.awaitFindings(overlay, len(want), unhurried)
	last := w.after(found.time().Add(1900 * time.Millisecond))
	assert.Equal(w.t, want, last.findings())
	var made []string
	for _, e := range w.awaitEvents(findingName, len(want)) {
		made = append(made, describeFinding(e.attributes))
	}
	assert.ElementsMatch(w.t, want, made)
	return last
}

const unprofiled = "gpm = 0\n"

// Each kind of work draws no more than a hung GPU where another reading can tell the two apart.
func healthyWorkIsNoFinding(t *testing.T) {
	t.Helper()
	var n jobNode
	spinning := load("spinning")
	hung := n.add(1, spinning)

	// A checkpoint for three of every five seconds.
	n.add(2, spinning+"power = square(150000, 630000, 5, 0.4)\ngpm.5 = square(0, 60, 5, 0.4)")
	// An inference server with a request every three seconds, and one that has none.
	const requests = "square(0, 70, 3, 0.1)"
	n.set(n.add(1, load("resting")+"utilization.gpu = "+requests).processes("utilization.sm = " + requests))
	unasked := n.add(1, load("resting"))
	n.set(unasked.processes("utilization.sm = 0"))
	// A memory-bound kernel, and FP64 work.
	n.add(1, spinning+"gpm.10 = 85\nutilization.memory = 95")
	n.add(1, spinning+unprofiled+"utilization.memory = 95")
	n.add(1, spinning+"gpm.11 = 70")
	n.add(1, spinning+unprofiled+"power = 400000")
	// Video, with and without a kernel.
	n.add(1, spinning+"utilization.encoder = 60")
	n.set(n.add(1, load("resting")+"utilization.decoder = 60").processes("utilization.sm = 0\nutilization.decoder = 60"))
	n.set(n.add(1, load("resting")+"utilization.jpeg = 60").processes("utilization.sm = 0"))
	// Work that the driver lays on no process.
	n.set(n.add(1, "").processes("utilization.sm = 0"))
	// Pipeline stages, of which the heaviest runs hot and another at the default power limit.
	stages := n.add(4, "gpm.5 = 10.6\npower = 418000")
	n.set(stages.only(2).all("gpm.5 = 15.6\npower = 482000\nclock.sm = 1782\nclock.reasons = 0x20"),
		stages.only(3).all("power = 699000\nclock.sm = 1700\nclock.reasons = 0x4"))
	// Eight GPUs under one cap, with clocks 16% apart. The slowest has a narrow PCIe link, which carries nothing.
	capped := n.add(8, "name = Simulated H200\npower.limit = 400000\npower = 399000\nclock.reasons = 0x4")
	for gpu := range 8 {
		n.set(capped.only(gpu).all(fmt.Sprint("clock.sm = ", 1350-30*gpu)))
	}
	n.set(capped.only(7).all("pcie.width = 8"))

	w := n.watch(t)
	last := w.expectOnly(n.overlay, hung.has("stalled unknown"), unasked.hasOn(0, "idle no_work"))
	assert.InDelta(t, last.total(stalledTime+hung.id), last.total(stalledTime), 1e-9, "no other has stalled time")
	w.expectLatest(figures{
		"nvidia.gpu.power.default_limit " + x8(capped.first):       700,
		"nvidia.gpu.flop.utilization " + x8(capped.first):          0.6 * 1350 / 1980,
		"nvidia.gpu.workload.flop.utilization " + x8(capped.first): 0.6 * 1350 / 1980,
	})
}

func noFindingRestsOnWhatIsAbsent(t *testing.T) {
	t.Helper()
	const noProcessUtilization = "fault.nvmlDeviceGetProcessUtilization = NOT_SUPPORTED\n"
	var n jobNode
	spinning := load("spinning")
	var untold []string
	for _, lines := range []string{
		"power = unsupported\nenergy = unsupported",
		"power.limit = unsupported\nfield.189 = unsupported",
		unprofiled + "utilization.gpu = unsupported",
		unprofiled + "utilization.memory = unsupported",
		unprofiled + "clock.sm = unsupported",
	} {
		untold = append(untold, stalledTime+n.add(1, spinning+lines).id)
	}
	n.add(1, load("resting")+unprofiled+noProcessUtilization+"utilization.gpu = unsupported")
	for _, lines := range []string{
		"clock.sm = unsupported\nclock.reasons = 0x20",
		"clock.sm = 1782\nclock.reasons = unsupported",
		"clock.sm = 1782\nclock.reasons = 0x4\npower.limit = 500000\nfield.189 = unsupported",
		"gpm.5 = 54\npcie.width = unsupported\nfault.nvmlDeviceGetNvLinkState = NOT_SUPPORTED\nfield.165 = unsupported",
	} {
		n.set(n.add(2, "").only(1).all(lines))
	}
	// What is left is enough for these.
	var want []string
	for _, lines := range []string{"field.189 = unsupported", "energy = unsupported", noProcessUtilization, "clock.sm = unsupported"} {
		want = append(want, n.add(1, spinning+lines).has("stalled unknown"))
	}

	last := n.watch(t).expectOnly(n.overlay, want...)
	last.expectNone(t, untold...)
	noClock := x8(n.gpus - 1)
	last.expectNone(t, "nvidia.gpu.*flop.utilization "+noClock, "nvidia.gpu.*flop.utilization "+x8(2), "nvidia.gpu.power.default_limit "+x8(1))
}

func aStallNamesItsLikelyCause(t *testing.T) {
	t.Helper()
	var n jobNode
	xid, link, lost, gone := n.add(3, ""), n.add(3, ""), n.add(3, ""), n.add(3, "")
	w := n.watch(t)
	w.after(w.next().time())
	n.set(nodeJob{last: n.gpus - 1}.all(load("spinning")),
		xid.only(1).all("xid.a = 31"), link.only(1).all("nvlink.state.3 = 0"), lost.only(1).all("fault.* = GPU_IS_LOST"),
		gone.only(1).all(load("resting")), gone.only(1).processes("remove = true"))
	w.expectOnly(n.overlay, xid.hasOn(1, "stalled xid"), link.hasOn(1, "stalled link_fault"),
		lost.hasOn(1, "stalled gpu_fault"), gone.hasOn(1, "stalled process_gone"))
}

func sharedGPUsGetWhatCanBeTold(t *testing.T) {
	t.Helper()
	var n jobNode
	// Either of two jobs at work could be spinning.
	busy := n.add(1, "")
	n.set(busy.processes("utilization.sm = 50"))
	alsoBusy := n.join(busy, "50")
	// Where the whole GPU spins, both do.
	hung := n.add(1, load("spinning"))
	n.set(hung.processes("utilization.sm = 50"))
	alsoHung := n.join(hung, "50")
	// One that does nothing leaves the readings to the other.
	alone := n.add(1, "")
	resting := n.join(alone, "0")
	// Without utilization by process, nothing says which of the two has the kernel.
	either := n.add(1, load("spinning")+"fault.nvmlDeviceGetProcessUtilization = NOT_SUPPORTED")
	or := n.join(either, "0")

	w := n.watch(t)
	last := w.expectOnly(n.overlay, hung.has("stalled unknown"), alsoHung.has("stalled unknown"), resting.hasOn(0, "idle no_work"))
	w.expectLatest(figures{"nvidia.gpu.workload.flop.utilization " + alone.id: 0.6})
	for _, j := range []nodeJob{busy, alsoBusy, hung, alsoHung, resting, either, or} {
		last.expectNone(t, "nvidia.gpu.workload.flop.utilization "+j.id, "nvidia.gpu.workload.activity.time "+j.id)
	}
	assert.LessOrEqual(t, last.total(stalledTime+x8(hung.first)), last.total("nvidia.gpu.workload.gpu.time "+x8(hung.first)))
}

func migDevicesGetWhatCanBeTold(t *testing.T) {
	t.Helper()
	const (
		mig      = "MIG-51a01100-0000-4000-8000-00000000000"
		spinning = "gpm.1 = 100\ngpm.2 = 12\ngpm.4 = 1\n"
	)
	// Two workloads train on the first device. The whole GPU is slowed by heat, which is no one device's doing.
	const overlay = "[gpu 0]\nclock.sm = 990\nclock.reasons = 0x20\n[process 4101-4102 on 0.0]\nremove = true\n[process 4108 on 0.0]\nmemory = 1 MiB\n" +
		"[mig 0.1]\n" + spinning + "[process 4101 on 0.1]\nmemory = 1 MiB\n" +
		"[mig 0.2]\n" + spinning + "gpm.11 = unsupported\n[process 4105 on 0.2]\nmemory = 1 MiB\n" +
		"[process 2620 on 0.3]\nmemory = 1 MiB\n"
	w := watch(t, simulate(t, "h100-mig", overlay), findingsConfig)
	resting := w.next().distinct("nvidia.gpu.workload.gpu.time "+mig+"3", "nvidia.gpu.workload.id")
	require.Len(t, resting, 1)
	last := w.expectOnly(overlay, "7312 stalled unknown", resting[0]+" idle no_work "+mig+"3")
	w.expectLatest(figures{"nvidia.gpu.flop.utilization " + mig + "0": 0.3})
	last.expectNone(t, "nvidia.gpu.workload.flop.utilization "+mig+"0", stalledTime+mig+"0", stalledTime+mig+"2")
}

func theEndEventSaysWhatBoundedIt(t *testing.T) {
	t.Helper()
	var n jobNode
	type end struct{ bound, text string }
	const gpus = 4
	compute, hung := n.add(gpus, "clock.sm = 1782"), n.add(gpus, load("spinning"))
	starved := n.add(gpus, "utilization.gpu = 30\ngpm.1 = 30\ngpm.2 = 25\ngpm.5 = 10\ngpm.10 = 10")
	n.set(starved.processes("utilization.sm = 30"))
	want := map[nodeJob]end{
		compute: {"compute", `, SM 90%, tensor 60%, FLOP 54%\. It was bound by compute\.`},
		hung:    {"waiting", `, \d+ GPU-seconds stalled, SM 12%, tensor 0%, FLOP 0%\. It was bound by waiting for others\.`},
		starved: {"input", `, SM 25%, tensor 10%, FLOP 10%\. It was bound by its input: .*\.`},

		n.add(gpus, "gpm.5 = 5\ngpm.10 = 85"): {"memory_bandwidth", `, FLOP 5%\. It was bound by memory bandwidth\.`},
		n.add(gpus, "gpm.5 = 30"):             {"", `, FLOP 30%\.?`},
		n.add(gpus, unprofiled):               {"", `^[^%]*$`},
	}
	w := n.watch(t)
	w.awaitFindings(n.overlay, 1, unhurried)
	// A bound needs 20 GPU-seconds.
	for j, end := range want {
		for b := w.seen[len(w.seen)-1]; end.bound != "" && b.total("nvidia.gpu.workload.activity.time measured "+j.id) < 21; b = w.next() {
			require.Less(t, len(w.seen), 60, "the activity of %s is not measured", j.id)
		}
	}
	for j := range want {
		n.set(j.processes("remove = true"))
	}
	w.driver.Overlay(n.overlay)

	ends := map[string]event{}
	for _, e := range w.awaitEvents("nvidia.gpu.workload.end", len(want)) {
		ends[e.attributes["nvidia.gpu.workload.id"]] = e
	}
	for j, end := range want {
		assert.Equal(t, end.bound, ends[j.id].attributes["nvidia.gpu.workload.bound"])
		assert.Regexp(t, end.text+"$", ends[j.id].body)
	}
	figure := func(j nodeJob, name string) float64 {
		value, err := strconv.ParseFloat(ends[j.id].attributes["nvidia.gpu.workload."+name], 64)
		require.NoError(t, err, name)
		return value
	}
	for name, value := range map[string]float64{"sm.utilization": 0.9, "tensor.utilization": 0.6, "flop.utilization": 0.54, "stalled.time": 0} {
		assert.InDelta(t, value, figure(compute, name), 1e-6, name)
	}
	assert.LessOrEqual(t, figure(hung, "stalled.time"), figure(hung, "gpu.time")+1e-6)
	assert.Greater(t, figure(hung, "stalled.time"), 0.7*figure(hung, "gpu.time"))
	assert.Equal(t, "true", w.awaitEvents(findingName, 2)[1].attributes["nvidia.gpu.finding.ended"], "its finding ends with it")
}

func aFindingGoesOnThroughARestart(t *testing.T) {
	t.Helper()
	var n jobNode
	hung, slow := n.add(2, load("spinning")), n.add(2, "")
	n.set(slow.only(1).all("clock.sm = 1782\nclock.reasons = 0x20"))
	// This model idles at over a third of its limit, which is seen only before the restart.
	const small = "name = Simulated T4\npower.limit = 70000\nfield.189 = 70000\n" + unprofiled
	learnt, idle := n.add(1, load("spinning")+small+"power = 30000"), n.add(1, load("resting")+small+"power = 27000")
	config := n.config(t) + fmt.Sprintf("state_directory: %q", t.TempDir())
	first := watch(t, simulate(t, "h100", n.overlay), config)
	first.after(first.next().time())
	n.set(idle.all(load("training") + "power = 69000"))
	want := []string{hung.has("stalled unknown"), slow.hasOn(1, "straggler heat"), learnt.has("stalled unknown")}
	first.awaitFindings(n.overlay, len(want), unhurried)
	before := first.next()
	first.stop()

	second := watch(t, first.driver, config)
	for range 3 {
		b := second.next()
		require.Equal(t, want, b.findings())
		for _, p := range b.find(findingName) {
			was := before.one(t, findingName+" "+p.attributes["nvidia.gpu.workload.id"])
			assert.Equal(t, was.series(), p.series())
		}
	}
	stalled := second.next().total(stalledTime + hung.id)
	assert.Greater(t, stalled, before.total(stalledTime+hung.id)+2)
	assert.LessOrEqual(t, stalled, second.seen[3].total("nvidia.gpu.workload.gpu.time "+hung.id))
	assert.Empty(t, second.events(findingName), "it is neither ended nor made again")
}
