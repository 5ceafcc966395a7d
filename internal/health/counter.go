package health

import (
	"maps"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const (
	// sameFaultWindow is how long after one report of a fault another report of it may come.
	sameFaultWindow = 10 * time.Second
	// mostCodes bounds the codes of one GPU. Further ones that the catalogue lacks count as device.UnknownXID.
	mostCodes = 128
)

// xidCounter counts one GPU's XIDs. Most are reported twice, by a line of the kernel log and by an event, in either
// order, and some only once. So the first report is counted, and the next from the other source is matched with it.
type xidCounter struct {
	// counts has every XID, and sinceReport those since the last call of report.
	counts, sinceReport device.XIDCounts
	unmatched           map[int]unmatched
	// classes has the class with which each code was last counted.
	classes map[int]device.XIDClass
}

// unmatched is the counted reports of one code, all from one source, that the other source has not repeated yet.
type unmatched struct {
	lines  bool
	class  device.XIDClass
	count  int
	latest time.Time
}

// add reports whether r is a new XID, and gives it the code under which it was counted. latched says that a fatal XID
// with this code has come before, and has not been cleared.
func (c *xidCounter) add(r *xidReport, latched bool) bool {
	if c.unmatched == nil {
		c.unmatched = map[int]unmatched{}
	}
	if r.Unlisted && c.counts.ByCode[r.Code] == 0 && len(c.counts.ByCode) >= mostCodes {
		r.Code = device.UnknownXID
	}
	earlier, isLine := c.unmatched[r.Code], r.source == fromLine
	recent := r.since.Sub(earlier.latest) <= sameFaultWindow
	// Old reports are matched no more. But events go on waiting for their lines until the log is read: see logRead.
	if !recent && (isLine || earlier.lines) {
		earlier.count = 0
	}
	if r.until.After(earlier.latest) {
		earlier.latest = r.until
	}
	// A line can show a fault to be graver than its event's code did, and then it counts.
	graver := isLine && r.Class > earlier.class
	matched := earlier.count > 0 && earlier.lines != isLine && !graver
	// A fatal XID is repeated for each channel that is open on the GPU.
	repeat := !isLine && recent && latched
	announcement := c.unmatched[device.UnknownXID]
	justAnnounced := announcement.class == device.XIDFatal && r.since.Sub(announcement.latest) <= sameFaultWindow
	switch {
	case matched:
		earlier.count--
	case r.Announced && justAnnounced:
		// The fault was counted when the driver announced it, before its code came.
		delete(c.unmatched, device.UnknownXID)
		matched = true
	case !repeat:
		if earlier.lines != isLine {
			earlier.count = 0
		}
		earlier.lines, earlier.class, earlier.count = isLine, r.Class, earlier.count+1
		if c.classes == nil {
			c.classes = map[int]device.XIDClass{}
		}
		c.classes[r.Code] = r.Class
		count(&c.counts, r)
		count(&c.sinceReport, r)
	}
	c.unmatched[r.Code] = earlier
	return !matched && !repeat
}

// logRead says that the kernel log has been read up to now, so that no line can still come for an older event.
func (c *xidCounter) logRead(now time.Time) {
	maps.DeleteFunc(c.unmatched, func(_ int, u unmatched) bool { return now.Sub(u.latest) > sameFaultWindow })
}

func count(counts *device.XIDCounts, r *xidReport) {
	if counts.ByCode == nil {
		counts.ByCode = map[int]int{}
	}
	counts.ByClass[r.Class]++
	counts.ByCode[r.Code]++
	counts.Last = r.Code
}

// merge takes over the lines that were counted apart while the GPU's bus id was not known. The driver's events for the
// same faults may have been counted here, so only the lines beyond those add to the counts.
func (c *xidCounter) merge(lines *xidCounter) {
	if c.unmatched == nil {
		c.unmatched = map[int]unmatched{}
	}
	for code, total := range lines.counts.ByCode {
		added := total - c.counts.ByCode[code]
		report := &xidReport{XID: device.XID{Code: code, XIDEntry: device.XIDEntry{Class: lines.classes[code]}}}
		for i := range added {
			count(&c.counts, report)
			if i < lines.sinceReport.ByCode[code] {
				count(&c.sinceReport, report)
			}
		}
		// Events that are still to be counted must find these lines.
		if waiting := lines.unmatched[code]; added > 0 {
			waiting.count = min(waiting.count, added)
			c.unmatched[code] = waiting
		}
	}
}

// report returns a copy of the counts, for a snapshot.
func (c *xidCounter) report(now time.Time) device.XIDCounts {
	if c.counts.Since.IsZero() {
		c.counts.Since = now
	}
	counts := c.counts
	counts.ByCode, c.sinceReport = maps.Clone(counts.ByCode), device.XIDCounts{}
	return counts
}

// unreported returns a counter that starts with the XIDs which are in no snapshot yet, and matches the same reports.
// It returns false if there is nothing of either kind.
func (c *xidCounter) unreported() (xidCounter, bool) {
	next := xidCounter{counts: c.sinceReport, sinceReport: c.sinceReport, unmatched: maps.Clone(c.unmatched), classes: c.classes}
	next.counts.ByCode, next.sinceReport.ByCode = maps.Clone(c.sinceReport.ByCode), maps.Clone(c.sinceReport.ByCode)
	return next, len(c.unmatched)+len(c.sinceReport.ByCode) > 0
}
