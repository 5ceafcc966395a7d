package main

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/usage"
)

const timeExamples = `a span such as 90m, 12h or 7d, or today, yesterday, "last week", "last month", 2026-03, 2026-03-02 ` +
	`or "2026-03-02 14:30", with an offset such as +02:00 while the clocks change`

var (
	// No layout begins with two numbers, since 03/02/2026 is two different days.
	monthLayouts = []string{"2006-1", "2006/1", "Jan 2006", "January 2006"}
	dayLayouts   = []string{"2006-1-2", "2006/1/2", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006"}
	clockLayouts = []string{
		"15:04", time.TimeOnly, "3:04PM", "3PM", "15:04Z07:00", "15:04:05Z07:00", "15:04Z0700", "15:04:05Z0700",
	}
	// mayBeMonths is a span that some programs take for months, and others for minutes.
	mayBeMonths = regexp.MustCompile(`^\s*(?i:last|past)?\s*(?:\d|1[0-2]|18|24)\s*M\s*(?i:ago)?\s*$`)
	// oneUnit is a span with no number, as in "an hour ago" or "past week".
	oneUnit     = regexp.MustCompile(`^(?:an? |one )?([a-z]{3,})$`)
	dayAndClock = regexp.MustCompile(`^(?:(.+?)[ t])??(\d{1,2}(?::[\d:.]+ ?(?:[ap]m|z|utc|[+-][\d:]+)?| ?[ap]m))$`)
)

// parsePeriod returns the month, week or day that a text names, or the time from a span ago to now. For a moment, From
// and To are the same. A date with no zone is in that of now.
func parsePeriod(text string, now time.Time) (usage.Period, bool) {
	if mayBeMonths.MatchString(text) {
		return usage.Period{}, false
	}
	text = strings.ToLower(strings.Join(strings.Fields(strings.ReplaceAll(text, ", ", " ")), " "))
	if p, found := calendarPeriod(text, now); found {
		return p, true
	}
	spanText := strings.TrimPrefix(strings.TrimPrefix(strings.TrimSuffix(text, " ago"), "last "), "past ")
	if spanText != text && !strings.HasSuffix(spanText, "s") {
		spanText = oneUnit.ReplaceAllString(spanText, "1 $1")
	}
	if span, isSpan := parseSpan(spanText); isSpan || text == "now" {
		return usage.Period{From: now.Add(-span), To: now}, true
	}
	at, found := parseMoment(text, now)
	return usage.Period{From: at, To: at}, found
}

// parseMoment reads a time of day, which is today's unless a day comes before it.
func parseMoment(text string, now time.Time) (time.Time, bool) {
	parts := dayAndClock.FindStringSubmatch(text)
	if parts == nil {
		return time.Time{}, false
	}
	if date, found := calendarPeriod(cmp.Or(parts[1], "today"), now); found && isOneDay(date) {
		text = date.From.Format(time.DateOnly+" ") + strings.ToUpper(strings.NewReplacer(" ", "", "utc", "z").Replace(parts[2]))
		for _, layout := range clockLayouts {
			if at, err := time.ParseInLocation(time.DateOnly+" "+layout, text, now.Location()); err == nil {
				return at.In(now.Location()), strings.Contains(layout, "Z") || isOneMoment(at, time.DateOnly+" "+layout, text)
			}
		}
	}
	return time.Time{}, false
}

// isOneMoment is false for a time that the local clock skips or shows twice, as summer time begins or ends.
func isOneMoment(at time.Time, layout, text string) bool {
	typed, _ := time.Parse(layout, text) // it has been parsed before
	shows := func(shift time.Duration) bool {
		return at.Add(shift).Format(time.DateTime) == typed.Format(time.DateTime)
	}
	return shows(0) && !slices.ContainsFunc([]time.Duration{-time.Hour, -time.Hour / 2, time.Hour / 2, time.Hour}, shows)
}

func isOneDay(p usage.Period) bool { return (p.To.Sub(p.From) - day).Abs() <= 2*time.Hour }

// calendarPeriod reads the name of a day, a week or a month. A week begins on Monday.
func calendarPeriod(text string, now time.Time) (usage.Period, bool) {
	from := func(t time.Time, day, monthsOn, months, days int) (usage.Period, bool) {
		year, month := t.Year(), t.Month()+time.Month(monthsOn)
		return usage.Period{
			From: usage.Midnight(year, month, day, now.Location()),
			To:   usage.Midnight(year, month+time.Month(months), day+days, now.Location()),
		}, true
	}
	monday := now.Day() - (int(now.Weekday())+6)%7
	switch strings.Replace(text, "-", " ", 1) {
	case "today":
		return from(now, now.Day(), 0, 0, 1)
	case "yesterday":
		return from(now, now.Day()-1, 0, 0, 1)
	case "this week":
		return from(now, monday, 0, 0, 7)
	case "last week":
		return from(now, monday-7, 0, 0, 7)
	case "this month":
		return from(now, 1, 0, 1, 0)
	case "last month":
		return from(now, 1, -1, 1, 0)
	}
	// A name alone is the latest month or day that has it.
	isNamed := func(name string) bool { return strings.EqualFold(text, name) || strings.EqualFold(text, name[:3]) }
	for ago := range 12 {
		if isNamed(time.Month((int(now.Month())+11-ago)%12 + 1).String()) {
			return from(now, 1, -ago, 1, 0)
		} else if ago < 7 && isNamed(((now.Weekday() + 7 - time.Weekday(ago)) % 7).String()) {
			return from(now, now.Day()-ago, 0, 0, 1)
		}
	}
	for _, layout := range monthLayouts {
		if t, err := time.Parse(layout, text); err == nil {
			return from(t, 1, 0, 1, 0)
		}
	}
	for _, layout := range dayLayouts {
		if t, err := time.Parse(layout, text); err == nil {
			return from(t, t.Day(), 0, 0, 1)
		}
	}
	return usage.Period{}, false
}
