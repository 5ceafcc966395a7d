# promtool test rules deploy/prometheus/links_test.yml
# The alerts on drains, switches and ports. *firing counts all that fire now, and *ever all that have fired.
rule_files: [recording.yml, alerts.yml]
evaluation_interval: 1m
group_eval_order: [gpu-saturation, gpu-workloads, gpu-links, gpu-jobs, gpu-health, gpu-fabric, gpu-limits, gpu-holders, gpu-progress]

tests:
  - name: a healthy node with old counts and cleared conditions, across a restart, a rollout and an outage of two hours
    input_series:
      - {series: 'nvidia_gpu_driver_status{host_name="a", nvidia_gpu_driver_state="ok", instance="old"}', values: 1x19 stale _x2 1x20 stale}
      - {series: 'nvidia_gpu_driver_status{host_name="a", nvidia_gpu_driver_state="ok", instance="new"}', values: _x45 1x14 stale _x119 1x30}
      - {series: 'nvidia_gpu_nvswitch_errors_total{host_name="a", nvidia_gpu_nvswitch_bus_id="84", nvidia_gpu_sxid_severity="fatal", instance="old"}', values: 1x19 stale _x2 1x20 stale}
      - {series: 'nvidia_gpu_nvswitch_errors_total{host_name="a", nvidia_gpu_nvswitch_bus_id="84", nvidia_gpu_sxid_severity="fatal", instance="new"}', values: _x45 1x14 stale _x119 1x30}
      - {series: 'nvidia_gpu_nvswitch_errors_total{host_name="a", nvidia_gpu_nvswitch_bus_id="84", nvidia_gpu_sxid_severity="non_fatal", instance="old"}', values: 7x19 stale _x2 7x20 stale}
      - {series: 'nvidia_gpu_nvswitch_errors_total{host_name="a", nvidia_gpu_nvswitch_bus_id="84", nvidia_gpu_sxid_severity="non_fatal", instance="new"}', values: _x45 7x14 stale _x119 7x30}
      - {series: 'nvidia_gpu_health_condition{host_name="a", hw_id="GPU-0", hw_type="gpu", nvidia_gpu_condition="nvswitch_fault", nvidia_gpu_action="reboot_node"}', values: 0x210}
      - {series: 'nvidia_gpu_health_condition{host_name="a", hw_id="GPU-0", hw_type="gpu", nvidia_gpu_condition="nvlink_down", nvidia_gpu_action="reset_gpu"}', values: 0x210}
      - {series: 'nvidia_gpu_health_condition{host_name="a", hw_id="mlx5_0:1", hw_type="network", nvidia_gpu_condition="port_down", nvidia_gpu_action="check_network"}', values: 0x210}
      - {series: 'hw_status{host_name="a", hw_id="mlx5_0:1", hw_type="network", hw_state="ok"}', values: 1x210}
      - {series: 'hw_status{host_name="a", hw_id="mlx5_0:1", hw_type="network", hw_state="degraded"}', values: 0x210}
      - {series: 'hw_network_up{host_name="a", hw_id="mlx5_0:1"}', values: 1x210}
      - {series: 'hw_network_up{host_name="a", hw_id="mlx5_1:1"}', values: 0x210}
    promql_expr_test:
      - {eval_time: 210m, expr: &ever 'count by (alertname) (count_over_time(ALERTS{alertstate="firing"}[1d]))', exp_samples: [{labels: '{alertname="GpuHostSilent"}', value: 1}]}

  - name: errors at both ends of an NVLink give one page, and a ticket for each GPU
    input_series:
      - {series: 'hw_status{host_name="a", hw_id="GPU-0", hw_type="gpu", hw_state="degraded"}', values: 0x4 1x19 0x20}
      - {series: 'nvidia_gpu_health_condition{host_name="a", hw_id="GPU-0", hw_type="gpu", nvidia_gpu_condition="nvlink_errors", nvidia_gpu_action="reset_gpu"}', values: _x5 1x19 0x20}
      - {series: 'nvidia_gpu_health_drain{host_name="a", hw_id="GPU-0", hw_type="gpu", nvidia_gpu_condition="nvlink_errors"}', values: _x5 1x19 stale}
      - {series: 'hw_status{host_name="a", hw_id="GPU-1", hw_type="gpu", hw_state="degraded"}', values: 0x4 1x19 0x20}
      - {series: 'nvidia_gpu_health_condition{host_name="a", hw_id="GPU-1", hw_type="gpu", nvidia_gpu_condition="nvlink_errors", nvidia_gpu_action="reset_gpu"}', values: _x5 1x19 0x20}
      - {series: 'nvidia_gpu_health_drain{host_name="a", hw_id="GPU-1", hw_type="gpu", nvidia_gpu_condition="nvlink_errors"}', values: _x5 1x19 stale}
    promql_expr_test:
      - {eval_time: 9m, expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', exp_samples: []}
      - {eval_time: 10m, expr: *firing, exp_samples: [{labels: '{alertname="GpuNodeUnfit"}', value: 1}, {labels: '{alertname="GpuDegraded"}', value: 2}]}
      - {eval_time: 33m, expr: *firing, exp_samples: []}
      - {eval_time: 40m, expr: *ever, exp_samples: [{labels: '{alertname="GpuNodeUnfit"}', value: 1}, {labels: '{alertname="GpuDegraded"}', value: 2}]}
    alert_rule_test:
      - eval_time: 10m
        alertname: GpuNodeUnfit
        exp_alerts:
          - exp_labels: {host_name: a, severity: critical}
            exp_annotations:
              runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpunodeunfit
              summary: a is unfit for new work.
              action: "Drain the host, unless its scheduler has. nvlink_errors holds on 2 of its devices."

  - name: a fault to watch gives a ticket and no page
    input_series:
      - {series: 'hw_status{host_name="a", hw_id="GPU-0", hw_type="gpu", hw_state="degraded"}', values: 1x30}
      - {series: 'nvidia_gpu_health_condition{host_name="a", hw_id="GPU-0", hw_type="gpu", nvidia_gpu_condition="pcie_errors", nvidia_gpu_action="watch"}', values: 1x30}
    promql_expr_test:
      - {eval_time: 30m, expr: *ever, exp_samples: [{labels: '{alertname="GpuDegraded"}', value: 1}]}

  - name: a drain of a minute gives nothing
    input_series:
      - {series: 'hw_status{host_name="a", hw_id="GPU-0", hw_type="gpu", hw_state="degraded"}', values: 0x4 1 0x20}
      - {series: 'nvidia_gpu_health_condition{host_name="a", hw_id="GPU-0", hw_type="gpu", nvidia_gpu_condition="nvlink_down", nvidia_gpu_action="reset_gpu"}', values: _x5 1 0x20}
      - {series: 'nvidia_gpu_health_drain{host_name="a", hw_id="GPU-0", hw_type="gpu", nvidia_gpu_condition="nvlink_down"}', values: _x5 1 stale}
    promql_expr_test:
      - {eval_time: 25m, expr: *ever, exp_samples: []}

  - name: a drain of four minutes gives nothing, but one that goes on across a restart and a change of action pages
    input_series:
      - {series: 'nvidia_gpu_health_condition{host_name="a", hw_id="GPU-0", hw_type="gpu", nvidia_gpu_condition="fabric_manager_down", nvidia_gpu_action="check_fabric"}', values: _x5 1x3 0x20}
      - {series: 'nvidia_gpu_health_drain{host_name="a", hw_id="GPU-0", hw_type="gpu", nvidia_gpu_condition="fabric_manager_down"}', values: _x5 1x3 stale}
      - {series: 'nvidia_gpu_health_condition{host_name="b", hw_id="GPU-0", hw_type="gpu", nvidia_gpu_condition="pcie_errors", nvidia_gpu_action="watch"}', values: 1x4 0x1 stale}
      - {series: 'nvidia_gpu_health_condition{host_name="b", hw_id="GPU-0", hw_type="gpu", nvidia_gpu_condition="pcie_errors", nvidia_gpu_action="reseat_gpu"}', values: _x5 1x1 stale _ 1x20}
      - {series: 'nvidia_gpu_health_drain{host_name="b", hw_id="GPU-0", hw_type="gpu", nvidia_gpu_condition="pcie_errors"}', values: _x5 1x1 stale _ 1x20}
    promql_expr_test:
      - eval_time: 20m
        expr: sum by (alertname, host_name) (count_over_time(ALERTS{alertstate="firing"}[1h]))
        exp_samples: [{labels: '{alertname="GpuNodeUnfit", host_name="b"}', value: 11}]

  - name: an NVLink that is down for 11 s in every 37 fires and stays firing, also on host b, whose older Collector holds nothing
    interval: 10s
    input_series:
      - {series: 'hw_status{host_name="a", hw_id="GPU-0", hw_type="gpu", hw_state="degraded"}', values: 1x147}
      - {series: 'nvidia_gpu_health_condition{host_name="a", hw_id="GPU-0", hw_type="gpu", nvidia_gpu_condition="nvlink_flapping", nvidia_gpu_action="reset_gpu"}', values: 1x147}
      - {series: 'nvidia_gpu_health_drain{host_name="a", hw_id="GPU-0", hw_type="gpu", nvidia_gpu_condition="nvlink_flapping"}', values: 1x147}
      - {series: 'hw_status{host_name="b", hw_id="GPU-0", hw_type="gpu", hw_state="degraded"}', values: &square 1 1 0 0 1 0 0 0 1 0 0 0 1 0 0 1 0 0 0 1 0 0 0 1 0 0 1 1 0 0 1 0 0 0 1 0 0 1 1 0 0 1 0 0 0 1 0 0 0 1 0 0 1 0 0 0 1 0 0 0 1 0 0 1 1 0 0 1 0 0 0 1 0 0 1 1 0 0 1 0 0 0 1 0 0 0 1 0 0 1 0 0 0 1 0 0 0 1 0 0 1 1 0 0 1 0 0 0 1 0 0 1 1 0 0 1 0 0 0 1 0 0 0 1 0 0 1 0 0 0 1 0 0 0 1 0 0 1 1 0 0 1 0 0 0 1 0 0}
      - {series: 'nvidia_gpu_health_condition{host_name="b", hw_id="GPU-0", nvidia_gpu_condition="nvlink_down", nvidia_gpu_action="reset_gpu"}', values: *square}
    promql_expr_test:
      - eval_time: 24m
        expr: sum by (alertname, host_name) (count_over_time(ALERTS{alertstate="firing"}[1h]))
        exp_samples:
          - {labels: '{alertname="GpuNodeUnfit", host_name="a"}', value: 20}
          - {labels: '{alertname="GpuDegraded", host_name="a"}', value: 20}
          - {labels: '{alertname="GpuDegraded", host_name="b"}', value: 20}

  - name: Fabric Manager dies
    input_series:
      - {series: 'hw_status{host_name="a", hw_id="GPU-0", hw_type="gpu", hw_state="degraded"}', values: 1x19 0x20}
      - {series: 'nvidia_gpu_health_condition{host_name="a", hw_id="GPU-0", hw_type="gpu", nvidia_gpu_condition="fabric_manager_down", nvidia_gpu_action="check_fabric"}', values: 1x19 0x20}
      - {series: 'nvidia_gpu_health_drain{host_name="a", hw_id="GPU-0", hw_type="gpu", nvidia_gpu_condition="fabric_manager_down"}', values: 1x19 stale}
      - {series: 'hw_status{host_name="a", hw_id="GPU-1", hw_type="gpu", hw_state="degraded"}', values: 1x19 0x20}
      - {series: 'nvidia_gpu_health_condition{host_name="a", hw_id="GPU-1", hw_type="gpu", nvidia_gpu_condition="fabric_manager_down", nvidia_gpu_action="check_fabric"}', values: 1x19 0x20}
      - {series: 'nvidia_gpu_health_drain{host_name="a", hw_id="GPU-1", hw_type="gpu", nvidia_gpu_condition="fabric_manager_down"}', values: 1x19 stale}
    promql_expr_test:
      - {eval_time: 40m, expr: *ever, exp_samples: [{labels: '{alertname="GpuNodeUnfit"}', value: 1}]}

  - name: a GPU that is lost, and takes the link of its peer with it, gives one page
    input_series:
      - {series: 'hw_status{host_name="a", hw_id="GPU-0", hw_type="gpu", hw_state="failed"}', values: 1x19 0x20}
      - {series: 'nvidia_gpu_health_drain{host_name="a", hw_id="GPU-0", hw_type="gpu", nvidia_gpu_condition="lost"}', values: 1x19 stale}
      - {series: 'hw_status{host_name="a", hw_id="GPU-1", hw_type="gpu", hw_state="degraded"}', values: 1x19 0x20}
      - {series: 'nvidia_gpu_health_condition{host_name="a", hw_id="GPU-1", hw_type="gpu", nvidia_gpu_condition="nvlink_down", nvidia_gpu_action="reset_gpu"}', values: 1x19 0x20}
      - {series: 'nvidia_gpu_health_drain{host_name="a", hw_id="GPU-1", hw_type="gpu", nvidia_gpu_condition="nvlink_down"}', values: 1x19 stale}
    promql_expr_test:
      - {eval_time: 40m, expr: *ever, exp_samples: [{labels: '{alertname="GpuFailed"}', value: 1}, {labels: '{alertname="GpuDegraded"}', value: 1}]}

  - name: a fatal SXid fails two GPUs and gives one of them an XID, in one page that lasts until the reset
    input_series:
      - {series: 'nvidia_gpu_driver_status{host_name="a", nvidia_gpu_driver_state="ok"}', values: 1x70}
      - {series: 'nvidia_gpu_nvswitch_errors_total{host_name="a", nvidia_gpu_nvswitch_bus_id="84", nvidia_gpu_sxid_severity="fatal"}', values: _x20 1x50}
      - {series: 'nvidia_gpu_nvswitch_errors_total{host_name="a", nvidia_gpu_nvswitch_bus_id="84", nvidia_gpu_sxid_severity="non_fatal"}', values: _x20 0x50}
      - {series: 'nvidia_gpu_xid_errors_total{host_name="a", hw_id="GPU-0", nvidia_gpu_xid_class="fatal"}', values: 0x19 1x50}
      - {series: 'nvidia_gpu_health_condition{host_name="a", hw_id="GPU-0", hw_type="gpu", nvidia_gpu_condition="fatal_xid", nvidia_gpu_action="reset_gpu"}', values: _x20 1x29 0x20}
      - {series: 'hw_status{host_name="a", hw_id="GPU-0", hw_type="gpu", hw_state="failed"}', values: 0x19 1x29 0x20}
      - {series: 'nvidia_gpu_health_condition{host_name="a", hw_id="GPU-0", hw_type="gpu", nvidia_gpu_condition="nvswitch_fault", nvidia_gpu_action="reboot_node"}', values: _x20 1x29 0x20}
      - {series: 'nvidia_gpu_health_drain{host_name="a", hw_id="GPU-0", hw_type="gpu", nvidia_gpu_condition="nvswitch_fault"}', values: _x20 1x29 stale}
      - {series: 'hw_status{host_name="a", hw_id="GPU-1", hw_type="gpu", hw_state="failed"}', values: 0x19 1x29 0x20}
      - {series: 'nvidia_gpu_health_condition{host_name="a", hw_id="GPU-1", hw_type="gpu", nvidia_gpu_condition="nvswitch_fault", nvidia_gpu_action="reboot_node"}', values: _x20 1x29 0x20}
      - {series: 'nvidia_gpu_health_drain{host_name="a", hw_id="GPU-1", hw_type="gpu", nvidia_gpu_condition="nvswitch_fault"}', values: _x20 1x29 stale}
    promql_expr_test:
      - {eval_time: 19m, expr: *firing, exp_samples: []}
      - {eval_time: 20m, expr: *firing, exp_samples: [{labels: '{alertname="GpuSwitchFault"}', value: 1}]}
      - {eval_time: 49m, expr: *firing, exp_samples: [{labels: '{alertname="GpuSwitchFault"}', value: 1}]}
      - {eval_time: 56m, expr: *firing, exp_samples: []}
      - {eval_time: 70m, expr: *ever, exp_samples: [{labels: '{alertname="GpuSwitchFault"}', value: 1}]}
    alert_rule_test:
      - eval_time: 20m
        alertname: GpuSwitchFault
        exp_alerts:
          - exp_labels: {host_name: a, severity: critical}
            exp_annotations:
              runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpuswitchfault
              summary: An NVSwitch of a has had a fatal error.
              action: "Drain the host. For fatal_xid on 1 of its GPUs: reset_gpu. For nvswitch_fault on 2 of its GPUs: reboot_node."

  - name: a GPU that is still failed once its switch is well has its own page
    input_series:
      - {series: 'hw_status{host_name="a", hw_id="GPU-0", hw_type="gpu", hw_state="failed"}', values: 1x20}
      - {series: 'nvidia_gpu_health_condition{host_name="a", hw_id="GPU-0", hw_type="gpu", nvidia_gpu_condition="nvswitch_fault", nvidia_gpu_action="reboot_node"}', values: 1x9 0x10}
    promql_expr_test:
      - {eval_time: 9m, expr: *firing, exp_samples: [{labels: '{alertname="GpuSwitchFault"}', value: 1}]}
      - {eval_time: 20m, expr: *firing, exp_samples: [{labels: '{alertname="GpuFailed"}', value: 1}]}

  - name: a switch's first SXid is fatal, and falls on no GPU
    input_series:
      - {series: 'nvidia_gpu_driver_status{host_name="a", nvidia_gpu_driver_state="ok"}', values: 1x40}
      - {series: 'nvidia_gpu_nvswitch_errors_total{host_name="a", nvidia_gpu_nvswitch_bus_id="84", nvidia_gpu_sxid_severity="fatal"}', values: _x20 1x20}
      - {series: 'nvidia_gpu_nvswitch_errors_total{host_name="a", nvidia_gpu_nvswitch_bus_id="84", nvidia_gpu_sxid_severity="non_fatal"}', values: _x20 0x20}
    promql_expr_test:
      - {eval_time: 19m, expr: *firing, exp_samples: []}
      - {eval_time: 20m, expr: *firing, exp_samples: [{labels: '{alertname="GpuSwitchFault"}', value: 1}]}
      - {eval_time: 36m, expr: *firing, exp_samples: []}
      - {eval_time: 40m, expr: *ever, exp_samples: [{labels: '{alertname="GpuSwitchFault"}', value: 1}]}

  - name: a switch's first SXid is not fatal, nor is its second
    input_series:
      - {series: 'nvidia_gpu_driver_status{host_name="a", nvidia_gpu_driver_state="ok"}', values: 1x70}
      - {series: 'nvidia_gpu_nvswitch_errors_total{host_name="a", nvidia_gpu_nvswitch_bus_id="84", nvidia_gpu_sxid_severity="fatal"}', values: _x20 0x50}
      - {series: 'nvidia_gpu_nvswitch_errors_total{host_name="a", nvidia_gpu_nvswitch_bus_id="84", nvidia_gpu_sxid_severity="non_fatal"}', values: _x20 1x29 2x20}
    promql_expr_test:
      - {eval_time: 19m, expr: *firing, exp_samples: []}
      - {eval_time: 20m, expr: *firing, exp_samples: [{labels: '{alertname="GpuSwitchErrors"}', value: 1}]}
      - {eval_time: 31m, expr: *firing, exp_samples: []}
      - {eval_time: 50m, expr: *firing, exp_samples: [{labels: '{alertname="GpuSwitchErrors"}', value: 1}]}
      - {eval_time: 61m, expr: *firing, exp_samples: []}
      - {eval_time: 70m, expr: *ever, exp_samples: [{labels: '{alertname="GpuSwitchErrors"}', value: 1}]}

  - name: a first SXid in a host's first minutes is late, and not missed
    input_series:
      - {series: 'nvidia_gpu_driver_status{host_name="a", nvidia_gpu_driver_state="ok"}', values: 1x30}
      - {series: 'nvidia_gpu_nvswitch_errors_total{host_name="a", nvidia_gpu_nvswitch_bus_id="84", nvidia_gpu_sxid_severity="non_fatal"}', values: _x3 1x27}
    promql_expr_test:
      - {eval_time: 30m, expr: *ever, exp_samples: [{labels: '{alertname="GpuSwitchErrors"}', value: 1}]}

  - name: an SXid after the counts have begun again
    input_series:
      - {series: 'nvidia_gpu_driver_status{host_name="a", nvidia_gpu_driver_state="ok"}', values: 1x19 stale _x4 1x20}
      - {series: 'nvidia_gpu_nvswitch_errors_total{host_name="a", nvidia_gpu_nvswitch_bus_id="84", nvidia_gpu_sxid_severity="non_fatal"}', values: 3x19 stale _x9 1x15}
    promql_expr_test:
      - {eval_time: 29m, expr: *firing, exp_samples: []}
      - {eval_time: 30m, expr: *firing, exp_samples: [{labels: '{alertname="GpuSwitchErrors"}', value: 1}]}

  - name: a rack's switch takes NVLinks from two hosts, in one page
    input_series:
      - {series: 'nvidia_gpu_health_condition{host_name="a", hw_id="GPU-0", hw_type="gpu", nvidia_gpu_condition="nvlink_down", nvidia_gpu_action="reset_gpu"}', values: 1x9 0x10}
      - {series: 'nvidia_gpu_health_condition{host_name="b", hw_id="GPU-0", hw_type="gpu", nvidia_gpu_condition="nvlink_down", nvidia_gpu_action="reset_gpu"}', values: 1x9 0x10}
    promql_expr_test:
      - {eval_time: 4m, expr: *firing, exp_samples: []}
      - {eval_time: 5m, expr: *firing, exp_samples: [{labels: '{alertname="GpuRackLinksDown"}', value: 1}]}
      - {eval_time: 16m, expr: *firing, exp_samples: []}

  - name: an older Collector's NVLink is not laid on a rack
    input_series:
      - {series: 'nvidia_gpu_health_condition{host_name="a", hw_id="GPU-0", nvidia_gpu_condition="nvlink_down", nvidia_gpu_action="reset_gpu"}', values: 1x20}
    promql_expr_test:
      - {eval_time: 20m, expr: *ever, exp_samples: []}

  - name: a port goes down, and is no GPU's alert
    input_series:
      - {series: 'hw_network_up{host_name="a", hw_id="mlx5_0:1"}', values: 1x9 0x29 1x20}
      - {series: 'nvidia_gpu_health_condition{host_name="a", hw_id="mlx5_0:1", hw_type="network", nvidia_gpu_condition="port_down", nvidia_gpu_action="check_network"}', values: _x10 1x29 0x20}
      - {series: 'hw_status{host_name="a", hw_id="mlx5_0:1", hw_type="network", hw_state="degraded"}', values: 0x9 1x29 0x20}
    promql_expr_test:
      - {eval_time: 13m, expr: *firing, exp_samples: []}
      - {eval_time: 14m, expr: *firing, exp_samples: [{labels: '{alertname="GpuPortDown"}', value: 1}]}
      - {eval_time: 25m, expr: *firing, exp_samples: [{labels: '{alertname="GpuPortDown"}', value: 1}, {labels: '{alertname="GpuPortDegraded"}', value: 1}]}
      - {eval_time: 46m, expr: *firing, exp_samples: []}
      - {eval_time: 60m, expr: *ever, exp_samples: [{labels: '{alertname="GpuPortDown"}', value: 1}, {labels: '{alertname="GpuPortDegraded"}', value: 1}]}
    alert_rule_test:
      - eval_time: 14m
        alertname: GpuPortDown
        exp_alerts:
          - exp_labels: {host_name: a, severity: critical}
            exp_annotations:
              runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpuportdown
              summary: a has lost 1 of its network ports.
              action: "Jobs that span hosts may fail there. Check the cable and the switch port of mlx5_0:1."

  - name: an adapter leaves the bus, in one page
    input_series:
      - {series: 'hw_network_up{host_name="a", hw_id="mlx5_0:1"}', values: 1x9 stale}
      - {series: 'hw_status{host_name="a", hw_id="mlx5_0:1", hw_type="network", hw_state="failed"}', values: 0x9 1x30}
      - {series: 'nvidia_gpu_health_condition{host_name="a", hw_id="mlx5_0:1", hw_type="network", nvidia_gpu_condition="port_down", nvidia_gpu_action="check_network"}', values: _x10 1x30}
      - {series: 'nvidia_gpu_health_drain{host_name="a", hw_id="mlx5_0:1", hw_type="network", nvidia_gpu_condition="port_down"}', values: _x10 1x30}
    promql_expr_test:
      - {eval_time: 40m, expr: *ever, exp_samples: [{labels: '{alertname="GpuPortDown"}', value: 1}, {labels: '{alertname="GpuPortDegraded"}', value: 1}]}

  - name: a port that is down hides no fault of a GPU
    input_series:
      - {series: 'hw_network_up{host_name="a", hw_id="mlx5_0:1"}', values: 1x9 0x29 1x20}
      - {series: 'nvidia_gpu_health_condition{host_name="a", hw_id="mlx5_0:1", hw_type="network", nvidia_gpu_condition="port_down", nvidia_gpu_action="check_network"}', values: _x10 1x29 0x20}
      - {series: 'nvidia_gpu_health_drain{host_name="a", hw_id="GPU-0", hw_type="gpu", nvidia_gpu_condition="row_remap_pending"}', values: _x20 1x20}
    promql_expr_test:
      - {eval_time: 25m, expr: *firing, exp_samples: [{labels: '{alertname="GpuPortDown"}', value: 1}, {labels: '{alertname="GpuNodeUnfit"}', value: 1}]}

  - name: a switch reboots in four minutes
    input_series:
      - {series: 'hw_network_up{host_name="a", hw_id="mlx5_0:1"}', values: 1x9 0x3 1x46}
      - {series: 'nvidia_gpu_health_condition{host_name="a", hw_id="mlx5_0:1", hw_type="network", nvidia_gpu_condition="port_down", nvidia_gpu_action="check_network"}', values: _x10 1x3 0x46}
      - {series: 'hw_status{host_name="a", hw_id="mlx5_0:1", hw_type="network", hw_state="degraded"}', values: 0x9 1x3 0x46}
      - {series: 'hw_network_up{host_name="b", hw_id="mlx5_0:1"}', values: 1x9 0x3 1x46}
      - {series: 'nvidia_gpu_health_condition{host_name="b", hw_id="mlx5_0:1", hw_type="network", nvidia_gpu_condition="port_down", nvidia_gpu_action="check_network"}', values: _x10 1x3 0x46}
      - {series: 'hw_status{host_name="b", hw_id="mlx5_0:1", hw_type="network", hw_state="degraded"}', values: 0x9 1x3 0x46}
      - {series: 'hw_network_up{host_name="c", hw_id="mlx5_0:1"}', values: 1x9 0x3 1x46}
      - {series: 'nvidia_gpu_health_condition{host_name="c", hw_id="mlx5_0:1", hw_type="network", nvidia_gpu_condition="port_down", nvidia_gpu_action="check_network"}', values: _x10 1x3 0x46}
      - {series: 'hw_status{host_name="c", hw_id="mlx5_0:1", hw_type="network", hw_state="degraded"}', values: 0x9 1x3 0x46}
      - {series: 'hw_network_up{host_name="d", hw_id="mlx5_0:1"}', values: 1x9 0x3 1x46}
      - {series: 'nvidia_gpu_health_condition{host_name="d", hw_id="mlx5_0:1", hw_type="network", nvidia_gpu_condition="port_down", nvidia_gpu_action="check_network"}', values: _x10 1x3 0x46}
      - {series: 'hw_status{host_name="d", hw_id="mlx5_0:1", hw_type="network", hw_state="degraded"}', values: 0x9 1x3 0x46}
    promql_expr_test:
      - {eval_time: 60m, expr: *ever, exp_samples: []}

  - name: a switch fails under four hosts, in one page. Host e loses a port later, and d's does not come back
    input_series:
      - {series: 'hw_network_up{host_name="a", hw_id="mlx5_0:1"}', values: 1x9 0x29 1x20}
      - {series: 'nvidia_gpu_health_condition{host_name="a", hw_id="mlx5_0:1", hw_type="network", nvidia_gpu_condition="port_down", nvidia_gpu_action="check_network"}', values: _x10 1x29 0x20}
      - {series: 'hw_network_up{host_name="b", hw_id="mlx5_0:1"}', values: 1x9 0x29 1x20}
      - {series: 'nvidia_gpu_health_condition{host_name="b", hw_id="mlx5_0:1", hw_type="network", nvidia_gpu_condition="port_down", nvidia_gpu_action="check_network"}', values: _x10 1x29 0x20}
      - {series: 'hw_network_up{host_name="c", hw_id="mlx5_0:1"}', values: 1x10 0x28 1x20}
      - {series: 'nvidia_gpu_health_condition{host_name="c", hw_id="mlx5_0:1", hw_type="network", nvidia_gpu_condition="port_down", nvidia_gpu_action="check_network"}', values: _x11 1x28 0x20}
      - {series: 'hw_network_up{host_name="d", hw_id="mlx5_0:1"}', values: 1x10 0x48 1x0}
      - {series: 'nvidia_gpu_health_condition{host_name="d", hw_id="mlx5_0:1", hw_type="network", nvidia_gpu_condition="port_down", nvidia_gpu_action="check_network"}', values: _x11 1x48 0x0}
      - {series: 'hw_network_up{host_name="e", hw_id="mlx5_0:1"}', values: 1x24 0x9 1x25}
      - {series: 'nvidia_gpu_health_condition{host_name="e", hw_id="mlx5_0:1", hw_type="network", nvidia_gpu_condition="port_down", nvidia_gpu_action="check_network"}', values: _x25 1x9 0x25}
    promql_expr_test:
      - {eval_time: 14m, expr: *firing, exp_samples: []}
      - {eval_time: 15m, expr: *firing, exp_samples: [{labels: '{alertname="GpuPortsDownOnManyHosts"}', value: 1}]}
      - {eval_time: 28m, expr: *firing, exp_samples: [{labels: '{alertname="GpuPortsDownOnManyHosts"}', value: 1}]}
      - {eval_time: 29m, expr: *firing, exp_samples: [{labels: '{alertname="GpuPortsDownOnManyHosts"}', value: 1}, {labels: '{alertname="GpuPortDown"}', value: 1}]}
      - {eval_time: 50m, expr: *firing, exp_samples: [{labels: '{alertname="GpuPortDown"}', value: 1}]}
      - {eval_time: 60m, expr: 'group by (host_name) (count_over_time(ALERTS{alertstate="firing", alertname="GpuPortDown"}[1d]))', exp_samples: [{labels: '{host_name="d"}', value: 1}, {labels: '{host_name="e"}', value: 1}]}

  - name: four hosts lose a port one after another
    input_series:
      - {series: 'hw_network_up{host_name="a", hw_id="mlx5_0:1"}', values: 1x4 0x54 1x0}
      - {series: 'nvidia_gpu_health_condition{host_name="a", hw_id="mlx5_0:1", hw_type="network", nvidia_gpu_condition="port_down", nvidia_gpu_action="check_network"}', values: _x5 1x54 0x0}
      - {series: 'hw_network_up{host_name="b", hw_id="mlx5_0:1"}', values: 1x14 0x44 1x0}
      - {series: 'nvidia_gpu_health_condition{host_name="b", hw_id="mlx5_0:1", hw_type="network", nvidia_gpu_condition="port_down", nvidia_gpu_action="check_network"}', values: _x15 1x44 0x0}
      - {series: 'hw_network_up{host_name="c", hw_id="mlx5_0:1"}', values: 1x24 0x34 1x0}
      - {series: 'nvidia_gpu_health_condition{host_name="c", hw_id="mlx5_0:1", hw_type="network", nvidia_gpu_condition="port_down", nvidia_gpu_action="check_network"}', values: _x25 1x34 0x0}
      - {series: 'hw_network_up{host_name="d", hw_id="mlx5_0:1"}', values: 1x34 0x24 1x0}
      - {series: 'nvidia_gpu_health_condition{host_name="d", hw_id="mlx5_0:1", hw_type="network", nvidia_gpu_condition="port_down", nvidia_gpu_action="check_network"}', values: _x35 1x24 0x0}
    promql_expr_test:
      - {eval_time: 55m, expr: *ever, exp_samples: [{labels: '{alertname="GpuPortDown"}', value: 4}]}

  - name: a port flaps
    input_series:
      - {series: 'hw_network_up{host_name="a", hw_id="mlx5_0:1"}', values: 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0}
      - {series: 'hw_status{host_name="a", hw_id="mlx5_0:1", hw_type="network", hw_state="degraded"}', values: 1x29}
      - {series: 'nvidia_gpu_health_condition{host_name="a", hw_id="mlx5_0:1", hw_type="network", nvidia_gpu_condition="port_down", nvidia_gpu_action="check_network"}', values: 1x29}
      - {series: 'nvidia_gpu_health_condition{host_name="a", hw_id="mlx5_0:1", hw_type="network", nvidia_gpu_condition="port_flapping", nvidia_gpu_action="check_network"}', values: 1x29}
      - {series: 'nvidia_gpu_health_drain{host_name="a", hw_id="mlx5_0:1", hw_type="network", nvidia_gpu_condition="port_flapping"}', values: 1x29}
    promql_expr_test:
      - {eval_time: 5m, expr: *firing, exp_samples: [{labels: '{alertname="GpuNodeUnfit"}', value: 1}]}
      - {eval_time: 29m, expr: *ever, exp_samples: [{labels: '{alertname="GpuNodeUnfit"}', value: 1}, {labels: '{alertname="GpuPortDegraded"}', value: 1}]}

  - name: a port has errors that do not drain
    input_series:
      - {series: 'hw_network_up{host_name="a", hw_id="mlx5_0:1"}', values: 1x30}
      - {series: 'hw_status{host_name="a", hw_id="mlx5_0:1", hw_type="network", hw_state="degraded"}', values: 1x30}
      - {series: 'nvidia_gpu_health_condition{host_name="a", hw_id="mlx5_0:1", hw_type="network", nvidia_gpu_condition="port_errors", nvidia_gpu_action="check_network"}', values: 1x30}
    promql_expr_test:
      - {eval_time: 14m, expr: *firing, exp_samples: []}
      - {eval_time: 30m, expr: *ever, exp_samples: [{labels: '{alertname="GpuPortDegraded"}', value: 1}]}
    alert_rule_test:
      - eval_time: 15m
        alertname: GpuPortDegraded
        exp_alerts:
          - exp_labels: {host_name: a, hw_id: "mlx5_0:1", severity: warning}
            exp_annotations:
              runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpuportdegraded
              summary: Network port mlx5_0:1 on a is not healthy.
              action: "Check its cable, its adapter and its switch port, unless the only action is watch. For port_errors: check_network."
