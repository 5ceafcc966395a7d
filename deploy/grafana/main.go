// Command grafana prints dashboard.json. Run make dashboard after changing it.
//
//nolint:staticcheck // The SDK deprecates the classic dashboard schema, but older Grafanas import no other.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/cog/variants"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

// Label matchers for the dashboard's variables, and Grafana's names for units.
const (
	hosts  = `host_name=~"$host"`
	device = hosts + `, hw_id="$gpu"`
	ports  = hosts + `, hw_type="network"`

	fraction = "percentunit"
	number   = "short"
)

// The labels of a GPU's or a port's count of errors.
const (
	deviceError       = "host_name, hw_id, error_type"
	deviceErrorLegend = "{{host_name}} {{hw_id}} {{error_type}}"
)

var source = common.DataSourceRef{Type: new("prometheus"), Uid: new("${datasource}")}

func main() {
	board, err := build()
	if err != nil {
		log.Fatal(err)
	}
	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", "  ")
	if err := out.Encode(board); err != nil {
		log.Fatal(err)
	}
}

func build() (dashboard.Dashboard, error) {
	b := dashboard.NewDashboardBuilder("NVIDIA GPUs").
		Uid("otelcol-gpu").
		Description("GPUs, their links and their workloads, from otelcol-gpu. A measure that a GPU does not have shows no data.").
		Tags([]string{"gpu", "nvidia"}).
		Time("now-3h", "now").
		Refresh("1m").
		Tooltip(dashboard.DashboardCursorSyncCrosshair).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type("prometheus")).
		WithVariable(variable("host", "Host", "label_values(nvidia_gpu_driver_status, host_name)").Multi(true).IncludeAll(true).AllValue(".+")).
		WithVariable(variable("gpu", "GPU or MIG device", "label_values(nvidia_gpu_info{"+hosts+"}, hw_id)")).
		WithVariable(variable("job", "Job", "label_values(gpu_job_device:member:group, gpu_job)"))
	addFleet(b)
	addDevice(b)
	addNVLink(b)
	addPCIe(b)
	addPorts(b)
	addWorkloads(b)
	addJob(b)
	board, err := b.Build()
	for i, item := range board.Panels {
		if id := uint32(i + 1); item.Panel != nil {
			item.Panel.Id = &id
		} else {
			item.RowPanel.Id = id
		}
	}
	return board, err
}

const unallocated = "nvidia_gpu_unallocated_time_seconds_total"

func addFleet(b *dashboard.DashboardBuilder) {
	gpus := `nvidia_gpu_info{` + hosts + `, hw_parent=""}`
	byModel := func(aggregate, expr string) query {
		models := "group by (host_name, hw_id, hw_model) (nvidia_gpu_info{" + hosts + "})"
		return query{fmt.Sprintf("%s by (hw_model) (%s * on (host_name, hw_id) group_left (hw_model) %s)", aggregate, expr, models), "{{hw_model}}"}
	}
	b.WithRow(dashboard.NewRowBuilder("Fleet")).
		WithPanel(figure("GPUs", number, "count("+gpus+")")).
		WithPanel(figure("GPUs not healthy", number, `sum(hw_status{`+hosts+`, hw_type="gpu", hw_state!="ok"})`)).
		WithPanel(figure("Hosts with the driver down", number, `sum(nvidia_gpu_driver_status{`+hosts+`, nvidia_gpu_driver_state!~"ok|released"})`)).
		WithPanel(figure("Total power", "watt", `sum(hw_power_watts{`+hosts+`, hw_type="gpu"})`)).
		WithPanel(graph("GPUs by model", number, query{"count by (hw_model) (" + gpus + ")", "{{hw_model}}"})).
		WithPanel(graph("Busy GPUs by model", number, byModel("sum", rate("nvidia_gpu_busy_time_seconds_total", hosts))).
			Description("A MIG device counts as its share of a GPU. Before Hopper, work in MIG mode is not measured.")).
		WithPanel(graph("Memory in use by model", fraction, byModel("avg", series("hw_gpu_memory_utilization_ratio", hosts)))).
		WithPanel(graph("Power by model", "watt", byModel("sum", series("hw_power_watts", hosts)))).
		WithPanel(graph("Time throttled by model", fraction, byModel("avg", rate("nvidia_gpu_throttle_time_seconds_total", hosts))).
			Description("Includes the power cap, which is normal under load.")).
		WithPanel(graph("Least thermal margin by model", "celsius", byModel("min", margin(hosts)))).
		WithPanel(graph("Unallocated GPUs by model", number, byModel("sum", rate(unallocated, hosts))).
			Description("What no workload held, in GPUs.")).
		// An older Collector's conditions have no hw_type.
		WithPanel(faults("Faults", hosts+`, hw_type!="network"`).Span(16))
}

