package history

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

const folderName = "history"

// stream is a series of files. Records that can come in floods have a stream of their own, and room is made by cutting
// the largest stream. So a flood pushes out only its own kind, until it is no larger than the others.
type stream uint8

const (
	// healthStream has changes of verdict, clearances, and GPUs that come and go.
	healthStream stream = iota
	fatalXIDStream
	// minorStream has the other XIDs, findings, and MIG devices that come and go.
	minorStream
	endStream
	totalStream
	sampleStream
	// turnStream has the totals of the moments at which a holding began to grow at another rate.
	turnStream
	numStreams
)

var streamNames = [numStreams]string{"health", "fatal", "minor", "ends", "totals", "samples", "turns"}

// segment is one file of a stream. They are numbered from 1, so their order does not depend on the clock.
type segment struct {
	stream   stream
	number   int
	size     int64
	modified time.Time
}

func (s *segment) name() string { return fmt.Sprintf("%s-%08d.jsonl", streamNames[s.stream], s.number) }

// segments has the files of each stream, oldest first.
type segments [numStreams][]segment

// listSegments opens no file. It leaves out those whose names this program does not give.
func listSegments(folder *os.Root) (*segments, error) {
	entries, err := fs.ReadDir(folder.FS(), ".")
	if err != nil {
		return nil, err
	}
	all := &segments{}
	for _, entry := range entries {
		prefix, digits, _ := strings.Cut(strings.TrimSuffix(entry.Name(), ".jsonl"), "-")
		index := slices.Index(streamNames[:], prefix)
		number, err := strconv.ParseUint(digits, 10, 31)
		s := segment{stream: stream(index), number: int(number)}
		if index < 0 || err != nil || s.name() != entry.Name() {
			continue
		}
		info, err := folder.Lstat(entry.Name())
		if errors.Is(err, fs.ErrNotExist) {
			continue // it has just been removed to make room
		} else if err != nil {
			return nil, err
		}
		s.size, s.modified = info.Size(), info.ModTime()
		all[index] = append(all[index], s)
	}
	for _, files := range all {
		slices.SortFunc(files, func(a, b segment) int { return cmp.Compare(a.number, b.number) })
	}
	return all, nil
}

// limits says how much is kept.
type limits struct {
	age            time.Duration
	bytes, segment int64
}

var defaultLimits = limits{age: 30 * 24 * time.Hour, bytes: 64 << 20, segment: 1 << 20}

// surplus returns the stream whose oldest file must go, if there is one, so that some more bytes fit.
func (all *segments) surplus(limit limits, now time.Time, more int64) (stream, bool) {
	var sizes [numStreams]int64
	for s, files := range all {
		if len(files) > 0 && now.Sub(files[0].modified) > limit.age {
			return stream(s), true
		}
		for _, file := range files {
			sizes[s], more = sizes[s]+file.size, more+file.size
		}
	}
	// Turns only say more exactly when something was spent, so they get little of the room.
	if sizes[turnStream] > limit.bytes/16 {
		return turnStream, true
	}
	largest := slices.Max(sizes[:])
	return stream(slices.Index(sizes[:], largest)), more > limit.bytes && largest > 0
}
