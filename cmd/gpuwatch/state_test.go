//go:build linux

package main

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/collector"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/past"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/report"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state/history"
)

func openFolder(t *testing.T, directory, receiver string) *state.Folder {
	t.Helper()
	folder, err := state.Open(directory, receiver)
	require.NoError(t, err)
	t.Cleanup(folder.Close)
	return folder
}

// leaveVerdicts writes what a receiver would have at a collection of some time ago.
func leaveVerdicts(t *testing.T, folder *state.Folder, bootID string, ago time.Duration, gpus ...state.DeviceVerdict) {
	t.Helper()
	file, err := state.Encode(state.VerdictsFormat, state.Now(bootID), &state.Verdicts{Interval: 10 * time.Second, GPUs: gpus})
	require.NoError(t, err)
	require.NoError(t, folder.Write(file))
	require.NoError(t, folder.NoteCollection(time.Now().Add(-ago)))
}

var thisBoot = state.BootID("/")

func faulty(key device.Key, index int, name device.ConditionName) state.DeviceVerdict {
	condition := device.Condition{Name: name, State: device.HealthFailed, Action: device.ActionReset, Detail: "bad\x1b[2J"}
	return state.DeviceVerdict{
		Key: key, UUID: string(key), Index: index, BusID: "00000000:" + strings.ToUpper(string(key[4:])) + "0:00.0",
		State: condition.State, Action: condition.Action, Conditions: []device.Condition{condition},
	}
}

// watchingSource adds the verdicts in a state directory to each snapshot.
type watchingSource struct {
	*fakeSource
	watcher *collector.Watcher
}

func watching(directory string, edit func(*device.Device)) source {
	src := editing(func(_ int, s *device.Snapshot) {
		s.Devices[0].UUID = "GPU-a"
		edit(&s.Devices[0])
	})
	return watchingSource{src, &collector.Watcher{Directory: directory, Root: "/"}}
}

func (w watchingSource) First(ctx context.Context) (report.Snapshot, error) {
	return w.Next(ctx, epoch)
}

func (w watchingSource) Next(ctx context.Context, notBefore time.Time) (report.Snapshot, error) {
	s, err := w.fakeSource.Next(ctx, notBefore)
	s.Collector = w.watcher.Read(ctx)
	return s, err
}

func unchanged(*device.Device) {}

func TestDoctorCountsTheCollectorsVerdictWhileItMayBeTrue(t *testing.T) {
	linkIs := func(up float64) func(*device.Device) {
		return func(dev *device.Device) { dev.PutAt(device.NVLinkUp, 3, up) }
	}
	nameless := func(dev *device.Device) { dev.Key, dev.UUID = "index-0", "" }
	for name, c := range map[string]struct {
		condition device.ConditionName
		bootID    string
		ago       time.Duration
		readings  func(*device.Device)
		says      string
	}{
		"fresh":              {device.ConditionNVLinkDown, thisBoot, 0, linkIs(1), "nvlink_down (the Collector's verdict): bad"},
		"stale and unknown":  {device.ConditionNVLinkDown, thisBoot, time.Hour, unchanged, "(the Collector's last verdict, 1h0m"},
		"stale and the same": {device.ConditionNVLinkDown, thisBoot, time.Hour, linkIs(0), "last verdict"},
		"stale and refuted":  {device.ConditionNVLinkDown, thisBoot, time.Hour, linkIs(1), ""},
		"lost and back":      {device.ConditionLost, thisBoot, time.Hour, unchanged, ""},
		"a latched XID":      {device.ConditionFatalXID, thisBoot, time.Hour, linkIs(1), "fatal_xid"},
		"known by index":     {device.ConditionFatalXID, thisBoot, 0, nameless, "fatal_xid"},
		"another boot":       {device.ConditionFatalXID, "earlier", 0, unchanged, ""},
	} {
		directory := t.TempDir()
		leaveVerdicts(t, openFolder(t, directory, "gpu"), c.bootID, c.ago, faulty("GPU-a", 0, c.condition))
		stdout, _, err := run(t, watching(directory, c.readings), "doctor")
		assert.Equal(t, c.says != "", err != nil, name)
		assert.Contains(t, stdout, c.says, name)
		assert.Equal(t, 1, strings.Count(stdout, "GPU 0: "), name)
		assert.NotContains(t, stdout, "\x1b", name)
	}
}

func TestEveryStaleConditionCanBeJudged(t *testing.T) {
	for name := range device.NumConditions {
		silent := &device.Device{Identity: device.Identity{Key: "GPU-a"}}
		verdicts := collector.Verdicts{Faults: []collector.Fault{{GPU: silent.Identity, Condition: device.Condition{Name: name}, Stale: true}}}
		assert.Len(t, verdicts.FaultsOf(silent), 1, "no reading refutes %s", name)
	}
}

