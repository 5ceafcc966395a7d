package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
	_ "time/tzdata" // a slim image may have no zones

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/usage"
)

// periodFlags is what the user has said of the period.
type periodFlags struct{ whole, since, until string }

// period ends no later than now. It begins at the zero time if the user has not said when.
func (f *periodFlags) period(now time.Time) (p usage.Period, err error) {
	parse := func(what, text string) usage.Period {
		named, found := parsePeriod(text, now)
		if !found {
			err = cmp.Or(err, fmt.Errorf("%s %q must be %s", what, text, timeExamples))
		}
		return named
	}
	if p.To = now; f.whole != "" {
		if p = parse("the period", f.whole); err == nil && f.since+f.until != "" {
			return p, errors.New("give either a period, or --since and --until")
		}
	}
	if f.since != "" {
		p.From = parse("--since", f.since).From
	}
	if f.until != "" {
		// From a day or a month until the same one can only mean all of it.
		if until := parse("--until", f.until); until.From.Equal(p.From) && !until.To.Equal(now) {
			p.To = until.To
		} else {
			p.To = until.From
		}
	}
	switch {
	case err != nil:
		return p, err
	case p.From.After(now):
		return p, errors.New("the period begins in the future")
	case !p.To.After(p.From):
		return p, errors.New("the period must end after it begins, as in --since 2026-03-01 --until 2026-04-01")
	case p.To.After(now):
		p.To = now
	}
	if f.whole+f.since != "" && p.Seconds() > longestPeriod.Seconds() {
		return p, errors.New("the period must be at most ten years")
	}
	return p, nil
}

// checkZone refuses a TZ that Go does not know, for which it takes UTC without a word.
func checkZone(tz string) error {
	name := strings.TrimPrefix(tz, ":")
	_, err := time.LoadLocation(name)
	if filepath.IsAbs(name) {
		_, err = os.Stat(name)
	}
	if err != nil && name != "UTC0" {
		return fmt.Errorf("TZ=%q is no time zone: give one such as Europe/Berlin or UTC", tz)
	}
	return nil
}

// longestPeriod bounds the number of days, which a mistyped year would make vast.
const longestPeriod = 3660 * day

// notes warns of a bill that ends a day short of a month, or a month short of a quarter or a year.
func (f *periodFlags) notes(p usage.Period, now time.Time) []string {
	until, _ := parsePeriod(f.until, now)
	if !until.From.Equal(p.To) || until.To.Day() != 1 || until.To.Equal(now) {
		return nil
	}
	layout := time.DateOnly
	// From January until March is more likely a quarter than two months.
	if months := int(until.To.Month()-p.From.Month()) + 12*(until.To.Year()-p.From.Year()); until.Seconds() > 27*day.Seconds() &&
		p.From.Day() == 1 && months%3 == 0 {
		layout = "2006-01"
	} else if !isOneDay(until) {
		return nil
	}
	return []string{fmt.Sprintf("%s itself is left out. To count it, give --until %s.", until.From.Format(layout), until.To.Format(layout))}
}
