package bundle

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/doctor"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/view"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// summary is the page that a person reads first, and can paste into a ticket.
func (b *Bundle) summary() []string {
	lines := []string{fmt.Sprintf("Made by gpuwatch %s at %s.", b.Version, b.Time.Format(time.RFC3339))}
	if !b.Since.IsZero() {
		lines = append(lines, "The history and the kernel's lines are from "+b.Since.Format(time.RFC3339)+" on.")
	}
	if b.Names {
		lines = append(lines, "It names the host, users, workloads and processes.")
	} else {
		lines = append(lines, "It names no user, workload or process.")
	}
	var missing []string
	for _, m := range b.Missing {
		missing = append(missing, m.What+": "+m.Why)
	}
	lines = slices.Concat(lines, section("Missing", missing), section("Verdicts", b.verdictLines()), section("Machine", b.machineLines()))
	for i := range b.GPUs {
		lines = append(lines, section(b.GPUs[i].title, b.GPUs[i].lines())...)
	}
	for _, a := range b.Adapters {
		lines = append(lines, section("Adapter "+a.Name, append(factLines(a.Facts), factLine("pci_bus_id", a.BusID)...))...)
	}
	lines = slices.Concat(lines, section("Notes", doctor.NoteLines(b.Notes)), section("Records", b.recordLines()))
	for i, line := range lines {
		lines[i] = device.Text(ansi.Strip(line), device.MaxPath)
	}
	return lines
}

func section(heading string, body []string) (lines []string) {
	if len(body) > 0 {
		lines = []string{"", heading}
	}
	for _, line := range body {
		lines = append(lines, "  "+line)
	}
	return lines
}

func (b *Bundle) verdictLines() (lines []string) {
	for i := range b.GPUs {
		lines = append(lines, view.Verdict(b.GPUs[i].title, b.GPUs[i].Health)...)
	}
	for _, p := range b.Ports {
		if p.Health != nil {
			lines = append(lines, view.Verdict("Port "+string(p.Key), p.Health)...)
		}
	}
	return lines
}

func (b *Bundle) machineLines() []string {
	if b.Driver == nil {
		return factLines(b.Machine)
	}
	return slices.Concat(
		factLines(b.Machine), factLine("driver", strings.TrimSpace(b.Driver.Version+" ("+b.Driver.State.String()+")")),
		factLine("gpu_count", number(b.Driver.GPUs)), factLine("gpu_count_on_pci_bus", number(b.Driver.OnBus)),
	)
}

func number(n *int) string {
	if n == nil {
		return ""
	}
	return strconv.Itoa(*n)
}

func (g *GPU) lines() []string {
	var source string
	if g.Remembered {
		source = " (as the Collector last read it)"
	}
	counts := map[string]string{}
	for name, count := range g.LifetimeErrors {
		if value, plain := count.(float64); plain {
			counts[name] = strconv.FormatFloat(value, 'f', -1, 64)
		}
	}
	return slices.Concat(
		factLine("name", g.Name), factLine("serial", g.Serial+source), factLine("part_number", g.PartNumber),
		factLine("pci_bus_id", g.BusID), factLine("module_id", number(g.Module)), factLines(g.Firmware), factLines(counts),
	)
}

func (b *Bundle) recordLines() (lines []string) {
	if b.history != nil {
		lines = append(factLine("events.json", fmt.Sprint(len(b.history.Events), " events")),
			factLine("samples.csv", fmt.Sprint(len(b.history.Samples), " samples from before a verdict got worse"))...)
	}
	if b.hasKernelLog {
		lines = append(lines, factLine("kernel.log", fmt.Sprint(len(b.kernelLog), " lines of this boot"))...)
	}
	return lines
}

// factLine returns no line for a fact that is not known.
func factLine(name, value string) []string {
	if value == "" {
		return nil
	}
	return []string{fmt.Sprintf("%-24s %s", name, value)}
}

func factLines(facts map[string]string) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(facts)) {
		lines = append(lines, factLine(name, facts[name])...)
	}
	return lines
}
