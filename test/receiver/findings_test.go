package receiver_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/test/sim"
)

const (
	findingName = "nvidia.gpu.workload.finding"
	stalledTime = "nvidia.gpu.workload.stalled.time "

	findingsConfig = "findings: {after: 5s}\ncollection_interval: 1s\n"
	findingsAfter  = 5 * time.Second
)

// TestFindings takes as long as its longest case.
func TestFindings(t *testing.T) {
	cases := map[string]func(*testing.T){
		"healthy_work_is_no_finding":          healthyWorkIsNoFinding,
		"no_finding_rests_on_what_is_absent":  noFindingRestsOnWhatIsAbsent,
		"a_stall_names_its_likely_cause":      aStallNamesItsLikelyCause,
		"shared_gpus_get_what_can_be_told":    sharedGPUsGetWhatCanBeTold,
		"mig_devices_get_what_can_be_told":    migDevicesGetWhatCanBeTold,
		"the_end_event_says_what_bounded_it":  theEndEventSaysWhatBoundedIt,
		"a_finding_goes_on_through_a_restart": aFindingGoesOnThroughARestart,
	}
	for _, h := range hangs {
		cases[h.scenario] = h.isFoundAndClears
	}
	for _, s := range stragglers {
		cases["straggler-"+s.name] = s.isFoundAndClears
	}
	sideBySide(t, cases)
}

// load returns the line that gives a GPU one of the loads in testdata/scenarios/models.
func load(name string) string {
	return "include = " + sim.Testdata("scenarios", "models", name+".ini") + "\n"
}

// describeFinding takes the attributes of a point or an event.
func describeFinding(a map[string]string) string {
	return strings.TrimSpace(fmt.Sprint(a["nvidia.gpu.workload.id"], " ", a["nvidia.gpu.finding"], " ", a["nvidia.gpu.finding.cause"], " ", a["hw.id"]))
}

func (b batch) findings() (found []string) {
	for _, p := range b.find(findingName) {
		found = append(found, describeFinding(p.attributes))
	}
	slices.Sort(found)
	return found
}

// awaitFindings changes the overlay, and returns the first collection with so many findings. That must come within
// two collections and a time.
func (w watching) awaitFindings(overlay string, count int, within time.Duration) batch {
	w.t.Helper()
	w.apply(overlay)
	b := w.after(time.Now())
	// jitter is how unevenly a busy machine has spaced the collections, by which the readings may cover less time.
	var second time.Time
	var jitter time.Duration
	for len(b.findings()) != count {
		before := b.time()
		if b = w.next(); second.IsZero() {
			second = b.time()
		}
		jitter += (b.time().Sub(before) - time.Second).Abs()
		if b.time().Sub(second) >= within+jitter-20*time.Millisecond {
			require.Len(w.t, b.findings(), count, "after %s and two collections", within)
		}
	}
	return b
}

// awaitEvents returns the events of a name, of which so many are to come.
func (w watching) awaitEvents(name string, count int) []event {
	w.t.Helper()
	require.Eventually(w.t, func() bool { return len(w.events(name)) >= count }, patience, 10*poll, "waiting for %d of %s", count, name)
	events := w.events(name)
	require.Len(w.t, events, count)
	return events
}

// episode is a finding from its start to its end. last is the last collection that has it.
type episode struct {
	since         time.Time
	last, cleared batch
	made, unmade  event
}

