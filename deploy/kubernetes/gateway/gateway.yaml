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
      processors: [memory_limiter]
      exporters: [otlp_http]
    logs:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_http]
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus:
                host: ${env:POD_IP}
                port: ${env:OTELCOL_GPU_TELEMETRY_PORT:-8888}
