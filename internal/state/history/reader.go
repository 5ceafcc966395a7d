package history

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/state"
)

// Reader reads a receiver's history, whether or not its Collector runs. It changes nothing. Each method returns the
// records from a time on, oldest first, and can block for as long as the disk does.
type Reader struct {
	// Skipped names each file of which something could not be read. The rest is returned all the same.
	Skipped []error

	folder   *os.Root
	segments *segments
}

// Open returns a reader, which must be closed. Its error is fs.ErrPermission for all but root and the Collector's user.
func Open(receiver *state.Receiver) (*Reader, error) {
	r := &Reader{segments: &segments{}}
	private, err := receiver.OpenPrivate()
	if err == nil {
		r.folder, err = state.OpenFolder(private, folderName)
		_ = private.Close() // closing a folder cannot lose anything
	}
	if err == nil {
		r.segments, err = listSegments(r.folder)
	} else if errors.Is(err, fs.ErrNotExist) {
		return r, nil // nothing has been recorded
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close closes the folder.
func (r *Reader) Close() {
	if r.folder != nil {
		_ = r.folder.Close() // closing a folder cannot lose anything
	}
}

// Events returns the events.
func (r *Reader) Events(since time.Time) []Event {
	// An XID goes before the verdict that it causes at the same time.
	return recordsSince(r, since, func(e *Event) time.Time { return e.Time }, fatalXIDStream, minorStream, healthStream)
}

// Ends returns the ended workloads. An end that was reported again after a kill is there once.
func (r *Reader) Ends(since time.Time) []End {
	seen := map[string]bool{}
	return slices.DeleteFunc(recordsSince(r, since, func(e *End) time.Time { return e.Time }, endStream), func(e End) bool {
		repeat := seen[e.ID]
		seen[e.ID] = e.ID != ""
		return repeat
	})
}

// Samples returns the samples from before each verdict that got worse.
func (r *Reader) Samples(since time.Time) []Sample {
	return recordsSince(r, since, func(s *Sample) time.Time { return s.Time }, sampleStream)
}

// Hours returns what each workload spent on each device, by the hour, from the one that since is in.
func (r *Reader) Hours(since time.Time) []Hour {
	files := r.segments[totalStream]
	h := hours{
		from: since.Truncate(time.Hour), trimmed: len(files) > 0 && files[0].number > 1,
		last: map[holdingKey]*lastTotal{}, all: map[hourKey]*Hour{},
	}
	// Every file is read, because the total from which an hour's growth counts can be of any age.
	for i := range files {
		readSegment(r, &files[i], h.add)
	}
	return h.sorted()
}

func recordsSince[R any](r *Reader, since time.Time, timeOf func(*R) time.Time, streams ...stream) (all []R) {
	for _, s := range streams {
		for i := range r.segments[s] {
			// The margin is for a file system whose clock is coarse, or not this machine's.
			if file := &r.segments[s][i]; file.modified.Add(time.Hour).After(since) {
				readSegment(r, file, func(record *R) {
					if !timeOf(record).Before(since) {
						all = append(all, *record)
					}
				})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b R) int { return timeOf(&a).Compare(timeOf(&b)) })
	return all
}

func readSegment[R any](r *Reader, s *segment, found func(*R)) {
	content, err := readFile(r.folder, s.name())
	if err == nil && !bytes.HasPrefix(header, content) {
		err = checkHeader(content)
	}
	// Each record has its own checksum, so a damaged header costs none of them.
	if err == nil || errors.Is(err, errDamagedHeader) {
		if damaged := decode(content, found); damaged > 0 {
			err = fmt.Errorf("damaged lines were skipped: %d", damaged)
		}
	}
	// A file that has gone was removed to make room.
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.Skipped = append(r.Skipped, fmt.Errorf("%s/%s: %w", r.folder.Name(), s.name(), err))
	}
}

func readFile(folder *os.Root, name string) ([]byte, error) {
	file, err := state.OpenRegular(folder, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, defaultLimits.bytes))
}