// playEpisode goes from healthy work to a fault and back, and wants one finding for it.
func playEpisode(t *testing.T, scenario, healthy, faulty, want string, toClear time.Duration) (e episode) {
	t.Helper()
	w := watch(t, simulate(t, scenario, healthy), findingsConfig)
	before := w.after(w.next().time())
	found := w.awaitFindings(faulty, 1, findingsAfter)
	require.Equal(t, []string{want}, found.findings())
	found.expect(t, figures{findingName: 1})

	w.awaitFindings(healthy, 0, toClear)
	// A collection that was under way may already have seen a change.
	holding := slices.DeleteFunc(slices.Clone(w.seen), func(b batch) bool { return !b.has(findingName) })
	found, e.last = holding[0], holding[len(holding)-1]
	e.cleared = w.seen[slices.IndexFunc(w.seen, func(b batch) bool { return b.time().After(e.last.time()) })]
	assert.Equal(t, 1, w.endings(findingName))

	events := w.awaitEvents(findingName, 2)
	e.made, e.unmade = events[0], events[1]
	for i, event := range events {
		assert.Equal(t, want, describeFinding(event.attributes))
		assert.Equal(t, []string{"false", "true"}[i], event.attributes["nvidia.gpu.finding.ended"])
		assert.Equal(t, []string{"Warn", "Info"}[i], event.severity)
		assert.WithinDuration(t, []batch{found, e.cleared}[i].time(), event.time, time.Second/2)
	}
	const since = "nvidia.gpu.finding.since"
	assert.Equal(t, e.made.attributes[since], e.unmade.attributes[since])
	var err error
	e.since, err = time.Parse(time.RFC3339, e.made.attributes[since])
	require.NoError(t, err)
	assert.WithinRange(t, e.since, before.time().Add(-time.Second), found.time().Add(time.Second-findingsAfter))
	return e
}

type hang struct {
	scenario string
	gpus     int
	finding  string
	// sentence is what the event says of the cause.
	sentence string
}

var hangs = []hang{
	{"hang-all", 8, "unknown", ""},
	{"hang-one", 8, "lone_kernel " + x8(0), " It runs a kernel only on " + x8(0) + "."},
	{"hang-pcie", 2, "unknown", ""},
	{"hang-rtx", 4, "no_kernel " + x8(2), " It runs no kernel on " + x8(2) + ", for which the others may be waiting."},
	{"hang-v100", 3, "unknown", ""},
}

func (h hang) isFoundAndClears(t *testing.T) {
	t.Helper()
	working := fmt.Sprintf("[gpu 0-%d]\n%spower = 290000\n[process 4101 on 0-%[1]d]\nutilization.sm = 100", h.gpus-1, load("training"))
	e := playEpisode(t, "findings/"+h.scenario, working, "", "7312 stalled "+h.finding, 0)
	assert.Regexp(t, `^slurm_job 7312 has been stalled for \d+s\.`+h.sentence+"$", e.made.body)
	assert.Regexp(t, `^slurm_job 7312 is no longer found to be stalled, after \d+s\.$`, e.unmade.body)
	points := e.cleared.find(stalledTime)
	require.Len(t, points, h.gpus)
	for _, p := range points {
		// On a busy machine a reading can come so late that its interval says nothing, and is not counted.
		assert.Greater(t, p.value(), findingsAfter.Seconds()-0.9, "a stall counts from its start")
		assert.Less(t, p.value(), e.last.time().Sub(e.since).Seconds()+0.9)
	}
}

type straggler struct {
	name, cause string
	// overlay makes GPU 5 10% slower.
	overlay string
}

var stragglers = []straggler{
	{"heat", "heat", "include = " + sim.Testdata("scenarios", "findings", "straggler.ini")},
	{"slowdown", "hardware_slowdown", "[gpu 5]\nclock.sm = 1782\nclock.reasons = 0x88"},
	{"power", "power_limit", "[gpu 5]\nclock.sm = 1782\nclock.reasons = 0x4\npower.limit = 500000\npower = 498000"},
	{"clocks", "user_clocks", "[gpu 5]\nclock.sm = 1782\nclock.reasons = 0x2"},
	{"nvlink", "weak_link", "[gpu 0-7]\ngpm.5 = 54\n[gpu 5]\nnvlink.state.3 = 0\nnvlink.state.4 = 0"},
	{"pcie", "weak_link", "[gpu 0-7]\ngpm.21 = 9000\n[gpu 5]\ngpm.5 = 54\npcie.width = 8"},
	{"shared", "shared", "[process 4101 on 5]\nutilization.sm = 90\n[process 4105 on 5]\nmemory = 900 MiB\nutilization.sm = 10"},
}

func (s straggler) isFoundAndClears(t *testing.T) {
	t.Helper()
	e := playEpisode(t, "findings/training", "", s.overlay, "7312 straggler "+s.cause+" "+x8(5), 2*time.Second)
	assert.Regexp(t, `^slurm_job 7312 has been held back by one GPU for \d+s\. .*`+x8(5), e.made.body)
	assert.Zero(t, e.cleared.total(stalledTime))
}
