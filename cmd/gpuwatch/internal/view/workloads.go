package view

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/report"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/usage"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
)

// migLabel names a MIG device by its GPU's index and its position there, as in 0.1.
func migLabel(g *report.GPU, position int) string { return fmt.Sprint(g.Index, ".", position) }

// workloads lists each workload with its processes. Over several devices, memory is the sum and utilization the mean.
func workloads(r *report.Report, width int) []string {
	labels := map[device.Key]string{}
	var unread []string // the devices whose processes could not be listed
	note := func(d *report.Device, label string, runsProcesses bool) {
		labels[d.Key] = label
		if runsProcesses && d.Processes == nil {
			unread = append(unread, label)
		}
	}
	for i := range r.GPUs {
		g := &r.GPUs[i]
		note(&g.Device, strconv.Itoa(g.Index), len(g.MIG) == 0)
		for position, m := range g.MIG {
			note(&m.Device, migLabel(g, position), true)
		}
	}
	var notes []string
	if len(unread) > 0 {
		notes = []string{warning("Workloads N/A on GPU " + ranges(unread) + ": run gpuwatch doctor.")}
	} else if len(r.Workloads) == 0 && len(r.GPUs) > 0 {
		notes = []string{"No workloads."}
	}
	if len(r.Workloads) == 0 {
		return notes
	}
	rows := [][]string{{"WORKLOAD / PID (INSIDE)", "GPU", "UTIL", "MEMORY", "CPU", "RSS", ""}}
	for _, w := range r.Workloads {
		var uses []report.Use
		var compute []*float64
		var quota []*int64
		for _, h := range w.Devices {
			uses, compute, quota = append(uses, h.Use), append(compute, h.ComputeLimit), append(quota, h.MemoryLimit)
		}
		on, utilization, used := combine(uses, labels)
		utilization, used = withLimit(utilization, percent(mean(compute))), withLimit(used, size(sum(quota)))
		rows = append(rows, []string{bold(title(&w)), on, utilization, used, "", "", flags(w.Flags)})
		for _, p := range w.Processes {
			pid, executable := strconv.Itoa(p.PID), name(p.Executable)
			if p.InnerPID != nil {
				pid += fmt.Sprintf(" (%d)", *p.InnerPID)
			}
			if p.Executable != nil && width > 0 && width < 120 {
				executable = path.Base(executable)
			}
			on, utilization, used := combine(p.Devices, labels)
			rows = append(rows, []string{"  " + pid + " " + executable, on, utilization, used, percent(p.CPU), size(p.Resident)})
		}
	}
	return append(notes, table(rows, width)...)
}

func title(w *report.Workload) string {
	id := w.ID
	switch w.Kind {
	case id: // such as "unknown", whose id is its kind
		return id
	case "container":
		id = shortID(id)
	}
	if known := usage.NameOf(w.ContainerName, w.JobName, w.ArrayID); known != "" && known != w.ID {
		id += " " + known
	}
	var payers []string
	if w.User != nil && *w.User != id {
		payers = append(payers, *w.User)
	}
	if w.Account != "" {
		payers = append(payers, "account "+w.Account)
	}
	if len(payers) > 0 {
		id += " (" + strings.Join(payers, ", ") + ")"
	}
	return w.Kind + " " + id
}

// shortID cuts a container's id to what Docker prints. An LXC container's is its name, which stays whole.
func shortID(id string) string {
	if strings.Trim(id, "0123456789abcdef") != "" {
		return id
	}
	return id[:min(len(id), 12)]
}

// combine returns the cells for the use of several devices: their labels, the mean utilization and the memory in all.
func combine(uses []report.Use, labels map[device.Key]string) (on, utilization, used string) {
	var names []string
	var loads []*float64
	var bytes []*int64
	for _, u := range uses {
		names, loads, bytes = append(names, labels[u.Key]), append(loads, u.Utilization), append(bytes, u.MemoryUsed)
	}
	return ranges(names), percent(mean(loads)), size(sum(bytes))
}

// ranges joins labels in a short form, as in 0-3,6. If that is still long, it only says how many there are.
func ranges(labels []string) string {
	value := func(label string) float64 {
		v, _ := strconv.ParseFloat(label, 64) // a label is a number
		return v
	}
	slices.SortFunc(labels, func(a, b string) int { return cmp.Compare(value(a), value(b)) })
	var parts []string
	for i := 0; i < len(labels); i++ {
		from := i
		for i+1 < len(labels) && !strings.Contains(labels[i]+labels[i+1], ".") && value(labels[i+1]) == value(labels[i])+1 {
			i++
		}
		parts = append(parts, strings.Join(slices.Compact([]string{labels[from], labels[i]}), "-"))
	}
	if text := strings.Join(parts, ","); len(text) <= 12 {
		return text
	}
	return fmt.Sprint(len(labels), " devices")
}

// sum returns nil unless every part is known.
func sum[N number](parts []*N) *N {
	if len(parts) == 0 || slices.Contains(parts, nil) {
		return nil
	}
	var total N
	for _, part := range parts {
		total += *part
	}
	return &total
}

func mean(parts []*float64) *float64 { return ratio(sum(parts), new(float64(len(parts)))) }