func TestAStaleConditionEndsOnlyOnAReadingOfWhatRaisedIt(t *testing.T) {
	type readings map[device.Reading]float64
	upper := func(width, generation float64) device.PCIePath {
		most := device.PCIeLink{MaxWidth: device.Some(16.0), MaxGeneration: device.Some(5.0)}
		most.Width, most.Generation = device.Opt[float64]{Value: width, OK: width > 0}, device.Some(generation)
		return device.PCIePath{{}, most}
	}
	wide, fast := readings{device.PCIeWidth: 16, device.PCIeMaxWidth: 16}, readings{device.PCIeGeneration: 5, device.PCIeMaxGeneration: 5}
	for i, c := range []struct {
		condition device.ConditionName
		readings  readings
		path      device.PCIePath
		ends      bool
	}{
		{device.ConditionPCIeNarrow, wide, upper(16, 1), true},
		{device.ConditionPCIeNarrow, wide, device.PCIePath{}, true},
		{device.ConditionPCIeNarrow, wide, upper(8, 5), false},
		{device.ConditionPCIeNarrow, wide, upper(0, 5), false},
		{device.ConditionPCIeNarrow, wide, nil, false},
		{device.ConditionPCIeSlow, fast, upper(16, 5), true},
		{device.ConditionPCIeSlow, fast, upper(16, 3), false},
		{device.ConditionPCIeSlow, readings{device.PCIeGeneration: 1, device.PCIeMaxGeneration: 5}, upper(16, 5), false},
		{device.ConditionPCIeErrors, readings{device.PCIeReplays: 0}, upper(16, 5), false},
		{device.ConditionSRAMErrors, readings{device.SRAMUncorrected: 0, device.SRAMThresholdExceeded: 0}, nil, true},
		{device.ConditionSRAMErrors, readings{device.SRAMUncorrected: 0}, nil, false},
		{device.ConditionRepairPending, readings{device.RepairPending: 0}, nil, true},
		{device.ConditionRepairPending, readings{device.RepairPending: 1}, nil, false},
	} {
		directory := t.TempDir()
		leaveVerdicts(t, openFolder(t, directory, "gpu"), thisBoot, time.Hour, faulty("GPU-a", 0, c.condition))
		collections := 0
		src := watching(directory, func(dev *device.Device) {
			for r, value := range c.readings {
				if collections == 0 || !r.Spec().Seldom {
					dev.Put(r, value)
				}
			}
			dev.PCIePath, collections = c.path, collections+1
		})
		assert.Equal(t, c.ends, reportOf(t, src, "--period", "2s").GPUs[0].Health.State == "ok", "%d: %s", i, c.condition)
	}
}

func TestReportListsAGPUThatOnlyTheCollectorKnows(t *testing.T) {
	directory := t.TempDir()
	for _, receiver := range []string{"gpu/1", "gpu/2"} {
		leaveVerdicts(t, openFolder(t, directory, receiver), thisBoot, 0, faulty("GPU-b", 0, device.ConditionLost))
	}
	r := reportOf(t, watching(directory, unchanged))
	require.Len(t, r.GPUs, 2)
	assert.Equal(t, "ok", r.GPUs[0].Health.State)
	assert.Equal(t, "failed", r.GPUs[1].Health.State)
	require.Len(t, r.GPUs[1].Health.Conditions, 1)
	assert.False(t, r.GPUs[1].Health.Conditions[0].Collector.Stale)
}

func TestAVerdictFileThatCannotBeReadCostsOnlyAWarning(t *testing.T) {
	for _, plant := range []func(string) error{
		func(path string) error { return syscall.Mkfifo(path, 0o600) },
		func(path string) error { return os.WriteFile(path, []byte(`{"form`), 0o600) },
	} {
		directory := t.TempDir()
		openFolder(t, directory, "gpu")
		require.NoError(t, plant(filepath.Join(directory, "state/gpu/verdicts.json")))
		_, stderr, err := run(t, watching(directory, unchanged))
		require.NoError(t, err)
		assert.Contains(t, stderr, "the Collector's verdict cannot be read")
		stdout, _, err := run(t, watching(directory, unchanged), "doctor")
		require.NoError(t, err)
		assert.Regexp(t, "FAIL +Collector .*verdicts.json", stdout)
	}
}

