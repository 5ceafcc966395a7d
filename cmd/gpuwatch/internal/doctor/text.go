package doctor

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/view"
)

// Text returns the diagnosis for a person. The outcome comes last, so that it is still on the screen after a long list.
func (d *Diagnosis) Text() string {
	var lines, verdicts []string
	for _, c := range d.Checks {
		mark := "FAIL"
		if c.OK {
			mark = "ok"
		} else if c.Optional {
			mark = "off"
		}
		lines = append(lines, checkLines(mark, c.Name, c.Detail, c.Fix)...)
	}
	for _, g := range d.GPUs {
		lines = append(lines, "", fmt.Sprintf("GPU %d  %s  %s", g.Index, g.Name, g.Key))
		lines = append(lines, readingLines(g.Readings)...)
		if g.Health != nil {
			verdicts = append(verdicts, view.Verdict(fmt.Sprint("GPU ", g.Index), g.Health)...)
		}
	}
	for _, p := range d.Ports {
		if p.Health != nil {
			verdicts = append(verdicts, view.Verdict("Port "+string(p.Key), p.Health)...)
		}
	}
	for _, part := range [][]string{d.portLines(), NoteLines(d.Notes), append(verdicts, "Outcome: "+string(d.Outcome))} {
		if len(part) > 0 {
			lines = slices.Concat(lines, []string{""}, part)
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

func checkLines(mark, name, detail, fix string) []string {
	lines := []string{fmt.Sprintf("%-4s  %-13s  %s", mark, name, detail)}
	if fix != "" {
		lines = append(lines, "      fix: "+fix)
	}
	return lines
}

// NoteLines returns the notes for a person.
func NoteLines(notes []Note) (lines []string) {
	for _, n := range notes {
		lines = append(lines, checkLines("note", n.Name, n.Detail, n.Fix)...)
	}
	return lines
}

func (d *Diagnosis) portLines() []string {
	if len(d.Ports) == 0 {
		return nil
	}
	rows := [][]string{{"PORT", "PCI BUS ID", "STATE", "RATE", "NEAREST GPUS"}}
	for _, p := range d.Ports {
		state, rate := "N/A", "N/A"
		if p.Up != nil {
			state = map[bool]string{true: "up", false: "down"}[*p.Up]
		}
		if p.Rate != nil {
			rate = fmt.Sprintf("%g Gb/s", *p.Rate*8/1e9)
		}
		var nearest []string
		for _, g := range d.GPUs {
			if slices.Contains(p.NearestGPUs, g.Key) {
				nearest = append(nearest, strconv.Itoa(g.Index))
			}
		}
		rows = append(rows, []string{string(p.Key), p.BusID, state, rate, strings.Join(nearest, ",")})
	}
	return view.Columns(rows, 0)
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