func addDevice(b *dashboard.DashboardBuilder) {
	now := func(metric, legend string) query { return query{series(metric, device), legend} }
	perSecond := func(metric, legend string) query { return query{rate(metric, device), legend} }
	gpuOrMIG := func(measure, legend string) query {
		return query{series("hw_gpu_memory_"+measure, device) + " or " + series("nvidia_gpu_mig_memory_"+measure, device), legend}
	}
	b.WithRow(dashboard.NewRowBuilder("One GPU: $gpu")).
		WithPanel(graph("Utilization", fraction, now("hw_gpu_utilization_ratio", "{{hw_gpu_task}}"), now("nvidia_gpu_utilization_peak_ratio", "peak"))).
		WithPanel(graph("Activity", fraction, now("nvidia_gpu_activity_ratio", "{{nvidia_gpu_engine}}")).Description("From Hopper on.")).
		WithPanel(graph("Memory", "bytes", gpuOrMIG("usage_bytes", "used"), gpuOrMIG("limit_bytes", "total"))).
		WithPanel(graph("Power", "watt", now("hw_power_watts", "draw"), now("nvidia_gpu_power_peak_watts", "peak"), now("nvidia_gpu_power_limit_watts", "limit"))).
		WithPanel(graph("Temperature", "celsius", now("hw_temperature_celsius", "{{hw_sensor_location}}"), query{margin(device), "margin"})).
		WithPanel(graph("Time throttled", fraction, perSecond("nvidia_gpu_throttle_reason_time_seconds_total", "{{nvidia_gpu_throttle_reason}}"))).
		WithPanel(graph("Clocks", "hertz", now("nvidia_gpu_clock_frequency_hertz", "{{nvidia_gpu_clock_domain}}"))).
		WithPanel(graph("Traffic", "Bps",
			now("nvidia_gpu_pcie_throughput_bytes_per_second", "PCIe {{network_io_direction}}"),
			perSecond("nvidia_gpu_nvlink_io_bytes_total", "NVLink {{network_io_direction}}"))).
		WithPanel(graph("XIDs so far", number, now("nvidia_gpu_xid_errors_total", "{{nvidia_gpu_xid_class}}")))
}

func addNVLink(b *dashboard.DashboardBuilder) {
	const (
		link       = "host_name, hw_id, nvidia_gpu_link_index"
		linkLegend = "{{host_name}} {{hw_id}} link {{nvidia_gpu_link_index}}"
		kindLegend = linkLegend + " {{error_type}}"
	)
	b.WithRow(dashboard.NewRowBuilder("NVLink and NVSwitch")).
		WithPanel(graph("NVLinks down", number,
			query{"max by (" + link + ") (1 - " + series("nvidia_gpu_nvlink_link_up", hosts) + ")", linkLegend}).
			Description("1 while a link that should be up is down. A link that has never failed is not shown.")).
		WithPanel(errorCounts("NVLink errors so far", "nvidia_gpu_nvlink_link_errors_total", hosts, link+", error_type", kindLegend)).
		WithPanel(graph("NVLink bit error ratio", "sci",
			largest(link+", error_type", series("nvidia_gpu_nvlink_link_bit_error_ratio", hosts), kindLegend)).
			ScaleDistribution(common.NewScaleDistributionConfigBuilder().Type(common.ScaleDistributionLog).Log(10)).
			Description("The 20 highest. From Blackwell on, and only above 0.")).
		WithPanel(graph("NVLinks of $gpu", number, query{series("nvidia_gpu_nvlink_count", device), "{{nvidia_gpu_link_state}}"}).
			Description("Links can be down by design, as on a card with no bridge.")).
		WithPanel(errorCounts("NVSwitch SXids so far", "nvidia_gpu_nvswitch_errors_total", hosts,
			"host_name, nvidia_gpu_nvswitch_bus_id, nvidia_gpu_sxid_severity",
			"{{host_name}} {{nvidia_gpu_nvswitch_bus_id}} {{nvidia_gpu_sxid_severity}}")).
		WithPanel(errorCounts("C2C errors so far", "nvidia_gpu_c2c_errors_total", hosts, deviceError, deviceErrorLegend))
}

