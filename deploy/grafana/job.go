//nolint:staticcheck // As in main.go.
package main

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/table"
)

// job does not go by $host, so that a job is always shown whole.
const job = `gpu_job="$job"`

// A jobMeasure is a column of the job's table, and a graph.
type jobMeasure struct{ name, unit, selector string }

var jobMeasures = []jobMeasure{
	{"Utilization", fraction, `hw_gpu_utilization_ratio{hw_gpu_task="general"}`},
	{"SM activity", fraction, `nvidia_gpu_activity_ratio{nvidia_gpu_engine="sm"}`},
	{"Tensor activity", fraction, `nvidia_gpu_activity_ratio{nvidia_gpu_engine="tensor"}`},
	{"FLOP utilization", fraction, "nvidia_gpu_flop_utilization_ratio"},
	{"SM clock", "hertz", `nvidia_gpu_clock_frequency_hertz{nvidia_gpu_clock_domain="sm"}`},
	{"Power", "watt", `hw_power_watts{hw_type="gpu"}`},
	{"Temperature", "celsius", `hw_temperature_celsius{hw_sensor_location="gpu"}`},
}

func (m jobMeasure) expr() string {
	return fmt.Sprintf("max by (host_name, hw_id) (%s and on (host_name, hw_id) %s)", m.selector, series("gpu_job_device:member:group", job))
}

// addJob is the one row that needs recording.yml, which says what a job's GPUs are.
func addJob(b *dashboard.DashboardBuilder) {
	const (
		gpuLegend = "{{host_name}} {{hw_id}}"
		suspect   = "host_name, hw_id, nvidia_gpu_finding_cause"
	)
	named := func(title, rule string) *table.PanelBuilder {
		return list(title, number, "group by ("+suspect+") ("+series(rule, job)+")").Span(12).Height(4)
	}
	findings := "group by (nvidia_gpu_finding, " + suspect + ") (" + series("gpu_job_node:finding:group", job) + ")"
	b.WithRow(dashboard.NewRowBuilder("One job: $job")).
		WithPanel(named("Likely cause of the stall", "gpu_job:stall_cause:group").
			Description("Empty unless the whole job is stalled and one node or GPU stands out.")).
		WithPanel(named("Slow GPUs", "gpu_job_device:straggler:group")).
		WithPanel(sideBySide())
	for _, m := range jobMeasures {
		b.WithPanel(graph(m.name+" by GPU", m.unit, query{m.expr(), gpuLegend}))
	}
	b.WithPanel(graph("Findings", number,
		query{findings, "{{nvidia_gpu_finding}} ({{nvidia_gpu_finding_cause}}) " + gpuLegend},
		query{"group(" + series("gpu_job:stalled:count", job) + ")", "the whole job is stalled"}).
		Description("1 while a finding holds.").Span(16))
}

// sideBySide has a row for each GPU and a column for each measure.
func sideBySide() *table.PanelBuilder {
	panel := table.NewPanelBuilder().Title("GPUs side by side").Datasource(source).Span(24).Height(12).
		Description("The readings of the whole device, with any other work on it. Activity and FLOP utilization are from Hopper on.").
		WithTransformation(dashboard.DataTransformerConfig{Id: "merge", Options: map[string]any{}}).
		WithTransformation(withoutTime)
	for i, m := range jobMeasures {
		panel.WithTarget(instant(m.expr()).RefId(refID(i)).Format(prometheus.PromQueryFormatTable)).
			OverrideByName("Value #"+refID(i), []dashboard.DynamicConfigValue{{Id: "displayName", Value: m.name}, {Id: "unit", Value: m.unit}})
	}
	return panel
}
