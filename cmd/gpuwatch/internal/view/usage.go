package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/usage"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// Usage returns a table of the rows and their total, under the lines of UsageSummary.
func Usage(r *usage.Report) string {
	// A column that no row has a value for says nothing, unless it was asked for.
	hidden := slices.Index(r.Columns, "name")
	if slices.ContainsFunc(r.Rows, func(row *usage.Row) bool { return hidden >= 0 && row.Values[hidden] != "" }) {
		hidden = -1
	}
	figures := newFigureColumns(r)
	rows := make([][]string, 0, len(r.Rows)+2)
	add := func(values []string, f *usage.Figures) {
		if hidden >= 0 {
			values = slices.Delete(values, hidden, hidden+1)
		}
		rows = append(rows, figures.appendCells(values, f))
	}
	add(strings.Split(strings.ToUpper(strings.Join(r.Columns, "\n")), "\n"), nil)
	for _, row := range r.Rows {
		add(usageValues(r.Columns, row, len(figures)), &row.Figures)
	}
	add(append([]string{"Total"}, make([]string, len(r.Columns)-1)...), &r.Total)
	lines := table(rows, 0)
	lines[len(lines)-1] = bold(lines[len(lines)-1])
	return strings.Join(slices.Concat(UsageSummary(r), []string{""}, lines, []string{""}), "\n")
}

// usageValues leaves room for more cells.
func usageValues(columns []string, row *usage.Row, room int) []string {
	values, labelled := make([]string, len(columns), len(columns)+room), !row.Unallocated
	for i, value := range row.Values {
		switch {
		case value == "" && !labelled:
			value, labelled = "(nobody)", true
		case columns[i] == "workload" && row.Values[i-1] == device.WorkloadContainer.String():
			value = shortID(value)
		}
		if !isPlain(value) {
			value = device.Text(value, device.MaxPath)
		}
		values[i] = cmp.Or(value, "-")
	}
	if !labelled {
		values[len(values)-1] += " (nobody)"
	}
	return values
}

// figureColumn is one column of numbers, which are aligned on the right.
type figureColumn struct {
	heading string
	of      func(*usage.Figures) *float64
	// An optional column is left out if no row has its figure. A ratio is shown in percent.
	optional, ratio bool
	digits          int
	width           int
}

type figureColumns []figureColumn

func newFigureColumns(r *usage.Report) figureColumns {
	columns := figureColumns{
		{heading: "GPU-HOURS", of: func(f *usage.Figures) *float64 { return &f.Hours }},
		{heading: "BUSY", of: func(f *usage.Figures) *float64 { return f.Busy }},
		{heading: "IDLE", of: func(f *usage.Figures) *float64 { return f.Idle }},
		{heading: "UNMEASURED", of: func(f *usage.Figures) *float64 { return f.Unmeasured }},
		{heading: "STALLED", of: func(f *usage.Figures) *float64 { return f.Stalled }, optional: true},
		{heading: "SM", of: func(f *usage.Figures) *float64 { return f.SM }, optional: true, ratio: true},
		{heading: "TENSOR", of: func(f *usage.Figures) *float64 { return f.Tensor }, optional: true, ratio: true},
		{heading: "FLOP", of: func(f *usage.Figures) *float64 { return f.FLOP }, optional: true, ratio: true},
		{heading: "kWh", of: func(f *usage.Figures) *float64 { return f.KWh }},
	}
	columns = slices.DeleteFunc(columns, func(c figureColumn) bool { return c.optional && c.of(&r.Total) == nil })
	if r.Priced {
		heading := strings.TrimSpace("COST " + r.Currency)
		columns = append(columns, figureColumn{heading: heading, of: func(f *usage.Figures) *float64 { return f.Cost }})
	}
	for i := range columns {
		c := &columns[i]
		// A short period would otherwise be all zeros.
		if c.digits = 2; r.Total.Hours < 1 {
			c.digits = 4
		}
		widest := &r.Total
		for _, row := range r.Rows { // a total may be unknown where a row's figure is not
			if value, most := c.of(&row.Figures), c.of(widest); value != nil && (most == nil || *value > *most) {
				widest = &row.Figures
			}
		}
		c.width = max(widthOf(c.heading), len(c.cell(widest)), len(absent))
	}
	return columns
}

func (c *figureColumn) cell(f *usage.Figures) string {
	if f == nil {
		return c.heading
	} else if value := c.of(f); value != nil && c.ratio {
		return percent(value)
	} else if value != nil {
		return strconv.FormatFloat(*value, 'f', c.digits, 64)
	}
	return absent
}

// appendCells appends the headings for nil.
func (columns figureColumns) appendCells(cells []string, f *usage.Figures) []string {
	for i := range columns {
		cell := columns[i].cell(f)
		cells = append(cells, strings.Repeat(" ", max(columns[i].width-widthOf(cell), 0))+cell)
	}
	return cells
}

// UsageSummary says what the period is, how much of it has no data, and which prices were used.
func UsageSummary(r *usage.Report) []string {
	lines := periodSummary(r)
	add := func(price float64, of string) {
		amount := strconv.FormatFloat(price, 'f', -1, 64)
		if _, decimals, _ := strings.Cut(amount, "."); len(decimals) < 2 {
			amount = strconv.FormatFloat(price, 'f', 2, 64)
		}
		lines = append(lines, fmt.Sprintf("%s costs %s.", of, strings.TrimSpace(amount+" "+r.Currency)))
	}
	for _, model := range slices.Sorted(maps.Keys(r.Prices.GPUHour)) {
		add(r.Prices.GPUHour[model], "A GPU-hour of "+cmp.Or(device.Text(model, device.MaxPath), "an unknown model"))
	}
	if r.Prices.KWh != nil {
		add(*r.Prices.KWh, "A kWh")
	}
	return lines
}

func periodSummary(r *usage.Report) []string {
	const layout, mostGaps = time.DateTime + " MST", 3
	lines, m := []string{"From " + r.From.Format(layout) + " up to " + r.To.Format(layout) + "."}, &r.Coverage
	switch {
	case m.GPUs == 0:
		return append(lines, "There is no data for this period.")
	case m.Ratio < 0.0005 && m.Hours < 0.05:
		return append(lines, fmt.Sprintf("There is data for all of it. GPUs: %d.", m.GPUs))
	}
	part := fmt.Sprintf("%.1f%%", 100*m.Ratio)
	if m.Ratio < 0.001 {
		part = "under 0.1%"
	} else if m.Ratio > 0.999 && m.Hours < float64(m.GPUs)*r.Seconds()/3600-1e-5 {
		part = "over 99.9%"
	}
	lines = append(lines, fmt.Sprintf("No data for %s of it, or %.2f GPU-hours. GPUs: %d.", part, m.Hours, m.GPUs))
	longest := slices.SortedStableFunc(slices.Values(m.Gaps), func(a, b usage.Period) int { return cmp.Compare(b.Seconds(), a.Seconds()) })
	for _, gap := range longest[:min(len(longest), mostGaps)] {
		if gap.Seconds() >= 1 {
			lines = append(lines, "  None from "+gap.From.Format(time.DateTime)+" to "+gap.To.Format(time.DateTime))
		}
	}
	if len(longest) > mostGaps {
		lines = append(lines, fmt.Sprintf("  Shorter gaps: %d; -o json lists them", len(longest)-mostGaps))
	}
	return lines
}
