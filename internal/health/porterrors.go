package health

import (
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// symptom is one cause of port_errors: a counter that grows, or a kind of line in the kernel log.
type symptom struct {
	counter device.PortCounter
	line    lineKind
	limit   threshold
	detail  string
	// drains is true if only this link can be the cause. Congestion, a job or another node can cause the others.
	drains bool
}

// symptoms is in the order of gravity. The limits are NVSentinel's. That of the symbol errors is InfiniBand's bit error
// rate of 1e-12. rnr_nak_retry_err is left out, since it only counts how often an application was not ready to receive.
var symptoms = [...]symptom{
	{counter: device.PortIntegrityErrors, limit: threshold{1, time.Minute}, detail: "its link has had integrity errors", drains: true},
	{counter: device.PortSymbolErrors, limit: threshold{121, time.Hour}, detail: "its link has over 120 symbol errors an hour", drains: true},
	{counter: device.PortRecoveries, limit: threshold{5, time.Minute}, detail: "its link retrains 5 times a minute or more", drains: true},
	{line: firmwareFault, limit: threshold{1, time.Minute}, detail: "its adapter has recovered from a fault of its firmware"},
	{line: hotModule, limit: threshold{1, time.Minute}, detail: "its transceiver has overheated"},
	{line: queueTimeout, limit: threshold{3, time.Hour}, detail: "its adapter's queues keep timing out"},
	{counter: device.PortOverruns, limit: threshold{1, time.Minute}, detail: "its receive buffers have overrun"},
	{counter: device.PortReceiveErrors, limit: threshold{600, time.Minute}, detail: "it receives 10 bad packets a second or more"},
	{counter: device.PortAckTimeouts, limit: threshold{60, time.Minute}, detail: "it misses an acknowledgement a second or more"},
	{counter: device.PortSlowRestarts, limit: threshold{600, time.Minute}, detail: "it has 10 slow restarts a second or more"},
	{counter: device.PortDiscards, limit: threshold{6000, time.Minute}, detail: "it discards 100 packets a second or more"},
}

// symptomHold is how long a symptom must stay under its limit before it no longer counts.
const symptomHold = 30 * time.Minute

// name is how saved state refers to the symptom.
func (s *symptom) name() string {
	if s.line != noLine {
		return lineNames[s.line]
	}
	return s.counter.String()
}

// symptomMemo holds each symptom by itself, so that a counter which was saturated long ago keeps no other's from ending.
type symptomMemo struct {
	growth     growth
	shown      bool
	quietSince time.Time
}

func (m *symptomMemo) apply(found outcome, now time.Time) {
	switch {
	case found == present:
		m.shown, m.quietSince = true, time.Time{}
	case found == absent && m.shown:
		if m.quietSince.IsZero() {
			m.quietSince = now
		}
		m.shown = now.Sub(m.quietSince) < symptomHold
	}
}

func (s *symptom) observe(o *observation, g *growth) outcome {
	m := &o.memo.port
	if s.line != noLine {
		var lines float64
		for _, log := range m.logs {
			lines += log.recent[s.line].since(o.now.Add(-s.limit.within))
		}
		return presentIf(lines >= s.limit.count).outcome
	}
	count, ok := o.port.Counts[s.counter].Get()
	if !ok {
		return noEvidence
	}
	// A link has errors whenever it falls or comes up, as when its switch reboots. They are skipped.
	if (!o.port.Up.Value || m.unsteady.After(g.lastAt)) && count.Time.After(g.lastAt) {
		g.last = float64(count.Value)
	}
	return g.observe(count.Time, float64(count.Value), float64(s.counter.Ceiling()), s.limit)
}

func checkPortErrors(o *observation) finding {
	m := &o.memo.port
	found := checkAdapterFault(o)
	for i := range symptoms {
		s, memo := &symptoms[i], &m.symptoms[i]
		seen := s.observe(o, &memo.growth)
		// A link that has died of its errors has no more of them.
		if seen == absent && s.line == noLine && !o.port.Up.Value {
			seen, memo.quietSince = noEvidence, time.Time{}
		}
		if memo.apply(seen, o.now); memo.shown && (found.outcome != present || found.manyNodes && s.drains) {
			found = finding{outcome: present, detail: s.detail, manyNodes: !s.drains}
		}
	}
	return found
}

// checkAdapterFault finds the fault that the kernel log has told of, and of which it has told no end.
func checkAdapterFault(o *observation) finding {
	m := &o.memo.port
	sent, known := o.port.Counts[device.PortTransmitted].Get()
	atWork := known && m.transmitted.OK && sent.Value > m.transmitted.Value
	m.transmitted = device.Opt[int64]{Value: sent.Value, OK: known}
	for _, log := range m.logs {
		if log.fault != nil && log.fault.Unwatched && atWork {
			log.fault = nil
		}
		switch {
		case log.fault == nil:
		case log.fault.Undated:
			return finding{outcome: present, detail: log.fault.Detail + ", at some time since the boot", manyNodes: true}
		default:
			return finding{outcome: present, state: device.HealthFailed, detail: log.fault.Detail}
		}
	}
	return finding{outcome: absent}
}
