package main

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// since is the value of --since. The zero time stands for all that is kept.
type since struct {
	text string
	time time.Time
}

func (s *since) String() string { return s.text }

func (*since) Type() string { return "time" }

func (s *since) Set(text string) (err error) {
	s.text = text
	s.time, err = parseSince(text, time.Now())
	return err
}

const day = 24 * time.Hour

var (
	spanPart  = regexp.MustCompile(`^(\d{1,6}(?:\.\d+)?) ?([a-z]+) ?`)
	spanUnits = map[string]time.Duration{
		"s": time.Second, "sec": time.Second, "second": time.Second, "m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hour": time.Hour, "d": day, "day": day, "w": 7 * day, "week": 7 * day,
	}
)

// parseSince reads a span before now, or a date. A date with no zone is in that of now.
func parseSince(text string, now time.Time) (time.Time, error) {
	named, found := parsePeriod(text, now)
	if !found {
		return time.Time{}, errors.New("must be " + timeExamples)
	} else if named.From.After(now) {
		return time.Time{}, errors.New("is in the future")
	}
	return named.From, nil
}

// parseSpan reads numbers with units, such as 1h30m or 2 days. It stops at a century, so that the sum cannot overflow.
func parseSpan(text string) (span time.Duration, ok bool) {
	for text != "" {
		part := spanPart.FindStringSubmatch(text)
		if part == nil {
			return 0, false
		}
		unit, known := spanUnits[part[2]]
		if !known && len(part[2]) > len("ms") {
			unit, known = spanUnits[strings.TrimSuffix(part[2], "s")]
		}
		number, err := strconv.ParseFloat(part[1], 64)
		if !known || err != nil {
			return 0, false
		}
		span = time.Duration(min(float64(span)+number*float64(unit), float64(36500*day)))
		text, ok = text[len(part[0]):], true
	}
	return span, ok
}
