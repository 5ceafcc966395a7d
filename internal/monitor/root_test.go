//go:build unix

package monitor

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

func TestRootPathThatHangsDoesNotHoldUpTheStart(t *testing.T) {
	// Only a sick file system makes stat hang, so the check opens a FIFO in its place.
	fifo := filepath.Join(t.TempDir(), "host")
	require.NoError(t, syscall.Mkfifo(fifo, 0o600))
	hang := func(string) (os.FileInfo, error) {
		_, err := os.ReadFile(fifo)
		return nil, err
	}
	core, logs := observer.New(zap.WarnLevel)
	root, err := hostRoot(t.Context(), fifo, hang, zap.New(core))
	require.NoError(t, err)
	assert.Equal(t, fifo, root)
	assert.Equal(t, 1, logs.FilterMessageSnippet("root_path").Len())
	require.NoError(t, os.WriteFile(fifo, nil, 0o600)) // lets the check end
}
