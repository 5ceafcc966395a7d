# Needs recording.yml. critical is for paging, warning for a ticket, and info for a report: a healthy GPU can raise it.
# keep_firing_for stops one failed scrape from resolving a page and sending it again.
# last_over_time(...[3m]) bridges a restart or a slow driver, either of which would otherwise begin "for" again.
groups:
  - name: gpu-health
    rules:
      - alert: GpuFailed
        expr: max by (host_name, hw_id) (hw_status{hw_type="gpu", hw_state="failed"}) == 1
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.hw_id }} on {{ $labels.host_name }} has failed."
          action: >-
            Move work off the GPU.
            {{- range printf "nvidia_gpu_health_condition{host_name=%q, hw_id=%q} == 1" $labels.host_name $labels.hw_id | query }}
            For {{ .Labels.nvidia_gpu_condition }}: {{ .Labels.nvidia_gpu_action }}.{{ end }}

      - alert: GpuDegraded
        expr: max by (host_name, hw_id) (last_over_time(hw_status{hw_type="gpu", hw_state=~"degraded|predicted_failure"}[3m])) == 1
        for: 5m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.hw_id }} on {{ $labels.host_name }} is degraded or expected to fail."
          action: >-
            Let running work finish and schedule no more, unless the only action is watch.
            {{- range printf "nvidia_gpu_health_condition{host_name=%q, hw_id=%q} == 1" $labels.host_name $labels.hw_id | query }}
            For {{ .Labels.nvidia_gpu_condition }}: {{ .Labels.nvidia_gpu_action }}.{{ end }}

      # increase() cannot see an XID that is in a series' first sample, so the second part takes any count that is new.
      # Counts outlast a restart, so after a long gap an old one looks new; it is left out if its GPU has not failed.
      # The third part holds the alert until the GPU is reset or the fault is cleared.
      - alert: GpuFatalXid
        expr: |
          max by (host_name, hw_id) (increase(nvidia_gpu_xid_errors_total{nvidia_gpu_xid_class="fatal"}[10m])) > 0
          or (
            max by (host_name, hw_id) (nvidia_gpu_xid_errors_total{nvidia_gpu_xid_class="fatal"}) > 0
            unless
            max by (host_name, hw_id) (nvidia_gpu_xid_errors_total{nvidia_gpu_xid_class="fatal"})
            == max by (host_name, hw_id) (last_over_time(nvidia_gpu_xid_errors_total{nvidia_gpu_xid_class="fatal"}[1h] offset 10m))
            unless
            max by (host_name, hw_id) (hw_status{hw_type="gpu", hw_state="failed"}) == 0
          )
          or max by (host_name, hw_id) (nvidia_gpu_health_condition{nvidia_gpu_condition="fatal_xid"}) == 1
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.hw_id }} on {{ $labels.host_name }} has had a fatal XID."
          action: Drain the GPU and reset it. Reboot the host if the reset fails or nvidia-smi does not list the GPU. nvidia_gpu_xid_occurrences_total has the code. If the alert outlasts the reset, run gpuwatch clear.

      # OTLP marks no series stale, so a last sample counts for 5 minutes, which would satisfy "for" by itself.
      # This rule and GpuFewerThanOnBus therefore take only samples from the last 2 minutes.
      - alert: GpuDriverDown
        expr: max by (host_name) (last_over_time(nvidia_gpu_driver_status{nvidia_gpu_driver_state=~"ok|released"}[2m])) == 0
        for: 5m
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The NVIDIA driver on {{ $labels.host_name }} cannot be used."
          action: Run gpuwatch doctor on the host, or read the Collector's log. Both give the cause and its remedy.

      - alert: GpuDriverLeftReleased
        expr: max by (host_name) (last_over_time(nvidia_gpu_driver_status{nvidia_gpu_driver_state="released"}[2m])) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The Collector on {{ $labels.host_name }} has not watched its GPUs for an hour, because the release file exists."
          action: If the maintenance is over, remove the file, which is /run/otelcol-gpu/release by default.

      - alert: GpuFewerThanOnBus
        expr: max by (host_name) (last_over_time(nvidia_gpu_pci_device_count[2m])) - max by (host_name) (last_over_time(nvidia_gpu_device_count[2m])) > 0
        for: 5m
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The driver on {{ $labels.host_name }} lacks {{ $value }} of the GPUs on the PCI bus."
          action: Look for NVRM errors in the kernel log and reboot. If the GPU stays away, reseat or replace it.

      - alert: GpuFewerThanBefore
        expr: max by (host_name) (max_over_time(nvidia_gpu_device_count[1d])) - max by (host_name) (last_over_time(nvidia_gpu_device_count[3m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.host_name }} lacks {{ $value }} of the GPUs that it had in the last day."
          action: Unless a GPU was removed or given to a virtual machine, power-cycle the host, then reseat or replace the GPU.

      # Every other alert resolves when a host stops reporting. "up" would not do, since OTLP has none.
      - alert: GpuHostSilent
        expr: |
          group by (host_name) (last_over_time(nvidia_gpu_driver_status{nvidia_gpu_driver_state="ok"}[1d]))
          unless
          group by (host_name) (nvidia_gpu_driver_status{nvidia_gpu_driver_state="ok"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.host_name }} has stopped reporting its GPUs."
          action: Unless the host was retired, check that it is up and that its Collector runs and can be reached.

      # Needs kube-state-metrics. A node whose driver is down cannot start the pod, and so cannot raise GpuDriverDown.
      - alert: GpuCollectorUnavailable
        expr: max by (namespace, daemonset) (kube_daemonset_status_number_unavailable{daemonset="otelcol-gpu"}) > 0
        for: 15m
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.daemonset }} has no ready pod on {{ $value }} of its GPU nodes."
          action: Find the nodes with kubectl -n {{ $labels.namespace }} get pods -o wide, read the pods' events, and check the driver there.

  - name: gpu-limits
    rules:
      - alert: GpuNearThermalLimit
        expr: last_over_time(gpu:thermal_margin_celsius:min[3m]) <= 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.hw_id }} on {{ $labels.host_name }} has {{ $value }} °C left before it slows down."
          action: Check fans, airflow and inlet temperature. A lower power limit buys time.

      # The power cap and sync boost are how a healthy GPU runs under load.
      - alert: GpuThrottled
        expr: |
          max by (host_name, hw_id) (
            sum by (job, host_name, hw_id, nvidia_gpu_throttle_reason) (
              rate(nvidia_gpu_throttle_reason_time_seconds_total{nvidia_gpu_throttle_reason!~"sw_power_cap|sync_boost"}[5m])
            )
          ) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Heat or the power supply slows {{ $labels.hw_id }} on {{ $labels.host_name }} {{ $value | humanizePercentage }} of the time."
          action: Find the reason in gpu_reason:throttled:rate5m. Check the power supply for hw_power_brake, and cooling for the others.

      - alert: GpuMemoryNearlyFull
        expr: last_over_time(gpu:memory:ratio[3m]) > 0.9
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "The memory of {{ $labels.hw_id }} on {{ $labels.host_name }} is {{ $value | humanizePercentage }} full."
          action: Unless the framework reserves its memory at start, lower the batch size or look for a leak.

      - alert: GpuAtPowerLimit
        expr: max by (host_name, hw_id) (avg_over_time(hw_power_watts{hw_type="gpu"}[5m])) / max by (host_name, hw_id) (last_over_time(nvidia_gpu_power_limit_watts[3m]) > 0) > 0.95
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.hw_id }} on {{ $labels.host_name }} has drawn over 95% of its power limit for an hour."
          action: This is usual in training. If the limit is below the GPU's default and the rack allows it, raise it.

  - name: gpu-holders
    rules:
      # A holder whose work is not measured has no busy series, and so is never called idle.
      - alert: GpuHeldButIdle
        expr: gpu_workload:busy:rate5m / (gpu_workload:held:rate5m > 0) < 0.01
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.nvidia_gpu_workload_kind }} {{ $labels.nvidia_gpu_workload_id }} has held {{ $labels.hw_id }} on {{ $labels.host_name }} for an hour without work."
          action: Ask its owner to let go of the GPU, or check whether it hangs. Video encoding and decoding do not count as work.

      - alert: GpuWorkloadNearMemoryQuota
        expr: last_over_time(gpu_workload:memory_quota:ratio[3m]) > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.nvidia_gpu_workload_kind }} {{ $labels.nvidia_gpu_workload_id }} on {{ $labels.host_name }} uses {{ $value | humanizePercentage }} of its GPU memory quota."
          action: Raise the quota or use less memory, before an allocation fails.

      - alert: GpuWorkloadNearComputeQuota
        expr: last_over_time(gpu_workload:compute_quota:avg5m[3m]) > 0.9
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.nvidia_gpu_workload_kind }} {{ $labels.nvidia_gpu_workload_id }} on {{ $labels.host_name }} uses {{ $value | humanizePercentage }} of its GPU compute quota."
          action: Raise the quota if the workload is too slow.
