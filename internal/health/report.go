// Package health turns readings and XIDs into a verdict on each GPU.
package health

import (
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/kernellog"
)

// Source is where an XID was learned.
type Source uint8

// The sources.
const (
	// FromLine is the kernel's line that describes a fault. There is one for each.
	FromLine Source = iota
	// FromNVML is NVML's event, which for a fatal XID can come once for each open channel.
	FromNVML
	// FromFurtherLine is a line that only repeats a fatal XID, and may be all that is logged of it.
	FromFurtherLine
)

// Report is one source's word of an XID. Several can stand for one fault.
type Report struct {
	device.XID
	Source Source
	// The XID came between Since and Until.
	Since, Until time.Time
	// Doubtful is true for a line that the driver may not have written.
	Doubtful bool
}

// EventReport returns the report of an event that NVML gave at now.
func EventReport(xid device.XID, now time.Time) Report {
	return Report{XID: xid, Source: FromNVML, Since: now, Until: now}
}

// LineReport returns the report in a record that was read at now, if it has one, and the bus id that it names.
func LineReport(vendor device.Vendor, record kernellog.Record, now time.Time) (r Report, busID string, ok bool) {
	r = Report{Since: record.Since, Until: now, Doubtful: record.Doubtful}
	if r.XID, busID, ok = vendor.ParseXID(record.Text); r.FollowUp {
		r.Source = FromFurtherLine
	}
	return r, busID, ok
}
