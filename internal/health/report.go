package health

import (
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/kernellog"
)

// source is where an XID was learned.
type source uint8

const (
	// fromLine is the line of the kernel log that describes a fault. There is one for each fault.
	fromLine source = iota
	// fromEvent is the driver's event. For a fatal XID, one can come for each channel that is open on the GPU.
	fromEvent
	// fromFollowUp is a further line that only repeats a fatal XID. It may be all that is logged of it.
	fromFollowUp
)

// xidReport is one source's word of an XID. One fault can give several reports.
type xidReport struct {
	device.XID
	source source
	// The XID came between since and until.
	since, until time.Time
	// doubtful is true for a line that the driver may not have written, or that may be about another GPU.
	doubtful bool
	// logged is how long after the boot the line was logged, if that was before the start.
	logged device.Opt[time.Duration]
}

// eventReport returns the report of an event that the driver gave at now.
func eventReport(xid device.XID, now time.Time) xidReport {
	return xidReport{XID: xid, source: fromEvent, since: now, until: now}
}

// lineReport returns the report in a record that was read at now, if it has one, and the bus id that it names.
func lineReport(vendor device.Vendor, line kernellog.Record, now time.Time) (r xidReport, busID string, ok bool) {
	r = xidReport{since: line.Since, until: now, doubtful: line.Doubtful}
	r.logged = device.Opt[time.Duration]{Value: line.Mark.SinceBoot, OK: line.Old}
	if r.XID, busID, ok = vendor.ParseXID(line.Text); r.FollowUp {
		r.source = fromFollowUp
	}
	return r, busID, ok
}