func TestFaultsOutlastAReadThatDoesNotReturnInTime(t *testing.T) {
	w := &collector.Watcher{Directory: t.TempDir(), Root: "/"}
	leaveVerdicts(t, openFolder(t, w.Directory, "gpu"), thisBoot, 0, faulty("GPU-a", 0, device.ConditionFatalXID))
	require.Len(t, w.Read(t.Context()).Faults, 1)
	late, cancel := context.WithCancel(t.Context())
	cancel()
	verdicts := w.Read(late)
	require.ErrorContains(t, verdicts.Err, "does not answer")
	require.Len(t, verdicts.Faults, 1)
	assert.True(t, verdicts.Faults[0].Stale)
}

func requestsIn(t *testing.T, folder *state.Folder) []state.ClearRequest {
	t.Helper()
	requests, err := folder.ClearRequests()
	require.NoError(t, err)
	return requests
}

func TestClearLeavesARequestForEachReceiverThatHasTheGPU(t *testing.T) {
	for _, name := range []string{"0", " gpu-A ", "a0:00.0"} {
		directory := t.TempDir()
		folders := []*state.Folder{openFolder(t, directory, "a"), openFolder(t, directory, "b"), openFolder(t, directory, "c")}
		for i, key := range []device.Key{"GPU-a", "GPU-a", "GPU-b"} {
			leaveVerdicts(t, folders[i], thisBoot, time.Hour, faulty(key, i/2, device.ConditionFatalXID))
		}
		stdout, _, err := run(t, nil, "--state-directory", directory, "clear", name)
		require.NoError(t, err)
		assert.Contains(t, stdout, "Clearing fatal_xid")
		assert.Contains(t, stdout, "takes effect at its next start")
		assert.Contains(t, stdout, "If receiver b is gone for good, remove its folder from "+directory+"/state.")
		assert.NotContains(t, stdout, "\x1b")
		for i, want := range []int{1, 1, 0} {
			assert.Len(t, requestsIn(t, folders[i]), want)
		}
		assert.Equal(t, "ok", reportOf(t, watching(directory, unchanged)).GPUs[0].Health.State, "its request waits")
	}
}

func TestClearRefusesANameThatIsNotOfOneGPU(t *testing.T) {
	directory := t.TempDir()
	_, _, err := run(t, nil, "--state-directory", directory, "clear", "0")
	require.ErrorContains(t, err, "no Collector has a verdict")

	folder := openFolder(t, directory, "gpu")
	leaveVerdicts(t, folder, thisBoot, time.Hour,
		faulty("GPU-a", 0, device.ConditionLost), faulty("GPU-b", 0, device.ConditionLost), state.DeviceVerdict{Key: "index-5", Index: 5})
	for name, says := range map[string]string{"0": "more than one GPU", "7": "no verdict on", "": "no verdict on", "../x": "GPU-b"} {
		_, _, err := run(t, nil, "--state-directory", directory, "clear", name)
		require.ErrorContains(t, err, says)
	}
	assert.Empty(t, requestsIn(t, folder))
	_, _, err = run(t, nil, "--state-directory", directory, "clear", "index-5")
	require.NoError(t, err)
	assert.Equal(t, device.Key("index-5"), requestsIn(t, folder)[0].GPU)
}

func TestClearFollowsNoSymbolicLink(t *testing.T) {
	for _, level := range []string{"state", "state/gpu", "state/gpu/private", "state/gpu/verdicts.json"} {
		for _, relative := range []bool{false, true} {
			directory := t.TempDir()
			folder := openFolder(t, directory, "gpu")
			leaveVerdicts(t, folder, thisBoot, time.Hour, faulty("GPU-a", 0, device.ConditionFatalXID))
			// No receiver can have a folder of this name.
			path := filepath.Join(directory, level)
			target := filepath.Join(filepath.Dir(path), "%moved")
			require.NoError(t, os.Rename(path, target))
			if relative {
				target = filepath.Base(target)
			}
			require.NoError(t, os.Symlink(target, path))

			_, _, err := run(t, nil, "--state-directory", directory, "clear", "0")
			require.ErrorContains(t, err, "cannot clear a GPU", level)
			assert.Empty(t, requestsIn(t, folder), level)
		}
	}
}

