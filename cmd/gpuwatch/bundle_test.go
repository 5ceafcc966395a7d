//go:build linux

package main

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/bundle"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state/history"
)

// rootWithLog returns a root directory whose kernel log has these messages.
func rootWithLog(t *testing.T, messages ...string) string {
	t.Helper()
	root, log := t.TempDir(), ""
	for i, message := range messages {
		log += fmt.Sprintf("4,%d,1,-;%s\n", i, message)
	}
	require.NoError(t, os.Mkdir(filepath.Join(root, "dev"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(root, "dev/kmsg"), []byte(log), 0o600))
	return root
}

// bundleOf returns the content of each file of a bundle, what its node.json says, and standard error.
func bundleOf(t *testing.T, src source, args ...string) (files map[string]string, node bundle.Bundle, stderr string) {
	t.Helper()
	stdout, stderr, err := run(t, src, append([]string{"bundle", "--output-file", "-", "--root-path", rootWithLog(t)}, args...)...)
	require.NoError(t, err)
	plain, err := gzip.NewReader(strings.NewReader(stdout))
	require.NoError(t, err)
	files = map[string]string{}
	for archive := tar.NewReader(plain); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		require.NoError(t, err)
		content, err := io.ReadAll(archive)
		require.NoError(t, err)
		files[filepath.Base(header.Name)] = string(content)
	}
	require.NoError(t, json.Unmarshal([]byte(files["node.json"]), &node))
	return files, node, stderr
}

func healthySource() *fakeSource { return editing(func(int, *device.Snapshot) {}) }

func TestBundleNamesNobodyUnlessAsked(t *testing.T) {
	directory, gpu, now := filepath.Join(t.TempDir(), "secret-home"), healthyGPU("GPU-a", 0).Identity, time.Now()
	r, folder := history.NewRecorder(func() {}, func(err error) { t.Error(err) }), openFolder(t, directory, "gpu")
	xid := device.XID{Code: 119, Detail: device.Text("pid=7, name=a, \nsecret-1, Timeout after 6s", 512)}
	r.Event(device.XIDEvent{Time: now, Device: gpu, XID: xid, Count: 1, Workloads: []string{"secret-2"}})
	r.Event(device.SXIDEvent{Time: now, SXID: device.SXID{Code: 20034}, Workloads: []string{"secret-3"}})
	r.Event(device.Clearance{Time: now, Device: gpu, User: "secret-4"})
	r.Event(device.FindingChange{
		Time: now, Workload: device.WorkloadIdentity{ID: "secret-6", User: "secret-user"},
		Finding: device.Finding{Kind: device.FindingStraggler, Cause: device.CauseHeat, Device: gpu.Key},
	})
	r.Event(device.WorkloadEnd{ID: "e", Time: now, Workload: device.WorkloadIdentity{ID: "secret-end"}})
	require.NoError(t, r.Flush(folder.Private()))
	require.NoError(t, os.WriteFile(filepath.Join(directory, "state/gpu/verdicts.json"), nil, 0o600))
	args := []string{"--state-directory", directory, "--root-path", rootWithLog(t,
		`NVRM: Xid (PCI:0000:5d:00): 119, pid=7, name=a, \x0asecret-5, Timeout after 6s`,
		"NVRM: [99]: secret-crash", "Out of memory: Killed process 7 (secret-other)",
	)}

	files, _, stderr := bundleOf(t, healthySource(), args...)
	for name, content := range files {
		assert.NotContains(t, content, "secret", name)
	}
	assert.Contains(t, files["events.json"], `"pid=7, name=[hidden], Timeout after 6s"`)
	assert.Contains(t, files["events.json"], "20034")
	assert.Contains(t, files["events.json"], `"cause": "heat"`)
	assert.Contains(t, files["kernel.log"], "119, pid=7, name=[hidden], Timeout after 6s\n")
	assert.Contains(t, stderr, "secret-home", "the user is told which file is damaged")

	files, _, _ = bundleOf(t, healthySource(), append(args, "--include-names")...)
	all := strings.Join(slices.Collect(maps.Values(files)), "")
	for i := range 6 {
		assert.Contains(t, all, fmt.Sprint("secret-", i+1))
	}
	assert.NotRegexp(t, "secret-[a-z]", all)
}