func addPCIe(b *dashboard.DashboardBuilder) {
	b.WithRow(dashboard.NewRowBuilder("PCIe")).
		WithPanel(graph("PCIe link of $gpu", number,
			query{series("nvidia_gpu_pcie_link_generation", device), "generation, {{nvidia_gpu_link_bound}}"},
			query{series("nvidia_gpu_pcie_link_width", device), "lanes, {{nvidia_gpu_link_bound}}"}).
			Description("An idle GPU may slow its link, and a slot may have fewer lanes than the GPU. Neither is a fault.")).
		// A link also enters recovery whenever it changes speed, which would crowd out the errors.
		WithPanel(errorCounts("PCIe errors at GPUs so far", "nvidia_gpu_pcie_errors_total", hosts+`, error_type!="recovery"`,
			deviceError, deviceErrorLegend)).
		WithPanel(errorCounts("PCIe errors in the kernel (AER) so far", "nvidia_gpu_pcie_aer_errors_total", hosts,
			"host_name, nvidia_gpu_pcie_address, error_type", "{{host_name}} {{nvidia_gpu_pcie_address}} {{error_type}}"))
}

func addPorts(b *dashboard.DashboardBuilder) {
	up, speed := series("hw_network_up", hosts), series("hw_network_bandwidth_limit_bytes_per_second", hosts)
	traffic := rate("hw_network_io_bytes_total", hosts)
	b.WithRow(dashboard.NewRowBuilder("Network ports")).
		WithPanel(figure("Ports up", number, "sum("+up+")").Span(12)).
		WithPanel(figure("Ports not healthy", number, "sum("+series("hw_status", ports+`, hw_state!="ok"`)+")").Span(12)).
		WithPanel(graph("Ports by speed", number,
			query{`count_values("gbps", 8 * ` + speed + " / 1e9 and on (host_name, hw_id) " + up + " == 1)", "{{gbps}} Gb/s"}).
			Description("Those that are up.")).
		WithPanel(graph("Port traffic", "Bps",
			largest("host_name, hw_id, network_io_direction", traffic, "{{host_name}} {{hw_id}} {{network_io_direction}}")).
			Description("The 20 highest.")).
		WithPanel(errorCounts("Port errors so far", "hw_errors_total", ports, deviceError, deviceErrorLegend)).
		WithPanel(faults("Faults of ports", ports).Span(24))
}

func addWorkloads(b *dashboard.DashboardBuilder) {
	const (
		held   = "nvidia_gpu_workload_gpu_time_seconds_total"
		busy   = "nvidia_gpu_workload_busy_time_seconds_total"
		energy = "nvidia_gpu_workload_energy_joules_total"
		memory = "nvidia_gpu_workload_memory_usage_bytes"
		// A service is one workload for each user.
		workload = "nvidia_gpu_workload_kind, nvidia_gpu_workload_id, user_name"
	)
	top := func(expr string) query {
		return query{"topk(20, sum by (" + workload + ") (" + expr + "))", "{{nvidia_gpu_workload_kind}} {{nvidia_gpu_workload_id}} {{user_name}}"}
	}
	// This is the query of docs/workloads.md: the last value, less the last before the range if there is one.
	hoursBy := func(metric, label string) string {
		// A job's account, or its owner, can come later than its first points. Only the label in question may tell series apart.
		apart := "host_name, hw_id, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, nvidia_gpu_workload_since"
		if label != "host_name" {
			apart += ", " + label
		}
		last := func(window string) string {
			return fmt.Sprintf("max by (%s) (last_over_time(%s%s))", apart, series(metric, hosts+", "+label+`!="", nvidia_gpu_workload_since!=""`), window)
		}
		return fmt.Sprintf("topk(20, sum by (%s) (%s - %s or %[2]s) / 3600)", label, last("[$__range]"), last("[1d] offset $__range"))
	}
	quota := series(memory, hosts) + " / ignoring (nvidia_gpu_quota_source) " + series("nvidia_gpu_workload_memory_limit_bytes", hosts)
	// Busy time has no points while it cannot be measured, so a window in which it lacks more than one is left out.
	idle := fmt.Sprintf("sum_over_time((clamp_min(increase(%[1]s) - increase(%[2]s), 0) unless count_over_time(%[1]s) - count_over_time(%[2]s) > 1)[$__range:5m])",
		series(held, hosts)+"[5m]", series(busy, hosts)+"[5m]")
	b.WithRow(dashboard.NewRowBuilder("Workloads: the 20 largest")).
		WithPanel(graph("GPUs held", number, top(rate(held, hosts))).Description("A holder has the share that its scheduler gave it.")).
		WithPanel(graph("GPUs kept busy", number, top(rate(busy, hosts))).Description("By the busiest engine, video included.")).
		WithPanel(graph("Memory held", "bytes", top(series(memory, hosts)))).
		WithPanel(graph("Power drawn", "watt", top(rate(energy, hosts))).Description("An estimate on a shared GPU.")).
		WithPanel(list("GPU-hours held without work", number, top(idle).expr+" / 3600").
			Description("In windows of five minutes, without those in which the work was not measured.")).
		WithPanel(list("Memory against quota", fraction, "topk(20, max by ("+workload+") ("+quota+"))")).
		WithPanel(list("GPU-hours by namespace", number, hoursBy(held, "k8s_namespace_name")).Span(12)).
		WithPanel(list("GPU-hours by user", number, hoursBy(held, "user_name")).Span(12)).
		WithPanel(list("GPU-hours by Slurm account", number, hoursBy(held, "slurm_account"))).
		WithPanel(list("GPU-hours by Slurm partition", number, hoursBy(held, "slurm_partition"))).
		WithPanel(list("GPU-hours that nobody held, by host", number, hoursBy(unallocated, "host_name")))
}

