package view

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/report"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// gauge is a figure as text, in a long and a short form, with its fraction of the limit.
type gauge struct {
	label, text, short string
	fraction           *float64
}

const numGauges = 4

func gauges(g *report.GPU) [numGauges]gauge {
	var heat *float64
	if left := g.Headroom(); left != nil && g.Temperature != nil {
		heat = ratio(g.Temperature, new(*g.Temperature+*left))
	}
	return [...]gauge{
		{"util", percent(g.Utilization), percent(g.Utilization), g.Utilization},
		{"mem", memory(g.MemoryUsed, g.MemoryTotal), size(g.MemoryUsed), ratio(g.MemoryUsed, g.MemoryTotal)},
		{"temp", temperature(g), show(g.Temperature, "%.0fC", 1), heat},
		{"pwr", power(g), show(g.Power, "%.0fW", 1), ratio(g.Power, g.PowerLimit)},
	}
}

// trends holds the earlier fractions of each of a GPU's gauges, oldest first.
type trends [numGauges][]*float64

// panel draws everything about one GPU.
func panel(g *report.GPU, past *trends, width int) []string {
	const textWidth, wide = 13, 160
	facts := fmt.Sprintf("%s MHz  fan %s  PCIe tx %s rx %s  throttle %s",
		clocks(g), fans(g), size(g.PCIeTransmit), size(g.PCIeReceive), throttles(g))
	lines := []string{fmt.Sprintf("%s  %s  %s", bold(fmt.Sprintf("%-2d %s", g.Index, name(g.Name))), Health(g.Health), flags(g.Flags))}
	perLine := 2
	if width >= wide {
		perLine = numGauges
	}
	room := max((width-3)/perLine-textWidth-8, 2)
	for i, gauge := range gauges(g) {
		if i%perLine == 0 {
			lines = append(lines, "   ")
		}
		lines[len(lines)-1] += fmt.Sprintf("%-4s %s %s %s ",
			gauge.label, bar(gauge.fraction, room/2), pad(gauge.text, textWidth), sparkline(past[i], room-room/2))
	}
	if joined := lines[0] + "  " + facts; ansi.StringWidth(joined) <= width {
		lines[0] = joined
	} else {
		for line := range strings.SplitSeq(ansi.Wordwrap(facts, max(width-3, 20), ""), "\n") {
			lines = append(lines, "   "+line)
		}
	}
	lines = append(lines, Conditions(g.Health, "   ")...)
	return append(lines, migLines(g)...)
}

// migLines draws one line for each MIG device of a GPU.
func migLines(g *report.GPU) (lines []string) {
	for position, m := range g.MIG {
		lines = append(lines, fmt.Sprintf("   %-4s %-8s GI %-2d  util %s %-4s  mem %s %s  %s",
			migLabel(g, position), name(m.Profile), m.GPUInstance, bar(m.Utilization, 8), percent(m.Utilization),
			bar(ratio(m.MemoryUsed, m.MemoryTotal), 8), memory(m.MemoryUsed, m.MemoryTotal), flags(m.Flags)))
	}
	return lines
}

// summary draws one line for each GPU, for when the panels would fill the screen.
func summary(gpus []report.GPU, past map[device.Key]*trends, width int) []string {
	room := min(max((width-76)/numGauges, 3), 24)
	rows := [][]string{{"GPU", "HEALTH", "UTIL", "MEMORY", "TEMP", "POWER", ""}}
	for i := range gpus {
		g := &gpus[i]
		row := []string{fmt.Sprint(g.Index), Health(g.Health)}
		for i, gauge := range gauges(g) {
			if width < 120 {
				row = append(row, bar(gauge.fraction, room+1)+" "+gauge.short)
			} else {
				row = append(row, bar(gauge.fraction, room/2)+" "+sparkline(past[g.Key][i], room/2)+" "+gauge.text)
			}
		}
		rows = append(rows, append(row, flags(g.Flags)))
	}
	aligned := table(rows, 0)
	lines := aligned[:1:1]
	for i := range gpus {
		lines = append(lines, aligned[i+1])
		lines = append(lines, Conditions(gpus[i].Health, "   ")...)
		lines = append(lines, migLines(&gpus[i])...)
	}
	return lines
}
