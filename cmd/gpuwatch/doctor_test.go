package main

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/doctor"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

func diagnose(t *testing.T, src source) (d doctor.Diagnosis, status int) {
	t.Helper()
	stdout, _, err := run(t, src, "doctor", "-o", "json")
	require.NoError(t, json.Unmarshal([]byte(stdout), &d))
	if exit, ok := errors.AsType[*exitError](err); ok {
		return d, exit.status
	}
	require.NoError(t, err)
	return d, 0
}

// statuses returns the lines whose names begin with prefix, for a GPU that edit has changed.
func statuses(t *testing.T, prefix string, edit func(*device.Device)) string {
	t.Helper()
	d, _ := diagnose(t, editing(func(_ int, s *device.Snapshot) { edit(&s.Devices[0]) }))
	var lines []string
	for _, r := range d.GPUs[0].Readings {
		if strings.HasPrefix(r.Name, prefix) {
			lines = append(lines, r.Name+":"+r.Status)
		}
	}
	return strings.Join(lines, " ")
}

func TestDoctorsExitStatusIsItsOutcome(t *testing.T) {
	down := func(s *device.Snapshot) { s.Driver.State = device.DriverNotLoaded }
	failed := func(s *device.Snapshot) { s.Devices[0].Health.Value.State = device.HealthFailed }
	oneMissing := func(s *device.Snapshot) { s.PCICount = device.Some(2) }
	for name, c := range map[string]struct {
		edit   func(*device.Snapshot)
		onHost bool
		status int
	}{
		"healthy":                    {func(*device.Snapshot) {}, true, 0},
		"a failed GPU":               {failed, true, exitSickGPU},
		"no verdict":                 {func(s *device.Snapshot) { s.Devices[0].Health.OK = false }, true, exitSickGPU},
		"one missing on the host":    {oneMissing, true, exitSickGPU},
		"one missing in a container": {oneMissing, false, 0},
		"no driver":                  {down, true, exitNoDriver},
		"a failed GPU and no driver": {func(s *device.Snapshot) { failed(s); down(s) }, true, exitSickGPU},
	} {
		src := editing(func(_ int, s *device.Snapshot) { c.edit(s) })
		src.host = doctor.Host{InHostNamespace: c.onHost, Access: []doctor.Check{{Name: "a failed check does not count"}}}
		d, status := diagnose(t, src)
		assert.Equal(t, c.status, status, name)
		assert.Contains(t, d.Checks, src.host.Access[0], name)
	}
}

func TestDoctorGivesTheVendorsRemedies(t *testing.T) {
	stdout, _, _ := run(t, editing(func(_ int, s *device.Snapshot) {
		s.Driver.State, s.Devices[0].Faults[device.Power] = device.DriverNoPermission, device.Forbidden
	}), "doctor")
	assert.Contains(t, stdout, "fix: Cure no_permission.")
	assert.Contains(t, stdout, "fix for forbidden: Ask Acme.")
}

func TestDoctorListsEachFan(t *testing.T) {
	fans := func(fault device.Fault, indexes ...int) string {
		return statuses(t, "Fan", func(dev *device.Device) {
			for _, index := range indexes {
				dev.PutAt(device.Fan, index, 0.5)
			}
			dev.Faults[device.Fan] = fault
		})
	}
	const rest = " Fan2:unsupported Fan3:unsupported Fan4:unsupported Fan5:unsupported Fan6:unsupported Fan7:unsupported"
	assert.Equal(t, "Fan0:unsupported Fan1:unsupported"+rest, fans(device.Unsupported))
	assert.Equal(t, "Fan0:ok Fan1:ok"+rest, fans(device.NoFault, 0, 1))
	assert.Equal(t, "Fan0:ok Fan1:unsupported"+rest+" Fan8:unsupported Fan9:ok", fans(device.NoFault, 0, 9))
	assert.Equal(t, "Fan0:ok Fan1:rejected Fan2:ok", fans(device.Rejected, 0, 2))
	assert.Equal(t, "Fan0:failed", fans(device.Failed))
}

func TestDoctorListsTheStatesOfAllLinksAsOneReading(t *testing.T) {
	lines := statuses(t, "NVLink", func(dev *device.Device) {
		dev.PutAt(device.NVLinkUp, 0, 1)
		dev.PutAt(device.NVLinkUp, 1, 0)
	})
	assert.Equal(t, 1, strings.Count(lines, "NVLinkMask:ok"))
	assert.NotContains(t, lines, "NVLinkUp")
}

func TestDoctorListsALinksCountsOnceAndASeldomReadingAsRead(t *testing.T) {
	assert.Equal(t, "LinkReplays:ok", statuses(t, "LinkReplays", func(dev *device.Device) {
		dev.PutAt(device.LinkReplays, 0, 0)
		dev.PutAt(device.LinkReplays, 17, 3)
	}))
	first := true
	assert.Equal(t, "RepairPending:ok", statuses(t, "RepairPending", func(dev *device.Device) {
		if first {
			dev.Put(device.RepairPending, 0)
		}
		first = false
	}))
}

func TestDoctorSaysWhyMIGDevicesAreMissing(t *testing.T) {
	for fault, want := range map[device.Fault]string{device.NoFault: "", device.Forbidden: "MIGDevices:forbidden", device.Failed: "MIGDevices:failed"} {
		assert.Equal(t, want, statuses(t, "MIGDevices", func(dev *device.Device) {
			dev.Partitioned, dev.ChildrenFault, dev.Faults[device.Share] = true, fault, device.Unsupported
		}))
	}
}

func TestDoctorTimesAStaticReadingByTheFirstSnapshotOfTheSameKey(t *testing.T) {
	d, _ := diagnose(t, editing(func(n int, s *device.Snapshot) {
		s.Devices[0].Put(device.MaxSMClock, 1e9)
		if n == 0 {
			s.Devices[0].Index, s.Devices[0].Took[device.MaxSMClock] = 1, time.Second
			s.Devices = append([]device.Device{healthyGPU("GPU-removed", 0)}, s.Devices...)
		}
	}))
	assert.Contains(t, d.GPUs[0].Readings, doctor.Reading{Name: "MaxSMClock", Status: "ok", Seconds: new(1.0)})
}

func TestDoctorsNotesLeaveItsExitStatusAlone(t *testing.T) {
	src := editing(func(int, *device.Snapshot) {})
	src.host.Boards = doctor.Boards{0: {BoardInfo: device.BoardInfo{Persistence: device.Some(false)}}}
	stdout, _, err := run(t, src, "doctor")
	require.NoError(t, err)
	assert.Regexp(t, "\nnote +persistence +off on GPU 0.*\n +fix: .*\n\nGPU 0: ok\nOutcome: healthy\n$", stdout)
}
