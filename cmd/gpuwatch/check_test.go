//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/collector"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/report"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
)

var (
	fatalXID    = device.Condition{Name: device.ConditionFatalXID, State: device.HealthFailed, Action: device.ActionReboot, Drains: true}
	remapFailed = device.Condition{Name: device.ConditionRemapFailed, State: device.HealthFailed, Action: device.ActionReplace, Drains: true}
	gpuLost     = device.Condition{Name: device.ConditionLost, State: device.HealthFailed, Action: device.ActionReboot, Drains: true}
	portErrors  = device.Condition{Name: device.ConditionPortErrors, State: device.HealthDegraded, Action: device.ActionCheckNetwork, Drains: true}
	switchDown  = device.Condition{Name: device.ConditionPortDown, State: device.HealthFailed, Action: device.ActionCheckNetwork}
	linkDown    = device.Condition{Name: device.ConditionNVLinkDown, State: device.HealthDegraded, Action: device.ActionReset, Drains: true}
	powerBrake  = device.Condition{Name: device.ConditionPowerBrake, State: device.HealthDegraded, Action: device.ActionCheckPower}
)

// A savedReceiver is the verdicts that one receiver has left.
type savedReceiver struct {
	state.Verdicts
	ago         time.Duration
	earlierBoot bool
	// cleared is a device for which a request waits.
	cleared device.Key
	// older is true for a Collector from before verdicts had gaps and conditions drained.
	older bool
}

// judging returns verdicts on GPU-a, GPU-b and so on, with these conditions.
func judging(conditions ...[]device.Condition) (v state.Verdicts) {
	for i, list := range conditions {
		key := fmt.Sprintf("GPU-%c", 'a'+i)
		v.GPUs = append(v.GPUs, state.DeviceVerdict{Key: device.Key(key), UUID: key, Index: i, Conditions: list})
	}
	return v
}

func has(conditions ...device.Condition) []device.Condition { return conditions }

func changed(v state.Verdicts, change func(*state.Verdicts)) state.Verdicts {
	change(&v)
	return v
}

func withPort(v state.Verdicts, key device.Key, conditions ...device.Condition) state.Verdicts {
	v.Ports = append(v.Ports, state.DeviceVerdict{Key: key, Index: -1, Conditions: conditions})
	return v
}

func withDriver(v state.Verdicts, driver device.DriverState) state.Verdicts {
	v.Driver = driver
	return v
}

func saveReceivers(t *testing.T, receivers ...savedReceiver) (directory string) {
	t.Helper()
	directory = t.TempDir()
	for i, r := range receivers {
		folder, now := openFolder(t, directory, fmt.Sprint("r", i)), state.Now(thisBoot)
		if r.earlierBoot {
			now.BootID = "earlier"
		}
		if r.Interval = 10 * time.Second; r.Gaps == nil && !r.older {
			r.Gaps = &state.Gaps{}
		}
		file, err := state.Encode(state.VerdictsFormat, now, &r.Verdicts)
		require.NoError(t, err)
		require.NoError(t, folder.Write(file))
		require.NoError(t, folder.NoteCollection(now.Time.Add(-r.ago-time.Second)))
		if r.cleared != "" {
			opened, err := state.OpenReceivers(directory)
			require.NoError(t, err)
			require.NoError(t, opened[i].RequestClear(now, state.ClearRequest{GPU: r.cleared}))
			for _, receiver := range opened {
				receiver.Close()
			}
		}
	}
	return directory
}

// requireCheck runs check, and requires the line and the exit status that goes with its first word.
func requireCheck(t *testing.T, want string, src source, directory string, args ...string) {
	t.Helper()
	stdout, _, err := run(t, src, append([]string{"check", "--state-directory", directory}, args...)...)
	require.Equal(t, want+"\n", stdout)
	assert.LessOrEqual(t, len(want), 80)
	assert.True(t, utf8.ValidString(want))
	if strings.HasPrefix(want, "fit") {
		require.NoError(t, err)
	} else {
		require.Equal(t, &exitError{status: map[byte]int{'u': 1, 'c': 2}[want[0]]}, err)
	}
}

