package past

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/state/history"
)

// cell is a value with the name of its column.
type cell struct{ column, value string }

func text(column, value string) cell { return cell{column, CSVText(value)} }

// CSVText keeps a spreadsheet from taking a name for a formula. Where the decimal sign is a comma, one also begins a
// cell at each semicolon.
func CSVText(value string) string {
	cells := strings.Split(device.Text(value, device.MaxPath), ";")
	for i, cell := range cells {
		if start := strings.TrimLeft(strings.TrimSpace(cell), `" `); start != "" && strings.ContainsAny(start[:1], "=+-@") {
			cells[i] = "'" + cell
		}
	}
	return strings.Join(cells, ";")
}

func number(column string, value *float64) cell {
	if value == nil {
		return cell{column, ""}
	}
	return cell{column, strconv.FormatFloat(*value, 'f', -1, 64)}
}

func start(kind Kind, receiver string, at time.Time) []cell {
	return []cell{{"time", at.UTC().Format(time.RFC3339)}, {"kind", string(kind)}, text("receiver", receiver)}
}

func deviceCells(d *history.Device) []cell {
	var index *float64
	if d.Key != "" && d.Index >= 0 {
		index = new(float64(d.Index))
	}
	return []cell{number("gpu", index), text("hw_id", string(d.Key)), text("model", d.Model)}
}

func workloadCells(w *history.Workload, s history.Spent) []cell {
	return []cell{
		{"workload_kind", w.Kind.String()},
		text("workload", w.ID), text("user", w.User), text("namespace", w.Namespace),
		number("gpu_seconds", s.GPUTime), number("busy_seconds", s.BusyTime), number("energy_joules", s.Energy),
	}
}

func nameCells(w *history.Workload) []cell {
	return []cell{
		text("container_name", w.ContainerName), text("job_name", w.JobName), text("array_id", w.ArrayID),
		text("account", w.Account), text("partition", w.Partition),
	}
}

func (e Event) cells() []cell {
	var code, switchCode, count *float64
	var state, detail string
	if e.XID != nil {
		code, detail = new(float64(e.XID.Code)), e.XID.Detail
	}
	if e.SXID != nil {
		switchCode, detail = new(float64(e.SXID.Code)), e.SXID.Detail
	}
	var served []string
	for _, gpu := range e.NearestGPUs {
		served = append(served, string(gpu.Key))
	}
	if e.Count > 0 {
		count = new(float64(e.Count))
	}
	if e.State != nil {
		state = e.State.String()
	}
	return slices.Concat(start(Events, e.Receiver, e.Time), deviceCells(&e.Device), []cell{
		text("event", string(e.Kind)), number("xid", code), number("count", count),
		{"state", state},
		{"action", e.Advice()},
		text("detail", e.Detail()), text("kernel_log", detail), text("workloads", strings.Join(e.Workloads, " ")),
		number("sxid", switchCode), text("gpus", strings.Join(served, " ")),
	}, findingCells(e.Finding))
}

func findingCells(f *history.Finding) []cell {
	var kind, cause, since, ended string
	if f != nil {
		kind, cause, since, ended = f.Kind.String(), f.Cause.String(), f.Since.UTC().Format(time.RFC3339), strconv.FormatBool(f.Ended)
	}
	return []cell{{"finding", kind}, {"cause", cause}, {"finding_since", since}, {"finding_ended", ended}}
}

func (e End) cells() []cell {
	return slices.Concat(start(Workloads, e.Receiver, e.Time), workloadCells(&e.Workload, e.Spent), []cell{
		number("duration_seconds", &e.Seconds), number("memory_peak_bytes", e.PeakMemory), text("end_id", e.ID),
	}, nameCells(&e.Workload), []cell{
		number("stalled_seconds", e.Stalled), number("sm_utilization", e.SM), number("tensor_utilization", e.Tensor),
		number("flop_utilization", e.FLOP), text("bound", e.Bound),
	})
}

func (h Hour) cells() []cell {
	return slices.Concat(
		start(Totals, h.Receiver, h.Time), deviceCells(h.Device), workloadCells(h.Workload, h.Spent), nameCells(h.Workload))
}

func (s Sample) cells() []cell {
	return slices.Concat(start(Samples, s.Receiver, s.Time), deviceCells(&s.Device), []cell{
		number("utilization", s.Utilization), number("memory_bandwidth_utilization", s.Bandwidth),
		number("memory_used_bytes", s.MemoryUsed), number("power_watts", s.Power),
		number("temperature_celsius", s.Temperature), number("memory_temperature_celsius", s.MemoryTemperature),
		number("sm_clock_hertz", s.SMClock), number("clock_reasons", s.ClockReasons),
	})
}

type row interface{ cells() []cell }

// WriteCSV writes one table, with the columns of every kind that is wanted. A record leaves those of the others empty.
func (h *History) WriteCSV(w io.Writer) error {
	var columns []string
	for _, example := range []struct {
		kind Kind
		row
	}{
		{Events, Event{Event: &history.Event{}}},
		{Workloads, End{End: &history.End{}}},
		{Totals, Hour{Hour: &history.Hour{Workload: &history.Workload{}, Device: &history.Device{}}}},
		{Samples, Sample{Sample: &history.Sample{}}},
	} {
		for _, c := range example.cells() {
			if h.Query.Wants(example.kind) && !slices.Contains(columns, c.column) {
				columns = append(columns, c.column)
			}
		}
	}
	out := csv.NewWriter(w)
	_ = out.Write(columns) // Error has the first failure
	writeRows(out, columns, h.Events)
	writeRows(out, columns, h.Workloads)
	writeRows(out, columns, h.Totals)
	writeRows(out, columns, h.Samples)
	out.Flush()
	return out.Error()
}

func writeRows[R row](out *csv.Writer, columns []string, rows []R) {
	values := make([]string, len(columns))
	for _, r := range rows {
		for _, c := range r.cells() {
			values[slices.Index(columns, c.column)] = c.value
		}
		_ = out.Write(values) // Error has the first failure
	}
}
