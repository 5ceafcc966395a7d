package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/otelcol-gpu/otelcol-gpu/internal/device"
	"github.com/otelcol-gpu/otelcol-gpu/internal/nvml"
)

const (
	scrapeTimeout = 5 * time.Second
	gibibyte      = 1 << 30
	absent        = "N/A"
)

// remedy says what to do about a state, given by its name.
func remedy(name string) string {
	for state := range device.DriverError + 1 {
		if state.String() == name {
			return nvml.Vendor{}.Remedy(state)
		}
	}
	return "The Collector's log gives the cause."
}

type summary struct {
	state   string
	devices []deviceRow
	series  int
}

// A deviceRow is a row of the table: a GPU, or a MIG device under its GPU's index.
type deviceRow struct {
	id, parent, name                                   string
	index, gpuInstance, computeInstance                int
	utilization, memory, power, temperature, processes string
}

type families map[string]*dto.MetricFamily

func scrape(ctx context.Context, url string) (summary, error) {
	ctx, cancel := context.WithTimeout(ctx, scrapeTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return summary{}, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return summary{}, err
	}
	defer func() { _ = response.Body.Close() }()
	return summarize(response.Body)
}

func summarize(exposition io.Reader) (summary, error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	parsed, err := parser.TextToMetricFamilies(exposition)
	if err != nil {
		return summary{}, err
	}
	f := families(parsed)

	var s summary
	for _, family := range f {
		s.series += len(family.GetMetric())
	}
	for _, m := range f["nvidia_gpu_driver_status"].GetMetric() {
		if m.GetGauge().GetValue() == 1 {
			s.state = label(m, "nvidia_gpu_driver_state")
		}
	}
	for _, info := range f["nvidia_gpu_info"].GetMetric() {
		s.devices = append(s.devices, f.device(info))
	}
	slices.SortFunc(s.devices, func(a, b deviceRow) int {
		return cmp.Or(cmp.Compare(a.index, b.index), cmp.Compare(a.parent, b.parent),
			cmp.Compare(a.gpuInstance, b.gpuInstance), cmp.Compare(a.computeInstance, b.computeInstance), cmp.Compare(a.id, b.id))
	})
	return s, nil
}

func (f families) device(info *dto.Metric) deviceRow {
	id := label(info, "hw_id")
	reading := func(metric, format string, scale float64, where ...string) string {
		for _, m := range f[metric].GetMetric() {
			if label(m, "hw_id") == id && (where == nil || label(m, where[0]) == where[1]) {
				return fmt.Sprintf(format, m.GetGauge().GetValue()*scale)
			}
		}
		return absent
	}
	d := deviceRow{
		id:              id,
		parent:          label(info, "hw_parent"),
		name:            cmp.Or(label(info, "hw_name"), id),
		index:           number(info, "nvidia_gpu_index"),
		gpuInstance:     number(info, "nvidia_gpu_mig_gpu_instance_id"),
		computeInstance: number(info, "nvidia_gpu_mig_compute_instance_id"),
		utilization:     reading("hw_gpu_utilization_ratio", "%.0f%%", 100, "hw_gpu_task", "general"),
		power:           reading("hw_power_watts", "%.0f W", 1),
		temperature:     reading("hw_temperature_celsius", "%.0f C", 1, "hw_sensor_location", "gpu"),
		processes:       reading("nvidia_gpu_process_count", "%.0f", 1),
	}
	memory := "hw_gpu_memory"
	if d.parent != "" {
		memory = "nvidia_gpu_mig_memory"
		d.name = "  MIG " + cmp.Or(label(info, "nvidia_gpu_mig_profile"), d.name)
	}
	d.memory = reading(memory+"_usage_bytes", "%.1f", 1.0/gibibyte) + " / " + reading(memory+"_limit_bytes", "%.1f", 1.0/gibibyte)
	return d
}

func label(m *dto.Metric, name string) string {
	for _, pair := range m.GetLabel() {
		if pair.GetName() == name {
			return pair.GetValue()
		}
	}
	return ""
}

// number is a label's value, or -1 if it has none.
func number(m *dto.Metric, name string) int {
	n, err := strconv.Atoi(label(m, name))
	if err != nil {
		return -1
	}
	return n
}

func (s summary) driverAbsent() bool {
	return s.state == "no_library" || s.state == "not_loaded"
}

func (s summary) String() string {
	var text strings.Builder
	if s.state != "ok" {
		fmt.Fprintf(&text, "Driver state: %s. %s\n", printable(s.state), remedy(s.state))
	}
	if len(s.devices) == 0 {
		return text.String() + "No GPUs are reported.\n"
	}
	rows := []string{"GPU\tNAME\tUTIL\tMEMORY (GiB)\tPOWER\tTEMP\tPROCS\n"}
	for _, d := range s.devices {
		index := absent
		if d.index >= 0 {
			index = strconv.Itoa(d.index)
		}
		rows = append(rows, strings.Join([]string{index, printable(d.name), d.utilization, d.memory, d.power, d.temperature, d.processes}, "\t")+"\n")
	}
	// Writing to a strings.Builder cannot fail.
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = io.WriteString(table, strings.Join(rows, ""))
	_ = table.Flush()
	return text.String()
}

// printable keeps text from the driver or the log from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}