// The source is nil, so a look at the driver would panic.
func TestCheckAnswersFromARunningCollectorAlone(t *testing.T) {
	fit, failed := judging(nil, nil), judging(nil, has(fatalXID))
	gaps := func(g state.Gaps) state.Verdicts { return changed(fit, func(v *state.Verdicts) { v.Gaps = &g }) }
	const unfit = "unfit: GPU 1 fatal_xid (reboot_node)"
	type receivers = []savedReceiver
	for name, c := range map[string]struct {
		saved receivers
		flags string
		want  string
	}{
		"healthy":          {receivers{{Verdicts: withPort(fit, "mlx5_0:1")}}, "", "fit: 2 GPUs and 1 port ok"},
		"a fault":          {receivers{{Verdicts: failed}}, "", unfit},
		"a little late":    {receivers{{Verdicts: failed, ago: 20 * time.Second}}, "", unfit},
		"no drain":         {receivers{{Verdicts: judging(has(powerBrake))}}, "", "fit, with GPU 0 power_brake (check_power)"},
		"only what drains": {receivers{{Verdicts: judging(has(powerBrake), has(fatalXID))}}, "", unfit},
		"a port":           {receivers{{Verdicts: withPort(fit, "mlx5_0:1", portErrors)}}, "--devices 0", "unfit: mlx5_0:1 port_errors (check_network)"},
		"a port that fails with its switch": {
			receivers{{Verdicts: withPort(fit, "p:1", switchDown)}},
			"", "fit, with p:1 port_down (check_network)",
		},
		"the gravest first": {
			receivers{{Verdicts: withPort(judging(has(fatalXID), has(fatalXID, remapFailed)), "mlx5_0:1", portErrors)}},
			"", "unfit: GPU 1 row_remap_failed (replace_gpu), +3 more",
		},
		"a name that is long and no text": {
			receivers{{Verdicts: withPort(fit, device.Key("\n"+strings.Repeat("é", 60)), portErrors)}},
			"", "unfit: \ufffdééééééééé port_errors (check_network)",
		},
		"left out":        {receivers{{Verdicts: failed}}, "--exclude-devices 1", "fit: 1 GPU ok"},
		"not there":       {receivers{{Verdicts: fit}}, "--devices 0,7", "cannot tell: there is no verdict on GPU 7"},
		"released":        {receivers{{Verdicts: withDriver(fit, device.DriverReleased)}}, "", "cannot tell: the driver's state is released"},
		"down and sick":   {receivers{{Verdicts: withDriver(failed, device.DriverUnresponsive)}}, "", unfit},
		"no GPU":          {receivers{{Verdicts: withPort(judging(), "mlx5_0:1")}}, "", "cannot tell: there is no verdict on any GPU"},
		"unjudged":        {receivers{{Verdicts: gaps(state.Gaps{Unjudged: 1})}}, "", "cannot tell: no verdict yet on 1 device"},
		"a clear waits":   {receivers{{Verdicts: failed, cleared: "GPU-b"}}, "", "cannot tell: no verdict yet on 1 device"},
		"only on the bus": {receivers{{Verdicts: gaps(state.Gaps{OnlyOnBus: 1})}}, "", "cannot tell: the driver lacks 1 GPU of the PCI bus"},
		"not asked for":   {receivers{{Verdicts: gaps(state.Gaps{OnlyOnBus: 1})}}, "--devices 0,1", "fit: 2 GPUs ok"},
		"an older Collector": {
			receivers{{Verdicts: judging(nil, has(device.Condition{Name: fatalXID.Name, State: fatalXID.State, Action: fatalXID.Action})), older: true}},
			"", unfit,
		},
		"two agree":  {receivers{{Verdicts: fit}, {Verdicts: fit}}, "", "fit: 2 GPUs ok"},
		"one of two": {receivers{{Verdicts: fit}, {Verdicts: failed}, {Verdicts: failed}}, "", unfit},
		"one is blind": {
			receivers{{Verdicts: fit}, {Verdicts: withDriver(judging(), device.DriverNoLibrary)}},
			"", "cannot tell: the driver's state is no_library",
		},
		"renamed":                  {receivers{{Verdicts: fit}, {Verdicts: fit, ago: time.Hour}}, "", "fit: 2 GPUs ok"},
		"a new name cures nothing": {receivers{{Verdicts: fit}, {Verdicts: failed, ago: time.Hour}}, "", unfit},
		"but a clear does":         {receivers{{Verdicts: fit}, {Verdicts: failed, ago: time.Hour, cleared: "GPU-b"}}, "", "fit: 2 GPUs ok"},
		"and so does health.ignore": {
			receivers{
				{Verdicts: changed(fit, func(v *state.Verdicts) { v.Ignored.Conditions = []device.ConditionName{fatalXID.Name} })},
				{Verdicts: failed, ago: time.Hour},
			},
			"", "fit: 2 GPUs ok",
		},
		"one has stopped": {
			receivers{{Verdicts: judging(nil)}, {Verdicts: fit, ago: time.Hour}}, "", "cannot tell: GPU 1 has no verdict since receiver r1 stopped",
		},
		"a link is back": {receivers{{Verdicts: fit}, {Verdicts: judging(has(linkDown)), earlierBoot: true}}, "", "fit: 2 GPUs ok"},
		"one is yet to start": {
			receivers{{Verdicts: judging(nil)}, {Verdicts: judging(nil, has(remapFailed)), earlierBoot: true}},
			"", "cannot tell: GPU 1 had row_remap_failed before the reboot",
		},
	} {
		t.Run(name, func(t *testing.T) {
			requireCheck(t, c.want, nil, saveReceivers(t, c.saved...), strings.Fields(c.flags)...)
		})
	}
}

