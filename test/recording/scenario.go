package recording

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Quirks are how the driver treats a field batch as a whole. Playback makes new batches of recorded entries, so it has
// to be told.
type Quirks struct {
	SkipsPreset bool // entries whose nvmlReturn is not 0 on entry are left untouched
	Exclusive   bool // ECC entries are left untouched beside NVLink fields
}

// devices is what the simulator must know to make the handles and event sets that a recording's calls use.
type devices struct {
	gpus       int
	migs       map[string]bool // as in "0.1"
	eventTypes uint64
}

func devicesOf(calls []Call) devices {
	d := devices{migs: map[string]bool{}}
	for _, c := range calls {
		switch question, _ := strconv.ParseUint(c.Question, 0, 64); {
		case c.Code != 0:
		case c.Function == "nvmlDeviceGetCount_v2":
			d.gpus = max(d.gpus, int(binary.NativeEndian.Uint32(c.Answer)))
		case c.Function == "nvmlDeviceGetHandleByIndex_v2":
			d.gpus = max(d.gpus, int(question)+1)
		case c.Function == "nvmlDeviceGetMigDeviceHandleByIndex":
			d.migs[c.Device+"."+c.Question] = true
		case c.Function == "nvmlDeviceGetSupportedEventTypes":
			d.eventTypes |= binary.NativeEndian.Uint64(c.Answer)
		case c.Function == "nvmlDeviceRegisterEvents":
			d.eventTypes |= question
		}
	}
	return d
}

func scenario(callsFile string, calls []Call, quirks Quirks) string {
	var text strings.Builder
	fmt.Fprintf(&text, "# A recording. The other sections only give its calls their devices.\n[driver]\nrecording = %s\n", callsFile)
	d := devicesOf(calls)
	if d.gpus == 0 {
		return text.String()
	}
	fmt.Fprintf(&text, "\n[gpu 0-%d]\nevent_types = %#x\n", d.gpus-1, d.eventTypes)
	if quirks.SkipsPreset {
		text.WriteString("fields.skip_preset = 1\n")
	}
	if quirks.Exclusive {
		text.WriteString("fields.exclusive = 1\n")
	}
	if len(d.migs) > 0 {
		text.WriteString("mig.mode = 1\nmig.max = 8\n")
	}
	for _, mig := range slices.Sorted(maps.Keys(d.migs)) {
		fmt.Fprintf(&text, "\n[mig %s]\n", mig)
	}
	return text.String()
}
