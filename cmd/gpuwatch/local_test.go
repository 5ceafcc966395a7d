//go:build unix

package main

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRootPathThatHangsIsTakenUnchecked(t *testing.T) {
	// Only a sick file system makes stat hang, so the check opens a FIFO in its place.
	fifo := filepath.Join(t.TempDir(), "host")
	require.NoError(t, syscall.Mkfifo(fifo, 0o600))
	root, err := checkedRoot(t.Context(), fifo, func(path string) (string, error) {
		_, err := os.ReadFile(path)
		return "", err
	})
	require.NoError(t, err)
	require.Equal(t, fifo, root)
	require.NoError(t, os.WriteFile(fifo, nil, 0o600)) // lets the check end
}
