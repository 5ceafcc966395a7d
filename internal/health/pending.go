package health

import (
	"errors"
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const (
	// leastWait is how long an event waits for the line and the events that the driver sends with it.
	leastWait = 100 * time.Millisecond
	// mostEvents bounds the kinds of events that wait, by code and GPU instance.
	mostEvents = 256
)

// Pending has the reports about one GPU that cannot be judged alone. They wait for a collection.
type Pending struct {
	// events wait for their line, which says more.
	events []Repeated
	// lines are doubtful and fatal, and wait for NVML to agree. There is one for each code.
	lines []Report
	// nonfatal has the time of the last line that called an NVLink error not fatal, by code.
	nonfatal map[int]time.Time
}

// Repeated is a report that came Count times.
type Repeated struct {
	Report
	Count int
}

// Hold reports whether r must not be counted now. LinesCome says that the kernel log is being read.
func (p *Pending) Hold(r Report, linesCome bool) bool {
	if r.Source == FromLine && r.Class != device.XIDFatal && r.LineDecides {
		if p.nonfatal == nil {
			p.nonfatal = map[int]time.Time{}
		}
		p.nonfatal[r.Code] = r.Until
	}
	if r.Doubtful {
		// The others are dropped: where NVML agrees, its own event is counted.
		if r.Class == device.XIDFatal {
			p.lines = append(slices.DeleteFunc(p.lines, func(l Report) bool { return l.Code == r.Code }), r)
		}
		return true
	}
	if waits := r.Announcement || r.Source == FromNVML && linesCome && r.LineDecides; !waits {
		return false
	}
	if i := slices.IndexFunc(p.events, func(e Repeated) bool { return e.XID == r.XID }); i >= 0 {
		p.events[i].Count++
	} else if len(p.events) < mostEvents {
		p.events = append(p.events, Repeated{r, 1})
	} else {
		return false
	}
	return true
}

// Settle returns the reports that are to be counted now, in order. Call it once the kernel log has been
// read, with the GPU's readings and the reason why it did not answer.
func (p *Pending) Settle(vendor device.Vendor, now time.Time, readings *device.Readings, failure error) (due []Repeated) {
	p.lines = slices.DeleteFunc(p.lines, func(line Report) bool {
		agreed := p.agrees(vendor, &line, readings, failure)
		if agreed {
			line.Source = FromFurtherLine
			due = append(due, Repeated{line, 1})
		}
		return agreed || now.Sub(line.Until) > echoWindow
	})
	p.events = slices.DeleteFunc(p.events, func(e Repeated) bool {
		if now.Sub(e.Since) < leastWait {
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

// Flush returns the events that still wait.
func (p *Pending) Flush() []Repeated {
	due := p.events
	*p = Pending{}
	return due
}

// agrees reports whether NVML bears a doubtful line out.
func (p *Pending) agrees(vendor device.Vendor, line *Report, readings *device.Readings, failure error) bool {
	for _, e := range p.events {
		// A real error that was not fatal must not vouch for a forged line that says it was.
		contradicted := !p.nonfatal[line.Code].Before(e.Since.Add(-echoWindow))
		if e.Code == line.Code && !contradicted || e.Announcement && line.Announced && line.Symptom != device.SymptomUnreachable {
			return true
		}
	}
	if line.Symptom == device.SymptomUnreachable {
		return Unreachable(failure) && !errors.Is(failure, device.ErrForbidden)
	}
	// A failure of the firmware may send no event. The driver then asks for a reset.
	action, known := readings.Get(device.RecoveryAction)
	asksForReset := errors.Is(failure, device.ErrNeedsReset) || known && vendor.Recovery(action).Value.State == device.HealthFailed
	return asksForReset && line.Symptom == device.SymptomAsksForReset
}

// Unreachable reports whether a GPU's failure fits one that has fallen off the bus, which may say no more than "unknown error".
func Unreachable(failure error) bool {
	return failure != nil && !errors.Is(failure, device.ErrUnresponsive) && !errors.Is(failure, device.ErrNeedsReset)
}
