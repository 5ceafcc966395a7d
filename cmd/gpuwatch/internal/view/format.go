// Package view draws reports for a person, either once as tables or as a live view.
package view

import (
	"fmt"
	"math"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/report"
)

const absent = "N/A"

var (
	bold    = lipgloss.NewStyle().Bold(true).Render
	faint   = lipgloss.NewStyle().Faint(true).Render
	good    = lipgloss.NewStyle().Foreground(lipgloss.Green).Render
	warning = lipgloss.NewStyle().Foreground(lipgloss.Yellow).Bold(true).Render
	alarm   = lipgloss.NewStyle().Foreground(lipgloss.Red).Bold(true).Render
	trend   = lipgloss.NewStyle().Foreground(lipgloss.Cyan).Render
)

type number interface{ int | int64 | float64 }

// show formats v as a multiple of unit, or returns N/A if it is absent.
func show[N number](v *N, format string, unit float64) string {
	if v == nil {
		return absent
	}
	return fmt.Sprintf(format, float64(*v)/unit)
}

func percent(v *float64) string { return show(v, "%.0f%%", 0.01) }

// size formats a number of bytes in powers of 1024.
func size(v *int64) string {
	switch {
	case v == nil || *v >= 1<<30:
		return show(v, "%.1fG", 1<<30)
	case *v >= 1<<20:
		return show(v, "%.0fM", 1<<20)
	}
	return show(v, "%.0fK", 1<<10)
}

// withLimit returns "used/limit", or used alone where there is no limit.
func withLimit(used, limit string) string {
	if limit == absent {
		return used
	}
	if used == absent {
		return used + " of " + limit
	}
	return used + "/" + limit
}

func memory(used, limit *int64) string { return withLimit(size(used), size(limit)) }

func power(g *report.GPU) string {
	return withLimit(show(g.Power, "%.0fW", 1), show(g.PowerLimit, "%.0fW", 1))
}

func temperature(g *report.GPU) string {
	text := show(g.Temperature, "%.0fC", 1)
	if left := g.Headroom(); left != nil && g.Temperature != nil {
		text += fmt.Sprintf(" %.0f left", *left)
	}
	return text
}

func clocks(g *report.GPU) string {
	return withLimit(show(g.SMClock, "%.0f", 1e6), show(g.MemoryClock, "%.0f", 1e6))
}

func fans(g *report.GPU) string {
	var speeds []string
	for _, speed := range g.Fans {
		speeds = append(speeds, percent(&speed))
	}
	return orAbsent(strings.Join(speeds, ","))
}

func throttles(g *report.GPU) string {
	var reasons []string
	for _, t := range g.Throttles {
		reasons = append(reasons, t.Reason+" "+percent(&t.Fraction))
	}
	switch {
	case len(reasons) > 0:
		return warning(strings.Join(reasons, ", "))
	case g.Throttled == nil:
		return absent
	}
	return "none"
}

func orAbsent(s string) string {
	if s == "" {
		return absent
	}
	return s
}

func name(s *string) string {
	if s == nil {
		return absent
	}
	return *s
}

// Health returns the verdict as a coloured word.
func Health(h *report.Health) string {
	switch {
	case h == nil:
		return absent
	case h.State == "ok":
		return good(h.State)
	case h.State == "failed":
		return alarm("FAILED")
	}
	return warning(strings.ToUpper(h.State))
}

// Conditions returns a line for each thing that is wrong, and one for what to do.
func Conditions(h *report.Health, indent string) (lines []string) {
	if h == nil || len(h.Conditions) == 0 {
		return nil
	}
	for _, c := range h.Conditions {
		lines = append(lines, indent+alarm(c.Name)+origin(c.Collector)+": "+c.Detail)
	}
	return append(lines, indent+"action: "+h.Action)
}

// Verdict returns the state of a GPU or a port, and its Conditions, each with whether it drains the node.
func Verdict(subject string, h *report.Health) []string {
	lines := Conditions(h, "  ")
	for i := range max(len(lines)-1, 0) {
		lines[i] += map[bool]string{true: " [drains]", false: " [does not drain]"}[h.Conditions[i].Drains]
	}
	return append([]string{subject + ": " + Health(h)}, lines...)
}

// origin goes before a condition's detail, which a narrow screen may cut off.
func origin(o *report.Origin) string {
	switch {
	case o == nil:
		return ""
	case o.Stale:
		return " (the Collector's last verdict, " + span(&o.Age) + " old)"
	}
	return " (the Collector's verdict)"
}

// flagWords shows each flag as a word, so that it stands out without colour too.
var flagWords = map[report.Flag]string{
	report.Hot: alarm("HOT"), report.NearlyFull: alarm("FULL"), report.PowerCapped: warning("CAP"),
	report.HeldIdle: warning("IDLE"), report.NearQuota: warning("QUOTA"),
}

func flags(all []report.Flag) string {
	var words []string
	for _, f := range all {
		words = append(words, flagWords[f])
	}
	return strings.Join(words, " ")
}

// ratio returns nil unless both figures are known and the whole is above 0.
func ratio[N number](part, whole *N) *float64 {
	if part == nil || whole == nil || *whole <= 0 {
		return nil
	}
	return new(float64(*part) / float64(*whole))
}

func bar(fraction *float64, width int) string {
	if fraction == nil {
		return faint(strings.Repeat("·", width))
	}
	filled := int(math.Round(min(max(*fraction, 0), 1) * float64(width)))
	colour := good
	if *fraction >= 0.9 {
		colour = warning
	}
	return colour(strings.Repeat("█", filled)) + faint(strings.Repeat("░", width-filled))
}

// sparkline draws the last values that fit, with the newest on the right. An absent value leaves a gap.
func sparkline(fractions []*float64, width int) string {
	levels, line := []rune("▁▂▃▄▅▆▇█"), []rune(strings.Repeat(" ", width))
	fractions = fractions[max(len(fractions)-width, 0):]
	for i, f := range fractions {
		if f != nil {
			line[width-len(fractions)+i] = levels[int(math.Round(min(max(*f, 0), 1)*7))]
		}
	}
	return trend(string(line))
}

// pad fills or cuts s to a width in terminal cells.
func pad(s string, width int) string {
	taken := widthOf(s)
	if taken > width {
		s = ansi.Truncate(s, width, "…")
		taken = ansi.StringWidth(s)
	}
	return s + strings.Repeat(" ", width-taken)
}

// widthOf is quick for plain ASCII, of which a usage report can have a million cells.
func widthOf(s string) int {
	if isPlain(s) {
		return len(s)
	}
	return ansi.StringWidth(s)
}

func isPlain(s string) bool {
	for i := range len(s) {
		if s[i] < ' ' || s[i] > '~' {
			return false
		}
	}
	return true
}

// Columns aligns the cells of rows. If width is not 0, the first column is shortened so that the lines fit in it.
func Columns(rows [][]string, width int) []string {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], widthOf(cell))
		}
	}
	if width > 0 {
		for _, w := range widths[1:] {
			width -= w + 2
		}
		widths[0] = min(widths[0], max(width, 16))
	}
	lines := make([]string, len(rows))
	var cells []string
	for r, row := range rows {
		cells = cells[:0]
		for i, cell := range row {
			cells = append(cells, pad(cell, widths[i]))
		}
		lines[r] = strings.TrimRight(strings.Join(cells, "  "), " ")
	}
	return lines
}

// table is Columns with the first row as a heading.
func table(rows [][]string, width int) []string {
	lines := Columns(rows, width)
	lines[0] = bold(lines[0])
	return lines
}
