package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/past"
	"github.com/otelcol-gpu/otelcol-gpu/cmd/gpuwatch/internal/report"
	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state/history"
)

// overviewRows is how many rows of each kind are shown if the user has chosen no kind.
const overviewRows = 20

// History returns a table of each kind of record. The events come last, so that they are still on the screen.
func History(h *past.History) string {
	events := h.Events
	if len(h.Query.Kinds) == 0 {
		events = gravestEvents(events)
	}
	lines := slices.Concat(
		section(h, past.Totals, "Hourly totals", h.Totals, len(h.Totals), hourRow,
			"HOUR", "WORKLOAD", "GPU", "GPU TIME", "BUSY", "ENERGY"),
		section(h, past.Workloads, "Ended workloads", h.Workloads, len(h.Workloads), endRow,
			"ENDED", "WORKLOAD", "RAN", "GPU TIME", "BUSY", "ENERGY", "PEAK MEMORY", "STALLED", "SM", "TENSOR", "FLOP", "BOUND"),
		section(h, past.Samples, "Samples before a verdict got worse", h.Samples, len(h.Samples), sampleRow,
			"TIME", "GPU", "UTIL", "BANDWIDTH", "MEMORY", "POWER", "TEMP", "MEMORY TEMP", "SM MHz", "CLOCK REASONS"),
		section(h, past.Events, "Events", events, len(h.Events), eventRow,
			"TIME", "GPU", "EVENT", "DETAIL"),
	)
	if len(lines) == 0 {
		return "Nothing has been recorded that matches.\n"
	}
	return strings.Join(append(lines, faint("Times are in "+time.Now().Format("MST (-07:00)")+"."), ""), "\n")
}

// gravestEvents leaves out the oldest of the minor events, so that a storm of those does not hide a fault in the overview.
func gravestEvents(all []past.Event) []past.Event {
	surplus := len(all) - overviewRows
	return slices.DeleteFunc(slices.Clone(all), func(e past.Event) bool {
		isMinor := e.XID != nil && e.XID.Class != device.XIDFatal || e.SXID != nil && !e.SXID.Fatal || e.Device.Parent != ""
		isMinor = isMinor || e.Finding != nil
		if isMinor {
			surplus--
		}
		return isMinor && surplus >= 0
	})
}

// section returns no lines if there are no records. A row has the receiver as its first cell.
func section[R any](
	h *past.History, kind past.Kind, heading string, records []R, count int, row func(R) []string, columns ...string,
) []string {
	if len(records) == 0 {
		return nil
	}
	if heading = bold(heading); len(h.Query.Kinds) == 0 && count > overviewRows {
		records = records[len(records)-overviewRows:]
		heading += fmt.Sprintf(" (%d of %d; --kind %s shows all)", overviewRows, count, kind)
	}
	rows := [][]string{append([]string{"RECEIVER"}, columns...)}
	for _, record := range records {
		rows = append(rows, row(record))
	}
	rows = withoutEmptyColumns(rows, "STALLED", "SM", "TENSOR", "FLOP", "BOUND")
	for i := range rows {
		for j, cell := range rows[i] {
			rows[i][j] = device.Text(cell, device.MaxPath)
		}
		if len(h.Receivers) == 1 {
			rows[i] = rows[i][1:]
		}
	}
	return slices.Concat([]string{heading}, table(rows, 0), []string{""})
}

// withoutEmptyColumns leaves out each of these columns if no row has a value in it. The first row has the headings.
func withoutEmptyColumns(rows [][]string, headings ...string) [][]string {
	for _, heading := range headings {
		at := slices.Index(rows[0], heading)
		if at < 0 || slices.ContainsFunc(rows[1:], func(row []string) bool { return row[at] != absent }) {
			continue
		}
		for i := range rows {
			rows[i] = slices.Delete(rows[i], at, at+1)
		}
	}
	return rows
}

func eventRow(e past.Event) []string {
	detail := e.Detail()
	if advice := e.Advice(); advice != "" {
		detail += "; action: " + advice
	}
	if len(e.NearestGPUs) > 0 {
		var served []string
		for i := range e.NearestGPUs {
			served = append(served, deviceLabel(&e.NearestGPUs[i]))
		}
		detail += "; GPUs: " + strings.Join(served, ", ")
	}
	if len(e.Workloads) > 0 {
		detail += "; workloads: " + strings.Join(e.Workloads, ", ")
	}
	return []string{e.Receiver, moment(e.Time), deviceLabel(&e.Device), string(e.Kind), detail}
}

func endRow(e past.End) []string {
	return slices.Concat([]string{e.Receiver, moment(e.Time), workloadLabel(&e.Workload), span(&e.Seconds)},
		spentCells(e.Spent), []string{
			byteSize(e.PeakMemory), span(e.Stalled), percent(e.SM), percent(e.Tensor), percent(e.FLOP), cmp.Or(e.Bound, absent),
		})
}

func hourRow(h past.Hour) []string {
	hour := h.Time.Local().Format("2006-01-02 15:04")
	return append([]string{h.Receiver, hour, workloadLabel(h.Workload), deviceLabel(h.Device)}, spentCells(h.Spent)...)
}

func sampleRow(s past.Sample) []string {
	reasons := absent
	if s.ClockReasons != nil {
		reasons = fmt.Sprintf("%#x", uint64(*s.ClockReasons))
	}
	return []string{
		s.Receiver, moment(s.Time), deviceLabel(&s.Device), percent(s.Utilization), percent(s.Bandwidth), byteSize(s.MemoryUsed),
		show(s.Power, "%.0fW", 1), show(s.Temperature, "%.0fC", 1), show(s.MemoryTemperature, "%.0fC", 1),
		show(s.SMClock, "%.0f", 1e6), reasons,
	}
}

func spentCells(s history.Spent) []string {
	const wattHour = 3600
	energy := show(s.Energy, "%.1f Wh", wattHour)
	if s.Energy != nil && *s.Energy >= 1000*wattHour {
		energy = show(s.Energy, "%.2f kWh", 1000*wattHour)
	}
	return []string{span(s.GPUTime), span(s.BusyTime), energy}
}

func moment(t time.Time) string { return t.Local().Format(time.DateTime) }

// span formats a number of seconds, as in 1h2m3s.
func span(seconds *float64) string {
	if seconds == nil {
		return absent
	}
	return time.Duration(*seconds * float64(time.Second)).Round(time.Second).String()
}

func byteSize(v *float64) string {
	if v == nil {
		return absent
	}
	return size(new(int64(*v)))
}

// deviceLabel is the index that the GPU had then, or its hw.id if it had none.
func deviceLabel(d *history.Device) string {
	if d.Index < 0 || d.Key == "" {
		return cmp.Or(string(d.Key), absent)
	}
	return strings.TrimSpace(strconv.Itoa(d.Index) + " " + d.Profile)
}

func workloadLabel(w *history.Workload) string {
	shown := report.Workload{Kind: w.Kind.String(), ID: w.ID, Names: report.NamesOf(w.Identity())}
	if w.User != "" {
		shown.User = &w.User
	}
	return title(&shown)
}
