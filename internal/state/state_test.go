//go:build linux

package state

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

var testFormat = Format{Name: "test", Version: 1}

func open(t *testing.T, directory string) *Folder {
	t.Helper()
	folder, err := Open(directory, "nvidia_gpu/a")
	require.NoError(t, err)
	t.Cleanup(folder.Close)
	return folder
}

func save[T any](t *testing.T, folder *Folder, format Format, data T) {
	t.Helper()
	file, err := Encode(format, Now("boot"), &data)
	require.NoError(t, err)
	require.NoError(t, folder.Write(file))
}

func TestDefaultDirectory(t *testing.T) {
	t.Setenv("STATE_DIRECTORY", "/a:/b")
	require.Equal(t, "/a", DefaultDirectory())
	require.Equal(t, "/a", DirectoryToRead())
	t.Setenv("STATE_DIRECTORY", "")
	t.Setenv("XDG_STATE_HOME", "/xdg")
	require.Equal(t, map[bool]string{true: SystemDirectory, false: "/xdg/otelcol-gpu"}[os.Geteuid() == 0], DefaultDirectory())
}

func TestOnlyTheVerdictsAreOpenToOthersWhateverTheUmask(t *testing.T) {
	for _, umask := range []int{0, 0o077} {
		directory := filepath.Join(t.TempDir(), "new")
		before := syscall.Umask(umask)
		folder := open(t, directory)
		save(t, folder, testFormat, 1)
		save(t, folder, VerdictsFormat, Verdicts{})
		syscall.Umask(before)

		modes := map[string]fs.FileMode{}
		require.NoError(t, fs.WalkDir(os.DirFS(directory), ".", func(path string, entry fs.DirEntry, _ error) error {
			info, err := entry.Info()
			modes[path] = info.Mode().Perm()
			return err
		}))
		const own = "state/nvidia_gpu%2Fa"
		require.Equal(t, map[string]fs.FileMode{
			".": 0o755, "state": 0o755, own: 0o755, own + "/verdicts.json": 0o644, own + "/private": 0o700, own + "/private/test.json": 0o600,
		}, modes)
	}
}

func TestFolderHasOneUserAtATime(t *testing.T) {
	directory := t.TempDir()
	first := open(t, directory)
	_, err := Open(directory, "nvidia_gpu/a")
	require.ErrorIs(t, err, ErrInUse)
	first.Close()
	open(t, directory)
}

func TestUnreadableFileIsSetAsideWithItsCause(t *testing.T) {
	for cause, damage := range map[string]func([]byte) []byte{
		"cut short":        func(b []byte) []byte { return b[:len(b)/2] },
		"or damaged":       func(b []byte) []byte { return make([]byte, len(b)) },
		"end of JSON":      func([]byte) []byte { return []byte{} },
		"checksum":         func(b []byte) []byte { return bytes.Replace(b, []byte("987654321"), []byte("987654322"), 1) },
		"format version 2": func(b []byte) []byte { return bytes.Replace(b, []byte(`"version":1`), []byte(`"version":2`), 1) },
		"another kind":     func([]byte) []byte { return []byte("{}") },
	} {
		folder := open(t, t.TempDir())
		save(t, folder, testFormat, 987654321)
		whole, err := folder.private.ReadFile("test.json")
		require.NoError(t, err)
		require.NoError(t, folder.private.WriteFile("test.json", damage(whole), 0o600))

		data, _, err := Load[int](folder, testFormat)
		require.ErrorContains(t, err, cause)
		require.Nil(t, data)
		save(t, folder, testFormat, 1)
		aside, err := fs.Glob(folder.private.FS(), "test.json.unreadable-*")
		require.NoError(t, err)
		require.Len(t, aside, 1)
		kept, err := folder.private.ReadFile(aside[0])
		require.NoError(t, err)
		require.Equal(t, damage(whole), kept)
	}
}

func TestFIFOInPlaceOfAFileDoesNotBlock(t *testing.T) {
	folder := open(t, t.TempDir())
	require.NoError(t, syscall.Mkfifo(filepath.Join(folder.private.Name(), "test.json"), 0o600))
	_, _, err := Load[int](folder, testFormat)
	require.ErrorContains(t, err, "not a regular file")
}

func TestClockThatIsSetDoesNotChangeAGap(t *testing.T) {
	noon := time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
	then := Clock{Time: noon, BootID: "a", Uptime: time.Hour}
	now := Clock{Time: noon.Add(-24 * time.Hour), BootID: "a", Uptime: time.Hour + time.Minute}
	past := now.Since(then)
	assert.True(t, past.SameBoot)
	assert.Equal(t, 70*time.Second, now.Time.Sub(past.Rebase(noon.Add(-10*time.Second))))
	now.BootID = "b"
	assert.Equal(t, device.Past{Saved: noon, Now: now.Time, Booted: now.Time}, now.Since(then))
}

func TestVerdictsHaveTheTimeOfTheLastCollection(t *testing.T) {
	directory, collected := t.TempDir(), time.Unix(1.8e9, 0)
	folder := open(t, directory)
	save(t, folder, VerdictsFormat, Verdicts{GPUs: []DeviceVerdict{{Key: "GPU-0", State: device.HealthFailed}}})
	require.NoError(t, folder.NoteCollection(collected))
	receivers, err := OpenReceivers(directory)
	require.NoError(t, err)
	require.Len(t, receivers, 1)
	defer receivers[0].Close()
	verdicts, err := receivers[0].Verdicts()
	require.NoError(t, err)
	assert.Equal(t, "nvidia_gpu/a", receivers[0].Name)
	assert.True(t, collected.Equal(verdicts.Collected))
	assert.Equal(t, device.HealthFailed, verdicts.GPUs[0].State)
}
