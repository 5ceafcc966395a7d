# The queries of docs/saturation.md and docs/workloads.md, over five minutes.
#
# "max by" drops job and instance, so the results are the same whether a host is scraped, sends OTLP or does both.
# Rates are first summed within a job: a rollout changes instance, and leaves each series with a part of the rate.
# So one job must not have the same host twice at once.
# A measure that a GPU does not have has no series.
groups:
  - name: gpu-saturation
    rules:
      # In GPUs: a MIG device counts as its share, so this can be summed.
      - record: gpu:busy:rate5m
        expr: max by (host_name, hw_id) (sum by (job, host_name, hw_id) (rate(nvidia_gpu_busy_time_seconds_total[5m])))
      - record: gpu:utilization:max5m
        expr: max by (host_name, hw_id) (max_over_time(nvidia_gpu_utilization_peak_ratio[5m]))
      # The memory rules have a series for each GPU and one for each MIG device.
      - record: gpu:memory:ratio
        expr: |
          max by (host_name, hw_id) (hw_gpu_memory_utilization_ratio)
          or
          max by (host_name, hw_id) (nvidia_gpu_mig_memory_usage_bytes / nvidia_gpu_mig_memory_limit_bytes)
      - record: gpu:memory:avg5m
        expr: |
          max by (host_name, hw_id) (avg_over_time(hw_gpu_memory_utilization_ratio[5m]))
          or
          max by (host_name, hw_id) (avg_over_time(nvidia_gpu_mig_memory_usage_bytes[5m]) / nvidia_gpu_mig_memory_limit_bytes)
      - record: gpu:memory:max5m
        expr: |
          max by (host_name, hw_id) (max_over_time(nvidia_gpu_memory_peak_bytes[5m]) / hw_gpu_memory_limit_bytes)
          or
          max by (host_name, hw_id) (max_over_time(nvidia_gpu_mig_memory_peak_bytes[5m]) / nvidia_gpu_mig_memory_limit_bytes)
      - record: gpu:memory_pressure:rate5m
        expr: |
          max by (host_name, hw_id) (sum by (job, host_name, hw_id) (rate(nvidia_gpu_memory_pressure_time_seconds_total[5m])))
          or
          max by (host_name, hw_id) (sum by (job, host_name, hw_id) (rate(nvidia_gpu_mig_memory_pressure_time_seconds_total[5m])))
      - record: gpu:memory_bandwidth:avg5m
        expr: max by (host_name, hw_id) (avg_over_time(nvidia_gpu_memory_bandwidth_utilization_ratio[5m]))
      - record: gpu:memory_bandwidth:max5m
        expr: max by (host_name, hw_id) (max_over_time(nvidia_gpu_memory_bandwidth_utilization_peak_ratio[5m]))
      - record: gpu:energy_joules:rate5m
        expr: max by (host_name, hw_id) (sum by (job, host_name, hw_id) (rate(hw_energy_joules_total[5m])))
      - record: gpu:power_watts:max5m
        expr: max by (host_name, hw_id) (max_over_time(nvidia_gpu_power_peak_watts[5m]))
      # Older GPUs, the A100 among them, give a limit and no margin.
      - record: gpu:thermal_margin_celsius:min
        expr: |
          min by (host_name, hw_id) (nvidia_gpu_temperature_margin_celsius)
          or
          min by (host_name, hw_id) (hw_temperature_limit_celsius{hw_limit_type="high.degraded"} - ignoring (hw_limit_type) hw_temperature_celsius)
      - record: gpu:throttled:rate5m
        expr: max by (host_name, hw_id) (sum by (job, host_name, hw_id) (rate(nvidia_gpu_throttle_time_seconds_total[5m])))
      - record: gpu_reason:throttled:rate5m
        expr: max by (host_name, hw_id, nvidia_gpu_throttle_reason) (sum by (job, host_name, hw_id, nvidia_gpu_throttle_reason) (rate(nvidia_gpu_throttle_reason_time_seconds_total[5m])))
      # The driver's counter for power also runs far below the limit, so that policy comes from the sampled flag.
      - record: gpu_policy:throttled:rate5m
        expr: |
          max by (host_name, hw_id, nvidia_gpu_violation_policy) (
            sum by (job, host_name, hw_id, nvidia_gpu_violation_policy) (
              rate(nvidia_gpu_violation_time_seconds_total{nvidia_gpu_violation_policy!="power"}[5m])
              or
              label_replace(rate(nvidia_gpu_throttle_reason_time_seconds_total{nvidia_gpu_throttle_reason="sw_power_cap"}[5m]), "nvidia_gpu_violation_policy", "power", "", "")
            )
          )
      - record: gpu_engine:activity:avg5m
        expr: max by (host_name, hw_id, nvidia_gpu_engine) (avg_over_time(nvidia_gpu_activity_ratio[5m]))
      - record: gpu:sm_occupancy:avg5m
        expr: max by (host_name, hw_id) (avg_over_time(nvidia_gpu_sm_occupancy_ratio[5m]))
      # Counted from Hopper on, and estimated before.
      - record: gpu_direction:pcie_bytes:rate5m
        expr: |
          max by (host_name, hw_id, network_io_direction) (sum by (job, host_name, hw_id, network_io_direction) (rate(hw_gpu_io_bytes_total[5m])))
          or
          max by (host_name, hw_id, network_io_direction) (avg_over_time(nvidia_gpu_pcie_throughput_bytes_per_second[5m]))
      - record: gpu_direction:nvlink_bytes:rate5m
        expr: max by (host_name, hw_id, network_io_direction) (sum by (job, host_name, hw_id, network_io_direction) (rate(nvidia_gpu_nvlink_io_bytes_total[5m])))

  - name: gpu-workloads
    rules:
      # In GPUs, for each workload on each device.
      # rate() misses what a series has at its first scrape, which is most of a short job. So held, busy and energy take
      # the growth since the last sample before the window, or all of a series that began in it. rate() is left for an
      # older series that has no such sample, whose whole total would otherwise show as five minutes' use.
      - record: gpu_workload:held:rate5m
        expr: |
          sum without (nvidia_gpu_workload_since) (
            (
                max by (host_name, hw_id, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, k8s_namespace_name, user_name, nvidia_gpu_workload_since)
                  (last_over_time(nvidia_gpu_workload_gpu_time_seconds_total{nvidia_gpu_workload_since!=""}[5m]))
              - max by (host_name, hw_id, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, k8s_namespace_name, user_name, nvidia_gpu_workload_since)
                  (last_over_time(nvidia_gpu_workload_gpu_time_seconds_total{nvidia_gpu_workload_since!=""}[5m] offset 5m))
              or max by (host_name, hw_id, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, k8s_namespace_name, user_name, nvidia_gpu_workload_since)
                  (last_over_time(nvidia_gpu_workload_gpu_time_seconds_total{nvidia_gpu_workload_since!=""}[5m]))
              and max by (host_name, hw_id, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, k8s_namespace_name, user_name, nvidia_gpu_workload_since)
                  (min_over_time(nvidia_gpu_workload_gpu_time_seconds_total[5m])) < 300
            ) / 300
            or
            max without (job) (
              sum by (job, host_name, hw_id, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, k8s_namespace_name, user_name, nvidia_gpu_workload_since)
                (rate(nvidia_gpu_workload_gpu_time_seconds_total[5m]))
            )
          )
      - record: gpu_workload:busy:rate5m
        expr: |
          sum without (nvidia_gpu_workload_since) (
            (
                max by (host_name, hw_id, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, k8s_namespace_name, user_name, nvidia_gpu_workload_since)
                  (last_over_time(nvidia_gpu_workload_busy_time_seconds_total{nvidia_gpu_workload_since!=""}[5m]))
              - max by (host_name, hw_id, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, k8s_namespace_name, user_name, nvidia_gpu_workload_since)
                  (last_over_time(nvidia_gpu_workload_busy_time_seconds_total{nvidia_gpu_workload_since!=""}[5m] offset 5m))
              or max by (host_name, hw_id, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, k8s_namespace_name, user_name, nvidia_gpu_workload_since)
                  (last_over_time(nvidia_gpu_workload_busy_time_seconds_total{nvidia_gpu_workload_since!=""}[5m]))
              and max by (host_name, hw_id, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, k8s_namespace_name, user_name, nvidia_gpu_workload_since)
                  (min_over_time(nvidia_gpu_workload_gpu_time_seconds_total[5m])) < 300
            ) / 300
            or
            max without (job) (
              sum by (job, host_name, hw_id, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, k8s_namespace_name, user_name, nvidia_gpu_workload_since)
                (rate(nvidia_gpu_workload_busy_time_seconds_total[5m]))
            )
          )
      # On a shared GPU a holder can work for longer than its share of the time.
      # Busy time has no points while it is not measured, so there is no result while it lacks more than one.
      - record: gpu_workload:idle:rate5m
        expr: |
          clamp_min(gpu_workload:held:rate5m - gpu_workload:busy:rate5m, 0)
          unless
          max by (host_name, hw_id, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, k8s_namespace_name, user_name) (
            count_over_time(nvidia_gpu_workload_gpu_time_seconds_total[5m]) - count_over_time(nvidia_gpu_workload_busy_time_seconds_total[5m])
          ) > 1
      - record: gpu_workload:energy_joules:rate5m
        expr: |
          sum without (nvidia_gpu_workload_since) (
            (
                max by (host_name, hw_id, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, k8s_namespace_name, user_name, nvidia_gpu_workload_since)
                  (last_over_time(nvidia_gpu_workload_energy_joules_total{nvidia_gpu_workload_since!=""}[5m]))
              - max by (host_name, hw_id, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, k8s_namespace_name, user_name, nvidia_gpu_workload_since)
                  (last_over_time(nvidia_gpu_workload_energy_joules_total{nvidia_gpu_workload_since!=""}[5m] offset 5m))
              or max by (host_name, hw_id, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, k8s_namespace_name, user_name, nvidia_gpu_workload_since)
                  (last_over_time(nvidia_gpu_workload_energy_joules_total{nvidia_gpu_workload_since!=""}[5m]))
              and max by (host_name, hw_id, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, k8s_namespace_name, user_name, nvidia_gpu_workload_since)
                  (min_over_time(nvidia_gpu_workload_gpu_time_seconds_total[5m])) < 300
            ) / 300
            or
            max without (job) (
              sum by (job, host_name, hw_id, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, k8s_namespace_name, user_name, nvidia_gpu_workload_since)
                (rate(nvidia_gpu_workload_energy_joules_total[5m]))
            )
          )
      # The part of each GPU that nobody held. With what workloads held of it and of its MIG devices, it makes 1.
      - record: gpu:unallocated:rate5m
        expr: max by (host_name, hw_id) (sum by (job, host_name, hw_id) (rate(nvidia_gpu_unallocated_time_seconds_total[5m])))
      - record: gpu_workload:memory_quota:ratio
        expr: |
          max by (host_name, hw_id, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, k8s_namespace_name, user_name) (nvidia_gpu_workload_memory_usage_bytes)
          /
          max by (host_name, hw_id, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, k8s_namespace_name, user_name) (nvidia_gpu_workload_memory_limit_bytes > 0)
      - record: gpu_workload:compute_quota:avg5m
        expr: |
          max by (host_name, hw_id, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, k8s_namespace_name, user_name) (avg_over_time(nvidia_gpu_workload_utilization_ratio[5m]))
          /
          max by (host_name, hw_id, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, k8s_namespace_name, user_name) (nvidia_gpu_workload_compute_limit_ratio > 0)
      - record: namespace:gpu_held:rate5m
        expr: sum by (k8s_namespace_name) (gpu_workload:held:rate5m{nvidia_gpu_workload_kind="pod"})
      - record: namespace:gpu_energy_joules:rate5m
        expr: sum by (k8s_namespace_name) (gpu_workload:energy_joules:rate5m{nvidia_gpu_workload_kind="pod"})
      - record: slurm_job:gpu_held:rate5m
        expr: sum by (nvidia_gpu_workload_id) (gpu_workload:held:rate5m{nvidia_gpu_workload_kind="slurm_job"})
      - record: slurm_job:gpu_energy_joules:rate5m
        expr: sum by (nvidia_gpu_workload_id) (gpu_workload:energy_joules:rate5m{nvidia_gpu_workload_kind="slurm_job"})
      # A job's account and partition can come later than its first points, so they are joined from its latest series.
      - record: slurm_job:info:group5m
        expr: |
          group by (host_name, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, slurm_account, slurm_partition) (
            topk by (host_name, nvidia_gpu_workload_id)
              (1, last_over_time(nvidia_gpu_workload_gpu_time_seconds_total{nvidia_gpu_workload_kind="slurm_job", slurm_partition!=""}[5m]))
          )
      - record: slurm_account_partition:gpu_held:rate5m
        expr: |
          sum by (slurm_account, slurm_partition) (
            gpu_workload:held:rate5m
            * on (host_name, nvidia_gpu_workload_kind, nvidia_gpu_workload_id) group_left (slurm_account, slurm_partition) slurm_job:info:group5m
          )
      - record: slurm_account_partition:gpu_energy_joules:rate5m
        expr: |
          sum by (slurm_account, slurm_partition) (
            gpu_workload:energy_joules:rate5m
            * on (host_name, nvidia_gpu_workload_kind, nvidia_gpu_workload_id) group_left (slurm_account, slurm_partition) slurm_job:info:group5m
          )
      - record: user:gpu_held:rate5m
        expr: sum by (user_name) (gpu_workload:held:rate5m{user_name!=""})
      - record: user:gpu_energy_joules:rate5m
        expr: sum by (user_name) (gpu_workload:energy_joules:rate5m{user_name!=""})

  # What the alerts on switches and ports rest on.
  - name: gpu-links
    rules:
      # 1 for 10 minutes after an SXid. A switch has no series until its first, which increase() cannot see. So a count is
      # new too if it is not the last one from before, provided that the host was reporting then.
      - record: nvswitch:new_sxids:group10m
        expr: |
          group by (host_name, nvidia_gpu_nvswitch_bus_id, nvidia_gpu_sxid_severity) (increase(nvidia_gpu_nvswitch_errors_total[10m]) > 0)
          or group by (host_name, nvidia_gpu_nvswitch_bus_id, nvidia_gpu_sxid_severity) (
            (
              max by (host_name, nvidia_gpu_nvswitch_bus_id, nvidia_gpu_sxid_severity) (last_over_time(nvidia_gpu_nvswitch_errors_total[3m])) > 0
              unless on (host_name, nvidia_gpu_nvswitch_bus_id, nvidia_gpu_sxid_severity)
              max by (host_name, nvidia_gpu_nvswitch_bus_id, nvidia_gpu_sxid_severity) (last_over_time(nvidia_gpu_nvswitch_errors_total[3m]))
              == on (host_name, nvidia_gpu_nvswitch_bus_id, nvidia_gpu_sxid_severity) group_right
              last_over_time(nvidia_gpu_nvswitch_errors_total[1h] offset 10m)
            )
            and on (host_name) max_over_time(nvidia_gpu_driver_status{nvidia_gpu_driver_state="ok"}[10m] offset 11m) == 1
          )
      # A port that should be up, and has not been for 3 minutes. One whose adapter has gone may have no hw_network_up.
      - record: port:down:group3m
        expr: |
          group by (host_name, hw_id) (last_over_time(nvidia_gpu_health_condition{nvidia_gpu_condition="port_down"}[3m]) == 1)
          unless
          group by (host_name, hw_id) (max_over_time(hw_network_up[3m]) == 1)
      # The ports that went down within 5 minutes of each other on 4 hosts or more, as when a switch fails.
      # The rule reads its own last result, so a port counts for as long as it and those of 3 other hosts stay down.
      - record: port:down_together:group3m
        expr: |
          (
            port:down:group3m unless last_over_time(port:down:group3m[3m] offset 5m)
            and on () count(group by (host_name) (port:down:group3m unless last_over_time(port:down:group3m[3m] offset 5m))) >= 4
          ) or (
            port:down:group3m and port:down_together:group3m
            and on () count(group by (host_name) (port:down:group3m and port:down_together:group3m)) >= 4
          )

  # Jobs across nodes: docs/alerts.md describes them. The label is gpu_job, since job is Prometheus's own.
  - name: gpu-jobs
    rules:
      # The devices that each workload holds now. Its counters alone would not do, since they outlast it.
      - record: gpu_workload:holder:group
        expr: |
          group by (host_name, hw_id, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, user_name, k8s_namespace_name, k8s_pod_name) (
            (nvidia_gpu_workload_utilization_ratio or nvidia_gpu_workload_memory_usage_bytes or nvidia_gpu_workload_allocation)
            and on (host_name, hw_id, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, user_name)
            nvidia_gpu_workload_gpu_time_seconds_total{nvidia_gpu_workload_kind!~"unknown|unattributed"}
          )
      # A pod's group is its controller, else its name less a role and an index, else its name. The pods of a ReplicaSet
      # or a DaemonSet do not wait for each other, and a Node is the controller of its static pods.
      - record: pod:gpu_job:group
        expr: |
          group by (gpu_job, k8s_namespace_name, k8s_pod_name) (label_join(
            gpu_workload:holder:group{nvidia_gpu_workload_kind="pod"}
            * on (k8s_namespace_name, k8s_pod_name) group_left (owner_name)
            label_join(label_join(
              topk by (namespace, pod) (1, kube_pod_owner{owner_is_controller="true", owner_kind!~"ReplicaSet|DaemonSet|Node"}),
              "k8s_namespace_name", "", "namespace"), "k8s_pod_name", "", "pod")
            or on (k8s_namespace_name, k8s_pod_name)
            label_replace(gpu_workload:holder:group{nvidia_gpu_workload_kind="pod"},
              "owner_name", "$1", "k8s_pod_name", "(.+?)(?:(?:-master|-worker)?-[0-9]{1,4}(?:-[a-z0-9]{5})?)?"),
            "gpu_job", "/", "nvidia_gpu_workload_kind", "k8s_namespace_name", "owner_name"
          ))
      # The id of a batch job is the same on all its nodes. Any other workload is a job of one host.
      - record: gpu_job_device:member:group
        expr: |
          group by (gpu_job, host_name, hw_id, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, user_name) (
            gpu_workload:holder:group * on (k8s_namespace_name, k8s_pod_name) group_left (gpu_job) pod:gpu_job:group
            or label_join(gpu_workload:holder:group{nvidia_gpu_workload_kind=~".+_job"},
              "gpu_job", "/", "nvidia_gpu_workload_kind", "nvidia_gpu_workload_id")
            or label_join(gpu_workload:holder:group{nvidia_gpu_workload_kind="service"},
              "gpu_job", "/", "nvidia_gpu_workload_kind", "host_name", "nvidia_gpu_workload_id", "user_name")
            or label_join(gpu_workload:holder:group{nvidia_gpu_workload_kind!~"pod|.+_job|service"},
              "gpu_job", "/", "nvidia_gpu_workload_kind", "host_name", "nvidia_gpu_workload_id")
          )
      - record: gpu_job_node:finding:group
        expr: |
          group by (gpu_job, host_name, hw_id, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, user_name, nvidia_gpu_finding, nvidia_gpu_finding_cause) (
            nvidia_gpu_workload_finding
            * on (host_name, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, user_name) group_left (gpu_job)
            group without (hw_id) (gpu_job_device:member:group)
          )

      # The value is the GPUs that the job holds. A node may be at work unless it is found to be stalled or idle, or its
      # GPUs have failed and cannot be read.
      - record: gpu_job:stalled:count
        expr: |
          count by (gpu_job) (group by (gpu_job, host_name, hw_id) (gpu_job_device:member:group))
          and on (gpu_job) gpu_job_node:finding:group{nvidia_gpu_finding="stalled"}
          unless on (gpu_job) (
            gpu_job_device:member:group
            unless on (host_name, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, user_name)
            (gpu_job_node:finding:group{nvidia_gpu_finding="stalled"} or gpu_job_node:finding:group{nvidia_gpu_finding_cause="no_work"})
            unless on (host_name, hw_id)
            (hw_status{hw_type="gpu", hw_state="failed"} == 1 unless on (host_name, hw_id) nvidia_gpu_workload_utilization_ratio)
          )
      # The ranks are those of internal/findings/stall.go, and then an idle node. Where other nodes spin too, the one GPU
      # that spins on a node is not the odd one: the rest of that node is.
      - record: gpu_job_node:stall_suspect:rank
        expr: |
          min by (gpu_job, host_name, hw_id, nvidia_gpu_finding_cause) (
               1 * gpu_job_node:finding:group{nvidia_gpu_finding_cause="gpu_fault"}
            or 2 * gpu_job_node:finding:group{nvidia_gpu_finding_cause="link_fault"}
            or 3 * gpu_job_node:finding:group{nvidia_gpu_finding_cause="xid"}
            or 4 * gpu_job_node:finding:group{nvidia_gpu_finding_cause="process_gone"}
            or 5 * gpu_job_node:finding:group{nvidia_gpu_finding_cause="no_kernel"}
            or 6 * gpu_job_node:finding:group{nvidia_gpu_finding_cause="lone_kernel"}
              and on (gpu_job) count by (gpu_job) (gpu_job_node:finding:group{nvidia_gpu_finding="stalled"}) == 1
            or 6 * label_replace(group without (hw_id) (gpu_job_node:finding:group{nvidia_gpu_finding_cause="lone_kernel"}),
                "nvidia_gpu_finding_cause", "no_kernel", "", "")
              and on (gpu_job) count by (gpu_job) (gpu_job_node:finding:group{nvidia_gpu_finding="stalled"}) > 1
            or 7 * gpu_job_node:finding:group{nvidia_gpu_finding_cause="no_work"}
          )
          and on (gpu_job) gpu_job:stalled:count
      - record: gpu_job_node:first_stall_suspect:rank
        expr: gpu_job_node:stall_suspect:rank == on (gpu_job) group_left () min by (gpu_job) (gpu_job_node:stall_suspect:rank)
      # The one suspect of the first rank, or else the one node that has all of them.
      - record: gpu_job:stall_cause:group
        expr: |
          group by (gpu_job, host_name, hw_id, nvidia_gpu_finding_cause) (gpu_job_node:first_stall_suspect:rank)
          and on (gpu_job) count by (gpu_job) (gpu_job_node:first_stall_suspect:rank) == 1
          or on (gpu_job)
          group without (hw_id) (gpu_job_node:first_stall_suspect:rank)
          and on (gpu_job) count by (gpu_job) (group without (hw_id) (gpu_job_node:first_stall_suspect:rank)) == 1

      # A node cannot see that all its GPUs are slow, so the next rules compare those of a job as internal/findings/straggler.go
      # does those of a node. First, the SM clock of each whole GPU that is under the job's load.
      - record: gpu_job_device:loaded_clock_hertz:avg5m
        expr: |
          max by (gpu_job, host_name, hw_id, hw_model) (
            (
              gpu_job_device:member:group
              and on (host_name, hw_id, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, user_name)
              avg_over_time(nvidia_gpu_workload_utilization_ratio[5m]) >= 0.3
              and on (host_name, hw_id) avg_over_time(hw_gpu_utilization_ratio{hw_gpu_task="general"}[5m]) >= 0.5
            )
            * on (host_name, hw_id) group_left (hw_model) topk by (host_name, hw_id) (1, nvidia_gpu_info{hw_parent=""})
            * on (host_name, hw_id) group_left ()
            max by (host_name, hw_id) (avg_over_time(nvidia_gpu_clock_frequency_hertz{nvidia_gpu_clock_domain="sm"}[5m]))
          )
      # The same for those with a cause to be slow. A power limit is one if it is under both the default and another's in the job.
      - record: gpu_job_device:hindered_clock_hertz:avg5m
        expr: |
          label_replace(
            gpu_job_device:loaded_clock_hertz:avg5m
            and on (host_name, hw_id) gpu_reason:throttled:rate5m{nvidia_gpu_throttle_reason=~"sw_thermal|hw_thermal"} > 0.25,
            "nvidia_gpu_finding_cause", "heat", "", "")
          or ignoring (nvidia_gpu_finding_cause) label_replace(
            gpu_job_device:loaded_clock_hertz:avg5m
            and on (host_name, hw_id) gpu_reason:throttled:rate5m{nvidia_gpu_throttle_reason=~"hw_slowdown|hw_power_brake"} > 0.25,
            "nvidia_gpu_finding_cause", "hardware_slowdown", "", "")
          or ignoring (nvidia_gpu_finding_cause) label_replace(
            gpu_job_device:loaded_clock_hertz:avg5m
            and on (host_name, hw_id) gpu_reason:throttled:rate5m{nvidia_gpu_throttle_reason="sw_power_cap"} > 0.25
            and on (host_name, hw_id) nvidia_gpu_power_limit_watts < nvidia_gpu_power_default_limit_watts
            and group without () (gpu_job_device:loaded_clock_hertz:avg5m)
              * on (host_name, hw_id) group_left () max by (host_name, hw_id) (nvidia_gpu_power_limit_watts)
              < on (gpu_job, hw_model) group_left () max by (gpu_job, hw_model) (
                group without () (gpu_job_device:loaded_clock_hertz:avg5m)
                * on (host_name, hw_id) group_left () max by (host_name, hw_id) (nvidia_gpu_power_limit_watts)
              ),
            "nvidia_gpu_finding_cause", "power_limit", "", "")
      # As a fraction of the clock of the GPUs with no cause. That is their lower quartile, since a light stage clocks high.
      - record: gpu_job_device:hindered_clock:ratio
        expr: |
          gpu_job_device:hindered_clock_hertz:avg5m
          / on (gpu_job, hw_model) group_left () quantile by (gpu_job, hw_model) (0.25,
            gpu_job_device:loaded_clock_hertz:avg5m unless ignoring (nvidia_gpu_finding_cause) gpu_job_device:hindered_clock_hertz:avg5m
          )
      # What tells one kind of work from another, by measure. It is kept only for jobs in which a GPU is slow.
      - record: gpu_job_device:work:avg5m
        expr: |
          group without () (gpu_job_device:loaded_clock_hertz:avg5m and on (gpu_job) gpu_job_device:hindered_clock:ratio <= 0.93)
          * on (gpu_job, host_name, hw_id) group_right (hw_model) (
            label_replace(max by (gpu_job, host_name, hw_id) (
              gpu_job_device:member:group * on (host_name, hw_id, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, user_name) group_left ()
              max by (host_name, hw_id, nvidia_gpu_workload_kind, nvidia_gpu_workload_id, user_name) (avg_over_time(nvidia_gpu_workload_memory_usage_bytes[5m]))
            ), "measure", "memory", "", "")
            or label_replace(max by (gpu_job, host_name, hw_id) (
              gpu_job_device:member:group * on (host_name, hw_id) group_left () gpu_engine:activity:avg5m{nvidia_gpu_engine="tensor"}
            ), "measure", "tensor", "", "")
            or label_replace(max by (gpu_job, host_name, hw_id) (
              gpu_job_device:member:group * on (host_name, hw_id) group_left () gpu:memory_bandwidth:avg5m
            ), "measure", "bandwidth", "", "")
          )
      # The lesser of a GPU's figure and the median of those with no cause, over the greater. Figures within 0.02 are alike.
      - record: gpu_job_device:work_likeness:ratio
        expr: |
          exp(-abs(ln(
            gpu_job_device:work:avg5m / on (gpu_job, hw_model, measure) group_left () quantile by (gpu_job, hw_model, measure)
            (0.5, gpu_job_device:work:avg5m unless on (gpu_job, host_name, hw_id) gpu_job_device:hindered_clock_hertz:avg5m)
          )))
          and abs(
            gpu_job_device:work:avg5m - on (gpu_job, hw_model, measure) group_left () quantile by (gpu_job, hw_model, measure)
            (0.5, gpu_job_device:work:avg5m unless on (gpu_job, host_name, hw_id) gpu_job_device:hindered_clock_hertz:avg5m)
          ) > 0.02
      # The nodes' stragglers, unless all of a job's several GPUs are, and the GPUs that are slow beside others with the same work.
      # A slow GPU is active for longer than those that wait for it, so its activity may differ by as much more as its clock.
      - record: gpu_job_device:straggler:group
        expr: |
          group by (gpu_job, host_name, hw_id, nvidia_gpu_finding_cause) (
            gpu_job_node:finding:group{nvidia_gpu_finding="straggler"}
            unless on (gpu_job)
              count by (gpu_job) (gpu_job_node:finding:group{nvidia_gpu_finding="straggler"}) == count by (gpu_job) (gpu_job_device:member:group) > 1
            or on (gpu_job, host_name, hw_id)
            gpu_job_device:hindered_clock:ratio <= 0.93
            unless on (gpu_job, host_name, hw_id) gpu_job_device:work_likeness:ratio{measure="memory"} < 0.8
            unless on (gpu_job, host_name, hw_id)
              gpu_job_device:work_likeness:ratio < on (gpu_job, host_name, hw_id) group_left () 0.8 * gpu_job_device:hindered_clock:ratio
          )
          unless on (gpu_job) gpu_job:stalled:count
      # The straggler with the lowest clock. One whose clock is not known comes last.
      - record: gpu_job:slowest_gpu:group
        expr: |
          group without () (bottomk by (gpu_job) (1,
            gpu_job_device:straggler:group * on (gpu_job, host_name, hw_id) group_left () gpu_job_device:loaded_clock_hertz:avg5m
            or gpu_job_device:straggler:group * Inf
          ))
