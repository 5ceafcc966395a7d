package usage

import (
	"slices"
	"sort"
	"time"
)

// Periods is a set of times. Its periods are in order and do not touch.
type Periods []Period

// Union takes periods in any order.
func Union(sets ...Periods) (joined Periods) {
	all := slices.Concat(sets...)
	slices.SortFunc(all, func(a, b Period) int { return a.From.Compare(b.From) })
	for _, p := range all {
		joined = joined.Extended(p)
	}
	return joined
}

// Extended adds a period at the end. The result is a set if the period begins no earlier than the last.
func (set Periods) Extended(p Period) Periods {
	if n := len(set); n > 0 && !p.From.After(set[n-1].To) && !p.From.Before(set[n-1].From) {
		set[n-1].To = later(set[n-1].To, p.To)
	} else if p.To.After(p.From) {
		return append(set, p)
	}
	return set
}

// from returns the periods that end after a time.
func (set Periods) from(t time.Time) Periods {
	return set[sort.Search(len(set), func(i int) bool { return set[i].To.After(t) }):]
}

// Without returns the times that are not in the other set.
func (set Periods) Without(other Periods) (rest Periods) {
	for _, p := range set {
		for _, cut := range other.from(p.From) {
			if !cut.From.Before(p.To) {
				break
			}
			rest, p.From = rest.Extended(Period{p.From, cut.From}), cut.To
		}
		rest = rest.Extended(p)
	}
	return rest
}

// Overlap returns how much of a period is in the set.
func (set Periods) Overlap(p Period) (within time.Duration) {
	for _, other := range set.from(p.From) {
		if !other.From.Before(p.To) {
			break
		}
		both := other.Within(p)
		within += both.To.Sub(both.From)
	}
	return within
}

// Within returns what two periods have in common. It ends no later than it begins if that is nothing.
func (p Period) Within(other Period) Period {
	if other.To.Before(p.To) {
		p.To = other.To
	}
	return Period{later(p.From, other.From), p.To}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
