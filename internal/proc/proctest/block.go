//go:build unix

package proctest

import (
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/stretchr/testify/require"
)

// Block replaces a file with a FIFO, so that opening it blocks as it would on a hung file system. release gives the
// file's content to a blocked reader and puts the file back. It is also called when the test ends.
func (h *Tree) Block(name string) (release func()) {
	path, aside := filepath.Join(h.Root, name), h.T.TempDir()
	fifo, file := filepath.Join(aside, "fifo"), filepath.Join(aside, "file")
	content, _ := os.ReadFile(path) // A file that does not exist comes back empty.
	require.NoError(h.T, os.WriteFile(file, content, 0o600))
	require.NoError(h.T, os.MkdirAll(filepath.Dir(path), 0o750))
	require.NoError(h.T, syscall.Mkfifo(fifo, 0o600))
	// The renames leave no moment in which the file is missing.
	require.NoError(h.T, os.Link(fifo, path+".new"))
	require.NoError(h.T, os.Rename(path+".new", path))
	release = sync.OnceFunc(func() {
		require.NoError(h.T, os.Rename(file, path))
		writer, err := os.OpenFile(fifo, os.O_RDWR, 0)
		require.NoError(h.T, err)
		_, err = writer.Write(content)
		require.NoError(h.T, err)
		require.NoError(h.T, writer.Close())
	})
	h.T.Cleanup(release)
	return release
}
