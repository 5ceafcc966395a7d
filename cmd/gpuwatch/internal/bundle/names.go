package bundle

import (
	"regexp"
	"slices"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state/history"
)

const hidden = "[hidden]"

var (
	// processName finds where the driver names a process (kernel_rc.c, client.c, osapi.c and nv-mmap.c in
	// NVIDIA/open-gpu-kernel-modules). A name is up to 15 characters of any kind, so it is taken to reach the last place
	// within that length at which it can end. If there is none, it reaches the first place beyond.
	processName = regexp.MustCompile(`(?s)(name=|comm: |the client ')(?:'?.{0,15}(, |' \(pid |[',]?$)|.*?(, |' \(pid |$))`)
	// builder is who compiled the driver, and where, on the line that announces it.
	builder = regexp.MustCompile(`\([^()\s@]+@[^()\s]*\)`)
)

// kernelText returns a message of the kernel, or a part of one, as it may go into the archive.
func (b *Bundle) kernelText(text string) string {
	if b.Names {
		return text
	}
	return builder.ReplaceAllString(processName.ReplaceAllString(text, "${1}"+hidden+"${2}${3}"), "("+hidden+")")
}

// event returns an event as it may go into the archive. It copies the fields that are known to name nobody, so that one
// which is added to the history stays out until it is listed here.
func (b *Bundle) event(e *history.Event) *history.Event {
	if b.Names {
		return e
	}
	plain := &history.Event{
		Time: e.Time, Kind: e.Kind, Device: e.Device, SXID: e.SXID, Count: e.Count, Before: e.Before, State: e.State,
		Action: e.Action, Conditions: b.conditions(e.Conditions), NearestGPUs: e.NearestGPUs, Finding: e.Finding,
	}
	if xid := e.XID; xid != nil {
		plain.XID = &history.XID{Code: xid.Code, Class: xid.Class, Meaning: xid.Meaning, Detail: b.kernelText(xid.Detail)}
	}
	return plain
}

func (b *Bundle) conditions(all []device.Condition) []device.Condition {
	all = slices.Clone(all)
	for i := range all {
		all[i].Detail = b.kernelText(all[i].Detail)
	}
	return all
}
