package device

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Selector picks a GPU by index, UUID or PCI bus id.
type Selector struct {
	text  string
	index Opt[int]
	uuid  string
	busID string
}

var (
	uuidPattern  = regexp.MustCompile(`(?i)^(?:GPU-([0-9a-z-]+)|([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}))$`)
	busIDPattern = regexp.MustCompile(`(?i)^(?:([0-9a-f]{1,8}):)?([0-9a-f]{2}:[0-9a-f]{2})(?:\.([0-7]))?$`)
)

// ParseSelector reads an index, a UUID or a bus id as nvidia-smi or lspci prints it.
func ParseSelector(text string) (Selector, error) {
	text = strings.TrimSpace(text)
	s := Selector{text: text}
	if index, err := strconv.ParseUint(text, 10, 16); err == nil {
		s.index = Some(int(index))
	} else if m := uuidPattern.FindStringSubmatch(text); m != nil {
		s.uuid = "GPU-" + m[1] + m[2]
	} else if s.busID = BusID(text); s.busID == "" {
		if strings.HasPrefix(strings.ToUpper(text), "MIG-") {
			return s, fmt.Errorf("%q is a MIG device: name its GPU, whose MIG devices go with it", Text(text, MaxName))
		}
		return s, fmt.Errorf("%q is not a GPU index (0), UUID (GPU-...) or PCI bus id (0000:3b:00.0)", Text(text, MaxName))
	}
	return s, nil
}

// ParseSelectors names every entry that it cannot read.
func ParseSelectors(entries []string) (selectors []Selector, err error) {
	for _, entry := range entries {
		selector, bad := ParseSelector(entry)
		selectors, err = append(selectors, selector), errors.Join(err, bad)
	}
	return selectors, err
}

// BusID returns a PCI address in nvidia-smi's form, or "" if text is none.
func BusID(text string) string {
	m := busIDPattern.FindStringSubmatch(text)
	if m == nil {
		return ""
	}
	return strings.ToUpper(fmt.Sprintf("%08s:%s.%01s", m[1], m[2], m[3]))
}

func (s Selector) String() string { return s.text }

// Matches reports whether the selector names the GPU.
func (s Selector) Matches(id Identity) bool {
	switch {
	case s.index.OK:
		return s.index.Value == id.Index
	case s.uuid != "":
		return strings.EqualFold(s.uuid, id.UUID)
	default:
		return s.busID == id.BusID
	}
}

// Selection says which GPUs are reported. The zero Selection takes all.
type Selection struct {
	Include, Exclude []Selector
}

// Takes reports whether the GPU is selected. Exclude wins over Include.
func (s Selection) Takes(id Identity) bool {
	matches := func(e Selector) bool { return e.Matches(id) }
	return (len(s.Include) == 0 || slices.ContainsFunc(s.Include, matches)) && !slices.ContainsFunc(s.Exclude, matches)
}

// Unmatched returns the selectors that name none of the GPUs.
func (s Selection) Unmatched(gpus []Identity) []Selector {
	return slices.DeleteFunc(slices.Concat(s.Include, s.Exclude), func(e Selector) bool {
		return slices.ContainsFunc(gpus, e.Matches)
	})
}