func TestBundleHasTheSelectedHistoryAndTheSamples(t *testing.T) {
	directory := recorded(t)
	files, _, _ := bundleOf(t, healthySource(), "--state-directory", directory, "--devices", "1")
	assert.Equal(t, 1, strings.Count(files["events.json"], `"kind"`))
	assert.Regexp(t, `^time,.*power_watts.*\n.*,GPU-b,.*,300,.*\n$`, files["samples.csv"])
}

func TestBundleSaysWhatItLacks(t *testing.T) {
	files, node, stderr := bundleOf(t, editing(func(_ int, s *device.Snapshot) {
		s.Driver, s.Devices = device.DriverStatus{State: device.DriverNoLibrary, Cause: "/home/ada/lib.so is missing"}, nil
	}))
	assert.ElementsMatch(t, []string{"summary.txt", "node.json", "kernel.log"}, slices.Collect(maps.Keys(files)))
	require.Len(t, node.Missing, 3)
	for i, what := range []string{"the Collector's verdicts", "the history and the samples", "what the driver knows of the GPUs"} {
		assert.Equal(t, what, node.Missing[i].What)
		assert.Contains(t, files["summary.txt"], what+": "+node.Missing[i].Why)
		assert.Contains(t, stderr, "the bundle lacks "+what)
	}
	assert.NotContains(t, files["summary.txt"]+files["node.json"], "/ada/")
}

func TestBundleTakesALostGPUsSerialFromTheCollector(t *testing.T) {
	for name, c := range map[string]struct {
		bootID string
		other  device.Key
		serial string
	}{
		"this boot":              {thisBoot, "GPU-b", "1650"},
		"another boot":           {"earlier", "GPU-b", ""},
		"the indexes have moved": {thisBoot, "GPU-a", ""},
	} {
		directory := t.TempDir()
		leaveVerdicts(t, openFolder(t, directory, "gpu"), c.bootID, time.Hour, state.DeviceVerdict{Key: "GPU-a", UUID: "GPU-a", Index: 1, Serial: "1650"})
		files, node, stderr := bundleOf(t, editing(func(_ int, s *device.Snapshot) {
			lost := device.Device{Identity: device.Identity{Key: "index-1", Index: 1}, Health: device.Some(device.Verdict{State: device.HealthFailed})}
			s.Devices = []device.Device{healthyGPU(c.other, 0), lost}
		}), "--state-directory", directory)
		assert.Equal(t, c.serial, node.GPUs[1].Serial, name)
		assert.Contains(t, files["verdicts.json"], `"stopped": true`, name)
		assert.Regexp(t, "(?s)has not collected since.*of GPU 1 .*: it does not answer", stderr, name)
	}
}

func TestBundleIsANewFileThatOnlyItsOwnerCanRead(t *testing.T) {
	root := rootWithLog(t)
	t.Chdir(t.TempDir())
	stdout, _, err := run(t, healthySource(), "bundle", "--root-path", root)
	require.NoError(t, err)
	require.Regexp(t, `^gpuwatch-bundle-\d{8}T\d{6}Z\.tar\.gz\n$`, stdout)
	made := strings.TrimSpace(stdout)
	before, err := os.Stat(made)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), before.Mode())

	require.NoError(t, os.Symlink("target", "link"))
	for _, path := range []string{made, "link", "."} {
		_, _, err := run(t, healthySource(), "bundle", "--root-path", root, "--output-file", path)
		assert.Equal(t, &exitError{exitOutput, path + " exists. Give --output-file the name of a new file."}, err)
	}
	after, err := os.Stat(made)
	require.NoError(t, err)
	assert.Equal(t, before.ModTime(), after.ModTime())
	assert.NoFileExists(t, "target")

	interrupted := &fakeSource{edit: func(context.Context, int, *device.Snapshot) error { return errInterrupted }}
	_, _, err = run(t, interrupted, "bundle", "--root-path", root, "--output-file", "half")
	require.Equal(t, errInterrupted, err)
	assert.NoFileExists(t, "half")

	_, _, err = run(t, nil, "bundle", "-o", "ticket.tar.gz")
	require.ErrorContains(t, err, "Use --output-file")
}
