package history

import (
	"bytes"
	"encoding/json"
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
	// Unmarshal is that of encoding/json. A program that reads whole histories may put a faster one in its place.
	Unmarshal func([]byte, any) error

	folder   *os.Root
	segments *segments
	// saved has the totals of the last collection.
	saved []total
}

// Open returns a reader, which must be closed. Its error is fs.ErrPermission for all but root and the Collector's user.
func Open(receiver *state.Receiver) (*Reader, error) {
	r := &Reader{Unmarshal: json.Unmarshal, segments: &segments{}}
	private, err := receiver.OpenPrivate()
	if err == nil {
		// The counters are written after the history, so when they are read before it nothing is missing in between.
		if r.saved, err = savedTotals(private); err != nil {
			r.skip(fmt.Errorf("%s/%s.json: %w", private.Name(), countersFormat.Name, err))
		}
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

// LastCollection returns when the saved counters last had a GPU read, or the zero time.
func (r *Reader) LastCollection() (last time.Time) {
	for i := range r.saved {
		last = later(last, r.saved[i].Time)
	}
	return last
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

// Drops returns the events which say that records are missing.
func (r *Reader) Drops() []Event {
	events := recordsSince(r, time.Time{}, func(e *Event) time.Time { return e.Time }, healthStream)
	return slices.DeleteFunc(events, func(e Event) bool { return e.Kind != KindDropped })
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
	h := hours{from: since.Truncate(time.Hour), all: map[hourKey]*Hour{}}
	for _, holding := range r.Holdings() {
		h.add(holding)
	}
	return h.sorted()
}

func recordsSince[R any](r *Reader, since time.Time, timeOf func(*R) time.Time, streams ...stream) (all []R) {
	for _, s := range streams {
		for i := range r.segments[s] {
			// The margin is for a file system whose clock is coarse, or not this machine's.
			if file := &r.segments[s][i]; file.modified.Add(time.Hour).After(since) {
				r.skip(decodeSegment(r, file, func(record *R) {
					if !timeOf(record).Before(since) {
						all = append(all, *record)
					}
				}))
			}
		}
	}
	slices.SortStableFunc(all, func(a, b R) int { return timeOf(&a).Compare(timeOf(&b)) })
	return all
}

func (r *Reader) skip(err error) {
	if err != nil {
		r.Skipped = append(r.Skipped, err)
	}
}

// decodeSegment changes nothing in r. found must not keep its argument.
func decodeSegment[R any](r *Reader, s *segment, found func(*R)) error {
	content, err := readFile(r.folder, s.name(), s.size)
	if err == nil && !bytes.HasPrefix(header, content) {
		err = checkHeader(content)
	}
	// Each record has its own checksum, so a damaged header costs none of them.
	if err == nil || errors.Is(err, errDamagedHeader) {
		if damaged := decode(content, r.Unmarshal, found); damaged > 0 {
			err = fmt.Errorf("damaged lines were skipped: %d", damaged)
		}
	}
	// A file that has gone was removed to make room.
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s/%s: %w", r.folder.Name(), s.name(), err)
	}
	return nil
}

func readFile(folder *os.Root, name string, size int64) ([]byte, error) {
	file, err := state.OpenRegular(folder, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content := bytes.NewBuffer(make([]byte, 0, min(size, defaultLimits.bytes)+bytes.MinRead))
	_, err = content.ReadFrom(io.LimitReader(file, defaultLimits.bytes))
	return content.Bytes(), err
}