// recorded returns a state directory in which two jobs have run on a GPU each, and GPU 1 has failed before a storm of XIDs.
func recorded(t *testing.T) string {
	t.Helper()
	directory, now := t.TempDir(), time.Now()
	r := history.NewRecorder(func() {}, func(err error) { t.Error(err) })
	s := &device.Snapshot{Time: now, Devices: []device.Device{healthyGPU("GPU-a", 0), healthyGPU("GPU-b", 1)}}
	spent := device.Spent{GPUTime: device.Some(60.0)}
	for i, id := range []string{"=1+1", "train\x1b[2J"} {
		s.Devices[i].Put(device.Power, 300)
		who := device.WorkloadIdentity{Kind: device.WorkloadService, ID: id, User: []string{"ada", "bob"}[i]}
		s.Workloads = append(s.Workloads, device.Workload{
			WorkloadIdentity: who, Holdings: []device.Holding{{Device: s.Devices[i].Key, Since: now, Spent: spent}},
		})
		r.Event(device.WorkloadEnd{ID: id, Time: now.Add(-time.Duration(i) * time.Hour), Workload: who, Spent: spent})
	}
	r.Collected(s)
	r.Event(device.HealthChange{
		Time: now, Device: s.Devices[1].Identity, Verdict: device.Verdict{State: device.HealthFailed}, Workloads: []string{"train\x1b[2J"},
	})
	for range 30 {
		r.Event(device.XIDEvent{Time: now.Add(time.Second), Device: s.Devices[0].Identity, XID: device.XID{Code: 13}, Count: 1})
	}
	require.NoError(t, r.Flush(openFolder(t, directory, "gpu").Private()))
	return directory
}

func TestHistoryIsPickedByTimeKindGPUAndWorkload(t *testing.T) {
	directory := recorded(t)
	for flags, want := range map[string][4]int{
		"":                           {31, 2, 2, 1},
		"--since 30m":                {31, 1, 2, 1},
		"--kind Sample,workloads":    {0, 2, 0, 1},
		"--devices 1":                {1, 1, 1, 1},
		"--exclude-devices GPU-b":    {30, 1, 1, 0},
		"--workload bob":             {1, 1, 1, 0},
		"--devices 0 --kind samples": {},
	} {
		stdout, stderr, err := run(t, nil, strings.Fields("history -o json --state-directory "+directory+" "+flags)...)
		require.NoError(t, err)
		assert.Empty(t, stderr)
		var h past.History
		require.NoError(t, json.Unmarshal([]byte(stdout), &h))
		assert.Equal(t, want, [4]int{len(h.Events), len(h.Workloads), len(h.Totals), len(h.Samples)}, flags)
	}
}

func TestHistoryStaysTextInATerminalAndASpreadsheet(t *testing.T) {
	directory := recorded(t)
	table, _, err := run(t, nil, "history", "--state-directory", directory)
	require.NoError(t, err)
	assert.NotContains(t, table, "\x1b")
	assert.Contains(t, table, "Events (20 of 31; --kind events shows all)")
	assert.Regexp(t, "1 +health +failed", table, "the storm does not hide it")

	text, _, err := run(t, nil, "history", "--state-directory", directory, "-o", "csv")
	require.NoError(t, err)
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	require.NoError(t, err)
	assert.Len(t, rows, 1+31+2+2+1)
	assert.Contains(t, text, ",'=1+1,ada,")
	assert.NotRegexp(t, "\x1b|,=", text)
}

func TestHistorySaysWhereItFoundNothing(t *testing.T) {
	_, stderr, err := run(t, nil, "history")
	require.NoError(t, err)
	assert.Contains(t, stderr, "no Collector has kept state in")
	for flag, says := range map[string]string{"--kind=x": "totals or samples", "-oxml": "yaml or csv", "--state-directory=": "is needed"} {
		_, _, err := run(t, nil, "history", flag)
		require.ErrorContains(t, err, says)
	}
}

func TestStateDirectoryThatBlocksIsGivenUpOn(t *testing.T) {
	_, err := withReceivers(t.Context(), t.TempDir(), time.Millisecond, func([]*state.Receiver, error) (bool, error) {
		<-t.Context().Done()
		return true, nil
	})
	require.ErrorContains(t, err, "does not answer")
}

func TestSinceIsTakenAsPeopleTypeIt(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"90m": "03-10 10:30", "1h30m": "03-10 10:30", "1.5 Hours ago": "03-10 10:30", "7d": "03-03 12:00", "1 week": "03-03 12:00",
		"today": "03-10 00:00", "Yesterday": "03-09 00:00", "2026-03-02": "03-02 00:00", "2026-03-02 14:30": "03-02 14:30",
		"2026-03-02T14:30:00Z": "03-02 15:30", "2026-03-02T14:30:00.5+02:00": "03-02 13:30",
		"": "", "7": "", "-1h": "", "5ms": "", "1 month": "", "03/02/2026": "", "2026-02-30": "", "2027-01-01": "",
	} {
		got, err := parseSince(text, now)
		if assert.Equal(t, want == "", err != nil, text) && err == nil {
			assert.Equal(t, want, got.In(now.Location()).Format("01-02 15:04"), text)
		}
	}
}
