package kernellog

import "time"

// Position is a place in the log. The zero Position is the end that the log has when it is opened.
type Position struct {
	// next is the sequence number of the first record of /dev/kmsg that has not been read. It counts only if inKmsg.
	next   uint64
	inKmsg bool
	// tail is the last lines that syslog(2) gave at the time read.
	tail string
	read time.Time
	// old is set for a position that does not come from an open log.
	old *Mark
}

// Mark is the place just after one record, in a form that can be stored for as long as the machine is not rebooted. It
// holds no text of the log. The zero Mark is the log's beginning.
type Mark struct {
	// Next is the sequence number of the next record, if the record came from /dev/kmsg, and else 0.
	Next uint64 `json:"next,omitempty"`
	// SinceBoot is the record's timestamp.
	SinceBoot time.Duration `json:"since_boot_ns,omitempty"`
}

// After returns the position of a mark. The records between it and the log's end are then reported as Old.
func After(mark Mark) Position { return Position{old: &mark} }

// precedes reports whether a record with a later mark has been logged after this one.
func (m Mark) precedes(later Mark) bool {
	switch {
	case m == Mark{}:
		return true
	case m.Next > 0 && later.Next > 0:
		return later.Next > m.Next
	}
	return later.SinceBoot > m.SinceBoot
}
