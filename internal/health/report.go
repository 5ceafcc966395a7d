package health

import (
	"regexp"
	"strconv"
	"strings"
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
	device.XIDEntry
	Source Source
	// The XID came between Since and Until.
	Since, Until time.Time
	// Doubtful is true for a line that the driver may not have written.
	Doubtful bool
	// recovery is what the line of an XID 154 says that the driver now asks for.
	recovery device.Opt[float64]
}

// EventReport returns the report of an event that NVML gave at now.
func EventReport(xid device.XID, now time.Time) Report {
	r := Report{XID: xid, XIDEntry: Describe(xid.Code), Source: FromNVML, Since: now, Until: now}
	if xid.Unavailable {
		r.Code, r.XIDEntry = xidUnknown, unavailable
	}
	return r
}

// The patterns are anchored, and want a whole address, because the rest of a message can hold a process's name.
// The forms are those of kernel_rc.c, osinit.c and gpu.c in NVIDIA/open-gpu-kernel-modules, and of older drivers' logs.
const address = `([0-9a-fA-F]{4,8}:[0-9a-fA-F]{2}:[0-9a-fA-F]{2}(?:\.[0-7])?)`

var (
	xidLine = regexp.MustCompile(`^NVRM: Xid \((?:PCI:)?` + address + `(?: GPU-I:([0-9]{1,3}))?[^)\n]*\): ([0-9]{1,6})\b[, ]*`)
	// fallenOffLine has three forms. The last is for a GPU that is already gone when the driver loads.
	fallenOffLine = regexp.MustCompile(`^NVRM: (?:GPU |GPU at |The NVIDIA GPU )` + address +
		`(?:: GPU| |\s+(?:NVRM: )?\(PCI ID: [0-9a-f:]+\)\s+(?:NVRM: )?installed in this system) ?has\s+(?:NVRM: )?fallen off the bus`)

	// channelOnly is the line that the driver adds for each channel that a fault has stopped.
	channelOnly = regexp.MustCompile(`(?s)^(?:pid=[^,]*, )?(?:name=.{0,15}, )?(?:Ch |channel 0x)[0-9a-f]{8}$`)
	// The words after a severity make the match longer than any process's name.
	severity       = regexp.MustCompile(`(?i)\b(non-?)?fatal\b(?:\s+XC\d\s+i\d+\s+Link)?`)
	recoveryChange = regexp.MustCompile(`GPU recovery action changed from 0x[0-9a-f]+ \([^)]*\) to 0x([0-9a-f]{1,2}) `)
)

// longestDetail holds the longest line that the driver writes, which is that of XID 31.
const longestDetail = 512

// LineReport returns the report in a record that was read at now, if it has one. Its device has only a bus id.
func LineReport(record kernellog.Record, now time.Time) (Report, bool) {
	r := Report{Since: record.Since, Until: now, Doubtful: record.Doubtful}
	r.Device.Index = -1
	if m := fallenOffLine.FindStringSubmatch(record.Text); m != nil {
		r.Device.BusID, r.Code, r.XIDEntry, r.Source = device.BusID(m[1]), xidFallenOff, Describe(xidFallenOff), FromFurtherLine
		return r, true
	}
	m := xidLine.FindStringSubmatch(record.Text)
	if m == nil {
		return Report{}, false
	}
	r.Device.BusID = device.BusID(m[1])
	r.Code, _ = strconv.Atoi(m[3]) // only digits match
	if instance, err := strconv.Atoi(m[2]); err == nil {
		r.GPUInstance = device.Some(instance)
	}
	r.decode(strings.TrimSpace(record.Text[len(m[0]):]))
	return r, true
}

// decode takes from the text after the code what the code alone does not say.
func (r *Report) decode(detail string) {
	r.XIDEntry, r.Detail = Describe(r.Code), device.Text(detail, longestDetail)
	switch saysFatal, said := severityIn(detail).Get(); {
	case said && saysFatal && isNVLink5(r.Code):
		r.Class, r.Action = device.XIDFatal, device.ActionReset
	case said && !saysFatal && r.Class == device.XIDFatal:
		r.Class, r.Action = device.XIDWarning, device.ActionWatch
	case r.Class == device.XIDFatal && channelOnly.MatchString(detail):
		r.Source = FromFurtherLine
	}
	if m := recoveryChange.FindStringSubmatch(detail); m != nil && r.Code == xidRecovery {
		action, _ := strconv.ParseUint(m[1], 16, 8) // only digits match
		r.recovery, r.Action = device.Some(float64(action)), device.ActionNone
		r.Meaning = "the driver no longer asks for any recovery"
		if asked, ok := recoveryAsked(float64(action)).Get(); ok {
			r.Action, r.Meaning = asked.Action, asked.Detail
		}
	}
}

// severityIn returns whether the driver's words call the error fatal, if they call it either. A word that
// fits inside the name of the process does not count.
func severityIn(detail string) device.Opt[bool] {
	const longestName = 15
	nameEnd := 0
	if before, _, named := strings.Cut(detail, ", name="); named {
		nameEnd = len(before) + len(", name=") + longestName
	}
	for _, m := range severity.FindAllStringSubmatchIndex(detail, -1) {
		if end, negation := m[1], m[2]; end > nameEnd {
			return device.Some(negation < 0)
		}
	}
	return device.Opt[bool]{}
}

func isNVLink5(code int) bool { return code >= 144 && code <= 150 }

// lineDecides reports whether the class or the action of a code can depend on its line.
func lineDecides(code int) bool {
	return isNVLink5(code) || code == 74 || code == 155 || code == xidRecovery
}
