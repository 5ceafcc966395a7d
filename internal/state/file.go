package state

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Format is one kind of file.
type Format struct {
	Name    string
	Version int
	// Public is true if every user may read it.
	Public bool
	// Frequent is true for a private file that is written at every collection. It is written in a way that costs a fifth
	// of the CPU, and is as safe against a kill. After a power cut it can be half a minute old.
	Frequent bool
}

func (f Format) file() string { return f.Name + ".json" }

// Clock is a moment, in a form from which a later process can tell how long ago it was.
type Clock struct {
	Time time.Time `json:"time"`
	// BootID is empty if it is not known. Uptime counts from that boot, and goes on in suspend.
	BootID string        `json:"boot_id"`
	Uptime time.Duration `json:"uptime_ns"`
}

// Since relates an earlier clock to this one.
func (now Clock) Since(then Clock) device.Past {
	past := device.Past{Saved: then.Time, Now: now.Time, Booted: now.Time.Add(-now.Uptime), Ago: max(now.Time.Sub(then.Time), 0)}
	// With no boot id, an uptime that has gone back is all that shows a reboot.
	if past.SameBoot = now.BootID == then.BootID && (now.BootID != "" || now.Uptime >= then.Uptime); past.SameBoot {
		past.Ago = max(now.Uptime-then.Uptime, 0)
	} else if past.Booted.Before(then.Time) {
		past.Booted = now.Time // a clock is wrong, so nothing is known of the time since the boot
	}
	return past
}

// envelope is every file's outer object. The checksum is of the bytes of the content, so that a changed digit is found.
type envelope struct {
	Format  string          `json:"format"`
	Version int             `json:"version"`
	CRC32   uint32          `json:"crc32"`
	Content json.RawMessage `json:"content"`
}

type content[T any] struct {
	Saved Clock `json:"saved"`
	Data  *T    `json:"data"`
}

// Encoded is the bytes of a file.
type Encoded struct {
	format Format
	bytes  []byte
}

// Encode makes a file's bytes. It is apart from writing so that data need not stay unchanged while the disk is waited for.
func Encode[T any](format Format, now Clock, data *T) (Encoded, error) {
	file := envelopeWriter{format: format}
	if err := json.NewEncoder(&file).Encode(content[T]{now, data}); err != nil {
		return Encoded{}, fmt.Errorf("encoding %s: %w", format.file(), err)
	}
	return Encoded{format, file.bytes}, nil
}

// envelopeWriter wraps the one write of a json.Encoder in its envelope. encoding/json would copy the content twice more
// and parse it again, which with 1,000 workloads is over a megabyte at every collection.
type envelopeWriter struct {
	format Format
	bytes  []byte
}

func (w *envelopeWriter) Write(line []byte) (int, error) {
	inner := bytes.TrimSuffix(line, []byte("\n"))
	w.bytes = fmt.Appendf(make([]byte, 0, len(inner)+128+paddedTo), `{"format":"otelcol-gpu/%s","version":%d,"crc32":%d,"content":`,
		w.format.Name, w.format.Version, crc32.ChecksumIEEE(inner))
	w.bytes = append(append(w.bytes, inner...), "}\n"...)
	return len(line), nil
}

// paddedTo is what the length of a Frequent file is a multiple of.
const paddedTo = 8 << 10

// longestFile is far above the state of 1,000 workloads.
const longestFile = 64 << 20

// read returns a file's data, and when it was saved and last modified. Its error is fs.ErrNotExist if there is no file.
func read[T any](dir *os.Root, name string, format Format) (found content[T], modified time.Time, err error) {
	file, err := OpenRegular(dir, name)
	if err != nil {
		return found, modified, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil {
		modified = info.ModTime()
	}
	whole, err := io.ReadAll(io.LimitReader(file, longestFile))
	if err != nil {
		return found, modified, err
	}
	var outer envelope
	switch err := json.Unmarshal(whole, &outer); {
	case err != nil:
		return found, modified, fmt.Errorf("it is cut short or damaged: %w", err)
	case outer.Format != "otelcol-gpu/"+format.Name:
		return found, modified, errors.New("it is another kind of file")
	case outer.Version != format.Version:
		return found, modified, fmt.Errorf("it has format version %d, and this program reads version %d", outer.Version, format.Version)
	case outer.CRC32 != crc32.ChecksumIEEE(outer.Content):
		return found, modified, errors.New("it is damaged: its checksum is wrong")
	}
	if err := json.Unmarshal(outer.Content, &found); err != nil {
		return found, modified, fmt.Errorf("its content is not valid: %w", err)
	}
	if found.Data == nil {
		return found, modified, errors.New("it has no data")
	}
	return found, modified, nil
}

// OpenRegular opens a file for reading. It refuses a symbolic link, and a FIFO, which would block.
func OpenRegular(dir *os.Root, name string) (*os.File, error) {
	if info, err := dir.Lstat(name); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	return dir.OpenFile(name, os.O_RDONLY|nonblocking, 0)
}

// OpenFolder opens a folder within dir, and refuses a symbolic link.
func OpenFolder(dir *os.Root, name string) (*os.Root, error) {
	if info, err := dir.Lstat(name); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, &fs.PathError{Op: "open", Path: dir.Name() + "/" + name, Err: errors.New("not a directory, or a symbolic link")}
	}
	return dir.OpenRoot(name)
}
