# promtool test rules deploy/prometheus/jobs_test.yml
# The alerts on jobs. test/e2e/fleet_job_rules_test.go has the cases of the recording rules.
rule_files: [recording.yml, alerts.yml]
evaluation_interval: 1m
group_eval_order: [gpu-saturation, gpu-workloads, gpu-links, gpu-jobs, gpu-health, gpu-fabric, gpu-limits, gpu-holders, gpu-progress]

tests:
  - name: a job that is stalled on two nodes has one page, which outlasts a failed scrape and a change of cause
    input_series:
      - {series: 'nvidia_gpu_workload_gpu_time_seconds_total{host_name="a", nvidia_gpu_workload_kind="slurm_job", nvidia_gpu_workload_id="7", hw_id="GPU-0"}', values: 0+60x40}
      - {series: 'nvidia_gpu_workload_utilization_ratio{host_name="a", nvidia_gpu_workload_kind="slurm_job", nvidia_gpu_workload_id="7", hw_id="GPU-0"}', values: 1x40}
      - {series: 'nvidia_gpu_workload_gpu_time_seconds_total{host_name="b", nvidia_gpu_workload_kind="slurm_job", nvidia_gpu_workload_id="7", hw_id="GPU-0"}', values: 0+60x40}
      - {series: 'nvidia_gpu_workload_utilization_ratio{host_name="b", nvidia_gpu_workload_kind="slurm_job", nvidia_gpu_workload_id="7", hw_id="GPU-0"}', values: 1x40}
      - {series: 'nvidia_gpu_workload_finding{host_name="a", nvidia_gpu_workload_kind="slurm_job", nvidia_gpu_workload_id="7", nvidia_gpu_finding="stalled", nvidia_gpu_finding_cause="unknown"}', values: _x5 1x5 stale 1x8 stale}
      - {series: 'nvidia_gpu_workload_finding{host_name="b", nvidia_gpu_workload_kind="slurm_job", nvidia_gpu_workload_id="7", hw_id="GPU-0", nvidia_gpu_finding="stalled", nvidia_gpu_finding_cause="xid"}', values: _x5 1x9 stale}
      - {series: 'nvidia_gpu_workload_finding{host_name="b", nvidia_gpu_workload_kind="slurm_job", nvidia_gpu_workload_id="7", nvidia_gpu_finding="stalled", nvidia_gpu_finding_cause="unknown"}', values: _x15 1x5 stale}
    alert_rule_test:
      - {eval_time: 6m, alertname: GpuJobStalled, exp_alerts: []}
      - eval_time: 7m
        alertname: GpuJobStalled
        exp_alerts:
          - exp_labels: {gpu_job: slurm_job/7, severity: critical}
            exp_annotations:
              runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpujobstalled
              summary: slurm_job/7 is stalled, and does no work on any of its 2 GPUs.
              action: "Look at GPU-0 on b first: xid. Unless the job is writing a checkpoint, save its stacks and restart it."
      - eval_time: 16m
        alertname: GpuJobStalled
        exp_alerts:
          - exp_labels: {gpu_job: slurm_job/7, severity: critical}
            exp_annotations:
              runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpujobstalled
              summary: slurm_job/7 is stalled, and does no work on any of its 2 GPUs.
              action: "No one node or GPU stands out. Unless the job is writing a checkpoint, save its stacks and restart it."
      - {eval_time: 27m, alertname: GpuJobStalled, exp_alerts: []}
    promql_expr_test:
      - eval_time: 20m
        expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])'
        exp_samples: [{labels: '{alertname="GpuJobStalled", alertstate="firing", gpu_job="slurm_job/7", severity="critical"}', value: 14}]

  - name: an idle node is named without a GPU
    input_series:
      - {series: 'nvidia_gpu_workload_gpu_time_seconds_total{host_name="a", nvidia_gpu_workload_kind="slurm_job", nvidia_gpu_workload_id="7", hw_id="GPU-0"}', values: 0+60x40}
      - {series: 'nvidia_gpu_workload_utilization_ratio{host_name="a", nvidia_gpu_workload_kind="slurm_job", nvidia_gpu_workload_id="7", hw_id="GPU-0"}', values: 1x40}
      - {series: 'nvidia_gpu_workload_gpu_time_seconds_total{host_name="b", nvidia_gpu_workload_kind="slurm_job", nvidia_gpu_workload_id="7", hw_id="GPU-0"}', values: 0+60x40}
      - {series: 'nvidia_gpu_workload_utilization_ratio{host_name="b", nvidia_gpu_workload_kind="slurm_job", nvidia_gpu_workload_id="7", hw_id="GPU-0"}', values: 1x40}
      - {series: 'nvidia_gpu_workload_finding{host_name="a", nvidia_gpu_workload_kind="slurm_job", nvidia_gpu_workload_id="7", nvidia_gpu_finding="stalled", nvidia_gpu_finding_cause="unknown"}', values: 1x9}
      - {series: 'nvidia_gpu_workload_finding{host_name="b", nvidia_gpu_workload_kind="slurm_job", nvidia_gpu_workload_id="7", nvidia_gpu_finding="idle", nvidia_gpu_finding_cause="no_work"}', values: 1x9}
    alert_rule_test:
      - eval_time: 5m
        alertname: GpuJobStalled
        exp_alerts:
          - exp_labels: {gpu_job: slurm_job/7, severity: critical}
            exp_annotations:
              runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpujobstalled
              summary: slurm_job/7 is stalled, and does no work on any of its 2 GPUs.
              action: "Look at b first: no_work. Unless the job is writing a checkpoint, save its stacks and restart it."

  - name: a restart of the Collector on the node that is at work pages nobody
    input_series:
      - {series: 'nvidia_gpu_workload_gpu_time_seconds_total{host_name="a", nvidia_gpu_workload_kind="slurm_job", nvidia_gpu_workload_id="7", hw_id="GPU-0"}', values: 0+60x40}
      - {series: 'nvidia_gpu_workload_utilization_ratio{host_name="a", nvidia_gpu_workload_kind="slurm_job", nvidia_gpu_workload_id="7", hw_id="GPU-0"}', values: 1x40}
      - {series: 'nvidia_gpu_workload_gpu_time_seconds_total{host_name="b", nvidia_gpu_workload_kind="slurm_job", nvidia_gpu_workload_id="7", hw_id="GPU-0"}', values: 0+60x40}
      - {series: 'nvidia_gpu_workload_utilization_ratio{host_name="b", nvidia_gpu_workload_kind="slurm_job", nvidia_gpu_workload_id="7", hw_id="GPU-0"}', values: 1x4 stale _ 1x9}
      - {series: 'nvidia_gpu_workload_finding{host_name="a", nvidia_gpu_workload_kind="slurm_job", nvidia_gpu_workload_id="7", nvidia_gpu_finding="stalled", nvidia_gpu_finding_cause="unknown"}', values: 1x15}
    promql_expr_test:
      - {eval_time: 15m, expr: 'sum(count_over_time(ALERTS{alertstate="pending"}[1h]))', exp_samples: [{labels: '{}', value: 2}]}
      - {eval_time: 15m, expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', exp_samples: []}

  - name: a straggler has one ticket, and a failed scrape does not delay it
    input_series:
      - {series: 'nvidia_gpu_workload_gpu_time_seconds_total{host_name="a", nvidia_gpu_workload_kind="slurm_job", nvidia_gpu_workload_id="7", hw_id="GPU-0"}', values: 0+60x40}
      - {series: 'nvidia_gpu_workload_utilization_ratio{host_name="a", nvidia_gpu_workload_kind="slurm_job", nvidia_gpu_workload_id="7", hw_id="GPU-0"}', values: 1x40}
      - {series: 'nvidia_gpu_workload_gpu_time_seconds_total{host_name="b", nvidia_gpu_workload_kind="slurm_job", nvidia_gpu_workload_id="7", hw_id="GPU-0"}', values: 0+60x40}
      - {series: 'nvidia_gpu_workload_utilization_ratio{host_name="b", nvidia_gpu_workload_kind="slurm_job", nvidia_gpu_workload_id="7", hw_id="GPU-0"}', values: 1x40}
      - {series: 'nvidia_gpu_workload_finding{host_name="b", nvidia_gpu_workload_kind="slurm_job", nvidia_gpu_workload_id="7", hw_id="GPU-0", nvidia_gpu_finding="straggler", nvidia_gpu_finding_cause="weak_link"}', values: 1x4 stale 1x9 stale}
    alert_rule_test:
      - {eval_time: 9m, alertname: GpuJobStraggler, exp_alerts: []}
      - eval_time: 10m
        alertname: GpuJobStraggler
        exp_alerts:
          - exp_labels: {gpu_job: slurm_job/7, severity: warning}
            exp_annotations:
              runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpujobstraggler
              summary: A slow GPU holds slurm_job/7 back.
              action: >-
                The slowest is GPU-0 on b: weak_link.
                Remove the cause, or move the job at its next checkpoint. gpu_job_device:straggler:group lists all that are slow.
    promql_expr_test:
      - {eval_time: 19m, expr: 'ALERTS{alertname="GpuJobStraggler"}', exp_samples: []}
