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

var codePattern = regexp.MustCompile(`^(xid|sxid|)[_:]*([0-9]{1,6})$`)

// ParseIgnored reads names of conditions, and codes such as 119, "XID 119" or "SXid 20034", in any letter case. An entry
// may hold several, with commas between. The error names every one that it cannot read.
func ParseIgnored(entries []string) (ignored Ignored, errs error) {
	for _, entry := range entries {
		for text := range strings.FieldsFuncSeq(entry, func(r rune) bool { return r == ',' || r == ';' }) {
			errs = errors.Join(errs, ignored.add(strings.TrimSpace(text)))
		}
	}
	return ignored, errs
}

func (i *Ignored) add(text string) error {
	plain := strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(text))
	if plain == "" {
		return nil
	}
	if m := codePattern.FindStringSubmatch(plain); m != nil && plain[0] != '_' {
		code, _ := strconv.Atoi(m[2]) // only digits match
		// XIDs have at most three digits, and SXids have five.
		if m[1] == "sxid" || m[1] == "" && code > UnknownXID {
			i.SXIDs = append(i.SXIDs, code)
		} else {
			i.XIDs = append(i.XIDs, code)
		}
		return nil
	}
	var names []string
	for name := range NumConditions {
		if name.String() == plain {
			i.Conditions = append(i.Conditions, name)
			return nil
		}
		names = append(names, name.String())
	}
	return fmt.Errorf("%q is neither an XID's code nor a condition. The conditions are %s", Text(text, MaxName), strings.Join(names, ", "))
}

// Has reports whether a condition is ignored.
func (i *Ignored) Has(name ConditionName) bool { return slices.Contains(i.Conditions, name) }
