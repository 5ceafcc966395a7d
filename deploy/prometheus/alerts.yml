# Needs recording.yml. critical is for paging, warning for a ticket, and info for a report: a healthy GPU can raise it.
# keep_firing_for stops one failed scrape from resolving a page and sending it again.
# last_over_time(...[3m]) bridges a restart or a slow driver, either of which would otherwise begin "for" again.
# An older Collector's conditions have no hw_type, so those of GPUs are selected with hw_type!="network".
groups:
  - name: gpu-health
    rules:
      # A switch's fault can fail every GPU of its host, and give each an XID. GpuSwitchFault is the one page for that.
      - alert: GpuFailed
        expr: |
          max by (host_name, hw_id) (hw_status{hw_type="gpu", hw_state="failed"}) == 1
          unless on (host_name, hw_id) nvidia_gpu_health_condition{nvidia_gpu_condition="nvswitch_fault"} == 1
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpufailed
          summary: "{{ $labels.hw_id }} on {{ $labels.host_name }} has failed."
          action: >-
            Move work off the GPU.
            {{- range printf "nvidia_gpu_health_condition{host_name=%q, hw_id=%q} == 1" $labels.host_name $labels.hw_id | query }}
            For {{ .Labels.nvidia_gpu_condition }}: {{ .Labels.nvidia_gpu_action }}.{{ end }}

      # The second part keeps a fault that comes and goes from beginning "for" again.
      # The two conditions that are left out are the host's and stand on all its GPUs. GpuNodeUnfit gives them once.
      - alert: GpuDegraded
        expr: |
          (
            max by (host_name, hw_id) (last_over_time(hw_status{hw_type="gpu", hw_state=~"degraded|predicted_failure"}[3m])) == 1
            or max by (host_name, hw_id) (max_over_time(hw_status{hw_type="gpu", hw_state=~"degraded|predicted_failure"}[1m])) == 1
          )
          unless on (host_name, hw_id)
          last_over_time(nvidia_gpu_health_condition{nvidia_gpu_condition=~"fabric_manager_down|nvlink_discovery_failed"}[3m]) == 1
        for: 5m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpudegraded
          summary: "{{ $labels.hw_id }} on {{ $labels.host_name }} is degraded or expected to fail."
          action: >-
            Mend it when its work has finished, unless the only action is watch.
            {{- range printf "nvidia_gpu_health_condition{host_name=%q, hw_id=%q} == 1" $labels.host_name $labels.hw_id | query }}
            For {{ .Labels.nvidia_gpu_condition }}: {{ .Labels.nvidia_gpu_action }}.{{ end }}

      # increase() cannot see an XID that is in a series' first sample, so the second part takes any count that is new.
      # Counts outlast a restart, so after a long gap an old one looks new; it is left out if its GPU has not failed.
      # The third part holds the alert until the GPU is reset or the fault is cleared.
      - alert: GpuFatalXid
        expr: |
          (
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
          )
          unless on (host_name, hw_id) max_over_time(nvidia_gpu_health_condition{nvidia_gpu_condition="nvswitch_fault"}[10m]) == 1
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpufatalxid
          summary: "{{ $labels.hw_id }} on {{ $labels.host_name }} has had a fatal XID."
          action: Drain the GPU and reset it. Reboot the host if the reset fails or nvidia-smi does not list the GPU. nvidia_gpu_xid_occurrences_total has the code. If the alert outlasts the reset, run gpuwatch clear.

      # One page for a host, since a link has two ends and a bridge has several devices below it.
      # A host with a failed GPU has had its page, and so has a port that is down.
      # A drain's series just ends, as in a restart. Only the 0 of its condition shows that it is over.
      - alert: GpuNodeUnfit
        expr: |
          group by (host_name) (
            last_over_time(nvidia_gpu_health_drain[3m])
            unless on (host_name, hw_id, nvidia_gpu_condition)
            max by (host_name, hw_id, nvidia_gpu_condition) (last_over_time(nvidia_gpu_health_condition[3m])) == 0
            unless on (host_name, hw_id) port:down:group3m
          )
          unless on (host_name) max_over_time(hw_status{hw_type="gpu", hw_state="failed"}[3m]) == 1
        for: 5m
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpunodeunfit
          summary: "{{ $labels.host_name }} is unfit for new work."
          action: >-
            Drain the host, unless its scheduler has.
            {{- range printf "count by (nvidia_gpu_condition) (group by (hw_id, nvidia_gpu_condition) (nvidia_gpu_health_drain{host_name=%q}))" $labels.host_name | query | sortByLabel "nvidia_gpu_condition" }}
            {{ .Labels.nvidia_gpu_condition }} holds on {{ .Value }} of its devices.{{ end }}

      # OTLP marks no series stale, so a last sample counts for 5 minutes, which would satisfy "for" by itself.
      # This rule and GpuFewerThanOnBus therefore take only samples from the last 2 minutes.
      - alert: GpuDriverDown
        expr: max by (host_name) (last_over_time(nvidia_gpu_driver_status{nvidia_gpu_driver_state=~"ok|released"}[2m])) == 0
        for: 5m
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpudriverdown
          summary: "The NVIDIA driver on {{ $labels.host_name }} cannot be used."
          action: Run gpuwatch doctor on the host, or read the Collector's log. Both give the cause and its remedy.

      - alert: GpuDriverLeftReleased
        expr: max by (host_name) (last_over_time(nvidia_gpu_driver_status{nvidia_gpu_driver_state="released"}[2m])) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpudriverleftreleased
          summary: "The Collector on {{ $labels.host_name }} has not watched its GPUs for an hour, because the release file exists."
          action: If the maintenance is over, remove the file, which is /run/otelcol-gpu/release by default.

      - alert: GpuFewerThanOnBus
        expr: max by (host_name) (last_over_time(nvidia_gpu_pci_device_count[2m])) - max by (host_name) (last_over_time(nvidia_gpu_device_count[2m])) > 0
        for: 5m
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpufewerthanonbus
          summary: "The driver on {{ $labels.host_name }} lacks {{ $value }} of the GPUs on the PCI bus."
          action: Look for NVRM errors in the kernel log and reboot. If the GPU stays away, reseat or replace it.

      - alert: GpuFewerThanBefore
        expr: max by (host_name) (max_over_time(nvidia_gpu_device_count[1d])) - max by (host_name) (last_over_time(nvidia_gpu_device_count[3m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpufewerthanbefore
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
          runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpuhostsilent
          summary: "{{ $labels.host_name }} has stopped reporting its GPUs."
          action: Unless the host was retired, check that it is up and that its Collector runs and can be reached.

      # Needs kube-state-metrics. A node whose driver is down cannot start the pod, and so cannot raise GpuDriverDown.
      - alert: GpuCollectorUnavailable
        expr: max by (namespace, daemonset) (kube_daemonset_status_number_unavailable{daemonset="otelcol-gpu"}) > 0
        for: 15m
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpucollectorunavailable
          summary: "{{ $labels.namespace }}/{{ $labels.daemonset }} has no ready pod on {{ $value }} of its GPU nodes."
          action: Find the nodes with kubectl -n {{ $labels.namespace }} get pods -o wide, read the pods' events, and check the driver there.

  - name: gpu-fabric
    rules:
      # The count covers a switch port that no GPU depends on, and a host that was rebooted before the next scrape.
      - alert: GpuSwitchFault
        expr: |
          group by (host_name) (nvidia_gpu_health_condition{nvidia_gpu_condition="nvswitch_fault"} == 1)
          or group by (host_name) (nvswitch:new_sxids:group10m{nvidia_gpu_sxid_severity="fatal"})
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpuswitchfault
          summary: "An NVSwitch of {{ $labels.host_name }} has had a fatal error."
          action: >-
            Drain the host.
            {{- range printf "count by (nvidia_gpu_condition, nvidia_gpu_action) (group by (hw_id, nvidia_gpu_condition, nvidia_gpu_action) (nvidia_gpu_health_condition{host_name=%q, hw_type!='network'} == 1))" $labels.host_name | query | sortByLabel "nvidia_gpu_condition" }}
            For {{ .Labels.nvidia_gpu_condition }} on {{ .Value }} of its GPUs: {{ .Labels.nvidia_gpu_action }}.{{ end }}

      - alert: GpuSwitchErrors
        expr: group by (host_name, nvidia_gpu_nvswitch_bus_id) (nvswitch:new_sxids:group10m{nvidia_gpu_sxid_severity="non_fatal"})
        labels: {severity: info}
        annotations:
          runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpuswitcherrors
          summary: "NVSwitch {{ $labels.nvidia_gpu_nvswitch_bus_id }} of {{ $labels.host_name }} has had an error that is not fatal."
          action: Nothing, unless it goes on. The kernel log has the SXid.

      # An NVLink that is down drains its host, unless the Collector lays it on the rack's switches. Then it stops the
      # jobs of every host in the rack, so the page names none. An older Collector does not say what drains: hence hw_type.
      - alert: GpuRackLinksDown
        expr: |
          count(group by (host_name) (
            last_over_time(nvidia_gpu_health_condition{hw_type="gpu", nvidia_gpu_condition="nvlink_down"}[3m]) == 1
            unless on (host_name, hw_id) last_over_time(nvidia_gpu_health_drain{nvidia_gpu_condition="nvlink_down"}[3m])
          ))
        for: 5m
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpuracklinksdown
          summary: "NVLinks to a rack's switches are down on {{ $value }} of the hosts."
          action: Check the rack's NVLink switch trays. Resetting the GPUs does not help while a switch is down.

      - alert: GpuPortDown
        expr: count by (host_name) (port:down:group3m unless port:down_together:group3m)
        for: 2m
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpuportdown
          summary: "{{ $labels.host_name }} has lost {{ $value }} of its network ports."
          action: >-
            Jobs that span hosts may fail there.
            {{- range printf "port:down:group3m{host_name=%q}" $labels.host_name | query | sortByLabel "hw_id" }}
            Check the cable and the switch port of {{ .Labels.hw_id }}.{{ end }}

      - alert: GpuPortsDownOnManyHosts
        expr: count(group by (host_name) (port:down_together:group3m))
        for: 2m
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpuportsdownonmanyhosts
          summary: "Network ports went down together on {{ $value }} hosts."
          action: Check the switch that they share, and the subnet manager. port:down_together:group3m lists the ports.

      # It waits longer than GpuDegraded, so that a switch that reboots opens no ticket for each of its ports.
      - alert: GpuPortDegraded
        expr: max by (host_name, hw_id) (last_over_time(hw_status{hw_type="network", hw_state!="ok"}[3m])) == 1
        for: 15m
        keep_firing_for: 5m
        labels: {severity: warning}
        annotations:
          runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpuportdegraded
          summary: "Network port {{ $labels.hw_id }} on {{ $labels.host_name }} is not healthy."
          action: >-
            Check its cable, its adapter and its switch port, unless the only action is watch.
            {{- range printf "nvidia_gpu_health_condition{host_name=%q, hw_id=%q} == 1" $labels.host_name $labels.hw_id | query }}
            For {{ .Labels.nvidia_gpu_condition }}: {{ .Labels.nvidia_gpu_action }}.{{ end }}

  - name: gpu-limits
    rules:
      - alert: GpuNearThermalLimit
        expr: last_over_time(gpu:thermal_margin_celsius:min[3m]) <= 5
        for: 5m
        labels: {severity: warning}
        annotations:
          runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpunearthermallimit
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
          runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gputhrottled
          summary: "Heat or the power supply slows {{ $labels.hw_id }} on {{ $labels.host_name }} {{ $value | humanizePercentage }} of the time."
          action: Find the reason in gpu_reason:throttled:rate5m. Check the power supply for hw_power_brake, and cooling for the others.

      - alert: GpuMemoryNearlyFull
        expr: last_over_time(gpu:memory:ratio[3m]) > 0.9
        for: 15m
        labels: {severity: info}
        annotations:
          runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpumemorynearlyfull
          summary: "The memory of {{ $labels.hw_id }} on {{ $labels.host_name }} is {{ $value | humanizePercentage }} full."
          action: Unless the framework reserves its memory at start, lower the batch size or look for a leak.

      - alert: GpuAtPowerLimit
        expr: max by (host_name, hw_id) (avg_over_time(hw_power_watts{hw_type="gpu"}[5m])) / max by (host_name, hw_id) (last_over_time(nvidia_gpu_power_limit_watts[3m]) > 0) > 0.95
        for: 1h
        labels: {severity: info}
        annotations:
          runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpuatpowerlimit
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
          runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpuheldbutidle
          summary: "{{ $labels.nvidia_gpu_workload_kind }} {{ $labels.nvidia_gpu_workload_id }} has held {{ $labels.hw_id }} on {{ $labels.host_name }} for an hour without work."
          action: Ask its owner to let go of the GPU, or check whether it hangs.

      - alert: GpuWorkloadNearMemoryQuota
        expr: last_over_time(gpu_workload:memory_quota:ratio[3m]) > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpuworkloadnearmemoryquota
          summary: "{{ $labels.nvidia_gpu_workload_kind }} {{ $labels.nvidia_gpu_workload_id }} on {{ $labels.host_name }} uses {{ $value | humanizePercentage }} of its GPU memory quota."
          action: Raise the quota or use less memory, before an allocation fails.

      - alert: GpuWorkloadNearComputeQuota
        expr: last_over_time(gpu_workload:compute_quota:avg5m[3m]) > 0.9
        for: 1h
        labels: {severity: info}
        annotations:
          runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpuworkloadnearcomputequota
          summary: "{{ $labels.nvidia_gpu_workload_kind }} {{ $labels.nvidia_gpu_workload_id }} on {{ $labels.host_name }} uses {{ $value | humanizePercentage }} of its GPU compute quota."
          action: Raise the quota if the workload is too slow.

  # The node and the GPU are in the text and not in the labels, so that a job has one alert even if they change.
  - name: gpu-progress
    rules:
      # "for" outlasts a restart of the Collector on a node that is at work.
      - alert: GpuJobStalled
        expr: gpu_job:stalled:count
        for: 2m
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpujobstalled
          summary: "{{ $labels.gpu_job }} is stalled, and does no work on any of its {{ $value }} GPUs."
          action: >-
            {{ range printf "gpu_job:stall_cause:group{gpu_job=%q}" $labels.gpu_job | query -}}
            Look at {{ with .Labels.hw_id }}{{ . }} on {{ end }}{{ .Labels.host_name }} first: {{ .Labels.nvidia_gpu_finding_cause }}.
            {{- else }}No one node or GPU stands out.{{ end }}
            Unless the job is writing a checkpoint, save its stacks and restart it.

      - alert: GpuJobStraggler
        expr: group by (gpu_job) (last_over_time(gpu_job:slowest_gpu:group[3m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          runbook_url: https://github.com/otelcol-gpu/otelcol-gpu/blob/main/docs/runbook.md#gpujobstraggler
          summary: "A slow GPU holds {{ $labels.gpu_job }} back."
          action: >-
            {{ range printf "gpu_job:slowest_gpu:group{gpu_job=%q}" $labels.gpu_job | query -}}
            The slowest is {{ .Labels.hw_id }} on {{ .Labels.host_name }}: {{ .Labels.nvidia_gpu_finding_cause }}. {{ end -}}
            Remove the cause, or move the job at its next checkpoint. gpu_job_device:straggler:group lists all that are slow.
