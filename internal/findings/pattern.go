package findings

import (
	"slices"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// subject is a kind of finding, about the whole workload or about one of its devices.
type subject struct {
	kind device.FindingKind
	// device is empty for the whole workload.
	device device.Key
}

// evidence is what one collection says of a pattern.
type evidence uint8

const (
	untold evidence = iota
	shown
	refuted
)

type observation struct {
	subject  subject
	evidence evidence
	// seconds is the time that the evidence covers.
	seconds float64
	// causes has those that fit, the likeliest first, and device is the one that they point to.
	causes []device.Cause
	device device.Key
}

// began returns the start of the time that the evidence covers.
func (o *observation) began(now time.Time) time.Time {
	return now.Add(-time.Duration(o.seconds * float64(time.Second)))
}

// patience is for how many collections in a row a pattern outlasts a lack of evidence, and a straggler evidence against it.
const patience = 3

// pattern is something that has been seen in a workload. It is a finding once it has lasted.
type pattern struct {
	device.Finding
	Found bool `json:"found,omitempty"`
	// Seconds is for how long it has been seen. What was not seen, as during a restart, does not count.
	Seconds float64 `json:"seconds"`
	// Told is when a collection last had evidence about it.
	Told time.Time `json:"told"`

	// untold and refuted count the collections in a row that have said so.
	untold, refuted int
}

func newPattern(o *observation, now time.Time) *pattern {
	return &pattern{Finding: device.Finding{Kind: o.subject.kind, Since: o.began(now)}}
}

// advance takes one collection's observation, and reports whether the pattern goes on.
func (p *pattern) advance(o *observation, after time.Duration, now time.Time) bool {
	switch o.evidence {
	case shown:
		p.Seconds, p.Told, p.untold, p.refuted = p.Seconds+o.seconds, now, 0, 0
		if !p.keepsCause(o.causes) {
			p.Cause, p.Device = o.causes[0], o.device
		}
		// Intervals are never exact, and three of 10 s are to make 30 s.
		p.Found = p.Found || p.Seconds+0.02*o.seconds >= after.Seconds()
		return true
	case refuted:
		// A clock is one sample, which can be high by chance. Work that was done is certain.
		p.Seconds, p.Told, p.untold, p.refuted = p.Seconds-o.seconds, now, 0, p.refuted+1
		return p.Kind == device.FindingStraggler && p.refuted < patience && (p.Found || p.Seconds > 0)
	default:
		// One GPU can be compared with the others only while they work, so a checkpoint must not end that.
		p.untold++
		return p.untold <= patience || o.subject.device != "" && now.Sub(p.Told) < after
	}
}

// keepsCause reports whether the pattern's cause stands, given those that fit now.
func (p *pattern) keepsCause(now []device.Cause) bool {
	if p.Kind != device.FindingStalled {
		return p.Found && slices.Contains(now, p.Cause)
	}
	// The faults of a job's end are no causes. One from before a restart is known only here.
	return p.Found || slices.Contains(faultCauses, p.Cause) && (now[0] == device.CauseUnknown || p.Cause < now[0])
}
