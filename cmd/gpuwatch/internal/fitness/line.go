package fitness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

const (
	// longestLine is where Node Problem Detector cuts a message, in bytes.
	longestLine = 80
	// longestName leaves room for any condition and action.
	longestName = 22
)

// CannotTell returns the answer Unknown.
func CannotTell(reason string) Answer {
	return Answer{Unknown, device.Text("cannot tell: "+reason, longestLine)}
}

// listing names the gravest faults that fit in a line, and counts the rest. It has no details and no ages, so that it
// stays the same while the faults do.
func listing(prefix string, faults []fault) string {
	slices.SortFunc(faults, func(a, b fault) int {
		return cmp.Or(cmp.Compare(b.State, a.State), cmp.Compare(b.Action, a.Action), cmp.Compare(a.on.Kind, b.on.Kind),
			cmp.Compare(a.on.Index, b.on.Index), cmp.Compare(a.on.Key, b.on.Key), cmp.Compare(a.Name, b.Name))
	})
	var entries []string
	for _, f := range faults {
		if entry := fmt.Sprintf("%s %s (%s)", nameOf(&f.on), f.Name, f.Action); !slices.Contains(entries, entry) {
			entries = append(entries, entry)
		}
	}
	for shown := len(entries); shown > 0; shown-- {
		line := prefix + strings.Join(entries[:shown], ", ")
		if shown < len(entries) {
			line += fmt.Sprintf(", +%d more", len(entries)-shown)
		}
		if len(line) <= longestLine {
			return line
		}
	}
	return device.Text(prefix+entries[0], longestLine)
}

// nameOf returns a name that gpuwatch clear takes.
func nameOf(id *device.Identity) string {
	switch {
	case id.Kind != device.GPU:
		return device.Text(string(id.Key), longestName)
	case id.Index >= 0:
		return fmt.Sprint("GPU ", id.Index)
	}
	return device.Text("GPU "+cmp.Or(id.BusID, string(id.Key)), longestName)
}

// census counts each device once, however many receivers have it.
func census(devices []device.Identity) string {
	gpus, ports := map[device.Key]bool{}, map[device.Key]bool{}
	for _, id := range devices {
		if id.Kind == device.GPU {
			gpus[id.Key] = true
		} else {
			ports[id.Key] = true
		}
	}
	if len(ports) == 0 {
		return count(len(gpus), "GPU")
	}
	return count(len(gpus), "GPU") + " and " + count(len(ports), "port")
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
