# promtool test rules deploy/prometheus/alerts_test.yml
# Each check lists all that is firing, so it also shows that the other alerts are quiet.
rule_files: [recording.yml, alerts.yml]
evaluation_interval: 1m
group_eval_order: [gpu-saturation, gpu-workloads, gpu-links, gpu-jobs, gpu-health, gpu-fabric, gpu-limits, gpu-holders, gpu-progress]

tests:
  - name: a healthy training node at its power cap, with pauses for checkpoints
    input_series:
      - {series: 'hw_status{host_name="a", hw_id="GPU-0", hw_type="gpu", hw_state="ok"}', values: 1x180}
      - {series: 'hw_status{host_name="a", hw_id="GPU-0", hw_type="gpu", hw_state="degraded"}', values: 0x180}
      - {series: 'hw_status{host_name="a", hw_id="GPU-0", hw_type="gpu", hw_state="predicted_failure"}', values: 0x180}
      - {series: 'hw_status{host_name="a", hw_id="GPU-0", hw_type="gpu", hw_state="failed"}', values: 0x180}
      - {series: 'nvidia_gpu_driver_status{host_name="a", nvidia_gpu_driver_state="ok"}', values: 1x180}
      - {series: 'nvidia_gpu_driver_status{host_name="a", nvidia_gpu_driver_state="released"}', values: 0x180}
      - {series: 'nvidia_gpu_driver_status{host_name="a", nvidia_gpu_driver_state="error"}', values: 0x180}
      - {series: 'nvidia_gpu_device_count{host_name="a"}', values: 8x180}
      - {series: 'nvidia_gpu_pci_device_count{host_name="a"}', values: 8x180}
      - {series: 'nvidia_gpu_xid_errors_total{host_name="a", hw_id="GPU-0", nvidia_gpu_xid_class="fatal"}', values: 0x180}
      - {series: 'nvidia_gpu_xid_errors_total{host_name="a", hw_id="GPU-0", nvidia_gpu_xid_class="application"}', values: 0+1x180}
      - {series: 'nvidia_gpu_temperature_margin_celsius{host_name="a", hw_id="GPU-0"}', values: 14x180}
      - {series: 'nvidia_gpu_throttle_reason_time_seconds_total{host_name="a", hw_id="GPU-0", nvidia_gpu_throttle_reason="sw_power_cap"}', values: 0+58x180}
      - {series: 'nvidia_gpu_throttle_reason_time_seconds_total{host_name="a", hw_id="GPU-0", nvidia_gpu_throttle_reason="sync_boost"}', values: 0+30x180}
      - {series: 'nvidia_gpu_throttle_reason_time_seconds_total{host_name="a", hw_id="GPU-0", nvidia_gpu_throttle_reason="sw_thermal"}', values: 0+1x180}
      - {series: 'nvidia_gpu_throttle_reason_time_seconds_total{host_name="a", hw_id="GPU-0", nvidia_gpu_throttle_reason="hw_slowdown"}', values: 0x180}
      - {series: 'hw_gpu_memory_utilization_ratio{host_name="a", hw_id="GPU-0"}', values: 0.88x180}
      - {series: 'hw_power_watts{host_name="a", hw_id="GPU-0", hw_type="gpu"}', values: 695x44 140 695x44 140 695x44 140 695x44}
      - {series: 'nvidia_gpu_power_limit_watts{host_name="a", hw_id="GPU-0"}', values: 700x180}
      - {series: 'nvidia_gpu_workload_gpu_time_seconds_total{host_name="a", hw_id="GPU-0", nvidia_gpu_workload_id="7312"}', values: 0+60x180}
      - {series: 'nvidia_gpu_workload_busy_time_seconds_total{host_name="a", hw_id="GPU-0", nvidia_gpu_workload_id="7312"}', values: 0+57x180}
      - {series: 'nvidia_gpu_workload_memory_usage_bytes{host_name="a", hw_id="GPU-0", nvidia_gpu_workload_id="7312"}', values: 70x180}
      - {series: 'nvidia_gpu_workload_memory_limit_bytes{host_name="a", hw_id="GPU-0", nvidia_gpu_workload_id="7312"}', values: 80x180}
      - {series: 'nvidia_gpu_workload_utilization_ratio{host_name="a", hw_id="GPU-0", nvidia_gpu_workload_id="7312"}', values: 0.8x180}
      - {series: 'nvidia_gpu_workload_compute_limit_ratio{host_name="a", hw_id="GPU-0", nvidia_gpu_workload_id="7312"}', values: 1x180}
    promql_expr_test:
      - {eval_time: 3h, expr: 'count_over_time(ALERTS{alertstate="firing"}[3h])', exp_samples: []}

  - name: the driver's counter for power is not taken for throttling
    input_series:
      - {series: 'nvidia_gpu_violation_time_seconds_total{host_name="a", hw_id="GPU-0", nvidia_gpu_violation_policy="power"}', values: 0+36x10}
      - {series: 'nvidia_gpu_violation_time_seconds_total{host_name="a", hw_id="GPU-0", nvidia_gpu_violation_policy="thermal"}', values: 0+30x10}
      - {series: 'nvidia_gpu_throttle_reason_time_seconds_total{host_name="a", hw_id="GPU-0", nvidia_gpu_throttle_reason="sw_power_cap"}', values: 0x10}
    promql_expr_test:
      - eval_time: 10m
        expr: max by (nvidia_gpu_violation_policy) (gpu_policy:throttled:rate5m)
        exp_samples:
          - {labels: '{nvidia_gpu_violation_policy="power"}', value: 0}
          - {labels: '{nvidia_gpu_violation_policy="thermal"}', value: 0.5}

  - name: readings that are absent are not zero
    input_series:
      - {series: 'nvidia_gpu_driver_status{host_name="a", nvidia_gpu_driver_state="ok"}', values: 1x180}
      - {series: 'nvidia_gpu_pci_device_count{host_name="a"}', values: 8x180}
      - {series: 'nvidia_gpu_device_count{host_name="a"}', values: 8x10 stale}
      - {series: 'hw_power_watts{host_name="a", hw_id="GPU-0", hw_type="gpu"}', values: 300x180}
      - {series: 'nvidia_gpu_workload_gpu_time_seconds_total{host_name="a", hw_id="GPU-0", nvidia_gpu_workload_id="7312"}', values: 0+60x180}
      - {series: 'nvidia_gpu_workload_memory_usage_bytes{host_name="a", hw_id="GPU-0", nvidia_gpu_workload_id="7312"}', values: 70x180}
      - {series: 'nvidia_gpu_workload_utilization_ratio{host_name="a", hw_id="GPU-0", nvidia_gpu_workload_id="7312"}', values: 1x180}
    promql_expr_test:
      - {eval_time: 3h, expr: 'count_over_time(ALERTS{alertstate="firing"}[3h])', exp_samples: []}

  - name: a GPU fails and recovers
    input_series:
      - {series: 'hw_status{host_name="a", hw_id="GPU-0", hw_type="gpu", hw_state="failed"}', values: 0x4 1x4 0x10}
      - {series: 'nvidia_gpu_health_condition{host_name="a", hw_id="GPU-0", nvidia_gpu_condition="lost", nvidia_gpu_action="reboot_node"}', values: _x5 1x4 stale}
    promql_expr_test:
      - {eval_time: 4m, expr: &firing 'count by (alertname, severity) (ALERTS{alertstate="firing"})', exp_samples: []}
      - {eval_time: 5m, expr: *firing, exp_samples: [{labels: '{alertname="GpuFailed", severity="critical"}', value: 1}]}
      - {eval_time: 14m, expr: *firing, exp_samples: [{labels: '{alertname="GpuFailed", severity="critical"}', value: 1}]}
      - {eval_time: 15m, expr: *firing, exp_samples: []}
    alert_rule_test:
      - eval_time: 5m
        alertname: GpuFailed
        exp_alerts:
          - exp_labels: {host_name: a, hw_id: GPU-0, severity: critical}
            exp_annotations:
              runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpufailed
              summary: GPU-0 on a has failed.
              action: "Move work off the GPU. For lost: reboot_node."

  - name: a GPU is degraded, then expected to fail
    input_series:
      - {series: 'hw_status{host_name="a", hw_id="GPU-0", hw_type="gpu", hw_state="degraded"}', values: 1x7 0x9}
      - {series: 'hw_status{host_name="a", hw_id="GPU-0", hw_type="gpu", hw_state="predicted_failure"}', values: 0x7 1x9}
    promql_expr_test:
      - {eval_time: 4m, expr: *firing, exp_samples: []}
      - {eval_time: 5m, expr: *firing, exp_samples: [{labels: '{alertname="GpuDegraded", severity="warning"}', value: 1}]}
      - {eval_time: 9m, expr: *firing, exp_samples: [{labels: '{alertname="GpuDegraded", severity="warning"}', value: 1}]}

  - name: a fatal XID
    input_series:
      - {series: 'nvidia_gpu_xid_errors_total{host_name="a", hw_id="GPU-0", nvidia_gpu_xid_class="fatal"}', values: 0x19 1x40}
    promql_expr_test:
      - {eval_time: 19m, expr: *firing, exp_samples: []}
      - {eval_time: 20m, expr: *firing, exp_samples: [{labels: '{alertname="GpuFatalXid", severity="critical"}', value: 1}]}
      - {eval_time: 31m, expr: *firing, exp_samples: [{labels: '{alertname="GpuFatalXid", severity="critical"}', value: 1}]}
      - {eval_time: 36m, expr: *firing, exp_samples: []}

  - name: a fatal XID in the first sample
    input_series:
      - {series: 'nvidia_gpu_xid_errors_total{host_name="a", hw_id="GPU-0", nvidia_gpu_xid_class="fatal"}', values: _x20 1x40}
    promql_expr_test:
      - {eval_time: 19m, expr: *firing, exp_samples: []}
      - {eval_time: 20m, expr: *firing, exp_samples: [{labels: '{alertname="GpuFatalXid", severity="critical"}', value: 1}]}
      - {eval_time: 31m, expr: *firing, exp_samples: [{labels: '{alertname="GpuFatalXid", severity="critical"}', value: 1}]}
      - {eval_time: 36m, expr: *firing, exp_samples: []}

  - name: a fatal XID in the first sample after a reboot
    input_series:
      - {series: 'nvidia_gpu_xid_errors_total{host_name="a", hw_id="GPU-0", nvidia_gpu_xid_class="fatal"}', values: 0x9 stale _x19 1x20}
    promql_expr_test:
      - {eval_time: 29m, expr: *firing, exp_samples: []}
      - {eval_time: 30m, expr: *firing, exp_samples: [{labels: '{alertname="GpuFatalXid", severity="critical"}', value: 1}]}

  - name: a fatal XID that brings the count to what it was before a reboot
    input_series:
      - {series: 'nvidia_gpu_xid_errors_total{host_name="a", hw_id="GPU-0", nvidia_gpu_xid_class="fatal"}', values: 1x14 stale _x14 1x20}
      - {series: 'nvidia_gpu_health_condition{host_name="a", hw_id="GPU-0", nvidia_gpu_condition="fatal_xid", nvidia_gpu_action="reboot_node"}', values: _x30 1x20}
    promql_expr_test:
      - {eval_time: 29m, expr: *firing, exp_samples: []}
      - {eval_time: 30m, expr: *firing, exp_samples: [{labels: '{alertname="GpuFatalXid", severity="critical"}', value: 1}]}
      - {eval_time: 50m, expr: *firing, exp_samples: [{labels: '{alertname="GpuFatalXid", severity="critical"}', value: 1}]}

  - name: an old fatal XID after a gap in the data
    input_series:
      - {series: 'nvidia_gpu_xid_errors_total{host_name="a", hw_id="GPU-0", nvidia_gpu_xid_class="fatal"}', values: 1x14 stale _x14 1x20}
    promql_expr_test:
      - {eval_time: 30m, expr: *firing, exp_samples: []}
      - {eval_time: 35m, expr: *firing, exp_samples: []}

  - name: the driver goes down
    input_series:
      - {series: 'nvidia_gpu_driver_status{host_name="a", nvidia_gpu_driver_state="ok"}', values: 1x4 0x20}
      - {series: 'nvidia_gpu_driver_status{host_name="a", nvidia_gpu_driver_state="released"}', values: 0x25}
    promql_expr_test:
      - {eval_time: 9m, expr: *firing, exp_samples: []}
      - {eval_time: 10m, expr: *firing, exp_samples: [{labels: '{alertname="GpuDriverDown", severity="critical"}', value: 1}]}

  - name: the driver is released for maintenance
    input_series:
      - {series: 'nvidia_gpu_driver_status{host_name="a", nvidia_gpu_driver_state="ok"}', values: 1x4 0x20}
      - {series: 'nvidia_gpu_driver_status{host_name="a", nvidia_gpu_driver_state="released"}', values: 0x4 1x20}
    promql_expr_test:
      - {eval_time: 20m, expr: 'count_over_time(ALERTS{alertstate="firing"}[20m])', exp_samples: []}

  - name: a GPU never comes up
    input_series:
      - {series: 'nvidia_gpu_device_count{host_name="a"}', values: 7x10}
      - {series: 'nvidia_gpu_pci_device_count{host_name="a"}', values: 8x10}
    promql_expr_test:
      - {eval_time: 4m, expr: *firing, exp_samples: []}
      - {eval_time: 5m, expr: *firing, exp_samples: [{labels: '{alertname="GpuFewerThanOnBus", severity="critical"}', value: 1}]}

  - name: a GPU is gone from the bus after a reboot
    input_series:
      - {series: 'nvidia_gpu_device_count{host_name="a"}', values: 8x9 stale _x9 7x10}
      - {series: 'nvidia_gpu_pci_device_count{host_name="a"}', values: 8x9 stale _x9 7x10}
    promql_expr_test:
      - {eval_time: 24m, expr: *firing, exp_samples: []}
      - {eval_time: 25m, expr: *firing, exp_samples: [{labels: '{alertname="GpuFewerThanBefore", severity="warning"}', value: 1}]}

  - name: a host stops reporting
    input_series:
      - {series: 'nvidia_gpu_driver_status{host_name="a", nvidia_gpu_driver_state="ok"}', values: 1x9 stale}
    promql_expr_test:
      - {eval_time: 19m, expr: *firing, exp_samples: []}
      - {eval_time: 20m, expr: *firing, exp_samples: [{labels: '{alertname="GpuHostSilent", severity="warning"}', value: 1}]}
      - {eval_time: 23h, expr: *firing, exp_samples: [{labels: '{alertname="GpuHostSilent", severity="warning"}', value: 1}]}
      - {eval_time: 25h, expr: *firing, exp_samples: []}

  - name: a release file is forgotten
    input_series:
      - {series: 'nvidia_gpu_driver_status{host_name="a", nvidia_gpu_driver_state="ok"}', values: 1x4 0x90}
      - {series: 'nvidia_gpu_driver_status{host_name="a", nvidia_gpu_driver_state="released"}', values: 0x4 1x70 0x19}
    promql_expr_test:
      - {eval_time: 64m, expr: *firing, exp_samples: []}
      - {eval_time: 65m, expr: *firing, exp_samples: [{labels: '{alertname="GpuDriverLeftReleased", severity="warning"}', value: 1}]}
      - {eval_time: 76m, expr: *firing, exp_samples: []}

  - name: a pod cannot start
    input_series:
      - {series: 'kube_daemonset_status_number_unavailable{namespace="otelcol-gpu", daemonset="otelcol-gpu"}', values: 0x4 1x20 0x20}
      - {series: 'kube_daemonset_status_number_unavailable{namespace="otelcol-gpu", daemonset="other"}', values: 1x45}
    promql_expr_test:
      - {eval_time: 19m, expr: *firing, exp_samples: []}
      - {eval_time: 20m, expr: *firing, exp_samples: [{labels: '{alertname="GpuCollectorUnavailable", severity="critical"}', value: 1}]}
      - {eval_time: 31m, expr: *firing, exp_samples: []}

  - name: two bad samples by OTLP, then silence
    input_series:
      - {series: 'nvidia_gpu_driver_status{host_name="a", nvidia_gpu_driver_state="ok"}', values: 1x4 0 0}
      - {series: 'nvidia_gpu_driver_status{host_name="a", nvidia_gpu_driver_state="released"}', values: 0x6}
      - {series: 'nvidia_gpu_device_count{host_name="a"}', values: 8x4 7 7}
      - {series: 'nvidia_gpu_pci_device_count{host_name="a"}', values: 8x6}
    promql_expr_test:
      - {eval_time: 30m, expr: 'count_over_time(ALERTS{alertstate="firing", severity="critical"}[30m])', exp_samples: []}

  - name: failed scrapes resolve no page
    input_series:
      - {series: 'hw_status{host_name="a", hw_id="GPU-0", hw_type="gpu", hw_state="failed"}', values: 1x9 stale _x2 1x10}
      - {series: 'nvidia_gpu_health_condition{host_name="a", hw_id="GPU-0", nvidia_gpu_condition="fatal_xid"}', values: 1x9 stale _x2 1x10}
      - {series: 'nvidia_gpu_driver_status{host_name="a", nvidia_gpu_driver_state="ok"}', values: 0x9 stale _x2 0x10}
      - {series: 'nvidia_gpu_device_count{host_name="a"}', values: 7x9 stale _x2 7x10}
      - {series: 'nvidia_gpu_pci_device_count{host_name="a"}', values: 8x9 stale _x2 8x10}
    promql_expr_test:
      - {eval_time: 12m, expr: *firing, exp_samples: [{labels: '{alertname="GpuFailed", severity="critical"}', value: 1}, {labels: '{alertname="GpuFatalXid", severity="critical"}', value: 1}, {labels: '{alertname="GpuDriverDown", severity="critical"}', value: 1}, {labels: '{alertname="GpuFewerThanOnBus", severity="critical"}', value: 1}]}
      - {eval_time: 14m, expr: *firing, exp_samples: [{labels: '{alertname="GpuFailed", severity="critical"}', value: 1}, {labels: '{alertname="GpuFatalXid", severity="critical"}', value: 1}, {labels: '{alertname="GpuDriverDown", severity="critical"}', value: 1}, {labels: '{alertname="GpuFewerThanOnBus", severity="critical"}', value: 1}]}

  - name: a restart or a slow driver neither delays nor resolves a warning
    input_series:
      - {series: 'hw_status{host_name="a", hw_id="GPU-0", hw_type="gpu", hw_state="degraded"}', values: &gaps 1 1 stale _ 1 1 1 stale _ 1 1 stale _ 1 1 1 stale _ 1}
      - {series: 'nvidia_gpu_temperature_margin_celsius{host_name="a", hw_id="GPU-0"}', values: *gaps}
      - {series: 'nvidia_gpu_mig_memory_usage_bytes{host_name="a", hw_id="MIG-0"}', values: *gaps}
      - {series: 'nvidia_gpu_mig_memory_limit_bytes{host_name="a", hw_id="MIG-0"}', values: *gaps}
      - {series: 'nvidia_gpu_workload_memory_usage_bytes{host_name="a", hw_id="GPU-0", nvidia_gpu_workload_id="7312"}', values: *gaps}
      - {series: 'nvidia_gpu_workload_memory_limit_bytes{host_name="a", hw_id="GPU-0", nvidia_gpu_workload_id="7312"}', values: *gaps}
    promql_expr_test:
      - eval_time: 18m
        expr: sum by (alertname) (count_over_time(ALERTS{alertstate="firing"}[1h]))
        exp_samples:
          - {labels: '{alertname="GpuDegraded"}', value: 14}
          - {labels: '{alertname="GpuNearThermalLimit"}', value: 14}
          - {labels: '{alertname="GpuWorkloadNearMemoryQuota"}', value: 9}
          - {labels: '{alertname="GpuMemoryNearlyFull"}', value: 4}

  - name: the count of a fatal XID that was dealt with returns after two hours, from a new instance
    input_series:
      - {series: 'nvidia_gpu_xid_errors_total{host_name="a", hw_id="GPU-0", nvidia_gpu_xid_class="fatal", instance="old"}', values: 1x29 stale}
      - {series: 'nvidia_gpu_xid_errors_total{host_name="a", hw_id="GPU-0", nvidia_gpu_xid_class="fatal", instance="new"}', values: _x150 1x20}
      - {series: 'hw_status{host_name="a", hw_id="GPU-0", hw_type="gpu", hw_state="failed", instance="new"}', values: _x150 0x20}
    promql_expr_test:
      - {eval_time: 170m, expr: 'count_over_time(ALERTS[2h])', exp_samples: []}

  - name: a total that returns after an hour is not taken for five minutes' use
    input_series:
      - {series: 'nvidia_gpu_workload_gpu_time_seconds_total{host_name="a", hw_id="GPU-0", nvidia_gpu_workload_since="then"}', values: 0+60x9 stale _x59 4200+60x20}
    promql_expr_test:
      - {eval_time: 90m, expr: 'round(max(max_over_time(gpu_workload:held:rate5m[90m])), 0.1)', exp_samples: [{labels: '{}', value: 1}]}

  - name: a rollout changes instance, on a host that is scraped and on one that also sends OTLP
    interval: 10s
    input_series:
      - {series: 'nvidia_gpu_workload_gpu_time_seconds_total{host_name="a", hw_id="GPU-0", job="gpu", instance="old"}', values: 0+10x44 stale}
      - {series: 'nvidia_gpu_workload_gpu_time_seconds_total{host_name="b", hw_id="GPU-0", job="gpu", instance="old"}', values: 0+10x44 stale}
      - {series: 'nvidia_gpu_workload_gpu_time_seconds_total{host_name="a", hw_id="GPU-0", job="gpu", instance="new"}', values: _x45 0+10x30}
      - {series: 'nvidia_gpu_workload_gpu_time_seconds_total{host_name="b", hw_id="GPU-0", job="gpu", instance="new"}', values: _x45 0+10x30}
      - {series: 'nvidia_gpu_workload_gpu_time_seconds_total{host_name="b", hw_id="GPU-0"}', values: 0+10x75}
    promql_expr_test:
      - {eval_time: 10m, expr: 'count(abs(gpu_workload:held:rate5m - 1) < 0.05)', exp_samples: [{labels: '{}', value: 2}]}

  - name: a GPU runs hot
    input_series:
      - {series: 'nvidia_gpu_temperature_margin_celsius{host_name="a", hw_id="GPU-0"}', values: 6x9 3x10}
    promql_expr_test:
      - {eval_time: 14m, expr: *firing, exp_samples: []}
      - {eval_time: 15m, expr: *firing, exp_samples: [{labels: '{alertname="GpuNearThermalLimit", severity="warning"}', value: 1}]}

  - name: a GPU that gives no margin runs hot
    input_series:
      - {series: 'hw_temperature_celsius{host_name="a", hw_id="GPU-0", hw_sensor_location="gpu"}', values: 75x9 86x10}
      - {series: 'hw_temperature_limit_celsius{host_name="a", hw_id="GPU-0", hw_sensor_location="gpu", hw_limit_type="high.degraded"}', values: 89x20}
    promql_expr_test:
      - {eval_time: 14m, expr: *firing, exp_samples: []}
      - {eval_time: 15m, expr: *firing, exp_samples: [{labels: '{alertname="GpuNearThermalLimit", severity="warning"}', value: 1}]}

  - name: heat slows a GPU
    input_series:
      - {series: 'nvidia_gpu_throttle_reason_time_seconds_total{host_name="a", hw_id="GPU-0", nvidia_gpu_throttle_reason="sw_thermal"}', values: 0+30x30}
    promql_expr_test:
      - {eval_time: 14m, expr: *firing, exp_samples: []}
      - {eval_time: 20m, expr: *firing, exp_samples: [{labels: '{alertname="GpuThrottled", severity="warning"}', value: 1}]}

  - name: a GPU's memory fills
    input_series:
      - {series: 'hw_gpu_memory_utilization_ratio{host_name="a", hw_id="GPU-0"}', values: 0.93x30}
    promql_expr_test:
      - {eval_time: 14m, expr: *firing, exp_samples: []}
      - {eval_time: 17m, expr: *firing, exp_samples: [{labels: '{alertname="GpuMemoryNearlyFull", severity="info"}', value: 1}]}

  - name: a MIG device's memory fills
    input_series:
      - {series: 'nvidia_gpu_mig_memory_usage_bytes{host_name="a", hw_id="MIG-0"}', values: 95x30}
      - {series: 'nvidia_gpu_mig_memory_limit_bytes{host_name="a", hw_id="MIG-0"}', values: 100x30}
    promql_expr_test:
      - {eval_time: 14m, expr: *firing, exp_samples: []}
      - {eval_time: 17m, expr: *firing, exp_samples: [{labels: '{alertname="GpuMemoryNearlyFull", severity="info"}', value: 1}]}

  - name: an unbroken hour at the power cap is only info
    input_series:
      - {series: 'hw_power_watts{host_name="a", hw_id="GPU-0", hw_type="gpu"}', values: 695x180}
      - {series: 'nvidia_gpu_power_limit_watts{host_name="a", hw_id="GPU-0"}', values: 700x180}
      - {series: 'nvidia_gpu_throttle_reason_time_seconds_total{host_name="a", hw_id="GPU-0", nvidia_gpu_throttle_reason="sw_power_cap"}', values: 0+60x180}
    promql_expr_test:
      - {eval_time: 59m, expr: *firing, exp_samples: []}
      - {eval_time: 65m, expr: *firing, exp_samples: [{labels: '{alertname="GpuAtPowerLimit", severity="info"}', value: 1}]}

  - name: a job holds a GPU without work, then ends
    input_series:
      - {series: 'nvidia_gpu_workload_gpu_time_seconds_total{host_name="a", hw_id="GPU-0", nvidia_gpu_workload_id="7312"}', values: 0+60x70 4200x1 stale}
      - {series: 'nvidia_gpu_workload_busy_time_seconds_total{host_name="a", hw_id="GPU-0", nvidia_gpu_workload_id="7312"}', values: 0x72 stale}
    promql_expr_test:
      - {eval_time: 59m, expr: *firing, exp_samples: []}
      - {eval_time: 65m, expr: *firing, exp_samples: [{labels: '{alertname="GpuHeldButIdle", severity="info"}', value: 1}]}
      - {eval_time: 77m, expr: *firing, exp_samples: []}

  - name: a job nears its memory quota
    input_series:
      - {series: 'nvidia_gpu_workload_memory_usage_bytes{host_name="a", hw_id="GPU-0", nvidia_gpu_workload_id="7312"}', values: 75x20}
      - {series: 'nvidia_gpu_workload_memory_limit_bytes{host_name="a", hw_id="GPU-0", nvidia_gpu_workload_id="7312", nvidia_gpu_quota_source="hami"}', values: 80x20}
    promql_expr_test:
      - {eval_time: 9m, expr: *firing, exp_samples: []}
      - {eval_time: 12m, expr: *firing, exp_samples: [{labels: '{alertname="GpuWorkloadNearMemoryQuota", severity="warning"}', value: 1}]}

  - name: a job nears its compute quota
    input_series:
      - {series: 'nvidia_gpu_workload_utilization_ratio{host_name="a", hw_id="GPU-0", nvidia_gpu_workload_id="7312"}', values: 0.29x70}
      - {series: 'nvidia_gpu_workload_compute_limit_ratio{host_name="a", hw_id="GPU-0", nvidia_gpu_workload_id="7312"}', values: 0.3x70}
    promql_expr_test:
      - {eval_time: 59m, expr: *firing, exp_samples: []}
      - {eval_time: 65m, expr: *firing, exp_samples: [{labels: '{alertname="GpuWorkloadNearComputeQuota", severity="info"}', value: 1}]}

  - name: workloads are summed over hosts, and once for a host that is fed both ways
    input_series:
      - {series: 'nvidia_gpu_workload_gpu_time_seconds_total{host_name="a", hw_id="GPU-0", nvidia_gpu_workload_kind="pod", k8s_namespace_name="ml"}', values: 0+30x10}
      - {series: 'nvidia_gpu_workload_energy_joules_total{host_name="a", hw_id="GPU-0", nvidia_gpu_workload_kind="pod", k8s_namespace_name="ml"}', values: 0+6000x10}
      - {series: 'nvidia_gpu_workload_gpu_time_seconds_total{host_name="a", job="gpu", hw_id="GPU-0", nvidia_gpu_workload_kind="pod", k8s_namespace_name="ml"}', values: 0+30x10}
      - {series: 'nvidia_gpu_workload_energy_joules_total{host_name="a", job="gpu", hw_id="GPU-0", nvidia_gpu_workload_kind="pod", k8s_namespace_name="ml"}', values: 0+6000x10}
      - {series: 'nvidia_gpu_workload_gpu_time_seconds_total{host_name="b", hw_id="GPU-0", nvidia_gpu_workload_kind="pod", k8s_namespace_name="ml"}', values: 0+30x10}
      - {series: 'nvidia_gpu_workload_energy_joules_total{host_name="b", hw_id="GPU-0", nvidia_gpu_workload_kind="pod", k8s_namespace_name="ml"}', values: 0+6000x10}
      - {series: 'nvidia_gpu_workload_busy_time_seconds_total{host_name="a", hw_id="GPU-0", nvidia_gpu_workload_kind="pod", k8s_namespace_name="ml"}', values: 0+45x10}
      - {series: 'nvidia_gpu_workload_gpu_time_seconds_total{host_name="a", hw_id="GPU-1", nvidia_gpu_workload_kind="slurm_job", nvidia_gpu_workload_id="7312", user_name="train"}', values: 0+60x10}
      - {series: 'nvidia_gpu_workload_busy_time_seconds_total{host_name="a", hw_id="GPU-1", nvidia_gpu_workload_kind="slurm_job", nvidia_gpu_workload_id="7312", user_name="train"}', values: 0+15x10}
      - {series: 'nvidia_gpu_workload_energy_joules_total{host_name="a", hw_id="GPU-1", nvidia_gpu_workload_kind="slurm_job", nvidia_gpu_workload_id="7312", user_name="train"}', values: 0+18000x10}
    promql_expr_test:
      - {eval_time: 10m, expr: 'sum(namespace:gpu_held:rate5m)', exp_samples: [{labels: '{}', value: 1}]}
      - {eval_time: 10m, expr: 'sum(namespace:gpu_energy_joules:rate5m)', exp_samples: [{labels: '{}', value: 200}]}
      - {eval_time: 10m, expr: 'sum(slurm_job:gpu_held:rate5m)', exp_samples: [{labels: '{}', value: 1}]}
      - {eval_time: 10m, expr: 'sum(slurm_job:gpu_energy_joules:rate5m)', exp_samples: [{labels: '{}', value: 300}]}
      - {eval_time: 10m, expr: 'sum(user:gpu_held:rate5m)', exp_samples: [{labels: '{}', value: 1}]}
      - {eval_time: 10m, expr: 'sum(user:gpu_energy_joules:rate5m)', exp_samples: [{labels: '{}', value: 300}]}
      - {eval_time: 10m, expr: 'sum(gpu_workload:idle:rate5m)', exp_samples: [{labels: '{}', value: 0.75}]}

  - name: a job whose account comes late counts once, and the rest of its GPU is unallocated
    input_series:
      - {series: 'nvidia_gpu_workload_gpu_time_seconds_total{host_name="a", hw_id="GPU-0", nvidia_gpu_workload_kind="slurm_job", nvidia_gpu_workload_id="7", nvidia_gpu_workload_since="0"}', values: 0+15x7 stale}
      - {series: 'nvidia_gpu_workload_gpu_time_seconds_total{host_name="a", hw_id="GPU-0", nvidia_gpu_workload_kind="slurm_job", nvidia_gpu_workload_id="7", nvidia_gpu_workload_since="0", slurm_account="physics", slurm_partition="gpu"}', values: _x8 120+15x2}
      - {series: 'nvidia_gpu_workload_energy_joules_total{host_name="a", hw_id="GPU-0", nvidia_gpu_workload_kind="slurm_job", nvidia_gpu_workload_id="7", nvidia_gpu_workload_since="0"}', values: 0+6000x7 stale}
      - {series: 'nvidia_gpu_workload_energy_joules_total{host_name="a", hw_id="GPU-0", nvidia_gpu_workload_kind="slurm_job", nvidia_gpu_workload_id="7", nvidia_gpu_workload_since="0", slurm_account="physics", slurm_partition="gpu"}', values: _x8 48000+6000x2}
      - {series: 'nvidia_gpu_unallocated_time_seconds_total{host_name="a", hw_id="GPU-0", nvidia_gpu_workload_since="0"}', values: 0+45x10}
      - {series: 'nvidia_gpu_unallocated_time_seconds_total{host_name="a", job="gpu", hw_id="GPU-0", nvidia_gpu_workload_since="0"}', values: 0+45x10}
      # A job of another scheduler has the same id.
      - {series: 'nvidia_gpu_workload_gpu_time_seconds_total{host_name="a", hw_id="GPU-1", nvidia_gpu_workload_kind="lsf_job", nvidia_gpu_workload_id="7", nvidia_gpu_workload_since="0", user_name="train"}', values: 0+60x10}
    promql_expr_test:
      - eval_time: 10m
        expr: 'slurm_account_partition:gpu_held:rate5m + 0'
        exp_samples: [{labels: '{slurm_account="physics", slurm_partition="gpu"}', value: 0.25}]
      - {eval_time: 10m, expr: 'sum(slurm_account_partition:gpu_energy_joules:rate5m)', exp_samples: [{labels: '{}', value: 100}]}
      - {eval_time: 10m, expr: 'sum(gpu:unallocated:rate5m)', exp_samples: [{labels: '{}', value: 0.75}]}
      - {eval_time: 10m, expr: 'sum(user:gpu_held:rate5m)', exp_samples: [{labels: '{}', value: 1}]}
