//go:build linux

package history

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
)

var (
	noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)
	gpu  = device.Identity{Key: "GPU-a", UUID: "GPU-a", Index: 3, Model: "Acme 1", BusID: "00000000:18:00.0"}
	job  = device.WorkloadIdentity{Kind: device.WorkloadSlurmJob, ID: "7312", User: "ada", SlurmJob: "7312"}
)

// node is a state directory with a recorder that writes to it.
type node struct {
	*Recorder
	t         testing.TB
	directory string
	private   *os.Root
	warnings  []error
}

func newNode(t testing.TB) *node {
	t.Helper()
	n := &node{t: t, directory: t.TempDir()}
	folder, err := state.Open(n.directory, "gpu")
	require.NoError(t, err)
	t.Cleanup(folder.Close)
	n.private = folder.Private()
	n.restart()
	return n
}

// restart forgets all that has not been flushed, as a kill does.
func (n *node) restart() {
	n.Recorder = NewRecorder(func() {}, func(err error) { n.warnings = append(n.warnings, err) })
}

func (n *node) path(name string) string {
	return filepath.Join(n.directory, "state/gpu/private/history", name)
}

func (n *node) flush() {
	n.t.Helper()
	require.NoError(n.t, n.Flush(n.private))
}

func (n *node) read() *Reader {
	n.t.Helper()
	receivers, err := state.OpenReceivers(n.directory)
	require.NoError(n.t, err)
	defer receivers[0].Close()
	r, err := Open(receivers[0])
	require.NoError(n.t, err)
	n.t.Cleanup(r.Close)
	return r
}

func (n *node) content(name string) []byte {
	n.t.Helper()
	content, err := os.ReadFile(n.path(name))
	require.NoError(n.t, err)
	return content
}

// xids records a warning for each code, and flushes.
func (n *node) xids(codes ...int) {
	n.t.Helper()
	for _, code := range codes {
		n.Event(xid(code, device.XIDWarning))
	}
	n.flush()
}

func (n *node) codes() (codes []int, skipped []error) {
	r := n.read()
	for _, e := range r.Events(time.Time{}) {
		if e.XID != nil {
			codes = append(codes, e.XID.Code)
		}
	}
	return codes, r.Skipped
}

func xid(code int, class device.XIDClass) device.XIDEvent {
	return device.XIDEvent{Time: noon, Device: gpu, Count: 1, XID: device.XID{Code: code, XIDEntry: device.XIDEntry{Class: class}}}
}

func verdict(at time.Time, before, now device.HealthState) device.HealthChange {
	return device.HealthChange{Time: at, Device: gpu, Before: device.Some(before), Verdict: device.Verdict{State: now}}
}

// running returns a snapshot in which a workload has held the GPU since some time, half busy and at 300 W.
func running(who device.WorkloadIdentity, since, now time.Time) *device.Snapshot {
	seconds := now.Sub(since).Seconds()
	spent := device.Spent{GPUTime: device.Some(seconds), BusyTime: device.Some(seconds / 2), Energy: device.Some(300 * seconds)}
	return &device.Snapshot{
		Time: now, Devices: []device.Device{{Identity: gpu}},
		Workloads: []device.Workload{{
			WorkloadIdentity: who, Holdings: []device.Holding{{Device: gpu.Key, Since: since, Spent: spent, Current: true}},
		}},
	}
}

func watts(w float64) *device.Readings {
	var readings device.Readings
	readings.Put(device.Power, w)
	return &readings
}
