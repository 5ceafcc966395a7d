//go:build linux

package history

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const firstMinor = "minor-00000001.jsonl"

func TestKillAtAnyByteLosesOnlyTheLineThatWasCut(t *testing.T) {
	n := newNode(t)
	n.xids(1, 2)
	whole := n.content(firstMinor)
	endOfFirst := len(header) + bytes.IndexByte(whole[len(header):], '\n')
	for size := range whole {
		require.NoError(t, os.WriteFile(n.path(firstMinor), whole[:size], 0o600))
		_, skipped := n.codes()
		assert.Empty(t, skipped, "a line may be being written")
		n.restart()
		n.xids(3)
		want := []int{3}
		if size >= len(whole)-1 {
			want = []int{1, 2, 3}
		} else if size >= endOfFirst {
			want = []int{1, 3}
		}
		codes, _ := n.codes()
		require.Equal(t, want, codes, size)
	}
	assert.Empty(t, n.warnings)
}

func TestAChangedByteCostsAtMostItsOwnLineAndIsToldOf(t *testing.T) {
	n := newNode(t)
	n.xids(11, 22, 33)
	whole := n.content(firstMinor)
	for at := range len(whole) - 1 {
		changed := bytes.Clone(whole)
		changed[at] ^= 0x40
		require.NoError(t, os.WriteFile(n.path(firstMinor), changed, 0o600))
		want := []int{11, 22, 33}
		if line := bytes.Count(whole[:at], []byte("\n")); line > 0 {
			want = slices.Delete(want, line-1, line)
		}
		codes, skipped := n.codes()
		require.Equal(t, want, codes, at)
		require.Len(t, skipped, 1, at)
	}
}

func TestAFileThatCannotBeReadIsLeftAloneAndToldOfOnce(t *testing.T) {
	later := []byte(`{"format":"otelcol-gpu/history","version":2}` + "\n")
	for says, plant := range map[string]func(path string) error{
		"format version 2":      func(path string) error { return os.WriteFile(path, later, 0o600) },
		"first line is damaged": func(path string) error { return os.WriteFile(path, make([]byte, 4096), 0o600) },
		"not a regular file":    func(path string) error { return syscall.Mkfifo(path, 0o600) },
		"regular":               func(path string) error { return os.Symlink(firstMinor, path) },
		"regular file":          func(path string) error { return os.Mkdir(path, 0o700) },
	} {
		n := newNode(t)
		n.xids(1)
		path := n.path("minor-00000002.jsonl")
		require.NoError(t, plant(path))
		before, err := os.Lstat(path)
		require.NoError(t, err)
		for code := 2; code <= 3; code++ {
			n.restart()
			n.xids(code)
		}
		require.Len(t, n.warnings, 1, says)
		require.ErrorContains(t, n.warnings[0], says)
		codes, skipped := n.codes()
		assert.Equal(t, []int{1, 2, 3}, codes)
		require.Len(t, skipped, 1)
		require.ErrorContains(t, skipped[0], says)
		after, err := os.Lstat(path)
		require.NoError(t, err)
		assert.Equal(t, []any{before.Size(), before.ModTime()}, []any{after.Size(), after.ModTime()})
	}
}

func TestALinkInPlaceOfTheFolderIsSetAside(t *testing.T) {
	n, elsewhere := newNode(t), t.TempDir()
	require.NoError(t, os.Symlink(elsewhere, n.path("")))
	n.xids(1)
	require.Len(t, n.warnings, 1)
	require.ErrorContains(t, n.warnings[0], "history.unreadable-")
	entries, err := os.ReadDir(elsewhere)
	require.NoError(t, err)
	assert.Empty(t, entries)
	codes, _ := n.codes()
	assert.Equal(t, []int{1}, codes)
}

func TestHistoryThatIsDeletedBeginsAgain(t *testing.T) {
	n := newNode(t)
	n.xids(1)
	require.NoError(t, os.RemoveAll(n.path("")))
	n.xids(2)
	codes, _ := n.codes()
	assert.Equal(t, []int{2}, codes)
}

