package allocation

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxHosts bounds the names that one list may stand for, and maxHostName the length of each.
const (
	maxHosts    = 1 << 17
	maxHostName = 256
)

// splitList splits at the commas that are not in brackets or parentheses.
func splitList(list string) (items []string) {
	depth, start := 0, 0
	for i, c := range list + "," {
		switch {
		case c == '[' || c == '(':
			depth++
		case c == ']' || c == ')':
			depth--
		case c == ',' && (depth == 0 || i == len(list)):
			if i > start {
				items = append(items, list[start:i])
			}
			start = i + 1
		}
	}
	return items
}

// expandHosts returns the names in one of Slurm's host lists, such as "rack[1-2]n[08-10,12],login", in its order. Slurm writes
// device files in the same way.
func expandHosts(list string) (all []string, ok bool) {
	for _, rest := range splitList(list) {
		if len(rest) > maxHostName && !strings.Contains(rest, "[") {
			return nil, false
		}
		names := []string{""}
		for rest != "" {
			text, after, bracketed := strings.Cut(rest, "[")
			numbers := []string{""}
			if rest = ""; bracketed {
				var ranges string
				if ranges, rest, ok = strings.Cut(after, "]"); ok {
					numbers, ok = expandRanges(ranges)
				}
				if !ok {
					return nil, false
				}
			}
			if len(all)+len(names)*len(numbers) > maxHosts || len(names[0])+len(text) > maxHostName {
				return nil, false
			}
			longer := make([]string, 0, len(names)*len(numbers))
			for _, name := range names {
				for _, number := range numbers {
					longer = append(longer, name+text+number)
				}
			}
			names = longer
		}
		all = append(all, names...)
	}
	return all, true
}

// expandRanges returns the numbers of a list such as "08-10,12", with their leading zeros. There is at least one.
func expandRanges(ranges string) (numbers []string, ok bool) {
	const maxDigits = 10
	for span := range strings.SplitSeq(ranges, ",") {
		low, high, isRange := strings.Cut(span, "-")
		if !isRange {
			high = low
		}
		first, err := strconv.ParseUint(low, 10, 32)
		last, lastErr := strconv.ParseUint(high, 10, 32)
		if err != nil || lastErr != nil || len(low) > maxDigits || last < first || last-first >= uint64(maxHosts-len(numbers)) {
			return nil, false
		}
		for n := first; n <= last; n++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(low), n))
		}
	}
	return numbers, true
}

// listsHost reports whether a host list has this name.
func listsHost(list, name string) bool {
	names, _ := expandHosts(list)
	return slices.Contains(names, name)
}
