package allocation

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// maxCheckpoint is the largest checkpoint that is read. A full node's has a few hundred KiB.
const maxCheckpoint = 16 << 20

// checkpointRemedy says what reading a checkpoint needs.
const checkpointRemedy = "Use the DaemonSet of this release, or give the service the add-on kubelet."

var (
	// errCheckpointFormat stands for the decoder's own error, which can quote the file.
	errCheckpointFormat = errors.New("it is damaged or of an unknown version")
	errCheckpointSize   = fmt.Errorf("it is not a plain file of at most %d MiB", maxCheckpoint>>20)
)

// checkpoint is a file that is parsed again only when it has changed. It belongs to one goroutine.
type checkpoint[T any] struct {
	path  string
	parse func([]byte) (T, error)

	// parsed is the file that content and err are from, or nil.
	parsed  fs.FileInfo
	content T
	err     error
}

// load returns the zero T with an error, never an earlier content.
func (c *checkpoint[T]) load(ctx context.Context) (none T, err error) {
	path, parsed := c.path, c.parsed
	file, err := onPath(ctx, path, func() (*changedFile, error) { return readIfChanged(path, parsed) })
	if err != nil {
		return none, err
	}
	if file != nil {
		c.parsed = file.info
		if c.content, c.err = c.parse(file.text); c.err != nil {
			c.content, c.err = none, fmt.Errorf("%s: %w", path, c.err)
		}
	}
	return c.content, c.err
}

type changedFile struct {
	info fs.FileInfo
	text []byte
}

// readIfChanged returns nil if the file is as it was. It can block.
func readIfChanged(path string, was fs.FileInfo) (*changedFile, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() > maxCheckpoint:
		return nil, fmt.Errorf("%s: %w", path, errCheckpointSize)
	case unchanged(was, info):
		return nil, nil
	}
	text := make([]byte, info.Size())
	if _, err := io.ReadFull(f, text); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &changedFile{info, text}, nil
}

// unchanged is false if either is nil.
func unchanged(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
