package history

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
)

// writer appends lines to the files, and removes the oldest. It belongs to one goroutine.
type writer struct {
	limits limits
	// segments is nil until the folder has been listed, and again after a failure.
	segments *segments
	// warn is told of each file that is unfit to write to, and is passed over.
	warn func(error)
}

// openFolder makes the history's folder if need be. Anything else that has its name is set aside.
func (w *writer) openFolder(private *os.Root) (*os.Root, error) {
	if info, err := private.Lstat(folderName); err == nil && !info.IsDir() {
		aside, err := state.SetAside(private, folderName)
		if err != nil {
			return nil, err
		}
		w.segments = nil
		w.warn(fmt.Errorf("%s/%s is not a directory. It has been kept as %s", private.Name(), folderName, aside))
	}
	return state.MakeFolder(private, folderName, 0o700)
}

// makeRoom removes the files that are too old, and enough others for some more bytes to fit.
func (w *writer) makeRoom(folder *os.Root, now time.Time, more int64) (err error) {
	if w.segments == nil {
		if w.segments, err = listSegments(folder); err != nil {
			return err
		}
	}
	for {
		s, found := w.segments.surplus(w.limits, now, more)
		if !found {
			return nil
		}
		name := w.segments[s][0].name()
		if err := folder.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			// It may be a folder that is not empty, and must not stand in the way for ever.
			if _, err := state.SetAside(folder, name); err != nil {
				return err
			}
		}
		w.segments[s] = w.segments[s][1:]
	}
}

// append returns the lines that it could not write.
func (w *writer) append(folder *os.Root, s stream, lines []byte, now time.Time) ([]byte, error) {
	for len(lines) > 0 {
		// Lines are written in parts, so that no file grows far past its limit.
		part := min(len(lines), int(w.limits.segment/4))
		part += bytes.IndexByte(lines[part-1:], '\n')
		written, err := w.appendPart(folder, s, lines[:part], now)
		// A line that lacks only its line end can be read, and must not be written again.
		if lines = lines[bytes.LastIndexByte(lines[:min(written+1, part)], '\n')+1:]; err != nil {
			w.segments = nil
			return lines, err
		}
	}
	return nil, nil
}

func (w *writer) appendPart(folder *os.Root, s stream, lines []byte, now time.Time) (written int, err error) {
	if err := w.makeRoom(folder, now, int64(len(header)+len(lines))); err != nil {
		return 0, err
	}
	prefix, flags := w.prefix(folder, s, now), os.O_WRONLY|os.O_APPEND
	files := w.segments[s]
	if prefix == nil {
		next := segment{stream: s, number: 1}
		if len(files) > 0 {
			next.number = files[len(files)-1].number + 1
		}
		files, prefix, flags = append(files, next), header, flags|os.O_CREATE|os.O_EXCL
		w.segments[s] = files
	}
	last := &files[len(files)-1]
	file, err := folder.OpenFile(last.name(), flags, 0o600)
	if err != nil {
		return 0, err
	}
	n, err := file.Write(append(bytes.Clone(prefix), lines...))
	last.size, last.modified = last.size+int64(n), now
	if s == turnStream { // these can come at every collection, and no total is lost with them
		return max(n-len(prefix), 0), cmp.Or(err, file.Close())
	}
	// A fault is often followed by a hard reset of the node, which would lose what is only in the page cache.
	return max(n-len(prefix), 0), cmp.Or(err, file.Sync(), file.Close())
}

// prefix returns what must be written to the stream's last file before another line, or nil if a new file is needed.
// It reads only the two ends of the file.
func (w *writer) prefix(folder *os.Root, s stream, now time.Time) []byte {
	if len(w.segments[s]) == 0 {
		return nil
	}
	// A file has one day's records, so that it can go when they are too old.
	const day = 24 * time.Hour
	last := &w.segments[s][len(w.segments[s])-1]
	if last.size >= w.limits.segment || last.modified.Before(now.Truncate(day)) {
		return nil
	}
	start, end, err := readEnds(folder, last.name())
	if err == nil && len(start) < len(header) && bytes.HasPrefix(header, start) {
		return header[len(start):] // a kill or a full disk has cut it short
	}
	if err == nil {
		err = checkHeader(start)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		w.warn(fmt.Errorf("%s/%s: %w. It is left as it is", folder.Name(), last.name(), err))
		return nil
	case end != '\n':
		return []byte("\n")
	}
	return []byte{}
}

// readEnds returns enough of a file's start for its header, and its last byte.
func readEnds(folder *os.Root, name string) (start []byte, end byte, err error) {
	file, err := state.OpenRegular(folder, name)
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	if start, err = io.ReadAll(io.LimitReader(file, 256)); err != nil || len(start) == 0 {
		return nil, 0, err
	}
	var last [1]byte
	if _, err = file.Seek(-1, io.SeekEnd); err == nil {
		_, err = file.Read(last[:])
	}
	return start, last[0], err
}
