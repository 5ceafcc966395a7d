package kernellog

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	// longestRecord is twice what the kernel gives in one read.
	longestRecord = 16 << 10
	// filePoll is how often a plain file, which stands for the device in a copy of a host, is looked at.
	filePoll = 250 * time.Millisecond
	// mostReads ends a pass over a log that grows as fast as it is read. The largest log has fewer records.
	mostReads = 1 << 20
)

// kmsg reads /dev/kmsg, whose form is in the kernel's Documentation/ABI/testing/dev-kmsg.
type kmsg struct {
	file *os.File
	conn syscall.RawConn
	// buffer holds the start of a line whose end has not been read.
	buffer []byte
	next   uint64
}

// openKmsg reads the whole log, since only that shows the last sequence number, and reports what follows from.
func openKmsg(root string, from Position, report func(Record)) (*kmsg, error) {
	path := filepath.Join(root, "dev/kmsg")
	if isOtherDevice(path) {
		return nil, fmt.Errorf("%s is another device than the kernel's log", path)
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	k := &kmsg{file: file, buffer: make([]byte, 0, longestRecord)}
	if k.conn, err = file.SyscallConn(); err == nil {
		err = k.scan(func(record Record) {
			if from.old != nil && from.old.precedes(record.Mark) {
				record.Old, record.Since = true, time.Time{}
				report(record)
			} else if from.inKmsg && record.Mark.Next > from.next {
				report(record)
			}
		})
	}
	if err != nil {
		file.Close()
		return nil, &os.PathError{Op: "read", Path: file.Name(), Err: err}
	}
	return k, nil
}

func (k *kmsg) read(report func(Record)) {
	_ = k.scan(report) // the next pass tries again
}

// scan reads to the end of the log.
func (k *kmsg) scan(report func(Record)) error {
	for range mostReads {
		n, err := readNow(k.conn, k.buffer[len(k.buffer):cap(k.buffer)])
		switch {
		case errors.Is(err, syscall.EPIPE), errors.Is(err, syscall.EINTR):
			continue // EPIPE says that records were overwritten, and the next read goes on after them
		case errors.Is(err, syscall.EAGAIN):
			return nil
		case err != nil || n == 0:
			return err
		}
		k.buffer = k.buffer[:len(k.buffer)+n]
		whole := bytes.LastIndexByte(k.buffer, '\n') + 1
		for line := range bytes.Lines(k.buffer[:whole]) {
			if record, ok := parseKmsg(string(line)); ok {
				k.next, record.Since = record.Mark.Next, time.Now()
				report(record)
			}
		}
		if k.buffer = append(k.buffer[:0], k.buffer[whole:]...); len(k.buffer) == cap(k.buffer) {
			k.buffer = k.buffer[:0] // too long to be a record
		}
	}
	return nil
}

// escape is how the device shows a backslash, and every byte that is not printable ASCII.
var escape = regexp.MustCompile(`\\x[0-9a-f]{2}`)

// parseKmsg reads "priority,sequence,time,flags;text". The lines of details that follow a record do not parse.
func parseKmsg(line string) (record Record, ok bool) {
	header, text, found := strings.Cut(strings.TrimSuffix(line, "\n"), ";")
	fields := strings.Split(header, ",")
	if !found || len(fields) < 4 {
		return record, false
	}
	priority, badPriority := strconv.Atoi(fields[0])
	sequence, badSequence := strconv.ParseUint(fields[1], 10, 64)
	micros, _ := strconv.ParseUint(fields[2], 10, 53) // without it the record counts as logged at the boot
	record.Mark = Mark{Next: sequence + 1, SinceBoot: time.Duration(micros) * time.Microsecond}
	record.Text = escape.ReplaceAllStringFunc(text, func(escaped string) string {
		value, _ := hex.DecodeString(escaped[2:]) // only hexadecimal digits match
		return string(value)
	})
	// Any flag but "-" marks a piece of a message, which can begin with a name.
	record.Doubtful = fields[3] != "-" || forwarded(priority, text)
	return record, badPriority == nil && badSequence == nil
}

// follow calls read whenever there may be new records, until ctx ends and the file is closed.
func (k *kmsg) follow(ctx context.Context, read func()) {
	for ctx.Err() == nil {
		// This returns at once for a file that cannot be waited on, and after the device has reported an overrun.
		_ = k.conn.Read(func(uintptr) (done bool) {
			read()
			return false
		})
		select {
		case <-time.After(filePoll):
			read()
		case <-ctx.Done():
		}
	}
}

func (k *kmsg) position() Position { return Position{next: k.next, inKmsg: true} }

func (k *kmsg) close() { k.file.Close() }
