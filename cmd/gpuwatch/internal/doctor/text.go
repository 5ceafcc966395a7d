package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/view"
)

// Text returns the diagnosis for a person. The outcome comes last, so that it is still on the screen after a long list.
func (d *Diagnosis) Text() string {
	var lines, verdicts []string
	for _, c := range d.Checks {
		mark := "FAIL"
		if c.OK {
			mark = "ok  "
		} else if c.Optional {
			mark = "off "
		}
		lines = append(lines, fmt.Sprintf("%s  %-13s  %s", mark, c.Name, c.Detail))
		if c.Fix != "" {
			lines = append(lines, "      fix: "+c.Fix)
		}
	}
	for _, g := range d.GPUs {
		lines = append(lines, "", fmt.Sprintf("GPU %d  %s  %s", g.Index, g.Name, g.Key))
		lines = append(lines, readingLines(g.Readings)...)
		if g.Health != nil {
			verdicts = append(verdicts, fmt.Sprintf("GPU %d: %s", g.Index, view.Health(g.Health)))
			verdicts = append(verdicts, view.Conditions(g.Health, "  ")...)
		}
	}
	return strings.Join(slices.Concat(lines, []string{""}, verdicts, []string{"Outcome: " + string(d.Outcome), ""}), "\n")
}

// readingLines lays the readings out in two columns, followed by each different fix.
func readingLines(readings []Reading) []string {
	rows := make([][]string, (len(readings)+1)/2)
	var fixes []string
	for i, r := range readings {
		status := r.Status
		if r.Seconds != nil {
			status += fmt.Sprintf(" %.3f ms", *r.Seconds*1e3)
		}
		rows[i%len(rows)] = append(rows[i%len(rows)], "  "+r.Name, status)
		if fix := "  fix for " + r.Status + ": " + r.Fix; r.Fix != "" && !slices.Contains(fixes, fix) {
			fixes = append(fixes, fix)
		}
	}
	return append(view.Columns(rows, 0), fixes...)
}
