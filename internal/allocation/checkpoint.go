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
	last  parsedFile[T]
}

type parsedFile[T any] struct {
	// info is nil if the file has not been read.
	info    fs.FileInfo
	content T
	err     error
}

func (c *checkpoint[T]) load(ctx context.Context) (content T, err error) {
	last := c.last
	latest, err := onPath(ctx, c.path, func() (parsedFile[T], error) { return c.reread(last) })
	if err != nil {
		return content, err
	}
	c.last = latest
	return latest.content, latest.err
}

// reread can block.
func (c *checkpoint[T]) reread(last parsedFile[T]) (parsedFile[T], error) {
	f, err := os.OpenFile(c.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return last, err
	}
	defer f.Close()
	info, err := f.Stat()
	switch {
	case err != nil:
		return last, err
	case !info.Mode().IsRegular() || info.Size() > maxCheckpoint:
		return last, fmt.Errorf("%s: %w", c.path, errCheckpointSize)
	case last.info != nil && unchanged(last.info, info):
		return last, nil
	}
	text := make([]byte, info.Size())
	if _, err := io.ReadFull(f, text); err != nil {
		return last, fmt.Errorf("%s: %w", c.path, err)
	}
	latest := parsedFile[T]{info: info}
	if latest.content, err = c.parse(text); err != nil {
		latest.err = fmt.Errorf("%s: %w", c.path, err)
	}
	return latest, nil
}

func unchanged(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
