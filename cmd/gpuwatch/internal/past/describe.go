package past

import (
	"fmt"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state/history"
)

// Detail says in words what an event's kind does not.
func (e Event) Detail() string {
	var conditions []string
	for _, c := range e.Conditions {
		conditions = append(conditions, c.Name.String()+": "+c.Detail)
	}
	switch {
	case e.XID != nil:
		return fmt.Sprintf("XID %d (%s): %s", e.XID.Code, e.XID.Class, e.XID.Meaning) + e.repeats()
	case e.SXID != nil:
		return fmt.Sprintf("SXid %d on NVSwitch %s: %s", e.SXID.Code, e.SXID.Switch, e.SXID.Detail) + e.repeats()
	case e.Finding != nil:
		return describeFinding(e.Finding, e.Time)
	case e.State != nil:
		change := e.State.String()
		if e.Before != nil && *e.Before != *e.State {
			change += ", was " + e.Before.String()
		}
		return strings.Join(append([]string{change}, conditions...), "; ")
	case e.Kind == history.KindCleared:
		return strings.Join(append([]string{"by " + e.User}, conditions...), "; ")
	case e.Kind == history.KindDropped:
		return fmt.Sprint(e.Count, " records are missing, because the disk did not take them in time")
	}
	return strings.Join(strings.Fields(fmt.Sprint(e.Device.Model, " ", e.Device.Profile, " ", e.Device.Key)), " ")
}

func describeFinding(f *history.Finding, at time.Time) string {
	lasted := at.Sub(f.Since).Round(time.Second)
	if f.Ended {
		return fmt.Sprintf("%s: ended after %s", f.Kind, lasted)
	} else if f.Cause == device.CauseUnknown {
		return fmt.Sprintf("%s for %s", f.Kind, lasted)
	}
	return fmt.Sprintf("%s for %s; cause: %s", f.Kind, lasted, f.Cause)
}

func (e Event) repeats() string {
	if e.Count > 1 {
		return fmt.Sprintf(", %d times", e.Count)
	}
	return ""
}

// Advice returns the event's action, or "" if it calls for none.
func (e Event) Advice() string {
	if e.Action == device.ActionNone {
		return ""
	}
	return e.Action.String()
}
