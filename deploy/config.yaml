# The default config: GPU and host metrics at http://127.0.0.1:9464/metrics.
#
#   OTELCOL_GPU_HOST_NAME        host.name on every point   the machine's name
#   OTELCOL_GPU_PROMETHEUS_PORT  the metrics                9464
#   OTELCOL_GPU_HEALTH_PORT      the health check           13133
#   OTELCOL_GPU_TELEMETRY_PORT   the Collector's own state  8888

receivers:
  nvidia_gpu:
    collection_interval: 10s
    # Override with OTELCOL_GPU_HOST_NAME, so that host metrics get the same name.
    host_name: ${host:name}

  host_metrics:
    collection_interval: 10s
    scrapers:
      cpu:
        metrics:
          # I/O wait is the state "wait".
          system.cpu.time:
            attributes: [cpu, state]
          system.cpu.utilization:
            enabled: true
            attributes: [cpu, state]
          system.cpu.logical.count:
            enabled: true
          system.cpu.physical.count:
            enabled: true
      memory:
        metrics:
          system.memory.limit:
            enabled: true
          system.memory.utilization:
            enabled: true
      disk:

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 512
    spike_limit_mib: 128

  # host_metrics names no host, so two machines' series would collide in a backend.
  transform/host_name:
    metric_statements:
      - set(resource.attributes["host.name"], ${host:quoted_name})
      - set(datapoint.attributes["host.name"], ${host:quoted_name})

exporters:
  prometheus:
    endpoint: 127.0.0.1:${env:OTELCOL_GPU_PROMETHEUS_PORT:-9464}
    # Keep this above twice the longest collection_interval, and above the time that a slow driver takes to answer.
    # A series that ends is removed at once.
    metric_expiration: 2m
    without_scope_info: true

extensions:
  health_check:
    endpoint: 127.0.0.1:${env:OTELCOL_GPU_HEALTH_PORT:-13133}

service:
  extensions: [health_check]
  pipelines:
    metrics/gpu:
      receivers: [nvidia_gpu]
      processors: [memory_limiter]
      exporters: [prometheus]
    metrics/host:
      receivers: [host_metrics]
      processors: [memory_limiter, transform/host_name]
      exporters: [prometheus]
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus:
                host: 127.0.0.1
                port: ${env:OTELCOL_GPU_TELEMETRY_PORT:-8888}
