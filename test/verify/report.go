package main

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"
)

type report struct {
	gpu        device
	calls      []call
	rows       []row
	batch      *batchFindings // nil if not probed
	recording  string         // the scenario that was written, if any
	overhead   *overhead      // nil if not measured
	unfinished bool
}

func (r report) differences() []string {
	var lines []string
	for _, row := range r.rows {
		if row.verdict() == differs {
			lines = append(lines, fmt.Sprintf("%s differs from %s (%s)", row.name(), row.against, row.load))
		}
	}
	if r.overhead != nil && r.overhead.verdict() == differs {
		lines = append(lines, "the throughput lost is over the target")
	}
	return lines
}

func (r report) status() int {
	switch {
	case len(r.differences()) > 0:
		return exitDiffers
	case r.overhead != nil && r.overhead.verdict() == inconclusive:
		return exitInconclusive
	}
	return exitAgrees
}

func (r report) print(out io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "%s, %s, driver %s\n\nREADING\tSTATUS\tDRIVER CALL\n", r.gpu.name, r.gpu.uuid, r.gpu.driver)
	for _, c := range r.calls {
		fmt.Fprintf(&text, "%s\t%s\t%.3f ms\n", c.Name, c.Status, 1000*c.Seconds)
	}
	text.WriteString("\nLOAD\tFIGURE\tUNIT\tCOLLECTOR\tEXPECTED\tFROM\tTOLERANCE\tRESULT\n")
	for _, row := range r.rows {
		fmt.Fprintf(&text, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n", row.load, row.name(), row.figure.unit,
			number(row.got), number(row.want), row.against, number(row.figure.tolerance.around(row.want)), row.verdict())
	}
	if r.batch != nil {
		fmt.Fprintf(&text, "\n%s", r.batch)
	}
	if r.recording != "" {
		fmt.Fprintf(&text, "\nThe driver's answers are in the scenario %s\n", r.recording)
	}
	if o := r.overhead; o != nil {
		fmt.Fprintf(&text, "\nThroughput lost: %.3f%% ± %.3f%% over %d pairs, target under %g%%: %s\n",
			100*o.loss, 100*o.noise, o.pairs, 100*lossTarget, o.verdict())
	} else {
		text.WriteString("\nThroughput lost: not measured\n")
	}
	for _, line := range r.differences() {
		fmt.Fprintln(&text, "FAIL:", line)
	}
	if !r.unfinished && r.status() == exitAgrees {
		text.WriteString("PASS\n")
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, text.String()); err != nil {
		return err
	}
	return table.Flush()
}

func number(value float64) string {
	if math.IsNaN(value) {
		return "N/A"
	}
	return strconv.FormatFloat(math.Round(10*value)/10, 'f', -1, 64)
}
