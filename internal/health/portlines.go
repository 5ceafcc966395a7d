package health

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/kernellog"
)

// lineKind is what a line of the driver mlx5_core means.
type lineKind uint8

const (
	noLine lineKind = iota
	firmwareFault
	hotModule
	queueTimeout
	adapterStarted
	numLineKinds
)

var lineNames = [numLineKinds]string{firmwareFault: "firmware_fault", hotModule: "hot_module", queueTimeout: "queue_timeout"}

// adapterLines has a part of each line. An unplugged cable shows in the port's state. The warning of too little power in
// the slot is left out, since it tells what the slot advertises and not of a fault.
var adapterLines = []struct {
	text   string
	kind   lineKind
	detail string
}{
	{"timeout. Will cause a leak of a command resource", firmwareFault, "its adapter's firmware has left a command unanswered"},
	{"device's health compromised", firmwareFault, "its adapter's firmware has stopped"},
	{"unrecoverable hardware error", firmwareFault, "its adapter has had an unrecoverable hardware error"},
	{"High Temperature", hotModule, ""},
	{"TX timeout detected", queueTimeout, ""},
	{"RX timeout on channel", queueTimeout, ""},
	{"health recovery succeeded", adapterStarted, ""},
	{"firmware version: ", adapterStarted, ""},
}

var adapterPrefix = regexp.MustCompile(`^mlx5_core ([0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7])[: ]`)

func parseAdapterLine(text string) (busID string, kind lineKind, detail string) {
	text, _, _ = strings.Cut(text, "\n")
	// ACCESS_REG is what monitoring tools ask, and it fails on healthy adapters.
	if m := adapterPrefix.FindStringSubmatch(text); m != nil && !strings.Contains(text, "ACCESS_REG") {
		for _, line := range adapterLines {
			if strings.Contains(text, line.text) {
				return device.BusID(m[1]), line.kind, line.detail
			}
		}
	}
	return "", noLine, ""
}

// isAdapterLine reports whether a record of the kernel log tells of a network adapter's fault, or of its end.
func isAdapterLine(text string) bool {
	_, kind, _ := parseAdapterLine(text)
	return kind != noLine
}

// adapterLog is what the kernel log has said of one adapter.
type adapterLog struct {
	// fault is nil unless the adapter has failed and not been started since. Nothing changes what it points to.
	fault  *adapterFault
	recent [numLineKinds]growth
}

type adapterFault struct {
	Detail string    `json:"detail"`
	At     time.Time `json:"at"`
	// Unwatched is true for a line from before the start, so that traffic through the port ends the fault too. Undated is
	// true if no earlier run can say that the line is new. It may then be months old, and does not drain.
	Unwatched bool `json:"unwatched,omitempty"`
	Undated   bool `json:"undated,omitempty"`
}

// mostAdapters bounds the adapters that lines of the kernel log can add.
const mostAdapters = 1024

// noteAdapterLine is called without the tracker's mutex. The line takes effect at the next collection.
func (t *Tracker) noteAdapterLine(line kernellog.Record) {
	if line.Doubtful {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	set := t.lockPorts()
	defer set.mu.Unlock()
	busID, kind, detail := parseAdapterLine(line.Text)
	log, now := set.logs[busID], time.Now()
	if log == nil {
		if kind == adapterStarted || len(set.logs) >= mostAdapters {
			return
		}
		log = &adapterLog{}
		set.logs[busID] = log
	}
	undated := line.Old && !t.resumesLog
	switch {
	case kind == adapterStarted:
		log.fault = nil
		return
	// A failing adapter writes many lines, and the first tells the cause.
	case kind == firmwareFault && (log.fault == nil || log.fault.Unwatched && !line.Old || log.fault.Undated && !undated):
		log.fault = &adapterFault{Detail: detail, At: now, Unwatched: line.Old, Undated: undated}
		if line.Old {
			log.fault.At = t.savedAt
		}
	}
	if !line.Old {
		log.recent[kind].add(increase{by: 1, from: now.Add(-time.Millisecond), to: now})
	}
}

// logsOf returns the log of a port's adapter. A bond has one for each function of its card.
func (s *portSet) logsOf(p *device.Port) (logs []*adapterLog) {
	var busIDs []string
	for busID := range s.logs {
		if busID == p.BusID || p.Bond && (device.PortAddress{BusID: busID}).Card() == p.Address.Card() {
			busIDs = append(busIDs, busID)
		}
	}
	slices.Sort(busIDs)
	for _, busID := range busIDs {
		logs = append(logs, s.logs[busID])
	}
	return logs
}

// clear forgets what came before an operator's request.
func (l *adapterLog) clear(asked time.Time) {
	if l.fault != nil && !l.fault.At.After(asked) {
		l.fault = nil
	}
	for kind := range l.recent {
		l.recent[kind].since(asked)
	}
}
