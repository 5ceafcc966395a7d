// Package kernellog reads the kernel's log as records. It uses /dev/kmsg, or syslog(2) where that
// cannot be opened, as in a container that is not privileged.
package kernellog

import (
	"context"
	"errors"
	"regexp"
	"sync"
	"time"
)

// Remedy says what Open needs.
const Remedy = "Reading the kernel log needs CAP_SYSLOG (in a container, the capability SYSLOG)."

// Record is one message of the log.
type Record struct {
	// Text has a newline between the lines of the message, and none at its end.
	Text string
	// Doubtful is true if an unprivileged process may have chosen how Text begins. The kernel
	// prints process and file names as they are, and those can hold a newline.
	Doubtful bool
	// Since is the earliest time at which the record can have been logged.
	Since time.Time
	Mark  Mark
	// Old is true for a record that was in the log before it was opened at a Mark. Its Since is zero.
	Old bool
}

// source is one of the two ways to the log.
type source interface {
	// read reports the records that are new. It does not wait for more.
	read(report func(Record))
	position() Position
	close()
}

// Log is the open log. Its methods may be called side by side.
type Log struct {
	report    func(Record)
	polled    bool
	stop      context.CancelFunc
	following sync.WaitGroup

	// mu guards source, and keeps the records in order.
	mu     sync.Mutex
	source source
}

// Open opens dev/kmsg under root, or else syslog(2). Each record after from is given to report,
// one at a time, until Close. Report must not call the log's methods.
func Open(root string, from Position, report func(Record)) (*Log, error) {
	ctx, stop := context.WithCancel(context.Background())
	l := &Log{report: report, stop: stop}
	device, deviceErr := openKmsg(root, from, report)
	if deviceErr == nil {
		l.source = device
		l.following.Go(func() { device.follow(ctx, l.Read) })
		return l, nil
	}
	buffer, err := openSyslog(readSyslog, printsTime, from)
	if err != nil {
		stop()
		return nil, errors.Join(deviceErr, err)
	}
	if from.old != nil {
		buffer.readOld(*from.old, report)
	}
	l.source, l.polled = buffer, true
	return l, nil
}

// Polled reports whether records come only when Read is called. That is so with syslog(2), where
// each Read makes the kernel walk its whole log. With /dev/kmsg they come as they are logged.
func (l *Log) Polled() bool { return l.polled }

// Read returns once every record that has been logged so far is reported.
func (l *Log) Read() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.source != nil {
		l.source.read(l.report)
	}
}

// Close returns the position from which another Open can go on. Call it once.
func (l *Log) Close() Position {
	l.stop()
	l.mu.Lock()
	open := l.source
	l.source = nil
	l.mu.Unlock()
	open.close()
	l.following.Wait()
	return open.position()
}

// forwardedTag ends the name that journald puts before a message which it forwards to the kernel's log.
var forwardedTag = regexp.MustCompile(`\[[0-9]+\]: `)

// forwarded reports whether a record is a process's message that a log daemon has passed on. Any user
// can choose such a message's name. Other records from user space count, since only root can write
// them, and operators test their alerts that way. Their priority is above 7, as the kernel's never is.
func forwarded(priority int, text string) bool { return priority > 7 && forwardedTag.MatchString(text) }