// withFileSizeLimit makes writes fail past a size, as they do on a full disk.
func withFileSizeLimit(t *testing.T, size int, f func()) {
	t.Helper()
	signal.Ignore(syscall.SIGXFSZ)
	var before syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &before))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: uint64(size), Max: before.Max}))
	f()
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &before))
}

func TestDiskThatFillsAtAnyByteLosesAndDoublesNothing(t *testing.T) {
	// The limit holds for a whole process, and would also hit the log that go test keeps of this one.
	if os.Getenv("HISTORY_TEST_CHILD") == "" {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "HISTORY_TEST_CHILD=1")
		output, err := child.CombinedOutput()
		require.NoError(t, err, string(output))
		return
	}
	n := newNode(t)
	n.xids(1, 2)
	for size := range len(n.content(firstMinor)) {
		require.NoError(t, os.Remove(n.path(firstMinor)))
		n.restart()
		n.Event(xid(1, device.XIDWarning))
		n.Event(xid(2, device.XIDWarning))
		var first, second error
		withFileSizeLimit(t, size, func() { first, second = n.Flush(n.private), n.Flush(n.private) })
		require.ErrorIs(t, first, syscall.EFBIG, second)
		n.xids(3)
		codes, _ := n.codes()
		require.Equal(t, []int{1, 2, 3}, codes, size)
	}
}

func TestFloodsPushOutOnlyTheirOwnKind(t *testing.T) {
	n := newNode(t)
	n.writer.limits.bytes, n.writer.limits.segment = 256<<10, 16<<10
	n.Event(xid(79, device.XIDFatal))
	n.Event(verdict(noon, device.HealthOK, device.HealthFailed))
	for i := range 5000 {
		n.Event(xid(13, device.XIDApplication))
		n.Event(device.WorkloadEnd{ID: fmt.Sprint(i), Time: noon, Workload: job})
		if i%500 == 499 {
			n.flush()
		}
	}
	paths, err := filepath.Glob(n.path("*"))
	require.NoError(t, err)
	size := 0
	for _, path := range paths {
		size += len(n.content(filepath.Base(path)))
	}
	assert.LessOrEqual(t, size, 256<<10)
	assert.Greater(t, size, 200<<10)
	events, ends := n.read().Events(noon), n.read().Ends(noon)
	assert.Equal(t, 79, events[0].XID.Code)
	assert.Equal(t, KindHealth, events[len(events)-1].Kind)
	assert.Equal(t, "4999", ends[len(ends)-1].ID)
}

func TestFilesGoAfterThirtyDaysEvenIfNothingHappens(t *testing.T) {
	n := newNode(t)
	for i, days := range []int{31, 29} {
		n.xids(days)
		then := time.Now().AddDate(0, 0, -days)
		require.NoError(t, os.Chtimes(n.path(fmt.Sprintf("minor-%08d.jsonl", i+1)), then, then))
		n.restart()
		n.writer.limits.age *= 2
	}
	n.restart()
	n.Collected(&device.Snapshot{Time: noon})
	n.flush()
	codes, _ := n.codes()
	assert.Equal(t, []int{29}, codes)
}

func TestBlockedDiskBoundsMemoryKeepsFaultsAndCountsTheRest(t *testing.T) {
	const flood = 20000
	n := newNode(t)
	for range flood {
		n.Event(xid(13, device.XIDApplication))
	}
	n.Event(xid(79, device.XIDFatal))
	assert.Less(t, len(n.waiting[minorStream]), mostWaiting+1000)
	n.flush()
	n.flush()
	counts := map[EventKind]int{}
	for _, e := range n.read().Events(time.Time{}) {
		counts[e.Kind] += e.Count
	}
	assert.Positive(t, counts[KindDropped])
	assert.Equal(t, flood+1, counts[KindXID]+counts[KindDropped])
	codes, _ := n.codes()
	assert.Equal(t, 79, codes[0])
}