func TestCheckLooksForItselfWhenNoCollectorRuns(t *testing.T) {
	stopped := func(v state.Verdicts) []savedReceiver { return []savedReceiver{{Verdicts: v, ago: time.Minute}} }
	rebooted := func(v state.Verdicts) []savedReceiver { return []savedReceiver{{Verdicts: v, earlierBoot: true}} }
	holding := func(c device.Condition) func(*device.Snapshot) {
		return func(s *device.Snapshot) { s.Devices[0].Health.Value.Holding = has(c) }
	}
	healthy := func(*device.Snapshot) {}
	down := func(s *device.Snapshot) { s.Driver.State, s.Devices = device.DriverNotLoaded, nil }
	const (
		fit, unfit = "fit: 1 GPU ok", "unfit: GPU 0 fatal_xid (reboot_node)"
		noDriver   = "cannot tell: the driver's state is not_loaded"
	)
	for name, c := range map[string]struct {
		saved []savedReceiver
		sees  func(*device.Snapshot)
		want  string
	}{
		"healthy":   {nil, healthy, fit},
		"a fault":   {nil, holding(fatalXID), unfit},
		"no driver": {nil, down, noDriver},
		"a GPU that may be waking": {
			nil, holding(device.Condition{Name: device.ConditionUnresponsive, Drains: true}), "cannot tell: GPU 0 has not answered",
		},
		"no verdict":      {nil, func(s *device.Snapshot) { s.Devices[0].Health.OK = false }, "cannot tell: no verdict yet on 1 device"},
		"an unknown GPU":  {nil, func(s *device.Snapshot) { s.UnknownGPUs = 2 }, "cannot tell: no verdict yet on 2 devices"},
		"all of the bus":  {nil, func(s *device.Snapshot) { s.PCICount = device.Some(1) }, fit},
		"only on the bus": {nil, func(s *device.Snapshot) { s.PCICount = device.Some(2) }, "cannot tell: the driver lacks 1 GPU of the PCI bus"},
		"a port": {nil, func(s *device.Snapshot) {
			id := device.Identity{Key: "mlx5_0:1", Kind: device.NetworkPort}
			s.Ports = []device.Port{{Identity: id, Health: device.Some(device.Verdict{Holding: has(portErrors)})}, {}}
		}, "unfit: mlx5_0:1 port_errors (check_network)"},

		"old news of health":      {stopped(judging(nil)), holding(fatalXID), unfit},
		"a clock set back":        {[]savedReceiver{{Verdicts: judging(nil), ago: -time.Hour}}, holding(fatalXID), unfit},
		"latched":                 {stopped(judging(has(fatalXID))), healthy, unfit},
		"latched, with no driver": {stopped(judging(has(fatalXID))), down, unfit},
		"latched on a port":       {stopped(withPort(judging(nil), "p:1", portErrors)), healthy, "unfit: p:1 port_errors (check_network)"},
		"refuted":                 {stopped(judging(has(gpuLost))), healthy, fit},
		"cleared":                 {[]savedReceiver{{Verdicts: judging(has(fatalXID)), ago: time.Minute, cleared: "GPU-a"}}, healthy, fit},
		"gone":                    {stopped(judging(nil, nil)), healthy, "cannot tell: GPU 1 has gone since the Collector stopped"},
		"cured by the reboot":     {rebooted(judging(has(fatalXID))), healthy, fit},
		"a port has gone":         {stopped(withPort(judging(nil), "p:1")), healthy, "cannot tell: p:1 has gone since the Collector stopped"},
		"a link was down":         {rebooted(judging(has(linkDown))), healthy, "cannot tell: GPU 0 had nvlink_down before the reboot"},
		"a switch was down":       {rebooted(withPort(judging(nil), "p:1", switchDown)), healthy, fit},
		"not cured by it":         {rebooted(judging(has(remapFailed))), healthy, "unfit: GPU 0 row_remap_failed (replace_gpu)"},
		"replaced":                {rebooted(judging(nil, has(remapFailed))), healthy, fit},
		"perhaps replaced":        {rebooted(judging(has(remapFailed))), down, noDriver},
	} {
		t.Run(name, func(t *testing.T) {
			directory := saveReceivers(t, c.saved...)
			src := editing(func(_ int, s *device.Snapshot) {
				s.Devices[0].UUID = "GPU-a"
				c.sees(s)
			})
			requireCheck(t, c.want, watchingSource{src, &collector.Watcher{Directory: directory, Root: "/"}}, directory)
		})
	}
}

