package main

import (
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/usage"
)

// tuesday is two days after summer time has begun.
func tuesday(tb testing.TB) time.Time {
	tb.Helper()
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(tb, err)
	return time.Date(2026, 3, 31, 12, 0, 0, 0, berlin)
}

func shortPeriod(p usage.Period) string {
	return p.From.Format("2006-01-02 15:04") + " to " + p.To.Format("01-02 15:04")
}

func TestAPeriodIsTakenAsPeopleTypeIt(t *testing.T) {
	for want, all := range map[string][]periodFlags{
		"2026-03-31 00:00 to 03-31 12:00": {{whole: "today"}, {whole: "Tuesday"}, {since: "today", until: "now"}, {since: "0:00"}},
		"2026-03-30 00:00 to 03-31 00:00": {{whole: "yesterday"}, {whole: "mon"}, {since: "2026-3-30", until: "2026/03/30"}},
		"2026-03-29 00:00 to 03-30 00:00": {{whole: "29 March 2026"}, {whole: "Mar 29, 2026"}, {whole: " sunday "}},
		"2026-03-23 00:00 to 03-30 00:00": {{whole: "last week"}, {whole: "Last-Week"}, {since: "last week", until: "this week"}},
		"2026-02-01 00:00 to 03-01 00:00": {{whole: "last month"}, {whole: "2026-02"}, {whole: "february"}, {whole: "Feb 2026"}},
		"2025-12-01 00:00 to 01-01 00:00": {{whole: "dec"}, {since: "2025-12", until: "2026-01"}},
		"2026-03-01 00:00 to 03-31 12:00": {{whole: "this month"}, {whole: "March"}, {since: "2026-03-01", until: "2026-04-01"}},
		"2026-03-24 11:00 to 03-31 12:00": {{whole: "7d"}, {whole: "last 7 days"}, {whole: "past week"}, {since: "a week ago"}},
		"2026-03-31 11:00 to 03-31 12:00": {{whole: "last hour"}, {since: "an hour ago"}, {whole: "60M"}, {since: "11am"}},
		"2025-10-26 02:30 to 10-26 03:00": {{since: "2025-10-26 02:30+02:00", until: "2025-10-26 03:00"}},
		"2026-03-30 14:30 to 03-31 10:00": {
			{since: "yesterday 2:30 PM", until: "2h"},
			{since: "2026-03-30T12:30:00Z", until: "10:00"},
			{since: "2026-03-30 12:30 UTC", until: "2026-03-31 09:00+0100"},
		},
	} {
		for _, f := range all {
			got, err := f.period(tuesday(t))
			require.NoError(t, err, f)
			assert.Equal(t, want, shortPeriod(got), f)
		}
	}
}

func TestAPeriodThatIsNotClearIsRefusedWithAnExample(t *testing.T) {
	for _, text := range []string{"7", "03/02/2026", "2.3.2026", "2026-02-30", "1M", "last 3M", "6 M ago", "-7d", "25:00", "last days", "week", "last week 9:00"} {
		for _, f := range []periodFlags{{whole: text}, {since: text}, {until: text}} {
			_, err := f.period(tuesday(t))
			require.ErrorContains(t, err, "such as 90m", f)
		}
	}
	for f, says := range map[periodFlags]string{
		{whole: "2026-04"}:                           "in the future",
		{since: "today", until: "yesterday"}:         "as in --since",
		{since: "2026-03-29 02:30"}:                  "with an offset",
		{since: "2025-10-26 02:30"}:                  "with an offset",
		{whole: "9:00"}:                              "as in --since",
		{whole: "today", since: "7d"}:                "either",
		{since: "1026-03-01", until: "2026-03-02"}:   "ten years",
		{since: "0001-01-01T00:00:00Z", until: "1d"}: "ten years",
	} {
		_, err := f.period(tuesday(t))
		require.ErrorContains(t, err, says, f)
	}
}

func TestAnEndOnTheLastDayOfAMonthIsPointedOut(t *testing.T) {
	for until, want := range map[string][]string{
		"2026-02-28": {"2026-02-28 itself is left out. To count it, give --until 2026-03-01."}, "2026-03-01": nil, "": nil,
	} {
		f := periodFlags{since: "2026-02-01", until: until}
		p, err := f.period(tuesday(t))
		require.NoError(t, err)
		assert.Equal(t, want, f.notes(p, tuesday(t)))
	}
}

func TestAQuarterThatLacksItsLastMonthIsPointedOut(t *testing.T) {
	for until, want := range map[string][]string{
		"2025-12": {"2025-12 itself is left out. To count it, give --until 2026-01."}, "2026-01": nil, "2025-11": nil,
	} {
		f := periodFlags{since: "2025-10", until: until}
		p, err := f.period(tuesday(t))
		require.NoError(t, err)
		assert.Equal(t, want, f.notes(p, tuesday(t)))
	}
}

func TestAZoneThatIsNotKnownIsNotTakenForUTC(t *testing.T) {
	for _, tz := range []string{"", "UTC", "UTC0", "Europe/Berlin", ":Asia/Kolkata"} {
		require.NoError(t, checkZone(tz))
	}
	for _, tz := range []string{"Europe/Berln", "UTC+2", "PST", "CET-1CEST", ":" + t.TempDir() + "/none"} {
		t.Setenv("TZ", tz)
		_, _, err := run(t, nil, "usage", "yesterday")
		require.ErrorContains(t, err, "such as Europe/Berlin")
	}
}

func FuzzPeriod(f *testing.F) {
	f.Add("", "2026-03-02T14:30:00.5+02:00", "an hour ago")
	f.Add("last week", "", "")
	f.Add("", "Mar 2, 2026 2:30 pm", "1h30m")
	now := tuesday(f)
	f.Fuzz(func(t *testing.T, whole, since, until string) {
		p, err := (&periodFlags{whole, since, until}).period(now)
		if err != nil {
			return
		}
		require.True(t, p.To.After(p.From) && !p.To.After(now), p)
		if whole+since == "" {
			return
		}
		from := p.From
		for _, part := range (&usage.Query{Period: p, By: []usage.Grouping{usage.ByDay}}).Parts() {
			require.True(t, part.From.Equal(from) && part.To.After(from) && part.Seconds() <= 25*3600, part)
			from = part.To
		}
		require.True(t, from.Equal(p.To))
	})
}
