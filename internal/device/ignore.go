package device

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Ignored is the conditions and the codes that a site does not count against a verdict.
type Ignored struct {
	Conditions []ConditionName `json:"conditions,omitempty"`
	XIDs       []int           `json:"xids,omitempty"`
	SXIDs      []int           `json:"sxids,omitempty"`
}

var (
	// entryPattern finds the words of a list, but keeps a code with the word before it.
	entryPattern = regexp.MustCompile(`(?i)s?xid[\s:]+[0-9][^\s,;]*|[^\s,;]+`)
	codePattern  = regexp.MustCompile(`^(?:(xid|sxid)[_\s:]*)?([0-9]{1,6})$`)
)

// ParseIgnored reads names of conditions, and codes such as 119, "XID 119" or "SXid 20034", in any letter case. An entry
// may hold several. The error names every one that it cannot read.
func ParseIgnored(entries []string) (ignored Ignored, errs error) {
	for _, text := range entryPattern.FindAllString(strings.Join(entries, ","), -1) {
		errs = errors.Join(errs, ignored.add(text))
	}
	return ignored, errs
}

func (i *Ignored) add(text string) error {
	plain := strings.ReplaceAll(strings.ToLower(text), "-", "_")
	if m := codePattern.FindStringSubmatch(plain); m != nil {
		// XIDs have at most three digits, and SXids have five.
		switch code, _ := strconv.Atoi(m[2]); { // only digits match
		case code > UnknownXID && m[1] != "xid":
			i.SXIDs = append(i.SXIDs, code)
			return nil
		case code > 0 && code <= UnknownXID && m[1] != "sxid":
			i.XIDs = append(i.XIDs, code)
			return nil
		}
	}
	var names []string
	for name := range NumConditions {
		if name.String() == plain {
			i.Conditions = append(i.Conditions, name)
			return nil
		}
		names = append(names, name.String())
	}
	return fmt.Errorf("%q is neither the code of an XID or SXid nor a condition. The conditions are %s", Text(text, MaxName), strings.Join(names, ", "))
}

// Has reports whether a condition is ignored.
func (i *Ignored) Has(name ConditionName) bool { return slices.Contains(i.Conditions, name) }