func TestCheckKeepsWhatItKnowsWhenTheDriverStopsAnswering(t *testing.T) {
	answering := func(snapshots int) source {
		return stoppingSource{editing(func(_ int, s *device.Snapshot) { s.Devices[0].Health.Value.Holding = has(gpuLost) }), snapshots}
	}
	requireCheck(t, "cannot tell: the driver has not answered", answering(0), t.TempDir())
	requireCheck(t, "unfit: GPU 0 lost (reboot_node)", answering(1), t.TempDir())
	latched := saveReceivers(t, savedReceiver{Verdicts: judging(has(fatalXID)), ago: time.Hour})
	requireCheck(t, "unfit: GPU 0 fatal_xid (reboot_node)", answering(0), latched)
}

// stoppingSource does after some snapshots what the machine's source does at a deadline.
type stoppingSource struct {
	*fakeSource
	snapshots int
}

func (s stoppingSource) Next(ctx context.Context, notBefore time.Time) (report.Snapshot, error) {
	if len(s.times) == s.snapshots {
		return report.Snapshot{}, errInterrupted
	}
	return s.fakeSource.Next(ctx, notBefore)
}

func TestCheckCannotTellFromStateThatCannotBeRead(t *testing.T) {
	for want, verdicts := range map[string]state.Verdicts{
		"cannot tell: the Collector's verdicts cannot be read": judging(nil),
		"unfit: GPU 0 fatal_xid (reboot_node)":                 judging(has(fatalXID)),
	} {
		for _, ago := range []time.Duration{0, time.Hour} {
			directory := saveReceivers(t, savedReceiver{Verdicts: verdicts, ago: ago}, savedReceiver{})
			require.NoError(t, os.WriteFile(filepath.Join(directory, "state/r1/verdicts.json"), []byte(`{"form`), 0o600))
			requireCheck(t, want, nil, directory)
		}
	}
}

func TestOnlyTheLastReceiversSayWhatIsIgnored(t *testing.T) {
	ignoring := func(code int, ago time.Duration) savedReceiver {
		return savedReceiver{Verdicts: state.Verdicts{Ignored: device.Ignored{XIDs: []int{code}}}, ago: ago, earlierBoot: true}
	}
	w := collector.Watcher{Directory: saveReceivers(t, ignoring(1, 48*time.Hour), ignoring(2, time.Hour), ignoring(3, time.Hour+time.Second))}
	assert.Equal(t, []int{2, 3}, w.Read(t.Context()).Ignored.XIDs)
}

func TestCheckGivesNoAnswerForBadUsageOrASignal(t *testing.T) {
	directory := saveReceivers(t, savedReceiver{Verdicts: judging(nil)})
	for _, args := range []string{"3", "--nope", "--devices=x", "--root-path=/nonexistent", "-ojson"} {
		stdout, _, err := run(t, nil, "check", "--state-directory", directory, args)
		_, hasOwnStatus := errors.AsType[*exitError](err)
		require.Error(t, err, args)
		assert.False(t, hasOwnStatus, args)
		assert.Empty(t, stdout, args)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var out strings.Builder
	assert.Equal(t, errInterrupted, runCheck(ctx, &options{stateDirectory: directory}, nil, &out, &out))
	assert.Empty(t, out.String())
}
