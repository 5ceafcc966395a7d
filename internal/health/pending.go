package health

import (
	"errors"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const (
	// leastWait is how long an event waits for the line and the other events that the driver sends with it.
	leastWait = 100 * time.Millisecond
	// mostWaiting bounds the kinds of events that wait, by code and GPU instance.
	mostWaiting = 256
)

// pendingXIDs has the reports about one GPU that cannot be understood alone. They wait for the next collection.
type pendingXIDs struct {
	// events wait for their line in the kernel log, which says more.
	events []repeatedReport
	// lines are fatal and doubtful, and wait for the driver to confirm them. There is one for each code.
	lines []xidReport
	// nonfatal has, by code, the time of the last line that called an NVLink error not fatal.
	nonfatal map[int]time.Time
}

// repeatedReport is a report that came count times.
type repeatedReport struct {
	xidReport
	count int
}

// hold reports whether r must not be counted now. logIsRead says whether an event's line can be expected.
func (p *pendingXIDs) hold(r xidReport, logIsRead bool) bool {
	if r.source == fromLine && r.Class != device.XIDFatal && r.LineDecides {
		if p.nonfatal == nil {
			p.nonfatal = map[int]time.Time{}
		}
		p.nonfatal[r.Code] = r.until
	}
	if r.doubtful {
		// One that is not fatal is dropped. If it is true, the driver's own event is counted.
		if r.Class == device.XIDFatal {
			p.lines = append(slices.DeleteFunc(p.lines, func(l xidReport) bool { return l.Code == r.Code }), r)
		}
		return true
	}
	awaitsLine := r.source == fromEvent && logIsRead && r.LineDecides
	if !awaitsLine && !r.Announcement {
		return false
	}
	if i := slices.IndexFunc(p.events, func(e repeatedReport) bool { return e.XID == r.XID }); i >= 0 {
		p.events[i].count++
	} else if len(p.events) < mostWaiting {
		p.events = append(p.events, repeatedReport{r, 1})
	} else {
		return false
	}
	return true
}

// due returns the reports that are to be counted now, in order. Call it once the kernel log has been read, with the
// GPU's reading of RecoveryAction and the reason why it did not answer.
func (p *pendingXIDs) due(vendor device.Vendor, now time.Time, recovery device.Opt[float64], failure error) (due []repeatedReport) {
	asksForReset := errors.Is(failure, device.ErrNeedsReset) ||
		recovery.OK && vendor.Recovery(recovery.Value).Value.State == device.HealthFailed
	p.lines = slices.DeleteFunc(p.lines, func(line xidReport) bool {
		confirmed := p.confirmedByEvent(&line) || showsSymptom(line.Symptom, failure, asksForReset)
		if confirmed {
			line.source = fromFollowUp
			due = append(due, repeatedReport{line, 1})
		}
		return confirmed || now.Sub(line.until) > sameFaultWindow
	})
	p.events = slices.DeleteFunc(p.events, func(e repeatedReport) bool {
		if now.Sub(e.since) < leastWait {
			return false
		}
		if e.Announcement && errors.Is(failure, device.ErrLost) {
			e.XID = vendor.LostXID()
			e.Announcement = true
		}
		due = append(due, e)
		return true
	})
	return due
}

// flush returns the events that still wait.
func (p *pendingXIDs) flush() []repeatedReport {
	due := p.events
	*p = pendingXIDs{}
	return due
}

func (p *pendingXIDs) confirmedByEvent(line *xidReport) bool {
	return slices.ContainsFunc(p.events, func(e repeatedReport) bool {
		// The event of a real error that was not fatal must not confirm a forged line which says that it was.
		contradicted := !p.nonfatal[line.Code].Before(e.since.Add(-sameFaultWindow))
		announcesIt := e.Announcement && line.Announced && line.Symptom != device.SymptomUnreachable
		return e.Code == line.Code && !contradicted || announcesIt
	})
}

// showsSymptom confirms an XID for which no event may come, by what the GPU has answered since.
func showsSymptom(symptom device.Symptom, failure error, asksForReset bool) bool {
	if symptom == device.SymptomUnreachable {
		return unreachable(failure) && !errors.Is(failure, device.ErrForbidden)
	}
	return symptom == device.SymptomAsksForReset && asksForReset
}