type query struct{ expr, legend string }

func series(metric, matchers string) string { return metric + "{" + matchers + "}" }

func rate(metric, matchers string) string {
	return "rate(" + series(metric, matchers) + "[$__rate_interval])"
}

// largest is the 20 largest series of an expression.
func largest(labels, expr, legend string) query {
	return query{"topk(20, max by (" + labels + ") (" + expr + "))", legend}
}

// errorCounts shows totals, since a rate misses the errors with which a series begins, and these begin at their first.
func errorCounts(title, metric, matchers, labels, legend string) *timeseries.PanelBuilder {
	return graph(title, number, largest(labels, series(metric, matchers)+" > 0", legend)).
		Description("The 20 highest counts above 0. A line that rises has new errors, and a flat one only old errors.")
}

func faults(title, matchers string) *table.PanelBuilder {
	const labels = "host_name, hw_id, nvidia_gpu_condition, nvidia_gpu_action"
	return list(title, number, "max by ("+labels+") ("+series("nvidia_gpu_health_condition", matchers)+") == 1")
}

// margin is the degrees left before slowdown. Older GPUs give only the limit.
func margin(matchers string) string {
	return fmt.Sprintf("(%s or on (host_name, hw_id) min by (host_name, hw_id) (%s - ignoring (hw_limit_type) %s))",
		series("nvidia_gpu_temperature_margin_celsius", matchers),
		series("hw_temperature_limit_celsius", matchers+`, hw_limit_type="high.degraded"`),
		series("hw_temperature_celsius", matchers))
}

func variable(name, label, values string) *dashboard.QueryVariableBuilder {
	return dashboard.NewQueryVariableBuilder(name).Label(label).Datasource(source).
		Query(dashboard.StringOrMap{String: &values}).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged).
		Sort(dashboard.VariableSortAlphabeticalAsc)
}

func graph(title, unit string, queries ...query) *timeseries.PanelBuilder {
	var targets []cog.Builder[variants.Dataquery]
	for i, q := range queries {
		targets = append(targets, prometheus.NewDataqueryBuilder().RefId(refID(i)).Expr(q.expr).LegendFormat(q.legend).Range())
	}
	return timeseries.NewPanelBuilder().Title(title).Unit(unit).Datasource(source).Span(8).Height(8).Targets(targets).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom)).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending))
}

func refID(index int) string { return string(rune('A' + index)) }

func instant(expr string) *prometheus.DataqueryBuilder {
	return prometheus.NewDataqueryBuilder().RefId("A").Expr(expr).Instant()
}

func figure(title, unit, expr string) *stat.PanelBuilder {
	return stat.NewPanelBuilder().Title(title).Unit(unit).Datasource(source).Span(6).Height(4).WithTarget(instant(expr)).
		ColorMode(common.BigValueColorModeNone).
		ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"}))
}

var withoutTime = dashboard.DataTransformerConfig{Id: "organize", Options: map[string]map[string]bool{"excludeByName": {"Time": true}}}

func list(title, unit, expr string) *table.PanelBuilder {
	// The unit is for the value alone: a Slurm job's id would be read as a number too.
	return table.NewPanelBuilder().Title(title).Datasource(source).Span(8).Height(8).
		WithTarget(instant(expr).Format(prometheus.PromQueryFormatTable)).
		WithTransformation(withoutTime).
		OverrideByName("Value", []dashboard.DynamicConfigValue{{Id: "unit", Value: unit}})
}
