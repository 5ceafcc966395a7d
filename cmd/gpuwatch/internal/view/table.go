package view

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/report"
)

// Table returns a whole report, with the GPUs grouped by model.
func Table(r *report.Report) string {
	lines := []string{fmt.Sprintf("%s  %s  mean of %.0f s  %s",
		bold(r.Host.Name), r.Time.Format(time.RFC3339), r.Period, driver(r))}
	lines = append(lines, host(&r.Host)...)
	var models []string
	for i := range r.GPUs {
		if model := name(r.GPUs[i].Name); !slices.Contains(models, model) {
			models = append(models, model)
		}
	}
	for _, model := range models {
		group := slices.DeleteFunc(slices.Clone(r.GPUs), func(g report.GPU) bool { return name(g.Name) != model })
		lines = append(append(lines, "", bold(fmt.Sprintf("%d x %s", len(group), model))), gpuTable(group)...)
	}
	return strings.Join(append(append(lines, ""), workloads(r, 0)...), "\n") + "\n"
}

func driver(r *report.Report) string {
	if r.Driver.State != "ok" {
		return alarm("driver " + r.Driver.State)
	}
	return "driver " + name(r.Driver.Version)
}

func host(h *report.Host) []string {
	lines := []string{fmt.Sprintf("CPU %s of %s logical (%s physical)  I/O wait %s  memory %s",
		percent(h.CPU), show(h.LogicalCPUs, "%.0f", 1), show(h.PhysicalCPUs, "%.0f", 1),
		percent(h.IOWait), memory(h.MemoryUsed, h.MemoryTotal))}
	const perLine = 12
	for first := 0; first < len(h.Cores); first += perLine {
		last := min(first+perLine, len(h.Cores))
		line := fmt.Appendf(nil, "%-14s", fmt.Sprintf("Cores %d-%d", first, last-1))
		for _, load := range h.Cores[first:last] {
			line = fmt.Appendf(line, "%5s", percent(load))
		}
		lines = append(lines, string(line))
	}
	for _, d := range h.Disks {
		lines = append(lines, fmt.Sprintf("Disk %s  read %s/s  write %s/s  busy %s",
			d.Name, size(d.Read), size(d.Written), percent(d.Busy)))
	}
	return lines
}

func gpuTable(gpus []report.GPU) []string {
	rows := [][]string{{"GPU", "HEALTH", "UTIL", "PEAK", "MEMORY", "TEMP", "POWER", "SM/MEM MHz", "FAN", "PCIe TX/RX", "THROTTLE", ""}}
	var notes []string
	for i := range gpus {
		g := &gpus[i]
		rows = append(rows, []string{
			strconv.Itoa(g.Index), Health(g.Health), percent(g.Utilization), percent(g.UtilizationPeak),
			memory(g.MemoryUsed, g.MemoryTotal), temperature(g), power(g), clocks(g), fans(g),
			withLimit(size(g.PCIeTransmit), size(g.PCIeReceive)), throttles(g), flags(g.Flags),
		})
		for position, m := range g.MIG {
			row := make([]string, len(rows[0]))
			row[0] = fmt.Sprint(migLabel(g, position), " ", name(m.Profile), " GI ", m.GPUInstance)
			row[2], row[4], row[len(row)-1] = percent(m.Utilization), memory(m.MemoryUsed, m.MemoryTotal), flags(m.Flags)
			rows = append(rows, row)
		}
		notes = append(notes, Conditions(g.Health, fmt.Sprint("GPU ", g.Index, " "))...)
	}
	return append(table(rows, 0), notes...)
}
