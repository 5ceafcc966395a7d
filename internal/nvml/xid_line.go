package nvml

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// The patterns are anchored and need a whole PCI address, so that a process's name later in a message cannot match them.
// The forms are those of kernel_rc.c, osinit.c and gpu.c in NVIDIA/open-gpu-kernel-modules, and of older drivers' logs.
const pciAddress = `([0-9a-fA-F]{4,8}:[0-9a-fA-F]{2}:[0-9a-fA-F]{2}(?:\.[0-7])?)`

var (
	xidLine = regexp.MustCompile(`^NVRM: Xid \((?:PCI:)?` + pciAddress + `(?: GPU-I:([0-9]{1,3}))?[^)\n]*\): ([0-9]{1,6})\b[, ]*`)
	// fallenOffLine has three forms. The last is for a GPU that is already gone when the driver loads.
	fallenOffLine = regexp.MustCompile(`^NVRM: (?:GPU |GPU at |The NVIDIA GPU )` + pciAddress +
		`(?:: GPU| |\s+(?:NVRM: )?\(PCI ID: [0-9a-f:]+\)\s+(?:NVRM: )?installed in this system) ?has\s+(?:NVRM: )?fallen off the bus`)

	// channelOnly matches the line that the driver adds for each channel that a fault has stopped.
	channelOnly = regexp.MustCompile(`(?s)^(?:pid=[^,]*, )?(?:name=.{0,15}, )?(?:Ch |channel 0x)[0-9a-f]{8}$`)
	// severity includes the words that follow "Fatal" on an NVLink line, which makes that match too long to be a
	// process's name.
	severity       = regexp.MustCompile(`(?i)\b(non-?)?fatal\b(?:\s+XC\d\s+i\d+\s+Link)?`)
	recoveryChange = regexp.MustCompile(`GPU recovery action changed from 0x[0-9a-f]+ \([^)]*\) to 0x([0-9a-f]{1,2}) `)
)

// longestDetail holds the longest line that the driver writes, which is that of XID 31.
const longestDetail = 512

// IsDriverLoad implements device.Vendor. The open and the proprietary module both begin so (nv.c, nv_module_init).
func (Vendor) IsDriverLoad(record string) bool {
	return strings.HasPrefix(record, "NVRM: loading NVIDIA UNIX ")
}

// ParseXID implements device.Vendor.
func (v Vendor) ParseXID(record string) (xid device.XID, busID string, ok bool) {
	if m := fallenOffLine.FindStringSubmatch(record); m != nil {
		xid = v.LostXID()
		xid.FollowUp = true
		return xid, device.BusID(m[1]), true
	}
	m := xidLine.FindStringSubmatch(record)
	if m == nil {
		return xid, "", false
	}
	code, _ := strconv.Atoi(m[3]) // only digits match
	xid = v.XID(code)
	if instance, err := strconv.Atoi(m[2]); err == nil {
		xid.GPUInstance = device.Some(instance)
	}
	v.readDetail(&xid, strings.TrimSpace(record[len(m[0]):]))
	return xid, device.BusID(m[1]), true
}

// readDetail refines an XID with the text that follows its code.
func (v Vendor) readDetail(xid *device.XID, detail string) {
	xid.Detail = device.Text(detail, longestDetail)
	switch saysFatal, said := severityIn(detail).Get(); {
	case said && saysFatal && isNVLink5(xid.Code):
		xid.Class, xid.Action = device.XIDFatal, device.ActionReset
	case said && !saysFatal && xid.Class == device.XIDFatal:
		xid.Class, xid.Action = device.XIDWarning, device.ActionWatch
	case xid.Class == device.XIDFatal && channelOnly.MatchString(detail):
		xid.FollowUp = true
	}
	if m := recoveryChange.FindStringSubmatch(detail); m != nil && xid.Code == xidRecovery {
		action, _ := strconv.ParseUint(m[1], 16, 8) // only digits match
		xid.Recovery, xid.Action = device.Some(float64(action)), device.ActionNone
		xid.Meaning = "the driver no longer asks for any recovery"
		if asked, ok := v.Recovery(float64(action)).Get(); ok {
			xid.Action, xid.Meaning = asked.Action, asked.Detail
		}
	}
}

// severityIn returns whether the driver's words call the error fatal, and is absent if they do not say. A user
// chooses the name of a process, so a word that could be part of that name does not count.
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
