# The gateway's whole config, for the stock contrib Collector.

receivers:
  otlp:
    protocols:
      http:
        endpoint: "[${env:POD_IP}]:${env:GATEWAY_OTLP_PORT:-4318}"

processors:
  # Keep this below the container's memory limit.
  memory_limiter:
    check_interval: 1s
    limit_mib: 1600
    spike_limit_mib: 320
  # These two give a pod's points and events the attribute team. See docs/teams.md.
  k8s_attributes:
    # The default is by the connection, which would give every GPU the team of the agent's own pod.
    pod_association:
      - sources: [{from: resource_attribute, name: k8s.pod.uid}]
    extract:
      # The default adds more, and an empty list stands for the default.
      metadata: [k8s.pod.uid]
      labels:
        - {from: pod, key: "${env:TEAM_LABEL:-team}", tag_name: team}
        - {from: namespace, key: "${env:TEAM_LABEL:-team}", tag_name: k8s.namespace.label.team}
    # This matches no pod. The default, for which an empty list stands too, leaves out those with some of Jaeger's names.
    exclude: {pods: [{name: "^$"}]}
    # A pod's counters are sent for two minutes after it ends, and can wait five more in the agent.
    pod_delete_grace_period: 10m
    watch_sync_period: 0s
  transform/team:
    error_mode: ignore
    metric_statements:
      - &team
        statements:
          # The namespace's label comes first, because a tenant can write a pod's.
          - set(resource.attributes["team"], resource.attributes["k8s.namespace.label.team"])
            where resource.attributes["k8s.namespace.label.team"] != nil
          # Where Slurm runs in pods, a job is not the work of the team that runs Slurm.
          - delete_key(resource.attributes, "team") where resource.attributes["nvidia.gpu.workload.kind"] == "slurm_job"
          - delete_key(resource.attributes, "k8s.namespace.label.team")
      # Prometheus drops the attributes of a resource.
      - statements:
          - set(datapoint.attributes["team"], resource.attributes["team"]) where resource.attributes["team"] != nil
    log_statements:
      - *team
      - statements:
          - set(log.attributes["team"], resource.attributes["team"]) where resource.attributes["team"] != nil

exporters:
  otlp_http:
    endpoint: ${env:BACKEND_OTLP_ENDPOINT}
    timeout: 30s
    sending_queue:
      storage: file_storage
      # One at a time, because Prometheus refuses samples that come out of order. Add replicas for throughput.
      num_consumers: 1
      sizer: bytes
      # Metrics and events have this much each.
      queue_size: 17179869184
      batch:
        sizer: bytes
        min_size: 2097152
        flush_timeout: 1s
    retry_on_failure:
      max_elapsed_time: 0s

extensions:
  health_check:
    endpoint: "[${env:POD_IP}]:${env:OTELCOL_GPU_HEALTH_PORT:-13133}"
  file_storage:
    directory: /var/lib/otelcol/queue
    create_directory: true
    # An agent forgets a batch once the gateway has taken it.
    fsync: true
    # This sets a queue aside for some kinds of damage: see docs/kubernetes.md for the rest.
    recreate: true
    compaction:
      on_rebound: true
      directory: /var/lib/otelcol/queue

service:
  extensions: [health_check, file_storage]
  pipelines:
    metrics:
      receivers: [otlp]
      processors: [memory_limiter, k8s_attributes, transform/team]
      exporters: [otlp_http]
    logs:
      receivers: [otlp]
      processors: [memory_limiter, k8s_attributes, transform/team]
      exporters: [otlp_http]
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus:
                host: ${env:POD_IP}
                port: ${env:OTELCOL_GPU_TELEMETRY_PORT:-8888}
