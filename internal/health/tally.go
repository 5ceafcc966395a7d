package health

import (
	"maps"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const (
	// echoWindow is how long after one report of a fault another may come.
	echoWindow = 10 * time.Second
	// mostCodes bounds the codes of one GPU. Further ones that the catalogue lacks count as device.UnknownXID.
	mostCodes = 128
)

// Tally counts one GPU's XIDs, each once however often it is reported.
type Tally struct {
	// counts has every XID, and unread those since the last call of Counts.
	counts, unread device.XIDCounts
	ahead          map[int]lead
}

// lead is the reports of one code by the lines, or by the other sources, that the other side has not repeated.
type lead struct {
	byLine bool
	class  device.XIDClass
	count  int
	latest time.Time
}

// Add reports whether r is a new XID, and gives it the code under which it was counted.
// Standing says that a fatal XID with this code has not been cleared.
func (t *Tally) Add(r *Report, standing bool) bool {
	if t.ahead == nil {
		t.ahead = map[int]lead{}
	}
	if r.Unlisted && t.counts.ByCode[r.Code] == 0 && len(t.counts.ByCode) >= mostCodes {
		r.Code = device.UnknownXID
	}
	l, byLine := t.ahead[r.Code], r.Source == FromLine
	recent := r.Since.Sub(l.latest) <= echoWindow
	// Events go on waiting for their lines until those have been read: see LinesRead.
	if !recent && (byLine || l.byLine) {
		l.count = 0
	}
	if r.Until.After(l.latest) {
		l.latest = r.Until
	}
	// A line that is graver than the code alone is news, even after NVML's event.
	echo := l.count > 0 && l.byLine != byLine && (!byLine || r.Class <= l.class)
	repeat := !byLine && recent && standing
	switch unnamed := t.ahead[device.UnknownXID]; {
	case echo:
		l.count--
	case r.Announced && unnamed.class == device.XIDFatal && r.Since.Sub(unnamed.latest) <= echoWindow:
		// The fault was counted when the driver announced it, before its code came.
		delete(t.ahead, device.UnknownXID)
		echo = true
	case !repeat:
		if l.byLine != byLine {
			l.count = 0
		}
		l.byLine, l.class, l.count = byLine, r.Class, l.count+1
		count(&t.counts, r)
		count(&t.unread, r)
	}
	t.ahead[r.Code] = l
	return !echo && !repeat
}

// LinesRead says that the kernel log has been read up to now. Older reports will not be repeated any more.
func (t *Tally) LinesRead(now time.Time) {
	maps.DeleteFunc(t.ahead, func(_ int, l lead) bool { return now.Sub(l.latest) > echoWindow })
}

func count(counts *device.XIDCounts, r *Report) {
	if counts.ByCode == nil {
		counts.ByCode = map[int]int{}
	}
	counts.ByClass[r.Class]++
	counts.ByCode[r.Code]++
	counts.Last = r.Code
}

// Counts returns a copy of the counts.
func (t *Tally) Counts() device.XIDCounts {
	counts := t.counts
	counts.ByCode, t.unread = maps.Clone(counts.ByCode), device.XIDCounts{}
	return counts
}

// Unread returns a tally that begins with the XIDs which Counts has not yet given, and knows the same echoes.
// It returns false if there are neither.
func (t *Tally) Unread() (Tally, bool) {
	next := Tally{counts: t.unread, unread: t.unread, ahead: maps.Clone(t.ahead)}
	next.counts.ByCode, next.unread.ByCode = maps.Clone(t.unread.ByCode), maps.Clone(t.unread.ByCode)
	return next, len(t.ahead)+len(t.unread.ByCode) > 0
}
